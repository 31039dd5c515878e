"""The logic for Windows and macOS, run here by standing in for the system."""

import errno
import os
import shutil
import stat
import time
import types

import pytest
from world import LINES, linux

from takeback.agents import base, install, registry
from takeback.model import entries
from takeback.snapshot.statcache import is_racy
from takeback.system import disk, files, host
from takeback.system import windows as windows_module
from takeback.system.locks import Lock

pytestmark = linux


@pytest.fixture
def windows(monkeypatch):
    """All of it but its locks, its free space, and the flags for opening files."""
    for name, value in vars(windows_module).items():
        if (
            hasattr(host, name)
            and name[0] != "_"
            and name not in ("try_lock", "READ", "NO_FOLLOW", "disk_space")
        ):
            monkeypatch.setattr(host, name, value)
    monkeypatch.setattr(os, "supports_dir_fd", set())


@pytest.mark.parametrize(
    "name", ["CON", "nul.txt", "com1.tar.gz", "a:b", "what?", "a.", "a ", "back\\slash", "two\nlines"]
)
def test_a_name_that_windows_forbids_costs_only_that_file(w, name, request):
    w.write({name: "x", "console.txt": "x"})
    w.turn("delete", {name: None, "console.txt": None})
    request.getfixturevalue("windows")
    assert w.restore().failed == {name: "this system does not allow that name"}
    assert w.read("console.txt") == "x"


def test_a_turn_is_undone_without_dir_fd_or_folder_syncs(w, windows):
    before = w.state()
    w.turn("first", {"src/app.py": "x"})
    w.turn("second", {"docs": None})
    for _ in range(2):
        w.restore()
    assert w.state() == before


def test_windows_retries_a_file_that_is_briefly_in_use(tmp_path, windows, monkeypatch):
    refusals, real = [PermissionError(), PermissionError()], os.replace

    def replace(source, target):
        if refusals:
            raise refusals.pop()
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    (tmp_path / "new").write_text("new")
    host.replace(str(tmp_path / "new"), str(tmp_path / "old"))
    assert (tmp_path / "old").read_text() == "new"


def test_windows_has_junctions_and_only_a_read_only_flag(windows):
    assert not host.is_folder(types.SimpleNamespace(st_mode=0o40777, st_reparse_tag=0xA0000003))
    assert [host.permissions(types.SimpleNamespace(st_mode=mode)) for mode in (0o100777, 0o100444)] == [
        0o644,
        0o444,
    ]


def test_a_coarse_clock_widens_the_time_in_which_a_stamp_is_distrusted():
    second = 10**9
    assert is_racy(types.SimpleNamespace(st_ctime_ns=100 * second), 101 * second)
    assert not is_racy(types.SimpleNamespace(st_ctime_ns=100 * second + 7), 101 * second)


def test_windows_hook_commands_never_fail_and_are_recognised(windows, monkeypatch):
    monkeypatch.setattr(host, "find_shell", lambda _: "bash.exe")
    monkeypatch.setattr("sys.executable", r"C:\Users\O'Neil Dev\python.exe")
    commands = {
        name: registry.load(name).command(
            "Stop", install.hook_arguments(registry.load(name), install.Options(), "end")
        )
        for name in ("claude", "codex")
    }
    assert commands["codex"].startswith("try { & 'C:/Users/O''Neil Dev/python.exe' '-I'") and commands[
        "codex"
    ].endswith("exit 0")
    assert "\\" not in commands["claude"] and commands["claude"].endswith("|| true")
    assert all(base.is_ours({"command": command}) for command in commands.values())


@pytest.mark.parametrize(
    "name", [".git", ".GIT", ".git ", ".git.", "GIT~1", ".git::$INDEX_ALLOCATION", ".g\u200cit", "a\\.git"]
)
def test_every_spelling_of_dot_git_is_known(name):
    assert entries.is_git_name(name) and not entries.is_git_name(".github")


def test_a_reused_inode_is_another_folder_but_a_hidden_generation_is_not():
    assert files.same_identity("12:ab", "12:") and files.same_identity("12:", "12:ab")
    assert not any(files.same_identity("12:ab", other) for other in ("12:cd", "123:", "1:", ""))


