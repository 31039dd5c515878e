"""log: the rows of the history, and the ways to narrow them down."""

import shutil
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from ..basics import words
from ..basics.errors import NoCheckpoints, UsageError
from ..basics.record import replace
from ..browse.read import Reader
from ..history.rows import Row
from ..history.turns import NOT_HOOKED
from ..model.entries import Change
from ..restore.finding import Query
from ..wording.place import Place
from . import terminal
from .options import Folder, Json, moment, place_of, project_for, project_paths
from .present import (
    Patches,
    extent,
    marks,
    patches_json,
    print_with_patches,
    row_json,
    stat_lines,
    warn_of_damage,
    why_left_out,
)
from .terminal import paint

if TYPE_CHECKING:
    from ..browse.patch import FilePatch

_WHAT_HELP = "How many rows (20), and only those that changed PATH. That may be a file's name, or a glob."
_WHAT = typer.Argument(metavar="[N] [PATH]", help=_WHAT_HELP)
_ALL = typer.Option("--all", help="Also turns that changed nothing, and each undo and redo.")
_SINCE = typer.Option(metavar="WHEN", help="All rows since then: 2h, 3d, yesterday, or 2026-01-31 14:00.")
_TEXT = typer.Option("-S", metavar="TEXT", help="Only rows that added or removed this text.")
_NO_LIMIT = 10**9


def log(
    what: Annotated[list[str] | None, _WHAT] = None,
    patch: Annotated[bool, typer.Option("-p", "--patch", help="With each row's patch.")] = False,
    stat: Annotated[bool, typer.Option("--stat", help="With each row's files and line counts.")] = False,
    text: Annotated[str | None, _TEXT] = None,
    since: Annotated[str | None, _SINCE] = None,
    everything: Annotated[bool, _ALL] = False,
    steps: Annotated[bool, typer.Option("--steps", help="Also each turn's tool calls.")] = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """List the turns, newest first. An id is the state after its turn, and ID^ the state before it."""
    given = list(what or ())
    number = next((word for word in given if word.isascii() and word.isdigit()), None)
    if number:
        given.remove(number)
    if len(given) > 1 or (number and not 0 < int(number[:10]) < _NO_LIMIT):
        hint = "For example: takeback log 50 src/app.py. Put a glob in quotes."
        raise UsageError("log takes a number of rows from 1 up, and one path.", hint)
    if text == "":
        raise UsageError("-S takes the text to look for.", "For example: takeback log -S 'def main'")
    earliest = 0.0 if since is None else moment(since, "--since")
    project = project_for(folder)
    paths = project_paths(project, folder, given)
    try:
        reader = Reader(project, listing=not (everything or text))
    except NoCheckpoints as none:
        terminal.complain(none.message, none.hint)
        if as_json:
            terminal.emit([])
        return
    meant = reader.find.changed_paths(given[0], paths[0]) if paths else []
    query = Query(everything, steps, meant, text or "", earliest)
    rows = reader.log(int(number or (_NO_LIMIT if since else 20)), query)
    warn_of_damage(reader)
    if text and reader.has_dropped_versions:
        terminal.warn("Some old versions went to fit max_store_size, and could not be searched.")
    wanted = reader.find.wanted(query)
    if wanted and text:
        rows = [
            replace(row, steps=[one for one in row.steps if any(map(wanted.change, one.changes))])
            for row in rows
        ]

    patches = Patches(reader, as_json)

    def shown(row: Row) -> list[Change]:
        return reader.printable([one for one in row.changes if not wanted or wanted.change(one)], paths)[0]

    def with_patches() -> "Iterator[str | FilePatch]":
        for row, line in _table(rows, steps):
            found = shown(row) if (patch or stat) and not (steps and row.steps) else []
            yield line
            yield from stat_lines(counts) if stat and (counts := patches.counts(found)) else ()
            yield from patches.of(found) if patch else ()
            left_out = reader.printable(row.changes)[1] if (patch or stat) and not wanted else []
            yield from (f" {line}" for line in why_left_out(row.changes, left_out))
            yield from [""] if found else ()

    if as_json:
        more = [{"patches": patches_json(patches.of(shown(row)))} if patch or stat else {} for row in rows]
        terminal.emit([row_json(row, steps) | its for row, its in zip(rows, more, strict=True)])
    elif rows:
        print_with_patches(with_patches())
        patches.warn()
        terminal.say(*_about_deleted(reader, query, place_of(project, folder)))
    else:
        terminal.say(words.plain(place_of(project, folder).adapt(_nothing(given, text, since))))


ls = log


def _nothing(given: list[str], text: str | None, since: str | None) -> str:
    when = f" since {since}" if since else ""
    if text:
        where = f" in {given[0]}" if given else ""
        return f"No row has added or removed that text{where}{when}. `takeback blame FILE` dates each line."
    if given:
        return f"No turn has changed {given[0]}{when}. `takeback recover` lists deleted files."
    return f"No turn has changed a file{when or ' yet'}. `--all` lists every turn."


def _about_deleted(reader: Reader, query: Query, place: Place) -> list[str]:
    if len(query.paths) != 1 or reader.find.exists(path := query.paths[0]):
        return []
    is_lost = any(one.path == path for one in reader.find.deleted())
    return [f"It is deleted. To bring it back: {place.command('recover', paths=[path])}"] if is_lost else []


def _agents(rows: list[Row]) -> list[str]:
    """With the end of the session's id, where one agent has several in view. Its start may be a time."""
    sessions = Counter(agent for agent, session in {(row.agent, row.session) for row in rows} if session)
    names = []
    for row in rows:
        has_several = row.session and sessions[row.agent] > 1 and row.agent not in NOT_HOOKED
        name = f"{row.agent}:{words.plain(row.session[-4:])}" if has_several else row.agent
        names.append("" if row.kind == "step" else name)
    return names


def _table(rows: list[Row], steps: bool) -> Iterator[tuple[Row, str]]:
    lines = [line for row in rows for line in [row, *(row.steps if steps else ())]]
    names = _agents(lines)
    ids, agents = max(len(row.id) for row in lines), max(map(len, names))
    ages = max(len(words.age(row.time)) for row in lines)
    free = shutil.get_terminal_size((120, 24)).columns - ids - agents - ages - 8
    extents = [extent(row, min(max(free // 3, 16), 50)) for row in lines]
    for_marks = 25 if any(row.lost for row in lines) else 15 if any(row.partly_undone for row in lines) else 8
    room = min(max(free - max(map(words.width, extents)) - for_marks, 14), 100)
    signs = [{"step": "└ ", "save": "★ "}.get(row.kind, "") for row in lines]
    labels = [sign + words.short(row.label, room - len(sign)) for sign, row in zip(signs, lines, strict=True)]
    widest = max(map(words.width, labels))
    for row, agent, label, files in zip(lines, names, labels, extents, strict=True):
        label = words.padded(label, widest)
        cells = [paint(row.id.ljust(ids), "yellow"), paint(words.age(row.time).ljust(ages), "dim")]
        cells.append(paint(agent.ljust(agents), "cyan"))
        cells += [paint(label, "dim") if row.undone else label, files, paint(marks(row), "red")]
        yield row, "  ".join(filter(None, cells)).rstrip()
