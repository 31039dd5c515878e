"""What an undo is to take back, and how an id names that. For a bare undo, see `passing.py`."""

from collections.abc import Iterator, Sequence

from ...basics.errors import TakebackError
from ...basics.record import Record
from ...history.changes import counts, counts_for
from ...history.owners import Who
from ...history.timeline import History
from ...history.turns import Call, Restore, Span, Turn
from ...model.entries import Change, is_under, join
from ...model.gitchanges import GitChange, deletions, git_net
from ...model.losses import destroys
from ...model.records import NOW, RESTORE, Checkpoint, Hunk, RestoreRecord
from ..decisions import Harm
from ..notes import PassedOver

YOURS = "+you"  # after an id: your own changes from there until the next prompt or restore


class Selection(Record):
    """The part of a turn that is meant. With no paths, all of it."""

    paths: tuple[str, ...] = ()
    named: tuple[str, ...] = ()  # those of the paths that are not covered folders
    hunks: tuple[Hunk, ...] = ()  # of some of the paths, only these
    everything: bool = False  # also what you changed meanwhile
    with_git: bool = False
    excepted: tuple[str, ...] = ()  # these stay, and have no say in which turn is meant

    def has(self, path: str) -> bool:
        return not self.paths or is_under(path, self.paths)

    def live(self, history: History, span: Span) -> list[Change]:
        """The selected changes of a span that are still in effect, whoever made them."""
        selected = [change for change in history.changes(span) if self.has(change.path)]
        return [
            one for one in selected if history.in_effect(span.after, one.path, is_under(one.path, self.named))
        ]

    def live_of(self, history: History, span: Span, who: Who) -> list[Change]:
        spared = history.spared(span, who, self.everything)
        return [change for change in self.live(history, span) if change.path not in spared]

    def live_in(self, history: History, spans: Sequence[Span], who: Who) -> list[Change]:
        return [change for span in spans for change in self.live_of(history, span, who)]

    def has_git(self, change: GitChange) -> bool:
        """A path selects a `.git` below it, and what is staged of it. No path names a branch."""
        path = join(change.work_tree or "", change.name) if change.kind == "staged" else change.repo
        if is_under(path, self.excepted):
            return False
        if change.kind == "staged" and not self.hunks:
            return self.has(path)
        return not self.paths or (change.is_whole and self.has(change.repo))

    def git_in(self, history: History, span: Span, who: Who, staging: bool = False) -> list[GitChange]:
        """The selected changes to git that `who` made in a span, and that are still in effect."""
        owners = (who, None) if who and self.everything else (who,)
        made = [change for one in owners for change in history.git_owned(span, one, staging)]
        return [one for one in made if self.has_git(one) and history.git_in_effect(span.after, one.key)]

    def git_of(self, history: History, spans: Sequence[Span], who: Who) -> list[GitChange]:
        """What those come to. Staging is looked at only if nothing else has changed."""
        for staging in (False, True):
            if found := git_net(one for span in spans for one in self.git_in(history, span, who, staging)):
                return found
        return []

    def takes_git(self, history: History, spans: Sequence[Span], who: Who) -> bool:
        """Whether git alone makes these spans worth taking back."""
        if not any(history.in_effect(span.after) for span in spans):
            return False
        if self.with_git:
            return bool(self.git_of(history, spans, who))
        return bool(deletions([one for span in spans for one in self.git_in(history, span, who)]))

    def worth_undoing(self, change: Change, calls: Sequence[Call]) -> bool:
        is_named = change.is_private and is_under(change.path, self.named) and not destroys(change)
        return is_named or counts_for(calls, change)

    def is_compensated(self, history: History, call: Call) -> bool:
        """Whether taking this back would run a rule's compensation for the call."""
        return call.can_be_compensated and not self.paths and history.in_effect(call.end)


class Choice(Record):
    spans: tuple[Span, ...] = ()
    turn: Turn | None = None  # None for your own edits
    call: Call | None = None
    harms: tuple[Harm, ...] = ()  # reasons not to pass over what is newer
    forced_past: tuple[str, ...] = ()  # their spans
    passed: PassedOver | None = None
    newer: tuple[Turn, ...] = ()  # that it passes over or stops at, and that are in effect
    left: tuple[Change, ...] = ()  # what the harmless turns did
    foreign: bool = False  # the agent that asks has no turn of its own
    later: tuple[Turn, ...] = ()  # that go back with it, oldest first

    @property
    def owners(self) -> list[Turn | Call]:
        """Those whose changes go back. None, for your own edits."""
        return [self.call] if self.call else [self.turn, *self.later] if self.turn else []

    @property
    def calls(self) -> list[Call]:
        return [call for one in self.owners for call in (one.calls if isinstance(one, Turn) else [one])]

    @property
    def first(self) -> Turn | None:
        """The one that it stops at, or else takes."""
        return self.harms[0].turn if self.harms else self.turn


