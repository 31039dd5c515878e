"""Writes a history anew without some files or checkpoints. Commits change; ids, being fields, survive."""

import os
from collections.abc import Callable, Collection
from functools import cache
from typing import TYPE_CHECKING

from ..basics.record import replace
from ..model.entries import FOLDER, Entry, join, parents
from ..model.records import SCANNED, Checkpoint
from ..snapshot.trees import read_folder, write_folder
from ..store import codec
from ..store.objects import COMMIT, TREE, Row, tree_rows
from ..store.repo import Store
from ..store.writer import Writer

if TYPE_CHECKING:
    from ..model.entries import Why

_MOST_HELD = 5000  # objects in memory


class Rewriter:
    """Takes the checkpoints oldest first. Only `publish` needs the store's lock, but all needs clean-up's."""

    def __init__(
        self,
        store: Store,
        paths: Collection[str] = (),
        change: Callable[[str, Entry], Entry] = lambda _, entry: entry,
    ) -> None:
        """`change` is asked what is to stand in place of each entry at one of the `paths`."""
        self.objects = Writer(store)
        self._newest: Checkpoint | None = None
        self._store, self._paths, self._change = store, paths, change
        self._above = {folder for path in paths for folder in parents(path)}
        self._others: list[Row] = []  # what the newest one's tree holds beside its parts
        self._folder = cache(self._changed_folder)

    def _changed_folder(self, path: str, oid: bytes, extra: bytes, private: bool, why: "Why" = "") -> Entry:
        folder = Entry(FOLDER, 0, oid, private, extra, why)
        old, rules = read_folder(folder, self._store.read)
        new = dict(old)
        for name, entry in old.items():
            if (inner := join(path, name)) in self._paths:
                new[name] = entry = self._change(inner, entry)
            if inner in self._above and entry.kind == FOLDER:
                changed = self._folder(inner, entry.oid, entry.extra, entry.private, entry.why)
                new[name] = entry.holding(changed.oid, changed.extra)
        is_unchanged = all(new[name].fields() == entry.fields() for name, entry in old.items())
        return folder if is_unchanged else write_folder(folder, new, rules, self.objects.add)

    def with_files_changed(self, checkpoint: Checkpoint) -> Checkpoint:
        if not self._paths:
            return checkpoint
        parts = dict(checkpoint.parts)
        for prefix in ("", SCANNED) if checkpoint.is_partial else ("",):
            oid, extra = (bytes.fromhex(parts.get(prefix + name, "")) for name in ("files", "extra"))
            top = self._folder("", oid, extra, False)
            parts |= {f"{prefix}files": top.oid.hex(), f"{prefix}extra": top.extra.hex()}
        return replace(checkpoint, parts=parts)

    def add(self, checkpoint: Checkpoint) -> None:
        """A part with an empty id is left out. Its `tree` is still the stored one."""
        rows = tree_rows(self._store.read(checkpoint.tree))
        self._others = [row for row in rows if os.fsdecode(row[1]) not in checkpoint.parts]
        parts = {name: tree for name, tree in checkpoint.parts.items() if tree}
        new = replace(checkpoint, parts=parts, parent=self._newest.commit if self._newest else b"")
        tree = self.objects.add(TREE, codec.root_tree(new, self._others))
        commit = self.objects.add(COMMIT, codec.to_commit(new, tree))
        self._newest = replace(new, tree=tree, commit=commit)
        if len(self.objects.held) > _MOST_HELD:
            self.objects.flush()

    def publish(self) -> None:
        """One rename makes it the history."""
        assert self._newest
        self.objects.flush()
        self._store.append(self._newest, self._others)
        self._store.cut_at(None)
