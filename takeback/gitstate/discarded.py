"""What a turn has thrown away in git. Work that lives on in the files or in a rewritten commit is not."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..basics.record import Record
from ..model.gitchanges import BRANCH, GitChange
from ..project import Project
from ..store.objects import BIG
from ..system import files
from .compare import Snapshots
from .graph import Graph
from .links import Links
from .state import Unreadable

_MOST_PATHS = 50


class Survivors(Record):
    """Where the work of a dropped commit may live on."""

    graph: Graph
    work_tree: str
    commits: Sequence[str]

    def hold(self, base: str, tip: str, paths: Sequence[str]) -> bool:
        """What was done to each of these paths between two commits."""
        for path in paths:
            ids = [self.graph.id_at(commit, path) for commit in (base, tip, *self.commits)]
            old, new, *in_commits = map(self.graph.content, ids)
            full = os.path.join(self.work_tree, path)
            is_readable = os.path.isfile(full) and os.path.getsize(full) < max(BIG, 2 * len(new))
            on_disk = files.read_optional(full) if is_readable else b""
            if not any(_has_most_of(old, new, one) for one in (on_disk, *in_commits)):
                return False
        return True


def discarded(changes: Sequence[GitChange], project: Project, snapshots: Snapshots) -> Iterator[GitChange]:
    tips = [one.commit_in(one.after) for one in changes if one.after and one.kind in ("ref", "stash")]
    for change in [one for one in changes if one.before or one.kind == "damage"]:
        with suppress(Unreadable):
            if change.kind in ("ref", "stash"):
                yield from [change] if _loses_work(change, tips, project, snapshots) else []
            elif change.kind == "damage" or (change.kind in ("folder", "file") and not change.after):
                yield from [] if change.moved else [change]


def _loses_work(change: GitChange, new_tips: Sequence[str], project: Project, snapshots: Snapshots) -> bool:
    """Whether commits have gone, and what they did to some file is neither in it nor in a new commit."""
    if change.kind == "ref" and not change.name.startswith(BRANCH):
        return not change.after
    state, tip = snapshots.state(change.new), change.commit_in(change.before)
    graph = Graph(project.full(change.repo), state.id_size, Links(project.store))
    survivors = Survivors(graph, project.full(change.work_tree or ""), new_tips[:5])
    if change.kind == "stash":
        return not change.after and _stash_is_lost(tip, graph, survivors)
    others = [one for name, one in state.refs("refs/").items() if name != change.name]
    if not (dropped := graph.only_in([tip], [change.after, state.head, *others])):
        return False
    bases = [one for commit in dropped for one in graph.parents(commit) if one not in dropped]
    base = "".join(bases[-1:])
    if not (changed := graph.changed(base, tip)[:_MOST_PATHS]):  # only their messages are at stake
        return not graph.only_in([change.after], [tip, *others])
    if change.after:  # a file that its new commits change too was rewritten, as by an amend
        changed = [path for path in changed if graph.id_at(change.after, path) == graph.id_at(base, path)]
    return not survivors.hold(base, tip, changed)


def _stash_is_lost(stash: str, graph: Graph, survivors: Survivors) -> bool:
    """Its parents are the commit that it was made on, the index, and then any untracked files."""
    base, *parts = graph.parents(stash) or [""]
    steps = [(base, stash), *[("", untracked) for untracked in parts[1:]]]
    return not all(survivors.hold(old, new, graph.changed(old, new)[:_MOST_PATHS]) for old, new in steps)


def _has_most_of(old: bytes, new: bytes, content: bytes) -> bool:
    """Of the lines that a change added. If it only removed some, whether those are still gone."""
    before, after, now = (set(one.splitlines()) for one in (old, new, content))
    added = after - before
    return 2 * len(added & now) >= len(added) if added else now.isdisjoint(before - after)
