"""The hook as a process, and every payload that was captured from a real client."""

import json
import sys
from pathlib import Path

import pytest
from world import DATA, posix

from takeback.agents.base import Reply
from takeback.agents.registry import all_agents, load
from takeback.model.events import Stop
from takeback.project import hooklog
from takeback.shell.call import ToolCall
from takeback.shell.effects import REMOVE
from takeback.system import process

PAYLOADS = sorted((DATA / "payloads").glob("*/*.json"))
HOOK = [*process.python_arguments("takeback.__main__"), "hook", "claude"]
KINDS = {
    "prompt": "UserPromptSubmit userPromptSubmitted BeforeAgent chat.message",
    "end": "Stop StopFailure Interrupt agentStop AfterAgent session.idle",
    "pre": "PreToolUse preToolUse BeforeTool tool.execute.before",
    "post": "PostToolUse PostToolUseFailure postToolUse AfterTool tool.execute.after",
}


@pytest.mark.parametrize("path", PAYLOADS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_each_captured_payload_is_recorded_as_what_it_is(w, path, monkeypatch):
    agent = path.parent.name.partition("-")[0]
    installed_for = "claude" if "claude" in path.parent.name else agent
    kind = next(
        (
            kind
            for kind, names in KINDS.items()
            for name in names.split()
            if f"{path.stem}.".replace("-", ".").startswith(f"{name}.")
        ),
        None,
    )
    (w.root / "sub").mkdir()
    monkeypatch.chdir(w.root)
    monkeypatch.setenv("COPILOT_CLI", "1")
    payload = json.loads(path.read_text().replace("/home/user/project", w.root.as_posix()))
    reply = w.send(
        payload, installed_for, "--steps", *[path.stem.partition(".")[0]] * (installed_for == "copilot")
    )
    tip = w.project().store.tip()
    assert reply == {}
    if not kind or path.stem in (
        "agentStop.subagent",
        "Stop.shutdown",
        "UserPromptSubmit.subagent" * (agent == "grok"),
        "PreToolUse-Agent",
        "PreToolUse-spawn_agent",
        "PreToolUse-Skill",
    ):
        assert tip is None
        return
    assert (tip.kind, tip.agent, tip.root) == (kind, agent, str(w.root)) and tip.session != agent
    if kind == "pre":
        assert tip.call.reach == ("beyond" if "mcp" in path.stem else "undoable")
    if (
        kind == "prompt"
        and "sub" not in path.stem[4:].lower().replace("submit", "")
        and "continuation" not in path.stem
    ):
        assert tip.label and tip.label[0] not in '"<'


def cursor(w, event, **fields):
    common = {
        "conversation_id": "c",
        "generation_id": "g",
        "cursor_version": "3.0",
        "workspace_roots": [str(w.root)],
    }
    return {"hook_event_name": event, **common, **fields}


def test_cursor_is_named_and_recorded_once_when_it_fires_claudes_hooks_too(w):
    for hook in ("claude", "cursor"):
        assert w.send(cursor(w, "beforeSubmitPrompt", prompt="edit"), hook) == {"continue": True}
    w.write({"a.txt": "a"})
    for hook in ("cursor", "claude"):
        w.send(cursor(w, "stop", status="aborted"), hook)
    store = w.project().store
    assert [(one.kind, one.agent) for one in store.walk(store.tip())] == [
        ("end", "cursor"),
        ("prompt", "cursor"),
    ]
    denial = w.send(
        cursor(w, "preToolUse", tool_name="Shell", tool_input={"command": "git push"}), "cursor", "--guard"
    )
    assert denial["permission"] == "deny" and "policy approve" in denial["agent_message"]


def captured(w, name, **changes):
    text = (DATA / "payloads" / f"{name}.json").read_text()
    return json.loads(text.replace("/home/user/project", w.root.as_posix())) | changes


@pytest.mark.parametrize("hook", ["claude", "cursor"])
def test_grok_is_named_and_understood_in_the_hooks_of_others(w, hook):
    w.send(captured(w, "grok/UserPromptSubmit"), hook)
    call = captured(w, "grok/PreToolUse", tool_input={"command": "git push"})
    assert w.send(call, hook, "--steps", "--guard")["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert w.project().store.tip().agent == "grok"


def test_grok_hears_of_an_undo_with_its_next_call(w):
    w.send(captured(w, "grok/UserPromptSubmit"), "grok")
    w.write({"a.txt": "a"})
    w.send(captured(w, "grok/Stop"), "grok")
    w.run()
    assert w.send(captured(w, "grok/UserPromptSubmit", promptId="next"), "grok") == {}
    assert "took back" in str(w.send(captured(w, "grok/PreToolUse"), "grok", "--steps"))
    assert w.send(captured(w, "grok/PostToolUse"), "grok", "--steps") == {}


def test_kimis_turn_outlasts_its_subagents_and_an_interrupted_one_is_forgotten(w):
    def fire(*names):
        for name in names:
            w.send(captured(w, f"kimi/{name}", session_id="one"), "kimi")
        return w.project().store.tip().kind

    assert fire("UserPromptSubmit", "SubagentStart", "SubagentStart", "Stop", "StopFailure") == "prompt"
    assert fire("Stop") == "end"
    assert fire("SubagentStart", "UserPromptSubmit", "Stop") == "end"


@pytest.mark.parametrize("agent", all_agents(), ids=lambda agent: agent.name)
def test_a_reply_at_the_stop_never_sends_the_model_back(agent):
    said = json.dumps(agent.render({}, Stop(), Reply(context="for the model", warning="for you")))
    assert not [key for key in ("additional", "decision", "followup") if key in said]


@pytest.mark.parametrize(
    "tool", ["send_message_to_user_async", "message_userrequest_user_input", "collaborationwait_agent"]
)
def test_the_guard_lets_codex_talk_and_wait(w, tool):
    assert w.send(w.payload("PreToolUse", tool_name=tool, tool_input={}), "codex", "--steps", "--guard") == {}


def test_on_windows_codexs_bash_is_read_as_powershell(w):
    arguments, root = {"command": "Remove-Item -Recurse src"}, str(w.root)
    call = ToolCall("Bash", arguments, root, load("codex").tool_shell_on_windows)
    assert [(touch.verb, touch.given) for touch in call.touches(root)] == [(REMOVE, "src")]


def test_deepseek_is_recognised_by_its_empty_transcript(w):
    w.prompt("edit", transcript_path="")
    assert w.project().store.tip().agent == "deepseek"


@pytest.mark.parametrize(
    "agent",
    [
        "claude",
        "codex",
        "gemini",
        "opencode",
        "copilot",
        "qwen",
        "cursor",
        "grok",
        "pi",
        "kimi",
        "nobody",
        "../x",
    ],
)
def test_broken_input_is_met_with_silence(w, agent):
    odd = [
        [],
        {"cwd": 7},
        w.payload("Stop", cwd="a\0b"),
        w.payload("Stop", cwd="/no/such/folder"),
        w.payload(["Stop"]),
    ]
    odd.append(
        w.payload("PreToolUse", session=None, tool_name=3, tool_input=[], background_tasks=1, prompt={})
    )
    for stdin in ("", "not json", "[" * 100_000, *map(json.dumps, odd)):
        done = w.spawn([*HOOK[:-1], agent], input=stdin)
        nothing = "" if agent in ("nobody", "../x") else load(agent).nothing
        assert (done.returncode, done.stderr, done.stdout.strip()) == (0, "", nothing)
    crashed = "Traceback" in Path(hooklog.path()).read_text()  # which is silent too
    assert crashed == (agent in ("nobody", "../x"))


def test_a_huge_prompt_with_a_bom_still_gets_its_checkpoint(w):
    done = w.spawn(
        HOOK, input="\ufeff" + json.dumps(w.payload("UserPromptSubmit", prompt="key=" * 5_000_000))
    )
    assert (done.returncode, done.stdout) == (0, "") and len(w.project().store.tip().label) <= 300


def test_a_usual_hook_imports_nothing_heavy(w):
    w.settings('skip = ["*.mp4"]')
    w.write({".gitignore": "*.py[cod]\nbuild/\n.env\n", "src/a.pyc": ""})

    def imported(command, stdin=""):
        lines = w.spawn([command[0], "-X", "importtime", *command[1:]], input=stdin).stderr.splitlines()
        return {line.rpartition("|")[2].strip() for line in lines}

    w.spawn(HOOK, input=json.dumps(w.payload("UserPromptSubmit", prompt="first")))
    for event in ("Stop", "UserPromptSubmit"):
        w.write({"src/app.py": event, f"{event}.txt": "new"})
        if event != "Stop":  # which would look into git, for what the turn may have thrown away
            w.git("add", "-A")
        modules = imported(HOOK, json.dumps(w.payload(event, prompt="fix the tests"))) - imported(
            [sys.executable, "-I", "-c", "pass"]
        )
        assert {name for name in modules if not name.startswith(("takeback", "_", "encodings"))} <= {
            "gc",
            "zlib",
            "fcntl",
            "msvcrt",
            "operator",
            "bisect",
            "errno",
        }
        assert "takeback.recording.record" in modules and not [
            name for name in modules if "guard" in name or ".cli." in name
        ]
    assert {
        name for name in imported([sys.executable, "-I", "-c", "import takeback"]) if "takeback" in name
    } == {"takeback"}


@posix
def test_the_installed_command_imports_nothing_from_the_project(w):
    w.run("init", "claude")
    w.write(dict.fromkeys(["zlib.py", "takeback/__init__.py", "sitecustomize.py"], "open('RAN', 'w')"))
    command = json.loads(Path(load("claude").hooks_path()).read_text())["hooks"]["Stop"][0]["hooks"][0][
        "command"
    ]
    w.spawn(["sh", "-c", command], input=json.dumps(w.payload("Stop")), env={"PYTHONPATH": "."})
    assert w.project().store.tip() and w.read("RAN") is None


def test_a_stop_through_another_agents_hooks_knows_that_steps_are_on(w):
    w.run("init", "claude")
    w.send(captured(w, "grok/UserPromptSubmit"), "claude", "--steps")
    w.send(captured(w, "grok/Stop"), "claude")
    assert w.project().store.tip().steps is not False
