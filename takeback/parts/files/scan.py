"""Walks the project. Only folders that changed are listed, and only files that changed are read."""

from __future__ import annotations

import os
import stat
import time

from ... import system
from ...basics import progress
from ...basics.errors import TooBig
from ...history import entries as e
from ...history.entries import FILE, FOLDER, LINK, SKIPPED, Entry, join, parents, skipped
from ...project.settings import MB
from ...store.objects import BLOB
from . import statcache, trees
from .coverage import Scope
from .statcache import DISTRUSTED, Seen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from ...history.checkpoint import Checkpoint
    from ...store.writer import Preview, Wanted
    from .coverage import Asked, Coverage
    from .statcache import Record

PRIVATE_FILE, PRIVATE_TOTAL = 5 * MB, 50 * MB
_PRIVATE_MINIMUM = 5_000  # what any private path counts for, which bounds their number too
_MAX_DEPTH = 200


def mark_of(info: os.stat_result) -> str:
    """All that is kept of a skipped path: enough to say later that it changed or moved."""
    return FOLDER if stat.S_ISDIR(info.st_mode) else f"{info.st_size} {info.st_mtime_ns}"


class Visit:
    """A folder that is being looked at afresh."""

    def __init__(self, path: str, entry: Entry, before: Seen | None, info: os.stat_result) -> None:
        self.path = path
        self.entry = entry
        self.before = before or Seen({}, "")
        self.now = Seen({}, "")
        self.infos = {".": info}  # what the next scan must stat
        self.asked: Asked = {}
        self.rejudge = False
        self.trusted = True


