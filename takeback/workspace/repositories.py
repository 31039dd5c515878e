"""A repository's files make sense only together, so a restore takes it back whole or leaves it.

Git's own folders in the project are not among the files at all. This is for those of other systems, for
those that only rescue copies hold, and for checkpoints in which a git folder is still plain files.
"""

import os
from collections.abc import Collection, Sequence
from functools import cache

from ..basics.record import replace
from ..history import entries as e
from ..history.changes import net
from ..history.entries import FOLDER, SKIPPED, Change, is_a, same
from ..history.notes import RepositoryLeft
from ..history.plan import Reversal
from ..parts.files import Files
from ..system.repositories import is_repository


def without_parts_of_repositories(
    reversal: Reversal, files: Files, named: Collection[str]
) -> tuple[Reversal, list[RepositoryLeft]]:
    inside = _by_repository(reversal.changes, files)
    if not inside:
        return reversal, []
    differing = files.compare(reversal.start, reversal.now)
    left = []
    for top, changes in inside.items():
        is_whole = _is_all_that_differs(changes, [one for one in differing if e.is_under(one.path, [top])])
        if not (is_whole and (top in named or _goes_back_unasked(top, changes, reversal))):
            has_copy = all(is_a(FOLDER, files.trees.get(one, top)) for one in (reversal.start, reversal.now))
            left.append(RepositoryLeft(top, reversal.start.id if has_copy else ""))
    staying = {change.path for one in left for change in inside[one.path]}
    return replace(reversal, changes=[one for one in reversal.changes if one.path not in staying]), left


def _by_repository(changes: Sequence[Change], files: Files) -> dict[str, list[Change]]:
    """Of those that are there now. One that is gone cannot be damaged."""
    project = files.project

    @cache
    def holder_of(full: str) -> str | None:
        above = os.path.dirname(full)
        is_a_top = full in (project.root, above) or os.path.lexists(os.path.join(full, ".git"))
        outer = None if is_a_top else holder_of(above)
        if outer is not None or not is_repository(full):
            return outer
        path = project.name_of(full)
        is_tracked = path and not os.path.isabs(path) and files.coverage.is_tracked(path)
        return None if is_tracked else path

    found: dict[str, list[Change]] = {}
    for change in changes:
        full = project.full(change.path)
        is_a_folder = is_a(FOLDER, change.before) or is_a(FOLDER, change.after)
        if (top := holder_of(full if is_a_folder else os.path.dirname(full))) is not None:
            found.setdefault(top, []).append(change)
    return {top: net(its) for top, its in found.items() if net(its)}


def _is_all_that_differs(changes: Sequence[Change], differing: Sequence[Change]) -> bool:
    """Then reversing them gives a state that the repository really had."""
    own = {change.path: change for change in changes}
    of_files = [one for one in differing if not (is_a(FOLDER, one.before) and is_a(FOLDER, one.after))]
    return all(one.path in own and same(own[one.path].after, one.after) for one in of_files)


def _goes_back_unasked(top: str, changes: Sequence[Change], reversal: Reversal) -> bool:
    if reversal.during == "restore" or not any(change.after for change in changes):
        return True  # a redo, or the repair of one that has only lost files
    is_new = any(change.path == top and not change.before for change in changes)
    is_stored = not any(is_a(SKIPPED, change.after) for change in changes)
    return is_new and is_stored and reversal.during != "since"
