"""The paths that no scan of the project looks at: dotfiles, `protect`, and those that a call mentions.

Each is watched from some checkpoint on, so a checkpoint lists what has changed since the one before it.
The tree `rescue/` has three JSON blobs:

    watches  [path, why, session, turn, call, time, has changed]
    entries  each path at or below those -> its row
    changes  [path, row before, row after]
"""

from __future__ import annotations

import os
import stat
import time

from ..basics import DAY, fastjson
from ..basics.errors import DamagedStore
from ..basics.record import Record, replace
from ..model import entries as e
from ..model.entries import FOLDER, MENTIONED, OUTSIDE, PROTECTED, RESCUE, Change, Entry, hides, is_a, same
from ..model.records import next_id
from ..project.settings import takeback_home
from ..store.objects import BLOB, TREE, tree_of, tree_rows
from ..system import files, host, spelling
from . import dotfiles, versions
from .leftout import noted
from .trees import entry_of, row_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
    from typing import Any

    from ..model.records import Checkpoint
    from ..project import Project
    from ..store.writer import Preview
    from . import MentionedPath
    from .trees import Trees
    from .versions import Versions

_MOST, _MOST_GUESSED = 50_000, 5_000  # entries that one look may add
_OFTEN_LINKED = (".env", ".env.local")  # to one that several checkouts share
_UNSEEN = (e.SETTING, e.MOUNTED, e.TOO_DEEP, e.WORKTREE)
_PATIENCE = 1.0  # seconds, likewise


class Watch(Record):
    """A path, with all below it."""

    path: str  # in the project, or else a full path
    why: e.Why  # OUTSIDE if nothing is known to write it
    session: str = ""  # this and the rest are of the call that mentioned it
    turn: str = ""
    call: str = ""
    time: float = 0.0
    has_changed: bool = False


class WatchedFiles(Record):
    watches: Sequence[Watch] = ()
    entries: Mapping[str, Entry] = {}
    changes: Sequence[Change] = ()  # since the checkpoint before


