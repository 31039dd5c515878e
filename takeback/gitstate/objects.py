"""The objects of the user's repositories, where they lie now and among the links. All reads are verified."""

import hashlib
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from ..model.entries import OWN_NAME
from ..store.objects import CHUNK
from ..store.packfile import Object, Pack
from ..store.packs import ends_in_its_checksum
from ..system import files, host

DAMAGE = (OSError, ValueError, IndexError, zlib.error)


def hasher(id_size: int) -> "hashlib._Hash":
    return hashlib.new("sha1" if id_size == 20 else "sha256", usedforsecurity=False)


def _raw(found: Object) -> bytes:
    return b"%s %d\0%s" % (found[0], len(found[1]), found[1])


class ObjectFolder:
    def __init__(self, folder: str, id_size: int) -> None:
        self.folder, self._id_size = folder, id_size

    @cached_property
    def _packs(self) -> list[Pack]:
        folder = os.path.join(self.folder, "pack")
        stems = [os.path.join(folder, name[:-4]) for name in files.listing(folder) if name.endswith(".idx")]
        return [Pack(stem, self._id_size) for stem in stems if os.path.exists(stem + ".pack")]

    def _loose(self, oid: bytes) -> str:
        return os.path.join(self.folder, oid.hex()[:2], oid.hex()[2:])

    def _packs_with(self, oid: bytes) -> Iterator[Pack]:
        for pack in self._packs:
            with suppress(*DAMAGE):
                if pack.number_of(oid) is not None:
                    yield pack

    def has(self, oid: bytes) -> bool:
        return os.path.exists(self._loose(oid)) or any(self._packs_with(oid))

    def read(self, oid: bytes) -> Object | None:
        for pack in [None, *self._packs_with(oid)]:
            with suppress(*DAMAGE):
                found = pack.read(oid) if pack else self._read_loose(oid)
                check = hasher(self._id_size)
                check.update(_raw(found))
                if check.digest() == oid:
                    return found
        return None

    def _read_loose(self, oid: bytes) -> Object:
        head, _, data = zlib.decompress(files.read(self._loose(oid))).partition(b"\0")
        return head.partition(b" ")[0], data

    def write(self, oid: bytes, found: Object) -> int:
        """Returns the size of the new file."""
        path, packed = self._loose(oid), zlib.compress(_raw(found), 1)
        if not os.path.isdir(folder := os.path.dirname(path)):
            os.makedirs(folder, exist_ok=True)
            host.adopt_owner(folder, self.folder)
        with files.NewFile(self.folder, 0o444, f"tmp_obj_{OWN_NAME}") as new:  # git clears up such names
            new.write(packed)
            host.adopt_owner(new.path, self.folder)
            new.publish(path)
        host.sync_folder(folder)
        return len(packed)


def alternates_in(content: bytes) -> list[str]:
    return [line for line in os.fsdecode(content).splitlines() if line and not line.startswith("#")]


def borrowed_folders(objects: str, listed_in: str = "", depth: int = 0) -> list[str]:
    """Its alternates, and theirs. `listed_in` is where that folder lies for the moment."""
    found = []
    content = files.read_optional(os.path.join(listed_in or objects, "info", "alternates"))
    for line in alternates_in(content) if depth < 5 else ():
        found.append(os.path.normpath(os.path.join(objects, line)))
        found += borrowed_folders(found[-1], "", depth + 1)
    return found


def is_sound(path: str, name: str) -> bool:
    """Whether an object file holds what its name says."""
    try:
        with open(path, "rb") as file:
            if name.startswith("lfs/"):
                return hashlib.file_digest(file, "sha256").hexdigest() == name[-64:]
            if not name.startswith("objects/pack/"):
                wanted, unpacker = bytes.fromhex(name[8:].replace("/", "")), zlib.decompressobj()
                check = hasher(len(wanted))
                while chunk := unpacker.unconsumed_tail or file.read(CHUNK):
                    check.update(unpacker.decompress(chunk, CHUNK))
                    if unpacker.eof:
                        break
                check.update(unpacker.flush())
                return unpacker.eof and check.digest() == wanted
            return ends_in_its_checksum(file, hasher(32 if len(name) > 70 else 20))
    except DAMAGE:
        return False
