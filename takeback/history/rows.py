"""The history as rows: what `log`, the picker and the replay page show."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from ..basics.record import Record, replace
from ..model.entries import KEPT, Change
from ..model.gitchanges import GitChange, git_net
from ..model.losses import Loss, losses
from ..model.packages import PackageChange
from ..model.records import BEFORE, BISECT, REDO, SAVE, UNDO, CallRecord, Checkpoint
from .authors import TAKEBACK, Author, of_turn, outside_a_turn, restore_title
from .changes import counts, counts_for, is_loss, net, without_folders
from .owners import Who
from .timeline import History
from .turns import YOU, Call, Restore, Span, Turn

Kind = Literal["turn", "you", "save", "restore", "step", "gap", "start"]


class Wanted(Record):
    change: Callable[[Change], bool]
    span: Callable[[Span], bool]  # whether it holds such a change


class Row(Record):
    kind: Kind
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
    lost: Sequence[Loss] = ()
    packages: Sequence[PackageChange] = ()
    session: str = ""
    git: Sequence[GitChange] = ()  # staging is listed only if nothing else changed


def _row(kind: Kind, author: Author, start: Checkpoint, end: Checkpoint) -> Row:
    return Row(kind, author.id, author.agent, author.label, start, end, author.time)


def _is_notable(change: Change) -> bool:
    is_repository_gone = change.before is not None and change.before.cause == KEPT and not change.after
    return counts(change) or (is_loss(change) and not change.after) or is_repository_gone


def _listing(row: Row, changes: list[Change], who: Who = None) -> Row:
    changes, calls = net(changes), [who] if isinstance(who, Call) else who.calls if who else ()
    notable = [
        one for one in changes if _is_notable(one) or (who and (counts_for(calls, one) or is_loss(one)))
    ]
    names = {change.path or "." for change in without_folders(notable)}
    lost = losses(changes) if who else []
    return replace(row, changes=changes, files=sorted(names), lost=lost)


def _filled(history: History, row: Row, spans: Sequence[Span], who: Who) -> Row:
    made = [(span, change) for span in spans for change in history.owned(span, who)]
    row = _listing(row, [change for _, change in made], who)
    gone = {loss.path for loss in row.lost}  # a copy may have gone after an undo had used it
    gone = {
        one.path for span, one in made if one.path in gone and history.in_effect(span.after, one.path, True)
    }
    row, files = replace(row, lost=[loss for loss in row.lost if loss.path in gone]), set(row.files)
    states = {
        history.in_effect(span.after, one.path, one.is_private)
        for span, one in made
        if (one.path or ".") in files
    }
    git = _in_git(history, spans, who, staging=False)
    if who and not git and not files:
        git = _in_git(history, spans, who, staging=True)
    shown = git_net(change for _, change in git)
    if shown and not files:
        states = {history.git_in_effect(span.after, change.key) for span, change in git}
    lost_hunks = {path for span in spans for path in history.partly_undone(span.after)}
    is_partly = True in states and (False in states or bool(lost_hunks & files))
    return replace(row, git=shown, undone=states == {False}, partly_undone=is_partly)


def _in_git(history: History, spans: Sequence[Span], who: Who, staging: bool) -> list[tuple[Span, GitChange]]:
    """Your own work in git is git's to list, unless it cost you a repository."""
    made = [(span, change) for span in spans for change in history.git_owned(span, who, staging)]
    return [(span, one) for span, one in made if who or (one.kind == "folder" and one.before)]


def _turn_row(history: History, turn: Turn) -> Row:
    steps = [_step_row(history, turn, call) for call in reversed(turn.calls)]
    row = _row("turn", of_turn(turn), turn.start, turn.end)
    row = replace(row, steps=steps, elsewhere=[*turn.other_trees, *turn.origin.split(" ", 1)[1:]])
    spans = history.spans_of(turn)
    row = _filled(history, replace(row, session=turn.session), spans, turn)
    if packages := history.package_changes(spans):
        stands = any(history.in_effect(span.after) for span in spans) or history.packages_in_effect(spans)
        row = replace(row, packages=packages, undone=row.undone if row.files or row.git else not stands)
    is_gone = row.elsewhere and not row.files and not all(history.in_effect(one.end) for one in turn.calls)
    return replace(row, undone=True) if is_gone else row