class Watching:
    """Makes the watched files of one checkpoint."""

    def __init__(
        self, project: Project, draft: Checkpoint, versions: Versions, spared: Sequence[str]
    ) -> None:
        """`spared` are full paths that are never copied."""
        self._project, self._draft, self._versions = project, draft, versions
        self._home = spelling.home()
        self._spared, self._store_home = spared, takeback_home()
        self._deadline = time.monotonic() + _PATIENCE

    def after(self, last: WatchedFiles, new: Sequence[Watch], known: Mapping[str, Entry]) -> WatchedFiles:
        """An edit's checkpoint looks only at what the edit names."""
        draft, olds = self._draft, last.entries
        named = [*(draft.call.paths if draft.call else ()), *(one.path for one in new)]
        due = [one for one in last.watches if not draft.is_partial or _overlaps_any(one.path, named)]
        seen = {one.path for one in due}
        looked = self._look(due, {**olds, **known}, again=False)
        entries = {path: one for path, one in olds.items() if not _is_watched(path, seen)} | looked
        changes = _changes(olds, entries)

        standing = [] if draft.is_partial else self._standing()
        changed = {one.path for one in changes if one.after}
        watches = [
            replace(one, has_changed=True) if one.call and one.path in changed else one
            for one in last.watches
        ]
        watches = [one for one in watches if draft.is_partial or self._goes_on(one)]
        watches += [one for one in standing if one.path in seen]
        tops = {one.path for one in watches}
        kept = WatchedFiles(
            watches, {path: one for path, one in entries.items() if _is_watched(path, tops)}, changes
        )
        return self.adding(kept, [*(one for one in standing if one.path not in seen), *new], entries)

    def adding(
        self, watched_files: WatchedFiles, new: Sequence[Watch], known: Mapping[str, Entry]
    ) -> WatchedFiles:
        added = self._look(new, {**watched_files.entries, **known}, again=True)
        watches = {(one.path, one.why, one.turn): one for one in [*watched_files.watches, *new]}
        return WatchedFiles(list(watches.values()), {**watched_files.entries, **added}, watched_files.changes)

    def _goes_on(self, watch: Watch) -> bool:
        """Until its turn ends. A command that outlives that is waited for until it has written the file."""
        session = self._draft.sessions.get(watch.session)
        if not session or not watch.call or self._draft.time - watch.time > DAY:
            return False
        return watch.turn in (*session.waiting.values(), session.open and session.turn) or (
            watch.call in session.outliving and not watch.has_changed
        )

    def _standing(self) -> list[Watch]:
        project, found = self._project, []
        protected = [os.path.expanduser(path) for path in project.settings.protect]
        groups: list[tuple[e.Why, Sequence[str]]] = [
            (OUTSIDE, [*dotfiles.CONFIGURATION, *filter(os.path.islink, map(project.full, _OFTEN_LINKED))]),
            (PROTECTED, [*dotfiles.START_UP, *protected]),
        ]
        for why, names in groups if project.settings.wants_copies() else ():
            for full in [os.path.normpath(os.path.join(self._home, name)) for name in names]:
                if os.path.lexists(full):
                    link = os.path.join(spelling.real(os.path.dirname(full)), os.path.basename(full))
                    found += [Watch(project.name_of(path), why) for path in (link, spelling.real(full))]
        return [one for one in found if os.path.isabs(one.path) or self._draft.rescue_only]

    def _look(self, watches: Sequence[Watch], olds: Mapping[str, Entry], again: bool) -> dict[str, Entry]:
        """With `again`, what was left out before gets another chance."""
        found: dict[str, Entry] = {}
        for watch in sorted(watches, key=lambda one: (OUTSIDE, PROTECTED, MENTIONED).index(one.why)):
            full = self._project.full(watch.path)
            queue = (
                []
                if files.is_behind_a_link(full)
                else [watch.path]
                if os.path.isdir(full)
                else _with_logs([watch.path])
            )
            for path in queue:
                old = olds.get(path)
                is_decided = old and (old.why == e.STORE or (old.why in (e.TOO_MUCH, e.KEY) and not again))
                if entry := self._entry(path, watch, old, old.why if old and is_decided else ""):
                    found[path] = entry
                if entry and entry.kind == FOLDER:
                    names = self._names_in(path, is_a(FOLDER, old), len(queue), watch)
                    queue += [e.join(path, name) for name in names or ()]
                    if names is None:
                        found[path] = e.skipped(e.TOO_MUCH, FOLDER, entry.identity)
        self._versions.settle("", found, {path: olds[path] for path in _with_logs(found) if path in olds})
        return found

    def _names_in(self, path: str, is_known: bool, count: int, watch: Watch) -> list[str] | None:
        """None if there is no time or room for them. What has been listed once is always listed."""
        try:
            names = sorted(os.listdir(self._project.full(path)))
        except OSError:
            return None
        is_too_many = count + len(names) > (_MOST_GUESSED if watch.why == OUTSIDE else _MOST)
        is_late = time.monotonic() > self._deadline and watch.why != PROTECTED
        return None if (is_too_many or is_late) and not is_known else names

    def _entry(self, path: str, watch: Watch, old: Entry | None, decided: e.Why) -> Entry | None:
        full = self._project.full(path)
        name = os.path.basename(full)
        if name.startswith(e.OWN_NAME) or self._is_spared(path, full):
            return None
        try:
            info = os.lstat(full)
            if name.endswith(e.SQLITE_ENDINGS) and versions.is_passing(
                name, info, os.listdir(os.path.dirname(full))
            ):
                return None
            if why := decided or self._why_skipped(full, info, watch, old):
                return noted(why, full, info)
            is_named = e.sqlite_base(path) == e.sqlite_base(watch.path) and watch.call
            return self._versions.of(full, info, MENTIONED if is_named else watch.why, old)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            return old  # what cannot be looked at has not been deleted

    def _is_spared(self, path: str, full: str) -> bool:
        is_private = e.is_under(path, self._draft.forgotten) or self._project.settings.is_off(full)
        return is_private or files.contains(self._store_home, full)

    def _why_skipped(self, full: str, info: os.stat_result, watch: Watch, old: Entry | None) -> e.Why:
        if full in self._spared and not (old and old.private):
            return e.STORE
        if stat.S_ISREG(info.st_mode):
            is_guessed = watch.why == OUTSIDE and watch.call and not (old and old.private)
            return (
                e.CLOUD
                if host.is_in_the_cloud(info)
                else e.KEY
                if is_guessed and dotfiles.is_private_key(full, info.st_size)
                else ""
            )
        if not host.is_folder(info):
            return "" if stat.S_ISLNK(info.st_mode) else e.SPECIAL
        if versions.is_tool_owned(full):
            return e.CLUTTER
        root = self._project.root
        is_vast = files.contains(full, self._home) or (files.contains(full, root) and full != root)
        if full == root and not self._draft.rescue_only:
            return e.STORE
        return e.TOO_MUCH if is_vast or os.path.ismount(full) else ""


def watches_for(
    mentioned: Sequence[MentionedPath], project: Project, new: Checkpoint, trees: Trees
) -> list[Watch]:
    """Of what the scan that made `new` has not seen."""
    call, found = new.call.id if new.call else "", []
    for mention in mentioned:
        full = mention.full
        while not os.path.lexists(os.path.dirname(full)) and full != os.path.dirname(full):
            full = os.path.dirname(full)  # an edit makes the folders above its file
        why: e.Why = MENTIONED if mention.is_known else OUTSIDE
        paths = _unseen(project.name_of(full), project, new, trees, mention.is_known)
        found += [Watch(path, why, new.session, new.turn, call, new.time) for path in paths]
    return found


