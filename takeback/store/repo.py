"""One project's bare repository: where things lie, reading objects, and appending a checkpoint."""

from __future__ import annotations

import errno
import os
import time

from ..basics.errors import CleanedMeanwhile, DamagedStore, TakebackError
from ..basics.record import replace
from ..system import files, host
from ..system.locks import Lock
from . import codec, objects, packs
from .objects import COMMIT, TREE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from ..model.records import Checkpoint
    from .libgit import Packed
    from .objects import Row

FORMAT = 3
BRANCH = "refs/heads/main"
BISECT_LOCK = "bisect.lock"
# A project's .gitmodules and .gitattributes are only files to us, however odd they are.
_FSCK_EXEMPT = [
    *(f"gitmodules{check}" for check in ("Blob", "Large", "Name", "Path", "Symlink", "Update", "Url")),
    *(f"gitattributes{check}" for check in ("Blob", "Large", "LineLength")),
]
_FSCK = "[fsck]\n" + "".join(f"\t{check} = ignore\n" for check in _FSCK_EXEMPT)
_CONFIG = (
    f"[core]\n\trepositoryformatversion = 0\n\tbare = true\n[takeback]\n\tformat = {FORMAT}\n"
    f"[gc]\n\tauto = 0\n{_FSCK}"
)


