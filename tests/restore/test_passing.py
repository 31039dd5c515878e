"""Which turn a bare undo takes, when the newest has nothing to bring back."""

import json
import os
import time

import pytest
from world import linux, wipe

from takeback.store import markers

IGNORED = {
    ".gitignore": ".env*\ndist/\n*.log\ndata/\n.vscode/\nbin/\n",
    "dist/a.js": "1",
    "run.log": "1",
    "data/rows.csv": "1",
}
IGNORED |= {
    "node_modules/x/index.js": "1",
    "apps/build/.env": "1",
    ".vscode/launch.json": "1",
    "data/.DS_Store": "",
}


@pytest.fixture
def good(w):
    """The state after a good turn, which a hasty undo must not take."""
    w.settings("rescue = false")
    w.write(IGNORED)
    time.sleep(0.05)
    return w.turn("good work", {"docs/guide.md": "good\n"})


def reasons(w, *arguments, **options):
    return [one["reason"] for one in w.json(*arguments, code=3, **options)["decisions"]]


@pytest.mark.parametrize(
    ("change", "reason", "said"),
    [
        ({".env": "NEW=1\n"}, "no-copy", "changed .env, of which there is no copy (left out"),
        ({".env": None}, "no-copy", "destroyed .env"),
        ({"data": None}, "no-copy", "destroyed data"),
        ({"node_modules": None}, "no-copy", "(installed dependencies)"),
        ({"apps/build/.env": "NEW=1\n"}, "no-copy", "changed apps/build/.env"),
        ({".env.local": "x"}, "ignored", "added .env.local"),
        ({"data/rows.csv": "2"}, "no-copy", "changed data/rows.csv"),
        ({"data/rows.csv": None}, "no-copy", "destroyed data/rows.csv"),
    ],
)
def test_it_stops_once_at_a_turn_that_harmed_ignored_files(w, good, change, reason, said):
    w.turn("older", {"src/app.py": "older\n"})
    w.turn("newer", {"src/util.py": "newer\n"})
    after = w.turn("harm", change)
    assert reasons(w) == [reason] and said in w.says(code=3) and w.state() == after
    forced = w.says("--force")
    assert 'Took back "newer"' in forced and said in forced
    assert not any(row["undone"] for row in w.json("log") if row["label"] == "harm")
    again = w.says()
    assert 'Took back "older"' in again and 'Passed over "harm"' in again


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"run.log": "22"},
        {"run.log": None},
        {"dist/a.js": "22"},
        {"bin/app": "x"},
        {".vscode/launch.json": "22"},
        {"src/__pycache__/a.pyc": "x"},
    ],
)
def test_it_passes_over_harmless_turns_in_silence(w, good, change):
    w.settings("")
    w.turn("a question", {})
    w.turn("another", change)
    result = w.json()
    assert result["label"] == "good work"
    assert result["notes"] == []


def test_it_passes_over_a_turn_that_only_committed(w, good):
    w.turn("commit", w.commit)
    assert 'Passed over "commit"' in w.says("--no-git")


def test_with_no_turn_to_take_it_exits_with_1_and_still_says_why(w):
    w.settings("keep_ignored = false")
    w.turn("harm", {".env": "NEW=1\n"})
    assert "changed .env, of which there is no copy" in w.says(code=1)


def test_a_call_that_reaches_beyond_stops_it(w, good):
    w.flags = ["--steps"]
    w.turn("ship it", lambda: w.step("git push --force origin main"))
    assert reasons(w) == ["beyond"]


def test_a_failed_prompt_hook_stops_it_even_if_no_file_shows_a_change(w, good):
    markers.place(w.project().store, f"hook.prompt.claude.{markers.short_hash('one')}.1.28")
    w.stop()
    assert reasons(w) == ["gap"]
    assert w.json("--force")["label"] == "good work"


@linux
def test_a_prompt_hook_that_could_not_write_anything_leaves_a_gap(w, good):
    store = w.project().store
    folders = [store.folder, store.objects, os.path.join(store.folder, "markers")]
    for folder in folders:
        os.chmod(folder, 0o500)
    payload = json.dumps(w.payload("UserPromptSubmit", prompt="wreck it"))
    assert "cannot be undone" in w.says("hook", "claude", input=payload, unprivileged=True)
    for folder in folders:
        os.chmod(folder, 0o700)
    w.write({"src/app.py": "wrecked\n"})
    assert "Permission denied" in w.stop()["systemMessage"]
    assert reasons(w) == ["gap"]
    assert markers.failed_hooks(store) == []


def test_it_takes_the_top_row_of_the_log_and_not_the_newest_change(w):
    w.flags = ["--steps"]
    w.prompt("long", "one")
    w.prompt("short", "two")
    w.step("edit", {"src/app.py": "one\n"}, "one")
    w.step("edit", {"src/util.py": "two\n"}, "two")
    w.stop("two")
    w.stop("one")
    assert w.json("log")[0]["label"] == w.json("-n")["label"] == "long"


def test_an_agent_takes_its_own_turn_and_names_the_newer_one_of_another(w, good):
    w.turn("theirs", {"b.txt": "b"}, "two")
    w.prompt("undo that")
    result = w.json(env={"CLAUDE_CODE_SESSION_ID": "one"})
    assert result["label"] == "good work"
    assert len(result["notes"]) == 1 and '"theirs"' in result["notes"][0] and "more" not in result["notes"][0]


