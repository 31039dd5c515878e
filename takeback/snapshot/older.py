"""Rescue copies as store format 2 kept them. They are read where they lie, until they expire.

Small ignored files may be blobs under `extra/`. Other copies lie in `rescue/TIME-ID/N`. The tree `rescue/`
has `changes` and `pending`, in which a version is [kind, mode, version, name of its copy].
"""

import os
from typing import Any

from ..model.entries import LINK, MENTIONED, OLDER, Entry
from ..store.objects import BLOB, digest, object_id
from ..system import host

_READ_WHOLE, _SAMPLE = 1 << 20, 1 << 16


def entry_of(row: Any) -> Entry:
    kind, mode, version, name = row
    return Entry(kind, mode, bytes.fromhex(version), private=True, why=MENTIONED, mark=OLDER + name)


def path_of(entry: Entry, pool: str) -> str:
    name = entry.mark.removeprefix(OLDER)
    path = os.path.join(pool, *name.split("/"))
    return path if name and _version_of(path) == entry.oid else ""


def is_at(entry: Entry, full: str) -> bool:
    if entry.kind == LINK:
        return os.path.islink(full) and object_id(BLOB, os.fsencode(os.readlink(full))) == entry.oid
    return _version_of(full) == entry.oid


def _version_of(full: str) -> bytes:
    """A large file was known by its size, its time and three samples."""
    try:
        with open(os.open(full, host.READ | host.NO_FOLLOW), "rb") as file:
            info = os.fstat(file.fileno())
            if info.st_size <= _READ_WHOLE:
                return object_id(BLOB, file.read())
            facts = f"{info.st_size} {info.st_mtime_ns // 1_000_000}".encode()
            for start in (0, info.st_size // 2, info.st_size - _SAMPLE):
                file.seek(start)
                facts += file.read(_SAMPLE)
    except OSError:
        return b""
    return digest(facts)
