"""Loose git objects, with hashlib and zlib alone.

Importing pygit2 takes longer than a whole hook. It also cannot stream a blob, and it hangs on a
truncated one, so loose objects are read here too, and checked as they are read.
"""

from __future__ import annotations

import os
import sys
import zlib

from ..basics.errors import DamagedStore
from ..system import host
from ..system.files import NewFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from hashlib import _Hash

    Loose = tuple[bytes, int, Iterable[bytes]]  # an object's kind, size and content

Row = tuple[bytes, bytes, bytes]  # of a tree: mode, name and id

BLOB, TREE, COMMIT = b"blob", b"tree", b"commit"
TREE_MODE = b"40000"
CHUNK = 1 << 20
BIG = 4 * CHUNK  # from here on a blob stays loose, so that it can be streamed


def sha1(size: int) -> _Hash:
    """OpenSSL hashes three times as fast as the built-in, but takes 6 ms to load."""
    if size < CHUNK and "hashlib" not in sys.modules:
        try:
            return __import__("_sha1").sha1()  # type: ignore[no-any-return]
        except ImportError:
            pass
    import hashlib

    return hashlib.sha1(usedforsecurity=False)


def load_fast_hash() -> None:
    """For somebody who is about to hash a lot, in small pieces."""
    sha1(CHUNK)


def digest(data: bytes) -> bytes:
    hasher = sha1(len(data))
    hasher.update(data)
    return hasher.digest()


def short_hash(text: str) -> str:
    return digest(text.encode("utf-8", "surrogatepass")).hex()[:12]


def object_id(kind: bytes, data: bytes) -> bytes:
    return stream_id(kind, len(data), (data,))


def stream_id(kind: bytes, size: int, chunks: Iterable[bytes]) -> bytes:
    hasher = sha1(size)
    hasher.update(b"%s %d\0" % (kind, size))
    for chunk in chunks:
        hasher.update(chunk)
    return hasher.digest()


def tree_of(rows: Iterable[Row]) -> bytes:
    ordered = sorted(rows, key=lambda row: row[1] + b"/" if row[0] == TREE_MODE else row[1])
    return b"".join([b"%s %s\0%s" % row for row in ordered])


def tree_rows(tree: bytes) -> list[Row]:
    if _is_worth_a_regex(tree):
        import re

        return re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{20})", tree)
    rows, start = [], 0
    while (end := tree.find(b"\0", start)) >= 0:
        mode, _, name = tree[start:end].partition(b" ")
        start = end + 21
        rows.append((mode, name, tree[end + 1 : start]))
    return rows


def raw_rows(tree: bytes) -> list[bytes]:
    if _is_worth_a_regex(tree):
        import re

        return re.findall(rb"(?s)[^\0]+\0.{20}", tree)
    return [b"%s %s\0%s" % row for row in tree_rows(tree)]


def _is_worth_a_regex(tree: bytes) -> bool:
    """That is three times as fast, but its import takes 5 ms."""
    return len(tree) > 100_000 or "re" in sys.modules


def loose_path(objects: str, oid: bytes) -> str:
    name = oid.hex()
    return f"{objects}{os.sep}{name[:2]}{os.sep}{name[2:]}"


def write_loose(objects: str, wanted: Iterable[Loose], level: int = 1) -> list[bytes]:
    """Write and sync objects. Each replaces any file of its name, which may be a damaged one."""
    drafts: list[NewFile] = []
    oids = []
    try:
        for kind, size, chunks in wanted:
            drafts.append(NewFile(objects, 0o400))
            oids.append(_compress_into(drafts[-1], b"%s %d\0" % (kind, size), size, chunks, level))
        for new in drafts:  # the disk can then do them all in one go
            new.start_syncing()
        for new in drafts:
            new.sync()
        for new, oid in zip(drafts, oids, strict=True):
            path = loose_path(objects, oid)
            if not os.access(os.path.dirname(path), os.F_OK):
                os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
            new.publish(path, sync=False)
    finally:
        for new in drafts:
            new.discard()
    return oids


def _compress_into(new: NewFile, header: bytes, size: int, chunks: Iterable[bytes], level: int) -> bytes:
    is_small = size < 1 << 14  # setting up zlib's usual tables would take longer than its work
    hasher, packer = sha1(size), zlib.compressobj(level, memLevel=3 if is_small else zlib.DEF_MEM_LEVEL)
    hasher.update(header)
    pending = packer.compress(header)
    for chunk in chunks:
        hasher.update(chunk)
        pending += packer.compress(chunk)
        if len(pending) >= CHUNK:
            new.write(pending)
            pending = b""
    new.write(pending + packer.flush())
    return hasher.digest()


def read_small(objects: str, oid: bytes) -> bytes | None:
    """In one go, which is twice as quick. None for a loose object that is large or unsound."""
    descriptor = os.open(loose_path(objects, oid), host.READ)
    try:
        raw = zlib.decompressobj().decompress(os.read(descriptor, 1 << 16), CHUNK)
    except zlib.error:
        return None
    finally:
        os.close(descriptor)
    return raw[raw.find(b"\0") + 1 :] if digest(raw) == oid else None


def read_loose(objects: str, oid: bytes) -> Iterator[bytes]:
    """An object's content in pieces. Raises at the end if they do not add up to `oid`."""
    with open(loose_path(objects, oid), "rb") as file:
        hasher, unpacker = sha1(os.fstat(file.fileno()).st_size), zlib.decompressobj()
        in_header = True
        while not unpacker.eof:
            source = unpacker.unconsumed_tail or file.read(1 << 16)
            try:
                chunk = unpacker.decompress(source, CHUNK)
            except zlib.error:
                break
            if not source and not chunk:
                break
            hasher.update(chunk)
            if in_header:
                _, found, chunk = chunk.partition(b"\0")
                in_header = not found
            yield chunk
    if not unpacker.eof or hasher.digest() != oid:
        raise DamagedStore(f"object {oid.hex()[:10]} is corrupt")
