"""Which turn a bare undo takes. Only this module may pass over one, and in doubt it asks.

People type `takeback` just after losing work. If the newest turn did harm that cannot be undone, taking the
good turn before it would make things worse.
"""

import re
from collections.abc import Collection, Sequence
from typing import Protocol

from ..basics.record import replace
from ..model import entries as e
from ..model import lists
from ..model.entries import Change, Entry, is_a, same
from ..model.packages import PackageChange, Reinstall
from . import notes as n
from .changes import counts, counts_for, has_move, is_loss, net, without_folders
from .choose import Choice, Selection, calls_ending_at
from .gitchanges import GitChange, beyond_staging
from .plan import Errand
from .records import UNDO, Gap, RestoreRecord
from .timeline import History
from .turns import GAP_LABEL, Call, Span, Turn
from .yours import afterwards, left_as_yours

# What these put in a file comes from git, so it is no loss when it goes again.
_ONLY_LOOKING = re.compile(r"\bgit +(stash(?! +(pop|apply))|checkout|switch|bisect)\b")


class Traces(Protocol):
    """What a turn may have done out of the checkpoints' sight."""

    def other_projects(self, turn: Turn) -> list[n.OtherProject]: ...
    def packages(self, spans: Sequence[Span]) -> list[PackageChange]: ...
    def reinstalls(self, changes: Sequence[PackageChange]) -> list[Reinstall]: ...
    def errands(self, who: Turn | Call) -> list[Errand]: ...
    def git_elsewhere(self, who: Turn | Call) -> list[GitChange]: ...
    def destroys(self, change: GitChange) -> bool: ...


