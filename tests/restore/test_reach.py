"""A change is a call's only if it happened while the call ran, and the call can have made it."""

import json
import os
import time
from datetime import UTC, datetime

import pytest
from world import LINES, posix

from takeback.agents import base
from takeback.browse.read import Reader

pytestmark = posix


@pytest.fixture
def s(w, monkeypatch):
    """In a turn that has made `made.py`."""
    monkeypatch.setattr(base, "_MARGIN", 0.03)
    w.flags = ["--steps", "--rescue"]
    w.transcript = w.home / "one.jsonl"
    w.prompt("work", transcript_path=str(w.transcript))
    w.edit_call({"made.py": "made"})
    return w


def bash(command, call_id="call", **more):
    return {"tool_name": "Bash", "tool_input": {"command": command, **more}, "tool_use_id": call_id}


def undone(w, *names):
    w.stop()
    w.run()
    assert w.read("made.py") is None
    return [w.read(name) for name in names]


def after_a_dialog(w, dialog, work):
    w.hook("PreToolUse", **bash("./tool"))
    dialog()
    time.sleep(0.1)
    began = time.time()
    work()
    w.hook("PostToolUse", **bash("./tool"), duration_ms=(time.time() - began) * 1000)


def test_what_you_write_delete_or_commit_during_the_dialog_is_yours(s):
    def dialog():
        s.write({"new/mine.md": "mine", "docs/guide.md": None, "both.md": "mine"})
        s.git("tag", "mine")

    after_a_dialog(s, dialog, lambda: s.write({"new/its.md": "its", "src/app.py": None, "both.md": "its"}))
    s.stop()
    s.run("--git")
    found = [s.read(name) for name in ("new/mine.md", "docs/guide.md", "new/its.md", "src/app.py", "both.md")]
    assert (found, s.git("tag")) == (["mine", None, None, LINES, None], "mine\n")


def test_a_deletion_in_a_folder_that_changed_again_is_the_calls(s):
    after_a_dialog(s, lambda: s.write({"docs/guide.md": None}), lambda: s.write({"docs/its.md": "its"}))
    assert undone(s, "docs/guide.md") == ["guide\n"]


def test_old_times_on_what_the_call_copied_or_moved_do_not_make_it_yours(s):
    def work():
        s.spawn(["cp", "-p", "mine.md", "copy.md"])
        os.rename(s.root / "src", s.root / "lib")

    after_a_dialog(s, lambda: s.write({"mine.md": "mine", "src/app.py": "edited"}), work)
    assert undone(s, "mine.md", "copy.md", "lib/util.py", "lib/app.py") == ["mine", None, None, None]


def test_another_checkpoint_during_the_dialog_changes_nothing(s):
    def dialog():
        s.write({"mine.md": "mine"})
        s.turn("a question", {}, "two")

    after_a_dialog(s, dialog, lambda: s.write({"its.md": "its"}))
    s.stop()
    s.run("undo", "--turn", s.id_of("work"), "--force")
    assert [s.read("mine.md"), s.read("its.md")] == ["mine", None]


def test_a_late_hook_does_not_make_the_calls_work_yours(s):
    s.hook("PreToolUse", **bash("./tool"))
    row = {"type": "call-started", "toolUseId": "call", "timestamp": datetime.now(UTC).isoformat()}
    s.transcript.write_text(json.dumps(row) + "\n")
    s.write({"its.md": "its"})
    time.sleep(0.1)
    s.hook("PostToolUse", **bash("./tool"), duration_ms=1)
    assert undone(s, "its.md") == [None]


@pytest.mark.parametrize(("row_id", "left"), [("call", "mine"), ("another", None)])
def test_codex_tells_the_duration_in_its_transcript(s, row_id, left):
    call = {**bash("./tool"), "agent": "codex", "transcript_path": str(s.transcript)}
    s.hook("PreToolUse", **call)
    s.write({"mine.md": "mine"})
    time.sleep(0.1)
    ended = time.time() * 1000
    s.write({"its.md": "its"})
    item = {"id": row_id, "duration": {"secs": 0, "nanos": 46478}}
    row = {"payload": {"type": "item_completed", "item": item, "completed_at_ms": ended}}
    s.transcript.write_text(f'{{"item_completed": 1}}\n{json.dumps(row)}\n')
    s.hook("PostToolUse", **call)
    assert undone(s, "mine.md", "its.md") == [left, None]


