"""Linux and macOS. The docstrings here say what each function of `Host` is for."""

import errno
import fcntl
import os
import stat
import sys

WINDOWS = False
BINARY, READ, NO_FOLLOW = 0, os.O_RDONLY | os.O_NONBLOCK, os.O_NOFOLLOW
TEMP_FOLDERS = ["/tmp", "/var/tmp", "/dev/shm"]
WATCHES_WHOLE_TREES = sys.platform == "darwin"
SHARED_TEMP = ["/var/tmp", "/tmp", "/dev/shm"]
_GET_INODE_GENERATION, _FICLONE, _CLONE_NOFOLLOW = 0x80087601, 0x40049409, 1
_DATALESS = 0x40000000
_ACL, _COPY_ACL_AND_ATTRIBUTES = "system.posix_acl_access", 1 | 4
_ABOUT_THE_CONTENT = {"security.capability", "security.ima", "security.evm"}  # a write ends these too


def can_create(name: str) -> bool:
    """Whether this system can hold a file of that name."""
    return True


def is_folder(info: os.stat_result) -> bool:
    return stat.S_ISDIR(info.st_mode)


def user_id() -> int:
    return os.getuid()


def is_private(folder: str) -> bool:
    """Whether it is this user's, and nobody else can put anything in it."""
    try:
        info = os.lstat(folder)
    except OSError:
        return False
    return is_folder(info) and info.st_uid == user_id() and not info.st_mode & 0o077


def permissions(info: os.stat_result) -> int:
    return info.st_mode & 0o7777


def changed_at(info: os.stat_result) -> int:
    return info.st_ctime_ns


def life_of(path: str, info: os.stat_result) -> str:
    """What tells this file or folder from an earlier one with the same inode, if anything does."""
    if sys.platform != "linux":
        return str(getattr(info, "st_birthtime", ""))
    if not (stat.S_ISDIR(info.st_mode) or stat.S_ISREG(info.st_mode)):
        return ""
    try:
        descriptor = os.open(path, READ | NO_FOLLOW)
        try:
            return fcntl.ioctl(descriptor, _GET_INODE_GENERATION, bytes(8))[:4].hex()
        finally:
            os.close(descriptor)
    except OSError:
        return ""


def disk_space(path: str) -> tuple[int, int]:
    """Free and total bytes."""
    info = os.statvfs(path)
    return info.f_bavail * info.f_frsize, info.f_blocks * info.f_frsize


def try_lock(descriptor: int, only_looking: bool = False) -> bool:
    """Take a lock that ends when the descriptor is closed or the process dies.

    NFS gives an exclusive one only to a descriptor that can write, so one that is `only_looking` is shared.
    """
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if only_looking else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def sync_folder(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # some network file systems cannot sync a folder
            raise
    finally:
        os.close(descriptor)


def empty_drive_cache(path: str) -> None:
    """On macOS a sync only reaches the drive, which may write in any order. This waits for all before it."""
    if hasattr(fcntl, "F_FULLFSYNC"):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError:
            pass  # a network share has no such thing
        finally:
            os.close(descriptor)


def is_in_the_cloud(info: os.stat_result) -> bool:
    """Whether reading this file would download it."""
    return bool(getattr(info, "st_flags", 0) & _DATALESS)


def make_link(target: str, path: str, place: str) -> None:
    """`place` is where the link will lie."""
    os.symlink(target, path)


def from_shell(path: str) -> str:
    """A path in a bash command, as the system names it."""
    return path


def open_to_read(path: str) -> int:
    """Never through a link, and never in the way of a program that writes or deletes the file."""
    return os.open(path, READ | NO_FOLLOW)


def may_be_open(path: str) -> bool:
    """Whether another process has the file open. Only Linux can say that none has."""
    if sys.platform != "linux":
        return True
    import signal

    try:
        with open(open_to_read(path), "rb") as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # the usual signal of a lease would end us
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
    except OSError:
        return True
    return False


def clone(source: str, target: str) -> bool:
    """Makes a copy that shares the blocks, as on APFS, btrfs and XFS. False if the disk cannot."""
    if sys.platform == "darwin":
        import ctypes

        return bool(
            ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), _CLONE_NOFOLLOW) == 0
        )
    with open(os.open(source, READ | NO_FOLLOW), "rb") as old:
        new = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        try:
            fcntl.ioctl(new, _FICLONE, old.fileno())
        except OSError:
            return False
        finally:
            os.close(new)
    return True


def replace(source: str, target: str) -> None:
    os.replace(source, target)


def remove(path: str) -> None:
    """Remove a file or link, if it is there."""
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass


def adopt_owner(path: str, like: str) -> None:
    """Under sudo or in a container, what we create would otherwise belong to root."""
    if os.geteuid() == 0:
        try:
            owner = os.lstat(like)
            os.lchown(path, owner.st_uid, owner.st_gid)
        except OSError:
            pass


def copy_attributes(source: str, target: str) -> None:
    """Gives a new file another's group, extended attributes and ACL, as far as the system allows."""
    from contextlib import suppress

    with suppress(OSError):
        os.chown(target, -1, os.lstat(source).st_gid)
    if sys.platform == "darwin":
        import ctypes

        ctypes.CDLL(None).copyfile(os.fsencode(source), os.fsencode(target), None, _COPY_ACL_AND_ATTRIBUTES)
    elif sys.platform == "linux":
        with suppress(OSError):
            os.removexattr(target, _ACL)  # the one that its folder gives to new files
        with suppress(OSError):
            names = set(os.listxattr(source, follow_symlinks=False)) - _ABOUT_THE_CONTENT
            for name in sorted(names, key=lambda name: name == _ACL):  # that may make it read-only
                with suppress(OSError):
                    os.setxattr(target, name, os.getxattr(source, name, follow_symlinks=False))


def keyboard_reaches_children() -> bool:
    """Whether Ctrl-C goes to our children by itself, so that passing it on would double it."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def lower_priority() -> None:
    os.nice(10)


def program_word(path: str) -> str:
    """A program's path as it is written in a command."""
    return path


def find_shell(name: str) -> str:
    """Empty if it is not to be found from here."""
    import shutil

    return (shutil.which("pwsh") or "") if name == "powershell" else shutil.which(name) or "/bin/sh"
