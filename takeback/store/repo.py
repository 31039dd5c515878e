"""One project's bare repository: where things lie, reading objects, and appending a checkpoint."""

from __future__ import annotations

import os
import time

from .. import system
from ..basics.errors import DamagedStore, TakebackError
from ..history.checkpoint import Checkpoint
from ..system import files
from . import objects, packs
from .objects import COMMIT, TREE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .libgit import Packed

FORMAT = 1
BRANCH = "refs/heads/main"
_FSCK_EXEMPT = ("Blob", "Large", "Name", "Path", "Symlink", "Update", "Url")
_CONFIG = (
    f"[core]\n\trepositoryformatversion = 0\n\tbare = true\n[takeback]\n\tformat = {FORMAT}\n"
    "[gc]\n\tauto = 0\n"
    # A project's .gitmodules is only a file to us, however odd it is.
    "[fsck]\n" + "".join(f"\tgitmodules{check} = ignore\n" for check in _FSCK_EXEMPT)
)


class Store:
    def __init__(self, folder: str, name: str = "store.git") -> None:
        self.folder = folder
        self.repo = os.path.join(folder, name)
        self.objects = os.path.join(self.repo, "objects")
        self.cache = os.path.join(folder, "cache")
        self._plain: packs.PlainReader | None = None
        self._packed: Packed | None = None

    def exists(self) -> bool:
        return os.path.isdir(self.repo)

    def lock(self, name: str = "lock", patience: float = 120) -> files.Lock:
        return files.Lock(os.path.join(self.folder, name), patience)

    def create(self) -> None:
        draft = os.path.join(self.folder, files.TEMP_PREFIX + os.urandom(8).hex())
        for folder in ("objects/pack", "refs/heads"):
            files.make_private_folder(os.path.join(draft, *folder.split("/")))
        files.write_durably(os.path.join(draft, "config"), _CONFIG.encode())
        files.write_durably(os.path.join(draft, "HEAD"), f"ref: {BRANCH}\n".encode())
        self.drop_caches()
        os.rename(draft, self.repo)
        system.sync_folder(self.folder)
        system.sync_folder(os.path.dirname(self.folder))

    def check_format(self) -> None:
        with_spaces = self._read_file("config") or b""
        lines = b"".join(with_spaces.split()).partition(b"[takeback]format=")[2].partition(b"[")[0]
        digits = lines[: len(lines) - len(lines.lstrip(b"0123456789"))]
        if not digits or not self._read_file("HEAD") or not os.path.isdir(self.objects):
            raise DamagedStore("its config, HEAD or objects are missing")
        if int(digits) > FORMAT:
            raise TakebackError(
                f"This project's checkpoints are in store format {int(digits)}, from a newer takeback. "
                f"This version reads format {FORMAT}.",
                "Upgrade takeback. Nothing was changed.",
            )

    def _read_file(self, name: str) -> bytes | None:
        """Only a missing file gives None: one that we may not read is not a sign of damage."""
        try:
            with open(os.path.join(self.repo, name), "rb") as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def chunks(self, oid: bytes) -> Iterator[bytes]:
        try:
            yield from objects.read_loose(self.objects, oid)
        except FileNotFoundError:
            yield self._read_packed(oid)

    def _read_packed(self, oid: bytes) -> bytes:
        self._plain = self._plain or packs.PlainReader(self.objects)
        data = self._plain.read(oid)
        if data is None:
            from .libgit import Packed

            self._packed = self._packed or Packed(self.objects)
            data = self._packed.read(oid)
        return data

    def read(self, oid: bytes) -> bytes:
        return b"".join(self.chunks(oid))

    def verify(self, oid: bytes) -> None:
        for _ in self.chunks(oid):
            pass

    def close(self) -> None:
        """Let go of the packs: Windows cannot delete a mapped file, and a handle remembers old ones."""
        self._plain = self._packed = None

    def tip_id(self) -> bytes:
        ref = self._read_file(BRANCH)
        if ref is None:  # somebody may have run `git gc` here
            packed = (self._read_file("packed-refs") or b"").partition(f" {BRANCH}\n".encode())
            ref = packed[0][-40:] if packed[1] else None
        if ref is None:
            if any(os.path.exists(path) for path in (self.cache_path("scan"), self._shallow_path)):
                raise DamagedStore("the pointer to its newest checkpoint is gone")
            return b""
        try:
            (oid,) = [bytes.fromhex(word.decode()) for word in ref.split() if len(word) == 40]
        except ValueError:
            raise DamagedStore("the pointer to its newest checkpoint is unreadable") from None
        return oid

    def checkpoint(self, commit: bytes) -> Checkpoint:
        try:
            return Checkpoint.from_commit(commit, self.read(commit))
        except ValueError:
            raise DamagedStore(f"commit {commit.hex()[:10]} is not a checkpoint") from None

    def tip(self) -> Checkpoint | None:
        if not self.exists():
            return None
        self.check_format()
        commit = self.tip_id()
        return self.checkpoint(commit) if commit else None

    @property
    def _shallow_path(self) -> str:
        return os.path.join(self.repo, "shallow")

    def oldest_kept(self) -> list[str]:
        return files.read(self._shallow_path).decode("ascii", "replace").split()

    def cut_at(self, commit: bytes | None) -> None:
        """Make history end at this commit, or at its true beginning."""
        if commit:
            files.write_durably(self._shallow_path, commit.hex().encode() + b"\n", self.folder)
        else:
            system.remove(self._shallow_path)

    def walk(self, newest: Checkpoint | None) -> Iterator[Checkpoint]:
        ends = self.oldest_kept()
        while newest:
            yield newest
            if not newest.parent or newest.commit.hex() in ends:
                return
            try:
                newest = self.checkpoint(newest.parent)
            except DamagedStore:
                if self.oldest_kept() == ends:
                    raise
                return  # a clean-up cut the history while we read it

    def append(self, checkpoint: Checkpoint) -> None:
        """Write the commit, then point to it. What it refers to must be on disk already."""
        self.write_commit(checkpoint)
        self.point_to(checkpoint.commit)

    def write_commit(self, checkpoint: Checkpoint) -> None:
        tree = checkpoint.tree()
        data = checkpoint.to_commit(objects.object_id(TREE, tree))
        written = [objects.write_loose(self.objects, TREE, len(tree), [tree])]
        checkpoint.commit = objects.write_loose(self.objects, COMMIT, len(data), [data])
        self.sync_loose([*written, checkpoint.commit])

    def sync_loose(self, oids: list[bytes]) -> None:
        for folder in {os.path.dirname(objects.loose_path(self.objects, oid)) for oid in oids}:
            system.sync_folder(folder)
        if oids:
            system.sync_folder(self.objects)

    def point_to(self, commit: bytes) -> None:
        path = os.path.join(self.repo, *BRANCH.split("/"))
        files.make_private_folder(os.path.dirname(path))
        files.write_durably(path, commit.hex().encode() + b"\n", self.folder)

    def cache_path(self, name: str) -> str:
        return os.path.join(self.cache, name)

    def drop_caches(self, prefix: str = "") -> None:
        for name in files.listing(self.cache):
            if name.startswith(prefix):
                system.remove(self.cache_path(name))

    def pack_sizes(self) -> dict[str, tuple[int, int]]:
        found = {}
        for pack in packs.pack_names(self.objects):
            for path in (pack + ".pack", pack + ".idx"):
                try:
                    info = os.stat(path)
                    found[os.path.basename(path)] = (info.st_size, info.st_mtime_ns)
                except FileNotFoundError:
                    pass
        return found

    def remember_packs(self) -> None:
        files.save_cache(self.cache_path("packs"), self.pack_sizes())

    def packs_were_touched(self) -> bool:
        """Packs never change, so one that did is a cheap early sign of damage."""
        known = files.load_cache(self.cache_path("packs")) or {}
        return not known.items() <= self.pack_sizes().items()

    def set_aside(self) -> str:
        """Move a damaged repository out of the way. It is never deleted."""
        self.close()
        name = time.strftime("damaged-%Y%m%d-%H%M%S-") + os.urandom(2).hex() + ".git"
        os.rename(self.repo, os.path.join(self.folder, name))
        self.drop_caches()
        return os.path.join(self.folder, name)

    def set_aside_stores(self) -> list[Store]:
        return [
            Store(self.folder, name) for name in files.listing(self.folder) if name.startswith("damaged-")
        ]
