"""Runs a command in a fork of a warm process, since starting Python takes longer than most commands."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path

# Python reads these only as it starts, so they are the same for every fork.
AT_START = {"LANG": "C.UTF-8", "PYTHONUTF8": "1"}
START_PREFIXES = ("PYTHON", "LANG", "LC_", "LD_", "TZ")

is_enabled = False  # conftest.py decides
_in_use = threading.Lock()  # a second thread starts a real process, so that the two do overlap


@cache
def _server():
    command = [sys.executable, "-P", Path(__file__).with_name("warm_server.py")]
    env = AT_START | {"HOME": "/nonexistent"}
    pipe = subprocess.PIPE
    server = subprocess.Popen(command, cwd="/", env=env, stdin=pipe, stdout=pipe, stderr=pipe)
    atexit.register(server.communicate)  # the end of its input ends it
    return server


def _umask():
    mask = os.umask(0o022)
    os.umask(mask)
    return mask


def _ask(request):
    server = _server()
    try:
        pickle.dump(request, server.stdin)
        server.stdin.flush()
        return pickle.load(server.stdout)
    except (EOFError, BrokenPipeError):
        _server.cache_clear()
        raise RuntimeError(f"The warm process died:\n{server.stderr.read().decode()}") from None


def run(command, env, **options):
    """Like `subprocess.run`, for takeback. It starts a real process where a fork would not be the same."""
    at_start = {name: value for name, value in env.items() if name.startswith(START_PREFIXES)}
    if not is_enabled or at_start != AT_START or not _in_use.acquire(blocking=False):
        return subprocess.run(command, env=env, **options)
    try:
        result = _ask((command, env, options | {"umask": _umask()}))
    finally:
        _in_use.release()
    if isinstance(result, Exception):
        raise result
    return result
