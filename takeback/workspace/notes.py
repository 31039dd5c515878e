"""What an undo passes over or cannot reach. The parts add their own notes. None changes the exit code."""

from collections.abc import Iterator

from ..history.changes import counts
from ..history.choose import Choice, Selection
from ..history.entries import SKIPPED, Change
from ..history.notes import GitChanged, Note, Remark, WentBeyond
from ..history.records import Checkpoint
from ..history.timeline import History
from ..parts.files.notes import about_left
from ..parts.files.present import Present
from ..system import files


def about_git(start: Checkpoint, now: Checkpoint) -> Iterator[Note]:
    if (began := start.git) and now.git:
        replaced = bool(began.head and began.inode) and not files.same_identity(began.inode, now.git.inode)
        if replaced or now.git.head not in ("", began.head):
            yield GitChanged(began, now.git, replaced)


def about_choice(history: History, present: Present, choice: Choice, whole: bool) -> Iterator[Note]:
    turn, everything = choice.turn, Selection()
    newer = {change.path: change for span in choice.passed for change in everything.live(history, span)}
    harmed = [change for path, change in newer.items() if _has_no_copy(change) and not path.endswith(".log")]
    yield from about_left(present, harmed, "later turn" if turn else "some turn")
    own = () if not turn or not whole else (choice.call,) if choice.call else turn.calls
    yield from (WentBeyond(call.about) for call in (*own, *choice.beyond[:10]) if call.went_beyond)
    if turn and whole and not choice.call:
        spans = history.between(turn.start, turn.end)
        yours = {one.path for span in spans for one in everything.live_of(history, span, None) if counts(one)}
        if yours:
            yield Remark("yours", tuple(sorted(yours)))


def _has_no_copy(change: Change) -> bool:
    return change.before is not None and (change.before.private or change.before.kind == SKIPPED)
