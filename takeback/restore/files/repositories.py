"""A repository's files make sense only together, so a restore takes it back whole or leaves it.

Git's own folders in the project are not among the files at all. This is for those of other systems, for
those that only rescue copies hold, and for checkpoints in which a git folder is still plain files.
"""

import os
from collections.abc import Collection, Sequence
from functools import cache

from ...basics.record import replace
from ...history.changes import net
from ...model import entries as e
from ...model import lists
from ...model.entries import FOLDER, Change, is_a, same
from ...model.losses import moved_away
from ...snapshot.covered import Files
from ...system.repositories import belongs_to_one, is_git_folder
from ..notes import RepositoryLeft
from ..plan import Reversal


def without_parts_of_repositories(
    reversal: Reversal, files: Files, named: Collection[str]
) -> tuple[Reversal, list[RepositoryLeft]]:
    moved = set(moved_away(reversal.changes).values())
    inside = {top: its for top, its in _by_repository(reversal.changes, files).items() if top not in moved}
    if not inside:
        return reversal, []
    watched = [change for span in reversal.since() for change in span if change.part == e.RESCUE]
    differing = _by_repository([*files.compare(reversal.start, reversal.now), *watched], files)
    left = []
    for top, changes in inside.items():
        is_recorded = changes[0].part == e.RESCUE or not e.hides(files.trees.get(reversal.now, top))
        is_whole = is_recorded and _is_all_that_differs(changes, differing.get(top, []))
        if not (is_whole and (top in named or _goes_back_unasked(top, changes, reversal))):
            has_copy = not os.path.isabs(top) and all(
                is_a(FOLDER, files.trees.get(one, top)) for one in (reversal.start, reversal.now)
            )
            left.append(RepositoryLeft(top, reversal.start.id if has_copy else ""))
    staying = {change.path for one in left for change in inside[one.path]}
    return replace(reversal, changes=[one for one in reversal.changes if one.path not in staying]), [
        one for one in left if not lists.is_of_output(inside[one.path][0])
    ]


def _by_repository(changes: Sequence[Change], files: Files) -> dict[str, list[Change]]:
    """Of those that are there now. One that is gone cannot be damaged."""
    project = files.project

    @cache
    def holder_of(full: str) -> str | None:
        above = os.path.dirname(full)
        if full in (project.root, above) or os.path.lexists(os.path.join(full, ".git")):
            return None
        if (outer := holder_of(above)) is not None or not belongs_to_one(full):
            return outer
        path = project.name_of(above)
        is_tracked = (
            not os.path.isabs(path)
            and bool(path)
            and files.coverage.is_tracked(e.join(path, "HEAD") if is_git_folder(above) else path)
        )
        return None if is_tracked else path

    found: dict[str, list[Change]] = {}
    for change in changes:
        if (top := holder_of(project.full(change.path))) is not None:
            found.setdefault(top, []).append(change)
    for change in changes:
        has_become_one = is_a(FOLDER, change.before) and change.after and change.after.why == e.GIT
        if change.path in found or has_become_one:
            found.setdefault(change.path, []).append(change)
    return {top: net(its) for top, its in found.items() if net(its)}


def _is_all_that_differs(changes: Sequence[Change], differing: Sequence[Change]) -> bool:
    """Then reversing them gives a state that the repository really had."""
    own = {change.path: change for change in changes}
    of_files = [one for one in differing if not (is_a(FOLDER, one.before) and is_a(FOLDER, one.after))]
    return all(one.path in own and same(own[one.path].after, one.after) for one in of_files)


def _goes_back_unasked(top: str, changes: Sequence[Change], reversal: Reversal) -> bool:
    if reversal.during == "restore" or not any(change.after for change in changes):
        return True  # a redo, or the repair of one that has only lost files
    is_new = not any(change.before for change in changes) and any(
        one.path == top or one.path == e.join(top, "HEAD") for one in changes
    )
    is_stored = not any(change.after and change.after.why for change in changes)
    return is_new and is_stored and reversal.during != "since"
