"""The real clients' own screens, in tmux: what a person types there, and what they see."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from test_clients import CLIENTS, Client
from world import TAKEBACK


@contextmanager
def screen_of(w, agent):
    client = Client(w, agent)
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    path = os.pathsep.join([os.path.dirname(TAKEBACK), client.path])
    (w.home / ".bash_profile").write_text(f"PATH={path}\n")  # Codex starts a login shell
    command = [*client.offline, sys.executable, CLIENTS / "screen.py", agent, w.home, w.root]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=w.env | {"PATH": path}, stdin=pipe, stdout=pipe, text=True) as driver:

        def do(until, **request):
            print(json.dumps({"until": until, **request}), file=driver.stdin, flush=True)
            seen = json.loads(driver.stdout.readline())
            assert until in seen["screen"], seen["screen"]
            return seen

        yield do


def wait_for_the_end_of_the_turn(w):
    deadline = time.monotonic() + 60
    while not ((tip := w.project().store.tip()) and tip.kind == "end"):
        assert time.monotonic() < deadline, "no stop hook ran"
        time.sleep(0.1)
    time.sleep(1)  # the client takes keys again once the hook has exited


def test_in_claude_code_a_turn_is_taken_back_after_a_clear(w):
    (w.home / ".claude").mkdir()
    (w.home / ".claude/settings.json").write_text(
        '{"respondToBashCommands": false}'
    )  # else the model comments
    w.run("init", "claude")
    before = w.state()
    with screen_of(w, "claude") as do:
        do("accept edits on")
        do("Done.", type="tidy up", steps=["rm -r src"])
        wait_for_the_end_of_the_turn(w)
        w.turn("somebody else's", {"theirs.txt": "x"}, "another session")
        asked = do("/clear", type="/clear")["requests"]
        time.sleep(2)
        seen = do('Took back "tidy up"', type="!takeback")
        assert "restored  src/app.py" in seen["screen"]
        time.sleep(2)
        assert do("Took back")["requests"] == asked, "the model was asked"
    assert w.state() == before | {"theirs.txt": w.state()["theirs.txt"]}


def test_in_codex_hooks_are_approved_under_a_profile_and_a_turn_is_taken_back(w):
    w.run("init", "codex")
    before = w.state()
    with screen_of(w, "codex") as do:
        shown = do("Trust all and continue")["screen"]
        assert "approve" in w.says("status", code=1)
        number = next(line for line in shown.splitlines() if "Trust all" in line).split(".")[0][-1]
        do("mock-model", keys=[number, "Enter"])
        do("Done.", type="tidy up", steps=["rm -r src"])
        wait_for_the_end_of_the_turn(w)
        assert "trusted_hash" in (w.home / ".codex/scripted-model.config.toml").read_text()
        (codex,) = [one for one in w.json("status", code=None)["agents"] if one["agent"] == "codex"]
        assert codex["approved"] and codex["last_ran"] and not codex["problem"]
        asked = do("mock-model", type="/clear")["requests"]
        time.sleep(2)
        do('Took back "tidy up"', type="!takeback")
        time.sleep(2)
        assert do("Took back")["requests"] == asked, "the model was asked"
    assert w.state() == before
