"""The usual edit: files that a checkpoint covers have new content, and nothing else about them has changed.

No rule has to be read for that, so its hook is spared the scan, and loading it.
"""

from __future__ import annotations

import os
import stat

from ..model.entries import FILE, FOLDER, SQLITE_NAMES, Entry
from ..system import host
from .trees import read_folder, write_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..project import Project
    from ..store.writer import Preview


def with_edit(folder: Entry, path: str, project: Project, objects: Preview, depth: int = 0) -> Entry | None:
    """`folder`, with the present content of the file at `path`. None if it takes a scan to tell."""
    names = path.split("/")
    entries, rules = read_folder(folder, objects.read)
    old, full = entries.get(names[depth]), project.full("/".join(names[: depth + 1]))
    if not old and not os.path.lexists(full):
        return folder  # the edit has yet to make it
    if not old or old.private or not (info := _unless_changed(old, full)):
        return None
    if depth + 1 < len(names):
        new = with_edit(old, path, project, objects, depth + 1) if old.kind == FOLDER else None
    elif old.kind == FILE and info.st_size <= project.settings.max_file_size:
        oid = objects.add_files([(full, info.st_size, 0)])[full]
        new = old.holding(oid) if oid else None
    else:
        return None
    if new and new.oid == old.oid:
        objects.release_if_sound(old.oid)
        return folder
    return new and write_folder(folder, {**entries, names[depth]: new}, rules, objects.add)


def _unless_changed(old: Entry, full: str) -> os.stat_result | None:
    """In its kind or its mode. A database or a cloud's placeholder cannot simply be read."""
    try:
        info = os.lstat(full)
    except OSError:
        return None
    is_plain = stat.S_ISREG(info.st_mode) and not (full.endswith(SQLITE_NAMES) or host.is_in_the_cloud(info))
    is_of_its_kind = is_plain if old.kind == FILE else host.is_folder(info)
    return info if is_of_its_kind and host.permissions(info) == old.mode else None
