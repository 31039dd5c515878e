"""What the adapters count on, checked on the real clients: their tools, and the ways to speak and to ask."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest
from test_clients import CLIENTS, SKILL, WRECK, Client, slowly
from world import TAKEBACK

from takeback.agents.registry import load
from takeback.shell.tools import is_listed

pytestmark = pytest.mark.clients
NEWER = ["opencode2", "grok", "pi", "kimi"]
OTHERS = ["gemini", "opencode", "copilot", "qwen", "deepseek", *NEWER]
every = pytest.mark.parametrize("name", ["claude", "codex", *map(slowly, OTHERS)])
newer = pytest.mark.parametrize("name", [*map(slowly, NEWER)])
TASK = "Remove the docs."  # the scripted model does so when a subagent gets this
SUBAGENTS = {
    "opencode2": ["subagent", {"agent": "general", "description": "help", "prompt": TASK}],
    "grok": ["spawn_subagent", {"description": "help", "prompt": TASK, "background": False}],
    "kimi": ["Agent", {"description": "help", "prompt": TASK}],
}


def client_for(w, name):
    """With the name that `init` knows it by."""
    agent = name.removesuffix("2")
    client = Client(w, agent)
    if name == "opencode2":
        programs = CLIENTS / "opencode2/node_modules/.bin"
        if not programs.exists():
            pytest.skip("needs `npm install --prefix tests/clients/opencode2`")
        client.agent, client.path = name, f"{programs}{os.pathsep}{client.path}"
    return client, agent


def with_python(w, agent, python):
    hooks = Path(w.json("init", agent)["agents"][0]["file"])
    assert sys.executable in hooks.read_text()
    hooks.write_text(hooks.read_text().replace(sys.executable, str(python)))


def with_stand_in(w, agent):
    script = w.base / "stand-in"
    script.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(CLIENTS / "stand_in.py")])} "$@"\n')
    script.chmod(0o755)
    with_python(w, agent, script)


def steps_of(turn):
    """The requests of the conversation itself, without those for a title or for Grok's dashboard."""
    bodies = [json.dumps(request["body"]) for request in turn["requests"] if request["body"].get("tools")]
    return [body for body in bodies if SKILL in body and "ultra-short dashboard line" not in body]


def names_in(tools, namespace=""):
    for tool in tools:
        if inner := tool.get("functionDeclarations") or tool.get("tools"):
            yield from names_in(inner, tool.get("name", "").replace("functions", ""))
        else:
            yield namespace + (tool.get("function", tool).get("name") or tool["type"])


@every
def test_each_tool_that_it_offers_is_sorted(w, name):
    client, _ = client_for(w, name)
    requests = client.turn("hello", env={"ENABLE_TOOL_SEARCH": "false"})["requests"]  # or Claude hides some
    offered = max((set(names_in(one["body"].get("tools", []))) for one in requests), key=len)
    if name == "codex":  # its own models get other tools, inside the conversation
        request = client.turn("hello", client_args=["-m", "gpt-6.3-astra"])["requests"][0]["body"]
        offered |= set(names_in(tool for item in request["input"] for tool in item.get("tools", [])))
        assert "exec" in offered
    assert len(offered) > 3
    assert sorted(tool for tool in offered if not is_listed(tool)) == [], "add these to shell/tools.py"


@every
def test_the_model_is_told_after_a_call_and_a_warning_at_the_stop_ends_the_turn(w, name):
    client, agent = client_for(w, name)
    with_stand_in(w, agent)
    sent = steps_of(client.turn("work", "echo 1 > one.txt", "exit 3"))
    assert len(sent) == 3 and "CONTEXT-PROMPT" in sent[1 if agent == "grok" else 0]
    told = [body.count("CONTEXT-POST") for body in sent]
    assert told == [0, 0, 0] if load(agent).hears_late else told[0] < told[1] < told[2]


@pytest.mark.parametrize("name", ["claude", *map(slowly, ["copilot", "qwen", "deepseek", "pi"])])
def test_one_that_can_ask_refuses_when_nobody_is_there(w, name):
    client, agent = client_for(w, name)
    with_stand_in(w, agent)
    assert load(agent).can_ask and "REASON-TO-ASK" in client.turn("work", "touch asked.txt")["sent"]
    assert w.read("asked.txt") is None


