"""OpenCode has no command hooks. hooks/opencode.js starts our hook and carries out its answer."""

import os

from ...basics.record import replace
from ...model.events import CallEnd, CallStart, Event, Prompt, Sender
from ...model.records import END, POST, PRE, PROMPT
from ..base import Agent, Json, Reply, as_prompt, filled, items, table, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...model.records import Kind


class OpenCode(Agent):
    name, title, program = "opencode", "OpenCode", "opencode"
    hook_file, project_file = "plugins/takeback.js", ".opencode/plugins/takeback.js"
    session_variable = "OPENCODE_SESSION_ID"
    events = {
        "chat.message": PROMPT,
        "session.idle": END,
        "tool.execute.before": PRE,
        "tool.execute.after": POST,
    }
    can_ask = False  # 1 has no way, and 2 approves by itself under --auto
    template = "opencode.js"

    def home(self) -> str:
        return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "opencode")

    def session(self) -> str:
        """OpenCode 1 has no variable for it, so the plugin sets one."""
        return os.environ.get("TAKEBACK_OPENCODE_SESSION") or super().session()

    def sample_prompt(self, event: str, folder: str) -> Json:
        return {"event": event, "directory": folder, "input": {"sessionID": "test"}}

    def kind_of(self, payload: Json) -> "Kind | None":
        kind = self.events.get(text(payload, "event"))
        return None if kind == END and text(payload, "parent") else kind

    def sender(self, payload: Json) -> Sender:
        given, parent = table(payload.get("input")), text(payload, "parent")
        session = text(given, "sessionID") or text(
            table(table(given.get("event")).get("properties")), "sessionID"
        )
        return Sender(self.name, parent or session, parent and session, cwd=text(payload, "directory"))

    def prompt(self, by: Sender, payload: Json) -> Prompt:
        parts = items(table(payload.get("output")).get("parts"))
        prompt = "\n".join([text(part, "text") for part in parts if not part.get("synthetic")]).strip()
        is_quoted = len(prompt) > 1 and prompt[0] == prompt[-1] == '"'  # as `opencode run` passes it
        return as_prompt(by, prompt[1:-1] if is_quoted else prompt)

    def call(self, by: Sender, payload: Json) -> CallStart:
        given, made = table(payload.get("input")), table(payload.get("output"))
        arguments = table(given.get("args") or made.get("args"))
        return CallStart(by, tool=text(given, "tool"), call_id=text(given, "callID"), arguments=arguments)

    def result(self, call: CallStart, payload: Json) -> CallEnd:
        code = table(table(payload.get("output")).get("metadata")).get("exit")
        return replace(call.ended(), failed=code not in (None, 0))

    def render(self, payload: Json, event: Event, reply: Reply) -> Json:
        return filled(deny=reply.reason, context=reply.context, warning=reply.warning)


AGENT = OpenCode()
