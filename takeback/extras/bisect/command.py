"""bisect: which turn made this command fail?"""

import os
import signal
import subprocess
import sys
import tempfile
from typing import Annotated

import typer

from ...agents.registry import calling_sessions
from ...basics import words
from ...basics.errors import StoreIsReadOnly, TakebackError, UsageError
from ...cli import terminal
from ...cli.children import ENDING_SIGNALS, catch_signals, find_program
from ...cli.options import Folder, Json, complete_id, place_of, project_for, working_folder
from ...cli.present import extent, row_json
from ...cli.terminal import paint
from ...history.rows import Row
from ...restore.plan import Outcome
from ...system import host
from ...wording import outcome as show
from ...wording.place import Place
from . import wording
from .run import Bisection
from .search import Point, Result

_GOOD_HELP = "A checkpoint at which it passed. Without one, it searches backwards from now."
_GOOD = typer.Argument(metavar="[GOOD] -- COMMAND...", help=_GOOD_HELP, autocompletion=complete_id)
_FORCE = typer.Option("--force", help="Start although another session's turn seems to be running.")
_SKIP, _TAIL_LINES, _TAIL_BYTES = 125, 12, 4000
_COLOURS = {"passes": "green", "fails": "red", "skipped": "yellow"}


class Stopped(Exception):
    """By a signal."""


class Runner:
    """Runs the command at each point. A signal ends that, and never the putting back of the files."""

    def __init__(self, command: list[str], folder: str) -> None:
        self._command, self._folder = command, folder
        self._child: subprocess.Popen[bytes] | None = None
        self.signals: list[int] = []
        self.last_failure: list[str] = []  # the end of its output

    def catch_signals(self) -> None:
        catch_signals(ENDING_SIGNALS, self._on_signal)

    def _on_signal(self, number: int, _: object) -> None:
        has_it_too = number == signal.SIGINT and host.keyboard_reaches_children()
        if self._child and self.signals:
            self._child.kill()
        elif self._child and not has_it_too:
            self._child.terminate()
        self.signals.append(number)

    def program(self) -> str | None:
        return find_program(self._command[0], self._folder)

    def __call__(self, point: Point) -> Result:
        program = self.program() if os.path.isdir(self._folder) else None
        code, tail = self._run(program) if program and not self.signals else (_SKIP, [])
        if self.signals:
            raise Stopped
        result: Result = "passes" if code == 0 else "skipped" if code == _SKIP else "fails"
        self.last_failure = tail if result == "fails" else self.last_failure
        verdict = paint(result.ljust(7), _COLOURS[result], sys.stderr)
        why = "" if program else f", where there is no {words.plain(self._command[0])}"
        terminal.say(f"  {verdict} {wording.when(point)}{why}", stream=sys.stderr)
        return result

    def _run(self, program: str) -> tuple[int, list[str]]:
        with tempfile.TemporaryFile() as output:  # a pipe would be held open by whatever it leaves running
            self._child = subprocess.Popen(
                self._command,
                executable=program,
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            if self.signals:  # it came while the command was starting
                self._child.terminate()
            code = self._child.wait()
            output.seek(max(os.fstat(output.fileno()).st_size - _TAIL_BYTES, 0))
            return code, output.read(_TAIL_BYTES).decode(errors="replace").splitlines()[-_TAIL_LINES:]


def bisect(
    good: Annotated[list[str] | None, _GOOD] = None,
    command: Annotated[list[str] | None, typer.Option("--word", hidden=True)] = None,
    force: Annotated[bool, _FORCE] = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Find the turn after which a command fails. Exit code 0 is a pass, and 125 skips that state.

    It tries older versions of the files in the project itself, and puts yours back at the end.
    """
    if not command or len(good or ()) > 1:
        raise UsageError("bisect takes a command, after `--`.", "For example: takeback bisect -- pytest -x")
    project, runner = project_for(folder), Runner(command, working_folder(folder))
    place = place_of(project, folder)
    if not runner.program():
        hint = "For shell syntax: takeback bisect -- sh -c '...'"
        raise TakebackError(f"{command[0]}: no such command.", hint)
    bisection = Bisection(project, calling_sessions(), working_folder(folder))
    runner.catch_signals()
    try:
        with bisection:
            found = bisection.run(runner, "".join(good or ()), force)
    except StoreIsReadOnly as error:
        raise StoreIsReadOnly(error.message, terminal.sandbox_hint()) from None
    except Stopped:
        terminal.complain("Stopped.")
        raise typer.Exit(128 + runner.signals[0]) from None
    finally:
        _report_way_back(bisection.way_back, place)
    if runner.last_failure:
        lines = [f"  │ {words.plain(line.expandtabs(4))}" for line in runner.last_failure]
        terminal.say(
            "The command's last lines, at the oldest state where it fails:", *lines, stream=sys.stderr
        )
    row = wording.culprit(found)
    terminal.emit(row_json(row, steps=False)) if as_json else terminal.say(*_verdict(row, place))


def _report_way_back(outcome: Outcome | None, place: Place) -> None:
    if outcome:
        for text in show.notes(outcome, place):
            terminal.warn(text)
        terminal.say("Your files are back.", stream=sys.stderr)


def _verdict(row: Row, place: Place) -> list[str]:
    facts = " · ".join(filter(None, [row.agent, words.age(row.time), extent(row)]))
    lines = [paint(f'It fails since "{words.short(row.label)}"', "bold") + f" · {facts}"]
    lines.append(f"  To see it: {place.command('show', row.id)}")
    return lines if row.undone else [*lines, f"  To take it back: {place.command('undo', '--turn', row.id)}"]
