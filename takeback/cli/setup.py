"""init and completion."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

import typer

from ..agents import consent, install
from ..agents.base import Agent
from ..agents.install import Edit, Options, Setup
from ..agents.registry import all_agents
from ..basics import words
from ..basics.errors import TakebackError, UsageError
from ..basics.record import Record, fields_of, replace
from ..basics.words import tilde
from ..guard.rules import about_reads
from ..project import make_home, settings, settings_file
from ..project.settings import Settings
from ..recording import expiry
from ..recording.locate import project_at
from ..system import files, process
from ..wording.copies import rescue_copies
from . import terminal
from .options import DryRun, Folder, Json, working_folder
from .terminal import paint

_AGENTS = typer.Argument(metavar="[AGENT]...", help="By default, all that are on this machine.")
_REMOVE = typer.Option("--remove", help="Take the hooks and skills out. Checkpoints stay.")
_STEPS = typer.Option("--steps/--no-steps", help="A checkpoint around each tool call. On at first.")
_RESCUE = typer.Option(
    "--rescue/--no-rescue", help="Copies of ignored, large and outside files. On at first."
)
_GUARD = typer.Option("--guard/--no-guard", help="Ask about calls that undo cannot reach. Includes steps.")
_KEEP = typer.Option("--keep-ignored/--no-keep-ignored", help="Copies of ignored files (.env) alone.")
_INSTALL = "Install it with `uv tool install` or `pipx install`, and run `takeback init` from there."


class Report(Record):
    agent: str
    title: str
    file: str
    changed: bool
    steps: bool
    guard: bool
    to_do: str
    rescue: bool


def _chosen(names: list[str], project: str, remove: bool) -> list[Agent]:
    known = {agent.name: agent for agent in all_agents()}
    spellings = {agent.title.lower().replace(" ", "-"): agent for agent in known.values()}
    spellings |= {agent.program: agent for agent in known.values()} | known
    for name in names:
        if name.lower() not in spellings:
            hint = "For any other tool, use `takeback watch` or `takeback run -- COMMAND`."
            raise UsageError(f"takeback has no hooks for `{name}`. It knows {', '.join(known)}.", hint)
    if names:
        return list(dict.fromkeys(spellings[name.lower()] for name in names))
    return [agent for agent in known.values() if remove or install.is_present(agent, project)]


def _check_hook_runs() -> None:
    command = [*process.python_arguments("takeback.__main__"), "--version"]
    if subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).returncode:
        message = "Hooks start Python in isolated mode (-I), which does not find this copy of takeback."
        raise TakebackError(message, _INSTALL)


def is_temporary(prefix: str) -> bool:
    parts = {part.lower() for part in prefix.replace("\\", "/").split("/")}
    in_a_cache = parts & {".cache", "cache", "caches"} or any(part.startswith("archive-v") for part in parts)
    return bool(in_a_cache) or any(
        files.contains(one, os.path.realpath(prefix)) for one in files.temp_folders()
    )


def init(
    names: Annotated[list[str] | None, _AGENTS] = None,
    in_project: Annotated[bool, typer.Option("--project", help="For this project only.")] = False,
    remove: Annotated[bool, _REMOVE] = False,
    steps: Annotated[bool | None, _STEPS] = None,
    rescue: Annotated[bool | None, _RESCUE] = None,
    guard: Annotated[bool | None, _GUARD] = None,
    keep_ignored: Annotated[bool | None, _KEEP] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Set up the agents on this machine. Running it again updates them and keeps your choices."""
    if (guard and steps is False) or (remove and {steps, rescue, guard, keep_ignored} != {None}):
        hint = "--guard includes steps, and --remove takes out everything."
        raise UsageError("Those flags contradict each other.", hint)
    root = project_at(working_folder(folder)).root if in_project else ""
    agents = _chosen(names or [], root, remove)
    mine = settings.load("", settings.Memo())
    if not agents and keep_ignored is None and rescue is None:
        titles = ", ".join(agent.title for agent in all_agents())
        hint = "Name yours, as in `takeback init claude`. With any other tool, run `takeback watch`."
        raise TakebackError(f"No agent was found, so nothing was changed. takeback knows {titles}.", hint)
    if not remove:
        _check_hook_runs()
    answers = {} if remove else _answers(mine, root, rescue, keep_ignored)
    edits = [Edit(mine.user_file, settings_file.with_flags(mine.user_file, answers))] if answers else []
    mine = replace(mine, rescue=answers.get("rescue", mine.rescue))
    mine = replace(mine, keep_ignored=answers.get("keep_ignored", mine.keep_ignored))
    reports, errors = [], []
    for agent in agents:
        try:
            setup = install.read_setup(agent, root)
            options = None if remove else _options(setup, steps, guard, rescue, mine)
            planned = install.plan_hooks(setup, options)
            if not (remove and install.shares_skills_with(agent, root, leaving=agents)):
                planned += install.plan_skills(agent, root, wanted=not remove)
            if not dry_run:
                _apply(planned)
            if not remove or setup.commands:
                reports.append(_report(setup, options, planned, dry_run))
        except TakebackError as error:
            errors.append(error)
    if not dry_run and (reports or not errors):
        _apply(edits)
        if False in answers.values():
            expiry.follow_the_settings()
    notes = list(mine.problems)
    if not remove and is_temporary(sys.prefix):
        risk = "When that goes, the hooks stop."
        notes.append(f"takeback runs from a temporary environment, {sys.prefix}. {risk} {_INSTALL}")
    if as_json:
        about = {"applied": not dry_run, "agents": [fields_of(report) for report in reports]}
        terminal.emit(about | {"notes": notes, "errors": list(map(str, errors))})
    else:
        _print_init(reports, notes, remove, dry_run, mine, bool(errors))
    for failure in errors:
        terminal.complain(failure.message, failure.hint)
    changed = not dry_run and any(report.changed for report in reports)
    raise typer.Exit(0 if not errors else 4 if changed else 1)


