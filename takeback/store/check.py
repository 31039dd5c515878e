"""Finds what checkpoints refer to, and verifies it."""

from collections.abc import Iterator

from ..basics import progress
from ..basics.errors import DamagedStore
from ..history.checkpoint import Checkpoint
from ..parts.files.trees import TREE_MODE, rows
from . import packs
from .objects import TREE, object_id
from .repo import Store


class Reachable:
    def __init__(self, store: Store, tolerant: bool = False) -> None:
        self.store = store
        self.ids: set[bytes] = set()
        self.tolerant = tolerant  # go on past damaged trees

    def add(self, checkpoint: Checkpoint) -> list[bytes]:
        """The objects that this checkpoint needs, and no earlier one that was added did."""
        top = checkpoint.top()
        found = [
            oid for oid in (checkpoint.commit, object_id(TREE, checkpoint.tree())) if oid not in self.ids
        ]
        self.ids.update(found)
        for tree in filter(None, (top.oid, top.extra)):
            found += self.add_tree(tree)
        return found

    def add_tree(self, tree: bytes) -> Iterator[bytes]:
        if tree in self.ids:
            return
        try:
            content = list(rows(self.store.read(tree)))
        except DamagedStore:
            if self.tolerant:
                return
            raise
        self.ids.add(tree)
        yield tree
        for mode, _, oid in content:
            if mode == TREE_MODE:
                yield from self.add_tree(oid)
            elif oid not in self.ids:
                self.ids.add(oid)
                yield oid


def first_damage(store: Store) -> str:
    """Read every object of every checkpoint. Returns what is wrong, or "" if nothing is."""
    try:
        reachable = Reachable(store)
        for checkpoint in store.walk(store.tip()):
            for oid in reachable.add(checkpoint):
                progress.report("Checking the store", len(reachable.ids))
                store.verify(oid)
    except DamagedStore as error:
        return error.detail
    broken = [pack for pack in packs.pack_names(store.objects) if not packs.is_whole(pack)]
    return "a pack does not match its checksum" if broken else ""
