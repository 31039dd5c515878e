"""`takeback hook AGENT`: an event on stdin becomes a checkpoint. It never fails the agent."""

from __future__ import annotations

import os

from ..basics import fastjson
from ..basics.errors import TakebackError, TooBig
from ..basics.record import replace
from ..model.events import CallEnd, CallEvent, Event, Prompt
from ..model.records import END, POST, PROMPT, Session
from ..shell.tools import OTHER, SHELL, can_write, kind_of
from ..store.objects import short_hash
from ..system import files, host, spelling
from ..system.locks import Patience
from . import registry
from .base import Agent, Reply, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..project import Project
    from ..recording.hooked import Result
    from .hookfiles.setup import Setup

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
    if not event or not all(
        os.path.isabs(one) and "\0" not in one for one in [event.by.cwd, *event.by.also_in]
    ):
        return agent.nothing
    if (flags := _flags_for(event, arguments, agent, caller)) is None:
        return agent.nothing
    by = replace(
        event.by,
        session=event.by.session[:200] or caller.name,
        client=caller.client(),
        hears_late=caller.hears_late,
        within=os.environ.get(RUN_VARIABLE, ""),
        steps="--steps" in flags or None,
        rescue="--rescue" in flags,
    )
    event = replace(event, by=by, fingerprint=_fingerprint(event))
    with Patience(PATIENCE):
        reply = handle(event, caller, guarded="--guard" in flags)
    output = caller.render(payload, event, reply)
    return fastjson.dumps(output) if output else caller.nothing


def _flags_for(event: Event, given: list[str], agent: Agent, caller: Agent) -> list[str] | None:
    """None if another of our hooks answers this call. Only one may: an approval can be used only once."""
    is_a_call, flags = isinstance(event, CallEvent), list(given)
    if caller is not agent:  # it runs another agent's hooks
        if is_a_call and b"--steps" in files.read_optional(caller.hooks_path()):
            return None
        if b"--steps" in files.read_optional(agent.hooks_path()):
            flags.append("--steps")  # a stop's hook has no flags, and its calls come through here too
    if "--plugin" in given:  # it protects as `init` does, unless that has been run too
        if not _setups(caller, event.by.started_in or event.by.cwd):
            flags += ["--steps", "--rescue"]
        elif is_a_call:
            return None
    return flags


def _installed(agent: Agent, root: str) -> bytes:
    return b"".join([files.read_optional(agent.hooks_path(where)) for where in ("", root)])


def _setups(agent: Agent, root: str) -> list[Setup]:
    """Those of `init` whose Python is still there. Reading them takes several imports."""
    if b"takeback.__main__" not in _installed(agent, root):
        return []
    from .install import read_setup

    try:
        setups = [read_setup(agent, where) for where in ("", root)]
    except TakebackError:
        return []
    return [one for one in setups if one.commands and one.is_complete()]


def _unheeded_rule(agent: Agent, project: Project) -> list[str]:
    """A rule may be written after `init` has spared the reads their hooks. A plugin always spares them."""
    from ..guard.rules import about_reads
    from ..wording.hooks import rule_needs_reads

    if not (name := about_reads(project.settings, agent.readers)):
        return []
    return [] if any(one.options.reads for one in _setups(agent, project.root)) else [rule_needs_reads(name)]


def _fingerprint(event: Event) -> str:
    said = event.label if isinstance(event, Prompt) else ""
    call = [event.call_id, event.tool, event.arguments] if isinstance(event, CallEvent) else []
    return short_hash(fastjson.dumps([event.kind, event.by.turn_id, said, call]))


