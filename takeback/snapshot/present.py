"""The files as they are now, as a plan needs to know them."""

import os
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from ..model import entries as e
from ..model.entries import FILE, FOLDER, SKIPPED, Entry
from ..model.records import Checkpoint
from ..project import Project
from ..store.writer import Preview
from ..system import files, host
from . import versions
from .copier import Copier
from .leftout import noted
from .pool import Pool
from .trees import Trees

# A larger version is never compared. That takes about ten times its bytes, and 300 more for each line.
MAX_BYTES, MAX_LINES = 16_000_000, 500_000
LIMIT = f"{MAX_BYTES // 1_000_000} MB or {MAX_LINES:,} lines"


class Present:
    def __init__(
        self, project: Project, objects: Preview, trees: Trees, now: Checkpoint, watched: Collection[str] = ()
    ) -> None:
        """`watched` are paths in the project that no scan looks at. The disk is asked about those."""
        self.project = project
        self.objects = objects
        self.trees = trees
        self.pool = Pool(project.store)
        self._now = now
        self._watched = {*watched, *(folder for path in watched for folder in e.parents(path))}
        self._versions = versions.Versions(self.pool, project.disk().keeps_inodes)
        self._looked: dict[str, Entry | None] = {}

    def watching(self, paths: Collection[str]) -> "Present":
        return Present(self.project, self.objects, self.trees, self._now, paths)

    def get(self, path: str) -> Entry | None:
        if self.is_unscanned(path):
            if path not in self._looked:
                self._looked[path] = self._look(self.project.full(path))
            return self._looked[path]
        return self.trees.get(self._now, path) if self._now.inode else None

    def is_unscanned(self, path: str) -> bool:
        if os.path.isabs(path) or self._now.rescue_only:
            return True
        is_watched = path in self._watched or e.sqlite_base(path) in self._watched
        return is_watched and e.is_a(SKIPPED, self.trees.get(self._now, path))

    def _look(self, full: str) -> Entry | None:
        try:
            info = os.lstat(full)
            beside = files.listing(os.path.dirname(full)) if full.endswith(e.SQLITE_ENDINGS) else ()
            if files.is_behind_a_link(full) or versions.is_passing(os.path.basename(full), info, beside):
                return None
            if not (host.is_folder(info) or stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode)):
                return noted(e.SPECIAL, full, info)
            return self._versions.of(full, info, e.MENTIONED, None)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            return e.skipped(e.UNREADABLE)

    def children(self, path: str) -> dict[str, Entry]:
        if not self.is_unscanned(path) or not e.is_a(FOLDER, self.get(path)):
            return self.trees.children(self.get(path))
        try:
            names = os.listdir(self.project.full(path))
        except OSError:
            return {"": e.skipped(e.UNREADABLE)}
        return {name: one for name in names if (one := self._look(self.project.full(e.join(path, name))))}

    def holds(self, path: str, entry: Entry | None) -> bool:
        """Whether a path has this content now. A private version may go by several names."""
        now = self.get(path)
        if not (now and entry and now.kind == entry.kind == FILE) or now.oid == entry.oid:
            return bool(now and entry and e.same(now.with_mode(entry.mode), entry)) or now is entry
        if not (now.private or entry.private):
            return False
        with suppress(OSError):
            return self._holds_file(self.project.full(path), entry)
        return False

    def _holds_file(self, full: str, entry: Entry) -> bool:
        if entry.is_of_an_older_format:
            from . import older

            return older.is_at(entry, full)
        if entry.content == "stored":
            return files.are_equal(full, self.chunks(entry))
        info, (size, written) = os.lstat(full), e.size_and_time(entry)
        if info.st_size != size or not self.pool.has(entry):
            return (info.st_size, info.st_mtime_ns) == (size, written)
        return files.are_equal(full, self.chunks(entry))

    @cached_property
    def _copier(self) -> Copier:
        return Copier(self.project)

    def may_set_aside(self, path: str) -> bool:
        """Whether the user allows the copy that removing or overwriting it takes."""
        now = self.get(path)
        return not now or now.kind != FILE or not now.private or self._copier.may_copy(path, now)

    def chunks(self, entry: Entry) -> Iterator[bytes]:
        return self.objects.chunks(entry.oid) if entry.content == "stored" else self.pool.chunks(entry)

    def content(self, oid: bytes, limit: int = MAX_BYTES) -> bytes | None:
        """None if it is too large to compare."""
        data = self.objects.read_up_to(oid, limit)
        return None if data is None or data.count(b"\n") > MAX_LINES else data

    def text(self, oid: bytes) -> bytes | None:
        """The content, if it is text that is small enough to compare."""
        data = self.content(oid)
        return None if data is None or b"\0" in data else data

    def source_of(self, path: str, entry: Entry) -> Iterator[bytes] | None:
        """Of any version, from its copy or from the file itself. None if it cannot be had."""
        if entry.content != "unknown" and self.pool.has(entry):
            return self.chunks(entry)
        is_there = entry.kind == FILE and self.holds(path, entry)
        return files.chunks(self.project.full(path)) if is_there else None

    def bytes_of(self, path: str, entry: Entry, limit: int = MAX_BYTES) -> bytes | None:
        """As `content`, for private versions too."""
        if entry.content == "stored":
            return self.content(entry.oid, limit)
        data = b""
        for chunk in (source := self.source_of(path, entry)) or ():
            if len(data := data + chunk) > limit:
                return None
        return None if source is None or data.count(b"\n") > MAX_LINES else data

    def is_binary(self, entry: Entry | None) -> bool:
        return b"\0" in self._start(entry)[:8000]  # as git tells

    def is_database(self, entry: Entry | None) -> bool:
        return self._start(entry).startswith(b"SQLite format 3\0")

    def _start(self, entry: Entry | None) -> bytes:
        can_be_read = entry and entry.kind == FILE and self.pool.has(entry)
        return next(self.chunks(entry), b"") if entry and can_be_read else b""

    def not_covered_folders(self, paths: Sequence[str]) -> tuple[str, ...]:
        """Naming `config/` is not naming `config/.env`, unless that folder is itself ignored."""
        covered = [path for path in paths if (it := self.get(path)) and it.kind == FOLDER and not it.private]
        return tuple(set(paths) - {"", *covered})

    def size_on_disk(self, path: str) -> int:
        return files.size_of(self.project.full(path))

    def last_touched(self, path: str) -> float:
        """When a path was last written or, going by its folder, removed."""
        return os.lstat(files.nearest_existing(self.project.full(path))).st_mtime