class Scan:
    adopt_rules = True  # False: a rule that has been removed still holds
    keep_covered = False  # True: so does the lack of a rule that has been added
    also_covered: Collection[str] = ()
    forgotten: Collection[str] = ()
    store_home = ""
    limit: tuple[int, int] | None = None  # files and bytes, beyond which TooBig is raised

    def __init__(self, coverage: Coverage, writer: Preview, tip: Checkpoint | None) -> None:
        self.coverage = coverage
        self.settings = coverage.settings
        self.writer = writer
        self.tip = tip
        self.records: dict[str, Record] = {}
        self.leftovers: list[str] = []  # temporary files of a restore that was killed
        self.visits: list[Visit] = []
        self._wanted: list[Wanted] = []
        self._files = self._bytes = 0
        self._started = time.time_ns()

    def basis(self) -> object:
        s = self.settings
        rules = [s.skip, s.include, s.project_skip, s.project_include]
        return [*rules, s.max_file_size, s.keep_ignored, list(self.forgotten), self.store_home]

    def run(self) -> Entry | None:
        """The root folder with everything below it written. None if it is missing."""
        top = self.survey()
        found = self.writer.add_files(self._wanted)
        for visit in reversed(self.visits):  # children come after their parents
            self._finish(visit, found)
        return top

    def survey(self) -> Entry | None:
        """Find out what has changed, without reading a file."""
        try:
            info = os.lstat(self.coverage.root)
        except (FileNotFoundError, NotADirectoryError):
            info = None
        if info is None or not system.is_folder(info):
            return None
        self.records, old_basis = statcache.load(self.writer.store, self.tip, self.coverage.root)
        self._find_stale()
        self._room = PRIVATE_TOTAL - sum(
            [watch.get("private", 0) for _, _, watch, _ in self.records.values() if watch]
        )
        top = Entry(FOLDER, system.permissions(info))
        self._folder(
            "", top, self.tip.top() if self.tip else None, info, Scope(), "", self.basis() != old_basis
        )
        return top

    def _find_stale(self) -> None:
        self._rejudge = set()
        self._inputs: dict[str, int] = {}
        for folder, (_, _, watch, _) in self.records.items():
            if watch and (
                (self.adopt_rules and watch.get("unsettled"))
                or any(self._stamp_of(path) != stamp for path, stamp in watch.get("inputs", {}).items())
                or self._tracking_changed(watch)
            ):
                self._rejudge.add(folder)
        stale = {*statcache.changed_folders(self.coverage.root, self.records), *self._rejudge}
        self._stale = (
            {"", *stale, *[parent for folder in stale for parent in parents(folder)]} if stale else stale
        )

    def _stamp_of(self, path: str) -> int:
        if path not in self._inputs:
            self._inputs[path] = statcache.stamp_of(path)
        return self._inputs[path]

    def _tracking_changed(self, watch: dict[str, dict[str, tuple[str, bool]]]) -> bool:
        """The index matters only to paths that a rule matches, so only they are asked about again."""
        asked = watch.get("asked", {})
        indexes = self._index_stamps(asked)
        if not asked or indexes == watch["indexes"]:  # type: ignore[comparison-overlap]
            return False
        watch["indexes"] = indexes  # type: ignore[assignment]
        return any(self.coverage.tracked(repo, path) != answer for path, (repo, answer) in asked.items())

    def _index_stamps(self, asked: Asked) -> dict[str, int]:
        return {repo: self._stamp_of(self.coverage.repo(repo).index) for repo, _ in asked.values()}

    def _folder(
        self,
        path: str,
        entry: Entry,
        old: Entry | None,
        info: os.stat_result,
        outer: Scope,
        inherited: str,
        rejudge: bool,
    ) -> None:
        """Fill in `entry`, from `old` if nothing below it has changed. Raises if it cannot be listed."""
        record = self.records.get(path) if old else None
        if old and record and not rejudge and path not in self._stale and old.private == entry.private:
            entry.oid, entry.extra = old.oid, old.extra
            return
        names = os.listdir(self.coverage.full(path))
        infos = self._stat_all(path, names)
        before = Seen.unpack(record) if record else None
        if old and not record and not self.adopt_rules:  # the cache is gone, but its verdicts must hold
            before = Seen(*trees.read_folder(old, self.writer.read))
        visit = Visit(path, entry, before, info)
        self.visits.append(visit)
        self._room += visit.before.watch.get("private", 0)
        progress.report("Looking through folders", len(self.visits))

        has_git, had_git = ".git" in infos, ".git" in visit.before.entries
        has_rules = ".gitignore" in infos and stat.S_ISREG(infos[".gitignore"].st_mode)
        held = None if self.adopt_rules or not self.tip else visit.before.held
        scope, rules, inputs = self.coverage.enter(path, outer, has_git, has_rules, held, had_git)
        now = visit.now
        now.rules, now.held = rules, rules if held is None else held
        now.inherited = "" if has_git and not entry.private else inherited
        visit.rejudge = rejudge or path in self._rejudge or has_git != had_git
        visit.rejudge |= (now.rules, now.held, now.inherited) != (
            visit.before.rules,
            visit.before.held,
            visit.before.inherited,
        )
        if inputs:
            now.watch["inputs"] = {source: self._stamp_of(source) for source in inputs}
        if now.held != rules or (not visit.rejudge and visit.before.watch.get("unsettled")):
            now.watch["unsettled"] = True

        # Files before folders, and small before large: a full private allowance costs the least.
        for name in sorted(
            infos, key=lambda name: (stat.S_ISDIR(infos[name].st_mode), infos[name].st_size, name)
        ):
            found = self._entry(visit, name, infos, scope)
            if found:
                now.entries[name] = found
            if not stat.S_ISDIR(infos[name].st_mode) or not found or found.why == e.UNREADABLE:
                visit.infos[name] = infos[name]
        for name, gone in visit.before.entries.items():
            if gone.kind == FOLDER and not e.is_a(FOLDER, now.entries.get(name)):
                self._drop_records(join(path, name))

    def _stat_all(self, path: str, names: list[str]) -> dict[str, os.stat_result]:
        infos = {}
        prefix = self.coverage.full(path) + os.sep
        for name in names:
            try:
                infos[name] = os.lstat(prefix + name)
            except FileNotFoundError:
                continue
            except PermissionError:
                raise  # the folder cannot be searched, so nothing in it is known
            except OSError:
                infos[name] = os.stat_result((0,) * 10, {"st_mtime_ns": 0, "st_ctime_ns": 0})
        return infos

    def _drop_records(self, folder: str) -> None:
        record = self.records.pop(folder, None)
        for name, entry in Seen.unpack(record).entries.items() if record else ():
            if entry.kind == FOLDER:
                self._drop_records(join(folder, name))

    def _entry(self, visit: Visit, name: str, infos: dict[str, os.stat_result], scope: Scope) -> Entry | None:
        path, info, old = join(visit.path, name), infos[name], visit.before.entries.get(name)
        settled = old and not (visit.rejudge or old.private or path in visit.before.watch.get("asked", ()))
        if settled and old and old.kind == FILE and visit.before.stamps.get(name) == statcache.stamp(info):
            visit.now.stamps[name] = visit.before.stamps[name]
            return old  # nearly every file ends here
        is_folder = stat.S_ISDIR(info.st_mode)
        mark = mark_of(info)
        if name[0] == "." and name.startswith(e.OWN_NAME) and len(name) == len(e.OWN_NAME) + 16:
            self.leftovers.append(self.coverage.full(path))
            return None
        if path[0] == "." and not old and self.coverage.is_placeholder(path, info):
            return None
        if why := self._always_skipped(path, name, info):
            return skipped(why, FOLDER if why in (e.GIT, e.FORGOTTEN) else mark)
        why, inside = self._verdict(visit, path, is_folder, old, scope)
        private = why == e.IGNORED and self._takes_private_copy(visit, name, infos)
        if why and not private:
            return skipped(why, mark)
        if is_folder:
            entry = Entry(FOLDER, system.permissions(info), private=private)
            old = old if e.is_a(FOLDER, old) else None
            try:
                self._folder(path, entry, old, info, scope, why or inside, visit.rejudge)
            except OSError:
                return skipped(why or e.UNREADABLE, mark)
            return entry
        self._count(info)
        if info.st_size > self.settings.max_file_size:
            return skipped(why or e.TOO_LARGE, mark)
        return self._file(visit, name, info, old, private) or skipped(why or e.UNREADABLE, mark)

    def _count(self, info: os.stat_result) -> None:
        self._files, self._bytes = self._files + 1, self._bytes + info.st_size
        if self.limit and (self._files > self.limit[0] or self._bytes > self.limit[1]):
            raise TooBig(
                f"{self.coverage.root} is not a git repository and holds over {self.limit[0]:,} files or "
                f"{self.limit[1] // MB} MB, so takeback does not start on it by itself.",
                "Run `takeback save` there once to protect it.",
            )

    def _always_skipped(self, path: str, name: str, info: os.stat_result) -> str:
        if e.is_git_name(name) or name == e.OWN_NAME:
            return e.GIT if name == ".git" else e.RESERVED
        if path in self.forgotten:
            return e.FORGOTTEN
        if not stat.S_ISDIR(info.st_mode):
            plain = stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode)
            return "" if plain else e.SPECIAL if info.st_mode else e.UNREADABLE
        if not system.is_folder(info):
            return e.SPECIAL
        full = self.coverage.full(path)
        if full.replace("/", os.sep) == self.store_home:
            return e.STORE
        if os.access(full + "/.git", os.F_OK) and self.coverage.repo(path).is_linked_worktree:
            return e.WORKTREE
        return e.TOO_DEEP if path.count("/") >= _MAX_DEPTH else ""

    def _verdict(
        self, visit: Visit, path: str, is_folder: bool, old: Entry | None, scope: Scope
    ) -> tuple[str, str]:
        earlier = None
        if old and (old.kind == FOLDER or old.mark == FOLDER) == is_folder:
            earlier = e.IGNORED if old.private else old.why if old.why in e.BY_RULE else ""
            if old.why in (e.FORGOTTEN, e.WORKTREE, e.SPECIAL, e.UNREADABLE):
                earlier = None  # no rule was ever asked
        if earlier is not None and not visit.rejudge and path not in self.also_covered:
            if path in visit.before.watch.get("asked", ()):
                visit.asked[path] = visit.before.watch["asked"][path]
            watch = self.records[path][2] if is_folder and path in self.records else None
            return earlier, watch.get("inherited", "") if watch else ""
        why, inside = self.coverage.judge(path, is_folder, scope, visit.now.inherited, visit.asked)
        held = why
        if path in self.also_covered or (earlier == "" and self.keep_covered):
            held = ""
        elif earlier and not self.adopt_rules:
            held = earlier
        if held != why:
            visit.now.watch["unsettled"] = True
        return held, inside or why

    def _takes_private_copy(self, visit: Visit, name: str, infos: dict[str, os.stat_result]) -> bool:
        if not self.settings.keep_ignored or e.is_rebuildable(join(visit.path, name)):
            return False
        if stat.S_ISDIR(infos[name].st_mode):
            size = cost = _PRIVATE_MINIMUM
        else:  # half of a SQLite database is worse than none
            base = e.sqlite_base(name)
            family = [base + end for end in ("", *e.SQLITE_ENDINGS) if base + end in infos]
            decided = [visit.now.entries[other] for other in family if other in visit.now.entries]
            if decided:
                return decided[0].private
            size = max(infos[member].st_size for member in family)
            cost = sum(max(infos[member].st_size, _PRIVATE_MINIMUM) for member in family)
        if size > PRIVATE_FILE or cost > self._room:
            return False
        self._room -= cost
        visit.now.watch["private"] = visit.now.watch.get("private", 0) + cost
        return True

    def _file(
        self, visit: Visit, name: str, info: os.stat_result, old: Entry | None, private: bool
    ) -> Entry | None:
        stamp = DISTRUSTED if system.is_racy(info, self._started) else statcache.stamp(info)
        visit.now.stamps[name] = stamp
        is_link = stat.S_ISLNK(info.st_mode)
        entry = (
            Entry(LINK, private=private)
            if is_link
            else Entry(FILE, system.permissions(info), private=private)
        )
        full = self.coverage.full(join(visit.path, name))
        if stamp and old and old.oid and visit.before.stamps.get(name) == stamp:
            entry.oid = old.oid
        elif is_link:
            try:
                entry.oid = self.writer.add(BLOB, os.fsencode(os.readlink(full)))
            except OSError:
                return None
        else:
            self._wanted.append((full, info.st_size, stamp))
        return entry

    def _finish(self, visit: Visit, found: dict[str, bytes]) -> None:
        now = visit.now
        for name, entry in now.entries.items():
            if entry.kind == FILE and not entry.oid:
                entry.oid = found[self.coverage.full(join(visit.path, name))]
                if not entry.oid:
                    why = e.IGNORED if entry.private else e.UNREADABLE
                    now.entries[name] = skipped(why, mark_of(visit.infos[name]))
            if now.entries[name].kind == SKIPPED and now.entries[name].why == e.UNREADABLE:
                visit.trusted = False  # the cause may pass without any stamp changing
        visit.entry.oid, visit.entry.extra = trees.write_folder(
            now.entries, now.held, visit.entry.private, self.writer.add
        )
        if visit.asked:
            now.watch.update(asked=visit.asked, indexes=self._index_stamps(visit.asked))
        if now.inherited:
            now.watch["inherited"] = now.inherited
        infos = list(visit.infos.values())
        trusted = visit.trusted and not any(system.is_racy(info, self._started) for info in infos)
        self.records[visit.path] = now.pack(
            list(visit.infos)[1:], statcache.digest_of(infos) if trusted else DISTRUSTED
        )
