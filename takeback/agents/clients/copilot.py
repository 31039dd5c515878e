"""Copilot CLI sends its own dialect to our file, and Claude Code's to a project's Claude hooks."""

from ...basics import fastjson
from ...basics.record import replace
from ...history.records import END, POST, PRE, PROMPT
from ...history.sessions import Event
from ...system import host
from ..base import Agent, Json, Reply, filled, table, text, with_prompt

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
    events = {"userPromptSubmitted": PROMPT, "agentStop": END, "preToolUse": PRE, "postToolUse": POST}
    powershell = True
    top_level = {"version": 1}

    def entry(self, event: str, arguments: list[str]) -> Json:
        key = "powershell" if host.WINDOWS else "command"
        command = self.command([*arguments, event])  # the payload names no event
        return {"type": "command", key: command, "timeoutSec": 60}

    def parse(self, payload: Json, named_event: str = "") -> Event | None:
        name = text(payload, "hook_event_name", "hookEventName") or named_event
        name = name or next((event for key, event in _SIGNS.items() if key in payload), "")
        kind = (self.events | Agent.events).get(name)
        parent = text(payload, "parentAgentId")
        if not kind or (parent and kind == END):
            return None
        session = text(payload, "sessionId", "session_id")
        event = Event(
            kind, self.name, parent or session, subagent=parent and session, cwd=text(payload, "cwd")
        )
        event = replace(event, transcript=text(payload, "transcriptPath", "transcript_path"))
        if kind == PROMPT:
            return with_prompt(event, text(payload, "prompt"))
        given = payload.get("toolArgs", payload.get("tool_input"))
        if isinstance(given, str):  # JSON in older releases, and a bare patch for apply_patch
            given = fastjson.loads(given.encode()) if given.startswith("{") else {"command": given}
        failed = table(payload.get("toolResult")).get("resultType") == "failure"
        tool = text(payload, "toolName", "tool_name")
        return replace(event, tool=tool, arguments=table(given), failed=failed)

    def render(self, payload: Json, event: Event, reply: Reply) -> Json:
        if text(payload, "hook_event_name", "hookEventName"):
            return super().render(payload, event, reply)
        warning = reply.warning and f"Tell the user: {reply.warning}"
        context = "\n".join(filter(None, [reply.context, warning]))
        decision = filled(permissionDecision=reply.answer, permissionDecisionReason=reply.reason)
        return decision | filled(additionalContext=context)


AGENT = Copilot()
