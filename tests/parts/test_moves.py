"""Things with no copy that a turn moved. Removing the new name would leave neither."""

import os
import shutil
import time

import pytest
from world import LINES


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
    assert f"moved back from {new}/.git" in said and "clone" not in said
    now = w.state(with_git=True)
    assert {path: now.get(path) for path in before} == before
    assert w.git("--no-optional-locks", "status", "--porcelain", cwd=w.root / "lib") == ""
    w.run("redo")
    assert w.state(with_git=True) == moved


def test_a_repository_that_was_really_deleted_is_not_taken_for_a_new_one(nested):
    def start_afresh():
        nested.write({"lib": None, "other/a.txt": "a"})
        nested.git("init", "-q", cwd=nested.root / "other")

    nested.turn("replace", start_afresh)
    assert "clone it again" in nested.says()
    assert (nested.root / "other/.git").is_dir() and not (nested.root / "lib/.git").exists()


@pytest.mark.parametrize("new", ["settings.txt", "old/settings.txt", "kept.log"])
def test_an_ignored_file_goes_back_to_its_name(w, new):
    before = w.state()
    w.turn("move", lambda: (move(w, ".env", new)(), w.write({"a.txt": "a"})))
    assert f".env  (moved back from {new})" in w.says()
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
    def across_disks():
        shutil.copy2(w.root / ".env", w.root / "settings.txt")
        w.write({".env": None, "a.txt": "a"})

    w.turn("move", across_disks)
    assert "It is still at settings.txt" in w.says()
    assert "local-only-value" in w.read("settings.txt") and w.read("a.txt") is None


def test_a_folder_that_was_moved_by_copying_is_spared(w):
    w.write({".gitignore": "data/\n", "data/rows.csv": "the only copy"})
    os.utime(w.root / "data/rows.csv", (time.time() - 60,) * 2)

    def across_disks():
        shutil.copytree(w.root / "data", w.root / "archive")
        w.write({"data": None, "a.txt": "a"})

    w.turn("move", across_disks)
    assert "archive/rows.csv" in w.says()
    assert w.read("archive/rows.csv") == "the only copy" and w.read("a.txt") is None
