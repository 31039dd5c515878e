"""The Python API, for people who write their own agent loop. It runs the same code as the commands."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from . import project as projects
from .agents import consent
from .agents.registry import hook_files
from .basics.errors import DecisionNeeded, NoCheckpoints, TakebackError
from .basics.record import fields_of, replace
from .browse.read import Reader
from .guard.policy import weigh
from .guard.steps import Asking, describe
from .history.deleted import NotDeleted
from .history.rows import Row
from .model.events import CallEvent, CallStart, Event, Prompt, Save, Sender, Stop
from .model.records import RECOVER, REDO, UNDO, Request, with_git
from .model.trouble import Trouble
from .recording.locate import open_project, project_at
from .recording.record import record
from .restore.decisions import NothingToUndo
from .restore.files.twins import stored_spellings
from .restore.finding import Query
from .restore.run import Consent, restore
from .shell.call import ToolCall
from .system import spelling
from .wording import git as git_words
from .wording import losses, notes, packages
from .wording import outcome as show
from .wording.place import AT_THE_ROOT
from .wording.questions import explained, question

__all__ = [
    "BlameLine",
    "DecisionNeeded",
    "DeletedFile",
    "LogEntry",
    "Project",
    "Restored",
    "TakebackError",
    "Verdict",
]
_AGENT = "api"
_Path = str | os.PathLike[str]


@dataclass(frozen=True)
class LogEntry:
    id: str
    kind: str
    time: float
    agent: str
    label: str
    files: tuple[str, ...]
    undone: bool
    git: tuple[str, ...] = ()  # what it did there, in words


@dataclass(frozen=True)
class DeletedFile:
    """`id`, `agent`, `label` and `time` are of the row that deleted it."""

    path: str
    id: str
    agent: str
    label: str
    time: float


@dataclass(frozen=True)
class BlameLine:
    line: int
    text: str
    id: str
    agent: str  # empty if the line is older than the checkpoints
    label: str


@dataclass(frozen=True)
class Restored:
    id: str
    label: str
    files: tuple[str, ...]
    notes: tuple[str, ...]
    not_restored: Mapping[str, str]  # path -> why
    applied: bool  # False for a dry run
    git: tuple[str, ...] = ()  # what goes back there, in words
    lost: Mapping[str, str] = field(default_factory=dict)  # path -> why there is no copy


class Verdict(NamedTuple):
    answer: str  # allow, log, ask or deny
    reach: str  # undoable, unknown or beyond
    reason: str
    rule: str  # the name of the rule that decided, if one did
    message: str

    @property
    def objects(self) -> bool:
        return self.answer in ("ask", "deny")


class Project:
    """The project that a folder belongs to. Methods raise TakebackError, or OSError for a failing disk."""

    def __init__(self, path: str | os.PathLike[str] = ".") -> None:
        self._cwd = spelling.real(os.fspath(path))
        project = project_at(self._cwd)
        consent.note_an_earlier_no(project)
        if not os.path.isdir(self._cwd) and not project.store.exists():
            raise TakebackError(f"{self._cwd} is not a folder.", "Create it first.")
        self._root = project.root
        self._session = ""

    @property
    def root(self) -> str:
        return self._root

    def _open(self) -> projects.Project:
        return open_project(self._root)  # afresh each time: settings change, and so do the store's packs

    def _sender(self, agent: str = _AGENT) -> Sender:
        """The caller says where a turn begins and ends, so all of it is the turn's."""
        return Sender(agent, self._session, cwd=self._cwd, steps=False)

    def _record(self, event: Event) -> str:
        result = record(self._open(), event)
        if result.set_aside:
            warnings.warn(notes.note(Trouble("set aside", result.set_aside)), RuntimeWarning, stacklevel=3)
        return result.checkpoint.id

    @contextmanager
    def turn(self, label: str = "") -> Iterator[None]:
        """Everything that changes inside is one turn, also when the block raises."""
        if self._session:
            raise TakebackError("A turn is already running on this Project.", "Turns cannot be nested.")
        self._open().settings.require_valid()
        self._session = f"api-{os.urandom(4).hex()}"
        try:
            self._record(Prompt(self._sender(), label=label))
            try:
                yield
            finally:
                self._record(Stop(self._sender()))
        finally:
            self._session = ""

    @contextmanager
    def step(self, tool: str, arguments: Mapping[str, Any]) -> Iterator[None]:
        """One tool call of the running turn. It records, and never refuses: see `evaluate`."""
        if not self._session:
            raise TakebackError("A step needs a turn.", "Use it inside `with project.turn(...)`.")
        call = CallStart(self._sender(), tool=tool, arguments=arguments, call_id=os.urandom(6).hex())
        self._record_call(call)
        failed = True
        try:
            yield
            failed = False
        finally:
            self._record_call(replace(call.ended(), failed=failed))

    def _record_call(self, event: CallEvent) -> None:
        step = describe(self._open(), event, hook_files, Asking())
        if step.can_write:
            self._record(replace(event, about=step.about))

    def evaluate(self, tool: str, arguments: Mapping[str, Any]) -> Verdict:
        """What the guard's rules say about a call. Acting on it is up to you."""
        weighing = weigh(self._open(), ToolCall(tool, dict(arguments), self._cwd), _AGENT, hook_files)
        if weighing.problems:
            warnings.warn(" ".join(weighing.problems), stacklevel=2)
        return Verdict(**fields_of(weighing.verdict))

    def save(self, label: str = "") -> str:
        """Take a checkpoint now, and return its id."""
        self._open().settings.require_valid()
        return self._record(Save(self._sender(agent=""), label=label))

    def undo(
        self,
        *paths: str | os.PathLike[str],
        turn: str = "",
        since: str | float = "",
        step: bool | str = False,
        everything: bool = False,
        git: bool | None = None,
        excepted: _Path | Sequence[_Path] = (),
        skip_clashes: bool = False,
        force: bool = False,
        dry_run: bool = False,
    ) -> Restored:
        """As `takeback undo`. Where that would exit with 3, this raises DecisionNeeded.

        `since` is an id or a Unix time.
        """
        call = None if step is False else "" if step is True else step
        request = Request(UNDO, tuple(map(self._path, paths)), turn=turn, step=call, everything=everything)
        request = replace(request, since=since if isinstance(since, str) else f"@{since}")
        left = [excepted] if isinstance(excepted, str | os.PathLike) else excepted
        request = replace(request, excepted=tuple(map(self._path, left)), skip_clashes=skip_clashes)
        return self._restore(replace(request, with_git=with_git(git)), force, dry_run)

    def redo(self, *, force: bool = False, dry_run: bool = False) -> Restored:
        return self._restore(Request(REDO), force, dry_run)

    def recover(self, *names: str | os.PathLike[str], force: bool = False, dry_run: bool = False) -> Restored:
        """Bring back deleted files. Each is a path, a file's name alone, or a glob."""
        if not names:
            raise TakebackError("recover takes at least one name.", "`deleted()` lists them.")
        request = Request(
            RECOVER, tuple(map(self._path, names)), names=tuple(os.fspath(one) for one in names)
        )
        return self._restore(request, force, dry_run)

    def deleted(self) -> list[DeletedFile]:
        """Those that `recover` can bring back, newest first."""
        found = [(one.path, one.author) for one in Reader(self._open()).find.deleted() if not one.is_folder]
        return [DeletedFile(path, by.id, by.agent, by.label, by.time) for path, by in found]

    def blame(self, path: str | os.PathLike[str]) -> list[BlameLine]:
        from .extras.blame.lines import blame_of, file_meant_by

        reader = Reader(self._open())
        lines = blame_of(reader, file_meant_by(reader, os.fspath(path), self._path(path)))
        return [
            BlameLine(one.number, one.text, one.author.id, one.author.agent, one.author.label)
            for one in lines
        ]

    def bisect(self, passes: Callable[[], bool | None], good: str = "", *, force: bool = False) -> LogEntry:
        """The row since which `passes` returns False. None skips a state. The files are put back."""
        from .extras.bisect.run import Bisection
        from .extras.bisect.search import Point, Result
        from .extras.bisect.wording import culprit

        def test(_: Point) -> Result:
            passed = passes()
            return "skipped" if passed is None else "passes" if passed else "fails"

        with Bisection(self._open(), [self._session], self._cwd) as bisection:
            found = bisection.run(test, good, force)
        way_back = bisection.way_back
        for note in show.notes(way_back, AT_THE_ROOT) if way_back else ():
            warnings.warn(note, stacklevel=2)
        return _entry(culprit(found))

    def _path(self, path: str | os.PathLike[str]) -> str:
        project = self._open()
        return stored_spellings(project, project.relative(os.fspath(path), self._cwd))[0]

    def _restore(self, request: Request, force: bool, dry_run: bool) -> Restored:
        try:
            outcome = (
                Reader(self._open()).plan(request)
                if dry_run
                else restore(self._open(), request, consent=Consent(force=force))
            )
        except (NothingToUndo, NotDeleted) as error:
            raise explained(error, AT_THE_ROOT) from None
        if outcome.decisions and not force:
            message = " ".join(question(one, AT_THE_ROOT).message for one in outcome.decisions)
            raise DecisionNeeded(message, "Pass force=True to go ahead.")
        files = tuple(action.path for action in outcome.succeeding() if not action.is_folder)
        told = tuple(show.notes(outcome, AT_THE_ROOT))
        told += (
            (f"Packages stay as they are: it {packages.did(outcome.packages)}.",) if outcome.packages else ()
        )
        in_git = tuple(map(" ".join, git_words.steps(outcome.succeeding_in_git())))
        failed = show.not_restored(outcome)
        lost = {one["path"]: one["why"] for one in losses.as_json(outcome.plan.lost)}
        return Restored(outcome.id, outcome.record.label, files, told, failed, outcome.applied, in_git, lost)

    def log(
        self,
        count: int = 20,
        path: str | os.PathLike[str] | None = None,
        *,
        steps: bool = False,
        text: str = "",
        since: float = 0.0,
    ) -> list[LogEntry]:
        """Newest first. With `steps`, each turn is followed by its tool calls.

        `text` keeps the rows that added or removed it, and `since` those from that Unix time on.
        """
        try:
            reader = Reader(self._open())
        except NoCheckpoints:
            return []
        paths = [] if path is None else reader.find.changed_paths(os.fspath(path), self._path(path))
        rows = reader.log(count, Query(False, steps, paths, text, since))
        return [_entry(one) for row in rows for one in [row, *(row.steps if steps else ())]]


def _entry(row: Row) -> LogEntry:
    in_git = tuple(git_words.did(row.git))
    return LogEntry(row.id, row.kind, row.time, row.agent, row.label, tuple(row.files), row.undone, in_git)
