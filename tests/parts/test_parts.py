"""A second part, as docs/contributing.md describes one, goes through everything that files go through."""

import pytest

from takeback.history.plan import Action, Plan
from takeback.model.entries import FILE, Change, Entry
from takeback.snapshot import Capture
from takeback.store.objects import BLOB, TREE, tree_of, tree_rows
from takeback.workspace.working_copy import WorkingCopy


class Dial:
    """One file outside the project."""

    name = "dial"

    def __init__(self, file, objects):
        self.file, self.objects = file, objects

    def capture(self, tip, draft, policy):
        blob = self.objects.add(BLOB, self.file.read_bytes())
        tree = self.objects.add(TREE, tree_of([(b"100644", b"value", blob)])).hex()
        return Capture({"dial": tree}, not tip or tip.parts.get("dial") != tree, lambda stored: None)

    def compare(self, before, after):
        old, new = (self._entry(side) for side in (before, after))
        return [] if old.oid == new.oid else [Change("/dial", old, new, self.name)]

    def _entry(self, checkpoint):
        ((_, _, blob),) = tree_rows(self.objects.read(bytes.fromhex(checkpoint.parts["dial"])))
        return Entry(FILE, 0o644, blob)

    def plan(self, reversal):
        now = self._entry(reversal.now)
        return Plan(tuple(Action("/dial", now, one.before, part=self.name) for one in reversal.changes[:1]))

    def apply(self, actions, drafts):
        return Turning(self, actions)


class Turning:
    def __init__(self, dial, actions):
        self.dial, self.actions, self.failed = dial, actions, {}
        self.trees = {}

    def clear(self):
        pass

    def stage(self):
        self.values = [self.dial.objects.read(action.want.oid) for action in self.actions]

    def apply(self):
        for value in self.values:
            self.dial.file.write_bytes(value)

    def discard(self):
        self.values = []


@pytest.fixture
def dial(w, monkeypatch):
    file, real = w.base / "dial", WorkingCopy.__init__

    def with_dial(copy, project, objects, *rest):
        real(copy, project, objects, *rest)
        copy.parts.append(Dial(file, objects))

    monkeypatch.setattr(WorkingCopy, "__init__", with_dial)
    file.write_text("first value")
    return file


def test_a_turn_that_changed_only_another_part_is_logged_undone_and_redone(w, dial):
    w.turn("files", {"a.txt": "a"})
    w.turn("turn the dial", lambda: dial.write_text("second value"))
    assert [row.files for row in w.workspace().read().log(5)] == [["/dial"], ["a.txt"]]
    w.restore()
    assert (dial.read_text(), w.read("a.txt")) == ("first value", "a")
    w.restore("redo")
    assert dial.read_text() == "second value"


def test_no_part_changes_unless_all_could_be_staged(w, dial, monkeypatch):
    after = w.turn("both", lambda: (w.write({"src": None}), dial.write_text("second value")))
    monkeypatch.setattr(Turning, "stage", lambda _: open("/dev/null/none"))  # noqa: SIM115
    with pytest.raises(OSError):
        w.restore()
    assert w.state() == after and dial.read_text() == "second value"


@pytest.mark.parametrize("upkeep", [["prune"], ["forget", "docs", "--yes"]])
def test_upkeep_keeps_a_part_that_it_does_not_know(w, dial, upkeep):
    w.turn("both", lambda: (w.write({"src": None}), dial.write_text("second value")))
    w.run(*upkeep)  # another process, which has only the files part
    w.fsck()
    w.restore()
    assert dial.read_text() == "first value" and w.read("src/app.py")


def test_a_check_finds_damage_in_a_part_that_it_does_not_know(w, dial):
    from takeback.store import objects

    w.turn("turn the dial", lambda: dial.write_text("second value"))
    blob = objects.object_id(BLOB, b"second value")
    (w.base / objects.loose_path(w.project().store.objects, blob)).unlink()
    assert blob.hex()[:10] in w.says("status", "--check", code=1)
