"""Remembers each folder as last scanned, and finds the ones that have changed since."""

from __future__ import annotations

import marshal
import os
import sys
from operator import attrgetter

from ..basics.record import Record
from ..model.entries import Entry
from ..system import files, host, process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from ..model.entries import Why
    from ..model.records import Checkpoint
    from ..store.repo import Store

    Row = tuple[bytes, int, bytes]  # the names to stat, joined by NUL; one hash of their stamps; the rest

# mtime can be set back by any program. ctime cannot.
stamp_fields = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns", "st_ino", "st_mode")
DISTRUSTED = 0
LARGE = 1_500_000
_WORTH_A_FORK = 400  # folders
_FEW_FOLDERS = 60
_LAYOUT = 8
_BASE = "scan-base"
_ENCODING = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()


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

    entries: Mapping[str, Entry] = {}
    held: str = ""  # its ignore rules as last adopted
    rules: str | None = None  # and as they read then
    stamps: Mapping[str, int] = {}
    watch: Watch = Watch()


class StatCache:
    """It starts empty unless it was saved with this very checkpoint.

    Most scans change a few folders, so those are saved by themselves, beside a base that is seldom rewritten.
    """

    def __init__(self, store: Store, tip: Checkpoint | None, root: str) -> None:
        self._store, self._root = store, root
        cached = files.load_cache(store.cache_path("scan")) if tip else None
        is_current = tip and cached and cached[0] == self._key(tip)
        base = files.load_cache(store.cache_path(_BASE)) if is_current else None
        if not (cached and base and base[0] == cached[4]):
            cached, base = (None, None, {}, {}, b"", {}), None
        self.basis: object = cached[1]  # the settings that it was made under
        self.indexes: dict[str, int] = cached[2]  # repository -> the stamp of its index
        self.watches = {folder: Watch(**fields) for folder, fields in cached[3].items()}
        self._base_id: bytes = cached[4]
        self._since_base: dict[str, Row | None] = cached[5]
        self._folders: dict[str, Row] = base[1] if base else {}
        for folder, row in self._since_base.items():
            if row:
                self._folders[folder] = row
            else:
                self._folders.pop(folder, None)

    def _key(self, tip: Checkpoint) -> object:
        return _LAYOUT, self._root, tip.parts["files"], tip.parts.get("extra")

    def save(self, tip: Checkpoint, basis: object, indexes: dict[str, int]) -> None:
        if not self._base_id or len(self._since_base) > _FEW_FOLDERS:
            self._base_id, self._since_base = os.urandom(8), {}
            files.save_cache(self._store.cache_path(_BASE), (self._base_id, self._folders))
        watches = {folder: vars(watch) for folder, watch in self.watches.items()}
        cached = self._key(tip), basis, indexes, watches, self._base_id, self._since_base
        files.save_cache(self._store.cache_path("scan"), cached)

    def __contains__(self, folder: str) -> bool:
        return folder in self._folders

    def get(self, folder: str) -> Seen:
        rows, held, rules = marshal.loads(self._folders[folder][2])
        entries = {name: Entry(*row[1:]) for name, row in rows.items()}
        stamps = {name: row[0] for name, row in rows.items()}
        return Seen(entries, held, rules, stamps, self.watches.get(folder, Seen.watch))

    def put(self, folder: str, seen: Seen, names: list[str], digest: int) -> None:
        stamps = seen.stamps
        rows = {name: (stamps.get(name, DISTRUSTED), *one.fields()) for name, one in seen.entries.items()}
        detail = marshal.dumps((rows, seen.held, seen.rules))
        self._folders[folder] = self._since_base[folder] = os.fsencode("\0".join(names)), digest, detail
        self.watches.pop(folder, None)
        if any(vars(seen.watch).values()):
            self.watches[folder] = seen.watch

    def drop(self, folder: str) -> None:
        if folder in self:
            for name in self.get(folder).entries:
                self.drop(f"{folder}/{name}")
            del self._folders[folder]
            self._since_base[folder] = None
            self.watches.pop(folder, None)

    def folders(self) -> list[str]:
        return list(self._folders)

    def _changed_among(self, folders: Sequence[str], top: str) -> list[str]:
        """A folder's own stamp tells of added and removed names, so nothing is listed here."""
        known, lstat, changed = self._folders, os.lstat, []
        for folder in folders:  # this loop is most of a hook, so it leaves all that it can to C
            names, digest, _ = known[folder]
            prefix = (f"\0{top}{folder}/" if folder else f"\0{top}").encode(*_ENCODING)
            paths = (prefix + names.replace(b"\0", prefix))[1:].split(b"\0")
            try:
                if hash(tuple(map(stamp_fields, map(lstat, paths)))) != digest:
                    changed.append(folder)
            except OSError:
                changed.append(folder)
        return changed

    def changed_folders(self) -> list[str]:
        folders = self.folders()
        with process.ShortPaths(self._root) as top:
            if len(folders) > _WORTH_A_FORK or sum([len(row[0]) for row in self._folders.values()]) > 50_000:
                return process.on_two_cores(lambda some: self._changed_among(some, top), folders)
            return self._changed_among(folders, top)


def is_large(store: Store) -> bool:
    """From about 15,000 files and folders, where a scan takes longer than the rest of `log`."""
    path = store.cache_path(_BASE)
    return os.path.exists(path) and os.path.getsize(path) > LARGE
