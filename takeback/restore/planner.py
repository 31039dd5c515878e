"""Works out what a restore will do to each path. A preview prints the same plan."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from ..history.changes import stretches
from ..history.notes import Note, Remark, Unlocked
from ..history.plan import Action, Plan, Reversal
from ..model import entries as e
from ..model.entries import FILE, FOLDER, SKIPPED, SQLITE_ENDINGS, Change, Entry, is_a, join, parents, same
from . import renames
from .merge import Clashes, take_back
from .moves import Moves
from .notes import about_actions, about_left
from .present import Present
from .twins import as_spelt_now


class Planner:
    def __init__(self, present: Present, reversal: Reversal) -> None:
        self._present = present
        self._reversal = reversal
        self._moves = Moves(reversal, present)
        self._changes = stretches(as_spelt_now(self._moves.remaining(), present))
        self._renamed_since = renames.since(self._changes, reversal.since, present)
        self._wanted: dict[str, Entry | None] = {}
        self._vacated = set(reversal.vacated)
        self._merged: set[str] = set()
        self._clashes: set[str] = set()
        self._in_the_way: dict[str, str] = {}
        self._left: dict[str, Change] = {}  # skipped and private paths that stay as they are
        self._kept_folders: list[str] = []
        self._databases: list[str] = []
        self._respelt: list[str] = []
        self._unlocks: list[Action] = []

    def plan(self) -> Plan:
        present, wanted = self._present, self._wanted
        for new, old in renames.by_the_turn(self._changes, present).items():
            self._carry_edits(old, new)
        for path, stretch in self._changes.items():
            if path not in wanted:
                self._reverse(path, stretch)
        for database in {e.sqlite_base(path) for path in wanted if not same(wanted[path], present.get(path))}:
            self._keep_together(database)
        for old in self._moves.back:
            wanted[old] = self._then(old) or e.skipped("")
        for path in sorted(wanted, key=len):
            moves_into_skipped_folder = path in self._moves.back and e.hides(present.get(path))
            if wanted.get(path) and not moves_into_skipped_folder:
                self._make_way(path)
        sources = {old: new for old, new in self._moves.back.items() if old in wanted}
        self._vacated.update(sources.values())
        for path in sorted(wanted, key=len, reverse=True):
            if is_a(FOLDER, present.get(path)) and not is_a(FOLDER, self._after(path)):
                self._empty_folder(path)
        actions = [
            Action(path, None if path in sources else now, want, path in self._merged, sources.get(path, ""))
            for path, want in sorted(wanted.items())
            if not same(now := present.get(path), want) or path in sources
        ]
        actions += self._unlocks
        copied = [path for path, one in self._left.items() if one.before and one.before.kind != SKIPPED]
        clashes = sorted(self._clashes & wanted.keys())
        notes, respelt = self._notes(actions), tuple(self._respelt)
        return Plan(tuple(actions), tuple(clashes), self._in_the_way, tuple(copied), notes, respelt=respelt)

    def _notes(self, actions: list[Action]) -> tuple[Note, ...]:
        staying = [change for path, change in self._left.items() if path not in self._reversal.vacated]
        left = about_left(self._present, staying, self._reversal.during)
        notes: list[Note] = [*left, *self._moves.staying]
        if self._moves.with_other_changes:
            notes.append(Remark("brought along", tuple(self._moves.with_other_changes)))
        if self._unlocks:
            notes.append(Unlocked(tuple(action.path for action in self._unlocks), self._reversal.start.id))
        if tops := e.outermost(self._kept_folders):
            notes.append(Remark("kept folders", tuple(tops)))
        return *notes, *about_actions(actions, sorted(self._databases))

    def _then(self, path: str) -> Entry | None:
        return self._present.trees.get(self._reversal.start, path)

    def _is_named(self, path: str) -> bool:
        return e.is_under(path, self._reversal.named)

    def _carry_edits(self, old: str, new: str) -> None:
        """Edits to a file that the turn renamed go back with it to its old name."""
        rename = Change(old, self._changes[old][0].before, self._changes[new][0].after)
        with suppress(Clashes):
            self._wanted[old] = take_back(rename, self._present.get(new), self._present)
            self._wanted[new] = None
            self._merged.add(old)

    def _reverse(self, path: str, stretch: Sequence[Change]) -> None:
        overall = Change(path, stretch[0].before, stretch[-1].after)
        before, after, now = overall.before, overall.after, self._present.get(path)
        sides = [now, *(side for change in stretch for side in (change.before, change.after))]
        if now is None and self._is_an_uncopied_cache(path, before):
            return  # its tool writes the `.gitignore` that hides it only into a folder that it makes itself
        if is_a(SKIPPED, before) or (before is None and is_a(SKIPPED, now)):
            self._left[path] = overall
        elif is_a(SKIPPED, now):
            # A file that only stopped being covered was not necessarily changed, but `to` wants its bytes.
            only_uncovered = after and after.why in e.BY_RULE and self._reversal.during != "since"
            if only_uncovered or (before and before.private):
                self._left[path] = overall
            elif before and now and _was_locked(before, now):
                self._unlocks.append(
                    Action(path, now, before, inside=dict(self._present.trees.below(before)))
                )
            else:
                self._in_the_way[path] = path
        elif any(side and side.private for side in sides):
            may_delete = self._reversal.during == "restore"  # a redo, of a copy that the undo put there
            asked_for = self._is_named(path) and (before is not None or may_delete)
            if asked_for or (now is None and after is None):
                self._merge(path, stretch)
            elif not same(now, before):
                self._left[path] = overall
        else:
            self._merge(path, stretch)

    def _is_an_uncopied_cache(self, path: str, entry: Entry | None) -> bool:
        inside = self._present.trees.children(entry).values() if e.is_cache(path) else ()
        return bool(inside) and all(one.kind == SKIPPED for one in inside)

    def _merge(self, path: str, stretch: Sequence[Change]) -> None:
        place, target = self._renamed_since.get(path, path), stretch[0].before
        state = self._present.get(place)
        try:
            for change in reversed(stretch) if self._reversal.unburies or not same(state, target) else ():
                state = take_back(change, state, self._present, self._reversal.resuming)
        except Clashes:
            self._clashes.add(path)
            place, state = path, target
        if not same(state, target):
            self._merged.add(place)
        self._wanted[place] = state

    def _keep_together(self, database: str) -> None:
        """A SQLite file beside a log from another moment is a corrupt database."""
        family = [database + ending for ending in ("", *SQLITE_ENDINGS)]
        sides = {path: (self._then(path), self._present.get(path)) for path in family}
        main = [entry for entry in sides[database] if entry and entry.kind in (FILE, SKIPPED)]
        looks_like_one = database.endswith(e.SQLITE_NAMES) or any(any(sides[log]) for log in family[1:])
        is_one = looks_like_one and any(one.kind == SKIPPED or self._present.is_database(one) for one in main)
        if not is_one:
            return
        uncopied = [path for path in family if is_a(SKIPPED, sides[path][1]) and not path.endswith("-shm")]
        ignored = any(entry.kind == SKIPPED or entry.private for entry in main)
        off_limits = ignored and database not in self._wanted and not self._is_named(database)
        if uncopied or off_limits or is_a(SKIPPED, sides[database][0]):
            if database in self._wanted and uncopied:
                self._in_the_way[database] = uncopied[0]
            for path in family:
                self._wanted.pop(path, None)
            return
        self._databases.append(database)
        for path, (then, now) in sides.items():
            self._left.pop(path, None)
            if not is_a(SKIPPED, now):
                self._wanted[path] = None if is_a(SKIPPED, then) else then
                expected = self._changes[path][-1].after if path in self._changes else then
                if now and not same(now, expected) and not same(now, then) and not path.endswith("-shm"):
                    self._clashes.add(path)

    def _after(self, path: str) -> Entry | None:
        if path in self._vacated:
            return None
        return self._wanted[path] if path in self._wanted else self._present.get(path)

    def _make_way(self, path: str) -> None:
        for folder in ["", *reversed(parents(path))] if path else ():
            entry = self._after(folder)
            if is_a(FOLDER, entry):
                continue
            if entry and (entry.kind == SKIPPED or entry.private):
                self._in_the_way[path] = folder
                del self._wanted[path]
                return
            if entry:
                self._clashes.add(folder)
            models = (self._present.get(folder), self._then(folder), Entry(FOLDER, 0o755))
            self._wanted[folder] = next(one for one in models if is_a(FOLDER, one))

    def _staying(self, folder: str) -> list[tuple[str, Entry]]:
        found = []
        for name, now in self._present.trees.children(self._present.get(folder)).items():
            path = join(folder, name)
            if self._after(path):
                found += [(path, now), *self._staying(path)]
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
            elif len(uncopied) == len(staying) and not e.is_cache(folder):
                self._kept_folders.append(folder)
        elif uncopied:
            del self._wanted[folder]
            self._in_the_way[folder] = uncopied[0]
        elif staying:
            self._clashes.add(folder)
            self._wanted.update({path: None for path, _ in staying})


def _was_locked(before: Entry, now: Entry) -> bool:
    return now.why == e.UNREADABLE and before.kind == (FOLDER if e.hides(now) else FILE)
