"""The history as rows: what `log`, the picker and the replay page show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from . import entries as e
from .checkpoint import SAVE, Json
from .entries import Change
from .plan import stretches
from .timeline import REDO, TO, UNDO, YOU, Call, Restore, Timeline, Turn, counts, is_loss


@dataclass
class Row:
    id: str  # the state after
    before: str
    kind: str  # turn, you, save, restore, step, gap or start
    time: float
    agent: str
    label: str
    files: list[str] = field(default_factory=list)
    undone: bool = False
    partly_undone: bool = False
    open: bool = False  # no end hook has come
    call: Json = field(default_factory=dict)
    steps: list["Row"] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)


def turn_label(turn: Turn) -> str:
    if turn.agent == "save":
        return "changes after a save"
    return turn.label or ("(no prompt recorded)" if turn.hooked else "a burst of changes")


def net_changes(spans: Sequence[Sequence[Change]]) -> list[Change]:
    return [change for _, history in sorted(stretches(spans).items()) for change in history]


def _row(
    timeline: Timeline, kind: str, agent: str, label: str, start: int, end: int, spans: Sequence[int]
) -> Row:
    checkpoints = timeline.checkpoints
    row = Row(checkpoints[end].id, checkpoints[max(start, 0)].id, kind, checkpoints[end].time, agent, label)
    row.changes = net_changes([timeline.changes(span) for span in spans])
    shown = [change for change in row.changes if counts(change) or is_loss(change)]
    named = [change for change in shown if not e.is_a(e.FOLDER, change.before or change.after)]
    row.files = sorted({change.path or "." for change in named or shown})
    if kind != "restore" and timeline.restores:
        paths = {change.path for change in shown}
        states = {
            timeline.in_effect(span, c.path)
            for span in spans
            for c in timeline.changes(span)
            if c.path in paths
        }
        row.undone, row.partly_undone = states == {False}, len(states) == 2
    return row


def _turn_row(timeline: Timeline, turn: Turn) -> Row:
    agent = YOU if turn.agent == "save" else turn.agent
    row = _row(timeline, "turn", agent, turn_label(turn), turn.start, turn.end, turn.spans)
    if not turn.ended:
        row.open, row.time = True, timeline.checkpoints[turn.last].time
    row.steps = [_step_row(timeline, call) for call in reversed(turn.calls)]
    return row


def _step_row(timeline: Timeline, call: Call) -> Row:
    spans = [span for span in range(call.start + 1, call.end + 1) if span not in timeline.restore_spans]
    row = _row(timeline, "step", call.turn.agent, call.about.get("label", ""), call.start, call.end, spans)
    row.call = call.about
    return row


def restore_label(restore: Restore) -> str:
    verb = restore.about["verb"]
    words = f"went to {restore.about['target']}" if verb == TO else verb
    return words if restore.done else f"{words} (unfinished)"


def rows(
    timeline: Timeline, everything: bool = False, steps: bool = False, path: str | None = None
) -> Iterator[Row]:
    """Newest first. With `steps`, a turn whose tool calls changed no file is shown too."""
    turns: dict[int, list[Turn]] = {}
    for turn in timeline.turns.values():
        turns.setdefault(turn.end, []).insert(0, turn)
    restores = {restore.end: restore for restore in timeline.restores.values()}
    for position in range(timeline.now, -1 if timeline.complete else 0, -1):
        checkpoint = timeline.checkpoints[position]
        found = []
        if checkpoint.kind == SAVE:
            found.append(
                _row(
                    timeline,
                    "save",
                    checkpoint.agent or YOU,
                    checkpoint.label or "saved",
                    position,
                    position,
                    [],
                )
            )
        if restore := restores.get(position):
            found.append(
                _row(
                    timeline,
                    "restore",
                    "takeback",
                    restore_label(restore),
                    restore.start,
                    position,
                    restore.spans,
                )
            )
        found += [_turn_row(timeline, turn) for turn in turns.get(position, ())]
        if position and timeline.is_yours(position):
            gap = timeline.lost_prompt(position)
            kind, agent = ("gap", gap["agent"]) if gap else (YOU, YOU)
            label = "a turn whose checkpoint failed" if gap else "edits outside a turn"
            found.append(_row(timeline, kind, agent, label, position - 1, position, [position]))
        elif not position and checkpoint.kind != SAVE and (everything or checkpoint.parent):
            found = [_row(timeline, "start", "takeback", "the oldest checkpoint that is kept", 0, 0, [])]
        for row in found:
            if row.kind == "restore" and row.label in (UNDO, REDO) and not everything:
                continue  # it shows as a mark on its turn
            if path is not None:
                shown = any(e.is_under(change.path, [path]) for change in row.changes)
            else:
                hooked = row.kind == "turn" and row.agent not in (YOU, "watch")
                shown = bool(row.files or (hooked and everything) or (steps and row.steps))
                shown |= row.kind in ("save", "start", "restore")
            if shown:
                yield row
