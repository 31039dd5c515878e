"""This process and its children. Under the Python API the process is somebody else's, and is left alone."""

from __future__ import annotations

import marshal
import os
import sys

from . import host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    Item = TypeVar("Item")
    Result = TypeVar("Result")

is_ours = False
_waiting_parent = 0


def claim(for_parent: bool = False) -> None:
    """This process is takeback's own. With `for_parent`, its work is of no use once the parent is gone."""
    global is_ours, _waiting_parent
    is_ours, _waiting_parent = True, os.getppid() if for_parent else 0
    signal = __import__("_signal")  # `signal` would import enum
    if hasattr(signal, "SIGCHLD"):  # if the parent ignored it, we could not wait for our own children
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def is_abandoned() -> bool:
    return _waiting_parent not in (0, os.getppid())


def _is_alone() -> bool:
    threading = sys.modules.get("threading")
    has_threads = threading and threading.active_count() > 1  # a host may have hidden ones
    return is_ours and not has_threads and not host.WINDOWS


class ShortPaths:
    """Gives what to put before paths in a folder. If we may change into it, that is nothing, and quicker."""

    def __init__(self, folder: str) -> None:
        self._folder, self._way_back = folder, -1

    def __enter__(self) -> str:
        try:
            if _is_alone():
                self._way_back = os.open(".", os.O_RDONLY)
                os.chdir(self._folder)
                return ""
        except OSError:
            pass
        return self._folder + os.sep

    def __exit__(self, *_: object) -> None:
        if self._way_back >= 0:
            os.chdir(self._way_back)
            os.close(self._way_back)


def on_two_cores(work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]) -> list[Result]:
    """Give every other item to a forked child. Results are in no order and must suit marshal."""
    if not _is_alone() or len(items) < 2 or (os.cpu_count() or 1) < 2:
        return work(items)
    reader, writer = os.pipe()
    try:
        child = os.fork()
    except OSError:
        os.close(reader)
        os.close(writer)
        return work(items)
    if child == 0:
        try:
            claim(for_parent=True)
            os.close(reader)
            with open(writer, "wb") as pipe:
                pipe.write(marshal.dumps(work(items[1::2])))
        finally:
            os._exit(0)
    os.close(writer)
    try:
        with open(reader, "rb") as pipe:
            results = work(items[::2])
            theirs = pipe.read()
    finally:
        os.kill(child, 9)
        os.waitpid(child, os.WNOHANG if _waiting_parent else 0)  # a hook is about to end anyway
    try:
        return results + list(marshal.loads(theirs))
    except (EOFError, ValueError):  # the child failed; doing its half here raises the real error
        return results + work(items[1::2])


def python_arguments(module: str) -> list[str]:
    """Run a module's `main`. `-I` keeps the project's code out; `-m` would cost 3 ms more."""
    return [sys.executable, "-I", "-c", f"from {module} import main; main()"]


def start_detached(arguments: list[str]) -> None:
    """Start a process that holds none of our streams, or the agent would wait for it."""
    from subprocess import DEVNULL, Popen

    flags = 0x08000200 if host.WINDOWS else 0  # no window, own process group
    null, top = DEVNULL, os.path.abspath(os.sep)
    Popen(
        arguments, stdin=null, stdout=null, stderr=null, cwd=top, start_new_session=True, creationflags=flags
    )
