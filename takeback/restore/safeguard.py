"""Nothing is removed or overwritten unless its present bytes are stored.

Every restore destroys files through this module alone. It trusts no plan: just before a file goes, the file
itself is compared with the bytes that takeback holds of it.
"""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

from ..basics.record import Record
from ..model.entries import is_cache
from ..store.objects import CHUNK
from ..system import files, host

CHANGED = "it changed while takeback was working"


class Blocked(Exception):
    """One path cannot be restored. The others go ahead."""


class Stored(Record):
    """What takeback holds of a file, or of a link's target."""

    chunks: Callable[[], Iterable[bytes]]
    copy: str = ""  # where it lies, if it is a plain file


def stored_at(copy: str) -> Stored:
    return Stored(partial(_chunks_of, copy), copy)


def remove(full: str, stored: Stored | None) -> None:
    _require_stored(full, stored)
    host.remove(full)


def overwrite(full: str, draft: str, stored: Stored | None) -> None:
    _require_stored(full, stored)
    host.replace(draft, full)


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
    """The one exception: what a tool makes again by itself."""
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
    with open(os.open(full, host.READ | host.NO_FOLLOW), "rb") as file:
        return all(file.read(len(chunk)) == chunk for chunk in stored.chunks()) and not file.read(1)


def _chunks_of(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while chunk := file.read(CHUNK):
            yield chunk
