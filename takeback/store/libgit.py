"""All use of pygit2: deltas, merges, patches, similarity, repacking and refs. Imported only when needed."""

import errno
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import cast

from ..basics.errors import TakebackError
from ..system import process
from .objects import BLOB, COMMIT, TREE, load_fast_hash, object_id, tree_of


@contextmanager
def _no_certificates() -> Iterator[None]:
    """pygit2 loads them on import, which is slow, and fails if their setting is wrong. We need none."""
    before = dict(os.environ)
    os.environ.update(SSL_CERT_FILE=os.devnull, SSL_CERT_DIR=sys.prefix)
    try:
        yield
    finally:
        for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
            del os.environ[name]
        os.environ.update(before)


# pygit2's settings are the whole process's, so a host program keeps its own.
if process.is_ours:
    with _no_certificates():
        import pygit2
    for _level in ("PROGRAMDATA", "SYSTEM", "XDG", "GLOBAL"):  # the user's git setup must not shape patches
        pygit2.settings.search_path[pygit2.enums.ConfigLevel[_level]] = ""
    pygit2.settings.cache_max_size(8 << 20)
    pygit2.settings.mwindow_size = 4 << 20
    pygit2.settings.mwindow_mapped_limit = 16 << 20
else:
    try:
        import pygit2
    except Exception:
        with _no_certificates():
            import pygit2

_FAILURES = (KeyError, OSError, ValueError, pygit2.GitError)
_KINDS = {1: COMMIT, 2: TREE, 3: BLOB}
File = tuple[bytes, bytes, bytes]  # git's mode, a name and the content


class Packed:
    """A view of the packs. Each object is checked against its id."""

    def __init__(self, objects: str) -> None:
        self._objects = objects
        self._odb: pygit2.Odb | None = None

    def read(self, oid: bytes) -> bytes | None:
        try:
            if self._odb is None:
                odb = pygit2.Odb()
                odb.add_backend(pygit2.OdbBackendPack(self._objects), 1)
                self._odb = odb
                _let_libgit2_verify(False)
                load_fast_hash()
            kind, data = self._odb.read(pygit2.Oid(raw=oid))
            return data if object_id(_KINDS[kind], data) == oid else None
        except _FAILURES:
            return None


def _let_libgit2_verify(on: bool) -> None:
    """Its hash is several times slower than Python's."""
    if process.is_ours:
        pygit2.settings.enable_strict_hash_verification(on)


class _InMemory(pygit2.OdbBackend):
    """Lets libgit2 work where nothing is writable, as in a read-only sandbox."""

    def __init__(self) -> None:
        super().__init__()
        self._objects: dict[pygit2.Oid, tuple[int, bytes]] = {}

    def add(self, kind: bytes, data: bytes) -> pygit2.Oid:
        oid = pygit2.Oid(raw=object_id(kind, data))
        self._objects[oid] = pygit2.enums.ObjectType[kind.decode().upper()], data
        return oid

    def clear(self) -> None:
        self._objects.clear()

    def read_cb(self, oid: pygit2.Oid) -> tuple[int, bytes]:
        return self._objects[oid]

    def read_prefix_cb(self, prefix: str) -> tuple[int, bytes, pygit2.Oid]:
        oid = pygit2.Oid(hex=str(prefix))
        return *self._objects[oid], oid

    def read_header_cb(self, oid: pygit2.Oid) -> tuple[int, int]:
        return self._objects[oid][0], len(self._objects[oid][1])

    def exists_cb(self, oid: pygit2.Oid) -> bool:
        return oid in self._objects

    def refresh_cb(self) -> None:
        """Nothing is on disk."""


_scratches = threading.local()


def _scratch() -> tuple[_InMemory, pygit2.Repository]:
    """Empty. It is used again, because pygit2 never frees a backend that is written in Python."""
    if not hasattr(_scratches, "own"):
        memory, odb, repository = _InMemory(), pygit2.Odb(), pygit2.Repository()
        odb.add_backend(memory, 1)
        repository.set_odb(odb)
        _scratches.own = memory, repository
    memory, repository = _scratches.own
    memory.clear()
    return memory, repository


