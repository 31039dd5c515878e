"""Tells one version of a file from another without reading gigabytes."""

from __future__ import annotations

import os
import stat

from ...model.entries import FILE, FOLDER, LINK, SPECIAL, UNREADABLE, Entry, skipped
from ...store.objects import BLOB, digest, object_id
from ...system import host

READ_WHOLE = 1 << 20  # up to here a version is git's id for the content
_SAMPLE = 1 << 16


def is_behind_a_link(full: str) -> bool:
    """Then what it leads to is a file of another place, and this one is gone."""
    folder = os.path.dirname(full)
    return os.path.realpath(folder) != folder


def look(full: str) -> Entry | None:
    """What is there now. It is a skipped entry if that can be neither copied nor compared."""
    if is_behind_a_link(full):
        return None
    try:
        info = os.lstat(full)
        if stat.S_ISLNK(info.st_mode):
            return Entry(LINK, 0, object_id(BLOB, os.fsencode(os.readlink(full))))
        if host.is_folder(info):
            return Entry(FOLDER, host.permissions(info))
        if stat.S_ISREG(info.st_mode):
            return Entry(FILE, host.permissions(info), version_of(full))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return skipped(UNREADABLE)
    return skipped(SPECIAL)


def version_of(full: str) -> bytes:
    """A large file is known by its size, its time and three samples. Copies keep its time."""
    with open(os.open(full, host.READ | host.NO_FOLLOW), "rb") as file:
        info = os.fstat(file.fileno())
        if info.st_size <= READ_WHOLE:
            return object_id(BLOB, file.read())
        facts = f"{info.st_size} {info.st_mtime_ns // 1_000_000}".encode()
        for start in (0, info.st_size // 2, info.st_size - _SAMPLE):
            file.seek(start)
            facts += file.read(_SAMPLE)
    return digest(facts)
