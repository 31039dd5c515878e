"""All use of pygit2: deltas, merges, patches and repacking. Imported only when needed."""

import errno
import os
import sys
from collections.abc import Iterable

from ..basics.errors import DamagedStore

# pygit2 loads TLS certificates on import, and fails if their setting is wrong. We need none.
_saved = {name: os.environ.get(name) for name in ("SSL_CERT_FILE", "SSL_CERT_DIR")}
os.environ.update(SSL_CERT_FILE=os.devnull, SSL_CERT_DIR=sys.prefix)
try:
    import pygit2
    from pygit2.enums import ConfigLevel, DiffOption, FileMode
finally:
    for _name, _value in _saved.items():
        if _value is None:
            del os.environ[_name]
        else:
            os.environ[_name] = _value

# The user's git setup must not reach us: a global `merge=union` would hide real conflicts.
for _level in (ConfigLevel.PROGRAMDATA, ConfigLevel.SYSTEM, ConfigLevel.XDG, ConfigLevel.GLOBAL):
    pygit2.settings.search_path[_level] = ""
pygit2.settings.owner_validation = False
pygit2.settings.cache_max_size(8 << 20)
pygit2.settings.mwindow_size = 4 << 20
pygit2.settings.mwindow_mapped_limit = 16 << 20

_FAILURES = (KeyError, OSError, ValueError, pygit2.GitError)


class Packed:
    """A view of the packs. libgit2 checks each object against its id."""

    def __init__(self, objects: str) -> None:
        self._odb = pygit2.Odb()
        try:
            self._odb.add_backend(pygit2.OdbBackendPack(objects), 1)
        except _FAILURES as error:
            raise DamagedStore(f"its packs cannot be opened ({error})") from None

    def read(self, oid: bytes) -> bytes:
        try:
            return bytes(self._odb.read(pygit2.Oid(raw=oid))[1])
        except _FAILURES:
            raise DamagedStore(f"object {oid.hex()[:10]} is missing or corrupt") from None


class _InMemory(pygit2.OdbBackend):
    """Lets libgit2 merge where nothing is writable, as in a read-only sandbox."""

    def __init__(self) -> None:
        super().__init__()
        self.blobs: dict[pygit2.Oid, bytes] = {}

    def read_cb(self, oid: pygit2.Oid) -> tuple[int, bytes]:
        return pygit2.enums.ObjectType.BLOB, self.blobs[oid]

    def exists_cb(self, oid: pygit2.Oid) -> bool:
        return oid in self.blobs

    def refresh_cb(self) -> None:
        """Nothing is on disk."""


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """A clean three-way merge of text, or None."""
    if any(b"\0" in side for side in (base, ours, theirs)):
        return None
    backend, odb, repository = _InMemory(), pygit2.Odb(), pygit2.Repository()
    odb.add_backend(backend, 1)
    repository.set_odb(odb)
    sides = []
    for side in (base, ours, theirs):
        text = side.decode("latin-1").encode()  # pygit2 insists on UTF-8; this maps any bytes to it
        oid = pygit2.hash(text)
        backend.blobs[oid] = text
        sides.append(pygit2.IndexEntry("file", oid, FileMode.BLOB))
    result = repository.merge_file_from_index(sides[0], sides[1], sides[2])
    if not result.automergeable:
        return None
    return (result.contents or "").encode("latin-1")


def hunks(old: bytes, new: bytes) -> tuple[bytes, int, int]:
    """The body of a patch, text or binary, and the lines that it adds and removes."""
    patch = pygit2.Patch.create_from(old, new, flag=DiffOption.SHOW_BINARY)
    data = patch.data or b""
    starts = [found for mark in (b"\n@@ ", b"\nGIT binary patch\n") if (found := data.find(mark)) >= 0]
    _, added, removed = patch.line_stats
    return data[min(starts) + 1 :] if starts else b"", added, removed


def write_pack(objects: str, oids: Iterable[bytes], folder: str) -> None:
    """Pack these objects, with deltas, into `folder`. The caller has verified them."""
    repository = pygit2.Repository()  # objects alone: a damaged store may have nothing else
    repository.set_odb(pygit2.Odb(objects))
    try:
        builder = pygit2.PackBuilder(repository)
        for oid in oids:
            builder.add(pygit2.Oid(raw=oid))
        builder.write(folder)
    except _FAILURES as error:
        code = errno.ENOSPC if os.strerror(errno.ENOSPC) in str(error) else errno.EIO
        raise OSError(code, os.strerror(code), folder) from error
    finally:
        repository.free()


def config_values(path: str, keys: Iterable[str]) -> dict[str, str]:
    """Values from one of the user's git config files. A broken file has none."""
    try:
        config = pygit2.Config(path)
        return {key: "true" if config[key] is None else str(config[key]) for key in keys if key in config}
    except _FAILURES:
        return {}
