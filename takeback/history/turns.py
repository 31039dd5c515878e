"""Finds the turns, calls and restores in a run of checkpoints. `sessions.py` places each event."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Literal

from ..basics.record import Record, replace
from ..model import records as r
from ..model.entries import is_under
from ..model.records import CallRecord, Checkpoint, RestoreRecord, Session

YOU = "you"
GAP_LABEL = "a turn whose checkpoint failed"
NOT_HOOKED = ("run", "api")  # agents that are takeback itself


class Call(Record):
    turn: str
    about: CallRecord
    start: Checkpoint
    end: Checkpoint
    refused: bool = False  # by you, or by the client

    @property
    def ran(self) -> bool:
        """False only if it is known not to have."""
        return not (self.refused or self.about.denied)

    @property
    def name(self) -> str:
        return f"{self.start.id}+" if self.end.kind == r.NOW else self.end.id

    @property
    def went_beyond(self) -> bool:
        """It did, or may have done, something that no checkpoint holds."""
        unanswered = self.about.asked and not self.about.result
        return self.about.is_beyond and self.ran and not unanswered

    @property
    def means(self) -> tuple[str, ...]:
        return (*self.about.paths, *self.about.mentions)

    def mentions(self, path: str) -> bool:
        """It, or a folder above it."""
        return is_under(path, self.means)

    @property
    def can_be_compensated(self) -> bool:
        return bool(self.about.compensate) and self.about.result == "ok"


class Turn(Record):
    key: str  # the id of its first checkpoint
    agent: str
    label: str
    start: Checkpoint  # the state before it
    end: Checkpoint  # the state after it
    last: Checkpoint  # the newest checkpoint that names it
    session: str = ""
    within: str = ""
    hooked: bool = False  # False for a burst, and for the changes after a `save`
    whole: bool = True  # False once clean-up has removed its beginning
    ended: bool = True
    stepped: bool = False
    calls: tuple[Call, ...] = ()
    background: bool = False  # a command of the agent's was running outside its calls
    still_running: bool = False  # a command that it began may have gone on after its end
    origin: str = ""  # this and `other_trees` are as in `Session`
    other_trees: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """One stop may also end an earlier turn, whose subagent was still at work. That goes by its start."""
        is_shared = self.key in self.end.ends and self.end.turn not in ("", self.key)
        return f"{self.key}+" if self.hooked and (self.end.kind == r.NOW or is_shared) else self.end.name

    def is_of(self, sessions: Collection[str]) -> bool:
        """With none, it is the user who asks, and every turn is theirs."""
        return not sessions or self.session in sessions

    @property
    def title(self) -> str:
        if self.agent == r.SAVE:
            return "changes after a save"
        return self.label or ("(no prompt recorded)" if self.hooked else "a burst of changes")


class Restore(Record):
    """One undo, redo or `to`. It has several attempts if it was killed or blocked."""

    about: RestoreRecord
    start: Checkpoint
    end: Checkpoint
    attempts: tuple[str, ...]  # the ids of their spans


class Activity(Record):
    """A call that may have been writing during a span, and how it still could."""

    call: Call
    state: Literal["running", "just ended", "in the background"]
    paths: Collection[str] = ()  # just after its end, only these changed


class Span(Record):
    """The time between two checkpoints, and who was at work in it. It has the id of the later one."""

    before: Checkpoint
    after: Checkpoint
    turns: tuple[Turn, ...] = ()
    activities: tuple[Activity, ...] = ()
    restore: Restore | None = None

    @property
    def id(self) -> str:
        return self.after.id

    @property
    def calls(self) -> list[Call]:
        """Those that were between their two hooks."""
        return [one.call for one in self.activities if one.state == "running"]

    @property
    def possible_writers(self) -> list[Call]:
        return [one.call for one in self.activities]

    @property
    def may_install(self) -> bool:
        is_open = any(map(self.claims_all, self.turns))
        return is_open or any(call.about.writes == "anywhere" for call in self.calls)

    def claims_all(self, turn: Turn) -> bool:
        """Whether the turn may have written here outside any call that we know of."""
        return not turn.stepped or any(gap.kind in (r.PRE, r.POST) for gap in self.after.gaps)


class Chapter:
    """Checkpoints, oldest first, that no turn or restore reaches out of."""

    def __init__(self, checkpoints: Sequence[Checkpoint]) -> None:
        self._all = checkpoints
        self._index = {checkpoint.id: position for position, checkpoint in enumerate(checkpoints)}
        mentions: dict[str, list[Checkpoint]] = {}
        for checkpoint in checkpoints:
            for key in {checkpoint.turn, *checkpoint.holds, *checkpoint.ends} - {""}:
                if key in mentions or key == checkpoint.turn:
                    mentions.setdefault(key, []).append(checkpoint)
        hooked = [self._turn(key, its_own) for key, its_own in mentions.items()]
        self.restores = self._restores()
        self.spans = self._spans(hooked)
        self.turns = hooked + [turn for span in self.spans for turn in span.turns if not turn.hooked]

    def _after(self, start: Checkpoint, end: Checkpoint) -> Sequence[Checkpoint]:
        return self._all[self._index[start.id] + 1 : self._index[end.id] + 1]

    def _previous(self, checkpoint: Checkpoint) -> Checkpoint:
        return self._all[self._index[checkpoint.id] - 1]

    def _restores(self) -> list[Restore]:
        found: dict[str, Restore] = {}
        for before, after in pairwise(self._all):
            if before.kind != r.BEFORE or not (about := before.restore):
                continue
            if after.kind != r.BEFORE and after.restore:
                about = replace(about, done=after.restore.done, left=after.restore.left)
            earlier = found.get(about.key, Restore(RestoreRecord(about.key), before, before, ()))
            about = replace(about, touched=earlier.about.touched + about.touched)
            about = replace(about, git_touched=earlier.about.git_touched + about.git_touched)
            found[about.key] = Restore(about, earlier.start, after, (*earlier.attempts, after.id))
        return list(found.values())

    def _turn(self, key: str, mentions: list[Checkpoint]) -> Turn:
        first, last = mentions[0], mentions[-1]
        start = self._all[self._index.get(first.since, self._index[first.id])]
        end = last if key in last.ends else self._implied_end(key, first.session, last)
        calls = self._calls(key, [one for one in mentions if one.turn == key], start, end)
        session = first.sessions.get(first.session, Session())
        turn = Turn(
            key, first.agent, first.label or session.label, start, end, last, first.session, first.within
        )
        whole = first.starts_turn and first.since in ("", start.id)
        ended = key in last.ends or key in end.timing.interrupted
        stepped = _is_stepped(mentions) or bool(first.steps and key in end.timing.only_read)
        turn = replace(turn, hooked=True, whole=whole, ended=ended, stepped=stepped, calls=calls)
        states = [one.sessions.get(first.session, session) for one in mentions]
        other_trees = tuple(dict.fromkeys(root for state in states for root in state.other_trees))
        turn = replace(
            turn,
            background=any(one.background for one in states),
            still_running=_is_still_running(calls, states),
        )
        return replace(turn, origin=session.origin, other_trees=other_trees)

    def _implied_end(self, key: str, session: str, last: Checkpoint) -> Checkpoint:
        for later in self._after(last, self._all[-1]):
            if later.lost_prompt:
                return self._previous(later)
            if key in later.timing.interrupted:
                return later
            by_another_hand = later.kind in (r.SAVE, r.BEFORE) and later.session != session
            if by_another_hand or (later.starts_turn and later.within != key):
                return later
        return self._all[-1]

    def _calls(self, key: str, own: list[Checkpoint], start: Checkpoint, end: Checkpoint) -> tuple[Call, ...]:
        calls: list[Call] = []
        running: dict[str, list[int]] = {}  # call id -> where it stands in `calls`
        for place, checkpoint in enumerate(own):
            if not (about := checkpoint.call):
                continue
            if checkpoint.kind == r.PRE and about.denied:
                calls.append(Call(key, about, checkpoint, checkpoint))
            elif checkpoint.kind == r.PRE:  # if it is refused or interrupted, no second hook comes
                running.setdefault(about.id, []).append(len(calls))
                following = (own[later] for later in range(place + 1, len(own)))
                calls.append(
                    Call(key, about, checkpoint, next((one for one in following if not one.is_partial), end))
                )
            elif running.get(about.id):
                began = calls[number := running[about.id].pop()]
                calls[number] = replace(began, about=_as_it_returned(began.about, about), end=checkpoint)
            else:
                before = start if checkpoint is start else self._previous(checkpoint)
                calls.append(Call(key, about, before, checkpoint))
        for number in [number for numbers in running.values() for number in numbers]:
            calls[number] = replace(calls[number], refused=self._never_ran(calls[number], end))
        return tuple(calls)

    def _never_ran(self, call: Call, end: Checkpoint) -> bool:
        """Of one that had no second hook. An interrupt or a failed hook would explain that too."""
        is_telling = not call.about.subagent
        for later in self._after(call.start, end):
            is_telling &= call.turn not in later.timing.interrupted and all(
                gap.kind != r.POST for gap in later.gaps
            )
            if call.about.id in later.timing.refused or (
                is_telling and later.timing.all_returned and later.turn == call.turn
            ):
                return True
        return False

    def _going_on(self, call: Call, turn: Turn) -> Iterator[Checkpoint]:
        """The ends of the turn's later spans in which its command may have been running."""
        about = call.about
        if call.ran and (about.mentions or about.means_more) and (about.background or not about.result):
            for later in self._after(call.end, turn.end):
                yield later
                all_ended = later.sessions.get(turn.session, Session()).all_ended
                if about.tracked and (all_ended or (about.task and later.timing.reports == about.task)):
                    return

    def _activities(self, turns: list[Turn]) -> dict[str, list[Activity]]:
        """By span."""
        found: dict[str, list[Activity]] = {checkpoint.id: [] for checkpoint in self._all}
        ending: dict[str, Call] = {}
        for turn in turns:
            for call in turn.calls:
                for checkpoint in self._after(call.start, call.end):
                    found[checkpoint.id].append(Activity(call, "running"))
                for checkpoint in self._going_on(call, turn):
                    found[checkpoint.id].append(Activity(call, "in the background"))
                if call.about.result:
                    ending[call.end.id] = call
        for checkpoint in self._all:
            for end in sorted(ending.keys() & checkpoint.timing.trailing.values()):
                paths = {path for path, its_end in checkpoint.timing.trailing.items() if its_end == end}
                found[checkpoint.id].append(Activity(ending[end], "just ended", paths))
        return found

    def _spans(self, turns: list[Turn]) -> list[Span]:
        restores = {attempt: restore for restore in self.restores for attempt in restore.attempts}
        activities = self._activities(turns)
        open_turns: dict[str, list[Turn]] = {}
        for turn in turns:
            for checkpoint in self._after(turn.start, turn.end):
                open_turns.setdefault(checkpoint.id, []).append(turn)
        spans = []
        for before, after in pairwise(self._all):
            span = Span(before, after, activities=tuple(activities[after.id]))
            if after.id in restores:
                spans.append(Span(before, after, restore=restores[after.id]))
            elif after.id in open_turns:
                turns_here = _at_work(open_turns[after.id], span) or _deleted_folder(before, after)
                spans.append(replace(span, turns=turns_here))
            else:
                spans.append(replace(span, turns=_unhooked_turn(before, after)))
        return spans


