"""What has gone wrong on Windows and on odd disks. Nothing here needs POSIX or a git program of its own."""

import os
import subprocess
import sys
import time

import pygit2
import pytest
from world import LINES, TAKEBACK, state, wipe

from takeback.system import files


def seen(w):
    """By libgit2, which every system has."""
    repository = pygit2.Repository(w.root)
    try:
        refs = {name: str(repository.references[name].target) for name in repository.references}
        log = [commit.message for commit in repository.walk(repository.head.target)]
        return refs, repository.head.name, log, repository.status()
    finally:
        repository.free()


def test_a_commit_a_branch_and_staging_go_back_and_forth(w):
    def work():
        repository = pygit2.Repository(w.root)
        repository.set_head(repository.branches.create("feature/new", repository.head.peel()).name)
        repository.free()
        w.write({"src/app.py": "agent"})
        w.commit()

    before = seen(w)
    w.turn("commit", work)
    after = seen(w)
    w.run("--git")
    assert seen(w) == before != after
    w.run("redo")
    assert seen(w) == after


def test_a_deleted_repository_comes_back_and_goes_again(w):
    before = seen(w)
    w.turn("tidy", lambda: wipe(w.root / ".git"))
    w.run()
    assert seen(w) == before
    w.run("redo")
    assert not (w.root / ".git").exists()
    w.run("prune")
    w.run()
    assert seen(w) == before


def test_a_turn_goes_back_around_your_edit_and_names_reach_a_pipe_whole(w):
    w.turn("整理", lambda: (w.edit("src/app.py", 2, "AGENT"), w.write({"docs": None, "笔记 é.txt": "x"})))
    w.edit("src/app.py", 30, "MINE")
    said = w.says(env={"PYTHONUTF8": "0"})
    assert "整理" in said and "笔记 é.txt" in said
    assert w.read("src/app.py") == LINES.replace("line 30", "MINE") and w.read("docs/guide.md") == "guide\n"


@pytest.mark.parametrize(
    ("in_cmd", "in_sh"),
    [
        ("del .env", "rm .env"),
        ("echo new> .env", "echo new > .env"),
        ("rd /s /q ..\\shared", "rm -r ../shared"),
        ("copy /y docs\\guide.md ..\\shared\\one.txt", "cp docs/guide.md ../shared/one.txt"),
        ("move /y docs\\guide.md .env", "mv docs/guide.md .env"),
    ],
)
def test_what_the_systems_own_shell_destroys_is_rescued(w, in_cmd, in_sh):
    w.flags = ["--steps", "--rescue"]
    w.write({"../shared/one.txt": "1", "../shared/sub/two.txt": "2"})
    command, before = in_cmd if os.name == "nt" else in_sh, state(w.root.parent)
    call = {"tool_name": "run_shell_command", "tool_input": {"command": command}, "tool_use_id": "1"}
    w.prompt("tidy", agent="qwen")  # which uses cmd.exe on Windows
    w.hook("PreToolUse", agent="qwen", **call)
    subprocess.run(command, shell=True, cwd=w.root, check=True, capture_output=True)
    w.hook("PostToolUse", agent="qwen", **call)
    w.stop(agent="qwen")
    after = state(w.root.parent)
    w.run()
    assert state(w.root.parent) == before != after
    w.run("redo")
    assert state(w.root.parent) == after


def test_a_hook_imports_nothing_heavy(w):
    w.turn("first", {})
    w.write({"a.txt": "a"})
    payload = w.payload("UserPromptSubmit", prompt="second")
    code = "import json, sys; data = json.dumps(eval(sys.argv[1])).encode(); known = set(sys.modules);"
    code += "from takeback.agents.hook import respond; respond(['claude'], data);"
    code += "print(*set(sys.modules) - known)"
    imported = w.spawn([sys.executable, "-c", code, repr(payload)]).stdout.split()
    assert "takeback.agents.hook" in imported and not {"shutil", "subprocess", "pygit2"} & set(imported)


def test_a_folder_can_be_renamed_under_watch_and_that_goes_back(w):
    w.write({"src/deep/a.txt": "a", "src/run.log": "ignored", "src/dist/x": "ignored"})
    before = w.state()
    command = [TAKEBACK, "watch", "--quiet-for", "0.3"]
    with subprocess.Popen(command, cwd=w.root, env=w.env, stdout=subprocess.PIPE) as watch:
        try:
            assert b"watching" in watch.stdout.readline()
            time.sleep(0.5)
            os.rename(w.root / "docs", w.root / "pages")
            assert b"pages" in watch.stdout.readline()
            os.rename(w.root / "src", w.root / "lib")
            os.rename(w.root / "lib", w.root / "src")
        finally:
            watch.kill()
    w.run()
    assert w.state() == before


def test_ignored_and_outside_files_come_back_and_go_again(w):
    w.flags = ["--steps", "--rescue"]
    w.write({".gitignore": ".env\ndata/\n", "data/deep/a.csv": "a", "../notes/idea.md": "idea"})
    before = state(w.root.parent)
    w.prompt("tidy")
    w.step("./tool ../notes/idea.md", {"data": None, ".env": "X=1", "../notes/idea.md": None})
    w.stop()
    after = state(w.root.parent)
    w.run()
    assert state(w.root.parent) == before
    w.run("redo")
    assert state(w.root.parent) == after


def test_a_file_can_be_written_and_deleted_while_it_is_copied(w):
    chunks = files.chunks(str(w.root / ".env"))
    assert next(chunks)
    w.write({".env": "X=1"})
    os.unlink(w.root / ".env")
    chunks.close()
    assert not (w.root / ".env").exists()


def test_a_program_that_has_a_database_open_sees_its_old_rows_again(w):
    w.write({".gitignore": "*.db*\n"})
    app = "import sqlite3, sys\nit = sqlite3.connect('dev.db', isolation_level=None)\n"
    app += "for line in sys.stdin: print(it.execute(line).fetchone(), flush=True)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", app], cwd=w.root, env=w.env, **pipes) as running:

        def ask(statement):
            print(statement, file=running.stdin, flush=True)
            return running.stdout.readline().strip()

        ask("create table users as select 1")
        w.turn("migrate", lambda: ask("delete from users"))
        w.run()
        assert ask("select count(*) from users") == "(1,)"
        w.run("redo")
        assert ask("select count(*) from users") == "(0,)"
