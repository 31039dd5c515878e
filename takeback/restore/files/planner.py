"""Works out what a restore will do to each path. A preview prints the same plan."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from ...basics.record import replace
from ...history.changes import stretches
from ...model import entries as e
from ...model import lists
from ...model.entries import FILE, FOLDER, SKIPPED, Change, Entry, is_a, join, same
from ...model.losses import Loss, loss_in
from ...snapshot.present import Present
from ...store.objects import digest
from ...system import files
from ..notes import Busy, Note, Remark, Unlocked
from ..plan import Action, Plan, Reversal
from . import renames
from .databases import Databases
from .merge import Clashes, take_back
from .moves import Moves
from .notes import about_actions, about_left
from .private import Private, Verdict
from .twins import as_spelt_now


class Planner:
    def __init__(self, present: Present, reversal: Reversal) -> None:
        self._present = present
        self._reversal = reversal
        self._moves = Moves(reversal, present)
        self._databases = Databases(reversal, present)
        self._private = Private(reversal, present, self._moves.arrivals)
        self._changes = self._databases.joined(stretches(as_spelt_now(self._moves.remaining(), present)))
        self._renamed_since = renames.since(self._changes, reversal.since, present)
        self._wanted: dict[str, Entry | None] = {}
        self._vacated = {*reversal.vacated, *self._moves.back.values()}
        self._verdicts: dict[str, Verdict] = {}  # on private paths
        self._merged: set[str] = set()
        self._clashes: set[str] = set()
        self._in_the_way: dict[str, str] = {}
        self._blocked: dict[str, str] = {}
        self._left: dict[str, Change] = {}  # skipped and private paths that stay as they are
        self._kept_folders: list[str] = []
        self._respelt: list[str] = []
        self._unlocks: list[Action] = []

    def plan(self) -> Plan:
        present, wanted = self._present, self._wanted
        for new, old in renames.by_the_turn(self._changes, present).items():
            self._carry_edits(old, new)
        for path, stretch in self._changes.items():
            if path not in wanted:
                self._reverse(path, stretch)
        busy = self._follow_verdicts()
        for old in self._moves.back:
            wanted[old] = self._moves.as_it_was(old)
        self._settle_private_folders()
        for path in sorted(wanted, key=len):
            moves_into_skipped_folder = path in self._moves.back and e.hides(present.get(path))
            if wanted.get(path) and not moves_into_skipped_folder:
                self._make_way(path)
        self._vacated -= {new for old, new in self._moves.back.items() if old not in wanted}
        self._empty_folders([path for path in wanted if wanted[path]])
        self._keep_only_homes()
        self._empty_folders([path for path in wanted if not wanted[path]])
        actions = [one for path in sorted(wanted) if (one := self._action(path))] + self._unlocks
        clashes, lost = tuple(sorted(self._clashes & wanted.keys())), self._losses()
        plan = Plan(tuple(actions), clashes, self._in_the_way, self._can_be_named(), blocked=self._blocked)
        return replace(plan, notes=self._notes(actions, busy, lost), respelt=tuple(self._respelt), lost=lost)

    def _empty_folders(self, paths: list[str]) -> None:
        for path in sorted(paths, key=len, reverse=True):
            if is_a(FOLDER, self._present.get(path)) and not is_a(FOLDER, self._after(path)):
                self._empty_folder(path)

    def _keep_only_homes(self) -> None:
        """A moved file that does not get its old name back must not lose its new one."""
        for new, old in self._moves.arrivals.items():
            now, is_named = self._present.get(new), self._private.is_named(new)
            is_homeless = not self._wanted.get(old) and not self._present.holds(
                old, self._moves.as_it_was(old)
            )
            if (
                now
                and now.private
                and now.kind != FOLDER
                and is_homeless
                and not is_named
                and new in self._wanted
            ):
                del self._wanted[new]
                self._left[new] = Change(new, None, now)

    def _action(self, path: str) -> Action | None:
        now, want, verdict = self._now(path), self._wanted[path], self._verdicts.get(path)
        if source := self._moves.back.get(path):
            return Action(path, now if now and now.kind != SKIPPED else None, want, source=source)
        if same(now, want):
            return None
        action = Action(path, now, want, True) if path in self._merged else Action(path, now, want)
        if verdict and (verdict.text is not None or verdict.fate == "displaces"):
            is_merged = verdict.text is not None
            action = replace(
                action, merged=is_merged, text=verdict.text, displaces=verdict.fate == "displaces"
            )
        return self._databases.with_its_files(action) if path in self._databases.databases else action

    def _now(self, path: str) -> Entry | None:
        if path in self._vacated:
            return None
        if path not in self._databases.databases:
            return self._present.get(path)
        stretch = self._changes[path]
        return self._databases.now(path, [stretch[-1].after, stretch[0].before])

    def _losses(self) -> tuple[Loss, ...]:
        """To go back to a checkpoint is not to ask for what your own programs have overwritten since."""
        left = [one for path, one in self._left.items() if not self._is_there_again(one)]
        if self._reversal.during == "since":
            left = [one for one in left if not one.after or one.path not in self._reversal.shared]
        return tuple(
            loss for one in left if one.path not in self._reversal.rebuilt and (loss := loss_in(one))
        )

    def _is_there_again(self, change: Change) -> bool:
        """Without a copy to compare it with, the size has to do for one that was deleted."""
        path, before = change.path, change.before
        is_back = (
            before and not change.after and 0 < self._present.size_on_disk(path) == e.size_and_time(before)[0]
        )
        return bool(is_back) or self._present.holds(path, before)

    def _can_be_named(self) -> tuple[str, ...]:
        paths = [
            path
            for path, one in self._left.items()
            if (one.is_private or loss_in(one)) and not lists.is_of_output(one)
        ]
        paths += [
            path + end for path in paths if path in self._databases.databases for end in e.SQLITE_ENDINGS
        ]
        return tuple(e.outermost(paths))

    def _notes(self, actions: list[Action], busy: list[str], lost: Sequence[Loss]) -> tuple[Note, ...]:
        told = {*self._reversal.vacated, *busy, *(loss.path for loss in lost)}
        staying = [change for path, change in self._left.items() if not e.is_under(path, told)]
        notes: list[Note] = [*about_left(self._present, staying, self._reversal.during), *self._moves.staying]
        deleted = [path for path, one in self._left.items() if not one.after and e.is_under(path, busy)]
        notes += (
            [Busy(tuple(busy), tuple(e.outermost([one for one in deleted if not self._now(one)])))]
            if busy
            else []
        )
        if self._unlocks:
            notes.append(Unlocked(tuple(action.path for action in self._unlocks), self._reversal.start.id))
        if tops := e.outermost(self._kept_folders):
            notes.append(Remark("kept folders", tuple(tops)))
        return *notes, *about_actions(actions)

    def _then(self, path: str) -> Entry | None:
        return None if os.path.isabs(path) else self._present.trees.get(self._reversal.start, path)

    def _carry_edits(self, old: str, new: str) -> None:
        """Edits to a file that the turn renamed go back with it to its old name."""
        rename = Change(old, self._changes[old][0].before, self._changes[new][0].after)
        with suppress(Clashes):
            self._wanted[old] = take_back(rename, self._present.get(new), self._present)
            self._wanted[new] = None
            self._merged.add(old)

    def _reverse(self, path: str, stretch: Sequence[Change]) -> None:
        overall = Change(path, stretch[0].before, stretch[-1].after)
        before, after, now = overall.before, overall.after, self._now(path)
        sides = [now, *(side for change in stretch for side in (change.before, change.after))]
        if now is None and self._is_an_uncopied_cache(path, before):
            return  # its tool writes the `.gitignore` that hides it only into a folder that it makes itself
        # A file that only stopped being covered was not necessarily changed, but `to` wants its bytes.
        only_uncovered = after and after.why in e.BY_RULE and self._reversal.during != "since"
        if is_a(SKIPPED, before) or (before is None and is_a(SKIPPED, now)):
            self._left[path] = overall
        elif before and now and _was_locked(before, now):
            self._unlocks.append(Action(path, now, before, inside=dict(self._present.trees.below(before))))
        elif is_a(SKIPPED, now) and (only_uncovered or (before and before.private)):
            self._left[path] = overall
        elif obstacle := path if is_a(SKIPPED, now) else self._databases.obstacle(path):
            self._in_the_way[path] = obstacle
        elif any(side and side.private for side in sides):
            is_old, is_as_left = (self._holds(path, now, side) for side in (before, after))
            if (
                path in self._databases.databases and not after
            ):  # its program may have made an empty one since
                is_as_left = not self._present.size_on_disk(path)
            self._verdicts[path] = self._private.judge(stretch, now, is_old, is_as_left)
        else:
            self._merge(path, stretch)

    def _holds(self, path: str, now: Entry | None, entry: Entry | None) -> bool:
        if not now or not entry or path in self._databases.databases:
            return same(now and entry and now.with_mode(entry.mode), entry) and bool(now) == bool(entry)
        return self._present.holds(path, entry)

    def _follow_verdicts(self) -> list[str]:
        """Returns what is busy. One busy file keeps all of its ignored folder from going back in part."""
        verdicts, private = self._verdicts, self._private
        busy = {private.unit_of(path) for path, verdict in verdicts.items() if verdict.fate == "busy"}
        for path, verdict in verdicts.items():
            stretch = self._changes[path]
            change = Change(path, stretch[0].before, stretch[-1].after)
            is_held = e.is_under(path, busy) and not (private.is_mentioned(change) or private.is_named(path))
            if verdict.fate in ("stays", "busy") or is_held:
                self._left[path] = change
            elif _replaces_content(self._now(path), verdict.want) and not self._present.may_set_aside(path):
                self._in_the_way[path] = path
            else:
                want, text = verdict.want, verdict.text
                self._wanted[path] = want.holding(digest(text)) if want and text is not None else want
                self._clashes.update([path] if verdict.fate == "clashes" else [])
        return sorted(busy) if self._reversal.during != "since" else []

    def _settle_private_folders(self) -> None:
        """One comes back only with something in it, and a new one goes with what is taken out of it."""
        wanted, left = self._wanted, self._left
        filled = {
            folder
            for path, one in wanted.items()
            if one and not is_a(FOLDER, one)
            for folder in e.parents(path)
        }
        hollow = {folder for path, one in left.items() if one.before for folder in e.parents(path)} - filled
        for path in [
            one for one in hollow if (want := wanted.get(one)) and want.private and not self._now(one)
        ]:
            del wanted[path]
        going = [*(path for path, one in wanted.items() if not one), *self._vacated]
        for folder in {folder for path in going for folder in e.parents(path)} & left.keys():
            if not left[folder].before and is_a(FOLDER, self._present.get(folder)):
                wanted[folder] = None

    def _is_an_uncopied_cache(self, path: str, entry: Entry | None) -> bool:
        inside = self._present.trees.children(entry).values() if lists.is_cache(path) else ()
        return bool(inside) and all(one.why for one in inside)

    def _merge(self, path: str, stretch: Sequence[Change]) -> None:
        place, target = self._renamed_since.get(path, path), stretch[0].before
        state = self._now(place)
        try:
            for change in (
                reversed(stretch) if self._reversal.restores_overwritten or not same(state, target) else ()
            ):
                state = take_back(change, state, self._present, self._reversal.resuming)
        except Clashes:
            self._clashes.add(path)
            place, state = path, target
        if not same(state, target):
            self._merged.add(place)
        self._wanted[place] = state

    def _after(self, path: str) -> Entry | None:
        if path in self._wanted:
            return self._wanted[path]
        is_a_log = (base := e.sqlite_base(path)) in self._databases.databases and base in self._wanted
        return (
            None
            if path in self._vacated or (is_a_log and not self._wanted[base])
            else self._present.get(path)
        )

    def _make_way(self, path: str) -> None:
        for folder in e.way_to(path):
            entry = self._after(folder)
            if is_a(FOLDER, entry):
                continue
            if entry and (entry.kind == SKIPPED or entry.private):
                self._in_the_way[path] = folder
                del self._wanted[path]
                return
            if entry:
                self._clashes.add(folder)
            plain = Entry(FOLDER, 0o755, private=self._present.is_unscanned(folder))
            models = (self._present.get(folder), self._then(folder), plain)
            self._wanted[folder] = next(one for one in models if is_a(FOLDER, one))
        above = (
            files.nearest_existing(os.path.dirname(self._present.project.full(path)))
            if os.path.isabs(path)
            else ""
        )
        if (
            above
            and above.replace(os.sep, "/") not in self._wanted
            and not os.access(above, os.W_OK | os.X_OK)
        ):
            self._blocked[path] = f"{above} cannot be written"
            del self._wanted[path]

    def _staying(self, folder: str) -> list[tuple[str, Entry]]:
        found = []
        for name, now in self._present.children(folder).items():
            path = join(folder, name)
            if self._after(path):
                found += [(path, now), *([] if now.private else self._staying(path))]
        return found

    @cached_property
    def _returning(self) -> set[str]:
        key = self._present.project.disk().key
        return {key(path) for path, entry in self._wanted.items() if is_a(FOLDER, entry)}

    def _empty_folder(self, folder: str) -> None:
        staying = self._staying(folder)
        uncopied = [path for path, entry in staying if entry.kind == SKIPPED or entry.private]
        if staying and self._wanted[folder] is None:
            del self._wanted[folder]
            if self._present.project.disk().key(folder) in self._returning:
                self._respelt.append(folder)
            elif len(uncopied) == len(staying) and not (lists.is_cache(folder) or folder in self._left):
                self._kept_folders.append(folder)
        elif uncopied:
            del self._wanted[folder]
            self._in_the_way[folder] = uncopied[0]
        elif staying:
            self._clashes.add(folder)
            self._wanted.update({path: None for path, _ in staying})
        if folder in self._wanted:
            self._left.pop(folder, None)


def _was_locked(before: Entry, now: Entry) -> bool:
    return now.why == e.UNREADABLE and before.kind == (FOLDER if e.hides(now) else FILE)


def _replaces_content(now: Entry | None, want: Entry | None) -> bool:
    return now is not None and (want is None or now.oid != want.oid)
