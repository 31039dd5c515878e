"""Files and folders, on any system: reading, identities, durable writes and caches."""

from __future__ import annotations

import errno
import marshal
import os
import sys
import zlib

from . import host, spelling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

TEMP_PREFIX = "tmp_"
NO_IDENTITY = "0:"  # on a disk whose inodes do not last
_CACHE_VERSION = f"1 {sys.hexversion >> 16:x} ".encode()  # marshal and hash() vary with Python


def read(path: str) -> bytes:
    """A file's bytes, or none if it is missing. One that cannot be read raises: it is not empty."""
    try:
        with open(os.open(path, host.READ), "rb") as file:
            size = os.fstat(file.fileno()).st_size
            return file.read(size) if size else b""
    except (FileNotFoundError, NotADirectoryError):
        return b""


def read_optional(path: str) -> bytes:
    """For caches, and for other programs' files that we can do without."""
    try:
        return read(path)
    except (OSError, ValueError):
        return b""


def chunks(path: str) -> Iterator[bytes]:
    with open(host.open_to_read(path), "rb") as file:
        while chunk := file.read(1 << 20):
            yield chunk


def are_equal(path: str, content: Iterable[bytes], or_longer: bool = False) -> bool:
    """Whether a file holds these bytes."""
    with open(host.open_to_read(path), "rb") as file:
        return all(file.read(len(chunk)) == chunk for chunk in content) and (or_longer or not file.read(1))


def is_behind_a_link(path: str) -> bool:
    """Of a path that had none in the folders above it."""
    folder = os.path.dirname(path)
    return os.path.normcase(os.path.realpath(folder)) != os.path.normcase(folder)


