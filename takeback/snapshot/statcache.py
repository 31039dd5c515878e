"""Remembers the stamps of each folder's files as last scanned. What they held is in the checkpoint.

Folders are kept in groups. A group is checked in one go, and unpacked only if something in it has changed.
"""

from __future__ import annotations

import marshal
import os
import zlib
from _operator import attrgetter  # `operator` defines all of it again in Python

from ..basics.record import Record, fields_of
from ..system import files, host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any

    from ..model.entries import Why
    from ..model.records import Checkpoint
    from ..store.repo import Store

    # Plain tuples, as marshal needs them. Names and paths are joined by NUL.
    Row = tuple[bytes, tuple[int, ...], list[str], str | None]  # a folder's names, then as in `Seen`
    Group = tuple[bytes, int, bytes]  # the paths to stat, their digest, and its packed rows

# mtime can be set back by any program. ctime cannot.
_stamp_fields = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns", "st_ino", "st_mode")
DISTRUSTED = 0
LARGE = 1_200_000  # the size for about 15,000 files, whose scan takes longer than the rest of `log`
_GROUPS, _FEW_GROUPS = 256, 24
_LAYOUT = 10
_BASE = "scan-base"


def stamp(info: os.stat_result) -> int:
    return hash(_stamp_fields(info))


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


def trusted_stamp(info: os.stat_result, scan_started: int) -> int:
    return DISTRUSTED if is_racy(info, scan_started) else stamp(info)


def digest_of(found: Iterable[os.stat_result]) -> int:
    """The hash of their stamps. This is most of a hook, so it leaves all the work to C."""
    return hash(tuple(map(hash, map(_stamp_fields, found))))


def is_unchanged(paths: bytes, digest: int, top: bytes = b"") -> bool:
    paths = top + paths.replace(b"\0", b"\0" + top) if top else paths
    try:
        return digest_of(map(os.lstat, paths.split(b"\0"))) == digest
    except OSError:
        return False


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

    stamps: Mapping[str, int] = {}  # of "." and of all in it that is no folder
    folders: Sequence[str] = ()
    rules: str | None = None  # its ignore rules, as they read then
    watch: Watch = Watch()


class Saved(Record):
    """Most scans change a few groups, so those are saved beside a base that is seldom rewritten."""

    key: object = None  # the trees that it describes
    basis: object = None  # the settings that it was made under
    indexes: Mapping[str, int] = {}  # repository -> the stamp of its index
    watches: Mapping[str, Mapping[str, Any]] = {}
    base_id: bytes = b""
    since_base: Mapping[int, Group] = {}


def load(store: Store) -> tuple[Saved, dict[int, Group]]:
    """And all groups."""
    layout, *fields = files.load_cache(store.cache_path("scan")) or [0]
    saved = Saved(*fields) if layout == _LAYOUT else Saved()
    base = files.load_cache(store.cache_path(_BASE)) if saved.base_id else None
    return (saved, base[1] | saved.since_base) if base and base[0] == saved.base_id else (Saved(), {})


def size(store: Store) -> int:
    """A quick measure of how many files there are."""
    return files.size_of(store.cache_path(_BASE))


class StatCache:
    """It starts empty unless it was saved with this very checkpoint."""

    def __init__(self, store: Store, tip: Checkpoint | None, root: str) -> None:
        self._store, self._root = store, root
        saved, self.groups = load(store) if tip else (Saved(), {})
        if not tip or saved.key != self._key(tip):
            saved, self.groups = Saved(), {}
        self.basis, self.indexes = saved.basis, saved.indexes
        self.watches = {folder: Watch(**fields) for folder, fields in saved.watches.items()}
        self._base_id, self._since_base = saved.base_id, dict(saved.since_base)
        self._unpacked: dict[int, dict[str, Row]] = {}
        self._altered: set[int] = set()

    def _key(self, tip: Checkpoint) -> object:
        return self._root, tip.parts["files"], tip.parts.get("extra")

    def save(self, tip: Checkpoint, basis: object, indexes: dict[str, int]) -> None:
        self._since_base |= {number: _packed(self._unpacked[number]) for number in self._altered}
        if not self._base_id or len(self._since_base) > _FEW_GROUPS:
            self._base_id, self.groups, self._since_base = os.urandom(8), self.groups | self._since_base, {}
            files.save_cache(self._store.cache_path(_BASE), (self._base_id, self.groups))
        watches = {folder: vars(watch) for folder, watch in self.watches.items()}
        saved = Saved(self._key(tip), basis, indexes, watches, self._base_id, self._since_base)
        files.save_cache(self._store.cache_path("scan"), (_LAYOUT, *fields_of(saved).values()))

    def _rows(self, group: int) -> dict[str, Row]:
        if group not in self._unpacked:
            self._unpacked[group] = marshal.loads(self.groups[group][2]) if group in self.groups else {}
        return self._unpacked[group]

    def changed_in(self, group: int, top: bytes) -> list[str]:
        rows = self._rows(group).items()
        return [folder for folder, row in rows if not is_unchanged(_paths_in(folder, row), hash(row[1]), top)]

    def folders(self) -> list[str]:
        return [folder for group in self.groups for folder in self._rows(group)]

    def __contains__(self, folder: str) -> bool:
        return folder in self._rows(_group_of(folder))

    def get(self, folder: str) -> Seen:
        names, stamps, folders, rules = self._rows(_group_of(folder))[folder]
        by_name = dict(zip(os.fsdecode(names).split("\0"), stamps, strict=True))
        return Seen(by_name, folders, rules, self.watches.get(folder, Seen.watch))

    def put(self, folder: str, seen: Seen) -> None:
        self._altered.add(group := _group_of(folder))
        names = os.fsencode("\0".join(seen.stamps))
        self._rows(group)[folder] = names, tuple(seen.stamps.values()), list(seen.folders), seen.rules
        self.watches.pop(folder, None)
        if any(vars(seen.watch).values()):
            self.watches[folder] = seen.watch

    def drop(self, folder: str) -> None:
        if folder in self:
            for name in self.get(folder).folders:
                self.drop(f"{folder}/{name}")
            self._altered.add(group := _group_of(folder))
            del self._rows(group)[folder]
            self.watches.pop(folder, None)


def _group_of(folder: str) -> int:
    return zlib.crc32(folder.encode("utf-8", "surrogatepass")) % _GROUPS


def _paths_in(folder: str, row: Row) -> bytes:
    prefix = os.fsencode(folder) + b"/" if folder else b""
    return prefix + row[0].replace(b"\0", b"\0" + prefix)


def _packed(rows: dict[str, Row]) -> Group:
    paths = b"\0".join([_paths_in(folder, row) for folder, row in rows.items()])
    return paths, hash(tuple([one for row in rows.values() for one in row[1]])), marshal.dumps(rows)
