"""Walks the project. Only folders that changed are listed, and only files that changed are read."""

from __future__ import annotations

import os
import stat
import time

from ..basics import MB, progress
from ..basics.errors import TooBig
from ..model import entries as e
from ..model.entries import FILE, FOLDER, LINK, Entry, join, parents, skipped
from ..project import temporary_prefix
from ..project.settings import takeback_home
from ..store.objects import BLOB
from ..system import files, host, repositories
from . import gitconfig, statcache, trees
from .coverage import COVERED, Adopted, Scope, Verdict
from .statcache import DISTRUSTED, Seen, StatCache, Watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..history.records import Checkpoint
    from ..store.writer import Preview, Wanted
    from . import Policy
    from .coverage import Coverage

    Infos = dict[str, os.stat_result]

PRIVATE_FILE, PRIVATE_TOTAL = 5 * MB, 50 * MB
_PRIVATE_MINIMUM = 5_000  # what any private path counts for, which bounds their number too
_MAX_DEPTH = 200


def mark_of(info: os.stat_result) -> str:
    """All that is kept of a skipped path: enough to say later that it changed or moved."""
    return FOLDER if stat.S_ISDIR(info.st_mode) else f"{info.st_size} {info.st_mtime_ns}"


def is_racy(info: os.stat_result, scan_started: int) -> bool:
    """Whether a further write could still get the timestamp that this file has now."""
    changed = host.changed_at(info)
    tick = 20_000_000 if changed % 10_000_000 else 2_000_000_000  # whole seconds: FAT, HFS+, ext3
    return changed > scan_started - tick


class Visit:
    """A folder that is being looked at afresh, and what has been found in it so far."""

    def __init__(
        self, path: str, folder: Entry, before: Seen, scope: Scope, inherited: e.Why, rejudge: bool
    ) -> None:
        self.path = path
        self.folder = folder
        self.before = before
        self.scope = scope
        self.inherited = inherited
        self.held = scope.held[-1][1] if scope.held and scope.held[-1][0] == path else ""
        rules_then = before.rules, before.held, before.watch.inherited
        rules_changed = (scope.own, self.held, inherited) != rules_then
        self.rejudge = rejudge or rules_changed  # False: the last scan's verdicts still hold
        self.unsettled = self.held != scope.own or (before.watch.unsettled and not self.rejudge)
        self.entries: dict[str, Entry] = {}  # new files and visited folders have no content yet
        self.stamps: dict[str, int] = {}
        self.infos: Infos = {}  # what the next scan must stat
        self.asked: dict[str, tuple[str, bool | None]] = {}
        self.private = 0


