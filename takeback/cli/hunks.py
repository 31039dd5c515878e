"""`undo -p`: asks about each hunk, as `git add -p` does."""

import sys
from collections.abc import Iterator, Sequence
from typing import TextIO

import typer

from ..agents.registry import calling_sessions
from ..basics import words
from ..basics.errors import DecisionNeeded, TakebackError
from ..basics.record import Record, replace
from ..browse.read import Reader
from ..model.entries import FILE, FOLDER, Change, is_a, is_under, parents
from ..model.records import UNDO, Hunk, Request
from ..project import Project
from ..restore.decisions import Harm, NothingToUndo, NotYourTurn
from ..restore.plan import Outcome, Plan
from ..wording import outcome as show
from ..wording.place import Place
from ..wording.questions import explained
from . import terminal
from .present import excerpt, patch_lines

_KEYS = """\
y  take this back
n  keep it
a  take back this and the rest of this file
d  keep this and the rest of this file
q  stop asking, and take back what was chosen"""


class Piece(Record):
    change: Change
    hunk: Hunk | None  # None for all of it: a new, deleted or binary file, or its permissions
    old_name: str = ""  # if it was only renamed


def by_hunks(project: Project, request: Request, place: Place, force: bool, as_json: bool) -> Request:
    reader, stream = Reader(project), sys.stderr if as_json else sys.stdout
    try:
        planned = reader.plan(replace(request, with_git="no"), calling_sessions())
    except NothingToUndo as error:
        raise explained(error, place) from None
    if planned.resumed or planned.record.verb != UNDO:
        hint = "If one was cut short, `takeback` finishes it."
        raise TakebackError("A restore cannot be split into hunks.", hint)
    # Which turn is meant has to be settled first. What concerns the files is asked once they are chosen.
    if not force and (doubts := [one for one in planned.decisions if isinstance(one, Harm | NotYourTurn)]):
        again = place.command(*place.selector, "-p", paths=request.paths)
        asked = show.decisions(replace(planned, decisions=doubts), lambda text, _: text, place, again)
        why = show.reasons(planned, lambda text, _: text, place)
        raise DecisionNeeded("\n".join([show.headline(planned), *why, *asked]), "Nothing was changed.")
    terminal.say(terminal.paint(show.headline(planned), "bold", stream), stream=stream)
    if chosen := _ask(reader, planned, stream):
        return chosen
    if as_json:
        terminal.emit(show.as_json(replace(planned, plan=Plan(), decisions=(), notes=()), place))
    terminal.say("Nothing was chosen, so nothing was changed.", stream=stream)
    raise typer.Exit(0)


def _ask(reader: Reader, planned: Outcome, stream: TextIO) -> Request | None:
    """The request for what was chosen, if anything was."""
    chosen: list[Piece] = []
    for pieces in _by_file(reader, planned):
        answer = ""
        for number, piece in enumerate(pieces, 1):
            if answer not in ("a", "d"):
                terminal.say(*_shown(reader, piece, stream), stream=stream)
                answer = _answer(f"({number}/{len(pieces)}) Take this back", stream)
            if answer == "q":
                return _request(planned, chosen)
            chosen += [piece] if answer in ("y", "a") else []
    return _request(planned, chosen)


def _by_file(reader: Reader, planned: Outcome) -> Iterator[list[Piece]]:
    """Folders come and go with their files. An ignored file's lines are not shown, so it is one piece."""
    by_path: dict[str, list[Change]] = {}
    for change in planned.changes:
        by_path.setdefault(change.path, []).append(change)
    moved = {action.path for action in planned.plan.actions if action.source}
    planned_paths = {action.path for action in planned.plan.actions}
    old_names = _renames(planned.changes)
    unasked = {*planned.plan.left, *planned.plan.moves(), *old_names.values()}
    holding_more = {folder for path in by_path for folder in parents(path)}
    for path, changes in by_path.items():
        sides = [side for change in changes for side in (change.before, change.after) if side]
        if is_under(path, unasked) or (path in holding_more and all(is_a(FOLDER, side) for side in sides)):
            continue
        if path not in planned_paths and any(side.private for side in sides):
            continue
        if path not in moved and any(side.content == "unknown" for side in sides):
            continue
        hunks = [Piece(one, hunk) for one in reader.printable(changes)[0] for hunk in reader.hunks(one)]
        whole = Change(path, changes[0].before, changes[-1].after, changes[0].part)
        is_all_edits = all(one.before and one.after for one in changes)
        yield hunks if hunks and is_all_edits else [Piece(whole, None, old_names.get(path, ""))]


def _renames(changes: Sequence[Change]) -> dict[str, str]:
    """New name -> old name. Taking back only the new one would leave neither."""
    gone = {
        one.before.oid: one.path
        for one in changes
        if one.before and one.before.kind == FILE and not one.after
    }
    added = [(one.path, one.after.oid) for one in changes if one.after and not one.before]
    return {path: gone.pop(oid) for path, oid in added if oid in gone}


def _shown(reader: Reader, piece: Piece, stream: TextIO) -> Iterator[str]:
    change = piece.change
    did = "added" if not change.before else "deleted" if not change.after else "changed"
    did = f"renamed from {piece.old_name}" if piece.old_name else did
    yield terminal.paint(words.plain(f"{change.path} ({did})"), "bold", stream)
    if piece.old_name:
        return
    if piece.hunk:
        patches = reader.hunk_patches(change, piece.hunk)
        lines = [line for patch in patches for line in patch_lines(patch.text)]
    else:
        lines = [line for _, its in excerpt(reader, [change], 30, 30) for line in its]
    yield from (terminal.paint(text, colour, stream) for text, colour in lines if colour != "bold")
    if piece.hunk and reader.clashes(change, piece.hunk):
        yield terminal.paint("Later edits clash with this hunk.", "yellow", stream)


def _answer(question: str, stream: TextIO) -> str:
    """The end of the input is a `q`."""
    while True:
        line = terminal.read_answer(terminal.paint(f"{question} [y,n,a,d,q,?]? ", "cyan", stream), stream)
        answer = "q" if line is None else line.lower()[:1]
        if answer in ("y", "n", "a", "d", "q"):
            return answer
        terminal.say(_KEYS, stream=stream)


def _request(planned: Outcome, chosen: list[Piece]) -> Request | None:
    """It names the turn that was shown, as another may have ended meanwhile."""
    request = planned.record.request
    if request.step is not None:
        request = replace(request, step=planned.id)
    else:
        request = replace(request, turn=request.turn or planned.id)
    paths = tuple(path for one in chosen if not one.hunk for path in (one.change.path, one.old_name) if path)
    hunks = tuple(piece.hunk for piece in chosen if piece.hunk)
    return replace(request, paths=paths, hunks=hunks) if chosen else None
