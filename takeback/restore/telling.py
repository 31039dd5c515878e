"""What a restore has to tell: what it passes over, leaves or cannot reach."""

import time
from collections.abc import Iterator

from ..history.changes import counts, is_loss
from ..history.timeline import History
from ..history.turns import Restore, Turn
from ..model.entries import GIT, is_under
from ..model.records import TO, UNDO, CallRecord
from ..model.trouble import Trouble
from ..system import files
from . import gitplanning
from . import notes as n
from .decisions import NoCopy
from .files.notes import about_left
from .job import Job, Work
from .notes import Note
from .plan import Plan
from .which.choose import Choice, Selection
from .which.yours import afterwards, left_as_yours

_STILL_AT_WORK = 60  # seconds since its last sign of life


def about_restore(job: Job, work: Work, plan: Plan) -> list[Note]:
    if work.files.restores_overwritten:  # the way back from a bisect, which nobody asked for
        told = [one for one in plan.notes if isinstance(one, n.Remark) and one.about == "kept folders"]
        return [*told, n.SetAside(plan.clashes, job.history.now.id)] if plan.clashes else [*told]
    notes = [*about_plan(job, work, plan), *work.notes]
    gone = [path for path in plan.clashes if work.choice.spans and _can_be_recovered(job, path)]
    notes += [n.YouDeleted(tuple(gone))] if gone else []
    return [one for one in notes if not (work.choice.spans and _is_said_better(one, notes, work, plan))]


def about_plan(job: Job, work: Work, plan: Plan) -> Iterator[Note]:
    verb, start, now = work.record.verb, work.files.start, job.history.now
    yield from plan.notes
    insists = job.selection.with_git and (verb == TO or job.request.with_git == "yes")
    yield from gitplanning.notes(work.git, plan.git, work.files, insists)
    if verb in (UNDO, TO) and not (work.git.left or work.git.taken) and (began := start.git) and now.git:
        is_another = bool(began.head and began.inode) and not files.same_identity(began.inode, now.git.inode)
        is_lost = is_another and GIT not in start.parts
        if is_lost or (verb == TO and now.git.head not in ("", began.head)):
            yield n.GitChanged(began, now.git, is_lost)


def _can_be_recovered(job: Job, path: str) -> bool:
    if job.find.exists(path):
        return False
    file = job.find.deletions.file_at(path)
    return not (file and (file.why_no_copy or file.copied))  # an older copy has a note of its own


def _is_said_better(one: Note, notes: list[Note], work: Work, plan: Plan) -> bool:
    """By the plan itself, by a loss, or by what is said of git or of packages."""
    environments = {change.folder for change in work.packages}
    in_git = [note for note in notes if isinstance(note, n.GitLeft)]
    match one:
        case n.WentBeyond():
            is_pushed = any(stop.why == "pushed" for note in in_git for stop in note.stops)
            is_alone = sum(isinstance(note, n.WentBeyond) for note in notes) == 1
            is_that_push = is_pushed and is_alone and one.call.scope and one.call.scope.pushes
            return bool(is_that_push) or _goes_back(one.call, plan)
        case n.NotRescued():
            settled = [*plan.moves().values(), *(loss.path for loss in plan.lost)]
            return all(is_under(path, settled) for path in one.call.missed)
        case n.Remark():
            return one.about == "lock files" and bool(environments)
        case n.LeftAlone():
            repositories = {change.repo for note in in_git for change in note.changes}
            return (repositories | environments).issuperset(one.paths)
    return False


def _goes_back(call: CallRecord, plan: Plan) -> bool:
    """Whether what put the call beyond undo's reach comes back after all."""
    if call.only_in_git and any(action.is_whole and action.after for action in plan.git.actions):
        return True
    planned = {path for action in plan.actions for path in (action.path, action.source)}
    if call.scope and call.scope.is_complete:
        return planned.issuperset(call.scope.paths)
    return call.writes == "its paths"  # what an edit destroys comes back, or is named as lost


def about_undo(job: Job, choice: Choice) -> Iterator[Note]:
    yield from about_choice(job, choice, job.selection)
    yield from other_copies(job, choice, in_git=not job.selection.with_git)
    reconfigured = (
        job.copy.git.reconfigured([(one.before, one.after) for one in choice.spans]) if choice.turn else []
    )
    yield from (Trouble("git config", repo) for repo in reconfigured)
    if choice.turn and choice.turn.session not in job.sessions and not job.earlier:
        yield from _about_work(job.history, choice.turn)
    if choice.passed and choice.passed.because == "running":
        yield from _about_work(job.history, choice.passed.turn, is_newer=True)


def about_choice(job: Job, choice: Choice, selection: Selection) -> Iterator[Note]:
    history, other_trees, turn = job.history, job.traces.other_trees, choice.turn
    if turn and choice.passed:
        yield choice.passed
    lost = [change for change in choice.left if is_loss(change)]
    yield from about_left(job.present, lost, "later turn" if turn else "some turn")
    if selection.paths:
        return
    for other in [*choice.newer, *(choice.owners if choice.later else ())]:
        if isinstance(other, Turn) and (paths := left_as_yours(history, other, selection, in_calls=True)):
            yield n.LeftAsYours(paths, other, is_another=True)
    yield from (n.WentBeyond(call.about) for call in choice.calls if call.went_beyond)
    yield from (n.NotRescued(call.about) for call in choice.calls if call.about.missed)
    if not turn or choice.call:
        return
    if not (choice.later or selection.everything) and (yours := left_as_yours(history, turn, selection)):
        yield n.LeftAsYours(yours, turn)
    yield from afterwards(history, turn, selection)
    if turn.start.rescue_only:
        yield Trouble("rescue only", job.copy.project.root)
    yield from (Trouble("unreachable", root) for root in other_trees.unreachable)
    yield from other_trees.removed_later(turn)
    yield from job.traces.other_projects(turn)


def other_copies(job: Job, choice: Choice, in_git: bool = True) -> Iterator[Note]:
    """A file with no copy may lie in a stash or commit of that turn, or have an older copy."""
    history = job.history
    harmful = [one.turn for one in choice.harms if isinstance(one, NoCopy)]
    for turn in [*harmful, *filter(None, [choice.turn])]:
        spans = history.spans_of(turn)
        lost = job.lost([change for span in spans for change in history.owned(span, turn)])
        if lost and in_git:
            yield from job.copy.git.copies_in(Selection().git_of(history, spans, turn), lost)
        yield from job.find.older_copies(lost)


def _about_work(history: History, turn: Turn, is_newer: bool = False) -> Iterator[Note]:
    last_sign = max(history.last_alive(turn), turn.last.time)
    is_open = turn.hooked and not turn.ended and turn.end is history.now
    if is_open and (time.time() - last_sign < _STILL_AT_WORK):
        yield n.AtWork(turn, is_newer)


def about_redo(history: History, restore: Restore) -> Iterator[Note]:
    since = [span for span in history.between(restore.end, history.now) if span.turns]
    busy = [span for span in since if any(map(counts, Selection().live(history, span)))]
    if turns := {turn.key: turn for span in reversed(busy) for turn in span.turns if turn.hooked}:
        yield n.Across(tuple(turns.values()))
