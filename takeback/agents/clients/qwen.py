from __future__ import annotations

from ...history.checkpoint import POST, PROMPT
from ..base import Agent, read_prompt, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...history.checkpoint import Json
    from ...history.sessions import Event


class Qwen(Agent):
    name, title, program = "qwen", "Qwen Code", "qwen"
    folder, folder_variable = ".qwen", "QWEN_HOME"
    project_file = ".qwen/settings.json"
    session_variable = "QWEN_CODE_SESSION_ID"
    events = Agent.events | {"PostToolUseFailure": POST}
    allows_comments = True

    def entry(self, event: str, arguments: list[str]) -> Json:
        # Old releases count milliseconds, and new ones read any number from 1000 up that way.
        return {"hooks": [{"type": "command", "command": self.command(arguments), "timeout": 60_000}]}

    def parse(self, payload: Json, named_event: str = "") -> Event | None:
        event = super().parse(payload)
        if event and event.kind == PROMPT and text(payload, "prompt"):
            read_prompt(event, text(payload, "submitted_prompt", "prompt"))
        return event


AGENT = Qwen()
