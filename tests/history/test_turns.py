"""Which changes belong to a turn, and what an undo therefore takes."""

import json
import os
import time

import pytest
from world import DATA, LINES, linux

from takeback.browse.read import Reader


def labels(w, *flags):
    return [(row["agent"], row["label"]) for row in w.json("log", *flags)]


def reasons(w, *arguments, **options):
    before = w.state()
    found = [one["reason"] for one in w.json(*arguments, code=3, **options)["decisions"]]
    assert w.state() == before
    return found


def captured(w, name, **fields):
    text = (DATA / "payloads" / f"{name}.json").read_text()
    return json.loads(text.replace("/home/user/project", w.root.as_posix())) | fields


def test_undo_merges_around_later_edits_in_any_encoding(w):
    w.write({"old.txt": b"caf\xe9\r\n" + LINES.encode()})
    w.turn("edit", {"old.txt": b"AGENT \xff\r\n" + LINES.encode()})
    w.write({"old.txt": b"AGENT \xff\r\n" + LINES.encode() + b"mine \xe8"})
    assert "old.txt  (your later edits kept)" in w.says()
    assert (w.root / "old.txt").read_bytes() == b"caf\xe9\r\n" + LINES.encode() + b"mine \xe8"


def test_undo_follows_a_file_that_you_renamed(w):
    w.turn("edit", lambda: w.edit("src/app.py", 3, "AGENT"))
    (w.root / "src/app.py").rename(w.root / "src/main.py")
    w.edit("src/main.py", 30, "MINE")
    w.run()
    assert w.read("src/main.py") == LINES.replace("line 30\n", "MINE\n") and w.read("src/app.py") is None


def test_your_edit_goes_back_with_a_file_that_the_turn_renamed(w):
    w.turn("rename", {"src/app.py": None, "lib/main.py": LINES.replace("line 3\n", "AGENT\n")})
    w.edit("lib/main.py", 30, "MINE")
    edited = w.state()
    w.run()
    assert w.read("src/app.py") == LINES.replace("line 30\n", "MINE\n") and "lib" not in w.state()
    w.run("redo")
    assert w.state() == edited


@pytest.mark.parametrize(
    ("agent", "mine"),
    [
        ({"new.txt": "agent\n"}, {"new.txt": "agent\nmine\n"}),
        ({"docs/guide.md": None}, {"docs/guide.md": "rewritten\n"}),
        ({"docs/guide.md": "agent\n"}, {"docs/guide.md": None}),
        ({"docs/guide.md": b"\0agent"}, {"docs/guide.md": b"\0mine"}),
        ({"docs/guide.md": None}, {"docs/guide.md/inner": "mine\n"}),
    ],
)
def test_a_clash_stops_and_force_can_be_redone(w, agent, mine):
    before = w.state()
    w.turn("edit", agent | {"src/util.py": None})
    w.write(mine)
    clashing = w.state()
    assert reasons(w) == reasons(w, "-n") == ["clash"]
    w.run("--force")
    assert w.state() == before
    w.run("redo")
    assert w.state() == clashing


def test_a_folder_that_the_turn_made_stays_for_your_file_in_it(w):
    w.turn("scaffold", {"new/theirs.txt": "a"})
    w.write({"new/mine.txt": "b"})
    w.run()
    assert os.listdir(w.root / "new") == ["mine.txt"]


def test_naming_the_only_file_takes_its_folder_too_and_then_goes_further(w):
    before = w.state()
    first = w.turn("first", {"a.txt": "a"})
    w.turn("second", {"new/deep/b.txt": "b"})
    w.run("new/deep/b.txt")
    assert w.state() == first
    w.run()
    assert w.state() == before


def test_a_turn_that_you_reverted_by_hand_does_not_lead_to_an_older_one(w):
    first = w.turn("first", {"a.txt": "a"})
    w.turn("second", {"b.txt": "b"})
    w.write({"b.txt": None})
    assert "No file needs to change" in w.says()
    assert w.state() == first


def test_a_turn_that_only_ran_the_tests_is_passed_over(w):
    w.turn("edit", {"a.txt": "a"})
    w.turn("test", {".pytest_cache/.gitignore": "*\n", "src/__pycache__/app.pyc": "x", "run.log": "x"})
    assert w.json()["label"] == "edit"