@pytest.mark.parametrize("tool", ["Bash", "Write"])
def test_a_call_that_had_not_returned_by_claude_codes_stop_was_refused(s, tool):
    arguments = {"command": "git push"} if tool == "Bash" else {"file_path": str(s.root / "mine.md")}
    s.hook("PreToolUse", tool_name=tool, tool_input=arguments, tool_use_id="call")
    s.write({"mine.md": "mine"})
    s.step("./other")
    assert undone(s, "mine.md") == ["mine"]
    turn = next(span.turns[0] for span in Reader(s.project()).history.spans() if span.turns)
    assert [call.ran for call in turn.calls] == [True, False, True]


def test_the_transcript_tells_of_a_refusal_that_no_stop_follows(s):
    s.hook("PreToolUse", **bash("./tool"))
    s.write({"mine.md": "mine"})
    row = {"toolDenialBeforeRun": True, "message": {"content": [{"tool_use_id": "call"}]}}
    s.transcript.write_text(json.dumps(row) + "\n")
    s.run()
    assert [s.read("made.py"), s.read("mine.md")] == [None, "mine"]


@pytest.mark.parametrize("doubt", ["it started", "a subagent's", "an API error", "codex"])
def test_a_call_that_may_have_run_keeps_its_changes(s, doubt):
    s.hook("PreToolUse", **bash("./tool"), agent_id="sub" if doubt == "a subagent's" else "")
    s.write({"its.md": "its"})
    if doubt == "it started":
        s.transcript.write_text('{"type": "call-started", "toolUseId": "call"}\n')
    s.hook(
        "StopFailure" if doubt == "an API error" else "Stop", agent="codex" if doubt == "codex" else "claude"
    )
    s.run()
    assert s.read("its.md") is None


def test_a_known_command_owns_only_its_paths(s):
    its = {"a/b/c.py": "", "docs": None}
    s.step("mkdir -p a/b && touch a/b/c.py && rm -r docs", its | {"mine.md": "mine", "src/app.py": None})
    s.write({"mine.md": "saved again"})
    assert undone(s, "docs/guide.md", "mine.md", "src/app.py") == ["guide\n", "saved again", None]
    assert not (s.root / "a").exists()


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf *",
        "git clean -qfdx",
        "git clean -qf '*.txt'",
        "find . -name '*.py' -delete",
        "cp -r src/. .",
        "cd missing; rm docs/guide.md",
        "if true; then d=src; else d=docs; fi; rm -r $d",
        "cp docs/guide.md src/a.md; cp src/*.md .",
        "ln -s docs link; echo new > link/new.md",
        "install -d one two",
    ],
)
def test_all_that_a_command_really_did_goes_back(w, command):
    w.flags = ["--steps", "--rescue"]
    w.write({"untracked.txt": "wip"})
    before = w.state()
    w.turn("work", lambda: w.shell(command))
    w.run()
    assert w.state() == before


def test_a_commit_that_you_make_during_a_test_run_stays(s):
    call = {"tool_name": "Bash", "tool_input": {"command": "pytest -q"}, "tool_use_id": "slow"}
    s.prompt("work")
    s.edit_call({"made.py": "made"})
    s.hook("PreToolUse", **call)
    s.git("commit", "-q", "--allow-empty", "-m", "mine")
    s.hook("PostToolUse", **call)
    s.stop()
    s.run()
    assert s.git("log", "-1", "--format=%s").strip() == "mine" and not s.read("made.py")


def test_a_test_run_owns_ignored_files_and_deletions_but_no_covered_write(s):
    secret = s.read(".env")
    s.step("pytest -q", {"mine.md": "mine", "src/util.py": "mine", "src/app.py": None, ".env": "test"})
    assert undone(s, "mine.md", "src/util.py", "src/app.py", ".env") == ["mine", "mine", LINES, secret]


@pytest.mark.parametrize("command", ["make", "npm run lint -- --fix", "pytest --snapshot-update"])
def test_a_build_or_a_formatter_owns_what_is_written(s, command):
    s.step(command, {"src/app.py": "rewritten"})
    assert undone(s, "src/app.py") == [LINES]


