"""What takeback learns from a transcript. The rows are the real clients', without the unused fields."""

import json
import time
from datetime import UTC, datetime

import pytest
from world import posix

from takeback.recording import formatters

pytestmark = posix


class Agent:
    """One session, in a turn that has made `made.py`."""

    def __init__(self, w, name):
        self.w, self.name, self.transcript = w, name, w.home / "one.jsonl"
        w.flags = ["--steps", "--rescue"]
        self.prompt("work")
        self.call("first", {"made.py": "x=1\n"})

    def hook(self, event, **fields):
        self.w.hook(event, agent=self.name, transcript_path=str(self.transcript), **self.turn, **fields)

    def prompt(self, text):
        self.turn = {"turn_id": text}
        self.hook("UserPromptSubmit", prompt=text)

    def begin(self, call, event="PreToolUse", **fields):
        self.hook(event, tool_name="Bash", tool_input={"command": "./tool"}, tool_use_id=call, **fields)

    def call(self, call, files, **fields):
        self.begin(call, **fields)
        self.w.write(files)
        self.begin(call, "PostToolUse", **fields)

    def notes(self, row):
        time.sleep(0.03)
        with open(self.transcript, "a") as file:
            print(json.dumps(row | {"timestamp": datetime.now(UTC).isoformat()}), file=file)
        time.sleep(0.05)


def command(**fields):
    item = {"type": "CommandExecution", "id": "call", **fields}
    return {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}


def output(text, call="call"):
    payload = {"type": "function_call_output", "call_id": call, "output": text}
    return {"type": "response_item", "payload": payload}


@pytest.mark.parametrize(
    ("row", "end"),
    [
        (command(status="declined"), "Interrupt"),
        (command(status="failed"), "Stop"),
        (output("Command blocked by PreToolUse hook: no"), "Stop"),
    ],
)
def test_a_command_that_codex_refused_owns_nothing_and_has_left_nothing_running(w, row, end):
    codex = Agent(w, "codex")
    codex.begin("call")
    w.write({"mine.md": "mine"})
    codex.notes(row)
    codex.hook(end)
    w.write({"later.md": "mine"})
    assert "background" not in w.says()
    assert [w.read("made.py"), w.read("mine.md")] == [None, "mine"]


@pytest.mark.parametrize(
    "row",
    [
        command(status="failed", process_id="7", exit_code=1),
        command(status="declined", id="call2"),
        output("Wall time: 0.8 seconds\naborted by user"),
        output("Output:\nCommand blocked by PreToolUse hook"),
    ],
)
def test_a_command_that_codex_may_have_run_keeps_its_changes(w, row):
    codex = Agent(w, "codex")
    codex.begin("call")
    w.write({"its.md": "its"})
    codex.notes(row)
    codex.hook("Interrupt")
    w.run()
    assert w.read("its.md") is None


def test_a_workflows_subagent_that_starts_in_a_later_turn_belongs_to_the_workflows_turn(w):
    claude = Agent(w, "claude")
    claude.notes({"type": "user", "toolUseResult": {"taskId": "w1", "runId": "wf_1"}})
    running = [{"id": "w1", "type": "workflow", "status": "running"}]
    claude.hook("Stop", background_tasks=running)
    claude.prompt("next")
    (run := w.home / "one/subagents/workflows/wf_1").mkdir(parents=True)
    (run / "agent-late.meta.json").write_text("{}")
    claude.call("second", {"flow.md": "flow"}, agent_id="late")
    claude.call("third", {"next.md": "next"}, agent_id="of-this-turn")
    claude.hook("Stop", background_tasks=running)
    w.run("undo", "--turn", w.id_of("work"))
    assert [w.read(name) for name in ("made.py", "flow.md", "next.md")] == [None, None, "next"]


RESULT = {
    "claude": {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "first"}]}},
    "codex": output("Output:", "first"),
}
REPLY = {
    "claude": {"type": "assistant", "message": {"role": "assistant"}},
    "codex": {"type": "response_item", "payload": {"type": "message", "role": "assistant"}},
}
STOPPED = {
    "claude": {"type": "system", "subtype": "stop_hook_summary"},
    "codex": {"type": "event_msg", "payload": {"type": "task_complete", "turn_id": "work"}},
}


@pytest.mark.parametrize("name", ["claude", "codex"])
@pytest.mark.parametrize("then", ["undo", "a prompt"])
@pytest.mark.parametrize("when", ["call hooks", "thinking", "before our stop", "after our stop", "later"])
def test_a_change_to_the_turns_file_is_the_turns_while_the_agents_hooks_run(w, monkeypatch, name, then, when):
    monkeypatch.setattr(formatters, "FORMATTER", 0)
    agent = Agent(w, name)

    def moment(now):
        if now == when:
            time.sleep(0.03)
            w.write({"made.py": "x = 1\n", "mine.md": "mine"})

    moment("call hooks")
    agent.notes(RESULT[name])
    agent.call("second", {"other.py": "other"})
    moment("thinking")
    agent.notes(REPLY[name])
    moment("before our stop")
    agent.hook("Stop")
    moment("after our stop")
    agent.notes(STOPPED[name])
    moment("later")
    if then == "a prompt":
        agent.prompt("a question")
        agent.hook("Stop")
    if when in ("thinking", "later"):
        assert [one["reason"] for one in w.json(code=3)["decisions"]] == ["clash"]
        return
    before = w.state()
    w.run()
    assert [w.read(name) for name in ("made.py", "other.py", "mine.md")] == [None, None, "mine"]
    w.run("redo")
    assert w.state() == before
    w.run()
    assert w.read("made.py") is None


def test_claudes_next_call_may_begin_before_the_last_result_is_written(w, monkeypatch):
    monkeypatch.setattr(formatters, "FORMATTER", 0)
    claude = Agent(w, "claude")
    claude.notes({"type": "call-started", "toolUseId": "first"})
    w.write({"made.py": "x = 1\n"})
    claude.call("second", {})
    claude.hook("Stop")
    w.run()
    assert w.read("made.py") is None