class Walk:
    """Down the log from its top, to the first turn that has something to bring back."""

    def __init__(
        self, history: History, selection: Selection, sessions: Collection[str], traces: Traces
    ) -> None:
        self._history, self._selection, self._sessions, self._traces = history, selection, sessions, traces
        self._harms: list[n.Harm] = []
        self._forced_past: list[str] = []
        self._passed: list[n.PassedOver] = []
        self._left: list[Change] = []

    def choice(self) -> Choice:
        """It has no spans if no turn is left."""
        history = self._history
        for span in history.spans():
            for turn in history.turns_ending_at(span.after):
                if not turn.whole:
                    continue
                if turn.is_of(self._sessions) and self._is_worth_taking(turn):
                    return self._ending_at(turn)
                self._pass_over(turn)
            if (gap := span.after.lost_prompt) and not span.restore:
                self._pass_over_gap(span, gap)
        return self._ending_at(None)

    def _ending_at(self, turn: Turn | None) -> Choice:
        spans = tuple(self._history.spans_of(turn, self._selection.everything)) if turn else ()
        own = {span.id for span in spans}
        return Choice(
            spans,
            turn,
            harms=tuple(replace(harm, turn=turn) for harm in self._harms),
            forced_past=tuple(one for one in self._forced_past if one not in own),
            passed=replace(self._passed[0], more=len(self._passed) - 1) if self._passed else None,
            left=tuple(self._left),
        )

    def _live(self, turn: Turn, spans: Sequence[Span]) -> list[Change]:
        return [change for span in spans for change in self._selection.live_of(self._history, span, turn)]

    def _is_worth_taking(self, turn: Turn) -> bool:
        history, selection = self._history, self._selection
        if not history.now.inode and not _deleted_the_folder(history, turn):
            return False  # the folder has to come back first
        if any(selection.is_offset(history, call) for call in turn.calls):
            return True
        spans = history.spans_of(turn, selection.everything)
        live = self._live(turn, spans)
        if turn.agent == "watch":  # an app that writes its database is no burst
            live = [one for one in live if counts(one) or not e.is_named_as_a_database(one.path)]
        if has_move(live) or any(selection.worth_undoing(one, turn.calls) for one in net(live)):
            return True
        if selection.takes_git(history, spans, turn):
            return True
        return not selection.paths and _has_errands(history, self._traces, turn)

    def _pass_over(self, turn: Turn) -> None:
        history, paths = self._history, self._selection.paths
        spans = history.spans_of(turn)
        live = self._live(turn, spans)
        ends = [span.after for span in spans] or [turn.end]
        is_undone = not live and not any(map(history.in_effect, ends))
        if is_undone:
            self._pass_over_undone(turn, spans)
            return
        if turn.agent == "watch":
            live = []
        concerns_the_request = bool(live) or (turn.hooked and not paths)
        unasked = [span for span in spans if not history.was_passed(span, paths)]
        was_forced = len(unasked) < len(spans)
        runs_this_command = bool(self._sessions) and not turn.ended and not live
        if not turn.is_of(self._sessions):
            self._passed += [n.PassedOver(turn, "another session")] if concerns_the_request else []
        elif harms := self._harms_of(turn, unasked):
            self._harms += harms
            self._forced_past += [span.id for span in unasked]
        elif was_forced:
            self._passed.append(n.PassedOver(turn, "agreed"))
        elif _git_of(history, self._selection, self._traces, spans, turn):
            self._passed.append(n.PassedOver(turn, "git"))
            self._left += live
        elif concerns_the_request and not runs_this_command:
            if turn.hooked and not turn.ended and turn.end is history.now and not live:
                self._passed.append(n.PassedOver(turn, "running"))
            self._left += live

    def _pass_over_undone(self, turn: Turn, spans: Sequence[Span]) -> None:
        """Its command may have gone on after the undo. That undo has named what came before it."""
        unasked = [span for span in spans if not self._history.was_passed(span, self._selection.paths)]
        if unasked and (late := list(afterwards(self._history, turn, self._selection, since_undo=True))):
            self._harms += [n.AfterItsEnd(one.paths, None, one) for one in late]
            self._forced_past += [span.id for span in unasked]

    def _pass_over_gap(self, span: Span, gap: Gap) -> None:
        """Even with no change to show: nobody knows what that turn did to files that are not covered."""
        history, selection = self._history, self._selection
        changed = tuple(change.path for change in selection.live(history, span) if counts(change))
        is_undone = not history.in_effect(span.after) or _is_undone_by_paths(history, span)
        if not changed and (selection.paths or is_undone):
            return
        if history.was_passed(span, selection.paths):
            unseen = Turn(span.id, gap.agent, GAP_LABEL, span.before, span.after, span.after)
            self._passed.append(n.PassedOver(unseen, "agreed"))
        else:
            self._harms.append(n.GapAhead((), None, gap, span.after.name, changed))
            self._forced_past.append(span.id)

    def _harms_of(self, turn: Turn, spans: Sequence[Span]) -> list[n.Harm]:
        history, selection = self._history, self._selection
        found = _about_git(history, selection, self._traces, spans, turn, turn)
        if turn.agent == "watch":
            return found
        standing = [span for span in spans if history.in_effect(span.after)]
        packages = [] if selection.paths else self._traces.packages(standing)
        folders = {one.folder for one in packages}
        if packages:
            found.append(n.OnlyPackages((), None, turn, tuple(self._traces.reinstalls(packages))))
        found += _about_uncopied(
            turn, [one for one in net(self._live(turn, spans)) if one.path not in folders]
        )
        found += self._about_own_work(turn, spans) if history.now.inode else []
        ran = [call for call in turn.calls if any(call.end is span.after for span in standing)]
        beyond = tuple(call.about for call in ran if call.went_beyond)
        if beyond and not selection.paths:
            found.append(n.OnlyBeyond((), None, turn, beyond))
        if turn.background and standing and (unowned := left_as_yours(history, turn, selection)):
            found.append(n.InBackground(unowned, None, turn))
        if standing:
            found += [n.AfterItsEnd(late.paths, None, late) for late in afterwards(history, turn, selection)]
        if found or self._harms or selection.paths or not (standing and turn.hooked):
            return found  # the rest reads the disk, and one reason to stop is enough
        if others := self._traces.other_projects(turn):
            return [n.Elsewhere((), None, turn, one) for one in others]
        unseen = tuple(call.about for call in turn.calls if _may_have_acted_unseen(call, turn))
        return [n.NoTrace((), None, turn, unseen)] if unseen and not _left_a_trace(history, turn) else []

    def _about_own_work(self, turn: Turn, spans: Sequence[Span]) -> list[n.Harm]:
        """The turn as a whole changed nothing, so what one of its steps made, a later one took away."""
        made: set[str] = set()
        at_start: dict[str, Entry | None] = {}
        found: list[n.Harm] = []
        for span in spans:
            calls = [call for call in span.calls if call.turn == turn.key]
            only_looking = any(_ONLY_LOOKING.search(call.about.label) for call in calls)
            changes = list(filter(counts, self._live(turn, [span])))
            if lost := tuple(change.path for change in changes if change.path in made):
                found = [n.OwnWork(lost, None, turn, calls[-1].name if calls else "", span.before.id)]
            made.difference_update(lost)
            for change in changes:
                first = at_start.setdefault(change.path, change.before)
                if _leaves_content(change) and not same(change.after, first) and not only_looking:
                    made.add(change.path)
        return found


