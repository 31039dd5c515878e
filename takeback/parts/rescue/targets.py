"""The files that a danger puts at risk: those that no checkpoint covers, and that are worth keeping."""

from __future__ import annotations

import os

from ...history import entries as e
from ...history.entries import SQLITE_ENDINGS
from ...project import is_temporary
from ...project.settings import takeback_home
from ...system import files, host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ...history.records import Checkpoint
    from .. import Danger
    from ..files import Files

_WORTH_KEEPING = (e.IGNORED, e.SETTING, e.TOO_LARGE, e.TOO_DEEP, e.WORKTREE)


class Targets:
    def __init__(self, part: Files, now: Checkpoint, danger: Danger) -> None:
        self._project, self._trees, self._now, self._danger = part.project, part.trees, now, danger
        self._store_home = takeback_home()
        self.refused = False  # something is at risk that the user does not want copied

    def find(self) -> Iterator[str]:
        """Full paths. A folder comes before what it holds."""
        full = self._danger.full
        if is_temporary(full, self._project.root):
            return
        is_database = full.endswith(e.SQLITE_NAMES) and not self._danger.removed
        for path in [full, *(full + ending for ending in SQLITE_ENDINGS if is_database)]:
            yield from self._at(path)

    def _at(self, full: str) -> Iterator[str]:
        path = None if self._now.rescue_only else self._project.inside(full)
        if path is not None:
            yield from self._in_the_project(path)
        elif not self._danger.cleaned and not _is_in_a_cache(full):
            yield from self._walk(full)

    def _in_the_project(self, path: str) -> Iterator[str]:
        top = self._trees.get(self._now, path)
        below = (
            self._trees.left_out(top, path) if top and self._reaches_inside(self._project.full(path)) else ()
        )
        walked: list[str] = []
        for at, entry in [(path, top), *below] if top else ():
            why = e.IGNORED if entry.private else entry.why
            if why and not e.is_under(at, walked[-1:]) and self._is_at_risk(at, why):
                walked.append(at)
                yield from self._walk(self._project.full(at))

    def _is_at_risk(self, path: str, why: e.Why) -> bool:
        danger = self._danger
        if why == e.IGNORED and (e.is_disposable(path) or not danger.ignored_too):
            return False
        if danger.cleaned and (why == e.WORKTREE or any(_matches(path, one) for one in danger.spared)):
            return False
        is_declined = why == e.IGNORED and self._project.settings.keep_ignored is False
        self.refused |= is_declined or why in (e.FORGOTTEN, e.GIT, e.STORE)
        return why in _WORTH_KEEPING and not is_declined

    def _reaches_inside(self, folder: str) -> bool:
        danger = self._danger
        return danger.removed or (
            bool(danger.like) and os.path.isdir(danger.like + folder[len(danger.full) :])
        )

    def _walk(self, top: str) -> Iterator[str]:
        danger, stack = self._danger, [top]
        while stack:
            full = stack.pop()
            is_overwritten = not danger.like or os.path.lexists(danger.like + full[len(danger.full) :])
            if not (is_overwritten or full == danger.full) or self._is_left_out(full):
                continue
            try:
                is_folder = host.is_folder(os.lstat(full))
                names = os.listdir(full) if is_folder and self._reaches_inside(full) else []
            except (FileNotFoundError, NotADirectoryError):
                yield from _missing_folders(full) if danger.may_be_new and full == danger.full else ()
                continue
            except OSError:
                names = []
            yield full
            for inner in [os.path.join(full, name) for name in sorted(names, reverse=True)]:
                if inner == self._project.root and not self._now.rescue_only:
                    yield from self._in_the_project("")
                else:
                    stack.append(inner)

    def _is_left_out(self, full: str) -> bool:
        project, name = self._project, os.path.basename(full)
        path = project.inside(full)
        forgotten = e.is_under(full if path is None else path, self._now.forgotten)
        if (
            forgotten
            or full in self._danger.erased
            or files.contains(self._store_home, full)
            or project.settings.is_off(full)
        ):
            self.refused = True
            return True
        in_a_repository = f"{os.sep}.git{os.sep}" in full  # all of that is needed, whatever it is called
        if in_a_repository or name == ".git":
            return False
        if not (e.is_disposable(name) or name.endswith(".tmp")):
            return False
        entry = None if path is None or self._now.rescue_only else self._trees.get(self._now, path)
        return not (entry and entry.why == e.TOO_LARGE)  # no rule calls that one disposable


def _is_in_a_cache(full: str) -> bool:
    """Above the path that a call names, only these names are sure signs. `~/build/notes.txt` is no output."""
    return e.is_cache(full.replace(os.sep, "/")) or not e.DEPENDENCY_NAMES.isdisjoint(full.split(os.sep))


def _missing_folders(full: str) -> list[str]:
    """With the path itself, from the top."""
    found = [full]
    while not os.path.lexists(above := os.path.dirname(found[0])):
        found.insert(0, above)
    return found


def _matches(path: str, pattern: str) -> bool:
    from fnmatch import fnmatchcase

    return fnmatchcase(path.rpartition("/")[2], pattern)
