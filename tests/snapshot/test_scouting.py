"""The quick search for changed folders, with and without the help of a second process."""

import json
import os
import random
import sys
import time

import pytest
from world import posix

from takeback.basics.errors import Busy
from takeback.snapshot import scouting, statcache
from takeback.system import process

pytestmark = [posix, pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="needs two cores")]
WIDE = {
    f"{side}/with a long name {number}/inner/file": f"{side} {number}"
    for side in ("left", "right")
    for number in range(300)
}
COUNTING_FORKS = """
import os
from takeback.__main__ import main
from takeback.snapshot import scouting
scouting._HEAD_START = 600
os.register_at_fork(after_in_parent=lambda: os.write(2, b"forked"))
waitpid = os.waitpid
os.waitpid = lambda *arguments: os.write(2, b"reaped") and waitpid(*arguments)
main()
"""


@pytest.fixture
def wide(w):
    w.write(WIDE)
    time.sleep(0.05)  # so that their stamps are trusted
    w.run("save")
    return w


@pytest.fixture
def may_fork(monkeypatch):
    monkeypatch.setattr(process, "is_ours", True)
    monkeypatch.setattr(process, "_children", [])
    monkeypatch.delitem(sys.modules, "threading")


def forks(w, *arguments, **options):
    done = w.spawn([sys.executable, "-c", COUNTING_FORKS, *arguments], **options)
    assert done.returncode == 0 and done.stderr.count("forked") == done.stderr.count("reaped"), done.stderr
    return done.stderr.count("forked")


def hook(w, event, **fields):
    return forks(w, "hook", "claude", "--steps", input=json.dumps(w.payload(event, **fields)))


def changed(project):
    cache = statcache.StatCache(project.store, project.store.tip(), project.root)
    return scouting.changed_folders(project.store, project.root, cache)


def scout_that_has_finished(project):
    scouting.send_ahead(project.store, project.root)
    os.waitid(os.P_PID, scouting._SENT_AHEAD[project.root].helper._child, os.WEXITED | os.WNOWAIT)


def test_hooks_and_undo_each_send_one_scout_and_miss_nothing(wide):
    before = wide.state()
    assert hook(wide, "UserPromptSubmit", prompt="work") == 1
    wide.write(dict.fromkeys(random.Random(1).sample(sorted(WIDE), 30), "new"))
    wide.write({"left/with a long name 7/inner/added": "new", "right/with a long name 8": None})
    assert hook(wide, "Stop") == 1
    assert forks(wide) == 1 and wide.state() == before


@pytest.mark.parametrize(("command", "scouts"), [("git diff", 0), ("cat a", 0), ("make", 1)])
def test_a_plain_read_gets_no_scout(wide, command, scouts):
    wide.prompt("work")
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "1"}
    assert hook(wide, "PreToolUse", **call) == hook(wide, "PostToolUse", **call) == scouts


def test_a_scout_that_was_not_needed_is_not_left_behind(wide):
    wide.prompt("work")
    assert hook(wide, "PreToolUse", tool_name="Bash", tool_input={"command": "cd left && ls"}) == 1


@pytest.mark.parametrize("rules", ["", "/left\n/moved\n"])
def test_a_link_to_where_a_folder_went_is_no_folder(w, rules):
    w.write({"left/inner/file": "old", ".gitignore": rules})
    time.sleep(0.05)
    before = w.state()
    w.prompt("move")
    w.spawn(["bash", "-ec", "mv left moved; mkdir left; ln -s ../moved/inner left/inner"])
    w.stop()
    w.run("--force")
    assert w.state().items() >= before.items()


def test_folders_that_change_places_have_changed_at_every_depth(wide, monkeypatch):
    monkeypatch.setattr(statcache, "_GROUPS", 1)
    wide.project().store.drop_caches()
    wide.prompt("swap")
    for old, new in (("left", "aside"), ("right", "left"), ("aside", "right")):
        os.rename(wide.root / old, wide.root / new)
    assert {name.removesuffix("/file") for name in WIDE} <= set(changed(wide.project()))


@pytest.mark.skipif(not hasattr(os, "waitid"), reason="needs waitid")
@pytest.mark.parametrize("meanwhile", ["nothing", "a checkpoint", "a long wait", "a taken lock"])
def test_a_scout_is_believed_only_while_it_is_current(wide, may_fork, monkeypatch, meanwhile):
    project, name = wide.project(), "left/with a long name 1/inner/file"
    wide.prompt("work")
    monkeypatch.setattr(scouting, "_HEAD_START", 0 if meanwhile == "a long wait" else 600)
    scout_that_has_finished(project)
    if meanwhile == "a checkpoint":
        wide.edit_call({name: "new"})
        tip = next(one for one in project.store.walk(project.store.tip()) if not one.is_partial)
        monkeypatch.setattr(project.store, "tip", lambda: tip)
    else:
        wide.write({name: "new"})
    if meanwhile == "a taken lock":
        with project.store.lock(), pytest.raises(Busy), project.store.lock(patience=0.1):
            pass
    assert (os.path.dirname(name) in changed(project)) == (meanwhile != "nothing")


def test_a_scout_that_fails_costs_nothing(wide, may_fork, monkeypatch):
    monkeypatch.setattr(scouting, "_reports", lambda *_: 1 / 0)
    wide.write({"left/with a long name 0/inner/file": "new"})
    assert "left/with a long name 0/inner" in changed(wide.project())


def test_a_helper_holds_no_lock_of_its_parents(w, may_fork):
    def work():
        yield b"started"
        time.sleep(600)

    with (lock := w.project().store.lock()):
        helper = process.Helper(work)
    try:
        while not helper.news():
            time.sleep(0.01)
        assert not lock.is_held()
    finally:
        helper.dismiss()