class Store:
    def __init__(self, folder: str, name: str = "store.git") -> None:
        self.folder = folder
        self.repo = os.path.join(folder, name)
        self.objects = os.path.join(self.repo, "objects")
        self.cache = os.path.join(folder, "cache")
        self.rescue = os.path.join(folder, "rescue")
        self.git = os.path.join(folder, "git")
        self._quick: packs.QuickReader | None = None
        self._packed: Packed | None = None
        self._edition: bytes | None = None  # of the history, when its tip was last read

    def exists(self) -> bool:
        return os.path.isdir(self.repo)

    def size(self) -> int:
        """Without the rescue copies, which have a cap of their own, and the files that git has too."""
        return files.size_below(self.folder, alone=True) - files.size_below(self.rescue, alone=True)

    def lock(self, name: str = "lock", patience: float = 120) -> Lock:
        return Lock(os.path.join(self.folder, name), patience)

    def create(self) -> None:
        draft = files.temporary_in(self.folder)
        for folder in ("objects/pack", "refs/heads"):
            files.make_private_folder(os.path.join(draft, *folder.split("/")))
        files.write_durably(os.path.join(draft, "config"), _CONFIG.encode())
        files.write_durably(os.path.join(draft, "HEAD"), f"ref: {BRANCH}\n".encode())
        self.drop_caches()
        os.rename(draft, self.repo)
        host.sync_folder(self.folder)
        host.sync_folder(os.path.dirname(self.folder))

    def _read_file(self, name: str) -> bytes:
        return files.read(os.path.join(self.repo, name))

    def _format(self) -> int:
        rest = b"".join(self._read_file("config").split()).partition(b"[takeback]format=")[2]
        digits = rest[: len(rest) - len(rest.lstrip(b"0123456789"))]
        if not digits or not self._read_file("HEAD") or not os.path.isdir(self.objects):
            raise DamagedStore("its config, HEAD or objects are missing")
        if int(digits) > FORMAT:
            message = f"This project's checkpoints are in store format {int(digits)}, from a newer takeback."
            raise TakebackError(message, "Upgrade takeback. Nothing was changed.")
        return int(digits)

    def upgrade(self) -> None:
        """With the lock held. Older commits stay as they are, so one rename is the whole upgrade."""
        if self._format() < FORMAT:
            import re

            config = self._read_file("config")
            config = re.sub(rb"(\[takeback\]\s*format\s*=\s*)\d+", rb"\g<1>%d" % FORMAT, config)
            files.write_durably(os.path.join(self.repo, "config"), config + _FSCK.encode(), self.folder)

    def chunks(self, oid: bytes) -> Iterator[bytes]:
        try:
            yield from objects.read_loose(self.objects, oid) if (data := self._whole(oid)) is None else [data]
        except FileNotFoundError:
            yield self._read_packed(oid)

    def _whole(self, oid: bytes) -> bytes | None:
        """None for an object that has to be streamed."""
        try:
            return objects.read_small(self.objects, oid)
        except FileNotFoundError:
            return self._read_packed(oid)

    def expect_many_reads(self) -> None:
        """Load what is slow to import and faster from then on."""
        objects.load_fast_hash()
        self._through_libgit()

    def _through_libgit(self) -> Packed:
        if not self._packed:
            from .libgit import Packed

            self._packed = Packed(self.objects)
        return self._packed

    def _from_packs(self, oid: bytes) -> bytes | None:
        self._quick = self._quick or packs.QuickReader(self.objects)
        data = None if self._packed else self._quick.read(oid)
        return self._through_libgit().read(oid) if data is None else data

    def _read_packed(self, oid: bytes) -> bytes:
        if (data := self._from_packs(oid)) is not None:
            return data
        self.close()  # a clean-up may just have moved it to another pack
        if (data := self._from_packs(oid)) is not None:
            return data
        if self._edition not in (None, self._present_edition()):
            raise CleanedMeanwhile
        # libgit2 fails alike on a pack that is corrupt and on one that it could not read this time.
        if any(oid in packs.ids_in(pack) and packs.is_whole(pack) for pack in packs.pack_names(self.objects)):
            raise OSError(errno.EIO, "A sound pack could not be read", self.objects)
        raise DamagedStore(f"object {oid.hex()[:10]} is missing or corrupt")

    def read(self, oid: bytes) -> bytes:
        return b"".join(self.chunks(oid)) if (data := self._whole(oid)) is None else data

    def verify(self, oid: bytes) -> None:
        for _ in self.chunks(oid):
            pass

    def close(self) -> None:
        """Let go of the packs: Windows cannot delete a mapped file, and a handle remembers old ones."""
        self._quick = self._packed = None

    def tip_id(self) -> bytes:
        ref = self._read_file(BRANCH)
        if not ref and not os.path.exists(os.path.join(self.repo, BRANCH)):
            before, found, _ = self._read_file("packed-refs").partition(f" {BRANCH}\n".encode())
            if found:  # somebody has run `git gc` here
                ref = before[-40:]
            elif os.path.exists(self.cache_path("scan")) or self.oldest_kept():
                raise DamagedStore("the pointer to its newest checkpoint is gone")
            else:
                return b""
        try:
            (oid,) = [bytes.fromhex(word.decode()) for word in ref.split() if len(word) == 40]
        except ValueError:
            raise DamagedStore("the pointer to its newest checkpoint is unreadable") from None
        return oid

    def checkpoint(self, commit: bytes) -> Checkpoint:
        try:
            return codec.from_commit(commit, self.read(commit))
        except ValueError:
            raise DamagedStore(f"commit {commit.hex()[:10]} is not a checkpoint") from None

    def tip(self) -> Checkpoint | None:
        try:
            os.stat(self.repo)  # a store that we may not look at is not a missing one
        except (FileNotFoundError, NotADirectoryError):
            return None
        self._format()
        self._edition = self._present_edition()
        commit = self.tip_id()
        return self.checkpoint(commit) if commit else None

    def _present_edition(self) -> bytes:
        """It changes whenever history is cut or rewritten, before any object goes."""
        try:
            return files.read(self.cache_path("edition"))
        except OSError:
            return b""

    def readable_tip(self) -> Checkpoint | None:
        try:
            return self.tip()
        except (TakebackError, OSError):
            return None

    def oldest_kept(self) -> list[str]:
        return self._read_file("shallow").decode("ascii", "replace").split()

    def drop_gits_indexes(self) -> None:
        """What `git gc` leaves here names commits and packs, and `git fsck` fails once they are gone."""
        host.remove(os.path.join(self.objects, "pack", "multi-pack-index"))
        host.remove(os.path.join(self.objects, "info", "commit-graph"))
        files.remove_tree(os.path.join(self.objects, "info", "commit-graphs"))
        if os.path.exists(os.path.join(self.repo, BRANCH)):
            host.remove(os.path.join(self.repo, "packed-refs"))

    def cut_at(self, commit: bytes | None) -> None:
        """Make history end at this commit, or at its true beginning."""
        shallow = os.path.join(self.repo, "shallow")
        if commit:
            files.write_durably(shallow, commit.hex().encode() + b"\n", self.folder)
        else:
            host.remove(shallow)
        files.save_cache(self.cache_path("edition"), os.urandom(8))
        self._edition = self._present_edition()

    def walk(self, newest: Checkpoint | None) -> Iterator[Checkpoint]:
        ends = self.oldest_kept()
        while newest:
            yield newest
            if not newest.parent or newest.commit.hex() in ends:
                return
            try:
                newest = self.checkpoint(newest.parent)
            except (DamagedStore, CleanedMeanwhile):
                if self.oldest_kept() == ends:
                    raise
                return  # a clean-up cut the history while we read it

    def append(
        self,
        checkpoint: Checkpoint,
        others: Sequence[Row] = (),
        along: Sequence[tuple[bytes, bytes]] = (),
        last_tree: bytes = b"",
    ) -> Checkpoint:
        """Write the commit, then point to it. All in its tree must be on disk, or be written `along`."""
        self.upgrade()
        root = codec.root_tree(checkpoint, others)
        tree = objects.object_id(TREE, root)
        along = along if tree == last_tree else [*along, (TREE, root)]
        commit = self.write_loose([*along, (COMMIT, codec.to_commit(checkpoint, tree))])[-1]
        path = os.path.join(self.repo, *BRANCH.split("/"))
        files.make_private_folder(os.path.dirname(path))
        files.write_durably(path, commit.hex().encode() + b"\n", self.folder)
        return replace(checkpoint, commit=commit, tree=tree)

    def write_loose(self, wanted: Sequence[tuple[bytes, bytes]]) -> list[bytes]:
        """Each is a kind and a content."""
        oids = objects.write_loose(self.objects, [(kind, len(data), [data]) for kind, data in wanted])
        self.sync_loose(oids)
        return oids

    def sync_loose(self, oids: list[bytes]) -> None:
        for folder in {os.path.dirname(objects.loose_path(self.objects, oid)) for oid in oids}:
            host.sync_folder(folder)
        if oids:
            host.sync_folder(self.objects)

    def cache_path(self, name: str) -> str:
        return os.path.join(self.cache, name)

    def caches(self, prefix: str = "") -> list[str]:
        names = files.listing(self.cache) if os.access(self.cache, os.R_OK | os.X_OK) else []
        return [self.cache_path(name) for name in names if name.startswith(prefix)]

    def drop_caches(self, prefix: str = "") -> None:
        for path in self.caches(prefix):
            host.remove(path)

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
        names = files.listing(self.folder)
        return [Store(self.folder, name) for name in names if name.startswith("damaged-")]
