"""Remembers each folder as last scanned, and finds the ones that have changed since."""

from __future__ import annotations

import marshal
import os
from operator import attrgetter

from ...basics.record import Record
from ...history.entries import Entry
from ...system import files, process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from ...history.entries import Why
    from ...history.records import Checkpoint
    from ...store.repo import Store

# mtime can be set back by any program. ctime cannot.
stamp_fields = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns", "st_ino", "st_mode")
DISTRUSTED = 0
LARGE = 1_500_000
_WORTH_A_FORK = 400
_LAYOUT = 3


def stamp(info: os.stat_result) -> int:
    return hash(stamp_fields(info))


def stamp_of(path: str) -> int:
    try:
        return stamp(os.stat(path))
    except (OSError, ValueError):
        return DISTRUSTED


def digest_of(found: list[os.stat_result]) -> int:
    return hash(tuple(map(stamp_fields, found)))


class Watch(Record):
    """What a folder's verdicts depend on, apart from the folder itself. Most have nothing."""

    inputs: Mapping[str, int] = {}  # the stamps of rule files elsewhere
    asked: Mapping[str, tuple[str, bool | None]] = {}  # path -> its repository, and whether it is tracked
    unsettled: bool = False  # a verdict would change if the present rules were adopted
    private: int = 0  # its share of the allowance for private copies
    inherited: Why = ""  # why its untracked content is skipped


class Seen(Record):
    """One folder as it was last scanned."""

    entries: Mapping[str, Entry] = {}
    held: str = ""  # its ignore rules as last adopted
    rules: str | None = None  # and as they read then
    stamps: Mapping[str, int] = {}
    watch: Watch = Watch()


class StatCache:
    """It starts empty unless it was saved with this very checkpoint."""

    def __init__(self, store: Store, tip: Checkpoint | None, root: str) -> None:
        self._path, self._root = store.cache_path("scan"), root
        cached = files.load_cache(self._path) if tip else None
        if not (tip and cached and cached[0] == self._key(tip)):
            cached = (None, None, {}, {}, {})
        self.basis: object = cached[1]  # the settings that it was made under
        self.indexes: dict[str, int] = cached[2]  # repository -> the stamp of its index
        self.watches = {folder: Watch(**fields) for folder, fields in cached[3].items()}
        # Folder -> the names to stat, joined by NUL; one hash of their stamps; packed detail.
        self._folders: dict[str, tuple[bytes, int, bytes]] = cached[4]

    def _key(self, tip: Checkpoint) -> object:
        return _LAYOUT, self._root, tip.parts["files"], tip.parts.get("extra")

    def save(self, tip: Checkpoint, basis: object, indexes: dict[str, int]) -> None:
        watches = {folder: vars(watch) for folder, watch in self.watches.items()}
        files.save_cache(self._path, (self._key(tip), basis, indexes, watches, self._folders))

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
        self._folders[folder] = os.fsencode("\0".join(names)), digest, detail
        self.watches.pop(folder, None)
        if any(vars(seen.watch).values()):
            self.watches[folder] = seen.watch

    def drop(self, folder: str) -> None:
        if folder in self:
            for name in self.get(folder).entries:
                self.drop(f"{folder}/{name}")
            del self._folders[folder]
            self.watches.pop(folder, None)

    def changed_folders(self) -> list[str]:
        """A folder's own stamp tells of added and removed names, so nothing is listed here."""
        known = self._folders

        def check(folders: Sequence[str]) -> list[str]:
            stale, lstat = [], os.lstat
            for folder in folders:
                names, digest, _ = known[folder]
                prefix = os.fsencode(f"{base}{folder}/" if folder else base)
                try:
                    if digest_of([lstat(prefix + name, dir_fd=top) for name in names.split(b"\0")]) == digest:
                        continue
                except OSError:
                    pass
                stale.append(folder)
            return stale

        # Paths from the open root are cheaper than full ones, and than opening each folder.
        can_open = os.stat in os.supports_dir_fd
        top, base = (os.open(self._root, os.O_RDONLY), "") if can_open else (None, self._root + os.sep)
        try:
            many = len(known) > _WORTH_A_FORK or sum([len(row[0]) for row in known.values()]) > 50_000
            return process.on_two_cores(check, list(known)) if many else check(list(known))
        finally:
            if top is not None:
                os.close(top)


def is_large(store: Store) -> bool:
    """From about 15,000 files and folders, where a scan takes longer than the rest of `log`."""
    path = store.cache_path("scan")
    return os.path.exists(path) and os.path.getsize(path) > LARGE
