"""Finds the folders that have changed since the last scan. That is one `lstat` for every file.

A scout, on the second core, starts at the first folder and reports each one that it finds unchanged. The
scan starts at the last, and believes only such reports. So a scout can set out while the rest is still
being imported, and one that fails or dawdles costs nothing.
"""

from __future__ import annotations

import os
import sys
import time

from ..basics.errors import TakebackError
from ..system import process
from . import statcache
from .statcache import stamp_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from ..store.repo import Store
    from .statcache import Row

_WORTH_A_FORK = 50_000  # the size of the stat cache, for about 1,500 files and folders
_HEAD_START = 0.5  # seconds, at most. After a longer wait for the store, what it saw is out of date.
_BATCH = 32  # folders
_ENCODING = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
_SENT_AHEAD: dict[str, Scout] = {}  # by root


class Scout:
    def __init__(self, store: Store, root: str, rows: Mapping[str, Row] | None = None) -> None:
        self._store, self._tip, self._set_out = store, store.tip_id(), time.monotonic()
        self.helper = process.Helper(lambda: _reports(root, rows or statcache.load(store)[1]))

    def is_current(self) -> bool:
        """A checkpoint that was taken meanwhile may know of changes that came after it had looked."""
        return time.monotonic() - self._set_out < _HEAD_START and self._store.tip_id() == self._tip


def send_ahead(store: Store, root: str) -> None:
    """For a scan that is likely to follow at once."""
    try:
        if process.is_ours and root not in _SENT_AHEAD and statcache.size(store) > _WORTH_A_FORK:
            _SENT_AHEAD[root] = Scout(store, root)
    except (OSError, TakebackError):
        pass  # the scan will say what is wrong


def changed_folders(store: Store, root: str, rows: Mapping[str, Row]) -> list[str]:
    scout = _SENT_AHEAD.pop(root, None)
    if scout and not scout.is_current():
        scout.helper.dismiss()
        scout = None
    if not scout and statcache.size(store) > _WORTH_A_FORK:
        scout = Scout(store, root, rows)
    changed, reported = [], set[int]()
    try:
        with process.ShortPaths(root) as top:
            for batch in reversed(_batches(rows)):
                reported.update(memoryview(scout.helper.news() if scout else b"").cast("q"))
                unreported = [one for one in batch if hash((one, rows[one][1])) not in reported]
                changed += _changed_among(unreported, rows, top)
    finally:
        if scout:
            scout.helper.dismiss()
    return changed


def _reports(root: str, rows: Mapping[str, Row]) -> Iterator[bytes]:
    """A report names the stamps that were found, so it means nothing to a scan with another cache."""
    os.chdir(root)
    for batch in _batches(rows):
        unchanged = set(batch).difference(_changed_among(batch, rows, ""))
        yield b"".join(
            [hash((one, rows[one][1])).to_bytes(8, sys.byteorder, signed=True) for one in unchanged]
        )


def _batches(rows: Mapping[str, Row]) -> list[list[str]]:
    folders = list(rows)
    return [folders[start : start + _BATCH] for start in range(0, len(folders), _BATCH)]


def _changed_among(folders: list[str], rows: Mapping[str, Row], top: str) -> list[str]:
    """A folder's own stamp tells of added and removed names, so nothing is listed here."""
    lstat, changed = os.lstat, []
    for folder in folders:  # this loop is most of a hook, so it leaves all that it can to C
        names, digest, _ = rows[folder]
        prefix = (f"\0{top}{folder}/" if folder else f"\0{top}").encode(*_ENCODING)
        paths = (prefix + names.replace(b"\0", prefix))[1:].split(b"\0")
        try:
            if hash(tuple(map(stamp_fields, map(lstat, paths)))) != digest:
                changed.append(folder)
        except OSError:
            changed.append(folder)
    return changed
