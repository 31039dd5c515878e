"""Reads one pack. pygit2 takes 50 ms to import, and cannot read a user's pack whose ids are SHA-256."""

from __future__ import annotations

import os
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

Object = tuple[bytes, bytes]  # its kind and its content
_KINDS = {1: b"commit", 2: b"tree", 3: b"blob", 4: b"tag"}
_BY_OFFSET, _BY_ID = 6, 7
_IDS = 8 + 4 * 256  # where they begin in the index
_CACHE_BYTES = 8_000_000
_FEW_LOOKS, _SMALL_INDEX = 10, 2_000_000
_SHIFTS = [[8 * bit for bit in range(7) if bits >> bit & 1] for bits in range(128)]


class Pack:
    """Raises ValueError, IndexError or zlib.error where it is damaged."""

    def __init__(self, stem: str, id_size: int) -> None:
        self.stem, self._id_size = stem, id_size
        self.deltas_applied = 0
        self._fan_out = self._whole_index = b""
        self._looks = 0
        self._buckets: dict[int, bytes] = {}
        self._bases: dict[int, Object] = {}
        self._cached = 0

    def _index(self, start: int, size: int) -> bytes:
        """No file is kept open, or Windows could not delete it. A small one that is used a lot is held."""
        self._looks += 1
        if self._looks == _FEW_LOOKS and os.path.getsize(self.stem + ".idx") < _SMALL_INDEX:
            self._whole_index = self._index(0, _SMALL_INDEX)
        if self._whole_index:
            return self._whole_index[start : start + size]
        with open(self.stem + ".idx", "rb", buffering=0) as file:
            file.seek(start)
            return file.read(size)

    def _count_below(self, byte: int) -> int:
        """How many ids begin with a lower byte."""
        self._fan_out = self._fan_out or self._index(0, _IDS)
        if self._fan_out[:8] != b"\xfftOc\0\0\0\2":
            raise ValueError("not a pack index")
        return int.from_bytes(self._fan_out[4 + 4 * byte : 8 + 4 * byte]) if byte else 0

    def _bucket(self, byte: int) -> bytes:
        first, after = self._count_below(byte), self._count_below(byte + 1)
        return self._index(_IDS + first * self._id_size, max(after - first, 0) * self._id_size)

    def ids(self, first_byte: int) -> set[bytes]:
        raw, size = self._bucket(first_byte), self._id_size
        return {raw[start : start + size] for start in range(0, len(raw), size)}

    def number_of(self, oid: bytes) -> int | None:
        if oid[0] not in self._buckets:
            self._buckets[oid[0]] = self._bucket(oid[0])
        at = self._buckets[oid[0]].find(oid)
        return self._count_below(oid[0]) + at // len(oid) if at >= 0 and not at % len(oid) else None

    def _offset_of(self, oid: bytes) -> int:
        if (number := self.number_of(oid)) is None:
            raise ValueError("not in this pack")
        total = self._count_below(256)
        table = _IDS + total * (self._id_size + 4)
        offset = int.from_bytes(self._index(table + 4 * number, 4))
        if offset >> 31:
            return int.from_bytes(self._index(table + 4 * total + 8 * (offset & 0x7FFFFFFF), 8))
        return offset

    def read(self, oid: bytes) -> Object:
        offset, deltas = self._offset_of(oid), dict[int, bytes]()
        with open(self.stem + ".pack", "rb", buffering=0) as file:
            while not (found := self._bases.get(offset)):
                kind, base, data = self._entry(file, offset)
                if kind in _KINDS:
                    found = self._remember(offset, (_KINDS[kind], data))
                    break
                if offset in deltas:
                    raise ValueError("a circle of deltas")
                deltas[offset], offset = data, base
        self.deltas_applied += len(deltas)
        for offset, delta in reversed(deltas.items()):
            found = self._remember(offset, (found[0], _patched(found[1], delta)))
        return found

    def _remember(self, offset: int, found: Object) -> Object:
        self._cached += len(found[1]) + 200
        if self._cached > _CACHE_BYTES:
            self._bases, self._cached = {}, 0
        self._bases[offset] = found
        return found

    def base_of(self, file: BinaryIO, offset: int) -> int:
        """The offset of the object that this one is a delta of, or 0."""
        return self._header(file, offset)[1]

    def _header(self, file: BinaryIO, offset: int) -> tuple[int, int]:
        """Its kind, and the offset of its base if it is a delta. The file is left at its data."""
        file.seek(offset)
        head = file.read(64)
        kind, base, at = head[0] >> 4 & 7, 0, _after_number(head, 0)
        if kind == _BY_OFFSET:
            start, at, distance = at, _after_number(head, at), -1
            for byte in head[start:at]:
                distance = (distance + 1) << 7 | byte & 0x7F
            base = offset - distance
        elif kind == _BY_ID:
            base, at = self._offset_of(head[at : at + self._id_size]), at + self._id_size
        if base < 0:
            raise ValueError("a delta without a base")
        file.seek(offset + at)
        return kind, base

    def _entry(self, file: BinaryIO, offset: int) -> tuple[int, int, bytes]:
        kind, base = self._header(file, offset)
        unpacker, chunks = zlib.decompressobj(), list[bytes]()
        while not unpacker.eof:
            if not (chunk := file.read(1 << 16 if chunks else 1 << 11)):  # most objects are tiny
                raise ValueError("cut short")
            chunks.append(unpacker.decompress(chunk))
        return kind, base, b"".join(chunks)


def _after_number(data: bytes, at: int) -> int:
    while data[at] & 0x80:
        at += 1
    return at + 1


def _patched(base: bytes, delta: bytes) -> bytes:
    at, parts = _after_number(delta, _after_number(delta, 0)), []  # past the two sizes
    while at < len(delta):
        order, at = delta[at], at + 1
        if order & 0x80:  # a copy; its low bits say which bytes of the start and the size follow
            both = 0
            for shift in _SHIFTS[order & 0x7F]:
                both |= delta[at] << shift
                at += 1
            start, size = both & 0xFFFFFFFF, both >> 32
            parts.append(base[start : start + (size or 0x10000)])
        else:
            parts.append(delta[at : at + order])
            at += order
    return b"".join(parts)
