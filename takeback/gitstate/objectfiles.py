"""Lists the object files of git folders for a checkpoint, and has the new ones kept."""

from __future__ import annotations

import os

from ..snapshot.statcache import DISTRUSTED, is_racy, stamp
from ..system import files, process
from .links import Links

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..store.repo import Store

    Unlinked = list[tuple[str, str]]  # a git folder, and a name in it
    Listed = tuple[int, str, list[str]]  # a folder's stamp, a line for each file, and its folders

_COPIED_AT_ONCE, _FILES_AT_ONCE = 5_000_000, 100  # where links cannot be made; more goes to the background
_WORTH_A_FORK = 1000  # files
_HEX = "0123456789abcdef"


class ObjectFiles:
    def __init__(self, store: Store, earlier: dict[tuple[str, str], Listed], started: int) -> None:
        self._links, self._earlier, self._started = Links(store), earlier, started
        self.folders: dict[tuple[str, str], Listed] = {}  # by git folder, and the path in it
        self.is_behind = False

    def list(self, git: str) -> bytes:
        return (self._below(git, "lfs/objects") + self._below(git, "objects")).encode()

    def forget(self, git: str) -> None:
        self.folders = {key: listed for key, listed in self.folders.items() if key[0] != git}

    def _below(self, git: str, folder: str) -> str:
        try:
            info = os.lstat(f"{git}/{folder}")
        except (FileNotFoundError, NotADirectoryError):
            return ""
        listed = self._earlier.get((git, folder))
        if not listed or listed[0] != stamp(info):
            names = [] if os.path.islink(f"{git}/{folder}") else files.listing(f"{git}/{folder}")
            inner = [name for name in names if name == "pack" or (len(name) == 2 and not name.strip(_HEX))]
            lines = "".join([f"{folder}/{name}\n" for name in names if _is_object_file(name, names)])
            listed = DISTRUSTED if is_racy(info, self._started) else stamp(info), lines, inner
        self.folders[git, folder] = listed
        # Packs come last: git writes a new one before it removes the loose files that went into it.
        inner = sorted(listed[2], key=len)
        return listed[1] + "".join([self._below(git, f"{folder}/{name}") for name in inner])

    def keep(self) -> int:
        """Returns about how many bytes the store alone holds now that it did not before."""
        files.make_private_folder(self._links.folder)
        added, grown = [], 0
        for key in self.folders.keys() | self._earlier.keys():
            old, new = (side[key][1] if key in side else "" for side in (self._earlier, self.folders))
            if old != new:
                before, now = set(old.split()), set(new.split())
                added.append((key[0], now - before))
                grown += sum([files.size_of(self._links.path_of(name)) for name in before - now])
        is_many = sum([len(names) for _, names in added]) > _WORTH_A_FORK
        unlinked = process.on_two_cores(self._link, added) if is_many else self._link(added)
        size = sum([files.size_of(f"{git}/{name}") for git, name in unlinked[:_FILES_AT_ONCE]])
        self.is_behind = len(unlinked) > _FILES_AT_ONCE or size > _COPIED_AT_ONCE
        for git, name in () if self.is_behind else unlinked:
            try:
                self._links.copy(git, name)
            except OSError:
                self.is_behind = True
        return grown + size

    def _link(self, added: Sequence[tuple[str, set[str]]]) -> Unlinked:
        return [(git, name) for git, names in added for name in self._links.link(git, names)]


def _is_object_file(name: str, beside: list[str]) -> bool:
    if len(name) in (38, 62, 64) and not name.strip(_HEX):
        return True
    stem, _, ending = name.rpartition(".")
    other = {"pack": "idx", "idx": "pack"}.get(ending)
    is_plain = stem.isascii() and stem.replace("-", "").isalnum()
    return bool(other) and is_plain and f"{stem}.{other}" in beside
