"""resume: the conversation as it was before a turn."""

import os
import shlex
import shutil
import signal
import subprocess
from typing import Annotated

import typer

from ..agents import resume as clients
from ..agents.registry import calling_sessions
from ..basics import words
from ..basics.errors import TakebackError
from ..browse.read import Reader
from ..cli import terminal
from ..cli.options import DryRun, Folder, Json, complete_id, place_of, project_for
from ..restore.conversations import conversation_of, later_turns, turn_to_resume
from ..restore.which.choose import Selection
from ..wording.notes import turn_title

_HELP = "A turn. By default the one that was last taken back."
_TURN = typer.Argument(metavar="[ID]", help=_HELP, autocompletion=complete_id)


def resume(
    given: Annotated[str, _TURN] = "",
    dry_run: DryRun = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Start a new session of Claude Code or Codex, whose conversation ends just before a turn.

    The original session stays as it is, and so do your files.
    """
    project = project_for(folder)
    history, place = Reader(project).history, place_of(project, folder)
    turn = turn_to_resume(history, given)
    conversation = conversation_of(history, turn)
    if why := clients.obstacle(conversation):
        raise TakebackError(why, "Nothing was changed.")
    fork = None if dry_run else clients.fork(conversation, project.root)
    command = _to_open(fork) if fork else None
    if as_json:
        terminal.emit(
            {"agent": turn.agent, "session": fork and fork.session, "command": command, "id": turn.name}
        )
        return
    terminal.say(
        f"{'Made' if fork else 'Would make'} a new session that ends just before {turn_title(turn)}."
    )
    if later := later_turns(history, turn):
        terminal.note(f"It also lacks {words.count(len(later), 'later turn')} of that conversation.")
    if any(Selection().live_of(history, span, turn) for span in history.spans_of(turn)):
        undo = place.command("undo", "--turn", turn.name)
        terminal.note(f"The files still have changes of that turn. To take them back: {undo}")
    if fork:
        terminal.say(f"  To open it: {command}")
    if fork and terminal.can_ask() and not calling_sessions():
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the agent
        program = shutil.which(fork.command[0])
        raise typer.Exit(subprocess.call(fork.command, executable=program, cwd=fork.folder))


def _to_open(fork: clients.Fork) -> str:
    try:
        is_there = os.path.samefile(fork.folder, ".")
    except OSError:
        is_there = False
    return ("" if is_there else f"cd {words.quoted(fork.folder)} && ") + shlex.join(fork.command)
