"""A bare undo concerns the newest turn that did anything, and `--since` takes several as one."""

import time

import pytest
from world import LINES, posix

from takeback.model.records import Request
from takeback.restore.run import restore

pytestmark = posix
VENV = {".venv/pyvenv.cfg": "", ".venv/lib/python3.11/site-packages/requests-2.31.0.dist-info/METADATA": ""}


@pytest.fixture
def s(w):
    w.flags = ["--steps", "--rescue"]
    w.write(VENV)
    time.sleep(0.03)
    w.turn("good", lambda: w.step("./make", {"good.txt": "good"}))
    return w


def upgrade(w, files=None):
    packages = w.root / ".venv/lib/python3.11/site-packages"
    call = {"tool_name": "Bash", "tool_input": {"command": "pip install -U requests"}, "tool_use_id": "1"}
    w.hook("PreToolUse", **call)
    (packages / "requests-2.31.0.dist-info").rename(packages / "requests-2.32.3.dist-info")
    w.write(files or {})
    w.hook("PostToolUse", **call)


@pytest.mark.parametrize("command", ["python backfill.py --prod", "make deploy", "pytest; ./notify"])
def test_it_stops_once_at_a_command_that_left_no_trace(s, command):
    s.turn("unseen", lambda: s.step(command))
    said = s.says(code=3)
    assert '"unseen"' in said.splitlines()[0] and "cannot see" in said and s.read("good.txt")
    assert [one["reason"] for one in s.json(code=3)["decisions"]] == ["no-trace"]
    assert s.json("--force")["label"] == "good"


@pytest.mark.parametrize(
    "command", ["pytest -q | tail", "git status", "npm test", "make", "touch -c nothing"]
)
def test_checks_are_passed_over_in_silence(s, command):
    s.turn("look", lambda: s.step(command))
    done = s.json()
    assert (done["label"], done["notes"]) == ("good", [])


def test_a_turn_that_was_taken_back_file_by_file_is_no_stop(s):
    s.turn("work", lambda: s.step("./script", {"a.txt": "a"}))
    s.run("a.txt")
    assert s.json()["label"] == "good"


def test_a_turn_that_only_changed_packages_is_a_stop_with_the_command(s):
    s.turn("upgrade", lambda: upgrade(s))
    said = s.says(code=3)
    assert '"upgrade"' in said.splitlines()[0] and "requests==2.31.0" in said and s.read("good.txt")


def test_an_undo_names_the_packages_and_runs_nothing_unasked(s):
    s.turn("upgrade", lambda: upgrade(s, {"requirements.txt": "a"}))
    assert "requests==2.31.0" in s.says("-n")
    (offered,) = s.json()["packages"]
    assert (
        offered["result"] == "offered"
        and "requests==2.31.0" in offered["command"]
        and not s.read("requirements.txt")
    )


@pytest.mark.parametrize("is_removed", [False, True])
def test_a_turn_in_a_worktree_is_a_stop_from_the_main_checkout_only(s, is_removed):
    s.commit()
    for name in ("try", "other"):
        s.git("worktree", "add", "-q", f".claude/worktrees/{name}")
    s.turn("newer", lambda: s.step("./make", {"newer.txt": "x"}))
    main = s.root
    for name in ("other", "try"):
        s.root = main / ".claude/worktrees" / name
        s.turn(f"in {name}", lambda name=name: s.step("./make", {"wip.txt": "wip"}, name), name)
    s.root = main
    if is_removed:
        s.git("worktree", "remove", "--force", ".claude/worktrees/try")
    said = s.says(code=3)
    assert "worktrees/try" in said and s.read("newer.txt")
    assert s.json("-n", cwd=main / ".claude/worktrees/other")["label"] == "in other"
    s.paste(said, "-C")
    assert s.read(".claude/worktrees/try/wip.txt") == ("wip" if is_removed else None)


def test_several_turns_go_back_as_one_with_git_and_your_edits_stay(s):
    head = s.git("rev-parse", "HEAD")
    s.turn("first", lambda: s.step("./one", {"src/app.py": LINES.replace("line 3\n", "A\n"), ".env": "A=1"}))
    s.edit("src/app.py", 30, "MINE")
    s.turn("second", lambda: s.shell("rm -r docs; echo A=2 > .env; git commit -qm wip -- docs"))
    after = s.state()
    assert "and 1 later turn" in s.says("undo", "--since", s.id_of("first"))
    assert s.read("src/app.py") == LINES.replace("line 30\n", "MINE\n") and "local-only" in s.read(".env")
    assert s.git("rev-parse", "HEAD") == head and s.read("good.txt")
    assert [row["undone"] for row in s.json("log") if row["kind"] == "turn"] == [True, True, False]
    s.run("redo")
    assert s.state() == after


