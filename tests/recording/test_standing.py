"""Standing copies: what a script that nobody could read destroys comes back, and never as a wrong copy."""

import itertools
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from unittest import mock

import pytest
from faults import with_fault
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from world import World, posix, wipe

from takeback.recording import rescuing
from takeback.restore.apply.restorer import Restorer
from takeback.snapshot.pool import Pool
from takeback.store import markers
from takeback.system import copying, host, process
from takeback.wording.outcome import notes
from takeback.wording.place import AT_THE_ROOT

pytestmark = posix
SECRET = "local-only-value"


def furnish(w):
    w.flags = ["--steps", "--rescue"]
    w.write({".gitignore": ".env\ndata/\nout/\n*.log\n", "data/raw/a.csv": "a", "data/b.csv": "b"})
    w.write({"out/results.csv": "results", "dev.log": "1\n"})
    return w


@pytest.fixture
def s(w, monkeypatch):
    monkeypatch.setattr("takeback.recording.formatters.FORMATTER", -1)
    return furnish(w)


def unseen(w, files, command="./script"):
    return w.turn("script", lambda: w.step(command, files))


@pytest.mark.parametrize(
    "files",
    [
        {".env": None},
        {".env": "X=1"},
        {"data": None},
        {"out": None},
        {"out/results.csv": "0"},
        {"dev.log": ""},
    ],
)
def test_it_comes_back_and_the_good_turn_before_stays(s, files):
    before = s.turn("good", lambda: s.step("./make", {"good.txt": "good"}))
    after = unseen(s, files)
    assert "!" not in s.says() and s.state() == before
    s.run("redo")
    assert s.state() == after and SECRET not in s.in_history()


def test_a_branch_that_tracks_your_ignored_file_does_not_cost_it(s):
    s.commit()
    s.spawn(["sh", "-ec", "git switch -qc other; cp .env ../mine; echo theirs > .env; git add -f .env"])
    s.spawn(["sh", "-ec", "git commit -qm env; git switch -q main; cp ../mine .env"])
    s.turn("switch", lambda: s.shell("git checkout -q other"))
    assert s.read(".env") == "theirs\n"
    s.run("--git")
    assert SECRET in s.read(".env")


def test_a_command_that_is_too_long_to_read_costs_nothing(s):
    unseen(s, {".env": None}, "true " + "x" * 250_000 + "; rm .env")
    s.run()
    assert SECRET in s.read(".env")


def test_a_test_run_that_changes_only_output_is_passed_over_and_one_that_wipes_data_is_not(s):
    s.turn("good", lambda: s.step("./make", {"good.txt": "good"}))
    unseen(s, {"out/results.csv": "0", "dev.log": "1\n2\n"}, "pytest")
    assert s.json("-n")["label"] == "good"
    unseen(s, {"data/b.csv": ""}, "pytest")
    assert [one["path"] for one in s.json()["files"]] == ["data/b.csv"]


def test_a_file_that_is_also_written_between_the_calls_holds_its_whole_folder(s):
    s.prompt("work")
    s.step("./one", {"data/b.csv": "call", "data/raw/a.csv": "call", "a.txt": "a"})
    s.write({"data/b.csv": "the app"})
    s.step("./two", {"data/b.csv": "call again"})
    s.stop()
    said = s.says(code=4)
    assert "partly" in said and (s.read("data/raw/a.csv"), s.read("a.txt")) == ("call", None)
    s.paste(said, "takeback data")
    assert (s.read("data/raw/a.csv"), s.read("data/b.csv")) == ("a", "b")


def test_naming_it_keeps_your_later_lines_and_stores_none_of_them_in_git(s):
    lines = "".join(f"KEY{number}=value\n" for number in range(9))
    s.write({".env": lines})
    unseen(s, {".env": lines.replace("KEY0=value", "KEY0=")})
    s.write({".env": s.read(".env") + "MINE=later-secret\n"})
    s.paste(s.says(code=4), "takeback .env")
    assert s.read(".env") == lines + "MINE=later-secret\n" and "later-secret" not in s.in_history()


