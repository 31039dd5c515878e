"""Works out what a restore will do to each path. A preview prints the same plan."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from . import entries as e
from .entries import FILE, FOLDER, SKIPPED, SQLITE_ENDINGS, Change, Entry, is_a, join, parents, same


class Present(Protocol):
    """The project as it is now."""

    def get(self, path: str) -> Entry | None: ...
    def children(self, path: str) -> dict[str, Entry]: ...
    def merge(self, base: bytes, ours: bytes, theirs: bytes) -> bytes | None: ...
    def moved_to(self, change: Change) -> str | None: ...
    def likeness_of(self, oid: bytes, candidates: dict[str, bytes]) -> str | None: ...
    def is_database(self, entry: Entry) -> bool: ...
    def mark(self, path: str) -> str: ...


@dataclass
class Action:
    path: str
    now: Entry | None
    want: Entry | None
    merged: bool = False

    @property
    def mode_only(self) -> bool:
        return bool(
            self.now
            and self.want
            and self.now.kind == self.want.kind == FILE
            and self.now.oid == self.want.oid
        )

    @property
    def is_folder(self) -> bool:
        return is_a(FOLDER, self.want or self.now)

    @property
    def verb(self) -> str:
        return "removed" if self.want is None else "restored" if self.now is None else "reverted"


@dataclass
class Plan:
    actions: list[Action] = field(default_factory=list)
    clashes: list[str] = field(default_factory=list)  # already planned as `--force` would settle them
    in_the_way: dict[str, str] = field(default_factory=dict)  # path -> the path that has no copy
    left: list[Change] = field(default_factory=list)  # skipped and private paths that stay as they are
    kept_folders: list[str] = field(default_factory=list)
    databases: list[str] = field(default_factory=list)
    moved: dict[str, str] = field(default_factory=dict)  # where skipped files that seem deleted really are

    def tops(self) -> list[str]:
        """The planned paths, without those inside a folder that comes or goes whole."""
        whole = {
            action.path for action in self.actions if is_a(FOLDER, action.now) != is_a(FOLDER, action.want)
        }
        return [action.path for action in self.actions if whole.isdisjoint(parents(action.path))]


def stretches(spans: Iterable[Iterable[Change]]) -> dict[str, list[Change]]:
    """Each path's changes, oldest first. Those with nobody else's edit between them become one."""
    found: dict[str, list[Change]] = {}
    for changes in spans:
        for change in changes:
            earlier = found.setdefault(change.path, [])
            if earlier and same(earlier[-1].after, change.before):
                change = Change(change.path, earlier.pop().before, change.after)
            if not same(change.before, change.after):
                earlier.append(change)
    return {path: changes for path, changes in found.items() if changes}


class Planner:
    may_delete_private = False  # only a redo does, of a copy that the undo put there
    exact = False  # `to` was asked for these very bytes
    resuming = False

    def __init__(
        self, present: Present, then: Callable[[str], Entry | None], named: Sequence[str] = ()
    ) -> None:
        """`then` gives a path as it was before the changes. Private files in `named` may be overwritten."""
        self.present = present
        self.then = then
        self.named = named
        self.plan = Plan()
        self._wanted: dict[str, Entry | None] = {}
        self._merged: set[str] = set()

    def reverse(self, changes: dict[str, list[Change]]) -> Plan:
        for path, history in changes.items():
            self._reverse_path(path, history)
        self._carry_edits_across_renames(changes)
        self._spare_moved_files(changes)
        for database in {
            e.sqlite_base(path)
            for path, want in self._wanted.items()
            if not same(want, self.present.get(path))
        }:
            self._keep_together(database, changes)
        for path in sorted(self._wanted, key=len):
            if self._wanted.get(path):
                self._make_way(path)
        for path in sorted(self._wanted, key=len, reverse=True):
            if is_a(FOLDER, self.present.get(path)) and not is_a(FOLDER, self._after(path)):
                self._empty_folder(path)
        for path, want in sorted(self._wanted.items()):
            if not same(now := self.present.get(path), want):
                self.plan.actions.append(Action(path, now, want, path in self._merged))
        self.plan.clashes = sorted({path for path in self.plan.clashes if path in self._wanted})
        return self.plan

    def _reverse_path(self, path: str, history: list[Change]) -> None:
        overall = Change(path, history[0].before, history[-1].after)
        target, now = overall.before, self.present.get(path)
        if is_a(SKIPPED, target) or (target is None and is_a(SKIPPED, now)):
            self.plan.left.append(overall)
        elif now and now.kind == SKIPPED:
            # A file that only stopped being covered was not necessarily changed.
            if (target and target.private) or (
                overall.after and overall.after.why in e.BY_RULE and not self.exact
            ):
                self.plan.left.append(overall)
            else:
                self.plan.in_the_way[path] = path
        elif _private(history) or (now and now.private):
            named = e.is_under(path, self.named) and (target is not None or self.may_delete_private)
            if named or (now is None and overall.after is None):
                self._merge_back(path, history, now)
            elif not same(now, target):
                self.plan.left.append(overall)
        else:
            self._merge_back(path, history, now)

    def _carry_edits_across_renames(self, changes: dict[str, list[Change]]) -> None:
        """Edits to a file that the turn renamed go back with it to its old name."""
        if not self.plan.clashes:
            return
        deleted = {
            path: old
            for path, history in changes.items()
            if (old := history[0].before) and old.kind == FILE and not old.private
            if history[-1].after is None and self._wanted.get(path) is old and not self.present.get(path)
        }
        for path in list(self.plan.clashes) if deleted else ():
            history, now = changes[path], self.present.get(path)
            added = history[0].after if len(history) == 1 and history[0].before is None else None
            if added and added.kind == FILE and now and now.kind == FILE and not now.private:
                source = self.present.likeness_of(added.oid, {name: one.oid for name, one in deleted.items()})
                merged, clean = (
                    self._three_way(Change(path, deleted[source], added), now) if source else (None, False)
                )
                if source and clean:
                    del deleted[source]
                    self.plan.clashes.remove(path)
                    self._wanted[source] = merged
                    self._merged.add(source)

    def _spare_moved_files(self, changes: dict[str, list[Change]]) -> None:
        """After `mv .env env.txt`, removing the new name would leave the user with neither."""
        gone = {
            change.before.mark: change.path
            for change in self.plan.left
            if change.before and change.before.kind == SKIPPED and change.after is None
            if not change.before.mark.startswith((FOLDER, "0 "))
        }
        for path, history in changes.items() if gone else ():
            if history[0].before is None and (source := gone.pop(self.present.mark(path), None)):
                self.plan.moved[source] = path
                self._wanted.pop(path, None)
        moved = {*self.plan.moved, *self.plan.moved.values()}
        self.plan.left = [change for change in self.plan.left if change.path not in moved]

    def _keep_together(self, database: str, changes: dict[str, list[Change]]) -> None:
        """A SQLite file beside a log from another moment is a corrupt database."""
        family = [database + ending for ending in ("", *SQLITE_ENDINGS)]
        sides = {path: (self.then(path), self.present.get(path)) for path in family}
        main = [entry for entry in sides[database] if entry and entry.kind in (FILE, SKIPPED)]
        has_log = any(any(sides[path]) for path in family[1:])
        if not (has_log or database.endswith(e.SQLITE_NAMES)) or not any(
            entry.kind == SKIPPED or self.present.is_database(entry) for entry in main
        ):
            return
        uncopied = [path for path in family if is_a(SKIPPED, sides[path][1]) and not path.endswith("-shm")]
        off_limits = database not in self._wanted and any(
            entry.kind == SKIPPED or entry.private for entry in main
        )
        if (
            uncopied
            or (off_limits and not e.is_under(database, self.named))
            or is_a(SKIPPED, sides[database][0])
        ):
            if database in self._wanted and uncopied:
                self.plan.in_the_way[database] = uncopied[0]
            for path in family:
                self._wanted.pop(path, None)
            return
        self.plan.databases.append(database)
        self.plan.left = [change for change in self.plan.left if change.path not in family]
        for path, (then, now) in sides.items():
            if not is_a(SKIPPED, now):
                self._wanted[path] = None if is_a(SKIPPED, then) else then
                expected = changes[path][-1].after if path in changes else then
                if now and not same(now, expected) and not same(now, then) and not path.endswith("-shm"):
                    self.plan.clashes.append(path)

    def _merge_back(self, path: str, history: list[Change], now: Entry | None) -> None:
        place, target = path, history[0].before
        if now is None and is_a(FILE, target) and is_a(FILE, history[-1].after):
            moved = self.present.moved_to(history[-1])
            if moved and moved not in self._wanted:
                place, now = moved, self.present.get(moved)
        state, clean = now, True
        for change in reversed(history if not same(now, target) else []):
            state, clean = self._three_way(change, state)
            if not clean:
                self.plan.clashes.append(path)
                place, state = path, target
                break
        if clean and not same(state, target):
            self._merged.add(place)
        self._wanted[place] = state

    def _three_way(self, change: Change, ours: Entry | None) -> tuple[Entry | None, bool]:
        base, theirs = change.after, change.before
        if is_a(SKIPPED, theirs):
            return ours, False
        if same(ours, base) or same(ours, theirs):
            return theirs, True
        if ours is None:  # a folder that is gone has no mode to put back; a killed swap is carried on
            swap = is_a(FOLDER, base) != is_a(FOLDER, theirs)
            return (None, True) if is_a(FOLDER, base) and not swap else (theirs, swap and self.resuming)
        if ours.kind == FOLDER and is_a(FOLDER, base) and not is_a(FOLDER, theirs):
            return theirs, True
        if theirs is None or ours.kind != theirs.kind:
            return ours, False
        if base is None or base.kind != ours.kind:  # it has been made again since
            if ours.kind == FOLDER:
                return theirs if self.resuming else ours, True
            return theirs, ours.oid == theirs.oid
        mode = ours.mode ^ ((ours.mode ^ theirs.mode) & (base.mode ^ theirs.mode))
        if ours.kind == FOLDER:
            return Entry(FOLDER, theirs.mode if self.resuming else mode), True
        oid: bytes | None = theirs.oid if ours.oid == base.oid else ours.oid
        if len({base.oid, ours.oid, theirs.oid}) == 3:
            oid = self.present.merge(base.oid, ours.oid, theirs.oid) if ours.kind == FILE else None
        return Entry(ours.kind, mode, oid or b"", ours.private), oid is not None

    def _after(self, path: str) -> Entry | None:
        return self._wanted[path] if path in self._wanted else self.present.get(path)

    def _make_way(self, path: str) -> None:
        for folder in ["", *reversed(parents(path))] if path else ():
            entry, now = self._after(folder), self.present.get(folder)
            if is_a(FOLDER, entry):
                continue
            if entry and (entry.kind == SKIPPED or entry.private):
                self.plan.in_the_way[path] = folder
                del self._wanted[path]
                return
            if entry:
                self.plan.clashes.append(folder)
            then = self.then(folder)
            self._wanted[folder] = next(one for one in (now, then, Entry(FOLDER, 0o755)) if is_a(FOLDER, one))

    def _staying(self, folder: str) -> list[tuple[str, Entry]]:
        found = []
        for name, now in self.present.children(folder).items():
            path = join(folder, name)
            if self._after(path):
                found += [(path, now), *self._staying(path)]
        return found

    def _empty_folder(self, folder: str) -> None:
        staying = self._staying(folder)
        uncopied = [path for path, entry in staying if entry.kind == SKIPPED or entry.private]
        if staying and self._wanted[folder] is None:
            del self._wanted[folder]
            if len(uncopied) == len(staying) and not e.is_cache(folder):
                self.plan.kept_folders.append(folder)
        elif uncopied:
            del self._wanted[folder]
            self.plan.in_the_way[folder] = uncopied[0]
        elif staying:
            self.plan.clashes.append(folder)
            self._wanted.update({path: None for path, _ in staying})


def _private(history: Sequence[Change]) -> bool:
    return any(side and side.private for change in history for side in (change.before, change.after))