def test_since_takes_a_time_and_leaves_out_what_is_undone_already(s):
    moment = time.time()
    for name in "abc":
        s.turn(name, lambda name=name: s.step("./make", {name: name}))
    s.run("--turn", s.id_of("b"))
    assert [one.path for one in restore(s.project(), Request(since=f"@{moment}")).plan.actions] == ["a", "c"]
    s.run("undo", "--since", "1h")
    assert not s.read("good.txt") and "Nothing of the turns" in s.says("undo", "--since", "1h", code=1)


def test_recover_lists_what_an_undo_removed_only_with_all(s):
    s.run()
    assert s.json("recover") == [] and [one["path"] for one in s.json("recover", "--all")] == ["good.txt"]


def test_log_has_a_turn_that_only_installed_and_names_sessions_where_there_are_several(s):
    assert "claude  good" in s.says("log")
    s.turn("upgrade", lambda: upgrade(s))
    s.turn("other", {"other.txt": ""}, session="two")
    rows = [line.split()[3:] for line in s.says("log").splitlines()]
    assert rows[:2] == [["claude:two", "other", "other.txt"], ["claude:one", "upgrade", "1", "package"]]


def test_a_stop_at_packages_is_answered_by_compensate_or_on_a_terminal(s):
    s.write({".venv/bin/python": "#!/bin/sh\necho $@ >> ../ran"})
    (s.root / ".venv/bin/python").chmod(0o755)
    s.turn("upgrade", lambda: upgrade(s))
    assert s.in_terminal(keys=b"n\nn\n")[0] == 3 and not s.read("../ran")
    assert s.in_terminal(keys=b"y\n")[0] == 0
    s.run("redo")
    s.run("--compensate")
    assert s.read("../ran").count("pip install requests==2.31.0") == 2 and s.read("good.txt")


def test_a_stop_is_its_turn_its_reason_and_the_way_on(s):
    s.turn("unseen", lambda: s.step("./notify"))
    assert s.says(code=3).splitlines()[1:3] == [
        "  ? It ran ./notify, and takeback cannot see what that did.",
        '      takeback --force  takes back the turn before, "good"',
    ]
    assert s.json(code=3)["decisions"][0]["cause"] == "cannot-come-back" and "good.txt" in s.says(
        "-n", code=3
    )


def test_a_redo_names_all_the_turns_of_its_undo(s):
    s.turn("later", {"later.txt": ""})
    s.run("undo", "--since", s.id_of("good"))
    assert "and 1 later turn" in s.says("redo")


@pytest.mark.parametrize(("command", "code"), [("make test", 0), ("npm install", 3)])
def test_what_changed_during_a_newer_test_run_or_install_is_listed(s, command, code):
    s.turn("check", lambda: s.step(command, {"docs/guide.md": "junk"}))
    said = s.says(code=code)
    assert 'Left as yours: docs/guide.md, which changed during "check"' in said
    s.paste(said, "--everything")
    assert s.read("docs/guide.md") == "guide\n"


def test_since_lists_that_too(s):
    s.turn("check", lambda: (s.step("make test", {"docs/guide.md": "junk"}), s.edit_call({"a.txt": ""})))
    assert "Left as yours: docs/guide.md" in s.says("undo", "--since", s.id_of("good"))


REPLIES = {
    "claude": '"type": "assistant", "message": {"content": [{"type": "tool_use", "name": "TOOL"}]}',
    "qwen": '"type": "assistant", "message": {"parts": [{"functionCall": {"name": "TOOL"}}]}',
    "gemini": '"type": "gemini", "content": "", "toolCalls": [{"name": "TOOL"}]',
}


@pytest.mark.parametrize("agent", REPLIES)
@pytest.mark.parametrize("tool", ["glob", "bash"])
def test_a_first_turn_with_no_call_hook_owns_nothing_if_its_transcript_shows_only_reads(w, agent, tool):
    w.flags, transcript = ["--steps"], w.base / "transcript.jsonl"
    prompt, stop = ("BeforeAgent", "AfterAgent") if agent == "gemini" else ("UserPromptSubmit", "Stop")
    w.hook(prompt, agent=agent, prompt="a question", transcript_path=str(transcript))
    reply = REPLIES[agent].replace("TOOL", tool)
    transcript.write_text(f'{{"timestamp": "2999-01-01T00:00:00Z", {reply}}}')
    w.write({"a.txt": ""})
    w.hook(stop, agent=agent, transcript_path=str(transcript))
    assert [one["agent"] for one in w.json("log")] == ["you" if tool == "glob" else agent]
