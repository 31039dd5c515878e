"""A SQLite database and its log are planned as one file. Beside a log from another moment it is corrupt."""

import hashlib
import os
import tempfile
from collections.abc import Sequence

from ...basics.record import replace
from ...model import entries as e
from ...model.entries import FILE, SKIPPED, Change, Entry, is_a, same
from ...snapshot import databases
from ...snapshot.present import Present
from ...store.objects import digest
from ...system import files
from ..plan import Action, Reversal

DatabaseFiles = dict[str, Entry]  # by what follows the database's name
_ENDINGS = ("", "-wal", "-journal")
_HEADER = 100  # bytes, which count the writes


class Databases:
    def __init__(self, reversal: Reversal, present: Present) -> None:
        self._reversal, self._present = reversal, present
        self._members: dict[bytes, DatabaseFiles] = {}
        self._states: dict[str, Entry | None] = {}
        self.databases: set[str] = set()

    def joined(self, changes: dict[str, list[Change]]) -> dict[str, list[Change]]:
        """With one change for each database, whose sides stand for all of its files."""
        found = dict(changes)
        for database in {e.sqlite_base(path) for path in changes if self._may_be_of_one(path, changes)}:
            before, after = (self._side(database, changes, last) for last in (False, True))
            if not (
                self._is_one_now(database)
                or any(self._present.is_database(one.get("")) for one in (before, after))
            ):
                continue
            self.databases.add(database)
            stretches = [
                found.pop(database + ending)
                for ending in ("", *e.SQLITE_ENDINGS)
                if database + ending in found
            ]
            part, first, last = stretches[0][0].part, self._as_one(before), self._as_one(after)
            found[database] = [Change(database, first, last, part)]
            if any(len(stretch) > 1 for stretch in stretches):  # somebody else wrote to it in between
                found[database] = [
                    Change(database, first, Entry(FILE), part),
                    Change(database, Entry(FILE), last, part),
                ]
        return found

    def _may_be_of_one(self, path: str, changes: dict[str, list[Change]]) -> bool:
        """Reading the start of every file would be slow."""
        base = e.sqlite_base(path)
        is_a_file = any(is_a(FILE, side) for one in changes[path] for side in (one.before, one.after))
        return is_a_file and (base != path or path.endswith(e.SQLITE_NAMES) or self._is_one_now(path))

    def _is_one_now(self, path: str) -> bool:
        size = self._present.size_on_disk(path)  # it is made of whole pages
        return size > 0 and size % 512 == 0 and databases.is_one(self._present.project.full(path))

    def _side(self, database: str, changes: dict[str, list[Change]], last: bool) -> DatabaseFiles:
        found = {}
        for ending in _ENDINGS:
            if stretch := changes.get(database + ending):
                found[ending] = stretch[-1].after if last else stretch[0].before
            elif not os.path.isabs(database):
                unchanged = self._present.trees.get(self._reversal.start, database + ending)
                found[ending] = (
                    None
                    if unchanged and ((unchanged.private and ending) or e.hides(unchanged))
                    else unchanged
                )
        return {ending: entry for ending, entry in found.items() if entry}

    def _now(self, database: str) -> DatabaseFiles:
        return {ending: entry for ending in _ENDINGS if (entry := self._present.get(database + ending))}

    def _as_one(self, database_files: DatabaseFiles) -> Entry | None:
        """A log without its database is of no use, so that counts as nothing."""
        main = database_files.get("")
        if not main or main.kind != FILE or len(database_files) == 1:
            return main
        oid = digest(b"".join(one.oid for one in database_files.values()))
        self._members[oid] = database_files
        lacking = [one.cause or one.why for one in database_files.values() if one.content == "unknown"]
        return main.holding(oid).lacking(lacking[0]) if lacking else main.holding(oid)

    def _files_of(self, entry: Entry | None) -> DatabaseFiles:
        return self._members.get(entry.oid, {"": entry}) if entry else {}

    def now(self, database: str, candidates: Sequence[Entry | None]) -> Entry | None:
        """As one of the candidates, if it holds the same pages, as it does when its log was only taken in."""
        if database not in self._states:
            self._states[database] = self._recognised(database, candidates)
        return self._states[database]

    def _recognised(self, database: str, candidates: Sequence[Entry | None]) -> Entry | None:
        database_files = self._now(database)
        now = self._as_one(database_files)
        if not now or now.kind != FILE or any(same(now, one) for one in candidates):
            return now
        for one in filter(None, candidates):
            members = self._files_of(one)
            if members.keys() == database_files.keys() and all(
                self._present.holds(database + end, members[end]) for end in database_files
            ):
                return now.holding(one.oid)
        pages = self._pages({end: self._present.project.full(database + end) for end in database_files}, {})
        for one in [one for one in candidates if one and one.kind == FILE and one.content != "unknown"]:
            if pages and pages == self._pages({}, self._files_of(one)):
                return now.holding(one.oid)
        return now

    def _pages(self, on_disk: dict[str, str], stored: DatabaseFiles) -> bytes:
        """A digest of them. Empty if it cannot be had."""
        sources = {ending: files.chunks(full) for ending, full in on_disk.items()}
        sources |= {ending: self._present.chunks(entry) for ending, entry in stored.items()}
        try:
            with tempfile.TemporaryDirectory(prefix="takeback-") as scratch:
                copy = os.path.join(scratch, "copy")
                for ending, chunks in sources.items():
                    with open(copy + ending, "wb") as file:
                        file.writelines(chunks)
                databases.take_in_log(copy)
                with open(copy, "rb") as pages:
                    pages.seek(_HEADER)
                    return hashlib.file_digest(pages, "sha256").digest()
        except OSError:
            return b""

    def obstacle(self, database: str) -> str:
        """One of its files that cannot be set aside."""
        members = self._now(database) if database in self.databases else {}
        return next((database + end for end, one in members.items() if one.kind == SKIPPED), "")

    def with_its_files(self, action: Action) -> Action:
        now, want = self._now(action.path), self._files_of(action.want)
        if action.mode_only and action.want and (main := now.get("")):
            return replace(action, now=main, want=main.with_mode(action.want.mode))
        main = want.get("")
        if main and action.want and main.kind == FILE:
            main = main.with_mode(action.want.mode)
        logs = [
            Action(action.path + end, now.get(end), want.get(end))
            for end in _ENDINGS[1:]
            if end in now or end in want
        ]
        return replace(action, now=now.get(""), want=main, logs=tuple(logs), is_database=True)
