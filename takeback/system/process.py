"""This process and its children. Under the Python API the process is somebody else's, and is left alone."""

from __future__ import annotations

import marshal
import os
import sys

from . import host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import NoReturn, TypeVar

    Item = TypeVar("Item")
    Result = TypeVar("Result")

is_ours = False
_waiting_parent = 0
_children: list[int] = []  # forked, and not yet waited for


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

    def __enter__(self) -> bytes:
        try:
            if _is_alone():
                self._way_back = os.open(".", os.O_RDONLY)
                os.chdir(self._folder)
                return b""
        except OSError:
            pass
        return os.fsencode(self._folder + os.sep)

    def __exit__(self, *_: object) -> None:
        if self._way_back >= 0:
            os.chdir(self._way_back)
            os.close(self._way_back)


def _fork() -> tuple[int, int] | None:
    """The child's id, which is 0 in the child, and this side's end of a pipe. None if it is no use."""
    if not _is_alone() or (os.cpu_count() or 1) < 2:
        return None
    reader, writer = os.pipe()
    try:
        child = os.fork()
    except OSError:
        os.close(reader)
        os.close(writer)
        return None
    if child == 0:
        os.close(reader)
        _children.clear()
        return 0, writer
    os.close(writer)
    _children.append(child)
    return child, reader


def _end(child: int) -> None:
    os.kill(child, 9)
    if not _waiting_parent:  # a hook goes on while it dies, and waits just before its own end
        _children.remove(child)
        os.waitpid(child, 0)


def leave(code: int) -> NoReturn:
    """Without the 20 ms of tearing Python down, and with no orphan: in a container, nobody may reap one."""
    try:
        for child in _children:
            os.kill(child, 9)
            os.waitpid(child, 0)
    finally:
        os._exit(code)


class Helper:
    """A forked child that reports as it works. Nothing waits for it, and there may be none."""

    def __init__(self, work: Callable[[], Iterable[bytes]]) -> None:
        """Reports of up to 512 bytes arrive whole."""
        self._child, self._pipe = _fork() or (-1, -1)
        if self._child == 0:
            try:
                os.closerange(0, self._pipe)  # it must hold no lock, and none of the agent's streams
                os.closerange(self._pipe + 1, 256)
                for report in work():
                    os.write(self._pipe, report)  # this fails once nobody listens
            finally:
                os._exit(0)
        if self._child > 0:
            os.set_blocking(self._pipe, False)

    def news(self) -> bytes:
        try:
            return os.read(self._pipe, 1 << 16) if self._child > 0 else b""
        except BlockingIOError:
            return b""

    def dismiss(self) -> None:
        if self._child > 0:
            os.close(self._pipe)
            _end(self._child)


def on_two_cores(work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]) -> list[Result]:
    """Give every other item to a forked child. Results are in no order and must suit marshal."""
    if len(items) < 2 or not (forked := _fork()):
        return work(items)
    child, end = forked
    if child == 0:
        try:
            claim(for_parent=True)
            with open(end, "wb") as pipe:
                pipe.write(marshal.dumps(work(items[1::2])))
        finally:
            os._exit(0)
    try:
        with open(end, "rb") as pipe:
            results = work(items[::2])
            theirs = pipe.read()
    finally:
        _end(child)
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
