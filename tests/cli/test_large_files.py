"""Files that are too large to compare are named, and never take much memory."""

import os

import pytest
from world import linux

ROWS = b"".join(b"%d,a\n" % number for number in range(500_001))


def capped(megabytes):
    import resource

    return lambda: resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20,) * 2)


@pytest.mark.parametrize("content", [ROWS, b"x" * 16_000_001], ids=["lines", "bytes"])
def test_large_text_is_named_and_no_patch_applies_without_it(w, content):
    w.turn("add", {"big.csv": content})
    w.turn("edit", {"big.csv": content + b"MORE\n", "small.txt": "small\n"})
    turn = w.id_of("edit")
    for command in (["diff"], ["log"], ["show", turn]):
        assert "big.csv    changed  too large to compare" in w.says(*command, "--stat")
    for command in (["log", "-p"], ["show", turn], ["diff"]):
        done = w.run(*command)
        assert "+small" in done.stdout and "MORE" not in done.stdout
        assert "big.csv" in done.stderr and "takeback show ID PATH" in done.stderr
    assert [one["too_large"] for one in w.json("diff")["files"]] == [True, False]
    assert "16 MB or 500,000 lines" in w.says("blame", "big.csv", code=1)
    assert [row["label"] for row in w.json("log", "-S", "MORE")] == ["edit"]
    w.run("undo", "-p", input="y\ny\n")
    assert (w.root / "big.csv").read_bytes() == content
    assert w.spawn(["git", "apply"], input=done.stdout).returncode and not w.read("small.txt")


def test_the_patch_of_a_large_binary_file_is_refused(w):
    w.turn("train", {"model.bin": bytes(16_000_001), "small.txt": "small\n"})
    done = w.run("diff", code=1)
    assert "model.bin" in done.stderr and "takeback show ID PATH" in done.stderr
    assert "model.bin" in w.json("diff", code=1)["error"]
    assert "model.bin  added    binary" in w.says("diff", "--stat")
    assert w.json("diff", "--stat")["files"][0]["too_large"]
    assert "+small" in w.says("diff", "--", "small.txt")


@linux
def test_a_large_files_mode_needs_no_comparing(w):
    w.turn("add", {"big.csv": ROWS})
    w.turn("chmod", lambda: os.chmod(w.root / "big.csv", 0o755))
    assert w.says("diff").endswith("new mode 100755\n")


def test_text_is_found_across_the_pieces_in_which_a_file_is_read(w):
    w.turn("add", {"big.txt": b"NEEDLE" * 1_000_000})
    w.turn("shift", {"big.txt": b"ab" + b"NEEDLE" * 1_000_000})
    assert [row["label"] for row in w.json("log", "-S", "NEEDLE")] == ["add"]


def test_blame_does_not_credit_the_turn_that_cut_a_large_file_down(w):
    w.turn("add", {"big.csv": ROWS})
    w.turn("cut", {"big.csv": "0,a\n"})
    assert w.json("blame", "big.csv")[0]["label"] == "unknown: a version was too large"


@linux
@pytest.mark.long
def test_many_large_files_take_no_more_memory_than_a_few(w):
    w.turn("add", {f"{number:02}.txt": (b"%999d\n" % number) * 10_000 for number in range(25)})
    assert "+250,000" in w.says("diff", "--stat", preexec_fn=capped(220))
    files = w.json("diff", preexec_fn=capped(380))["files"]
    assert [one["too_large"] for one in files] == [False] * 4 + [True] * 21 and files[-1]["added"] == 10_000


@linux
@pytest.mark.long
def test_the_hunks_of_a_large_file_are_not_all_held_in_memory(w):
    def text(word):
        return "".join(f"{number if number % 40 else word:>999}\n" for number in range(2400))

    w.turn("add", {"big.txt": text("old")})
    w.turn("edit", {"big.txt": text("new")})
    w.write({"big.txt": text("mine")})
    assert "big.txt" in w.says("-n", code=3, preexec_fn=capped(150))
    assert "(60/60)" in w.says("undo", "-p", input="n\n" * 60, preexec_fn=capped(150))
