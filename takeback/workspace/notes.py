"""What an undo passes over or cannot reach. The parts add their own notes. None changes the exit code."""

import time
from collections.abc import Iterator, Sequence

from ..basics.record import replace
from ..history.changes import counts, is_loss
from ..history.choose import Choice, Selection
from ..history.notes import (
    Across,
    AtWork,
    GitChanged,
    GitLeft,
    LeftAlone,
    LeftAsYours,
    Note,
    NotRescued,
    Outdated,
    Remark,
    Trouble,
    WentBeyond,
)
from ..history.passing import afterwards, left_as_yours
from ..history.plan import Plan
from ..history.records import Checkpoint
from ..history.timeline import History
from ..history.turns import Restore, Turn
from ..model.entries import GIT, GITS_OWN, is_under, parents
from ..restore.notes import about_left
from ..restore.present import Present
from ..system import files
from .traces import DiskTraces

_STILL_AT_WORK = 60  # seconds since its last sign of life


def about_git(start: Checkpoint, now: Checkpoint) -> Iterator[Note]:
    if (began := start.git) and now.git:
        replaced = bool(began.head and began.inode) and not files.same_identity(began.inode, now.git.inode)
        replaced &= GIT not in start.parts  # else there is a copy
        if replaced or now.git.head not in ("", began.head):
            yield GitChanged(began, now.git, replaced)


def without_doubles(notes: list[Note], plan: Plan) -> list[Note]:
    """To the files and to the guard a `.git` is out of reach. Where git's part knows better, it speaks.

    Nor does a note hold that is about something which the plan follows to its new name.
    """
    comes_back = any(action.is_whole and action.after for action in plan.git.actions)
    moved_back = set(plan.moves().values())
    followed_into = {folder for path in plan.recorded_as for folder in parents(path)}
    offered = {change.repo for one in notes if isinstance(one, GitLeft) for change in one.changes}

    def is_outdated(one: Note) -> bool:
        if isinstance(one, WentBeyond):
            return comes_back and one.call.reason.endswith(GITS_OWN)
        if isinstance(one, NotRescued):
            return all(is_under(path, moved_back) for path in one.call.missed)
        if isinstance(one, Remark):
            return one.about == "inside" and followed_into.issuperset(one.paths)
        return isinstance(one, LeftAlone) and offered.issuperset(one.paths)

    return [one for one in notes if not is_outdated(one)]


def with_copies_inside(notes: Sequence[Note], older: Outdated) -> Iterator[Note]:
    """A folder from which older copies come back is not simply one with no copy."""
    above = {folder for path in older.paths for folder in parents(path)}
    for one in notes:
        if isinstance(one, LeftAlone) and (partly := tuple(path for path in one.paths if path in above)):
            rest = tuple(path for path in one.paths if path not in above)
            yield from [replace(one, paths=rest)] if rest else []
            yield Remark("only rescued", partly)
        else:
            yield one


def about_choice(
    history: History, present: Present, choice: Choice, traces: DiskTraces, selection: Selection
) -> Iterator[Note]:
    turn, whole = choice.turn, not selection.paths
    if turn and choice.passed:
        yield choice.passed
    lost = [change for change in choice.left if is_loss(change) and not change.path.endswith(".log")]
    yield from about_left(present, lost, "later turn" if turn else "some turn")
    own = () if not turn or not whole else (choice.call,) if choice.call else turn.calls
    yield from (WentBeyond(call.about) for call in own if call.went_beyond)
    yield from (NotRescued(call.about) for call in own if call.about.missed)
    if turn and whole and not choice.call:
        yours = left_as_yours(history, turn, selection)
        if yours and not selection.everything:
            yield LeftAsYours(yours, turn)
        yield from afterwards(history, turn, selection)
        if turn.start.rescue_only:
            yield Trouble("rescue only", present.project.root)
        yield from (Trouble("unreachable", root) for root in traces.peers.unreachable)
        changed = {change.path for span in choice.spans for change in history.changes(span)}
        changed |= {folder for path in changed for folder in parents(path)}
        changed |= {present.project.name_of(root) for root in turn.peers}
        yield from traces.peers.removed_later(turn)
        if inside := [path for path in traces.written_inside(choice.spans) if path not in changed]:
            yield Remark("inside", tuple(inside))
        yield from traces.other_projects(turn)


def about_work(history: History, turn: Turn, is_newer: bool = False) -> Iterator[Note]:
    last_sign = max(history.last_alive(turn), turn.last.time)
    is_open = turn.hooked and not turn.ended and turn.end is history.now
    if is_open and (time.time() - last_sign < _STILL_AT_WORK):
        yield AtWork(turn, is_newer)


def about_redo(history: History, restore: Restore) -> Iterator[Note]:
    since = [span for span in history.between(restore.end, history.now) if span.turns]
    busy = [span for span in since if any(map(counts, Selection().live(history, span)))]
    if turns := {turn.key: turn for span in reversed(busy) for turn in span.turns if turn.hooked}:
        yield Across(tuple(turns.values()))
