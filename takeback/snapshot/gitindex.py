"""Reads a git index.

pygit2 cannot open split, sparse or SHA-256 ones, and `git status` rewrites the index so often that most
hooks would pay for its import.
"""

from __future__ import annotations

import os

from ..system import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Entry = tuple[bytes, bytes]  # a name, and the fields before it


def tracked_paths(path: str, id_size: int) -> list[bytes] | None:
    """None if the index is there and cannot be understood. A sparse one also lists folders, as `name/`."""
    if not os.path.lexists(path):
        return []
    try:
        found = entries(lambda name: files.read(os.path.join(os.path.dirname(path), name)), id_size)
    except (OSError, IndexError, ValueError):
        return None
    return [name for name, _ in found]


def entries(read: Callable[[str], bytes], id_size: int) -> list[Entry]:
    """`read` gives a file of the git folder. Raises ValueError or IndexError for a broken index."""
    own, link = _parse(read("index"), id_size)
    if not any(link[:id_size]):
        return own
    shared = _parse(read(f"sharedindex.{link[:id_size].hex()}"), id_size)[0]  # most of a split index
    second = id_size + 12 + 8 * int.from_bytes(link[id_size + 4 : id_size + 8])
    deleted, replaced = _set_bits(link[id_size:second]), sorted(_set_bits(link[second:]))
    for number, (_, fields) in zip(replaced, own, strict=False):
        shared[number] = shared[number][0], fields
    return [one for number, one in enumerate(shared) if number not in deleted] + own[len(replaced) :]


def meaning(fields: bytes, id_size: int) -> bytes:
    """An entry's mode and id, a byte with its stage, and one with its further flags."""
    flags = 40 + id_size
    further = fields[flags + 2] if fields[flags] & 0x40 else 0
    return fields[24:28] + fields[40:flags] + bytes([fields[flags] & 0xB0, further])


def _parse(raw: bytes, id_size: int) -> tuple[list[Entry], bytes]:
    """The entries, and the `link` extension if there is one."""
    if raw[:7] != b"DIRC\0\0\0" or raw[7] not in (2, 3, 4):
        raise ValueError("not an index")
    found, position, name = [], 12, b""
    for _ in range(int.from_bytes(raw[8:12])):
        flags = position + 40 + id_size
        start = flags + (4 if raw[flags] & 0x40 else 2)
        fields = raw[position:start]
        if raw[7] == 4:  # each name is a change to the one before
            drop = raw[start] & 0x7F
            while raw[start] & 0x80:
                start += 1
                drop = (drop + 1) << 7 | raw[start] & 0x7F
            position = raw.index(0, start + 1) + 1
            name = name[: len(name) - drop] + raw[start + 1 : position - 1]
        else:
            end = raw.index(0, start)
            name = raw[start:end]
            position += (end - position + 8) & ~7
        found.append((name, fields))
    link = b""
    while position < len(raw) - id_size:
        end = position + 8 + int.from_bytes(raw[position + 4 : position + 8])
        if raw[position : position + 4] == b"link":
            link = raw[position + 8 : end]
        position = end
    if position != len(raw) - id_size:  # only the checksum may be left
        raise ValueError("cut short")
    return found, link


def _set_bits(bitmap: bytes) -> set[int]:
    """Git's EWAH form: a word that counts a run of equal words and some literal ones, then those."""
    count = int.from_bytes(bitmap[4:8])
    words = [int.from_bytes(bitmap[start : start + 8]) for start in range(8, len(bitmap), 8)][:count]
    found: set[int] = set()
    at = first_bit = 0
    while at < len(words):
        run, literals = 64 * (words[at] >> 1 & 0xFFFFFFFF), words[at] >> 33
        if first_bit + run > int.from_bytes(bitmap[:4]) + 64:
            raise ValueError("longer than it says")
        if words[at] & 1:
            found.update(range(first_bit, first_bit + run))
        first_bit += run
        for word in words[at + 1 : at + 1 + literals]:
            found.update(first_bit + bit for bit in range(64) if word >> bit & 1)
            first_bit += 64
        at += 1 + literals
    return found
