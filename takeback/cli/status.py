"""status: am I protected here?"""

import os
from typing import Annotated

import typer

from ..agents import install
from ..agents.base import Agent, all_agents
from ..agents.install import Options
from ..basics import words
from ..basics.errors import TakebackError
from ..history import entries as e
from ..history.checkpoint import Json as JsonObject
from ..project.project import Project, locate
from ..workspace.health import health
from . import terminal
from .options import Folder, Json, working_folder
from .terminal import paint, tilde


def _agent_state(agent: Agent, project: Project, last_ran: float | None) -> JsonObject:
    state: JsonObject = {
        "agent": agent.name,
        "title": agent.title,
        "installed": False,
        "approved": False,
        "last_ran": last_ran,
    }
    state |= vars(Options()) | {"problem": ""}
    try:
        setups = [
            setup for where in ("", project.root) if (setup := install.read_setup(agent, where)).commands
        ]
    except TakebackError as error:
        return state | {"problem": error.message}
    if not setups:
        plugin = agent.has_plugin()
        return state | {
            "installed": plugin,
            "approved": plugin,
            "problem": "" if plugin else f"It is not set up. Run `takeback init {agent.name}`.",
        }
    setup = min(setups, key=lambda one: bool(one.obstacle()))
    problem = setup.obstacle()
    state |= vars(setup.options) | {"installed": True, "approved": not problem}
    if not problem and not setup.is_complete():
        problem = "Some of its hooks are missing, or start a takeback that is gone. Run `takeback init`."
    return state | {"problem": problem}


def status(
    check: Annotated[
        bool, typer.Option("--check", help="Also read and verify everything in the store.")
    ] = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Am I protected here? Exits with 1 when something needs fixing."""
    project = locate(working_folder(folder))
    found = health(project, check)
    agents = [
        _agent_state(agent, project, found.last_ran.get(agent.name))
        for agent in all_agents()
        if install.is_present(agent)
        or agent.name in found.last_ran
        or os.path.exists(agent.hooks_path(project.root))
    ]
    problems = found.problems + [f"{one['title']}: {one['problem']}" for one in agents if one["problem"]]
    if any(one["guard"] for one in agents):
        from ..guard.rules import load_rules

        problems += load_rules(project.settings)[1]
    if not agents and not found.watched:
        problems.append(
            "No agent is set up, and nothing is watching. Run `takeback init`, or `takeback watch`."
        )
    skip_rules = project.settings.skip + project.settings.project_skip
    if as_json:
        about = {
            "project": project.root,
            "store": project.store.repo,
            "ok": not problems,
            "agents": agents,
            "skip_rules": skip_rules,
        }
        terminal.emit(
            about | {k: v for k, v in vars(found).items() if k != "last_ran"} | {"problems": problems}
        )
        raise typer.Exit(bool(problems))
    lines = [("Project", project.root)]
    newest = f"newest {words.age(found.newest)}, {words.size(found.size)} in {tilde(project.store.repo)}"
    lines.append(
        (
            "Checkpoints",
            newest + ", verified" * (check and not found.problems) if found.newest else "none yet",
        )
    )
    for one in agents:
        facts = [
            "installed" if one["installed"] else "not installed",
            *(["not approved or switched off"] if one["installed"] and not one["approved"] else []),
        ]
        facts += [name for name in ("steps", "guard") if one[name]]
        lines.append(
            (
                one["title"],
                ", ".join(
                    [
                        *facts,
                        f"hook last ran {words.age(one['last_ran'])}"
                        if one["last_ran"]
                        else "hook has not run here",
                    ]
                ),
            )
        )
    lines += [("Watch", "running")] * found.watched
    if failure := found.last_failure:
        lines.append(
            ("Last failure", f"{failure['agent']}, {words.age(failure['time'])}: {failure['cause']}")
        )
    lines.append(
        (
            "Ignored files",
            f"{found.private:,} with private copies"
            if project.settings.keep_ignored
            else "not copied (takeback init --keep-ignored)",
        )
    )
    lines += [("Skip rules", words.listed(skip_rules, 30))] * bool(skip_rules)
    lines += [
        ("Skipped", f"{words.listed(paths, 6)} ({words.WHY[why]})")
        for why, paths in found.skipped.items()
        if why != e.CLUTTER
    ]
    lines += [("Set aside", tilde(path)) for path in found.set_aside]
    widest = max(len(name) for name, _ in lines)
    terminal.say(*(f"{paint(name.ljust(widest), 'dim')}  {words.plain(text)}" for name, text in lines), "")
    terminal.say(
        *(
            [f"{paint('✗', 'red')} {words.plain(problem)}" for problem in problems]
            or [f"{paint('✓', 'green')} Protected."]
        )
    )
    raise typer.Exit(bool(problems))
