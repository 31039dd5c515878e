"""The history up to this moment, loaded only as far back as a question needs."""

import os
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from ..basics.errors import DamagedStore, TakebackError, TooBig
from ..history.checkpoint import BEFORE, PROMPT, SAVE, Checkpoint
from ..history.choose import NeedOlder
from ..history.entries import FILE, FOLDER, Change, Entry, is_a
from ..history.timeline import Timeline, window
from ..parts.files import statcache
from ..parts.files.scan import mark_of
from ..parts.files.trees import Snapshots
from ..project.project import Project
from ..store import markers
from ..store.objects import BLOB
from ..store.writer import Preview
from .record import Capture, refuse_if_big

Answer = TypeVar("Answer")
_FIRST_WINDOW = 48
_MAX_MERGE = 16_000_000


class NoCheckpoints(TakebackError):
    pass


def no_checkpoints(project: Project) -> TakebackError:
    message = f"There are no checkpoints of {project.root} yet."
    if failed := [gap for gap in markers.failed_hooks(project.store) if gap["kind"] == PROMPT]:
        message += f" The first one failed ({failed[-1]['cause']}), so that turn was not covered."
    if aside := project.store.set_aside_stores():
        message += f" A damaged store was set aside as {aside[-1].repo}."
    try:
        refuse_if_big(project)
    except TooBig as error:
        return NoCheckpoints(f"{message}\n{error.message}", error.hint)
    return NoCheckpoints(
        message,
        "`takeback init` sets up your agents, `takeback save` takes one now, `takeback status` checks both.",
    )


class View:
    """Reads without the lock and writes nothing, unless it is given a `Writer`."""

    def __init__(self, project: Project, writer: Preview | None = None, listing: bool = False) -> None:
        """For a `listing` of a very large tree, the files are looked at only if they may hold a turn."""
        self.project = project
        self.tip = project.store.tip()
        if self.tip is None:
            raise no_checkpoints(project)
        self.objects = writer or Preview(project.store)
        self.snapshots = Snapshots(self.objects.read)
        self.capture = Capture(project, self.objects, self.tip)
        self.now = (
            self.capture.assume_unchanged()
            if listing and self._may_skip_scan(self.tip)
            else self.capture.take()
        )
        self.damage = ""  # why the history ends early, if it does
        self._older = project.store.walk(self.tip)
        self._loaded = [self.now]
        self._compare = cache(self.snapshots.changes)
        self._size = _FIRST_WINDOW
        self.timeline = self._load()

    def _may_skip_scan(self, tip: Checkpoint) -> bool:
        in_a_turn = any(session.get("open") or session.get("waiting") for session in tip.sessions.values())
        pending = in_a_turn or tip.kind in (SAVE, BEFORE) or self.capture.new.gaps or self.capture.new.watched
        return not pending and statcache.is_large(self.project.store) and os.path.isdir(self.project.root)

    def _load(self) -> Timeline:
        try:
            complete = window(self._older, self._loaded, self._size)
        except DamagedStore as error:
            complete, self.damage = True, error.detail
        return Timeline(self._loaded[::-1], self._compare, complete)

    def ask(self, question: Callable[[Timeline], Answer]) -> Answer:
        """Positions in the answer refer to `self.timeline` as it is afterwards."""
        while True:
            try:
                return question(self.timeline)
            except NeedOlder:
                self._size = 4 * len(self._loaded)
                self.timeline = self._load()
            except TakebackError:
                if self.damage:
                    raise DamagedStore(self.damage) from None
                raise

    def at(self, position: int) -> Checkpoint:
        return self.timeline.checkpoints[position]

    def not_covered_folders(self, paths: list[str]) -> list[str]:
        """Naming `config/` is not naming `config/.env`, unless that folder is itself ignored."""
        return [
            path
            for path in paths
            if path and not ((one := self.get(path)) and is_a(FOLDER, one) and not one.private)
        ]

    def last_touched(self, path: str) -> float:
        """When a path was last written or, going by its folder, removed."""
        full = self.project.full(path)
        while not os.path.lexists(full) and full != os.path.dirname(full):
            full = os.path.dirname(full)
        return os.lstat(full).st_mtime

    # The rest is what a Planner asks about the present.

    def get(self, path: str) -> Entry | None:
        return self.snapshots.get(self.now, path) if self.now.inode else None

    def children(self, path: str) -> dict[str, Entry]:
        return self.snapshots.children(self.get(path))

    def _small(self, oid: bytes) -> bytes | None:
        data = b""
        for chunk in self.objects.chunks(oid):
            data += chunk
            if len(data) > _MAX_MERGE or b"\0" in chunk:
                return None
        return data

    def merge(self, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
        from ..store.libgit import merge

        sides = [side for oid in (base, ours, theirs) if (side := self._small(oid)) is not None]
        merged = merge(*sides) if len(sides) == 3 else None
        return None if merged is None else self.objects.add(BLOB, merged)

    def mark(self, path: str) -> str:
        try:
            return mark_of(os.lstat(self.project.full(path)))
        except OSError:
            return ""

    def is_database(self, entry: Entry) -> bool:
        return next(self.objects.chunks(entry.oid), b"").startswith(b"SQLite format 3\0")

    def moved_to(self, change: Change) -> str | None:
        """Where a file went that has been renamed since this change, if that is beyond doubt."""
        assert change.after
        for span in range(self.timeline.now, 0, -1):
            later = self.timeline.changes(span)
            if any(other.path == change.path and other.after is None for other in later):
                added = {
                    c.path: c.after.oid
                    for c in later
                    if c.before is None and c.after and c.after.kind == FILE
                }
                moved = self.likeness_of(change.after.oid, added)
                now = self.get(moved) if moved else None
                return moved if now and now.kind == FILE and not now.private else None
        return None

    def likeness_of(self, oid: bytes, candidates: dict[str, bytes]) -> str | None:
        """The one candidate that has this content, or else the one that has most of its lines."""
        found = [path for path, other in candidates.items() if other == oid]
        if candidates and not found:
            lines = self._lines(oid)
            found = [path for path in list(candidates)[:50] if _alike(lines, self._lines(candidates[path]))]
        return found[0] if len(found) == 1 else None

    def _lines(self, oid: bytes) -> set[bytes]:
        return set((self._small(oid) or b"").splitlines())


def _alike(old: set[bytes], new: set[bytes]) -> bool:
    return len(old) > 4 and len(old & new) > 0.7 * len(old | new)
