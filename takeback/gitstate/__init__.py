"""The project's git repositories: what a checkpoint records of them, and taking that back.

Most hooks find that nothing has changed, by a few dozen `stat` calls, and import no more than this file.
"""

from __future__ import annotations

import os

from ..model.entries import GIT
from ..snapshot import Capture
from ..snapshot.statcache import is_unchanged
from ..store.objects import TREE, object_id
from ..system import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..model.gitchanges import GitChange, GitPlan, GitReversal, GitStop, InCommit
    from ..model.records import Checkpoint, GitState
    from ..project import Project
    from ..store.writer import Preview
    from .compare import Snapshots

_NONE = object_id(TREE, b"").hex()


class Git:
    def __init__(self, project: Project, objects: Preview) -> None:
        self._project, self._objects = project, objects
        self._snapshots: Snapshots | None = None

    def capture(self, tip: Checkpoint | None, draft: Checkpoint, git_paths: Sequence[str] | None) -> Capture:
        """`git_paths` are each `.git` and other git folder. None if this checkpoint has not looked."""
        last, store = tip.parts.get(GIT, "") if tip else "", self._project.store
        unchanged = Capture({GIT: last} if last and not draft.rescue_only else {}, False, lambda _: None)
        if git_paths is None or (not git_paths and last == _NONE):
            return unchanged
        if not git_paths and not last:
            return Capture({GIT: self._objects.add(TREE, b"").hex()}, False, lambda _: None)
        basis = [self._project.root, list(git_paths), list(draft.forgotten)]
        last = last if os.path.isdir(store.git) else ""  # else every link has to be made again
        cached = files.load_cache(store.cache_path("git"))
        is_telling = self._project.disk().has_folder_times
        if is_telling and cached and cached[:2] == (last, basis) and is_unchanged(cached[2], cached[3]):
            return unchanged
        from .survey import Survey

        return Survey(self._project, self._objects, last, draft.forgotten).capture(git_paths, basis)

    @property
    def snapshots(self) -> Snapshots:
        from .compare import Snapshots

        self._snapshots = self._snapshots or Snapshots(self._objects.read)
        return self._snapshots

    def compare(self, before: Checkpoint, after: Checkpoint, staging: bool = True) -> list[GitChange]:
        """Reading two indexes is slow, so `staging` can be left out."""
        is_unchanged = before.parts.get(GIT) == after.parts.get(GIT)
        return [] if is_unchanged else self.snapshots.changes(before, after, staging)

    def in_reftable(self, checkpoint: Checkpoint) -> tuple[GitState | None, str]:
        """HEAD and the operation under way, for a project whose refs the hook does not read."""
        from .compare import head_in_reftable

        is_known = checkpoint.git or checkpoint.parts.get(GIT, _NONE) == _NONE
        return (None, "") if is_known else head_in_reftable(self.snapshots, checkpoint)

    def drops_commits(self, change: GitChange) -> bool:
        """Whether a ref was moved other than ahead."""
        from .graph import Graph
        from .links import Links

        graph = Graph(self._project.full(change.repo), len(change.before) // 2, Links(self._project.store))
        return bool(graph.only_in([change.before], [change.after]))

    def copies_in(self, changes: Sequence[GitChange], paths: Sequence[str]) -> list[InCommit]:
        """Of these paths, in the stashes and commits that these changes made."""
        from .graph import Graph
        from .links import Links
        from .losses import copies_in

        found: dict[str, InCommit] = {}
        for change in [one for one in changes if one.after and one.kind in ("ref", "stash")]:
            then = self.snapshots.state(change.old)
            graph = Graph(self._project.full(change.repo), then.id_size, Links(self._project.store))
            made = graph.only_in([change.commit_in(change.after)], then.values("ref").values())
            found |= {one.path: one for one in copies_in(graph, made, change.work_tree or "", paths)}
        return list(found.values())[:5]

    def discarded(self, changes: Sequence[GitChange]) -> list[GitChange]:
        from .discarded import discarded

        return list(discarded(changes, self._project, self.snapshots))

    def reconfigured(self, spans: Sequence[tuple[Checkpoint, Checkpoint]]) -> list[str]:
        """The repositories whose settings changed in a way that no restore reverses."""
        pairs = [(old, new) for old, new in spans if old.parts.get(GIT) != new.parts.get(GIT)]
        return sorted({repo for pair in pairs for repo in self.snapshots.reconfigured(*pair)})

    def plan(self, reversal: GitReversal) -> GitPlan:
        from .planner import plan

        return plan(reversal, self._project, self.snapshots)

    def brought_in(self, reversal: GitReversal, planned: GitPlan) -> list[GitStop]:
        from .planner import brought_in

        return list(brought_in(reversal, planned, self._project, self.snapshots))
