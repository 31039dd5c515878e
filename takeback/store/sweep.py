"""Packs what is kept and deletes what is not.

The slow work is done without the store's lock. Deleting is done under it, a little at a time, and
each time after looking at the checkpoints that have been added meanwhile.
"""

import errno
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial

from ..basics import progress
from ..basics.errors import DamagedStore
from ..system import files, host
from . import objects, packs
from .check import Reachable
from .repo import Store

Locked = Callable[[], AbstractContextManager[object]]
_PACK_BYTES = 24_000_000  # of content; bounds the memory that finding deltas takes
_SMALL_PACK = 2_000_000
_HOLD_SECONDS = 0.2


class Sweep:
    def __init__(self, store: Store) -> None:
        """Lists the objects. Whatever is written after this is left alone."""
        self.store = store
        visible = [pack for pack in packs.pack_names(store.objects) if os.path.exists(pack + ".pack")]
        self.packs = {pack: packs.sizes_in(pack) for pack in visible}
        self.loose: dict[bytes, int] = {}
        for prefix in files.listing(store.objects):
            folder = os.path.join(store.objects, prefix)
            for name in files.listing(folder) if len(prefix) == 2 else ():
                with suppress(ValueError, OSError):
                    self.loose[bytes.fromhex(prefix + name)] = os.path.getsize(os.path.join(folder, name))
        self._repacked: set[bytes] = set()
        self._new_packs: set[str] = set()

    def sizes(self) -> dict[bytes, int]:
        return self.loose | {oid: size for sizes in self.packs.values() for oid, size in sizes.items()}

    def run(self, kept: Reachable, locked: Locked, tip: bytes = b"") -> None:
        """`locked` takes the store's lock and adds any newer checkpoints to `kept`."""
        old_packs = self._packs_to_rewrite(kept.ids)
        staying = {oid for pack, sizes in self.packs.items() if pack not in old_packs for oid in sizes}

        def unneeded(oid: bytes) -> bool:
            return oid not in kept.ids or oid in self._repacked or (oid in staying and oid != tip)

        self._delete(old_packs, unneeded, locked)  # first what needs no new space: the disk may be full
        moving = [oid for pack in old_packs for oid in self.packs.get(pack, ())]
        moving += [oid for oid in self.loose if oid != tip]  # hooks read the newest commit without pygit2
        moving = [oid for oid in dict.fromkeys(moving) if oid in kept.ids and oid not in staying]
        self._repack(moving, kept.tolerant)
        self._delete([pack for pack in old_packs if pack not in self._new_packs], unneeded, locked)

    def _delete(self, old_packs: list[str], unneeded: Callable[[bytes], bool], locked: Locked) -> None:
        self.store.close()
        jobs = [partial(self._drop_loose, oid, unneeded) for oid in self.loose if unneeded(oid)]
        jobs += [partial(self._drop_pack, pack, unneeded) for pack in old_packs if pack in self.packs]
        jobs.append(partial(remove_leftovers, self.store))
        while jobs:
            with locked(), self._changing_packs():
                until = time.monotonic() + _HOLD_SECONDS
                while jobs and time.monotonic() < until:
                    jobs.pop()()
            time.sleep(0.02 if jobs else 0)  # lets a waiting hook in

    @contextmanager
    def _changing_packs(self) -> Iterator[None]:
        self.store.drop_caches("packs")
        self.store.drop_gits_indexes()
        yield
        self.store.remember_packs()

    def _packs_to_rewrite(self, kept: set[bytes]) -> list[str]:
        small = [pack for pack, sizes in self.packs.items() if sum(sizes.values()) < _SMALL_PACK]
        wasteful = [pack for pack, sizes in self.packs.items() if not sizes or not sizes.keys() <= kept]
        return sorted({*wasteful, *small}) if len(small) > 3 else wasteful

    def _repack(self, oids: list[bytes], tolerant: bool) -> None:
        batch: list[bytes] = []
        held = 0
        for count, oid in enumerate(oids):
            progress.report("Packing", count, len(oids))
            if self.loose.get(oid, 0) >= objects.BIG:
                continue
            try:
                size = sum(map(len, self.store.chunks(oid)))  # libgit2 would hang on a truncated object
            except DamagedStore:
                if tolerant:
                    continue
                raise
            if size < objects.BIG or oid not in self.loose:
                batch.append(oid)
                held += size + 500
            if held > _PACK_BYTES:
                self._write_pack(batch)
                batch, held = [], 0
        if batch:
            self._write_pack(batch)

    def _write_pack(self, oids: list[bytes]) -> None:
        from .libgit import write_pack

        scratch = os.path.join(self.store.folder, "repack")
        files.remove_tree(scratch)
        os.mkdir(scratch, 0o700)
        try:
            write_pack(self.store.objects, oids, scratch)
            (name,) = [name[:-4] for name in os.listdir(scratch) if name.endswith(".idx")]
            draft, final = os.path.join(scratch, name), os.path.join(self.store.objects, "pack", name)
            if not packs.is_whole(draft) or set(packs.ids_in(draft)) != set(oids):
                raise OSError(errno.EIO, "A new pack did not read back as written", draft)
            for ending in (".pack", ".idx"):
                # The same objects give the same name, and that pack is already in place.
                if not (os.path.exists(final + ".idx") and packs.is_whole(final)):
                    files.set_mode(draft + ending, 0o600)
                    files.sync(draft + ending)
                    host.replace(draft + ending, final + ending)
            host.sync_folder(os.path.dirname(final))
        finally:
            files.remove_tree(scratch)
        self._new_packs.add(final)
        self._repacked.update(oids)

    def _drop_pack(self, pack: str, unneeded: Callable[[bytes], bool]) -> None:
        if all(map(unneeded, self.packs[pack])):
            for ending in (".idx", ".pack", ".rev", ".bitmap"):
                host.remove(pack + ending)
            del self.packs[pack]

    def _drop_loose(self, oid: bytes, unneeded: Callable[[bytes], bool]) -> None:
        if unneeded(oid):
            host.remove(objects.loose_path(self.store.objects, oid))
            del self.loose[oid]


def remove_leftovers(store: Store) -> None:
    """With the lock held, any temporary file belongs to a process that died."""
    files.remove_tree(os.path.join(store.folder, "repack"))
    for folder in (store.folder, store.objects, store.cache):
        for name in files.listing(folder):
            path = os.path.join(folder, name)
            if name.startswith(files.TEMP_PREFIX):
                files.remove_any(path)
    folder = os.path.join(store.objects, "pack")
    for name in files.listing(folder):
        stem = os.path.join(folder, name.rpartition(".")[0])
        if not (os.path.exists(stem + ".idx") and os.path.exists(stem + ".pack")):
            host.remove(os.path.join(folder, name))
