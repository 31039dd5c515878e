"""The errors of hooks, which have nobody to show them to."""

import os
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


def write(error: BaseException, where: str) -> None:
    text = mask("".join(traceback.format_exception(error)), 20_000)
    entry = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {where}\n{text}\n".encode(errors="backslashreplace")
    with suppress(OSError):
        make_home()
        files.make_private_folder(os.path.dirname(path()))
        files.write_durably(path(), files.read(path())[-_MAX_BYTES:] + entry)


def last_written() -> float:
    with suppress(OSError):
        return os.path.getmtime(path())
    return 0.0
