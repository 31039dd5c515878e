"""A folder as two git trees, and looking into checkpoints made of them.

`files` holds the covered files as plain git would. `extra` mirrors the folders that need more,
with a notes blob: exact modes, private and skipped entries, and the ignore rules in force.
"""

from __future__ import annotations

import os
import sys

from ..basics import fastjson
from ..basics.errors import DamagedStore
from ..model.entries import (
    FILE,
    FOLDER,
    LINK,
    OWN_NAME,
    SKIPPED,
    Change,
    Entry,
    hides,
    is_a,
    join,
    same,
    skipped,
)
from ..store.objects import BLOB, TREE, TREE_MODE, digest, object_id, raw_rows, tree_of, tree_rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    from ..model.entries import Kind
    from ..model.records import Checkpoint
    from ..store.objects import Row

    Read = Callable[[bytes], bytes]
    Write = Callable[[bytes, bytes], bytes]

_NOTES = OWN_NAME.encode()
_MEANING: dict[bytes, tuple[Kind, int]] = {
    TREE_MODE: (FOLDER, 0o755),
    b"100644": (FILE, 0o644),
    b"100755": (FILE, 0o755),
    b"120000": (LINK, 0),
}


def top_of(checkpoint: Checkpoint) -> Entry:
    files, extra = (bytes.fromhex(checkpoint.parts.get(name, "")) for name in ("files", "extra"))
    return Entry(FOLDER, checkpoint.mode, files, extra=extra)


def git_mode(entry: Entry) -> bytes:
    if entry.kind == FILE:
        return b"100755" if entry.mode & 0o100 else b"100644"
    return b"120000" if entry.kind == LINK else TREE_MODE


def is_own_name(name: str) -> bool:
    """That of a folder's notes, or of a private folder in it."""
    return name.startswith(OWN_NAME) and len(name) - len(OWN_NAME) in (0, 40)


def row_of(entry: Entry) -> str:
    """A private or skipped entry as text. Many short strings take far less memory than lists."""
    ids = entry.oid.hex(), entry.extra.hex()
    return "|".join([entry.kind, f"{entry.mode:o}", *ids, entry.why, entry.identity, entry.mark])


def entry_of(row: str) -> Entry:
    fields: list[Any] = row.split("|", 6)
    fields[0], fields[4] = sys.intern(fields[0]), sys.intern(fields[4])
    kind, mode, oid, extra, why, identity, mark = fields
    is_private = kind != SKIPPED
    return Entry(
        kind, int(mode, 8), bytes.fromhex(oid), is_private, bytes.fromhex(extra), why, mark, identity
    )


def write_folder(folder: Entry, entries: dict[str, Entry], rules: str, write: Write) -> Entry:
    """`folder`, as last stored, with its new trees. A private one has only `extra`, and most need none."""
    covered, extra, modes, left_out, private = [], [], {}, {}, {}
    for name in sorted(entries):
        entry = entries[name]
        if entry.kind == SKIPPED:
            left_out[name] = [entry.why, entry.mark, entry.identity, entry.cause]
            continue
        if entry.content == "copied":
            private[name] = row_of(entry)
            if entry.extra:  # so that git keeps that tree. Its own name may be one that git refuses.
                extra.append((TREE_MODE, _NOTES + digest(os.fsencode(name)).hex().encode(), entry.extra))
            continue
        mode, raw_name = git_mode(entry), os.fsencode(name)
        if entry.mode != _MEANING[mode][1]:
            modes[name] = f"{entry.mode:o}"
        if not entry.private:
            covered.append((mode, raw_name, entry.oid))
        if entry.extra or entry.private:
            extra.append((mode, raw_name, entry.extra or entry.oid))
    notes = {"modes": modes, "skipped": left_out, "private": private, "rules": rules}
    filled = {key: value for key, value in notes.items() if value}
    blob = fastjson.dumps(filled).encode()
    if filled:
        extra.append((b"100644", _NOTES, object_id(BLOB, blob)))
    extra_id = object_id(TREE, tree_of(extra)) if extra or (folder.private and not folder.why) else b""
    if extra_id not in (b"", folder.extra):  # it seldom changes, and each object written costs two syncs
        write(TREE, tree_of(extra))
        if filled:
            write(BLOB, blob)
    return folder.holding(b"" if folder.private else write(TREE, tree_of(covered)), extra_id)


