"""OpenCode has no command hooks. hooks/opencode.js starts our hook and carries out its answer."""

from __future__ import annotations

import os

from ...history.checkpoint import END, POST, PRE, PROMPT
from ...history.sessions import Event
from ..base import Agent, filled, items, read_prompt, table, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...history.checkpoint import Json
    from ..base import Reply


class OpenCode(Agent):
    name, title, program = "opencode", "OpenCode", "opencode"
    hook_file, project_file = "plugins/takeback.js", ".opencode/plugins/takeback.js"
    session_variable = "TAKEBACK_OPENCODE_SESSION"  # set by the plugin
    events = {
        "chat.message": PROMPT,
        "session.idle": END,
        "tool.execute.before": PRE,
        "tool.execute.after": POST,
    }
    can_ask = False
    template = "opencode.js"

    def home(self) -> str:
        return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "opencode")

    def parse(self, payload: Json, named_event: str = "") -> Event | None:
        kind, parent = self.events.get(text(payload, "event")), text(payload, "parent")
        if not kind or (parent and kind == END):
            return None
        given, made = table(payload.get("input")), table(payload.get("output"))
        session = text(given, "sessionID") or text(
            table(table(given.get("event")).get("properties")), "sessionID"
        )
        event = Event(kind, agent=self.name, session=parent or session, cwd=text(payload, "directory"))
        event.subagent = parent and session
        if kind == PROMPT:
            prompt = "\n".join(
                text(part, "text") for part in items(made.get("parts")) if not part.get("synthetic")
            ).strip()
            quoted = len(prompt) > 1 and prompt[0] == prompt[-1] == '"'  # as `opencode run` passes it
            read_prompt(event, prompt[1:-1] if quoted else prompt)
        event.tool, event.call_id = text(given, "tool"), text(given, "callID")
        event.arguments = table(given.get("args") or made.get("args"))
        event.failed = table(made.get("metadata")).get("exit") not in (None, 0)
        return event

    def render(self, payload: Json, event: Event, reply: Reply) -> Json:
        return filled(deny=reply.reason, context=reply.context, warning=reply.warning)


AGENT = OpenCode()
