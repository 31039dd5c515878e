"""No plan, however wrong, makes a restore destroy bytes that are not stored."""

import itertools
import os
import shutil
import struct

import pytest
from faults import with_fault
from world import linux, posix, state

from takeback.basics.record import replace
from takeback.model.entries import FILE, Entry
from takeback.restore.apply import safeguard
from takeback.restore.apply.git import Restorer as GitRestorer
from takeback.restore.files.planner import Planner
from takeback.restore.plan import Action
from takeback.snapshot.pool import Pool
from takeback.system import copying

pytestmark = posix


@pytest.fixture
def r(w):
    w.flags = ["--steps", "--rescue"]
    return w


@pytest.mark.parametrize("believed", ["absent", "a stored file"])
@pytest.mark.parametrize("wanted", ["absent", "a stored file"])
def test_a_planner_that_is_wrong_about_a_file_cannot_destroy_it(w, monkeypatch, believed, wanted):
    w.turn("edit", {"src/app.py": "agent"})
    real = Planner.plan

    def wrong(planner):
        plan = real(planner)
        stored = Entry(FILE, 0o644, plan.actions[0].want.oid)
        sides = [None if side == "absent" else stored for side in (believed, wanted)]
        return replace(plan, actions=(Action(".env", sides[0], sides[1] and plan.actions[0].now),))

    monkeypatch.setattr(Planner, "plan", wrong)
    outcome = w.restore()
    assert w.read(".env") == "TOKEN=local-only-value\n"
    assert list(outcome.failed) == ([] if believed == wanted == "absent" else [".env"])


def test_a_copy_that_differs_between_its_samples_does_not_count(r, monkeypatch):
    r.write({".env": b"a" * 3_000_000})
    r.turn("overwrite", lambda: r.shell("head -c 3000000 /dev/zero > .env"))

    def badly(pool, full, entry, may_link):
        copying.copy(full, copy := pool.new_draft())
        with open(copy, "r+b") as file:
            file.seek(700_000)
            file.write(b"wrong")
        return copy

    monkeypatch.setattr(Pool, "set_aside", badly)
    assert list(r.restore().failed) == [".env"] and (r.root / ".env").read_bytes() == bytes(3_000_000)


def test_a_file_is_no_copy_of_itself(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "real/file").write_text("only")
    (tmp_path / "link").symlink_to("real")
    with pytest.raises(safeguard.Blocked):
        safeguard.remove(str(tmp_path / "link/file"), safeguard.stored_at(str(tmp_path / "real/file")))
    assert (tmp_path / "real/file").read_text() == "only"


@pytest.mark.parametrize("late", [".git/hooks/pre-push", ".git/config", ".git/objects/ab/" + "c" * 38])
def test_a_repository_stays_if_a_file_in_it_is_newer_than_the_plan(w, monkeypatch, late):
    w.turn("start over", {".git": None})
    w.restore()
    real = GitRestorer.clear
    monkeypatch.setattr(GitRestorer, "clear", lambda self: (w.write({late: "# mine"}), real(self)))
    assert "there is no copy of" in w.restore("redo").failed[".git"] and w.read(late) == "# mine"


@pytest.mark.parametrize(
    "calls",
    [
        "mv data ../disk/data && ln -s ../disk/data data",
        "mv data ../disk && ln -s ../disk/data .",
        "mv data/deep ../disk/deep && ln -s ../../disk/deep data/deep",
        "mv data/a.csv ../disk && ln -s ../../disk/a.csv data/a.csv",
        "mv data/a.csv ../disk && ln ../disk/a.csv data/a.csv",
        "mv data ../disk/data && ln -s ../disk/data data && echo new > data/a.csv",
        "cp -a data ../disk/ && rm -r data && ln -s ../disk/data data",
        "mv ../photos ../disk/photos && ln -s disk/photos ../photos",
        "mv src ../disk/src && ln -s ../disk/src src",
    ],
)
def test_what_was_moved_and_linked_back_is_in_its_place_again(r, calls):
    r.write({".gitignore": "/data\ndist/\n.env\n", "data/a.csv": "only", "data/deep/b.csv": "copy"})
    r.write({"../photos/one.jpg": "photo", "../disk/other": ""})
    before = state(r.root.parent)
    r.turn("make room", lambda: [r.shell(f"{call}; echo 1 >> docs/guide.md") for call in calls.splitlines()])
    after = state(r.root.parent)
    r.run()
    assert state(r.root.parent).items() >= before.items()
    r.run("redo")
    assert state(r.root.parent) == after


@pytest.mark.parametrize(
    "calls",
    [
        "mv data ../disk/data\nln -s ../disk/data data",
        "mv data dist && ln -s dist data",
        "mv data sets && ln -s sets data",
    ],
)
def test_where_it_cannot_be_moved_back_it_can_still_be_read(r, calls):
    r.write({".gitignore": "/data\ndist/\n", "data/deep/b.csv": "only", "../disk/other": ""})
    r.turn("make room", lambda: [r.shell(f"{call}; echo 1 >> docs/guide.md") for call in calls.splitlines()])
    r.run("--force")
    assert r.read("data/deep/b.csv") == "only"


@pytest.mark.sweep
def test_a_killed_undo_leaves_no_ignored_file_where_git_would_add_it(tmp_path, r):
    r.write({".gitignore": "*.log\n.env\n!.takeback*\n"})
    r.turn("tidy", lambda: r.shell("rm .env"))
    pristine = tmp_path / "pristine"
    shutil.copytree(r.home, pristine)
    left_one = False
    for number in itertools.count(1):
        if not with_fault(number, "death", r.restore):
            break
        drafts = [path for path in r.root.glob(".takeback~*/*") if b"local-only" in path.read_bytes()]
        left_one |= bool(drafts)
        assert ".takeback~" not in r.git("add", "-An")
        for path in r.root.glob(".takeback~*"):
            shutil.rmtree(path)
        (r.root / ".env").unlink(missing_ok=True)
        shutil.rmtree(r.home)
        shutil.copytree(pristine, r.home)
    assert left_one and not list(r.root.glob(".takeback~*"))


def acl(*entries):
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"
ONE_MORE_READER = acl((1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1))


def attributes(path):
    return {name: os.getxattr(path, name) for name in os.listxattr(path)}


@linux
@pytest.mark.parametrize(
    ("path", "command"),
    [
        ("src/app.py", "echo more >> src/app.py"),
        (".env", "echo other > .env"),
        ("src/app.py", "echo 1 >> src/app.py; chmod 440 src/app.py"),
        ("docs/guide.md", "mv docs/guide.md docs/other.md"),
    ],
)
def test_a_file_keeps_its_attributes_and_acl_through_undo(r, path, command):
    os.setxattr(r.root / path, "user.tag", b"reviewed")
    os.setxattr(r.root / path, ACCESS, ONE_MORE_READER)
    before, its_own = r.state(), attributes(r.root / path)
    r.turn("edit", lambda: r.shell(command))
    r.run(unprivileged="chmod" not in command)
    assert r.state() == before and attributes(r.root / path) == its_own


@linux
def test_a_file_without_an_acl_does_not_gain_its_folders(w):
    os.setxattr(w.root / "src", DEFAULT, acl((1, 7, -1), (2, 7, 1234), (4, 5, -1), (16, 7, -1), (32, 5, -1)))
    w.turn("edit", {"src/app.py": "agent", "src/util.py": None})
    w.run()
    assert not attributes(w.root / "src/app.py") and ACCESS in attributes(w.root / "src/util.py")
