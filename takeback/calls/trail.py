"""How the disk will look by the middle of a command, which has yet to run."""

import os

from ..system import files
from .effects import HOLE, Touch
from .shell import matching


class Trail:
    """Where things have gone so far."""

    def __init__(self) -> None:
        self._came_from: dict[str, str] = {}  # a new name -> the path before the command
        self._arrived_in: dict[str, set[str]] = {}  # a folder -> the new names in it

    def add(self, original: str, arrival: str) -> None:
        self._came_from[arrival] = original
        folder, name = os.path.split(arrival)
        self._arrived_in.setdefault(folder, set()).add(name)

    def carrier(self, full: str) -> str:
        """The moved file or folder that is, or holds, what is at this path now. By its old name."""
        return self._came_from.get(self._new_name_above(full), "")

    def original(self, full: str) -> str:
        """Where that was before the command."""
        new = self._new_name_above(full)
        return self._came_from[new] + full[len(new) :] if new else full

    def arrivals(self, pattern: str) -> list[str]:
        """The new names that a full path with wildcards in its last name matches, as in a shell."""
        from fnmatch import fnmatchcase

        folder, wanted = os.path.split(pattern)
        names = sorted(self._arrived_in.get(folder, ()))
        visible = [name for name in names if wanted.startswith(".") or not name.startswith(".")]
        return [os.path.join(folder, name) for name in visible if fnmatchcase(name, wanted)]

    def _new_name_above(self, full: str) -> str:
        return next((path for path in files.upwards(full) if path in self._came_from), "")


class Folders:
    """`mv` and `cp` put things inside a target that is a folder, also one that the command has just made."""

    def __init__(self) -> None:
        self._made: set[str] = set()
        self._trail = Trail()

    def has(self, path: str) -> bool:
        full = os.path.normpath(path)
        names = {full, self._trail.original(full)}
        return os.path.isdir(path) or any(one in self._made or os.path.isdir(one) for one in names)

    def expanded(self, word: str, cwd: str) -> list[str]:
        """A pattern for moved files matches nothing yet, so it is tried on them where they still are."""
        if not any(sign in word for sign in "*?[") or HOLE in cwd + word:
            return [word]
        full = os.path.normpath(os.path.join(cwd, word))
        old = self._trail.carrier(full)
        pattern = self._trail.original(full)[len(old) + 1 :]
        if not (old and pattern) or (names := matching(pattern, old)) == [pattern]:
            return self._trail.arrivals(full) or [word]
        return [full.removesuffix(pattern) + name for name in names]

    def follow(self, program: str, touch: Touch) -> None:
        if not touch.is_known or HOLE in touch.other:
            return
        full = os.path.normpath(os.path.join(touch.cwd, touch.given))
        if program == "mkdir":
            while full not in self._made and not os.path.lexists(full):
                self._made.add(full)
                full = os.path.dirname(full)
        elif touch.removes or program == "rmdir":
            self._made.discard(full)
        elif touch.other:
            source = os.path.normpath(os.path.join(touch.cwd, touch.other))
            self._trail.add(self._trail.original(source), full)
            if source in self._made:
                self._made.add(full)