def test_log_shows_you_rows_undone_marks_and_one_paths_history(w):
    w.turn("first", {"a.txt": "1"})
    w.write({"docs/guide.md": "mine"})
    w.turn("question", {})
    w.turn("second", {"a.txt": "2", "b.txt": "2"})
    w.run("b.txt")
    assert labels(w) == [("claude", "second"), ("you", "edits outside a turn"), ("claude", "first")]
    assert "partly undone" in w.says("log", "1") and ("claude", "question") in labels(w, "--all")
    w.run()
    assert [row["undone"] for row in w.json("ls", "a.txt")] == [True, False]
    w.run("undo", "--turn", w.id_of("edits outside a turn"))
    assert w.read("docs/guide.md") == "guide\n" and w.read("a.txt") == "1"


def test_an_id_is_the_state_after_a_turn_and_its_caret_the_state_before(w):
    w.write({"a.txt": "0"})
    w.prompt("edit", prompt_id="p")
    w.write({"a.txt": "1"})
    w.prompt("and more", prompt_id="p")
    w.write({"a.txt": "2"})
    turn = w.id_of("edit")  # it has this id before its end hook, and keeps it
    w.stop(prompt_id="p")
    assert [w.run("show", name, "a.txt").stdout for name in (turn, f"{turn}^", turn[:6].upper() + "+")] == [
        "2",
        "0",
        "2",
    ]


def test_to_puts_the_turns_in_effect_back_as_they_were(w):
    before = w.state()
    w.turn("a", {"a.txt": "a"})
    second = w.turn("b", {"b.txt": "b"})
    w.run()
    third = w.turn("c", {"c.txt": "c"})
    w.run("to", w.id_of("b"))
    assert w.state() == second
    assert [(row["label"], row["undone"]) for row in w.json("log") if row["kind"] == "turn"] == [
        ("c", True),
        ("b", False),
        ("a", False),
    ]
    w.run("redo")
    assert w.state() == third
    w.run()
    w.run()
    assert w.state() == before


def test_history_far_back_is_found(w):
    before = w.state()
    w.turn("old", {"old.txt": "x"})
    for number in range(60):
        w.turn(f"question {number}", {})
    assert labels(w) == [("claude", "old")]
    w.run()
    assert w.state() == before


def test_a_queued_prompt_becomes_a_turn_of_its_own(w):
    w.prompt("first", prompt_id="p1")
    w.write({"a.txt": "a"})
    w.prompt("queued", prompt_id="p1")
    w.stop(prompt_id="p1")
    first = w.state()
    w.write({"b.txt": "b"})
    w.stop(prompt_id="p2")
    w.write({"mine.txt": "mine"})
    w.stop(prompt_id="p3")  # the user typed `!ls`
    assert w.json()["label"] == "queued"
    assert w.state().keys() == first.keys() | {"mine.txt"}


def test_a_background_subagent_keeps_its_turn_open_until_its_report(w):
    before = w.state()
    stop = captured(w, "claude-code/Stop-background-task")
    w.send(
        captured(
            w, "claude-code/UserPromptSubmit", session_id=stop["session_id"], prompt_id=stop["prompt_id"]
        )
    )
    w.write({"a.txt": "a"})
    w.send(stop | {"background_tasks": [stop["background_tasks"][0] | {"type": "subagent"}]})
    w.write({"b.txt": "b"})
    report = captured(w, "claude-code/UserPromptSubmit-task-notification")
    w.send(report)
    w.write({"c.txt": "c"})
    w.send(stop | {"background_tasks": [], "prompt_id": report["prompt_id"]})
    assert labels(w) == [("claude", "Add a greeting file")]
    w.run()
    assert w.state() == before


def test_a_background_shell_does_not_keep_it_open(w):
    stop = captured(w, "claude-code/Stop-background-task")
    w.prompt("serve", stop["session_id"])
    w.write({"a.txt": "a"})
    w.send(stop)
    w.write({"mine.txt": "mine"})
    w.run()
    assert (w.read("a.txt"), w.read("mine.txt")) == (None, "mine")


