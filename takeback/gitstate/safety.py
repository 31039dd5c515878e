"""Holds back the parts of a plan that would lose somebody's work, or leave a repository in a muddle."""

import os
from collections.abc import Iterable, Sequence

from ..basics.record import replace
from ..model.entries import is_under, parents
from ..model.gitchanges import IN_REFS, GitChange, GitPlan, GitReversal, GitStop, Why
from ..model.records import UNDO
from ..project import Project
from ..snapshot.gitformat import refs_elsewhere
from . import program
from .compare import OWN, Snapshots
from .graph import Graph, needed_by, remote_refs, shallow_in
from .links import Links
from .locks import held_by_others, lock_names
from .losses import Losses
from .staging import overlapping
from .state import State, Unreadable


class Safety:
    def __init__(self, reversal: GitReversal, project: Project, snapshots: Snapshots, plan: GitPlan) -> None:
        self._reversal, self._project, self._snapshots, self._plan = reversal, project, snapshots, plan
        self._live, self._links = snapshots.at(reversal.now), Links(project.store)

    def checked(self) -> GitPlan:
        for action in [one for one in self._plan.actions if one.is_whole and one.old]:
            self._check_removal(action)
        stuck = [stop.change.repo for stop in self._plan.stops if stop.holds and stop.change.is_whole]
        self._hold([one for one in self._plan.actions if is_under(one.repo, stuck) or (stuck and one.moved)])
        for home in sorted({self._home_of(one) for one in self._plan.actions if not one.is_whole}):
            try:
                self._check_repository(home)
            except Unreadable as error:
                self._hold(self._items(home), "unreadable", str(error))
        stops = [stop for stop in self._plan.stops if stop.holds or stop.change.key not in self._plan.held]
        return replace(self._plan, stops=tuple(stops))

    def _home_of(self, action: GitChange) -> str:
        return self._snapshots.get(action.old).unit.home

    def _items(self, home: str, *kinds: str) -> list[GitChange]:
        found = [one for one in self._plan.actions if not one.is_whole and self._home_of(one) == home]
        return [one for one in found if not kinds or one.kind in kinds]

    def _hold(self, actions: Sequence[GitChange], why: Why | None = None, detail: str = "") -> None:
        """Without a `why`, they only follow something else that is held."""
        keys = {action.key for action in actions}
        stops = (GitStop(why, actions[0], detail),) if why and actions else ()
        rest = tuple(action for action in self._plan.actions if action.key not in keys)
        self._plan = replace(self._plan, actions=rest) + GitPlan((), stops, tuple(sorted(keys)))

    def _check_removal(self, action: GitChange) -> None:
        git, outgoing = self._project.full(action.repo), self._snapshots.get(action.old)
        going = {one.repo for one in self._plan.actions if one.is_whole}
        inner = [at for at in self._live if at not in going and is_under(at, [action.repo])]
        names = self._links.standing_for(outgoing.object_files())
        if inner:
            self._hold([action], "not kept", inner[0].removeprefix(f"{action.repo}/"))
        elif lock := held_by_others(git, lock_names([], False), self._project.store):
            self._hold([action], "locked", self._project.name_of(lock))
        elif not all(self._is_kept(git, name) for name in names):
            self._hold([action], "not kept", "objects")

    def _is_kept(self, git: str, name: str) -> bool:
        """A preview makes no links, but the restore will."""
        if os.path.exists(self._links.path_of(name)) or not os.path.exists(os.path.join(git, name)):
            return True
        return self._reversal.is_preview and os.stat(git).st_dev == os.stat(self._project.store.folder).st_dev

    def _check_repository(self, home: str) -> None:
        rebuilt = {one.repo: one.new for one in self._plan.actions if one.is_whole}
        base = rebuilt.get(home) or (self._live[home].tree if home in self._live else b"")
        if not base:
            self._hold(self._items(home), "gone")
            return
        if place := refs_elsewhere(self._snapshots.get(base).read("config")):
            self._hold(self._items(home), "refs elsewhere", place)  # the index makes sense only with HEAD
            return
        id_size, shallow = (
            self._snapshots.get(base).unit.id_size,
            shallow_in(self._items(home), self._snapshots),
        )
        graph = Graph(self._project.full(home), id_size, self._links, once_shallow=shallow)
        for repo in sorted({one.repo for one in self._items(home)} - rebuilt.keys()):
            self._check_access(home, repo)
        self._check_under_way(home)
        losses = Losses(self._reversal, self._snapshots, graph, base, self._items(home))
        for action, why, detail in losses.find() if self._reversal.verb == UNDO else ():
            self._hold([action], why, detail)
        for action, copy in losses.only_copies():
            self._hold([action])
            self._plan += GitPlan(stops=(GitStop("only copy", action, copy=copy),))
        self._check_heads(home, base)
        self._check_refs(home, base)
        self._check_staging(home)
        if home not in rebuilt and graph.lacking(needed_by(self._items(home), self._snapshots)).lost:
            self._hold(self._items(home), "no objects")

    def _check_access(self, home: str, repo: str) -> None:
        actions = [one for one in self._items(home) if one.repo == repo]
        if not actions:
            return
        now = self._snapshots.state(actions[0].old)
        names, version = lock_names(actions, now.has_reftable), program.version_for(now)
        sets_refs = any(one.kind in IN_REFS or remote_refs(one, self._snapshots) for one in actions)
        if lock := held_by_others(self._project.full(repo), names, self._project.store):
            self._hold(self._items(home), "locked", self._project.name_of(lock))
        elif version and sets_refs and not program.is_installed(version):
            self._hold(self._items(home), "no program", version)

    def _check_under_way(self, home: str) -> None:
        """A merge or rebase may be ended only by taking back what began it."""
        ending = {one.repo for one in self._items(home, "operation")}
        for at, live in self._live.items():
            if live.unit.home == home and live.unit.work_tree is not None and at not in ending:
                operation = self._snapshots.state(live.tree).operation
                was_there = any(state.operation == operation for state in self._state_before(at))
                if operation and not was_there:
                    self._hold(self._items(home), "under way", operation.partition(" ")[0])

    def _state_before(self, repo: str) -> list[State]:
        """None or one."""
        start = self._snapshots.at(self._reversal.start).get(repo)
        trees = [one.old for one in self._reversal.changes if one.repo == repo]
        tree = trees[0] if trees else start.tree if start else b""
        return [self._snapshots.state(tree)] if tree else []

    def _refs_afterwards(self, home: str, base: bytes) -> set[str]:
        refs = {**self._snapshots.state(base).values("ref")}
        refs |= {one.name: one.after for one in self._items(home, "ref")}
        return {name for name, value in refs.items() if value}

    def _head_afterwards(self, repo: str) -> str:
        for action in reversed(self._plan.actions):
            if action.repo == repo and (action.kind == "head" or (action.is_whole and action.new)):
                return self._snapshots.state(action.new).head
        return self._snapshots.state(self._live[repo].tree).head if repo in self._live else ""

    def _check_heads(self, home: str, base: bytes) -> None:
        then = self._snapshots.at(self._reversal.start).get(home)
        known = self._snapshots.state(then.tree).values("ref") if then else {}
        for action in self._items(home, "head"):
            branch = action.after.removeprefix("ref: ")
            if branch in self._snapshots.elsewhere(self._live, home):
                self._hold([action], "checked out", branch)
            elif branch in known and branch not in self._refs_afterwards(home, base):
                self._hold([action], "gone", branch)
            elif self._reversal.is_lenient and (moved := self._moved_since(action, home, base)):
                self._hold([action])  # leaving that branch would turn its later commits into staged changes
                self._plan += GitPlan(
                    stops=() if moved.key in self._plan.held else (GitStop("later", moved),)
                )

    def _moved_since(self, head: GitChange, home: str, base: bytes) -> GitChange | None:
        """The branch that is checked out, if it is no longer where the turn left it."""
        name, end = (
            head.before.removeprefix("ref: "),
            self._snapshots.at(self._reversal.spans[-1][1]).get(home),
        )
        trees = base, end.tree if end else base
        now, then = (self._snapshots.state(tree).values("ref").get(name, "") for tree in trees)
        return GitChange(home, "ref", name, now, then, head.work_tree) if now != then else None

    def _check_refs(self, home: str, base: bytes) -> None:
        elsewhere, staying = self._snapshots.elsewhere(self._live, home), self._refs_afterwards(home, base)
        folders = {folder: name for name in staying for folder in parents(name)}
        own = [
            at for at, one in self._live.items() if one.unit.home == home and one.unit.work_tree is not None
        ]
        # Before its first commit, a branch is checked out and does not exist.
        switched_to = {self._head_afterwards(at) for at in own} - self._heads_before(own)
        for action in self._items(home, "ref"):
            in_the_way = [folders.get(action.name), *staying.intersection(parents(action.name))]
            if action.name in elsewhere or (not action.after and f"ref: {action.name}" in switched_to):
                self._hold([action], "checked out", action.name)
            elif action.after and any(in_the_way):
                self._hold([action], "name taken", next(filter(None, in_the_way)))

    def _heads_before(self, repos: Iterable[str]) -> set[str]:
        return {state.head for repo in repos for state in self._state_before(repo)}

    def _check_staging(self, home: str) -> None:
        """The index says how the files differ from HEAD, so it goes back only along with that."""
        for repo in sorted({one.repo for one in self._items(home, "staged", "operation")}):
            own = [one for one in self._items(home, *OWN) if one.repo == repo and one.kind != "head"]
            head, held = self._head_afterwards(repo), self._plan.held
            its_branch = GitChange(home, "ref", head.removeprefix("ref: "), "", "")
            if its_branch.key in held or GitChange(repo, "head", "", "", "").key in held:
                self._hold(own)
            elif head not in self._heads_before([repo]):
                self._hold(own, "switched")
            elif paths := overlapping(
                self._snapshots.state(own[0].old), [one for one in own if one.kind == "staged"]
            ):
                self._hold(own, "name taken", min(paths))
