"""bisect: the right row, and the files back whatever happens."""

import errno
import itertools
import os
import signal
import subprocess
import sys
import time

import pytest
from faults import with_fault
from world import TAKEBACK, posix

import takeback
from takeback.extras.bisect import run as bisect
from takeback.restore.apply.restorer import Restorer

pytestmark = posix
IS_SOUND = ["sh", "-c", "! grep -r BROKEN src"]


@pytest.fixture
def project(w, monkeypatch):
    """Its bisects do not wait for the next second."""
    monkeypatch.setattr(bisect.time, "sleep", lambda _: None)
    return takeback.Project(w.root)


def turns(w, count, bad):
    for number in range(count):
        more = {"src/bad.py": "BROKEN"} if number == bad else {}
        w.turn(f"turn {number}", {"count.txt": str(number), f"new{number}/file": "x", **more})
    return w.state()


def is_sound(w):
    return not any("BROKEN" in path.read_text() for path in (w.root / "src").iterdir())


@pytest.mark.parametrize("bad", [0, 1, 7, 14, 15])
def test_it_finds_each_turn_in_few_runs_and_leaves_no_trace(w, project, bad):
    now, tried = turns(w, 16, bad), []
    rows = project.log(50)
    assert project.bisect(lambda: tried.append(1) or is_sound(w)).label == f"turn {bad}"
    assert (w.state(), project.log(50)) == (now, rows) and len(tried) <= 10
    w.fsck()


def test_undo_and_redo_take_what_they_would_have(w, project):
    turns(w, 5, 1)
    project.undo()
    plans = [w.says("-n"), w.says("redo", "-n"), w.says("recover")]
    assert project.bisect(lambda: is_sound(w)).label == "turn 1"
    assert [w.says("-n"), w.says("redo", "-n"), w.says("recover")] == plans
    assert {line.label for line in project.blame("count.txt")} == {"turn 3"}
    assert "bisect" not in str(w.prompt("next"))
    w.stop()
    assert project.bisect(lambda: is_sound(w)).label == "turn 1"


def test_an_old_breakage_or_an_undone_one_is_not_blamed(w, project):
    w.turn("old", {"src/old.py": "BROKEN"})
    w.turn("mend", {"src/old.py": "sound"})
    turns(w, 3, None)
    w.turn("undone", {"src/undone.py": "BROKEN"})
    w.write({"mine.txt": "mine"})
    project.undo()
    w.turn("culprit", {"src/app.py": "BROKEN"})
    w.turn("last", {"last.txt": "x"})
    assert project.bisect(lambda: is_sound(w)).label == "culprit"


def test_your_own_edit_is_found_inside_a_turn_and_before_any_checkpoint(w, project):
    w.flags = ["--steps"]
    w.turn("work", lambda: (w.shell("touch a"), w.write({"src/app.py": "BROKEN"}), w.shell("touch b")))
    assert project.bisect(lambda: is_sound(w)).agent == "you"
    w.turn("mend", lambda: w.shell("rm src/app.py"))
    w.write({"src/util.py": "BROKEN"})
    project.undo(turn=project.bisect(lambda: is_sound(w)).id)
    assert is_sound(w)


def test_skips_are_worked_round_or_named(w, project):
    now = turns(w, 8, 4)
    assert (
        project.bisect(lambda: None if w.read("count.txt") in ("2", "6") else is_sound(w)).label == "turn 4"
    )
    with pytest.raises(takeback.TakebackError, match=r"(?s)one of 2 rows.*turn 3.*turn 4"):
        project.bisect(lambda: None if w.read("count.txt") == "3" else is_sound(w))
    assert w.state() == now


def test_what_cannot_be_bisected_is_said(w):
    now = turns(w, 3, 0)
    assert "passes now" in w.says("bisect", "--", "true", code=1)
    assert "never passed" in w.says("bisect", w.id_of("turn 1"), "--", *IS_SOUND, code=1)
    assert "no such command" in w.says("bisect", "--", "./none", code=1)
    assert "after `--`" in w.says("bisect", "pytest", code=2) and w.state() == now