def test_this_disk_is_probed_once_and_not_in_the_project(w, monkeypatch):
    changed = w.root.stat().st_mtime_ns
    w.turn("work", {})
    assert w.project().disk() == disk.Disk() and w.root.stat().st_mtime_ns == changed
    monkeypatch.setattr("takeback.project.probe", None)
    w.turn("more", {})


def test_where_a_folders_time_stands_still_your_new_file_is_still_yours(w, monkeypatch):
    def still(real):
        def call(*arguments, **options):
            info = real(*arguments, **options)
            times = {f"st_{kind}time_ns": 10**9 for kind in "amc"} | {"st_mtime": 1.0}
            return os.stat_result((*info[:6], 0, 1, 1, 1), times) if stat.S_ISDIR(info.st_mode) else info

        return call

    for name in ("stat", "lstat"):
        monkeypatch.setattr(os, name, still(getattr(os, name)))
    w.turn("first", {})
    time.sleep(0.05)
    w.turn("settled", {})
    w.write({"docs/mine.md": "mine"})
    w.turn("work", {"docs/guide.md": "agent"})
    w.restore()
    assert w.read("docs/mine.md") == "mine" and not w.project().disk().has_folder_times


def test_a_share_that_refuses_chmod_gets_its_files_back(w, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    def work():
        w.write({"src": None, "docs/guide.md": "x", ".git": None})
        monkeypatch.setattr(os, "chmod", refuse)

    w.turn("work", work)
    assert w.restore().failed == {} and w.read("src/app.py") == LINES and w.git("status", "--short") == ""


def test_a_remount_of_a_disk_without_lasting_inodes_replaces_nothing(w, monkeypatch):
    monkeypatch.setattr("takeback.project.probe", lambda _: disk.Disk(keeps_inodes=False))
    before = w.state()
    w.turn("work", {"src": None})
    shutil.copytree(w.root.rename(w.root.with_name("old")), w.root)
    w.run()
    assert w.state() == before


def test_a_lock_is_seen_where_only_a_writer_may_lock_it(tmp_path, monkeypatch):
    def as_on_nfs(descriptor, how):
        if how & fcntl.LOCK_EX and not fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE:
            raise OSError(errno.EBADF, "Bad file descriptor")
        real(descriptor, how)

    fcntl = pytest.importorskip("fcntl")
    real, lock = fcntl.flock, Lock(str(tmp_path / "lock"))
    monkeypatch.setattr(fcntl, "flock", as_on_nfs)
    with lock:
        assert Lock(lock.path).is_held()
    assert not lock.is_held()


def test_on_macos_the_drive_is_flushed_before_and_after_the_pointer_moves(w, monkeypatch):
    fcntl = pytest.importorskip("fcntl")
    w.turn("first", {})
    tips, store = [], w.project().store
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", -51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, what: tips.append((what, store.tip_id())))
    old = store.tip_id()
    w.prompt("second")
    assert tips == [(-51, old), (-51, store.tip_id())]


def test_a_file_that_is_only_in_the_cloud_is_not_downloaded(w, monkeypatch):
    assert host.is_in_the_cloud(types.SimpleNamespace(st_flags=0x40000020))
    assert windows_module.is_in_the_cloud(types.SimpleNamespace(st_file_attributes=0x400020))
    w.write({"evicted.txt": "only-in-the-cloud"})
    monkeypatch.setattr(host, "is_in_the_cloud", lambda info: info.st_size == 17)
    w.turn("work", {"a.txt": "a"})
    assert "only-in-the-cloud" not in w.stored_bytes() and w.restore().plan.actions[0].path == "a.txt"


def test_windows_leaves_a_file_read_only_that_it_could_not_replace(tmp_path, windows, monkeypatch):
    def refuse(*_):
        raise PermissionError

    (tmp_path / "held").touch(0o444)
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(PermissionError):
        host.replace("new", str(tmp_path / "held"))
    assert (tmp_path / "held").stat().st_mode & 0o777 == 0o444


def test_windows_makes_a_link_to_a_folder_as_such(tmp_path, windows, monkeypatch):
    kinds = []
    (tmp_path / "v1.2").mkdir()
    (tmp_path / "LICENSE").touch()
    monkeypatch.setattr(os, "symlink", lambda *_, target_is_directory: kinds.append(target_is_directory))
    for target in ("v1.2", "LICENSE", "not-back-yet", "gone.txt"):
        host.make_link(target, "anywhere", str(tmp_path / "link"))
    assert kinds == [True, False, True, False]
