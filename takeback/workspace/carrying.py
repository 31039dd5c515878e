"""Follows rescued files when the ignored folder that holds them gets another name.

A copy bears the name that its file had at that call. Rescue plans under the name that it has now. If the
restore also moves the folder back, the file goes along, and is restored once it is there.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from ..basics.record import replace
from ..history.notes import LeftAlone, Note, Remark
from ..history.plan import Action, Plan, Reversal
from ..model.entries import RESCUE, Change, hides, is_under, parents, renamed, same
from ..parts.rescue.versions import look
from ..restore.present import Present
from ..system import files


class Carrying:
    def __init__(self, reversal: Reversal, present: Present) -> None:
        self._reversal, self._present = reversal, present
        holders = _holders(reversal)
        self._folders = dict(_present_names(holders, reversal, present))
        self._shared_names = _shared_names(holders)
        self._by_present_name: dict[str, list[Change]] = {}
        self._others: list[Change] = []
        for change in reversal.changes:
            if change.part == RESCUE and (path := renamed(change.path, self._folders)):
                self._by_present_name.setdefault(path, []).append(change)
            else:
                self._others.append(change)

    def under_present_names(self) -> Reversal:
        joined = [one for path, own in self._by_present_name.items() for one in self._joined(path, own)]
        return replace(self._reversal, changes=self._others + joined)

    def after_the_moves(self, plan: Plan) -> Plan:
        """`plan` is that of `under_present_names`."""
        moves = {action.source: action for action in plan.actions if action.source}
        old_names = plan.moves()

        def final(path: str) -> str:
            return renamed(path, old_names) or path

        def carried(action: Action) -> Action:
            move = next((moves[folder] for folder in parents(action.path) if folder in moves), None)
            is_carried = move and action.part == RESCUE
            return replace(action, path=final(action.path), carried_by=move) if is_carried else action

        def reworded(note: Note) -> Note:
            if isinstance(note, LeftAlone | Remark):
                return replace(note, paths=tuple(map(final, note.paths)))
            return note

        recorded_as = {final(path): {one.path for one in own} for path, own in self._by_present_name.items()}
        return replace(
            plan,
            actions=tuple(map(carried, plan.actions)),
            clashes=tuple(map(final, dict.fromkeys([*plan.clashes, *self._maybe_others(plan)]))),
            notes=(*map(reworded, plan.notes), *self._about_new_names(plan, moves.keys())),
            recorded_as=recorded_as,
        )

    def _maybe_others(self, plan: Plan) -> list[str]:
        """Where two folders have had one name, the file that is there now may be the other folder's."""
        replaced = [one.path for one in plan.actions if one.part == RESCUE and one.now]
        return [path for path in replaced if is_under(path, self._shared_names)]

    def _about_new_names(self, plan: Plan, going_back: Collection[str]) -> list[Note]:
        followed = [one.path for one in plan.actions if one.path in self._by_present_name]
        folders = {folder for path in followed for folder in parents(path) if folder in self._folders}
        start, trees = self._reversal.start, self._present.trees
        staying = sorted(one for one in folders if one not in going_back and not trees.get(start, one))
        return [Remark("renamed", tuple(staying))] if staying else []

    def _joined(self, path: str, changes: Sequence[Change]) -> list[Change]:
        """One file's changes under all of its names, without the comings and goings of its folder."""
        ordered = list(changes)
        for at, (one, following) in enumerate(pairwise(changes)):
            if not one.before and not following.after and one.path != following.path:
                ordered[at : at + 2] = following, one  # a checkpoint lists them by name, but it left first
        found = []
        is_seen_to_go = not ordered[-1].after  # only then is the file worth reading
        ending = Change(path, look(self._present.project.full(path)) if is_seen_to_go else None, None)
        for one, following in pairwise([*ordered, ending]):
            only_went_along = not one.after and same(one.before, following.before)
            if not only_went_along:
                found.append(Change(path, one.before, one.after, RESCUE))
        return found


def _holders(reversal: Reversal) -> dict[str, set[str]]:
    """For each name, the identities of the ignored folders that have come or gone under it."""
    found: dict[str, set[str]] = {}
    for change in (one for span in reversal.since() for one in span):
        for side in (change.before, change.after):
            if side and hides(side):
                found.setdefault(change.path, set()).add(side.identity)
    # Where rescue saw a folder itself come or go, its copies tell the whole story.
    copied = {change.path for span in reversal.rescued_since() for change in span}
    return {name: identities for name, identities in found.items() if name not in copied}


def _shared_names(holders: Mapping[str, set[str]]) -> set[str]:
    """Those that several folders have had, of which one was moved. One that is only made anew is no rival."""
    names_had = Counter(identity for identities in holders.values() for identity in identities)
    moved = {identity for identity, count in names_had.items() if count > 1}
    return {name for name, identities in holders.items() if len(identities) > 1 and identities & moved}


def _present_names(
    holders: Mapping[str, set[str]], reversal: Reversal, present: Present
) -> Iterator[tuple[str, str]]:
    """Each name that an ignored folder has had since the start, with the one that it has now."""
    names: dict[str, list[str]] = {}
    for name, (identity, *others) in holders.items():
        if not others:
            names.setdefault(identity, []).append(name)
    for identity, own in names.items():
        existing = [name for name in own if present.get(name)]
        # `to` and `recover` put a named file at that very path.
        stays_put = reversal.during == "since" and not reversal.is_asked_for(own)
        if len(own) > 1 and len(existing) == 1 and not stays_put:
            is_that_folder = files.identity(present.project.full(existing[0])) == identity
            if is_that_folder and files.is_recognisable(identity, own):
                yield from ((name, existing[0]) for name in own)