def handle(event: Event, agent: Agent, guarded: bool) -> Reply:
    if isinstance(event, CallEnd) and not guarded and not can_write(event.tool):
        return Reply()  # after a read there is nothing to look at
    from ..recording.locate import projects_of

    projects = projects_of(event)
    project = projects[0]
    if project.settings.is_off(spelling.real(event.by.cwd)):
        return Reply()
    if _is_likely_to_scan(project, event):
        from ..snapshot.scouting import send_ahead

        send_ahead(project.store, project.root)
    from ..recording.hooked import record_everywhere

    step, context, warnings = None, list[str](), list[str]()
    if event.kind == PROMPT and project.settings.problems:
        warnings += [*project.settings.problems, "Checkpoints go on with the last good settings."]
    if isinstance(event, CallEvent):
        shell = agent.tool_shell_on_windows if host.WINDOWS else "bash"
        event = replace(event, shell=shell, by=replace(event.by, own_folders=tuple(agent.own_folders())))
        from ..guard.steps import Asking, describe

        asking = Asking(True, guarded, agent.can_ask)
        step = describe(project, event, registry.hook_files, asking)
        warnings += step.warnings
    else:  # only the call hooks carry these flags
        installed = _installed(agent, project.root)
        has_steps = event.by.steps or b"--steps" in installed
        by = replace(
            event.by, no_call_hooks=not has_steps, rescue=event.by.rescue or b"--rescue" in installed
        )
        event = replace(event, by=by)
        if event.kind == PROMPT and has_steps and project.settings.rules:
            warnings += _unheeded_rule(agent, project)
    if not (event.by.rescue or event.by.no_call_hooks):
        from .consent import note_an_earlier_no

        projects = projects_of(event) if note_an_earlier_no(project) else projects
    for result in record_everywhere(projects, event, step):
        for_the_model, for_the_user = _words_for(result, event)
        context, warnings = context + for_the_model, warnings + for_the_user
        if step and isinstance(event, CallEvent) and result.recorded and result.recorded.unkept:
            from ..guard.steps import ask
            from ..wording.hooks import unkept

            step = ask(step, event, unkept(result.recorded.unkept), asking)
    warning = f"takeback: {' '.join(warnings)}" if warnings else ""
    return Reply(" ".join(context), warning, step.answer if step else "", step.reason if step else "")


def _is_likely_to_scan(project: Project, event: Event) -> bool:
    """A wrong guess only costs a little time."""
    if not isinstance(event, CallEvent):
        return True
    if kind_of(event.tool) not in (SHELL, OTHER):
        return False
    if isinstance(event, CallEnd):
        from ..recording.locate import open_session

        session = open_session(project, event) or Session()
        return not any(one.id == event.call_id and one.writes == "nothing" for one in session.running)
    from ..shell.programs import GIT_READERS, READERS

    program, action, *_ = [*str(event.arguments.get("command"))[:100].split(), "", ""]
    return action not in GIT_READERS.split() if program == "git" else program not in READERS.split()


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
    about_the_store = done.set_aside or done.misread or done.overflow or done.evicted
    if not (done.notices or done.destroyed or about_the_store or has_news or has_old_files):
        return [], too_big
    from ..wording import hooks

    for_the_model = list(map(hooks.notice, done.notices))
    for_the_user = too_big + hooks.warnings(done, result.project.settings.user_file)
    if done.destroyed and event.kind != END:
        for_the_model.append(hooks.destroyed_for_the_model(done.destroyed, event))
    if done.destroyed and event.kind != POST:
        for_the_user.append(hooks.destroyed_for_the_user(done.destroyed, event))
    if has_old_files:
        return [*for_the_model, hooks.BISECTING_FOR_THE_MODEL], [*for_the_user, hooks.BISECTING]
    return for_the_model, for_the_user


def _too_big(message: str, root: str, event: Event) -> list[str]:
    """Once in each session."""
    from ..project.settings import takeback_home

    told = os.path.join(takeback_home(), "cache", "told-" + short_hash(root))
    if not message or event.kind != PROMPT or files.load_cache(told) == event.by.session:
        return []
    files.save_cache(told, event.by.session)
    return [f"{message} Until then it gets only rescue copies." if event.by.rescue else message]
