"""The paths in a git index.

pygit2 cannot open split, sparse or SHA-256 ones, and `git status` rewrites the index so often that most
hooks would pay for its import.
"""

import os

from ...system import files


def tracked_paths(path: str, id_size: int) -> list[bytes] | None:
    """None if the index is there and cannot be understood. A sparse one also lists folders, as `name/`."""
    if not os.path.lexists(path):
        return []
    try:
        names, link = _parse(files.read(path), id_size)
        if any(link[:id_size]):  # most of a split index lies in a shared file
            shared = os.path.join(os.path.dirname(path), f"sharedindex.{link[:id_size].hex()}")
            deleted = _set_bits(link[id_size:])
            base = _parse(files.read(shared), id_size)[0]
            names += [name for number, name in enumerate(base) if number not in deleted]
    except (OSError, IndexError, ValueError):
        return None
    return names


def _parse(raw: bytes, id_size: int) -> tuple[list[bytes], bytes]:
    """The names, and the `link` extension if there is one."""
    if raw[:7] != b"DIRC\0\0\0" or raw[7] not in (2, 3, 4):
        raise ValueError("not an index")
    names, position, name = [], 12, b""
    for _ in range(int.from_bytes(raw[8:12])):
        flags = position + 40 + id_size
        start = flags + (4 if raw[flags] & 0x40 else 2)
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
        names.append(name)
    link = b""
    while position < len(raw) - id_size:
        end = position + 8 + int.from_bytes(raw[position + 4 : position + 8])
        if raw[position : position + 4] == b"link":
            link = raw[position + 8 : end]
        position = end
    if position != len(raw) - id_size:  # only the checksum may be left
        raise ValueError("cut short")
    return names, link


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
