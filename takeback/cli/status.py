"""status: am I protected here?"""

from collections.abc import Iterator
from typing import Annotated

import typer

from ..agents import install
from ..agents.base import Agent
from ..agents.registry import all_agents
from ..basics import words
from ..basics.errors import TakebackError
from ..basics.record import Record, fields_of, replace
from ..history.entries import CLUTTER
from ..project import Project
from ..wording import health
from ..workspace import Workspace
from ..workspace.health import Health
from . import terminal
from .options import Folder, Json, working_folder
from .terminal import paint, tilde


class AgentState(Record):
    agent: str
    title: str
    last_ran: float | None
    installed: bool = False
    approved: bool = False
    steps: bool = False
    guard: bool = False
    problem: str = ""


def _agent_state(agent: Agent, project: Project, last_ran: float | None) -> AgentState:
    state = AgentState(agent.name, agent.title, last_ran)
    try:
        setups = [one for where in ("", project.root) if (one := install.read_setup(agent, where)).commands]
    except TakebackError as error:
        return replace(state, problem=error.message)
    if not setups and agent.has_plugin():
        return replace(state, installed=True, approved=True)
    if not setups:
        return replace(state, problem=f"It is not set up. Run `takeback init {agent.name}`.")
    setup = min(setups, key=lambda one: bool(one.obstacle()))
    problem, options = setup.obstacle(), setup.options
    state = replace(state, installed=True, approved=not problem, steps=options.steps, guard=options.guard)
    if not problem and not setup.is_complete():
        problem = "Some of its hooks are missing, or start a takeback that is gone. Run `takeback init`."
    return replace(state, problem=problem)


def status(
    check: Annotated[bool, typer.Option("--check", help="Also read and verify the whole store.")] = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Am I protected here? Exits with 1 when something needs fixing."""
    workspace = Workspace.at(working_folder(folder))
    project, found = workspace.project, workspace.health(check)
    here = [
        one for one in all_agents() if install.is_present(one, project.root) or one.name in found.last_ran
    ]
    agents = [_agent_state(agent, project, found.last_ran.get(agent.name)) for agent in here]
    problems = list(health.problems(project, found))
    verified = check and not problems
    problems += [f"{one.title}: {one.problem}" for one in agents if one.problem]
    if any(one.guard for one in agents):
        from ..guard.rules import load_rules

        problems += load_rules(project.settings)[1]
    if not agents and not found.watched:
        problems.append(
            "No agent is set up, and nothing is watching. Run `takeback init` or `takeback watch`."
        )
    skip_rules = [*project.settings.skip, *project.settings.project_skip]
    if as_json:
        about: dict[str, object] = {"project": project.root, "store": project.store.repo, "ok": not problems}
        about |= {"agents": [fields_of(one) for one in agents], "skip_rules": skip_rules}
        for key in ("newest", "size", "watched", "skipped", "private", "set_aside", "log"):
            about[key] = getattr(found, key)
        failure = found.last_failure and fields_of(found.last_failure)
        terminal.emit(about | {"last_failure": failure, "problems": problems})
    else:
        lines = list(_facts(project, found, agents, skip_rules, verified))
        widest = max(len(name) for name, _ in lines)
        terminal.say(*(f"{paint(key.ljust(widest), 'dim')}  {words.plain(text)}" for key, text in lines), "")
        verdict = [f"{paint('✗', 'red')} {words.plain(problem)}" for problem in problems]
        terminal.say(*verdict or [f"{paint('✓', 'green')} Protected."])
    raise typer.Exit(bool(problems))


def _facts(
    project: Project, found: Health, agents: list[AgentState], skip_rules: list[str], verified: bool
) -> Iterator[tuple[str, str]]:
    yield "Project", project.root
    newest = f"newest {words.age(found.newest)}, {words.size(found.size)} in {tilde(project.store.repo)}"
    none = "cannot be read" if found.error and project.store.exists() else "none yet"
    yield "Checkpoints", none if not found.newest else f"{newest}, verified" if verified else newest
    for one in agents:
        facts = ["installed" if one.installed else "not installed"]
        blocked = one.installed and not one.approved
        flags = {"not approved or switched off": blocked, "steps": one.steps, "guard": one.guard}
        facts += [name for name, holds in flags.items() if holds]
        facts.append(f"hook last ran {words.age(one.last_ran)}" if one.last_ran else "hook has not run here")
        yield one.title, ", ".join(facts)
    if found.watched:
        yield "Watch", "running"
    if failure := found.last_failure:
        yield "Last failure", f"{failure.agent}, {words.age(failure.time)}: {failure.cause}"
    if found.log:
        yield "Hook errors", f"newest {words.age(found.logged_at)}, in {tilde(found.log)}"
    copies = f"{found.private:,} with private copies"
    offer = "not copied (takeback init --keep-ignored)"
    yield "Ignored files", copies if project.settings.keep_ignored else offer
    if skip_rules:
        yield "Skip rules", words.listed(skip_rules, 30)
    for why, paths in found.skipped.items():
        if why != CLUTTER:
            yield "Skipped", f"{words.listed(paths, 6)} ({words.WHY[why]})"
    yield from (("Set aside", tilde(path)) for path in found.set_aside)
