"""A tool call in terms that are the same for every agent."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from ..basics.masking import MASK, is_secret_name, mask

SHELL, EDIT, READ, INTERNAL, OTHER = "shell", "edit", "read", "internal", "other"

_TOOLS = {
    SHELL: "bash shell powershell monitor run_shell_command exec_command run_in_terminal run_terminal_cmd",
    EDIT: """write edit multiedit notebookedit apply_patch patch write_file replace create delete str_replace
        strreplace str_replace_editor notebook_edit create_file replace_string_in_file""",
    READ: """read grep glob ls list view rg lsp read_file read_many_files list_directory list_dir grep_search
        search_file_content webfetch web_fetch websearch web_search google_web_search view_image notebookread
        codesearch toolsearch tool_search bashoutput taskoutput read_bash list_bash""",
    # These act only on the agent itself. A subagent's own calls fire their own hooks.
    INTERNAL: """agent task spawn_agent wait_agent close_agent resume_agent send_input sendmessage wait skill
        activate_skill todowrite todoread todo_write write_todos update_todo update_plan taskcreate taskupdate
        tasklist taskget taskstop killshell enterplanmode exitplanmode enter_plan_mode exit_plan_mode
        askuserquestion ask_user ask_user_question question request_user_input report_intent update_topic""",
}
_KINDS = {name: kind for kind, names in _TOOLS.items() for name in names.split()}
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file")


class ToolCall:
    def __init__(self, tool: str, arguments: Mapping[str, Any], cwd: str) -> None:
        self.tool = tool
        self.arguments = arguments
        self.cwd = cwd
        self.kind = _KINDS.get(tool.lower(), OTHER)

    @property
    def can_write(self) -> bool:
        return self.kind not in (READ, INTERNAL)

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
            for patch in self.arguments.values():
                found += re.findall(r"(?m)^\*\*\* (?:\w+ File|Move to): (.+?)\r?$", str(patch))
        return found

    def edits(self, inside: Callable[[str], str | None]) -> tuple[str, ...]:
        """The paths that an edit call names, as `inside` spells them: each link, and where it leads."""
        found: list[str | None] = []
        for given in self.paths if self.kind == EDIT and len(self.paths) <= 200 else ():
            folder, name = os.path.split(os.path.join(self.cwd, os.path.expanduser(given.replace("\0", ""))))
            full = os.path.join(os.path.realpath(folder), name)
            found += [inside(full), inside(os.path.realpath(full))]
        return tuple(dict.fromkeys(filter(None, found)))

    def label(self, root: str) -> str:
        paths = [one.removeprefix(root).lstrip("/\\") if one.startswith(root) else one for one in self.paths]
        return mask(self.command or f"{self.tool} {', '.join(paths)}".strip(), 300)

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
