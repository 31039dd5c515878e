"""What checkpoints leave out, and a turn moved. Without a copy, removing the new name would leave neither."""

import os
import shutil
import time

import pytest
from world import LINES, posix


def move(w, old, new):
    return lambda: os.renames(w.root / old, w.root / new)


@pytest.fixture
def nested(w):
    w.write({"lib/code.py": LINES})
    w.git("init", "-q", cwd=w.root / "lib")
    w.commit(w.root / "lib")
    return w


@pytest.mark.parametrize("new", ["vendor", "third/party/lib", "dist", "dist/lib"])
def test_a_nested_repository_is_moved_back_and_redo_moves_it_again(nested, new):
    w, before = nested, nested.state(with_git=True)
    w.turn("move", move(w, "lib", new))
    moved = w.state(with_git=True)
    said = w.says()
    assert f"moved from {new}/.git" in said and "clone" not in said
    now = w.state(with_git=True)
    assert {path: now.get(path) for path in before} == before
    assert w.git("--no-optional-locks", "status", "--porcelain", cwd=w.root / "lib") == ""
    w.run("redo")
    assert w.state(with_git=True) == moved


def test_a_repository_that_was_really_deleted_is_not_taken_for_a_new_one(nested):
    def start_afresh():
        nested.write({"lib": None, "other/a.txt": "a"})
        nested.git("init", "-q", cwd=nested.root / "other")

    head = nested.git("rev-parse", "HEAD", cwd=nested.root / "lib")
    nested.turn("replace", start_afresh)
    assert " moved" not in nested.says()
    assert not (nested.root / "other").exists()
    assert nested.git("rev-parse", "HEAD", cwd=nested.root / "lib") == head


@pytest.mark.parametrize("new", ["settings.txt", "old/settings.txt", "kept.log"])
def test_an_ignored_file_goes_back_to_its_name(w, new):
    before = w.state()
    w.turn("move", lambda: (move(w, ".env", new)(), w.write({"a.txt": "a"})))
    assert f".env  (moved from {new})" in w.says()
    assert w.state() == before


@pytest.mark.parametrize("inside", ["dist/data/rows.csv", "src/run.log"])
def test_a_folder_goes_back_with_what_had_no_copy_in_it(w, inside):
    w.write({inside: "the only copy"})
    before = w.state()
    moved = w.turn("move", move(w, inside.partition("/")[0], "archive"))
    w.run()
    assert w.state() == before
    w.run("redo")
    assert w.state() == moved


def test_your_new_file_under_the_old_name_is_not_overwritten_nor_the_moved_one_lost(w):
    w.turn("move", lambda: (move(w, ".env", "settings.txt")(), w.write({"a.txt": "a"})))
    w.write({".env": "mine"})
    w.run("--force", code=None)
    assert w.read(".env") == "mine" and "local-only-value" in w.stored_bytes()


def test_a_move_by_copying_is_spared_and_named(w):
    w.settings("rescue = false")

    def across_disks():
        shutil.copy2(w.root / ".env", w.root / "settings.txt")
        w.write({".env": None, "a.txt": "a"})

    w.turn("move", across_disks)
    assert "settings.txt may have come from .env" in w.says(code=4)
    assert "local-only-value" in w.read("settings.txt") and w.read("a.txt") is None


def test_a_folder_that_was_moved_by_copying_is_spared(w):
    w.settings("rescue = false")
    w.write({".gitignore": "data/\n", "data/rows.csv": "the only copy"})
    os.utime(w.root / "data/rows.csv", (time.time() - 60,) * 2)

    def across_disks():
        shutil.copytree(w.root / "data", w.root / "archive")
        w.write({"data": None, "a.txt": "a"})

    w.turn("move", across_disks)
    assert "archive/rows.csv" in w.says(code=4)
    assert w.read("archive/rows.csv") == "the only copy" and w.read("a.txt") is None


