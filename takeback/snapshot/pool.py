"""The folder of rescue copies. Each is a plain file, named after the version that it holds."""

from __future__ import annotations

import os

from ..basics import DAY
from ..model.entries import FILE, LINK, Entry, size_and_time
from ..store import markers
from ..system import copying, files, host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..store.repo import Store

WORKER_LOCK = "copy.lock"
LIFETIME = 7 * DAY  # of an old version
COPIES, LINKS, DRAFTS = "copies", "links", "drafts"
_WORTH_A_LINK = 64_000_000  # for a restore. A smaller file is copied, in case a program goes on writing it.


class Pool:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.folder = store.rescue

    def place_for(self, entry: Entry, shelf: str = COPIES) -> str:
        return f"{self.folder}{os.sep}{shelf}{os.sep}{entry.oid.hex()}"

    def path_of(self, entry: Entry) -> str:
        """Of a file's copy. Empty if it has none."""
        if os.access(copy := self.place_for(entry), os.F_OK):
            return copy
        if entry.is_of_an_older_format:
            from . import older

            return older.path_of(entry, self.folder)
        try:
            info = os.lstat(link := self.place_for(entry, LINKS))
        except OSError:
            return ""
        # A link is a copy only once its file is gone, and if nothing wrote to that first.
        return link if info.st_nlink == 1 and (info.st_size, info.st_mtime_ns) == size_and_time(entry) else ""

    def has(self, entry: Entry) -> bool:
        """Whether its content can be had."""
        is_in_hand = entry.content == "stored" or (entry.kind != FILE and not _is_an_older_link(entry))
        return is_in_hand or bool(self.path_of(entry))

    def chunks(self, entry: Entry) -> Iterator[bytes]:
        if entry.content == "stored":
            return self._store.chunks(entry.oid)
        if entry.kind == LINK and not _is_an_older_link(entry):
            return iter([os.fsencode(entry.mark)])
        return files.chunks(self.path_of(entry) or self.place_for(entry))

    def link(self, full: str, entry: Entry) -> str:
        """For a file that is about to be removed. Empty if that cannot be done."""
        link = self.place_for(entry, LINKS)
        files.make_private_folder(os.path.dirname(link))
        markers.place(self._store, markers.LINKED)
        if os.lstat(full).st_nlink > 1:  # it would live on under another name, or is linked already
            return link if os.path.exists(link) and os.path.samefile(full, link) else ""
        host.remove(link)
        return link if copying.link(full, link) else ""

    def drop_unused_links(self) -> None:
        """Those whose files were not removed after all."""
        shelf = os.path.join(self.folder, LINKS)
        for link in [os.path.join(shelf, name) for name in files.listing(shelf)]:
            if os.lstat(link).st_nlink > 1:
                host.remove(link)
        markers.clear(self._store, markers.LINKED)

    def set_aside(self, full: str, entry: Entry, may_link: bool) -> str:
        """Keeps a file that a restore is about to replace, and returns where. Empty if it has changed."""
        if os.path.exists(copy := self.place_for(entry)) and files.are_equal(full, files.chunks(copy)):
            return copy
        was = size_and_time(entry)
        if _size_and_time_of(full) != was:
            return ""
        if may_link and was[0] > _WORTH_A_LINK and (link := self.link(full, entry)):
            return link
        copying.copy(full, draft := self.new_draft())
        if _size_and_time_of(full) != was:
            host.remove(draft)
            return ""
        self.publish(draft, entry)
        return copy

    def hand_over(self, entry: Entry, draft: str) -> bool:
        """On a full disk, the copy itself becomes the file. It stays a copy until then."""
        copy, link = self.path_of(entry), self.place_for(entry, LINKS)
        if (
            entry.is_of_an_older_format
            or _size_and_time_of(copy) != size_and_time(entry)
            or os.lstat(copy).st_nlink > 1
        ):
            return False
        files.make_private_folder(os.path.dirname(link))
        markers.place(self._store, markers.LINKED)
        host.replace(copy, link)
        return copying.link(link, draft)

    def new_draft(self) -> str:
        files.make_private_folder(folder := os.path.join(self.folder, DRAFTS))
        return files.temporary_in(folder)

    def publish(self, draft: str, entry: Entry) -> None:
        """The draft has to be synced, and `sync` has to follow."""
        files.make_private_folder(os.path.join(self.folder, COPIES))
        host.replace(draft, self.place_for(entry))

    def sync(self) -> None:
        for shelf in (COPIES, LINKS, ""):
            if os.path.isdir(folder := os.path.join(self.folder, shelf)):
                host.sync_folder(folder)

    def erase(self, entry: Entry) -> None:
        for path in (self.place_for(entry), self.place_for(entry, LINKS), self.path_of(entry)):
            if path:
                host.remove(path)

    def names(self) -> list[str]:
        """Of all its files, from its folder on."""
        shelves = files.listing(self.folder)
        return [
            shelf + os.sep + name for shelf in shelves for name in files.listing(self.folder + os.sep + shelf)
        ]

    def all_files(self) -> list[str]:
        return [self.folder + os.sep + name for name in self.names()]

    def size(self) -> int:
        return files.size_below(self.folder, on_disk=True)


def _size_and_time_of(full: str) -> tuple[int, int]:
    info = os.lstat(full)
    return info.st_size, info.st_mtime_ns


def _is_an_older_link(entry: Entry) -> bool:
    """Format 2 kept its target in a file."""
    return entry.kind == LINK and entry.is_of_an_older_format
