"""Copilot CLI sends its own dialect to our file, and Claude Code's to a project's Claude hooks."""

from __future__ import annotations

from ... import system
from ...basics import fastjson
from ...history.checkpoint import END, POST, PRE, PROMPT
from ...history.sessions import Event
from ..base import Agent, filled, read_prompt, table, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...history.checkpoint import Json
    from ..base import Reply


class Copilot(Agent):
    name, title, program = "copilot", "Copilot CLI", "copilot"
    folder, folder_variable = ".copilot", "COPILOT_HOME"
    hook_file, project_file = "hooks/takeback.json", ".github/hooks/takeback.json"
    session_variable = "COPILOT_AGENT_SESSION_ID"
    events = {"userPromptSubmitted": PROMPT, "agentStop": END, "preToolUse": PRE, "postToolUse": POST}
    powershell = True
    top_level = {"version": 1}

    def entry(self, event: str, arguments: list[str]) -> Json:
        key = "powershell" if system.WINDOWS else "command"
        return {
            "type": "command",
            key: self.command([*arguments, event]),
            "timeoutSec": 60,
        }  # the payload names no event

    def parse(self, payload: Json, named_event: str = "") -> Event | None:
        name = text(payload, "hook_event_name", "hookEventName") or named_event
        kind = (self.events | Agent.events).get(name) if name else _guess(payload)
        parent = text(payload, "parentAgentId")
        if not kind or (parent and kind == END):
            return None
        session = text(payload, "sessionId", "session_id")
        event = Event(kind, agent=self.name, session=parent or session, cwd=text(payload, "cwd"))
        event.subagent, event.transcript = (
            parent and session,
            text(payload, "transcriptPath", "transcript_path"),
        )
        if kind == PROMPT:
            read_prompt(event, text(payload, "prompt"))
        arguments = payload.get("toolArgs", payload.get("tool_input"))
        if isinstance(arguments, str):  # JSON in older releases, and a bare patch for apply_patch
            arguments = (
                fastjson.loads(arguments.encode()) if arguments.startswith("{") else {"command": arguments}
            )
        event.tool, event.arguments = text(payload, "toolName", "tool_name"), table(arguments)
        event.failed = table(payload.get("toolResult")).get("resultType") == "failure"
        return event

    def render(self, payload: Json, event: Event, reply: Reply) -> Json:
        if text(payload, "hook_event_name", "hookEventName"):
            return super().render(payload, event, reply)
        context = "\n".join(
            filter(None, [reply.context, reply.warning and f"Tell the user: {reply.warning}"])
        )
        return filled(
            permissionDecision=reply.answer, permissionDecisionReason=reply.reason, additionalContext=context
        )


def _guess(payload: Json) -> str | None:
    signs = {"toolResult": POST, "toolName": PRE, "stopReason": END, "prompt": PROMPT}
    return next((kind for key, kind in signs.items() if key in payload), None)


AGENT = Copilot()
