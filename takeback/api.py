"""The Python API, for people who write their own agent loop. It runs the same code as the commands."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from .agents.registry import hook_files
from .basics.errors import DecisionNeeded, NoCheckpoints, TakebackError
from .basics.record import replace
from .calls.call import ToolCall
from .guard.policy import Verdict
from .history.notes import NothingToUndo, Trouble
from .history.records import END, POST, PRE, PROMPT, REDO, SAVE, UNDO, Request
from .history.sessions import Event
from .wording import notes
from .wording import outcome as show
from .wording.place import AT_THE_ROOT
from .wording.questions import explained, question
from .workspace import Workspace

__all__ = ["DecisionNeeded", "LogEntry", "Project", "Restored", "TakebackError", "Verdict"]
_AGENT = "api"


@dataclass(frozen=True)
class LogEntry:
    id: str
    kind: str
    time: float
    agent: str
    label: str
    files: tuple[str, ...]
    undone: bool


@dataclass(frozen=True)
class Restored:
    id: str
    label: str
    files: tuple[str, ...]
    notes: tuple[str, ...]
    not_restored: Mapping[str, str]  # path -> why
    applied: bool  # False for a dry run


class Project:
    """The project that a folder belongs to. Methods raise TakebackError, or OSError for a failing disk."""

    def __init__(self, path: str | os.PathLike[str] = ".") -> None:
        self._cwd = os.path.realpath(path)
        project = Workspace.at(self._cwd).project
        if not os.path.isdir(self._cwd) and not project.store.exists():
            raise TakebackError(f"{self._cwd} is not a folder.", "Create it first.")
        self._root = project.root
        self._session = ""

    @property
    def root(self) -> str:
        return self._root

    def _open(self) -> Workspace:
        return Workspace.of(self._root)  # afresh each time: settings change, and so do the store's packs

    def _record(self, event: Event) -> str:
        # The caller says where the turn begins and ends, so all of it is the turn's.
        result = self._open().record(replace(event, session=self._session, steps=False))
        if result.set_aside:
            warnings.warn(notes.note(Trouble("set aside", result.set_aside)), RuntimeWarning, stacklevel=3)
        return result.checkpoint.id

    @contextmanager
    def turn(self, label: str = "") -> Iterator[None]:
        """Everything that changes inside is one turn, also when the block raises."""
        if self._session:
            raise TakebackError("A turn is already running on this Project.", "Turns cannot be nested.")
        self._open().project.settings.require_valid()
        self._session = f"api-{os.urandom(4).hex()}"
        try:
            self._record(Event(PROMPT, _AGENT, label=label))
            try:
                yield
            finally:
                self._record(Event(END, _AGENT))
        finally:
            self._session = ""

    @contextmanager
    def step(self, tool: str, arguments: Mapping[str, Any]) -> Iterator[None]:
        """One tool call of the running turn. It records, and never refuses: see `evaluate`."""
        if not self._session:
            raise TakebackError("A step needs a turn.", "Use it inside `with project.turn(...)`.")
        call = Event(PRE, _AGENT, cwd=self._cwd, tool=tool, arguments=arguments, call_id=os.urandom(6).hex())
        self._record_call(call)
        failed = True
        try:
            yield
            failed = False
        finally:
            self._record_call(replace(call, kind=POST, failed=failed))

    def _record_call(self, event: Event) -> None:
        step = self._open().step(event, hook_files)
        if step.can_write:
            self._record(replace(event, call=step.about))

    def evaluate(self, tool: str, arguments: Mapping[str, Any]) -> Verdict:
        """What the guard's rules say about a call. Acting on it is up to you."""
        weighing = self._open().weigh(ToolCall(tool, dict(arguments), self._cwd), _AGENT, hook_files)
        if weighing.problems:
            warnings.warn(" ".join(weighing.problems), stacklevel=2)
        return weighing.verdict

    def save(self, label: str = "") -> str:
        """Take a checkpoint now, and return its id."""
        self._open().project.settings.require_valid()
        return self._record(Event(SAVE, label=label))

    def undo(
        self,
        *paths: str | os.PathLike[str],
        turn: str = "",
        step: bool | str = False,
        everything: bool = False,
        force: bool = False,
        dry_run: bool = False,
    ) -> Restored:
        """As `takeback undo`. Where that would exit with 3, this raises DecisionNeeded."""
        call = None if step is False else "" if step is True else step
        request = Request(UNDO, tuple(map(self._path, paths)), turn=turn, step=call, everything=everything)
        return self._restore(request, force, dry_run)

    def redo(self, *, force: bool = False, dry_run: bool = False) -> Restored:
        return self._restore(Request(REDO), force, dry_run)

    def _path(self, path: str | os.PathLike[str]) -> str:
        return self._open().project.relative(os.fspath(path), self._cwd)

    def _restore(self, request: Request, force: bool, dry_run: bool) -> Restored:
        try:
            outcome = self._open().plan(request) if dry_run else self._open().restore(request, force=force)
        except NothingToUndo as error:
            raise explained(error, AT_THE_ROOT) from None
        if outcome.decisions and not force:
            message = " ".join(question(one, AT_THE_ROOT).message for one in outcome.decisions)
            raise DecisionNeeded(message, "Pass force=True to go ahead.")
        files = tuple(action.path for action in outcome.succeeding() if not action.is_folder)
        told = tuple(show.notes(outcome, AT_THE_ROOT))
        return Restored(
            outcome.id, outcome.record.label, files, told, show.not_restored(outcome), outcome.applied
        )

    def log(
        self, count: int = 20, path: str | os.PathLike[str] | None = None, *, steps: bool = False
    ) -> list[LogEntry]:
        """Newest first. With `steps`, each turn is followed by its tool calls."""
        try:
            rows = self._open().read().log(count, False, steps, None if path is None else self._path(path))
        except NoCheckpoints:
            return []
        return [
            LogEntry(one.id, one.kind, one.time, one.agent, one.label, tuple(one.files), one.undone)
            for row in rows
            for one in [row, *(row.steps if steps else ())]
        ]