def _step_row(history: History, turn: Turn, call: Call) -> Row:
    row = Row("step", call.name, turn.agent, call.about.label, call.start, call.end, call.end.time)
    return _filled(history, replace(row, call=call.about), history.spans_of(call), call)


def _your_row(history: History, span: Span) -> Row:
    row = _row("gap" if span.after.lost_prompt else "you", outside_a_turn(span), span.before, span.after)
    return _filled(history, row, [span], None)


def _restore_row(history: History, restore: Restore) -> Row:
    start, end = restore.start, restore.end
    spans = [span for span in history.between(start, end) if span.restore is restore]
    row = Row("restore", end.name, TAKEBACK, restore_title(restore), start, end, end.time)
    row = replace(row, git=git_net(change for span in spans for change in history.git_changes(span)))
    return _listing(row, [change for span in spans for change in history.changes(span)])


def _save_row(save: Checkpoint) -> Row:
    return Row("save", save.id, save.agent or YOU, save.label or "saved", save, save, save.time)


def _rows_at(history: History, span: Span, everything: bool, wanted: Wanted | None) -> Iterator[Row]:
    """Those that end with this span. A row is slow to make, so none is made that has nothing `wanted`."""

    def may_match(spans: Sequence[Span]) -> bool:
        return not wanted or any(map(wanted.span, spans))

    if span.after.kind == SAVE:
        yield _save_row(span.after)
    restore = span.restore
    # A finished undo or redo shows as a mark on its turn, and a finished bisect has changed nothing.
    is_a_row = restore and (everything or restore_title(restore) not in (UNDO, REDO, BISECT))
    if restore and is_a_row and restore.end is span.after:
        yield _restore_row(history, restore)
    for turn in history.turns_ending_at(span.after):
        if may_match(history.between(turn.start, turn.end)):
            yield _turn_row(history, turn)
    is_a_trial = span.before.bisecting and span.after.kind == BEFORE  # a test may write a report each time
    if not restore and (everything or wanted or not is_a_trial) and may_match([span]):
        yield _your_row(history, span)


def _first_row(first: Checkpoint) -> Row:
    if first.kind == SAVE:
        return _save_row(first)
    return replace(_save_row(first), kind="start", agent=TAKEBACK, label="the oldest checkpoint that is kept")


def _all_rows(history: History, everything: bool, wanted: Wanted | None, since: float) -> Iterator[Row]:
    for span in history.spans():
        if span.after.time < since:
            return
        yield from _rows_at(history, span, everything, wanted)
    first = history.beginning()
    if first.kind == SAVE or everything or first.parent:
        yield _first_row(first)
    yield from map(_save_row, history.before_the_beginning())


def rows(
    history: History,
    everything: bool = False,
    steps: bool = False,
    wanted: Wanted | None = None,
    since: float = 0.0,
) -> Iterator[Row]:
    """Newest first. With `steps`, a turn whose tool calls changed no file is shown too."""

    def is_shown(row: Row) -> bool:
        if wanted:
            return any(
                wanted.change(change)
                for one in (row, *(row.steps if steps else ()))
                for change in one.changes
            )
        has_news = row.files or row.git or row.packages or row.elsewhere
        if has_news or row.kind in ("save", "start", "restore") or (steps and row.steps):
            return True
        return everything and row.kind == "turn" and row.agent not in (YOU, "watch")

    return (
        row for row in _all_rows(history, everything, wanted, since) if row.time >= since and is_shown(row)
    )


def rows_ending_at(history: History, end: Checkpoint) -> list[Row]:
    """All that its id may mean, the likeliest first. One from inside a turn also means that turn."""
    span, turn = history.span_before(end), history.turn(end.turn)
    found = list(_rows_at(history, span, True, None)) if span else [_first_row(end)]
    around = [_turn_row(history, turn)] if turn else []
    found += [step for row in around for step in row.steps if step.end is end]
    telling = [row for row in found if row.files or row.git]
    return [*telling, *(row for row in found if row.kind != "you"), *around, *found]
