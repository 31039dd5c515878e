"""DeepSeek Harness runs command hooks inside its sandbox, where the store is read-only. So we have a plugin.

hooks/deepseek.mjs sends what its bridge for Claude Code's hooks would, and carries out our answer.
"""

import os

from ...model.records import POST
from ...system import files
from ..base import Agent, Json

_BEGIN, _END = "# takeback: begin\n", "# takeback: end\n"


class DeepSeek(Agent):
    name, title, program = "deepseek", "DeepSeek Harness", "dsh"
    folder, folder_variable = ".dsh", "DSH_HOME"
    hook_file, project_file = "takeback.mjs", ".dsh/takeback.mjs"
    session_variable = "DSH_SESSION_ID"
    events = Agent.events | {"PostToolUseFailure": POST}
    template = "deepseek.mjs"
    nothing = ""

    def _layer(self) -> str:
        return os.path.join(os.path.expanduser(self.home()), "cordis.patch.yml")

    def other_edits(self, plugin: str, wanted: bool) -> list[tuple[str, bytes | None]]:
        """It loads no plugin that a list of patches does not name. That list holds for every project."""
        old = files.read(self._layer()).decode("utf-8", "surrogateescape")
        newline, text = "\r\n" if "\r\n" in old else "\n", old.replace("\r\n", "\n")
        if _BEGIN in text and _END in text.partition(_BEGIN)[2]:
            text = text.partition(_BEGIN)[0] + text.partition(_BEGIN)[2].partition(_END)[2]
        lines = text.splitlines(keepends=True)
        said = [line.strip("\ufeff\n ") for line in lines if line.strip("\ufeff\n ")[:1] not in ("", "#")]
        is_a_block_list = not said or any(line.lstrip("\ufeff").startswith("- ") for line in lines)
        if plugin != self.hooks_path() or not (is_a_block_list or said == ["[]"]):
            return []
        if wanted:
            kept = "".join(line for line in lines if line.strip("\ufeff\n ") != "[]")
            text = (kept and kept.removesuffix("\n") + "\n") + _BEGIN + _insertion(plugin) + _END
        elif text.strip() and not said and text.replace("\n", newline) != old:
            text += "[]\n"
        text = text.replace("\n", newline)
        return [] if text == old else [(self._layer(), text.encode("utf-8", "surrogateescape") or None)]

    def obstacle(self, path: str, config: Json, receipt: Json) -> str:
        for folder, folders, names in os.walk(os.path.dirname(self._layer())):
            folders[:] = [name for name in folders if name not in ("node_modules", "sessions")]
            layers = [os.path.join(folder, name) for name in names if name.endswith((".yml", ".yaml"))]
            if any(os.fsencode(_plain(path)) in files.read_optional(layer) for layer in layers):
                return ""
        entry = f"{{insert: [{{id: takeback, name: {_quoted(path)}}}]}}"
        return f"Add {entry} to the list in {self._layer()}, and restart dsh. Or use `takeback watch`."


def _plain(path: str) -> str:
    return path.replace(os.sep, "/").replace("'", "''")


def _quoted(path: str) -> str:
    return f"'{_plain(path)}'"


def _insertion(plugin: str) -> str:
    return f"- insert:\n    - id: takeback\n      name: {_quoted(plugin)}\n"


AGENT = DeepSeek()
