"""Finds what changed in git between two checkpoints."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from ..basics.record import replace
from ..model.entries import GIT, parents
from ..model.gitchanges import BRANCH, IN_REFS, SETTINGS_AND_REPAIRS, GitChange, Kind
from ..model.records import Checkpoint, GitState
from ..snapshot.gitformat import is_bare
from ..snapshot.gitinfo import branch_mark
from ..snapshot.trees import Trees
from ..store.objects import tree_rows
from ..system import files
from .folders import Snapshot
from .layout import Unit
from .reftable import TABLES
from .state import DAMAGED, FRAGILE, OPERATION_FILES, OWN_FILES, SOUND, State, Unreadable

SHARED: tuple[Kind, ...] = ("ref", "stash")  # by all the work trees of a repository
OWN: tuple[Kind, ...] = ("head", "operation", "staged")
UNSUMMED: tuple[Kind, ...] = ("staged", *SETTINGS_AND_REPAIRS)
_FILES: dict[Kind, tuple[str, ...]] = {
    "ref": ("refs/heads", "refs/tags", "packed-refs", "reftable"),
    "stash": ("logs/refs/stash", "reftable"),
    "head": ("HEAD", "reftable"),
    "operation": (*OPERATION_FILES, "reftable"),
    "staged": ("index",),
    "place": ("config",),
    "config": ("config",),
    "file": OWN_FILES,
}
_GITS_NOTES = re.compile(
    r"(logs|objects|refs|reftable)/|(packed-refs|info/refs|[A-Z_]+|gc\.log)$|(shared)?index"
)
_FETCHED = ("refs/remotes/", "refs/prefetch/")


class Snapshots:
    """Reads each one once."""

    def __init__(self, read: Callable[[bytes], bytes]) -> None:
        self._read, self._trees = read, Trees(read)
        self._states: dict[bytes, State] = {}
        self._snapshots: dict[bytes, Snapshot] = {}
        self._units: dict[str, dict[str, Snapshot]] = {"": {}}

    def get(self, tree: bytes) -> Snapshot:
        if tree not in self._snapshots:
            self._snapshots[tree] = Snapshot(tree, self._read)
        return self._snapshots[tree]

    def state(self, tree: bytes) -> State:
        if tree not in self._states:
            self._states[tree] = State(self.get(tree), self.get(tree).unit.id_size)
        return self._states[tree]

    def at(self, checkpoint: Checkpoint) -> dict[str, Snapshot]:
        """By where they lie."""
        return self.of_tree(checkpoint.parts.get(GIT, ""))

    def of_tree(self, tree: str) -> dict[str, Snapshot]:
        if tree not in self._units:
            found = [self.get(oid) for _, _, oid in tree_rows(self._read(bytes.fromhex(tree)))]
            self._units[tree] = {one.unit.at: one for one in sorted(found, key=lambda one: one.unit.at)}
        return self._units[tree]

    def summary(self, tree: bytes) -> dict[tuple[str, str], str]:
        """All but the `UNSUMMED`, by kind and name."""
        if not tree or not life_of(self.get(tree)):
            return {}
        return summary_of(self.get(tree).unit, self.state(tree))

    def belongings(self, tree: bytes, with_log: bool) -> dict[str, object]:
        """All that somebody may have put in a git folder, without what git writes when it only looks."""
        snapshot, state = self.get(tree), self.state(tree)
        own = [(path, item) for path, item in snapshot.walk() if not _GITS_NOTES.match(path)]
        found: dict[str, object] = {path: item.oid for path, item in own if item.kind != "folder"}
        found |= {name: value for name, value in state.refs("refs/").items() if not name.startswith(_FETCHED)}
        found |= {entry.new: "" for entry in state.log("HEAD") if with_log}
        return found | {f"staged {path}": value for path, value in state.values("staged").items()}

    def changes(self, before: Checkpoint, after: Checkpoint, staging: bool) -> list[GitChange]:
        trees = before.parts.get(GIT), after.parts.get(GIT)
        if not all(trees) or trees[0] == trees[1]:
            return []
        olds, news, found = self.at(before), self.at(after), []
        moves = _moves(olds, news)
        for at in sorted(olds.keys() | news.keys()):
            old, new = olds.get(at), news.get(moves.get(at, at))
            if old and new and _is_the_same(old.unit, new.unit):
                kinds = [kind for kind in kinds_of(new.unit) if staging or kind != "staged"]
                inside = [change for kind in kinds for change in self._inside(old, new, kind)]
                inside += self._damage(old, new) if kinds else ()
                inside = [
                    one for one in inside if not (new.unit.is_remote and one.after)
                ]  # no push is undone
                found += self._without_others(inside, olds, news)
            if self._is_plain_files(after if old else before, at):
                continue
            is_in_place = old and new and at not in moves and _is_the_same(old.unit, new.unit)
            if not is_in_place and (change := _of_the_folder(old, news.get(at))):
                found.append(replace(change, moved=at in moves or at in moves.values()))
        return found

    def _is_plain_files(self, checkpoint: Checkpoint, at: str) -> bool:
        """Then it was there, and only the way of recording it has changed."""
        is_recorded = at in self.at(checkpoint) or at.endswith("/.git") or at == ".git"
        return not is_recorded and bool(self._trees.file_id(checkpoint, f"{at}/HEAD"))

    def reconfigured(self, before: Checkpoint, after: Checkpoint) -> Iterator[str]:
        def settings(one: Snapshot) -> object:
            return self.state(one.tree).sections(of_the_format=True), one.read("config.worktree")

        for at, new in self.at(after).items():
            if (
                (old := self.at(before).get(at))
                and life_of(old) == life_of(new)
                and settings(old) != settings(new)
                and not self.state(new.tree).is_damaged("config")
            ):
                yield at

    def _inside(self, old: Snapshot, new: Snapshot, kind: Kind) -> Iterator[GitChange]:
        if all(old.get(path) == new.get(path) for path in _FILES[kind]):
            return
        with suppress(Unreadable):
            then, now = self.state(old.tree), self.state(new.tree)
            unit = old.unit if old.unit.at != new.unit.at else new.unit
            if kind == "staged":  # most entries are equal to the byte
                names = [*then.index.keys() - now.index.keys()]
                names += [path for path, entries in now.index.items() if then.index.get(path) != entries]
                sides = {path: (then.staged(path), now.staged(path)) for path in names}
            else:
                one, other = then.values(kind), now.values(kind)
                sides = {name: (one.get(name, ""), other.get(name, "")) for name in {*one, *other}}
            names = sorted(name for name, (before, after) in sides.items() if before != after)
            if kind == "file":
                names = [name for name in names if _is_plain(old, name) and _is_plain(new, name)]
            if kind == "config" and (then.is_damaged("config") or now.is_damaged("config")):
                return
            if kind == "config" and all(name.startswith("[branch ") for name in names):
                return  # a branch's section follows the branch, and editors keep notes in it
            for name in names:
                file = name if kind in ("ref", "file") else _FILES[kind][0]
                file = TABLES if now.has_reftable and kind in IN_REFS else file
                yield GitChange(unit.at, kind, name, *sides[name], unit.work_tree, old.tree, new.tree, file)

    def _damage(self, old: Snapshot, new: Snapshot) -> Iterator[GitChange]:
        """A repair is no change, so nothing ever does the damage again."""
        then, now = self.state(old.tree), self.state(new.tree)
        changed = [path for path in FRAGILE if old.get(path) != new.get(path) and old.get(path)]
        found = {path: path for path in changed if now.is_damaged(path) and not then.is_damaged(path)}
        gone, come = old.object_files_beyond(new), new.object_files_beyond(old)
        gone = {name for name in gone if name.startswith("objects/")}
        if gone and not any(name.startswith("objects/pack/") for name in come):  # else git has repacked
            found["objects"] = min(gone, key=lambda name: (not name.endswith(".pack"), name))
        for name, file in found.items():
            yield GitChange(
                old.unit.at, "damage", name, SOUND, DAMAGED, old.unit.work_tree, old.tree, new.tree, file
            )

    def _without_others(
        self, changes: list[GitChange], olds: dict[str, Snapshot], news: dict[str, Snapshot]
    ) -> list[GitChange]:
        """What happens on a branch that is checked out elsewhere is that work tree's doing."""
        if not changes:
            return changes
        still_there = {at: one for at, one in olds.items() if at in news}
        theirs = {*self.elsewhere(news, changes[0].repo), *self.elsewhere(still_there, changes[0].repo)}
        stashed_there = tuple(f"n {name.removeprefix(BRANCH)}: " for name in theirs)

        def is_theirs(change: GitChange) -> bool:
            if change.kind == "stash" and change.after:
                return change.message.removeprefix("WIP o").removeprefix("O").startswith(stashed_there)
            return change.kind == "ref" and change.name in theirs

        return [change for change in changes if not is_theirs(change)]

    def elsewhere(self, snapshots: dict[str, Snapshot], repo: str) -> set[str]:
        """The branches that are checked out in work trees other than the project's."""
        found = set()
        for one in snapshots.values():
            if one.unit.home == repo and one.unit.work_tree is None and not _is_without_files(one):
                with suppress(Unreadable):
                    found |= self.state(one.tree).checked_out()
        return found


