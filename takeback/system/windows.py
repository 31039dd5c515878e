"""Windows. It can be imported anywhere, so that its logic is tested on Linux too."""

from __future__ import annotations

import os
import stat
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

WINDOWS = True
BINARY: int = getattr(os, "O_BINARY", 0)
READ, NO_FOLLOW = os.O_RDONLY | BINARY, 0
WATCHES_WHOLE_TREES = True
TEMP_FOLDERS = SHARED_TEMP = [os.path.expanduser("~/AppData/Local/Temp")]
_PORTS = [port + digit for port in ("com", "lpt") for digit in "123456789¹²³"]
_DEVICES = {"con", "prn", "aux", "nul", "conin$", "conout$", *_PORTS}
_JUNCTION, _OFFLINE_OR_RECALLED = 0xA0000003, 0x1000 | 0x400000
_SHARE_READ_WRITE_DELETE = 7
_ACCESS_RULES = 4  # DACL_SECURITY_INFORMATION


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
    total, free = __import__("nt")._getdiskusage(path)  # shutil would cost each hook its import
    return free, total


def try_lock(descriptor: int, only_looking: bool = False) -> bool:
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
    was_read_only = False
    for pause in (0, 0.05, 0.2, 0.5):
        try:
            return change()
        except PermissionError:
            if os.path.isfile(path) and not os.path.islink(path) and not os.stat(path).st_mode & 0o200:
                was_read_only = True
                os.chmod(path, 0o666)
            time.sleep(pause)
    try:
        return change()
    except PermissionError:
        if was_read_only:
            os.chmod(path, 0o444)
        raise


def empty_drive_cache(path: str) -> None:
    """A sync has done that."""


def is_in_the_cloud(info: os.stat_result) -> bool:
    return bool(getattr(info, "st_file_attributes", 0) & _OFFLINE_OR_RECALLED)


def make_link(target: str, path: str, place: str) -> None:
    """A link to a folder is of another kind. If the target is not back yet, only its name can tell."""
    leads_to = os.path.join(os.path.dirname(place), target)
    is_a_folder = os.path.isdir(leads_to) if os.path.exists(leads_to) else not os.path.splitext(target)[1]
    os.symlink(target, path, target_is_directory=is_a_folder)


def from_shell(path: str) -> str:
    """Git Bash has `/c/...` for a drive, and `/tmp` for the user's temp folder."""
    top, _, rest = path[1:].partition("/")
    if path.startswith("/") and len(top) == 1 and top.isalpha():
        return f"{top.upper()}:/{rest}"
    if path.startswith("/") and top == "tmp":
        return f"{os.environ.get('TEMP') or SHARED_TEMP[0]}/{rest}"
    return path


def _open_sharing(path: str, sharing: int) -> int:
    if sys.platform != "win32":
        return os.open(path, READ)
    import _winapi
    import msvcrt

    handle = _winapi.CreateFile(path, _winapi.GENERIC_READ, sharing, 0, _winapi.OPEN_EXISTING, 0, 0)
    return msvcrt.open_osfhandle(handle, READ | os.O_NOINHERIT)


def open_to_read(path: str) -> int:
    return _open_sharing(path, _SHARE_READ_WRITE_DELETE)


def may_be_open(path: str) -> bool:
    try:
        os.close(_open_sharing(path, 0))
    except OSError:
        return True
    return False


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


def copy_attributes(source: str, target: str) -> None:
    """Its access rules. Named streams are not copied."""
    import ctypes

    if not hasattr(ctypes, "windll"):
        return
    security, size = ctypes.windll.advapi32, ctypes.c_ulong()
    security.GetFileSecurityW(source, _ACCESS_RULES, None, 0, ctypes.byref(size))
    rules = ctypes.create_string_buffer(size.value)
    if security.GetFileSecurityW(source, _ACCESS_RULES, rules, size, ctypes.byref(size)):
        security.SetFileSecurityW(target, _ACCESS_RULES, rules)


def keyboard_reaches_children() -> bool:
    return True


def lower_priority() -> None:
    """The clean-up runs at the usual priority."""


def program_word(path: str) -> str:
    return path.replace("\\", "/")  # every shell takes these, and bash takes no others


def find_shell(name: str) -> str:
    import shutil

    if name == "powershell":
        return shutil.which("pwsh") or shutil.which("powershell") or ""
    beside_git = os.path.join(os.path.dirname(os.path.dirname(shutil.which("git") or "")), "bin", "bash.exe")
    usual = os.path.join(os.environ.get("PROGRAMFILES", "C:/Program Files"), "Git", "bin", "bash.exe")
    places = [os.environ.get("CLAUDE_CODE_GIT_BASH_PATH", ""), beside_git, usual]
    return next((path for path in places if os.path.isabs(path) and os.path.isfile(path)), "")
