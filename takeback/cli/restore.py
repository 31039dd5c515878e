"""undo, redo and to."""

import os
import re
from collections.abc import Sequence
from typing import Annotated

import typer

from ..agents.registry import calling_sessions
from ..basics import words
from ..basics.errors import (
    DamagedStore,
    PartlyDone,
    StoreIsReadOnly,
    TakebackError,
    UsageError,
)
from ..basics.record import replace
from ..browse.read import Reader
from ..model.entries import is_under
from ..model.records import NOW, REDO, TO, UNDO, Request, with_git
from ..project import Project
from ..restore.decisions import NothingToUndo, OnlyPackages, UnknownPath
from ..restore.which.choose import looks_like_id, resolve
from ..wording.commands import COMMANDS
from .asking import Flags, carry_out
from .options import (
    DryRun,
    Folder,
    Force,
    Id,
    Json,
    Paths,
    complete_id,
    moment,
    place_of,
    project_for,
    project_paths,
    working_folder,
)

_TURN = typer.Option(metavar="ID", help="One older turn; later ones stay.", autocompletion=complete_id)
_SINCE = typer.Option(
    metavar="ID|WHEN",
    help="That turn and all later ones, or those since a time such as 2h.",
    autocompletion=complete_id,
)
_STEP = typer.Option(metavar="[ID]", help="One tool call, by default the newest.")
_EVERYTHING = typer.Option("--everything", help="Also what you changed while the turn ran.")
_COMPENSATE = typer.Option(
    "--compensate", help="Run the commands that put packages back, or that your rules offer."
)
_PATCH = typer.Option("-p", "--patch", help="Ask about each hunk. The rest can be taken back later.")
_EXCEPT = typer.Option(
    "--except", metavar="PATH", help="Leave this file or folder as it is. May be repeated."
)
_SKIP_CLASHES = typer.Option(
    "--skip-clashes", help="Take back every hunk that later edits do not clash with."
)
_GIT_HELP = "Take back commits, branches, tags, stashes and staging too, or stop. Or leave them all."
Git = Annotated[bool | None, typer.Option("--git/--no-git", help=_GIT_HELP, show_default=False)]
_ALIASES = {
    "list": "log",
    "history": "log",
    "restore": "to",
    "undelete": "recover",
    "revert": "undo",
    "gc": "prune",
}
_ALIASES |= {"install": "init", "setup": "init"}


