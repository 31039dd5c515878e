"""The Python API, for people who write their own agent loop. It runs the same code as the commands."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from .basics.errors import DecisionNeeded, TakebackError
from .calls.call import ToolCall
from .guard.policy import Verdict, weigh
from .guard.steps import Step
from .history.checkpoint import END, POST, PRE, PROMPT, SAVE
from .history.sessions import Event
from .history.timeline import REDO, UNDO
from .project.project import Project as _Project
from .project.project import locate
from .workspace import read, restore
from .workspace.planning import Request
from .workspace.record import record
from .workspace.view import View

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
        project = locate(self._cwd)
        if not os.path.isdir(self._cwd) and not project.store.exists():
            raise TakebackError(f"{self._cwd} is not a folder.", "Create it first.")
        self._root = project.root
        self._session = ""

    @property
    def root(self) -> str:
        return self._root

    def _open(self) -> _Project:
        return _Project(self._root)  # afresh each time: settings change, and so do the store's packs

    def _record(self, event: Event) -> str:
        event.agent, event.session = "" if event.kind == SAVE else _AGENT, self._session
        event.steps = False  # the caller says where the turn begins and ends, so all of it is the turn's
        checkpoint = record(self._open(), event).checkpoint
        assert checkpoint
        return checkpoint.id

    @contextmanager
    def turn(self, label: str = "") -> Iterator[None]:
        """Everything that changes inside is one turn, also when the block raises."""
        if self._session:
            raise TakebackError("A turn is already running on this Project.", "Turns cannot be nested.")
        self._open().settings.require_valid()
        self._session = f"api-{os.urandom(4).hex()}"
        try:
            self._record(Event(PROMPT, label=label))
            try:
                yield
            finally:
                self._record(Event(END))
        finally:
            self._session = ""

    @contextmanager
    def step(self, tool: str, arguments: Mapping[str, Any]) -> Iterator[None]:
        """One tool call of the running turn. It records, and never refuses: see `evaluate`."""
        if not self._session:
            raise TakebackError("A step needs a turn.", "Use it inside `with project.turn(...)`.")
        call = {"tool": tool, "arguments": dict(arguments), "cwd": self._cwd, "call_id": os.urandom(6).hex()}
        self._record_call(Event(PRE, agent=_AGENT, **call))
        failed = True
        try:
            yield
            failed = False
        finally:
            self._record_call(Event(POST, failed=failed, **call))

    def _record_call(self, event: Event) -> None:
        if Step(self._open(), event, guarded=False, can_ask=False).call.can_write:
            self._record(event)

    def evaluate(self, tool: str, arguments: Mapping[str, Any]) -> Verdict:
        """What the guard's rules say about a call. Acting on it is up to you."""
        weighing = weigh(self._open(), ToolCall(tool, dict(arguments), self._cwd), _AGENT)
        if weighing.problems:
            import warnings

            warnings.warn(" ".join(weighing.problems), stacklevel=2)
        return weighing.verdict

    def save(self, label: str = "") -> str:
        """Take a checkpoint now, and return its id."""
        self._open().settings.require_valid()
        return self._record(Event(SAVE, label=label))

    def undo(
        self,
        *paths: str | os.PathLike[str],
        turn: str = "",
        step: bool | str = False,
        force: bool = False,
        dry_run: bool = False,
    ) -> Restored:
        """As `takeback undo`. Where that would exit with 3, this raises DecisionNeeded."""
        call = None if step is False else "" if step is True else step
        return self._restore(Request(UNDO, self._paths(paths), turn, call, force=force), dry_run)

    def redo(self, *, force: bool = False, dry_run: bool = False) -> Restored:
        return self._restore(Request(REDO, force=force), dry_run)

    def _paths(self, paths: Sequence[str | os.PathLike[str]]) -> list[str]:
        return [self._open().relative(os.fspath(path), self._cwd) for path in paths]

    def _restore(self, request: Request, dry_run: bool) -> Restored:
        outcome = (restore.preview if dry_run else restore.restore)(self._open(), request)
        if outcome.decisions and not request.force:
            raise DecisionNeeded(
                " ".join(one.message for one in outcome.decisions), "Pass force=True to go ahead."
            )
        files = tuple(action.path for action in outcome.succeeding() if not action.is_folder)
        return Restored(
            outcome.id, outcome.label, files, tuple(outcome.notes), outcome.not_restored(), outcome.applied
        )

    def log(
        self, count: int = 20, path: str | os.PathLike[str] | None = None, *, steps: bool = False
    ) -> list[LogEntry]:
        """Newest first. With `steps`, each turn is followed by its tool calls."""
        project = self._open()
        if project.store.tip() is None:
            return []
        rows = read.log(
            View(project), count, steps=steps, path=None if path is None else self._paths([path])[0]
        )
        return [
            LogEntry(one.id, one.kind, one.time, one.agent, one.label, tuple(one.files), one.undone)
            for row in rows
            for one in [row, *(row.steps if steps else ())]
        ]
