"""Git's object files, kept beside the store by hard links.

A link is the user's own file, so it is never written to, and its permissions are never changed.
"""

from __future__ import annotations

import os
import time

from ..system import copying, files, host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ..store.repo import Store

# Stands for a pack that clean-up has dropped, and lists the files that hold its objects
REPLACEMENTS = ".heirs"
_DAMAGED = "damaged"


class Links:
    """A name is a path in a git folder, such as `objects/ab/cdef`. It says what the file holds."""

    def __init__(self, store: Store) -> None:
        self.folder = store.git

    def objects(self, id_size: int) -> str:
        return os.path.join(self.folder, "objects" if id_size == 20 else "sha256/objects")

    def path_of(self, name: str) -> str:
        is_sha256 = name.startswith("objects/") and len(name) > 70
        return f"{self.folder}/sha256/{name}" if is_sha256 else f"{self.folder}/{name}"

    def link(self, git: str, names: Iterable[str]) -> list[str]:
        """Returns those that would have to be copied."""
        failed, made = [], set()
        for name in names:
            target = self.path_of(name)
            if (folder := target.rpartition("/")[0]) not in made:
                files.make_private_folder(folder)
                made.add(folder)
            if not copying.link(f"{git}/{name}", target) and not os.path.exists(target):
                failed.append(name)
        return failed

    def copy(self, git: str, name: str) -> None:
        draft = files.temporary_in(self.folder)
        copying.copy(f"{git}/{name}", draft)
        host.replace(draft, self.path_of(name))

    def set_aside(self, git: str, name: str) -> None:
        """Keeps a damaged file that is about to be replaced. Its name no longer says what it holds."""
        aside = f"{_DAMAGED}/{time.time_ns()}-{name.replace('/', '-')}"
        files.make_private_folder(folder := f"{self.folder}/{_DAMAGED}")
        if not copying.link(f"{git}/{name}", self.path_of(aside)):
            copying.copy(f"{git}/{name}", self.path_of(aside))
        host.sync_folder(folder)
        host.sync_folder(self.folder)

    def set_aside_since(self, seconds: float) -> set[str]:
        names = [name for name in files.listing(f"{self.folder}/{_DAMAGED}") if name[:19].isdigit()]
        return {f"{_DAMAGED}/{name}" for name in names if int(name[:19]) >= seconds * 1e9}

    def standing_for(self, names: Iterable[str]) -> set[str]:
        """These names, with each pack that was dropped replaced by the files that hold its objects."""
        found, seen, waiting = set(), set(), list(names)
        while waiting:
            if (name := waiting.pop()) in seen:
                continue
            seen.add(name)
            replacements = self.replacements_of(name) if name.startswith("objects/pack/") else []
            waiting += replacements
            if not replacements:
                found.add(name)
        return found

    def replacements_of(self, name: str) -> list[str]:
        stem = self.path_of(name).rpartition(".")[0]
        is_there = os.path.exists(stem + ".pack") and os.path.exists(stem + ".idx")
        return [] if is_there else files.read(stem + REPLACEMENTS).decode().split()
