"""Git's own lock files. Ours name their owner, so that those of a killed restore can be told and removed."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ..model.entries import OWN_NAME
from ..model.gitchanges import GitChange
from ..store.repo import Store
from ..system import copying, files, host
from ..system.locks import Lock
from .reftable import TABLES
from .state import STASH

_PATIENCE = 1.0  # seconds; an editor's `git status` holds the index for less


def lock_names(actions: Sequence[GitChange], has_reftable: bool) -> list[str]:
    """A commit needs HEAD and the index, so those two are always held."""
    refs = [STASH if one.kind == "stash" else one.name for one in actions if one.kind in ("ref", "stash")]
    for_refs = [TABLES] if has_reftable else ["HEAD", *(["packed-refs"] if refs else []), *refs]
    config = ["config"] if refs or any(one.file == "config" for one in actions) else []
    return [f"{name}.lock" for name in dict.fromkeys(["index", *for_refs, *config])]


def temporary(git: str) -> str:
    """Git takes no notice of such a name, and the next checkpoint removes one that is left."""
    return os.path.join(git, f"{OWN_NAME}{os.getpid()}-{os.urandom(6).hex()}.lock")


def _owner(path: str) -> tuple[str, str]:
    """The process and the store's lock that it holds while it lives. Empty for another program's lock."""
    with suppress(OSError), open(os.open(path, host.READ), "rb") as file:
        word, _, rest = os.fsdecode(file.read(5000)).partition(" ")
        process, _, alive = rest.partition(" ")
        return (process, alive) if word == "takeback" else ("", "")
    return "", ""


def _is_stale(path: str, store: Store) -> bool:
    """The caller has the store's lock, or only looks."""
    alive = _owner(path)[1]
    return bool(alive) and (alive == store.lock().path or not Lock(alive).is_held())


def _is_ours(path: str) -> bool:
    return _owner(path)[0] == str(os.getpid())


def remove_stale(paths: Iterable[str], store: Store) -> None:
    for path in paths:
        with suppress(OSError):
            is_left_over = os.path.basename(path).startswith(OWN_NAME) and not _may_be_in_use(path, store)
            if is_left_over or _is_stale(path, store):
                host.remove(path)


def _may_be_in_use(temporary: str, store: Store) -> bool:
    """By a restore in another work tree of the same repository."""
    lock = os.path.join(os.path.dirname(temporary), "index.lock")
    return bool(_owner(lock)[1]) and not _is_stale(lock, store)


def held_by_others(git: str, names: Sequence[str], store: Store) -> str:
    """The first lock that does not go away by itself."""
    deadline = time.monotonic() + _PATIENCE
    for path in [os.path.join(git, name) for name in names]:
        while os.path.lexists(path) and not _is_stale(path, store) and not _is_ours(path):
            if time.monotonic() > deadline:
                return path
            time.sleep(0.02)
    return ""


class Locks:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._held: list[tuple[str, str]] = []

    def take(self, git: str, names: Sequence[str]) -> str:
        """Returns the lock that could not be had, if there is one."""
        if busy := held_by_others(git, names, self._store):
            return busy
        content, model = os.fsencode(f"takeback {os.getpid()} {self._store.lock().path}"), temporary(git)
        try:
            _create(model, content)
            for name in names:
                if not self._take(git, name, model, content):
                    return os.path.join(git, name)
        finally:
            host.remove(model)
        return ""

    def _take(self, git: str, name: str, model: str, content: bytes) -> bool:
        path = os.path.join(git, name)
        if _is_ours(path):  # for another work tree of the same restore
            return True
        if _is_stale(path, self._store):
            host.remove(path)
        try:
            make_folders(os.path.dirname(path))
        except (FileExistsError, NotADirectoryError):
            return True  # a branch that goes has the folder's name, and its lock guards both
        try:
            if not copying.link(model, path):  # a link is never seen empty
                _create(path, content)
        except FileExistsError:
            return False
        self._held.append((git, name))
        return True

    def release(self) -> None:
        for git, name in reversed(self._held):
            if _is_ours(os.path.join(git, name)):
                remove_file(git, name)
        self._held.clear()


def _create(path: str, content: bytes) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | host.BINARY, 0o666)
    try:
        try:
            files.write_all(descriptor, content)
        finally:
            os.close(descriptor)
    except OSError:
        host.remove(path)  # nobody could tell that an empty lock is ours
        raise


def make_folders(folder: str) -> None:
    if not os.path.isdir(folder):
        make_folders(os.path.dirname(folder))
        os.mkdir(folder)
        host.adopt_owner(folder, os.path.dirname(folder))


def remove_file(git: str, name: str) -> None:
    """With the folders that it leaves empty, other than those that git expects."""
    if os.path.isfile(path := os.path.join(git, name)):
        host.remove(path)
    with suppress(OSError):
        while (name := name.rpartition("/")[0]).removeprefix("logs/") not in _STAYING:
            os.rmdir(os.path.join(git, name))


_STAYING = ("", "logs", "refs", "refs/heads", "refs/tags", "reftable")
