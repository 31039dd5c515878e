"""The errors of hooks, which have nobody to show them to."""

import os
import re
import time
import traceback
from contextlib import suppress

from ..basics.masking import mask
from ..system import files
from . import make_home
from .settings import takeback_home

_MAX_BYTES = 200_000


def path() -> str:
    return os.path.join(takeback_home(), "cache", "hook.log")


def write(error: BaseException, root: str = "") -> None:
    """`root` is the project's, if the hook got as far as that."""
    text = mask("".join(traceback.format_exception(error)), 20_000)
    entry = f"\n{time.time():.3f} {time.ctime()} in {root!a}\n{text}".encode(errors="backslashreplace")
    with suppress(OSError):
        make_home()
        files.make_private_folder(os.path.dirname(path()))
        files.write_durably(path(), files.read(path())[-_MAX_BYTES:] + entry)


def last_written(root: str) -> float:
    """When a hook last failed in this project, or before it knew its project."""
    headings = re.findall(rb"(?m)^(\d+\.\d{3}) .{24} in (.*)$", files.read_optional(path()))
    here = (b"''", ascii(root).encode())
    return max((float(when) for when, where in headings if where in here), default=0.0)
