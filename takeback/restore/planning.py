"""From a request to a plan, with its notes and open decisions. Every kind of restore goes this way."""

from collections.abc import Mapping, Sequence

from ..basics import fastjson, words
from ..basics.errors import TakebackError
from ..basics.record import replace
from ..history.changes import has_move, net
from ..history.timeline import History
from ..model import entries as e
from ..model.gitchanges import GitReversal
from ..model.records import BISECT, RECOVER, REDO, TO, UNDO, Request, RestoreRecord
from ..recording.working_copy import WorkingCopy
from ..store.objects import digest
from . import asking, gitplanning, nothing, telling, undo, verbs
from .decisions import Decision
from .files.once_ignored import with_still_ignored
from .files.planner import Planner
from .files.repositories import without_parts_of_repositories
from .job import Job, Work, job_for
from .plan import Outcome, Plan, Reversal
from .which import choose
from .which.later import LaterChanges, later_changes


def plan(copy: WorkingCopy, history: History, request: Request, callers: Sequence[str]) -> Outcome:
    job = job_for(copy, history, request, callers)
    work = _narrowed(job, _collect(job))
    planned = _plan_all(job, work)

    at_risk = _later_changes(job, work, planned)
    asked = list(asking.about_restore(job, work, planned, at_risk.turns))
    if work.choice.spans and not asked:
        nothing.require_something_back(job, work, planned)
    asked = [one for one in (*work.decisions, *asked) if not _was_agreed(one, job.earlier)]

    outcome = Outcome(
        _record_of(job, work, planned, asked, at_risk),
        work.name,
        work.end,
        work.choice.turn.last.time if work.choice.turn and not work.choice.call else work.end.time,
        planned + Plan(blocked=work.skipped),
        net(work.files.changes),
        [asking.with_rest(one, work, planned) for one in asked],
        telling.about_restore(job, work, planned),
        work.compensations,
        work.packages,
        work.in_other_trees,
        work.conversation,
        resumed=bool(job.earlier),
    )
    return replace(outcome, fingerprint=_fingerprint(outcome))


def _collect(job: Job) -> Work:
    request = job.request
    if request.verb != UNDO:
        ways = {REDO: verbs.redo, TO: verbs.to, RECOVER: verbs.recover, BISECT: verbs.bisect}
        return ways[request.verb](job)
    if request.turn and (restore := choose.restore_named(job.history, request.turn)):
        return verbs.reverse(job, restore)
    nothing.require_known_paths(job)
    return undo.collect(job, undo.choice_for(job))


def _narrowed(job: Job, work: Work) -> Work:
    """Cut down to some hunks, or to all that does not clash."""
    request, files = job.request, work.files
    if not (request.hunks or request.skip_clashes):
        return work
    from . import narrowing

    part, left = narrowing.to_hunks(files.changes, request.hunks, job.present), set[str]()
    for _ in range(3 if request.skip_clashes else 0):  # leaving one change out can make another clash
        if not (clashes := _plan_files(job, replace(files, changes=part.changes), Plan()).clashes):
            break
        part, left = narrowing.without_clashes(part, clashes, job.present), left.union(clashes)
    is_worth_it = any(job.selection.worth_undoing(one, work.choice.calls) for one in part.changes)
    if left and not is_worth_it and not has_move(part.changes):
        hint = "Without --skip-clashes it says more, and what --force would do."
        raise TakebackError(f"All that is left to take back clashes: {words.listed(sorted(left))}.", hint)
    return replace(
        work,
        record=replace(work.record, partly=part.partly),
        files=replace(files, changes=part.changes),
        skipped=narrowing.why_left(files.changes, sorted(left), job.present),
    )


def _plan_all(job: Job, work: Work) -> Plan:
    is_lenient = work.record.verb == UNDO and job.request.with_git == "along"
    planned = _plan_both(job, work, is_lenient)
    if planned.git.staying and not (planned.actions or planned.git.actions or job.earlier):
        return _plan_both(job, work, is_lenient=False)  # nothing at all would go back, so it stops
    return planned


def _plan_both(job: Job, work: Work, is_lenient: bool) -> Plan:
    """A `.git` that was only moved goes back with the files, and needs no rebuilding."""
    files, git = replace(work.files, rebuilt=gitplanning.not_to_be_moved(work.git.taken)), work.git
    in_git = GitReversal(
        git.taken,
        files.start,
        files.now,
        work.record.verb,
        files.resuming,
        lost=job.lost(files.changes),
        returning={change.path for change in files.changes if change.before},
        is_lenient=is_lenient,
    )
    planned = _plan_files(job, files, Plan(git=gitplanning.plan(job.copy, git, in_git)))
    moved = [path for one in planned.actions if one.source for path in (one.path, one.source)]
    if any(e.is_under(change.repo, moved) for change in git.taken):
        return _plan_files(job, files, Plan(git=gitplanning.plan(job.copy, git, in_git, moved)))
    return planned


def _plan_files(job: Job, files: Reversal, for_git: Plan) -> Plan:
    files, left = without_parts_of_repositories(files, job.copy.files, job.selection.paths)
    meant = left if files.during == "restore" or job.selection.paths else []
    blocked = {one.path: "some of a repository's files would corrupt the rest" for one in meant}
    vacated = {one.repo for one in for_git.git.actions if one.is_whole and not one.new}
    watched = {one.path for one in (*files.changes, *files.beside) if one.part == e.RESCUE}
    present = job.present.watching(watched)
    planned = with_still_ignored(Planner(present, replace(files, vacated=vacated)).plan(), files, present)
    return planned + for_git + Plan(notes=tuple(left), blocked=blocked)


def _later_changes(job: Job, work: Work, planned: Plan) -> LaterChanges:
    if work.record.verb not in (UNDO, REDO):
        return LaterChanges()
    since = job.history.between(work.files.start, job.history.now)
    return later_changes(
        job.history, [one for one in since if one.id not in work.record.spans], planned.clashes
    )


def _was_agreed(decision: Decision, earlier: RestoreRecord | None) -> bool:
    agreed: Mapping[str, Sequence[str]] = earlier.agreed if earlier else {}
    return decision.reason in agreed and set(decision.paths) <= set(agreed[decision.reason])


def _record_of(
    job: Job, work: Work, planned: Plan, asked: Sequence[Decision], at_risk: LaterChanges
) -> RestoreRecord:
    """What the history will say about it."""
    earlier, folders = job.earlier or job.record, set(work.record.folders)
    return replace(
        gitplanning.recorded(work.record, work.git, planned.git),
        agreed={**earlier.agreed, **{one.reason: one.paths for one in asked}},
        touched=planned.touched(),
        folders=tuple(one.path for one in planned.actions if one.path in folders),
        moves={**earlier.moves, **planned.moves()},
        wiped={**earlier.wiped, **work.record.wiped, **at_risk.wiped},
        left=(*planned.in_the_way, *planned.blocked, *work.skipped, *planned.left),
    )


def _fingerprint(outcome: Outcome) -> str:
    record, planned, actions = outcome.record, outcome.plan, b""
    for action in planned.actions:
        actions = digest(actions + fastjson.dumps(action.essence()).encode())
    essence = [
        [record.verb, record.turn, record.target, record.reverses, record.label],
        actions.hex(),
        [(one.key, one.name, one.before, one.after) for one in planned.git.actions],
        [(stop.why, stop.change.key) for stop in planned.git.stops],
        [(one.reason, one.paths) for one in outcome.decisions],
        [call.start.id for call in outcome.calls],
    ]
    return digest(fastjson.dumps(essence).encode()).hex()
