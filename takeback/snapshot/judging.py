"""Decides, for each path that a scan meets, whether it is covered, left out or passed over."""

from __future__ import annotations

import os
import stat

from ..basics.record import Record
from ..model import entries as e
from ..model.entries import FOLDER, Entry, skipped
from ..project import temporary_prefix
from ..project.settings import takeback_home
from ..system import files, host, repositories
from . import trees
from .coverage import COVERED, Verdict
from .versions import is_tool_owned

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from ..model.records import Checkpoint
    from . import Policy
    from .coverage import Coverage, Scope
    from .statcache import Seen, StatCache

    Infos = dict[str, os.stat_result]

_MAX_DEPTH = 200


class Before(Record):
    """A folder as the last scan left it."""

    entries: Mapping[str, Entry]
    held: str  # its ignore rules as last adopted
    seen: Seen  # empty if the cache is gone


class Visit:
    """A folder that is being looked at afresh, and what has been found in it so far."""

    def __init__(
        self, path: str, folder: Entry, before: Before, scope: Scope, inherited: e.Why, rejudge: bool
    ) -> None:
        self.path = path
        self.folder = folder
        self.before = before
        self.scope = scope
        self.inherited = inherited
        self.held = scope.held[-1][1] if scope.held and scope.held[-1][0] == path else ""
        rules_then = before.seen.rules, before.held, before.seen.watch.inherited
        rules_changed = (scope.own, self.held, inherited) != rules_then
        self.rejudge = rejudge or rules_changed  # False: the last scan's verdicts still hold
        self.unsettled = self.held != scope.own or (before.seen.watch.unsettled and not self.rejudge)
        self.entries: dict[str, Entry] = {}  # new files and visited folders have no content yet
        self.stamps: dict[str, int] = {}
        self.infos: Infos = {}  # what the next scan must stat
        self.asked: dict[str, tuple[str, bool | None]] = {}


class Judge:
    def __init__(self, coverage: Coverage, cache: StatCache, draft: Checkpoint, policy: Policy) -> None:
        self._coverage, self._cache, self._policy = coverage, cache, policy
        self._forgotten, self._still_ignored = draft.forgotten, set(draft.still_ignored)
        self._store_home = takeback_home()
        self.leftovers: list[str] = []  # temporary files of a restore that was killed

    def is_a_draft(self, path: str, name: str) -> bool:
        """Of a restore. Those of this project's are left from one that was killed."""
        is_one = name[0] == "." and name.startswith(e.OWN_NAME) and len(name) == len(e.OWN_NAME) + 16
        if is_one and name.startswith(temporary_prefix(self._coverage.root)):
            self.leftovers.append(self._coverage.full(path))
        return is_one

    def skipped(self, why: e.Why, path: str, info: os.stat_result, old: Entry | None = None) -> Entry:
        """All that is kept is enough to say later that it changed or moved."""
        is_folder = why in (e.GIT, e.FORGOTTEN) or stat.S_ISDIR(info.st_mode)
        mark = FOLDER if is_folder else f"{info.st_size} {info.st_mtime_ns}"
        if why in (e.FORGOTTEN, e.STORE) or not self._policy.disk.keeps_inodes:  # no restore may move these
            return skipped(why, mark)
        if old and old.mark == mark != FOLDER and old.identity.startswith(f"{info.st_ino}:"):
            return skipped(why, mark, old.identity)
        return skipped(why, mark, files.identity(self._coverage.full(path)))

    def why_always_skipped(self, path: str, info: os.stat_result, old: Entry | None) -> e.Why:
        if e.OWN_NAME in path and trees.is_own_name(path.rpartition("/")[2]):
            return e.RESERVED
        if path in self._forgotten:
            return e.FORGOTTEN
        if stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode):
            return ""
        if not host.is_folder(info):
            return e.SPECIAL if info.st_mode else e.UNREADABLE
        full = self._coverage.full(path)
        if full.replace("/", os.sep) == self._store_home:
            return e.STORE
        if os.access(full + "/.git", os.F_OK) and os.path.isfile(full + "/.git"):
            repo = self._coverage.repo(path)
            if repo.is_linked_worktree or (old and old.why == e.WORKTREE and not repo.exists()):
                return e.WORKTREE
        return e.TOO_DEEP if path.count("/") >= _MAX_DEPTH else ""

    def is_git_folder(self, visit: Visit, path: str, old: Entry | None) -> bool:
        """Under any name. One that the project tracks, such as a test's sample, is plain files."""
        full, repo = self._coverage.full(path), visit.scope.repo
        was_one = old and old.why == e.GIT and repositories.may_be_wrecked_git_folder(full)
        if not (was_one or repositories.is_git_folder(full)) or self._coverage.is_skipped_by_choice(path):
            return False
        if os.path.realpath(self._coverage.repo(repo).common) == os.path.realpath(full):
            return True
        visit.asked[path] = repo, (tracked := self._coverage.tracked(repo, path))
        return not tracked and bool(was_one or repositories.holds_only_gits(full))

    def verdict(self, visit: Visit, path: str, is_folder: bool, old: Entry | None) -> Verdict:
        last = _last_verdict(old, is_folder)
        restored = path in self._policy.also_covered
        is_outdated = visit.rejudge or (is_folder and self._has_lost_its_tool(path, last))
        if last and not (is_outdated or restored):
            if path in visit.before.seen.watch.asked:
                visit.asked[path] = visit.before.seen.watch.asked[path]
            watch = self._cache.watches.get(path)
            return Verdict(last.why, watch.inherited) if watch else last
        inherited = e.IGNORED if path in self._still_ignored else visit.inherited
        verdict = self._coverage.judge(path, is_folder, visit.scope, inherited)
        if verdict.asked:
            visit.asked[path] = (visit.scope.repo, verdict.tracked)
        in_doubt = verdict.asked and verdict.tracked is None
        stays_covered = restored or (last is COVERED and (self._policy.rules == "hold" or in_doubt))
        stays_skipped = last and last.why and self._policy.rules != "adopt"
        if stays_covered and verdict.why:
            visit.unsettled = True
            return Verdict(inside=verdict.why)
        if last and stays_skipped and not restored and verdict.why != last.why:
            visit.unsettled = True
            return last
        return verdict

    def _has_lost_its_tool(self, path: str, last: Verdict | None) -> bool:
        """Of a folder that was skipped for what it held, such as a `pyvenv.cfg`."""
        if not last or last.why not in (e.DEPENDENCY, e.CLUTTER):
            return False
        return not (self._coverage.built_in(path, True) or is_tool_owned(self._coverage.full(path)))


def _last_verdict(old: Entry | None, is_folder: bool) -> Verdict | None:
    """What the rules said of this path last time, unless they were never asked."""
    if not old or (old.kind == FOLDER or e.hides(old)) != is_folder:
        return None
    if old.why in (e.FORGOTTEN, e.WORKTREE, e.SPECIAL, e.UNREADABLE, e.CLOUD):
        return None
    if (old.private and not old.why) or old.why in (e.OFF, e.MOUNTED):
        return Verdict(e.IGNORED)
    return Verdict(old.why) if old.why in e.BY_RULE else COVERED
