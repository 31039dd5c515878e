"""recover, show, the options of log, and blame."""

import random
import time
from unittest import mock

import pytest
from repos import seen_by_git, sh
from world import LINES, posix

import takeback


def labels(w, *arguments, **options):
    return [row["label"] for row in w.json("log", *arguments, **options)]


def authors(w, path):
    return {row["text"]: row["label"] for row in w.json("blame", path)}


def test_recover_lists_who_deleted_what_and_leaves_out_renames_and_what_is_back(w):
    w.turn("make", {"a.txt": "a", "b.txt": "b", "c.txt": "c"})
    w.turn("tidy", {"a.txt": None, "c.txt": None, "b.txt": None, "moved.txt": "b"})
    w.write({"docs/guide.md": None, "c.txt": "anew", ".env": None})
    rows = [(row["path"], row["agent"], row["label"]) for row in w.json("recover")]
    yours = [(path, "you", "edits outside a turn") for path in (".env", "docs/guide.md")]
    assert rows == [*yours, ("a.txt", "claude", "tidy")]
    w.run("recover", "guide.md")
    assert w.read("docs/guide.md") == "guide\n"


def test_a_long_list_is_cut_and_a_large_folder_is_one_row(w):
    files = {f"file{number}": str(number) for number in range(30)}
    w.turn("make", files | {f"big/{name}": f"big {name}" for name in files})
    w.turn("one by one", dict.fromkeys(files))
    w.turn("folder", {"big": None})
    said = w.says("recover")
    assert said.startswith("big/ (30 files)") and len(said.splitlines()) == 22
    assert w.paste(said, "--all").stdout.count("\n") == 61


@pytest.mark.parametrize(
    "name", ["docs/deep/ideas.md", "deep/ideas.md", "ideas.md", "*.md", "docs/deep", "docs"]
)
def test_a_file_comes_back_in_its_last_version_by_any_name(w, name):
    w.turn("draft", {"docs/deep/ideas.md": "first"})
    w.write({"docs/deep/ideas.md": "last"})
    there = w.turn("other", {"a.txt": "a"})
    gone = w.turn("tidy", {"docs/deep": None})
    assert "Would recover" in w.says("recover", name, "-n") and w.state() == gone
    w.run("recover", name)
    assert w.state() == there and w.json("-n")["label"] == "other"
    assert 'brought back the deleted "docs/deep/ideas.md"' in str(w.prompt("next"))
    w.stop()
    w.run("redo")
    assert w.state() == gone and w.json("-n")["label"] == "tidy"


def test_a_folder_comes_back_as_it_last_was(w):
    before = w.turn("earlier", {"src/util.py": None})
    w.turn("tidy", {"src": None})
    w.run("recover", "src")
    assert w.state() == before


def test_a_name_that_means_several_files_or_none_changes_nothing(w):
    w.turn("make", {"a/notes.md": "a", "b/notes.md": "b"})
    gone = w.turn("tidy", {"a": None, "b": None, "docs": None})
    assert "is there" in w.says("recover", "src/app.py", code=1)
    assert "docs/guide.md" in w.says("recover", "GUIDE", code=1)
    said = w.says("recover", "guide.md", "notes.md", code=1)
    assert w.state() == gone
    w.paste(said, "b/notes.md")
    assert (w.read("a/notes.md"), w.read("b/notes.md")) == (None, "b")


@posix
def test_ignored_files_come_back_from_their_copies_or_it_says_why_not(w):
    w.flags = ["--steps", "--rescue"]
    w.write({"dist/app.js": "built"})
    before = w.state()
    w.turn("tidy", lambda: w.shell("rm .env"))
    w.run("recover", ".env")
    assert w.state() == before
    w.write({".env": "TOKEN=newer\n"})
    w.turn("look", {})
    w.write({".env": None})
    w.run("recover", ".env")
    assert w.read(".env") == "TOKEN=newer\n"
    w.turn("install", {"node_modules/a/index.js": "a"})
    w.write({"node_modules": None})
    assert "no copy" in w.says("recover", "node_modules", code=1)


