"""The short way of taking a checkpoint around an edit must give what a scan would."""

import json
import os
import sys
from pathlib import Path

import pytest
from world import posix

from takeback.model.records import NOW, Checkpoint
from takeback.snapshot import Policy
from takeback.snapshot.covered import Files
from takeback.store.objects import BLOB, loose_path, object_id
from takeback.store.writer import Preview

pytestmark = posix
IMPORTS = """
import sys
from takeback.agents.hook import respond
respond(["claude", "--steps", "--rescue"], sys.stdin.buffer.read())
print(*sys.modules)
"""


@pytest.fixture
def s(w):
    w.flags = ["--steps", "--rescue"]
    return w


@pytest.mark.parametrize(
    ("path", "script", "is_plain"),
    [
        ("src/app.py", "true", True),
        ("src/app.py", "echo new > src/app.py", True),
        ("src/app.py", ": > src/app.py", True),
        ("src/odd/mode.py", "echo new > src/odd/mode.py", True),
        ("src/new/deep.py", "true", True),
        (".gitignore", "echo src >> .gitignore", True),
        ("src/app.py", "chmod +x src/app.py", False),
        ("src/app.py", "chmod 700 src", False),
        ("src/app.py", "rm src/app.py", False),
        ("src/app.py", "ln -sf util.py src/app.py", False),
        ("src/app.py", "rm src/app.py; mkdir src/app.py", False),
        ("src/app.py", "mv src lib; ln -s lib src", False),
        ("src/app.py", "head -c 2000000 /dev/zero > src/app.py", False),
        ("src/app.py/below", "true", False),
        ("src/new.py", "echo new > src/new.py", False),
        ("src", "true", False),
        (".env", "echo new > .env", False),
    ],
)
def test_it_gives_the_trees_of_a_scan_or_declines(s, path, script, is_plain):
    s.settings('max_file_size = "1 MB"')
    s.spawn(["bash", "-ec", "mkdir -m 750 src/odd; echo old > src/odd/mode.py; chmod 660 src/odd/mode.py"])
    s.prompt("work")
    s.spawn(["bash", "-ec", script])
    project = s.project()
    files, tip = Files(project, Preview(project.store)), project.store.tip()
    short = files.capture_edit(tip, [path])
    assert bool(short) == is_plain
    if short:
        scanned = files.capture(tip, Checkpoint("1", NOW), Policy(only=[path]))
        assert (short.trees, short.changed) == ({**tip.parts, **scanned.trees}, scanned.changed)


def test_an_edit_after_a_rescue_does_not_repeat_its_change(s):
    s.write({"../notes.md": "one"})
    s.prompt("work")
    s.shell("echo two > ../notes.md")
    s.edit_call({"src/app.py": "new"})
    s.stop()
    s.run("undo", "--step")
    assert (s.read("../notes.md"), s.read("src/app.py") == "new") == ("two\n", False)
    s.run()
    assert s.read("../notes.md") == "one"


def test_a_damaged_copy_is_mended_before_an_edit_overwrites_its_file(s):
    s.run("save")
    s.write({"src/app.py": "mine"})
    s.prompt("work")
    blob = Path(loose_path(s.project().store.objects, object_id(BLOB, b"mine")))
    blob.chmod(0o600)
    blob.write_bytes(b"")
    s.edit_call({"src/app.py": "new"})
    s.stop()
    s.run()
    assert s.read("src/app.py") == "mine"


def test_the_hooks_around_an_edit_load_no_scan(s):
    s.prompt("work")
    s.wait_for_the_worker()
    call = {"tool_name": "Edit", "tool_input": {"file_path": os.fspath(s.root / "src/app.py")}}
    for event in ("PreToolUse", "PostToolUse"):
        payload = json.dumps(s.payload(event, tool_use_id="1", **call))
        loaded = set(s.spawn([sys.executable, "-I", "-c", IMPORTS], input=payload).stdout.split())
        assert "takeback.snapshot.edited" in loaded
        assert not loaded & {"takeback.snapshot.scan", "takeback.snapshot.watched", "takeback.gitstate", "re"}
        s.write({"src/app.py": "new"})
    s.stop()
    s.run()
    assert s.read("src/app.py") != "new"
