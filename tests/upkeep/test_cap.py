"""What a store over its size cap gives up, in which order, and what is said about it."""

import itertools
import random
import shutil
import sys

import pytest
from faults import with_fault
from world import wipe

from takeback.agents import hook
from takeback.basics.errors import CleanedMeanwhile
from takeback.browse.read import Reader
from takeback.store import overflow
from takeback.store.check import first_damage
from takeback.store.repo import Store
from takeback.system import files, process
from takeback.upkeep import cap, cleanup, prune

noise = random.Random(1).randbytes


@pytest.fixture(autouse=True)
def nothing_in_the_background(monkeypatch):
    monkeypatch.setattr(process, "start_detached", lambda _: None)


def size(w):
    return files.size_below(w.project().store.repo)


def with_weights(w, turns=6):
    """Returns the state before each turn."""
    w.settings('max_store_size = "5 MB"')
    states = [w.state()]
    for number in range(turns):
        changes = {"models/weights.bin": noise(1_200_000), f"src/step{number}.py": "code"}
        states.append(w.turn(f"train {number}", changes))
    return states


def test_old_versions_of_a_large_file_go_and_every_turn_stays(w):
    states = with_weights(w)
    ids = [row["id"] for row in w.json("log")]
    assert "would be dropped" in w.says("prune", "-n") and size(w) > 7_000_000
    assert w.json("prune")["projects"][0]["dropped"] == 0 and size(w) < 5_000_000
    assert [(row["id"], len(row["files"])) for row in w.json("log")] == [(one, 2) for one in ids]
    w.fsck()
    for number in (5, 4):
        w.run()
        assert w.state() == states[number]
    assert "weights.bin  (no copy: too old a version" in w.says(code=4)
    assert w.read("src/step3.py") is None
    assert w.state()["models/weights.bin"] == states[4]["models/weights.bin"]
    assert "max_store_size" in w.says("show", ids[-1], "models/weights.bin", code=1)


def test_a_turn_whose_only_file_was_dropped_is_not_passed_over(w):
    w.settings('max_store_size = "3 MB"')
    w.turn("good", {"good.py": "good", "weights.bin": noise(1_200_000)})
    for number in range(3):
        w.turn(f"train {number}", {"weights.bin": noise(1_200_000)})
    w.run("prune")
    w.run()
    assert "max_store_size" in w.says(code=3) and w.read("good.py")


def test_the_user_is_told_once_with_the_file_and_the_setting(w):
    with_weights(w)
    w.run("prune")
    told = w.prompt("next")["systemMessage"]
    assert all(word in told for word in ("models/weights.bin", "`skip`", "max_store_size", "config.toml"))
    w.stop()
    with_weights(w)
    w.run("prune")
    assert w.prompt("again") == {} and "models/weights.bin" in w.says("status", code=None)


def test_steps_go_before_turns_and_your_edit_between_them_still_stays(w):
    w.settings('max_store_size = "3 MB"')
    w.flags, states = ["--steps"], []
    for number in range(6):
        states.append(w.state())
        w.prompt(f"turn {number}")
        for step in range(4):
            w.step(
                f"draft {number}.{step}", {"draft.bin": noise(200_000), "notes.txt": f"{number}\n{step}\n"}
            )
        w.write({f"mine{number}.txt": "mine"})
        w.stop()
    (report,) = w.json("prune")["projects"]
    assert (report["dropped"], report["overflow"]["spent"]) == (0, "steps") and size(w) < 3_000_000
    assert "max_store_size" in w.says("undo", "--step", w.id_of("draft 0.2"), code=1)
    assert {line["label"] for line in w.json("blame", "notes.txt")} == {"turn 5", "turn 0"}
    mine = {path: entry for path, entry in w.state().items() if path.startswith("mine")}
    for state in reversed(states):
        w.run()
        assert w.state() == state | mine
    w.fsck()


def test_the_last_copy_of_a_deleted_file_outlasts_versions_that_were_replaced(w):
    w.write({"thesis.pdf": (thesis := noise(1_100_000))})
    w.turn("tidy", {"thesis.pdf": None})
    with_weights(w)
    w.run("prune")
    w.run("recover", "thesis.pdf")
    assert (w.root / "thesis.pdf").read_bytes() == thesis


def test_a_project_that_is_over_the_cap_by_itself_keeps_its_history(w):
    w.write({"data.bin": noise(2_000_000)})
    w.settings('max_store_size = "1 MB"')
    for number in range(4):
        w.turn(f"turn {number}", {"a.txt": str(number)})
    assert "data.bin takes the most room" in w.says("prune") and len(w.json("log")) == 4
    assert "they stay" in w.prompt("next")["systemMessage"]


