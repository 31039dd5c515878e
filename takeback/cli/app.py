"""Picks the command, and turns errors into messages."""

import errno
import gc
import importlib
import os
import sys
from contextlib import suppress
from itertools import pairwise
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from .. import __version__
from ..basics import progress
from ..basics.errors import TakebackError
from ..restore.which.choose import looks_like_id
from ..system import process
from ..wording.commands import COMMANDS
from ..wording.place import Place
from . import terminal

HELP = """\
takeback: Ctrl+Z for coding agents

Take something back
  takeback [PATH...]  the newest turn, or these files of it; your edits stay
  undo ID             one older turn        undo --since ID   it and later ones
  undo -p             hunk by hunk          undo --step [ID]  one tool call
  recover [NAME...]   a deleted file        resume [ID]       the conversation
  redo                reverse a restore     to ID [PATH...]   exactly as it was
Look
  log [N] [PATH]      the turns             ui                browse and pick
  show ID [PATH]      a turn, or a file     diff [FROM [TO]]  what changed
  bisect -- COMMAND   which turn broke it   blame FILE        who wrote a line
  export FILE         a replay page         fork ID DIR       a copy elsewhere
Get protected
  init [AGENT...]     set up your agents    status            am I protected?
  save [WORDS...]     a checkpoint now      watch             for any other tool
  run -- COMMAND      a command as a turn   demo              see it work
Look after it
  projects, prune     disk use              forget PATH       erase every copy
  policy, audit       the guard             completion        for your shell

-n previews, --json is for programs, -C DIR picks a folder, -v is the version.
`takeback COMMAND -h` explains one command.
"""

_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


class Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        found = getattr(importlib.import_module(f"takeback.{COMMANDS[cmd_name]}"), cmd_name)
        if not isinstance(found, typer.Typer):
            function, found = found, typer.Typer(add_completion=False, rich_markup_mode=None)
            only_leading_options = {"allow_interspersed_args": cmd_name != "run"}
            found.command(cmd_name, context_settings=only_leading_options)(function)
        return typer.main.get_command(found)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        formatter.write(HELP)


def normalise(arguments: list[str]) -> list[str]:
    """Put the command first (`undo` if there is none), and spell out what the parser cannot express."""
    position = 0
    while position < len(arguments) and arguments[position].startswith("-") and arguments[position] != "--":
        position += 2 if arguments[position] in ("-C", "--turn", "--since", "--except") else 1
    leading, word = arguments[:position], "".join(arguments[position : position + 1])
    if word == "help":
        return [*arguments[position + 1 : position + 2], "--help"]
    if word not in COMMANDS:
        command, rest = "undo", arguments
        if {"-h", "--help"} & set(leading):
            return ["--help"]
    elif word == "policy":
        command, rest = word, [*arguments[position + 1 : position + 2], *leading, *arguments[position + 2 :]]
    else:
        command, rest = word, [*leading, *arguments[position + 1 :]]
    end = rest.index("--") if "--" in rest else len(rest)
    if option := {"diff": "--path", "bisect": "--word"}.get(command):
        rest = rest[:end] + [f"{option}={word}" for word in rest[end + 1 :]]
    if command == "undo" and "--step" in rest[:end]:  # its value is optional
        at = rest.index("--step")
        value = "".join(rest[at + 1 : at + 2])
        if not looks_like_id(value) or (len(value) < 4 and value != "now"):
            rest = [*rest[:at], "--step=", *rest[at + 1 :]]
    return [command, *rest]


def main() -> NoReturn:
    arguments = sys.argv[1:]
    terminal.set_up()
    code: object = 0
    try:
        _run(arguments)
    except SystemExit as stop:
        code = stop.code
    except KeyboardInterrupt:
        code = 130
    except Exception as error:
        code = _report(_explained(error), arguments)
    terminal.clear_progress()
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError as error:
            terminal.lost_output.append(error)
    if not code and terminal.lost_output and terminal.lost_output[0].errno != errno.EPIPE:
        terminal.complain(f"The output could not be written: {terminal.lost_output[0].strerror}.")
        code = 1 if _only_looks(normalise(arguments)) else 0
    process.leave(code if isinstance(code, int) else 0)


def _only_looks(arguments: list[str]) -> bool:
    looking = ("log", "ls", "diff", "show", "blame", "status", "projects", "audit", "completion", "--help")
    return arguments[0] in looking or not {"-n", "--dry-run"}.isdisjoint(arguments)


def _run(arguments: list[str]) -> None:
    if "_TAKEBACK_COMPLETE" in os.environ:
        from typer._completion_classes import completion_init

        completion_init()
    elif (arguments[2:] if arguments[:1] == ["-C"] else arguments) in (["-v"], ["--version"]):
        terminal.say(f"takeback {__version__}")
        return
    arguments = normalise(arguments)
    if arguments[0] not in ("undo", "redo", "to", "log", "ls", "diff", "show", "recover", "blame"):
        gc.enable()
    progress.listeners.append(terminal.show_progress)
    group = Commands(name="takeback", rich_markup_mode=None, context_settings=_SETTINGS)
    group.main(arguments, prog_name="takeback", windows_expand_args=False)


def _explained(error: Exception) -> TakebackError:
    if isinstance(error, TakebackError):
        return error
    if isinstance(error, OSError) and error.errno:
        where = f" ({os.fsdecode(error.filename)})" if isinstance(error.filename, str | bytes) else ""
        hints = {
            errno.ENOSPC: "Nothing was lost. Free some space, as `takeback prune` does, and try again.",
            errno.EROFS: terminal.sandbox_hint(),
            errno.EACCES: "Check that folder's owner and permissions, and try again.",
        }
        return TakebackError(f"{error.strerror}{where}.", hints.get(error.errno, "Correct it and try again."))
    import tempfile
    import traceback

    hint = "Please report it."
    with suppress(OSError), tempfile.NamedTemporaryFile("w", prefix="takeback-bug-", delete=False) as log:
        traceback.print_exception(error, file=log)
        hint = f"Please report it, with {log.name}."
    return TakebackError(f"You have hit a bug: {type(error).__name__}: {error}", hint)


def _report(error: TakebackError, arguments: list[str]) -> int:
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    folders = [value for option, value in pairwise(options) if option == "-C"]
    hint = Place(folder=os.path.expanduser("".join(folders[-1:]))).adapt(error.hint)
    terminal.complain(error.message, hint)
    if "--json" in options:
        terminal.emit({"error": error.message, "hint": hint})
    return error.exit_code
