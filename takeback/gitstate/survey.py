"""Records every git folder of a project. Only files that changed are read, and only new objects linked."""

from __future__ import annotations

import os
import stat
import time

from ..basics import fastjson
from ..basics.record import replace
from ..model.entries import GIT, join, overlap
from ..snapshot import Capture
from ..snapshot.statcache import DISTRUSTED, digest_of, is_racy, stamp
from ..store import codec, markers
from ..store.objects import BLOB, CHUNK, TREE, TREE_MODE, load_fast_hash, object_id, short_hash, tree_of
from ..store.writer import Writer
from ..system import files, host
from .layout import ABOUT, CONTENT, IN_PIECES, OBJECTS, WHOLE_UP_TO, Unit, is_recorded, pieces
from .objectfiles import ObjectFiles

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..model.records import Checkpoint
    from ..project import Project
    from ..store.objects import Row
    from ..store.writer import Preview

    Stored = tuple[int, list[bytes]]  # a file's stamp, and its ids: of its pieces, and last of the whole

_FILE, _LINK = b"100644", b"120000"
_FEW = 40  # in a larger folder, its own time has to tell of changes. Git renames what it writes.
_ESSENTIAL = {
    *("refs", "logs", "reftable", "packed-refs", "index", "sharedindex", "HEAD", "config", "shallow"),
    *("objects", "info", "modules", "worktrees", "rebase-merge", "rebase-apply", "sequencer"),
}
_OTHER_BYTES, _OTHER_MINIMUM = 50_000_000, 25_000  # for anything else, such as `hooks`: 2,000 files


class Walk:
    """One git folder that is being recorded."""

    def __init__(self, full: str) -> None:
        self.full = full
        self.spent: dict[str, int] = {}  # by the names at its top
        self.left_out: list[str] = []
        self.has_branches = False


