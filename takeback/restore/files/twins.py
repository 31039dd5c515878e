"""Names that differ only as a disk that ignores case, or Unicode form, does not tell apart."""

import os
from collections.abc import Iterable, Sequence

from ...model.entries import Change, Entry, join
from ...model.records import Checkpoint
from ...project import Project
from ...snapshot.present import Present
from ...snapshot.trees import Trees, top_of
from ...system.disk import Disk
from ...system.spelling import twin_among


def as_spelt_now(changes: Sequence[Change], present: Present) -> Sequence[Change]:
    """With the names that are there now, unless these very changes respelt them."""
    disk = present.project.disk()
    if not disk.folds:
        return changes
    own = {change.path for change in changes}

    def now(path: str) -> str:
        if os.path.isabs(path):
            return path
        found, entry = "", present.get("")
        for name in path.split("/") if path else ():
            there = present.trees.children(entry)
            twin = twin_among(name, there, disk.ignores_case, disk.ignores_form)
            name = twin if twin and join(found, twin) not in own else name
            found, entry = join(found, name), there.get(name)
        return found

    return [Change(now(change.path), change.before, change.after, change.part) for change in changes]


def spellings(path: str, checkpoints: Iterable[Checkpoint], trees: Trees, disk: Disk) -> list[str]:
    """All that a typed path has been stored as, the newest first. Itself, if there is none."""

    def below(folder: Entry, at: str, names: list[str]) -> Iterable[str]:
        if not names:
            yield at
        for name, entry in trees.children(folder).items() if names else ():
            if disk.key(name) == names[0]:
                yield from below(entry, join(at, name), names[1:])

    names = [disk.key(name) for name in path.split("/")]
    tops = {(top.oid, top.extra): top for top in map(top_of, checkpoints if disk.folds and path else ())}
    return list(dict.fromkeys(one for top in tops.values() for one in below(top, "", names))) or [path]


def stored_spellings(project: Project, path: str) -> list[str]:
    """On a disk that ignores case, all that a typed path has been stored as. Else just the path."""
    disk, store = project.disk(), project.store
    if not disk.folds:
        return [path]
    found = spellings(path, store.walk(store.readable_tip()), Trees(store.read), disk)
    return list(dict.fromkeys([path, *found])) if os.path.lexists(project.full(path)) else found
