"""Looks on the disk for what a turn did out of the checkpoints' sight. Finding nothing proves nothing."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

from ..gitstate import Git
from ..history.gitchanges import GitChange, staged_in
from ..history.notes import OtherProject
from ..history.plan import Errand
from ..history.records import Checkpoint
from ..history.timeline import History
from ..history.turns import Call, Span, Turn
from ..model import entries as e
from ..project import all_stores
from ..restore.present import Present
from ..snapshot.trees import top_of
from ..system import files, host
from .peers import Peers

_MOST_ENTRIES = 5000  # in all the ignored folders together
_AT_ONCE = 0.02  # seconds


class DiskTraces:
    def __init__(self, present: Present, history: History, git: Git, with_git: bool) -> None:
        self._present, self._now, self._git = present, history.now, git
        self.peers = Peers(present.project, history, with_git)

    def errands(self, who: Turn | Call) -> list[Errand]:
        return self.peers.errands(who)

    def git_elsewhere(self, who: Turn | Call) -> list[GitChange]:
        return self.peers.git_left(who)

    def destroys(self, change: GitChange) -> bool:
        """Whether it may have cost somebody work. In doubt it has."""
        if change.kind == "staged":  # what `git add` stages is in the file, too
            file = self._present.get(e.join(change.work_tree or "", change.name))
            return [one.oid for one in staged_in(change.after)] != ([file.oid] if file else [])
        if change.kind in ("head", "operation", "place") or change.moved or not change.before:
            return False
        return change.kind != "ref" or not change.after or self._git.drops_commits(change)

    def written_inside(self, spans: Sequence[Span]) -> list[str]:
        """The ignored folders in which something was last changed during these spans."""
        windows = [(span.before.time, span.after.time) for span in spans]
        found = [
            top for top, time in self._changes_inside if any(start < time <= end for start, end in windows)
        ]
        return sorted(set(found))

    @cached_property
    def _changes_inside(self) -> list[tuple[str, float]]:
        entries = self._present.trees.left_out(top_of(self._now))
        hidden = [path for path, one in entries if e.hides(one) and one.why in (e.IGNORED, e.SETTING)]
        tops = [path for path in hidden if not e.changes_by_itself(path)]
        share = _MOST_ENTRIES // max(len(tops), 1) + 1
        return [
            (top, time) for top in tops for time in islice(_times_in(self._present.project.full(top)), share)
        ]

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
        if any(call.about.rescued and os.path.basename(tip.root) in call.about.label for call in turn.calls):
            return False
        if inside and e.is_a(e.FOLDER, self._present.trees.get(turn.start, inside)):
            return False  # this project's own checkpoints bring it back
        above = files.nearest_existing(tip.root)
        if not turn.start.time < os.stat(above).st_mtime <= turn.end.time:
            return False
        if any(os.path.basename(tip.root) in call.about.label for call in turn.calls):
            return True
        # The folder above changed during the turn. That is a sign only if nothing else in it did.
        beside = [os.path.join(above, name) for name in os.listdir(above)]
        return all(files.changed_at(path) <= turn.start.time for path in beside if path != self._now.root)


def _times_in(top: str) -> Iterator[float]:
    """Of folders too, which is all that a deletion leaves. The shallow ones come first."""
    queue = [top]
    for path in queue:
        with suppress(OSError):
            info = os.lstat(path)
            names = os.listdir(path) if host.is_folder(info) else []
            kept = [name for name in names if not e.changes_by_itself(name) and name != ".git"]
            busy = [os.path.join(path, name) for name in set(names) - set(kept)][:100]
            changed = host.changed_at(info) / 1e9
            if not any(
                abs(files.changed_at(one) - changed) < _AT_ONCE for one in busy
            ):  # else it was a new log
                yield changed
            queue += [os.path.join(path, name) for name in kept]
