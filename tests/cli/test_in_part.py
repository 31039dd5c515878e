"""undo -p, --skip-clashes and --except."""

import random

import pytest
from world import LINES, posix

import takeback


def edited(**changes):
    lines = LINES.splitlines(keepends=True)
    for text, number in changes.items():
        lines[number - 1] = f"{text}\n"
    return "".join(lines)


@pytest.fixture
def three(w):
    """A new file, then three hunks, then a deleted file."""
    w.before = w.state()
    w.turn("edit", {"new/a.txt": "a", "src/app.py": edited(ONE=2, TWO=20, THREE=38), "src/util.py": None})
    return w


def left(w):
    found = [word for word in ("ONE", "TWO", "THREE") if word in w.read("src/app.py")]
    return [*["new"] * (w.root / "new").exists(), *found, *["deleted"] * (not w.read("src/util.py"))]


@pytest.mark.parametrize(
    ("keys", "stays"),
    [
        ("y n y n y", ["ONE", "THREE"]),
        ("n n a n", ["new", "ONE", "deleted"]),
        ("n y d y", ["new", "TWO", "THREE"]),
        ("Y what? y q", ["TWO", "THREE", "deleted"]),
        ("n y", ["new", "TWO", "THREE", "deleted"]),
        ("", ["new", "ONE", "TWO", "THREE", "deleted"]),
    ],
)
def test_the_keys_are_those_of_git_add(three, keys, stays):
    three.run("-p", input="".join(f"{key}\r\n" for key in keys.split()))
    assert left(three) == stays
    three.run()
    assert three.state() == three.before


def test_a_hunk_is_asked_about_once_and_the_last_one_ends_the_turn(three):
    after = three.state()
    three.run("-p", input="y\nn\ny\nn\ny\n")
    assert three.json("log")[0]["partly_undone"]
    said = three.says("-p", input="y\ny\n")
    assert "(2/2)" in said and "+TWO" not in said and "a.txt" not in said
    assert three.state() == three.before and three.json("log")[0]["undone"]
    three.run("redo")
    three.run("redo")
    assert three.state() == after


def test_hunks_with_a_preview_json_paths_and_later_edits(three):
    three.edit("src/app.py", 10, "MINE")
    three.edit("src/app.py", 38, "CLASH")
    now = three.state()
    assert not three.json("-p", "-n", "src/app.py", input="y\n")["applied"] and three.state() == now
    assert (
        "clash with this hunk" in three.says("-p", "src/app.py", input="y\n" * 3, code=3)
        and three.state() == now
    )
    three.run("-p", "src/app.py", input="y\ny\nn\n")
    assert three.read("src/app.py") == edited(MINE=10, CLASH=38)


def test_hunks_do_not_pass_over_a_harmful_turn_or_show_an_ignored_file(w):
    w.settings("rescue = false")
    w.turn("good", {"a.txt": "a"})
    w.turn("bad", {".env": None})
    assert "no copy" in w.says("-p", input="y\n", code=3) and w.read("a.txt") == "a"
    w.settings("keep_ignored = true")
    w.write({".env": "TOKEN=value\n"})
    w.turn("again", {".env": None})
    assert "TOKEN" not in w.says("-p", input="y\n") and w.read(".env") == "TOKEN=value\n"


@posix
def test_hunks_on_a_terminal(three):
    assert three.in_terminal("-p", keys=b"n\na\nq\n")[0] == 0 and left(three) == ["new", "deleted"]


def test_a_clash_shows_its_lines_and_the_way_round_it(three):
    three.edit("src/app.py", 20, "MINE\x1b")
    three.write({"src/app.py": "above\n" + three.read("src/app.py")})
    said = three.says(code=3)
    assert (
        "src/app.py:21\n         before │ line 20\n           turn │ TWO\n            now │ MINE\\x1b\n"
        in said
    )
    (lines,) = three.json(code=3)["decisions"][0]["lines"]
    assert (lines["line"], lines["before"], lines["written"]) == (21, ["line 20"], ["TWO"])
    assert "src/app.py: later edits clash with it at line 21" in three.paste(said, "--skip", code=4).stdout
    assert left(three) == [] and three.json("log")[-1]["partly_undone"]
    assert "--skip-clashes" not in three.says(code=3) and three.run("--skip-clashes", code=1)
    three.edit("src/app.py", 21, "TWO")
    three.run()
    assert three.read("src/app.py") == "above\n" + LINES


