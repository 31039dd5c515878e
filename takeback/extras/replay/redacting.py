"""Takes the text of commands out of a row. Masking is a guess, and an export goes to other people."""

import os
import re
import shutil

from ...basics.masking import MASK
from ...basics.record import replace
from ...history.rows import Row
from ...model.gitchanges import GitChange
from ...shell.tools import SHELL, kind_of

# A label is masked and cut, so it cannot be parsed. Only what plainly comes before a program is passed over.
_VARIABLE = r"""\w+=(?:[\w*./:@,+=%~-]|'[^']*'|"[^"\\$`]*")*"""
_CD = r"cd +[\w./~-]+ *(?:&&|;)"
_START = re.compile(rf"\s*(?P<before>(?:(?:{_VARIABLE}|{_CD})\s+)*)(?P<program>[\w./~+-]+)(?:[\s;|&<>]|$)")
_REPORT = re.compile(r'(Background command|Monitor[\w ]*):? "')  # a client's prompt that quotes a command


def program_of(row: Row) -> str:
    """The first that a shell call or `takeback run` started. Empty where that is not certain."""
    is_command = kind_of(row.call.tool) == SHELL if row.kind == "step" else row.agent == "run"
    found = _START.match(row.label) if is_command else None
    if not found:
        return ""
    # A mask can end in the middle of a secret, whose rest then looks like a program.
    if MASK in found["before"] and not shutil.which(found["program"]):
        return ""
    return os.path.basename(found["program"])


def without_arguments(row: Row) -> Row:
    label, program = row.label, program_of(row)
    if row.kind == "step":
        label = f"{row.call.tool}: {program}" if program else row.call.tool
    elif row.agent == "run":
        label = program or "a command"
    elif report := _REPORT.match(label):
        label = report[1]
    call = replace(row.call, reason="")  # it quotes paths, addresses and queries
    return replace(row, label=label, call=call, git=[_without_message(one) for one in row.git])


def _without_message(change: GitChange) -> GitChange:
    if change.kind != "stash":
        return change
    return replace(change, name=change.name.removesuffix(change.message) + "…")
