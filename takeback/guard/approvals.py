"""One-time approvals, for agents that cannot ask the user themselves."""

import os
import time
from contextlib import suppress

from ..basics import HOUR
from ..basics.errors import TakebackError
from ..project.settings import takeback_home
from ..shell.call import ToolCall
from ..system import files, host

VALID_FOR = HOUR


def _path(name: str) -> str:
    return os.path.join(takeback_home(), "cache", "approvals", name)


def _is_fresh(path: str) -> bool:
    return os.path.exists(path) and time.time() - os.path.getmtime(path) < VALID_FOR


def request(call: ToolCall, label: str) -> None:
    files.make_private_folder(_path(""))
    for name in files.listing(_path("")):
        if not _is_fresh(_path(name)):
            host.remove(_path(name))
    files.write_durably(
        _path(f"{call.identity()}.asked"), f"{label}  (in {call.cwd})".encode(errors="replace")
    )


def approve(given: str) -> str:
    """Returns what was approved."""
    asked = _path(f"{given}.asked")
    if not given.isalnum() or not _is_fresh(asked):
        hint = "A request lasts an hour. Have the agent try the call again."
        raise TakebackError(f"No call with the id {given} is waiting.", hint)
    label = files.read(asked).decode(errors="replace")
    os.utime(asked)
    host.replace(asked, _path(f"{given}.approved"))
    return label


def use(call: ToolCall) -> bool:
    path = _path(f"{call.identity()}.approved")
    with suppress(FileNotFoundError):
        if _is_fresh(path):
            os.unlink(path)  # of two hooks at once, only one succeeds
            return True
    return False
