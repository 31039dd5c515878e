"""`watch`. These wait for what must happen, and assert nothing about how long it takes."""

import contextlib
import errno
import logging
import os
import queue
import signal
import subprocess
import threading
import time

import pytest
from repos import seen_by_git, sh
from world import LINES, TAKEBACK, linux, posix, wipe

from takeback.recording import watch

pytestmark = posix


class Running:
    def __init__(self, w, **options):
        self.watcher = watch.Watcher(w.project(), **{"quiet_for": 0.3} | options)
        self.reports = queue.Queue()
        self.thread = threading.Thread(
            target=lambda: [self.reports.put(one) for one in self.watcher.run()], daemon=True
        )
        self.thread.start()
        assert self.next().checkpoint

    def next(self):
        return self.reports.get(timeout=60)

    def until(self, holds):
        deadline = time.monotonic() + 60
        while not holds():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def stop(self):
        self.watcher.stopping = True
        self.thread.join()
        return list(self.reports.queue)


@pytest.mark.parametrize("poll", [False, True])
def test_each_burst_is_a_turn_and_an_undo_is_not(w, poll):
    before, running = w.state(), Running(w, poll=poll)
    w.write({"new/deep/a": "1"})
    assert running.next().paths == ("new/deep/a",)
    first = w.state()
    (w.root / "src/app.py").chmod(0o600)
    assert running.next().paths == ("src/app.py",)
    w.run()
    assert w.state() == first
    w.write({"server.log": "x"})
    assert running.stop() == []
    w.run()
    assert w.state().keys() == before.keys() | {"server.log"}


@pytest.mark.parametrize("poll", [False, True])
@pytest.mark.parametrize("command", ["echo x >> src/app.py; git commit -qam x", "rm -rf .git"])
def test_what_a_burst_did_to_git_goes_back(w, command, poll):
    before, running = seen_by_git(w), Running(w, poll=poll, quiet_for=1)
    sh(w, command)
    assert running.next().checkpoint
    running.stop()
    w.run("--git")
    assert seen_by_git(w) == before


def test_an_undo_before_the_quiet_time_takes_back_the_pending_burst(w):
    before, running = w.state(), Running(w, quiet_for=1000)
    w.write({"src": None})
    w.run()
    assert w.state() == before and running.stop() == []


def test_constant_writes_still_get_a_checkpoint(w, monkeypatch):
    monkeypatch.setattr(watch, "AT_LEAST_EVERY", 1.5)
    running = Running(w, quiet_for=1000)
    running.until(lambda: w.write({"busy.txt": os.urandom(8)}) or not running.reports.empty())
    assert running.next().paths == ("busy.txt",)
    running.stop()


def test_a_hooked_turn_stays_whole(w):
    before, running = w.state(), Running(w)
    w.prompt("two bursts")
    for name in "ab":
        w.write({name: name})
        running.next()
    w.stop()
    running.stop()
    assert w.json()["label"] == "two bursts" and w.state() == before


@linux
def test_skipped_folders_get_no_watches_and_raise_no_hint(w):
    def watched():
        lines = []
        for fd in os.listdir("/proc/self/fdinfo"):
            with contextlib.suppress(FileNotFoundError):  # the watcher's thread may close it at any time
                lines += (w.root / "/proc/self/fdinfo" / fd).read_text().splitlines()
        return {int(line.split("ino:")[1].split()[0], 16) for line in lines if line.startswith("inotify")}

    w.write({"web/node_modules/a/b.js": "", "web/src/deep/a.js": "", "dist/a/b": "", "server.log": ""})
    running = Running(w)
    wanted = {(w.root / name).stat().st_ino for name in ("", "src", "docs", "web", "web/src", "web/src/deep")}
    running.until(lambda: watched() == wanted)
    running.stop()
    listener = running.watcher.listener
    for name, hint in (("server.log", False), ("dist/a/b", False), ("src/app.py", True)):
        listener.hint.clear()
        listener.on_any_event(watch.events.FileModifiedEvent(str(w.root / name)))
        assert listener.hint.is_set() == hint


@pytest.mark.parametrize("when", ["at the start", "later"])
def test_at_the_watch_limit_it_polls_and_says_so(w, monkeypatch, when):
    limit = OSError(errno.ENOSPC, "inotify watch limit reached")

    def schedule(*_, **__):
        raise limit

    if when == "at the start":
        monkeypatch.setattr(watch.Observer, "schedule", schedule)
    running = Running(w)
    if when == "later":
        running.until(running.watcher.listener.is_alive)
        logging.getLogger("watchdog.observers.inotify").warning("Unable to watch %r: %s", "new", limit)
    assert running.next().what == "polling"
    w.write({"a.txt": "a"})
    assert running.next().paths == ("a.txt",)
    running.stop()


def test_changes_whose_events_were_lost_are_found(w, monkeypatch):
    monkeypatch.setattr(watch, "LOOK_ANYWAY_EVERY", 0.2)
    monkeypatch.setattr(watch.Listener, "on_any_event", lambda *_: None)
    running = Running(w)
    running.until(lambda: running.watcher.listener.is_alive() and not running.watcher.listener.hint.is_set())
    time.sleep(0.2)
    w.write({"a.txt": "a"})
    assert running.next().paths == ("a.txt",)
    running.stop()


def test_it_survives_the_root_being_deleted_and_made_again(w):
    running = Running(w)
    wipe(w.root)
    running.until(lambda: not running.next().checkpoint.inode)
    w.write({"a.txt": "1"})
    running.next()
    w.write({"a.txt": "2"})
    running.next()
    running.stop()
    for _ in range(3):
        w.run()
    assert w.read("src/app.py") == LINES and w.read("a.txt") is None


def test_aiders_prompt_labels_the_burst_and_its_files_are_skipped(w):
    running = Running(w)
    history = "#### older  \n\nreply\n\n#### add a cache  \n#### with tests  \n\n#### Plan\nSure.\n"
    history += "> Applied edit to cache.py  \n"
    w.write({".aider.chat.history.md": history, ".aider.tags.cache.v4/db": "x", "cache.py": "x"})
    report = running.next()
    assert (report.checkpoint.agent, report.checkpoint.label, report.paths) == (
        "aider",
        "add a cache with tests",
        ("cache.py",),
    )
    w.write({".aider.chat.history.md": history + "\n#### why is it slow?  \n\nIt is cold.\n", "mine.py": "x"})
    yours = running.next().checkpoint
    assert (yours.agent, yours.label) == ("watch", "")
    running.stop()


def test_a_second_watcher_is_refused_and_ctrl_c_saves_what_is_pending(w):
    with subprocess.Popen(
        [TAKEBACK, "watch", "--quiet-for", "1000"], cwd=w.root, env=w.env, stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            assert "watching" in child.stdout.readline()
            assert "watched already" in w.says("watch", code=1)
            w.write({"a.txt": "a"})
        finally:
            child.send_signal(signal.SIGINT)
        (line,) = child.stdout.readlines()
    assert child.returncode == 0 and line.split()[1:] == [w.json("log")[0]["id"], "a.txt"]
