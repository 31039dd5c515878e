"""Loose git objects, with hashlib and zlib alone.

Importing pygit2 takes longer than a whole hook. It also cannot stream a blob, and it hangs on a
truncated one, so loose objects are read here too, and checked as they are read.
"""

from __future__ import annotations

import os
import sys
import zlib

from ..basics.errors import DamagedStore
from ..system.files import NewFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from hashlib import _Hash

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
    import re  # a hook reads trees only when its cache is gone

    return re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{20})", tree)


def loose_path(objects: str, oid: bytes) -> str:
    name = oid.hex()
    return os.path.join(objects, name[:2], name[2:])


def write_loose(objects: str, kind: bytes, size: int, chunks: Iterable[bytes], level: int = 1) -> bytes:
    """Write and sync one object. It replaces any file of that name, which may be a damaged one."""
    header = b"%s %d\0" % (kind, size)
    hasher, packer = sha1(size), zlib.compressobj(level)
    hasher.update(header)
    with NewFile(objects, 0o400) as new:
        pending = packer.compress(header)
        for chunk in chunks:
            hasher.update(chunk)
            pending += packer.compress(chunk)
            if len(pending) >= CHUNK:
                new.write(pending)
                pending = b""
        new.write(pending + packer.flush())
        oid = hasher.digest()
        path = loose_path(objects, oid)
        try:
            os.mkdir(os.path.dirname(path), 0o700)
        except FileExistsError:
            pass
        new.publish(path)
    return oid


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
