"""Works out what a restore will do to each repository. `safety.py` then holds back what must not be done."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile

from ..basics.record import replace
from ..model.entries import is_under
from ..model.gitchanges import BRANCH, GitChange, GitPlan, GitReversal, GitStop, Why, git_net
from ..model.records import REDO
from ..project import Project
from .compare import OWN, UNSUMMED, Snapshots, life_of
from .folders import Snapshot
from .graph import Graph
from .links import Links
from .losses import Losses
from .rebuild import lacks, sound_files, to_repair
from .safety import Safety
from .state import DAMAGED, Unreadable

_ALWAYS_STOPS = ("locked", "no objects", "incomplete")  # a lock soon goes, and the others are losses


def plan(reversal: GitReversal, project: Project, snapshots: Snapshots) -> GitPlan:
    if not reversal.is_lenient:
        return _plan(reversal, project, snapshots)
    limits = _moves_in_between(reversal.changes)
    for limit in limits:
        with suppress(Unreadable):  # which the plan then reports
            reversal = replace(reversal, changes=_after(limit, reversal, snapshots))
    found = _plan(reversal, project, snapshots)
    stops = tuple(GitStop("in between", one) for one in limits if one.key not in found.held)
    return _lenient(found + GitPlan(stops=stops, held=tuple(one.change.key for one in stops)), reversal)


def _moves_in_between(changes: Sequence[GitChange]) -> list[GitChange]:
    """Of each branch, somebody else's last move between two of these. It can go back no further."""
    seen: dict[str, list[str]] = {}  # each value that it has had
    found: dict[str, GitChange] = {}
    for change in [one for one in changes if one.kind == "ref" and one.name.startswith(BRANCH)]:
        values = seen.setdefault(change.key, [change.before])
        if change.before and change.before not in values:
            found[change.key] = replace(change, before=values[-1], after=change.before)
        values += [change.before, change.after]
    return list(found.values())


def _after(move: GitChange, reversal: GitReversal, snapshots: Snapshots) -> list[GitChange]:
    """The changes without those that lie under that move: the branch's, and its work tree's staging."""

    def is_earlier(units: Mapping[str, Snapshot]) -> bool:
        tips = snapshots.state(units[move.repo].tree).refs(BRANCH) if move.repo in units else {}
        return tips.get(move.name) != move.after

    earlier = takewhile(is_earlier, (snapshots.at(before) for before, _ in reversal.spans))
    trees = {one.tree for units in earlier for one in units.values()}
    live = [one for one in snapshots.at(reversal.now).values() if one.unit.home == move.repo]
    on_it = {one.unit.at for one in live if move.name in snapshots.state(one.tree).checked_out()}
    return [
        one
        for one in reversal.changes
        if one.old not in trees or not (one.key == move.key or (one.kind in OWN and one.repo in on_it))
    ]


def _plan(reversal: GitReversal, project: Project, snapshots: Snapshots) -> GitPlan:
    by_repo: dict[str, list[GitChange]] = {}
    staying = [one for one in git_net(reversal.changes) if _stays(one, reversal, project, snapshots)]
    for change in reversal.changes:
        if not is_under(change.repo, [*reversal.moved, *(one.repo for one in staying)]):
            by_repo.setdefault(change.repo, []).append(change)
    by_repo = {one.repo: [one] for one in _pruned_since(reversal, snapshots)} | by_repo
    planner = Planner(reversal, project, snapshots)
    plans = [planner.of_one(changes) for _, changes in sorted(by_repo.items())]
    worktrees = tuple(_described(one, reversal, project, snapshots) for one in staying)
    return Safety(reversal, project, snapshots, sum(plans, GitPlan(worktrees=worktrees))).checked()


def _lenient(found: GitPlan, reversal: GitReversal) -> GitPlan:
    """It still stops where a repository that was there before does not come back."""
    lost = {one.repo for one in git_net(reversal.changes) if one.is_whole and one.before}
    stops = tuple(one for one in found.stops if one.why in _ALWAYS_STOPS or one.change.repo in lost)
    return replace(found, stops=stops, staying=tuple(one for one in found.stops if one not in stops))


