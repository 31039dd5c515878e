"""Finds things with no copy that were moved, not deleted. Removing the new name would leave neither."""

import os
from collections.abc import Sequence

from ...basics.record import Record
from ...history import entries as e
from ...history.changes import net
from ...history.entries import FOLDER, SKIPPED, Change, is_a
from ...history.plan import Reversal
from ...system import files
from .present import Present
from .scan import mark_of


class Moves(Record):
    back: dict[str, str]  # old path -> where that very file or folder is now
    likely: dict[str, list[str]]  # old path -> what may be left of it


def find_moves(reversal: Reversal, present: Present) -> Moves:
    full = present.project.full
    changes = net([*reversal.changes, *reversal.beside])
    # On a disk that ignores case, a path that was only respelt still exists.
    gone = [one for one in changes if is_a(SKIPPED, one.before) and not (one.after or _stat(full(one.path)))]
    added = [one for one in changes if one.before is None] if gone else []
    infos = {one.path: info for one in added if (info := _stat(full(one.path)))}
    by_inode = {str(info.st_ino): path for path, info in infos.items()}
    by_mark = {
        mark: path for path, info in infos.items() if info.st_size and (mark := mark_of(info)) != FOLDER
    }
    back = {old: new for old, new in reversal.moves.items() if _stat(full(new)) and not _stat(full(old))}
    likely: dict[str, list[str]] = {}
    for change in gone:
        assert change.before
        identity, mark = change.before.identity, change.before.mark
        places = [by_inode.get(identity.partition(":")[0], ""), *_in_skipped_folders(change, added)]
        if new := next((path for path in places if path and _is_same(change, path, present)), ""):
            back[change.path] = new
        elif mark in by_mark:
            likely[change.path] = [by_mark[mark]]
        elif mark == FOLDER and not e.is_rebuildable(change.path):
            likely[change.path] = _older_than(reversal.start.time, changes, infos)
    sources = {new: old for old, new in back.items()}
    for old, new in list(back.items()):  # what was put into a moved folder travels with it
        if outer := next((folder for folder in e.parents(new) if folder in sources), None):
            likely[old] = [sources[outer] + back.pop(old).removeprefix(outer)]
    selected = {change.path for change in reversal.changes}
    back = {old: new for old, new in back.items() if old in selected or new in selected}
    return Moves(
        back, {old: new for old, new in likely.items() if new and selected.intersection([old, *new])}
    )


def _stat(full: str) -> os.stat_result | None:
    try:
        return os.lstat(full)
    except OSError:
        return None


def _in_skipped_folders(gone: Change, added: Sequence[Change]) -> list[str]:
    """A repository may have been given a name that is ignored, where no checkpoint looks inside."""
    if not (gone.before and gone.before.why == e.GIT):
        return []
    names = gone.path.split("/")
    folders = [one.path for one in added if e.hides(one.after) and not e.is_cache(one.path)]
    return ["/".join([folder, *names[start:]]) for folder in folders for start in range(len(names))]


def _is_same(gone: Change, path: str, present: Present) -> bool:
    assert gone.before
    then, now = gone.before.identity, files.identity(present.project.full(path))
    if then.endswith(":") or now.endswith(":"):  # a reused inode would look the same, so the name must match
        return files.same_identity(then, now) and os.path.basename(path) == os.path.basename(gone.path)
    return bool(then) and then == now


def _older_than(began: float, changes: Sequence[Change], infos: dict[str, os.stat_result]) -> list[str]:
    """The new files that were written before the changes began, and are no copy of a stored one."""
    stored = {one.before.oid for one in changes if one.before}
    new = [one.path for one in changes if (now := one.after) and now.kind == e.FILE and now.oid not in stored]
    return [path for path in new if path in infos and infos[path].st_mtime < began]


def untouched_by(moves: Moves, changes: Sequence[Change]) -> list[Change]:
    """The changes that are left to reverse, once the moved things are accounted for."""
    tops = {*moves.back, *moves.back.values(), *moves.likely}
    tops.update(path for paths in moves.likely.values() for path in paths)
    return [one for one in changes if not tops or tops.isdisjoint([one.path, *e.parents(one.path)])]