def test_a_file_that_had_stopped_being_covered_comes_back_older_and_says_so(w):
    w.settings('max_file_size = "1 kB"\nrescue = false')
    w.turn("small", {"data.csv": "small"})
    w.turn("grow", {"data.csv": "x" * 2000})
    w.write({"data.csv": None})
    assert [row["path"] for row in w.json("recover")] == ["data.csv"]
    assert "newest version that has one" in w.says("recover", "data.csv") and w.read("data.csv") == "small"


@posix
def test_a_folder_comes_back_with_its_repository(w):
    w.git("clone", "-q", ".", "inner")
    before = seen_by_git(w, w.root / "inner")
    w.turn("look", {})
    sh(w, "rm -rf inner")
    w.run("recover", "inner")
    assert seen_by_git(w, w.root / "inner") == before


def test_messages_about_a_file_that_you_deleted_point_to_recover(w):
    w.turn("edit", {"src/app.py": "agent"})
    w.write({"src/app.py": None, "docs/guide.md": None})
    w.paste(w.says("docs/guide.md", code=1), "recover")
    assert "recover" in w.says("log", "app.py") and "recover" in w.says("blame", "app.py", code=1)
    w.paste(w.says(code=3), "recover")
    assert (w.read("src/app.py"), w.read("docs/guide.md")) == ("agent", "guide\n")


@posix
def test_show_prints_a_turn_a_step_and_your_edits(w):
    w.flags = ["--steps"]
    before = w.state()
    w.turn("two\nlines \x1b[31m", lambda: (w.shell("echo one > a.txt"), w.shell("echo two > b.txt")))
    turn = w.json("log", "--steps")[0]
    said = w.run("show", turn["id"]).stdout
    assert "    two\n    lines \\x1b[31m\n" in said and "2 files changed" in said
    assert "+one" not in w.says("show", turn["id"], "--stat")
    assert [one["path"] for one in w.json("show", turn["steps"][0]["id"])["patches"]] == ["b.txt"]
    assert w.spawn(["git", "apply", "-R"], input=said).returncode == 0 and w.state() == before
    assert w.json("show", "now")["agent"] == "you"
    assert "takeback log src/app.py" in w.says("show", "src/app.py", code=2)


def test_log_finds_text_that_was_added_or_removed_and_not_in_ignored_files(w):
    w.settings("keep_ignored = true")
    w.turn("add", {"a.txt": "needle\n", "other.txt": "x\n"})
    w.turn("beside it", {"a.txt": "needle\nmore\n"})
    w.turn("secret", {".env": "needle\n", "b.txt": "b"})
    w.turn("remove", {"a.txt": "more\n"})
    assert labels(w, "-S", "needle") == ["remove", "add"] and labels(w, "-S", "needle", ".env") == ["secret"]
    said = w.says("log", "-S", "needle", "-p")
    assert "-needle" in said and "+needle" in said and "other.txt\n@@" not in said
    assert "blame" in w.says("log", "-S", "-nothing") and w.run("log", "-S", "", code=2)
    assert "needle" not in w.says("log", "-p", "2").partition("secret")[2]


def test_log_tries_a_path_then_a_name_then_a_glob(w):
    w.turn("deep", {"src/deep/notes.md": "1"})
    w.turn("star", {"src/[id].py": "1"})
    assert labels(w, "notes.md") == labels(w, "*.md") == labels(w, "deep") == ["deep"]
    assert labels(w, "[id].py") == labels(w, "src/*.py") == ["star"]
    w.turn("top", {"notes.md": "1"})
    assert labels(w, "notes.md") == ["top"] and labels(w, "notes.md", cwd=w.root / "docs") == ["top", "deep"]


def test_log_names_one_or_two_files_and_counts_lines(w):
    w.turn("two", {"a.txt": "1\n2\n", "src/b.txt": "1\n"})
    w.turn("three", {"c": "", "d": "", "e": ""})
    assert [line.split("  ")[-1] for line in w.says("log").splitlines()] == ["3 files", "a.txt, src/b.txt"]
    assert "2 files changed, +3 -0" in w.says("log", "--stat")


@pytest.mark.parametrize("since", ["36h", "2 days ago", "yesterday", "DATE"])
def test_log_since(w, since):
    with mock.patch("time.time", return_value=time.time() - 4 * 86_400):
        w.turn("old", {"a.txt": "old"})
    for number in range(22):
        w.turn("new", {"a.txt": str(number)})
    date = time.strftime("%Y-%m-%d %H:%M", time.localtime(time.time() - 86_400))
    assert labels(w, "--since", since.replace("DATE", date)) == ["new"] * 22
    assert "2026-01-31" in w.says("log", "--since", "the other day", code=2)


