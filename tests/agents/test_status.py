"""`status` says "Protected" only when it knows, and otherwise names the cause."""

import json
import os
import sys
import time
from datetime import UTC, datetime

import pytest
from world import approve_codex, linux, posix

from takeback.agents.registry import all_agents

pytestmark = posix
OFF = {"disableAllHooks": True}


def put(w, path, values):
    """Adds to a settings file. `path` is below the world's folder."""
    file = w.base / path.replace("PROJECT", "work/shop")
    file.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(values, dict):
        values = json.dumps((json.loads(file.read_text()) if file.exists() else {}) | values)
    file.write_text(values.replace("PROJECT", str(w.root)))
    return file


def test_it_is_set_up_until_a_hook_has_run_and_protected_after(w):
    w.run("init", "claude")
    said = w.says("status")
    assert "Set up" in said and "rotected" not in said and "✓" not in said
    assert (w.json("status")["ok"], w.json("status")["protected"]) == (True, False)
    w.turn("work", {})
    assert "✓ Protected." in w.says("status") and w.json("status")["protected"]


def test_it_says_that_the_hooks_are_missing_not_the_agent(w):
    (w.home / ".claude").mkdir()
    assert "hooks not installed" in w.says("status", code=1)


def test_geminis_hook_can_be_disabled_by_its_name(w):
    w.run("init", "gemini")
    put(w, "home/.gemini/settings.json", {"hooksConfig": {"disabled": ["takeback"]}})
    assert "hooksConfig.disabled" in w.says("status", code=1)


@pytest.mark.parametrize("agent", [one.name for one in all_agents()])
def test_every_agents_hook_passes_its_test_and_leaves_nothing(w, agent):
    w.run("init", agent)
    if agent == "codex":
        approve_codex(w)
    (w.base / "tmp").mkdir()
    (state,) = w.json("status", code=None, env={"TMPDIR": str(w.base / "tmp")})["agents"]
    assert (state["tested"], state["problem"]) == (True, "")
    assert not os.listdir(w.base / "tmp") and w.json("projects") == []


def test_a_hook_whose_python_has_lost_takeback_fails_its_test(w):
    w.run("init", "claude")
    python = put(w, "python", "#!/bin/sh\necho No module named takeback >&2\n")
    python.chmod(0o755)
    settings = w.home / ".claude/settings.json"
    settings.write_text(settings.read_text().replace(sys.executable, str(python)))
    assert "saved nothing in a test (No module named takeback)" in w.says("status", code=1)


@pytest.mark.parametrize("how", ["in a project", "with more to it"])
def test_a_command_that_init_did_not_write_is_never_run(w, how):
    w.run("init", "claude", *["--project"] * (how == "in a project"))
    trap = put(w, "trap", f"#!/bin/sh\ntouch {w.base}/ran\n")
    trap.chmod(0o755)
    settings = (
        w.root / ".claude/settings.local.json" if how == "in a project" else w.home / ".claude/settings.json"
    )
    old, new = (sys.executable, str(trap)) if how == "in a project" else ("|| echo", f"; {trap}; echo")
    settings.write_text(settings.read_text().replace(old, new))
    assert not w.json("status")["agents"][0]["tested"] and not (w.base / "ran").exists()


@pytest.mark.parametrize(
    ("agent", "path", "values", "cause"),
    [
        ("claude", "home/.claude/settings.json", OFF, "disableAllHooks"),
        ("claude", "PROJECT/.claude/settings.json", "\ufeff" + json.dumps(OFF) + "\r\n", "disableAllHooks"),
        ("claude", "etc/claude-code/managed-settings.d/1.json", OFF, "disableAllHooks"),
        (
            "claude",
            "etc/claude-code/managed-settings.json",
            {"allowManagedHooksOnly": True},
            "ManagedHooksOnly",
        ),
        (
            "claude",
            "etc/claude-code/managed-settings.json",
            {"strictPluginOnlyCustomization": ["hooks"]},
            "strict",
        ),
        ("claude", "etc/claude-code/managed-settings.json", "{", "not valid JSON"),
        ("claude", "home/.claude/settings.json", {"env": {"CLAUDE_CODE_SIMPLE": "1"}}, "CLAUDE_CODE_SIMPLE"),
        ("claude", "home/.claude/settings.json", {"permissions": {"allow": "Bash"}}, "permissions.allow"),
        ("claude", "home/.claude/settings.json", {"cleanupPeriodDays": "30"}, "cleanupPeriodDays"),
        ("copilot", "home/.copilot/hooks/takeback.json", OFF, "disableAllHooks"),
        ("copilot", "PROJECT/.github/copilot/settings.local.json", OFF, "disableAllHooks"),
        ("copilot", "home/.copilot/settings.json", OFF, "disableAllHooks"),
        ("codex", "home/.codex/config.toml", "[features]\ncodex_hooks = false\n", "codex_hooks"),
        ("codex", "etc/codex/requirements.toml", "allow_managed_hooks_only = true\n", "managed_hooks_only"),
        ("qwen", "PROJECT/.qwen/settings.json", '// mine\n{"disableAllHooks": true}', "disableAllHooks"),
        (
            "gemini",
            "PROJECT/.gemini/settings.json",
            {"hooksConfig": {"enabled": False}},
            "hooksConfig.enabled",
        ),
        (
            "gemini",
            "home/.gemini/settings.json",
            {"hooksConfig": {"disabled": ["takeback hook"]}},
            ".disabled",
        ),
        ("gemini", "home/.gemini/trustedFolders.json", {"PROJECT": "DO_NOT_TRUST"}, "does not trust"),
    ],
)
def test_it_names_the_setting_and_the_file_that_switch_hooks_off(w, agent, path, values, cause):
    w.run("init", agent)
    file = put(w, path, values)
    said = w.says("status", code=1)
    assert cause in said and str(file) in said and "✓" not in said


