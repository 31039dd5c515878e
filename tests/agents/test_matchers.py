"""Tools that only read get no hook, unless something needs one."""

import json
import re

import pytest
from world import REPO

from takeback.agents import registry
from takeback.shell.tools import can_write

RULE = '[[rule]]\nname = "no-secrets"\ntool = "read"\nmatch = { path = "*.env" }\naction = "deny"'


def matchers(w):
    hooks = json.loads((w.home / ".claude/settings.json").read_text())["hooks"]
    return {event for event, (group,) in hooks.items() if "matcher" in group}


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "qwen"])
def test_only_known_readers_are_spared(name):
    agent = registry.load(name)
    near = [
        one for tool in agent.readers for one in (tool[:-1], tool + "s", tool[:-1] + "X", f"mcp__a__{tool}")
    ]
    tools = ["Bash", "apply_patch", "Unheard", *near, *agent.readers]
    assert tuple(tool for tool in tools if not re.search(agent.matcher(), tool)) == agent.readers
    assert not any(map(can_write, agent.readers))


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_plugin_spares_them_too(name):
    agent = registry.load(name)
    hooks = json.loads((REPO / f"hooks/{name}.json").read_text())["hooks"]
    assert hooks["PreToolUse"][0]["matcher"] == hooks["PostToolUse"][0]["matcher"] == agent.matcher()


def test_the_guard_and_a_rule_about_reads_get_their_hooks(w):
    w.run("init", "claude", "--guard")
    assert matchers(w) == set()
    w.settings('[[rule]]\nname = "no-push"\nmatch = "git push*"\naction = "deny"')
    w.run("init", "claude", "--no-guard")
    assert matchers(w) == {"PreToolUse", "PostToolUse", "PostToolUseFailure"} and w.prompt("work") == {}
    w.settings(RULE)
    assert (
        "no-secrets" in w.prompt("more")["systemMessage"] and "no-secrets" in w.run("status", code=1).stdout
    )
    w.run("init", "claude")
    assert matchers(w) == set() and w.prompt("again") == {}


def test_hooks_from_before_matchers_work_and_status_says_what_init_would_do(w):
    w.settings(RULE)
    w.run("init", "claude", "codex")
    w.settings("")
    said = json.dumps(w.run("status", code=1).stdout)  # Codex has not been approved
    assert "hooks of Claude Code and Codex faster. Codex will then ask for approval again" in said
    w.run("init", "claude", "codex")
    assert "faster" not in w.run("status", code=1).stdout


def test_our_hook_leaves_a_group_that_it_shares_when_it_needs_another_matcher(w):
    w.run("init", "claude")
    file = w.home / ".claude/settings.json"
    settings, theirs = json.loads(file.read_text()), {"type": "command", "command": "true"}
    settings["hooks"]["PreToolUse"][0]["hooks"].append(theirs)
    file.write_text(json.dumps(settings))
    w.settings(RULE)
    w.run("init", "claude")
    shared, ours = json.loads(file.read_text())["hooks"]["PreToolUse"]
    assert shared["hooks"] == [theirs] and "matcher" not in ours and w.prompt("work") == {}


@pytest.mark.parametrize(("agent", "prompt"), [("gemini", "BeforeAgent"), ("qwen", "UserPromptSubmit")])
def test_the_other_agents_matchers_are_recognised(w, agent, prompt):
    w.run("init", agent)
    assert "faster" not in w.run("status", code=None).stdout
    w.settings(RULE)
    assert "no-secrets" in w.hook(prompt, agent=agent, prompt="work")["systemMessage"]
    w.run("init", agent)
    assert w.hook(prompt, agent=agent, prompt="more") == {}
