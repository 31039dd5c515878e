"""The files as they are now, as a plan needs to know them."""

import os
from collections.abc import Sequence

from ..history.records import Checkpoint
from ..model.entries import FILE, FOLDER, Entry
from ..project import Project
from ..snapshot.trees import Trees
from ..store.writer import Preview
from ..system import files

# A larger version is never compared. That takes about ten times its bytes, and 300 more for each line.
MAX_BYTES, MAX_LINES = 16_000_000, 500_000
LIMIT = f"{MAX_BYTES // 1_000_000} MB or {MAX_LINES:,} lines"


class Present:
    def __init__(self, project: Project, objects: Preview, trees: Trees, now: Checkpoint) -> None:
        self.project = project
        self.objects = objects
        self.trees = trees
        self._now = now

    def get(self, path: str) -> Entry | None:
        return self.trees.get(self._now, path) if self._now.inode else None

    def content(self, oid: bytes, limit: int = MAX_BYTES) -> bytes | None:
        """None if it is too large to compare."""
        data = self.objects.read_up_to(oid, limit)
        return None if data is None or data.count(b"\n") > MAX_LINES else data

    def text(self, oid: bytes) -> bytes | None:
        """The content, if it is text that is small enough to compare."""
        data = self.content(oid)
        return None if data is None or b"\0" in data else data

    def is_binary(self, entry: Entry | None) -> bool:
        return b"\0" in self._start(entry)[:8000]  # as git tells

    def is_database(self, entry: Entry | None) -> bool:
        return self._start(entry).startswith(b"SQLite format 3\0")

    def _start(self, entry: Entry | None) -> bytes:
        return next(self.objects.chunks(entry.oid), b"") if entry and entry.kind == FILE else b""

    def not_covered_folders(self, paths: Sequence[str]) -> tuple[str, ...]:
        """Naming `config/` is not naming `config/.env`, unless that folder is itself ignored."""
        covered = [path for path in paths if (it := self.get(path)) and it.kind == FOLDER and not it.private]
        return tuple(set(paths) - {"", *covered})

    def size_on_disk(self, path: str) -> int:
        return files.size_of(self.project.full(path))

    def last_touched(self, path: str) -> float:
        """When a path was last written or, going by its folder, removed."""
        return os.lstat(files.nearest_existing(self.project.full(path))).st_mtime