@pytest.mark.parametrize(
    "tool",
    ["collaborationwait_agent", "multi_agent_v1wait_agent", "clocksleep", "read_agent", "mcp__ci__get_run"],
)
def test_a_tool_that_waits_or_reads_owns_nothing(s, tool):
    s.step("", {"mine.md": "mine"}, tool_name=tool, tool_input={"id": "1"})
    assert undone(s, "mine.md") == ["mine"]


@pytest.mark.parametrize(
    "call",
    [
        bash("sleep 9; rm -r docs", run_in_background=True),
        bash("(sleep 9; rm -r docs) &"),
        bash("sleep 9; rm -r docs") | {"tool_response": {"backgroundTaskId": "b1"}},
    ],
)
def test_a_background_command_owns_the_removal_that_it_mentions_and_no_more(s, call):
    s.step("", **call)
    s.edit_call({"later.py": "x"})
    s.write({"docs": None, "src/app.py": None, "mine.md": "mine"})
    assert undone(s, "docs/guide.md", "src/app.py", "mine.md") == ["guide\n", None, "mine"]


def test_a_background_command_that_is_given_the_project_owns_each_removal(s):
    s.step("", **bash("sleep 9; find . -name '*.md' -delete", run_in_background=True))
    s.write({"docs/guide.md": None})
    assert undone(s, "docs/guide.md") == ["guide\n"]


def test_a_background_command_owns_nothing_once_its_end_is_reported(s):
    s.step("rm -f docs/guide.md", tool_response={"backgroundTaskId": "b1"}, prompt_id="1")
    s.prompt("<task-notification><task-id>b1</task-id></task-notification>", prompt_id="1")
    s.write({"docs/guide.md": None})
    assert undone(s, "docs/guide.md") == [None]


@pytest.mark.parametrize(
    ("more", "said", "expected"),
    [
        ({"mode": "async"}, "", "guide\n"),
        ({}, "<command with shellId: 0 is still running after 30 seconds>", "guide\n"),
        ({}, "still running\n<shellId: 0 completed with exit code 0>", None),
    ],
)
def test_copilots_commands_that_go_on_are_background_commands(w, more, said, expected):
    def send(event, **fields):
        w.send({"sessionId": "one", "cwd": str(w.root), **fields}, "copilot", event, "--steps")

    call = {"toolName": "bash", "toolArgs": {"command": "touch made.py; sleep 99; rm -r docs", **more}}
    send("userPromptSubmitted", prompt="work")
    send("preToolUse", **call)
    w.write({"made.py": ""})
    send("postToolUse", **call, toolResult={"textResultForLlm": said})
    w.write({"docs": None})
    send("agentStop")
    w.run()
    assert w.read("docs/guide.md") == expected


@pytest.mark.parametrize("case", ["codex", "a workflow", "a clear"])
def test_a_subagents_work_belongs_to_the_turn_that_started_it(w, case):
    w.flags, agent = ["--steps"], "codex" if case == "codex" else "claude"
    os.environ["CLAUDE_PID"] = "7"
    session = "two" if case == "a clear" else "one"
    task = {"type": "workflow", "id": "w1"} if case == "a workflow" else {"type": "subagent", "id": "sub"}
    stop = {"agent": agent} if case == "codex" else {"background_tasks": [task]}
    w.prompt("delegate", agent=agent)
    w.step("./tool", {"first.md": "sub"}, agent=agent, agent_id="sub")
    w.stop(**stop)
    w.prompt("next", session, agent=agent)
    w.step("./tool", {"second.md": "sub"}, session, agent=agent, agent_id="sub")
    w.step("./tool", {"next.md": "next"}, session, agent=agent)
    w.stop(session, **stop)
    w.run("undo", "--turn", w.id_of("delegate"))
    assert [w.read(name) for name in ("first.md", "second.md", "next.md")] == [None, None, "next"]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_subagent_that_a_later_turn_sets_to_work_again_is_that_turns(w, agent):
    w.flags = ["--steps"]
    for name in ("first", "second"):
        w.prompt(name, agent=agent)
        if agent == "codex":
            w.prompt("a task", agent=agent, agent_id="sub")
        w.step("./tool", {name: name}, agent=agent, agent_id="sub")
        w.stop(agent=agent, **({"background_tasks": []} if agent == "claude" else {}))
    w.run()
    assert [w.read("first"), w.read("second")] == ["first", None]