class Survey:
    def __init__(self, project: Project, objects: Preview, last: str, forgotten: Sequence[str]) -> None:
        """`last` is the tree that the newest checkpoint has for git."""
        self._project, self._objects, self._last, self._forgotten = project, objects, last, forgotten
        self._started = time.time_ns()
        cached = files.load_cache(project.store.cache_path("git-files"))
        if not cached or cached[0] != last:
            cached = (last, {}, {}, set(), None, self._pointed_to_in(last) if last else {})
        self._files_before: dict[str, Stored] = cached[1]
        has_times = project.disk().has_folder_times  # without them, no listing is ever old enough to trust
        self._object_files = ObjectFiles(project.store, cached[2], self._started if has_times else 0)
        self._in_the_store: set[bytes] = cached[3]
        self._essence_before = cached[4]
        # A work tree -> its git folder, and the common one.
        self._pointed_to: dict[str, list[str]] = cached[5]
        self._files: dict[str, Stored] = {}
        self._ids: set[bytes] = set()
        self._watched: dict[str, os.stat_result] = {}
        self._waiting: dict[str, str | None] = {}  # a full path -> the work tree that it serves
        self._remotes: list[str] = []
        self._locks: list[str] = []
        self._is_whole = True

    def capture(self, git_paths: Sequence[str], basis: object) -> Capture:
        work_trees = [path.rpartition("/")[0] for path in git_paths if path.rpartition("/")[2] == ".git"]
        self._pointed_to = {tree: to for tree, to in self._pointed_to.items() if tree not in work_trees}
        orphans = list(self._pointed_to)
        for work_tree in work_trees:
            self._find(work_tree)
        for work_tree in orphans:
            self._follow(work_tree)
        self._remotes = [full for full in map(self._project.full, git_paths) if full not in self._waiting]
        self._waiting |= dict.fromkeys(self._remotes)
        rows: dict[str, Row | None] = {}
        while full := next((one for one in self._waiting if one not in rows), ""):
            rows[full] = self._unit(full)
        tree = self._add(TREE, tree_of(filter(None, rows.values()))).hex()
        if isinstance(self._objects, Writer):
            self._objects.written += self._object_files.keep()
        # Git rewrites these two when it only looks, and an event that arrives twice is still one event.
        telling = [one for one in self._files.items() if not one[0].endswith(("/index", "/FETCH_HEAD"))]
        essence = object_id(BLOB, b"".join([ids[-1] for _, (_, ids) in telling]))

        def stored(checkpoint: Checkpoint) -> None:
            self._save_caches(tree, basis, essence)
            if self._object_files.is_behind:
                markers.place(self._project.store, markers.GIT_BEHIND)
            if self._locks and checkpoint.kind != "before":
                from .locks import remove_stale

                remove_stale(self._locks, self._project.store)

        return Capture({GIT: tree}, tree != self._last and essence != self._essence_before, stored)

    def _save_caches(self, tree: str, basis: object, essence: bytes) -> None:
        store, infos = self._project.store, list(self._watched.values())
        is_settled = self._is_whole and not any(is_racy(info, self._started) for info in infos)
        detail = tree, self._files, self._object_files.folders, self._ids, essence, self._pointed_to
        files.save_cache(store.cache_path("git-files"), detail)
        paths = os.fsencode("\0".join(self._watched))
        digest = digest_of(infos) if is_settled and not self._locks else DISTRUSTED
        files.save_cache(store.cache_path("git"), (tree, basis, paths, digest))

    def _find(self, work_tree: str) -> None:
        full = self._project.full(join(work_tree, ".git"))
        self._waiting[full] = work_tree
        target = full
        if os.path.isfile(full):
            target = os.path.join(
                os.path.dirname(full), files.first_line(full).removeprefix("gitdir:").strip()
            )
        target = os.path.realpath(target)
        if target != full and os.path.isfile(os.path.join(target, "HEAD")):
            self._waiting[target] = work_tree
            if common := _common_of(target):
                self._waiting.setdefault(common, None)
            self._pointed_to[work_tree] = [target, common]
        elif target != full:
            self._is_whole = False  # no stamp would tell when it is back

    def _follow(self, work_tree: str) -> None:
        """A `.git` file has gone. What it pointed to is still recorded, so that both can go back."""
        target, common = self._pointed_to[work_tree]
        if not any(os.path.isdir(one) for one in (target, common)) or target in self._waiting:
            del self._pointed_to[work_tree]
            return
        if os.path.isdir(target):
            self._waiting[target] = work_tree
        if os.path.isdir(common):
            self._waiting.setdefault(common, None)

    def _pointed_to_in(self, tree: str) -> dict[str, list[str]]:
        from .compare import Snapshots

        units = [one.unit for one in Snapshots(self._objects.read).of_tree(tree).values()]
        return {
            unit.work_tree: [self._project.full(unit.at), unit.common and self._project.full(unit.common)]
            for unit in units
            if unit.work_tree is not None and unit.at != join(unit.work_tree, ".git")
        }

    def _unit(self, full: str) -> Row | None:
        at = self._project.name_of(full)
        if any(overlap(at, path) for path in self._forgotten):
            return None
        name = short_hash(at).encode()
        try:
            return TREE_MODE, name, self._add(TREE, tree_of(self._rows_of(full, at)))
        except OSError:  # what cannot be read has not been deleted
            from ..store.objects import tree_rows

            self._is_whole = False
            self._object_files.forget(full)
            known = self._last and os.path.lexists(full)
            earlier = tree_rows(self._objects.read(bytes.fromhex(self._last))) if known else []
            return next((row for row in earlier if row[1] == name), None)

    def _rows_of(self, full: str, at: str) -> list[Row]:
        info = self._watched[full] = os.lstat(full)
        unit, rows = Unit(at, "file", self._waiting[full], host.permissions(info)), []
        if stat.S_ISLNK(info.st_mode):
            unit = replace(unit, form="link", pointer=os.readlink(full))
        elif not stat.S_ISDIR(info.st_mode):
            unit = replace(unit, pointer=os.fsdecode(files.read(full)[:10_000]))
        else:
            walk = Walk(full)
            rows.append((TREE_MODE, CONTENT, self._folder(walk, "")))
            listed = self._object_files.list(full)  # last, so that it has all that the refs name
            rows.append((TREE_MODE, OBJECTS, self._in_pieces(listed, b"7\n")[-1]))
            unit = self._described(unit, walk, bool(listed))
        return [*rows, (_FILE, ABOUT, self._add(BLOB, fastjson.dumps(codec.encode(unit)).encode()))]

    def _described(self, unit: Unit, walk: Walk, has_objects: bool) -> Unit:
        full, common = walk.full, _common_of(walk.full)
        needed = ["HEAD"] if common else ["HEAD", "objects", "refs"]
        is_borrowing = os.path.islink(f"{full}/objects") or f"{full}/objects/info/alternates" in self._files
        is_emptied = walk.has_branches and not (has_objects or is_borrowing or common)
        is_sound = not is_emptied and all(os.path.lexists(f"{full}/{name}") for name in needed)
        config = b"".join(files.read_optional(f"{common or full}/config").lower().split())
        unit = replace(
            unit,
            form="remains" if not is_sound else "worktree" if common else "repository",
            identity=files.identity(full),
            common=common and self._project.name_of(common),
            id_size=32 if b"objectformat=sha256" in config else 20,
            left_out=tuple(walk.left_out),
            is_remote=full in self._remotes,
        )
        first_file = f"{full}/{unit.birth_file}"
        return replace(unit, birth=os.lstat(first_file).st_mtime_ns) if first_file in self._files else unit

    def _folder(self, walk: Walk, inner: str) -> bytes:
        names, rows = sorted(os.listdir(f"{walk.full}/{inner}")), []
        for name in names:
            path = join(inner, name)
            if name.endswith(".lock"):
                self._locks.append(f"{walk.full}/{path}")
            elif is_recorded(path):
                try:
                    rows += self._entry(walk, path, watch=len(names) <= _FEW or not inner)
                except FileNotFoundError:
                    self._is_whole = False
                    if path.startswith(("refs/", "reftable/")):  # git is packing them, so we may miss one
                        raise
        return self._add(TREE, tree_of(rows))

    def _entry(self, walk: Walk, path: str, watch: bool) -> list[Row]:
        full, top = f"{walk.full}/{path}", path.partition("/")[0]
        info = os.lstat(full)
        is_folder, is_link = stat.S_ISDIR(info.st_mode), stat.S_ISLNK(info.st_mode)
        if not (is_folder or is_link or stat.S_ISREG(info.st_mode)):
            return []
        if is_folder and top in ("modules", "worktrees") and os.path.isfile(f"{full}/HEAD"):
            self._waiting.setdefault(os.path.normpath(full), None)
            return []
        if top.partition(".")[0] not in _ESSENTIAL:
            cost = walk.spent.get(top, 0) + max(info.st_size, _OTHER_MINIMUM)
            is_readable = is_link or os.access(full, os.R_OK)
            if cost > _OTHER_BYTES or top == "annex" or _is_a_work_tree(full) or not is_readable:
                walk.left_out += [] if top in walk.left_out else [top]
                return []
            walk.spent[top] = cost
        if is_folder or (watch and not path.endswith(".sample")):
            self._watched[full] = info
        mode, name = b"%o" % host.permissions(info), b" " + os.fsencode(path.rpartition("/")[2])
        if is_folder:
            return [(TREE_MODE, mode + name, self._folder(walk, path))]
        if is_link:
            return [(_LINK, mode + name, self._add(BLOB, os.fsencode(os.readlink(full))))]
        walk.has_branches |= path.startswith("refs/heads/") or (path == "packed-refs" and info.st_size > 80)
        ids = self._file(full, info)
        return [(TREE_MODE, mode + IN_PIECES + name, ids[-1]) if ids[1:] else (_FILE, mode + name, ids[0])]

    def _file(self, full: str, info: os.stat_result) -> list[bytes]:
        known, ids = self._files_before.get(full, (DISTRUSTED, []))
        if known != stamp(info):
            with open(full, "rb") as file:
                data = file.read()
            # In an index an id is followed by a zero byte, and in git's text files by a space.
            mark = b"\xf7\0" if data.startswith(b"DIRC") else b"7 "
            ids = self._in_pieces(data, mark) if len(data) > WHOLE_UP_TO else [self._add(BLOB, data)]
        self._ids.update(ids)
        self._files[full] = DISTRUSTED if is_racy(info, self._started) else stamp(info), ids
        return ids

    def _in_pieces(self, data: bytes, mark: bytes) -> list[bytes]:
        if len(data) > CHUNK:
            load_fast_hash()
        ids = [self._add(BLOB, piece) for piece in pieces(data, mark)]
        rows = [(_FILE, b"%05d" % number, oid) for number, oid in enumerate(ids)]
        return [*ids, self._add(TREE, tree_of(rows))]

    def _add(self, kind: bytes, data: bytes) -> bytes:
        oid = object_id(kind, data)
        if oid not in self._in_the_store:
            self._objects.held[oid] = kind, data
        self._ids.add(oid)
        return oid


def _is_a_work_tree(full: str) -> bool:
    """People keep them inside a bare clone. Each is a project of its own."""
    return os.path.lexists(f"{full}/.git")


def _common_of(git: str) -> str:
    common = files.first_line(f"{git}/commondir")
    return common and os.path.realpath(os.path.join(git, common))
