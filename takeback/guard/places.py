"""Whether a checkpoint could bring back what a call writes or removes at some path."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property

from ..history import entries as e
from ..history.records import NOW, Checkpoint
from ..parts import Policy
from ..parts.files import Files
from ..project import Project, refusal, settings
from ..store.writer import Preview
from ..system import files
from ..system.files import contains
from .finding import BEYOND, READS, UNDOABLE, UNKNOWN, Finding

HOLE = "\0"  # stands for text that only running the command would tell
WRITE, APPEND, REMOVE = "writes", "changes", "removes"
_HARMLESS_DEVICES = ("/dev/null", "/dev/std", "/dev/tty", "/dev/fd/", "/proc/self/fd/")
_THROWAWAY = (".log", ".tmp", ".pid", ".swp", ".orig", ".rej", ".lock", ".map")


class Places:
    def __init__(self, project: Project, hook_files: Callable[[str], list[str]]) -> None:
        self.project = project
        self._hook_files = hook_files
        self._files = Files(project, Preview(project.store))
        self.root = "" if refusal(project.root) else project.root
        self.home = os.path.realpath(os.path.expanduser("~"))

    def resolve(self, given: str, cwd: str, follow: bool) -> str:
        """Removing a link leaves its target alone. Writing to it does not."""
        folder, name = os.path.split(os.path.join(cwd, given))
        if follow or name in ("", ".", ".."):
            return os.path.realpath(os.path.join(folder, name))
        return os.path.join(os.path.realpath(folder), name)

    def inside(self, full: str) -> str | None:
        return self.project.inside(full) if self.root else None

    def judge(self, given: str, cwd: str, verb: str, only: Callable[[str], bool] | None = None) -> Finding:
        """`only` narrows the removal of a folder to some of the names in it."""
        if given.startswith(_HARMLESS_DEVICES) or given in ("-", ""):
            return READS
        known, hole, _ = os.path.join(cwd, given).partition(HOLE)
        if hole:
            if os.path.isabs(known) and not given.startswith(HOLE):
                found = self.judge(os.path.join(os.path.dirname(known), "…"), cwd, verb)
                if found.reach == BEYOND:
                    return found
            return Finding(UNKNOWN, f"{verb} a path that is known only when it runs")
        full = self.resolve(given, cwd, follow=verb != REMOVE)
        path = self.inside(full)
        name = path or ("~" + full[len(self.home) :] if contains(self.home, full) else full)
        if self._is_takebacks(full, verb == REMOVE and not only):
            return Finding(BEYOND, f"{verb} {name}, which holds takeback's own settings, hooks or history")
        if path is None:
            if self._is_temporary(full):
                return Finding(UNDOABLE, f"{verb} only temporary files")
            return Finding(BEYOND, f"{verb} {name}, outside the project")
        if ".git" in path.split("/") and not path.endswith(".lock"):
            return Finding(BEYOND, f"{verb} {name}, git's own data")
        if lost := self._uncopied(path, full, verb, only):
            return Finding(BEYOND, f"{verb} {', '.join(lost[:3])}, of which there is no copy")
        if path and self._files.coverage.why_skipped(path, os.path.isdir(full)):
            return Finding(UNKNOWN, f"{verb} {name}, which is not covered")
        return Finding(UNDOABLE, f"{verb} covered files")

    def _is_temporary(self, full: str) -> bool:
        for temp in files.temp_folders():
            if full != temp and contains(temp, full):
                top = os.path.join(temp, full[len(temp) :].strip(os.sep).split(os.sep)[0])
                if not any(contains(top, kept) for kept in (self.home, self.project.root)):
                    return True
        return False

    @cached_property
    def _own_paths(self) -> list[str]:
        paths = [settings.takeback_home(), self.project.settings.user_file]
        paths += self._hook_files(self.project.root)
        paths.append(self.project.full(settings.PROJECT_FILE))
        paths.append(self.project.full(".claude/settings.json"))  # `disableAllHooks` works there too
        return [os.path.realpath(path) for path in paths]

    def _is_takebacks(self, full: str, whole_folder: bool) -> bool:
        holds_one = whole_folder and any(
            contains(full, own) and os.path.exists(own) for own in self._own_paths
        )
        return holds_one or any(contains(own, full) for own in self._own_paths)

    @cached_property
    def _now(self) -> Checkpoint:
        tip = self.project.store.readable_tip()
        draft = tip or Checkpoint("", NOW)
        return Checkpoint("", NOW, parts=self._files.capture(tip, draft, Policy()).trees)

    def _uncopied(self, path: str, full: str, verb: str, only: Callable[[str], bool] | None) -> list[str]:
        is_folder = os.path.isdir(full) and not os.path.islink(full)
        if verb == APPEND or not os.path.lexists(full) or (is_folder and verb == WRITE):
            return []
        return [lost for lost, _ in self.precious_below(path, only)]

    def precious_below(
        self, path: str, only: Callable[[str], bool] | None = None
    ) -> Iterator[tuple[str, str]]:
        """What has no copy and cannot be rebuilt, at or below a path, and why it was skipped."""

        def search(at: str, entry: e.Entry | None) -> Iterator[tuple[str, str]]:
            if entry and entry.kind == e.SKIPPED:
                cheap = entry.why in (e.DEPENDENCY, e.CLUTTER, e.SPECIAL) or at.endswith(_THROWAWAY)
                cheap = cheap or (entry.why == e.IGNORED and e.is_rebuildable(at))
                if not cheap and (not only or self._holds(at, only)):
                    yield at, entry.why
            elif entry and entry.extra:
                for name, child in self._files.trees.children(entry).items():
                    yield from search(e.join(at, name), child)

        return search(path, self._files.trees.get(self._now, path))

    def _holds(self, path: str, wanted: Callable[[str], bool]) -> bool:
        if wanted(path.rpartition("/")[2]):
            return True
        walk = os.walk(self.project.full(path)) if not path.endswith(".git") else iter(())
        return any(any(map(wanted, names)) for (_, _, names), _ in zip(walk, range(200), strict=False))
