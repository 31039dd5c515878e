"""What a turn has thrown away in git. Work that lives on in the files or in a rewritten commit is not."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..model.gitchanges import BRANCH, GitChange
from ..project import Project
from ..system import files
from .compare import Snapshots
from .graph import Graph
from .links import Links
from .state import Unreadable

_MOST_PATHS = 50


def discarded(changes: Sequence[GitChange], project: Project, snapshots: Snapshots) -> Iterator[GitChange]:
    for change in [one for one in changes if one.before or one.kind == "damage"]:
        with suppress(Unreadable):
            if change.kind in ("ref", "stash"):
                yield from [change] if _loses_work(change, project, snapshots) else []
            elif change.kind == "damage" or (change.kind in ("folder", "file") and not change.after):
                yield from [] if change.moved else [change]


def _loses_work(change: GitChange, project: Project, snapshots: Snapshots) -> bool:
    """Whether commits have gone, and some file that they changed is back as it was before them."""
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
    folder = project.full(change.work_tree or "")
    for path in changed[:_MOST_PATHS]:
        old = graph.id_at(base, path)
        is_carried_on = successor and graph.id_at(successor, path) != old
        if not is_carried_on and _holds(os.path.join(folder, path), graph.content(old) if old else None):
            return True
    return False


def _holds(full: str, content: bytes | None) -> bool:
    """Line ends aside, which git may convert."""
    if content is None or not os.path.isfile(full):
        return content is None and not os.path.lexists(full)
    is_near = os.path.getsize(full) <= 2 * len(content)
    return is_near and files.read_optional(full).replace(b"\r\n", b"\n") == content.replace(b"\r\n", b"\n")
