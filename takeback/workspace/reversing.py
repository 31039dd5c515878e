"""What every kind of restore shares: from the changes that it reverses to a plan."""

from collections.abc import Iterator, Sequence

from ..basics.record import replace
from ..history.changes import net
from ..history.choose import Selection
from ..history.gitchanges import GitReversal
from ..history.notes import During
from ..history.plan import Outcome, Plan, Reversal
from ..history.records import REDO, TO, UNDO, Checkpoint, RestoreRecord
from ..history.stakes import at_stake
from ..history.timeline import History
from ..history.turns import Call
from ..model import entries as e
from ..model.entries import Change
from ..model.losses import losses
from ..restore.planner import Planner
from ..restore.repositories import without_parts_of_repositories
from ..restore.withheld import with_withheld
from . import decisions, gitplanning, notes
from .gitplanning import GitShare
from .working_copy import WorkingCopy


class Reversing:
    def __init__(self, copy: WorkingCopy, history: History, selection: Selection, resuming: bool) -> None:
        self._copy, self._history, self._selection, self._resuming = copy, history, selection, resuming
        self._present = copy.present(history.now)

    def reversal(
        self, changes: Sequence[Change], start: Checkpoint, during: During, calls: Sequence[Call] = ()
    ) -> Reversal:
        history = self._history

        def since() -> Iterator[list[Change]]:
            return map(history.changes, history.between(start, history.now))

        reversal = Reversal(changes, start, history.now, during, self._selection.named, self._resuming)
        mentioned = {path for call in calls for path in call.means}
        edited = {path for call in calls for path in call.about.paths}
        return replace(reversal, since=since, mentioned=mentioned, edited=edited)

    def outcome(
        self, record: RestoreRecord, reversal: Reversal, git: GitShare, name: str, end: Checkpoint
    ) -> Outcome:
        is_lenient = record.verb == UNDO and record.request.with_git == "along"
        history, plan = self._history, self._plan(reversal, git, record, is_lenient)
        if plan.git.staying and not (plan.actions or plan.git.actions or reversal.resuming):
            plan = self._plan(reversal, git, record, is_lenient=False)  # nothing at all would go back
        record = gitplanning.recorded(record, git, plan.git)
        asked = [
            *decisions.about_folder(history, self._present, reversal.start),
            *gitplanning.decisions(plan.git),
        ]
        if record.verb == UNDO and not self._selection.paths:
            asked += gitplanning.about_brought_in(self._copy, git, plan, reversal)
        then, is_about_git = reversal.start if record.verb == REDO else end, record.verb in (UNDO, REDO, TO)
        asked += decisions.about_git(self._copy, reversal, then, record, plan.git) if is_about_git else ()
        later = [span for span in history.between(reversal.start, history.now) if span.id not in record.spans]
        stakes = at_stake(history, later if record.verb in (UNDO, REDO) else (), plan.clashes)
        record = replace(record, wiped={**record.wiped, **stakes.wiped})
        asked += decisions.about_plan(plan, self._present, reversal, stakes.turns)
        if record.verb in (UNDO, REDO, TO):
            asked += decisions.about_dropped(plan, self._present, reversal)
        wanted = self._selection.with_git and (record.verb == TO or record.request.with_git == "yes")
        told = [*plan.notes, *gitplanning.notes(git, plan.git, reversal, wanted)]
        if record.verb in (UNDO, TO) and not (git.left or git.taken):
            told += notes.about_git(reversal.start, history.now)
        taken = net(reversal.changes)
        return Outcome(record, name, end, end.time, plan, taken, asked, told, resumed=reversal.resuming)

    def _plan(self, reversal: Reversal, git: GitShare, record: RestoreRecord, is_lenient: bool) -> Plan:
        """A `.git` that was only moved goes back with the files, and needs no rebuilding."""
        in_git = GitReversal(git.taken, reversal.start, reversal.now, record.verb, reversal.resuming)
        arrivals = {change.path for change in reversal.changes if change.before}
        in_git = replace(in_git, lost=self.lost(reversal.changes), returning=arrivals, is_lenient=is_lenient)
        reversal = replace(reversal, rebuilt=gitplanning.not_to_be_moved(git.taken))
        plan = self.plan_files(reversal, Plan(git=gitplanning.plan(self._copy, git, in_git)))
        moved = [path for one in plan.actions if one.source for path in (one.path, one.source)]
        if any(e.is_under(change.repo, moved) for change in git.taken):
            return self.plan_files(reversal, Plan(git=gitplanning.plan(self._copy, git, in_git, moved)))
        return plan

    def lost(self, changes: Sequence[Change]) -> list[str]:
        return [loss.path for loss in losses(changes) if not self._present.get(loss.path)]

    def plan_files(self, reversal: Reversal, for_git: Plan) -> Plan:
        reversal, left = without_parts_of_repositories(reversal, self._copy.files, self._selection.paths)
        is_meant = reversal.during == "restore" or self._selection.paths
        blocked = {
            one.path: "some of a repository's files would corrupt the rest" for one in left if is_meant
        }
        for_git += Plan(notes=tuple(left), blocked=blocked)
        vacated = {one.repo for one in for_git.git.actions if one.is_whole and not one.new}
        every = (*reversal.changes, *reversal.beside)
        present = self._present.watching({one.path for one in every if one.part == e.RESCUE})
        plan = Planner(present, replace(reversal, vacated=vacated)).plan()
        return with_withheld(plan, reversal, present) + for_git
