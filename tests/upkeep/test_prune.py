"""What clean-up drops, and what it never does."""

import os
import sys
import time

import pytest
from world import posix, wipe

import takeback
from takeback.project import all_stores
from takeback.recording.transaction import clean_up_is_due
from takeback.system import files, process

DAY = 86_400


@pytest.fixture
def long_ago(monkeypatch):
    """Moves this process's clock back. Clean-ups that hooks ask for are noted, not started."""
    started, real = [], time.time

    def go(days):
        monkeypatch.setattr(time, "time", lambda: real() - days * DAY)
        return started

    monkeypatch.setattr(process, "start_detached", started.append)
    return go


def clean_up(w, believing_the_clock=True):
    if believing_the_clock:  # as it does from the second day after a pause
        for store in all_stores():
            files.save_cache(store.cache_path("cleaned"), (time.time() - DAY - 60, 0, 0))
    assert w.spawn(process.python_arguments("takeback.upkeep.prune")).stderr == ""


def test_one_hook_with_the_clock_far_ahead_drops_nothing(w, long_ago):
    started = long_ago(60)
    for number in range(4):
        w.turn(f"turn {number}", {"a.txt": str(number)})
    long_ago(0)
    w.prompt("sixty days later")
    assert started
    clean_up(w, believing_the_clock=False)
    assert len(w.json("log")) == 4
    long_ago(60)
    assert clean_up_is_due(w.project().store, w.project().store.tip(), cap=10**12)


def test_clean_up_drops_old_checkpoints_but_keeps_the_newest_turn_undoable(w, long_ago):
    started = long_ago(60)
    first = w.turn("old", {"a.txt": "a"})
    w.turn("mass deletion", {"src": None})
    assert not started
    old, newest = w.id_of("old"), w.id_of("mass deletion")
    long_ago(0)
    w.turn("question", {})
    assert started
    clean_up(w)
    started.clear()
    w.turn("another question", {})
    assert not started
    w.run("show", old, "a.txt", code=1)
    assert w.json()["id"] == newest and w.state() == first
    w.fsck()


def test_a_hook_cleans_up_in_the_background_once_the_cap_is_passed(w):
    w.settings('max_store_size = "1 MB"')
    for number in range(6):
        before = w.state()
        w.turn(f"model {number}", {"model.bin": os.urandom(300_000)})
    deadline = time.monotonic() + 60
    while not w.project().store.oldest_kept() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert w.project().store.oldest_kept()
    w.run("prune")
    assert files.size_below(w.project().store.folder) < 1_000_000
    w.run()
    assert w.state() == before


def test_a_mistyped_keep_stops_clean_up_rather_than_shortening_it(w, long_ago):
    w.settings('keep = "1 yaer"')
    long_ago(60)
    w.prompt("old")
    w.stop()
    long_ago(0)
    w.prompt("new")
    clean_up(w)
    assert "`keep`" in w.says("prune", code=1) and not w.project().store.oldest_kept()


@pytest.mark.parametrize(
    ("age", "flags", "stays"),
    [(0, ["--keep", "0d"], True), (20, [], True), (0, ["--gone"], False), (40, [], False)],
)
def test_a_missing_folders_history_goes_only_when_all_is_old_or_on_request(w, long_ago, age, flags, stays):
    long_ago(50)
    w.turn("old", {"a.txt": "a"})
    long_ago(age)
    w.turn("delete", lambda: wipe(w.root))
    w.run("prune", *flags)
    assert [one["exists"] for one in w.json("projects")] == [False] * stays
    assert not stays or len(w.json("-C", w.root, "log")) == 2


def two_projects(w):
    shop = w.root
    for root in (shop.with_name("blog"), shop):
        w.root = root
        w.write({"a.txt": "0"})
        for number in (1, 2):
            w.turn(f"turn {number}", {"a.txt": str(number)})
    return shop, shop.with_name("blog")


def turns_in(w, root):
    return [row["label"] for row in w.json("log", "-C", root) if row["kind"] == "turn"]


def test_with_a_folder_only_that_project_is_pruned(w):
    shop, blog = two_projects(w)
    pruned = w.json("prune", "--keep", "0d", "-C", shop / "src")["projects"]
    assert [one["root"] for one in pruned] == [str(shop)]
    assert (turns_in(w, shop), turns_in(w, blog)) == ([], ["turn 2", "turn 1"])
    (w.base / "other").mkdir()
    assert "has no checkpoints" in w.says("prune", "--keep", "0d", "-C", w.base / "other", code=1)
    w.turn("turn 3", {"a.txt": "3"})
    w.paste(w.says("forget", ".", code=1), "prune")
    assert (turns_in(w, shop), turns_in(w, blog)) == ([], ["turn 2", "turn 1"])