def brought_in(
    reversal: GitReversal, planned: GitPlan, project: Project, snapshots: Snapshots
) -> Iterator[GitStop]:
    """One for each work tree that would keep commits which a pull, merge or switch brought."""
    live, whole = snapshots.at(reversal.now), {one.repo for one in reversal.changes if one.is_whole}
    for at, unit in [(at, one.unit) for at, one in live.items() if one.unit.work_tree is not None]:
        moves = [
            one for one in reversal.changes if one.kind in ("ref", "head") and one.repo in (at, unit.home)
        ]
        if not moves or unit.home not in live or at in whole:
            continue
        graph = Graph(project.full(unit.home), unit.id_size, Links(project.store))
        actions = [one for one in planned.actions if one.repo in (at, unit.home)]
        with suppress(Unreadable):
            if commit := Losses(reversal, snapshots, graph, live[unit.home].tree, actions).brought_in(at):
                yield GitStop("brought in", GitChange(at, "head", "", "", "", unit.work_tree), commit)


def _stays(change: GitChange, reversal: GitReversal, project: Project, snapshots: Snapshots) -> bool:
    """Git's record of a linked worktree follows its folder. Alone it would only block the branch."""
    if change.kind != "worktree" or reversal.verb == REDO:
        return False
    if not change.before:
        return True
    pointer = _pointer_of(snapshots.get(change.old), project)
    return not os.path.lexists(pointer) and project.name_of(pointer) not in reversal.returning


def _pointer_of(worktree: Snapshot, project: Project) -> str:
    """The full path of its `.git`."""
    pointer = os.fsdecode(worktree.read("gitdir")).strip()
    return os.path.normpath(os.path.join(project.full(worktree.unit.at), pointer))


def _described(change: GitChange, reversal: GitReversal, project: Project, snapshots: Snapshots) -> GitChange:
    """A worktree that was added gets its folder as `work_tree`, and as `name` a branch that came with it."""
    live = snapshots.at(reversal.now).get(change.repo)
    if change.before or not live:
        return change
    then, new = snapshots.at(reversal.start).get(live.unit.home), set[str]()
    with suppress(Unreadable):
        if then:
            new = snapshots.state(change.new).checked_out() - snapshots.state(then.tree).refs(BRANCH).keys()
    return replace(change, name=min(new, default=""), work_tree=os.path.dirname(_pointer_of(live, project)))


def _pruned_since(reversal: GitReversal, snapshots: Snapshots) -> Iterator[GitChange]:
    """A worktree's `.git` is of no use without git's record of it, which `git worktree prune` removes."""
    returning = {one.work_tree for one in git_net(reversal.changes) if one.is_deletion} - {None}
    for at, then in snapshots.at(reversal.start).items():
        is_needed = then.unit.form == "worktree" and then.unit.work_tree in returning
        if is_needed and at not in snapshots.at(reversal.now):
            yield GitChange(at, "folder", "", life_of(then), "", then.unit.work_tree, then.tree)


