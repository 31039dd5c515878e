"""The `recover` command."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import Annotated

import typer

from ..basics import words
from ..basics.record import fields_of
from ..browse.read import Reader
from ..history.deleted import Deleted
from ..model.entries import parents
from ..model.records import RECOVER, Request
from . import terminal
from .options import DryRun, Folder, Force, Json, place_of, project_for, project_paths
from .present import warn_of_damage
from .terminal import paint

_NAMES = typer.Argument(metavar="[NAME]...", help="A path, a file's name alone, or a glob.")
_MOST_ROWS = 20


def recover(
    names: Annotated[list[str] | None, _NAMES] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="List every file, also those that an undo removed.")
    ] = False,
    dry_run: DryRun = False,
    force: Force = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """List the deleted files, newest first. With names, bring them back, whoever deleted them."""
    project = project_for(folder)
    place = place_of(project, folder, ["recover"])
    if names:
        from .asking import Flags, carry_out

        request = Request(RECOVER, project_paths(project, folder, names), names=tuple(names))
        carry_out(project, request, place, Flags(dry_run, force, as_json))
    reader = Reader(project)
    found = reader.find.deleted(by_restores_too=everything)
    if as_json:
        terminal.emit([{"path": one.path, **fields_of(one.author)} for one in found if not one.is_folder])
    elif listed := list(islice(_rows(found, everything), None if everything else _MOST_ROWS + 1)):
        is_cut = not everything and len(listed) > _MOST_ROWS
        more = [f"… and older ones: {place.command('recover', '--all')}"] if is_cut else []
        example = place.command("recover", paths=[listed[0][0].path])
        terminal.page([*_table(listed[: len(listed) - is_cut]), *more, f"To bring one back: {example}"])
    else:
        terminal.say("The checkpoints hold no file that is gone now.")
    warn_of_damage(reader)


def _rows(found: Iterator[Deleted], each_file: bool) -> Iterator[tuple[Deleted, int]]:
    """With the number of files that each stands for. A folder that went whole is one row, if it held many."""
    for _, group in groupby(found, key=lambda one: one.span.id):
        together = list(group)
        folders = {} if each_file else {one.path: one for one in together if one.is_folder}
        by_top: dict[str, list[Deleted]] = {}
        for file in [one for one in together if not one.is_folder]:
            top = next((path for path in reversed(parents(file.path)) if path in folders), file.path)
            by_top.setdefault(top, []).append(file)
        for top, files in by_top.items():
            yield from [(folders[top], len(files))] if len(files) > 5 else [(one, 1) for one in files]


def _name(one: Deleted, files: int) -> str:
    name = words.plain(words.tilde(one.path))
    return f"{name}/ ({files:,} files)" if one.is_folder else name


def _table(rows: Sequence[tuple[Deleted, int]]) -> Iterator[str]:
    names, authors = [_name(*row) for row in rows], [one.author for one, _ in rows]
    widest, agents = min(max(map(words.width, names)), 50), max(len(one.agent) for one in authors)
    ages = max(len(words.age(one.time)) for one in authors)
    for name, author in zip(names, authors, strict=True):
        cells = [words.padded(name, widest), paint(words.age(author.time).ljust(ages), "dim")]
        cells += [paint(author.id.ljust(9), "yellow") + " " + paint(author.agent.ljust(agents), "cyan")]
        doubt = " (or a turn beside it)" if author.rivals else ""
        yield "  ".join([*cells, words.short(author.label, 50) + doubt])