def _unseen(path: str, project: Project, new: Checkpoint, trees: Trees, also_below: bool) -> list[str]:
    if os.path.isabs(path) or new.rescue_only:
        return [path]
    if not (entry := trees.get(new, path)):
        return []
    if entry.kind == FOLDER:
        return [at for at, one in trees.left_out(entry, path) if one.why in _UNSEEN] if also_below else []
    is_in_a_tools_folder = entry.why in (e.DEPENDENCY, e.CLUTTER) and hides(
        trees.get(new, path.rpartition("/")[0])
    )
    is_a_file = not os.path.isdir(project.full(path))
    return [path] if entry.why in _UNSEEN or (is_in_a_tools_folder and is_a_file) else []


def _is_watched(path: str, tops: Collection[str]) -> bool:
    """A database's log is watched with it."""
    return e.is_under(path, tops) or e.sqlite_base(path) in tops


def _overlaps_any(path: str, others: Sequence[str]) -> bool:
    return any(e.overlap(path, other) for other in others)


def _with_logs(paths: Iterable[str]) -> list[str]:
    return [path + ending for path in paths for ending in ("", *e.SQLITE_ENDINGS)]


def _changes(olds: Mapping[str, Entry], news: Mapping[str, Entry]) -> list[Change]:
    hidden = {path for side in (olds, news) for path, one in side.items() if hides(one)}
    differing = [path for path in olds.keys() | news.keys() if not same(olds.get(path), news.get(path))]
    seen = [path for path in sorted(differing) if hidden.isdisjoint(e.parents(path))]
    return [Change(path, olds.get(path), news.get(path), RESCUE) for path in seen]


def write(watched_files: WatchedFiles, objects: Preview) -> dict[str, str]:
    """Its entry in the checkpoint's tree, if it needs one."""
    watches = [
        [one.path, one.why, one.session, one.turn, one.call, one.time, one.has_changed]
        for one in watched_files.watches
    ]
    entries = {path: row_of(entry) for path, entry in sorted(watched_files.entries.items())}
    changes = [
        [one.path, one.before and row_of(one.before), one.after and row_of(one.after)]
        for one in watched_files.changes
    ]
    lists = {b"watches": watches, b"entries": entries, b"changes": changes}
    rows = [
        (b"100644", name, objects.add(BLOB, fastjson.dumps(it).encode())) for name, it in lists.items() if it
    ]
    return {RESCUE: objects.add(TREE, tree_of(rows)).hex()} if rows else {}


def read(checkpoint: Checkpoint | None, objects: Callable[[bytes], bytes]) -> WatchedFiles:
    tree = checkpoint.parts.get(RESCUE, "") if checkpoint else ""
    watches = [Watch(*row) for row in _list(tree, b"watches", objects)]
    entries = {path: entry_of(row) for path, row in dict(_list(tree, b"entries", objects)).items()}
    for _, session, turn, call, _, rows in _list(tree, b"pending", objects):  # of format 2
        watches += [
            Watch(row[0], MENTIONED, session, turn, call, checkpoint.time if checkpoint else 0)
            for row in rows
        ]
        entries |= {row[0]: entry for row in rows if (entry := _side(row[1]))}
    return WatchedFiles(watches, entries)


def changes_in(checkpoint: Checkpoint, objects: Callable[[bytes], bytes]) -> list[Change]:
    rows = _list(checkpoint.parts.get(RESCUE, ""), b"changes", objects)
    return [Change(row[0], _side(row[1]), _side(row[2]), RESCUE) for row in rows]


def changes(before: Checkpoint, after: Checkpoint, objects: Callable[[bytes], bytes]) -> list[Change]:
    """Only neighbours can be compared. A plain step carries the tree over as it is."""
    is_new = after.parts.get(RESCUE) != before.parts.get(RESCUE) and after.id == next_id(before.id)
    return changes_in(after, objects) if is_new else []


def without(checkpoint: Checkpoint, path: str, objects: Preview) -> str:
    """The tree of its watched files with nothing at or below a path. "" if that leaves nothing."""
    watched_files = read(checkpoint, objects.read)
    entries = {at: entry for at, entry in watched_files.entries.items() if not e.is_under(at, [path])}
    rest = [one for one in changes_in(checkpoint, objects.read) if not e.is_under(one.path, [path])]
    return write(replace(watched_files, entries=entries, changes=rest), objects).get(RESCUE, "")


def _list(tree: str, wanted: bytes, read: Callable[[bytes], bytes]) -> Any:
    rows = tree_rows(read(bytes.fromhex(tree))) if tree else []
    try:
        return fastjson.loads(next((read(oid) for _, name, oid in rows if name == wanted), b"[]"))
    except ValueError:
        raise DamagedStore("a list of rescue copies is malformed") from None


def _side(row: Any) -> Entry | None:
    if isinstance(row, list):
        from . import older

        return older.entry_of(row)
    return entry_of(row) if row else None
