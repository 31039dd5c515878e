import os

from ...basics import fastjson
from ...basics.record import replace
from ...history.records import END, POST
from ...history.sessions import Event
from ...system import files
from ..base import Agent, Json, table


class Claude(Agent):
    name, title, program = "claude", "Claude Code", "claude"
    folder, folder_variable = ".claude", "CLAUDE_CONFIG_DIR"
    project_file = ".claude/settings.local.json"
    skills = "claude-skills"
    session_variable = "CLAUDE_CODE_SESSION_ID"
    process_variable = "CLAUDE_PID"
    events = Agent.events | {"StopFailure": END, "PostToolUseFailure": POST}
    nothing = ""

    def real_caller(self, payload: Json) -> str:
        if "cursor_version" in payload:
            return "cursor"
        if os.environ.get("COPILOT_CLI") and "timestamp" in payload:  # its children inherit the variable
            return "copilot"
        return "deepseek" if payload.get("transcript_path") == "" else self.name

    def has_plugin(self) -> bool:
        try:
            config = table(fastjson.loads(files.read_optional(self.hooks_path())))
        except ValueError:
            return False
        enabled = table(config.get("enabledPlugins"))
        return any(on for name, on in enabled.items() if name.startswith("takeback@"))

    def parse(self, payload: Json, named_event: str = "") -> Event | None:
        event = super().parse(payload)
        # `cwd` follows the agent's `cd`, in later turns too.
        return event and replace(event, started_in=os.environ.get("CLAUDE_PROJECT_DIR", ""))


AGENT = Claude()
