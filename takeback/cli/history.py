"""diff, show and fork."""

import os
import sys
from itertools import chain
from typing import Annotated

import typer

from ..agents.registry import calling_sessions
from ..basics import words
from ..basics.errors import TakebackError, UsageError
from ..browse.read import Reader
from ..model.records import Request
from ..restore.decisions import Harm, NothingToUndo
from ..restore.which.choose import Selection, looks_like_id
from . import terminal
from .options import (
    DryRun,
    Folder,
    Id,
    Json,
    complete_id,
    place_of,
    project_for,
    project_paths,
    working_folder,
)
from .present import (
    WHOLE_FILE,
    Patches,
    patches_json,
    print_with_patches,
    row_in_full,
    row_json,
    stat_lines,
    why_left_out,
)

_RANGE = typer.Argument(metavar="[FROM [TO]]", help="Ids from `takeback log`.", autocompletion=complete_id)
Range = Annotated[list[str] | None, _RANGE]
_STAT = typer.Option("--stat", help="Only count the changed lines of each file.")


def diff(
    ids: Range = None,
    stat: Annotated[bool, _STAT] = False,
    after_dashes: Annotated[list[str] | None, typer.Option("--path", hidden=True)] = None,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Print a patch that `git apply` takes. Paths go after `--`.

    With no id: what `takeback` would take back, as it was made. With one: from there to now.
    """
    project, here = project_for(folder), working_folder(folder)
    given, ids = list(after_dashes or ()), list(ids or ())
    while (
        ids
        and (ids[-1] == "now" or not looks_like_id(ids[-1]))
        and os.path.lexists(os.path.join(here, ids[-1]))
    ):
        given.insert(0, ids.pop())
    if len(ids) > 2:
        raise UsageError("diff takes at most two ids.", "Put paths after `--`: takeback diff FROM TO -- PATH")
    paths, reader = project_paths(project, folder, given), Reader(project, listing=not ids)
    try:
        if ids:
            changes = [change for change in reader.changes(*ids) if Selection(paths).has(change.path)]
        else:
            planned = reader.plan(Request(paths=paths), calling_sessions())
            changes = list(planned.changes)
            if any(isinstance(one, Harm) for one in planned.decisions):
                ask = place_of(project, folder).command("-n", paths=paths)
                terminal.warn(f"This is an older turn: a newer one has nothing to bring back. See `{ask}`.")
    except NothingToUndo as nothing:
        from ..wording.questions import explained

        place = place_of(project, folder)
        hint = place.adapt("`takeback diff ID` compares a checkpoint with now.")
        terminal.complain(explained(nothing, place).message, hint)
        changes = []
    shown, left_out = reader.printable(changes, paths)
    patches = Patches(reader, as_json)
    files = patches_json(patches.of(shown)) if as_json else []
    if not as_json:
        print_with_patches(stat_lines(patches.counts(shown)) if stat else patches.of(shown))
    # A text file's absence shows to whoever reads the patch. A binary patch is made only to be applied.
    if patches.are_for_programs and not stat and any(patches.too_large.values()):
        hint = f"{WHOLE_FILE} For a patch of the others, name their paths after `--`."
        raise TakebackError(patches.why_too_large(), hint)
    if as_json:
        terminal.emit({"files": files, "left_out": left_out})
    patches.warn()
    for line in () if as_json else why_left_out(changes, left_out, paths):
        terminal.warn(line)


def show(
    checkpoint: Id,
    path: Annotated[str | None, typer.Argument(metavar="[PATH]")] = None,
    stat: Annotated[bool, _STAT] = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Print a turn's prompt, files and patch. With a path: that file's exact bytes at the checkpoint."""
    if path is not None and (stat or as_json):
        raise UsageError("A file is printed as it is.", "Leave out the path, or --stat and --json.")
    if path is not None:
        _show_file(checkpoint, path, folder)
        return
    if not looks_like_id(checkpoint):
        name = words.quoted(checkpoint)
        hint = f"For a file, `takeback log {name}` has the ids, and `takeback show ID {name}` prints it."
        raise UsageError(f"{checkpoint} is not an id.", hint)
    reader = Reader(project_for(folder))
    row = reader.find.row(checkpoint)
    shown, left_out = reader.printable(row.changes)
    patches = Patches(reader, as_json)
    if as_json:
        about = {"patches": patches_json(patches.of(shown)), "left_out": left_out}
        terminal.emit(row_json(row, steps=True) | about)
        return
    found = patches.counts(shown)
    counts = [*stat_lines(found), ""] if found else []
    print_with_patches(chain(row_in_full(row), ["", *counts], () if stat else patches.of(shown)))
    patches.warn()
    for line in why_left_out(row.changes, left_out):
        terminal.warn(line)


def _show_file(checkpoint: str, path: str, folder: str | None) -> None:
    project = project_for(folder)
    chunks = Reader(project).show(checkpoint, project_paths(project, folder, [path])[0])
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
    done = Reader(project_for(folder)).fork(checkpoint, destination, dry_run)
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