def undo(
    paths: Paths = None,
    turn: Annotated[str | None, _TURN] = None,
    since: Annotated[str | None, _SINCE] = None,
    step: Annotated[str | None, _STEP] = None,
    patch: Annotated[bool, _PATCH] = False,
    excepted: Annotated[list[str] | None, _EXCEPT] = None,
    skip_clashes: Annotated[bool, _SKIP_CLASHES] = False,
    everything: Annotated[bool, _EVERYTHING] = False,
    git: Git = None,
    compensate: Annotated[bool, _COMPENSATE] = False,
    dry_run: DryRun = False,
    force: Force = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Take back the newest turn that is still in effect, and keep your later edits.

    Run it again to go further back. `takeback` alone does the same, and `takeback ID` takes that turn.
    """
    ways = [one for one in (turn, since, step) if one is not None]
    if "" in (turn, since) or len(ways) > 1:
        raise UsageError("Give either --turn ID, --since ID or --step.", "`takeback log` lists the ids.")
    if since and (patch or everything):
        raise UsageError(
            "--since takes neither -p nor --everything.", "`takeback to ID^` drops your edits too."
        )
    if paths and not ways and _is_an_id(paths[0], folder):
        turn, *paths = paths
    chosen = ["undo", "--turn", words.quoted(turn)] if turn else []
    chosen = ["undo", "--since", words.quoted(since)] if since else chosen
    if step is not None:
        chosen = ["undo", "--step", words.quoted(step)] if step else ["undo", "--step"]
    if patch and git:
        raise UsageError("-p takes back hunks of files, and nothing in git.", "Use --git for the whole turn.")
    try:
        project = project_for(folder)
        request = Request(UNDO, project_paths(project, folder, paths), turn=turn or "", step=step)
        request = replace(request, everything=everything, with_git=with_git(git), since=_since(since))
        request = replace(
            request, excepted=project_paths(project, folder, excepted), skip_clashes=skip_clashes
        )
        place = place_of(project, folder, [*chosen, *place_of(project, folder).limits(request)])
        flags = Flags(dry_run, force, as_json, compensate)
        if patch:
            from .hunks import by_hunks

            request = by_hunks(project, request, place, force, as_json)
        if compensate and request == Request(with_git=request.with_git):
            request = _for_packages(project, request)
        carry_out(project, request, place, flags)
    except TakebackError as error:
        is_another_path = isinstance(error, UnknownPath) and (error.path,) != request.paths[:1]
        is_a_name = isinstance(error, UnknownPath) and bool(error.namesakes)
        is_no_path = not (
            is_another_path or is_a_name or isinstance(error, NothingToUndo | PartlyDone | DamagedStore)
        )
        if paths and is_no_path and not os.path.lexists(os.path.join(working_folder(folder), paths[0])):
            _suggest_command(paths[0], paths[1:], error)
        raise


def _for_packages(project: Project, request: Request) -> Request:
    """`--compensate` is the answer to a stop at a turn that only changed packages."""
    try:
        reasons: Sequence[object] = Reader(project).plan(request, calling_sessions()).decisions
    except NothingToUndo as nothing:
        reasons = nothing.reasons
    first = next(iter(reasons), None)
    return replace(request, turn=first.turn.name) if isinstance(first, OnlyPackages) else request


def _since(given: str | None) -> str:
    """As a request has it. `30d` could be the start of an id, and is a time."""
    is_in_days = re.fullmatch(r"\d{1,3}d", given or "")
    if not given or (looks_like_id(given) and not is_in_days):
        return given or ""
    return f"@{moment(given, '--since')}"


def redo(dry_run: DryRun = False, force: Force = False, as_json: Json = False, folder: Folder = None) -> None:
    """Reverse the newest undo or `to`, and keep the edits made since. Run it again to go further."""
    project = project_for(folder)
    carry_out(project, Request(REDO), place_of(project, folder, ["redo"]), Flags(dry_run, force, as_json))


def to(
    target: Id,
    paths: Paths = None,
    git: Git = None,
    dry_run: DryRun = False,
    force: Force = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Make the project, or these paths, exactly as they were at a checkpoint.

    Your later edits go too. `takeback redo` brings them back.
    """
    project = project_for(folder)
    request = Request(TO, project_paths(project, folder, paths), target=target, with_git=with_git(git))
    place = place_of(project, folder, ["to", words.quoted(target)])
    carry_out(project, request, place, Flags(dry_run, force, as_json))


def _suggest_command(word: str, rest: list[str], error: TakebackError) -> None:
    import difflib

    meant = word.casefold()
    close = (
        [_ALIASES[meant]] if meant in _ALIASES else difflib.get_close_matches(meant, [*COMMANDS, "help"], 1)
    )
    if (
        word.replace("-", "").isalnum()
        and close[:1] not in ([], [word])
        and not isinstance(error, StoreIsReadOnly)
    ):
        message = f"`{word}` is neither a command nor a file that a turn changed."
        if meant == "restore" and rest and not looks_like_id(rest[0]):
            name = words.quoted(rest[0])
            close = [f"{name}`, or for a deleted file `takeback recover {name}"]
        raise UsageError(message, f"Did you mean `takeback {close[0]}`?") from None
    if (7 <= len(word) <= 10 or word == "now") and looks_like_id(word):
        error.hint = f"If that is an id: `takeback undo --turn {word}`, or `takeback to {word}`."


def _is_an_id(word: str, folder: str | None) -> bool:
    """A file of that name comes first, even a deleted one."""
    is_there = os.path.lexists(os.path.join(working_folder(folder), word))
    if is_there or not looks_like_id(word) or word.lower() == NOW:  # `takeback now` means no turn
        return False
    try:
        project = project_for(folder)
        reader, paths = Reader(project), project_paths(project, folder, [word])
        resolve(reader.history, word)
    except TakebackError:
        return False
    return not any(is_under(one.path, paths) for one in reader.find.deletions)
