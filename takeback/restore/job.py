"""A request for a restore with all that is needed to plan it, and what it turns out to take back."""

from collections.abc import Iterator, Mapping, Sequence

from ..basics.errors import BisectIsRunning, TakebackError
from ..basics.record import Record, replace
from ..history.sessions import own_sessions
from ..history.timeline import History
from ..history.turns import Call
from ..model import entries as e
from ..model.entries import Change
from ..model.losses import losses
from ..model.packages import PackageChange
from ..model.records import BISECT, TO, UNDO, Checkpoint, Request, RestoreRecord
from ..project import Project
from ..recording.working_copy import WorkingCopy
from ..snapshot.present import Present
from ..store.repo import BISECT_LOCK
from .conversations import Conversation
from .decisions import Decision
from .files.twins import spellings
from .finding import Finder
from .gitplanning import GitShare
from .notes import During, Note
from .plan import OtherTreeRequest, Reversal
from .which.choose import Choice, Selection
from .which.traces import DiskTraces


class Job(Record):
    copy: WorkingCopy
    history: History
    present: Present
    find: Finder
    traces: DiskTraces
    request: Request
    selection: Selection
    record: RestoreRecord  # as far as the request tells
    earlier: RestoreRecord | None  # the unfinished attempt that this one carries on
    sessions: Sequence[str]  # of the agent that asks

    def reversal(
        self, changes: Sequence[Change], start: Checkpoint, during: During, calls: Sequence[Call] = ()
    ) -> Reversal:
        history = self.history

        def since() -> Iterator[list[Change]]:
            return map(history.changes, history.between(start, history.now))

        return Reversal(
            changes,
            start,
            history.now,
            during,
            named=self.selection.named,
            resuming=bool(self.earlier),
            since=since,
            mentioned={path for call in calls for path in call.means},
            edited={path for call in calls for path in call.about.paths},
        )

    def lost(self, changes: Sequence[Change]) -> list[str]:
        return [loss.path for loss in losses(changes) if not self.present.get(loss.path)]


class Work(Record):
    """What a restore takes back, whichever command asked for it."""

    record: RestoreRecord
    name: str  # the id of the turn, the step, the target or the restore that is reversed
    end: Checkpoint  # the state that this id names
    files: Reversal
    git: GitShare = GitShare()
    in_other_trees: Sequence[OtherTreeRequest] = ()
    notes: Sequence[Note] = ()
    decisions: Sequence[Decision] = ()
    # The rest is for an undo alone.
    choice: Choice = Choice()
    compensations: Sequence[Call] = ()  # the calls that a rule knows how to offset
    packages: Sequence[PackageChange] = ()
    skipped: Mapping[str, str] = {}  # the clashing paths that stay, and why
    conversation: Conversation | None = None


def job_for(copy: WorkingCopy, history: History, request: Request, callers: Sequence[str]) -> Job:
    unfinished = history.unfinished()
    earlier = unfinished.about if unfinished and _carries_on(request, unfinished.about) else None
    request = earlier.request if earlier else _as_set(request, copy.project.settings.git)
    if away := history.bisecting():
        earlier, request = away.about, _during_a_bisect(request, copy.project)
    present = copy.present(history.now)
    paths = _paths_meant(request, history, present)
    selection = Selection(
        e.Paths(paths),
        e.Paths(present.not_covered_folders(paths)),
        request.hunks,
        request.everything,
        request.takes_git,
        e.Paths(request.excepted),
    )
    record = RestoreRecord(history.now.id, request.verb, request, paths=tuple(paths))
    if earlier:
        record = replace(record, key=earlier.key, together=earlier.together, token=earlier.token)
    find, traces = Finder(history, present), DiskTraces(copy, present, history, request.takes_git)
    sessions = own_sessions(history.now, callers)
    return Job(copy, history, present, find, traces, request, selection, record, earlier, sessions)


def _paths_meant(request: Request, history: History, present: Present) -> list[str]:
    """With their other spellings, and the files that belong to a database."""
    paths = [*request.paths, *sorted({hunk.path for hunk in request.hunks})]
    disk = present.project.disk()
    for path in request.paths if disk.folds else ():
        paths += [one for one in spellings(path, history.checkpoints(), present.trees, disk) if one != path]
    for path in request.paths:
        if path.endswith(e.SQLITE_NAMES) or present.is_database(present.get(path)):
            paths += [path + ending for ending in e.SQLITE_ENDINGS]
    return paths


def _carries_on(request: Request, unfinished: RestoreRecord) -> bool:
    return replace(request, with_git="") in (replace(unfinished.request, with_git=""), Request())


def _as_set(request: Request, setting: str) -> Request:
    """Whoever names files or hunks means only those."""
    along = {"always": (UNDO, TO), "": (UNDO,)}.get(setting, ())
    is_open = not (request.with_git or request.paths or request.hunks)
    return replace(request, with_git="along") if is_open and request.verb in along else request


def _during_a_bisect(request: Request, project: Project) -> Request:
    """The files are those of some older moment, so nothing else may be restored until they are back."""
    if request.verb == BISECT:
        return request
    if project.store.lock(BISECT_LOCK).is_held():
        raise BisectIsRunning
    if replace(request, with_git="") != Request():
        message = "A bisect was cut short, so some files are older versions."
        raise TakebackError(message, "First run `takeback`, which puts them back.")
    return Request(BISECT)
