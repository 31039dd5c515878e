"""Copies versions into the pool. A copy is published only if its file was that version from start to end."""

from __future__ import annotations

import os
import time

from ..basics import MB, progress
from ..model import entries as e
from ..model import lists
from ..model.entries import Entry, size_and_time
from ..project import all_stores, lineage
from ..project.settings import takeback_home
from ..system import copying, files, host
from ..system.locks import Lock
from .coverage import Coverage
from .pool import DRAFTS, Pool
from .versions import LARGE, is_unchanged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..project import Project
    from .versions import Version

SMALL = 100_000
_FILES_AT_ONCE = 100  # that share the disk's round trips
_BYTES_A_SECOND = 2000 * MB  # no plain copy is faster


def in_order(versions: Sequence[Version]) -> list[Version]:
    """Output last, and otherwise the smallest first. A `.env` does not wait for a folder of tiny files."""

    def rank(version: Version) -> int:
        path, size = version[0], size_and_time(version[1])[0]
        is_first = size <= SMALL and ("/" not in path or "/.env" in path)
        return (1 << 60 if lists.is_output(*version) else 0) + (0 if is_first else size + 1)

    return sorted(versions, key=rank)


def shared_folder() -> str:
    """Holds a link to each copy of a dotfile or a protected file, so that one serves all projects."""
    return os.path.join(takeback_home(), "shared")


def spare_room(folder: str) -> int:
    """Copies leave a twentieth of the disk free, or 1 GB."""
    free, total = host.disk_space(files.nearest_existing(folder))
    return free - min(total // 20, 1000 * MB)


class Copier:
    def __init__(self, project: Project) -> None:
        self.added = 0  # bytes
        self.pool = Pool(project.store)
        self._project = project
        self._forgotten: list[str] | None = None
        self._unsynced: list[tuple[str, Version]] = []

    def may_copy(self, path: str, entry: Entry) -> bool:
        """What the user has said of another project's files holds here too."""
        settings = self._project.settings
        if not settings.wants_copies(of_ignored=entry.why == e.IGNORED):
            return False
        if not os.path.isabs(path) and entry.why in (e.IGNORED, e.TOO_LARGE):
            return True
        if self._forgotten is None:
            tips = [tip for store in all_stores() if (tip := store.readable_tip())]
            self._forgotten = [
                os.path.normpath(os.path.join(tip.root, one)) for tip in tips for one in tip.forgotten
            ]
        full = self._project.full(path)
        is_declined = settings.keep_ignored is False and self._is_ignored_there(full)
        return not is_declined and not any(files.contains(top, full) for top in self._forgotten)

    def _is_ignored_there(self, full: str) -> bool:
        root = next((one for one in lineage(os.path.dirname(full))[0] if os.path.lexists(f"{one}/.git")), "")
        inside = full[len(root) + 1 :].replace(os.sep, "/")
        if not root or ".git" in inside.split("/"):
            return False
        return (
            Coverage(root, self._project.settings, self._project.memo).why_skipped(inside, False) == e.IGNORED
        )

    def lacking(self, versions: Sequence[Version]) -> list[Version]:
        return [one for one in versions if not self.pool.has(one[1]) and self.may_copy(*one)]

    def copy(self, versions: Sequence[Version], deadline: float = float("inf")) -> list[Version]:
        """Returns those for which there was no time. One that has changed or finds no room is passed over."""
        late: list[Version] = []
        try:
            for count, version in enumerate(versions):
                progress.report("Making rescue copies", count, len(versions))
                if time.monotonic() > deadline:
                    return [*late, *versions[count:]]
                try:
                    self._copy(version, deadline)
                except TimeoutError:
                    late.append(version)
                except OSError:
                    continue
            return late
        finally:
            self._publish()

    def _copy(self, version: Version, deadline: float) -> None:
        entry = version[1]
        if self.pool.has(entry) or self._take_shared(entry):
            return
        if size_and_time(entry)[0] <= LARGE:
            self._draft(version, deadline)
            if len(self._unsynced) >= _FILES_AT_ONCE:
                self._publish()
            return
        lock = Lock(self.pool.place_for(entry, DRAFTS) + ".lock")  # another process may be at it
        while not lock.attempt():
            if time.monotonic() > deadline:
                raise TimeoutError
            time.sleep(0.02)
        try:
            if not self.pool.has(entry):
                self._draft(version, deadline)
                self._publish()
        finally:
            lock.release()

    def _draft(self, version: Version, deadline: float) -> None:
        path, entry = version
        full, size, draft = self._project.full(path), size_and_time(entry)[0], self.pool.new_draft()
        if is_unchanged(full, entry):
            if not copying.clone(full, draft):
                if size / _BYTES_A_SECOND > deadline - time.monotonic() and size > LARGE:
                    raise TimeoutError
                if size > SMALL and files.space_of(os.lstat(full)) > spare_room(draft):
                    return
                copying.copy_bytes(full, draft, deadline)
            if is_unchanged(full, entry):
                self._unsynced.append((draft, version))
                return
            host.remove(draft)
        raise BlockingIOError("It has changed")

    def back_up_busy_databases(self, versions: Sequence[Version]) -> None:
        """One that is written all the time never stays a version for long enough to be copied.

        This takes a later state, so it is right only while the agent waits for us.
        """
        by_database: dict[str, list[Version]] = {}
        for path, entry in versions:
            size = size_and_time(entry)[0]
            if path.endswith(e.SQLITE_ENDINGS) or (size and size % 512 == 0):  # it is made of whole pages
                by_database.setdefault(e.sqlite_base(path), []).append((path, entry))
        for database, members in by_database.items():
            if any(not is_unchanged(self._project.full(path), one) for path, one in self.lacking(members)):
                self._back_up(database, members)

    def _back_up(self, database: str, members: Sequence[Version]) -> None:
        from . import databases

        full, draft = self._project.full(database), self.pool.new_draft()
        if (
            database not in dict(members)
            or not databases.is_one(full)
            or files.size_of(full) > spare_room(draft)
        ):
            return
        try:
            databases.back_up(full, draft)
            self._unsynced.append((draft, (database, dict(members)[database])))
            self._publish()  # before the empty logs, which would make an older copy of it look whole
            for side in [one for one in members if one[0] != database]:
                files.write_durably(draft := self.pool.new_draft(), b"")
                self._unsynced.append((draft, side))
            self._publish()
        except OSError:
            host.remove(draft)

    def _take_shared(self, entry: Entry) -> bool:
        if entry.why not in (e.PROTECTED, e.OUTSIDE):
            return False
        if not copying.link(os.path.join(shared_folder(), entry.oid.hex()), draft := self.pool.new_draft()):
            return False
        self.pool.publish(draft, entry)
        return True

    def _publish(self) -> None:
        drafts, self._unsynced = self._unsynced, []
        try:
            for draft, _ in drafts:
                files.sync(draft)
            for draft, (_, entry) in drafts:
                self.pool.publish(draft, entry)
                self.added += size_and_time(entry)[0]
                if entry.why in (e.PROTECTED, e.OUTSIDE):
                    files.make_private_folder(shared_folder())
                    copying.link(self.pool.place_for(entry), os.path.join(shared_folder(), entry.oid.hex()))
            if drafts:
                self.pool.sync()
        except OSError:
            for draft, _ in drafts:
                host.remove(draft)