def read_folder(folder: Entry, read: Read) -> tuple[dict[str, Entry], str]:
    """A stored folder's entries, and the ignore rules that were in force in it."""
    covered, extra = (tree_rows(read(tree)) if tree else [] for tree in (folder.oid, folder.extra))
    return _entries(covered, extra, read)


def _entry(mode: bytes, oid: bytes) -> Entry:
    if mode not in _MEANING:
        raise DamagedStore("a stored folder is malformed")
    return Entry(*_MEANING[mode], oid)


def _entries(covered: Iterable[Row], extra: list[Row], read: Read) -> tuple[dict[str, Entry], str]:
    try:
        notes = fastjson.loads(next((read(oid) for _, name, oid in extra if name == _NOTES), b"{}"))
        entries = {os.fsdecode(name): Entry(*_MEANING[mode], oid) for mode, name, oid in covered}
        for mode, raw_name, oid in extra:
            name = os.fsdecode(raw_name)
            if is_own_name(name):
                continue
            if mode == TREE_MODE:
                folder = entries.get(name) or Entry(*_MEANING[mode], private=True)
                entries[name] = folder.holding(folder.oid, oid)
            else:  # a private copy of format 1 or 2
                entries[name] = Entry(*_MEANING[mode], oid, private=True)
        entries.update({name: entry_of(row) for name, row in notes.get("private", {}).items()})
        for name, octal in notes.get("modes", {}).items():
            if one := entries.get(name):
                entries[name] = one.with_mode(int(octal, 8))
    except (KeyError, ValueError):
        raise DamagedStore("a stored folder is malformed") from None
    for name, facts in notes.get("skipped", {}).items():
        entries[name] = skipped(*facts[:4])  # format 1 has only the first two
    return entries, notes.get("rules", "")