def looks_like_id(word: str) -> bool:
    name = word.rstrip("^").lower()
    return name == NOW or not name.removesuffix(YOURS).strip("0123456789abcdef+^")


def resolve(history: History, given: str) -> Checkpoint:
    """`ID^` is the state before a turn or step. `ID+` is the one that began at ID, as far as it has got."""
    name = given.strip().lower()
    if yours := _yours_named(history, name.removesuffix("^")):
        return yours[0].before if name.endswith("^") else yours[-1].after
    first, plus, rest = name.partition("+")
    if plus and rest in ("", "^") and (running := _beginning_at(history, first)):
        return running.start if rest else running.end
    if name.endswith("^"):
        after = resolve(history, name[:-1])
        if ending := _turn_ending_at(history, after) or _call_ending_at(history, after):
            return ending.start
        if span := history.span_before(after):
            return span.before
        raise history.dead_end(f"Nothing is kept from before {name[:-1]}.", "See `takeback log`.")
    if name == NOW:
        return history.now
    found = []
    if len(name) == 8 and looks_like_id(name) and (exact := history.checkpoint(name)):
        found = [exact]
    elif len(name) >= 4 and looks_like_id(name):
        found = [checkpoint for checkpoint in history.checkpoints() if checkpoint.id.startswith(name)]
    found = [checkpoint for checkpoint in found if checkpoint.kind != NOW]
    if len(found) != 1:
        problem = f"{given} is the start of several ids." if found else f"No checkpoint has the id {given}."
        raise history.dead_end(problem, "`takeback log` lists them.")
    return found[0]


def until_next_prompt(history: History, start: Checkpoint) -> list[list[Span]]:
    """Split at each restore, so that the id which an undo prints takes in nothing from after that undo."""
    stretches: list[list[Span]] = [[]]
    for span in history.between(start, history.now):
        if span.restore:
            stretches.append([])
        else:
            stretches[-1].append(span)
        if span.after.starts_turn:
            break
    return stretches


def _yours_named(history: History, name: str) -> list[Span]:
    """Empty if the name has another form."""
    if not name.endswith(YOURS):
        return []
    first = name.removesuffix(YOURS)
    for spans in until_next_prompt(history, resolve(history, first)):
        if yours := [span for span in spans if _has_your_changes(history, span, even_ignored=True)]:
            return yours
    raise history.dead_end(f"You changed nothing between {first} and the next prompt.", "See `takeback log`.")


def _beginning_at(history: History, name: str) -> Turn | Call | None:
    first = resolve(history, name)
    turn = history.turn(first.turn)
    if not turn or first.starts_turn:
        return turn
    return next((call for call in turn.calls if call.start is first), None)


def _turn_ending_at(history: History, end: Checkpoint) -> Turn | None:
    return next((turn for turn in history.turns_ending_at(end) if turn.start is not end), None)


def _call_ending_at(history: History, end: Checkpoint) -> Call | None:
    return next(calls_ending_at(history, end), None)


def calls_ending_at(history: History, end: Checkpoint) -> Iterator[Call]:
    """The one that began last comes first. A denied call ends where it began."""
    turn, span = history.turn(end.turn), history.span_before(end)
    denied = [call for call in turn.calls if call.start is call.end is end] if turn else []
    ran = [call for call in span.calls if call.end is end] if span else []
    return iter(denied + sorted(ran, key=lambda call: history.age(call.start)))


def restore_named(history: History, given: str) -> Restore | None:
    """A restore has the id of the checkpoint that records its result."""
    checkpoint = resolve(history, given) if not given.strip().endswith(("+", "^")) else history.now
    span = history.span_before(checkpoint) if checkpoint.kind == RESTORE else None
    return span.restore if span else None


def _is_only_yours(history: History, span: Span, turn: Turn, paths: Sequence[str]) -> bool:
    """A turn and your own changes can end at the same id. Named paths then tell which is meant."""

    def has_changed(who: Who, spans: Sequence[Span]) -> bool:
        return any(
            is_under(one.path, paths) for its in spans for one in history.owned(its, who) if counts(one)
        )

    return bool(paths) and has_changed(None, [span]) and not has_changed(turn, history.spans_of(turn))


