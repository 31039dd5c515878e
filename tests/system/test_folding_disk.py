"""On a disk that ignores case: Windows's, or one that .ci/disk mounts."""

import os
import time
import unicodedata

import pytest
from world import LINES, World

import takeback

pytestmark = pytest.mark.folding


def respell(path, name):
    """In two steps, as some disks ignore a rename of case alone."""
    path.rename(path.with_name("between")).rename(path.with_name(name))


def test_the_disk_is_found_out(w):
    w.turn("work", {})
    assert w.project().disk().ignores_case and "ignores case" in w.says("status", code=None)
    assert sorted(os.listdir(w.root)) == [".env", ".git", ".gitignore", "docs", "src"]


def test_a_folder_that_you_respelt_stays_as_you_have_it(w):
    w.turn("work", {"src/util.py": None, "src/app.py": LINES.replace("line 2\n", "AGENT\n")})
    respell(w.root / "src", "Src")
    w.write({"Src/mine.py": "mine"})
    now = w.state()
    w.run()
    assert "Src" in os.listdir(w.root) and (w.read("Src/util.py"), w.read("Src/app.py")) == (LINES, LINES)
    w.run("redo")
    assert w.state() == now


@pytest.mark.parametrize("arguments", [[], ["docs/guide.md", "SRC"]])
def test_a_turn_that_only_respelt_names_goes_back(w, arguments):
    before = w.state()
    after = w.turn(
        "work", lambda: (respell(w.root / "docs/guide.md", "Guide.md"), respell(w.root / "src", "Src"))
    )
    w.run(*arguments)
    assert w.state() == before
    w.run("redo")
    assert w.state() == after


def test_your_file_in_a_folder_that_the_turn_respelt_outlasts_undo_and_redo(w):
    w.turn("work", lambda: respell(w.root / "src", "Src"))
    w.write({"Src/mine.txt": "mine", "Src/deep/mine.txt": "mine", "Src/run.log": "ignored"})
    after = w.state()
    for _ in range(2):
        assert "stays" not in w.says() and "src" in os.listdir(w.root) and w.read("src/mine.txt") == "mine"
        w.run("redo")
        assert w.state() == after


def test_a_rule_about_a_path_holds_for_each_spelling(w):
    w.settings('[[rule]]\nname = "docs"\naction = "deny"\nmatch = { path = "docs/*" }\n')
    project = takeback.Project(w.root)
    assert project.evaluate("Write", {"file_path": "DOCS/new.md"}).answer == "deny"
    assert project.evaluate("Write", {"file_path": ".TAKEBACK.toml"}).answer == "ask"


def test_one_project_however_it_is_spelt(w):
    before = w.state()
    w.hook("UserPromptSubmit", prompt="one", cwd=str(w.root.with_name("SHOP")))
    w.write({"src": None})
    w.stop()
    respell(w.root, "Shop")
    w.run("-C", w.root.with_name("sHoP"))
    assert w.state() == before and len(w.json("projects")) == 1


def test_typed_paths_and_edits_match_as_the_disk_would(w):
    w.flags = ["--steps"]
    w.write({"key.txt": "to-be-forgotten"})
    w.prompt("work")
    # It is written under both names, as exFAT under FUSE caches each spelling's content for a second.
    w.edit_call({"SRC/App.py": "agent"}, meanwhile={"src/app.py": "agent"})
    w.step("rm -r docs key.txt", {"docs": None, "key.txt": None})
    w.stop()
    assert w.json("log")[0]["files"] == ["docs/guide.md", "key.txt", "src/app.py"]
    w.run("DOCS/Guide.md", "Src/APP.PY")
    assert (w.read("docs/guide.md"), w.read("src/app.py")) == ("guide\n", LINES)
    w.run("forget", "KEY.txt", "--yes")
    assert "exists neither" not in w.says("log", "Key.TXT") and w.json("recover") == []


def test_your_file_under_another_spelling_is_a_clash(w):
    w.turn("delete", {"docs/guide.md": None})
    w.write({"docs/GUIDE.md": "mine"})
    w.run(code=3)
    w.run("--force")
    time.sleep(1.1)  # for so long, FUSE remembers the size that this spelling had
    assert w.read("docs/guide.md") == "guide\n"
    w.run("redo")
    assert w.read("docs/guide.md") == "mine"


@pytest.mark.parametrize("command", ["rm -rf .GIT", "rm ../SHOP/.Env", "echo x > ~/.TAKEBACK/cache/memo"])
def test_the_guard_knows_each_spelling(w, command):
    w.turn("work", {})
    verdict = w.json("policy", "check", command, code=None)
    assert verdict["answer"] == "ask" and "outside the project" not in verdict["reason"]


def test_a_name_in_the_other_unicode_form(tmp_path):
    w, name = World(tmp_path), "caf\u00e9.txt"
    w.turn("make", {name: "old"})
    w.turn("edit", {name: "new"})
    other = unicodedata.normalize("NFD", name)
    w.run(other, code=0 if w.project().disk().ignores_form else 1)
    assert w.read(name) == ("old" if (w.root / other).exists() else "new")


def test_ignored_files_come_back_under_their_old_spelling(w):
    w.write({".gitignore": ".env\ndata/\n", "data/Rows.csv": "rows", "data/gone.csv": "gone"})
    before = w.state()
    w.turn("work", lambda: (respell(w.root / "data/Rows.csv", "rows.csv"), w.write({"data/gone.csv": None})))
    w.run()
    assert w.state() == before
