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
    shredded = [touch for touch in touches if touch.verb == ERASE]
    erased = tuple([resolve(one.given, one.cwd, follow) for one in shredded for follow in (True, False)])
    written = [touch.full for touch in touches if not touch.removes]
    destroys = any(one.verb in (REMOVE, CLEAN) or (one.verb == WRITE and not one.other) for one in touches)
    found = []
    for touch in touches:
        if touch.verb == MOVE and effects.is_complete and not destroys and _can_be_moved_back(project, touch):
            continue
        if touch.removes and touch.verb != ERASE:
            found.append(_removal(touch, effects, written))
        elif touch.verb == WRITE or (touch.verb == APPEND and _is_small(touch.full)):
            found += _overwrites(touch, is_edit)
    for guess in effects.guesses:
        if guess.is_known and guess.verb not in (CHANGE, ERASE):
            found.append(Danger(guess.full, removed=True, may_link=guess.removes, guessed=True))
    return [replace(one, erased=erased) for one in found]


def _removal(touch: Touch, effects: Effects, written: list[str]) -> Danger:
    """A link is enough only for a file that nothing writes to before it goes."""
    full = touch.full
    is_written = any(files.contains(full, path) or files.contains(path, full) for path in written)
    may_link = effects.is_complete and not effects.background and not is_written and touch.verb != MOVE
    danger = Danger(full, removed=True, may_link=may_link)
    if touch.verb == MOVE and HOLE not in touch.other:
        return replace(danger, moved_to=resolve(touch.other, touch.cwd, follow=False))
    if touch.verb == CLEAN:
        return replace(danger, cleaned=True, ignored_too=touch.ignored_too, spared=touch.spared)
    return danger


def _overwrites(touch: Touch, is_edit: bool) -> list[Danger]:
    full, link = touch.full, resolve(touch.given, touch.cwd, follow=False)
    if os.path.isdir(full) and not touch.other and not is_edit:  # as by `tar -x`, or `find -exec sed -i`
        return [Danger(full, removed=True, guessed=True)]
    source = resolve(touch.other, touch.cwd, True) if touch.other and HOLE not in touch.other else ""
    found = [Danger(full, like=source if os.path.isdir(source) else "", may_be_new=is_edit)]
    replaces_the_link = link != full and touch.verb != APPEND  # as `mv` and `sed -i` do
    return [*found, Danger(link)] if replaces_the_link else found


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