def test_whole_files_that_clash_stay_with_their_folders(w):
    before = w.state()
    w.turn("work", {"new/a.txt": "a", "new/b.txt": "b", "a.bin": b"\0", "docs": None, "src/app.py": "x"})
    w.write({"new/a.txt": "mine", "docs": "a file now", "src/app.py": None})
    now = w.state()
    done = w.json("--skip-clashes", code=4)
    assert {one["path"] for one in done["not_restored"]} == {"new/a.txt", "docs", "src/app.py"}
    assert w.state() == {path: one for path, one in now.items() if path not in ("new/b.txt", "a.bin")}
    w.run("--force")
    assert w.state() == before


def test_with_nothing_to_skip_it_is_a_plain_undo(three):
    three.run("--skip-clashes")
    assert three.state() == three.before


@pytest.mark.parametrize("seed", range(4))
def test_skipping_keeps_each_later_edit_and_takes_each_hunk_that_is_clear_of_them(w, seed):
    choose = random.Random(seed)
    agents, mine = set(choose.sample(range(1, 41, 2), 10)), set(choose.sample(range(1, 41), 5))
    w.turn("work", {"src/app.py": edited(**{f"AGENT{line}": line for line in agents})})
    for line in mine:
        w.edit("src/app.py", line, f"MINE{line}")
    clashing = {line for line in agents if mine & {line - 1, line, line + 1}}
    w.run("--skip-clashes", code=4 if clashing else 0)
    expected = {f"AGENT{line}": line for line in clashing} | {f"MINE{line}": line for line in mine}
    assert w.read("src/app.py") == edited(**expected)


def test_except_leaves_paths_for_later_and_never_goes_on_to_an_older_turn(w):
    before = w.turn("older", {"older.txt": "1"})
    w.turn("work", {"new/deep/a.txt": "a", "new/b.txt": "b", "src/app.py": "x", "docs/guide.md": "x"})
    assert "exists neither" in w.says("--except", "dosc", code=1)
    w.run("--except", "../new/deep", "--except", "app.py", cwd=w.root / "src")
    assert [w.read(name) for name in ("new/deep/a.txt", "new/b.txt", "src/app.py")] == ["a", None, "x"]
    assert w.read("docs/guide.md") == "guide\n" and w.json("log")[0]["partly_undone"]
    assert "Apart from" in w.says("--except", "new", "--except", "src", code=1)
    w.run()
    assert w.state() == before


def test_suggested_commands_keep_the_exception(w):
    w.turn("work", {"src/app.py": edited(ONE=2), "docs/guide.md": "kept", "a.txt": "a"})
    w.edit("src/app.py", 2, "MINE")
    w.paste(w.says("--except", "docs", code=3), "--force")
    assert (w.read("src/app.py"), w.read("docs/guide.md"), w.read("a.txt")) == (LINES, "kept", None)


def test_the_api_takes_back_a_part(three):
    three.edit("src/app.py", 20, "MINE")
    done = takeback.Project(three.root).undo(excepted=["new"], skip_clashes=True)
    assert list(done.not_restored) == ["src/app.py"] and left(three) == ["new"]


def test_a_rename_and_an_empty_folder_are_one_question_each(w):
    before = w.state()
    w.turn(
        "work", lambda: (w.write({"docs/guide.md": None, "guide.md": "guide\n"}), (w.root / "empty").mkdir())
    )
    said = w.says("-p", input="y\ny\n")
    assert "renamed from docs/guide.md" in said and said.count("Take this back") == 2 and w.state() == before
