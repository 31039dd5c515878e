"""How far a tool call reaches: undoable, unknown, or beyond what a checkpoint holds."""

import os
import re

from ..calls.call import BEYOND, EDIT, READS, SHELL, UNKNOWN, Finding, ToolCall
from ..project.project import Project
from . import table
from .places import HOLE, REMOVE, WRITE, Places

MAX_COMMAND = 200_000


def findings(project: Project, call: ToolCall) -> list[Finding]:
    if not call.can_write:
        return [READS]
    if call.kind == SHELL:
        from .commands import Judge

        if len(call.command) > MAX_COMMAND:
            return [Finding(UNKNOWN, "is too long to check")]
        workdir = next(
            (call.arguments[key] for key in ("workdir", "dir_path", "directory") if call.arguments.get(key)),
            "",
        )
        return Judge(Places(project)).script(call.command, os.path.join(call.cwd, str(workdir)))
    if call.kind == EDIT:
        places, verb = Places(project), REMOVE if call.tool.lower() == "delete" else WRITE
        found = [
            places.judge(os.path.expanduser(path.replace(HOLE, "")), call.cwd, verb) for path in call.paths
        ]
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