class Scan:
    def __init__(
        self, coverage: Coverage, writer: Preview, tip: Checkpoint | None, draft: Checkpoint, policy: Policy
    ) -> None:
        self._coverage = coverage
        self._settings = s = coverage.settings
        self._writer = writer
        self._tip = tip
        self._forgotten, self._withheld = draft.forgotten, set(draft.withheld)
        self._policy = policy
        self._rules = policy.rules if tip else "adopt"
        self._store_home = takeback_home()
        rules = [s.skip, s.include, s.project_skip, s.project_include]
        git = [gitconfig.outer_files(), gitconfig.from_environment()]
        named = [list(draft.forgotten), list(draft.withheld), self._store_home]
        self._basis = [*rules, s.max_file_size, bool(s.keep_ignored), *git, *named]
        self._started = time.time_ns()
        self._cache = StatCache(writer.store, tip if policy.only is None else None, coverage.root)
        self._room = PRIVATE_TOTAL - sum([watch.private for watch in self._cache.watches.values()])
        self._stamps: dict[str, int] = {}  # of files outside the walk
        self._indexes = {repo: self._stamp_of(coverage.repo(repo).index) for repo in self._cache.indexes}
        self._rejudge = {folder for folder, watch in self._cache.watches.items() if self._is_outdated(watch)}
        self._stale: set[str] = set()
        self._visits: list[Visit] = []
        self._wanted: list[Wanted] = []
        self._leftovers: list[str] = []  # temporary files of a restore that was killed
        self._files = self._bytes = 0

    def run(self) -> Entry | None:
        """The root folder with everything below it written. None if it is missing."""
        top = self.survey()
        found = self._writer.add_files(self._wanted)
        written: dict[str, Entry] = {}
        for visit in reversed(self._visits):  # children come after their parents
            written[visit.path] = self._write(visit, found, written)
        return written.get("", top)

    def survey(self) -> Entry | None:
        """Find out what has changed, without reading a file."""
        try:
            info = os.lstat(self._coverage.root)
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not host.is_folder(info):
            return None
        changed, has_times = self._policy.changed_folders, self._policy.disk.has_folder_times
        if changed is None:
            changed = self._cache.changed_folders() if has_times else self._cache.folders()
        for folder in [*changed, *self._rejudge]:
            self._stale.update(("", folder, *parents(folder)))
        old = trees.top_of(self._tip) if self._tip else None
        top = Entry(FOLDER, host.permissions(info))
        return self._folder("", top, old, info, Scope(), "", self._basis != self._cache.basis)

    def finish(self, stored: Checkpoint) -> None:
        """The cache may vouch only for a checkpoint that stands."""
        if stored.inode and (self._visits or self._indexes != self._cache.indexes):
            self._cache.save(stored, self._basis, self._indexes)
        for path in self._leftovers:
            files.remove_any(path)

    def git_paths(self) -> list[str]:
        """Each `.git`, and each git folder of another name, once it has run."""
        watches = self._cache.watches.items()
        return sorted([join(folder, name) for folder, watch in watches for name in watch.git])

    def _stamp_of(self, path: str) -> int:
        if path not in self._stamps:
            self._stamps[path] = statcache.stamp_of(path)
        return self._stamps[path]

    def _is_outdated(self, watch: Watch) -> bool:
        if watch.unsettled and self._rules == "adopt":
            return True
        if any(self._stamp_of(path) != stamp for path, stamp in watch.inputs.items()):
            return True
        # The index matters only to paths that a rule matches, so only they are asked about again.
        asked = watch.asked if self._indexes != self._cache.indexes else {}
        return any(self._coverage.tracked(repo, path) != answer for path, (repo, answer) in asked.items())

    def _folder(
        self,
        path: str,
        folder: Entry,
        old: Entry | None,
        info: os.stat_result,
        outer: Scope,
        inherited: e.Why,
        rejudge: bool,
    ) -> Entry:
        """`folder`, with the content of `old` if nothing below it changed. Raises if it cannot be listed."""
        is_cached = old and path in self._cache
        if old and is_cached and not rejudge and path not in self._stale and old.private == folder.private:
            return folder.holding(old.oid, old.extra)
        infos = self._stat_all(path)
        before = self._cache.get(path) if is_cached else Seen()
        if old and not is_cached and self._rules != "adopt":  # the cache is gone, but its verdicts must hold
            before = Seen(*trees.read_folder(old, self._writer.read))
        has_git, had_git = ".git" in infos, ".git" in before.entries
        has_rules = ".gitignore" in infos and stat.S_ISREG(infos[".gitignore"].st_mode)
        adopted = None if self._rules == "adopt" else Adopted(before.held, had_git)
        scope = self._coverage.enter(path, outer, has_git, has_rules, adopted)
        for source in scope.inputs:
            self._stamp_of(source)
        rejudge = rejudge or path in self._rejudge or has_git != had_git
        inherited = "" if has_git and not folder.private else inherited
        visit = Visit(path, folder.holding(b"", old.extra if old else b""), before, scope, inherited, rejudge)
        visit.infos["."] = info
        self._visits.append(visit)
        self._room += before.watch.private
        progress.report("Looking through folders", len(self._visits))

        for name in self._to_look_at(visit, infos):
            found = self._entry(visit, name, infos)
            if found:
                visit.entries[name] = found
            if not stat.S_ISDIR(infos[name].st_mode) or not found or found.why == e.UNREADABLE:
                visit.infos[name] = infos[name]
        for name, gone in before.entries.items():
            if gone.kind == FOLDER and not e.is_a(FOLDER, visit.entries.get(name)):
                self._cache.drop(join(path, name))
        return folder

    def _to_look_at(self, visit: Visit, infos: Infos) -> list[str]:
        """Files before folders, and small before large: a full private allowance costs the least."""
        in_order = sorted([(stat.S_ISDIR(one.st_mode), one.st_size, name) for name, one in infos.items()])
        return [name for _, _, name in in_order]

    def _names_in(self, path: str) -> list[str]:
        return os.listdir(self._coverage.full(path) + os.sep)

    def _stat_all(self, path: str) -> Infos:
        infos = {}
        prefix = self._coverage.full(path) + os.sep
        for name in self._names_in(path):
            try:
                infos[name] = os.lstat(prefix + name)
            except FileNotFoundError:
                continue
            except PermissionError:
                raise  # the folder cannot be searched, so nothing in it is known
            except OSError:
                infos[name] = os.stat_result((0,) * 10, {"st_mtime_ns": 0, "st_ctime_ns": 0})
        return infos

    def _entry(self, visit: Visit, name: str, infos: Infos) -> Entry | None:
        path, info, old = join(visit.path, name), infos[name], visit.before.entries.get(name)
        is_settled = old and not (visit.rejudge or old.private or path in visit.before.watch.asked)
        if old and is_settled and old.kind == FILE:
            stamp = visit.before.stamps.get(name)
            if stamp == statcache.stamp(info):  # nearly every file ends here
                visit.stamps[name] = stamp
                return old
        is_as_it_was = (
            path not in self._stale and path in self._cache and path not in self._policy.also_covered
        )
        if old and is_settled and old.kind == FOLDER and is_as_it_was:
            return old
        if name[0] == "." and name.startswith(e.OWN_NAME) and len(name) == len(e.OWN_NAME) + 16:
            if name.startswith(temporary_prefix(self._coverage.root)):  # another project's may be in use
                self._leftovers.append(self._coverage.full(path))
            return None
        if path[0] == "." and not old and self._coverage.is_placeholder(path, info):
            return None
        if why := self._always_skipped(path, name, info, old):
            return self._skipped(why, path, info)
        is_folder = stat.S_ISDIR(info.st_mode)
        if is_folder and self._is_git_folder(visit, path, old):
            return self._skipped(e.GIT, path, info)
        verdict = self._verdict(visit, path, is_folder, old)
        if visit.folder.private and not verdict.why:  # a private folder can hold nothing else
            verdict = Verdict(e.IGNORED)
        private = verdict.why == e.IGNORED and bool(self._settings.keep_ignored)
        cause = self._why_no_private_copy(visit, name, infos) if private else ""
        if verdict.why and (cause or not private):
            return self._skipped(
                verdict.why, path, info, old, "withheld" if path in self._withheld else cause
            )
        if is_folder:
            if self._policy.limit and os.path.lexists(self._coverage.full(f"{path}/.git")):
                return None  # a repository's files do not count
            folder = Entry(FOLDER, host.permissions(info), b"", private)
            old, inside = old if e.is_a(FOLDER, old) else None, verdict.why or verdict.inside
            try:
                return self._folder(path, folder, old, info, visit.scope, inside, visit.rejudge)
            except OSError:
                return self._failed(e.UNREADABLE, private, path, info)
        if self._policy.limit and not private:
            self._count(info, *self._policy.limit)
        if host.is_in_the_cloud(info):
            return self._failed(e.CLOUD, private, path, info)
        if info.st_size > self._settings.max_file_size:
            return self._failed(e.TOO_LARGE, private, path, info)
        return self._file(visit, name, info, old, private) or self._failed(e.UNREADABLE, private, path, info)

    def _failed(self, why: e.Why, private: bool, path: str, info: os.stat_result) -> Entry:
        return self._skipped(e.IGNORED, path, info, cause=why) if private else self._skipped(why, path, info)

    def _skipped(
        self, why: e.Why, path: str, info: os.stat_result, old: Entry | None = None, cause: e.Why = ""
    ) -> Entry:
        mark = FOLDER if why in (e.GIT, e.FORGOTTEN) else mark_of(info)
        if why in (e.FORGOTTEN, e.STORE) or not self._policy.disk.keeps_inodes:  # no restore may move these
            return skipped(why, mark)
        if old and old.mark == mark != FOLDER and old.identity.startswith(f"{info.st_ino}:"):
            return skipped(why, mark, old.identity, cause)
        return skipped(why, mark, files.identity(self._coverage.full(path)), cause)

    def _count(self, info: os.stat_result, most_files: int, most_bytes: int) -> None:
        self._files, self._bytes = self._files + 1, self._bytes + info.st_size
        if self._files > most_files or self._bytes > most_bytes:
            raise TooBig(
                f"{self._coverage.root} is not a git repository and holds over {most_files:,} files or "
                f"{most_bytes // MB} MB, so takeback does not start on it by itself.",
                "Run `takeback save` there once to protect it.",
            )

    def _always_skipped(self, path: str, name: str, info: os.stat_result, old: Entry | None) -> e.Why:
        if e.is_git_name(name) or name == e.OWN_NAME:
            return e.GIT if name == ".git" else e.RESERVED
        if path in self._forgotten:
            return e.FORGOTTEN
        if stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode):
            return ""
        if not host.is_folder(info):
            return e.SPECIAL if info.st_mode else e.UNREADABLE
        full = self._coverage.full(path)
        if full.replace("/", os.sep) == self._store_home:
            return e.STORE
        if os.path.isfile(full + "/.git"):
            repo = self._coverage.repo(path)
            if repo.is_linked_worktree or (old and old.why == e.WORKTREE and not repo.exists()):
                return e.WORKTREE
        return e.TOO_DEEP if path.count("/") >= _MAX_DEPTH else ""

    def _is_git_folder(self, visit: Visit, path: str, old: Entry | None) -> bool:
        """Under any name. One that the project tracks, such as a test's sample, is plain files."""
        full, repo = self._coverage.full(path), visit.scope.repo
        was_one = old and old.why == e.GIT and repositories.may_be_wrecked_git_folder(full)
        if not (was_one or repositories.is_git_folder(full)) or self._coverage.is_skipped_by_choice(path):
            return False
        if os.path.realpath(self._coverage.repo(repo).common) == os.path.realpath(full):
            return True
        visit.asked[path] = repo, (tracked := self._coverage.tracked(repo, path))
        return not tracked and bool(was_one or repositories.holds_only_gits(full))

    def _verdict(self, visit: Visit, path: str, is_folder: bool, old: Entry | None) -> Verdict:
        last = _last_verdict(old, is_folder)
        restored = path in self._policy.also_covered
        if last and not visit.rejudge and not restored:
            if path in visit.before.watch.asked:
                visit.asked[path] = visit.before.watch.asked[path]
            watch = self._cache.watches.get(path)
            return Verdict(last.why, watch.inherited) if watch else last
        inherited = e.IGNORED if path in self._withheld else visit.inherited
        verdict = self._coverage.judge(path, is_folder, visit.scope, inherited)
        if verdict.asked:
            visit.asked[path] = (visit.scope.repo, verdict.tracked)
        in_doubt = verdict.asked and verdict.tracked is None
        stays_covered = restored or (last is COVERED and (self._rules == "hold" or in_doubt))
        stays_skipped = last and last.why and self._rules != "adopt"
        if stays_covered and verdict.why:
            visit.unsettled = True
            return Verdict(inside=verdict.why)
        if last and stays_skipped and not restored and verdict.why != last.why:
            visit.unsettled = True
            return last
        return verdict

    def _why_no_private_copy(self, visit: Visit, name: str, infos: Infos) -> e.Why:
        """If there is no reason, the copy's room is taken."""
        if e.is_rebuildable(join(visit.path, name)):
            return "output"
        if stat.S_ISDIR(infos[name].st_mode):
            size = cost = _PRIVATE_MINIMUM
        else:  # half of a SQLite database is worse than none
            base = e.sqlite_base(name)
            family = [base + end for end in ("", *e.SQLITE_ENDINGS) if base + end in infos]
            decided = [visit.entries[other] for other in family if other in visit.entries]
            if decided:
                return "" if decided[0].private else decided[0].cause or "no room"
            size = max(infos[member].st_size for member in family)
            cost = sum(max(infos[member].st_size, _PRIVATE_MINIMUM) for member in family)
        if size > PRIVATE_FILE or cost > self._room:
            return "large" if size > PRIVATE_FILE else "no room"
        self._room -= cost
        visit.private += cost
        return ""

    def _file(
        self, visit: Visit, name: str, info: os.stat_result, old: Entry | None, private: bool
    ) -> Entry | None:
        stamp = visit.stamps[name] = DISTRUSTED if is_racy(info, self._started) else statcache.stamp(info)
        is_link = stat.S_ISLNK(info.st_mode)
        full, oid = self._coverage.full(join(visit.path, name)), b""
        if stamp and old and old.oid and visit.before.stamps.get(name) == stamp:
            oid = old.oid
        elif not is_link:
            self._wanted.append((full, info.st_size, stamp))
        else:
            try:
                oid = self._writer.add(BLOB, os.fsencode(os.readlink(full)))
            except OSError:
                return None
        return Entry(LINK, 0, oid, private) if is_link else Entry(FILE, host.permissions(info), oid, private)

    def _write(self, visit: Visit, found: dict[str, bytes], written: dict[str, Entry]) -> Entry:
        entries = visit.entries
        for name, entry in entries.items():
            if entry.kind == FOLDER:
                entries[name] = written.pop(join(visit.path, name), entry)
            elif entry.kind == FILE and not entry.oid:
                oid = found[self._coverage.full(join(visit.path, name))]
                if oid:
                    entries[name] = entry.holding(oid)
                else:
                    path = join(visit.path, name)
                    entries[name] = self._failed(e.UNREADABLE, entry.private, path, visit.infos[name])
        for repo, _ in visit.asked.values():
            self._indexes[repo] = self._stamp_of(self._coverage.repo(repo).index)
        inputs = {source: self._stamp_of(source) for source in visit.scope.inputs}
        git = [name for name, entry in entries.items() if entry.why == e.GIT and not visit.folder.private]
        watch = Watch(inputs, visit.asked, visit.unsettled, visit.private, visit.inherited, git)
        infos = list(visit.infos.values())
        # What made a file unreadable may pass without any stamp changing.
        unreadable = any(e.UNREADABLE in (entry.why, entry.cause) for entry in entries.values())
        trusted = not unreadable and not any(is_racy(info, self._started) for info in infos)
        seen = Seen(entries, visit.held, visit.scope.own, visit.stamps, watch)
        digest = statcache.digest_of(infos) if trusted else DISTRUSTED
        self._cache.put(visit.path, seen, list(visit.infos), digest)
        return trees.write_folder(visit.folder, entries, visit.held, self._writer.add)


def _last_verdict(old: Entry | None, is_folder: bool) -> Verdict | None:
    """What the rules said of this path last time, unless they were never asked."""
    if not old or (old.kind == FOLDER or old.mark == FOLDER) != is_folder:
        return None
    if old.why in (e.FORGOTTEN, e.WORKTREE, e.SPECIAL, e.UNREADABLE, e.CLOUD):
        return None
    if old.private:
        return Verdict(e.IGNORED)
    return Verdict(old.why) if old.why in e.BY_RULE else COVERED
