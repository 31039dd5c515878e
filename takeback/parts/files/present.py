"""The files as they are now, as a plan needs to know them."""

import os
from collections.abc import Sequence

from ...history.entries import FILE, FOLDER, Entry
from ...history.records import Checkpoint
from ...project import Project
from ...store.writer import Preview
from ...system import files
from .trees import Trees

_MAX_TEXT = 16_000_000


class Present:
    def __init__(self, project: Project, objects: Preview, trees: Trees, now: Checkpoint) -> None:
        self.project = project
        self.objects = objects
        self.trees = trees
        self._now = now

    def get(self, path: str) -> Entry | None:
        return self.trees.get(self._now, path) if self._now.inode else None

    def text(self, oid: bytes) -> bytes | None:
        """The content, if it is text that is small enough to merge."""
        data = self.objects.read_up_to(oid, _MAX_TEXT)
        return None if data is None or b"\0" in data else data

    def is_database(self, entry: Entry | None) -> bool:
        start = next(self.objects.chunks(entry.oid), b"") if entry and entry.kind == FILE else b""
        return start.startswith(b"SQLite format 3\0")

    def not_covered_folders(self, paths: Sequence[str]) -> tuple[str, ...]:
        """Naming `config/` is not naming `config/.env`, unless that folder is itself ignored."""
        covered = [path for path in paths if (it := self.get(path)) and it.kind == FOLDER and not it.private]
        return tuple(set(paths) - {"", *covered})

    def size_on_disk(self, path: str) -> int:
        return files.size_of(self.project.full(path))

    def last_touched(self, path: str) -> float:
        """When a path was last written or, going by its folder, removed."""
        return os.lstat(files.nearest_existing(self.project.full(path))).st_mtime
