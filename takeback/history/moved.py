"""A rescue copy bears the name that a file had at that call. An earlier call may have moved it there."""

from collections.abc import Sequence

from ..model import entries as e
from ..model.entries import FILE, FILES, RESCUE, SKIPPED, Change, Entry, is_a


def under_first_names(changes: Sequence[Change]) -> Sequence[Change]:
    if all(change.part != RESCUE for change in changes):
        return changes
    return _removed_after_a_move(_without_stand_ins(_overwritten_after_a_move(changes)))


def _overwritten_after_a_move(changes: Sequence[Change]) -> list[Change]:
    """The copy of a moved file that is still as it was takes the place of the move, at that very time."""
    left_at: dict[tuple[str, str], int] = {}  # by identity and mark, which a move keeps
    for at, change in enumerate(changes):
        if (old := change.before) and old.kind == SKIPPED and old.identity and not change.after:
            left_at.setdefault((old.identity, old.mark), at)
    found = dict(enumerate(changes))
    arrivals: dict[str, tuple[int, int]] = {}  # by the new name: when it left, and when it came
    for at, change in enumerate(changes):
        old, new, move = change.before, change.after, arrivals.pop(change.path, None)
        if new and not old and (new.identity, new.mark) in left_at:
            arrivals[change.path] = left_at[new.identity, new.mark], at
        elif move and change.part == RESCUE and is_a(FILE, old):
            left, came = move
            found[left] = Change(changes[left].path, old, None, RESCUE)
            found[at] = Change(change.path, None, new, RESCUE)
            del found[came]
    return [change for change in found.values() if change.before or change.after]


def _without_stand_ins(changes: Sequence[Change]) -> list[Change]:
    """Once something with no copy has gone, a copy of another that took its name must not pass for it."""
    arrivals = {(one.path, one.after.identity) for one in changes if one.after and not one.before}
    gone: dict[str, str] = {}  # a name -> the identity of what had it
    stand_ins: dict[str, Entry] = {}
    found = []
    for change in changes:
        path, old, new = change.path, change.before, change.after
        if change.part == RESCUE and e.is_under(path, stand_ins):
            if path in stand_ins and not new:
                found.append(Change(path, stand_ins[path], None))
            continue
        if old and old.kind == SKIPPED and not new:
            # Unless a folder comes back, its files may have been carried over into the new one.
            if not e.hides(old) or (path, old.identity) in arrivals:
                gone.setdefault(path, old.identity)
        elif new and new.kind == SKIPPED and not old and path in gone:
            stand_ins[path] = new
            if new.identity == gone[path]:
                del gone[path], stand_ins[path]
        found.append(change)
    return found


def _removed_after_a_move(changes: Sequence[Change]) -> list[Change]:
    """A folder, or a file that was edited in between, comes back under the old name too."""
    plain = [change for change in changes if change.part == FILES]
    left = {
        one.before.identity: one.path for one in plain if one.before and one.before.identity and not one.after
    }
    arrivals: dict[str, str] = {}  # both from the new name to the old
    moves: dict[str, str] = {}
    for one in changes:
        if one.part == FILES and one.after and not one.before and one.after.identity in left:
            arrivals[one.path] = left[one.after.identity]
        elif one.part == RESCUE and not one.after and one.path in arrivals:
            moves[one.path] = arrivals[one.path]
    found = []
    for change in changes:
        new = next((path for path in moves if e.is_under(change.path, [path])), None)
        if change.part == RESCUE and new:
            found.append(Change(moves[new] + change.path[len(new) :], change.before, change.after, RESCUE))
        elif change.path not in moves:
            found.append(change)
    return found
