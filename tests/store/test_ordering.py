"""The ordering rules of docs/internals.md. A kill cannot show a missing sync, so the calls are watched."""

import os
import time

import pytest
from world import linux

from takeback.project import settings
from takeback.upkeep import forget as forgetting
from takeback.upkeep import prune

pytestmark = linux


class Disk:
    """Keeps track of what a power cut would lose, and notes each step that relies on some of that."""

    def __init__(self, w, monkeypatch):
        self.home, self.store = str(w.home / ".takeback"), w.project().store
        self.synced = {}  # inode -> its size then
        self.unsynced_names = set()
        self.faults, self.seen = [], set()
        for name in ("fsync", "replace", "rename", "unlink"):
            monkeypatch.setattr(os, name, self._watching(getattr(os, name), getattr(self, f"_{name}")))

    def _watching(self, real, note):
        def call(*arguments, **options):
            if not options:  # only shutil passes any
                note(*arguments)
            return real(*arguments, **options)

        return call

    def _fsync(self, descriptor):
        info, path = os.fstat(descriptor), os.readlink(f"/proc/self/fd/{descriptor}")
        self.synced[info.st_ino] = info.st_size
        self.unsynced_names = {name for name in self.unsynced_names if os.path.dirname(name) != path}

    def is_synced(self, path):
        info = os.lstat(path)
        return self.synced.get(info.st_ino) == info.st_size

    def _replace(self, source, target):
        if "/cache/" in target or "/markers/" in target or ".takeback~" in target:
            return
        if os.path.isfile(source) and not os.path.islink(source) and not self.is_synced(source):
            self.faults.append(f"{target} is published before its bytes are synced")
        if target.endswith("store.git/refs/heads/main"):
            self._rely_on_all("the ref moves")
        elif target.endswith(".idx") and not os.path.exists(target[:-4] + ".pack"):
            self.faults.append("an index comes before its pack")
        elif not target.startswith(self.home):
            self._rely_on_the_store("a file of the user's is replaced")
        self.unsynced_names.add(target)

    _rename = _replace

    def _unlink(self, path):
        path = str(path)
        if path.startswith(self.store.objects) and os.path.exists(path) and "tmp_" not in path:
            self._rely_on_the_store("an object is deleted")
        elif not path.startswith(self.home) and ".takeback~" not in path:
            self._rely_on_the_store("a file of the user's is removed")

    def _rely_on_the_store(self, step):
        self.seen.add(step)
        self.faults += [
            f"{step} before {name} is synced" for name in self.unsynced_names if name.startswith(self.home)
        ]

    def _rely_on_all(self, step):
        self.seen.add(step)
        self.faults += [f"{step} before {name} is synced" for name in self.unsynced_names]
        for folder, _, names in os.walk(self.store.rescue):
            copies = [os.path.join(folder, name) for name in names]
            unsynced = [path for path in copies if os.lstat(path).st_nlink == 1 and not self.is_synced(path)]
            if "-restore" not in folder and (
                unsynced or (names and os.lstat(folder).st_ino not in self.synced)
            ):
                self.faults.append(f"{step} before the rescue copies in {folder} are synced")


@pytest.fixture
def disk(w, monkeypatch):
    w.flags = ["--steps", "--rescue"]
    watched = Disk(w, monkeypatch)
    yield watched
    assert watched.faults == [] and watched.unsynced_names == set()


def test_checkpoints_and_restores_sync_all_that_they_rely_on(w, disk):
    w.write({"large.bin": os.urandom(5_000_000)})
    w.turn("edit", lambda: w.shell("echo 1 >> src/app.py; echo 2 > .env; echo 3 > new; git commit -qam 4"))
    w.restore(with_git="yes")
    w.turn("delete", lambda: w.shell("rm -rf .git"))
    w.restore()
    assert disk.seen == {
        "the ref moves",
        "a file of the user's is replaced",
        "a file of the user's is removed",
    }
    assert all(disk.is_synced(w.root / ".git" / name) for name in ("HEAD", "config", "index"))


def test_clean_up_syncs_the_new_packs_before_it_deletes(w, disk):
    for number in range(3):
        w.turn("edit", {"a.txt": str(number)})
    prune.prune(w.project().store, prune.Limits(settings.Settings(keep=0), time.time()))
    forgetting.forget(w.project(), "a.txt")
    assert "an object is deleted" in disk.seen
