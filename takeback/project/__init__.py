"""A project: its folder, its settings, and where its store lies."""

from __future__ import annotations

import os

from ..basics.errors import TakebackError
from ..basics.record import fields_of, replace
from ..model.entries import OWN_NAME
from ..store.objects import short_hash
from ..store.repo import Store
from ..system import files, host, spelling
from ..system.disk import Disk, guessed_for, probe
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
        for full in (os.path.join(folder, name), os.path.join(spelling.real(folder), name)):
            if (path := self.inside(spelling.spelt(full))) is not None:
                return path
        if spelling.real(os.path.join(folder, name)) == self.root:
            return ""
        if or_outside and os.path.isdir(self.store.rescue):
            return self.name_of(spelling.spelt(os.path.join(spelling.real(folder), name)))
        hint = "For another project, use `takeback -C FOLDER`."
        raise TakebackError(f"{given} is outside the project, {self.root}.", hint)

    def disk(self) -> Disk:
        """As it was last found to be."""
        known = self.memo.last(f"disk {self.root}")
        return Disk(*known) if known else guessed_for(self.root)

    def probe_disk(self) -> None:
        """Once for each disk that the project is found on. If it is the store's, it is tried there."""
        try:
            device = os.stat(self.root).st_dev
            if not self.memo.get(f"disk {self.root}", device):
                is_shared = os.stat(self.store.folder).st_dev == device
                name = temporary_prefix(self.root) + os.urandom(4).hex()
                found = probe(os.path.join(self.store.folder if is_shared else self.root, name))
                if is_shared:  # one folder can ignore case by itself
                    found = replace(
                        found, ignores_case=found.ignores_case or guessed_for(self.root).ignores_case
                    )
                self.memo.put(f"disk {self.root}", device, tuple(fields_of(found).values()))
        except OSError:
            pass  # it is gone, full or read-only, and the next checkpoint tries again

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


def temporary_prefix(root: str) -> str:
    """Of what takeback puts among the files for a moment. Eight digits follow. A scan clears it away."""
    return OWN_NAME + short_hash(root)[:8]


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
        files.set_mode(home, 0o700)  # not a folder with other uses, whose mode is its owner's choice


def lineage(folder: str) -> tuple[list[str], str]:
    """The folder and those above it, as far as one could be a project, and why the next cannot."""
    home, temps, own = spelling.home(), files.temp_folders(), takeback_home()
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
            if not any(files.contains(top, kept) for kept in (spelling.home(), root)):
                return True
    return False
