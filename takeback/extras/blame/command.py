"""The `blame` command."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from ...basics import words
from ...basics.record import fields_of
from ...browse.read import Reader
from ...cli import terminal
from ...cli.options import Folder, Json, project_for, project_paths
from ...cli.present import warn_of_damage
from ...cli.terminal import paint
from .lines import Line, blame_of, file_meant_by


def blame(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A path, or a file's name alone.")],
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Name the turn, or you, behind each line of a file, across renames. An undo or redo takes no credit."""
    project = project_for(folder)
    reader = Reader(project)
    lines = blame_of(reader, file_meant_by(reader, file, project_paths(project, folder, [file])[0]))
    if as_json:
        terminal.emit([{"line": one.number, "text": one.text, **fields_of(one.author)} for one in lines])
    else:
        terminal.page(_annotated(lines))
    if any(line.author.rivals for line in lines) and not as_json:
        terminal.warn("A ? marks a turn that ran at the same time as another. Either may have written it.")
    warn_of_damage(reader)


def _annotated(lines: Sequence[Line]) -> Iterator[str]:
    authors = {line.author for line in lines}
    agents = max((len(one.agent) for one in authors), default=0)
    labels = {one: words.short(one.label, 28) for one in authors}
    widest, digits = max(map(words.width, labels.values()), default=0), len(str(len(lines)))
    margins = {}
    for one, label in labels.items():
        name = f"{one.id}?" if one.rivals else one.id
        cells = [
            paint((name if one.agent else "").ljust(9), "yellow"),
            paint(one.agent.ljust(agents), "cyan"),
            paint(words.padded(label, widest), "" if one.agent else "dim"),
        ]
        margins[one] = " ".join(cells)
    for line in lines:
        yield f"{margins[line.author]} {line.number:>{digits}} │ {words.plain(line.text.expandtabs(4))}"
