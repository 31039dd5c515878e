"""Copilot CLI sends its own dialect to our file, and Claude Code's to a project's Claude hooks."""

import os

from ...basics import fastjson
from ...basics.record import replace
from ...model.events import CallEnd, CallStart, Event, Sender
from ...model.records import END, POST, PRE, PROMPT
from ...system import files, host
from ..base import Agent, Json, Reply, filled, reports_failure, table, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...model.records import Kind

_SIGNS = {
    "toolResult": "postToolUse",
    "toolName": "preToolUse",
    "stopReason": "agentStop",
    "prompt": "userPromptSubmitted",
}


class Copilot(Agent):
    name, title, program = "copilot", "Copilot CLI", "copilot"
    folder, folder_variable = ".copilot", "COPILOT_HOME"
    hook_file, project_file = "hooks/takeback.json", ".github/hooks/takeback.json"
    session_variable = "COPILOT_AGENT_SESSION_ID"
    scratch = ("session-state",)
    events = {"userPromptSubmitted": PROMPT, "agentStop": END, "preToolUse": PRE, "postToolUse": POST}
    events |= {"postToolUseFailure": POST}
    reply_mark = '"type": ?"assistant.message"'
    top_level = {"version": 1}

    def entry(self, event: str, arguments: list[str]) -> Json:
        key = "powershell" if host.WINDOWS else "command"
        command = self.command(event, [*arguments, event])  # the payload names no event
        return {"type": "command", key: command, "timeoutSec": 60}

    def obstacle(self, path: str, config: Json, receipt: Json) -> str:
        off = config.get("disableAllHooks")
        return f'Hooks are switched off by "disableAllHooks" in {path}.' if off else ""

    def switched_off(self, root: str, as_plugin: bool = False) -> str:
        from .. import switches

        return switches.copilot(self.home(), root)

    def switch_in_doubt(self, last_ran: float) -> str:
        from .. import layers

        paths = [os.path.join(self.home(), name) for name in ("config.json", "settings.json")]
        setting = layers.strongest(layers.read(paths, allows_comments=True), "disableAllHooks")
        if setting.value is True and os.path.getmtime(setting.path) > last_ran:
            return f'"disableAllHooks" is set in {setting.path}, and no hook has run here since.'
        return ""

    def transcripts(self, root: str, since: float) -> list[str]:
        from ..layers import in_folder

        line = os.fsencode(f"cwd: {root}")
        sessions = in_folder(os.path.join(self.home(), "session-state"), "")
        here = [one for one in sessions if line in files.read_optional(f"{one}/workspace.yaml").splitlines()]
        return [os.path.join(one, "events.jsonl") for one in here]

    def parse(self, payload: Json, named_event: str = "") -> Event | None:
        name = text(payload, "hook_event_name", "hookEventName") or named_event
        name = name or next((event for key, event in _SIGNS.items() if key in payload), "")
        return super().parse(payload | {"hook_event_name": name})

    def kind_of(self, payload: Json) -> "Kind | None":
        name = text(payload, "hook_event_name")
        kind = POST if name == "PostToolUseFailure" else (self.events | Agent.events).get(name)
        return None if kind == END and text(payload, "parentAgentId") else kind

    def sender(self, payload: Json) -> Sender:
        parent, session = text(payload, "parentAgentId"), text(payload, "sessionId", "session_id")
        transcript, cwd = text(payload, "transcriptPath", "transcript_path"), text(payload, "cwd")
        return Sender(self.name, parent or session, parent and session, transcript=transcript, cwd=cwd)

    def call(self, by: Sender, payload: Json) -> CallStart:
        given = payload.get("toolArgs", payload.get("tool_input"))
        if isinstance(given, str):  # JSON in older releases, and a bare patch for apply_patch
            given = fastjson.loads(given.encode()) if given.startswith("{") else {"command": given}
        return CallStart(by, tool=text(payload, "toolName", "tool_name"), arguments=table(given))

    def result(self, call: CallStart, payload: Json) -> CallEnd:
        result = table(payload.get("toolResult"))
        status = text(result, "textResultForLlm").rpartition("<")[2]  # a tag that follows the output
        failed = result.get("resultType") == "failure" or reports_failure(payload)
        return replace(
            call.ended(), failed=failed, left_running="shellId" in status and "still running" in status
        )

    def render(self, payload: Json, event: Event, reply: Reply) -> Json:
        if text(payload, "hook_event_name", "hookEventName"):
            return super().render(payload, event, reply)
        if event.kind == END:
            return {"type": "progress", "message": reply.warning} if reply.warning else {}
        warning = reply.warning and f"Tell the user: {reply.warning}"
        context = "\n".join(filter(None, [reply.context, warning]))
        decision = filled(permissionDecision=reply.answer, permissionDecisionReason=reply.reason)
        return decision | filled(additionalContext=context)


AGENT = Copilot()