def head_in_reftable(snapshots: Snapshots, checkpoint: Checkpoint) -> tuple[GitState | None, str]:
    units = snapshots.at(checkpoint)
    own = next((one for one in units.values() if one.unit.work_tree == "" and kinds_of(one.unit)), None)
    if not own or own.unit.home not in units or not snapshots.state(own.tree).has_reftable:
        return None, ""
    try:
        state, tips = snapshots.state(own.tree), snapshots.state(units[own.unit.home].tree).refs(BRANCH)
        ref = state.head.removeprefix("ref: ") if state.head.startswith("ref: ") else ""
        marks = " ".join(branch_mark(name.removeprefix(BRANCH)) for name in tips)
        head = GitState(ref.removeprefix(BRANCH), tips.get(ref, "") if ref else state.head, "", marks)
        return head, state.operation.partition(" ")[0]
    except Unreadable:
        return None, ""


def kinds_of(unit: Unit) -> tuple[Kind, ...]:
    if unit.is_remote:
        return ("ref",) if unit.form == "repository" else ()
    own = OWN if unit.work_tree is not None else ()
    place: tuple[Kind, ...] = () if unit.at.endswith(".git") else ("place",)
    return {"repository": (*SHARED, *own, *place, "config", "file"), "worktree": own}.get(unit.form, ())