class Trees:
    """Looks into checkpoints, reading only the folders that are asked about."""

    def __init__(self, read: Read) -> None:
        self.read = read
        self._recent: dict[tuple[bytes, bytes], dict[str, Entry]] = {}
        self._remembered = 0
        self._recent_rows: dict[bytes, set[bytes]] = {b"": set()}
        self._notes: dict[bytes, bytes] = {}
        self._files: dict[tuple[bytes, ...], bytes] = {}

    def children(self, folder: Entry | None) -> dict[str, Entry]:
        if folder is None or folder.kind != FOLDER:
            return {}
        key = (folder.oid, folder.extra)
        if key not in self._recent:
            if len(self._recent) > 500 or self._remembered > 25_000:
                self._recent, self._remembered = {}, 0
            self._recent[key] = read_folder(folder, self.read)[0]
            self._remembered += min(len(self._recent[key]), 20_000)
        return self._recent[key]

    def get(self, checkpoint: Checkpoint, path: str) -> Entry | None:
        """The entry at a path, or the skipped folder that hides it."""
        entry: Entry | None = top_of(checkpoint)
        for name in path.split("/") if path else ():
            if hides(entry):
                break
            entry = self.children(entry).get(name)
        return entry

    def file_id(self, checkpoint: Checkpoint, path: str) -> bytes:
        """Empty if no file is stored there. For following one path through many checkpoints."""
        top, names = top_of(checkpoint), os.fsencode(path).split(b"/")
        return self._file_in(top.oid, *names) or self._file_in(top.extra, *names)

    def _file_in(self, tree: bytes, name: bytes, *rest: bytes) -> bytes:
        key = (tree, name, *rest)
        if tree and key not in self._files:
            row = next(
                (row for row in raw_rows(self.read(tree)) if row[:-21].partition(b" ")[2] == name), b""
            )
            mode, oid = row.partition(b" ")[0], row[-20:]
            if rest:
                self._files[key] = self._file_in(oid, *rest) if mode == TREE_MODE else b""
            else:
                self._files[key] = oid if mode.startswith(b"100") else b""
        return self._files.get(key, b"")

    def below(self, folder: Entry | None, path: str = "") -> Iterator[tuple[str, Entry]]:
        for name, entry in self.children(folder).items():
            yield join(path, name), entry
            yield from self.below(entry, join(path, name))

    def left_out(self, folder: Entry, path: str = "") -> Iterator[tuple[str, Entry]]:
        """The outermost of what is skipped or private. Only the folders that may hold some are read."""
        for name, entry in (
            sorted(self.children(folder).items()) if folder.extra and not folder.private else ()
        ):
            if entry.why or entry.private:
                yield join(path, name), entry
            yield from self.left_out(entry, join(path, name))

    def private(self, folder: Entry, path: str = "") -> Iterator[tuple[str, Entry]]:
        """All below it that has a place in the pool. There may be 100,000, so none is remembered."""
        inside = _entries([], tree_rows(self.read(folder.extra)), self.read)[0] if folder.extra else {}
        for name, entry in inside.items():
            if entry.content == "copied":
                yield join(path, name), entry
            yield from self.private(entry, join(path, name))

    def changes(self, before: Checkpoint, after: Checkpoint) -> list[Change]:
        return list(self.each_change(before, after))

    def each_change(self, before: Checkpoint, after: Checkpoint) -> Iterator[Change]:
        if before.rescue_only or after.rescue_only:  # its tree is empty for want of looking
            return
        if before.inode and after.inode and before.mode != after.mode:
            yield Change("", top_of(before), top_of(after))
        yield from self._compare("", top_of(before), top_of(after))

    def _rows(self, tree: bytes) -> set[bytes]:
        """As they are stored. Only those that differ are worth taking apart."""
        if tree not in self._recent_rows:
            if len(self._recent_rows) > 2000:
                self._recent_rows = {b"": set()}
            self._recent_rows[tree] = set(raw_rows(self.read(tree)))
        return self._recent_rows[tree]

    def _differing(self, old: Entry | None, new: Entry | None) -> list[dict[str, Entry]]:
        """Both folders' entries, mostly without those that are the same: folders are large, changes few."""
        if not (old and new and old.kind == new.kind == FOLDER):
            return [self.children(old), self.children(new)]
        one, other = self._rows(old.oid), self._rows(new.oid)
        covered = [tree_rows(b"".join(one - other)), tree_rows(b"".join(other - one))]
        if not (old.extra or new.extra):
            return [{os.fsdecode(name): _entry(mode, oid) for mode, name, oid in rows} for rows in covered]
        if old.extra != new.extra:  # the notes may concern any entry
            return [self.children(old), self.children(new)]
        names = {_NOTES, *(row[1] for rows in covered for row in rows)}
        extra = [row for row in tree_rows(b"".join(self._rows(old.extra))) if row[1] in names]
        sides = [_entries(rows, extra, self._read_notes)[0] for rows in covered]
        return [{name: one for name, one in side.items() if not one.why} for side in sides]

    def _read_notes(self, oid: bytes) -> bytes:
        self._notes[oid] = self._notes.get(oid) or self.read(oid)
        return self._notes[oid]

    def _compare(self, folder: str, old: Entry | None, new: Entry | None) -> Iterator[Change]:
        if old and new and (old.kind, old.oid, old.extra) == (new.kind, new.oid, new.extra):
            return
        olds, news = self._differing(old, new)
        for name in sorted(olds.keys() | news.keys()):
            before, after = olds.get(name), news.get(name)
            if not same(before, after):
                yield Change(join(folder, name), before, after)
            if (is_a(FOLDER, before) or is_a(FOLDER, after)) and not (hides(before) or hides(after)):
                yield from self._compare(join(folder, name), before, after)
