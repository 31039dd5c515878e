"""Everything that differs between Linux, macOS and Windows."""

from __future__ import annotations

import marshal
import os
import stat
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    Item = TypeVar("Item")
    Result = TypeVar("Result")

WINDOWS = sys.platform == "win32"
BINARY: int = getattr(os, "O_BINARY", 0)
# A file may have become a link or a pipe since it was listed.
READ_PLAIN_FILE: int = os.O_RDONLY | BINARY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
HAS_DIR_FD = os.stat in os.supports_dir_fd
may_fork = False  # only in a process of our own: the API's host may have threads that Python cannot see

_DEVICES = {"con", "prn", "aux", "nul", "conin$", "conout$"} | {
    port + digit for port in ("com", "lpt") for digit in "123456789¹²³"
}
_JUNCTION = 0xA0000003
_GET_INODE_GENERATION = 0x80087601


def can_create(name: str) -> bool:
    """Whether this system can hold a file of that name."""
    return not WINDOWS or not (
        name.endswith((" ", "."))
        or name.partition(".")[0].rstrip().lower() in _DEVICES
        or any(char in '<>:"\\|?*' or char < " " for char in name)
    )


def is_folder(info: os.stat_result) -> bool:
    """A real folder. A Windows junction looks like one and leads elsewhere."""
    return stat.S_ISDIR(info.st_mode) and not (WINDOWS and getattr(info, "st_reparse_tag", 0) == _JUNCTION)


def permissions(info: os.stat_result) -> int:
    if WINDOWS:  # only the read-only flag is real there; the other bits are guessed from the name
        return 0o755 if stat.S_ISDIR(info.st_mode) else 0o644 if info.st_mode & 0o200 else 0o444
    return info.st_mode & 0o7777


def is_racy(info: os.stat_result, scan_started: int) -> bool:
    """Whether a further write could still get the timestamp that this file has now."""
    changed = info.st_mtime_ns if WINDOWS else info.st_ctime_ns
    tick = 20_000_000 if changed % 10_000_000 else 2_000_000_000  # whole seconds: FAT, HFS+, ext3
    return changed > scan_started - tick


def folder_identity(path: str) -> str:
    """The inode and, as inodes are reused at once, what tells its lives apart. Empty if missing."""
    try:
        info = os.stat(path)
    except OSError:
        return ""
    life = str(getattr(info, "st_birthtime", ""))
    if sys.platform == "linux":
        import fcntl

        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
            try:
                life = fcntl.ioctl(descriptor, _GET_INODE_GENERATION, bytes(8))[:4].hex()
            finally:
                os.close(descriptor)
        except OSError:
            pass
    return f"{info.st_ino}:{life}"


def same_folder(one: str, other: str) -> bool:
    """Compares two identities. A sandbox may hide the second half of one."""
    return one == other or (
        bool(one and other)
        and (one.startswith(other) or other.startswith(one))
        and ":" in (one[-1], other[-1])
    )


def temp_folders() -> list[str]:
    named = [os.environ.get(name, "") for name in ("TMPDIR", "TEMP", "TMP")]
    usual = [] if WINDOWS else ["/tmp", "/var/tmp", "/dev/shm"]
    return [os.path.realpath(path) for path in named + usual if os.path.isabs(path)]


def disk_space(path: str) -> tuple[int, int]:
    """Free and total bytes."""
    if sys.platform == "win32":
        import shutil

        usage = shutil.disk_usage(path)
        return usage.free, usage.total
    info = os.statvfs(path)
    return info.f_bavail * info.f_frsize, info.f_blocks * info.f_frsize


def free_space_floor(total: int) -> int:
    """What checkpoints leave free, so that they never are what fills a disk."""
    return min(total // 50, 100_000_000)


def try_lock(descriptor: int) -> bool:
    """Take a lock that ends when the descriptor is closed or the process dies."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def sync_folder(path: str) -> None:
    if WINDOWS:  # folders cannot be opened there, and NTFS journals renames
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != 22:  # EINVAL: some network file systems cannot sync a folder
            raise
    finally:
        os.close(descriptor)


def _insist(change: Callable[[], None], path: str) -> None:
    """Windows refuses to touch a file that is read-only, or open in a virus scanner for a moment."""
    for pause in (0, 0.05, 0.2, 0.5) if WINDOWS else ():
        try:
            return change()
        except PermissionError:
            if os.path.isfile(path) and not os.path.islink(path):
                os.chmod(path, 0o666)
            time.sleep(pause)
    return change()


def replace(source: str, target: str) -> None:
    _insist(lambda: os.replace(source, target), target)


def remove(path: str) -> None:
    """Remove a file or link, if it is there."""
    try:
        _insist(lambda: os.unlink(path), path)
    except FileNotFoundError:
        pass


def adopt_owner(path: str, like: str) -> None:
    """Under sudo or in a container, what we create would otherwise belong to root."""
    if sys.platform != "win32" and os.geteuid() == 0:
        try:
            owner = os.lstat(like)
            os.lchown(path, owner.st_uid, owner.st_gid)
        except OSError:
            pass


def on_two_cores(work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]) -> list[Result]:
    """Give every other item to a forked child. Results are in no order and must suit marshal."""
    threading = sys.modules.get("threading")
    if sys.platform == "win32":
        return work(items)
    alone = may_fork and not (threading and threading.active_count() > 1)
    if len(items) < 2 or (os.cpu_count() or 1) < 2 or not alone:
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
        os.waitpid(child, 0)
    try:
        return results + list(marshal.loads(theirs))
    except (EOFError, ValueError):  # the child failed; doing its half here raises the real error
        return results + work(items[1::2])


def python_arguments(module: str) -> list[str]:
    """Run a module's `main`. `-I` keeps the project's code out; `-m` would cost 3 ms more."""
    return [sys.executable, "-I", "-c", f"from {module} import main; main()"]


def start_detached(arguments: list[str]) -> None:
    """Start a process that holds none of our streams, or the agent would wait for it."""
    import subprocess

    nowhere = subprocess.DEVNULL
    subprocess.Popen(
        arguments,
        stdin=nowhere,
        stdout=nowhere,
        stderr=nowhere,
        cwd=os.path.abspath(os.sep),
        start_new_session=True,
        creationflags=0x08000200 if WINDOWS else 0,  # no window, own process group
    )


def keyboard_reaches_children() -> bool:
    """Whether Ctrl-C goes to our children by itself, so that passing it on would double it."""
    if sys.platform == "win32":
        return True
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def lower_priority() -> None:
    if sys.platform != "win32":
        os.nice(10)


def shell_line(arguments: list[str], powershell: bool = False) -> str:
    import shlex

    if not WINDOWS:
        return shlex.join(arguments)
    arguments = [arguments[0].replace("\\", "/"), *arguments[1:]]  # Git Bash takes these too
    if powershell:
        return "& " + " ".join("'" + word.replace("'", "''") + "'" for word in arguments)
    return shlex.join(arguments)


def never_failing(arguments: list[str], powershell: bool = False) -> str:
    """A command line that exits 0 in silence even after takeback is uninstalled."""
    line = shell_line(arguments, powershell)
    if WINDOWS and powershell:
        return f"try {{ {line} 2>$null }} catch {{ }}; exit 0"
    return f"{line} 2>/dev/null || true"