def _may_have_acted_unseen(call: Call, turn: Turn) -> bool:
    """All that an edit or a fully known command does is looked at."""
    about = call.about
    has_run = call.ran and bool(about.result or turn.lingers or turn.key in turn.end.interrupted)
    return has_run and about.writes == "anywhere" and not (about.is_check or about.is_complete)


def _left_a_trace(history: History, turn: Turn) -> bool:
    """Which has been taken back since, or was left on purpose."""
    spans = history.spans_of(turn)
    in_files = any(counts_for(turn.calls, one) for span in spans for one in history.owned(span, turn))
    return in_files or bool(turn.peers) or any(history.git_owned(span, turn) for span in spans)


def newest_turn(history: History, selection: Selection, sessions: Collection[str], traces: Traces) -> Choice:
    """`sessions` are those of the agent that asks. It takes back its own turns, if it has any."""
    choice = Walk(history, selection, sessions, traces).choice()
    if sessions and not choice.turn:
        return replace(Walk(history, selection, (), traces).choice(), foreign=True)
    return choice


def newest_step(history: History, selection: Selection, sessions: Collection[str], traces: Traces) -> Choice:
    """Most calls change nothing, so the harmless ones that it passes over are not named."""
    harms, forced_past = list[n.Harm](), list[str]()
    for span in history.spans():
        for call in calls_ending_at(history, span.after):
            turn, spans = history.turn(call.turn), history.spans_of(call)
            if not turn or not turn.is_of(sessions):
                continue
            live = [change for one in spans for change in selection.live_of(history, one, call)]
            is_wanted = has_move(live) or any(selection.worth_undoing(one, [call]) for one in live)
            if (
                is_wanted
                or selection.is_offset(history, call)
                or selection.takes_git(history, spans, call)
                or (not selection.paths and _has_errands(history, traces, call))
            ):
                asked = tuple(replace(harm, turn=turn) for harm in _each_story_once(harms))
                return Choice(tuple(spans), turn, call, asked, tuple(forced_past))
            if not history.was_passed(span, selection.paths):
                found = [
                    *_about_uncopied(turn, live),
                    *_about_git(history, selection, traces, spans, turn, call),
                ]
                harms, forced_past = harms + found, forced_past + [one.id for one in spans if found]
    if harms:
        return Choice(harms=tuple(_each_story_once(harms)))
    hint = "Tool calls are recorded after `takeback init --steps`."
    raise history.dead_end("No tool call is left to take back.", hint)


def _each_story_once(harms: Sequence[n.Harm]) -> list[n.Harm]:
    """One reason for all the paths that have the same story."""
    stories: list[n.Harm] = []
    paths: dict[int, list[str]] = {}
    for harm in harms:
        story = replace(harm, paths=())
        stories += [] if story in stories else [story]
        paths.setdefault(stories.index(story), []).extend(harm.paths)
    return [replace(story, paths=tuple(dict.fromkeys(paths[at]))) for at, story in enumerate(stories)]


