"""Reads the files of a git folder, from a checkpoint or from the disk."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Literal, Protocol

from ..basics import fastjson
from ..basics.record import Record
from ..model.entries import join
from ..store.objects import TREE_MODE, tree_rows
from ..system import files
from .layout import ABOUT, CONTENT, IN_PIECES, OBJECTS, Unit


class Folder(Protocol):
    def read(self, path: str) -> bytes:
        """Empty if there is no such file."""

    def below(self, path: str) -> list[str]:
        """The files at or below a path."""


class OnDisk:
    def __init__(self, full: str) -> None:
        self._full = full

    def read(self, path: str) -> bytes:
        full = os.path.join(self._full, path)
        return files.read(full) if os.path.isfile(full) and not os.path.islink(full) else b""

    def below(self, path: str) -> list[str]:
        full = os.path.join(self._full, path)
        if not os.path.isdir(full) or os.path.islink(full):
            return [path] if os.path.lexists(full) else []
        names = [name for name in files.listing(full) if not name.endswith(".lock")]
        return [found for name in names for found in self.below(join(path, name))]


class Item(Record):
    kind: Literal["file", "pieces", "link", "folder"]
    mode: int
    oid: bytes


class Snapshot:
    """One `Unit` as a checkpoint has it."""

    def __init__(self, tree: bytes, read: Callable[[bytes], bytes]) -> None:
        self.tree, self._read = tree, read
        self._rows = {name: oid for _, name, oid in tree_rows(read(tree))}
        self._listings: dict[str, dict[str, Item]] = {}

    @cached_property
    def unit(self) -> Unit:
        stored = fastjson.loads(self._read(self._rows[ABOUT]))
        stored["left_out"] = tuple(stored.get("left_out", ()))
        return Unit(**{name: stored[name] for name in stored.keys() & Unit.FIELDS})

    def children(self, folder: str) -> dict[str, Item]:
        if folder not in self._listings:
            item = self.get(folder) if folder else Item("folder", 0, self._rows.get(CONTENT, b""))
            rows = tree_rows(self._read(item.oid)) if item and item.kind == "folder" and item.oid else []
            self._listings[folder] = dict(_item(*row) for row in rows)
        return self._listings[folder]

    def get(self, path: str) -> Item | None:
        folder, _, name = path.rpartition("/")
        return self.children(folder).get(name)

    def walk(self, folder: str = "") -> Iterator[tuple[str, Item]]:
        """A folder comes before what it holds."""
        for name, item in self.children(folder).items():
            yield join(folder, name), item
            if item.kind == "folder":
                yield from self.walk(join(folder, name))

    def pieces(self, item: Item) -> Iterator[bytes]:
        ids = [oid for _, _, oid in tree_rows(self._read(item.oid))] if item.kind == "pieces" else [item.oid]
        return map(self._read, ids)

    def content(self, item: Item) -> bytes:
        return b"".join(self.pieces(item))

    def read(self, path: str) -> bytes:
        item = self.get(path)
        return self.content(item) if item and item.kind in ("file", "pieces") else b""

    def below(self, path: str) -> list[str]:
        if (item := self.get(path)) and item.kind != "folder":
            return [path]
        return sorted(inner for inner, one in self.walk(path) if one.kind != "folder")

    def object_lists(self) -> list[bytes]:
        """The ids of blobs that each list some of its object files."""
        return (
            [oid for _, _, oid in tree_rows(self._read(self._rows[OBJECTS]))] if OBJECTS in self._rows else []
        )

    def object_files(self) -> list[str]:
        return b"".join(map(self._read, self.object_lists())).decode().split()

    def object_files_beyond(self, other: "Snapshot") -> set[str]:
        """Those that the other lacks. The lists that both have are not read."""
        own, theirs = set(self.object_lists()), set(other.object_lists())
        names = (set(b"".join(map(self._read, ids)).decode().split()) for ids in (own - theirs, theirs - own))
        return next(names) - next(names)


def _item(git_mode: bytes, row_name: bytes, oid: bytes) -> tuple[str, Item]:
    head, _, name = row_name.partition(b" ")
    mode = int(head.removesuffix(IN_PIECES), 8)
    if git_mode == TREE_MODE:
        return os.fsdecode(name), Item("pieces" if head.endswith(IN_PIECES) else "folder", mode, oid)
    return os.fsdecode(name), Item("link" if git_mode == b"120000" else "file", mode, oid)