def test_an_outside_file_that_any_program_may_have_written_is_only_offered(s):
    s.write({"../../home/.kube/config": "mine", "../../home/.bashrc": "mine"})
    unseen(s, {"../../home/.kube/config": "new", "../../home/.bashrc": "new"})
    said = s.says(code=4)
    assert (s.read("../../home/.kube/config"), s.read("../../home/.bashrc")) == ("new", "mine")
    s.paste(said, "config")
    assert s.read("../../home/.kube/config") == "mine"


def test_one_copy_of_a_dotfile_serves_all_projects(s):
    s.write({"../../home/.zshrc": "alias a=b", "../other/a.txt": "a"})
    time.sleep(0.05)
    s.run("save")
    s.run("-C", "../other", "save")
    copies = [
        path for path in s.home.glob(".takeback/projects/*/rescue/*/*") if path.read_text() == "alias a=b"
    ]
    assert len(copies) == 2 and copies[0].samefile(copies[1])


def test_a_loss_is_the_same_record_everywhere(s):
    s.settings('max_standing_size = "1 kB"')
    s.write({f"data/many/{number}.bin": "x" * 2000 for number in range(12)})
    unseen(s, {"data": None})
    lost = s.json("log")[0]["lost"]
    assert len(lost) == 12 and s.json("-n")["lost"] == lost and "✗ lost data/many/" in s.says("log")
    said = s.says(code=4)
    assert "partly" in said.splitlines()[0] and "✗ lost      data/many/  (12 files, no copy" in said
    assert s.read("data/b.csv") == "b" and not (s.root / "data/many").exists()


@pytest.mark.parametrize("first", ["a hook", "save", "init"])
def test_hooks_that_were_installed_without_rescue_copies_stay_a_no(s, first):
    s.run("init", "claude")
    hooks = s.home / ".claude/settings.json"
    hooks.write_text(hooks.read_text().replace(" --rescue", ""))
    s.flags = ["--steps"]
    s.run(*{"a hook": ["--version"], "save": ["save"], "init": ["init", "claude"]}[first])
    unseen(s, {"a.txt": "a"})
    assert SECRET not in s.stored_bytes()
    s.run("init", "claude", "--rescue")
    unseen(s, {"a.txt": "b"})
    assert SECRET in s.stored_bytes()


@pytest.mark.parametrize(
    "command", ["shred -u data || true", "test -e nothing && shred -u data/b.csv || true"]
)
def test_a_shred_that_did_nothing_erases_nothing(s, command):
    unseen(s, {"data/raw/a.csv": None, "data/b.csv": "second"})
    s.turn("shred", lambda: s.shell(command))
    s.run("--turn", s.id_of("script"))
    assert (s.read("data/raw/a.csv"), s.read("data/b.csv")) == ("a", "b")


def test_a_command_that_is_fully_known_does_not_own_your_ignored_files(s):
    unseen(s, {"a.txt": "a", ".env": "MINE=1"}, "sleep 1; echo a > a.txt")
    s.run()
    assert (s.read("a.txt"), s.read(".env")) == (None, "MINE=1")


def test_a_linked_env_is_watched_where_it_lies(s):
    s.write({".env": None, "../shared.env": "shared"})
    (s.root / ".env").symlink_to("../shared.env")
    unseen(s, {"../shared.env": "wiped"})
    s.paste(s.says(code=4), "shared.env")
    assert s.read(".env") == "shared"


@pytest.mark.parametrize("since", ["an empty file", "more of its log"])
def test_a_deleted_database_comes_back_whatever_its_program_does_next(s, monkeypatch, since):
    with closing(sqlite3.connect(s.root / "data/app.db", isolation_level=None)) as app:
        app.executescript("pragma journal_mode=wal; create table t as select 1")
        s.turn("reset", lambda: s.shell("rm data/app.db" + "*" * (since == "an empty file")))
        stage = Restorer.stage
        if since == "an empty file":
            s.write({"data/app.db": ""})
        else:
            monkeypatch.setattr(
                Restorer, "stage", lambda one: (stage(one), app.execute("insert into t values (2)"))
            )
        outcome = s.restore()
    assert outcome.finished and "Restart" in " ".join(notes(outcome, AT_THE_ROOT))
    with closing(sqlite3.connect(s.root / "data/app.db")) as again:
        assert again.execute("select * from t").fetchall() == [(1,)]


