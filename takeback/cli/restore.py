"""undo, redo and to."""

import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from ..agents.base import calling_sessions
from ..basics import words
from ..basics.errors import DamagedStore, TakebackError, UsageError
from ..history.timeline import REDO, TO, UNDO
from ..project.project import Project
from ..wording import outcome as show
from ..workspace import restore as action
from ..workspace.planning import NothingToUndo, Outcome, Request
from ..workspace.restore import StoreIsReadOnly
from . import terminal
from .options import (
    DryRun,
    Folder,
    Force,
    Id,
    Json,
    Paths,
    complete_id,
    open_project,
    project_paths,
    working_folder,
)


def undo(
    paths: Paths = None,
    turn: Annotated[
        str | None,
        typer.Option(metavar="ID", help="One older turn; later ones stay.", autocompletion=complete_id),
    ] = None,
    step: Annotated[
        str | None, typer.Option(metavar="[ID]", help="One tool call, by default the newest.")
    ] = None,
    compensate: Annotated[
        bool,
        typer.Option(
            "--compensate", help="Run the commands that your rules name to offset the turn's calls."
        ),
    ] = False,
    dry_run: DryRun = False,
    force: Force = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Take back the newest turn that is still in effect, and keep your later edits.

    Run it again to go further back. `takeback` alone does the same.
    """
    if turn == "" or (turn and step is not None):
        raise UsageError("Give either --turn ID or --step.", "`takeback log` lists the ids.")
    try:
        project = open_project(folder)
        request = Request(UNDO, project_paths(project, folder, paths), turn or "", step, force=force)
        again = [
            "takeback",
            *(["undo", "--turn", turn] if turn else []),
            *(["undo", "--step", step] if step is not None else []),
        ]
        _carry_out(
            project, request, [*again, *map(words.quoted, paths or ())], folder, dry_run, as_json, compensate
        )
    except TakebackError as error:
        if paths and not os.path.lexists(os.path.join(working_folder(folder), paths[0])):
            _suggest_command(paths[0], error)
        raise


def redo(dry_run: DryRun = False, force: Force = False, as_json: Json = False, folder: Folder = None) -> None:
    """Reverse the newest undo or `to`, and keep the edits made since. Run it again to go further."""
    _carry_out(
        open_project(folder), Request(REDO, force=force), ["takeback", "redo"], folder, dry_run, as_json
    )


def to(
    target: Id,
    paths: Paths = None,
    dry_run: DryRun = False,
    force: Force = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Make the project, or these paths, exactly as they were at a checkpoint.

    Your later edits go too. `takeback redo` brings them back.
    """
    project = open_project(folder)
    request = Request(TO, project_paths(project, folder, paths), target=target, force=force)
    _carry_out(
        project,
        request,
        ["takeback", "to", *map(words.quoted, [target, *(paths or ())])],
        folder,
        dry_run,
        as_json,
    )


def _suggest_command(word: str, error: TakebackError) -> None:
    import difflib

    from .app import COMMANDS

    aliases = {
        "list": "log",
        "history": "log",
        "restore": "to",
        "revert": "undo",
        "install": "init",
        "setup": "init",
        "gc": "prune",
    }
    close = [aliases[word]] if word in aliases else difflib.get_close_matches(word, COMMANDS, 1)
    knows_the_path = "\n" in error.message and isinstance(error, NothingToUndo)
    if (
        word.isalpha()
        and close
        and not knows_the_path
        and not isinstance(error, StoreIsReadOnly | DamagedStore)
    ):
        raise UsageError(
            f"`{word}` is neither a command nor a file that a turn changed.",
            f"Did you mean `takeback {close[0]}`?",
        ) from None
    if 7 <= len(word) <= 9 and not word.strip("0123456789abcdef^"):
        error.hint = f"If that is an id: `takeback undo --turn {word}`, or `takeback to {word}`."


def _carry_out(
    project: Project,
    request: Request,
    again: list[str],
    folder: str | None,
    dry_run: bool,
    as_json: bool,
    compensate: bool = False,
) -> None:
    request.callers = calling_sessions()
    there = f" -C {words.quoted(folder)}" if folder else ""
    # An agent must not answer for the user.
    interactive = terminal.can_ask() and not as_json and not request.callers
    try:
        outcome = action.preview(project, request) if dry_run else action.restore(project, request)
        while interactive and not dry_run and not outcome.applied:
            _print(outcome, terminal.say, "")
            if not terminal.confirm("Go ahead?"):
                terminal.say("Nothing was changed.")
                raise typer.Exit(3)
            outcome = action.restore(project, request, answered=outcome.decisions)
    except StoreIsReadOnly as error:
        error.hint = terminal.sandbox_hint()
        raise
    except KeyboardInterrupt:
        terminal.complain("Stopped.", "If files had begun to change, `takeback` finishes the job.")
        raise
    undecided = bool(outcome.decisions) and not outcome.applied and not request.force
    code = 3 if undecided else exit_code(outcome)
    if not as_json and undecided:
        stream = sys.stdout if dry_run else sys.stderr
        _print(outcome, lambda line: terminal.say(line, stream=stream), " ".join(filter(None, again)) + there)
        terminal.say("  Nothing was changed: this needs your decision.", stream=stream)
    elif not as_json:
        terminal.say(terminal.paint(show.headline(outcome), "bold"), *show.body(outcome, terminal.paint))
    offsets = []
    if outcome.calls and not undecided:
        from .guard import offer_compensation

        offsets = offer_compensation(project, outcome, compensate, interactive, quiet=as_json)
        code = 4 if any(offset["result"] == "failed" for offset in offsets) else code
    if as_json:
        terminal.emit(show.as_json(outcome) | {"compensations": offsets})
    elif not undecided:
        terminal.say(*_way_on(outcome, there))
    raise typer.Exit(code)


def exit_code(outcome: Outcome) -> int:
    if not outcome.applied or (outcome.finished and not outcome.not_restored()):
        return 0
    nothing_done = (
        outcome.failed and len(outcome.failed) == len(outcome.plan.actions) and not outcome.finished
    )
    return 1 if nothing_done else 4


def _print(outcome: Outcome, say: Callable[[str], None], again: str) -> None:
    body = list(show.body(outcome, terminal.paint))
    if len(body) > 30 and not again:
        body[20:-5] = [f"    … {len(body) - 25:,} more; -n lists them all"]
    for line in (show.headline(outcome), *body, *show.decisions(outcome, terminal.paint, again)):
        say(line)


def _way_on(outcome: Outcome, there: str) -> list[str]:
    if not outcome.applied:
        return ["  This was a preview: nothing was changed."]
    lines = [f"  Changed your mind? {outcome.way_back}{there}"]
    if outcome.failed and not outcome.finished:
        lines[:0] = [
            f"  Clear what is in the way, and `takeback{there}` finishes this.",
            f"  To give up on those files and go past it: takeback --force{there}",
        ]
    return lines