@posix
def test_a_terminal_is_shown_the_projects_and_asked_before_a_shorter_keep(w):
    shop, blog = two_projects(w)
    for flags in ([], ["--keep", "60d"], ["--keep", "1d"], ["--keep", "0d", "-n"]):
        code, screen = w.in_terminal("prune", *flags)
        assert code == 0 and "[y/N]" not in screen
    code, screen = w.in_terminal("prune", "--keep", "0d", keys=b"\n")
    assert code == 3 and f"{shop}: would drop" in screen and f"{blog}: would drop" in screen
    assert turns_in(w, shop) == turns_in(w, blog) == ["turn 2", "turn 1"]
    assert w.in_terminal("prune", "--keep", "0d", keys=b"y\n")[0] == 0
    assert turns_in(w, shop) == turns_in(w, blog) == []


@pytest.fixture
def named(w, long_ago):
    """Two named checkpoints among old turns, and a new turn, after a clean-up. By name: id and files."""
    saved, project = {}, takeback.Project(w.root)
    for days, name in ((90, "first"), (60, "second")):
        long_ago(days)
        w.turn(f"before {name}", {"a.txt": name, "secret.txt": f"hunter2-{name}"})
        saved[name] = project.save(name), w.state()
        w.turn(f"after {name}", {"a.txt": f"in-between-{name}"})
        project.save()
        w.turn(f"long after {name}", {"a.txt": "later", "secret.txt": None})
    long_ago(0)
    w.turn("new", {"b.txt": "b"})
    clean_up(w)
    return saved


def test_named_checkpoints_outlast_keep_without_the_history_since(w, named):
    rows = [(row["kind"], row["label"]) for row in w.json("log")]
    assert [row for row in rows if row[0] != "start"] == [
        ("turn", "new"),
        ("save", "second"),
        ("save", "first"),
    ]
    assert "in-between" not in w.stored_bytes()
    w.fsck()
    now = w.state()
    for checkpoint, then in named.values():
        w.run("to", checkpoint[:5])
        assert w.state() == then
        w.run("redo")
        assert w.state() == now
    assert w.json("prune")["projects"][0]["dropped"] == 0


def test_what_happened_since_such_a_checkpoint_is_nobodys_change(w, named):
    second = named["second"][0]
    assert w.json("recover") == [] and w.json("blame", "a.txt")[0]["agent"] == ""
    assert "have been cleaned up" in w.says(
        "bisect",
        second,
        "--",
        sys.executable,
        "-c",
        "exit(not __import__('os').path.exists('secret.txt'))",
        code=1,
    )
    assert "not part of a turn" in w.says("undo", "--turn", second, code=1)
    assert w.json()["label"] == "new"
    assert "No turn is left" in w.says(code=1) and w.read("a.txt") == "later"


def test_they_go_with_an_explicit_keep_and_forget_reaches_them(w, named):
    w.run("forget", "secret.txt", "--yes")
    assert "hunter2" not in w.stored_bytes()
    assert "(1 named)" in w.says("prune", "--keep", "70d")
    w.run("show", named["first"][0], "a.txt", code=1)
    assert w.run("show", named["second"][0], "a.txt").stdout == "second"
    w.fsck()


def test_recover_points_to_a_named_checkpoint_that_still_has_the_file(w, named):
    w.paste(w.says("recover", "secret.txt", code=1), " to ")
    assert w.read("secret.txt") == "hunter2-second"


@posix
def test_a_terminal_is_asked_before_a_longer_keep_drops_one(w, named):
    code, screen = w.in_terminal("prune", "--keep", "70d", keys=b"n\n")
    assert code == 3 and "(1 named)" in screen


def test_they_go_for_the_size_cap(w):
    w.write({f"data/{number}": os.urandom(100_000) for number in range(20)})
    saved = w.json("save", "with the data")["id"]
    w.write({"data": None})
    for number in range(2):
        w.turn("edit", {"a.txt": str(number)})
    w.settings('keep = "0d"\nmax_store_size = "1 MB"')
    assert w.json("prune")["projects"][0]["named"] == 1
    w.run("show", saved, "src/app.py", code=1)


def test_a_missing_folders_named_checkpoint_stays(w, named, long_ago):
    wipe(w.root)
    w.settings('keep = "0d"')
    w.run("prune")
    assert w.run("-C", w.root, "show", named["first"][0], "a.txt").stdout == "first"
