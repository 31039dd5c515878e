"""undo, redo and to."""

import os
import re
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn, TextIO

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
from ..basics.record import Record, replace
from ..history.choose import looks_like_id, resolve
from ..history.decisions import Clash, NothingToUndo, OnlyPackages, UnknownPath
from ..history.deleted import NotDeleted
from ..history.plan import Outcome
from ..history.records import NOW, REDO, TO, UNDO, Request, with_git
from ..model.entries import Change, is_under
from ..wording import outcome as show
from ..wording.commands import COMMANDS
from ..wording.place import Place
from ..wording.questions import explained
from ..workspace import Workspace
from . import terminal
from .options import (
    DryRun,
    Folder,
    Force,
    Id,
    Json,
    Paths,
    complete_id,
    moment,
    open_workspace,
    place_of,
    project_paths,
    working_folder,
)

_TURN = typer.Option(metavar="ID", help="One older turn; later ones stay.", autocompletion=complete_id)
_SINCE = typer.Option(
    metavar="ID|WHEN", help="That turn and all later ones, or those since a time such as 2h."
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


class Flags(Record):
    dry_run: bool
    force: bool
    as_json: bool
    compensate: bool = False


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
        workspace = open_workspace(folder)
        request = Request(UNDO, project_paths(workspace, folder, paths), turn=turn or "", step=step)
        request = replace(request, everything=everything, with_git=with_git(git), since=_since(since))
        request = replace(
            request, excepted=project_paths(workspace, folder, excepted), skip_clashes=skip_clashes
        )
        place = place_of(workspace, folder, [*chosen, *place_of(workspace, folder).limits(request)])
        flags = Flags(dry_run, force, as_json, compensate)
        if patch:
            from .hunks import by_hunks

            request = by_hunks(workspace, request, place, force, as_json)
        if compensate and request == Request(with_git=request.with_git):
            request = _for_packages(workspace, request)
        carry_out(workspace, request, place, flags)
    except TakebackError as error:
        is_another_path = isinstance(error, UnknownPath) and (error.path,) != request.paths[:1]
        is_a_name = isinstance(error, UnknownPath) and bool(error.namesakes)
        is_no_path = not (
            is_another_path or is_a_name or isinstance(error, NothingToUndo | PartlyDone | DamagedStore)
        )
        if paths and is_no_path and not os.path.lexists(os.path.join(working_folder(folder), paths[0])):
            _suggest_command(paths[0], paths[1:], error)
        raise


def _for_packages(workspace: Workspace, request: Request) -> Request:
    """`--compensate` is the answer to a stop at a turn that only changed packages."""
    try:
        reasons: Sequence[object] = workspace.plan(request, calling_sessions()).decisions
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
    workspace = open_workspace(folder)
    carry_out(workspace, Request(REDO), place_of(workspace, folder, ["redo"]), Flags(dry_run, force, as_json))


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
    workspace = open_workspace(folder)
    request = Request(TO, project_paths(workspace, folder, paths), target=target, with_git=with_git(git))
    place = place_of(workspace, folder, ["to", words.quoted(target)])
    carry_out(workspace, request, place, Flags(dry_run, force, as_json))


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
        workspace = open_workspace(folder)
        reader, paths = workspace.read(), project_paths(workspace, folder, [word])
        resolve(reader.history, word)
    except TakebackError:
        return False
    return not any(is_under(one.path, paths) for one in reader.find.deletions)


def _give_up() -> NoReturn:
    terminal.say("Nothing was changed.")
    raise typer.Exit(3)


def _ask_about_git(workspace: Workspace, offer: Outcome, place: Place) -> Outcome:
    """It comes back unapplied if something is left to ask."""
    request = offer.record.request
    _print(offer, sys.stdout, place)
    answer = terminal.answer_to("Take back the changes to git too? (n: only the files, q: nothing) [Y/n]")
    if answer not in ("", *terminal.YES, "n", "no"):
        _give_up()
    if answer not in ("n", "no"):
        outcome = workspace.restore(request, shown=offer.fingerprint)
        if not outcome.applied:
            terminal.say(show.CHANGED_MEANWHILE)
        return outcome
    return _take_less(workspace, replace(request, with_git="no"), offer)


def _take_less(workspace: Workspace, request: Request, shown: Outcome) -> Outcome:
    """It comes back unapplied if another turn is meant by now, or something is left to ask."""
    less = workspace.plan(request)
    is_what_was_shown = (less.id, less.record.spans) == (shown.id, shown.record.spans)
    return workspace.restore(request, careful=True) if is_what_was_shown else less


def _skips_clashes(workspace: Workspace, outcome: Outcome) -> bool:
    """Asks whether to go ahead, and returns only if so."""
    clashes = [one for one in outcome.decisions if isinstance(one, Clash)]
    request = outcome.record.request
    may_skip = outcome.record.verb == UNDO and not (request.hunks or request.skip_clashes or outcome.resumed)
    more = {"s": "skip the clashes"} if may_skip and any(one.can_skip for one in clashes) else {}
    more |= {"d": "show the difference"} if clashes else {}
    legend = f" ({', '.join(f'{key}: {what}' for key, what in more.items())})" if more else ""
    while True:
        answer = terminal.answer_to(f"Go ahead?{legend} [{'/'.join(['y', 'N', *more])}]")
        if answer not in (*terminal.YES, *more):
            _give_up()
        if answer != "d":
            return answer == "s"
        _show_difference(workspace, outcome)


def _show_difference(workspace: Workspace, outcome: Outcome) -> None:
    """What going ahead would do to the files that clash."""
    from .present import Patches, patch_lines

    reader, clashes = workspace.read(), set(outcome.plan.clashes)
    own = [one for one in outcome.plan.actions if one.path in clashes and not os.path.isabs(one.path)]
    shown, _ = reader.printable([Change(one.path, one.now, one.want) for one in own])
    for patch in Patches(reader, as_json=False).of(shown):
        terminal.say(*(terminal.paint(*line) for line in patch_lines(patch.text)))
    if hidden := sorted(clashes - {one.path for one in shown}):
        terminal.say(f"  Not shown: {words.listed(hidden)}.")


def _offer_to_reinstall(workspace: Workspace, outcome: Outcome, place: Place) -> None:
    """At a turn that only changed packages. It returns unless the answer is yes."""
    first = next(iter(outcome.decisions), None)
    if isinstance(first, OnlyPackages) and all(one.command for one in first.reinstalls):
        terminal.say(show.headline(outcome), *list(show.reasons(outcome, terminal.paint, place))[:2])
        if terminal.confirm("Run that?"):
            request = replace(outcome.record.request, turn=first.turn.name)
            carry_out(workspace, request, place, Flags(False, False, False, compensate=True))


def _restore(workspace: Workspace, request: Request, place: Place, force: bool, ask: bool) -> Outcome:
    callers = calling_sessions()
    try:
        offer = workspace.offer_with_git(request) if ask and not force else None
        if offer:
            outcome = _ask_about_git(workspace, offer, place)
            request = outcome.record.request
        else:
            outcome = workspace.restore(request, callers, force, careful=ask)
        if ask and not outcome.applied:
            _offer_to_reinstall(workspace, outcome, place)
        while ask and not outcome.applied:
            _print(outcome, sys.stdout, place)
            if _skips_clashes(workspace, outcome):
                request = replace(request, skip_clashes=True)
                outcome = _take_less(workspace, request, outcome)
                continue
            outcome = workspace.restore(request, callers, shown=outcome.fingerprint)
            if not outcome.applied:
                terminal.say(show.CHANGED_MEANWHILE)
    except StoreIsReadOnly as error:
        raise StoreIsReadOnly(error.message, terminal.sandbox_hint()) from None
    except KeyboardInterrupt:
        terminal.complain(
            "Stopped.", place.adapt("If files had begun to change, `takeback` finishes the job.")
        )
        raise
    return outcome


def carry_out(workspace: Workspace, request: Request, place: Place, flags: Flags) -> None:
    callers = calling_sessions()
    ask = terminal.can_ask() and not flags.as_json and not callers  # an agent must not answer for the user
    offer = None
    try:
        if flags.dry_run:  # of what this same command would do, here
            offer = workspace.offer_with_git(request) if ask and not flags.force else None
            outcome = offer or workspace.plan(request, callers)
        else:
            outcome = _restore(workspace, request, place, flags.force, ask)
    except (NothingToUndo, NotDeleted, UnknownPath) as error:
        raise explained(error, place) from None
    with terminal.after_changes(outcome.applied):
        code = _report(workspace, outcome, place, flags, ask)
    if offer:
        terminal.say("  It will ask about git first. With --no-git it leaves git as it is.")
    raise typer.Exit(code)


def _report(workspace: Workspace, outcome: Outcome, place: Place, flags: Flags, ask: bool) -> int:
    undecided = bool(outcome.decisions) and not outcome.applied and not flags.force
    code = 3 if undecided else _exit_code(outcome)
    if not flags.as_json and undecided:
        stream = sys.stdout if flags.dry_run else sys.stderr
        place = replace(place, deciding=("--compensate",) if flags.compensate else ())
        _print(outcome, stream, place, again=_again(outcome, place), brief=not flags.dry_run)
        terminal.say("  Nothing was changed: this needs your decision.", stream=stream)
    elif not flags.as_json:
        terminal.say(
            terminal.paint(show.headline(outcome), "bold"), *show.body(outcome, terminal.paint, place)
        )
    offsets = []
    if outcome.calls and not undecided:
        from .guard import offer_compensation

        offsets = offer_compensation(workspace.project, outcome, place, flags.compensate, ask, flags.as_json)
        code = 4 if any(offset["result"] == "failed" for offset in offsets) else code
    packages = []
    if outcome.packages and not undecided:
        from .packages import offer_for

        packages = offer_for(workspace.project, outcome, place, flags.compensate, ask, flags.as_json)
    if flags.as_json:
        terminal.emit(show.as_json(outcome, place) | {"compensations": offsets, "packages": packages})
    elif not undecided:
        terminal.say(*_way_on(outcome, place))
    return code


def _again(outcome: Outcome, place: Place) -> str:
    request = outcome.record.request
    flag = {"yes": ["--git"], "no": ["--no-git"]}.get(request.with_git, [])
    if request.hunks:
        return place.command(*place.selector, "-p")
    if request.names:
        return place.command(*place.selector, *map(words.quoted, request.names))
    return place.command(*place.selector, *flag, *place.deciding, paths=request.paths)


def _exit_code(outcome: Outcome) -> int:
    if not outcome.applied or (
        outcome.finished and not show.not_restored(outcome) and not outcome.is_partial
    ):
        return 0
    return 1 if outcome.only_failed and not outcome.finished else 4


def _print(outcome: Outcome, stream: TextIO, place: Place, again: str = "", brief: bool = False) -> None:
    body = show.body(outcome, terminal.paint, place, most=0 if again else 20, brief=brief)
    asked = show.decisions(outcome, terminal.paint, place, again)
    terminal.say(show.headline(outcome), *body, *asked, stream=stream)


def _way_on(outcome: Outcome, place: Place) -> list[str]:
    if not outcome.applied:
        return ["  This was a preview: nothing was changed."]
    if outcome.finished or not outcome.failed:
        return [show.way_back(outcome, place) + _about_resuming(outcome, place)]
    return [
        f"  Clear what is in the way, and `{place.command()}` finishes this.",
        f"  To give up on those files and go past it: {place.command('--force')}",
        *([show.way_back(outcome, place)] if not outcome.only_failed else []),
    ]


def _about_resuming(outcome: Outcome, place: Place) -> str:
    if not outcome.conversation or not outcome.conversation.turn_id:
        return ""
    from ..agents.resume import obstacle

    return "" if obstacle(outcome.conversation) else f"  ·  To rewind the chat too: {place.command('resume')}"
