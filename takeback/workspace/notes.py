"""What an undo passes over or cannot reach. The parts add their own notes. None changes the exit code."""

from collections.abc import Iterator

from ..history.changes import counts, is_loss
from ..history.choose import Choice, Selection
from ..history.notes import Across, GitChanged, Note, Remark, WentBeyond
from ..history.passing import Traces
from ..history.records import Checkpoint
from ..history.timeline import History
from ..history.turns import Restore
from ..parts.files.notes import about_left
from ..parts.files.present import Present
from ..system import files


def about_git(start: Checkpoint, now: Checkpoint) -> Iterator[Note]:
    if (began := start.git) and now.git:
        replaced = bool(began.head and began.inode) and not files.same_identity(began.inode, now.git.inode)
        if replaced or now.git.head not in ("", began.head):
            yield GitChanged(began, now.git, replaced)


def about_choice(
    history: History, present: Present, choice: Choice, traces: Traces, whole: bool
) -> Iterator[Note]:
    turn, everything = choice.turn, Selection()
    if turn and choice.passed:
        yield choice.passed
    lost = [change for change in choice.left if is_loss(change) and not change.path.endswith(".log")]
    yield from about_left(present, lost, "later turn" if turn else "some turn")
    own = () if not turn or not whole else (choice.call,) if choice.call else turn.calls
    yield from (WentBeyond(call.about) for call in own if call.went_beyond)
    if turn and whole and not choice.call:
        spans = history.between(turn.start, turn.end)
        yours = {one.path for span in spans for one in everything.live_of(history, span, None) if counts(one)}
        if yours:
            yield Remark("yours", tuple(sorted(yours)))
        changed = {change.path for span in choice.spans for change in history.changes(span)}
        if inside := [path for path in traces.written_inside(choice.spans) if path not in changed]:
            yield Remark("inside", tuple(inside))
        yield from traces.other_projects(turn)


def about_redo(history: History, restore: Restore) -> Iterator[Note]:
    since = [span for span in history.between(restore.end, history.now) if span.turns]
    busy = [span for span in since if any(map(counts, Selection().live(history, span)))]
    if turns := {turn.key: turn for span in reversed(busy) for turn in span.turns if turn.hooked}:
        yield Across(tuple(turns.values()))
