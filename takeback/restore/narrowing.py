"""Cuts a turn's changes down to a part: some hunks, all but some paths, or all that does not clash."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from ..basics import words
from ..basics.errors import TakebackError
from ..basics.record import Record
from ..history.changes import net
from ..model import entries as e
from ..model.entries import Change
from ..model.records import Hunk
from ..snapshot.present import Present
from .decisions import ClashingLines
from .files.hunks import SMALLEST, Hunks

_MOST_SHOWN = 5


class Narrowed(Record):
    changes: list[Change]
    partly: tuple[str, ...] = ()  # the paths of which something stays in effect


def to_hunks(changes: Sequence[Change], hunks: Collection[Hunk], present: Present) -> Narrowed:
    wanted, found, partly = set(hunks), [], []
    paths = {hunk.path for hunk in wanted}
    for change in net(changes):
        if change.path not in paths:
            found.append(change)
            continue
        its = Hunks(change, present)
        chosen = wanted.intersection(its.all)
        wanted -= chosen
        if chosen and chosen.issuperset(its.standing()):
            found.append(change)
        else:
            partly.append(change.path)
            found += [its.narrowed(chosen)] if chosen else []
    if wanted:
        path = min(hunk.path for hunk in wanted)
        raise TakebackError(f"That is not a hunk of what the turn did to {path}.", "Look at it again.")
    return Narrowed(found, tuple(partly))


def without_clashes(part: Narrowed, clashes: Collection[str], present: Present) -> Narrowed:
    """A path that clashes although it has been cut down already is left whole."""
    databases, above = set(map(e.sqlite_base, clashes)), {one for path in clashes for one in e.parents(path)}
    found, partly, was_cut = [], set(part.partly), set(part.partly)
    for change in net(part.changes):
        is_concerned = not databases.isdisjoint([e.sqlite_base(change.path), *e.parents(change.path)])
        is_needed = change.path in above and not change.before and not e.hides(change.after)
        if not is_concerned and not is_needed:
            found.append(change)
            continue
        partly.add(change.path)
        if change.part == e.FILES and change.path not in was_cut:
            its = Hunks(change, present, SMALLEST)
            found += [its.narrowed(its.free())] if its.free() else []
    return Narrowed(found, tuple(sorted(partly)))


def _hunks_in(changes: Sequence[Change], paths: Collection[str], present: Present) -> Iterator[Hunks]:
    """Not of ignored files, whose lines are never printed unasked."""
    for change in net(one for one in changes if one.path in paths and one.part == e.FILES):
        if not any(side and side.private for side in (change.before, change.after, present.get(change.path))):
            yield Hunks(change, present, SMALLEST)


def first_clashes(
    changes: Sequence[Change], paths: Sequence[str], present: Present
) -> tuple[ClashingLines, ...]:
    every = (one for its in _hunks_in(changes, set(paths[:50]), present) for one in its.clashes())
    return tuple(islice(every, _MOST_SHOWN))


def has_free_hunks(changes: Sequence[Change], paths: Sequence[str], present: Present) -> bool:
    return any(its.free() for its in _hunks_in(changes, set(paths[:50]), present))


def why_left(changes: Sequence[Change], paths: Collection[str], present: Present) -> dict[str, str]:
    lines: dict[str, list[str]] = {path: [] for path in paths}
    for its in _hunks_in(changes, lines, present):
        lines[its.change.path] += dict.fromkeys(str(one.line) for one in its.clashes())
    return {path: f"later edits clash with it{_at(numbers)}" for path, numbers in lines.items()}


def _at(numbers: Sequence[str]) -> str:
    if not numbers:
        return ""
    return f" at {'line' if len(numbers) == 1 else 'lines'} {words.listed(numbers)}"
