"""Missing, unreadable and corrupt are three different things, and none of them passes in silence."""

import json
import sys
from pathlib import Path

import pytest
from world import linux

import takeback
from takeback.project import hooklog
from takeback.store import objects, packs

BROKEN_HOOK = """
from takeback.agents import hook
from takeback.__main__ import main
hook.respond = lambda *_: {}["API_KEY=abc123xyz"]
main()
"""


def test_an_error_in_a_hook_is_logged_and_status_points_to_it(w):
    w.run("init", "claude")
    w.turn("good", {"a.txt": "a"})
    done = w.spawn([sys.executable, "-c", BROKEN_HOOK, "hook", "claude"], input="{}")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    status = w.json("status", code=1)
    logged = Path(status["log"]).read_text()
    assert "KeyError" in logged and "abc123xyz" not in logged and status["log"] in status["problems"][0]
    w.turn("works again", {"b.txt": "b"})
    assert "Hook errors" in w.says("status")


UNREADABLE = {
    "config": lambda store: Path(store.repo, "config"),
    "ref": lambda store: Path(store.repo, "refs/heads/main"),
    "commit": lambda store: Path(objects.loose_path(store.objects, store.tip_id())),
    "objects": lambda store: Path(store.objects),
    "pack": lambda store: Path(packs.pack_names(store.objects)[0] + ".pack"),
    "index": lambda store: Path(packs.pack_names(store.objects)[0] + ".idx"),
    "store": lambda store: Path(store.folder),
}


@linux
@pytest.mark.parametrize("what", UNREADABLE)
def test_what_cannot_be_read_is_not_taken_for_damaged(w, what):
    before = w.state()
    w.turn("delete", {"src": None})
    store = w.project().store
    path = UNREADABLE[what](store)
    mode = path.stat().st_mode
    path.chmod(0)
    for command in (["status", "--check"], ["undo"]):
        said = w.says(*command, code=1, unprivileged=True)
        assert "damaged" not in said and ("Permission denied" in said or "cannot write" in said), said
    w.run("hook", "claude", input=json.dumps(w.payload("Stop")), unprivileged=True)
    w.run("prune", code=None, unprivileged=True)
    path.chmod(mode)
    w.run()
    assert w.state() == before and not store.set_aside_stores()


def test_the_api_says_that_a_store_was_set_aside(w):
    project = takeback.Project(w.root)
    project.save()
    Path(w.project().store.repo, "refs/heads/main").write_text("")
    with pytest.warns(RuntimeWarning, match="set aside"), project.turn("work"):
        w.write({"a.txt": "a"})
    assert project.undo().files == ("a.txt",)
    with pytest.raises(takeback.TakebackError, match="Older checkpoints were damaged"):
        project.undo()


@linux
def test_a_failure_in_another_project_is_not_this_ones(w):
    w.run("init", "claude")
    w.turn("good", {"a.txt": "a"})
    hooklog.write(OSError("elsewhere"), str(w.base / "other"))
    assert w.json("status")["log"] == ""


@linux
def test_an_unreadable_cache_costs_no_checkpoint(w):
    w.turn("first", {"a.txt": "a"})
    Path(w.project().store.cache).chmod(0)
    payload = json.dumps(w.payload("UserPromptSubmit", prompt="second"))
    assert w.run("hook", "claude", input=payload, unprivileged=True).stdout == ""
    assert w.project().store.tip().label == "second"
