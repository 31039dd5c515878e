"""projects, prune and forget."""

import time
from collections.abc import Sequence
from typing import Annotated

import typer

from ..basics import words
from ..basics.errors import NoCheckpoints, UsageError
from ..basics.record import fields_of
from ..browse import health
from ..project import all_stores, settings, settings_file
from ..store.repo import Store
from ..upkeep import forget as forgetting
from ..upkeep import prune as pruning
from ..upkeep.cleanup import Limits
from ..wording.hooks import overflow
from . import terminal
from .options import DryRun, Folder, Json, place_of, project_for, project_paths

Yes = Annotated[bool, typer.Option("--yes", "-y", "--force", help="Do not ask.")]


def projects(as_json: Json = False, folder: Folder = None) -> None:
    """List every project that has checkpoints."""
    found = health.projects()
    if as_json:
        terminal.emit([fields_of(one) for one in found])
        return
    for one in found:
        remark = "" if one.exists else "  (folder is gone)" if one.project else "  (no readable checkpoint)"
        size, age = words.size(one.size), words.age(one.newest) if one.newest else ""
        name = words.plain(one.project or one.store) + terminal.paint(remark, "red")
        terminal.say(f"{size:>9}  {age:<15} {name}")
    if any(one.exists is False for one in found):
        terminal.say(
            "`takeback -C FOLDER` brings a deleted one back. `takeback prune --gone` drops its history."
        )
    if not found:
        terminal.say("No project has checkpoints yet. `takeback init` sets up your agents.")


def prune(
    keep: Annotated[str | None, typer.Option(metavar="AGE", help="Such as 7d. By default, `keep`.")] = None,
    gone: Annotated[bool, typer.Option("--gone", help="Also drop projects whose folder is gone.")] = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
    folder: Annotated[str | None, typer.Option("-C", metavar="DIR", help="Only this project.")] = None,
) -> None:
    """Free space in all projects by dropping old checkpoints. A damaged store is set aside.

    Named checkpoints stay, unless you give --keep.
    """
    try:
        seconds = None if keep is None else settings_file.duration(keep)
    except ValueError as error:
        raise UsageError(f"--keep takes {error}, not {keep}.") from None
    limits = Limits(settings.load("", settings.Memo()), time.time(), seconds, gone)
    limits.settings.require_valid()
    stores = [store for store in all_stores() if store.exists()] if folder is None else [_store_of(folder)]
    if folder is None and seconds is not None and terminal.can_ask() and not (yes or dry_run or as_json):
        _ask_before_pruning(stores, limits, is_shorter=seconds < limits.settings.keep)
    results = [pruning.prune(store, limits, dry_run, verify=True) for store in stores]
    if as_json:
        rows = [fields_of(one) | {"overflow": one.overflow and fields_of(one.overflow)} for one in results]
        terminal.emit({"applied": not dry_run, "projects": rows})
    else:
        _print_pruned(results, limits, dry_run)
    raise typer.Exit(4 if any(one.problem for one in results) else 0)


def _store_of(folder: str) -> Store:
    project = project_for(folder)
    if not project.store.exists():
        raise NoCheckpoints(
            f"{project.root} has no checkpoints.", "`takeback projects` lists those that have."
        )
    return project.store


def _ask_before_pruning(stores: Sequence[Store], limits: Limits, is_shorter: bool) -> None:
    planned = [pruning.prune(store, limits, dry_run=True) for store in stores]
    if not any(one.named or (is_shorter and (one.dropped or one.freed)) for one in planned):
        return
    _print_pruned(planned, limits, dry_run=True)
    terminal.say("That cannot be undone. For one project alone, add -C FOLDER.")
    if not terminal.confirm("Prune them all?"):
        terminal.say("Nothing was changed.")
        raise typer.Exit(3)


def _print_pruned(results: Sequence[pruning.Pruned], limits: Limits, dry_run: bool) -> None:
    for one in results:
        if one.problem:
            terminal.warn(f"{one.root}: {one.problem}")
        elif one.dropped:
            did = f"{'would drop' if dry_run else 'dropped'} {words.count(one.dropped, 'checkpoint')}"
            named = f" ({one.named:,} named)" if one.named else ""
            terminal.say(f"{words.plain(one.root)}: {did}{named}, {one.kept:,} kept")
        if one.overflow:
            terminal.note(f"{one.root}: {overflow(one.overflow, limits.settings.user_file, dry_run)}")
    freed = words.size(sum(one.freed for one in results))
    did = "Would free about" if dry_run else "Freed"
    terminal.say(f"{did} {freed} in {words.count(len(results), 'project')}.")


def forget(
    path: Annotated[str, typer.Argument(metavar="PATH", help="A file or folder.")],
    yes: Yes = False,
    cover_again: Annotated[bool, typer.Option("--cover-again", help="Cover a forgotten path again.")] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Erase every stored copy of a path, and stop covering it. The path itself is not touched."""
    project = project_for(folder)
    (relative,) = project_paths(project, folder, [path])
    name, place = words.plain(relative), place_of(project, folder)
    if cover_again:
        if not dry_run:
            forgetting.cover_again(project, relative)
        if as_json:
            terminal.emit({"path": relative, "applied": not dry_run})
        else:
            terminal.say(f"{name} {'would be' if dry_run else 'is'} covered again.")
        return
    plan = forgetting.survey(project, relative)
    what = f"{words.count(plan.versions, 'stored version')} of {name}"
    what += f", in {words.count(plan.checkpoints, 'checkpoint')}"
    if plan.repositories:
        recorded = f"all that is recorded of {words.listed(plan.repositories)}"
        what = f"{what}, and {recorded}" if plan.versions else recorded
    if plan.audit_records:
        what += f", and {words.count(plan.audit_records, 'audit record')}"
    if plan.git_files:
        what += f", and {words.count(plan.git_files, 'object file')} that git has dropped"
    asking = not (yes or dry_run) and terminal.can_ask() and not as_json
    if not as_json and not (yes and not dry_run):
        terminal.say(f"Would erase {what}. That cannot be undone.")
    if not as_json and plan.set_aside_stores:
        terminal.note("In damaged stores, whatever can no longer be traced to another path goes too.")
    applied = not dry_run and (yes or (asking and terminal.confirm("Erase them?")))
    if applied:
        forgetting.forget(project, relative)
    if as_json:
        terminal.emit(fields_of(plan) | {"applied": applied})
    elif applied:
        terminal.say(f"Erased {what}. It is not covered any more.")
        again = place.command("forget", "--cover-again", paths=[relative])
        terminal.say(f"  Once the secret is out of it: {again}")
    elif not dry_run:
        how = "" if asking else f" To go ahead: {place.command('forget', paths=[relative])} --yes"
        terminal.say(f"Nothing was changed.{how}")
    if plan.also_at and not as_json:
        others = words.listed(plan.also_at)
        terminal.note(f"The same bytes stay stored as {others}. Forget that too if it is secret.")
    if plan.in_git and not as_json:
        terminal.note(f"Git itself still holds {name}. Once it is gone from there, run this again.")
    for repository in () if as_json else plan.deleted_repositories:
        erase = place.command("forget", paths=[repository])
        terminal.note(
            f"The copy of the deleted {repository} stays, and may hold {name}. To erase it too: {erase}"
        )
    raise typer.Exit(0 if applied or dry_run else 3)