def test_a_prompt_during_a_background_subagent_shares_its_span(w):
    running = [{"id": "t1", "type": "subagent", "status": "running"}]
    w.prompt("delegate")
    w.stop(background_tasks=running)
    w.prompt("meanwhile")
    w.write({"a.txt": "a"})
    w.stop(background_tasks=running)
    assert reasons(w) == ["shared"]


def test_another_agents_turn_shares_its_span_with_a_background_subagent(w):
    w.prompt("delegate")
    w.stop(background_tasks=[{"id": "t1", "type": "subagent", "status": "running"}])
    w.turn("meanwhile", {"a.txt": "a"}, session="two")
    assert reasons(w) == ["shared"]


@pytest.mark.parametrize("end", ["codex/Stop", "codex/Interrupt"])
def test_a_codex_subagents_prompt_joins_the_turn(w, end):
    before, prompt = w.state(), captured(w, "codex/UserPromptSubmit")
    w.send(prompt, "codex")
    w.write({"a.txt": "a"})
    w.send(captured(w, "codex/UserPromptSubmit-subagent"), "codex")
    w.write({"b.txt": "b"})
    w.send(captured(w, end, session_id=prompt["session_id"], turn_id=prompt["turn_id"]), "codex")
    w.write({"mine.txt": "mine"})
    assert w.json()["label"] == "Add a greeting file"
    assert w.state().keys() == before.keys() | {"mine.txt"}


def test_an_end_hook_that_comes_after_your_undo_gives_the_rest_to_the_turn(w):
    before = w.state()
    w.prompt("work")
    w.write({"a.txt": "a"})
    w.run()
    w.write({"b.txt": "b"})
    w.stop()
    w.run()
    assert w.state() == before


def test_your_save_ends_an_interrupted_turn(w):
    w.prompt("interrupted")
    w.write({"a.txt": "a"})
    w.run("save", "mine")
    w.write({"b.txt": "b"})
    w.prompt("next")
    w.run()
    assert (w.read("a.txt"), w.read("b.txt")) == (None, "b")


def test_a_turn_that_still_runs_shares_another_agents_span(w):
    transcript = w.base / "one.jsonl"
    transcript.write_text("")
    w.prompt("long job", transcript_path=str(transcript))
    w.turn("quick fix", {"b.txt": "b"}, session="two")
    os.utime(transcript, (time.time() + 1,) * 2)
    assert reasons(w) == ["shared"]
    os.utime(transcript, (time.time() - 60,) * 2)
    assert w.json()["label"] == "quick fix"


def test_edits_long_after_an_interrupted_turn_need_a_decision(w):
    transcript = w.base / "one.jsonl"
    transcript.write_text("")
    w.prompt("interrupted", transcript_path=str(transcript))
    w.write({"a.txt": "a"})
    for path in (transcript, w.root / "a.txt"):
        os.utime(path, (time.time() - 7200,) * 2)
    assert w.json("-n")["decisions"] == []
    w.write({"mine.txt": "mine"})
    assert reasons(w) == ["stale"]
    w.run("a.txt")
    assert (w.read("a.txt"), w.read("mine.txt")) == (None, "mine")


def test_changes_long_after_the_last_hook_need_a_decision_once(w, monkeypatch):
    now = time.time()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now - 7200)
        w.turn("first", {"a.txt": "a"})
        w.turn("second", {"b.txt": "b"})
    w.write({"src": None})  # an agent whose hooks have stopped, for all that we know
    assert reasons(w) == ["stale"]
    w.run("--force")
    w.run()
    assert w.read("a.txt") is None


def test_an_agent_with_no_turn_of_its_own_must_ask(w):
    w.turn("theirs", {"a.txt": "a"})
    w.prompt("go back", "two")
    assert reasons(w, env={"CODEX_SESSION_ID": "two"}) == ["not-your-turn"]


def test_git_states_that_need_a_decision(w):
    w.git("branch", "older")
    w.turn("own branch", lambda: (w.git("switch", "-qc", "feature"), w.write({"a.txt": "a"})))
    assert w.json("-n")["decisions"] == []
    (w.root / ".git/MERGE_HEAD").write_text("x")
    assert reasons(w) == ["git-operation"]
    (w.root / ".git/MERGE_HEAD").unlink()
    w.turn("other branch", lambda: (w.git("switch", "-q", "older"), w.write({"b.txt": "b"})))
    assert reasons(w, "--no-git") == ["branch"]


