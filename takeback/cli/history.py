"""log, diff, show, fork, export and ui."""

import os
import shutil
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from ..agents.registry import calling_sessions
from ..basics import progress, words
from ..basics.errors import NoCheckpoints, TakebackError, UsageError
from ..basics.record import fields_of
from ..history.choose import Selection, looks_like_id
from ..history.notes import Harm, NothingToUndo
from ..history.records import Request
from ..history.rows import Row
from . import terminal
from .options import (
    DryRun,
    Folder,
    Id,
    Json,
    complete_id,
    open_workspace,
    place_of,
    project_paths,
    working_folder,
)
from .present import marks, patch_lines, row_json
from .terminal import paint

if TYPE_CHECKING:
    from ..parts.files.patch import FilePatch

_RANGE = typer.Argument(metavar="[FROM [TO]]", help="Ids from `takeback log`.", autocompletion=complete_id)
Range = Annotated[list[str] | None, _RANGE]
_WHAT = typer.Argument(metavar="[N] [PATH]", help="How many rows (20), and only those that changed PATH.")
_ALL = typer.Option("--all", help="Also turns that changed nothing, and each undo and redo.")


def log(
    what: Annotated[list[str] | None, _WHAT] = None,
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
    if len(given) > 1 or (number and not 0 < int(number[:10]) < 10**9):
        hint = "For example: takeback log 50 src/app.py"
        raise UsageError("log takes a number of rows from 1 up, and one path.", hint)
    workspace = open_workspace(folder)
    path = next(iter(project_paths(workspace, folder, given)), None)
    try:
        reader = workspace.read(listing=not everything)
    except NoCheckpoints as none:
        terminal.complain(none.message, none.hint)
        if as_json:
            terminal.emit([])
        return
    rows = reader.log(int(number or 20), everything, steps, path)
    if damage := reader.history.damage:
        terminal.warn(f"Older checkpoints cannot be read: {damage}. See `takeback status --check`.")
    if as_json:
        terminal.emit([row_json(row, steps) for row in rows])
    elif rows:
        terminal.page(_table(rows, steps))
    else:
        subject = words.plain(given[0]) if given else "a file yet"
        terminal.say(f"No turn has changed {subject}. `--all` lists every turn.")


ls = log


def _table(rows: list[Row], steps: bool) -> Iterator[str]:
    lines = [line for row in rows for line in [row, *(row.steps if steps else ())]]
    ids, agents = max(len(row.id) for row in lines), max(len(row.agent) for row in rows)
    ages = max(len(words.age(row.time)) for row in lines)
    room = min(max(shutil.get_terminal_size((120, 24)).columns - ids - agents - ages - 24, 24), 100)
    signs = [{"step": "└ ", "save": "★ "}.get(row.kind, "") for row in lines]
    labels = [sign + words.short(row.label, room - len(sign)) for sign, row in zip(signs, lines, strict=True)]
    widest = max(map(words.width, labels))
    for row, label in zip(lines, labels, strict=True):
        unchanged = "no change" if row.kind == "turn" and not row.elsewhere else ""
        files = words.count(len(row.files), "file") if row.files else unchanged
        label += " " * (widest - words.width(label))
        cells = [paint(row.id.ljust(ids), "yellow"), paint(words.age(row.time).ljust(ages), "dim")]
        cells.append(paint(("" if row.kind == "step" else row.agent).ljust(agents), "cyan"))
        cells += [paint(label, "dim") if row.undone else label, files, paint(marks(row), "red")]
        yield "  ".join(filter(None, cells)).rstrip()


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
    workspace, here = open_workspace(folder), working_folder(folder)
    given, ids = list(after_dashes or ()), list(ids or ())
    while (
        ids
        and (ids[-1] == "now" or not looks_like_id(ids[-1]))
        and os.path.lexists(os.path.join(here, ids[-1]))
    ):
        given.insert(0, ids.pop())
    if len(ids) > 2:
        raise UsageError("diff takes at most two ids.", "Put paths after `--`: takeback diff FROM TO -- PATH")
    paths, reader = project_paths(workspace, folder, given), workspace.read()
    try:
        if ids:
            changes = [change for change in reader.changes(*ids) if Selection(paths).has(change.path)]
        else:
            planned = reader.plan(Request(paths=paths), calling_sessions())
            changes = list(planned.changes)
            if any(isinstance(one, Harm) for one in planned.decisions):
                ask = place_of(workspace, folder).command("-n", paths=paths)
                terminal.warn(f"This is an older turn: a newer one has nothing to bring back. See `{ask}`.")
    except NothingToUndo as nothing:
        from ..wording.questions import explained

        place = place_of(workspace, folder)
        hint = place.adapt("`takeback diff ID` compares a checkpoint with now.")
        terminal.complain(explained(nothing, place).message, hint)
        changes = []
    shown, left_out = reader.printable(changes, paths)
    found = (patch for change in shown for patch in reader.patches(change) or ())
    if as_json:
        files = [fields_of(one) for one in found]
        for one in files:
            one["patch"] = one.pop("text").decode("utf-8", "surrogateescape")
        terminal.emit({"files": files, "left_out": left_out})
    elif stat:
        terminal.page(_stat(list(found)))
    elif sys.stdout.isatty():
        terminal.page(paint(line, colour) for one in found for line, colour in patch_lines(one.text))
    else:
        sys.stdout.buffer.writelines(one.text for one in found)
    if left_out and not as_json:
        terminal.warn(f"Left out, being ignored or skipped: {words.listed(left_out)}.")


def _stat(found: "list[FilePatch]") -> Iterator[str]:
    widest = min(max((words.width(words.plain(one.path)) for one in found), default=0), 60)
    for one in found:
        counts = f"{paint(f'+{one.added}', 'green')} {paint(f'-{one.removed}', 'red')}"
        yield f" {words.plain(one.path):<{widest}}  {one.status:<7}  {'binary' if one.binary else counts}"
    added, removed = sum(one.added for one in found), sum(one.removed for one in found)
    yield f" {words.count(len({one.path for one in found}), 'file')} changed, +{added:,} -{removed:,}"


def show(checkpoint: Id, path: Annotated[str, typer.Argument(metavar="PATH")], folder: Folder = None) -> None:
    """Print a file's exact bytes at a checkpoint."""
    workspace = open_workspace(folder)
    chunks = workspace.read().show(checkpoint, project_paths(workspace, folder, [path])[0])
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
    destination = os.path.realpath(os.path.join(working_folder(folder), os.path.expanduser(target)))
    done = open_workspace(folder).read().fork(checkpoint, destination, dry_run)
    if as_json:
        about = {"folder": destination, "applied": not dry_run, "files": done.copied}
        terminal.emit(about | {"left_out": done.left_out, "failed": done.failed})
    else:
        what = f"{words.count(len(done.copied), 'file')} from {checkpoint} to {words.plain(destination)}"
        terminal.say(f"Would copy {what}" if dry_run else f"Copied {what}")
        if done.left_out:
            terminal.note(f"There is no copy of {words.listed(done.left_out)}.")
        for path, why in done.failed.items():
            terminal.note(f"Not written: {path or destination}: {why}")
    raise typer.Exit(0 if not done.failed else 4 if done.copied else 1)


def export(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A page (.html), or data (.json).")],
    ids: Range = None,
    dry_run: DryRun = False,
    force: Annotated[bool, typer.Option("--force", help="Overwrite a file that is no export.")] = False,
    folder: Folder = None,
) -> None:
    """Write one self-contained page that replays the turns, from FROM to TO. Ignored files are left out."""
    from . import replay

    if not file.lower().endswith((".html", ".htm", ".json")) or len(ids or ()) > 2:
        message = "export takes a name ending in .html or .json, and at most two ids."
        raise UsageError(message, "For example: takeback export replay.html")
    path = os.path.join(working_folder(folder), os.path.expanduser(file))
    if os.path.lexists(path) and not force and not replay.is_export(path):
        raise TakebackError(
            f"{file} exists, and is no earlier export.", "Choose another name, or add --force."
        )
    data = replay.collect(open_workspace(folder).read(), *(ids or ()))
    if not dry_run:
        replay.write(data, path)
    what = f"{words.count(len(data['turns']), 'turn')} to {words.plain(file)}"
    terminal.say(f"{'Would write' if dry_run else 'Wrote'} {what}. It holds your prompts and code.")


def ui(folder: Folder = None) -> None:
    """Browse the turns and their diffs, and pick what to take back."""
    if not terminal.can_ask():
        raise TakebackError("The picker needs a terminal.", "`takeback log` lists the same turns.")
    from .picker import Picker

    workspace = open_workspace(folder)
    picker = Picker(workspace, place_of(workspace, folder))
    progress.listeners.clear()
    picker.run()
    terminal.say(*picker.done)
