"""The options that commands share, and finding the project that they are run in."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import typer

from ..agents import consent
from ..basics import words
from ..basics.errors import TakebackError, UsageError
from ..browse.read import Reader
from ..model import entries
from ..project import Project, store_for
from ..recording.locate import open_project, project_at
from ..restore.files.twins import stored_spellings
from ..system import spelling
from ..wording.place import Place
from . import terminal


def complete_id(ctx: typer.Context, incomplete: str) -> list[tuple[str, str]]:
    try:
        rows = Reader(project_at(working_folder(ctx.params.get("folder")))).log(30)
    except (TakebackError, OSError):
        return []
    # Shells treat a description as code, so it keeps only letters and digits.
    tame = [(row.id, "".join(c if c.isalnum() else " " for c in words.short(row.label, 50))) for row in rows]
    found = [item for item in tame if item[0].startswith(incomplete)]
    # Bash has no descriptions, but it only lists several candidates, and inserts what they all start with.
    is_listed = os.environ.get("_TAKEBACK_COMPLETE") == "complete_bash" and len(found) > 1
    return [(f"{row_id}  # {label}", "") for row_id, label in found] if is_listed else found


Folder = Annotated[str | None, typer.Option("-C", metavar="DIR", help="Work as if started in this folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, typer.Option("-n", "--dry-run", help="Print the plan and change nothing.")]
Force = Annotated[bool, typer.Option("--force", help="Answer yes to every decision in advance.")]
_ID_HELP = "From `takeback log`. ID^ is the state before it."
Id = Annotated[str, typer.Argument(metavar="ID", help=_ID_HELP, autocompletion=complete_id)]
_PATHS_HELP = "Only these files or folders, taken literally."
Paths = Annotated[list[str] | None, typer.Argument(metavar="[PATH]...", help=_PATHS_HELP)]


def working_folder(given: str | None) -> str:
    try:
        here = "" if given and os.path.isabs(given) else os.getcwd()
    except FileNotFoundError:  # the agent deleted the folder that the shell is in
        if not (here := os.environ.get("PWD", "")):
            hint = "Find it in `takeback projects`, then use `takeback -C FOLDER`."
            raise TakebackError("The working folder is gone.", hint) from None
    folder = spelling.real(os.path.join(here, os.path.expanduser(given or "")))
    if given and not os.path.isdir(folder) and not store_for(folder).exists():
        hint = "`takeback projects` lists those that have."
        raise TakebackError(f"{given} is not a folder, and has no checkpoints.", hint)
    return folder


def project_for(folder: str | None, strict: bool = False) -> Project:
    """A bad settings file never stands between the user and a restore: the agent may be what broke it."""
    project = project_at(working_folder(folder), for_rescue=not strict)
    if consent.note_an_earlier_no(project):
        project = open_project(project.root)
    if strict:
        project.settings.require_valid()
    for problem in project.settings.problems:
        terminal.warn(problem)
    return project


def project_paths(project: Project, folder: str | None, given: Sequence[str] | None) -> tuple[str, ...]:
    if "" in (given or ()):
        raise TakebackError("An empty string is not a path.", "For the working folder, use `.`.")
    here = working_folder(folder) if given else ""
    paths = [project.relative(path, here, or_outside=True) for path in given or ()]
    return entries.Paths(stored_spellings(project, path)[0] for path in paths)


def place_of(project: Project, folder: str | None, selector: Sequence[str] = ()) -> Place:
    return Place(project.root, working_folder(folder), as_given(folder), tuple(selector))


def as_given(folder: str | None) -> str:
    """A suggested command quotes it, and no shell expands a quoted `~`."""
    return os.path.expanduser(folder or "")


def moment(given: str, flag: str) -> float:
    """An age or a date, as a Unix time."""
    from datetime import date, datetime, timedelta

    from ..project.settings_file import duration

    in_minutes = re.sub(r"(?<=[\d ])m\b", "min", given)  # a capital M often means months, and is refused
    text, today = in_minutes.strip().lower(), date.today()
    text = str({"today": today, "yesterday": today - timedelta(days=1)}.get(text, text))
    if text[-1:].isalpha():  # a bare number could count anything, or be a date
        with suppress(ValueError):
            return time.time() - duration(text.removesuffix("ago").replace("last ", "1"))
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(text.upper()).timestamp()
    hint = "It takes a time such as 30min, 2h, 3d or 1w, today, yesterday, or a date like 2026-01-31 14:00."
    raise UsageError(f"{flag} cannot read {given!r}.", hint)
