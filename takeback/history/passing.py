"""Which turn a bare undo takes. Only this module may pass over one, and in doubt it asks.

People type `takeback` just after losing work. If the newest turn did harm that cannot be undone, taking the
good turn before it would make things worse.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Protocol

from ..basics.record import replace
from . import entries as e
from . import notes as n
from .changes import counts, has_move, is_loss, net, without_folders
from .choose import Choice, Selection
from .entries import SKIPPED, Change, is_a
from .timeline import History
from .turns import GAP_LABEL, Span, Turn

_NEVER_WORK = (e.CLUTTER, e.SPECIAL, e.STORE, e.FORGOTTEN)


class Traces(Protocol):
    """What a turn may have done out of the checkpoints' sight."""

    def written_inside(self, spans: Sequence[Span]) -> list[str]: ...
    def other_projects(self, turn: Turn) -> list[n.OtherProject]: ...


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
            if span.after.lost_prompt and not span.restore:
                self._pass_over_gap(span)
        return self._ending_at(None)

    def _ending_at(self, turn: Turn | None) -> Choice:
        spans = tuple(self._history.spans_of(turn)) if turn else ()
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
        live = self._live(turn, history.spans_of(turn))
        return has_move(live) or any(map(selection.worth_undoing, net(live)))

    def _pass_over(self, turn: Turn) -> None:
        history, paths = self._history, self._selection.paths
        spans = history.spans_of(turn)
        live = self._live(turn, spans)
        in_effect = any(history.in_effect(end) for end in [span.after for span in spans] or [turn.end])
        if turn.agent == "watch" or not (live or in_effect):  # ignored files never make a burst
            return
        unasked = [span for span in spans if not history.was_passed(span, paths)]
        if not turn.is_of(self._sessions):
            self._passed += [n.PassedOver(turn, "another session")] if live or not paths else []
        elif harms := list(self._harms_of(turn, unasked)):
            self._harms += harms
            self._forced_past += [span.id for span in unasked]
        elif len(unasked) < len(spans):
            self._passed.append(n.PassedOver(turn, "agreed"))
        else:
            self._left += live
            is_asking = bool(self._sessions) and not turn.ended  # the turn that runs this very command
            if live or (turn.hooked and not paths and not is_asking):
                self._passed.append(n.PassedOver(turn, "harmless"))

    def _pass_over_gap(self, span: Span) -> None:
        """Even with no change to show: nobody knows what that turn did to files that are not covered."""
        history, selection, gap = self._history, self._selection, span.after.lost_prompt
        changed = tuple(change.path for change in selection.live(history, span) if counts(change))
        matters = changed or (
            not selection.paths and history.in_effect(span.after) and not _is_undone(history, span)
        )
        if gap and matters and history.was_passed(span, selection.paths):
            unseen = Turn(span.id, gap.agent, GAP_LABEL, span.before, span.after, span.after)
            self._passed.append(n.PassedOver(unseen, "agreed"))
        elif gap and matters:
            self._harms.append(n.GapAhead((), None, gap, span.after.name, changed))
            self._forced_past.append(span.id)

    def _harms_of(self, turn: Turn, spans: Sequence[Span]) -> Iterator[n.Harm]:
        yield from _about_uncopied(turn, net(self._live(turn, spans)))
        if self._history.now.inode:
            yield from self._about_own_work(turn, spans)
        standing = [span for span in spans if self._history.in_effect(span.after)]
        if self._selection.paths or not standing:
            return
        ran = [call for call in turn.calls if any(call.end is span.after for span in standing)]
        if beyond := tuple(call.about for call in ran if call.went_beyond):
            yield n.OnlyBeyond((), None, turn, beyond)
        if turn.hooked and not self._harms:  # these read the disk, and one reason to stop is enough
            if inside := self._traces.written_inside(standing):
                yield n.OnlyIgnored(tuple(inside), None, turn, "wrote inside")
            yield from (n.Elsewhere((), None, turn, one) for one in self._traces.other_projects(turn))

    def _about_own_work(self, turn: Turn, spans: Sequence[Span]) -> Iterator[n.Harm]:
        """The turn as a whole changed nothing, so its last change to a file took away what it had made."""
        for span in reversed(spans):
            lost = [one.path for one in self._live(turn, [span]) if _held_work(one)]
            if lost:
                calls = [call for call in span.calls if call.turn == turn.key]
                yield n.OwnWork(tuple(lost), None, turn, calls[-1].name if calls else "", span.before.id)
                return


def newest_turn(history: History, selection: Selection, sessions: Collection[str], traces: Traces) -> Choice:
    """`sessions` are those of the agent that asks. It takes back its own turns, if it has any."""
    choice = Walk(history, selection, sessions, traces).choice()
    if sessions and not choice.turn:
        return replace(Walk(history, selection, (), traces).choice(), foreign=True)
    return choice


def _deleted_the_folder(history: History, turn: Turn) -> bool:
    return any(span.before.inode and not span.after.inode for span in history.spans_of(turn))


def _is_undone(history: History, span: Span) -> bool:
    """Its changes were taken back one path at a time."""
    return any(map(counts, history.changes(span))) and not Selection().live(history, span)


def _held_work(change: Change) -> bool:
    before = change.before
    return counts(change) and bool(before and before.oid) and not is_a(e.FOLDER, before)


def _about_uncopied(turn: Turn, changes: list[Change]) -> Iterator[n.Harm]:
    """One reason for all the paths that have the same story."""
    stories: list[n.Harm] = []
    paths: dict[int, list[str]] = {}
    for change in without_folders(changes):
        if harm := _harm_of(turn, change):
            stories += [] if harm in stories else [harm]
            paths.setdefault(stories.index(harm), []).append(change.path)
    return (replace(harm, paths=tuple(paths[number])) for number, harm in enumerate(stories))


def _harm_of(turn: Turn, change: Change) -> n.Harm | None:
    before, after = change.before, change.after
    if before and is_loss(change) and (before.why == e.DEPENDENCY or not e.is_disposable(change.path)):
        return n.NoCopy((), None, turn, after is None, before.cause or before.why)
    if not after or e.is_disposable(change.path) or after.why in _NEVER_WORK:
        return None
    if not before:
        is_uncovered = after.private or after.why not in ("", e.GIT, e.WORKTREE, e.DEPENDENCY)
        return n.OnlyIgnored((), None, turn, "added", after.why or e.IGNORED) if is_uncovered else None
    if before.private and (after.private or after.cause):
        return n.OnlyIgnored((), None, turn, "overwrote")
    if before.kind == after.kind == SKIPPED:
        return n.NoCopy((), None, turn, False, before.cause or before.why)
    return None  # only its cover changed
