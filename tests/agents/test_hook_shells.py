"""Each agent's hook command for each system, run in the shell that the agent uses there."""

import json
import os
import shutil
import sys

import pytest
from world import REPO, linux

from takeback.agents import install, registry
from takeback.agents.hookfiles.setup import command_in
from takeback.model.records import PROMPT
from takeback.system import host, shells

POWERSHELL = REPO / "tests/shells/powershell/bin/pwsh"
AGENTS = [agent.name for agent in registry.all_agents() if not agent.template]


def as_on_windows(monkeypatch, has_git_bash=False):
    """Only for the text of commands. PowerShell for Linux reads it as the one on Windows does."""
    if not POWERSHELL.exists():
        pytest.skip(f"needs {POWERSHELL}")
    monkeypatch.setattr(host, "WINDOWS", True)
    bash = shutil.which("bash") if has_git_bash else ""
    monkeypatch.setattr(host, "find_shell", lambda name: str(POWERSHELL) if name == "powershell" else bash)


def fire(w, agent, python):
    event = next(name for name, kind in agent.events.items() if kind == PROMPT)
    entry = agent.entry(event, [python, *install.hook_arguments(agent, install.Options(), PROMPT)[1:]])
    command = command_in(entry)
    payload = json.dumps(
        agent.sample_prompt(event, str(w.root)) | {"prompt": "é $HOME `x`"}, ensure_ascii=False
    )
    text = agent.as_run(command, payload)
    env = {
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
        "DOTNET_ROOT": str(POWERSHELL.parents[1] / "lib/dotnet"),
    }
    return entry, w.spawn(shells.to_run(text, agent.shell()), input=payload * (text == command), env=env)


@linux
@pytest.mark.parametrize(
    ("name", "system"),
    [
        (name, system)
        for name in AGENTS
        for system in ("posix", "windows", "windows with git bash")
        if name != "kimi" or system == "posix"  # on Windows it uses cmd.exe
    ],
)
def test_it_saves_a_checkpoint_and_does_no_harm_once_takeback_is_gone(w, monkeypatch, name, system):
    if system != "posix":
        as_on_windows(monkeypatch, "bash" in system)
    agent, python = registry.load(name), w.base / "O'Neil $dev" / "python"
    python.parent.mkdir()
    python.write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    entry, done = fire(w, agent, str(python))
    assert (done.returncode, done.stderr) == (0, "")
    python.unlink()
    _, gone = fire(w, agent, str(python))
    is_powershell = agent.shell() == shells.POWERSHELL
    monkeypatch.undo()
    tip = w.project().store.tip()
    assert (tip.agent, tip.label) == (name, "é $HOME `x`")
    if name == "cursor" and is_powershell:  # its hook has to be a single command
        assert gone.stdout == "" and gone.returncode in (0, 1)
    else:
        assert gone.returncode == 0 and agent.gone() in json.dumps(json.loads(gone.stdout))
    assert ('"shell": "powershell"' in json.dumps(entry)) == (is_powershell and name in ("claude", "qwen"))


@pytest.mark.parametrize("name", [agent.name for agent in registry.all_agents()])
def test_a_plain_init_keeps_the_guard_and_remove_leaves_nothing(w, name):
    w.run("init", name, "--guard")
    (again,) = w.json("init", name)["agents"]
    assert (again["changed"], again["guard"], again["steps"], again["rescue"]) == (False, True, True, True)
    w.run("init", name, "--remove")
    left = [path for path in w.home.rglob("*") if path.is_file() and ".takeback" not in path.parts]
    assert left == []


@pytest.mark.parametrize("name", ["cursor", "copilot"])
def test_status_reports_an_install_that_misses_failed_calls(w, name):
    w.run("init", name)
    path = registry.load(name).hooks_path()
    config = json.loads(w.read(path))
    del config["hooks"]["postToolUseFailure"]
    w.write({path: json.dumps(config)})
    assert "Some of its hooks are missing" in w.says("status", code=1)
    w.run("init", name)
    assert w.json("status")["agents"][0]["tested"]


@pytest.mark.parametrize(
    "layer",
    [
        "# mine\n[]\n",
        "- id: skill-office\r\n  disabled: true\r\n",
        "\ufeff- id: a\n",
        "[{id: a, disabled: true}]\n",
        "# top\n- id: 'a'  # why\n  config:\n    key: !!js env.KEY\n\n- insert:\n    - id: b\n# end\n",
    ],
)
def test_deepseeks_list_of_patches_gets_our_plugin_and_loses_it_again(w, layer):
    w.write({w.home / ".dsh/cordis.patch.yml": layer})
    (report,) = w.json("init", "deepseek")["agents"]
    assert not report["to_do"] and "takeback.mjs" in w.read(w.home / ".dsh/cordis.patch.yml")
    w.run("init", "deepseek", "--remove")
    assert w.read(w.home / ".dsh/cordis.patch.yml") == layer


@linux
def test_the_plugin_and_the_skill_start_takeback_from_powershell(w, monkeypatch):
    as_on_windows(monkeypatch)
    codex = registry.load("codex")
    script = w.base / "with space" / "takeback"
    script.parent.mkdir()
    script.symlink_to(shutil.which("takeback", path=os.path.dirname(sys.executable)))
    monkeypatch.setattr(sys, "executable", str(script.with_name("python")))
    env = {"PATH": f"{script.parent}:{w.env['PATH']}", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    env["DOTNET_ROOT"] = str(POWERSHELL.parents[1] / "lib/dotnet")
    (hooks,) = [text for path in (REPO / "hooks").glob("*.json") if "codex" in (text := path.read_text())]
    command = json.loads(hooks)["hooks"]["UserPromptSubmit"][0]["hooks"][0]["commandWindows"]
    payload = json.dumps(w.payload("UserPromptSubmit", prompt="from the plugin"))
    w.spawn(shells.to_run(command, "powershell"), input=payload, env=env)
    log = w.spawn(shells.to_run(f"{install.command_for_agents(codex)} log --all", "powershell"), env=env)
    assert "from the plugin" in log.stdout
