"""Windows. It can be imported anywhere, so that its logic is tested on Linux too."""

from __future__ import annotations

import os
import stat
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

WINDOWS = True
BINARY: int = getattr(os, "O_BINARY", 0)
READ, NO_FOLLOW = os.O_RDONLY | BINARY, 0
TEMP_FOLDERS: list[str] = []
SHARED_TEMP = [os.path.expanduser("~/AppData/Local/Temp")]
_PORTS = [port + digit for port in ("com", "lpt") for digit in "123456789¹²³"]
_DEVICES = {"con", "prn", "aux", "nul", "conin$", "conout$", *_PORTS}
_JUNCTION = 0xA0000003


def can_create(name: str) -> bool:
    if name.endswith((" ", ".")) or name.partition(".")[0].rstrip().lower() in _DEVICES:
        return False
    return not any(char in '<>:"\\|?*' or char < " " for char in name)


def is_folder(info: os.stat_result) -> bool:
    """A junction looks like one and leads elsewhere."""
    return stat.S_ISDIR(info.st_mode) and getattr(info, "st_reparse_tag", 0) != _JUNCTION


def user_id() -> int:
    return 0  # each user has a temp folder of their own


def is_private(folder: str) -> bool:
    return os.path.isdir(folder)


def permissions(info: os.stat_result) -> int:
    """Only the read-only flag is real. The other bits are guessed from the name."""
    if stat.S_ISDIR(info.st_mode):
        return 0o755
    return 0o644 if info.st_mode & 0o200 else 0o444


def changed_at(info: os.stat_result) -> int:
    return info.st_mtime_ns  # ctime is when it was created


def life_of(path: str, info: os.stat_result) -> str:
    return str(getattr(info, "st_birthtime", ""))


def disk_space(path: str) -> tuple[int, int]:
    import shutil

    usage = shutil.disk_usage(path)
    return usage.free, usage.total


def try_lock(descriptor: int) -> bool:
    msvcrt = __import__("msvcrt")
    try:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    except (BlockingIOError, PermissionError):
        return False
    return True


def sync_folder(path: str) -> None:
    """Folders cannot be opened, and NTFS journals renames."""


def _insist(change: Callable[[], None], path: str) -> None:
    """Windows refuses to touch a file that is read-only, or open in a virus scanner for a moment."""
    for pause in (0, 0.05, 0.2, 0.5):
        try:
            return change()
        except PermissionError:
            if os.path.isfile(path) and not os.path.islink(path):
                os.chmod(path, 0o666)
            time.sleep(pause)
    return change()


def clone(source: str, target: str) -> bool:
    return False


def replace(source: str, target: str) -> None:
    _insist(lambda: os.replace(source, target), target)


def remove(path: str) -> None:
    try:
        _insist(lambda: os.unlink(path), path)
    except FileNotFoundError:
        pass


def adopt_owner(path: str, like: str) -> None:
    """New files inherit their folder's access rules."""


def keyboard_reaches_children() -> bool:
    return True


def lower_priority() -> None:
    """The clean-up runs at the usual priority."""


def _with_slashes(arguments: list[str]) -> list[str]:
    return [arguments[0].replace("\\", "/"), *arguments[1:]]  # Git Bash takes these too


def shell_line(arguments: list[str]) -> str:
    import shlex

    return shlex.join(_with_slashes(arguments))


def in_shell(line: str, shell: str, powershell: bool) -> list[str]:
    """Empty if the agent's shell cannot be found from here."""
    import shutil

    if powershell:
        return [shutil.which("pwsh") or "powershell", "-NoProfile", "-Command", line]
    bash = os.path.join(os.path.dirname(os.path.dirname(shutil.which("git") or "")), "bin", "bash.exe")
    return [bash, "-c", line] if os.path.isabs(bash) and os.path.exists(bash) else []


def never_failing(arguments: list[str], powershell: bool) -> str:
    if not powershell:
        return f"{shell_line(arguments)} 2>/dev/null || true"
    line = " ".join("'" + word.replace("'", "''") + "'" for word in _with_slashes(arguments))
    return f"try {{ & {line} 2>$null }} catch {{ }}; exit 0"