@newer
def test_a_turn_is_undone_with_its_ignored_file_and_the_model_is_told(w, name):
    client, agent = client_for(w, name)
    w.run("init", agent)
    before = w.state()
    assert SKILL in client.turn("tidy up", *WRECK, "rm .env")["sent"] and w.read(".env") is None
    (row,) = w.json("log", "--steps")
    assert (row["agent"], row["label"], len(row["steps"])) == (agent, "tidy up", 3)
    (state,) = [one for one in w.json("status", code=None)["agents"] if one["agent"] == agent]
    assert state["last_ran"] and not state["problem"]
    w.run()
    assert w.state() == before
    assert "deliberately took back" in client.turn("carry on", *["true"] * 4, again=True)["sent"]
    w.run("init", agent, "--remove")
    tip = w.project().store.tip().id
    assert SKILL not in client.turn("unseen", "touch unseen")["sent"] and w.project().store.tip().id == tip


@newer
def test_the_guard_stops_a_call_and_an_edit_is_a_step(w, name):
    client, agent = client_for(w, name)
    w.run("init", agent, "--guard")
    path = {"file_path" if agent == "grok" else "path": "feature.py"}
    write = ["Write" if agent == "kimi" else "write", path | {"content": "work\n"}]
    turn = client.turn("work", "git push --force", write, "rm feature.py")
    assert ("policy approve" in turn["sent"]) != load(agent).can_ask
    assert [call["answer"] for call in w.json("audit")] == ["ask", "allow", "allow"]
    w.run("undo", "--step")
    assert w.read("feature.py") == "work\n"


@pytest.mark.parametrize("name", [slowly(name) for name in OTHERS if name != "deepseek"])
def test_it_can_undo_its_own_work(w, name):
    client, agent = client_for(w, name)
    w.run("init", agent)
    before = w.state()
    client.turn("try, then go back", "rm -r src", f"{TAKEBACK} undo", "echo retry > retry.txt")
    assert w.read("src/app.py")
    w.run()
    assert w.state() == before


@pytest.mark.parametrize("name", [*map(slowly, SUBAGENTS)])
def test_a_subagent_belongs_to_its_parents_turn(w, name):
    client, agent = client_for(w, name)
    w.run("init", agent)
    before = w.state()
    client.turn("delegate", "echo 1 > one.txt", SUBAGENTS[name], "rm -r src")
    assert w.read("docs/guide.md") is None and [row["label"] for row in w.json("log")] == ["delegate"]
    w.run()
    assert w.state() == before


@pytest.mark.parametrize("name", [*map(slowly, ["opencode", "opencode2", "pi", "kimi", "deepseek"])])
def test_it_works_on_and_says_so_once_takeback_is_gone(w, name):
    client, agent = client_for(w, name)
    with_python(w, agent, w.base / "gone")
    turn = client.turn("work", "echo ran > ran.txt")
    said = turn["sent"] + turn["stderr"]
    if name == "opencode":  # it shows this on its screen, from the stored conversation
        said = "".join(file.read_text("latin-1") for file in w.home.glob(".local/share/opencode/*.db*"))
    assert w.read("ran.txt") == "ran\n" and load(agent).gone() in said


@pytest.mark.slow
@pytest.mark.parametrize("installed", [["claude"], ["claude", "cursor", "grok"]], ids="+".join)
def test_grok_firing_the_hooks_of_others_is_understood_and_recorded_once(w, installed):
    client, before = Client(w, "grok"), w.state()
    w.run("init", *installed)
    client.turn("tidy up", "rm -r src", "rm .env")
    store = w.project().store
    assert [one.kind for one in store.walk(store.tip())] == ["end", *["post", "pre"] * 2, "prompt"]
    assert {one.agent for one in store.walk(store.tip())} == {"grok"}
    w.run()
    assert w.state() == before


def test_a_resumed_codex_session_keeps_the_provider_and_model_of_its_profile(w):
    client = Client(w, "codex")
    w.run("init", "codex")
    client.turn("remember apples", "echo 1 > fruit.txt")
    client.turn("remember plums", "echo 2 > fruit.txt", again=True)
    w.run()
    done = w.spawn([*client.offline, TAKEBACK, "resume", "--json"], env={"PATH": client.path})
    assert done.returncode == 0, done.stderr
    fork = json.loads(done.stdout)
    assert fork["command"].endswith(f"codex --profile scripted-model resume {fork['session']}")
    (transcript,) = w.home.glob(f".codex/sessions/*/*/*/*{fork['session']}.jsonl")
    assert json.loads(transcript.read_text().splitlines()[0])["payload"]["model_provider"] == "mock"
    first = client.turn("go on", client_args=["resume", fork["session"], "-"])["requests"][0]["body"]
    assert first["model"] == "mock-model" and "apples" in str(first) and "plums" not in str(first)
