"""A tool call in terms that are the same for every agent."""

from __future__ import annotations

import os

from ..basics import fastjson
from ..basics.masking import MASK, is_secret_name, mask
from ..basics.record import replace
from ..model.records import Scope
from ..store.objects import short_hash
from .effects import REMOVE, UNKNOWN_TEXT, WRITE, Effects, Touch, resolve
from .tools import EDIT, SHELL, can_write, kind_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from .effects import Verb
    from .script import Script

_BACKGROUND_KEYS = ("run_in_background", "is_background", "background", "detach")
_PLACE_WORDS = ("path", "file", "dir", "folder", "out", "dest", "save")  # in the name of an argument
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file")


class ToolCall:
    def __init__(
        self,
        tool: str,
        arguments: Mapping[str, Any],
        cwd: str,
        shell: str = "bash",
        own_folders: Sequence[str] = (),
    ) -> None:
        """`own_folders` are where the agent keeps its plans and memory."""
        # The name "Bash" proves nothing: on Windows, Codex gives it to PowerShell.
        self.shell = "powershell" if tool.lower() in ("powershell", "pwsh") else shell
        self.own_folders = own_folders
        self.tool = tool
        self.arguments = arguments
        self.cwd = cwd
        self.kind = kind_of(tool)
        self._script: Script | None = None

    @property
    def can_write(self) -> bool:
        return can_write(self.tool)

    @property
    def command(self) -> str:
        given = self.arguments.get("command", self.arguments.get("cmd", "")) if self.kind == SHELL else ""
        if isinstance(given, list):
            import shlex

            return shlex.join(map(str, given))
        return given if isinstance(given, str) else ""

    @property
    def paths(self) -> list[str]:
        found = [value for key in _PATH_KEYS if isinstance(value := self.arguments.get(key), str) and value]
        if self.kind == EDIT and not found:  # a patch names its files itself
            import re

            for patch in self.arguments.values():
                found += re.findall(r"(?m)^\*\*\* (?:\w+ File|Move to): (.+?)\r?$", str(patch))
        return found

    def script(self, root: str) -> Script:
        """For a shell call. This imports the parser."""
        from .script import read

        if self._script is None:
            folders = [self.arguments.get(key) for key in ("workdir", "dir_path", "directory", "cwd")]
            cwd = os.path.join(self.cwd, str(next(filter(None, folders), "")))
            shell = "bash" if isinstance(self.arguments.get("command"), list) else self.shell
            self._script = read(self.command, cwd, root, shell)
        return self._script

    def touches(self, root: str) -> list[Touch]:
        if self.kind == SHELL:
            return [touch for run in self.script(root).runs for touch in run.touches]
        verb: Verb = REMOVE if self.tool.lower() == "delete" else WRITE
        paths = self.paths if self.kind == EDIT else []
        return [Touch(verb, os.path.expanduser(path.replace(UNKNOWN_TEXT, "")), self.cwd) for path in paths]

    def effects(self, root: str) -> Effects:
        """The imports wait, because an edit's hook needs none of them."""
        if not self.can_write:
            return Effects(only_reads=True, is_check=True)
        if self.kind == EDIT and (touches := self.touches(root)):
            return Effects(tuple(dict.fromkeys([one for touch in touches for one in touch.mentions()])))
        if self.kind == SHELL and self.command:
            from .mentions import effects_of

            effects = effects_of(self.script(root), root)
            is_sent_away = any(self.arguments.get(key) is True for key in _BACKGROUND_KEYS)
            if not effects.background and (is_sent_away or self.arguments.get("mode") == "async"):
                return replace(effects, background=True, tracked=True)
            return replace(effects, background=effects.background or self.tool.lower() == "monitor")
        from .checks import tool_plainly_reads
        from .named import Gathered, strings_in

        found = Gathered()
        found.add_existing(strings_in(self.arguments.values()), self.cwd)
        reads = tool_plainly_reads(self.tool)
        may_save = any(word in key.lower() for key in self.arguments for word in _PLACE_WORDS)
        scope = Scope(uncovered=True) if reads and not may_save else None
        return Effects(tuple(found.mentions), (self.cwd,), scope, is_check=reads)

    def edited(self) -> list[str]:
        """The full paths that an edit call names: each link, and where it leads."""
        touches = self.touches("") if self.kind == EDIT else []
        found = [resolve(one.given, one.cwd, follow) for one in touches for follow in (False, True)]
        return list(dict.fromkeys(found)) if len(touches) <= 200 else []

    def identity(self) -> str:
        """The same for the same call in the same folder. A model words its own remarks anew each time."""
        remarks = ("description", "justification", "timeout") if self.kind == SHELL else ()
        arguments = sorted(
            (key, fastjson.dumps(one)) for key, one in self.arguments.items() if key not in remarks
        )
        return short_hash(fastjson.dumps([self.cwd, self.tool, arguments]))

    def label(self, root: str) -> str:
        paths = [one.removeprefix(root).lstrip("/\\") if one.startswith(root) else one for one in self.paths]
        return mask(self.command, 300) if self.command else f"{self.tool} {', '.join(paths)}".strip()[:300]

    def masked_arguments(self) -> dict[str, Any]:
        """For the record. An edit's content stays out of it: the file may be an ignored one."""
        if self.kind == EDIT:
            return {"path": mask(", ".join(self.paths), 2000)}
        return {key[:100]: _masked(key, value, 0) for key, value in list(self.arguments.items())[:20]}


def _masked(key: str, value: object, depth: int) -> object:
    if is_secret_name(key):
        return MASK
    if isinstance(value, dict) and depth < 2:
        first = list(value.items())[:10]
        return {str(name)[:100]: _masked(str(name), item, depth + 1) for name, item in first}
    if isinstance(value, list) and depth < 2:
        return [_masked("", item, depth + 1) for item in value[:10]]
    if value is None or isinstance(value, int | float):
        return value
    return mask(str(value), 200 if depth else 2000)
