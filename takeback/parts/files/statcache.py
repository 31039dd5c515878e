"""Remembers each folder as last scanned, and finds the ones that have changed since."""

from __future__ import annotations

import marshal
import os
from operator import attrgetter

from ... import system
from ...history.entries import Entry
from ...system import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ...history.checkpoint import Checkpoint, Json
    from ...store.repo import Store

    # The names to stat, joined by NUL; one hash of their stamps; what else to check; packed detail.
    Record = tuple[bytes, int, Json | None, bytes]

# mtime can be set back by any program. ctime cannot.
stamp_fields = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns", "st_ino", "st_mode")
DISTRUSTED = 0
LARGE = 1_500_000
_WORTH_A_FORK = 400


def stamp(info: os.stat_result) -> int:
    return hash(stamp_fields(info))


def stamp_of(path: str) -> int:
    try:
        return stamp(os.stat(path))
    except (OSError, ValueError):
        return DISTRUSTED


class Seen:
    """One folder as it was last scanned."""

    def __init__(self, entries: dict[str, Entry], held: str) -> None:
        self.entries = entries
        self.stamps: dict[str, int] = {}
        self.held = held  # its ignore rules as last adopted
        self.rules: str | None = None  # and as they read then
        self.inherited = ""  # why its untracked content is skipped
        self.watch: Json = {}

    def pack(self, names: list[str], digest: int) -> Record:
        entries = {
            name: (self.stamps.get(name, DISTRUSTED), *_trimmed(entry.fields()))
            for name, entry in self.entries.items()
        }
        detail = marshal.dumps((entries, self.held, self.rules, self.inherited))
        return os.fsencode("\0".join([".", *names])), digest, self.watch or None, detail

    @staticmethod
    def unpack(record: Record) -> Seen:
        entries, held, rules, inherited = marshal.loads(record[3])
        seen = Seen({name: Entry(*row[1:]) for name, row in entries.items()}, held)
        seen.stamps = {name: row[0] for name, row in entries.items()}
        seen.rules, seen.inherited, seen.watch = rules, inherited, record[2] or {}
        return seen


def _trimmed(fields: tuple[Any, ...]) -> tuple[Any, ...]:
    return fields if any(fields[3:]) else fields[:3]


def load(store: Store, tip: Checkpoint | None, root: str) -> tuple[dict[str, Record], object]:
    """The records and the settings that they were made under, if they describe this checkpoint."""
    cached = files.load_cache(store.cache_path("scan")) if tip else None
    if not tip or not cached or cached[0] != (root, tip.files, tip.extra):
        return {}, None
    return cached[2], cached[1]


def is_large(store: Store) -> bool:
    """From about 15,000 files and folders, where a scan takes longer than the rest of `log`."""
    path = store.cache_path("scan")
    return os.path.exists(path) and os.path.getsize(path) > LARGE


def save(store: Store, tip: Checkpoint, records: dict[str, Record], basis: object) -> None:
    files.save_cache(store.cache_path("scan"), ((tip.root, tip.files, tip.extra), basis, records))


def changed_folders(root: str, records: dict[str, Record]) -> list[str]:
    """A folder's own stamp tells of added and removed names, so nothing is listed here."""

    def check(folders: Sequence[str]) -> list[str]:
        stale, lstat = [], os.lstat
        for folder in folders:
            names, digest, _, _ = records[folder]
            prefix = os.fsencode(f"{base}{folder}/" if folder else base)
            try:
                if digest_of([lstat(prefix + name, dir_fd=top) for name in names.split(b"\0")]) == digest:
                    continue
            except OSError:
                pass
            stale.append(folder)
        return stale

    # Paths from the open root are cheaper than full ones, and than opening each folder.
    top, base = (os.open(root, os.O_RDONLY), "") if system.HAS_DIR_FD else (None, root + os.sep)
    try:
        many = len(records) > _WORTH_A_FORK or sum([len(record[0]) for record in records.values()]) > 50_000
        return system.on_two_cores(check, list(records)) if many else check(list(records))
    finally:
        if top is not None:
            os.close(top)


def digest_of(found: list[os.stat_result]) -> int:
    return hash(tuple(map(stamp_fields, found)))
