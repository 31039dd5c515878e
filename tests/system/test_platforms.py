"""The logic for Windows and macOS, run here by standing in for the system."""

import os
import types

import pytest
from world import LINES, linux

from takeback.agents import base, install, registry
from takeback.history import entries
from takeback.parts.files.scan import is_racy
from takeback.system import files, host
from takeback.system import windows as windows_module

pytestmark = linux


@pytest.fixture
def windows(monkeypatch):
    """All of it but its locks, and the flags for opening files."""
    for name, value in vars(windows_module).items():
        if hasattr(host, name) and name[0] != "_" and name not in ("try_lock", "READ", "NO_FOLLOW"):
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
    monkeypatch.setattr("sys.executable", r"C:\Users\O'Neil Dev\python.exe")
    commands = {
        name: registry.load(name).command(
            install.hook_arguments(registry.load(name), install.Options(), "end")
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


@pytest.fixture
def folding_disk(w, monkeypatch):
    """Makes the project's folder ignore case, as it does on macOS and Windows."""

    def existing(path):
        if not isinstance(path, str) or not path.startswith(f"{w.root}/"):
            return path
        parent, name = os.path.split(path)
        parent = existing(parent)
        names = real["listdir"](parent) if os.access(parent + "/.", os.F_OK) else []
        return os.path.join(parent, next((other for other in names if other.lower() == name.lower()), name))

    real = {
        name: getattr(os, name)
        for name in ("listdir", "lstat", "open", "mkdir", "rmdir", "unlink", "chmod", "replace")
    }
    for name, function in real.items():
        monkeypatch.setattr(
            os, name, lambda *paths, function=function, **options: function(*map(existing, paths), **options)
        )


def test_a_rename_by_case_alone_is_undone_where_case_is_ignored(w, request):
    w.write({"Readme.md": "x", "src/run.log": "keeps its folder from being removed"})
    before = w.state()
    w.turn(
        "rename",
        lambda: (
            (w.root / "Readme.md").rename(w.root / "README.md"),
            (w.root / "src").rename(w.root / "Src"),
        ),
    )
    request.getfixturevalue("folding_disk")
    assert w.restore().failed == {}
    assert w.state() == before and w.read("src/app.py") == LINES


def test_a_reused_inode_is_another_folder_but_a_hidden_generation_is_not():
    assert files.same_identity("12:ab", "12:") and files.same_identity("12:", "12:ab")
    assert not any(files.same_identity("12:ab", other) for other in ("12:cd", "123:", "1:", ""))
