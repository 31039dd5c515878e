"""Which turn a bare undo takes: the newest one that did anything. Only this module may pass over one.

If nothing of that turn can come back, undo stops there. People type `takeback` just after losing work, and
taking the good turn before it would make things worse.
"""

from collections.abc import Collection, Sequence

from ...basics.record import Record, replace
from ...history.changes import counts, has_move, net
from ...history.timeline import History
from ...history.turns import GAP_LABEL, Call, Span, Turn
from ...model import entries as e
from ...model.entries import Change
from ...model.records import Gap
from ..decisions import Harm
from ..notes import PassedOver
from .choose import Choice, Selection, calls_ending_at
from .harms import Harms, Traces, each_story_once


class Newer(Record):
    """A turn of which nothing comes back. With no harms it did nothing, or is not meant."""

    harms: Sequence[Harm] = ()
    spans: Sequence[Span] = ()  # that `--force` would go past
    note: PassedOver | None = None
    left: Sequence[Change] = ()
    turn: Turn | None = None  # if you have yet to hear of it


class Chooser:
    def __init__(self, history: History, selection: Selection, traces: Traces) -> None:
        self._history, self._selection, self._traces = history, selection, traces
        self._harms = Harms(history, selection, traces)

    def newest_turn(self, sessions: Collection[str] = ()) -> Choice:
        """`sessions` are those of the agent that asks. It takes back its own turns, if it has any."""
        newer: list[Newer] = []
        for span in self._history.spans():
            for turn in [one for one in self._history.turns_ending_at(span.after) if one.whole]:
                if turn.is_of(sessions) and self._can_come_back(turn):
                    return self._choice(newer, turn)
                newer.append(self._passing(turn, sessions))
            if (gap := span.after.lost_prompt) and not span.restore:
                newer.append(self._passing_a_gap(span, gap))
        return replace(self.newest_turn(), foreign=True) if sessions else self._choice(newer, None)

    def newest_step(self, sessions: Collection[str]) -> Choice:
        """Most calls change nothing, so the harmless ones that it passes over are not named."""
        history, newer = self._history, list[Newer]()
        for span in history.spans():
            for call in calls_ending_at(history, span.after):
                if not (turn := history.turn(call.turn)) or not turn.is_of(sessions):
                    continue
                if self._can_come_back(call):
                    return self._choice(newer, turn, call)
                is_unasked = not history.was_passed(span, self._selection.paths)
                if is_unasked and (harms := self._harms.of_step(turn, call)):
                    newer.append(Newer(harms, history.spans_of(call)))
        if not newer:
            hint = "Tool calls are recorded after `takeback init --steps`."
            raise history.dead_end("No tool call is left to take back.", hint)
        return self._choice(newer, None)

    def _can_come_back(self, who: Turn | Call) -> bool:
        history, selection = self._history, self._selection
        is_a_turn = isinstance(who, Turn)
        if is_a_turn and not history.now.inode and not any(map(_deleted_the_folder, history.spans_of(who))):
            return False  # the folder has to come back first
        spans = history.spans_of(who, selection.everything)
        live, calls = selection.live_in(history, spans, who), who.calls if isinstance(who, Turn) else (who,)
        if isinstance(who, Turn) and who.agent == "watch":  # an app that writes its database is no burst
            live = [one for one in live if counts(one) or not e.is_named_as_a_database(one.path)]
        return (
            any(selection.is_compensated(history, call) for call in calls)
            or has_move(live)
            or any(selection.worth_undoing(one, calls) for one in net(live))
            or selection.takes_git(history, spans, who)
            or self._changed_other_trees(who)
        )

    def _changed_other_trees(self, who: Turn | Call) -> bool:
        """What is left in git alone, of a turn that has been taken back, does not make it the next again."""
        history = self._history
        in_other_trees = [] if self._selection.paths else self._traces.in_other_trees(who)
        is_standing = any(history.in_effect(span.after) for span in history.spans_of(who))
        return any(is_standing or not other_tree.only_git for other_tree in in_other_trees)

    def _passing(self, turn: Turn, sessions: Collection[str]) -> Newer:
        """Of a turn of which nothing can come back: why it is passed over, or why undo stops at it."""
        history, paths = self._history, self._selection.paths
        spans = history.spans_of(turn)
        unasked = [span for span in spans if not history.was_passed(span, paths)]
        live = self._selection.live_in(history, spans, turn)
        if not live and not any(map(history.in_effect, [span.after for span in spans] or [turn.end])):
            late = self._harms.since_its_undo(turn) if unasked else []  # it has been undone already
            return Newer(late, unasked if late else ())
        live = [] if turn.agent == "watch" else live
        is_meant = bool(live) or (turn.hooked and not paths)
        if not turn.is_of(sessions):
            return Newer(note=PassedOver(turn, "another session") if is_meant else None)
        if harms := self._harms.of_turn(turn, unasked):
            return Newer(harms, unasked, turn=turn)
        if len(unasked) < len(spans):  # an earlier `--force` went past it
            return Newer(note=PassedOver(turn, "agreed"))
        if self._harms.in_git(turn, spans):  # it only added to git, which was declined
            return Newer(note=PassedOver(turn, "git"), left=live)
        # An agent that asks does so from within its own open turn.
        if is_meant and not (turn.ended or live or sessions) and turn.end is history.now:
            return Newer(note=PassedOver(turn, "running"))
        return Newer(left=live, turn=turn)

    def _passing_a_gap(self, span: Span, gap: Gap) -> Newer:
        unseen = Turn(span.id, gap.agent, GAP_LABEL, span.before, span.after, span.after)
        if not (harms := self._harms.of_gap(unseen, span, gap)):
            return Newer()
        if self._history.was_passed(span, self._selection.paths):
            return Newer(note=PassedOver(unseen, "agreed"))
        return Newer(harms, [span])

    def _choice(self, newer: Sequence[Newer], turn: Turn | None, call: Call | None = None) -> Choice:
        """It has no spans if nothing is left to take."""
        who = call or turn
        spans = self._history.spans_of(who, self._selection.everything) if who else []
        own = {span.id for span in spans}
        notes = [one.note for one in newer if one.note]
        return Choice(
            tuple(spans),
            turn,
            call,
            harms=tuple(each_story_once([harm for one in newer for harm in one.harms])),
            forced_past=tuple(span.id for one in newer for span in one.spans if span.id not in own),
            passed=replace(notes[0], more=len(notes) - 1) if notes else None,
            newer=tuple(one.turn for one in newer if one.turn),
            left=tuple(change for one in newer for change in one.left),
        )


def _deleted_the_folder(span: Span) -> bool:
    return bool(span.before.inode) and not span.after.inode
