"""From what a call will touch to what has to be saved first: other work trees, and rescue copies."""

from __future__ import annotations

import os

from ..basics.record import replace
from ..model.lists import is_cache
from ..project import is_temporary
from ..snapshot import MentionedPath
from ..system import files, spelling
from .locate import work_tree_beside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..model.records import CallRecord
    from ..project import Project
    from ..shell.effects import Effects, How

_MOST_TREES, _MOST_MENTIONS = 8, 200


def work_trees(project: Project, effects: Effects) -> list[str]:
    """The other ones in which it may write. One that it removes whole is rescued as plain files."""
    places = [
        os.path.dirname(one.full) if one.how in ("removes", "moves") else one.full
        for one in effects.mentions
        if one.how != "unknown"
    ]
    folders = {
        path if os.path.isdir(path) else os.path.dirname(path)
        for path in (*places, *map(spelling.real, effects.folders))
    }
    found = {work_tree_beside(project, folder) for folder in sorted(folders)[:200]}
    return sorted(found - {""})[:_MOST_TREES]


def mentioned(project: Project, effects: Effects, own_folders: Sequence[str]) -> list[MentionedPath]:
    """One for each path. A link is enough only for a file that nothing writes to before it goes."""
    hows: dict[str, set[How]] = {}
    sweeps: dict[str, tuple[str, ...]] = {}
    for mention in effects.mentions:
        hows.setdefault(mention.full, set()).add(mention.how)
        if mention.sweeps:
            sweeps[mention.full] = (*sweeps.get(mention.full, ()), mention.sweeps)
    touched = {full for full, its in hows.items() if its != {"removes"}}
    above_touched = {folder for full in touched for folder in files.upwards(full)}
    is_plain, found = effects.is_complete and not effects.background, []
    for full, its in hows.items():
        is_own = any(files.contains(folder, full) for folder in own_folders)
        is_cheap = is_temporary(full, project.root) or is_cache(full.replace(os.sep, "/"))
        is_a_temporary = project.inside(full) is None and is_cheap
        if not is_own and not is_a_temporary:
            is_alone = full not in above_touched and touched.isdisjoint(files.upwards(full))
            found.append(
                MentionedPath(
                    full, its != {"unknown"}, "removes" in its, is_plain and is_alone, sweeps.get(full, ())
                )
            )
    return found


def with_mentions(call: CallRecord, project: Project, effects: Effects) -> CallRecord:
    """To give a folder to an unknown program, or the project to any, is not to mean each file in it."""
    meant = [one.full for one in effects.mentions if one.how != "unknown" or not os.path.isdir(one.full)]
    written = {one.full for one in effects.mentions if one.how != "unknown"}
    names = {full: project.name_of(full) for full in meant if not files.contains(full, project.root)}
    means_more = not written <= names.keys() or len(names) > _MOST_MENTIONS
    scope = None
    if effects.scope and call.writes == "anywhere" and not means_more:
        scope = replace(effects.scope, paths=tuple([names[full] for full in sorted(written)]))
    mentions = [path for path in names.values() if path not in call.paths][:_MOST_MENTIONS]
    erased = [project.name_of(one.full) for one in effects.mentions if one.how == "erases"]
    return replace(call, mentions=tuple(mentions), means_more=means_more, scope=scope, erases=tuple(erased))
