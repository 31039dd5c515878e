"""From what a call will touch to what has to be saved first: other work trees, and rescue copies."""

from __future__ import annotations

import os

from ..basics.record import replace
from ..calls.effects import APPEND, CHANGE, CLEAN, ERASE, HOLE, MOVE, REMOVE, WRITE, resolve
from ..parts import Danger
from ..parts.files.coverage import Coverage
from ..store import markers
from ..system import files
from .locate import work_tree_beside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls.effects import Effects, Touch
    from ..project import Project

_MOST_TREES = 8
_WORTH_COPYING_FOR_AN_APPEND = 16_000_000


def work_trees(project: Project, effects: Effects) -> list[str]:
    """The other ones in which it may write. One that it removes whole is rescued as plain files."""
    known = [touch for touch in effects.touches if touch.is_known]
    places = [os.path.dirname(one.full) if one.verb in (REMOVE, MOVE) else one.full for one in known]
    folders = {
        path if os.path.isdir(path) else os.path.dirname(path)
        for path in (*places, *map(os.path.realpath, effects.folders))
    }
    found = {work_tree_beside(project, folder) for folder in sorted(folders)[:200]}
    return sorted(found - {""})[:_MOST_TREES]


def dangers(project: Project, effects: Effects, is_edit: bool) -> list[Danger]:
    touches = [touch for touch in effects.touches if touch.is_known]
    erased = [
        resolve(one.given, one.cwd, follow)
        for one in touches
        if one.verb == ERASE
        for follow in (True, False)
    ]
    # A link is enough only for a file that nothing writes to before it goes.
    written = [touch.full for touch in touches if not touch.removes]
    only_removes = effects.is_complete and not effects.background
    only_moves = effects.is_complete and not any(touch.verb in (REMOVE, CLEAN) for touch in touches)
    found = []
    for touch in touches:
        if touch.verb in (CHANGE, ERASE) or (
            touch.verb == MOVE and only_moves and _can_be_moved_back(project, touch)
        ):
            continue
        full = touch.full
        if touch.removes:
            is_written = any(files.contains(full, path) or files.contains(path, full) for path in written)
            may_link = only_removes and not is_written and touch.verb != MOVE
            danger = Danger(full, removed=True, may_link=may_link)
            as_cleaned = replace(danger, cleaned=True, ignored_too=touch.ignored_too, spared=touch.spared)
            found.append(as_cleaned if touch.verb == CLEAN else danger)
        elif touch.verb == WRITE or _is_small(full):
            source = resolve(touch.other, touch.cwd, True) if touch.other and HOLE not in touch.other else ""
            found.append(Danger(full, like=source if os.path.isdir(source) else "", may_be_new=is_edit))
            link = resolve(touch.given, touch.cwd, follow=False)  # `mv` and `sed -i` replace the link itself
            found += [Danger(link)] if link != full and touch.verb != APPEND else []
    return [replace(one, erased=tuple(erased)) for one in found]


def _is_small(full: str) -> bool:
    return not os.path.isfile(full) or os.path.getsize(full) <= _WORTH_COPYING_FOR_AN_APPEND


def _can_be_moved_back(project: Project, touch: Touch) -> bool:
    """Checkpoints follow a move between two places that they see."""
    if HOLE in touch.other or markers.is_placed(project.store, markers.RESCUE_ONLY):
        return False
    coverage = Coverage(project.root, project.settings, project.memo)
    for full in (touch.full, resolve(touch.other, touch.cwd, follow=False)):
        folder = project.inside(os.path.dirname(full))
        if folder is None or (folder and coverage.why_skipped(folder, True)):
            return False
    return True
