"""Writes git packs without deltas, and looks into a store's packs. One pack needs one sync."""

from __future__ import annotations

import os
import zlib

from ..system import files, host
from .objects import BLOB, CHUNK, COMMIT, TREE, digest, object_id, sha1

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hashlib import _Hash
    from typing import BinaryIO

_TYPES = {COMMIT: 1, TREE: 2, BLOB: 3}
_INDEX_HEADER = b"\xfftOc\0\0\0\2"
_WORTH_AN_IMPORT = 3000  # objects and deltas
_IDS_START = len(_INDEX_HEADER) + 256 * 4


class PackWriter:
    """Holds a pack in memory until it is published, so callers keep each one small."""

    def __init__(self) -> None:
        from zlib_ng import zlib_ng  # compressing is most of a first checkpoint, and this is a third faster

        self._compress = zlib_ng.compress
        self._entries: dict[bytes, bytes] = {}

    def add(self, kind: bytes, oid: bytes, data: bytes) -> None:
        if oid in self._entries:
            return
        header = bytearray([_TYPES[kind] << 4 | len(data) & 15])
        rest = len(data) >> 4
        while rest:
            header[-1] |= 0x80
            header.append(rest & 0x7F)
            rest >>= 7
        level = 3 if len(data) < 32_000 else 2  # the fastest that keeps a store about as small as git's
        self._entries[oid] = bytes(header) + self._compress(data, level)

    def publish(self, objects: str) -> None:
        if not self._entries:
            return
        parts = [b"PACK\0\0\0\2" + len(self._entries).to_bytes(4), *self._entries.values()]
        offsets, position = {}, len(parts[0])
        for oid, entry in self._entries.items():
            offsets[oid] = position
            position += len(entry)
        body = b"".join(parts)
        checksum = digest(body)
        with files.NewFile(objects, 0o400) as pack, files.NewFile(objects, 0o400) as index:
            pack.write(body)
            pack.write(checksum)
            index.write(self._index(offsets, checksum))
            name = os.path.join(objects, "pack", f"pack-{checksum.hex()}")
            pack.publish(name + ".pack")
            index.publish(name + ".idx")  # a pack is invisible until its index exists
        host.sync_folder(os.path.join(objects, "pack"))

    def _index(self, offsets: dict[bytes, int], checksum: bytes) -> bytes:
        ids = sorted(offsets)
        counts = [0] * 256
        for oid in ids:
            counts[oid[0]] += 1
        for byte in range(1, 256):
            counts[byte] += counts[byte - 1]
        crcs = [zlib.crc32(self._entries[oid]).to_bytes(4) for oid in ids]
        places = [offsets[oid].to_bytes(4) for oid in ids]
        fan_out = [count.to_bytes(4) for count in counts]
        body = b"".join([_INDEX_HEADER, *fan_out, *ids, *crcs, *places, checksum])
        return body + digest(body)


def pack_names(objects: str) -> list[str]:
    """The path of each visible pack, without its ending."""
    folder = os.path.join(objects, "pack")
    return [os.path.join(folder, name[:-4]) for name in files.listing(folder) if name.endswith(".idx")]


def _tables(pack: str) -> tuple[bytes, bytes]:
    raw = files.read(pack + ".idx")
    count = int.from_bytes(raw[_IDS_START - 4 : _IDS_START])
    if not raw.startswith(_INDEX_HEADER) or len(raw) < _IDS_START + 28 * count:
        return b"", b""
    return raw[_IDS_START : _IDS_START + 20 * count], raw[_IDS_START + 24 * count : _IDS_START + 28 * count]


class QuickReader:
    """Spares hooks and most commands pygit2's import. It leaves long jobs to pygit2, which is faster."""

    def __init__(self, objects: str) -> None:
        from .packfile import Pack

        self._packs = [Pack(stem, 20) for stem in pack_names(objects)]
        self._work_left = _WORTH_AN_IMPORT

    def read(self, oid: bytes) -> bytes | None:
        """None for anything that is missing or unsound. pygit2 then has the last word."""
        try:
            pack = next((one for one in self._packs if one.number_of(oid) is not None), None)
            if not pack or self._work_left < 0:
                return None
            self._packs.insert(0, self._packs.pop(self._packs.index(pack)))  # its neighbours come next
            before, (kind, data) = pack.deltas_applied, pack.read(oid)
        except (FileNotFoundError, ValueError, IndexError, MemoryError, zlib.error):
            return None
        self._work_left -= 1 + pack.deltas_applied - before
        return data if object_id(kind, data) == oid else None


def ids_in(pack: str) -> list[bytes]:
    ids = _tables(pack)[0]
    return [ids[start : start + 20] for start in range(0, len(ids), 20)]


def _placed(pack: str) -> list[tuple[int, bytes]]:
    """Each object's offset and id, in the pack's order."""
    table = _tables(pack)[1]
    offsets = [int.from_bytes(table[start : start + 4]) for start in range(0, len(table), 4)]
    return sorted(zip(offsets, ids_in(pack), strict=True))


def delta_roots(pack: str) -> dict[bytes, bytes]:
    """For each delta, the object that is stored whole at the end of its chain."""
    from .packfile import Pack

    ids, reader = dict(_placed(pack)), Pack(pack, 20)
    with open(pack + ".pack", "rb") as file:
        bases = {offset: reader.base_of(file, offset) for offset in ids}
    found = {}
    for offset in [one for one in ids if bases[one]]:
        root = offset
        for _ in ids:  # a damaged chain may be a circle
            if not bases.get(root):
                break
            root = bases[root]
        found[ids[offset]] = ids.get(root, ids[offset])
    return found


def sizes_in(pack: str) -> dict[bytes, int]:
    """The bytes that each object takes in this pack and its index."""
    placed = _placed(pack)
    ends = [offset for offset, _ in placed[1:]] + [os.path.getsize(pack + ".pack") - 20]
    return {oid: max(end - offset, 0) + 28 for (offset, oid), end in zip(placed, ends, strict=False)}


def is_whole(pack: str) -> bool:
    """Whether the pack and its index match their own checksums. Raises if they cannot be read."""
    for path in (pack + ".pack", pack + ".idx"):
        try:
            with open(path, "rb") as file:
                if not ends_in_its_checksum(file, sha1(os.fstat(file.fileno()).st_size)):
                    return False
        except FileNotFoundError:
            return False
    return True


def ends_in_its_checksum(file: BinaryIO, hasher: _Hash) -> bool:
    left = os.fstat(file.fileno()).st_size - hasher.digest_size
    while left > 0 and (chunk := file.read(min(left, CHUNK))):
        hasher.update(chunk)
        left -= len(chunk)
    return file.read() == hasher.digest()
