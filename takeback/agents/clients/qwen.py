import os

from ...model.events import Prompt, Sender
from ...model.records import POST
from ..base import Agent, Json, as_prompt, naming_the_shell, text


class Qwen(Agent):
    name, title, program = "qwen", "Qwen Code", "qwen"
    folder, folder_variable = ".qwen", "QWEN_HOME"
    project_file = ".qwen/settings.json"
    session_variable = "QWEN_CODE_SESSION_ID"
    scratch = ("plans", "projects", "tmp", "todos")
    events = Agent.events | {"PostToolUseFailure": POST}
    readers = ("read_file", "grep_search", "glob")
    has_lookahead = True
    allows_comments = True
    tool_shell_on_windows = "cmd"

    def entry(self, event: str, arguments: list[str]) -> Json:
        # Old releases count milliseconds, and new ones read any number from 1000 up that way.
        entry = {"hooks": [{"type": "command", "command": self.command(event, arguments), "timeout": 60_000}]}
        return naming_the_shell(entry, self.shell())  # on Windows it would use cmd.exe

    def switched_off(self, root: str, as_plugin: bool = False) -> str:
        from .. import switches

        return switches.qwen(self.hooks_path(), root and self.hooks_path(root))

    def transcripts(self, root: str, since: float) -> list[str]:
        from ..layers import by_slug

        return by_slug(os.path.join(self.home(), "projects"), root, "chats")

    def prompt(self, by: Sender, payload: Json) -> Prompt:
        return as_prompt(by, text(payload, "prompt") and text(payload, "submitted_prompt", "prompt"))


AGENT = Qwen()
