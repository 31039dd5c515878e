"""What `redo`, `to`, `recover` and a bisect take back. Undo has `undo.py`."""

from ..basics import words
from ..basics.errors import TakebackError, UsageError
from ..basics.record import replace
from ..history.authors import restore_title
from ..history.changes import is_covered
from ..history.deleted import with_their_folders
from ..history.owners import owner_of
from ..history.turns import YOU, Restore
from ..model import entries as e
from ..model.records import REDO, UNDO
from . import gitplanning, telling
from .decisions import NothingToUndo
from .files.notes import about_left
from .job import Job, Work
from .notes import Outdated
from .which import choose


def redo(job: Job) -> Work:
    if not (restore := job.history.redoable()):
        hint = "Redo reverses an undo or a `takeback to`. See `takeback log`."
        raise job.history.dead_end("There is nothing to redo.", hint)
    return replace(reverse(job, restore), notes=list(telling.about_redo(job.history, restore)))


def reverse(job: Job, restore: Restore) -> Work:
    history, about, name = job.history, restore.about, restore.end.name
    if not history.is_standing(restore):
        raise NothingToUndo(f"{job.request.turn} has been reversed already.", "See `takeback log --all`.")
    if job.request.is_partial:
        raise UsageError(
            "A restore can be reversed only as a whole.", f"`takeback undo --turn {name}` does that."
        )
    record = replace(job.record, verb=REDO, reverses=about.key, notify=about.notify)
    if about.verb == UNDO and about.agent:
        record = replace(record, agent=about.agent, label=about.label, later=about.later)
    else:
        record = replace(record, label=restore_title(restore))
    files = job.reversal(history.made_by(restore), restore.start, "restore")
    spans = [span for span in history.between(restore.start, restore.end) if span.restore is restore]
    git, in_other_trees = (
        gitplanning.of_redo(history, restore, spans),
        job.traces.other_trees.other_halves(about),
    )
    return Work(record, name, restore.end, replace(files, named=[""], moves=about.moves), git, in_other_trees)


def to(job: Job) -> Work:
    history, request, present = job.history, job.request, job.present
    target = choose.resolve(history, job.earlier.target if job.earlier else request.target)
    spans = history.between(target, history.now)
    private = [(span, change) for span in spans for change in history.changes(span) if change.is_private]
    for path in [one for one in request.paths if not any(e.is_under(it.path, [one]) for _, it in private)]:
        if present.get(path) is None and present.trees.get(target, path) is None and not job.earlier:
            message = f"{path} exists neither now nor at {request.target}."
            raise TakebackError(message, "`takeback log PATH` shows a file's history.")
    watched, yours = list[e.Change](), set[str]()
    for span, one in private:
        is_yours = owner_of(one, span).includes(None)
        watched += [one] if one.part == e.RESCUE and (request.paths or not is_yours) else []
        yours |= {e.sqlite_base(one.path)} if one.after and is_yours else set()
    paths = {one.path for one in watched}
    scanned = [one for one in job.copy.compare(target, history.now) if one.part == e.FILES]
    every = [one for one in scanned if one.path not in paths] + watched
    calls = list({id(call): call for span in spans for call in span.calls}.values())
    files = job.reversal([one for one in every if job.selection.has(one.path)], target, "since", calls)
    return Work(
        replace(job.record, target=target.id, notify=tuple(history.now.sessions)),
        target.name,
        target,
        replace(files, beside=[one for one in every if not job.selection.has(one.path)], shared=yours),
        gitplanning.of_to(job.copy, history, job.selection, target),
    )


def recover(job: Job) -> Work:
    history, request, deletions = job.history, job.request, job.find.deletions
    if job.earlier:
        planned = {path for paths in job.earlier.wiped.values() for path in paths}
        found = [one for one in deletions if one.path in planned]
    else:
        for path in request.paths if history.before_the_beginning() else ():
            _point_to_a_named_checkpoint(job, path)
        each = zip(request.names, request.paths, strict=True)
        found = [one for word, path in each for one in deletions.meant_by(word, path)]
    if not found:  # a restore that was killed had brought them all back
        record = replace(job.record, label=job.earlier.label if job.earlier else "", agent=YOU)
        return Work(record, "", history.now, job.reversal([], history.now, "since"))
    if all(one.why_no_copy for one in found):
        uncopied = about_left(job.present, [one.change for one in found], "earlier")
        raise NothingToUndo(f"{words.listed(request.names)} cannot be brought back.", "", uncopied)

    found = with_their_folders(found, history, job.find.exists)
    wiped: dict[str, list[str]] = {}
    for one in found:
        wiped.setdefault(one.span.id, []).append(one.path)
    author, spans = found[-1].author, {one.span.id: one.span for one in found}.values()
    sessions = sorted({turn.session for span in spans for turn in span.turns} - {""})
    files = job.reversal([one.change for one in found], found[0].span.before, "since")
    repositories = [one.path for one in found if one.change.before and one.change.before.why == e.GIT]
    older = {one.path: one.copied for one in found if one.copied}
    return Work(
        replace(job.record, label=author.label, agent=author.agent, wiped=wiped, notify=tuple(sessions)),
        author.id,
        found[-1].span.after,
        replace(files, named=e.Paths(one.path for one in found if one.change.is_private)),
        gitplanning.of_recover(history, spans, repositories),
        notes=[Outdated(tuple(older), min(older.values()))] if older else [],
    )


def _point_to_a_named_checkpoint(job: Job, path: str) -> None:
    if job.find.exists(path) or any(e.is_under(one.path, [path]) for one in job.find.deletions):
        return
    for named in job.history.before_the_beginning():
        if (entry := job.present.trees.get(named, path)) and entry.kind != e.SKIPPED:
            message = f'The deletion of {path} has been cleaned up, but "{words.short(named.label)}" has it.'
            raise TakebackError(message, f"`takeback to {named.id} {words.quoted(path)}` brings it back.")


def bisect(job: Job) -> Work:
    """Each visit is an attempt of one restore, so that the way back is to reverse them all."""
    history, away, compare = job.history, job.history.bisecting(), job.copy.files.compare
    home, own = (away.start, history.made_by(away)) if away else (history.now, [])
    if not job.request.target:
        files, at_first = (
            job.reversal(list(filter(is_covered, own)), home, "restore"),
            history.span_before(home),
        )
        still_ignored = at_first.before.still_ignored if at_first else None
        return Work(
            job.record, home.id, home, replace(files, restores_overwritten=True, still_ignored=still_ignored)
        )
    target = choose.resolve(history, job.request.target)
    paths = {change.path for change in (*compare(target, home), *own)}
    paths -= {folder for path in job.request.excepted for folder in (path, *e.parents(path))}
    changes = [one for one in compare(target, history.now) if one.path in paths and is_covered(one)]
    return Work(job.record, "", target, job.reversal(changes, target, "since"))
