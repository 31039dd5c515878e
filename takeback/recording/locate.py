"""Finds the project that a folder or an agent's event belongs to."""

from __future__ import annotations

import os
import time

from ..basics import DAY
from ..basics.errors import TakebackError
from ..model.lists import DEPENDENCIES
from ..model.records import PROMPT
from ..project import Project, all_stores, is_temporary, lineage, refusal, store_for
from ..project.settings import Memo
from ..snapshot.gitinfo import Repo
from ..store import markers
from ..system import files, spelling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..model.events import Event
    from ..model.records import Checkpoint, Session
    from ..store.repo import Store


def open_project(root: str, memo: Memo | None = None) -> Project:
    store = store_for(root)
    return Project(root, store if store.exists() else _store_before_rename(root) or store, memo or Memo())


def find_root(start: str, session: str | None = None) -> str:
    """The root for a command run in `start`, or for an agent's session that started there.

    They differ only in a nested repository with no checkpoints of its own: a command belongs to the
    outer project, and so does a session that the outer project already knows.
    """
    nested, folders = "", lineage(start)[0]
    for folder in folders:
        store = store_for(folder)
        if store.exists() and folder != start and markers.is_placed(store, markers.RESCUE_ONLY):
            tip = store.readable_tip()  # it covers nothing below it, so a project may still begin there
            if not nested and tip and (session is None or session in tip.sessions):
                return folder
        elif store.exists():
            if nested and session is not None:
                tip = store.readable_tip()
                return folder if tip and session in tip.sessions else nested
            return nested if nested and _is_left_out(folder, nested) else folder
        if os.path.lexists(os.path.join(folder, ".git")) and (repo := Repo(folder)).exists():
            if repo.is_linked_worktree:
                return nested or folder
            nested = nested or folder
    return next((folder for folder in folders if _store_before_rename(folder)), nested or start)


def work_tree_beside(project: Project, folder: str) -> str:
    """The git work tree that a folder lies in, if the project's own checkpoints do not cover it."""
    for root in lineage(folder)[0]:
        if files.contains(root, project.root):
            return ""
        if os.path.lexists(os.path.join(root, ".git")) and (repo := Repo(root)).exists():
            is_inside = files.contains(project.root, root)
            covers_nothing = refusal(project.root) or markers.is_placed(project.store, markers.RESCUE_ONLY)
            if is_inside and not (
                covers_nothing or repo.is_linked_worktree or _is_left_out(project.root, root)
            ):
                return ""
            is_scratch = is_temporary(root, project.root) and not repo.is_linked_worktree
            return "" if is_scratch or not DEPENDENCIES.isdisjoint(root.split(os.sep)) else root
    return ""


def _is_left_out(outer: str, nested: str) -> bool:
    from ..snapshot.coverage import Coverage

    project = open_project(outer, Memo())
    coverage = Coverage(outer, project.settings, project.memo)
    return bool(coverage.why_skipped(project.relative(nested, outer), True))


def project_at(folder: str, anywhere: bool = False, for_rescue: bool = False) -> Project:
    """The home folder gets no checkpoints of its files, but it may have rescue copies, and the guard."""
    root = find_root(spelling.real(folder))
    if (why := refusal(root)) and not anywhere and not (for_rescue and store_for(root).exists()):
        hint = "Go to a project's folder, or use `takeback -C FOLDER`. `takeback projects` lists them."
        raise TakebackError(f"{root} is {why}, which takeback does not cover.", with_deleted_project(hint))
    return open_project(root)


def with_deleted_project(hint: str, inside: str = "") -> str:
    """An agent that deletes its project is left standing in a folder above it."""
    from ..basics import words

    gone = _newest_missing()
    if not gone or (inside and not gone.startswith(inside + os.sep)):
        return hint
    return f"If you are here because {gone} was deleted: `takeback -C {words.quoted(gone)}`. {hint}"


def _newest_missing() -> str:
    """The project whose folder was last found gone, within the past day."""
    try:
        tips = [tip for store in all_stores() if (tip := store.readable_tip())]
    except OSError:
        return ""
    gone = [(tip.time, tip.root) for tip in tips if not os.path.isdir(tip.root)]
    return max(gone)[1] if gone and time.time() - max(gone)[0] < DAY else ""


def projects_of(event: Event) -> list[Project]:
    """The first is where the turn began. The agent may have left that since."""
    memo = Memo()
    projects = [open_project(root, memo) for root in roots_of(event)]

    def began_in(project: Project) -> bool:
        session = open_session(project, event)
        return bool(session and not session.origin)

    if len(projects) == 1 or event.kind == PROMPT:
        return projects
    return sorted(projects, key=lambda one: not began_in(one))


def open_session(project: Project, event: Event) -> Session | None:
    tip = project.store.readable_tip()
    session = tip.sessions.get(event.by.session) if tip else None
    return session if session and session.open else None


def roots_of(event: Event) -> list[str]:
    by = event.by
    cwd = spelling.real(by.cwd)
    started = spelling.real(by.started_in) if os.path.isabs(by.started_in) else cwd
    home = find_root(started, by.session)
    others = [find_root(spelling.real(folder), by.session) for folder in by.also_in]
    here = home if cwd == started else find_root(cwd, by.session)
    if here != home and Repo(here).is_linked_worktree:
        # Its edits go to the worktree now, but a turn that it began at home still ends there.
        tip = store_for(home).readable_tip()
        session = tip.sessions.get(by.session) if tip else None
        return [here, home, *others] if session and session.open and event.kind != PROMPT else [here, *others]
    wandered = here != home and (refusal(home) or not files.contains(home, cwd))
    if wandered and (Repo(here).exists() or store_for(here).exists()):
        return list(dict.fromkeys([here, home, *others]))
    return list(dict.fromkeys([home, *others]))


def _store_before_rename(root: str) -> Store | None:
    identity = files.identity(root)
    try:
        stores = all_stores() if identity else []
    except OSError:
        return None  # reading or writing this project's own store will say why
    for store in stores:
        tip = store.readable_tip()
        if tip and tip.root != root and spelling.spelt(tip.root) == root:  # only its spelling has changed
            return store
        was_here = tip and files.same_identity(tip.inode, identity) and not os.path.exists(tip.root)
        was_here = was_here and tip and tip.inode != files.NO_IDENTITY
        if tip and was_here and _most_files_match(store, tip, root):
            return store
    return None


def _most_files_match(store: Store, tip: Checkpoint, root: str) -> bool:
    from ..model.entries import FILE
    from ..snapshot.trees import Trees, top_of
    from ..store.writer import Preview

    try:
        stored = [
            (path, one.oid)
            for path, one in Trees(store.read).below(top_of(tip))
            if one.kind == FILE and not one.private
        ]
    except TakebackError:
        return False
    sample = {os.path.join(root, path): oid for path, oid in stored[:: len(stored) // 200 + 1]}
    found = Preview(store).add_files([(path, 0, 0) for path in sample])
    return 2 * sum(found[path] == oid for path, oid in sample.items()) > len(sample)
