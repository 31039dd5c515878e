"""Whether a checkpoint could bring back what a call writes or removes at some path."""

import os
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice

from ..basics.record import replace
from ..model import entries as e
from ..model import lists
from ..model.records import NOW, Checkpoint
from ..project import Project, is_temporary, refusal, settings
from ..shell.call import ToolCall
from ..shell.effects import APPEND, CHANGE, MOVE, UNKNOWN_TEXT, WRITE, Touch, resolve
from ..snapshot import Policy
from ..snapshot.covered import Files
from ..store import markers
from ..store.writer import Preview
from ..system import spelling
from ..system.files import contains, upwards
from .finding import BEYOND, UNDOABLE, UNKNOWN, Finding

_THROWAWAY = (".log", ".tmp", ".pid", ".swp", ".orig", ".rej", ".lock", ".map")
_ANYTHING = "…"  # as a name: whatever lies in that folder
_MOST_FOLDERS = 20_000
_FEW = 20  # files, which are cheaper to look at one by one than by a scan


class Places:
    def __init__(self, project: Project, hook_files: Callable[[str], list[str]], call: ToolCall) -> None:
        self.project = project
        self._hook_files = hook_files
        self._touches, self._agents_own = call.touches(project.root), call.own_folders
        self._files = Files(project, Preview(project.store))
        self.root = "" if refusal(project.root) else project.root
        self.home = spelling.home()

    def inside(self, full: str) -> str | None:
        return self.project.inside(full) if self.root else None

    def judge(self, touch: Touch) -> Finding:
        verb = "removes" if touch.removes else "writes" if touch.verb == WRITE else "changes"
        if not touch.is_known:
            known = os.path.join(touch.cwd, touch.given).partition(UNKNOWN_TEXT)[0]
            if os.path.isabs(known) and not touch.given.startswith(UNKNOWN_TEXT):
                found = self.judge(replace(touch, given=os.path.join(os.path.dirname(known), _ANYTHING)))
                if found.reach == BEYOND:
                    return replace(found, path="")
            return Finding(UNKNOWN, f"{verb} a path that is known only when it runs")
        full, stays = touch.full, self._stays_inside(touch)
        path = self.inside(full)
        name = path or ("~" + full[len(self.home) :] if contains(self.home, full) else full)
        if self._is_takebacks(touch, touch.removes and not stays):
            why = "which holds takeback's own settings, hooks or history"
            return Finding(BEYOND, f"{verb} {name}, {why}", path=full)
        is_a_note = not (os.path.isdir(full) and touch.removes) and not full.endswith(".jsonl")
        is_a_note &= not (touch.removes and full.endswith(_ANYTHING))  # nobody knows what that name is
        if is_a_note and any(contains(folder, full) for folder in self._agents_own):
            return Finding(UNKNOWN, f"{verb} the agent's own plans or memory")
        if path is None:
            meant = os.path.join(full, _ANYTHING) if touch.is_narrowed else full
            if is_temporary(meant, self.project.root):
                return Finding(UNDOABLE, f"{verb} only temporary files")
            return Finding(BEYOND, f"{verb} {name}, outside the project", path=full)
        if ".git" in path.split("/") and not path.endswith(".lock"):
            is_whole = touch.removes and f"/{path}".endswith("/.git")  # a checkpoint brings that back
            return Finding(
                BEYOND, f"{verb} {name}, git's own data", path=full if is_whole else "", in_git=True
            )
        if not stays and _destroys(touch) and not self._has_checkpoints:
            return Finding(BEYOND, f"{verb} {name}, in a folder that is too big for checkpoints", path=full)
        if lost := [] if stays or not _destroys(touch) else list(self._at_stake(touch, path)):
            repositories = [at for at, why in lost if why == e.GIT]
            names = ", ".join((repositories or [at for at, _ in lost])[:3])
            why = "git's own data" if repositories else "which no checkpoint holds"
            return Finding(BEYOND, f"{verb} {names}, {why}", path=full, in_git=bool(repositories))
        if path and self._files.coverage.why_skipped(path, os.path.isdir(full)):
            return Finding(UNKNOWN, f"{verb} {name}, which is not covered")
        if touch.is_narrowed:
            return Finding(UNKNOWN, f"{verb} paths that are known only when it runs")
        return Finding(UNDOABLE, f"{verb} covered files")

    def cleaned_away(self, touch: Touch, ignored_too: bool, spared: list[str]) -> Iterator[Finding]:
        path = self.inside(touch.full)
        if path and ignored_too:  # for one file in an ignored folder, git removes all of that folder
            path = self._files.coverage.topmost_skipped(path)
        for lost, why in self._precious_below(path) if path is not None else ():
            doomed = ignored_too if why == e.IGNORED else why == e.TOO_LARGE
            if doomed and not any(fnmatchcase(lost.rpartition("/")[2], one.strip("/")) for one in spared):
                yield Finding(BEYOND, f"removes {lost}, which no checkpoint holds", path=touch.full)

    def _at_stake(self, touch: Touch, path: str) -> Iterator[tuple[str, str]]:
        """`find . -name '*.pyc' -delete` is no danger to `.env`."""
        for at, why in self._precious_below(path):
            if _may_mean(touch, self.project.full(at)) or (why != e.GIT and self._holds_one(touch, at)):
                yield at, why

    def _holds_one(self, touch: Touch, folder: str) -> bool:
        """Of what the glob fits."""
        glob = touch.among.lower().rpartition("/")[2]
        for above, folders, files in islice(os.walk(self.project.full(folder)), _MOST_FOLDERS):
            folders[:] = set(folders) - lists.DEPENDENCIES
            fitting = [os.path.join(above, one) for one in folders + files if fnmatchcase(one.lower(), glob)]
            for full in fitting:
                is_cheap = full.endswith(_THROWAWAY) or lists.looks_like_output(self.project.name_of(full))
                if not is_cheap and _may_mean(touch, full):
                    return True
        return False

    def _stays_inside(self, touch: Touch) -> bool:
        """A move within the project loses nothing, but git would miss its folder."""
        is_known = touch.verb == MOVE and UNKNOWN_TEXT not in touch.cwd + touch.other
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

    def _is_takebacks(self, touch: Touch, whole_folder: bool) -> bool:
        full = touch.full
        key = self.project.disk().key  # such a file need not exist yet, so the disk cannot spell it
        holds_one = whole_folder and any(
            contains(full, own) and os.path.exists(own) and _may_mean(touch, own) for own in self._own_paths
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
        """What checkpoints leave out and no tool makes again, at or below a path, and why it was skipped."""
        trees = self._files.trees
        top = trees.get(self._now, path)
        for at, entry in [(path, top), *trees.left_out(top, path)] if top else ():
            cheap = entry.why in (e.DEPENDENCY, e.CLUTTER, e.SPECIAL) or at.endswith(_THROWAWAY)
            is_kept = entry.private and self.project.settings.keep_ignored and entry.why == e.IGNORED
            if entry.why and not cheap and not is_kept and not lists.is_output(at, entry):
                yield at, entry.why


def _may_mean(touch: Touch, full: str) -> bool:
    """Whether the glob fits a path, or a folder above it, from the touch's own name on."""
    if not touch.is_narrowed:
        return True
    above = os.path.dirname(touch.full)
    paths = [one[len(above) :].replace(os.sep, "/").lower() for one in upwards(full) if len(one) > len(above)]
    glob = touch.among.lower()
    if "/" in glob:
        return any(fnmatchcase(path, f"*{glob}") for path in paths)
    return any(fnmatchcase(path.rpartition("/")[2], glob) for path in paths)


def _destroys(touch: Touch) -> bool:
    full = touch.full
    into_a_folder = touch.verb == WRITE and os.path.isdir(full) and not touch.is_narrowed
    return touch.verb not in (APPEND, CHANGE) and os.path.lexists(full) and not into_a_folder
