"""Runs the commands that the user's rules name to offset a call that undo cannot reach."""

import json
import os
import subprocess
import time

from ..basics.record import Record
from ..model.records import CallRecord
from ..project import Project
from . import notify
from .rules import load_rules

ATTEMPTS = 3
TIMEOUT = 120


class Compensation(Record):
    rule: str
    command: list[str]
    call: CallRecord


def compensations(project: Project, calls: list[CallRecord]) -> list[Compensation]:
    """Newest first. The command comes from the user's settings as they are now, never from the store."""
    commands = {rule.name: rule.compensate for rule in load_rules(project.settings)[0] if rule.compensate}
    wanted = [(name, call) for call in reversed(calls) for name in call.compensate]
    return [Compensation(name, commands[name], call) for name, call in wanted if name in commands]


def run(project: Project, compensation: Compensation) -> str:
    """Returns why it failed, or "". The call's details go in as JSON, and no shell is involved."""
    keys = ("id", "tool", "arguments", "cwd", "reach", "reason")
    details = {key: getattr(compensation.call, key) for key in keys} | {
        "rule": compensation.rule,
        "project": project.root,
    }
    if not (problem := _tried(project, compensation, json.dumps(details).encode())):
        return ""
    warning = notify.send(project, "compensation failed", details | {"problem": problem})
    return f"{problem}. {warning.removesuffix('.')}" if warning else problem


def _tried(project: Project, compensation: Compensation, stdin: bytes) -> str:
    command, problem = [os.path.expanduser(word) for word in compensation.command], ""
    for attempt in range(ATTEMPTS):
        time.sleep(attempt / 2)
        try:
            done = subprocess.run(command, input=stdin, stdout=2, cwd=project.root, timeout=TIMEOUT)
        except subprocess.TimeoutExpired:
            return f"it was still running after {TIMEOUT} s"  # it may have done its work, so no retry
        except OSError as error:
            return str(error.strerror)
        if done.returncode == 0:
            return ""
        problem = f"it exited with {done.returncode}, {ATTEMPTS} times"
    return problem
