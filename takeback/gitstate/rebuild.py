"""Makes a whole git folder from a checkpoint. It needs nothing from the store afterwards."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import filterfalse

from ..basics import progress
from ..basics.errors import DamagedStore
from ..snapshot.gitformat import refs_elsewhere
from ..system import copying, files, host
from .folders import Snapshot
from .links import Links
from .locks import make_folders
from .objects import alternates_in, is_sound


def sound_files(object_files: Iterable[str], links: Links) -> tuple[list[str], list[str]]:
    """Those that can come back, and those that are missing or damaged."""
    names, bad = sorted(links.standing_for(object_files)), set()
    for count, name in enumerate(names):
        progress.report("Checking git's objects", count, len(names))
        if not is_sound(links.path_of(name), name):
            bad.add(_stem(name))  # a pack and its index are of use only together
    return [name for name in names if _stem(name) not in bad], [name for name in names if _stem(name) in bad]


def to_repair(object_files: Iterable[str], links: Links, git: str) -> tuple[list[str], list[str]]:
    """The same, of those that a repository has lost or that no longer hold what their names say."""

    def is_intact(name: str) -> bool:
        with suppress(OSError):
            if os.path.samefile(f"{git}/{name}", links.path_of(name)):
                return True
        return is_sound(f"{git}/{name}", name)

    return sound_files(filterfalse(is_intact, object_files), links)


def _stem(name: str) -> str:
    return name.removesuffix(".pack").removesuffix(".idx")


def lacks(snapshot: Snapshot) -> list[str]:
    """What it borrows, or holds without takeback having a copy."""
    alternates = alternates_in(snapshot.read("objects/info/alternates"))
    found = [f"the objects that it borrows from {line}" for line in alternates]
    if any(path.endswith(".promisor") for path in snapshot.below("objects/pack")):
        found.append("what a partial clone has yet to fetch")
    if (objects := snapshot.get("objects")) and objects.kind == "link":
        found.append(f"the objects that it borrows from {os.fsdecode(snapshot.content(objects))}")
    if place := refs_elsewhere(snapshot.read("config")):
        found.append(f"its branches, tags and stashes, which extensions.refStorage puts in {place}")
    return found + [f"some of {snapshot.unit.at}/{name}" for name in snapshot.unit.left_out]


def build(snapshot: Snapshot, object_files: Iterable[str], links: Links, target: str) -> None:
    unit = snapshot.unit
    if unit.form == "link":
        os.symlink(unit.pointer, target)
    elif unit.form == "file":
        write_new(target, os.fsencode(unit.pointer), unit.mode)
    else:
        os.mkdir(target, unit.mode | 0o700)
        host.adopt_owner(target, os.path.dirname(target))
        _fill(snapshot, target)
        put_back(object_files, links, target)
        if unit.birth:
            os.utime(os.path.join(target, unit.birth_file), ns=(unit.birth, unit.birth))
        if os.path.isfile(index := os.path.join(target, "index")):
            os.utime(index, (1, 1))  # git trusts no entry that is newer than the index, and looks again
        files.set_mode(target, unit.mode | 0o700)
        for folder, _, _ in os.walk(target):
            host.sync_folder(folder)


def _fill(snapshot: Snapshot, target: str) -> None:
    for path, item in snapshot.walk():
        if not {"", ".", ".."}.isdisjoint(path.replace(os.sep, "/").split("/")):
            raise DamagedStore("it names a file outside the git folder")
        full = os.path.join(target, path)
        if item.kind == "folder":
            make_folders(full)
            files.set_mode(full, item.mode | 0o700)
        elif item.kind == "link":
            os.symlink(os.fsdecode(snapshot.content(item)), full)
        else:
            write_new(full, snapshot.content(item), item.mode)


def put_back(names: Iterable[str], links: Links, git: str) -> None:
    for name in names:
        target = os.path.join(git, name)
        make_folders(os.path.dirname(target))
        if is_sound(target, name):
            continue
        if os.path.lexists(target):
            links.set_aside(git, name)
        if not copying.link(links.path_of(name), target):
            draft = f"{os.path.dirname(target)}/tmp_obj_{os.urandom(6).hex()}"
            copying.copy(links.path_of(name), draft)
            files.set_mode(draft, 0o444)
            host.adopt_owner(draft, git)
            host.replace(draft, target)


def write_new(path: str, content: bytes, mode: int | None = None) -> None:
    descriptor = os.open(
        path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | host.BINARY, 0o666 if mode is None else 0o600
    )
    try:
        files.write_all(descriptor, content)
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
    host.adopt_owner(path, os.path.dirname(path))
    if mode is not None:
        files.set_mode(path, mode)
