import os

from ...model.events import Event
from ...model.records import END, POST, PRE, PROMPT
from ..base import Agent, Json, Reply, filled, table, text


class Gemini(Agent):
    name, title, program = "gemini", "Gemini CLI", "gemini"
    project_file = ".gemini/settings.json"
    scratch = ("tmp",)
    events = {"BeforeAgent": PROMPT, "AfterAgent": END, "BeforeTool": PRE, "AfterTool": POST}
    reply_mark = '"type": ?"gemini"'
    readers = ("read_file", "list_directory", "grep_search", "glob")
    has_lookahead = True
    shares_folder = True
    allows_comments = True
    can_ask = False  # with nobody to ask, it waits for ever
    tool_shell_on_windows = "powershell"

    def home(self) -> str:
        return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")

    def entry(self, event: str, arguments: list[str]) -> Json:
        # Without a name, it shows the whole command beside each warning.
        hook = {"name": "takeback", "type": "command", "command": self.command(event, arguments)}
        return {"hooks": [hook | {"timeout": 60_000}]}

    def switched_off(self, root: str, as_plugin: bool = False) -> str:
        from .. import switches

        return switches.gemini(self.hooks_path(), root and self.hooks_path(root), root)

    def transcripts(self, root: str, since: float) -> list[str]:
        from .. import layers

        known = layers.strongest(layers.read([os.path.join(self.home(), "projects.json")]), "projects")
        name = text(table(known.value), root)
        return layers.in_folder(os.path.join(self.home(), "tmp", name, "chats"), ".jsonl") if name else []

    def render(self, payload: Json, event: Event, reply: Reply) -> Json:
        if reply.answer:
            return filled(decision="deny", reason=reply.reason, systemMessage=reply.warning)
        return super().render(payload, event, reply)


AGENT = Gemini()
