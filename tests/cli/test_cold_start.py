"""Most tests fork a warm process. Here each command starts from nothing, and a fork is held against that."""

import json
import os
import sys

import pytest
from world import linux

from takeback.wording.commands import COMMANDS

RUNS = [
    ("undo",),
    ("redo",),
    ("to", "{turn}^"),
    ("log", "--steps"),
    ("ls",),
    ("diff",),
    ("show", "{turn}"),
    ("fork", "{turn}", "../copy"),
    ("export", "../page.html"),
    ("recover", "guide.md"),
    ("blame", "src/app.py"),
    ("bisect", "--", sys.executable, "-c", "import os; exit(not os.path.exists('docs/guide.md'))"),
    ("save", "by", "me"),
    ("run", "--", sys.executable, "-c", "pass"),
    ("init", "claude"),
    ("completion", "bash"),
    ("projects",),
    ("prune",),
    ("forget", "docs", "--yes"),
    ("policy", "validate"),
    ("audit",),
    ("demo",),
]
# Without an agent or a terminal, these can only say so.
REFUSALS = [("status",), ("resume",), ("ui",)]
# It never ends by itself. tests/recording/test_watch.py starts it.
ENDLESS = ["watch"]


@pytest.fixture
def turn(w):
    """The id of a turn that is in effect. A later one was taken back."""
    w.turn("work", {"src/app.py": "changed\n", "docs/guide.md": None})
    w.turn("more", {"new.txt": "new\n"})
    w.restore()
    return w.id_of("work")


def test_no_command_is_left_out():
    assert sorted([words[0] for words in RUNS + REFUSALS] + ENDLESS) == sorted(COMMANDS)


@pytest.mark.parametrize("words", RUNS + REFUSALS, ids=lambda words: words[0])
def test_each_command_runs_in_a_real_process(w, turn, words):
    w.run(*[word.format(turn=turn) for word in words], real=True, code=1 if words in REFUSALS else 0)


SURROUNDINGS = """
import json, os, sys
del os.environ["TAKEBACK_RUN"]  # the id of the turn
streams = [os.readlink(f"/proc/{os.getppid()}/fd/{number}")[:4] for number in range(3)]
status = open(f"/proc/{os.getppid()}/status").read().splitlines()
signals = [line for line in status if line.startswith(("SigBlk", "SigIgn"))]
print(json.dumps([dict(os.environ), os.getcwd(), os.umask(0), sys.stdin.read(), streams, signals]))
sys.exit(7)
"""


@linux
def test_a_fork_has_the_surroundings_of_a_real_process(w):
    w.run("save")  # the warm process is there before anything changes
    os.umask(0o027)
    w.env["ADDED"] = "later"
    command = ["run", "--", sys.executable, "-c", SURROUNDINGS]
    forked = w.run(*command, cwd=w.root / "src", input="typé", code=7)
    real = w.run(*command, cwd=w.root / "src", input="typé", code=7, real=True)
    assert json.loads(forked.stdout) == json.loads(real.stdout)


@linux
@pytest.mark.parametrize("words", [["diff"], ["-n"], ["show", "né\udcff"], ["log", "--nonsense"], ["-h"]])
def test_a_fork_says_what_a_real_process_says(w, words):
    w.turn("naïve", {"né\udcff": b"\xff\r\n", "src/app.py": "改\n"})
    forked, real = w.run(*words, code=None), w.run(*words, code=None, real=True)
    assert (forked.returncode, forked.stdout, forked.stderr) == (real.returncode, real.stdout, real.stderr)
