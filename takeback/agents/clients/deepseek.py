"""DeepSeek Harness runs command hooks inside its sandbox, where the store is read-only. So we have a plugin.

hooks/deepseek.mjs sends what its bridge for Claude Code's hooks would, and carries out our answer.
"""

import os

from ...model.records import POST
from ...system import files
from ..base import Agent, Json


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
        from ..hookfiles.patch_list import with_plugin

        old = files.read(self._layer())
        new = with_plugin(old, plugin.replace(os.sep, "/"), wanted) if plugin == self.hooks_path() else old
        return [] if new == old else [(self._layer(), new or None)]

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


AGENT = DeepSeek()
