"""Whose change it is, row by row of the table in docs/undo.md, and one turn in several work trees."""

import json
import os
import time
from datetime import UTC, datetime

import pytest
from faults import with_fault
from world import LINES, World, posix, state, wipe

from takeback.browse.read import Reader
from takeback.recording import formatters

pytestmark = posix


@pytest.fixture
def s(w):
    w.flags = ["--steps", "--rescue"]
    return w


def test_an_edit_owns_its_path_and_a_read_owns_nothing(s):
    s.prompt("work")
    s.edit_call({"new/deep/a.txt": "a"}, meanwhile={"one.txt": "mine", "new/mine.txt": "mine"})
    s.step("grep -r line src", {"two.txt": "mine"})
    s.stop()
    said = s.says()
    assert "Left as yours: new/mine.txt, one.txt and two.txt" in said and not (s.root / "new/deep").exists()
    s.paste(said, "--everything")
    assert not any((s.root / name).exists() for name in ("one.txt", "two.txt", "new"))


def test_a_scan_by_another_session_during_an_edit_does_not_change_that(s):
    s.prompt("work")
    call = {"tool_name": "Write", "tool_input": {"file_path": str(s.root / "a.txt")}, "tool_use_id": "1"}
    s.hook("PreToolUse", **call)
    s.write({"a.txt": "a", "mine.txt": "mine"})
    s.run("save")
    s.hook("PostToolUse", **call)
    s.stop()
    s.run()
    assert (s.read("a.txt"), s.read("mine.txt")) == (None, "mine")


def test_edits_and_reads_look_at_no_other_folder_and_the_next_scan_reads_only_what_changed(s, monkeypatch):
    time.sleep(0.05)
    s.prompt("work")
    opened, real = [], os.open
    with monkeypatch.context() as patch:
        patch.setattr(
            os, "open", lambda path, *rest, **more: opened.append(str(path)) or real(path, *rest, **more)
        )
        patch.setattr("takeback.snapshot.scouting.changed_folders", lambda *_: 1 / 0)
        s.edit_call({"src/app.py": "new\n"})
        s.step("cat src/app.py")
    with monkeypatch.context() as patch:
        patch.setattr(
            os, "open", lambda path, *rest, **more: opened.append(str(path)) or real(path, *rest, **more)
        )
        assert s.stop() == {}
    assert not s.json("status", code=None)["last_failure"]
    assert {
        name for name in ("app.py", "util.py", "guide.md") if any(one.endswith(name) for one in opened)
    } == {"app.py"}


def test_an_edit_copies_nothing_that_the_turn_has_only_just_stopped_ignoring(s):
    s.turn("work", lambda: (s.edit_call({".gitignore": ""}), s.edit_call({"dist/key": "not-to-be-kept"})))
    assert "not-to-be-kept" not in s.in_history()


@pytest.mark.parametrize("then", ["the stop", "another edit", "a shell call"])
@pytest.mark.parametrize("in_time", [True, False])
def test_a_formatter_belongs_to_the_call_before_it(s, monkeypatch, then, in_time):
    monkeypatch.setattr(formatters, "FORMATTER", 60 if in_time else 0)
    s.prompt("work")
    s.edit_call({"src/app.py": LINES.replace("line 1\n", "x=1\n")})
    time.sleep(0.02)
    s.edit("src/app.py", 30, "formatted")
    s.write({"mine.txt": "mine"})
    if then != "the stop":
        s.edit_call({"b.txt": "b"}) if then == "another edit" else s.shell("touch b.txt")
    s.stop()
    s.run()
    assert ("formatted" in s.read("src/app.py"), s.read("mine.txt")) == (not in_time, "mine")


def test_with_call_hooks_that_never_fired_the_whole_turn_is_the_agents(s):
    s.turn("work", {"a.txt": "a"})
    assert s.json("log")[0]["agent"] == "claude"
    s.turn("read", lambda: (s.hook("PreToolUse", tool_name="Read", tool_use_id="1"), s.write({"b.txt": "b"})))
    s.turn("question", {"c.txt": "c"})
    assert [row["agent"] for row in s.json("log")] == ["you", "you", "claude"]


def interrupt(path, agent="claude", **more):
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    text = [{"type": "text", "text": "[Request interrupted by user]"}]
    row = {"type": "user", "message": {"role": "user", "content": text}}
    if agent == "codex":
        row = {"type": "event_msg", "payload": {"type": "turn_aborted"}}
    with open(path, "a") as file:
        file.write(json.dumps(row | {"timestamp": now} | more) + "\n")
    time.sleep(0.35)


