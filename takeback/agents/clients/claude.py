from __future__ import annotations

import os

from ...basics import fastjson
from ...history.checkpoint import END, POST
from ...system import files
from ..base import Agent, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...history.checkpoint import Json
    from ...history.sessions import Event


class Claude(Agent):
    name, title, program = "claude", "Claude Code", "claude"
    folder, folder_variable = ".claude", "CLAUDE_CONFIG_DIR"
    project_file = ".claude/settings.local.json"
    skills = "claude-skills"
    session_variable = "CLAUDE_CODE_SESSION_ID"
    events = Agent.events | {"StopFailure": END, "PostToolUseFailure": POST}
    nothing = ""

    def real_caller(self, payload: Json) -> str:
        if "cursor_version" in payload:
            return "cursor"
        if (
            os.environ.get("COPILOT_CLI") and "timestamp" in payload
        ):  # a child of Copilot inherits the variable
            return "copilot"
        return "deepseek" if payload.get("transcript_path") == "" else self.name

    def has_plugin(self) -> bool:
        try:
            enabled = table(table(fastjson.loads(files.read(self.hooks_path()))).get("enabledPlugins"))
        except ValueError:
            return False
        return any(on for name, on in enabled.items() if name.startswith("takeback@"))

    def parse(self, payload: Json, named_event: str = "") -> Event | None:
        event = super().parse(payload)
        if event:  # `cwd` follows the agent's `cd`, in later turns too
            event.started_in = os.environ.get("CLAUDE_PROJECT_DIR", "")
        return event


AGENT = Claude()
