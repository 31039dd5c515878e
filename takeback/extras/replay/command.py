"""The `export` command."""

import os
from typing import Annotated

import typer

from ...basics import words
from ...basics.errors import TakebackError, UsageError
from ...browse.read import Reader
from ...cli import terminal
from ...cli.history import Range
from ...cli.options import DryRun, Folder, project_for, working_folder
from . import page

_COMMANDS = typer.Option("--commands", help="With each call's arguments, which may hold secrets.")


def export(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A page (.html), or data (.json).")],
    ids: Range = None,
    commands: Annotated[bool, _COMMANDS] = False,
    dry_run: DryRun = False,
    force: Annotated[bool, typer.Option("--force", help="Overwrite a file that is no export.")] = False,
    folder: Folder = None,
) -> None:
    """Write one self-contained page that replays the turns, from FROM to TO. Ignored files are left out."""
    if not file.lower().endswith((".html", ".htm", ".json")) or len(ids or ()) > 2:
        message = "export takes a name ending in .html or .json, and at most two ids."
        raise UsageError(message, "For example: takeback export replay.html")
    path = os.path.join(working_folder(folder), os.path.expanduser(file))
    if os.path.lexists(path) and not force and not page.is_export(path):
        raise TakebackError(
            f"{file} exists, and is no earlier export.", "Choose another name, or add --force."
        )
    data = page.collect(Reader(project_for(folder)), *(ids or ()), commands=commands)
    if not dry_run:
        page.write(data, path)
    what = f"{words.count(len(data['turns']), 'turn')} to {words.plain(file)}"
    holds = "prompts, code and commands" if commands else "prompts and code"
    terminal.say(f"{'Would write' if dry_run else 'Wrote'} {what}. It holds your {holds}.")