def test_blame_does_not_guess_across_a_dropped_version(w):
    w.settings('max_store_size = "4 MB"')
    for number in range(4):
        w.turn(f"turn {number}", {"table.csv": f"{noise(1_100_000).hex()}\n" + "first\n"})
    w.run("prune")
    assert [line["label"] for line in w.json("blame", "table.csv")] == [
        "turn 3",
        "unknown: a version was dropped",
    ]


def test_a_turn_that_ends_during_the_rewriting_is_kept(w, monkeypatch):
    states, real = with_weights(w), cleanup.Rewriter.with_files_changed

    def meanwhile(*arguments):
        monkeypatch.setattr(cleanup.Rewriter, "with_files_changed", real)
        w.turn("meanwhile", {"src": None})
        return real(*arguments)

    monkeypatch.setattr(cleanup.Rewriter, "with_files_changed", meanwhile)
    assert prune_here(w).overflow and w.json("log")[0]["label"] == "meanwhile"
    w.run()
    assert w.state() == states[-1]
    w.fsck()


@pytest.mark.sweep
def test_a_kill_at_any_write_leaves_a_sound_store_that_the_next_clean_up_finishes(w, monkeypatch):
    monkeypatch.setattr(cap, "LARGE", 10_000)
    w.settings('max_store_size = "130 kB"')
    for number in range(5):
        w.turn(f"train {number}", {"weights.bin": noise(40_000)})
    folder, original = w.project().store.folder, w.base / "original"
    shutil.copytree(folder, original)
    for number in itertools.count(1):
        if not with_fault(number, "death", lambda: prune_here(w)):
            break
        assert not first_damage(w.project().store) and not prune_here(w).problem
        assert size(w) < 130_000 and len(Reader(w.project()).log(9)) == 5
        w.fsck()
        wipe(folder)
        shutil.copytree(original, folder)
    assert number > 40


def prune_here(w):
    project = w.project()
    return prune.prune(project.store, cleanup.Limits(project.settings, project.store.tip().time))


def test_a_hook_gives_up_on_a_held_store_and_undo_knows_of_the_gap(w, monkeypatch):
    assert hook.PATIENCE <= 10
    monkeypatch.setattr(hook, "PATIENCE", 0.2)
    w.turn("good", {"good.py": "good"})
    with w.project().store.lock():
        assert "Another takeback process" in w.prompt("bad")["systemMessage"]
        monkeypatch.setattr(hook, "PATIENCE", 10_000)  # the next one does not wait that long
        assert "Another takeback process" in w.prompt("worse", "other")["systemMessage"]
    w.write({"src": None})
    w.stop()
    assert "another takeback process" in w.says(code=3) and w.read("good.py")


def test_a_renamed_file_whose_old_version_was_dropped_is_not_removed(w):
    w.write({"model.bin": (model := noise(1_200_000))})
    w.turn("move", {"model.bin": None, "models/net.dat": model[::-1], "notes.txt": "new"})
    w.turn("later", {"a.txt": "a"})
    w.settings('max_store_size = "2 MB"')
    w.run("prune")
    w.run()
    assert "may have come from model.bin" in w.says(code=4)
    assert (w.root / "models/net.dat").read_bytes() == model[::-1] and not w.read("notes.txt")


@pytest.mark.long
def test_what_looks_back_says_that_versions_are_missing(w):
    with_weights(w)
    w.run("prune")
    assert "went to fit max_store_size: models/weights.bin" in w.says("show", w.id_of("train 1"), "--stat")
    assert "could not be searched" in w.says("log", "-S", "anything")
    test = [sys.executable, "-c", "import os; exit(os.path.exists('src/step2.py'))"]
    told = w.says("bisect", "--", *test)
    assert "models/weights.bin" in told and "the answer may be wrong" in told


def test_an_old_version_that_the_present_one_is_a_delta_of_frees_nothing(w):
    w.turn("small", {"a.txt": "a"})
    tables = {f"table{number}.txt": noise(700_000).hex() for number in range(3)}
    w.turn("generate", {name: "header\n" * 9 + text for name, text in tables.items()})
    w.turn("trim", tables)
    w.turn("last", {"a.txt": "b"})
    w.run("prune")
    w.settings('max_store_size = "1 MB"')
    (report,) = w.json("prune")["projects"]
    assert (report["dropped"], report["overflow"]["spent"]) == (0, "nothing") and len(w.json("log")) == 4


