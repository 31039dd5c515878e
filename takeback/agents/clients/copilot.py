"""Copilot CLI sends its own dialect to our file, and Claude Code's to a project's Claude hooks."""

from __future__ import annotations

from ...basics import fastjson
from ...basics.record import replace
from ...history.records import END, POST, PRE, PROMPT
from ...history.sessions import Event
from ...system import host
from ..base import Agent, filled, table, text, with_prompt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...history.records import Kind
    from ..base import Json, Reply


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
        kind = (self.events | Agent.events).get(name) if name else _guess(payload)
        parent = text(payload, "parentAgentId")
        if not kind or (parent and kind == END):
            return None
        session = text(payload, "sessionId", "session_id")
        event = Event(
            kind, self.name, parent or session, cwd=text(payload, "cwd"), subagent=parent and session
        )
        event = replace(event, transcript=text(payload, "transcriptPath", "transcript_path"))
        if kind == PROMPT:
            return with_prompt(event, text(payload, "prompt"))
        given = payload.get("toolArgs", payload.get("tool_input"))
        if isinstance(given, str):  # JSON in older releases, and a bare patch for apply_patch
            given = fastjson.loads(given.encode()) if given.startswith("{") else {"command": given}
        failed = table(payload.get("toolResult")).get("resultType") == "failure"
        return replace(
            event, tool=text(payload, "toolName", "tool_name"), arguments=table(given), failed=failed
        )

    def render(self, payload: Json, event: Event, reply: Reply) -> Json:
        if text(payload, "hook_event_name", "hookEventName"):
            return super().render(payload, event, reply)
        warning = reply.warning and f"Tell the user: {reply.warning}"
        context = "\n".join(filter(None, [reply.context, warning]))
        return filled(
            permissionDecision=reply.answer, permissionDecisionReason=reply.reason, additionalContext=context
        )


def _guess(payload: Json) -> Kind | None:
    signs: dict[str, Kind] = {"toolResult": POST, "toolName": PRE, "stopReason": END, "prompt": PROMPT}
    return next((kind for key, kind in signs.items() if key in payload), None)


AGENT = Copilot()
