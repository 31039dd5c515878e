"""An id in place of a path, and the answers at a clash."""

import pytest
from world import posix


@pytest.mark.parametrize("command", [[], ["undo"]])
def test_an_id_alone_is_that_turn(w, command):
    w.turn("older", {"a.txt": "a"})
    w.turn("newer", {"b.txt": "b"})
    w.run(*command, w.id_of("older"))
    assert (w.read("a.txt"), w.read("b.txt")) == (None, "b")


def test_a_file_that_is_named_like_an_id_comes_first(w):
    w.turn("older", {"a.txt": "a"})
    name = w.id_of("older")
    w.write({name: "mine"})
    w.turn("newer", {name: None})
    w.run(name)
    assert (w.read("a.txt"), w.read(name)) == ("a", "mine")


@posix
@pytest.mark.parametrize(
    ("keys", "code", "left"),
    [(b"y\n", 0, ("old\n", None)), (b"\n", 3, ("mine\n", "b")), (b"d\ns\n", 4, ("mine\n", None))],
)
def test_a_clash_can_be_forced_cancelled_or_skipped(w, keys, code, left):
    w.write({"a.txt": "old\n"})
    w.turn("work", {"a.txt": "agent\n", "b.txt": "b"})
    w.write({"a.txt": "mine\n"})
    exited, screen = w.in_terminal(keys=keys)
    assert "[y/N/s/d]" in screen and ("-mine" in screen and "+old" in screen) == (b"d" in keys)
    assert (exited, (w.read("a.txt"), w.read("b.txt"))) == (code, left)


@posix
def test_the_difference_leaves_out_an_ignored_file(w):
    w.flags = ["--steps", "--rescue"]
    w.write({".env": "s3cret old\n"})
    w.turn("work", lambda: w.shell("echo agent > .env"))
    w.write({".env": "s3cret mine\n"})
    screen = w.in_terminal(keys=b"d\nn\n")[1]
    assert "Not shown: .env" in screen and "s3cret" not in screen