@pytest.mark.parametrize("stepped", [False, True])
@pytest.mark.parametrize("then", ["undo", "a prompt", "a save"])
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_what_changes_after_an_interrupt_is_yours(w, stepped, then, agent):
    w.write({"lib/old.py": "old"})
    w.prompt("work", transcript_path=str(transcript := w.home / "one.jsonl"))
    if stepped:
        w.hook("PreToolUse", tool_name="Bash", tool_input={"command": "./rewrite"}, tool_use_id="1")
    w.write({"src/app.py": None, "new/a.txt": "a"})
    interrupt(transcript, agent)
    w.write({"src/mine.py": "mine", "new/mine.txt": "mine", "lib/old.py": None})
    if then != "undo":
        w.turn("question", {}) if then == "a prompt" else w.run("save")
    assert "Left as yours" in w.says()
    assert [w.read(name) for name in ("src/app.py", "new/a.txt")] == [LINES, None]
    assert [w.read(name) for name in ("src/mine.py", "new/mine.txt", "lib/old.py")] == ["mine", "mine", None]


@pytest.mark.parametrize("kind", ["an older turn's", "a subagent's", "quoted", "garbage", "a folder"])
def test_any_other_transcript_only_costs_that_evidence(w, kind):
    transcript = w.home / "one.jsonl"
    interrupt(transcript) if kind == "an older turn's" else None
    w.prompt("work", transcript_path=str(transcript))
    if kind == "a subagent's":
        interrupt(transcript, isSidechain=True)
    elif kind == "quoted":
        interrupt(
            transcript,
            message={"content": [{"type": "tool_result", "content": "[Request interrupted by user]"}]},
        )
    elif kind == "garbage":
        transcript.write_bytes(b'\xff[Request interrupted by user\n[1]\n{"type": "user"}\n')
    elif kind == "a folder":
        transcript.mkdir()
    w.write({"a.txt": "a"})
    w.run()
    assert w.read("a.txt") is None


def test_a_terminal_is_asked_while_the_agent_is_at_work_but_not_after_an_interrupt(s):
    s.prompt("work", transcript_path=str(transcript := s.home / "one.jsonl"))
    s.shell("touch a.txt")
    code, screen = s.in_terminal(keys=b"n\n")
    assert code == 3 and "still be at work" in screen
    interrupt(transcript)
    assert s.in_terminal()[0] == 0


def test_undo_says_when_a_background_command_may_have_written_what_it_leaves(s):
    s.turn("start the server", lambda: s.step("npm run dev &", {"a.txt": "a"}))
    s.prompt("work")
    s.shell("touch b.txt")
    s.write({"generated.ts": "x"})
    s.stop(background_tasks=[{"type": "shell", "id": "1"}])
    assert "background command" in s.says()


def test_a_first_init_turns_steps_and_rescue_on_and_a_later_one_keeps_what_is_there(w):
    assert "with steps" in w.says("init", "claude")
    w.run("init", "claude", "--no-steps")
    assert "Without steps" in w.says("init", "claude")
    w.run("init", "claude", "--steps")
    assert "Rescue copies of ignored" in w.says("init", "claude")
    w.run("init", "claude", "--no-rescue")
    assert "Rescue copies are declined" in w.says("init", "claude")
    assert w.json("init", "claude", "--rescue")["agents"][0]["rescue"]
    assert w.in_terminal("init", "claude")[0] == 0, "it asks nothing"


@pytest.fixture
def two(s):
    s.write({"../api/main.py": LINES, "../api/.gitignore": ".env\n", "../api/.env": "KEY=1\n"})
    s.git("init", "-q", "../api")
    return s


@pytest.mark.parametrize(
    ("command", "from_there"),
    [
        ("cd ../api && sh -c 'echo bad | tee $(ls) new.py'", False),
        ("git -C ../api clean -qfdx", True),
        ("sed -i s/line/bad/ ../api/main.py; rm ../api/.env", True),
        ("rm -rf ../api", False),
    ],
)
def test_one_undo_and_one_redo_reach_every_work_tree_of_a_turn(two, command, from_there):
    before = state(two.root.parent)
    two.turn("both", lambda: (two.shell("echo new > docs/guide.md"), two.shell(command)))
    after, there = state(two.root.parent), ["-C", two.root.parent / "api"] * from_there
    assert "/api/" in two.says("-n") and state(two.root.parent) == after
    for arguments, expected in ((there, before), (["redo"], after), ([], before), ([*there, "redo"], after)):
        two.run(*arguments)
        assert state(two.root.parent) == expected


def test_a_clash_in_one_work_tree_stops_all_and_your_edits_there_stay(two):
    two.prompt("both")
    two.edit_call({"a.txt": "a"})
    two.edit_call({"../api/main.py": LINES.replace("line 1\n", "agent\n")})
    two.stop()
    two.edit("../api/main.py", 1, "mine")
    (asked,) = two.json(code=3)["decisions"]
    assert (asked["reason"], asked["paths"], two.read("a.txt")) == (
        "clash",
        [f"{two.root.parent}/api/main.py"],
        "a",
    )
    two.edit("../api/main.py", 1, "agent")
    two.edit("../api/main.py", 30, "mine")
    two.run()
    assert (two.read("../api/main.py"), two.read("a.txt")) == (LINES.replace("line 30", "mine"), None)


