"""Where takeback cannot do what was asked, it points to what does work."""

import os
import random
from pathlib import Path

import pytest
from world import posix, wipe

from takeback.shell import bash, script


def touches_of(found):
    return [touch for run in found.runs for touch in run.touches]


def test_a_file_with_no_copy_that_has_an_older_one(w):
    w.settings('max_standing_size = "1 kB"')
    secret = w.read(".env")
    w.turn("grow", {".env": "x" * 2000})
    w.turn("by script", {".env": None})
    told = w.says(code=3)
    assert told.count("takeback recover") == 1 and "older copy of .env, from just now" in told
    assert "newest version that has one, from just now" in w.paste(told, "recover").stdout
    assert w.read(".env") == secret


def test_a_clash_in_a_rescued_file_shows_how_to_see_the_old_version(w):
    w.flags, secret = ["--steps", "--rescue"], w.read(".env")
    w.prompt("rotate")
    w.step("echo TOKEN=2 > .env", {".env": "TOKEN=2\n"})
    w.stop()
    w.write({".env": "TOKEN=2\nMINE=1\n"})
    assert w.paste(w.says(code=3), "show").stdout == secret
    assert "+TOKEN=2" in w.says("diff", ".env")


def test_a_files_name_alone(w):
    before = w.state()
    w.turn("edit", {"src/app.py": "broken"})
    assert "`takeback recover src/app.py`" in w.says("restore", "src/app.py", code=2)
    w.paste(w.says("app.py", code=1), "src/app.py")
    assert w.state() == before


def test_in_the_home_folder_after_the_project_was_deleted(w):
    before = w.turn("first", {"a.txt": "a"})["a.txt"]
    w.turn("wipe", lambda: wipe(w.root))
    w.paste(w.says(cwd=w.home, code=1), str(w.root), cwd=w.home)
    assert w.state()["a.txt"] == before


def test_covering_a_forgotten_file_again(w):
    w.turn("key", {"src/util.py": "key = 'hunter2'"})
    told = w.says("forget", "src/util.py", "--yes")
    w.write({"src/util.py": "clean"})
    w.paste(told, "--cover-again")
    w.turn("break it", {"src/util.py": "broken"})
    w.run()
    assert w.read("src/util.py") == "clean"


def test_log_fits_eighty_columns(w):
    w.turn(
        "a prompt that is long enough to be cut wherever it stands", {"src/app.py": "a", "src/util.py": "b"}
    )
    w.run("src/app.py")
    lines = w.says("log", env={"COLUMNS": "80"}).splitlines()
    assert "partly undone" in lines[0] and max(map(len, lines)) <= 80


def test_a_large_binary_file_is_counted_without_its_patch_and_piped_with_it(w):
    w.turn("train", {"model.bin": b"\0" + random.Random(1).randbytes(1_100_000)})
    assert "model.bin  added    binary" in w.says("diff", "--stat")
    assert "literal 1100001" in w.says("diff")


@posix
def test_a_mode_that_goes_back_under_a_second_name_is_not_your_change(w):
    os.link(w.root / "src/app.py", w.root / "docs/app.py")
    w.turn("chmod", lambda: (w.root / "src/app.py").chmod(0o700))
    w.run("src/app.py")
    assert "you" not in [row["kind"] for row in w.json("log", "--all")]


@pytest.mark.parametrize(
    "command", ["rm -rf " + "a/" * 50_000, "rm " + "{a,b}" * 10_000, "env " * 10_000 + "rm x"], ids=len
)
def test_a_command_of_an_absurd_shape_counts_as_not_read(w, command):
    found = script.read(command, str(w.root), str(w.root))
    assert not found.understood and not any(one.is_known for one in touches_of(found))


def test_an_endless_pipeline_is_cut_short_and_other_pipes_are_no_pipeline(w):
    def read(command):
        found = script.read(command, str(w.root), str(w.root))
        return found.understood, [one.given for one in touches_of(found)]

    assert read("rm a.txt; ls " + "| grep -v something " * 3000) == (False, ["a.txt"])
    assert bash._with_fewer_pipes("ls " + "| grep -v something " * 3000).count("|") == 1000
    quoted, table = "grep -E '" + "word|" * 5000 + "'", "cat <<END\n" + "| a | $b |\n" * 5000 + "END"
    for text in (quoted, table, "test -d a || true\n" * 700):
        assert read(f"{text}\nrm a.txt") == (True, ["a.txt"])


def test_deleting_a_projects_store_erases_its_prompts(w):
    w.turn("use the word hunter2", {"a.txt": "a"})
    assert "hunter2" in w.stored_bytes()
    wipe(Path(w.project().store.folder))
    before = w.state()
    w.turn("next", {"b.txt": "b"})
    w.run()
    assert w.state() == before and "hunter2" not in w.stored_bytes()


