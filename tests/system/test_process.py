"""What takeback inherits from its parent, and what it leaves alone in a host program."""

import inspect
import json
import os
import signal
import sys
import time

import pytest
from world import TAKEBACK, posix

from takeback.system import process

pytestmark = posix
two_cores = pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="needs two cores")
MANY = {f"gen/{number}/file": str(number) for number in range(450)}
COUNTING_FORKS = """
import os, sys
from takeback.__main__ import main
os.register_at_fork(after_in_parent=lambda: os.write(2, b"forked"))
main()
"""


@two_cores
def test_a_command_shares_the_saving_of_many_files_between_two_processes(w):
    w.write(MANY)
    before = w.state()
    assert "forked" in w.spawn([sys.executable, "-c", COUNTING_FORKS, "save"]).stderr
    w.write({"gen/7/file": "x", "gen/8/file": "x", "gen/300": None})
    w.run()
    assert w.state() == before
    w.fsck()


@pytest.mark.parametrize("command", [["save"], ["hook", "claude"], ["run", "--", "true"]])
def test_a_parent_that_ignores_sigchld_costs_no_checkpoint(w, command):
    w.write(MANY)
    payload = json.dumps(w.payload("UserPromptSubmit", prompt="work"))
    done = w.run(*command, input=payload, preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    assert (
        "failed" not in done.stdout and w.run("show", w.project().store.tip().id, "gen/9/file").stdout == "9"
    )


def test_a_save_outlives_the_shell_that_started_it(w):
    w.run("save")
    w.write(MANY)
    store = w.project().store
    with store.lock():  # the save waits here until its shell has gone
        w.spawn(["sh", "-c", 'nohup "$0" save orphan >/dev/null 2>&1 & sleep 1', TAKEBACK])
    deadline = time.monotonic() + 60
    while store.tip().label != "orphan" and time.monotonic() < deadline:
        time.sleep(0.05)
    assert store.tip().label == "orphan"


HOST = """
import os, signal, pygit2, takeback
def settings():
    paths = [pygit2.settings.search_path[level] for level in (2, 3, 4)]
    sizes = pygit2.settings.mwindow_size, pygit2.settings.cached_memory[1]
    return paths, sizes, dict(os.environ), signal.getsignal(signal.SIGCHLD)
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
os.register_at_fork(before=lambda: print("forked"))
before, project, text = settings(), takeback.Project(), open("src/app.py").read()
with project.turn("edit"):
    open("src/app.py", "w").write("AGENT\\n" + text)
open("src/app.py", "a").write("MINE\\n")
project.undo()
print(open("src/app.py").read() == text + "MINE\\n", settings() == before)
"""


def test_the_api_changes_nothing_in_its_hosts_process(w):
    w.write(MANY)
    done = w.spawn([sys.executable, "-c", HOST])
    assert done.stdout == "True True\n", done.stderr


def test_work_that_fails_in_the_child_is_done_again_here(monkeypatch):
    monkeypatch.setattr(process, "is_ours", True)
    monkeypatch.delitem(sys.modules, "threading")
    parent = os.getpid()
    assert sorted(
        process.on_two_cores(lambda items: [n // (os.getpid() == parent) for n in items], [1, 2])
    ) == [1, 2]


def test_both_systems_have_the_same_functions():
    from takeback.system import posix, windows

    def interface(module):
        functions = inspect.getmembers(module, inspect.isfunction)
        return {name: list(inspect.signature(one).parameters) for name, one in functions if name[0] != "_"}

    assert interface(posix) == interface(windows) != {}
