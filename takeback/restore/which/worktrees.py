"""From the main checkout, a turn that ran only in a linked worktree is the newest turn too."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from ...basics.errors import TakebackError
from ...history.timeline import History
from ...history.turns import Turn
from ...model import entries as e
from ...project import Project, store_for
from ...recording.locate import open_project
from ...recording.working_copy import WorkingCopy
from ...snapshot import Policy
from ...snapshot.gitinfo import Repo
from ...store.writer import Preview
from ...system import files, spelling
from ..decisions import InWorktree
from .choose import Selection
from .passing import Chooser
from .traces import DiskTraces


def newer_turn(project: Project, history: History, chosen: Turn | None) -> InWorktree | None:
    """Newer than the chosen one, and than the last time that you went past such a turn."""
    taken_at = chosen.last.time if chosen else 0.0
    newer = takewhile(lambda one: one.after.time > taken_at, history.spans())
    passed = (one for one in newer if one.restore and InWorktree.reason in one.restore.about.agreed)
    since = next((one.after.time for one in passed), taken_at)
    found = []
    for root in dict.fromkeys(_worktrees(project, history, since)):
        with suppress(TakebackError, OSError):
            tip = store_for(root).readable_tip()
            turn = _newest_in(open_project(root, project.memo)) if tip and tip.time > since else None
            if turn and turn.last.time > since and not turn.origin and project.root not in turn.other_trees:
                found.append(InWorktree((), turn, root))
    return max(found, key=lambda one: one.turn.last.time, default=None)


def _worktrees(project: Project, history: History, since: float) -> Iterator[str]:
    """Also those inside the project that have been removed since."""
    repo = Repo(project.root)
    if repo.is_linked_worktree:
        return
    folder = os.path.join(repo.common, "worktrees")
    for name in files.listing(folder):
        if link := files.first_line(os.path.join(folder, name, "gitdir")):
            yield spelling.real(os.path.dirname(os.path.join(folder, name, link)))
    for span in takewhile(lambda one: one.after.time > since, history.spans()):
        gone = [one for one in history.changes(span) if one.before and one.before.why == e.WORKTREE]
        yield from (project.full(one.path) for one in gone)


def _newest_in(project: Project) -> Turn | None:
    copy = WorkingCopy(project, Preview(project.store), project.store.tip())
    history = copy.history(copy.snapshot(copy.draft(), Policy()).checkpoint)
    traces = DiskTraces(copy, copy.present(history.now), history, with_git=True)
    return Chooser(history, Selection(with_git=True), traces).newest_turn().first
