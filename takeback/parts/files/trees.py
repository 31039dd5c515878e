"""A folder as two git trees, and snapshots made of them.

`files` holds the covered files as plain git would. `extra` mirrors the folders that need more:
private copies, and a notes blob with exact modes, skipped names and the ignore rules in force.
"""

from __future__ import annotations

import os

from ...basics import fastjson
from ...basics.errors import DamagedStore
from ...history.entries import FILE, FOLDER, LINK, OWN_NAME, SKIPPED, Change, Entry, is_a, join, same, skipped
from ...store.objects import BLOB, TREE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from ...history.checkpoint import Checkpoint, Json

    Row = tuple[bytes, bytes, bytes]
    Read = Callable[[bytes], bytes]
    Write = Callable[[bytes, bytes], bytes]

TREE_MODE = b"40000"
_MEANING = {
    TREE_MODE: (FOLDER, 0o755),
    b"100644": (FILE, 0o644),
    b"100755": (FILE, 0o755),
    b"120000": (LINK, 0),
}


def git_mode(entry: Entry) -> bytes:
    if entry.kind == FILE:
        return b"100755" if entry.mode & 0o100 else b"100644"
    return b"120000" if entry.kind == LINK else TREE_MODE


def _tree(rows: list[Row]) -> bytes:
    rows.sort(key=lambda row: row[1] + b"/" if row[0] == TREE_MODE else row[1])
    return b"".join([b"%s %s\0%s" % row for row in rows])


def _raw_rows(tree: bytes) -> list[Row]:
    import re  # a hook reads trees only when its cache is gone

    return re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{20})", tree)


def rows(tree: bytes) -> list[tuple[bytes, str, bytes]]:
    """Mode, name and id of each row of a raw tree."""
    return [(mode, os.fsdecode(name), oid) for mode, name, oid in _raw_rows(tree)]


def write_folder(entries: dict[str, Entry], rules: str, private: bool, write: Write) -> tuple[bytes, bytes]:
    """The ids of the two trees. A folder that needs no `extra` tree has none."""
    covered, extra = [], []
    modes: Json = {}
    left_out: Json = {}
    for name in sorted(entries):
        entry = entries[name]
        if entry.kind == SKIPPED:
            left_out[name] = [entry.why, entry.mark]
            continue
        mode, raw_name = git_mode(entry), os.fsencode(name)
        if entry.mode != _MEANING[mode][1]:
            modes[name] = f"{entry.mode:o}"
        if not entry.private:
            covered.append((mode, raw_name, entry.oid))
        if entry.extra or entry.private:
            extra.append((mode, raw_name, entry.extra or entry.oid))
    notes = {
        key: value for key, value in (("modes", modes), ("skipped", left_out), ("rules", rules)) if value
    }
    if notes:
        extra.append((b"100644", OWN_NAME.encode(), write(BLOB, fastjson.dumps(notes).encode())))
    return b"" if private else write(TREE, _tree(covered)), write(
        TREE, _tree(extra)
    ) if extra or private else b""


def read_folder(folder: Entry, read: Read) -> tuple[dict[str, Entry], str]:
    """A stored folder's entries, and the ignore rules that were in force in it."""
    covered, extra = (_raw_rows(read(tree)) if tree else [] for tree in (folder.oid, folder.extra))
    return _entries(covered, extra, read)


def _entries(covered: Iterable[Row], extra: Iterable[Row], read: Read) -> tuple[dict[str, Entry], str]:
    notes: Json = {}
    try:
        entries = {os.fsdecode(name): Entry(*_MEANING[mode], oid) for mode, name, oid in covered}
        for mode, raw_name, oid in extra:
            if (name := os.fsdecode(raw_name)) == OWN_NAME:
                notes = fastjson.loads(read(oid))
            elif mode == TREE_MODE:
                entries.setdefault(name, Entry(*_MEANING[mode], private=True)).extra = oid
            else:
                entries[name] = Entry(*_MEANING[mode], oid, private=True)
        for name, octal in notes.get("modes", {}).items():
            if name in entries:
                entries[name].mode = int(octal, 8)
    except (KeyError, ValueError):
        raise DamagedStore("a stored folder is malformed") from None
    for name, (why, mark) in notes.get("skipped", {}).items():
        entries[name] = skipped(why, mark)
    return entries, notes.get("rules", "")


