"""`takeback hook AGENT`: an event on stdin becomes a checkpoint. It never fails the agent."""

from __future__ import annotations

import os

from ..basics import fastjson
from ..basics.errors import TooBig
from ..basics.record import replace
from ..history.records import POST, PRE, PROMPT
from ..shell.tools import can_write
from ..store.objects import short_hash
from ..system import files, host, spelling
from ..system.locks import Patience
from . import registry
from .base import Agent, Reply, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..history.sessions import Event
    from ..workspace.hooked import Result

RUN_VARIABLE = "TAKEBACK_RUN"
PATIENCE = 9.5  # seconds that a hook waits for other takeback processes, in all
_MAX_INPUT = 128 << 20


def main(arguments: list[str]) -> None:
    if os.isatty(0):  # somebody typed it
        return
    chunks, size = [], 0
    while chunk := os.read(0, 1 << 20):  # always to the end, or the agent would see a broken pipe
        size += len(chunk)
        chunks += [chunk] if size <= _MAX_INPUT else []
    if answer := respond(arguments, b"".join(chunks)):
        with open(1, "w", encoding="ascii", closefd=False) as out:
            out.write(answer + "\n")


def respond(arguments: list[str], raw: bytes) -> str:
    agent = registry.load(arguments[0])
    if not raw:  # Cursor runs Claude Code's hooks too, and its input never reaches them
        return agent.nothing
    try:
        payload = table(fastjson.loads(raw))
        caller = registry.load(agent.real_caller(payload))
        event = caller.parse(payload, next((word for word in arguments[1:] if word[:1] != "-"), ""))
    except ValueError as error:
        from ..project import hooklog

        hooklog.write(ValueError(f"The input of {agent.name}'s hook is {error}: {len(raw)} bytes."))
        return agent.nothing
    if not event or not all(os.path.isabs(path) and "\0" not in path for path in [event.cwd, *event.also_in]):
        return agent.nothing
    is_call = event.kind in (PRE, POST)
    if is_call and caller is not agent and b"--steps" in files.read_optional(caller.hooks_path()):
        return agent.nothing  # its own hook answers, and an approval can be used only once
    said = [event.kind, event.label, event.turn_id, event.call_id, event.tool, event.arguments]
    event = replace(
        event, session=event.session[:200] or caller.name, within=os.environ.get(RUN_VARIABLE, "")
    )
    event = replace(event, steps="--steps" in arguments or None, fingerprint=short_hash(fastjson.dumps(said)))
    event = replace(event, client=caller.client(), rescue="--rescue" in arguments)
    with Patience(PATIENCE):
        reply = handle(event, caller, guarded="--guard" in arguments)
    output = caller.render(payload, event, reply)
    return fastjson.dumps(output) if output else caller.nothing


def handle(event: Event, agent: Agent, guarded: bool) -> Reply:
    if event.kind == POST and not guarded and not can_write(event.tool):
        return Reply()  # a quarter of all hooks end here, before anything is looked at
    from ..workspace import Workspace

    workspaces = Workspace.all_for(event)
    project = workspaces[0].project
    if project.settings.is_off(spelling.real(event.cwd)):
        return Reply()
    reply, step, context, warnings = Reply(), None, list[str](), list[str]()
    if event.kind == PROMPT and project.settings.problems:
        warnings += [*project.settings.problems, "Checkpoints go on with the last good settings."]
    if event.kind in (PRE, POST):
        shell = agent.tool_shell_on_windows if host.WINDOWS else "bash"
        event = replace(event, shell=shell, own_folders=tuple(agent.own_folders()))
        step = workspaces[0].step(event, registry.hook_files, guarded, agent.can_ask)
        reply, warnings = Reply(answer=step.answer, reason=step.reason), [*step.warnings]
    else:  # only the call hooks carry these flags
        installed = b"".join([files.read_optional(agent.hooks_path(where)) for where in ("", project.root)])
        has_steps = event.steps or b"--steps" in installed
        event = replace(event, no_call_hooks=not has_steps, rescue=event.rescue or b"--rescue" in installed)
    if not (event.rescue or event.no_call_hooks):
        from .consent import note_an_earlier_no

        workspaces = Workspace.all_for(event) if note_an_earlier_no(project) else workspaces
    for result in Workspace.record_hook(workspaces, event, step, event.own_folders):
        for_the_model, for_the_user = _words_for(result, event)
        context, warnings = context + for_the_model, warnings + for_the_user
    warning = f"takeback: {' '.join(warnings)}" if warnings else ""
    return replace(reply, context=" ".join(context), warning=warning)


def _words_for(result: Result, event: Event) -> tuple[list[str], list[str]]:
    """What to tell the model, and what to tell the user."""
    done, error, root = result.recorded, result.error, result.project.root
    if isinstance(error, TooBig):
        return [], _too_big(error.message, root, event)
    if not done:
        from ..project import hooklog
        from ..wording.hooks import failure

        assert error
        hooklog.write(error, root)
        return [], [failure(error, event)]
    too_big = _too_big(done.too_big, root, event)
    new = done.checkpoint
    has_news = done.is_new and (new.gaps or (new.call and new.call.missed))
    has_old_files = new.bisecting and event.kind == PROMPT
    if not (
        done.notices
        or done.set_aside
        or done.misread
        or done.overflow
        or done.evicted
        or has_news
        or has_old_files
    ):
        return [], too_big
    from ..wording import hooks

    for_the_model = list(map(hooks.notice, done.notices))
    for_the_user = too_big + hooks.warnings(done, result.project.settings.user_file)
    if has_old_files:
        return [*for_the_model, hooks.BISECTING_FOR_THE_MODEL], [*for_the_user, hooks.BISECTING]
    return for_the_model, for_the_user


def _too_big(message: str, root: str, event: Event) -> list[str]:
    """Once in each session."""
    from ..project.settings import takeback_home

    told = os.path.join(takeback_home(), "cache", "told-" + short_hash(root))
    if not message or event.kind != PROMPT or files.load_cache(told) == event.session:
        return []
    files.save_cache(told, event.session)
    return [f"{message} Until then it gets only rescue copies." if event.rescue else message]
