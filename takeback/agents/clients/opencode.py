"""OpenCode has no command hooks. hooks/opencode.js starts our hook and carries out its answer."""

import os

from ...basics.record import replace
from ...history.records import END, POST, PRE, PROMPT
from ...history.sessions import Event
from ..base import Agent, Json, Reply, filled, items, table, text, with_prompt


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

    def sample_prompt(self, event: str, folder: str) -> Json:
        return {"event": event, "directory": folder, "input": {"sessionID": "test"}}

    def parse(self, payload: Json, named_event: str = "") -> Event | None:
        kind, parent = self.events.get(text(payload, "event")), text(payload, "parent")
        if not kind or (parent and kind == END):
            return None
        given, made = table(payload.get("input")), table(payload.get("output"))
        properties = table(table(given.get("event")).get("properties"))
        session = text(given, "sessionID") or text(properties, "sessionID")
        cwd = text(payload, "directory")
        event = Event(kind, self.name, parent or session, cwd=cwd, subagent=parent and session)
        if kind == PROMPT:
            typed = [text(part, "text") for part in items(made.get("parts")) if not part.get("synthetic")]
            prompt = "\n".join(typed).strip()
            quoted = len(prompt) > 1 and prompt[0] == prompt[-1] == '"'  # as `opencode run` passes it
            return with_prompt(event, prompt[1:-1] if quoted else prompt)
        arguments = table(given.get("args") or made.get("args"))
        event = replace(event, tool=text(given, "tool"), call_id=text(given, "callID"), arguments=arguments)
        return replace(event, failed=table(made.get("metadata")).get("exit") not in (None, 0))

    def render(self, payload: Json, event: Event, reply: Reply) -> Json:
        return filled(deny=reply.reason, context=reply.context, warning=reply.warning)


AGENT = OpenCode()
