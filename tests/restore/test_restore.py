"""A plan's fingerprint, selections, and the ids of what has not ended."""

import pytest
from world import LINES

from takeback.basics.errors import TakebackError
from takeback.browse.read import Reader
from takeback.model.records import Hunk, Request
from takeback.restore.apply.drafts import Drafts
from takeback.restore.run import Consent, restore

TWO_HUNKS = LINES.replace("line 3\n", "FIRST\n").replace("line 30\n", "SECOND\n")


def test_a_yes_applies_the_plan_that_was_shown_whatever_else_has_changed(w):
    w.turn("edit", {"src/app.py": "agent"})
    w.write({"src/app.py": "mine"})
    shown = w.restore()
    assert not shown.applied
    w.write({"docs/guide.md": "unrelated", "src/new.py": "unrelated"})
    assert restore(w.project(), Request(), consent=Consent(shown=shown.fingerprint)).applied
    assert (w.read("src/app.py"), w.read("docs/guide.md")) == (LINES, "unrelated")


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda w: w.write({"src/app.py": "mine, and more"}),
        lambda w: w.write({"src/util.py": "a second clash"}),
        lambda w: w.turn("newer", {"b.txt": "b"}),
        lambda w: (w.root / ".git/MERGE_HEAD").write_text("0" * 40),
    ],
    ids=["the clashing file", "another file of the plan", "a newer turn", "a new decision"],
)
def test_a_yes_to_one_plan_is_no_yes_to_another(w, meanwhile):
    w.turn("edit", {"src/app.py": "agent", "src/util.py": "agent"})
    w.write({"src/app.py": "mine"})
    shown = w.restore()
    meanwhile(w)
    before = w.state()
    again = restore(w.project(), Request(), consent=Consent(shown=shown.fingerprint))
    assert not again.applied and w.state() == before
    assert restore(w.project(), Request(), consent=Consent(shown=again.fingerprint)).applied


def hunks(w):
    reader = Reader(w.project())
    return [hunk for change in reader.plan(Request()).changes for hunk in reader.hunks(change)]


def test_one_hunk_goes_back_and_the_rest_of_the_turn_stays_undoable(w):
    before = w.state()
    w.turn("edit", {"src/app.py": TWO_HUNKS, "a.txt": "a"})
    w.edit("src/app.py", 15, "MINE")
    first, _ = hunks(w)
    w.restore(hunks=(first,))
    assert w.read("src/app.py") == LINES.replace("line 15\n", "MINE\n").replace("line 30\n", "SECOND\n")
    w.edit("src/app.py", 15, "line 15")
    assert w.restore().record.label == "edit" and w.state() == before


def test_all_hunks_of_a_file_are_the_file(w):
    w.turn("edit", {"src/app.py": TWO_HUNKS, "a.txt": "a"})
    w.restore(hunks=tuple(hunks(w)))
    assert w.read("src/app.py") == LINES and w.json("log")[0]["partly_undone"]
    assert [one["path"] for one in w.json()["files"]] == ["a.txt"]


def test_a_hunk_of_another_version_is_refused(w):
    after = w.turn("edit", {"src/app.py": TWO_HUNKS})
    with pytest.raises(TakebackError, match="not a hunk"):
        w.restore(hunks=(Hunk("src/app.py", "0" * 40, (0, 6), (0, 6)),))
    assert w.state() == after


def edit_call(w, path):
    return {"tool_name": "Write", "tool_input": {"file_path": str(w.root / path)}, "tool_use_id": path}


def test_one_of_two_parallel_edits_goes_back_and_their_folder_stays_for_the_other(w):
    w.flags, before = ["--steps"], w.state()
    w.prompt("work")
    for path in ("new/a.txt", "new/b.txt"):
        w.hook("PreToolUse", **edit_call(w, path))
    w.write({"new/a.txt": "a", "new/b.txt": "b"})
    for path in ("new/a.txt", "new/b.txt"):
        w.hook("PostToolUse", **edit_call(w, path))
    w.stop()
    w.run("undo", "--step", w.id_of("Write new/a.txt"))
    assert (w.read("new/a.txt"), w.read("new/b.txt")) == (None, "b")
    w.run()
    assert w.state() == before


def test_your_newest_edits_have_the_id_now(w):
    after = w.turn("work", {"a.txt": "a"})
    w.write({"mine.txt": "mine"})
    assert w.json("log")[0]["id"] == "now" and w.run("show", "now", "mine.txt").stdout == "mine"
    assert w.json("diff", "now^", "now")["files"][0]["path"] == "mine.txt"
    stored = w.json("undo", "--turn", "now")["id"]
    assert w.state() == after and w.run("show", stored, "mine.txt").stdout == "mine"


def test_the_id_of_a_running_turn_goes_on_naming_that_turn(w):
    before = w.state()
    w.prompt("running")
    w.write({"a.txt": "so far"})
    running = w.id_of("running")
    assert w.run("show", running, "a.txt").stdout == "so far"
    w.write({"a.txt": "in the end"})
    w.stop()
    w.turn("later", {"a.txt": "in the end", "b.txt": "b"})
    assert w.run("show", running, "a.txt").stdout == "in the end"
    assert [one["path"] for one in w.json("diff", f"{running}^", running)["files"]] == ["a.txt"]
    assert w.json("undo", "--turn", running)["label"] == "running"
    assert w.state().keys() - before.keys() == {"b.txt"}


def test_now_names_a_running_call_and_no_turn_when_nothing_has_changed(w):
    w.flags = ["--steps"]
    w.turn("work", {})
    assert "Nothing has changed" in w.says("undo", "--turn", "now", code=1)
    w.prompt("running")
    w.hook("PreToolUse", **edit_call(w, "a.txt"))
    w.write({"a.txt": "a"})
    assert w.json("undo", "--step", "now")["label"] == "Write a.txt"


def test_temporary_names_cannot_collide_in_a_large_restore(tmp_path):
    drafts = Drafts("/project")
    assert len({drafts.new_in(str(tmp_path)) for _ in range(400_000)}) == 400_000


def test_a_cache_that_hides_itself_from_git_does_not_come_back_empty(w):
    w.write(
        {".pytest_cache/.gitignore": "*\n", ".pytest_cache/v/cache": "x", "old/run.log": "x", "a.txt": "a"}
    )
    w.turn("clean", {".pytest_cache": None, "old": None, "a.txt": None})
    assert ".pytest_cache" not in w.says()
    assert w.read("a.txt") and (w.root / "old").is_dir() and not (w.root / ".pytest_cache").exists()