def test_ignored_files_and_git_are_not_touched_and_not_copied(w, project):
    w.write({".gitignore": "", ".env": None})
    w.turn("bad", {"src/app.py": "BROKEN"})
    w.turn("ignore", {".gitignore": "*.key\n"})
    w.turn("look", {})
    w.write({"my.key": "a-secret-value"})
    now = w.state(with_git=True)
    assert project.bisect(lambda: w.read("my.key").startswith("a") and is_sound(w)).label == "bad"
    w.turn("next", {})
    assert w.state(with_git=True) == now and "a-secret-value" not in w.in_history()
    assert not w.project().store.tip().still_ignored


def test_edits_made_meanwhile_are_kept(w, project):
    w.turn("bad", {"src/bad.py": "BROKEN", "docs/guide.md": "newer\n"})
    w.turn("edit", lambda: w.edit("src/app.py", 2, "AGENT"))

    def test():
        if w.read("src/bad.py") is None:
            w.write({"mine.txt": "mine", "docs/guide.md": "clashes\n"})
        elif "AGENT" not in w.read("src/app.py"):
            w.edit("src/app.py", 30, "MINE")
        return is_sound(w)

    with pytest.warns(UserWarning, match="docs/guide.md") as told:
        project.bisect(test)
    assert "AGENT" in w.read("src/app.py") and "MINE" in w.read("src/app.py")
    assert (w.read("mine.txt"), w.read("docs/guide.md")) == ("mine", "newer\n")
    assert w.paste(str(told[0].message), "show").stdout == "clashes\n"


def test_it_does_not_start_while_another_sessions_turn_runs(w):
    turns(w, 2, 1)
    w.prompt("still at it", "two")
    assert "still at it" in w.says("bisect", "--", *IS_SOUND, code=3)
    own = {"CLAUDE_CODE_SESSION_ID": "two"}
    assert "turn 1" in w.says("bisect", "--", *IS_SOUND, env=own)
    w.write({"later.txt": "x"})
    w.stop("two")
    assert w.json("-n")["label"] == "still at it"


def test_bytecode_of_the_same_size_does_not_mislead_it(w):
    for number in range(4):
        w.turn(f"turn {number}", {"value.py": f"SOUND = {int(number < 2)}  # {number}\n"})
    test = [sys.executable, "-c", "import value; exit(not value.SOUND)"]
    assert 'since "turn 2"' in w.says("bisect", "--", *test) and w.spawn(test).returncode


def stuck(w):
    """A bisect whose command hangs at an older state."""
    script = "[ $(cat count.txt) = 3 ] && exit 1; echo $$ > ../pid; exec sleep 100"
    command = [TAKEBACK, "bisect", "--", "sh", "-c", script]

    def as_in_a_terminal():  # a suite that was started with `&` ignores Ctrl-C
        os.setsid()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    child = subprocess.Popen(
        command, cwd=w.root, env=w.env, stderr=subprocess.DEVNULL, preexec_fn=as_in_a_terminal
    )
    while not w.read("../pid"):
        assert child.poll() is None
        time.sleep(0.05)
    return child


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_command_and_puts_the_files_back(w, number):
    now = turns(w, 4, 1)
    child = stuck(w)
    assert "is running" in w.says(code=1) and "is running" in w.says("bisect", "--", "false", code=1)
    child.send_signal(number)
    assert child.wait(60) == 128 + number and w.state() == now


def test_after_a_kill_the_hook_warns_and_takeback_puts_them_back_and_no_more(w):
    now = turns(w, 4, 1)
    child = stuck(w)
    os.killpg(child.pid, signal.SIGKILL)
    child.wait()
    assert "older versions" in w.prompt("next")["systemMessage"]
    w.write({"later.txt": "x"})
    w.stop()
    w.run("prune", "--keep", "0d")
    for command in (["redo"], ["to", "now"], ["bisect", "--", "false"], ["status"]):
        assert "cut short" in w.says(*command, code=1)
    assert "No turn was taken back" in w.says()
    assert w.state() == now | {"later.txt": w.state()["later.txt"]} and w.prompt("again") == {}