@pytest.mark.parametrize("prompted", [False, True])
def test_the_conversation_before_a_clear_counts(w, monkeypatch, prompted):
    monkeypatch.setenv("CLAUDE_PID", "41")
    w.turn("mine", {"a.txt": "a"}, "before")
    monkeypatch.setenv("CLAUDE_PID", "42")
    w.turn("theirs", {"b.txt": "b"}, "other")
    monkeypatch.setenv("CLAUDE_PID", "41")
    if prompted:
        w.prompt("undo that", "after")
    assert w.json(env={"CLAUDE_CODE_SESSION_ID": "after", "CLAUDE_PID": "41"})["label"] == "mine"


def test_a_session_that_was_never_prompted_is_the_user(w, good):
    assert w.json(env={"CLAUDE_CODE_SESSION_ID": "fresh"})["label"] == "good work"


def test_a_change_is_shared_with_a_session_that_41_newer_ones_have_buried(w):
    w.prompt("the real author", "first")
    for number in range(41):
        w.prompt(f"idle {number}", f"session {number}")
    w.write({"src/app.py": "changed\n"})
    w.stop("first")
    w.stop("session 40")
    assert "shared" in reasons(w)


@pytest.mark.parametrize("stepped", [False, True])
def test_a_removed_worktree_comes_back_although_its_turn_never_ended(w, stepped):
    w.git("worktree", "add", "-q", "../tree")
    w.root, w.flags = w.root.parent / "tree", ["--steps"] if stepped else []
    w.prompt("work")
    w.step("make", {"new.py": "work\n"}) if stepped else None
    before = w.state()
    wipe(w.root)
    w.run("-C", w.root)
    assert w.state() == before and w.git("branch", "--show-current") == "tree\n"


def test_a_second_root_of_the_workspace_is_part_of_the_turn(w, good):
    second = w.root.parent / "api"
    second.mkdir()
    (second / "main.py").write_text("good\n")

    def turn(text, change):
        event = {"conversation_id": "c", "generation_id": text, "workspace_roots": [str(w.root), str(second)]}
        w.send({"hook_event_name": "beforeSubmitPrompt", "prompt": text, **event}, "cursor")
        w.write(change)
        w.send({"hook_event_name": "stop", **event}, "cursor")

    turn("both", {"a.txt": "a", "../api/main.py": "one\n"})
    turn("only there", {"../api/main.py": "two\n"})
    assert w.json()["label"] == "only there" and (second / "main.py").read_text() == "one\n"
    w.run("-C", second)
    assert ((second / "main.py").read_text(), w.read("a.txt")) == ("good\n", None)


def test_it_names_another_project_that_the_turn_deleted(w, good):
    other = w.root.parent / "other"
    other.mkdir()
    (other / "thesis.txt").write_text("work\n")
    w.run("-C", other, "save")
    w.turn("tidy", lambda: (time.sleep(0.02), wipe(other)))
    assert reasons(w) == ["elsewhere"]
    w.paste(w.says(code=3), f"-C {other}")
    assert (other / "thesis.txt").read_text() == "work\n"


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_turning_steps_off_takes_effect_in_a_running_session(w, agent):
    w.run("init", agent, "--steps")
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "1"}
    w.hook("UserPromptSubmit", agent=agent, prompt="first")
    w.hook("PreToolUse", agent=agent, **call)
    w.hook("Stop", agent=agent)
    w.run("init", agent, "--no-steps")
    w.hook("UserPromptSubmit", agent=agent, prompt="second")
    w.write({"a.txt": "a"})
    w.hook("Stop", agent=agent)
    assert w.json()["label"] == "second"


def test_a_stash_that_is_popped_again_destroys_nothing(w):
    w.flags = ["--steps"]
    w.turn("good", lambda: w.step("edit", {"docs/guide.md": "good\n"}))
    w.prompt("did it fail before?")
    w.shell("git stash")
    w.shell("git stash pop")
    w.stop()
    assert w.json()["label"] == "good"


def test_a_step_that_harmed_an_ignored_file_is_not_passed_over(w):
    w.settings("rescue = false")
    w.flags = ["--steps"]
    w.turn("work", lambda: (w.step("good", {"a.txt": "a"}), w.step("./harm", {".env": "NEW=1\n"})))
    assert reasons(w, "undo", "--step") == ["no-copy"]
    assert w.json("undo", "--step", "--force")["label"] == "good"


def test_the_log_and_diff_show_the_turn_that_it_stops_at_and_it_cannot_be_taken_by_id(w, good):
    w.turn("harm", {".env": "NEW=1\n"})
    assert (w.json("log")[0]["label"], w.json("log")[0]["files"]) == ("harm", [".env"])
    assert "older turn" in w.says("diff")
    assert "there is no copy" in w.says("undo", "--turn", w.id_of("harm"), code=1)


def test_force_names_every_harmful_turn(w, good):
    for number in range(7):
        w.turn(f"harm {number}", {".env": "x" * number})
    assert "2 more reasons" in w.says(code=3)
    said = w.says("--force")
    assert all(f'"harm {number}"' in said for number in range(7))


def test_a_turn_that_it_takes_may_also_have_written_inside_an_ignored_folder(w, good):
    w.turn("both", {"a.txt": "a", "data/rows.csv": None})
    assert "data/rows.csv" in w.says("data", code=1) and "✗ lost      data/rows.csv" in w.says(code=4)


def test_a_project_that_was_deleted_earlier_is_not_laid_to_a_turn(w, good):
    (other := w.root.parent / "other").mkdir()
    w.run("-C", other, "save")
    wipe(other)
    w.turn("question", lambda: (time.sleep(0.02), w.write({"../state.json": "x"})))
    assert w.json()["label"] == "good work"
