"""A process that imports takeback once, and then forks for each command. `warm.py` starts it.

It reads the arguments of `subprocess.run` on its input, and answers with the result.
"""

import gc
import importlib
import os
import pickle
import pkgutil
import subprocess
import sys
import traceback
from functools import partial

import takeback
from takeback.__main__ import main
from takeback.system import process

# Each child imports `cli` itself, as a real process does. It notes the time and the process id on import.
NOT_PRELOADED = ("takeback.cli.", "takeback.extras.", "takeback.system.windows")


def preload():
    process.claim()  # as `main` does first: it decides how pygit2 is set up
    importlib.import_module("typer")
    for module in pkgutil.walk_packages(takeback.__path__, "takeback."):
        if not module.name.startswith(NOT_PRELOADED):
            importlib.import_module(module.name)
    gc.freeze()  # or a child's first collection would copy all of this memory


def become_takeback(command, env):
    """Runs in place of the `exec`, when `subprocess` has set the child's streams, folder and umask."""
    try:
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # as the exec would; the parent waits for that
        os.environ.clear()
        os.environ.update(env)
        sys.argv = command
        main()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)  # `main` exits by itself, unless it crashes


def answer(command, env, options):
    start = partial(become_takeback, command, env)
    try:
        return subprocess.run(command, preexec_fn=start, restore_signals=False, **options)
    except Exception as error:  # such as a timeout, which the test should see
        return error


def serve():
    # Not through sys.stdin and sys.stdout, which each child must find as Python made them.
    with open(0, "rb", closefd=False) as requests, open(1, "wb", closefd=False) as answers:
        while requests.peek():
            pickle.dump(answer(*pickle.load(requests)), answers)
            answers.flush()


if __name__ == "__main__":
    os.fsync = os.fstat  # as conftest.py does
    preload()
    serve()
