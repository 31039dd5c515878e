"""Follows a command's moves in order, to see which of them an undo can reverse without a rescue copy.

A copy that is not needed does harm: it pushes out older ones, and it lasts only days, while a move can
always be made in reverse.
"""

from __future__ import annotations

import os

from ..basics.record import replace
from ..calls.effects import APPEND, CHANGE, HOLE, MOVE, REMOVE, WRITE, resolve
from ..calls.trail import Trail
from ..snapshot import Danger
from ..snapshot.coverage import Coverage
from ..store import markers
from ..system import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..calls.effects import Touch
    from ..project import Project


def only_moved(project: Project, touches: list[Touch]) -> set[str]:
    """The sources that need no copy. `touches` are all that the command does, and it removes nothing."""
    if markers.is_placed(project.store, markers.RESCUE_ONLY):
        return set()
    coverage = Coverage(project.root, project.settings, project.memo)
    made = {touch.full for touch in touches if touch.verb == CHANGE}  # as by `mkdir`, to move things into
    trail, moved, at_risk = Trail(), set[str](), set[str]()
    for touch in touches:
        if touch.verb in (WRITE, APPEND):
            full = touch.full
            original, carrier = trail.original(full), trail.carrier(full)
            # It is overwritten or merged into, or another file takes the name that it has left.
            if _is_a_file(original) or (carrier and os.path.isdir(original)):
                at_risk |= {carrier, original}
        elif touch.verb != MOVE:
            if touch.full in moved and _is_a_file(touch.full):  # `touch` or `cp -n` takes its name
                at_risk.add(touch.full)
        else:
            source = touch.full
            moved.add(source)
            arrival = "" if HOLE in touch.other else resolve(touch.other, touch.cwd, follow=False)
            is_seen = arrival and _can_be_followed(project, coverage, trail.original(source), arrival)
            folder = os.path.dirname(arrival)
            takes_its_name = folder in moved and folder not in made  # that folder has left by then
            if not is_seen or takes_its_name or _is_a_file(trail.original(arrival)):
                at_risk |= {trail.carrier(source), source}
            if arrival and not os.path.isdir(trail.original(arrival)):
                trail.add(trail.original(source), arrival)
    return moved - at_risk


def out_of_sight(project: Project, moves: list[Touch]) -> list[Danger]:
    """What folders take along to where no checkpoint looks. These moves get no other copy."""
    coverage, found = Coverage(project.root, project.settings, project.memo), list[Danger]()
    for move in moves:
        if HOLE not in move.other and os.path.isdir(move.full):
            danger = Danger(move.full, removed=True, moved_to=resolve(move.other, move.cwd, follow=False))
            was_seen = _is_seen_into(project, coverage, move.full)
            if not _can_be_followed(project, coverage, move.full, danger.moved_to):
                found.append(danger)
            elif was_seen and not _is_seen_into(project, coverage, danger.moved_to):
                # An undo finds its files there only as long as nothing replaces them.
                found.append(replace(danger, only_files=True, guessed=True))
    return found


def under_old_names(touches: list[Touch]) -> list[Danger]:
    """What the command destroys after it has moved it. The copy has to be taken where that is now."""
    trail, found = Trail(), list[Danger]()
    arrivals: dict[str, list[str]] = {}  # by each folder above them
    for touch in touches:
        full = touch.full
        if touch.verb == MOVE and HOLE not in touch.other:
            arrival = resolve(touch.other, touch.cwd, follow=False)
            if trail.carrier(full) and _is_a_file(trail.original(arrival)):  # an undo will replace it there
                found.append(Danger(trail.original(full), removed=True, moved_to=arrival))
            trail.add(trail.original(full), arrival)
            for folder in files.upwards(arrival)[1:]:
                arrivals.setdefault(folder, []).append(arrival)
        elif touch.verb == WRITE and trail.carrier(full) and (source := _merged_folder(touch, trail)):
            found.append(Danger(trail.original(full), like=source, moved_to=full))
        elif touch.verb in (WRITE, REMOVE):
            inside = arrivals.pop(full, []) if touch.verb == REMOVE else []
            doomed = [path for path in (full, *inside) if trail.carrier(path)]
            found += [Danger(trail.original(path), removed=True, moved_to=path) for path in doomed]
    return [danger for danger in found if os.path.lexists(danger.full)]


def _merged_folder(touch: Touch, trail: Trail) -> str:
    """The folder whose files are copied over those of the same names, if it is one."""
    is_named = touch.other and HOLE not in touch.other
    source = trail.original(resolve(touch.other, touch.cwd, follow=True)) if is_named else ""
    return source if os.path.isdir(source) else ""


def _is_a_file(full: str) -> bool:
    return os.path.lexists(full) and not os.path.isdir(full)


def _can_be_followed(project: Project, coverage: Coverage, source: str, arrival: str) -> bool:
    """Checkpoints follow a move only between two places that they see."""
    if not all(_is_seen_into(project, coverage, os.path.dirname(full)) for full in (source, arrival)):
        return False
    if not os.path.isdir(source) or os.path.islink(source) or _is_seen_into(project, coverage, source):
        return True
    return files.is_recognisable(files.identity(source), [source, arrival])


def _is_seen_into(project: Project, coverage: Coverage, folder: str) -> bool:
    path = project.inside(folder)
    return path is not None and not (path and coverage.why_skipped(path, True))