def _installed(setup: Setup) -> Options:
    """What a run with no flags keeps. A first install gets steps and rescue copies."""
    if not setup.commands and setup.project:
        with suppress(TakebackError):
            setup = install.read_setup(setup.agent)
    return setup.options if setup.commands else Options(steps=True, rescue=True)


def _answers(mine: Settings, root: str, rescue: bool | None, keep_ignored: bool | None) -> dict[str, bool]:
    """What is to be written to config.toml."""
    if rescue is False and keep_ignored is None and mine.keep_ignored:
        keep_ignored = False
    if rescue is None and mine.rescue is None and consent.said_no(root):
        rescue = False
    return {key: it for key, it in (("rescue", rescue), ("keep_ignored", keep_ignored)) if it is not None}


def _options(
    setup: Setup, steps: bool | None, guard: bool | None, rescue: bool | None, mine: Settings
) -> Options:
    old = _installed(setup)
    guard = old.guard and steps is not False if guard is None else guard
    steps = guard or (old.steps or bool(rescue) if steps is None else steps)
    reads = guard or bool(about_reads(mine, setup.agent.readers))
    return Options(steps, guard, rescue=steps and mine.wants_copies(), reads=reads)


def _apply(edits: list[Edit]) -> None:
    if any(edit.content and files.contains(settings.takeback_home(), edit.path) for edit in edits):
        make_home()
    for edit in edits:
        install.apply(edit)


def _report(setup: Setup, options: Options | None, edits: list[Edit], dry_run: bool) -> Report:
    to_do = (
        ""
        if dry_run or not options
        else install.read_setup(setup.agent, setup.project).obstacle(setup.project)
    )
    if options and setup.project and "local" not in setup.agent.project_file:
        to_do = f"{to_do} That file names a path on this machine, so do not commit it.".strip()
    agent, options = setup.agent, options or Options()
    return Report(
        agent.name, agent.title, setup.path, bool(edits), options.steps, options.guard, to_do, options.rescue
    )


def _print_init(
    reports: list[Report],
    notes: list[str],
    remove: bool,
    dry_run: bool,
    mine: Settings,
    failed: bool,
) -> None:
    did = ("would be " if dry_run else "") + ("removed from" if remove else "set up in")
    for report in reports:
        where = f"{did if report.changed else 'already set up in'} {words.plain(tilde(report.file))}"
        options = {"steps": report.steps, "the guard": report.guard}
        has = [name for name, is_on in options.items() if is_on]
        extras = f", with {words.listed(has)}" if has else ""
        terminal.say(f"{paint('✓', 'green')} {report.title}: {where}{extras}")
        if report.to_do:
            terminal.note(report.to_do)
    for text in notes:
        terminal.note(text)
    if remove and not failed:
        kept = f"Your checkpoints stay in {words.plain(tilde(settings.takeback_home()))}."
        terminal.say(kept if reports else "No takeback hooks were installed there.")
    elif not dry_run and (reports or not failed):
        terminal.say(*_what_is_covered(reports, mine))
        ready = "Restart any agent that is running. After a bad turn, type: takeback"
        terminal.say(ready if reports else "No agent was found. With any other tool, run `takeback watch`.")


def _what_is_covered(reports: list[Report], mine: Settings) -> Iterator[str]:
    yield rescue_copies(mine, tilde(settings.takeback_home()))
    if lacking := [report.title for report in reports if not report.steps]:
        cost = "what you edit during a turn counts as the agent's, and most outside files have no copy"
        yield f"Without steps in {words.listed(lacking)}, {cost}. For both: takeback init --steps"


def completion(
    shell: Annotated[str, typer.Argument(metavar="SHELL", help="bash, zsh, fish or powershell.")],
    folder: Folder = None,
) -> None:
    """Print the completion script. For bash, add to ~/.bashrc: eval "$(takeback completion bash)" """
    from typer._completion_shared import Shells, get_completion_script

    if shell not in Shells.__members__:
        raise UsageError(f"There is no completion for {shell}.", "Choose bash, zsh, fish or powershell.")
    terminal.say(get_completion_script(prog_name="takeback", complete_var="_TAKEBACK_COMPLETE", shell=shell))
