"""Whether a checkpoint could bring back what a call writes or removes at some path."""

import os
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from ..basics.record import replace
from ..calls.call import ToolCall
from ..calls.effects import ANYTHING, APPEND, CHANGE, HOLE, MOVE, WRITE, Touch, resolve
from ..history.records import NOW, Checkpoint
from ..model import entries as e
from ..project import Project, is_temporary, refusal, settings
from ..snapshot import Policy
from ..snapshot.covered import Files
from ..store import markers
from ..store.writer import Preview
from ..system import spelling
from ..system.files import contains
from .finding import BEYOND, UNDOABLE, UNKNOWN, Finding

_THROWAWAY = (".log", ".tmp", ".pid", ".swp", ".orig", ".rej", ".lock", ".map")
_FEW = 20  # files, which are cheaper to look at one by one than by a scan


class Places:
    def __init__(self, project: Project, hook_files: Callable[[str], list[str]], call: ToolCall) -> None:
        self.project = project
        self._hook_files = hook_files
        self._touches, self._agents_own = call.effects(project.root).touches, call.own_folders
        self._files = Files(project, Preview(project.store))
        self.root = "" if refusal(project.root) else project.root
        self.home = spelling.real(os.path.expanduser("~"))

    def inside(self, full: str) -> str | None:
        return self.project.inside(full) if self.root else None

    def judge(self, touch: Touch) -> Finding:
        verb = "removes" if touch.removes else "writes" if touch.verb == WRITE else "changes"
        if not touch.is_known:
            known = os.path.join(touch.cwd, touch.given).partition(HOLE)[0]
            if os.path.isabs(known) and not touch.given.startswith(HOLE):
                found = self.judge(replace(touch, given=os.path.join(os.path.dirname(known), ANYTHING)))
                if found.reach == BEYOND:
                    return found._replace(path="")
            return Finding(UNKNOWN, f"{verb} a path that is known only when it runs")
        full, stays = touch.full, self._stays_inside(touch)
        path = self.inside(full)
        name = path or ("~" + full[len(self.home) :] if contains(self.home, full) else full)
        if self._is_takebacks(full, touch.removes and not stays):
            why = "which holds takeback's own settings, hooks or history"
            return Finding(BEYOND, f"{verb} {name}, {why}", path=full)
        is_a_note = not (os.path.isdir(full) and touch.removes) and not full.endswith(".jsonl")
        is_a_note &= not (touch.removes and full.endswith(ANYTHING))  # nobody knows what that name is
        if is_a_note and any(contains(folder, full) for folder in self._agents_own):
            return Finding(UNKNOWN, f"{verb} the agent's own plans or memory")
        if path is None:
            if is_temporary(full, self.project.root):
                return Finding(UNDOABLE, f"{verb} only temporary files")
            return Finding(BEYOND, f"{verb} {name}, outside the project", path=full)
        if ".git" in path.split("/") and not path.endswith(".lock"):
            is_whole = touch.removes and f"/{path}".endswith("/.git")  # a checkpoint brings that back
            return Finding(BEYOND, f"{verb} {name}, {e.GITS_OWN}", path=full if is_whole else "")
        if not stays and _destroys(touch) and not self._has_checkpoints:
            return Finding(BEYOND, f"{verb} {name}, in a folder that is too big for checkpoints", path=full)
        if lost := [] if stays or not _destroys(touch) else list(self._precious_below(path)):
            repositories = [at for at, why in lost if why == e.GIT]
            names = ", ".join((repositories or [at for at, _ in lost])[:3])
            why = e.GITS_OWN if repositories else "of which there is no copy"
            return Finding(BEYOND, f"{verb} {names}, {why}", path=full)
        if path and self._files.coverage.why_skipped(path, os.path.isdir(full)):
            return Finding(UNKNOWN, f"{verb} {name}, which is not covered")
        return Finding(UNDOABLE, f"{verb} covered files")

    def cleaned_away(self, touch: Touch) -> Iterator[Finding]:
        path = self.inside(touch.full)
        if path and touch.ignored_too:  # for one file in an ignored folder, git removes all of that folder
            path = self._files.coverage.topmost_skipped(path)
        for lost, why in self._precious_below(path) if path is not None else ():
            doomed = touch.ignored_too if why == e.IGNORED else why == e.TOO_LARGE
            if doomed and not any(fnmatchcase(lost.rpartition("/")[2], one) for one in touch.spared):
                yield Finding(BEYOND, f"removes {lost}, of which there is no copy", path=touch.full)

    def _stays_inside(self, touch: Touch) -> bool:
        """A move within the project loses nothing, but git would miss its folder."""
        is_known = touch.verb == MOVE and HOLE not in touch.cwd + touch.other
        return is_known and self.inside(resolve(touch.other, touch.cwd, True)) is not None

    @cached_property
    def _has_checkpoints(self) -> bool:
        """Or will have, from this very call on."""
        if self.project.store.exists():
            return not markers.is_placed(self.project.store, markers.RESCUE_ONLY)
        return not any(gap.cause == markers.TOO_BIG for gap in markers.failed_hooks(self.project.store))

    @cached_property
    def _own_paths(self) -> list[str]:
        paths = [settings.takeback_home(), self.project.settings.user_file]
        paths += self._hook_files(self.project.root)
        paths.append(self.project.full(settings.PROJECT_FILE))
        paths.append(self.project.full(".claude/settings.json"))  # `disableAllHooks` works there too
        return [spelling.real(path) for path in paths]

    def _is_takebacks(self, full: str, whole_folder: bool) -> bool:
        key = self.project.disk().key  # such a file need not exist yet, so the disk cannot spell it
        holds_one = whole_folder and any(
            contains(full, own) and os.path.exists(own) for own in self._own_paths
        )
        return holds_one or any(contains(key(own), key(full)) for own in self._own_paths)

    @cached_property
    def _now(self) -> Checkpoint:
        tip = self.project.store.readable_tip()
        doomed = [touch.full for touch in self._touches[: _FEW + 1] if touch.is_known and _destroys(touch)]
        are_files = bool(doomed) and len(self._touches) <= _FEW and not any(map(os.path.isdir, doomed))
        policy = Policy("tighten", only=tuple(filter(None, map(self.inside, doomed))) if are_files else None)
        draft = tip or Checkpoint("", NOW)
        return Checkpoint("", NOW, parts=self._files.capture(tip, draft, policy).trees)

    def _precious_below(self, path: str) -> Iterator[tuple[str, str]]:
        """What has no copy and cannot be rebuilt, at or below a path, and why it was skipped."""
        trees = self._files.trees
        top = trees.get(self._now, path)
        for at, entry in [(path, top), *trees.left_out(top, path)] if top else ():
            cheap = entry.why in (e.DEPENDENCY, e.CLUTTER, e.SPECIAL) or at.endswith(_THROWAWAY)
            if entry.why and not cheap and not (entry.why == e.IGNORED and e.is_rebuildable(at)):
                yield at, entry.why


def _destroys(touch: Touch) -> bool:
    full = touch.full
    into_a_folder = touch.verb == WRITE and os.path.isdir(full)
    return touch.verb not in (APPEND, CHANGE) and os.path.lexists(full) and not into_a_folder
