"""Finds what checkpoints refer to, whichever parts they have, and verifies it."""

from collections.abc import Iterator

from ..basics import progress
from ..basics.errors import CleanedMeanwhile, DamagedStore
from ..model.records import Checkpoint
from . import packs
from .objects import TREE_MODE, tree_rows
from .repo import Store

_SUBMODULE_MODE = b"160000"  # names a commit of another repository


class Reachable:
    def __init__(self, store: Store, tolerant: bool = False) -> None:
        self.store = store
        self.ids: set[bytes] = set()
        self.tolerant = tolerant  # go on past damaged trees

    def add(self, checkpoint: Checkpoint) -> list[bytes]:
        """The objects that this checkpoint needs, and no earlier one that was added did."""
        found = [] if checkpoint.commit in self.ids else [checkpoint.commit]
        self.ids.update(found)
        return [*found, *self.add_tree(checkpoint.tree)]

    def add_tree(self, tree: bytes) -> Iterator[bytes]:
        if tree in self.ids:
            return
        try:
            rows = tree_rows(self.store.read(tree))
        except DamagedStore:
            if self.tolerant:
                return
            raise
        self.ids.add(tree)
        yield tree
        for mode, _, oid in rows:
            if mode == TREE_MODE:
                yield from self.add_tree(oid)
            elif mode != _SUBMODULE_MODE and oid not in self.ids:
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
    except CleanedMeanwhile:
        return first_damage(store)
    except DamagedStore as error:
        return error.detail
    unsound = [pack for pack in packs.pack_names(store.objects) if not packs.is_whole(pack)]
    is_whole = set(unsound).isdisjoint(packs.pack_names(store.objects))  # a clean-up may have removed them
    return "" if is_whole else "a pack does not match its checksum"
