"""`takeback hook AGENT`: an event on stdin becomes a checkpoint. It never fails the agent."""

from __future__ import annotations

import os

from ..basics import fastjson
from ..basics.errors import TakebackError, TooBig
from ..history.checkpoint import POST, PRE, PROMPT
from ..parts.files.gitinfo import Repo
from ..project.project import Project, find_root, readable_tip, refusal, store_for
from ..project.settings import Memo, contains, takeback_home
from ..store.objects import short_hash
from ..system import files
from ..workspace.record import Recorded, record
from . import base
from .base import Reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..history.checkpoint import Json
    from ..history.sessions import Event

RUN_VARIABLE = "TAKEBACK_RUN"
_MAX_INPUT = 128 << 20
_PATIENCE = 50  # seconds; the agents give us 60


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
    try:
        agent = base.load(arguments[0])
    except (IndexError, ImportError, AttributeError, ValueError):
        return ""
    try:
        payload = base.table(fastjson.loads(raw))
        caller = base.load(agent.real_caller(payload))
        event = caller.parse(payload, next((word for word in arguments[1:] if word[:1] != "-"), ""))
    except ValueError:
        return agent.nothing
    if event is None or not all(
        os.path.isabs(path) and "\0" not in path for path in [event.cwd, *event.also_in]
    ):
        return agent.nothing
    if caller is not agent and event.kind in (PRE, POST) and b"--steps" in files.read(caller.hooks_path()):
        return agent.nothing  # its own hook answers, and an approval can be used only once
    event.session = event.session[:200] or caller.name
    event.within = os.environ.get(RUN_VARIABLE, "")
    event.steps = True if "--steps" in arguments else None
    event.fingerprint = short_hash(
        fastjson.dumps([event.kind, event.label, event.turn_id, event.call_id, event.tool, event.arguments])
    )
    output = caller.render(payload, event, handle(event, caller, guarded="--guard" in arguments))
    return fastjson.dumps(output) if output else caller.nothing


def handle(event: Event, agent: base.Agent, guarded: bool) -> Reply:
    reply, memo = Reply(), Memo()
    projects = [Project(root, memo) for root in roots_of(event)]
    if any(project.settings.is_off(os.path.realpath(event.cwd)) for project in projects[:1]):
        return reply
    warnings = list(projects[0].settings.problems) if event.kind == PROMPT else []
    if warnings:
        warnings.append("Checkpoints go on with the last good settings.")
    if event.kind in (PRE, POST):
        from ..guard.steps import Step

        step = Step(projects[0], event, guarded, agent.can_ask)
        reply.answer, reply.reason, warnings = step.answer, step.reason, step.warnings
        projects = projects if step.call.can_write else []
    for project in projects:
        usable = not refusal(project.root) and not project.settings.is_off(project.root)
        if usable and (os.path.isdir(project.root) or project.store.exists()):
            warnings += _checkpoint(project, event, reply)
    reply.warning = f"takeback: {' '.join(warnings)}" if warnings else ""
    return reply


def _checkpoint(project: Project, event: Event, reply: Reply) -> list[str]:
    try:
        result = record(project, event, by_hook=True, patience=_PATIENCE)
    except TooBig as error:
        told = os.path.join(takeback_home(), "cache", "told-" + short_hash(project.root))
        if event.kind != PROMPT or files.load_cache(told) == event.session:
            return []
        files.save_cache(told, event.session)
        return [str(error)]
    except Exception as error:
        cause = (
            error.message
            if isinstance(error, TakebackError)
            else f"{getattr(error, 'strerror', None) or repr(error)}."
        )
        effect = ", so this turn cannot be undone" * (event.kind == PROMPT)
        return [f"The checkpoint failed{effect}. {cause} Run `takeback status` for the next step."]
    reply.context = " ".join([reply.context, *map(_notice, result.notices)]).strip()
    return _warnings(result, event)


def _warnings(result: Recorded, event: Event) -> list[str]:
    found = []
    if result.set_aside:
        found.append(
            f"The checkpoint store was damaged, and is set aside as {result.set_aside}. A new one has begun."
        )
    if gap := next((gap for gap in result.gaps if gap["kind"] == PROMPT), None):
        which = "An earlier turn" if event.kind == PROMPT else "This turn"
        found.append(
            f"{which} was not covered: the checkpoint before it failed ({gap['cause']}). "
            "Checkpoints work again now."
        )
    return found


def _notice(notice: Json) -> str:
    names = ", ".join([fastjson.dumps(path) if not path.isprintable() else path for path in notice["paths"]])
    more = notice["count"] - len(notice["paths"])
    names += f" and {more} more" if more else ""
    did = {
        "undo": "took back changes to",
        "redo": "reversed a restore of",
        "to": "returned to an earlier version of",
    }
    return (
        f"takeback: the user deliberately {did[notice['verb']]} {names}. "
        "Read those files again before relying on them, and do not redo that work unless asked."
    )


def roots_of(event: Event) -> list[str]:
    """The projects that an event concerns. The first is the one where the agent works now."""
    cwd = os.path.realpath(event.cwd)
    started = os.path.realpath(event.started_in) if os.path.isabs(event.started_in) else cwd
    home = find_root(started, event.session)
    others = [find_root(os.path.realpath(folder), event.session) for folder in event.also_in]
    here = home if cwd == started else find_root(cwd, event.session)
    if here != home and Repo(here).is_linked_worktree:
        # Its edits go to the worktree now, but a turn that it began at home still ends there.
        tip = readable_tip(store_for(home))
        running = tip and tip.sessions.get(event.session, {}).get("open") and event.kind != PROMPT
        return [here, *[home] * bool(running), *others]
    wandered = refusal(home) or not contains(home, cwd)
    also_here = here != home and wandered and (Repo(here).exists() or store_for(here).exists())
    return list(dict.fromkeys([*[here] * bool(also_here), home, *others]))
