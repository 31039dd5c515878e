"""The files that a danger puts at risk: those that no checkpoint covers, and that are worth keeping."""

from __future__ import annotations

import os

from ...model import entries as e
from ...model.entries import SQLITE_ENDINGS
from ...project import all_stores, is_temporary, lineage
from ...project.settings import takeback_home
from ...snapshot.coverage import Coverage
from ...system import files, host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ...history.records import Checkpoint
    from ...snapshot import Danger
    from ...snapshot.covered import Files

_PROJECT_SIGNS = (
    *(".git", "package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "pom.xml"),
    *("build.gradle", "CMakeLists.txt", "Makefile", "Gemfile", "composer.json"),
)
_WORTH_KEEPING = (e.IGNORED, e.SETTING, e.TOO_LARGE, e.TOO_DEEP, e.WORKTREE)


class Targets:
    def __init__(
        self, part: Files, now: Checkpoint, danger: Danger, forgotten: Callable[[], list[str]]
    ) -> None:
        """`forgotten` gives the full paths that any project has been told to forget."""
        self._forgotten = forgotten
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
            is_wanted = why and not (self._danger.only_files and e.hides(entry))
            if is_wanted and not e.is_under(at, walked[-1:]) and self._is_at_risk(at, why):
                walked.append(at)
                yield from self._walk(self._project.full(at))

    def _is_at_risk(self, path: str, why: e.Why) -> bool:
        danger = self._danger
        hidden = [folder for folder in e.parents(path) if e.hides(self._trees.get(self._now, folder))]
        ignored_name = hidden[-1] if hidden and not path.rpartition("/")[2].startswith(".env") else path
        if why == e.IGNORED and (e.is_disposable(ignored_name) or not danger.ignored_too):
            return False
        if danger.cleaned and (why == e.WORKTREE or any(_matches(path, one) for one in danger.spared)):
            return False
        is_declined = why == e.IGNORED and self._project.settings.keep_ignored is False
        self.refused |= is_declined or why in (e.FORGOTTEN, e.STORE)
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
        path = None if self._now.rescue_only else project.inside(full)
        is_unwanted = (
            full in self._danger.erased or project.settings.is_off(full) or self._is_declined(full, path)
        )
        if is_unwanted or files.contains(self._store_home, full):
            self.refused = True
            return True
        if f"{os.sep}.git{os.sep}" in full + os.sep:  # all of that is needed, whatever it is called
            return False
        if path is not None and (entry := self._trees.get(self._now, path)) and entry.why == e.TOO_LARGE:
            return False
        if _is_in_a_cache(name) or name.endswith((".tmp", ".pyc")):
            return True
        # `out` and `logs` are output beside a project's own files. Among somebody's photos they are not.
        beside = os.path.dirname(full)
        return e.is_disposable(name) and any(
            os.path.lexists(os.path.join(beside, one)) for one in _PROJECT_SIGNS
        )

    def _is_declined(self, full: str, path: str | None) -> bool:
        """What the user has said of another project holds here too."""
        if path is not None:
            return e.is_under(path, self._now.forgotten)
        if any(files.contains(top, full) for top in self._forgotten()):
            return True
        if self._project.settings.keep_ignored is not False:
            return False
        root = next((one for one in lineage(os.path.dirname(full))[0] if os.path.lexists(f"{one}/.git")), "")
        inside = full[len(root) + 1 :].replace(os.sep, "/")
        coverage = (
            Coverage(root, self._project.settings, self._project.memo)
            if root and ".git" not in inside.split("/")
            else None
        )
        return bool(coverage and coverage.why_skipped(inside, os.path.isdir(full)) == e.IGNORED)


def forgotten_anywhere() -> list[str]:
    tips = [tip for store in all_stores() if (tip := store.readable_tip())]
    return [os.path.normpath(os.path.join(tip.root, path)) for tip in tips for path in tip.forgotten]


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
