"""Stores, hook commands and JSON of the release that wrote format 1.

Never rebuild the archives: they stand for what users have. That release made them: "default" with no
settings, and "full" with steps, the guard and private copies. `expected.json` in each is what it printed.
"""

import itertools
import json
import shlex
import shutil
import sys
import tarfile

import pytest
from faults import with_fault
from world import DATA, LINES, World, linux, posix, state, wipe

from takeback.browse.read import Reader
from takeback.model.events import Save
from takeback.recording.record import record

pytestmark = posix
either = pytest.mark.parametrize("kind", ["default", "full"])


def unpack(w, kind):
    with tarfile.open(DATA / f"format-1-{kind}.tar.gz") as archive:
        archive.extractall(w.base, filter="fully_trusted")
    shutil.copytree(w.base / "store", w.project().store.folder)
    wipe(w.root)
    (w.base / "project").rename(w.root)
    w.git("init", "-q", "-b", "main")
    w.settings('keep = "100000d"\n' + ("keep_ignored = true" if kind == "full" else ""))
    return json.loads((w.base / "expected.json").read_text())


def format_of(w):
    return w.git("--git-dir", w.project().store.repo, "config", "takeback.format").strip()


def assert_whole(w, expected):
    reader = Reader(w.project())
    for checkpoint, tree in expected["states"].items():
        reader.fork(checkpoint, str(w.base / "copy"))
        assert json.loads(json.dumps(state(w.base / "copy"))) == tree
        wipe(w.base / "copy")


def holds(new, old, same_values):
    """Later releases may add fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value, same_values) for key, value in old.items())
    if isinstance(old, list):
        pairs = zip(new, old, strict=same_values)
        return isinstance(new, list) and all(holds(one, other, same_values) for one, other in pairs)
    return new == old if same_values else None in (new, old) or type(new) is type(old)


@linux
@either
def test_it_opens_whole_where_nothing_can_be_written(plain, kind):
    w, expected = plain, unpack(plain, kind)
    w.spawn(["chmod", "-R", "a-w", w.home])
    stored = state(w.home)
    assert holds(w.json("log", "--steps", "--all", "50", unprivileged=True), expected["log"], True)
    assert ", verified" in w.says("status", "--check", code=None, unprivileged=True)
    assert_whole(w, expected)
    assert state(w.home) == stored


@either
def test_its_json_keeps_every_field(plain, kind):
    expected = unpack(plain, kind)
    plain.run("init", "claude", "codex")
    for command, printed in expected["printed"].items():
        exact = command in ("audit", "audit --verify", "policy check ls")
        assert holds(plain.json(*command.split(), code=None), printed, exact), command
    assert format_of(plain) == "1"


@either
def test_its_turns_and_its_undos_can_still_be_reversed(plain, kind):
    w, expected = plain, unpack(plain, kind)
    assert w.json("redo", "--force")["label"] == "two files" and w.read("a.txt") == "a\n"
    assert format_of(w) == "3"
    labels = [w.json("--force")["label"] for _ in range(3)]
    assert labels == ["newest", "two files", "edit the app"]
    assert w.read("src/app.py") == LINES and w.read("mine.txt") == "mine\n"
    w.run("prune")
    w.fsck()
    assert_whole(w, expected)


@either
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_its_installed_hook_commands_still_record_a_turn(plain, kind, agent):
    w, commands = plain, unpack(plain, kind)["hooks"][agent]

    def fire(event, **fields):
        command = commands.get(event, "true").replace("PYTHON3", shlex.quote(sys.executable))
        return w.spawn(["sh", "-c", command], input=json.dumps(w.payload(event, **fields))).stdout

    before, call = w.state(), {"tool_name": "Bash", "tool_input": {"command": "rm -r bin"}}
    fire("UserPromptSubmit", prompt="after the upgrade")
    fire("PreToolUse", **call)
    w.write({"bin": None})
    fire("PostToolUse", **call)
    denial = fire("PreToolUse", tool_name="Bash", tool_input={"command": "git push"})
    fire("Stop")
    assert ("permissionDecision" in denial) == (kind == "full")
    assert w.json()["label"] == "after the upgrade" and w.state() == before
    assert w.json("audit", "--verify")["ok"]


@pytest.mark.parametrize("fault", ["death", "full disk"])
@pytest.mark.sweep
def test_an_upgrade_that_is_cut_short_at_any_point_loses_nothing(tmp_path, fault, monkeypatch):
    monkeypatch.setattr("takeback.system.process.start_detached", lambda _: None)
    formats = set()
    for number in itertools.count(1):
        w = World(tmp_path / str(number), git=False)
        expected, old_tip = unpack(w, "full"), w.project().store.tip_id()
        if not with_fault(number, fault, lambda w=w: record(w.project(), Save())):
            break
        formats.add(format_of(w))
        # The earlier release must never meet a commit that it would damage.
        assert format_of(w) == "3" or w.project().store.tip_id() == old_tip
        assert not record(w.project(), Save()).set_aside
        assert_whole(w, expected)
        wipe(w.base)
    assert formats == {"1", "3"}


def test_a_bare_repository_opens_without_its_caches(w):
    store = w.project().store
    with tarfile.open(DATA / "format-1.tar.gz") as archive:
        archive.extractall(w.base, filter="fully_trusted")
    shutil.copytree(w.base / "store.git", store.repo)
    expected = json.loads((DATA / "format-1.json").read_text())
    rows = [row for row in w.json("log", "--steps") if row["id"] in expected["states"]]
    assert [[row["label"], row["undone"], len(row["steps"])] for row in rows] == expected["rows"]
    for checkpoint, tree in expected["states"].items():
        w.run("fork", checkpoint, w.base / checkpoint)
        assert json.loads(json.dumps(state(w.base / checkpoint))) == tree
    w.run("save")
    w.fsck()
