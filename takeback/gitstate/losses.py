"""Finds the commits that an undo must not drop: those that were pushed, and those that are not the turn's."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from ..model.entries import is_under, join
from ..model.gitchanges import BRANCH, GitChange, GitReversal, InCommit, Why
from .compare import Snapshots
from .folders import Snapshot
from .graph import Graph
from .reftable import LogEntry
from .state import State

_REMOTES = "refs/remotes/"
_MOST = 100  # paths, and commits to look for them in
# What git writes in HEAD's log when it has made a commit, and not only moved to one.
_MAKES = re.compile(
    r"(commit|cherry-pick|revert|am)\b(?!: fast-forward$)|[^:]*: Merge made by "
    r"|[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\):"
)


class Losses:
    def __init__(
        self,
        reversal: GitReversal,
        snapshots: Snapshots,
        graph: Graph,
        base: bytes,
        actions: Sequence[GitChange],
    ) -> None:
        """`base` is the repository as it is now, and `actions` are for it and its linked worktrees."""
        self._reversal, self._snapshots, self._graph, self._actions = reversal, snapshots, graph, actions
        self._now, self._home = snapshots.state(base), snapshots.get(base).unit.at

    def find(self) -> Iterator[tuple[GitChange, Why, str]]:
        moving = [one for one in self._actions if one.kind in ("ref", "head") and self._now.is_id(one.before)]
        if not moving:
            return
        made, remotes = self._made_by_the_turn(), self._now.refs(_REMOTES)
        afterwards, earlier = self._tips_afterwards(), self._tips_before()
        for action in moving:
            is_branch = action.name.startswith(BRANCH)
            dropped = self._graph.only_in([action.before], [action.after, *earlier]) if is_branch else []
            own = [
                commit for commit in dropped if (commit in made if made is not None else self._is_new(commit))
            ]
            if holder := self._holder(own, remotes):
                yield action, "pushed", holder
            elif lost := self._graph.only_in([action.before], afterwards):
                new = set(self._graph.only_in([action.before], [*afterwards, *earlier]))
                by_others = self._made_by_anybody() - made if made is not None else set()
                if theirs := [commit for commit in lost if commit not in new or commit in by_others]:
                    yield action, "foreign commit", theirs[0]

    def only_copies(self) -> Iterator[tuple[GitChange, InCommit]]:
        """What holds a file that is gone, and of which takeback has no copy."""
        for action in self._actions if self._reversal.lost else ():
            if action.kind == "staged":
                path = join(action.work_tree or "", action.name)
                is_lost = action.before and not action.after and is_under(path, self._reversal.lost)
                copies = [InCommit(path, "", action.work_tree or "")] if is_lost else []
            else:
                going = self._graph.only_in([action.commit_in(action.before)], self._tips_afterwards())
                copies = copies_in(self._graph, going, action.work_tree or "", self._reversal.lost)
            yield from ((action, copy) for copy in copies[:1])

    def brought_in(self, at: str) -> str:
        """A commit that reached this work tree during the turn, is not the turn's, and stays checked out."""
        made, found = self._made_by_the_turn(), []
        for sides in self._reversal.spans:
            old, new = (self._checked_out(self._snapshots.at(side), at) for side in sides)
            found += self._graph.only_in([new], [old]) if old != new else []
        theirs = [one for one in found if not (one in made if made is not None else self._is_new(one))]
        if not theirs:
            return ""
        tips = dict(self._now.values("ref"))
        tips["HEAD"] = self._states_now()[at].head
        for one in self._actions:
            if one.kind == "ref" or (one.kind == "head" and one.repo == at):
                tips[one.name or "HEAD"] = one.after
        head = tips.get(tips["HEAD"].removeprefix("ref: "), tips["HEAD"])
        going = set(self._graph.only_in(theirs, [head]))
        return next((one for one in theirs if one not in going), "")

    def _checked_out(self, units: Mapping[str, Snapshot], at: str) -> str:
        if at not in units or self._home not in units:
            return ""
        head = self._snapshots.state(units[at].tree).head
        tips = self._snapshots.state(units[self._home].tree).values("ref")
        return tips.get(head.removeprefix("ref: "), head)

    def _is_new(self, commit: str) -> bool:
        return self._graph.time_of(commit) >= int(self._reversal.start.time)

    def _holder(self, commits: Sequence[str], remotes: dict[str, str]) -> str:
        wanted = set(commits)
        if not wanted or wanted <= set(self._graph.only_in(wanted, remotes.values())):
            return ""
        holders = (
            name for name, tip in remotes.items() if not wanted <= set(self._graph.only_in(wanted, [tip]))
        )
        return next(holders, "").removeprefix(_REMOTES)

    def _made_by_the_turn(self) -> set[str] | None:
        """None if the logs do not tell, being switched off or emptied."""
        entries: list[LogEntry] = []
        for before, after in self._reversal.spans:
            olds, news = self._snapshots.at(before), self._snapshots.at(after)
            for at in [at for at in olds.keys() & news.keys() if news[at].unit.home == self._home]:
                old, new = (self._snapshots.state(side[at].tree) for side in (olds, news))
                entries += set(new.log("HEAD")) - set(old.log("HEAD")) if old is not new else ()
        return _made_in(entries) if entries else None

    def _states_now(self) -> dict[str, State]:
        units = self._snapshots.at(self._reversal.now).items()
        return {at: self._snapshots.state(one.tree) for at, one in units if one.unit.home == self._home}

    def _made_by_anybody(self) -> set[str]:
        return _made_in([entry for state in self._states_now().values() for entry in state.log("HEAD")])

    def _tips_afterwards(self) -> list[str]:
        tips = self._now.refs("refs/") | {f"{at} ": state.head for at, state in self._states_now().items()}
        tips |= {name: name.partition(" ")[0] for name in self._now.stash}
        tips.pop("refs/stash", None)
        for action in [one for one in self._actions if one.kind in ("ref", "head", "stash")]:
            tips[action.name or f"{action.repo} "] = action.commit_in(action.after)
        return list(tips.values())

    def _tips_before(self) -> list[str]:
        units = self._snapshots.at(self._reversal.start).values()
        states = [self._snapshots.state(one.tree) for one in units if one.unit.home == self._home]
        return [tip for state in states for tip in (state.head, *state.values("ref").values())]


def copies_in(graph: Graph, commits: Sequence[str], work_tree: str, paths: Sequence[str]) -> list[InCommit]:
    found = []
    for path in [one for one in paths if is_under(one, [work_tree])][:_MOST]:
        inner = path[len(work_tree) :].lstrip("/")
        holders = (commit for commit in commits[:_MOST] if graph.has_path([commit], inner, most=1))
        found += [InCommit(path, commit, work_tree) for commit in islice(holders, 1)]
    return found


def _made_in(entries: Sequence[LogEntry]) -> set[str]:
    return {entry.new for entry in entries if _MAKES.match(entry.message)}