def _is_plain(snapshot: Snapshot, path: str) -> bool:
    """It is a file or is known to be absent, and no link leads to it."""
    items = filter(None, map(snapshot.get, [path, *parents(path)]))
    return path.partition("/")[0] not in snapshot.unit.left_out and all(one.kind != "link" for one in items)


def _moves(olds: dict[str, Snapshot], news: dict[str, Snapshot]) -> dict[str, str]:
    """Old place -> new place, for each `.git` that has moved."""
    gone = [one.unit for at, one in olds.items() if at not in news and at.endswith(".git")]
    come = [one.unit for at, one in news.items() if at not in olds and at.endswith(".git")]

    def points_to(pointer: Unit) -> str:
        target = pointer.pointer.removeprefix("gitdir:").strip()
        return os.path.normpath(os.path.join(os.path.dirname(pointer.at), target))

    def is_one(old: Unit, new: Unit) -> bool:
        if old.pointer and new.pointer:
            return points_to(old) == points_to(new)
        return (
            bool(old.identity) and old.birth == new.birth and files.same_identity(old.identity, new.identity)
        )

    return {old.at: new.at for old in gone for new in come if is_one(old, new)}


def summary_of(unit: Unit, state: State) -> dict[tuple[str, str], str]:
    found = {("folder", ""): unit.pointer or unit.form}
    for kind in [one for one in kinds_of(unit) if one not in UNSUMMED]:
        found |= {(kind, name): value for name, value in state.values(kind).items() if value}
    return found


def _is_without_files(snapshot: Snapshot) -> bool:
    """A bare repository has a HEAD too."""
    return is_bare(snapshot.read("config"), snapshot.read("config.worktree"))


def _is_the_same(old: Unit, new: Unit) -> bool:
    """A copy, or one that takeback has rebuilt, is still that repository."""
    if old.form != new.form or old.form in ("file", "link"):
        return (old.form, old.pointer) == (new.form, new.pointer)
    is_in_place = files.same_identity(old.identity, new.identity)
    if old.birth and new.birth:
        return old.birth == new.birth or (is_in_place and files.is_lasting(old.identity))
    return is_in_place


def life_of(snapshot: Snapshot | None) -> str:
    """The value that a `GitChange` has for a whole folder."""
    if not snapshot or snapshot.unit.form == "remains":
        return ""
    return snapshot.unit.pointer or str(snapshot.unit.birth or snapshot.unit.identity)


def _of_the_folder(old: Snapshot | None, new: Snapshot | None) -> GitChange | None:
    unit = next(one.unit for one in (old, new) if one)
    is_linked = unit.form == "worktree"
    # One outside the project is seen only while a `.git` points to it, which says nothing of its own fate.
    is_unknown = os.path.isabs(unit.at) and not (is_linked and unit.work_tree is not None and not new)
    if is_unknown or not (life_of(old) or life_of(new)):
        return None
    trees = old.tree if old else b"", new.tree if new else b""
    kind: Kind = "worktree" if is_linked and unit.work_tree is None else "folder"
    return GitChange(unit.at, kind, "", life_of(old), life_of(new), unit.work_tree, *trees)
