"""From what a call will touch to what has to be saved first: other work trees, and rescue copies."""

from __future__ import annotations

import os

from ..basics.record import replace
from ..calls.effects import APPEND, CHANGE, CLEAN, ERASE, HOLE, MOVE, REMOVE, WRITE, resolve
from ..snapshot import Danger
from ..snapshot.coverage import Coverage
from ..system import files, spelling
from .locate import work_tree_beside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls.effects import Effects, Touch
    from ..project import Project

_MOST_TREES = 8
_WORTH_COPYING_FOR_AN_APPEND = 16_000_000


class Written:
    """The paths that a call writes to. There may be thousands."""

    def __init__(self, paths: list[str]) -> None:
        self._paths = set(map(os.path.normcase, paths))
        self._with_folders = {one for path in self._paths for one in files.upwards(path)}

    def overlaps(self, full: str) -> bool:
        path = os.path.normcase(full)
        return path in self._with_folders or not self._paths.isdisjoint(files.upwards(path))


def work_trees(project: Project, effects: Effects) -> list[str]:
    """The other ones in which it may write. One that it removes whole is rescued as plain files."""
    known = [touch for touch in effects.touches if touch.is_known]
    places = [os.path.dirname(one.full) if one.verb in (REMOVE, MOVE) else one.full for one in known]
    folders = {
        path if os.path.isdir(path) else os.path.dirname(path)
        for path in (*places, *map(spelling.real, effects.folders))
    }
    found = {work_tree_beside(project, folder) for folder in sorted(folders)[:200]}
    return sorted(found - {""})[:_MOST_TREES]


def dangers(project: Project, effects: Effects, is_edit: bool) -> list[Danger]:
    touches = [touch for touch in effects.touches if touch.is_known]
    shredded = [touch for touch in touches if touch.verb == ERASE]
    erased = tuple([resolve(one.given, one.cwd, follow) for one in shredded for follow in (True, False)])
    written = Written([touch.full for touch in touches if not touch.removes])
    only_moved = _only_moved(project, effects, touches)
    found = _lost_despite_a_plain_move(project, touches, only_moved)
    for touch in touches:
        if touch.verb == MOVE and (touch.by_git or touch.full in only_moved):
            continue
        if touch.removes and touch.verb != ERASE:
            found.append(_removal(_widened(project, touch), effects, written))
        elif touch.verb == WRITE or (touch.verb == APPEND and _is_small(touch.full)):
            found += _overwrites(touch, is_edit)
    for guess in effects.guesses:
        if guess.is_known and guess.verb not in (CHANGE, ERASE):
            found.append(Danger(guess.full, removed=True, may_link=guess.removes, guessed=True))
    return [replace(one, erased=erased) for one in found]


def _widened(project: Project, touch: Touch) -> Touch:
    """For one file in an ignored folder, `git clean -X` removes all of that folder."""
    if not (touch.verb == CLEAN and touch.ignored_too and (path := project.inside(touch.full))):
        return touch
    top = Coverage(project.root, project.settings, project.memo).topmost_skipped(path)
    return replace(touch, given=project.full(top))


def _removal(touch: Touch, effects: Effects, written: Written) -> Danger:
    """A link is enough only for a file that nothing writes to before it goes."""
    full = touch.full
    is_written = written.overlaps(full)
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


def _lost_despite_a_plain_move(project: Project, touches: list[Touch], only_moved: set[str]) -> list[Danger]:
    moves = [one for one in touches if one.verb == MOVE and (one.by_git or one.full in only_moved)]
    if not moves:
        return []
    from . import renames

    # More git commands nearly always follow `git mv`, so only what is seen to be destroyed gets a copy.
    destroyed = renames.under_old_names(touches) if any(move.by_git for move in moves) else []
    return [*renames.out_of_sight(project, moves), *destroyed]


def _only_moved(project: Project, effects: Effects, touches: list[Touch]) -> set[str]:
    destroys = any(one.verb in (REMOVE, CLEAN) or (one.verb == WRITE and not one.other) for one in touches)
    if destroys or effects.background or not effects.is_complete or all(one.verb != MOVE for one in touches):
        return set()
    from . import renames

    return renames.only_moved(project, touches)
