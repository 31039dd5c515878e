"""Lists the project's ignored and large files. Nothing is read here: their content goes to the pool."""

from __future__ import annotations

import os
import stat

from ..model import entries as e
from ..model import lists
from ..model.entries import FOLDER, Entry, join, skipped
from ..system import files, host
from . import statcache, trees, versions
from .statcache import Seen, trusted_stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Protocol

    from ..store.writer import Preview
    from . import Policy
    from .coverage import Coverage
    from .judging import Judge
    from .versions import Versions

    class Scan(Protocol):
        """What is shared with the walk of the covered files."""

        coverage: Coverage
        cache: statcache.StatCache
        judge: Judge
        policy: Policy
        versions: Versions
        writer: Preview
        stale: set[str]
        device: int
        started: int

        def names_in(self, path: str) -> set[str]: ...
        def carried_over(self, path: str, olds: Mapping[str, Entry]) -> dict[str, Entry]: ...
        def settle(
            self, folder: str, entries: dict[str, Entry], olds: Mapping[str, Entry], is_ignored: bool
        ) -> None: ...


class LeftOut:
    """Inside an ignored folder no ignore rule has a say, so it takes a simpler walk than the rest."""

    def __init__(self, scan: Scan) -> None:
        self._scan, self._coverage, self._cache = scan, scan.coverage, scan.cache

    def entry(self, path: str, info: os.stat_result, why: e.Why, old: Entry | None, rejudge: bool) -> Entry:
        scan, full = self._scan, self._coverage.full(path)
        if reason := self._why_skipped(full, info):
            return scan.judge.skipped(reason, path, info, old)
        try:
            entry = scan.versions.of(full, info, why, scan.policy.known.get(path, old))
            if entry.kind != FOLDER:
                return entry
            old = old if old and old.kind == FOLDER and old.private and old.why else None
            if old and path in self._cache and not rejudge and path not in scan.stale:
                return entry.holding(b"", old.extra)
            return self._folder(path, entry.holding(b"", old.extra if old else b""), info, rejudge)
        except OSError:
            return scan.judge.skipped(e.UNREADABLE, path, info, old)

    def _why_skipped(self, full: str, info: os.stat_result) -> e.Why:
        if not stat.S_ISDIR(info.st_mode):
            return e.CLOUD if host.is_in_the_cloud(info) else ""
        if versions.is_tool_owned(full):
            return e.DEPENDENCY if os.path.basename(full) in lists.DEPENDENCIES else e.CLUTTER
        if self._coverage.settings.is_off(os.path.normpath(full)):
            return e.OFF
        return e.MOUNTED if info.st_dev != self._scan.device else ""

    def _folder(self, path: str, folder: Entry, info: os.stat_result, rejudge: bool) -> Entry:
        scan, prefix = self._scan, self._coverage.full(path) + os.sep
        olds = trees.read_folder(folder, scan.writer.read)[0]
        names = scan.names_in(path)
        entries = scan.carried_over(path, olds)
        stamps = {".": trusted_stamp(info, scan.started)}
        for name in sorted(names):
            try:
                inner = os.lstat(prefix + name)
            except FileNotFoundError:
                continue
            if found := self._inside(join(path, name), inner, olds.get(name), names, rejudge):
                entries[name] = found
            if not stat.S_ISDIR(inner.st_mode) or (found and found.why == e.UNREADABLE):
                stamps[name] = trusted_stamp(inner, scan.started)
        scan.settle(path, entries, olds, is_ignored=True)
        for name in [name for name, old in olds.items() if old.kind == FOLDER]:
            if not e.is_a(FOLDER, entries.get(name)):
                self._cache.drop(join(path, name))
        folders = [name for name, entry in entries.items() if entry.kind == FOLDER]
        self._cache.put(path, Seen(stamps, folders))
        return trees.write_folder(folder, entries, "", scan.writer.add)

    def _inside(
        self, path: str, info: os.stat_result, old: Entry | None, beside: set[str], rejudge: bool
    ) -> Entry | None:
        scan, name = self._scan, path.rpartition("/")[2]
        if scan.judge.is_a_draft(path, name) or versions.is_passing(name, info, beside):
            return None
        why = scan.judge.why_always_skipped(path, info, old)
        if not why and self._coverage.is_skipped_by_choice(path, stat.S_ISDIR(info.st_mode)):
            why = e.SETTING
        return (
            scan.judge.skipped(why, path, info, old)
            if why
            else self.entry(path, info, e.IGNORED, old, rejudge)
        )


def noted(why: e.Why, full: str, info: os.stat_result) -> Entry:
    """All that is kept of a skipped path: enough to say later that it changed or moved."""
    mark = FOLDER if stat.S_ISDIR(info.st_mode) else f"{info.st_size} {info.st_mtime_ns}"
    return skipped(why, mark, files.identity(full))
