"""Random histories against a simple model, and random trees through a round trip."""

import contextlib
import os
import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from world import World, posix, wipe

from takeback.basics.errors import TakebackError
from takeback.history.turns import GAP_LABEL
from takeback.restore.notes import PassedOver
from takeback.store import markers
from takeback.wording.outcome import notes
from takeback.wording.place import AT_THE_ROOT

CELLS = [(name, place) for name in ("a.txt", "deep/b.txt") for place in range(3)]
WHOLE_FILES = [
    ("one/__init__.py", None),
    ("two.py", None),
]  # the agent only removes these, or makes them empty
cells = st.lists(st.sampled_from(CELLS + WHOLE_FILES), min_size=1, max_size=3, unique=True)
sessions = st.sampled_from(["one", "two"])


class History(RuleBasedStateMachine):
    """Files are rows of cells, far enough apart to merge. A turn maps cells to (before, after)."""

    def __init__(self):
        super().__init__()
        self.w = World(tempfile.mkdtemp(), git=False)
        self.w.settings("keep_ignored = false")
        self.w.write({"one/keep": "x", "run.log": ""})
        self.values = dict.fromkeys(CELLS, "start") | dict(zip(WHOLE_FILES, ["", None], strict=True))
        self.turns = []  # in the order of the log, oldest first
        self.in_effect = frozenset()
        self.harms = {}  # turn -> the reason to stop at it, until it is forced
        self.gaps, self.agreed = set(), set()
        self.restores = []  # each: its changes, the turns in effect before it, and how many there were
        self.places = []  # each: an id, and the values and turns in effect there
        self.counter = 0
        self.interrupted = False
        self.write()

    def teardown(self):
        wipe(self.w.base)

    def texts(self):
        gap = "".join(f"gap {{0}} {line}\n" for line in range(4))
        rows = {
            name: "".join(f"{at}={self.values[name, at]}\n" + gap.format(at) for at in range(3))
            for name, _ in CELLS
        }
        return rows | {name: self.values[name, at] for name, at in WHOLE_FILES}

    def write(self):
        self.w.write({name: text for name, text in self.texts().items() if text != self.w.read(name)})

    def change(self, chosen, who):
        self.counter += 1
        changes = {cell: (self.values[cell], f"{who} {self.counter}") for cell in chosen}
        for cell in set(chosen) & set(WHOLE_FILES) if who == "agent" else ():
            changes[cell] = (self.values[cell], "" if self.values[cell] is None else None)
        self.values |= {cell: after for cell, (_, after) in changes.items()}
        self.write()
        return changes

    def add(self, changes, harm=None):
        if harm:
            self.harms[len(self.turns)] = harm
        self.in_effect |= {len(self.turns)}
        self.turns.append(changes)
        self.interrupted = False

    @rule(chosen=cells, ends=st.booleans(), session=sessions)
    def turn(self, chosen, ends, session):
        self.w.prompt(f"turn {len(self.turns)}", session)
        self.add(self.change(chosen, "agent"))
        self.interrupted = not ends
        if ends:
            self.w.stop(session)
            self.places.append((self.w.project().store.tip().id, dict(self.values), self.in_effect))

    @rule(first=cells, second=cells)
    def two_sessions_at_once(self, first, second):
        """The one that changes files first ends last, so it is the top row."""
        self.w.flags = ["--steps"]
        self.w.prompt(f"turn {len(self.turns) + 1}", "one")
        self.w.prompt(f"turn {len(self.turns)}", "two")
        made = {}
        for session, chosen in (("one", first), ("two", second)):
            call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": str(self.counter)}
            self.w.hook("PreToolUse", session, **call)
            made[session] = self.change(chosen, "agent")
            self.w.hook("PostToolUse", session, **call)
        for session in ("two", "one"):
            self.w.stop(session)
            self.add(made[session])
        self.w.flags = []

    @rule(path=st.sampled_from([None, "run.log", ".env"]), session=sessions)
    def turn_with_nothing_to_bring_back(self, path, session):
        self.counter += 1
        self.w.turn(f"turn {len(self.turns)}", {path: "x" * self.counter} if path else {}, session)
        self.add({}, "no-copy" if path == ".env" else None)

    @precondition(lambda self: self.turns and not self.interrupted)
    @rule(session=sessions)
    def turn_whose_prompt_hook_failed(self, session):
        self.counter += 1
        attempt = markers.Attempt(self.w.project().store, "prompt", "claude", session)
        markers.place(attempt.store, f"{attempt.name[:-19]}{self.counter}.28")
        self.w.write({"unseen.txt": str(self.counter)})
        self.w.stop(session)
        self.gaps.add(len(self.turns))
        self.add({}, "gap")

    @precondition(lambda self: not self.interrupted)  # until something ends it, all changes are the turn's
    @rule(chosen=cells)
    def hand_edit(self, chosen):
        self.change(chosen, "mine")

    def reverse(self, changes, verb, harms=()):
        """Returns the outcome and what changed, or None if takeback had to stop."""
        outcome = self.w.restore(verb)
        clash = any(self.values[cell] not in sides for cell, sides in changes.items())
        assert [one.reason for one in outcome.decisions] == [*harms, *["clash"] * clash]
        if clash:
            return None
        self.interrupted = False
        outcome = self.w.restore(verb, force=True) if harms else outcome
        return outcome, self.move_to(self.values | {cell: before for cell, (before, _) in changes.items()})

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
        wanted = max((turn for turn in self.in_effect if self.turns[turn]), default=None)
        if wanted is None:
            self.refuses("undo")
            return
        newer = sorted((turn for turn in self.in_effect if turn > wanted), reverse=True)
        harms = [self.harms[turn] for turn in newer if turn in self.harms]
        quiet = [turn for turn in newer if turn in self.agreed]
        if done := self.reverse(self.turns[wanted], "undo", harms):
            outcome, changes = done
            assert outcome.record.label == f"turn {wanted}"
            named = [(one.turn.label, one.more) for one in outcome.notes if isinstance(one, PassedOver)]
            labels = [GAP_LABEL if turn in self.gaps else f"turn {turn}" for turn in quiet]
            assert named == [(label, len(quiet) - 1) for label in labels[:1]]
            assert sum(one.startswith("Passed over: ") for one in notes(outcome, AT_THE_ROOT)) == len(harms)
            self.agreed.update(turn for turn in newer if turn in self.harms)
            self.harms = {turn: harm for turn, harm in self.harms.items() if turn not in newer}
            self.restores.append((changes, self.in_effect, len(self.turns)))
            self.in_effect -= {wanted}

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
        assert {name: self.w.read(name) for name, _ in CELLS + WHOLE_FILES} == self.texts()


TestHistory = pytest.mark.long(History.TestCase)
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
@pytest.mark.long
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
