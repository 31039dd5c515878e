"""Chooses the spans that an undo takes back, and resolves the ids that people type."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..basics.errors import TakebackError
from . import entries as e
from .entries import Change
from .plan import stretches
from .timeline import Call, Timeline, Turn, counts, is_loss


class NeedOlder(Exception):
    """The answer lies before the part of the history that has been loaded."""


@dataclass
class Choice:
    spans: list[int]
    turn: Turn | None = None  # None for your own edits
    call: Call | None = None
    blockers: list[int] = field(default_factory=list)  # newer spans that cannot be undone
    passed: list[int] = field(default_factory=list)  # newer spans that changed only ignored files
    beyond: list[Call] = field(default_factory=list)  # calls of newer turns that changed no file
    foreign: bool = False  # the agent that asks has no turn of its own


@dataclass
class Scope:
    paths: Sequence[str] = ()
    named: Sequence[str] = ()  # those of the paths that are not covered folders

    def live(self, timeline: Timeline, span: int) -> list[Change]:
        return timeline.live(span, self.paths, self.named)

    def worth_undoing(self, change: Change) -> bool:
        copied = bool(change.before and change.before.private)
        return counts(change) or (copied and e.is_under(change.path, self.named))


def give_up(timeline: Timeline, message: str, hint: str) -> Exception:
    return TakebackError(message, hint) if timeline.complete else NeedOlder()


def newest_turn(timeline: Timeline, scope: Scope, session: str = "") -> Choice:
    """The newest turn in effect. It has no spans if there is none."""
    choice = Choice([])
    for span in range(timeline.now, 0, -1):
        owners = [turn for turn in timeline.owners[span] if turn.whole and session in ("", turn.session)]
        if timeline.lost_prompt(span) and not owners and span not in timeline.restore_spans:
            if any(map(counts, scope.live(timeline, span))):
                choice.blockers.append(span)
        elif owners:
            live = scope.live(timeline, span)
            turn = max(owners, key=lambda turn: (turn.end, turn.start))
            calls = [
                c for c in turn.calls if c.end == span and not scope.paths and timeline.in_effect(span, "")
            ]
            if any(call.can_be_offset for call in calls) or (
                any(map(scope.worth_undoing, live)) and _has_net_effect(timeline, turn, scope)
            ):
                choice.turn, choice.spans = turn, turn.spans
                choice.blockers = [other for other in choice.blockers if other not in turn.spans]
                choice.passed = [other for other in choice.passed if other not in turn.spans]
                choice.beyond = [call for call in choice.beyond if call.turn is not turn]
                return choice
            choice.beyond += [call for call in calls if call.went_beyond]
            if any(map(is_loss, live)) and turn.agent != "watch":  # there, ignored files never make a burst
                choice.blockers.append(span)
            elif live:
                choice.passed.append(span)
    if not timeline.complete:
        raise NeedOlder
    if session:
        choice = newest_turn(timeline, scope)
        choice.foreign = True
    return choice


def _has_net_effect(timeline: Timeline, turn: Turn, scope: Scope) -> bool:
    """A turn that made a file in one step and removed it in the next changed nothing."""
    changes = stretches(scope.live(timeline, span) for span in turn.spans)
    return any(scope.worth_undoing(change) for history in changes.values() for change in history)


def position_of(timeline: Timeline, given: str) -> int:
    """The checkpoint with this id. `ID^` is the state before the turn or step that it ends."""
    name = given.strip().lower()
    if name.endswith("^"):
        after = position_of(timeline, name[:-1])
        ending: Turn | Call | None = _turn_ending_at(timeline, after) or _call_ending_at(timeline, after)
        before = ending.start if ending else after - 1
        if before < 0:
            raise give_up(timeline, f"Nothing is kept from before {name[:-1]}.", "See `takeback log`.")
        return before
    if name in timeline.index:
        return timeline.index[name]
    plausible = 4 <= len(name) <= 8 and not name.strip("0123456789abcdef")
    if plausible and not timeline.complete:
        raise NeedOlder
    found = [position for key, position in timeline.index.items() if plausible and key.startswith(name)]
    if len(found) != 1:
        problem = f"{given} is the start of several ids." if found else f"No checkpoint has the id {given}."
        raise TakebackError(problem, "`takeback log` lists them.")
    return found[0]


def _turn_ending_at(timeline: Timeline, position: int) -> Turn | None:
    ending = [turn for turn in timeline.turns.values() if turn.end == position > turn.start]
    return max(ending, key=lambda turn: turn.start, default=None)


def _call_ending_at(timeline: Timeline, position: int) -> Call | None:
    return next((call for call in all_calls(timeline) if call.end == position), None)


def all_calls(timeline: Timeline) -> list[Call]:
    """Newest first."""
    calls = [call for turn in timeline.turns.values() for call in turn.calls]
    return sorted(calls, key=lambda call: (call.end, call.start), reverse=True)


def turn_named(timeline: Timeline, given: str) -> Choice:
    position = position_of(timeline, given)
    turn = _turn_ending_at(timeline, position)
    yours = position > 0 and timeline.is_yours(position) and any(map(counts, timeline.changes(position)))
    if yours and not (turn and any(timeline.changes(span) for span in turn.spans)):
        return Choice([position])
    turn = turn or timeline.turns.get(timeline.checkpoints[position].turn)
    turn = (
        turn
        or next(iter(timeline.owners[position]), None)
        or timeline.turns.get(_key_after(timeline, position))
    )
    if position == 0 and not timeline.complete:
        raise NeedOlder
    if not turn:
        raise TakebackError(
            f"{given} is not part of a turn.", f"To return to that state: `takeback to {given}`."
        )
    if not turn.whole:
        raise TakebackError(f"The beginning of turn {given} has been cleaned up.", "See `takeback log`.")
    return Choice(turn.spans, turn)


def _key_after(timeline: Timeline, position: int) -> str:
    """A `save` names the changes that follow it."""
    return f"span {timeline.checkpoints[position + 1].id}" if position < timeline.now else ""


def step(timeline: Timeline, scope: Scope, given: str = "", session: str = "") -> Choice:
    position = position_of(timeline, given) if given else -1
    for call in all_calls(timeline):
        spans = [span for span in range(call.start + 1, call.end + 1) if span not in timeline.restore_spans]
        if given:
            wanted = position in (call.end, call.start)
        else:
            live = (change for span in spans for change in scope.live(timeline, span))
            wanted = any(scope.worth_undoing(change) or is_loss(change) for change in live)
            wanted |= call.can_be_offset and not scope.paths and timeline.in_effect(call.end, "")
            wanted &= session in ("", call.turn.session)
        if wanted and not (position == call.start != call.end and _call_ending_at(timeline, position)):
            return Choice(spans, call.turn, call)
    if given:
        raise TakebackError(f"{given} is not a tool call.", "`takeback log --steps` lists them.")
    raise give_up(
        timeline,
        "No tool call is left to take back.",
        "Tool calls are recorded after `takeback init --steps`.",
    )
