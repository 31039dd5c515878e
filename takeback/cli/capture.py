"""save, run and watch: checkpoints without hooks."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import Annotated

import typer

from .. import system
from ..agents.base import calling_sessions
from ..agents.hook import RUN_VARIABLE
from ..basics import progress, words
from ..basics.errors import TakebackError, UsageError
from ..history import entries as e
from ..history.checkpoint import END, PROMPT, SAVE, WATCH
from ..history.sessions import Event
from ..project.project import Project, readable_tip
from ..workspace.health import left_out
from ..workspace.record import record
from . import terminal
from .options import Folder, Json, open_project, working_folder


def _existing_project(folder: str | None) -> Project:
    project = open_project(folder, strict=True)
    if not os.path.isdir(project.root):
        raise TakebackError(
            f"{project.root} is gone.", f"`takeback -C {words.quoted(project.root)}` brings it back."
        )
    return project


def _record(project: Project, event: Event) -> str:
    result = record(project, event)
    if result.set_aside:
        terminal.warn(f"The store was damaged, and is set aside as {result.set_aside}. A new one has begun.")
    assert result.checkpoint
    return result.checkpoint.id


def save(
    name: Annotated[list[str] | None, typer.Argument(metavar="[WORDS]...", help="A name for it.")] = None,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Take a named checkpoint now. `takeback` then takes back whatever changes after it."""
    project = _existing_project(folder)
    tip, callers = readable_tip(project.store), calling_sessions()
    session = next((key for key in reversed(tip.sessions if tip else {}) if key in callers), "")
    event = Event(SAVE, label=" ".join(name or ()), session=session)
    saved = _record(project, event)
    skipped = left_out(project)
    if as_json:
        terminal.emit({"id": saved, "label": event.label, "project": project.root, "skipped": skipped})
        return
    terminal.say(
        f"Saved {terminal.paint(saved, 'yellow')}" + f' "{words.short(event.label)}"' * bool(event.label)
    )
    for why in skipped.keys() & {e.TOO_LARGE, e.TOO_DEEP, e.UNREADABLE, e.SPECIAL, e.RESERVED}:
        terminal.note(f"Not saved, being {words.WHY[why]}: {words.listed(skipped[why])}")


def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")], folder: Folder = None
) -> None:
    """Run any command as one turn. Its terminal, signals and exit code pass through."""
    project, cwd = _existing_project(folder), working_folder(folder)
    program = shutil.which(os.path.join(cwd, command[0]) if os.path.dirname(command[0]) else command[0])
    if program is None:
        terminal.complain(f"{command[0]}: no such command.", "For shell syntax: takeback run -- sh -c '...'")
        raise typer.Exit(127)
    tip = readable_tip(project.store)
    # Inside an agent's turn, the command is simply part of that turn.
    inside = tip and any(tip.sessions.get(key, {}).get("open") for key in calling_sessions())
    who = {
        "agent": "run",
        "session": f"run-{os.urandom(4).hex()}",
        "within": os.environ.get(RUN_VARIABLE, ""),
    }
    turn = "" if inside else _record(project, Event(PROMPT, label=shlex.join(command), **who))
    terminal.clear_progress()
    try:
        code = _wait_for(program, command, cwd, {**os.environ, RUN_VARIABLE: turn})
    finally:
        try:
            if turn:
                _record(project, Event(END, **who))
        except (OSError, TakebackError) as error:
            terminal.warn(
                f"The checkpoint after the command failed: {error}. `takeback` can still take it back."
            )
    if code < 0:  # die the way the command did, so that a calling shell sees it
        with suppress(OSError, ValueError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    raise typer.Exit(code if code >= 0 else 128 - code)


def _wait_for(program: str, command: list[str], cwd: str, environment: dict[str, str]) -> int:
    children: list[subprocess.Popen[bytes]] = []
    early: list[int] = []

    def pass_on(number: int, _: object) -> None:
        if not children:
            early.append(number)
        elif (
            signal.Signals(number).name not in ("SIGINT", "SIGQUIT", "SIGBREAK")
            or not system.keyboard_reaches_children()
        ):
            children[0].send_signal(number)

    for name in ("SIGINT", "SIGQUIT", "SIGBREAK", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), pass_on)
    children.append(subprocess.Popen(command, executable=program, cwd=cwd, env=environment, close_fds=False))
    for number in early:
        children[0].send_signal(number)
    return children[0].wait()


def watch(
    quiet_for: Annotated[
        str, typer.Option(metavar="SECONDS", help="How long files must rest before a checkpoint.")
    ] = "1.5",
    poll: Annotated[
        bool, typer.Option("--poll", help="Look on a timer, where file events do not arrive.")
    ] = False,
    folder: Folder = None,
) -> None:
    """Take a checkpoint after each burst of changes, for tools that have no hooks.

    It cannot see who wrote a file, so every burst is a turn, your own edits included.
    """
    from ..workspace.watch import Watcher

    try:
        seconds = float(quiet_for.removesuffix("s"))
    except ValueError:
        seconds = 0
    if not 0 < seconds <= 3600:
        raise UsageError(f"--quiet-for takes seconds, above 0 and up to 3600, not {quiet_for}.")
    watcher = Watcher(_existing_project(folder), seconds, poll)

    def stop(*_: object) -> None:
        watcher.stopping = True

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and (name != "SIGHUP" or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN):
            signal.signal(getattr(signal, name), stop)
    for report in watcher.run():
        progress.listeners.clear()
        with suppress(OSError):  # with the terminal gone, saving still matters
            if not (saved := report.checkpoint):
                terminal.note(report.message, sys.stdout)
                continue
            what = f"watching {words.plain(saved.root)}{' by polling' * poll}; Ctrl-C stops"
            if saved.kind != WATCH:
                what = words.listed(report.paths, 4) + (
                    f'  "{words.short(saved.label)}"' if saved.label else ""
                )
            terminal.say(f"{time.strftime('%H:%M:%S')}  {terminal.paint(saved.id, 'yellow')}  {what}")
