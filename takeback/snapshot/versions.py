"""Names the versions of files that checkpoints leave out, without reading gigabytes.

A version's name is made from the file's `stat`. It keeps that name for as long as it holds the same bytes.
"""

from __future__ import annotations

import os
import stat
import time

from ..model import entries as e
from ..model import lists
from ..model.entries import FILE, FOLDER, LINK, Entry, is_a, size_and_time
from ..store.objects import BLOB, digest, object_id
from ..system import files, host
from .statcache import is_racy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Mapping

    from .pool import Pool

Version = tuple[str, Entry]  # a path, and what it held

LARGE = 8_000_000  # up to here a file that was touched is compared whole with its copy
_MOST_READ = 200_000_000  # by one checkpoint
MANY = 2000  # files, beyond which a hook leaves listing them to the worker
_SAMPLE = 1 << 16
_IN_DOUBT = "?"  # ends the mark of a file that could still be written without its times changing


def mark_of(info: os.stat_result) -> str:
    return f"{info.st_size} {info.st_mtime_ns} {info.st_ctime_ns}"


def is_unchanged(full: str, entry: Entry) -> bool:
    try:
        return mark_of(os.lstat(full)) == entry.mark.removesuffix(_IN_DOUBT)
    except OSError:
        return False


def is_tool_owned(full: str) -> bool:
    """Of a folder."""
    has_sign = (os.access(f"{full}/{sign}", os.F_OK) for sign in lists.SIGNS_OF_A_TOOL)
    return os.path.basename(full) in lists.TOOL_OWNED or any(has_sign)


def is_passing(name: str, info: os.stat_result, beside: Container[str]) -> bool:
    """What SQLite puts beside a database even when it only reads. It is never kept or compared."""
    if not name.endswith(e.SQLITE_ENDINGS) or not stat.S_ISREG(info.st_mode):
        return False
    base = e.sqlite_base(name)
    is_of_a_database = base in beside or f"{base}-wal" in beside or base.endswith(e.SQLITE_NAMES)
    return is_of_a_database and (name.endswith("-shm") or not info.st_size)


class Versions:
    """Of one checkpoint."""

    def __init__(self, pool: Pool, keeps_inodes: bool = True) -> None:
        self.fresh: list[Version] = []  # the files that may have no copy yet; of MANY, only some
        self.started = time.time_ns()
        self._pool, self._keeps_inodes = pool, keeps_inodes
        self._may_read = _MOST_READ

    def of(self, full: str, info: os.stat_result, why: e.Why, old: Entry | None) -> Entry:
        """A folder has no content yet. Raises OSError for a link that cannot be read."""
        mode, inode = host.permissions(info), str(info.st_ino) if self._keeps_inodes else ""
        if stat.S_ISDIR(info.st_mode):
            return Entry(FOLDER, mode, private=True, why=why, identity=inode and files.identity(full))
        if stat.S_ISLNK(info.st_mode):
            target = os.readlink(full)
            return Entry(
                LINK,
                0,
                object_id(BLOB, os.fsencode(target)),
                True,
                why=why,
                mark=target,
                identity=inode or "0",
            )
        mark, in_doubt = mark_of(info), is_racy(info, self.started)
        if old and (old.mark, old.identity.partition(":")[0]) == (mark, inode):  # nearly every file ends here
            return old if (old.mode, old.why, old.cause) == (mode, why, "") else _like(old, mode, why)
        identity = inode and f"{inode}:{host.life_of(full, info)}"
        if old and old.kind == FILE and old.private and old.why and self._is_still(old, full, info, identity):
            oid = old.oid
        else:
            oid = self._new_name(full, info, identity, in_doubt)
            oid = digest(oid + mark.encode()) if old and old.oid == oid else oid
        return Entry(FILE, mode, oid, True, why=why, mark=mark + _IN_DOUBT * in_doubt, identity=identity)

    def _is_still(self, old: Entry, full: str, info: os.stat_result, identity: str) -> bool:
        if old.is_of_an_older_format:
            from . import older

            return older.is_at(old, full)
        size, written = size_and_time(old)
        has_its_time = written == info.st_mtime_ns
        if size != info.st_size or (size > LARGE and not has_its_time):
            return False
        if self._may_read > 0 and (copy := self._pool.path_of(old)):
            self._may_read -= size if size <= LARGE else 3 * _SAMPLE
            return _samples(full, size) == _samples(copy, size)
        return has_its_time and old.identity == identity

    def _new_name(self, full: str, info: os.stat_result, identity: str, in_doubt: bool) -> bytes:
        if info.st_size > LARGE and identity and files.is_lasting(identity):  # so a move needs no new copy
            return digest(f"{identity} {info.st_size} {info.st_mtime_ns}".encode())
        facts = os.fsencode(f"{info.st_ino} {mark_of(info)} {full}")
        if in_doubt and self._may_read > 0:
            self._may_read -= min(info.st_size, LARGE)
            facts += _samples(full, info.st_size)
        return digest(facts)

    def settle(
        self, folder: str, entries: dict[str, Entry], olds: Mapping[str, Entry], is_ignored: bool = False
    ) -> None:
        """Once all of a folder's entries are known. A database and its log are one version."""
        sides = [name for name in (*entries, *olds) if name.endswith(e.SQLITE_ENDINGS)]
        for database in set(map(e.sqlite_base, sides)):
            now, then = _database_files(database, entries), _database_files(database, olds)
            if now != then:
                together = b"".join([entries[name].mark.encode() + oid for name, oid in now.items()])
                entries.update(
                    {name: entries[name].holding(digest(together + oid)) for name, oid in now.items()}
                )
        for name, entry in entries.items():
            if is_ignored and len(self.fresh) > MANY:
                break
            old = olds.get(name)
            is_known = old and (old.oid, old.mark) == (entry.oid, entry.mark)
            if entry.private and entry.kind == FILE and entry.why and not is_known:
                self.fresh.append((e.join(folder, name), entry))


def _like(old: Entry, mode: int, why: e.Why) -> Entry:
    return Entry(FILE, mode, old.oid, True, why=why, mark=old.mark, identity=old.identity)


def _database_files(database: str, entries: Mapping[str, Entry]) -> dict[str, bytes]:
    names = [database + ending for ending in ("", *e.SQLITE_ENDINGS)]
    return {
        name: entries[name].oid for name in names if is_a(FILE, entries.get(name)) and entries[name].private
    }


def _samples(full: str, size: int) -> bytes:
    """All of a file that is not large."""
    try:
        with open(host.open_to_read(full), "rb") as file:
            if size <= LARGE:
                return file.read(LARGE + 1)
            found = b""
            for start in (0, size // 2, size - _SAMPLE):
                file.seek(start)
                found += file.read(_SAMPLE)
            return found
    except OSError:
        return b""
