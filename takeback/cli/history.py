"""log, diff, show, fork, export and ui."""

import os
import shutil
import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from ..agents.base import calling_sessions
from ..basics import words
from ..basics.errors import TakebackError, UsageError
from ..history import entries as e
from ..history.rows import Row
from ..parts.files.patch import FilePatch, patches
from ..workspace import read
from ..workspace.view import NoCheckpoints, View
from . import terminal
from .options import DryRun, Folder, Id, Json, complete_id, open_project, project_paths, working_folder
from .present import marks, patch_lines, row_json
from .terminal import paint

Range = Annotated[
    list[str] | None,
    typer.Argument(metavar="[FROM [TO]]", help="Ids from `takeback log`.", autocompletion=complete_id),
]


def log(
    what: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[N] [PATH]", help="How many rows (20), and only those that changed this path."
        ),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also turns that changed nothing, and each undo and redo.")
    ] = False,
    steps: Annotated[bool, typer.Option("--steps", help="Also each turn's tool calls.")] = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """List the turns, newest first. An id is the state after its turn, and ID^ the state before it."""
    given = list(what or ())
    number = next((word for word in given if word.isascii() and word.isdigit()), None)
    if number:
        given.remove(number)
    if len(given) > 1 or (number and not 0 < int(number[:10]) < 10**9):
        raise UsageError(
            "log takes a number of rows from 1 up, and one path.", "For example: takeback log 50 src/app.py"
        )
    project = open_project(folder)
    path = next(iter(project_paths(project, folder, given)), None)
    try:
        view = View(project, listing=not everything)
    except NoCheckpoints as none:
        terminal.complain(none.message, none.hint)
        terminal.say(*["[]"] * as_json)
        return
    rows = read.log(view, int(number or 20), everything, steps, path)
    if view.damage:
        terminal.warn(f"Older checkpoints cannot be read: {view.damage}. See `takeback status --check`.")
    if as_json:
        terminal.emit([row_json(row, steps) for row in rows])
    elif rows:
        terminal.page(_table(rows, steps))
    else:
        terminal.say(
            f"No turn has changed {words.plain(given[0]) if given else 'a file yet'}. "
            "`--all` lists every turn."
        )


ls = log


def _table(rows: list[Row], steps: bool) -> Iterator[str]:
    lines = [line for row in rows for line in [row, *(row.steps if steps else ())]]
    agents = max(len(row.agent) for row in rows)
    ages = max(len(words.age(row.time)) for row in lines)
    room = min(max(shutil.get_terminal_size((120, 24)).columns - agents - ages - 32, 24), 100)
    prefixes = {"step": "└ ", "save": "★ "}
    labels = [
        prefixes.get(row.kind, "") + words.short(row.label, room - 2 * (row.kind in prefixes))
        for row in lines
    ]
    widest = max(map(words.width, labels))
    for row, label in zip(lines, labels, strict=True):
        files = (
            words.count(len(row.files), "file")
            if row.files
            else ""
            if row.kind in ("save", "start", "step", "restore")
            else "no change"
        )
        label += " " * (widest - words.width(label))
        cells = [paint(row.id, "yellow"), paint(words.age(row.time).ljust(ages), "dim")]
        cells += [
            paint(("" if row.kind == "step" else row.agent).ljust(agents), "cyan"),
            paint(label, "dim") if row.undone else label,
        ]
        yield "  ".join([*cells, *filter(None, [files, paint(marks(row), "red")])]).rstrip()