class Snapshots:
    """Looks into checkpoints, reading only the folders that are asked about."""

    def __init__(self, read: Read) -> None:
        self.read = read
        self._recent: dict[tuple[bytes, bytes], dict[str, Entry]] = {}
        self._recent_rows: dict[bytes, set[Row]] = {b"": set()}

    def children(self, folder: Entry | None) -> dict[str, Entry]:
        if folder is None or folder.kind != FOLDER:
            return {}
        key = (folder.oid, folder.extra)
        if key not in self._recent:
            if len(self._recent) > 500:
                self._recent.clear()
            self._recent[key] = read_folder(folder, self.read)[0]
        return self._recent[key]

    def get(self, checkpoint: Checkpoint, path: str) -> Entry | None:
        """The entry at a path, or the skipped folder that hides it."""
        entry: Entry | None = checkpoint.top()
        for name in path.split("/") if path else ():
            if entry and entry.kind == SKIPPED and entry.mark == FOLDER:
                break
            entry = self.children(entry).get(name)
        return entry

    def below(self, folder: Entry | None, path: str = "") -> Iterator[tuple[str, Entry]]:
        for name, entry in self.children(folder).items():
            yield join(path, name), entry
            yield from self.below(entry, join(path, name))

    def changes(self, before: Checkpoint, after: Checkpoint) -> list[Change]:
        found: list[Change] = []
        self._compare("", before.top(), after.top(), found)
        if before.inode and after.inode and before.mode != after.mode:
            found.insert(0, Change("", before.top(), after.top()))
        return found

    def _rows(self, tree: bytes) -> set[Row]:
        if tree not in self._recent_rows:
            if len(self._recent_rows) > 300:
                self._recent_rows = {b"": set()}
            self._recent_rows[tree] = set(_raw_rows(self.read(tree)))
        return self._recent_rows[tree]

    def _differing(self, old: Entry | None, new: Entry | None) -> list[dict[str, Entry]]:
        """Both folders' entries, mostly without those that are the same: folders are large, changes few."""
        if not (old and new and old.kind == new.kind == FOLDER):
            return [self.children(old), self.children(new)]
        covered, extra = (
            [self._rows(old.oid), self._rows(new.oid)],
            [self._rows(old.extra), self._rows(new.extra)],
        )
        names = {row[1] for row in (covered[0] ^ covered[1]) | (extra[0] ^ extra[1])}
        if OWN_NAME.encode() in names:  # the notes differ, and may concern any entry
            return [self.children(old), self.children(new)]
        names.add(OWN_NAME.encode())
        found = []
        for side in (0, 1):
            own, more = ([row for row in tree[side] if row[1] in names] for tree in (covered, extra))
            found.append(_entries(own, more, self.read)[0])
        return found

    def _compare(self, folder: str, old: Entry | None, new: Entry | None, found: list[Change]) -> None:
        if old and new and (old.kind, old.oid, old.extra) == (new.kind, new.oid, new.extra):
            return
        olds, news = self._differing(old, new)
        for name in sorted(olds.keys() | news.keys()):
            before, after = olds.get(name), news.get(name)
            if not same(before, after):
                found.append(Change(join(folder, name), before, after))
            # What lies in a skipped folder is unknown, which is not the same as absent.
            if (is_a(FOLDER, before) or is_a(FOLDER, after)) and not (_hides(before) or _hides(after)):
                self._compare(join(folder, name), before, after, found)


def _hides(entry: Entry | None) -> bool:
    return entry is not None and entry.kind == SKIPPED and entry.mark == FOLDER