def listing(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def first_line(path: str) -> str:
    """Of one of git's small files."""
    return os.fsdecode(read_optional(path)[:10_000]).partition("\n")[0].strip().replace("\0", "")


def upwards(path: str) -> list[str]:
    """The path itself, and then each folder above it."""
    found = [path]
    while (above := os.path.dirname(found[-1])) != found[-1]:
        found.append(above)
    return found


def nearest_existing(path: str) -> str:
    """The path itself, or the nearest one above it that is there."""
    while not os.path.lexists(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path


def changed_at(path: str) -> float:
    """In seconds. 0 if it cannot be looked at."""
    try:
        return host.changed_at(os.lstat(path)) / 1e9
    except OSError:
        return 0.0


def size_of(path: str) -> int:
    """0 if it cannot be looked at."""
    try:
        return os.lstat(path).st_size
    except OSError:
        return 0


def device_of(path: str) -> int:
    """0 if it cannot be looked at."""
    try:
        return os.lstat(path).st_dev
    except OSError:
        return 0


def contains(folder: str, path: str) -> bool:
    folder, path = os.path.normcase(folder), os.path.normcase(path)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def temp_folders() -> list[str]:
    named = [os.environ.get(name, "") for name in ("TMPDIR", "TEMP", "TMP")]
    return [spelling.real_once(path) for path in (*named, *host.TEMP_FOLDERS) if os.path.isabs(path)]


def machine_folder(name: str, title: str, in_etc_on_macos: bool = False) -> str:
    """Where a program's machine-wide settings lie. Tests set TAKEBACK_ETC, to leave those alone."""
    etc = os.environ.get("TAKEBACK_ETC")
    if not etc and host.WINDOWS:
        is_claudes = name == "claude-code"
        return os.path.join(os.environ.get("PROGRAMFILES" if is_claudes else "PROGRAMDATA", "C:\\"), title)
    if not etc and sys.platform == "darwin" and not in_etc_on_macos:
        return os.path.join("/Library/Application Support", title)
    return os.path.join(etc or "/etc", name)


def identity(path: str) -> str:
    """What a rename leaves the same: the inode and, as inodes are reused at once, which life it is in."""
    try:
        info = os.lstat(path)
    except OSError:
        return ""
    life = host.life_of(path, info)
    return f"{info.st_ino}:{life if life or host.is_folder(info) else info.st_mtime_ns}"


def is_lasting(identity: str) -> bool:
    """Whether no later file can get this identity."""
    return not identity.endswith(":")


def is_recognisable(identity: str, paths: Iterable[str]) -> bool:
    """Whether it shows these paths to be one thing. Where inodes are reused, the name has to match too."""
    return is_lasting(identity) or len(set(map(os.path.basename, paths))) == 1


def same_identity(one: str, other: str) -> bool:
    """Some disks and sandboxes hide the second half. What is missing has neither."""
    (inode, _, life), (other_inode, _, other_life) = one.partition(":"), other.partition(":")
    return inode == other_inode and (life == other_life or not life or not other_life)


def free_space_if_low(folder: str, needed: int = 0) -> int | None:
    """Checkpoints leave 100 MB free, or 2% of a small disk, so that they are never what fills it."""
    free, total = host.disk_space(folder)
    return free if total and free - needed < min(total // 50, 100_000_000) else None


def remove_tree(path: str) -> None:
    import shutil

    for folder, _, names in os.walk(path, topdown=False):
        for name in sorted(names, reverse=True):  # a `.gitignore` goes after what it hides
            host.remove(os.path.join(folder, name))
    shutil.rmtree(path, ignore_errors=True)


def remove_any(path: str) -> None:
    (remove_tree if os.path.isdir(path) and not os.path.islink(path) else host.remove)(path)


def make_private_folder(path: str) -> None:
    if not os.path.isdir(path):
        make_private_folder(os.path.dirname(path))
        os.makedirs(path, 0o700, exist_ok=True)


def space_of(info: os.stat_result) -> int:
    """A file's size without its holes."""
    return min(info.st_size, 512 * getattr(info, "st_blocks", info.st_size))


def size_below(folder: str, on_disk: bool = False, alone: bool = False) -> int:
    """With `alone`, only of files that have no other name."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                info = os.lstat(os.path.join(parent, name))
                if not alone or info.st_nlink <= 1:
                    total += space_of(info) if on_disk else info.st_size
            except OSError:
                pass
    return total


def set_mode(path: str, mode: int) -> None:
    """Of a file that we have just made. Its owner is refused only where the disk has no modes."""
    try:
        os.chmod(path, mode)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS):
            raise


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def start_syncing(descriptor: int) -> None:
    """Only a hint. Files that are under way together share the disk's round trips."""
    try:
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
    except OSError:
        pass


def sync(path: str) -> None:
    with open(path, "r+b", buffering=0) as file:
        os.fsync(file.fileno())


def temporary_in(folder: str, prefix: str = TEMP_PREFIX) -> str:
    return os.path.join(folder, prefix + os.urandom(8).hex())


class NewFile:
    """A file that appears whole or not at all. Unless it is published, it is removed."""

    def __init__(self, folder: str, mode: int = 0o600, prefix: str = TEMP_PREFIX) -> None:
        self.path = temporary_in(folder, prefix)
        self._descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_EXCL | host.BINARY, mode)

    def write(self, data: bytes) -> None:
        write_all(self._descriptor, data)

    def start_syncing(self) -> None:
        start_syncing(self._descriptor)

    def sync(self) -> None:
        os.fsync(self._descriptor)

    def publish(self, path: str, sync: bool = True, in_order: bool = False) -> None:
        """With `in_order`, all that was synced before is on the disk before this is."""
        if sync:
            self.sync()
        if in_order:
            host.empty_drive_cache(self.path)
        self._close()
        host.replace(self.path, path)
        self.path = ""

    def _close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)

    def __enter__(self) -> NewFile:
        return self

    def __exit__(self, *_: object) -> None:
        self.discard()

    def discard(self) -> None:
        self._close()
        if self.path:
            host.remove(self.path)


def write_durably(path: str, data: bytes, scratch: str = "") -> None:
    with NewFile(scratch or os.path.dirname(path)) as new:
        new.write(data)
        new.publish(path, in_order=True)
    host.sync_folder(os.path.dirname(path))
    host.empty_drive_cache(path)


def load_cache(path: str) -> Any:
    """What `save_cache` wrote, or None. Caches are not synced, so they carry a checksum."""
    raw = read_optional(path)
    body = memoryview(raw)[len(_CACHE_VERSION) + 4 :]
    if raw.startswith(_CACHE_VERSION + zlib.crc32(body).to_bytes(4)) and body:
        return marshal.loads(body)
    return None


def save_cache(path: str, value: Any) -> None:
    body = marshal.dumps(value)
    try:
        make_private_folder(os.path.dirname(path))
        with NewFile(os.path.dirname(path)) as new:
            new.write(_CACHE_VERSION + zlib.crc32(body).to_bytes(4))
            new.write(body)
            host.remove(path)  # ext4 flushes a file that is renamed over another
            new.publish(path, sync=False)
    except OSError:
        pass  # without it the next run is slower, and no more
