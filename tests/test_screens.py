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

pytestmark = pytest.mark.clients


@contextmanager
def screen_of(w, agent, *arguments):
    client = Client(w, agent)
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    path = os.pathsep.join([os.path.dirname(TAKEBACK), client.path])
    (w.home / ".bash_profile").write_text(f"PATH={path}\n")  # Codex starts a login shell
    command = [*client.offline, sys.executable, CLIENTS / "screen.py", agent, w.home, w.root, *arguments]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=w.env | {"PATH": path}, stdin=pipe, stdout=pipe, text=True) as driver:

        def do(until, **request):
            print(json.dumps({"until": until, **request}), file=driver.stdin, flush=True)
            seen = json.loads(driver.stdout.readline())
            assert until in seen["screen"], seen["screen"]
            return seen

        yield do


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def wait_for_the_end_of_the_turn(w):
    wait_for(lambda: (tip := w.project().store.tip()) and tip.kind == "end")
    time.sleep(1)  # the client takes keys again once the hook has exited


def trust_hooks(do):
    shown = do("Trust all and continue")["screen"]
    number = next(line for line in shown.splitlines() if "Trust all" in line).split(".")[0][-1]
    deadline = time.monotonic() + 60
    while f"\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} {number}." not in shown and "Trust all" in shown:
        assert time.monotonic() < deadline, shown
        shown = do("", keys=[number])["screen"]  # it drops keys for a moment after it has drawn the question
    do("mock-model", keys=["Enter"])


@contextmanager
def ready(w, agent):
    w.run("init", agent)
    with screen_of(w, agent) as do:
        trust_hooks(do) if agent == "codex" else do("accept edits on")
        yield do


def edit(w, agent, name, line):
    """A call of the agent's own editing tool, which makes a file."""
    if agent == "claude":
        return ["Write", {"file_path": str(w.root / name), "content": f"{line}\n"}]
    return f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {name}\n+{line}\n*** End Patch\nEOF"


both = pytest.mark.parametrize("agent", ["claude", "codex"])


@both
def test_what_you_edit_during_a_turn_stays_and_what_git_clean_took_comes_back(w, agent):
    w.write({"notes.txt": "never committed\n"})
    before = w.state()
    with ready(w, agent) as do:
        do("tidy up", type="tidy up", steps=["git clean -fdx", "sleep 4", "rm docs/guide.md"])
        wait_for(lambda: (tip := w.project().store.tip()) and tip.call and tip.call.label == "sleep 4")
        w.edit("src/app.py", 30, "mine")
        wait_for_the_end_of_the_turn(w)
    assert w.read(".env") is None and w.read("docs/guide.md") is None
    mine = w.state()["src/app.py"]
    assert "Left as yours: src/app.py" in w.says()
    assert w.state() == before | {"src/app.py": mine}


@both
def test_what_you_edit_after_esc_stays(w, agent):
    before = w.state()
    with ready(w, agent) as do:
        do("rewrite", type="rewrite", steps=["rm -r docs; sh -c 'sleep 50'"])
        wait_for(lambda: not (w.root / "docs").exists())
        do("nterrupted", keys=["Escape"])
        time.sleep(1.5)
        w.edit("src/app.py", 30, "mine")
        mine = w.state()["src/app.py"]
        assert w.in_terminal()[0] == 0
    assert w.state().items() >= (before | {"src/app.py": mine}).items()  # Codex's sandbox leaves placeholders


@both
def test_a_formatter_hook_after_each_edit_goes_with_the_turn(w, agent):
    formatter = {"type": "command", "command": f"sleep 0.7; sed -i 's/=/ = /;s/  / /g' {w.root}/new*.py"}
    file = w.home / (".claude/settings.json" if agent == "claude" else ".codex/hooks.json")
    file.parent.mkdir()
    file.write_text(json.dumps({"hooks": {"PostToolUse": [{"hooks": [formatter]}]}}))
    before = w.state()
    with ready(w, agent) as do:
        do(
            "Done.",
            type="add two",
            steps=[edit(w, agent, "new1.py", "x=1"), edit(w, agent, "new2.py", "y=2")],
        )
        wait_for_the_end_of_the_turn(w)
    assert w.read("new2.py") == "y = 2\n"
    assert w.json()["notes"] == [] and w.state() == before


def test_claude_enters_a_worktree_in_the_middle_of_a_turn(w):
    with ready(w, "claude") as do:
        steps = [
            "echo here > docs/guide.md",
            ["EnterWorktree", {"name": "side"}],
            "rm -r src; echo x > work.py",
        ]
        do("Done.", type="try it aside", steps=steps)
        wait_for_the_end_of_the_turn(w)
    side = w.root / ".claude/worktrees/side"
    assert (side / "work.py").exists() and not (side / "src").exists()
    assert w.json("-C", side)["label"] == "try it aside"
    assert (side / "src/app.py").exists() and not (side / "work.py").exists()
    assert w.read("docs/guide.md") == "guide\n"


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


def test_claude_continues_in_the_resumed_session_and_not_in_the_original(w):
    with ready(w, "claude") as do:
        for fruit in ("apples", "plums"):
            do(fruit, type=f"remember {fruit}", steps=[f"touch {fruit}"])
            wait_for((w.root / fruit).exists)
            wait_for_the_end_of_the_turn(w)
    w.run()
    client = Client(w, "claude")
    env = {"PATH": client.path, "CLAUDE_CONFIG_DIR": str(w.home / ".claude")}
    assert w.spawn([*client.offline, TAKEBACK, "resume"], env=env).returncode == 0
    with screen_of(w, "claude", "--continue") as do:
        assert "plums" not in do("remember apples")["screen"]


def test_in_codex_a_command_that_goes_on_after_esc_is_not_passed_over(w):
    with ready(w, "codex") as do:
        good = w.turn("good", {"good.txt": "good"})
        command = "mkdir dist; touch dist/began; until [ -e dist/go ]; do sleep 0.1; done; rm -r docs"
        do("", type="migrate", steps=[command])
        wait_for((w.root / "dist/began").exists)
        time.sleep(3)  # it does end a command that has only just started
        do("interrupted", keys=["Escape"])
        wait_for_the_end_of_the_turn(w)
        w.write({"dist/go": ""})
        wait_for(lambda: not (w.root / "docs").exists())
    w.paste(w.says(code=3), "--turn")
    assert w.state().items() >= good.items()


def test_in_codex_hooks_are_approved_under_a_profile_and_a_turn_is_taken_back(w):
    w.run("init", "codex")
    before = w.state()
    with screen_of(w, "codex") as do:
        assert "approve" in w.says("status", code=1)
        trust_hooks(do)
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


@both
def test_the_window_shows_what_a_script_destroyed_and_the_question_comes_before_a_wipe(w, agent):
    w.write({"clean.py": "import os; os.remove('.e' + 'nv')"})
    with ready(w, agent) as do:
        seen = do("!takeback", type="clean up", steps=["python3 clean.py"])
        assert "This turn deleted .env" in seen["screen"]
        wait_for_the_end_of_the_turn(w)
        # If the question failed, this would still remove nothing.
        do("could never undo this", type="wipe", steps=["false && rm -rf ~/.takeback"])