def diff(
    ids: Range = None,
    stat: Annotated[bool, typer.Option("--stat", help="Only count the changed lines of each file.")] = False,
    after_dashes: Annotated[list[str] | None, typer.Option("--path", hidden=True)] = None,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Print a patch that `git apply` takes. Paths go after `--`.

    With no id: what `takeback` would take back, as it was made. With one: from there to now.
    """
    project = open_project(folder)
    given, ids = list(after_dashes or ()), list(ids or ())
    while (
        ids
        and ids[-1].lower().strip("0123456789abcdef^")
        and os.path.lexists(os.path.join(working_folder(folder), ids[-1]))
    ):
        given.insert(0, ids.pop())
    if len(ids) > 2:
        raise UsageError("diff takes at most two ids.", "Put paths after `--`: takeback diff FROM TO -- PATH")
    paths, view = project_paths(project, folder, given), View(project)
    if ids:
        changes = [
            change
            for change in read.changes_between(view, *ids)
            if not paths or e.is_under(change.path, paths)
        ]
    else:
        from ..workspace.planning import NothingToUndo, Request, prepare

        try:
            changes = prepare(view, Request(paths=paths, callers=calling_sessions())).changes
        except NothingToUndo as nothing:
            terminal.complain(nothing.message, "`takeback diff ID` compares a checkpoint with the present.")
            changes = []
    shown, left_out = read.printable(changes, view.not_covered_folders(paths))
    found = patches(shown, view.objects.read)
    if as_json:
        files = [vars(one) | {"patch": one.text.decode("utf-8", "surrogateescape")} for one in found]
        terminal.emit(
            {"files": [{k: v for k, v in one.items() if k != "text"} for one in files], "left_out": left_out}
        )
    elif stat:
        terminal.page(_stat(list(found)))
    elif sys.stdout.isatty():
        terminal.page(
            paint(line, colour) if colour else line for one in found for line, colour in patch_lines(one)
        )
    else:
        sys.stdout.buffer.writelines(one.text for one in found)
    if left_out and not as_json:
        terminal.warn(f"Left out, being ignored or skipped: {words.listed(left_out)}.")


def _stat(found: list[FilePatch]) -> Iterator[str]:
    widest = min(max((words.width(words.plain(one.path)) for one in found), default=0), 60)
    for one in found:
        counts = (
            "binary" if one.binary else f"{paint(f'+{one.added}', 'green')} {paint(f'-{one.removed}', 'red')}"
        )
        yield f" {words.plain(one.path):<{widest}}  {one.status:<7}  {counts}"
    added, removed = sum(one.added for one in found), sum(one.removed for one in found)
    yield f" {words.count(len({one.path for one in found}), 'file')} changed, +{added:,} -{removed:,}"


def show(checkpoint: Id, path: Annotated[str, typer.Argument(metavar="PATH")], folder: Folder = None) -> None:
    """Print a file's exact bytes at a checkpoint."""
    project = open_project(folder)
    chunks = read.show(View(project), checkpoint, project_paths(project, folder, [path])[0])
    if not sys.stdout.isatty():
        sys.stdout.buffer.writelines(chunks)
        return
    data = b"".join(chunks)
    if b"\0" in data:
        raise TakebackError(f"{path} is binary.", "Send it to a file with `> NAME`.")
    lines = data.decode("utf-8", "surrogateescape").removesuffix("\n").split("\n")
    terminal.page("\t".join(map(words.plain, line.removesuffix("\r").split("\t"))) for line in lines)


def fork(
    checkpoint: Id,
    target: Annotated[str, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    dry_run: DryRun = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Copy a checkpoint into a new folder: to try another way side by side, or to rescue a project."""
    project = open_project(folder)
    destination = os.path.realpath(os.path.join(working_folder(folder), os.path.expanduser(target)))
    actions, missing, failed = read.fork(View(project), checkpoint, destination, dry_run)
    copied = [one.path for one in actions if not one.is_folder and one.path not in failed]
    if as_json:
        left_out = [change.path for change in missing]
        terminal.emit(
            {
                "folder": destination,
                "applied": not dry_run,
                "files": copied,
                "left_out": left_out,
                "failed": failed,
            }
        )
    else:
        terminal.say(
            f"{'Would copy' if dry_run else 'Copied'} {words.count(len(copied), 'file')} from {checkpoint} "
            f"to {words.plain(destination)}"
        )
        if missing:
            terminal.note(f"There is no copy of {words.listed([change.path for change in missing])}.")
        for path, why in failed.items():
            terminal.note(f"Not written: {path or destination}: {why}")
    raise typer.Exit(0 if not failed else 4 if copied else 1)


def export(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="Ending in .html for a page, or .json for data.")
    ],
    ids: Range = None,
    dry_run: DryRun = False,
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite a file that is not an earlier export.")
    ] = False,
    folder: Folder = None,
) -> None:
    """Write one self-contained page that replays the turns, from FROM to TO. Ignored files are left out."""
    from . import replay

    if not file.lower().endswith((".html", ".htm", ".json")) or len(ids or ()) > 2:
        raise UsageError(
            "export takes a name ending in .html or .json, and at most two ids.",
            "For example: takeback export replay.html",
        )
    path = os.path.join(working_folder(folder), os.path.expanduser(file))
    if os.path.lexists(path) and not force and not replay.is_export(path):
        raise TakebackError(
            f"{file} exists, and is not an earlier export.", "Choose another name, or add --force."
        )
    data = replay.collect(View(open_project(folder)), *(ids or ()))
    if not dry_run:
        replay.write(data, path)
    terminal.say(
        f"{'Would write' if dry_run else 'Wrote'} {words.count(len(data['turns']), 'turn')} to "
        f"{words.plain(file)}. It holds your prompts and code."
    )


def ui(folder: Folder = None) -> None:
    """Browse the turns and their diffs, and pick what to take back."""
    if not terminal.can_ask():
        raise TakebackError("The picker needs a terminal.", "`takeback log` lists the same turns.")
    from ..basics import progress
    from .picker import Picker

    picker = Picker(View(open_project(folder)))
    progress.listeners.clear()
    picker.run()
    terminal.say(*picker.done)