def test_a_folder_that_is_held_says_what_is_still_deleted(s):
    unseen(s, {"data/raw/a.csv": None, "data/b.csv": "script"})
    s.write({"data/b.csv": "mine"})
    said = s.says(code=4)
    assert "back nothing of" in said and "data/raw/a.csv has not come back" in said
    assert not s.json("log")[0]["undone"] and "script" not in s.says("diff", "data").partition("@@")[2]


def test_declining_erases_the_copies_at_once(s):
    unseen(s, {".env": "X=second-value"})
    s.run("init", "claude", "--no-rescue")
    assert SECRET not in s.stored_bytes() and "second-value" not in s.stored_bytes()


def test_once_all_copies_are_erased_a_hook_starts_no_worker(s, monkeypatch):
    unseen(s, {".env": "X=second-value"})
    s.run("init", "claude", "--no-rescue")
    started = []
    monkeypatch.setattr(process, "start_detached", started.append)
    s.turn("work", {"src/app.py": "new"})
    assert not started


def test_a_file_that_changes_while_it_is_copied_gets_no_copy(s, monkeypatch):
    real = copying.copy_bytes

    def torn(source, target, *more):
        if source.endswith("b.csv"):
            s.write({"data/b.csv": "X"})
        real(source, target, *more)

    with monkeypatch.context() as patch:
        patch.setattr(copying, "copy_bytes", torn)
        patch.setattr(host, "clone", lambda *_: False)
        s.prompt("work")
    assert "X" not in [open(copy).read() for copy in Pool(s.project().store).all_files()]  # noqa: SIM115


def test_copies_leave_the_end_of_the_disk_free(s, monkeypatch):
    s.write({"data/big.bin": os.urandom(300_000)})
    s.settings('max_standing_size = "1 GB"')
    monkeypatch.setattr(host, "disk_space", lambda _: (1_000_100_000, 10**12))
    monkeypatch.setattr(host, "clone", lambda *_: False)
    unseen(s, {"data": None})
    assert [one["path"] for one in s.json(code=4)["lost"]] == ["data/big.bin"]


def test_two_workers_at_once_finish_what_a_hook_had_no_time_for(s, monkeypatch):
    s.write({f"data/{number}.bin": os.urandom(200_000) for number in range(30)})
    before, store = s.state(), s.project().store
    with monkeypatch.context() as patch:
        patch.setattr(rescuing, "QUICK", -1)
        patch.setattr(process, "start_detached", lambda _: None)
        s.prompt("work")
    assert markers.is_placed(store, markers.BEHIND) and not Pool(store).all_files()
    command = [*process.python_arguments(rescuing.__name__), str(s.root)]
    assert [one.wait() for one in [subprocess.Popen(command, env=s.env) for _ in range(2)]] == [0, 0]
    assert not markers.is_placed(store, markers.BEHIND)
    s.write({"data": None})
    s.stop()
    s.run("--everything")
    assert s.state() == before


