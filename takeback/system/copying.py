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


def copy(source: str, target: str) -> None:
    """A new file with the same bytes and time, synced, for its owner alone. It comes whole or not at all."""
    if not clone(source, target):
        if files.free_space_if_low(os.path.dirname(target), files.space_of(os.lstat(source))) is not None:
            raise OSError(errno.ENOSPC, "The disk has no room for it")
        copy_bytes(source, target)
    files.sync(target)


def clone(source: str, target: str) -> bool:
    """As `copy`, but unsynced, and False unless the disk can share the blocks."""
    if has_cloned := host.clone(source, target):
        _finish(target, os.lstat(source))
    else:
        host.remove(target)
    return has_cloned


def copy_bytes(source: str, target: str, deadline: float = float("inf")) -> None:
    """As `copy`, but unsynced. `deadline` is by `time.monotonic`."""
    try:
        info = os.lstat(source)
        _copy_bytes(source, target, deadline)
        _finish(target, info)
    except OSError:
        host.remove(target)
        raise


def _finish(target: str, like: os.stat_result) -> None:
    files.set_mode(target, 0o600)
    os.utime(target, ns=(like.st_atime_ns, like.st_mtime_ns))


def _copy_bytes(source: str, target: str, deadline: float) -> None:
    with open(host.open_to_read(source), "rb", buffering=0) as old:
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
                if unsynced % 16 == 0:  # else the last sync could take long past the deadline
                    os.fsync(new)
            os.ftruncate(new, size)
            files.start_syncing(new)
        finally:
            os.close(new)


def _next_data(descriptor: int, position: int, size: int) -> int:
    if sys.platform != "linux":  # macOS can report a hole where data lies
        return position
    try:
        return os.lseek(descriptor, position, os.SEEK_DATA)
    except OSError as error:
        return size if error.errno == errno.ENXIO else position
