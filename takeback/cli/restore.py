"""undo, redo and to."""

import os
import sys
from typing import Annotated, TextIO

import typer

from ..agents.registry import calling_sessions
from ..basics import words
from ..basics.errors import DamagedStore, StoreIsReadOnly, TakebackError, UsageError
from ..basics.record import Record
from ..history.choose import looks_like_id
from ..history.notes import NothingToUndo
from ..history.plan import Outcome
from ..history.records import REDO, TO, UNDO, Request
from ..wording import outcome as show
from ..workspace import Workspace
from . import options, terminal
from .commands import COMMANDS
from .options import DryRun, Folder, Force, Id, Json, Paths, complete_id, open_workspace, project_paths

_TURN = typer.Option(metavar="ID", help="One older turn; later ones stay.", autocompletion=complete_id)
_STEP = typer.Option(metavar="[ID]", help="One tool call, by default the newest.")
_COMPENSATE = typer.Option("--compensate", help="Run your rules' commands that offset the turn's calls.")
_ALIASES = {"list": "log", "history": "log", "restore": "to", "revert": "undo", "gc": "prune"}
_ALIASES |= {"install": "init", "setup": "init"}


class Flags(Record):
    folder: str | None
    dry_run: bool
    force: bool
    as_json: bool
    compensate: bool = False


def undo(
    paths: Paths = None,
    turn: Annotated[str | None, _TURN] = None,
    step: Annotated[str | None, _STEP] = None,
    compensate: Annotated[bool, _COMPENSATE] = False,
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
    chosen = ["undo", "--turn", turn] if turn else ["undo", "--step", step] if step is not None else []
    again = ["takeback", *filter(None, chosen), *map(words.quoted, paths or ())]
    try:
        workspace = open_workspace(folder)
        request = Request(UNDO, project_paths(workspace, folder, paths), turn=turn or "", step=step)
        _carry_out(workspace, request, again, Flags(folder, dry_run, force, as_json, compensate))
    except TakebackError as error:
        if paths and not os.path.lexists(os.path.join(options.working_folder(folder), paths[0])):
            _suggest_command(paths[0], error)
        raise


def redo(dry_run: DryRun = False, force: Force = False, as_json: Json = False, folder: Folder = None) -> None:
    """Reverse the newest undo or `to`, and keep the edits made since. Run it again to go further."""
    flags = Flags(folder, dry_run, force, as_json)
    _carry_out(open_workspace(folder), Request(REDO), ["takeback", "redo"], flags)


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
    workspace = open_workspace(folder)
    request = Request(TO, project_paths(workspace, folder, paths), target=target)
    again = ["takeback", "to", *map(words.quoted, [target, *(paths or ())])]
    _carry_out(workspace, request, again, Flags(folder, dry_run, force, as_json))


def _suggest_command(word: str, error: TakebackError) -> None:
    import difflib

    close = [_ALIASES[word]] if word in _ALIASES else difflib.get_close_matches(word, COMMANDS, 1)
    knows_the_path = isinstance(error, NothingToUndo) and error.reasons
    if word.isalpha() and close and not (knows_the_path or isinstance(error, StoreIsReadOnly | DamagedStore)):
        message = f"`{word}` is neither a command nor a file that a turn changed."
        raise UsageError(message, f"Did you mean `takeback {close[0]}`?") from None
    if (7 <= len(word) <= 10 or word == "now") and looks_like_id(word):
        error.hint = f"If that is an id: `takeback undo --turn {word}`, or `takeback to {word}`."


def _restore(workspace: Workspace, request: Request, callers: list[str], force: bool, ask: bool) -> Outcome:
    try:
        outcome = workspace.restore(request, callers, force)
        while ask and not outcome.applied:
            _print(outcome, sys.stdout, "")
            if not terminal.confirm("Go ahead?"):
                terminal.say("Nothing was changed.")
                raise typer.Exit(3)
            outcome = workspace.restore(request, callers, shown=outcome.fingerprint)
            if not outcome.applied:
                terminal.say(show.CHANGED_MEANWHILE)
    except StoreIsReadOnly as error:
        raise StoreIsReadOnly(error.message, terminal.sandbox_hint()) from None
    except KeyboardInterrupt:
        terminal.complain("Stopped.", "If files had begun to change, `takeback` finishes the job.")
        raise
    return outcome


def _carry_out(workspace: Workspace, request: Request, again: list[str], flags: Flags) -> None:
    callers = calling_sessions()
    there = f" -C {words.quoted(flags.folder)}" if flags.folder else ""
    ask = terminal.can_ask() and not flags.as_json and not callers  # an agent must not answer for the user
    if flags.dry_run:
        outcome = workspace.plan(request, callers)
    else:
        outcome = _restore(workspace, request, callers, flags.force, ask)
    undecided = bool(outcome.decisions) and not outcome.applied and not flags.force
    code = 3 if undecided else _exit_code(outcome)
    if not flags.as_json and undecided:
        stream = sys.stdout if flags.dry_run else sys.stderr
        _print(outcome, stream, " ".join(again) + there)
        terminal.say("  Nothing was changed: this needs your decision.", stream=stream)
    elif not flags.as_json:
        terminal.say(terminal.paint(show.headline(outcome), "bold"), *show.body(outcome, terminal.paint))
    offsets = []
    if outcome.calls and not undecided:
        from .guard import offer_compensation

        offsets = offer_compensation(workspace.project, outcome, flags.compensate, ask, quiet=flags.as_json)
        code = 4 if any(offset["result"] == "failed" for offset in offsets) else code
    if flags.as_json:
        terminal.emit(show.as_json(outcome) | {"compensations": offsets})
    elif not undecided:
        terminal.say(*_way_on(outcome, there))
    raise typer.Exit(code)


def _exit_code(outcome: Outcome) -> int:
    if not outcome.applied or (outcome.finished and not show.not_restored(outcome)):
        return 0
    return 1 if outcome.failed and not outcome.succeeding() and not outcome.finished else 4


def _print(outcome: Outcome, stream: TextIO, again: str) -> None:
    body = list(show.body(outcome, terminal.paint))
    if len(body) > 30 and not again:
        body[20:-5] = [f"    … {len(body) - 25:,} more; -n lists them all"]
    asked = show.decisions(outcome, terminal.paint, again)
    terminal.say(show.headline(outcome), *body, *asked, stream=stream)


def _way_on(outcome: Outcome, there: str) -> list[str]:
    if not outcome.applied:
        return ["  This was a preview: nothing was changed."]
    if outcome.finished or not outcome.failed:
        return [show.way_back(outcome) + there]
    return [
        f"  Clear what is in the way, and `takeback{there}` finishes this.",
        f"  To give up on those files and go past it: takeback --force{there}",
        show.way_back(outcome) + there,
    ]
