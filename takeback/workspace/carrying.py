"""Restores rescued files inside a folder that is itself moved back.

A copy bears the name that its file had at that call, which may have been before the move or after it. So
rescue plans under the present names, and acts once the folder has its old one again.
"""

from collections.abc import Mapping, Sequence

from ..basics.record import Record, replace
from ..history.entries import FILES, RESCUE, SKIPPED, Change, is_a, parents, same
from ..history.plan import Action, Plan, Reversal
from ..parts.files.moves import Moves
from ..parts.files.present import Present
from ..parts.rescue.versions import look


class Move(Record):
    old: str
    new: str
    now: str  # the new name, unless a restore that was killed has moved it back already


class Story(Record):
    """One path's rescue changes, under its name before the move and under its name after it."""

    earlier: list[Change]
    later: list[Change]


def under_present_names(reversal: Reversal, present: Present, moved_already: Mapping[str, str]) -> Reversal:
    """`moved_already` is from the new name to the old."""
    rescued = [one for one in (*reversal.changes, *reversal.beside) if one.part == RESCUE]
    moves = _moves(reversal, rescued, present, moved_already)
    selected = {change.path for change in reversal.changes}
    joined, replaced = list[Change](), set[str]()
    for path, story in _stories(moves, rescued).items():
        names = {change.path for change in (*story.earlier, *story.later)}
        replaced |= names
        joined += _joined(path, story, present) if names & selected else []
    others = [one for one in reversal.changes if one.part != RESCUE or one.path not in replaced]
    return replace(reversal, changes=others + joined, with_copies={move.new for move in moves})


def after_the_moves(plan: Plan) -> Plan:
    moves = {action.source: action for action in plan.actions if action.source}

    def carried(action: Action) -> Action:
        move = next((moves[folder] for folder in parents(action.path) if folder in moves), None)
        if not move or action.part != RESCUE:
            return action
        return replace(action, path=move.path + action.path[len(move.source) :], carried_by=move)

    actions = tuple(map(carried, plan.actions))
    names = {action.now_at: action.path for action in actions if action.carried_by}
    return replace(plan, actions=actions, clashes=tuple(names.get(path, path) for path in plan.clashes))


def _moves(
    reversal: Reversal, rescued: Sequence[Change], present: Present, moved_already: Mapping[str, str]
) -> list[Move]:
    """Those that go back, and under whose names rescue has not seen some other thing come or go."""
    holding = {folder for one in rescued if not is_a(SKIPPED, one.before) for folder in parents(one.path)}
    changes = [one for one in reversal.changes if one.part == FILES]
    beside = [one for one in reversal.beside if one.part == FILES]
    back = Moves(replace(reversal, changes=changes, beside=beside, with_copies=holding), present).back
    found = [Move(old, new, now=old) for new, old in moved_already.items() if present.get(old)]
    found += [Move(old, new, now=new) for old, new in back.items()]
    paths = {change.path for change in rescued}
    return [move for move in found if paths.isdisjoint([move.old, move.new])]


def _stories(moves: Sequence[Move], changes: Sequence[Change]) -> dict[str, Story]:
    """By the path's present name."""
    ends = {end: move for move in moves for end in (move.old, move.new)}
    found: dict[str, Story] = {}
    for change in changes:
        if end := next((folder for folder in parents(change.path) if folder in ends), ""):
            move = ends[end]
            story = found.setdefault(move.now + change.path[len(end) :], Story([], []))
            (story.earlier if end == move.old else story.later).append(change)
    return found


def _joined(path: str, story: Story, present: Present) -> list[Change]:
    earlier, later = story.earlier, story.later
    if earlier and not earlier[-1].after:
        arrived_as = later[0].before if later else look(present.project.full(path))
        if same(earlier[-1].before, arrived_as):  # it was seen to go, but had only gone along
            earlier = earlier[:-1]
    return [Change(path, change.before, change.after, RESCUE) for change in (*earlier, *later)]
