"""Written from DeepSeek Harness's documentation, and not run against the real client."""

import os

from ...system import files
from ..base import Agent, Json


class DeepSeek(Agent):
    name, title, program = "deepseek", "DeepSeek Harness", "dsh"
    folder, folder_variable = ".dsh", "DSH_HOME"
    hook_file, project_file = "takeback-hooks.json", ".dsh/takeback-hooks.json"
    nothing = ""

    def obstacle(self, path: str, config: Json, receipt: Json) -> str:
        """It finds no hook file by itself: one of its YAML layers has to name ours."""
        for folder, folders, names in os.walk(self.home()):
            folders[:] = [name for name in folders if name not in ("node_modules", "sessions")]
            layers = [os.path.join(folder, name) for name in names if name.endswith((".yml", ".yaml"))]
            if any(self.hook_file.encode() in files.read_optional(layer) for layer in layers):
                return ""
        where = f"{os.path.join(self.home(), 'cordis.patch.yml')}, with `configPath: {path}`"
        return f"Add the plugin @deepseek-ai/dsh-hooks-claude-code to {where}, and restart dsh."


AGENT = DeepSeek()
