"""Remembers the stamps of each folder's files as last scanned. What they held is in the checkpoint."""

from __future__ import annotations

import marshal
import os
from _operator import attrgetter  # `operator` defines all of it again in Python

from ..basics.record import Record, fields_of
from ..system import files, host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from ..model.entries import Why
    from ..model.records import Checkpoint
    from ..store.repo import Store

    Row = tuple[bytes, int, bytes]  # the names to stat, joined by NUL; one hash of their stamps; the rest

# mtime can be set back by any program. ctime cannot.
stamp_fields = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns", "st_ino", "st_mode")
DISTRUSTED = 0
LARGE = 500_000  # the size for about 15,000 files, whose scan takes longer than the rest of `log`
_FEW_FOLDERS = 60
_LAYOUT = 9
_BASE = "scan-base"


def stamp(info: os.stat_result) -> int:
    return hash(stamp_fields(info))


def stamp_of(path: str) -> int:
    try:
        return stamp(os.stat(path))
    except (OSError, ValueError):
        return DISTRUSTED


def is_racy(info: os.stat_result, scan_started: int) -> bool:
    """Whether a further write could still get the timestamp that this file has now."""
    changed = host.changed_at(info)
    tick = 20_000_000 if changed % 10_000_000 else 2_000_000_000  # whole seconds: FAT, HFS+, ext3
    return changed > scan_started - tick


def digest_of(found: list[os.stat_result]) -> int:
    return hash(tuple(map(stamp_fields, found)))


class Watch(Record):
    """What a folder's verdicts depend on, apart from the folder itself. Most have nothing."""

    inputs: Mapping[str, int] = {}  # the stamps of rule files elsewhere
    asked: Mapping[str, tuple[str, bool | None]] = {}  # path -> its repository, and whether it is tracked
    unsettled: bool = False  # a verdict would change if the present rules were adopted
    inherited: Why = ""  # why its untracked content is skipped
    git: Sequence[str] = ()  # the names in it that are git's own
    environments: Sequence[str] = ()  # and those that packages are installed in


class Seen(Record):
    """One folder as it was last scanned."""

    stamps: Mapping[str, int] = {}  # of its covered files
    folders: Sequence[str] = ()
    rules: str | None = None  # its ignore rules, as they read then
    watch: Watch = Watch()


class Saved(Record):
    """Most scans change a few folders, so those are saved beside a base that is seldom rewritten."""

    key: object = None  # the trees that it describes
    basis: object = None  # the settings that it was made under
    indexes: Mapping[str, int] = {}  # repository -> the stamp of its index
    watches: Mapping[str, Mapping[str, Any]] = {}
    base_id: bytes = b""
    since_base: Mapping[str, Row | None] = {}


def load(store: Store) -> tuple[Saved, dict[str, Row]]:
    """And every folder's row."""
    layout, *fields = files.load_cache(store.cache_path("scan")) or [0]
    saved = Saved(*fields) if layout == _LAYOUT else Saved()
    base = files.load_cache(store.cache_path(_BASE)) if saved.base_id else None
    if not base or base[0] != saved.base_id:
        return Saved(), {}
    rows: dict[str, Row] = base[1]
    for folder, row in saved.since_base.items():
        if row:
            rows[folder] = row
        else:
            rows.pop(folder, None)
    return saved, rows


def size(store: Store) -> int:
    """A quick measure of how many files there are."""
    return files.size_of(store.cache_path(_BASE))


class StatCache:
    """It starts empty unless it was saved with this very checkpoint."""

    def __init__(self, store: Store, tip: Checkpoint | None, root: str) -> None:
        self._store, self._root = store, root
        saved, self.rows = load(store) if tip else (Saved(), {})
        if not tip or saved.key != self._key(tip):
            saved, self.rows = Saved(), {}
        self.basis, self.indexes = saved.basis, saved.indexes
        self.watches = {folder: Watch(**fields) for folder, fields in saved.watches.items()}
        self._base_id, self._since_base = saved.base_id, dict(saved.since_base)

    def _key(self, tip: Checkpoint) -> object:
        return self._root, tip.parts["files"], tip.parts.get("extra")

    def save(self, tip: Checkpoint, basis: object, indexes: dict[str, int]) -> None:
        if not self._base_id or len(self._since_base) > _FEW_FOLDERS:
            self._base_id, self._since_base = os.urandom(8), {}
            files.save_cache(self._store.cache_path(_BASE), (self._base_id, self.rows))
        watches = {folder: vars(watch) for folder, watch in self.watches.items()}
        saved = Saved(self._key(tip), basis, indexes, watches, self._base_id, self._since_base)
        files.save_cache(self._store.cache_path("scan"), (_LAYOUT, *fields_of(saved).values()))

    def __contains__(self, folder: str) -> bool:
        return folder in self.rows

    def get(self, folder: str) -> Seen:
        names, _, rest = self.rows[folder]
        stamps, folders, rules = marshal.loads(rest)
        by_name = dict(zip(os.fsdecode(names).split("\0"), stamps, strict=False))
        return Seen(by_name, folders, rules, self.watches.get(folder, Seen.watch))

    def put(self, folder: str, seen: Seen, names: list[str], digest: int) -> None:
        stamps = [seen.stamps.get(name, DISTRUSTED) for name in names] if seen.stamps else []
        rest = marshal.dumps((stamps, list(seen.folders), seen.rules))
        self.rows[folder] = self._since_base[folder] = os.fsencode("\0".join(names)), digest, rest
        self.watches.pop(folder, None)
        if any(vars(seen.watch).values()):
            self.watches[folder] = seen.watch

    def drop(self, folder: str) -> None:
        if folder in self:
            for name in self.get(folder).folders:
                self.drop(f"{folder}/{name}")
            del self.rows[folder]
            self._since_base[folder] = None
            self.watches.pop(folder, None)