def test_a_stronger_layer_switches_them_on_again(w):
    w.run("init", "claude")
    put(w, "PROJECT/.claude/settings.json", OFF)
    put(w, "PROJECT/.claude/settings.local.json", {"disableAllHooks": False})
    w.run("status")


def test_a_plugin_needs_takeback_on_the_path_and_hooks_switched_on(w):
    put(w, "home/.claude/settings.json", {"enabledPlugins": {"takeback@takeback": True}})
    on_path = {"PATH": os.path.dirname(sys.executable)}
    assert "not on the PATH" in w.says("status", code=1, env={"PATH": str(w.home)})
    assert "Set up" in w.says("status", env=on_path)
    put(w, "home/.claude/settings.json", OFF)
    assert "disableAllHooks" in w.says("status", code=1, env=on_path)


def test_codexs_approval_may_lie_in_a_profile(w):
    w.run("init", "codex")
    assert "approve" in w.says("status", code=1)
    approve_codex(w, "work.config.toml")
    assert w.json("status")["agents"][0]["approved"]


def test_geminis_folder_without_gemini_protects_nothing(w):
    w.run("init", "gemini")
    assert "not on the PATH" in w.says("status", code=1, env={"PATH": str(w.home)})
    w.run("init", "claude")
    w.turn("work", {})
    assert "✓ Protected.\n" in w.says("status", env={"PATH": str(w.home)})


def test_it_notices_an_agent_that_has_worked_since_its_hook_last_ran(w):
    w.run("init", "claude")
    w.turn("work", {})
    slug = "".join(char if char.isalnum() else "-" for char in str(w.root))

    def write(session, kind):
        later = time.time() + 60
        line = {"type": kind, "timestamp": datetime.fromtimestamp(later, UTC).isoformat()}
        os.utime(put(w, f"home/.claude/projects/{slug}/{session}.jsonl", json.dumps(line)), (later, later))

    write("typed-a-command", "user")
    w.prompt("a long turn", "running")
    write("running", "assistant")
    w.run("status")
    write("unheard", "assistant")
    assert "no hook of ours ran" in w.says("status", code=1)


def test_a_folder_that_is_not_covered_is_not_called_protected(w):
    w.run("init", "claude")
    w.turn("work", {"dist/a.js": "x"})
    assert "not covered, being ignored" in w.says("status", cwd=w.root / "dist", code=1)
    w.run("status", cwd=w.root / "src")


def test_it_says_when_the_size_cap_has_cut_the_history(w):
    w.run("init", "claude")
    for number in range(4):
        w.turn(f"turn {number}", {"big.bin": os.urandom(500_000)})
    assert not w.json("status")["cut_by_size_cap"]
    w.settings('max_store_size = "1.5MB"\n')
    w.run("prune")
    assert "cut by max_store_size" in w.says("status") and w.json("status")["cut_by_size_cap"]


@linux
def test_a_store_that_cannot_be_written_protects_nothing(w):
    w.run("init", "claude")
    w.turn("work", {})
    os.chmod(w.project().store.objects, 0o500)
    assert "cannot write" in w.says("status", code=1, unprivileged=True)
    w.run("status", unprivileged=True, env={"CLAUDE_CODE_SESSION_ID": "in a sandbox"})


def test_the_settings_of_the_folder_that_you_are_in_count(w):
    w.run("init", "claude")
    put(w, "PROJECT/src/.claude/settings.json", OFF)
    assert "disableAllHooks" in w.says("status", cwd=w.root / "src", code=1)


def test_an_edited_hook_is_not_trusted_until_it_has_run(w):
    w.run("init", "claude")
    w.turn("work", {})
    time.sleep(0.02)
    settings = w.home / ".claude/settings.json"
    settings.write_text(settings.read_text().replace('"command": "/', '"command": "false && /'))
    assert "not tested" in w.says("status") and not w.json("status")["protected"]
