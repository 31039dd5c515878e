import os

from ...history.records import END, POST, PRE, PROMPT
from ...history.sessions import Event
from ..base import Agent, Json, Reply, filled, table


class Gemini(Agent):
    name, title, program = "gemini", "Gemini CLI", "gemini"
    project_file = ".gemini/settings.json"
    events = {"BeforeAgent": PROMPT, "AfterAgent": END, "BeforeTool": PRE, "AfterTool": POST}
    allows_comments = True
    can_ask = False  # with nobody to ask, it waits for ever
    powershell = True

    def home(self) -> str:
        return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")

    def entry(self, event: str, arguments: list[str]) -> Json:
        return {"hooks": [{"type": "command", "command": self.command(arguments), "timeout": 60_000}]}

    def obstacle(self, path: str, config: Json, receipt: Json) -> str:
        off = table(config.get("hooksConfig")).get("enabled") is False
        return f'Hooks are switched off: remove "hooksConfig.enabled" from {path}.' if off else ""

    def render(self, payload: Json, event: Event, reply: Reply) -> Json:
        if reply.answer:
            return filled(decision="deny", reason=reply.reason, systemMessage=reply.warning)
        return super().render(payload, event, reply)


AGENT = Gemini()
