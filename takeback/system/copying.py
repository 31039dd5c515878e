"""Copies a file as cheaply as the disk allows: by a link, a clone, or its bytes without the holes."""

from __future__ import annotations

import errno
import os
import sys
import time

from . import files, host

_CHUNK = 1 << 20


def link(source: str, target: str) -> bool:
    """False where that cannot be done, as across disks."""
    try:
        os.link(source, target)
    except OSError:
        return False
    return True


def copy(source: str, target: str, deadline: float = float("inf")) -> None:
    """A new file with the same bytes and time, synced, for its owner alone. It comes whole or not at all.

    `deadline` is by `time.monotonic`.
    """
    try:
        info = os.lstat(source)
        if not host.clone(source, target):
            if files.free_space_if_low(os.path.dirname(target), files.space_of(info)) is not None:
                raise OSError(errno.ENOSPC, "The disk has no room for it")
            _copy_bytes(source, target, deadline)
        files.set_mode(target, 0o600)
        os.utime(target, ns=(info.st_atime_ns, info.st_mtime_ns))
    except OSError:
        host.remove(target)
        raise


def _copy_bytes(source: str, target: str, deadline: float) -> None:
    with open(os.open(source, host.READ | host.NO_FOLLOW), "rb", buffering=0) as old:
        new = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | host.BINARY, 0o600)
        try:
            size, position, unsynced = os.fstat(old.fileno()).st_size, 0, 0
            while (position := _next_data(old.fileno(), position, size)) < size:
                if time.monotonic() > deadline:
                    raise TimeoutError(errno.ETIMEDOUT, "Copying it would take too long")
                old.seek(position)
                chunk = old.read(_CHUNK)
                os.lseek(new, position, os.SEEK_SET)
                files.write_all(new, chunk)
                position, unsynced = position + (len(chunk) or size), unsynced + 1
                if unsynced % 64 == 0:  # else the last sync could take long past the deadline
                    os.fsync(new)
            os.ftruncate(new, size)
            os.fsync(new)
        finally:
            os.close(new)


def _next_data(descriptor: int, position: int, size: int) -> int:
    if sys.platform != "linux":  # macOS can report a hole where data lies
        return position
    try:
        return os.lseek(descriptor, position, os.SEEK_DATA)
    except OSError as error:
        return size if error.errno == errno.ENXIO else position