@pytest.mark.sweep
def test_a_death_at_any_write_loses_nothing(w, project):
    now = turns(w, 2, 1)
    for number in itertools.count(1, 2):
        died = with_fault(number, "death", lambda: project.bisect(lambda: is_sound(w)))
        if w.project().store.tip().bisecting:
            w.restore()
        elif died:
            project.save()  # a scan clears temporary files away
        assert w.state() == now, number
        if not died:
            break
    assert number > 40 and project.undo().label == "turn 1"


@pytest.mark.parametrize("place", ["stage", "_create"])
def test_a_disk_that_fills_meanwhile_is_exit_4_and_takeback_then_puts_them_back(
    w, project, monkeypatch, place
):
    now = turns(w, 3, 1)

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:

        def test():
            if w.state() != now:
                patch.setattr(Restorer, place, full)
            return is_sound(w)

        with pytest.raises(takeback.TakebackError, match="o space left") as caught:
            project.bisect(test)
    assert caught.value.exit_code == 4 and w.state() != now
    w.paste(caught.value.hint, "takeback")
    assert w.state() == now and project.undo().label == "turn 2"


def test_the_guard_judges_the_command_that_it_would_run(w):
    assert "beyond" in w.says("policy", "check", "takeback bisect abcd --force -- git push", code=None)


@pytest.mark.parametrize("run", [1, 2, 3, 4])
def test_an_edit_is_kept_whichever_run_it_meets(w, project, run):
    w.turn("first", {"a": ""})
    w.turn("bad", lambda: w.edit("src/app.py", 4, "BROKEN"))
    turns(w, 2, None)
    runs = itertools.count(1)
    project.bisect(lambda: (next(runs) == run and w.edit("src/app.py", 30, "MINE")) or is_sound(w))
    assert "MINE" in w.read("src/app.py") and "BROKEN" in w.read("src/app.py")


def test_a_turn_that_leads_back_to_an_earlier_state_can_be_the_one(w, project):
    for label in ("breaks", "mends", "breaks again"):
        w.turn(label, {"src/app.py": "sound" if label == "mends" else "BROKEN"})
    w.turn("last", {"a": ""})
    assert project.bisect(lambda: is_sound(w)).label == "breaks again"


def test_your_folder_stays_and_an_older_one_goes_with_its_caches(w):
    w.write({"old/module.py": ""})
    w.turn("first", {"a": ""})
    w.turn("bad", {"src/app.py": "BROKEN"})
    now = w.turn("last", {"old": None, "new/file": ""})
    folder = os.open(w.root / "new", os.O_RDONLY)
    test = "mkdir ../old/__pycache__; touch ../old/__pycache__/a; ! grep -r BROKEN ../src"
    assert 'since "bad"' in w.says("bisect", "--", "sh", "-c", test, cwd=w.root / "new")
    assert w.state() == now and os.listdir(folder) == ["file"]
    os.close(folder)


def test_a_test_that_is_newer_than_the_states_is_not_said_to_fail_there(w):
    turns(w, 2, 0)
    w.write({"check": "#!/bin/sh\nexit 1\n"})
    (w.root / "check").chmod(0o755)
    said = w.says("bisect", "--", "./check", code=1)
    assert "there is no ./check" in said and "nothing is known of the 3 older states" in said


def test_what_each_trial_writes_is_listed_only_on_request(w, project):
    turns(w, 8, 2)
    rows, trials = project.log(50), itertools.count()
    with pytest.warns(UserWarning, match="Edits made to report.xml"):
        project.bisect(lambda: w.write({"report.xml": str(next(trials))}) or is_sound(w))
    assert project.log(50)[1:] == rows  # after the one row for the first trial, which had your own files
    assert len(project.log(50, "report.xml")) == next(trials) > 2
