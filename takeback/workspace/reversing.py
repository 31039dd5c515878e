"""What every kind of restore shares: from the changes that it reverses to a plan."""

from collections.abc import Iterator, Sequence
from functools import partial

from ..basics.record import replace
from ..history.changes import by_part, is_loss, net
from ..history.choose import Selection
from ..history.gitchanges import GitReversal
from ..history.notes import During, LeftAlone, Moved, Note, Remark
from ..history.plan import Outcome, Plan, Reversal
from ..history.records import REDO, TO, UNDO, Checkpoint, RestoreRecord
from ..history.stakes import at_stake
from ..history.timeline import History
from ..model import entries as e
from ..model.entries import Change
from ..restore.repositories import without_parts_of_repositories
from . import decisions, gitplanning, notes
from .gitplanning import GitShare
from .working_copy import WorkingCopy


class Reversing:
    def __init__(self, copy: WorkingCopy, history: History, selection: Selection, resuming: bool) -> None:
        self._copy, self._history, self._selection, self._resuming = copy, history, selection, resuming
        self._present = copy.files.present(history.now)

    def reversal(self, changes: Sequence[Change], start: Checkpoint, during: During) -> Reversal:
        history = self._history
        reversal = Reversal(changes, start, history.now, during, self._selection.named, self._resuming)

        def since(part: str) -> Iterator[list[Change]]:
            for span in history.between(start, history.now):
                yield [change for change in history.changes(span) if change.part == part]

        return replace(reversal, since=partial(since, e.FILES), rescued_since=partial(since, e.RESCUE))

    def outcome(
        self, record: RestoreRecord, reversal: Reversal, git: GitShare, name: str, end: Checkpoint
    ) -> Outcome:
        history, plan = self._history, self._plan(reversal, git, record)
        record = gitplanning.recorded(record, git, plan.git)
        asked = [
            *decisions.about_folder(history, self._present, reversal.start),
            *gitplanning.decisions(plan.git),
        ]
        then, is_about_git = reversal.start if record.verb == REDO else end, record.verb in (UNDO, REDO, TO)
        asked += decisions.about_git(self._copy, reversal, then, record, plan.git) if is_about_git else ()
        later = [span for span in history.between(reversal.start, history.now) if span.id not in record.spans]
        stakes = at_stake(history, later if record.verb in (UNDO, REDO) else (), plan.clashes)
        record = replace(record, wiped={**record.wiped, **stakes.wiped})
        asked += decisions.about_plan(plan, self._present, reversal, stakes.turns)
        if record.verb in (UNDO, REDO, TO):
            asked += decisions.about_dropped(plan, self._present, reversal)
        wanted = self._selection.with_git
        told = [*plan.notes, *gitplanning.notes(git, plan.git, reversal, wanted)]
        if record.verb in (UNDO, TO) and not (git.left or git.taken):
            told += notes.about_git(reversal.start, history.now)
        taken = net(reversal.changes)
        return Outcome(record, name, end, end.time, plan, taken, asked, told, resumed=reversal.resuming)

    def _plan(self, reversal: Reversal, git: GitShare, record: RestoreRecord) -> Plan:
        """A `.git` that was only moved goes back with the files, and needs no rebuilding."""
        in_git = GitReversal(git.taken, reversal.start, reversal.now, record.verb, reversal.resuming)
        arrivals = {change.path for change in reversal.changes if change.before}
        in_git = replace(in_git, lost=self.lost(reversal.changes), returning=arrivals)
        reversal = replace(reversal, rebuilt=gitplanning.not_to_be_moved(git.taken))
        plan = self.plan_files(reversal, Plan(git=gitplanning.plan(self._copy, git, in_git)))
        moved = [path for one in plan.actions if one.source for path in (one.path, one.source)]
        if any(e.is_under(change.repo, moved) for change in git.taken):
            return self.plan_files(reversal, Plan(git=gitplanning.plan(self._copy, git, in_git, moved)))
        return plan

    def lost(self, changes: Sequence[Change]) -> list[str]:
        rescued = {change.path for change in changes if change.part == e.RESCUE}
        lost = [one.path for one in changes if is_loss(one) and not e.is_disposable(one.path)]
        return [path for path in lost if path not in rescued and not self._present.get(path)]

    def plan_files(self, reversal: Reversal, for_git: Plan) -> Plan:
        reversal, left = without_parts_of_repositories(reversal, self._copy.files, self._selection.paths)
        is_meant = reversal.during == "restore" or self._selection.paths
        blocked = {
            one.path: "some of a repository's files would corrupt the rest" for one in left if is_meant
        }
        for_git += Plan(notes=tuple(left), blocked=blocked)
        if all(change.part != e.RESCUE for change in reversal.changes):
            return self._plan_parts(reversal, for_git)
        from .carrying import Carrying

        carrying = Carrying(reversal, self._present)
        return carrying.after_the_moves(self._plan_parts(carrying.under_present_names(), for_git))

    def _plan_parts(self, reversal: Reversal, for_git: Plan) -> Plan:
        """Rescue goes first: the folders that it empties can then go too."""
        changes, plans = by_part(reversal.changes), [for_git]
        for part in reversed(self._copy.parts):
            own = changes.get(part.name, [])
            if part.name == e.FILES:
                vacated = {one.path for plan in plans for one in plan.actions if one.want is None}
                vacated |= {one.repo for one in for_git.git.actions if one.is_whole and not one.new}
                beside = by_part(reversal.beside).get(e.FILES, [])
                contents = {one.want.oid for plan in plans for one in plan.actions if one.want}
                share = replace(reversal, changes=own, beside=beside, vacated=vacated, contents_back=contents)
                plans.insert(0, part.plan(share))
            elif own:
                plans.insert(0, part.plan(replace(reversal, changes=own, beside=changes.get(e.FILES, []))))
        return _with_exceptions(_without_false_stays(sum(plans, Plan())))


def _without_false_stays(plan: Plan) -> Plan:
    """A moved file does not stay where a rescued one comes back. That is a clash, and is said as one."""
    taken = {action.path for action in plan.actions if action.part == e.RESCUE}.intersection(plan.clashes)
    true = [one for one in plan.notes if not (isinstance(one, Moved) and taken.issuperset(one.paths))]
    return replace(plan, notes=tuple(true))


def _with_exceptions(plan: Plan) -> Plan:
    """A new ignored folder is not quite left alone if files are taken back out of it."""
    if not plan.notes:
        return plan
    going = [one.source or one.path for one in plan.actions if one.source or not one.want]
    drawn_on = {folder for path in going for folder in e.parents(path)}
    told = list[Note]()
    for note in plan.notes:
        if isinstance(note, LeftAlone) and note.happened == "added" and not drawn_on.isdisjoint(note.paths):
            told.append(Remark("rest", tuple(path for path in note.paths if path in drawn_on)))
            untouched = tuple(path for path in note.paths if path not in drawn_on)
            told += [replace(note, paths=untouched)] if untouched else []
        else:
            told.append(note)
    return replace(plan, notes=tuple(told))