def _diff(old: Sequence[File], new: Sequence[File], with_binary: bool = False) -> pygit2.Diff:
    memory, repository = _scratch()
    trees = []
    for side in (old, new):
        rows = [(mode, name, memory.add(BLOB, data).raw) for mode, name, data in side]
        trees.append(repository[memory.add(TREE, tree_of(rows))].peel(pygit2.Tree))
    options = pygit2.enums.DiffOption
    return trees[0].diff_to_tree(trees[1], flags=options.SHOW_BINARY if with_binary else options.NORMAL)


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """A clean three-way merge of text, or None. No git setting has a say in it."""
    memory, repository = _scratch()
    sides = []
    for side in (base, ours, theirs):
        text = side.decode("latin-1").encode()  # pygit2 insists on UTF-8; this maps any bytes to it
        sides.append(pygit2.IndexEntry("file", memory.add(BLOB, text), pygit2.enums.FileMode.BLOB))
    result = repository.merge_file_from_index(sides[0], sides[1], sides[2])
    return (result.contents or "").encode("latin-1") if result.automergeable else None


def patches(old: Sequence[File], new: Sequence[File], with_binary: bool) -> list[pygit2.Patch]:
    return [patch for patch in _diff(old, new, with_binary) if patch]


def hunks(old: bytes, new: bytes, context: int) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """Each hunk's lines in the old and the new text, as slices."""

    def lines(start: int, count: int) -> tuple[int, int]:
        return (start - 1, start - 1 + count) if count else (start, start)

    as_git_does = pygit2.enums.DiffOption.INDENT_HEURISTIC | pygit2.enums.DiffOption.FORCE_TEXT
    found = pygit2.Patch.create_from(old, new, flag=as_git_does, context_lines=context).hunks
    return [(lines(one.old_start, one.old_lines), lines(one.new_start, one.new_lines)) for one in found]


def most_alike(old: dict[str, bytes], new: dict[str, bytes], percent: int = 70) -> dict[str, str]:
    """New name -> old name, for the contents that git would take for renamed. Ties go by order."""
    olds, news = list(old), list(new)
    try:
        diff = _diff(
            [(b"100644", b"old%09d" % number, old[name]) for number, name in enumerate(olds)],
            [(b"100644", b"new%09d" % number, new[name]) for number, name in enumerate(news)],
        )
        diff.find_similar(pygit2.enums.DiffFind.FIND_RENAMES, rename_threshold=percent, rename_limit=60_000)
    except _FAILURES:  # a host's git config is broken; without a rename, undo stops and asks
        return {}
    renamed = [delta for delta in diff.deltas if delta.status == pygit2.enums.DeltaStatus.RENAMED]
    return {news[int(one.new_file.path[3:])]: olds[int(one.old_file.path[3:])] for one in renamed}


def write_pack(objects: str, oids: Iterable[bytes], folder: str) -> None:
    """Pack these objects, with deltas, into `folder`. The caller has verified them."""
    _let_libgit2_verify(True)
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


def set_refs(folder: str, refs: Mapping[str, str], message: str) -> None:
    """A value is an id, `ref: NAME`, or "" to remove the ref. Their logs get the message."""
    try:
        flags = pygit2.enums.RepositoryOpenFlag
        repository = pygit2.Repository(folder, flags.NO_SEARCH | flags.BARE)
        repository.set_ident("takeback", "takeback@localhost")
        for name, value in refs.items():
            # Unlike `create_reference`, this takes names that are not UTF-8.
            with repository.transaction() as change:
                change.lock_ref(_raw(name))
                if value.startswith("ref: "):
                    change.set_symbolic_target(_raw(name), _raw(value[5:]), message=_raw(message))
                elif value:
                    change.set_target(_raw(name), value, message=_raw(message))
                elif repository.references.get(name):
                    change.remove(_raw(name))
        repository.free()
    except _FAILURES as error:
        raise TakebackError(f"The refs could not be written: {error}", "Nothing was changed.") from error


def _raw(text: str) -> str:
    """pygit2 passes bytes on as they are, though its types do not say so."""
    return cast(str, os.fsencode(text))


def config_settings(path: str, expand: Callable[[str], str]) -> list[tuple[str, str]] | None:
    """The settings in one of the user's git config files itself, in order. None if it is broken."""
    try:
        rest, own = _with_included(path), []
        while rest:
            own.append(rest.pop(0))
            if own[-1][0] == "include.path":  # libgit2 follows these, though not those with a condition
                included = _with_included(os.path.join(os.path.dirname(path), expand(own[-1][1])))
                rest = rest[len(included) :] if rest[: len(included)] == included else rest
    except _FAILURES:
        return None
    return own


def _with_included(path: str) -> list[tuple[str, str]]:
    entries = pygit2.Config(path) if os.path.isfile(path) else ()
    return [(one.name, "true" if one.raw_value is None else os.fsdecode(one.raw_value)) for one in entries]
