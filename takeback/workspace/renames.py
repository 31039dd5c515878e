"""Follows a command's moves in order, to see which of them an undo can reverse without a rescue copy.

A copy that is not needed does harm: it pushes out older ones, and it lasts only days, while a move can
always be made in reverse.
"""

from __future__ import annotations

import os

from ..calls.effects import CHANGE, HOLE, MOVE, WRITE, resolve
from ..parts.files.coverage import Coverage
from ..store import markers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls.effects import Touch
    from ..project import Project


class Trail:
    """Where things have gone so far."""

    def __init__(self) -> None:
        self._came_from: dict[str, str] = {}  # a new name -> the path before the command

    def add(self, original: str, arrival: str) -> None:
        self._came_from[arrival] = original

    def carrier(self, full: str) -> str:
        """The moved file or folder that is, or holds, what is at this path now. By its old name."""
        return self._came_from.get(self._new_name_above(full), "")

    def original(self, full: str) -> str:
        """Where that was before the command."""
        new = self._new_name_above(full)
        return self._came_from[new] + full[len(new) :] if new else full

    def _new_name_above(self, full: str) -> str:
        while full not in self._came_from:
            if full == (above := os.path.dirname(full)):
                return ""
            full = above
        return full


def only_moved(project: Project, touches: list[Touch]) -> set[str]:
    """The sources that need no copy. `touches` are all that the command does, and it removes nothing."""
    if markers.is_placed(project.store, markers.RESCUE_ONLY):
        return set()
    coverage = Coverage(project.root, project.settings, project.memo)
    made = {touch.full for touch in touches if touch.verb == CHANGE}  # as by `mkdir`, to move things into
    trail, moved, at_risk = Trail(), set[str](), set[str]()
    for touch in touches:
        if touch.verb == WRITE:
            full = touch.full
            original = trail.original(full)
            if _is_a_file(original):  # it is overwritten, or another file takes the name that it has left
                at_risk |= {trail.carrier(full), original}
        elif touch.verb == MOVE:
            source = touch.full
            moved.add(source)
            arrival = "" if HOLE in touch.other else resolve(touch.other, touch.cwd, follow=False)
            is_seen = arrival and _is_seen(project, coverage, source) and _is_seen(project, coverage, arrival)
            folder = os.path.dirname(arrival)
            takes_its_name = folder in moved and folder not in made  # that folder has left by then
            if not is_seen or takes_its_name or _is_a_file(trail.original(arrival)):
                at_risk |= {trail.carrier(source), source}
            if arrival and arrival not in made and not os.path.isdir(trail.original(arrival)):
                trail.add(trail.original(source), arrival)
    return moved - at_risk


def _is_a_file(full: str) -> bool:
    return os.path.lexists(full) and not os.path.isdir(full)


def _is_seen(project: Project, coverage: Coverage, full: str) -> bool:
    """Checkpoints follow a move only between two places that they see."""
    folder = project.inside(os.path.dirname(full))
    return folder is not None and not (folder and coverage.why_skipped(folder, True))