def test_in_the_folder_above_a_deleted_project(w):
    root = w.home / "code" / "app"
    root.mkdir(parents=True)
    (root / "a.txt").write_text("a")
    w.prompt("wipe", cwd=str(root))
    wipe(root)
    w.stop(cwd=str(root))
    w.paste(w.says(cwd=root.parent, code=1), str(root), cwd=root.parent)
    assert (root / "a.txt").read_text() == "a"


@pytest.mark.parametrize("redone", [False, True])
def test_the_older_copy_is_the_one_that_a_restore_put_back_last(w, redone):
    w.flags = ["--steps", "--rescue"]
    w.turn("overwrite", lambda: w.shell("echo TOKEN=bad > .env"))
    w.run(".env")
    if redone:
        w.run("redo")
    last = w.read(".env")
    assert (last == "TOKEN=bad\n") == redone
    w.turn("by script", lambda: w.step("sh clean.sh", {".env": None}))
    w.run("recover", ".env")
    assert w.read(".env") == last


def test_commands_inside_inline_code_are_read_to_the_end_or_count_as_not_read(w):
    def read(*commands):
        code = "; ".join(f"os.system('{command}')" for command in commands)
        found = script.read(f'python3 -c "import os; {code}"', str(w.root), str(w.root))
        return found.understood, [one.given for one in touches_of(found)]

    assert read(*["ls"] * 30, "rm a.txt") == (True, ["a.txt"])
    assert read("no command ((", "rm a.txt") == (True, ["a.txt"])
    assert read('bash -c \\"echo ((\\"', "rm a.txt") == (True, ["a.txt"])
    assert not read("ls " + "|wc" * 300 + "| rm a.txt")[0]
    assert not read(*["ls"] * 5000, "rm a.txt")[0]


def test_a_pipeline_that_is_cut_short_has_left_nothing_running(w):
    assert not script.read("ls | cat\n" * 1100, str(w.root), str(w.root)).background


@pytest.mark.parametrize("name", ["data", "data/rows.txt", "rows.txt"])
def test_recover_inside_an_ignored_folder_that_a_script_deleted(w, name):
    w.flags = ["--steps", "--rescue"]
    w.write({".gitignore": "data/\n", "data/rows.txt": "v1", "data/old.txt": "old", "data/other.txt": "x"})
    w.turn("tidy", lambda: w.shell("rm data/old.txt"))
    w.turn("overwrite", lambda: w.shell("echo bad > data/rows.txt"))
    w.run("data/rows.txt")
    w.turn("by script", lambda: w.step("sh clean.sh", {"data": None}))
    listed = {one["path"]: one["label"] for one in w.json("recover")}
    assert listed == {"data/rows.txt": "by script", "data/other.txt": "by script", "data/old.txt": "tidy"}
    w.run("recover", name)
    assert w.read("data/rows.txt") == "v1" and not w.read("data/old.txt")


def test_recover_does_not_blame_a_turn_for_what_you_deleted(w):
    w.settings("rescue = false")
    w.turn("edit", {"a.txt": "a"})
    w.write({".env": None})
    assert ".env was deleted earlier. It is lost" in w.says("recover", ".env", code=1)


@posix
@pytest.mark.parametrize("where", ["subfolder", "elsewhere"])
def test_what_forget_suggests_is_about_the_same_project_and_path(w, where):
    w.turn("work", {"src/key.txt": "secret"})
    w.turn("wipe", lambda: wipe(w.root / ".git"))
    cwd, there = (w.root / "src", []) if where == "subfolder" else (w.home, ["-C", w.root / "src"])
    said = w.says(*there, "forget", "key.txt", cwd=cwd, code=3)
    assert "Erased 1 stored version of src/key.txt" in w.paste(said, "key.txt", cwd=cwd).stdout
    assert "all that is recorded of .git" in w.paste(said, ".git", cwd=cwd, code=3).stdout


@pytest.mark.parametrize("blank", [" ", "\t"])
def test_a_blank_id_is_no_id(w, blank):
    after = w.turn("work", {"a.txt": "a"})
    for arguments in (
        ["undo", "--turn", blank],
        ["undo", f"--step={blank}"],
        ["to", blank],
        ["resume", blank],
    ):
        assert "takeback log" in w.says(*arguments, code=1)
    assert w.state() == after


def test_recover_blames_no_turn_for_a_deletion_that_it_did_not_see(w):
    w.flags, path = ["--steps", "--rescue"], "../notes/idea.md"
    w.write({path: "first"})
    w.prompt("by name")
    w.step(f"rm {path}", {path: None})
    w.stop()
    w.run()
    w.write({path: None})
    assert [(one["agent"], one["label"]) for one in w.json("recover")] == [("", "deleted unseen after this")]
    told = w.says("recover", path)
    assert "its deletion was not seen" in told and "newest version that has one" in told
    assert "by name" not in told and w.read(path) == "first"
