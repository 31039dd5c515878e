"""Looks on the disk for what a turn did out of the checkpoints' sight. Finding nothing proves nothing."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from ...history.timeline import History
from ...history.turns import Call, Turn
from ...model import entries as e
from ...model.gitchanges import GitChange, staged_in
from ...model.packages import PackageChange, Reinstall
from ...model.records import Checkpoint
from ...project import all_stores
from ...recording.working_copy import WorkingCopy
from ...snapshot.present import Present
from ...system import files
from ..notes import OtherProject
from ..other_trees import OtherTrees
from ..packages import reinstalls
from ..plan import OtherTreeRequest


class DiskTraces:
    def __init__(self, copy: WorkingCopy, present: Present, history: History, with_git: bool) -> None:
        self._present, self._now, self._git = present, history.now, copy.git
        self.other_trees = OtherTrees(present.project, history, with_git)

    def reinstalls(self, changes: Sequence[PackageChange]) -> list[Reinstall]:
        """For a turn that changed no file, so no lock file either."""
        return reinstalls(self._present.project, changes, lambda _: False)

    def in_other_trees(self, who: Turn | Call) -> list[OtherTreeRequest]:
        return self.other_trees.requests(who)

    def git_elsewhere(self, who: Turn | Call) -> list[GitChange]:
        return self.other_trees.git_left(who)

    def destroys(self, change: GitChange) -> bool:
        """Whether it may have cost somebody work. In doubt it has."""
        if change.kind == "staged":  # what `git add` stages is in the file, too
            file = self._present.get(e.join(change.work_tree or "", change.name))
            return [one.oid for one in staged_in(change.after)] != ([file.oid] if file else [])
        if change.kind in ("head", "operation", "place") or change.moved or not change.before:
            return False
        return change.kind != "ref" or not change.after or self._git.drops_commits(change)

    def other_projects(self, turn: Turn) -> list[OtherProject]:
        """Those with checkpoints that it may have deleted."""
        found = []
        for tip in self._gone:
            with suppress(OSError):
                found += [OtherProject(tip.root)] if self._may_have_deleted(turn, tip) else []
        return found

    @cached_property
    def _gone(self) -> list[Checkpoint]:
        try:
            tips = [store.readable_tip() for store in all_stores()]
        except OSError:
            return []
        return [tip for tip in tips if tip and tip.root != self._now.root and not os.path.lexists(tip.root)]

    def _may_have_deleted(self, turn: Turn, tip: Checkpoint) -> bool:
        inside = self._present.project.inside(tip.root)
        naming = [call for call in turn.calls if call.mentions(self._present.project.name_of(tip.root))]
        if any(call.about.rescued for call in naming):
            return False
        if inside and e.is_a(e.FOLDER, self._present.trees.get(turn.start, inside)):
            return False  # this project's own checkpoints bring it back
        above = files.nearest_existing(tip.root)
        if not turn.start.time < os.stat(above).st_mtime <= turn.end.time:
            return False
        if naming:
            return True
        # The folder above changed during the turn. That is a sign only if nothing else in it did.
        beside = [os.path.join(above, name) for name in os.listdir(above)]
        return all(files.changed_at(path) <= turn.start.time for path in beside if path != self._now.root)
