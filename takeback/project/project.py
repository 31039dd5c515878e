"""Finds the project that a folder belongs to, and its store."""

from __future__ import annotations

import os

from .. import system
from ..basics.errors import TakebackError
from ..history.entries import FILE
from ..parts.files.gitinfo import Repo
from ..store.objects import short_hash
from ..store.repo import Store
from ..system import files
from . import settings
from .settings import Memo, contains, takeback_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..history.checkpoint import Checkpoint


class Project:
    def __init__(self, root: str, memo: Memo | None = None) -> None:
        self.root = root
        self.memo = memo or Memo()
        self.settings = settings.load(root, self.memo)
        self.store = store_for(root)
        if not self.store.exists():
            self.store = _store_before_rename(root) or self.store

    def full(self, path: str) -> str:
        return os.path.join(self.root, *path.split("/")) if path else self.root

    def relative(self, given: str, cwd: str) -> str:
        """A path as the user typed it, taken literally. The last name may be a link or be gone."""
        folder, name = os.path.split(os.path.normpath(os.path.join(cwd, given)))
        for full in (os.path.join(folder, name), os.path.join(os.path.realpath(folder), name)):
            if contains(self.root, full):
                return full[len(self.root) :].strip(os.sep).replace(os.sep, "/")
        if os.path.realpath(os.path.join(folder, name)) == self.root:
            return ""
        raise TakebackError(
            f"{given} is outside the project, {self.root}.", "For another project, use `takeback -C FOLDER`."
        )

    def follow_rename(self) -> None:
        """Move a renamed project's store to where its new path is looked up."""
        home = store_for(self.root)
        if self.store.folder != home.folder and not home.exists():
            with self.store.lock():
                os.makedirs(home.folder, 0o700, exist_ok=True)
                for name in files.listing(self.store.folder):
                    if name not in ("lock", "store.git") and not os.path.exists(
                        os.path.join(home.folder, name)
                    ):
                        os.rename(os.path.join(self.store.folder, name), os.path.join(home.folder, name))
                if self.store.exists():
                    os.rename(self.store.repo, home.repo)
        self.store = home


def store_for(root: str) -> Store:
    key = os.path.normcase(root)
    name = "".join(
        [char if char.isascii() and char.isalnum() else "-" for char in os.path.basename(key)[:40]]
    )
    return Store(os.path.join(takeback_home(), "projects", f"{name}-{short_hash(key)}"))


def all_stores() -> list[Store]:
    folder = os.path.join(takeback_home(), "projects")
    return [Store(os.path.join(folder, name)) for name in files.listing(folder)]


def readable_tip(store: Store) -> Checkpoint | None:
    try:
        return store.tip()
    except (TakebackError, OSError):
        return None


def refusal(folder: str) -> str:
    """Why this folder can never be a project, if it cannot."""
    if contains(folder, os.path.realpath(os.path.expanduser("~"))) or folder == os.path.dirname(folder):
        return "your home folder or above it"
    if folder in system.temp_folders():
        return "the system's temp folder"
    return "takeback's own store" if contains(takeback_home(), folder) else ""


def lineage(folder: str) -> list[str]:
    """The folder and those above it, as far as one could be a project."""
    found = []
    while not refusal(folder):
        found.append(folder)
        folder = os.path.dirname(folder)
    return found


def find_root(start: str, session: str | None = None) -> str:
    """The root for a command run in `start`, or for an agent's session that started there.

    They differ only in a nested repository with no checkpoints of its own: a command belongs to the
    outer project, and so does a session that the outer project already knows.
    """
    nested = ""
    for folder in lineage(start):
        store = store_for(folder)
        if store.exists():
            if nested and session is not None:
                tip = readable_tip(store)
                return folder if tip and session in tip.sessions else nested
            return nested if nested and _is_left_out(folder, nested) else folder
        if os.path.lexists(os.path.join(folder, ".git")) and (repo := Repo(folder)).exists():
            if repo.is_linked_worktree:
                return nested or folder
            nested = nested or folder
    return next((folder for folder in lineage(start) if _store_before_rename(folder)), nested or start)


def _is_left_out(outer: str, nested: str) -> bool:
    from ..parts.files.coverage import Coverage

    project = Project(outer)
    return bool(
        Coverage(outer, project.settings, project.memo).why_skipped(project.relative(nested, outer), True)
    )


def locate(start: str) -> Project:
    root = find_root(os.path.realpath(start))
    if why := refusal(root):
        raise TakebackError(
            f"{root} is {why}, which takeback does not cover.",
            "Go to a project's folder, or name one with `takeback -C FOLDER`. "
            "`takeback projects` lists them.",
        )
    return Project(root)


def _store_before_rename(root: str) -> Store | None:
    identity = system.folder_identity(root)
    for store in all_stores() if identity else ():
        tip = readable_tip(store)
        if (
            tip
            and system.same_folder(tip.inode, identity)
            and not os.path.exists(tip.root)
            and _most_files_match(store, tip, root)
        ):
            return store
    return None


def _most_files_match(store: Store, tip: Checkpoint, root: str) -> bool:
    from ..parts.files.trees import Snapshots
    from ..store.writer import Preview

    try:
        stored = [
            (path, entry.oid) for path, entry in Snapshots(store.read).below(tip.top()) if entry.kind == FILE
        ]
    except TakebackError:
        return False
    sample = {os.path.join(root, path): oid for path, oid in stored[:: len(stored) // 200 + 1]}
    found = Preview(store).add_files([(path, 0, 0) for path in sample])
    return 2 * sum(found[path] == oid for path, oid in sample.items()) > len(sample)