def test_notes_on_commits_and_lock_files(w):
    w.turn(
        "upgrade", lambda: (w.write({"web/package-lock.json": "{}"}), w.commit(), w.git("pack-refs", "--all"))
    )
    said = w.says()
    assert w.git("rev-parse", "--short=7", "HEAD").strip() in said and "Reinstall" in said


def test_only_the_affected_session_is_told_and_not_after_a_redo(w):
    w.turn("other", {"b.txt": "b"}, session="two")
    w.turn("mine", {"a.txt": "a"})
    w.run()
    w.run("redo")
    assert w.prompt("one") == w.stop() == {}
    w.run()
    assert w.prompt("two", "two") == {}
    assert "a.txt" in w.prompt("three")["hookSpecificOutput"]["additionalContext"]


def test_an_event_that_arrives_twice_is_recorded_once(w):
    for _ in range(2):
        w.prompt("edit", prompt_id="p")
    w.write({"a.txt": "a"})
    for _ in range(2):
        w.stop(prompt_id="p")
    store = w.project().store
    assert len(list(store.walk(store.tip()))) == 2


@pytest.mark.parametrize(
    ("prompt", "label"),
    [
        (
            "<ide_opened_file>The user opened a.py</ide_opened_file>\n"
            "<system-reminder>x</system-reminder>fix it",
            "fix it",
        ),
        (
            "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nfix it",
            "fix it",
        ),
        ("<div>centre me</div> please", "<div>centre me</div> please"),
    ],
)
def test_a_label_is_the_users_own_words(w, prompt, label):
    w.turn(prompt, {"a.txt": "a"})
    assert labels(w) == [("claude", label)]


def test_with_steps_edits_between_calls_are_yours_and_are_named(w, monkeypatch):
    monkeypatch.setattr("takeback.recording.formatters.FORMATTER", 0)
    w.flags = ["--steps"]
    w.prompt("work")
    w.step("edit 3", {"src/app.py": LINES.replace("line 3\n", "A\n")})
    w.edit("src/app.py", 20, "MINE")
    w.step("edit 38", {"src/app.py": w.read("src/app.py").replace("line 38\n", "B\n")})
    w.stop()
    w.run("undo", "--step", w.id_of("edit 3"))
    assert "B\n" in w.read("src/app.py") and "A\n" not in w.read("src/app.py")
    assert "Left as yours: src/app.py" in w.says()
    assert w.read("src/app.py") == LINES.replace("line 20\n", "MINE\n")
    w.run("to", w.id_of("edit 3"))
    assert w.read("src/app.py") == LINES.replace("line 3\n", "A\n")


def test_with_steps_an_interrupted_call_is_the_turns_and_a_chat_is_not(w):
    w.flags = ["--steps"]
    w.turn("look", lambda: w.step("ls"))
    w.turn("chat", {"mine.txt": "mine"})
    w.prompt("work")
    w.hook("PreToolUse", tool_name="Bash", tool_input={"command": "make"}, tool_use_id="1")
    w.write({"src": None})
    w.run()
    w.run(code=1)
    assert w.read("src/app.py") == LINES and w.read("mine.txt") == "mine"


def test_a_listing_of_a_large_tree_skips_the_scan_only_when_no_turn_is_pending(w, monkeypatch):
    monkeypatch.setattr("takeback.snapshot.statcache.LARGE", 0)
    w.turn("done", {"a.txt": "a"})
    w.write({"mine.txt": "mine"})
    assert [row.kind for row in Reader(w.project(), listing=True).log(9)] == ["turn"]
    w.prompt("running")
    w.write({"b.txt": "b"})
    assert [row.files for row in Reader(w.project(), listing=True).log(9)] == [
        ["b.txt"],
        ["mine.txt"],
        ["a.txt"],
    ]


@linux
def test_undo_says_that_a_replaced_git_folder_is_not_back(w):
    w.git("clone", "-q", ".", "../origin")

    def start_afresh():
        w.write({".git": None, "src": None})
        (w.root.parent / "origin/.git").rename(w.root / ".git")

    w.turn("start afresh", start_afresh)
    said = w.says("--no-git")
    assert "replaced .git" in said and "takeback --git" in said
