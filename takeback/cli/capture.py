"""save, run and watch: checkpoints without hooks."""

import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import Annotated

import typer

from ..agents.hook import RUN_VARIABLE
from ..agents.registry import calling_sessions
from ..basics import progress, words
from ..basics.errors import TakebackError, UsageError
from ..browse.health import left_out
from ..model import entries as e
from ..model.events import Event, Prompt, Save, Sender, Stop
from ..model.records import WATCH, Checkpoint
from ..model.trouble import Trouble
from ..project import Project
from ..recording.record import record
from ..system import host
from ..wording.notes import note
from . import terminal
from .children import ENDING_SIGNALS, catch_signals, find_program
from .options import Folder, Json, project_for, working_folder

Words = Annotated[list[str] | None, typer.Argument(metavar="[WORDS]...", help="A name for it.")]
Command = Annotated[list[str], typer.Argument(metavar="-- COMMAND...")]


def _existing(folder: str | None) -> Project:
    project = project_for(folder, strict=True)
    if not os.path.isdir(root := project.root):
        raise TakebackError(f"{root} is gone.", f"`takeback -C {words.quoted(root)}` brings it back.")
    return project


def _record(project: Project, event: Event) -> Checkpoint:
    result = record(project, event)
    if result.set_aside:
        terminal.warn(note(Trouble("set aside", result.set_aside)))
    for path in result.misread:
        terminal.warn(note(Trouble("misread", path)))
    return result.checkpoint


def _callers(project: Project) -> dict[str, bool]:
    """The known sessions that this command comes from, oldest first, and whether each is in a turn."""
    tip, callers = project.store.readable_tip(), calling_sessions()
    return {key: session.open for key, session in tip.sessions.items() if key in callers} if tip else {}


def save(name: Words = None, as_json: Json = False, folder: Folder = None) -> None:
    """Take a named checkpoint now. `takeback` then takes back whatever changes after it."""
    project = _existing(folder)
    session = next(reversed(_callers(project)), "")
    saved = _record(project, Save(Sender(session=session), label=" ".join(name or ())))
    skipped = left_out(project, saved)
    if as_json:
        terminal.emit({"id": saved.id, "label": saved.label, "project": saved.root, "skipped": skipped})
        return
    label = f' "{words.short(saved.label)}"' if saved.label else ""
    terminal.say(f"Saved {terminal.paint(saved.id, 'yellow')}{label}")
    if large := skipped.get(e.TOO_LARGE):
        has_copies = project.settings.wants_copies()
        kept = "Kept only as a rescue copy, if there is room" if has_copies else "Not saved"
        terminal.note(f"{kept}, being {words.WHY[e.TOO_LARGE]}: {words.listed(large)}")
    for why in skipped.keys() & {e.TOO_DEEP, e.UNREADABLE, e.SPECIAL, e.RESERVED, e.CLOUD}:
        terminal.note(f"Not saved, being {words.WHY[why]}: {words.listed(skipped[why])}")


def run(command: Command, folder: Folder = None) -> None:
    """Run any command as one turn. Its terminal, signals and exit code pass through."""
    project, cwd = _existing(folder), working_folder(folder)
    program = find_program(command[0], cwd)
    if program is None:
        terminal.complain(f"{command[0]}: no such command.", "For shell syntax: takeback run -- sh -c '...'")
        raise typer.Exit(127)
    by = Sender("run", f"run-{os.urandom(4).hex()}", within=os.environ.get(RUN_VARIABLE, ""))
    inside = any(_callers(project).values())  # then the command is simply part of the agent's turn
    turn = "" if inside else _record(project, Prompt(by, label=shlex.join(command))).id
    terminal.clear_progress()
    try:
        code = _wait_for(program, command, cwd, {**os.environ, RUN_VARIABLE: turn})
    finally:
        try:
            if turn:
                _record(project, Stop(by))
        except (OSError, TakebackError) as error:
            terminal.warn(f"The checkpoint after it failed: {error}. `takeback` can still take it back.")
    if code < 0:  # die the way the command did, so that a calling shell sees it
        with suppress(OSError, ValueError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    raise typer.Exit(code if code >= 0 else 128 - code)


def _wait_for(program: str, command: list[str], cwd: str, environment: dict[str, str]) -> int:
    children: list[subprocess.Popen[bytes]] = []
    early: list[int] = []

    def pass_on(number: int, _: object) -> None:
        from_keyboard = signal.Signals(number).name in ("SIGINT", "SIGQUIT", "SIGBREAK")
        if not children:
            early.append(number)
        elif not (from_keyboard and host.keyboard_reaches_children()):
            children[0].send_signal(number)

    catch_signals((*ENDING_SIGNALS, "SIGUSR1", "SIGUSR2"), pass_on)
    children.append(subprocess.Popen(command, executable=program, cwd=cwd, env=environment, close_fds=False))
    for number in early:
        children[0].send_signal(number)
    return children[0].wait()


def watch(
    quiet_for: Annotated[str, typer.Option(metavar="SECONDS", help="How long files must rest.")] = "1.5",
    poll: Annotated[bool, typer.Option("--poll", help="Look on a timer, where no file events come.")] = False,
    folder: Folder = None,
) -> None:
    """Take a checkpoint after each burst of changes, for tools that have no hooks.

    It cannot see who wrote a file, so every burst is a turn, your own edits included.
    """
    try:
        seconds = float(quiet_for.removesuffix("s"))
    except ValueError:
        seconds = 0
    if not 0 < seconds <= 3600:
        raise UsageError(f"--quiet-for takes seconds, above 0 and up to 3600, not {quiet_for}.")
    from ..recording.watch import Watcher

    watcher = Watcher(_existing(folder), seconds, poll)

    def stop(*_: object) -> None:
        watcher.stopping = True

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and (name != "SIGHUP" or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN):
            signal.signal(getattr(signal, name), stop)
    for report in watcher.run():
        progress.listeners.clear()
        with suppress(OSError):  # with the terminal gone, saving still matters
            if isinstance(report, Trouble):
                terminal.note(note(report), sys.stdout)
                continue
            saved, what = report.checkpoint, words.listed(report.paths, 4)
            if saved.kind == WATCH:
                what = f"watching {words.plain(saved.root)}{' by polling' if poll else ''}; Ctrl-C stops"
            elif saved.label:
                what += f'  "{words.short(saved.label)}"'
            terminal.say(f"{time.strftime('%H:%M:%S')}  {terminal.paint(saved.id, 'yellow')}  {what}")