def test_blame_follows_renames_and_gives_no_credit_to_a_restore(w):
    w.turn("first", lambda: w.edit("src/app.py", 2, "FIRST"))
    w.turn("second", lambda: w.edit("src/app.py", 20, "SECOND"))
    w.turn("overwrite", lambda: w.edit("src/app.py", 20, "THIRD"))
    w.turn("move", {"src/app.py": None, "lib/main.py": w.read("src/app.py") + "MOVED\n"})
    w.edit("lib/main.py", 30, "MINE")
    w.run("undo", "--turn", w.id_of("overwrite"))
    expected = {"FIRST": "first", "SECOND": "second", "MINE": "edits outside a turn"}
    expected["line 9"] = "older than the checkpoints"
    assert authors(w, "main.py").items() >= (expected | {"MOVED": "move"}).items()
    w.run()
    assert authors(w, "src/app.py").items() >= expected.items()
    w.write({"src": None})
    w.run("recover", "app.py")
    assert authors(w, "src/app.py").items() >= expected.items()


@posix
def test_blame_tells_your_lines_from_the_calls_and_follows_a_rename_in_two_calls(w):
    w.flags = ["--steps"]
    w.turn("first", lambda: w.shell("echo FIRST >> src/app.py"))
    w.prompt("move")
    w.shell("touch other")
    w.edit("src/app.py", 5, "MINE")
    w.shell("cp src/app.py new.py")
    w.shell("rm src/app.py; echo LAST >> new.py")
    w.stop()
    expected = {"FIRST": "first", "MINE": "edits outside a turn", "LAST": "move"}
    assert authors(w, "new.py").items() >= expected.items()


def test_blame_says_when_two_turns_ran_at_once(w):
    w.prompt("one", "one")
    w.turn("two", {"a.txt": "whose\n"}, session="two")
    w.stop("one")
    assert len(w.json("blame", "a.txt")[0]["rivals"]) == 1 and "Either may" in w.says("blame", "a.txt")


@pytest.mark.parametrize(("path", "said"), [("src", "folder"), (".env", "ignored"), ("a.bin", "binary")])
def test_blame_says_what_it_cannot_read(w, path, said):
    w.turn("work", {"a.bin": b"\0"})
    assert said in w.says("blame", path, code=1)


def test_blame_keeps_odd_text_harmless(w):
    w.turn("work", {"a.txt": b"\xef\xbb\xbfone\r\n\x1b[2J\xff\r\nlast", "empty": ""})
    assert [row["line"] for row in w.json("blame", "a.txt")] == [1, 2, 3]
    assert "\x1b" not in w.says("blame", "a.txt") and w.json("blame", "empty") == []


@pytest.mark.parametrize("seed", range(3))
def test_each_line_keeps_its_author_through_random_edits_and_restores(w, seed):
    choose, project = random.Random(seed), takeback.Project(w.root)
    for number in range(25):
        lines = w.read("src/app.py").splitlines(keepends=True)
        at = choose.randrange(len(lines))
        lines[at : at + choose.randrange(2)] = [f"turn {number}\n"]
        w.turn(f"turn {number}", {"src/app.py": "".join(lines)})
        if choose.random() < 0.3:
            turns = [row for row in project.log(5) if row.kind == "turn" and not row.undone]
            project.undo(turn=choose.choice(turns).id, force=True)
            project.redo() if choose.random() < 0.4 else None
    for line in project.blame("src/app.py"):
        assert (line.label, line.agent) == (line.text, "claude") or (
            f"{line.text}\n" in LINES and not line.agent
        )


def test_the_api_finds_and_recovers(w):
    project = takeback.Project(w.root)
    with project.turn("tidy"):
        w.write({"docs/guide.md": None})
    assert [(one.path, one.label) for one in project.deleted()] == [("docs/guide.md", "tidy")]
    assert [one.label for one in project.log(text="guide")] == ["tidy"] and not project.log(since=time.time())
    assert project.recover("guide.md").files == ("docs/guide.md",) and project.deleted() == []
    with pytest.raises(takeback.TakebackError, match="No deleted file"):
        project.recover("nothing")
