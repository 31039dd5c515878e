"""Says why an undo has nothing to take back, and what else may help."""

import os
from itertools import filterfalse

from ..basics import words
from ..basics.errors import DamagedStore, TakebackError
from ..history.changes import counts, has_move, net
from ..model import entries as e
from ..model.gitchanges import deletions, git_net
from ..model.trouble import Trouble
from . import telling
from .decisions import Decision, GapAhead, NothingToUndo, UnknownPath
from .files.notes import about_left
from .gitplanning import GitShare
from .job import Job, Work
from .notes import GitLeft, Note, YouDeleted, YourEdits
from .plan import Plan
from .which.choose import Choice, Selection

_SEE_THE_LOG = "`takeback log` shows the history."


def require_known_paths(job: Job) -> None:
    given = [] if job.earlier else [*job.request.paths, *filterfalse(os.path.isabs, job.request.excepted)]
    for path in [one for one in given if not _is_known(job, one)]:
        if job.history.damage:
            raise DamagedStore(job.history.damage)
        if os.path.isabs(path):
            message = f"{path} is outside the project, and no turn is known to have changed it."
            raise TakebackError(message, "For another project, use `takeback -C FOLDER`.")
        namesakes = job.find.changed_paths(path.rpartition("/")[2], path)  # `log` may have shown only a name
        raise UnknownPath(path, [one for one in namesakes if one != path])


def _is_known(job: Job, path: str) -> bool:
    """It exists, or did in a checkpoint, or may have in a skipped folder that is gone."""
    full = job.copy.project.full(path)
    if os.path.lexists(full):
        return True
    for span in job.history.spans():
        entry = job.present.trees.get(span.before, path)
        if entry and not (e.hides(entry) and os.path.isdir(os.path.dirname(full))):
            return True
        if any(change.path == path for change in job.history.changes(span)):
            return True
    return False


def require_something_back(job: Job, work: Work, planned: Plan) -> None:
    changes = work.files.changes
    has_more = (
        work.compensations or work.packages or work.in_other_trees or git_net(work.git.taken) or job.earlier
    )
    is_worth_it = any(job.selection.worth_undoing(one, work.choice.calls) for one in changes)
    if planned.actions or has_more or is_worth_it or has_move(changes):
        return
    lost = {loss.path for loss in planned.lost}
    uncopied = about_left(job.present, [one for one in net(changes) if one.path in lost], work.files.during)
    reasons = [*uncopied, *telling.about_plan(job, work, planned), *telling.other_copies(job, work.choice)]
    raise NothingToUndo(f"Nothing of {work.name} can be brought back.", _SEE_THE_LOG, reasons)


def nothing_to_undo(job: Job, choice: Choice, git: GitShare) -> TakebackError:
    request, paths = job.request, words.listed(job.request.paths)
    given = request.turn or request.step
    if request.excepted and choice.spans:
        what = f'"{words.short(choice.turn.title)}"' if choice.turn else request.turn
        message = f"Apart from {words.listed(request.excepted)}, nothing of {what} is in effect."
        error = NothingToUndo(message, "For an older turn, add --turn with its id from `takeback log`.")
    elif request.since:
        error = NothingToUndo("Nothing of the turns since then is in effect.", _SEE_THE_LOG)
    elif given and git.left:
        left = GitLeft(tuple(git.left), "step" if choice.call else "turn")
        error = NothingToUndo(f"No change of {given} to a file is in effect.", "", [left])
    elif given:
        error = NothingToUndo(f"Nothing of {given} is in effect{paths and f' in {paths}'}.", _SEE_THE_LOG)
    else:
        message = f"No turn is left that changed {paths}." if paths else "No turn is left to take back."
        error = NothingToUndo(message, _SEE_THE_LOG, _reasons(job, choice))
    return DamagedStore(job.history.damage) if job.history.damage else error


def _reasons(job: Job, choice: Choice) -> list[Note | Decision]:
    history, selection, project = job.history, job.selection, job.copy.project
    found: list[Note | Decision] = [*choice.harms, *telling.other_copies(job, choice)]
    found += telling.about_choice(job, choice, Selection())
    if gap := history.beginning().lost_prompt:
        found.append(Trouble("first failed", gap.cause))
    if history.now.rescue_only or history.beginning().rescue_only:
        found.append(Trouble("rescue only", project.root))
    if aside := project.store.set_aside_stores():
        found.append(Trouble("older set aside", aside[-1].repo))
    for span in () if any(isinstance(one, GapAhead) for one in choice.harms) else history.spans():
        lost_git = deletions(selection.git_in(history, span, None))
        if lost_git or any(map(counts, selection.live_of(history, span, None))):
            found.append(YourEdits(span.after.name))
            break
    missing = list(filterfalse(job.find.exists, job.request.paths))
    every = job.find.deletions if missing else ()
    if paths := tuple(one.path for one in every if one.path in missing and not one.why_no_copy):
        found.append(YouDeleted(paths))
    return found
