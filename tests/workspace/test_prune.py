"""What clean-up drops, and what it never does."""

import os
import time

import pytest
from world import wipe

from takeback.project import all_stores
from takeback.system import files, process
from takeback.workspace.transaction import clean_up_is_due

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
    assert w.spawn(process.python_arguments("takeback.workspace.prune")).stderr == ""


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
