"""Turns the files that a scan found into objects: on disk for a checkpoint, in memory for a preview."""

from __future__ import annotations

import errno
import os
import stat
import zlib

from ..basics import MB, progress
from ..basics.errors import DamagedStore, TakebackError
from ..system import files, host, process
from . import objects, packs
from .objects import BIG, BLOB, CHUNK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from .repo import Store

    Wanted = tuple[str, int, int]  # full path, size, and a stamp that is 0 when it cannot be trusted
    Found = tuple[str, bytes]  # full path, and the id: empty if the file could not be read

_FEW = 40  # more objects than this are cheaper as a pack
_WORTH_A_LISTING = 500  # of fewer objects, it is quicker to store one twice than to list all packs
_BATCH_BYTES, _BATCH_FILES = 24_000_000, 4000
_PROGRESS = "progress-"


class SourceError(Exception):
    """One of the user's files cannot be read. Unlike an error in the store, it costs only that file."""


class Source:
    """One of the user's files, opened without following links."""

    def __init__(self, path: str) -> None:
        try:
            self._descriptor = os.open(path, host.READ | host.NO_FOLLOW)
        except OSError as error:
            raise SourceError from error
        info = os.fstat(self._descriptor)
        self.size = info.st_size
        if not stat.S_ISREG(info.st_mode):
            os.close(self._descriptor)
            raise SourceError

    def chunks(self) -> Iterator[bytes]:
        left = self.size
        try:
            os.lseek(self._descriptor, 0, os.SEEK_SET)
            while left and (chunk := os.read(self._descriptor, min(left, CHUNK))):
                left -= len(chunk)
                yield chunk
        except OSError as error:
            raise SourceError from error
        if left and self.size >= BIG:  # it shrank, and its size is already part of its id
            raise SourceError

    def blob_id(self) -> bytes:
        return objects.stream_id(BLOB, self.size, self.chunks())

    def __enter__(self) -> Source:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)