@pytest.mark.parametrize("tree", ["a subagent's worktree", "an ignored repository"])
def test_a_turn_that_changed_only_another_tree_is_the_one_to_take(s, tree):
    s.write({".gitignore": "inner/\n"})
    s.git("worktree", "add", "-q", "inner") if "worktree" in tree else s.git("init", "-q", "inner")
    s.write({"inner/wip.py": "wip"})
    s.turn("good", lambda: s.shell("touch a.txt"))
    before = s.state()
    os.environ["CLAUDE_PROJECT_DIR"] = str(s.root)
    s.turn("there", lambda: s.shell("sh -c 'rm w*'", cwd=str(s.root / "inner"), agent_id="sub"))
    assert "also in" in s.says("log").splitlines()[0]
    assert s.json()["label"] == "there" and s.state() == before and s.json("log")[0]["undone"]
    assert s.json()["label"] == "good"


def test_a_tree_that_was_changed_and_then_removed_comes_back_with_the_way_to_its_earlier_state(two):
    two.turn("work", lambda: (two.shell("echo bad > ../api/main.py"), two.shell("rm -rf ../api")))
    two.paste(two.says(), "--force")
    assert two.read("../api/main.py") == LINES and two.git("-C", "../api", "status")


def test_what_an_interrupted_call_named_is_its_own_whatever_the_folders_time(s):
    s.prompt("work", transcript_path=str(transcript := s.home / "one.jsonl"))
    s.hook("PreToolUse", tool_name="Bash", tool_input={"command": "rm -r src; ./slow"}, tool_use_id="1")
    s.write({"src": None})
    interrupt(transcript)
    s.write({".swap": "x"})
    s.write({".swap": None})
    s.run()
    assert s.read("src/app.py") == LINES


def test_one_step_in_another_tree_comes_back(two):
    two.turn("work", lambda: (two.shell("touch a.txt"), two.shell("rm ../api/main.py")))
    two.run("undo", "--step")
    assert (two.read("../api/main.py"), two.read("a.txt")) == (LINES, "")


@pytest.mark.sweep
def test_a_restore_in_two_trees_that_is_killed_at_any_write_is_finished_by_the_next(tmp_path):
    number = 0
    while True:
        w = World(tmp_path / str(number := number + 1))
        w.flags = ["--steps"]
        w.write({"../api/main.py": "wip"})
        w.git("init", "-q", "../api")
        w.turn("good", lambda: w.shell("touch good.txt"))  # noqa: B023
        before = state(w.root.parent)
        w.turn("both", lambda: w.shell("rm docs/guide.md ../api/main.py"))  # noqa: B023
        reached = with_fault(number, "death", w.restore)
        if state(w.root.parent) != before or Reader(w.project()).history.unfinished():
            assert w.restore().finished
        assert state(w.root.parent) == before
        wipe(w.base)
        if not reached:
            break
    assert number > 20


def test_a_commit_after_an_interrupt_is_yours(w):
    w.prompt("work", transcript_path=str(transcript := w.home / "one.jsonl"))
    w.write({"a.txt": "agent"})
    w.git("tag", "agents")
    interrupt(transcript)
    w.git("commit", "--allow-empty", "-m", "mine")
    w.run("--git")
    assert (w.read("a.txt"), w.git("tag"), w.git("log", "-1", "--format=%s")) == (None, "", "mine\n")


@pytest.mark.parametrize(
    "command",
    [
        "pytest -q && git add -A && git commit -qm work",
        "sed -i s/a/b/ made.txt && pytest docs/guide.md",
        ".venv/bin/python -m pip install requests",
        "npm install left-pad",
    ],
)
def test_what_you_save_during_a_command_of_known_programs_is_yours(s, command):
    s.prompt("work")
    s.edit_call({"made.txt": "a"})
    s.step(command, {"docs/guide.md": "mine", "new.md": "mine"})
    s.stop()
    assert "Left as yours: docs/guide.md and new.md" in s.says()
    assert [s.read(name) for name in ("made.txt", "docs/guide.md", "new.md")] == [None, "mine", "mine"]


def test_an_install_owns_manifests_and_a_local_one_all(s):
    s.turn("add", lambda: s.step("pnpm add left-pad", {"src/package.json": "{}", "pnpm-lock.yaml": ""}))
    s.turn("local", lambda: s.step("pip install .", {"build/lib/a.py": ""}))
    assert [row["files"] for row in s.json("log")] == [
        ["build/lib/a.py"],
        ["pnpm-lock.yaml", "src/package.json"],
    ]


@pytest.mark.parametrize(
    "hook", [{".git/hooks/pre-commit": ""}, {".git/config": "[core]\nhooksPath = .husky"}]
)
def test_a_commit_with_hooks_may_have_formatted_any_file(s, hook):
    s.write(hook)
    s.turn("commit", lambda: s.step("git commit -am work", {"docs/guide.md": "formatted"}))
    s.run()
    assert s.read("docs/guide.md") == "guide\n"