def test_milder_news_does_not_hide_that_turns_went(w):
    w.turn("first", {"a.txt": "a"})
    for spent in ("turns", "large versions"):
        overflow.note(w.project().store, overflow.Overflow(1000, spent, "big.bin", 900))
    assert "oldest" in w.prompt("next")["systemMessage"]


def test_a_reader_that_a_clean_up_overtakes_does_not_cry_damage(w, monkeypatch):
    with_weights(w)
    reader = Reader(w.project())
    oldest = reader.log(9)[-1].id
    verify = Store.verify

    def overtaken(store, oid):
        monkeypatch.setattr(Store, "verify", verify)
        w.run("prune")
        verify(store, oid)

    monkeypatch.setattr(Store, "verify", overtaken)
    assert first_damage(w.project().store) == "" and size(w) < 5_000_000
    with pytest.raises(CleanedMeanwhile):
        reader.show(oldest, "models/weights.bin")


def split_and_drop_the_old_version(w, files):
    """Afterwards the split is the next turn to take back."""
    w.turn("split", files)
    w.turn("later", {"a.txt": "a"})
    w.settings('max_store_size = "2 MB"')
    w.run("prune")
    w.run()


def test_the_pieces_of_a_file_whose_old_version_was_dropped_are_not_removed(w):
    w.write({"dump.json": (dump := noise(1_200_000))})
    pieces = {"part.aa": dump[:600_000], "part.ab": dump[600_000:]}
    split_and_drop_the_old_version(w, {"dump.json": None, "small.json": "{}", **pieces})
    assert "may have come from dump.json" in w.says(code=4)
    assert {name: (w.root / name).read_bytes() for name in pieces} == pieces and not w.read("small.json")


@pytest.mark.parametrize("name", ["part{}.csv", "part.{}", "year{}/rows.jsonl", "data.csv.{0}.part{0}"])
def test_nor_are_pieces_that_are_each_small(w, name):
    w.write({"data.csv": (data := noise(1_200_000))})
    pieces = {name.format(at): data[at : at + 70_000] for at in range(0, len(data), 70_000)}
    split_and_drop_the_old_version(w, {"data.csv": None, "split.py": "code", **pieces})
    assert "may have come from data.csv" in w.says(code=4)
    assert {name: (w.root / name).read_bytes() for name in pieces} == pieces and not w.read("split.py")


@pytest.mark.parametrize("rest", [None, "the first row"])
def test_source_files_beside_the_pieces_are_removed(w, rest):
    w.write({"dump.bin": (dump := noise(1_200_000))})
    pieces = {"xaa": dump[:1_190_000], "xab": dump[1_190_000:]}
    sources = {f"src/{letter}_module.py": letter * 6000 for letter in "abcdefghijklmnopqrst"}
    split_and_drop_the_old_version(w, {"dump.bin": rest, "Makefile": "all:", **sources, **pieces})
    w.run("--force", code=None)
    assert {name: (w.root / name).read_bytes() for name in pieces} == pieces
    assert not any(map(w.read, ["Makefile", *sources]))


@pytest.mark.parametrize("how", ["half moved out", "names of no series", "appended", "rotated"])
@pytest.mark.parametrize("verb", ["undo", "to"])
def test_it_asks_before_it_takes_away_what_may_be_left_of_a_dropped_file(w, how, verb):
    data = noise(1_200_000)
    w.write({"data.csv": data, "all.txt": "header"})
    pieces = {f"{letter * 3}.txt": data[at * 60_000 :][:60_000] for at, letter in enumerate("abcdefghijkl")}
    changes = {
        "half moved out": {"data.csv": data[:200_000], "archive.csv": data[200_000:]},
        "names of no series": {"data.csv": None, **pieces},
        "appended": {"data.csv": None, "all.txt": b"header" + data[::-1]},
        "rotated": {"data.csv": noise(200_000), "data.old": data[::-1]},
    }[how]
    after = w.turn("rearrange", changes)
    w.turn("later", {"a.txt": "a"})
    w.settings('max_store_size = "1500 kB"')
    w.run("prune")
    w.run()
    command = ["undo"] if verb == "undo" else ["to", w.id_of("rearrange") + "^"]
    (asked,) = w.json(*command, code=3)["decisions"]
    assert (asked["reason"], set(asked["paths"])) == ("dropped", changes.keys() - {"data.csv"})
    assert "data.csv" in asked["message"] and w.state() == after
    w.run(*command, "--force", code=4)
    assert w.state() != after
    w.run("redo")
    assert w.state() == after
