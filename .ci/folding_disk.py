"""A stand-in for macOS's disk, by FUSE. It keeps each name's spelling, and ignores case and Unicode form.

python folding_disk.py BACKING_FOLDER MOUNT_POINT
"""

import os
import sys
import unicodedata

import mfusepy


def fold(name):
    return unicodedata.normalize("NFD", name).casefold()


def real(path):
    found = sys.argv[1]
    for name in filter(None, path.split("/")):
        if not os.path.lexists(f"{found}/{name}"):
            name = next((other for other in os.listdir(found) if fold(other) == fold(name)), name)
        found += f"/{name}"
    return found


class Disk(mfusepy.Operations):
    use_ns = True

    def getattr(self, path, fh=None):
        info = os.lstat(real(path)) if path else os.fstat(fh)
        names = ["st_mode", "st_ino", "st_nlink", "st_uid", "st_gid", "st_size"]
        fields = {name: getattr(info, name) for name in names}
        return fields | {f"st_{key}time": getattr(info, f"st_{key}time_ns") for key in "amc"}

    def statfs(self, path):
        info = os.statvfs(sys.argv[1])
        return {key: getattr(info, key) for key in dir(info) if key.startswith("f_") and key != "f_fsid"}

    def rename(self, old, new):
        source, target = real(old), real(new)
        if source == target:  # only the spelling changes
            target = f"{os.path.dirname(target)}/{os.path.basename(new)}"
        os.rename(source, target)

    def readdir(self, path, fh):
        return [(name, self.getattr(f"{path}/{name}"), 0) for name in (".", "..", *os.listdir(real(path)))]

    def readlink(self, path):
        return os.readlink(real(path))

    def symlink(self, path, target):
        os.symlink(target, real(path))

    def link(self, path, target):
        os.link(real(target), real(path))

    def mkdir(self, path, mode):
        os.mkdir(real(path), mode)

    def rmdir(self, path):
        os.rmdir(real(path))

    def unlink(self, path):
        os.unlink(real(path))

    def chmod(self, path, mode):
        os.chmod(real(path), mode)

    def chown(self, path, uid, gid):
        os.lchown(real(path), uid, gid)

    def utimens(self, path, times=None):
        os.utime(real(path), ns=times, follow_symlinks=False)

    def truncate(self, path, length, fh=None):
        os.truncate(real(path), length)

    def open(self, path, flags):
        return os.open(real(path), flags)

    def create(self, path, mode, flags=0):
        return os.open(real(path), os.O_RDWR | os.O_CREAT, mode)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)

    def write(self, path, data, offset, fh):
        return os.pwrite(fh, data, offset)

    def release(self, path, fh):
        os.close(fh)


os.umask(0)
mfusepy.FUSE(
    Disk(), sys.argv[2], nothreads=True, use_ino=True, attr_timeout=0, entry_timeout=0, negative_timeout=0
)
