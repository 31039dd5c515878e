"""Run through the hook runner in Cursor's SDK. Its editor and its agent need an account, and were not run."""

import os

from ...model.events import Event, Sender
from ...model.records import END, POST, PRE, PROMPT
from ...system import shells
from ..base import Agent, Json, Reply, filled, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...model.records import Kind


class Cursor(Agent):
    name, title, program = "cursor", "Cursor", "cursor-agent"
    folder = ".cursor"
    hook_file, project_file = "hooks.json", ".cursor/hooks.json"
    scratch = ("plans", "projects")
    events = {"beforeSubmitPrompt": PROMPT, "stop": END, "preToolUse": PRE, "postToolUse": POST}
    events |= {"postToolUseFailure": POST}
    can_ask = False  # preToolUse ignores "ask"
    tool_shell_on_windows = "powershell"
    session_variable = "CURSOR_CONVERSATION_ID"
    top_level = {"version": 1}

    def command(self, event: str, arguments: list[str]) -> str:
        """It has to be one command, as Cursor puts its input before or after it. Only exit code 2 blocks."""
        if self.shell() == shells.POWERSHELL:
            return shells.line(arguments, shells.POWERSHELL)
        return f"{{ {super().command(event, arguments)}; }}"

    def as_run(self, command: str, payload: str) -> str:
        if self.shell() == shells.POWERSHELL:
            return f"@'\n{payload}\n'@ | & {command}"
        return f"{command} <<'END'\n{payload}\nEND"

    def entry(self, event: str, arguments: list[str]) -> Json:
        return {"command": self.command(event, arguments), "timeout": 60}

    def sample_prompt(self, event: str, folder: str) -> Json:
        return super().sample_prompt(event, folder) | {"workspace_roots": [folder]}

    def kind_of(self, payload: Json) -> "Kind | None":
        return (self.events | Agent.events).get(text(payload, "hook_event_name"))

    def sender(self, payload: Json) -> Sender:
        roots = payload.get("workspace_roots")  # the hook itself starts in ~/.cursor
        roots = [_native(root) for root in roots if isinstance(root, str)] if isinstance(roots, list) else []
        first = "".join(roots[:1])
        return Sender(
            self.name,
            text(payload, "conversation_id", "session_id"),
            turn_id=text(payload, "generation_id"),
            transcript=text(payload, "transcript_path"),
            cwd=text(payload, "cwd") or first,
            started_in=first,
            also_in=tuple(roots[1:10]),
        )

    def render(self, payload: Json, event: Event, reply: Reply) -> Json:
        if event.kind == PROMPT:
            return {"continue": True, **filled(user_message=reply.warning, additional_context=reply.context)}
        if event.kind == END:  # all that it takes there is a further prompt
            return {}
        if event.kind == POST:
            warning = reply.warning and f"Tell the user: {reply.warning}"
            return filled(additional_context="\n".join(filter(None, [reply.context, warning])))
        for_the_user = reply.reason or reply.warning
        return filled(permission=reply.answer, user_message=for_the_user, agent_message=reply.reason)


def _native(root: str) -> str:
    return root[1:] if os.sep == "\\" and root[:1] == "/" and root[2:3] == ":" else root  # "/c:/work"


AGENT = Cursor()