@pytest.fixture(params=["rescue = true", "rescue = false"])
def data(w, request):
    w.settings(request.param)
    w.write({".gitignore": "data/\n.env\n*.log\n", "data/deep/a.csv": "precious"})
    time.sleep(0.02)
    return w


def shell(w, script):
    return lambda: w.spawn(["sh", "-ec", script], check=True)


@posix
@pytest.mark.parametrize(
    "script",
    [
        "mv data out; mkdir data",
        "mv data out; echo new > out/index.html",
        "mkdir out; mv data/deep/* out",
        "mv data out; mv out/deep/a.csv docs",
        "mv data dist; mv dist/deep/a.csv docs",
        "mv .env old.txt; echo PLACEHOLDER > .env",
    ],
)
def test_each_file_is_moved_back_by_itself_with_or_without_a_copy(data, script):
    before = data.state()
    after = data.turn("move", shell(data, f"{script}; mv src/app.py ."))
    said = data.says()
    if "PLACEHOLDER" in script and not data.project().settings.rescue:  # which could not be set aside
        assert "it stays at old.txt" in said and "local-only-value" in data.read("old.txt")
        return
    assert "lost" not in said and data.state() == before
    data.run("redo")
    assert data.state() == after


@posix
def test_a_file_that_was_moved_and_written_to_stays_unless_there_is_a_copy(data):
    data.turn("move", shell(data, "mv .env old.txt; echo MORE=1 >> old.txt; touch a.txt"))
    has_copies = data.project().settings.rescue
    data.run(code=0 if has_copies else 4)
    assert "local-only-value" in data.read(".env" if has_copies else "old.txt")


@posix
def test_a_later_step_in_a_moved_folder_is_reversed_too(data):
    data.flags, before = ["--steps"], data.state()
    data.prompt("work")
    for script in ("mv data out", "echo WRECKED > out/deep/a.csv"):
        data.hook("PreToolUse", tool_name="Bash", tool_use_id=script)
        shell(data, script)()
        data.hook("PostToolUse", tool_name="Bash", tool_use_id=script)
    data.stop()
    data.run(code=None)
    assert (
        data.state() == before
        if data.project().settings.rescue
        else data.read("out/deep/a.csv") == "precious"
    )


def test_your_file_in_a_moved_folder_is_not_carried_out_of_sight(data):
    data.turn("move", move(data, "data", "out"))
    data.write({"out/new.py": "mine"})
    data.run()
    assert (data.read("out/new.py"), data.read("data/deep/a.csv")) == ("mine", "precious")


def test_a_folder_that_was_moved_twice_survives_two_undos(data):
    data.turn("first", move(data, "data", "out"))
    data.turn("second", move(data, "out", "again"))
    data.run()
    data.run(code=None)
    assert data.read("data/deep/a.csv" if data.project().settings.rescue else "out/deep/a.csv") == "precious"


@posix
def test_a_backup_of_other_files_is_not_what_is_left_of_a_deleted_folder(data):
    data.turn("work", shell(data, "cp -a src src.bak; rm -r data"))
    assert "data/deep/a.csv" in data.says(code=None) and "src.bak" not in data.state()


def test_a_repository_that_you_moved_on_is_named_where_it_is(nested):
    nested.turn("move", move(nested, "lib", "one"))
    move(nested, "one", "two")()
    said = nested.says()
    assert "it stays at two/.git" in said and "clone" not in said and (nested.root / "two/.git").is_dir()


def test_a_turn_that_only_renamed_an_ignored_file_is_taken(w):
    good = w.turn("good", {"a.txt": "a"})
    w.turn("rename", move(w, ".env", "env.log"))
    assert w.json()["label"] == "rename" and w.state() == good


def test_a_virtual_environment_that_was_only_moved_goes_back(w):
    w.write({".venv/pyvenv.cfg": "home = /usr"})
    before = w.turn("good", {"good.txt": "good"})
    w.turn("set it aside", move(w, ".venv", ".venv.old"))
    assert ".venv/  (moved from .venv.old)" in w.says() and w.state() == before