class Preview:
    """Works out ids and writes nothing. New content is read from the project when it is asked for."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.held: dict[bytes, tuple[bytes, bytes]] = {}
        self._live: dict[bytes, str] = {}
        self._stored: set[bytes] = set()

    def are_stored(self, oids: Iterable[bytes]) -> None:
        """The newest checkpoint has these, so they need not be written again."""
        self._stored.update(oids)

    def release_if_sound(self, oid: bytes) -> None:
        """An object that the store has is written again only to mend it."""
        try:
            if oid in self.held:
                self.store.verify(oid)
                del self.held[oid]
        except DamagedStore:
            pass

    def add(self, kind: bytes, data: bytes) -> bytes:
        oid = objects.object_id(kind, data)
        self.held[oid] = (kind, data)
        return oid

    def add_files(self, wanted: list[Wanted]) -> dict[str, bytes]:
        found = {}
        for count, (path, _, _) in enumerate(wanted):
            progress.report("Reading files", count, len(wanted))
            try:
                with Source(path) as source:
                    found[path] = source.blob_id()
                self._live[found[path]] = path
            except SourceError:
                found[path] = b""
        return found

    def chunks(self, oid: bytes) -> Iterator[bytes]:
        if oid in self.held:
            yield self.held[oid][1]
        elif oid in self._live:
            try:
                with Source(self._live[oid]) as source:
                    yield from source.chunks()
            except SourceError:
                raise TakebackError(f"{self._live[oid]} changed while it was read.", "Try again.") from None
        else:
            yield from self.store.chunks(oid)

    def read(self, oid: bytes) -> bytes:
        return b"".join(self.chunks(oid)) if oid in self.held or oid in self._live else self.store.read(oid)

    def read_up_to(self, oid: bytes, limit: int) -> bytes | None:
        data = b""
        for chunk in self.chunks(oid):
            data += chunk
            if len(data) > limit:
                return None
        return data


class Writer(Preview):
    """Needs the store's lock. Nothing is sure to be on disk before `flush`."""

    def __init__(self, store: Store, keep_free_space: bool = True) -> None:
        super().__init__(store)
        self.written = 0
        self.keep_free_space = keep_free_space
        self._first = not store.tip_id()
        self._packed: set[bytes] | None = None

    def read(self, oid: bytes) -> bytes:
        data = super().read(oid)
        if oid not in self.held:
            self._stored.add(oid)
        return data

    def add(self, kind: bytes, data: bytes) -> bytes:
        """What has just been read from the store, as most folders around a change have, stays as it is."""
        oid = objects.object_id(kind, data)
        if oid not in self._stored:
            self.held[oid] = (kind, data)
        return oid

    def add_files(self, wanted: list[Wanted]) -> dict[str, bytes]:
        found = self._saved_earlier(wanted)
        wanted = [item for item in wanted if item[0] not in found]
        total = sum(size for _, size, _ in wanted)
        self._check_space(total)
        self.written += total
        small = [item for item in wanted if item[1] < BIG]
        if len(small) > _FEW or sum(size for _, size, _ in small) > 2 * BIG:
            objects.sha1(total)  # load the fast hash once, before the fork
            self._known_packed()
            found.update(process.on_two_cores(self._pack_batches, _batches(wanted)))
        else:
            found.update((path, self._add_file(path, None)) for path, _, _ in wanted)
        return found

    def _check_space(self, needed: int) -> None:
        free = files.free_space_if_low(self.store.folder, needed) if needed and self.keep_free_space else None
        if free is not None:
            message = f"The disk is nearly full: {free // MB} MB are free"
            raise OSError(errno.ENOSPC, message, self.store.folder)

    def _known_packed(self) -> set[bytes]:
        if self._packed is None:
            names = packs.pack_names(self.store.objects)
            self._packed = {oid for pack in names for oid in packs.ids_in(pack)}
        return self._packed

    def _add_file(self, path: str, pack: packs.PackWriter | None) -> bytes:
        try:
            with Source(path) as source:
                if source.size >= BIG:
                    return self._add_big(source)
                data = b"".join(source.chunks())
        except SourceError:
            return b""
        if pack is None:
            return self.add(BLOB, data)
        oid = objects.object_id(BLOB, data)
        if oid not in self._known_packed():
            pack.add(BLOB, oid, data)
        return oid

    def _add_big(self, source: Source) -> bytes:
        oid = source.blob_id()
        try:
            for _ in objects.read_loose(self.store.objects, oid):
                pass
        except (FileNotFoundError, DamagedStore):
            sample = next(source.chunks())[: 1 << 17]
            level = 1 if len(zlib.compress(sample, 1)) < 0.9 * len(sample) else 0
            (oid,) = objects.write_loose(self.store.objects, [(BLOB, source.size, source.chunks())], level)
        self.store.sync_loose([oid])
        return oid

    def _pack_batches(self, batches: Sequence[list[Wanted]]) -> list[Found]:
        """Each batch is published with a note of what it holds, so a killed hook's work is kept."""
        found: list[Found] = []
        for count, batch in enumerate(batches):
            if process.is_abandoned():
                raise InterruptedError(errno.EINTR, "It was cut short")
            progress.report("Saving files", count, len(batches))
            pack = packs.PackWriter()
            done = {(path, stamp): self._add_file(path, pack) for path, _, stamp in batch}
            pack.publish(self.store.objects)
            trusted = {(path, stamp): oid for (path, stamp), oid in done.items() if stamp}
            files.save_cache(self.store.cache_path(_PROGRESS + os.urandom(6).hex()), trusted)
            found += [(path, oid) for (path, _), oid in done.items()]
        return found

    def _saved_earlier(self, wanted: list[Wanted]) -> dict[str, bytes]:
        notes: dict[tuple[str, int], bytes] = {}
        for path in self.store.caches(_PROGRESS):
            notes.update(files.load_cache(path) or {})
        found = {path: oid for path, _, stamp in wanted if (oid := notes.get((path, stamp)))} if notes else {}
        return {path: oid for path, oid in found.items() if self._has(oid)}

    def _has(self, oid: bytes) -> bool:
        return oid in self._known_packed() or os.path.exists(objects.loose_path(self.store.objects, oid))

    def flush(self) -> None:
        self.store.write_loose(self.flush_unless_few())

    def flush_unless_few(self) -> list[tuple[bytes, bytes]]:
        """A few objects are returned instead, to be written and synced along with a commit."""
        self.written += sum(len(data) for kind, data in self.held.values() if kind != BLOB)
        few = list(self.held.values())
        needs_a_pack = len(few) > _FEW or self._first
        if needs_a_pack:
            known = self._known_packed() if len(few) > _WORTH_A_LISTING and not self._first else set()
            pack, few = packs.PackWriter(), []
            for oid, (kind, data) in self.held.items():
                if oid not in known:
                    pack.add(kind, oid, data)
            pack.publish(self.store.objects)
        if needs_a_pack or self._packed is not None:
            self.store.remember_packs()
            self.store.close()
        self.held = {}
        return few

    def forget_progress(self) -> None:
        if self._packed is not None:
            self.store.drop_caches(_PROGRESS)


def _batches(wanted: list[Wanted]) -> list[list[Wanted]]:
    """An even number of like-sized batches, so that two cores finish together."""
    cost = [size + _BATCH_BYTES // _BATCH_FILES for _, size, _ in wanted]
    share = sum(cost) / (2 * (sum(cost) // (2 * _BATCH_BYTES) + 1))
    batches: dict[int, list[Wanted]] = {}
    before = 0
    for item, its_cost in zip(wanted, cost, strict=True):
        batches.setdefault(int(before / share), []).append(item)
        before += its_cost
    return list(batches.values())
