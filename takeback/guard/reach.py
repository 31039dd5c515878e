"""How far a tool call reaches: undoable, unknown, or beyond what a checkpoint holds."""

import os
import re

from ..calls.call import EDIT, SHELL, ToolCall
from . import table
from .finding import BEYOND, READS, UNKNOWN, Finding
from .places import HOLE, REMOVE, WRITE, Places

MAX_COMMAND = 200_000


def findings(places: Places, call: ToolCall) -> list[Finding]:
    if not call.can_write:
        return [READS]
    if call.kind == SHELL:
        from .commands import Judge

        if len(call.command) > MAX_COMMAND:
            return [Finding(UNKNOWN, "is too long to check")]
        folders = [call.arguments.get(key) for key in ("workdir", "dir_path", "directory")]
        workdir = next(filter(None, folders), "")
        return Judge(places).script(call.command, os.path.join(call.cwd, str(workdir)))
    if call.kind == EDIT:
        verb = REMOVE if call.tool.lower() == "delete" else WRITE
        paths = [os.path.expanduser(path.replace(HOLE, "")) for path in call.paths]
        found = [places.judge(path, call.cwd, verb) for path in paths]
        return found or [Finding(UNKNOWN, "edits a file that it does not name")]
    return [_other_tool(call.tool)]


def _other_tool(name: str) -> Finding:
    action = re.split("__|[:./]", name)[-1]
    said = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", action).lower()))
    first = re.match(r"[a-z]*", action.lower())
    plainly_reads = bool(first and first[0] in ("get", "list", "read", "search")) and not said & {"and", "or"}
    writes = not plainly_reads and not said.isdisjoint(table.WRITE_VERBS.split())
    if not writes and not said.isdisjoint(table.READ_VERBS.split()):
        return READS
    # Some agents name an MCP tool just "server_tool".
    if re.search(r"(?i)mcp|browser|computer|chrome", name) or (writes and re.search(r"[-_]", name)):
        return Finding(BEYOND, "acts through an outside tool, and is not plainly a read")
    return Finding(UNKNOWN, "is a tool that takeback does not know")
