"""The folder of rescue copies: one subfolder for each call or restore, named after its time."""

from __future__ import annotations

import os
import time

from ...basics import DAY
from ...model.entries import FILE, FOLDER, LINK, RESCUE, Change, Entry, skipped
from ...store.objects import BLOB, object_id
from ...system import copying, files, host
from .versions import READ_WHOLE, version_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Iterator

    from ...store.repo import Store

LIFETIME = 7 * DAY
_SET_ASIDE = "-restore"


def new_batch(by_a_restore: bool = False) -> str:
    name = f"{time.time():.3f}-{os.urandom(3).hex()}"
    return name + _SET_ASIDE if by_a_restore else name


def time_of(batch: str) -> float:
    try:
        return float(batch.partition("-")[0])
    except ValueError:
        return 0.0


class Vault:
    def __init__(self, store: Store) -> None:
        self.folder = store.rescue

    def path_of(self, name: str) -> str:
        return os.path.join(self.folder, *name.split("/"))

    def keep(self, full: str, entry: Entry, name: str, may_link: bool, deadline: float) -> Entry:
        """`entry`, with the name of its copy. Raises OSError, and leaves nothing, if it cannot be kept."""
        if entry.kind == FOLDER:
            return entry
        kept = self.path_of(name)
        files.make_private_folder(os.path.dirname(kept))
        if entry.kind == LINK:
            files.write_durably(kept, os.fsencode(os.readlink(full)))
        elif not (may_link and os.lstat(full).st_nlink == 1 and copying.link(full, kept)):
            copying.copy(full, kept, deadline)
        return Entry(entry.kind, entry.mode, entry.oid, identity=name)

    def holds(self, entry: Entry) -> bool:
        """Whether the copy is still that version. A link may have been written through since."""
        try:
            return entry.kind == FOLDER or (
                bool(entry.identity) and version_of(self.path_of(entry.identity)) == entry.oid
            )
        except OSError:
            return False

    def chunks(self, entry: Entry) -> Iterator[bytes]:
        with open(self.path_of(entry.identity), "rb") as file:
            while chunk := file.read(READ_WHOLE):
                yield chunk

    def small_text(self, entry: Entry, original: str) -> bytes | None:
        for path in (self.path_of(entry.identity), original):
            is_small = os.path.isfile(path) and os.path.getsize(path) <= READ_WHOLE
            if is_small and object_id(BLOB, data := files.read_optional(path)) == entry.oid:
                return data
        return b"" if entry.kind == FOLDER else None

    def detach(self, entry: Entry, deadline: float) -> None:
        """A link is no copy while its file lives on under another name."""
        kept = self.path_of(entry.identity)
        if entry.kind == FILE and entry.identity and os.lstat(kept).st_nlink > 1:
            copying.copy(kept, f"{kept}.copy", deadline)
            host.replace(f"{kept}.copy", kept)

    def drop(self, entries: Iterable[Entry | None]) -> None:
        paths = [self.path_of(entry.identity) for entry in entries if entry and entry.identity]
        for path in paths:
            host.remove(path)
        for folder in {os.path.dirname(path) for path in paths}:
            if not files.listing(folder):
                files.remove_tree(folder)

    def as_they_stand(self, changes: list[Change]) -> list[Change]:
        """Once a copy has expired, its change is one like any other to a file with no copy."""
        batches, found = set(files.listing(self.folder)), []
        copied = [one.before for one in changes if one.before and one.before.identity]
        gone = {entry.identity for entry in copied if entry.identity.partition("/")[0] not in batches}
        for change in changes:
            has_expired = change.before and change.before.identity in gone
            # Such a file may have been moved here, and edited. It is now the only one, so it must not go.
            is_the_last = gone and not change.before and change.after and change.after.kind != FOLDER
            if has_expired or is_the_last:
                after = change.after and skipped("expired", "after")
                change = Change(change.path, skipped("expired", "before"), after, RESCUE, change.late_for)
            found.append(change)
        return found

    def size(self) -> int:
        return files.size_below(self.folder, on_disk=True)

    def remove(self, batch: str) -> int:
        """Returns the bytes that it held."""
        size = files.size_below(self.path_of(batch), on_disk=True)
        files.remove_tree(self.path_of(batch))
        return size

    def least_needed_first(self) -> list[str]:
        """The oldest first. What a restore set aside may be the user's own work, so it goes last."""
        return sorted(files.listing(self.folder), key=lambda name: name.endswith(_SET_ASIDE))

    def fit(self, cap: int, busy: Collection[str]) -> None:
        excess = self.size() - cap
        for batch in self.least_needed_first():
            if excess > 0 and batch not in busy:
                excess -= self.remove(batch)

    def relieve_the_disk(self) -> None:
        for batch in self.least_needed_first():
            if files.free_space_if_low(self.folder) is not None:
                self.remove(batch)
