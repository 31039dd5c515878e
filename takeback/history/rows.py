"""The history as rows: what `log`, the picker and the replay page show."""

from collections.abc import Iterator, Sequence
from typing import Literal

from ..basics.record import Record, replace
from .changes import counts, is_loss, is_overwritten, net, without_folders
from .entries import Change, is_under
from .owners import Who
from .records import REDO, SAVE, TO, UNDO, CallRecord, Checkpoint
from .timeline import History
from .turns import GAP_LABEL, YOU, Call, Restore, Span, Turn


class Row(Record):
    kind: Literal["turn", "you", "save", "restore", "step", "gap", "start"]
    id: str
    agent: str
    label: str
    start: Checkpoint
    end: Checkpoint
    time: float
    changes: Sequence[Change] = ()
    files: Sequence[str] = ()
    undone: bool = False
    partly_undone: bool = False
    call: CallRecord = CallRecord("")
    steps: Sequence["Row"] = ()
    elsewhere: Sequence[str] = ()  # the other work trees of its turn


def _listing(row: Row, changes: list[Change]) -> Row:
    changes = net(changes)
    by_agent = row.kind in ("turn", "step") and row.agent not in (YOU, "watch")
    notable = [one for one in changes if counts(one) or is_loss(one) or (by_agent and is_overwritten(one))]
    shown = without_folders(notable)
    return replace(row, changes=changes, files=sorted({change.path or "." for change in shown}))


def _filled(history: History, row: Row, spans: Sequence[Span], who: Who) -> Row:
    made = [(span, change) for span in spans for change in history.owned(span, who)]
    row = _listing(row, [change for _, change in made])
    files = set(row.files)
    states = {history.in_effect(span.after, one.path) for span, one in made if (one.path or ".") in files}
    return replace(row, undone=states == {False}, partly_undone=len(states) == 2)


def _turn_row(history: History, turn: Turn) -> Row:
    agent = YOU if turn.agent == SAVE else turn.agent
    steps = [_step_row(history, turn, call) for call in reversed(turn.calls)]
    row = Row("turn", turn.name, agent, turn.title, turn.start, turn.end, turn.last.time, steps=steps)
    row = replace(row, elsewhere=[*turn.peers, *turn.origin.split(" ", 1)[1:]])
    row = _filled(history, row, history.spans_of(turn), turn)
    is_gone = row.elsewhere and not row.files and not all(history.in_effect(one.end) for one in turn.calls)
    return replace(row, undone=True) if is_gone else row


def _step_row(history: History, turn: Turn, call: Call) -> Row:
    row = Row("step", call.name, turn.agent, call.about.label, call.start, call.end, call.end.time)
    return _filled(history, replace(row, call=call.about), history.spans_of(call), call)


def _your_row(history: History, span: Span) -> Row:
    row = Row("you", span.after.name, YOU, "edits outside a turn", span.before, span.after, span.after.time)
    if gap := span.after.lost_prompt:
        row = replace(row, kind="gap", agent=gap.agent, label=GAP_LABEL)
    return _filled(history, row, [span], None)


def restore_title(restore: Restore) -> str:
    words = f"went to {restore.about.target}" if restore.about.verb == TO else restore.about.verb
    return words if restore.about.done else f"{words} (unfinished)"


def _restore_row(history: History, restore: Restore) -> Row:
    start, end = restore.start, restore.end
    spans = [span for span in history.between(start, end) if span.restore is restore]
    row = Row("restore", end.name, "takeback", restore_title(restore), start, end, end.time)
    return _listing(row, [change for span in spans for change in history.changes(span)])


def _save_row(save: Checkpoint) -> Row:
    return Row("save", save.id, save.agent or YOU, save.label or "saved", save, save, save.time)


def _all_rows(history: History, everything: bool) -> Iterator[Row]:
    for span in history.spans():
        if span.after.kind == SAVE:
            yield _save_row(span.after)
        restore = span.restore
        # A finished undo or redo shows as a mark on its turn.
        is_a_row = restore and (everything or restore_title(restore) not in (UNDO, REDO))
        if restore and is_a_row and restore.end is span.after:
            yield _restore_row(history, restore)
        yield from (_turn_row(history, turn) for turn in history.turns_ending_at(span.after))
        if not restore:
            yield _your_row(history, span)
    first = history.checkpoints()[-1]
    if first.kind == SAVE:
        yield _save_row(first)
    elif everything or first.parent:
        yield replace(
            _save_row(first), kind="start", agent="takeback", label="the oldest checkpoint that is kept"
        )


def rows(
    history: History, everything: bool = False, steps: bool = False, path: str | None = None
) -> Iterator[Row]:
    """Newest first. With `steps`, a turn whose tool calls changed no file is shown too."""

    def is_shown(row: Row) -> bool:
        if path is not None:
            return any(is_under(change.path, [path]) for change in row.changes)
        if row.files or row.elsewhere or row.kind in ("save", "start", "restore") or (steps and row.steps):
            return True
        return everything and row.kind == "turn" and row.agent not in (YOU, "watch")

    return filter(is_shown, _all_rows(history, everything))
