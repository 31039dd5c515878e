"""What an undo passes over or cannot reach."""

import time
from collections.abc import Iterator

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
    Remark,
    Trouble,
    WentBeyond,
)
from ..history.plan import Plan
from ..history.records import Checkpoint
from ..history.timeline import History
from ..history.turns import Restore, Turn
from ..history.yours import afterwards, left_as_yours
from ..model.entries import GIT, GITS_OWN, is_under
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


def without_doubles(notes: list[Note], plan: Plan, environments: set[str]) -> list[Note]:
    """To the files and to the guard a `.git` is out of reach. Where git's part knows better, it speaks.

    Nor is a missing copy worth a note where the file comes back, or is named as lost.
    """
    comes_back = any(action.is_whole and action.after for action in plan.git.actions)
    settled = [*plan.moves().values(), *(loss.path for loss in plan.lost)]
    planned = {path for action in plan.actions for path in (action.path, action.source)}
    offered = {change.repo for one in notes if isinstance(one, GitLeft) for change in one.changes}

    def is_outdated(one: Note) -> bool:
        if isinstance(one, WentBeyond):
            is_all_back = one.call.is_complete and planned.issuperset(one.call.mentions)
            return is_all_back or (comes_back and one.call.reason.endswith(GITS_OWN))
        if isinstance(one, NotRescued):
            return all(is_under(path, settled) for path in one.call.missed)
        if isinstance(one, Remark):  # the packages themselves are named
            return one.about == "lock files" and bool(environments)
        return isinstance(one, LeftAlone) and (offered | environments).issuperset(one.paths)

    return [one for one in notes if not is_outdated(one)]


def about_choice(
    history: History, present: Present, choice: Choice, traces: DiskTraces, selection: Selection
) -> Iterator[Note]:
    turn, whole = choice.turn, not selection.paths
    if turn and choice.passed:
        yield choice.passed
    lost = [change for change in choice.left if is_loss(change)]
    yield from about_left(present, lost, "later turn" if turn else "some turn")
    calls = [call for one in (turn, *choice.later) if one for call in one.calls]
    own = () if not whole else (choice.call,) if choice.call else calls
    yield from (WentBeyond(call.about) for call in own if call.went_beyond)
    yield from (NotRescued(call.about) for call in own if call.about.missed)
    if turn and whole and not choice.call:
        yours = () if choice.later else left_as_yours(history, turn, selection)
        if yours and not selection.everything:
            yield LeftAsYours(yours, turn)
        yield from afterwards(history, turn, selection)
        if turn.start.rescue_only:
            yield Trouble("rescue only", present.project.root)
        yield from (Trouble("unreachable", root) for root in traces.peers.unreachable)
        yield from traces.peers.removed_later(turn)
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