class Planner:
    def __init__(self, reversal: GitReversal, project: Project, snapshots: Snapshots) -> None:
        self._reversal, self._project, self._snapshots = reversal, project, snapshots
        self._live, self._links = snapshots.at(reversal.now), Links(project.store)

    def of_one(self, changes: list[GitChange]) -> GitPlan:
        try:
            return self._of_one(changes)
        except Unreadable as error:
            return _held(changes, "unreadable", changes[-1], str(error))

    def _of_one(self, changes: list[GitChange]) -> GitPlan:
        live = self._live.get(changes[0].repo)
        base, found = live.tree if live else b"", GitPlan()
        if first := next((change for change in changes if change.is_whole), None):
            at = changes.index(first)
            if life_of(live) != first.before:
                action = replace(first, before=life_of(live), after=first.before, old=base, new=first.old)
                if life_of(live) and self._has_changed_since(base, changes[at:]):
                    return _held(changes, "later", replace(action, after=changes[-1].after))
                found, base = self._whole(action, changes), first.old
            changes = changes[:at]
        if found.held or not changes:
            return found
        if not base or not life_of(self._snapshots.get(base)):
            return _held(changes, "gone", changes[-1])
        state = self._snapshots.state(base)
        damage = [one for one in changes if one.kind == "damage"]
        if damage and state.values("damage")["index"] == DAMAGED:
            changes = _with_the_whole_index(changes)
        if damage and not found.actions:
            found += self._objects_for(damage)
        by_name: dict[tuple[str, str], list[GitChange]] = {}
        for change in changes:
            by_name.setdefault((change.kind, change.name), []).append(change)
        values = {kind: state.values(kind) for kind in {change.kind for change in changes}}
        items = [self._item(its, values[its[0].kind].get(its[0].name, ""), base) for its in by_name.values()]
        actions = tuple(action for item in items for action in item.actions)
        stops = tuple(stop for item in items for stop in item.stops)
        return found + GitPlan(actions, stops, tuple(key for item in items for key in item.held))

    def _objects_for(self, damage: Sequence[GitChange]) -> GitPlan:
        """What wrecked one part may have rewritten object files too, and no checkpoint shows that."""
        repo = damage[0].repo
        names = {name for one in damage for name in self._snapshots.get(one.old).object_files()}
        sound, bad = to_repair(names, self._links, self._project.full(repo))
        stops = (GitStop("incomplete", damage[0], str(len(bad))),) if bad else ()
        return GitPlan(stops=stops, object_files={repo: sound})

    def _whole(self, action: GitChange, changes: list[GitChange]) -> GitPlan:
        found = GitPlan((action,))
        if action.old and (left_out := self._snapshots.get(action.old).unit.left_out):
            return _held(changes, "not kept", action, left_out[0])  # a redo could not bring that back
        if action.new:
            incoming = self._snapshots.get(action.new)
            sound, bad = sound_files(incoming.object_files(), self._links)
            if bad and not sound:
                return _held(changes, "no objects", action)
            stops = (GitStop("incomplete", action, str(len(bad))),) if bad else ()
            borrowed = tuple((action.repo, one) for one in lacks(incoming))
            found = GitPlan((action,), stops, borrowed=borrowed, object_files={action.repo: sound})
        return found

    def _has_changed_since(self, live: bytes, changes: Sequence[GitChange]) -> bool:
        """Whether anybody else has worked in a repository that is to go whole."""
        for _, after in self._reversal.spans[-1:]:
            end = self._snapshots.at(after).get(changes[0].repo)
            with_log = self._reversal.verb == REDO  # for an undo, it also has later turns' undone commits
            now, then = (
                self._snapshots.belongings(one, with_log) for one in (live, end.tree if end else live)
            )
            if not now.items() <= then.items():
                return True
        values = self._snapshots.summary(live)
        for change in reversed(changes):
            if change.is_whole:
                if values != self._snapshots.summary(change.new):
                    return True
                values = self._snapshots.summary(change.old)
            elif change.kind not in UNSUMMED:
                if values.pop((change.kind, change.name), "") != change.after:
                    return True
                values |= {(change.kind, change.name): change.before} if change.before else {}
        return False

    def _item(self, changes: list[GitChange], now: str, base: bytes) -> GitPlan:
        stretches = changes[:1]
        for change in changes[1:]:
            if stretches[-1].after == change.before:
                stretches[-1] = replace(stretches[-1], after=change.after)
            else:
                stretches.append(change)
        stretches = [change for change in stretches if change.before != change.after]
        action = replace(changes[0], before=now, after=now, old=base)
        for change in reversed(stretches):
            is_half_done = self._reversal.resuming and change.kind == "operation"  # it has many files
            if action.after not in (change.after, change.before) and not is_half_done:
                forced = replace(action, after=stretches[0].before, new=stretches[0].old)
                if change.kind == "staged":
                    taken = () if self._reversal.is_lenient else (forced,)
                    return GitPlan(taken, (GitStop("restaged", forced),))
                return _held(changes, "later", replace(action, after=change.after))
            action = replace(action, after=change.before, new=change.old)
        return GitPlan((action,) if action.before != action.after else ())


def _with_the_whole_index(changes: Sequence[GitChange]) -> list[GitChange]:
    """One that cannot be read has no entries to change, so it goes back to before the first of them."""
    own = [one for one in changes if one.kind == "staged" or (one.kind, one.name) == ("damage", "index")]
    whole = [replace(one, old=own[0].old) for one in own if one.kind == "damage"]
    rest = [one for one in changes if one.kind != "staged" and (one.kind, one.name) != ("damage", "index")]
    return [*rest, *whole] if whole else list(changes)


def _held(changes: Sequence[GitChange], why: Why, about: GitChange, detail: str = "") -> GitPlan:
    return GitPlan((), (GitStop(why, about, detail),), tuple({change.key: 0 for change in changes}))
