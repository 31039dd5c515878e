"""Grok Build also runs the hooks of Claude Code and Cursor, and sends the same payloads to all."""

import os

from ...basics.record import replace
from ...model.events import CallEnd, CallStart, Event, Prompt, Sender, Stop
from ...model.records import END, POST, PROMPT
from ...store.objects import short_hash
from ...system import files, host
from ..base import Agent, Json, Reply, items, table, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...model.records import Kind


class Grok(Agent):
    name, title, program = "grok", "Grok Build", "grok"
    folder, folder_variable = ".grok", "GROK_HOME"
    hook_file, project_file = "hooks/takeback.json", ".grok/hooks/takeback.json"
    session_variable = "GROK_SESSION_ID"
    scratch = ("sessions", "memory")
    events = Agent.events | {"StopFailure": END, "StopCancelled": END, "PostToolUseFailure": POST}
    can_ask = False  # under --always-approve it runs the call unasked
    nothing = ""

    def kind_of(self, payload: Json) -> "Kind | None":
        kind = super().kind_of(payload)
        is_no_turn = text(payload, "subagentType") or text(payload, "reason") == "shutdown"
        return None if kind in (PROMPT, END) and is_no_turn else kind

    def sender(self, payload: Json) -> Sender:
        by = replace(super().sender(payload), turn_id=text(payload, "promptId"))
        parent = self._parent_of(by) if text(payload, "subagentType") else ""
        return replace(by, session=parent, subagent=by.session) if parent else by

    def _parent_of(self, by: Sender) -> str:
        """Only the folders tell: sessions/PROJECT/PARENT/subagents/CHILD. It is usually the same project."""
        sessions = os.path.join(self.home(), "sessions")
        own = os.path.basename(os.path.dirname(os.path.dirname(by.transcript)))
        for project in [own, *files.listing(sessions)]:
            for session in reversed(files.listing(os.path.join(sessions, project))):
                if os.path.isdir(os.path.join(sessions, project, session, "subagents", by.session)):
                    return session
        return ""

    def prompt(self, by: Sender, payload: Json) -> Prompt:
        if task := by.turn_id.partition("-completed-")[2]:
            return Prompt(by, label="a background task finished", reports=task)
        return super().prompt(by, payload)

    def stop(self, by: Sender, payload: Json) -> Stop:
        tasks = payload.get("backgroundTasks")
        stop = super().stop(by, payload | {"background_tasks": tasks})
        background = any(one.get("type") in ("shell", "monitor") for one in items(tasks))
        return replace(stop, background=background, continues=payload.get("stopHookActive") is True)

    def result(self, call: CallStart, payload: Json) -> CallEnd:
        result, response = super().result(call, payload), table(payload.get("tool_response"))
        return replace(result, failed=result.failed or response.get("exit_code") not in (None, 0))

    def render(self, payload: Json, event: Event, reply: Reply) -> Json:
        """It drops what a prompt's hook tells the model, so that waits for the next call."""
        from ...project.settings import takeback_home

        file = os.path.join(takeback_home(), "cache", f"unheard-{short_hash(event.by.session)}")
        if event.kind == END or event.by.subagent:
            return super().render(payload, event, reply)
        waiting = files.load_cache(file) or ""
        context = f"{waiting} {reply.context}".strip()
        if event.kind == PROMPT or reply.answer:  # a denial drops it too
            if reply.context:
                files.save_cache(file, context)
            context = ""
        elif waiting:
            host.remove(file)
        return super().render(payload, event, replace(reply, context=context))


AGENT = Grok()
