"""A project: its folder, its settings, and where its store lies."""

from __future__ import annotations

import os

from ..basics.errors import TakebackError
from ..store.objects import short_hash
from ..store.repo import Store
from ..system import files, host
from . import settings
from .settings import Memo, takeback_home


class Project:
    def __init__(self, root: str, store: Store, memo: Memo) -> None:
        self.root = root
        self.store = store
        self.memo = memo
        self.settings = settings.load(root, memo)

    def full(self, path: str) -> str:
        """Only rescue copies have paths outside the project, and those are full already."""
        if os.path.isabs(path):
            return os.path.normpath(path)
        return os.path.join(self.root, *path.split("/")) if path else self.root

    def name_of(self, full: str) -> str:
        path = self.inside(full)
        return full.replace(os.sep, "/") if path is None else path

    def inside(self, full: str) -> str | None:
        """A full path as a checkpoint would name it, unless it lies outside."""
        if files.contains(self.root, full):
            return full[len(self.root) :].strip(os.sep).replace(os.sep, "/")
        return None

    def relative(self, given: str, cwd: str, or_outside: bool = False) -> str:
        """A path as the user typed it, taken literally. The last name may be a link or be gone."""
        if given.startswith("~/") and not os.path.lexists(os.path.join(cwd, "~")):  # as we print it
            given = os.path.expanduser(given)
        folder, name = os.path.split(os.path.normpath(os.path.join(cwd, given)))
        for full in (os.path.join(folder, name), os.path.join(os.path.realpath(folder), name)):
            if (path := self.inside(full)) is not None:
                return path
        if os.path.realpath(os.path.join(folder, name)) == self.root:
            return ""
        if or_outside and os.path.isdir(self.store.rescue):
            return self.name_of(os.path.join(os.path.realpath(folder), name))
        hint = "For another project, use `takeback -C FOLDER`."
        raise TakebackError(f"{given} is outside the project, {self.root}.", hint)

    def follow_rename(self) -> None:
        """Move a renamed project's store to where its new path is looked up."""
        old, new = self.store, store_for(self.root)
        if old.folder != new.folder and not new.exists():
            with old.lock():
                os.makedirs(new.folder, 0o700, exist_ok=True)
                staying = {"lock", "store.git", *files.listing(new.folder)}
                for name in set(files.listing(old.folder)) - staying:
                    os.rename(os.path.join(old.folder, name), os.path.join(new.folder, name))
                if old.exists():
                    os.rename(old.repo, new.repo)
        self.store = new


def store_for(root: str) -> Store:
    key = os.path.normcase(root)
    name = "".join([one if one.isascii() and one.isalnum() else "-" for one in os.path.basename(key)[:40]])
    return Store(os.path.join(takeback_home(), "projects", f"{name}-{short_hash(key)}"))


def all_stores() -> list[Store]:
    folder = os.path.join(takeback_home(), "projects")
    stores = [Store(os.path.join(folder, name)) for name in files.listing(folder)]
    return [store for store in stores if os.path.isdir(store.folder)]


def make_home() -> None:
    home = takeback_home()
    files.make_private_folder(home)
    if host.permissions(os.stat(home)) & 0o077 and set(os.listdir(home)) <= {"cache", "projects"}:
        os.chmod(home, 0o700)  # not a folder with other uses, whose mode is its owner's choice


def lineage(folder: str) -> tuple[list[str], str]:
    """The folder and those above it, as far as one could be a project, and why the next cannot."""
    home, temps, own = os.path.realpath(os.path.expanduser("~")), files.temp_folders(), takeback_home()
    found: list[str] = []
    while not files.contains(folder, home) and folder != os.path.dirname(folder):
        if folder in temps or files.contains(own, folder):
            return found, "the system's temp folder" if folder in temps else "takeback's own store"
        found.append(folder)
        folder = os.path.dirname(folder)
    return found, "your home folder or above it"


def refusal(folder: str) -> str:
    """Why this folder can never be a project, if it cannot."""
    possible, why = lineage(folder)
    return "" if possible else why


def is_temporary(full: str, root: str) -> bool:
    """In a temp folder, unless the project or the home folder lies in the same part of it."""
    for temp in files.temp_folders():
        if full != temp and files.contains(temp, full):
            top = os.path.join(temp, full[len(temp) :].strip(os.sep).split(os.sep)[0])
            if not any(
                files.contains(top, kept) for kept in (os.path.realpath(os.path.expanduser("~")), root)
            ):
                return True
    return False
