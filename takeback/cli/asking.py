"""Carries out a restore for a command: asks what has to be asked, reports, and exits."""

import os
import sys
from typing import NoReturn, TextIO

import typer

from ..agents.registry import calling_sessions
from ..basics import words
from ..basics.errors import (
    StoreIsReadOnly,
)
from ..basics.record import Record, replace
from ..browse.read import Reader, offer_with_git
from ..history.deleted import NotDeleted
from ..model.entries import Change
from ..model.records import UNDO, Request
from ..project import Project
from ..restore.decisions import Clash, NothingToUndo, OnlyPackages, UnknownPath
from ..restore.plan import Outcome
from ..restore.run import Consent, restore
from ..wording import outcome as show
from ..wording.place import Place
from ..wording.questions import explained
from . import terminal


class Flags(Record):
    dry_run: bool
    force: bool
    as_json: bool
    compensate: bool = False


def carry_out(project: Project, request: Request, place: Place, flags: Flags) -> None:
    callers = calling_sessions()
    ask = terminal.can_ask() and not flags.as_json and not callers  # an agent must not answer for the user
    offer = None
    try:
        if flags.dry_run:  # of what this same command would do, here
            offer = offer_with_git(project, request) if ask and not flags.force else None
            outcome = offer or Reader(project).plan(request, callers)
        else:
            outcome = _restore(project, request, place, flags.force, ask)
    except (NothingToUndo, NotDeleted, UnknownPath) as error:
        raise explained(error, place) from None
    with terminal.after_changes(outcome.applied):
        code = _report(project, outcome, place, flags, ask)
    if offer:
        terminal.say("  It will ask about git first. With --no-git it leaves git as it is.")
    raise typer.Exit(code)


def _restore(project: Project, request: Request, place: Place, force: bool, ask: bool) -> Outcome:
    callers = calling_sessions()
    try:
        offer = offer_with_git(project, request) if ask and not force else None
        if offer:
            outcome = _ask_about_git(project, offer, place)
            request = outcome.record.request
        else:
            outcome = restore(project, request, callers, Consent(force, careful=ask))
        if ask and not outcome.applied:
            _offer_to_reinstall(project, outcome, place)
        while ask and not outcome.applied:
            _print(outcome, sys.stdout, place)
            if _skips_clashes(project, outcome):
                request = replace(request, skip_clashes=True)
                outcome = _take_less(project, request, outcome)
                continue
            outcome = restore(project, request, callers, Consent(shown=outcome.fingerprint))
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


def _offer_to_reinstall(project: Project, outcome: Outcome, place: Place) -> None:
    """At a turn that only changed packages. It returns unless the answer is yes."""
    first = next(iter(outcome.decisions), None)
    if isinstance(first, OnlyPackages) and all(one.command for one in first.reinstalls):
        terminal.say(show.headline(outcome), *list(show.reasons(outcome, terminal.paint, place))[:2])
        if terminal.confirm("Run that?"):
            request = replace(outcome.record.request, turn=first.turn.name)
            carry_out(project, request, place, Flags(False, False, False, compensate=True))


def _ask_about_git(project: Project, offer: Outcome, place: Place) -> Outcome:
    """It comes back unapplied if something is left to ask."""
    request = offer.record.request
    _print(offer, sys.stdout, place)
    answer = terminal.answer_to("Take back the changes to git too? (n: only the files, q: nothing) [Y/n]")
    if answer not in ("", *terminal.YES, "n", "no"):
        _give_up()
    if answer not in ("n", "no"):
        outcome = restore(project, request, consent=Consent(shown=offer.fingerprint))
        if not outcome.applied:
            terminal.say(show.CHANGED_MEANWHILE)
        return outcome
    return _take_less(project, replace(request, with_git="no"), offer)


def _take_less(project: Project, request: Request, shown: Outcome) -> Outcome:
    """It comes back unapplied if another turn is meant by now, or something is left to ask."""
    less = Reader(project).plan(request)
    is_what_was_shown = (less.id, less.record.spans) == (shown.id, shown.record.spans)
    return restore(project, request, consent=Consent(careful=True)) if is_what_was_shown else less


def _skips_clashes(project: Project, outcome: Outcome) -> bool:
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
        _show_difference(project, outcome)


def _show_difference(project: Project, outcome: Outcome) -> None:
    """What going ahead would do to the files that clash."""
    from .present import Patches, patch_lines

    reader, clashes = Reader(project), set(outcome.plan.clashes)
    own = [one for one in outcome.plan.actions if one.path in clashes and not os.path.isabs(one.path)]
    shown, _ = reader.printable([Change(one.path, one.now, one.want) for one in own])
    for patch in Patches(reader, as_json=False).of(shown):
        terminal.say(*(terminal.paint(*line) for line in patch_lines(patch.text)))
    if hidden := sorted(clashes - {one.path for one in shown}):
        terminal.say(f"  Not shown: {words.listed(hidden)}.")


def _give_up() -> NoReturn:
    terminal.say("Nothing was changed.")
    raise typer.Exit(3)


def _report(project: Project, outcome: Outcome, place: Place, flags: Flags, ask: bool) -> int:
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
    compensations = []
    if outcome.calls and not undecided:
        from .guard import offer_compensation

        compensations = offer_compensation(project, outcome, place, flags.compensate, ask, flags.as_json)
        code = 4 if any(compensation["result"] == "failed" for compensation in compensations) else code
    packages = []
    if outcome.packages and not undecided:
        from .packages import offer_for

        packages = offer_for(project, outcome, place, flags.compensate, ask, flags.as_json)
    if flags.as_json:
        terminal.emit(show.as_json(outcome, place) | {"compensations": compensations, "packages": packages})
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
