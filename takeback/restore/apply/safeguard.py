"""Nothing is removed or overwritten unless its present bytes are stored.

Every restore destroys files through this module alone. It trusts no plan: just before a file goes, the file
itself is compared with the bytes that takeback holds of it.
"""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial

from ...basics.record import Record
from ...model.entries import sqlite_base
from ...model.lists import is_cache
from ...snapshot.versions import is_passing
from ...system import files, host

CHANGED = "it changed while takeback was working"


class Blocked(Exception):
    """One path cannot be restored. The others go ahead."""


class Stored(Record):
    """What takeback holds of a file, or of a link's target."""

    chunks: Callable[[], Iterable[bytes]]
    copy: str = ""  # where it lies, if it is a plain file


def stored_at(copy: str) -> Stored:
    return Stored(partial(files.chunks, copy), copy)


def remove(full: str, stored: Stored | None) -> None:
    _require_stored(full, stored)
    host.remove(full)


def overwrite(full: str, draft: str, stored: Stored | None) -> None:
    _require_stored(full, stored)
    host.replace(draft, full)


def overwrite_rows(full: str, draft: str, stored: Mapping[str, Stored | None]) -> None:
    """Of a database that a program has open. `stored` goes by what follows its name."""
    from ...snapshot import databases

    for ending in ("", "-wal", "-journal"):
        if not ending or files.size_of(full + ending):
            _require_stored(full + ending, stored.get(ending))
    databases.back_up(draft, full)


def remove_if_passing(full: str) -> None:
    """What SQLite makes again by itself, and an empty log."""
    with suppress(FileNotFoundError):
        if is_passing(name := os.path.basename(full), os.lstat(full), [sqlite_base(name)]):
            host.remove(full)


def rename(source: str, target: str) -> None:
    if os.path.lexists(target):
        raise Blocked(CHANGED)
    os.rename(source, target)


def remove_whole(
    top: str, aside: str, stored: Mapping[str, Stored], is_derived: Callable[[str], bool]
) -> None:
    """A repository goes in one rename, or not at all. Paths are relative to it, and "" is a `.git` file."""
    for path in _files_in(top):
        if not is_derived(path):
            try:
                _require_stored(os.path.join(top, path) if path else top, stored.get(path))
            except Blocked:
                raise Blocked(f"there is no copy of {path or 'it'} as it is now") from None
    os.rename(top, aside)
    files.remove_any(aside)


def remove_if_only_caches(top: str) -> bool:
    """What a tool makes again by itself."""
    has_only_caches = all(map(is_cache, _files_in(top)))
    if has_only_caches:
        files.remove_tree(top)
    return has_only_caches


def _files_in(full: str, path: str = "") -> Iterator[str]:
    if not host.is_folder(os.lstat(full)):
        yield path
        return
    for name in os.listdir(full):
        yield from _files_in(os.path.join(full, name), f"{path}/{name}" if path else name)


def _require_stored(full: str, stored: Stored | None) -> None:
    try:
        info = os.lstat(full)
        if stat.S_ISREG(info.st_mode):  # under FUSE, lstat still finds another spelling of one that has gone
            os.close(os.open(full, host.READ))
    except FileNotFoundError:
        return
    if not (stored and _holds(stored, full, info)):
        raise Blocked(CHANGED)


def _holds(stored: Stored, full: str, info: os.stat_result) -> bool:
    if stored.copy and os.path.samestat(info, os.lstat(stored.copy)):
        return info.st_nlink > 1  # else this is the copy itself, reached by another way
    if stat.S_ISLNK(info.st_mode):
        return os.fsencode(os.readlink(full)) == b"".join(stored.chunks())
    if not stat.S_ISREG(info.st_mode):
        return False
    return files.are_equal(full, stored.chunks())
