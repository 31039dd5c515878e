"""What a turn has thrown away in git. Work that lives on in the files or in a rewritten commit is not."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..model.gitchanges import BRANCH, GitChange
from ..project import Project
from ..store.objects import BIG
from ..system import files
from .compare import Snapshots
from .graph import Graph
from .links import Links
from .state import Unreadable

_MOST_PATHS = 50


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
    if change.kind == "stash":
        base, *parts = graph.parents(tip) or [""]
        changed = graph.changed(base, tip) + [one for part in parts[1:] for one in graph.changed("", part)]
        changed, successor = [] if change.after else changed, ""
    else:
        others = [one for name, one in state.refs("refs/").items() if name != change.name]
        dropped = graph.only_in([tip], [change.after, state.head, *others])
        bases = [one for commit in dropped for one in graph.parents(commit) if one not in dropped]
        base, successor = "".join(bases[-1:]), change.after
        changed = graph.changed(base, tip) if dropped else []
        if dropped and not changed:  # only their messages are at stake
            return not graph.only_in([change.after], [tip, *others])
    folder = project.full(change.work_tree or "")
    for path in changed[:_MOST_PATHS]:
        if successor and graph.id_at(successor, path) != graph.id_at(base, path):
            continue  # rewritten, as by an amend
        old, new, *in_commits = (graph.content(graph.id_at(one, path)) for one in (base, tip, *new_tips[:5]))
        full = os.path.join(folder, path)
        on_disk = files.read_optional(full) if os.path.isfile(full) and os.path.getsize(full) < BIG else b""
        if not any(_has_most_of(old, new, one) for one in (on_disk, *in_commits)):
            return True
    return False


def _has_most_of(old: bytes, new: bytes, content: bytes) -> bool:
    """Of the lines that a change added. If it only removed some, whether those are still gone."""
    before, after, now = (set(one.splitlines()) for one in (old, new, content))
    added = after - before
    return 2 * len(added & now) >= len(added) if added else now.isdisjoint(before - after)