def just_undone(
    history: History, selection: Selection, traces: Traces, following: Choice | None
) -> Choice | None:
    """For `--git`: the turn that the newest undo took without its git changes, if nothing has happened since.

    A newer turn that has changed the same branch goes first. `following` is the one that is next otherwise.
    """
    found, finished = list[Choice](), set[tuple[str, ...]]()
    for span in history.spans():
        if span.turns and (any(map(counts, history.changes(span))) or history.git_changes(span)):
            break
        about = span.restore.about if span.restore and history.is_standing(span.restore) else None
        if about and about.verb == UNDO and not about.paths and about.spans not in finished:
            finished.add(about.spans)
            is_settled = about.request.with_git == "yes" or (about.request.takes_git and not about.git_left)
            found += [] if is_settled else [_taken_by(history, about)]
    keys = [(one, _git_keys(history, selection, traces, one)) for one in [*found, *filter(None, [following])]]
    keys = [(one, its_own) for one, its_own in keys if its_own]
    if not keys or keys[0][0] is following:
        return None
    alike = [one for one, its_own in keys if not its_own.isdisjoint(keys[0][1])]
    return min(alike, key=lambda one: history.age(one.spans[-1].after))


def _taken_by(history: History, undo: RestoreRecord) -> Choice:
    ends = filter(None, map(history.checkpoint, undo.spans))
    spans = tuple(span for end in ends if end.id not in undo.passed and (span := history.span_before(end)))
    turn = history.turn(undo.turn)
    calls = turn.calls if turn and undo.request.step is not None else ()
    return Choice(spans, turn, next((one for one in calls if tuple(history.spans_of(one)) == spans), None))


def _git_keys(history: History, selection: Selection, traces: Traces, choice: Choice) -> set[str]:
    who = choice.call or choice.turn
    changes = selection.git_of(history, choice.spans, who) + (traces.git_elsewhere(who) if who else [])
    return {change.key for change in changes} if choice.spans else set()


def _has_errands(history: History, traces: Traces, who: Turn | Call) -> bool:
    """What is left in git alone, of a turn that has been taken back, does not make it the next one again."""
    is_standing = any(history.in_effect(span.after) for span in history.spans_of(who) or ())
    return any(is_standing or not errand.only_git for errand in traces.errands(who))


def _git_of(
    history: History, selection: Selection, traces: Traces, spans: Sequence[Span], who: Turn | Call
) -> list[GitChange]:
    standing = [span for span in spans if history.in_effect(span.after)]
    if selection.paths or not standing:
        return []
    return selection.git_of(history, standing, who) + traces.git_elsewhere(who)


def _about_git(
    history: History,
    selection: Selection,
    traces: Traces,
    spans: Sequence[Span],
    turn: Turn,
    who: Turn | Call,
) -> list[n.Harm]:
    """Making commits loses nothing, so a turn that did only that may be passed over."""
    changes = _git_of(history, selection, traces, spans, who)
    if not any(map(traces.destroys, beyond_staging(changes) or changes)):
        return []
    return [n.OnlyGit((), None, turn, tuple(changes), who.name if isinstance(who, Call) else "")]


def _deleted_the_folder(history: History, turn: Turn) -> bool:
    return any(span.before.inode and not span.after.inode for span in history.spans_of(turn))


def _is_undone_by_paths(history: History, span: Span) -> bool:
    """Its changes were taken back one path at a time."""
    return any(map(counts, history.changes(span))) and not Selection().live(history, span)


def _leaves_content(change: Change) -> bool:
    return is_a(e.FILE, change.after) or is_a(e.LINK, change.after)


def _about_uncopied(turn: Turn, changes: list[Change]) -> list[n.Harm]:
    harms = ((_harm_of(turn, change), change.path) for change in without_folders(changes))
    return _each_story_once([replace(harm, paths=(path,)) for harm, path in harms if harm])


def _harm_of(turn: Turn, change: Change) -> n.Harm | None:
    before, after = change.before, change.after
    if before and is_loss(change):
        return n.NoCopy((), None, turn, after is None, before.cause or before.why)
    if after and not before and not lists.is_output(change.path, after):
        is_uncovered = after.why not in ("", e.GIT, e.WORKTREE, e.DEPENDENCY, *e.NEVER_WORK)
        return n.OnlyIgnored((), None, turn, after.why or e.IGNORED) if is_uncovered else None
    return None