def _as_it_returned(first: CallRecord, second: CallRecord) -> CallRecord:
    """What a call's two hooks say of it. The client itself may have sent it to the background meanwhile."""
    if second.background and not first.background:
        first = replace(first, background=True, tracked=True)
    return replace(first, result=second.result, began=second.began, task=second.task)


def _is_still_running(calls: Sequence[Call], states: Sequence[Session]) -> bool:
    """Only the turn that started it, or one server would put all of a day's edits in doubt."""
    unreturned = any(call.about.writes == "anywhere" and not call.about.result for call in calls)
    left_one_running = states[-1].background and (unreturned or not states[0].background)
    started = [call.about for call in calls if call.about.background and call.ran]
    return left_one_running or any(not (one.tracked and states[-1].all_ended) for one in started)


def _is_stepped(mentions: Sequence[Checkpoint]) -> bool:
    """Whether call hooks were there throughout, and are known to work. Only then is silence evidence."""
    first, last = mentions[0], mentions[-1]
    if first.steps is False or (first.steps and last.steps is False):
        return False
    has_fired = any(one.kind in (r.PRE, r.POST) for one in mentions)
    return has_fired or bool(first.steps and first.sessions.get(first.session, Session()).stepped)


def _at_work(turns: list[Turn], span: Span) -> tuple[Turn, ...]:
    calling = {call.turn for call in span.possible_writers}
    busy = [turn for turn in turns if turn.key in calling or span.claims_all(turn)]
    # An agent started by `takeback run` has turns of its own, which `run` leaves to it.
    return tuple(turn for turn in busy if all(other.within != turn.key for other in busy))


def _unhooked_turn(before: Checkpoint, after: Checkpoint) -> tuple[Turn, ...]:
    by_hook = after.kind in (r.PROMPT, r.END, r.PRE, r.POST) and after.agent not in NOT_HOOKED
    if after.lost_prompt:
        return ()
    if after.kind == r.BURST:
        agent, label = after.agent, after.label
    elif after.watched:
        agent, label = "watch", ""
    elif before.kind == r.SAVE and not by_hook:
        agent, label = r.SAVE, before.label
    else:
        return _deleted_folder(before, after)
    return (Turn(f"span {after.id}", agent, label, before, after, after),)


def _deleted_folder(before: Checkpoint, after: Checkpoint) -> tuple[Turn, ...]:
    if after.inode or not before.inode:
        return ()
    return (Turn(f"span {after.id}", YOU, "the project's folder was deleted", before, after, after),)
