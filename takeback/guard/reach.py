"""How far a tool call reaches: undoable, unknown, or beyond what a checkpoint holds."""

import re

from ..shell.call import ToolCall
from ..shell.checks import tool_plainly_reads, words_of_tool
from ..shell.tools import EDIT, SHELL
from . import table
from .finding import BEYOND, READS, UNKNOWN, Finding
from .places import Places


def findings(places: Places, call: ToolCall) -> list[Finding]:
    if not call.can_write:
        return [READS]
    if call.kind == SHELL:
        from ..shell.script import MAX_COMMAND
        from .commands import judge

        if len(call.command) > MAX_COMMAND:
            return [Finding(UNKNOWN, "is too long to check", unread=True)]
        script = call.script(places.root)
        unread = (
            []
            if script.understood
            else [Finding(UNKNOWN, "could not be read to its end", call.command, unread=True)]
        )
        return judge(script, places) + unread
    if call.kind == EDIT:
        found = list(map(places.judge, call.touches(places.root)))
        return found or [Finding(UNKNOWN, "edits a file that it does not name")]
    url = str(call.arguments.get("url", ""))
    only_opens_a_page = re.search(r"(?i)navigate(_back|_page)?$", call.tool) and re.match(r"https?://|$", url)
    return [READS if only_opens_a_page else _other_tool(call.tool)]


def _other_tool(name: str) -> Finding:
    said = set(words_of_tool(name))
    writes = not tool_plainly_reads(name) and not said.isdisjoint(table.WRITE_VERBS.split())
    if not writes and not said.isdisjoint(table.READ_VERBS.split()):
        return READS
    # Some agents name an MCP tool just "server_tool".
    if re.search(r"(?i)mcp|browser|computer|chrome", name) or (writes and re.search(r"[-_]", name)):
        return Finding(BEYOND, "acts through an outside tool, and is not plainly a read")
    return Finding(UNKNOWN, "is a tool that takeback does not know")
