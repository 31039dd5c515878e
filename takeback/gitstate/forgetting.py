"""What `forget` does about git: the copies in its own files, and whether its history has the path."""

import os
from collections.abc import Callable, Iterable
from functools import cache

from ..model.entries import is_under, overlap
from ..model.records import Checkpoint
from ..store.objects import TREE, TREE_MODE, tree_of, tree_rows
from ..store.repo import Store
from .compare import Snapshots
from .folders import OnDisk, Snapshot
from .graph import Graph
from .layout import CONTENT
from .links import Links
from .state import State, Unreadable

_QUOTING_FILES = (b"rr-cache", b"lost-found", b"patch", b"rebase-apply", b"ADD_EDIT.patch")
_MOST_COMMITS = 5000


def without(
    tree: bytes, path: str, read: Callable[[bytes], bytes], write: Callable[[bytes, bytes], bytes]
) -> bytes:
    """A checkpoint's git tree without the folders that `path` names, and without git's files of patches."""

    @cache
    def holds_a_work_tree(folder: bytes) -> bool:
        """Checkpoints of format 2 took one that lay inside a bare repository for a part of it."""
        rows = tree_rows(read(folder))
        return any(
            name.endswith(b" .git") or (mode == TREE_MODE and holds_a_work_tree(oid))
            for mode, name, oid in rows
        )

    def cleaned(folder: bytes, is_top: bool) -> bytes:
        rows = [row for row in tree_rows(read(folder)) if row[1].partition(b" ")[2] not in _QUOTING_FILES]
        rows = [row for row in rows if row[0] != TREE_MODE or not holds_a_work_tree(row[2])]
        inner = {name for _, name, _ in rows if is_top and name.endswith(b" rebase-merge")}
        return write(
            TREE,
            tree_of((mode, name, cleaned(oid, False) if name in inner else oid) for mode, name, oid in rows),
        )

    units = []
    for mode, name, unit in tree_rows(read(tree)):
        at = Snapshot(unit, read).unit.at
        if not overlap(at, path):
            rows = [
                (*row[:2], cleaned(row[2], True) if row[1] == CONTENT else row[2])
                for row in tree_rows(read(unit))
            ]
            units.append((mode, name, write(TREE, tree_of(rows))))
    return write(TREE, tree_of(units))


def still_holds(store: Store, tip: Checkpoint, path: str, blobs: Iterable[bytes]) -> bool:
    """Whether git has the path staged, in one of its newest commits, or has the bytes of a stored version."""
    units = [one.unit for one in Snapshots(store.read).at(tip).values() if not one.unit.pointer]
    around = [unit for unit in units if unit.work_tree is not None and is_under(path, [unit.work_tree])]
    if not around:
        return False
    unit = max(around, key=lambda one: len(one.work_tree or ""))
    inner = path[len(unit.work_tree or "") :].strip("/")
    own, shared = (State(OnDisk(os.path.join(tip.root, at)), unit.id_size) for at in (unit.at, unit.home))
    graph = Graph(os.path.join(tip.root, unit.home), unit.id_size, Links(store))
    try:
        if any(is_under(name, [inner]) for name in own.index):
            return True
        tips = [own.head, *shared.refs("refs/").values(), *(entry.new for entry in own.log("HEAD"))]
        tips += [name.partition(" ")[0] for name in shared.stash]
    except (Unreadable, OSError):
        return False
    has_bytes = unit.id_size == 20 and any(graph.own.has(oid) and store.read(oid) for oid in blobs)
    return bool(has_bytes) or graph.has_path(tips, inner, _MOST_COMMITS)
