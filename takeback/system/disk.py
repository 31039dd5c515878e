"""What a disk can do. It is tried out, because the system's name does not tell."""

from __future__ import annotations

import errno
import os

from ..basics.record import Record
from . import host, spelling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class Disk(Record):
    ignores_case: bool = False
    ignores_form: bool = False  # é as one character or as two
    has_modes: bool = True
    keeps_inodes: bool = True  # across a remount
    has_folder_times: bool = True  # a folder's time changes when a name is added to it

    @property
    def folds(self) -> bool:
        return self.ignores_case or self.ignores_form

    def key(self, path: str) -> str:
        """The same for all spellings that this disk takes for one path."""
        return spelling.folded(path, self.ignores_case, self.ignores_form)


def probe(scratch: str) -> Disk:
    """`scratch` is a folder to make on that disk, and is removed again."""
    os.mkdir(scratch)
    name, link = "A\xe9", os.path.join(scratch, "link")
    file = os.path.join(scratch, name)
    try:
        _works(lambda: os.utime(scratch, (400_000_000, 400_000_000)))
        before = os.stat(scratch).st_mtime_ns
        os.close(os.open(file, os.O_WRONLY | os.O_CREAT, 0o600))
        has_times = os.stat(scratch).st_mtime_ns != before
        mode = host.permissions(os.stat(file))
        has_modes = _works(lambda: os.chmod(file, 0o444)) and host.permissions(os.stat(file)) != mode
        _works(lambda: os.chmod(file, 0o600))
        # No test can remount it. But the disks that make their inode numbers up have no hard links either.
        has_links = _works(lambda: os.link(file, link))
        case, form = (spelling.is_also_called(scratch, name, other) for other in ("a\xe9", "Ae\u0301"))
        return Disk(case, form, has_modes, has_links, has_times)
    finally:
        host.remove(link)
        host.remove(file)
        os.rmdir(scratch)


def guessed_for(folder: str) -> Disk:
    """What shows without writing."""
    try:
        names = os.listdir(folder)[:20]
    except OSError:
        names = []
    folds = any(spelling.is_also_called(folder, name, spelling.other_case(name)) for name in names)
    return Disk(folds, folds)


def _works(change: Callable[[], object]) -> bool:
    try:
        change()
    except OSError as error:
        if error.errno == errno.ENOSPC:  # a full disk says nothing about what it can do
            raise
        return False
    return True
