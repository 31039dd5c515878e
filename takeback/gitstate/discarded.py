"""What a turn has thrown away in git. An amend, a rebase, a pop or a merged branch throws nothing away."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from ..model.gitchanges import BRANCH, GitChange
from ..project import Project
from .compare import Snapshots
from .graph import Graph
from .links import Links
from .state import Unreadable


def discarded(
    changes: Sequence[GitChange], written: Mapping[str, bytes], project: Project, snapshots: Snapshots
) -> Iterator[GitChange]:
    """`written` has the id of what was put in each file meanwhile."""
    for change in [one for one in changes if one.before or one.kind == "damage"]:
        with suppress(Unreadable):
            if change.kind in ("ref", "stash"):
                yield from [change] if _loses_work(change, written, project, snapshots) else []
            elif change.kind == "damage" or (change.kind in ("folder", "file") and not change.after):
                yield from [] if change.moved else [change]


def _loses_work(
    change: GitChange, written: Mapping[str, bytes], project: Project, snapshots: Snapshots
) -> bool:
    state = snapshots.state(change.new)
    graph = Graph(project.full(change.repo), state.id_size, Links(project.store))
    if change.kind == "stash":
        stash, some = change.commit_in(change.before), list(written.items())[:20]
        return not change.after and not any(graph.id_at(stash, path) == oid for path, oid in some)
    if not change.name.startswith(BRANCH):
        return not change.after
    others = [tip for name, tip in state.refs("refs/").items() if name != change.name]
    is_rewritten = change.after and graph.only_in([change.after], [change.before, *others])
    return not is_rewritten and bool(graph.only_in([change.before], [change.after, state.head, *others]))
