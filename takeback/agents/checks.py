"""Whether an agent's hooks will run in a project, as far as that can be known from outside the agent."""

import glob
import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from datetime import datetime

from ..basics import words
from ..basics.errors import TakebackError
from ..basics.record import Record, replace
from ..guard.rules import about_reads
from ..model.records import PROMPT
from ..project import Project
from ..wording import hooks
from . import install
from .base import Agent
from .install import Setup

_TAIL = 300_000  # bytes of a transcript
_SLACK = 10  # seconds by which a reply may be written after its stop hook
_PATIENCE = 20


class AgentState(Record):
    agent: str
    title: str
    last_ran: float | None
    installed: bool = False
    approved: bool = False
    steps: bool = False
    guard: bool = False
    problem: str = ""
    rescue: bool = False
    tested: bool = False  # its hook has just saved a checkpoint of a scratch project
    edited: bool = False  # its command is not one that `init` writes, and has not run since its file changed
    slow: bool = False  # it has hooks around reads, and nothing needs them
    missing: bool = False  # its settings folder is there, and nothing shows that the agent is


def state_of(
    agent: Agent, project: Project, folder: str, last_ran: float | None, is_covered: bool
) -> AgentState:
    """`folder` is where the user is. An agent that starts there has its settings and transcripts by it."""
    missing = agent.shares_folder and not last_ran and not shutil.which(agent.program)
    state, root = AgentState(agent.name, agent.title, last_ran, missing=missing), project.root
    try:
        setups = [one for where in ("", root) if (one := install.read_setup(agent, where)).commands]
    except TakebackError as error:
        return replace(state, problem=str(error))
    if setups:
        setup = min(setups, key=lambda one: bool(one.obstacle(root)))
        state = _of_setup(replace(state, installed=True), setup, project)
        installed_at = _modified(setup.receipt_path) or _modified(setup.path)
    elif agent.has_plugin(root):
        state, installed_at = (
            _of_plugin(replace(state, installed=True), agent, root),
            _modified(agent.hooks_path()),
        )
    else:
        return replace(
            state,
            problem="" if missing else f"Its hooks are not installed. Run `takeback init {agent.name}`.",
        )
    off_here = agent.switched_off(folder, as_plugin=not setups) or agent.switch_in_doubt(last_ran or 0)
    state = replace(state, problem=state.problem or off_here)
    if agent.readers and state.steps and not state.guard:
        rule = about_reads(project.settings, agent.readers)
        has_reads = any(one.options.reads for one in setups)
        unheeded = hooks.rule_needs_reads(rule) if rule and not has_reads else ""
        state = replace(state, problem=state.problem or unheeded, slow=has_reads and not rule)
    since = max(last_ran or 0, installed_at) + _SLACK
    if is_covered and not state.problem and (worked := _last_reply(agent, project, folder, since)):
        advice = "Restart it, send a prompt, and look again."
        return replace(
            state, problem=f"It worked here {words.age(worked)}, and no hook of ours ran. {advice}"
        )
    return state


def _of_setup(state: AgentState, setup: Setup, project: Project) -> AgentState:
    problem, options = setup.obstacle(project.root), setup.options
    state = replace(state, approved=not problem, steps=options.steps, guard=options.guard, problem=problem)
    state = replace(state, rescue=options.rescue)
    if problem:
        return state
    if not setup.is_complete():
        gone = "Some of its hooks are missing, or start a takeback that is gone. Run `takeback init`."
        return replace(state, problem=gone)
    with suppress(OSError):  # a sandbox may allow no scratch folder, which says nothing about the hook
        return _tested(state, setup, project)
    return state


def _of_plugin(state: AgentState, agent: Agent, root: str) -> AgentState:
    problem = agent.switched_off(root, as_plugin=True)
    state = replace(state, approved=not problem, problem=problem, steps=True, rescue=True)
    if not problem and not shutil.which("takeback"):
        cause = "Its plugin runs `takeback`, which is not on the PATH."
        return replace(state, problem=f"{cause} Put it there, or run `takeback init {agent.name}`.")
    return state


def _tested(state: AgentState, setup: Setup, project: Project) -> AgentState:
    """Runs the prompt hook as the agent would, but on a scratch project and a scratch store."""
    agent = setup.agent
    event = next(name for name, kind in agent.events.items() if kind == PROMPT)
    if not (arguments := setup.own_arguments(event)):
        return replace(state, edited=_modified(setup.path) > (state.last_ran or 0))
    with tempfile.TemporaryDirectory(prefix="takeback-") as scratch:
        folder, home = os.path.join(os.path.realpath(scratch), "project"), os.path.join(scratch, "store")
        if project.settings.is_off(folder):
            return state
        os.mkdir(folder)
        environment = os.environ | {"TAKEBACK_HOME": home, "CLAUDE_PROJECT_DIR": folder}
        payload = json.dumps(agent.sample_prompt(event, folder))

        def run(command: list[str]) -> str:
            try:
                done = subprocess.run(
                    command, input=payload, cwd=folder, env=environment, capture_output=True,
                    text=True, errors="replace", timeout=_PATIENCE,
                )  # fmt: skip
            except (OSError, subprocess.TimeoutExpired) as error:
                return str(error)
            return "".join((done.stderr.strip() or done.stdout.strip()).splitlines()[-1:])

        said = run(setup.in_shell(event, payload) or arguments)
        if glob.glob(os.path.join(glob.escape(home), "projects", "*", "store.git", "refs", "heads", "main")):
            return replace(state, tested=True)
        said = said or run(arguments)  # the installed command hides its errors
    cause = f" ({words.short(said, 200)})" if said and not said.startswith("{") else ""  # that is a reply
    return replace(
        state, problem=f"Its hook saved nothing in a test{cause}. Run `takeback init {agent.name}`."
    )


def _modified(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except (OSError, ValueError):
        return 0.0


def _last_reply(agent: Agent, project: Project, folder: str, since: float) -> float:
    """When the model last answered here after `since`, outside the turns that are known to be running."""
    tip = project.store.readable_tip()
    sessions = {key: one for key, one in tip.sessions.items() if one.agent == agent.name} if tip else {}
    running = [
        name for key, one in sessions.items() if one.open or one.waiting for name in (key, one.transcript)
    ]
    paths = {path for start in {project.root, folder} for path in agent.transcripts(start, since)}
    paths |= {one.transcript for one in sessions.values()}
    fresh = [
        path for path in paths if _modified(path) > since and not any(one and one in path for one in running)
    ]
    return max((time for path in fresh if (time := _reply_time(path, agent.reply_mark)) > since), default=0.0)


def _reply_time(transcript: str, mark: str) -> float:
    """Opening a session or typing a command writes to it too, with no hook."""
    try:
        with open(transcript, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _TAIL, 0))
            lines = file.read().decode("utf-8", "replace").splitlines()
    except OSError:
        return 0.0
    for line in reversed(lines):
        if re.search(mark, line) and '"<synthetic>"' not in line:
            stamp = re.search(r'"timestamp": ?"([^"]+)"', line)
            with suppress(ValueError):
                return datetime.fromisoformat(stamp[1]).timestamp() if stamp else _modified(transcript)
    return 0.0
