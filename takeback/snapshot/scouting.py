"""Finds the folders that have changed since the last scan. That is one `lstat` for every file.

A folder's own stamp tells of added and removed names, so nothing is listed here.

A scout, on the second core, starts at the first group and reports each one that it finds unchanged. The
scan starts at the last, and does whatever has not been reported. So a scout can set out while the rest is
still being imported, and one that fails or dawdles does no harm.
"""

from __future__ import annotations

import os
import sys
import time

from ..basics.errors import TakebackError
from ..system import process
from ..system.locks import Lock
from . import statcache
from .statcache import is_unchanged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from ..store.repo import Store
    from .statcache import Group, StatCache

_WORTH_A_FORK = 120_000  # the size of the stat cache, for about 1,500 files and folders
_HEAD_START = 0.25  # seconds, at most
_SENT_AHEAD: dict[str, Scout] = {}  # by root


class Scout:
    def __init__(self, store: Store, root: str, groups: Mapping[int, Group] | None = None) -> None:
        self._store, self._set_out = store, time.monotonic()
        self._tip, self._waits = store.tip_id(), Lock.waits
        self.helper = process.Helper(lambda: _reports(root, groups or statcache.load(store)[1]))

    def is_current(self) -> bool:
        """After a wait, or another checkpoint, files may have changed since it looked at them."""
        has_waited = Lock.waits != self._waits or time.monotonic() - self._set_out > _HEAD_START
        return not has_waited and self._store.tip_id() == self._tip


def send_ahead(store: Store, root: str) -> None:
    """For a scan that is likely to follow at once."""
    try:
        if process.is_ours and root not in _SENT_AHEAD and statcache.size(store) > _WORTH_A_FORK:
            _SENT_AHEAD[root] = Scout(store, root)
    except (OSError, TakebackError):
        pass  # the scan will say what is wrong


def changed_folders(store: Store, root: str, cache: StatCache) -> list[str]:
    scout = _SENT_AHEAD.pop(root, None)
    if scout and not scout.is_current():
        scout.helper.dismiss()
        scout = None
    if not scout and statcache.size(store) > _WORTH_A_FORK:
        scout = Scout(store, root, cache.groups)
    changed, reported = [], set[int]()
    try:
        with process.ShortPaths(root) as top:
            for number, (paths, digest, _) in reversed(cache.groups.items()):
                if scout and _report(number, digest) not in reported:
                    reported.update(memoryview(scout.helper.news()).cast("q"))
                if _report(number, digest) not in reported and not is_unchanged(paths, digest, top):
                    changed += cache.changed_in(number, top)
    finally:
        if scout:
            scout.helper.dismiss()
    return changed


def _reports(root: str, groups: Mapping[int, Group]) -> Iterator[bytes]:
    os.chdir(root)
    for number, (paths, digest, _) in groups.items():
        if is_unchanged(paths, digest):
            yield _report(number, digest).to_bytes(8, sys.byteorder, signed=True)


def _report(group: int, digest: int) -> int:
    """It names the stamps that were found, so it means nothing to a scan that expects others."""
    return hash((group, digest))