@pytest.mark.parametrize("fault", ["death", "full disk"])
@pytest.mark.parametrize("victim", ["the hook", "the worker"])
@pytest.mark.sweep
def test_after_a_fault_each_file_comes_back_exact_or_is_named_as_lost(tmp_path, monkeypatch, victim, fault):
    monkeypatch.setattr(process, "start_detached", lambda _: None)
    for number in itertools.count(1):
        w = furnish(World(tmp_path / str(number), git=False))
        w.flags = []
        w.turn("first", {"a.txt": "a"})
        w.write({"data/b.csv": "newer", "data/c.csv": "c", "data/d.csv": "d"})
        before = w.state()
        with monkeypatch.context() as patch:
            patch.setattr(rescuing, "QUICK", -1 if victim == "the worker" else 60)
            if victim == "the hook":
                reached = with_fault(number, fault, lambda w=w: w.prompt("a question"))
                markers_left = markers.failed_hooks(w.project().store)
                w.prompt("script")
            else:
                w.prompt("script")
                reached, markers_left = (
                    with_fault(number, fault, lambda w=w: rescuing.catch_up(w.project())),
                    [],
                )
        w.write({"data": None, ".env": "X=1"})
        w.stop()
        lost = {loss.path for loss in w.restore(force=True).plan.lost}
        assert not (lost and markers_left), "the next hook makes up for one that was killed"
        assert w.state() == {path: entry for path, entry in before.items() if path not in lost}
        wipe(w.base)
        if not reached:
            break
    assert number > 8


PATHS = st.sampled_from([".env", "data/a", "data/b", "data/deep/c"])


class IgnoredFiles(RuleBasedStateMachine):
    """Scripts destroy ignored files in any order, and each undo and redo must give an exact earlier state."""

    def __init__(self):
        super().__init__()
        self.no_worker = mock.patch.object(process, "start_detached")
        self.no_worker.start()
        self.w = World(tempfile.mkdtemp(), git=False)
        self.w.flags = ["--steps", "--rescue"]
        self.w.write({".gitignore": ".env\ndata/\n*.old\n", "data/a": "a", "data/b": "b", "data/deep/c": "c"})
        self.done, self.undone, self.counter = [], [], 0
        self.expected = self.w.state()

    def teardown(self):
        self.no_worker.stop()
        wipe(self.w.base)

    def act(self, how, path):
        self.counter += 1
        full = self.w.root / path
        if not full.exists():
            return
        if how == "move" and not (self.w.root / "data").exists():
            how = "delete"
        if how == "overwrite":
            full.write_text(str(self.counter % 10))  # often of the same size, within one tick of the clock
        elif how == "replace":
            full.unlink()
            full.write_text(f"new {self.counter}")
        elif how == "mode":
            full.chmod(full.stat().st_mode ^ 0o100)
        elif how == "move":
            full.rename(self.w.root / f"data/{self.counter}.old")
        else:
            wipe(full.parent) if how == "wipe" and "/" in path else full.unlink()

    @rule(
        calls=st.lists(
            st.tuples(st.sampled_from(["overwrite", "replace", "mode", "move", "delete", "wipe"]), PATHS),
            min_size=1,
            max_size=3,
        )
    )
    def turn(self, calls):
        self.w.prompt("script")
        for number, (how, path) in enumerate(calls):
            call = {"tool_name": "Bash", "tool_input": {"command": "./script"}, "tool_use_id": str(number)}
            self.w.hook("PreToolUse", **call)
            self.act(how, path)
            self.w.hook("PostToolUse", **call)
        self.w.step("./mark", {"turn.txt": str(self.counter)})
        self.w.stop()
        self.done, self.undone, self.expected = [*self.done, self.expected], [], self.w.state()

    def restore(self, verb, source, target):
        outcome = self.w.restore(verb)
        assert outcome.finished and not outcome.is_partial
        target.append(self.expected)
        self.expected = source.pop()

    @precondition(lambda self: self.done)
    @rule()
    def undo(self):
        self.restore("undo", self.done, self.undone)

    @precondition(lambda self: self.undone)
    @rule()
    def redo(self):
        self.restore("redo", self.undone, self.done)

    @rule()
    def lose_the_caches(self):
        shutil.rmtree(self.w.project().store.cache, ignore_errors=True)

    @invariant()
    def the_files_are_as_expected(self):
        assert self.w.state() == self.expected


TestIgnoredFiles = pytest.mark.long(IgnoredFiles.TestCase)
TestIgnoredFiles.settings = settings(max_examples=30, stateful_step_count=12, phases=[Phase.generate])