def _has_your_changes(history: History, span: Span, even_ignored: bool = False) -> bool:
    lost_git = [one for one in history.git_owned(span, None) if one.kind == "folder" and one.before]
    yours = history.owned(span, None)
    return any(counts_for((), one) if even_ignored else counts(one) for one in yours) or bool(lost_git)


def turn_named(history: History, given: str, everything: bool = False, paths: Sequence[str] = ()) -> Choice:
    name = given.strip().removesuffix("^")
    if yours := _yours_named(history, name.lower()):
        return Choice(tuple(yours))
    checkpoint = resolve(history, name.removesuffix("+"))
    turn = None if name.endswith("+") else _turn_ending_at(history, checkpoint)
    span = history.span_before(checkpoint)
    if span and not name.endswith("+") and _has_your_changes(history, span):
        own = history.spans_of(turn) if turn else []
        turn_changed = any(history.owned(one, turn) or history.git_owned(one, turn) for one in own)
        if checkpoint.kind == NOW or not (turn_changed or (turn and (everything or turn.other_trees))):
            return Choice((span,))
        if turn and not everything and _is_only_yours(history, span, turn, paths):
            return Choice((span,))
    turn = turn or history.turn(checkpoint.turn) or (span.turns[0] if span and span.turns else None)
    if not turn:  # a `save` names the changes that follow it
        following = [one for span in history.between(checkpoint, history.now)[:1] for one in span.turns]
        turn = next((one for one in following if not one.hooked and one.start is checkpoint), None)
    if not turn and checkpoint.kind == NOW:
        raise TakebackError("Nothing has changed since the newest checkpoint.", "See `takeback log`.")
    if not turn:
        raise TakebackError(f"{name} is not part of a turn.", f"To return to it: `takeback to {name}`.")
    if not turn.whole:
        raise TakebackError(f"The beginning of turn {name} has been cleaned up.", "See `takeback log`.")
    return Choice(tuple(history.spans_of(turn, everything)), turn)


def step_named(history: History, given: str) -> Choice:
    checkpoint = resolve(history, given.strip().removesuffix("+"))
    turn = history.turn(checkpoint.turn)
    beginning = next((call for call in turn.calls if call.start is checkpoint), None) if turn else None
    call = beginning if given.strip().endswith("+") else _call_ending_at(history, checkpoint) or beginning
    if not call:
        raise TakebackError(f"{given} is not a tool call.", "`takeback log --steps` lists them.")
    return Choice(tuple(history.spans_of(call)), history.turn(call.turn), call)


def turns_since(history: History, given: str) -> Choice:
    """`given` is an id, or `@` and a Unix time."""
    first = None if given.startswith("@") else turn_named(history, given).turn
    if not first and not given.startswith("@"):
        raise TakebackError(
            f"{given} is not a turn.", f"To return to it, without your edits: `takeback to {given}`."
        )
    found: list[Turn] = []
    for span in history.spans():
        if (
            history.age(span.after) > history.age(first.start)
            if first
            else span.after.time < float(given[1:])
        ):
            break
        found += [turn for turn in history.turns_ending_at(span.after) if turn.whole]
    if first:
        found = [turn for turn in found if history.age(turn.start) <= history.age(first.start)]
    if not found:
        raise TakebackError("No turn has run since then.", "See `takeback log`.")
    return of_turns(history, sorted(found, key=lambda turn: -history.age(turn.start)))


def of_turns(history: History, turns: Sequence[Turn]) -> Choice:
    """Oldest first."""
    spans = {span.id: span for turn in turns for span in history.spans_of(turn)}
    in_order = sorted(spans.values(), key=lambda span: -history.age(span.after))
    return Choice(tuple(in_order), turns[0], later=tuple(turns[1:]))


def carried_on(history: History, undo: RestoreRecord) -> Choice:
    """What an unfinished undo had chosen."""
    ends = filter(None, map(history.checkpoint, undo.spans))
    spans = [span for end in ends if (span := history.span_before(end))]
    if len(spans) < len(undo.spans):
        message = "The turn of the unfinished undo has been cleaned up."
        raise history.dead_end(message, "`takeback redo` reverses the part that was done.")
    taken, first = tuple(span for span in spans if span.id not in undo.passed), history.turn(undo.turn)
    later = {one.key: one for span in taken for one in span.turns if undo.later and one is not first}
    return Choice(taken, first, forced_past=undo.passed, later=tuple(later.values()))
