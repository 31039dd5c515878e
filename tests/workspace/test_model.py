"""Random histories against a simple model, and random trees through a round trip."""

import contextlib
import os
import tempfile

from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from world import World, posix, wipe

from takeback.basics.errors import TakebackError

CELLS = [(name, place) for name in ("a.txt", "deep/b.txt") for place in range(3)]
cells = st.lists(st.sampled_from(CELLS), min_size=1, max_size=3, unique=True)


class History(RuleBasedStateMachine):
    """Files are rows of cells, far enough apart to merge. A turn maps cells to (before, after)."""

    def __init__(self):
        super().__init__()
        self.w = World(tempfile.mkdtemp(), git=False)
        self.values = dict.fromkeys(CELLS, "start")
        self.turns = []
        self.in_effect = frozenset()
        self.restores = []  # each: its changes, the turns in effect before it, and how many there were
        self.places = []  # each: an id, and the values and turns in effect there
        self.counter = 0
        self.interrupted = False
        self.write()

    def teardown(self):
        wipe(self.w.base)

    def texts(self):
        gap = "".join(f"gap {{0}} {line}\n" for line in range(4))
        return {
            name: "".join(f"{at}={self.values[name, at]}\n" + gap.format(at) for at in range(3))
            for name, _ in CELLS
        }

    def write(self):
        self.w.write(self.texts())

    def change(self, chosen, who):
        self.counter += 1
        changes = {cell: (self.values[cell], f"{who} {self.counter}") for cell in chosen}
        self.values |= {cell: after for cell, (_, after) in changes.items()}
        self.write()
        return changes

    @rule(chosen=cells, ends=st.booleans())
    def turn(self, chosen, ends):
        self.w.prompt(f"turn {self.counter}")
        self.in_effect |= {len(self.turns)}
        self.turns.append(self.change(chosen, "agent"))
        self.interrupted = not ends
        if ends:
            self.w.stop()
            self.places.append((self.w.project().store.tip().id, dict(self.values), self.in_effect))

    @rule()
    def question(self):
        self.counter += 1
        self.w.turn(f"why? {self.counter}", {})
        self.interrupted = False

    @precondition(lambda self: not self.interrupted)  # until something ends it, all changes are the turn's
    @rule(chosen=cells)
    def hand_edit(self, chosen):
        self.change(chosen, "mine")

    def reverse(self, changes, verb):
        """Returns what changed, or None if takeback had to stop."""
        outcome = self.w.restore(verb)
        clash = any(self.values[cell] not in sides for cell, sides in changes.items())
        assert [one.reason for one in outcome.decisions] == ["clash"] * clash
        if clash:
            return None
        self.interrupted = False
        return self.move_to(self.values | {cell: before for cell, (before, _) in changes.items()})

    def move_to(self, values):
        changes = {
            cell: (self.values[cell], value) for cell, value in values.items() if value != self.values[cell]
        }
        self.values = dict(values)
        return changes

    def refuses(self, verb):
        with contextlib.suppress(TakebackError):
            self.w.restore(verb)
            raise AssertionError("there was nothing to do")

    @rule()
    def undo(self):
        if not self.in_effect:
            self.refuses("undo")
            return
        mine = {cell: value for cell, value in self.values.items() if value.startswith("mine")}
        done = self.reverse(self.turns[max(self.in_effect)], "undo")
        assert all(f"{at}={value}\n" in self.w.read(name) for (name, at), value in mine.items())
        if done is not None:
            self.restores.append((done, self.in_effect, len(self.turns)))
            self.in_effect -= {max(self.in_effect)}

    @rule()
    def redo(self):
        if not self.restores:
            self.refuses("redo")
        elif self.reverse(self.restores[-1][0], "redo") is not None:
            _, earlier, count = self.restores.pop()
            self.in_effect = earlier | {turn for turn in self.in_effect if turn >= count}

    @rule()
    def undo_then_redo_changes_nothing(self):
        before, depth = self.w.state(), len(self.restores)
        self.undo()
        if len(self.restores) > depth:
            self.redo()
        assert self.w.state() == before

    @precondition(lambda self: self.places)
    @rule(data=st.data())
    def to(self, data):
        target, values, in_effect = self.places[data.draw(st.integers(0, len(self.places) - 1))]
        assert self.w.restore("to", target=target).applied
        self.restores.append((self.move_to(values), self.in_effect, len(self.turns)))
        self.in_effect, self.interrupted = in_effect, False

    @invariant()
    def the_files_match_the_model(self):
        assert {name: self.w.read(name) for name, _ in CELLS} == self.texts()


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=40, stateful_step_count=25)

names = st.sampled_from(
    [
        "a",
        "b",
        "a.b",
        "a-b",
        "-rf",
        " sp ace",
        "[id]",
        "two\nlines",
        "说明",
        "back\\slash",
        '"q"',
        ".gitmodules",
    ]
)
leaves = st.one_of(
    st.tuples(
        st.just("file"), st.sampled_from([0o644, 0o755, 0o600, 0o444, 0o666, 0o4750]), st.binary(max_size=20)
    ),
    st.tuples(st.just("link"), st.none(), st.sampled_from(["a", "..", "/nowhere", "b/a"])),
)
folder_modes = st.sampled_from([0o755, 0o700, 0o775, 0o1777])
nodes = st.recursive(
    leaves,
    lambda inner: st.tuples(st.just("folder"), folder_modes, st.dictionaries(names, inner, max_size=3)),
    max_leaves=10,
)
trees = st.dictionaries(names, nodes, max_size=4)


def lay_out(folder, tree):
    for name, (kind, mode, content) in tree.items():
        path = folder / name
        if kind == "link":
            path.symlink_to(content)
            continue
        if kind == "file":
            path.write_bytes(content)
        else:
            path.mkdir()
            lay_out(path, content)
        path.chmod(mode)


@posix
@settings(max_examples=80)
@given(trees, trees)
def test_any_tree_changed_into_any_other_comes_back_exactly(first, second):
    w = World(tempfile.mkdtemp(), git=False)

    def become(tree):
        w.write(dict.fromkeys(os.listdir(w.root)))
        lay_out(w.root, tree)

    become(first)
    before = w.state()
    after = w.turn("change", lambda: become(second))
    if after != before:
        assert w.restore().applied
        assert w.state() == before
        assert w.restore("redo").applied
        assert w.state() == after
    w.fsck()
    wipe(w.base)
