"""Walks the project. Only folders that changed are listed, and only files that changed are read."""

from __future__ import annotations

import os
import stat
import time

from ..basics import MB, progress
from ..basics.errors import TooBig
from ..basics.record import replace
from ..model import entries as e
from ..model import lists
from ..model.entries import FILE, FOLDER, LINK, Entry, join, parents
from ..project.settings import takeback_home
from ..store.objects import BLOB
from ..system import files, host
from . import gitconfig, statcache, trees
from .coverage import Adopted, Scope, Verdict
from .judging import Before, Judge, Visit
from .leftout import LeftOut
from .pool import Pool
from .statcache import DISTRUSTED, Seen, StatCache, Watch, trusted_stamp
from .versions import Versions, is_passing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping

    from ..model.records import Checkpoint
    from ..store.writer import Preview, Wanted
    from . import Policy
    from .coverage import Coverage
    from .judging import Infos


class Scan:
    def __init__(
        self, coverage: Coverage, writer: Preview, tip: Checkpoint | None, draft: Checkpoint, policy: Policy
    ) -> None:
        self.coverage = coverage
        self._settings = s = coverage.settings
        self.writer = writer
        self._tip = tip
        self.policy = policy if tip else replace(policy, rules="adopt")
        rules = [s.skip, s.include, s.project_skip, s.project_include]
        git = [gitconfig.outer_files(), gitconfig.from_environment()]
        named = [list(draft.forgotten), list(draft.still_ignored), takeback_home()]
        self._basis = [*rules, s.max_file_size, bool(s.keep_ignored), list(s.off), *git, *named]
        self.started = time.time_ns()
        self.cache = StatCache(writer.store, tip if policy.only is None else None, coverage.root)
        self.device = files.device_of(coverage.root)
        self.versions = Versions(Pool(writer.store), policy.disk.keeps_inodes)
        self.judge = Judge(coverage, self.cache, draft, self.policy)
        self._left_out = LeftOut(self)
        self._stamps: dict[str, int] = {}  # of files outside the walk
        self._indexes = {repo: self._stamp_of(coverage.repo(repo).index) for repo in self.cache.indexes}
        self._rejudge = {folder for folder, watch in self.cache.watches.items() if self._is_outdated(watch)}
        self.stale: set[str] = set()
        self._visits: list[Visit] = []
        self._wanted: list[Wanted] = []
        self._files = self._bytes = 0

    def run(self) -> Entry | None:
        """The root folder with everything below it written. None if it is missing."""
        top = self.survey()
        found = self.writer.add_files(self._wanted)
        written: dict[str, Entry] = {}
        for visit in reversed(self._visits):  # children come after their parents
            written[visit.path] = self._write(visit, found, written)
        return written.get("", top)

    def survey(self) -> Entry | None:
        """Find out what has changed, without reading a file."""
        try:
            info = os.lstat(self.coverage.root)
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not host.is_folder(info):
            return None
        for folder in [*self._changed_folders(), *self._rejudge]:
            self.stale.update(("", folder, *parents(folder)))
        old = trees.top_of(self._tip) if self._tip else None
        top = Entry(FOLDER, host.permissions(info))
        return self._folder("", top, old, info, Scope(), "", self._basis != self.cache.basis)

    def _changed_folders(self) -> Collection[str]:
        if self.policy.changed_folders is not None:
            return self.policy.changed_folders
        if not (self.cache.groups and self.policy.disk.has_folder_times):
            return self.cache.folders()
        from .scouting import changed_folders

        return changed_folders(self.writer.store, self.coverage.root, self.cache)

    def finish(self, stored: Checkpoint) -> None:
        """The cache may vouch only for a checkpoint that stands."""
        if stored.inode and (self._visits or self._indexes != self.cache.indexes):
            self.cache.save(stored, self._basis, self._indexes)
        for path in self.judge.leftovers:
            files.remove_any(path)

    def git_paths(self) -> list[str]:
        """Each `.git`, and each git folder of another name, once it has run."""
        watches = self.cache.watches.items()
        return sorted([join(folder, name) for folder, watch in watches for name in watch.git])

    def environments(self) -> list[str]:
        """Each Python environment and `node_modules` that lies in a covered folder, once it has run."""
        watches = self.cache.watches.items()
        return sorted([join(folder, name) for folder, watch in watches for name in watch.environments])

    def _is_environment(self, path: str, entry: Entry) -> bool:
        """Conda's is only known as some tool's folder, if its name does not tell."""
        is_condas = entry.why == e.CLUTTER and os.path.isdir(self.coverage.full(f"{path}/conda-meta"))
        return e.hides(entry) and (entry.why == e.DEPENDENCY or is_condas)

    def _stamp_of(self, path: str) -> int:
        if path not in self._stamps:
            self._stamps[path] = statcache.stamp_of(path)
        return self._stamps[path]

    def _is_outdated(self, watch: Watch) -> bool:
        if watch.unsettled and self.policy.rules == "adopt":
            return True
        if any(self._stamp_of(path) != stamp for path, stamp in watch.inputs.items()):
            return True
        # The index matters only to paths that a rule matches, so only they are asked about again.
        asked = watch.asked if self._indexes != self.cache.indexes else {}
        return any(self.coverage.tracked(repo, path) != answer for path, (repo, answer) in asked.items())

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
        is_cached = old and path in self.cache
        if old and is_cached and not rejudge and path not in self.stale:
            return folder.holding(old.oid, old.extra)
        infos = self._stat_all(path)
        olds, held = trees.read_folder(old, self.writer.read) if old else ({}, "")
        before = Before(olds, held, self.cache.get(path) if is_cached else Seen())
        has_git, had_git = ".git" in infos, ".git" in before.entries
        has_rules = ".gitignore" in infos and stat.S_ISREG(infos[".gitignore"].st_mode)
        adopted = None if self.policy.rules == "adopt" else Adopted(before.held, had_git)
        scope = self.coverage.enter(path, outer, has_git, has_rules, adopted)
        for source in scope.inputs:
            self._stamp_of(source)
        rejudge = rejudge or path in self._rejudge or has_git != had_git
        inherited = "" if has_git else inherited
        visit = Visit(path, folder.holding(b"", old.extra if old else b""), before, scope, inherited, rejudge)
        visit.infos["."] = info
        self._visits.append(visit)
        progress.report("Looking through folders", len(self._visits))

        visit.entries.update(self.carried_over(path, before.entries))
        for name in self._to_look_at(path, infos):
            found = self._entry(visit, name, infos)
            if found:
                visit.entries[name] = found
            if not stat.S_ISDIR(infos[name].st_mode) or not found or found.why == e.UNREADABLE:
                visit.infos[name] = infos[name]
        for name, gone in before.entries.items():
            if gone.kind == FOLDER and not e.is_a(FOLDER, visit.entries.get(name)):
                self.cache.drop(join(path, name))
        return folder

    def names_in(self, path: str) -> set[str]:
        return set(os.listdir(self.coverage.full(path) + os.sep))

    def carried_over(self, path: str, olds: Mapping[str, Entry]) -> dict[str, Entry]:
        """The entries of a folder that are not looked at."""
        return {}

    def _rule_names(self) -> tuple[str, ...]:
        """Those that decide a folder's rules, if `names_in` may leave them out."""
        return ()

    def _to_look_at(self, path: str, infos: Infos) -> list[str]:
        return sorted(infos)

    def _stat_all(self, path: str) -> Infos:
        infos = {}
        prefix = self.coverage.full(path) + os.sep
        for name in self.names_in(path).union(self._rule_names()):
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
        is_settled = old and not (visit.rejudge or old.private or path in visit.before.seen.watch.asked)
        if old and is_settled and old.kind == FILE:
            stamp = visit.before.seen.stamps.get(name)
            if stamp == statcache.stamp(info):  # nearly every file ends here
                visit.stamps[name] = stamp
                return old
        is_as_it_was = path not in self.stale and path in self.cache and path not in self.policy.also_covered
        is_a_real_folder = host.is_folder(info)  # its stamps stay the same through a link to where it went
        if old and is_settled and old.kind == FOLDER and is_as_it_was and is_a_real_folder:
            return old
        if self.judge.is_a_draft(path, name) or is_passing(name, info, infos):
            return None
        if path[0] == "." and not old and self.coverage.is_placeholder(path, info):
            return None
        if name == ".git":
            return self.judge.skipped(e.GIT, path, info)
        if why := e.RESERVED if e.is_git_name(name) else self.judge.why_always_skipped(path, info, old):
            return self.judge.skipped(why, path, info)
        is_folder = stat.S_ISDIR(info.st_mode)
        if is_folder and self.judge.is_git_folder(visit, path, old):
            return self.judge.skipped(e.GIT, path, info)
        verdict = self.judge.verdict(visit, path, is_folder, old)
        is_a_tools = (
            verdict.why == e.IGNORED
            and visit.path
            and (lists.is_cache(visit.path) or "CACHEDIR.TAG" in infos)
        )
        verdict = Verdict(e.CLUTTER) if is_a_tools else verdict  # as one that hides itself from git
        if verdict.why and (verdict.why != e.IGNORED or self.policy.limit):
            return self.judge.skipped(verdict.why, path, info, old)
        if old and old.kind == FOLDER and bool(verdict.why) != (old.content == "copied"):
            self.cache.drop(path)  # it has become ignored, or covered
            old = old if not (old.private or verdict.why) else None
        if verdict.why:
            return self._left_out.entry(path, info, e.IGNORED, old, visit.rejudge)
        if is_folder:
            if self.policy.limit and os.path.lexists(self.coverage.full(f"{path}/.git")):
                return None  # a repository's files do not count
            folder = Entry(FOLDER, host.permissions(info))
            old = old if old and old.kind == FOLDER and not old.private else None
            try:
                return self._folder(path, folder, old, info, visit.scope, verdict.inside, visit.rejudge)
            except OSError:
                return self.judge.skipped(e.UNREADABLE, path, info)
        if self.policy.limit:
            self._count(info, *self.policy.limit)
        if host.is_in_the_cloud(info):
            return self.judge.skipped(e.CLOUD, path, info)
        if info.st_size > self._settings.max_file_size and stat.S_ISREG(info.st_mode):
            return self._left_out.entry(path, info, e.TOO_LARGE, old, visit.rejudge)
        return self._file(visit, name, info, old) or self.judge.skipped(e.UNREADABLE, path, info)

    def _count(self, info: os.stat_result, most_files: int, most_bytes: int) -> None:
        self._files, self._bytes = self._files + 1, self._bytes + info.st_size
        if self._files > most_files or self._bytes > most_bytes:
            raise TooBig(
                f"{self.coverage.root} is not a git repository and holds over {most_files:,} files or "
                f"{most_bytes // MB} MB, so takeback does not start on it by itself.",
                "Run `takeback save` there once to protect it.",
            )

    def _file(self, visit: Visit, name: str, info: os.stat_result, old: Entry | None) -> Entry | None:
        stamp = visit.stamps[name] = trusted_stamp(info, self.started)
        is_link = stat.S_ISLNK(info.st_mode)
        full, oid = self.coverage.full(join(visit.path, name)), b""
        if stamp and old and old.oid and not old.private and visit.before.seen.stamps.get(name) == stamp:
            oid = old.oid
        elif not is_link:
            self._wanted.append((full, info.st_size, stamp))
        else:
            try:
                oid = self.writer.add(BLOB, os.fsencode(os.readlink(full)))
            except OSError:
                return None
        return Entry(LINK, 0, oid) if is_link else Entry(FILE, host.permissions(info), oid)

    def _write(self, visit: Visit, found: dict[str, bytes], written: dict[str, Entry]) -> Entry:
        entries = visit.entries
        for name, entry in entries.items():
            if entry.kind == FOLDER:
                entries[name] = written.pop(join(visit.path, name), entry)
            elif entry.kind == FILE and not entry.oid:
                oid = found[self.coverage.full(join(visit.path, name))]
                if oid:
                    entries[name] = entry.holding(oid)
                else:
                    path = join(visit.path, name)
                    entries[name] = self.judge.skipped(e.UNREADABLE, path, visit.infos[name])
        self._steady_databases(visit)
        self.settle(visit.path, entries, visit.before.entries)
        for repo, _ in visit.asked.values():
            self._indexes[repo] = self._stamp_of(self.coverage.repo(repo).index)
        inputs = {source: self._stamp_of(source) for source in visit.scope.inputs}
        git = [name for name, entry in entries.items() if entry.why == e.GIT]
        environments = [
            name
            for name, one in entries.items()
            if one.why and self._is_environment(join(visit.path, name), one)
        ]
        watch = Watch(inputs, visit.asked, visit.unsettled, visit.inherited, git, environments)
        stamps = {
            name: visit.stamps[name] if name in visit.stamps else trusted_stamp(info, self.started)
            for name, info in visit.infos.items()
        }
        if any(entry.why == e.UNREADABLE for entry in entries.values()):
            stamps["."] = DISTRUSTED  # what made it so may pass without any stamp changing
        folders = [name for name, entry in entries.items() if entry.kind == FOLDER]
        self.cache.put(visit.path, Seen(stamps, folders, visit.scope.own, watch))
        return trees.write_folder(visit.folder, entries, visit.held, self.writer.add)

    def settle(
        self, folder: str, entries: dict[str, Entry], olds: Mapping[str, Entry], is_ignored: bool = False
    ) -> None:
        known = self.policy.known
        hints = {name: one for name in entries if (one := known.get(join(folder, name)))} if known else {}
        self.versions.settle(folder, entries, {**olds, **hints}, is_ignored)

    def _steady_databases(self, visit: Visit) -> None:
        """A database that was written while its files were read is read again, through SQLite."""
        for name in [
            name for name in visit.entries if name.endswith(e.SQLITE_NAMES) or f"{name}-wal" in visit.entries
        ]:
            entry, full = visit.entries[name], self.coverage.full(join(visit.path, name))
            read = {end: visit.infos[name + end] for end in ("", "-wal") if name + end in visit.infos}
            is_steady = all(
                statcache.stamp_of(full + end) == statcache.stamp(one) for end, one in read.items()
            )
            if entry.kind == FILE and not entry.private and not is_steady:
                from . import databases

                if oid := databases.store_one_state(full, self.writer):
                    visit.entries[name], visit.stamps[name] = entry.holding(oid), DISTRUSTED
                    for ending in e.SQLITE_ENDINGS:
                        visit.entries.pop(name + ending, None)
