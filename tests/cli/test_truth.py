"""Mistakes change nothing, exit codes and reasons are true, and every suggested command works."""

import os
import re
import time
from unittest import mock

import pytest
from world import LINES, TAKEBACK, World, linux, posix, suggestions

from takeback.basics.errors import PartlyDone
from takeback.restore.apply.restorer import Restorer

pytestmark = posix
ODD = "it's a\t$(file) é.txt"


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["lgo", "src/app.py"], 2, "takeback log"),
        (["Status"], 2, "takeback status"),
        (["restore", "5f0c2a91"], 2, "takeback to"),
        (["restore", "src/app.py"], 2, "`takeback src/app.py`, or for a deleted file"),
        (["src/app.py", "src/utl.py"], 1, "src/utl.py exists neither now nor in a checkpoint"),
        (["undo", "src/app.py", "lgo"], 1, "lgo exists neither"),
    ],
)
def test_a_mistyped_word_changes_nothing(w, arguments, code, said):
    after = w.turn("edit", {"src/app.py": "bad\n"})
    assert said in w.says(*arguments, code=code)
    assert w.state() == after


def test_a_mistyped_command_is_no_path_in_an_ignored_folder_either(w):
    w.write({"dist/a.js": "x"})
    w.turn("edit", {"src/app.py": "bad\n"})
    w.run("lgo", "../src/app.py", cwd=w.root / "dist", code=2)


def test_a_deleted_file_that_looks_like_a_command_is_a_path(w):
    w.write({"logo": "x"})
    w.turn("tidy", {"logo": None})
    w.run("logo")
    assert w.read("logo") == "x"


@linux
@pytest.mark.parametrize("redirect", ["> /dev/full", ">&-", "2>&- | true", "--json > /dev/full"])
def test_output_that_cannot_be_written_never_hides_a_change(w, redirect):
    before = w.turn("question", {})
    w.turn("edit", {"src/app.py": "bad\n"})
    done = w.spawn(["bash", "-o", "pipefail", "-c", f'"$0" {redirect}', TAKEBACK])
    assert (done.returncode, w.state()) == (0, before) and "Traceback" not in done.stderr
    looked = w.spawn(["bash", "-c", f'"$0" log {redirect}', TAKEBACK])
    assert looked.returncode == ("full" in redirect) and "bug" not in looked.stderr


def test_an_error_in_the_middle_of_a_restore_exits_with_4(w, monkeypatch):
    before = w.turn("question", {})
    w.turn("edit", {"src/app.py": "bad\n", "new.py": "x"})
    monkeypatch.setattr(Restorer, "_create", lambda *_: 1 / 0)
    with pytest.raises(PartlyDone) as caught:
        w.restore()
    assert caught.value.exit_code == 4 and w.read("new.py") is None
    w.run()
    assert w.state() == before


def test_force_names_the_later_turns_and_the_log_shows_them_undone_until_a_redo(w):
    w.turn("oldest", lambda: w.edit("src/app.py", 30, "A"))
    w.turn("clashing", lambda: w.edit("src/app.py", 30, "B"))
    w.turn("two files", lambda: (w.edit("src/app.py", 5, "C"), w.write({"b.txt": "b"})))
    oldest = ["undo", "--turn", w.id_of("oldest")]
    for said in (w.says(*oldest, code=3), w.says(*oldest, "--force")):
        assert '"clashing"' in said and '"two files"' in said
    marks = [(row["undone"], row["partly_undone"]) for row in w.json("log")]
    assert marks == [(False, True), (True, False), (True, False)]
    w.run("redo")
    assert not any(row["undone"] or row["partly_undone"] for row in w.json("log"))


def test_on_a_terminal_a_redo_across_newer_turns_is_asked_about(w):
    w.turn("first", {"a.txt": "a"})
    w.run()
    after = w.turn("newer", {"b.txt": "b"})
    code, screen = w.in_terminal("redo", keys=b"n\n")
    assert code == 3 and '"newer"' in screen and w.state() == after
    assert w.in_terminal("redo", keys=b"y\n")[0] == 0 and w.read("a.txt") == "a"
    w.run("undo", "--turn", w.id_of("first"))
    assert w.in_terminal("redo")[0] == 0


def test_a_long_list_starts_with_the_remarkable_files(w):
    w.write({f"docs/{number}.txt": "x" for number in range(120)})
    w.turn("delete", lambda: (w.write({"docs": None}), w.edit("src/util.py", 2, "B")))
    w.edit("src/util.py", 30, "mine")
    assert "src/util.py  (your later edits kept)" in w.says().splitlines()[1]


def test_a_note_gives_the_recorded_reason(w):
    w.settings('max_standing_size = "1 MB"')
    w.write({".gitignore": "*.bin\n", "model.bin": b"x" * 8_000_000})
    w.turn("tidy", {"model.bin": None, "a.txt": "a"})
    assert "model.bin  (no copy: past the room" in w.says(code=4)


@linux
def test_permissions_come_back_to_a_folder_that_cannot_be_read(w):
    w.write({"src/deep/a.py": "a"})
    before = w.state()
    w.prompt("fix permissions")
    for path in ("src/deep/a.py", "src/deep", "src/app.py", "src", "docs/guide.md"):
        os.chmod(w.root / path, 0 if path.endswith(".md") else 0o600)
    said = w.says(unprivileged=True)
    assert w.state() == before and "src/  (permissions)" in said and "no stored copy" not in said
    assert w.paste(said, "diff").stdout == ""


def test_what_an_undo_uncovers_stays_out_of_the_history_until_it_is_asked_for(w):
    w.turn("keys", {".gitignore": w.read(".gitignore") + "keys/\n", "keys/a.pem": "filled-in-by-hand"})
    said = w.says()
    assert "ends the ignore rule for keys," in said
    w.turn("question", {})
    assert "filled-in-by-hand" not in w.in_history()
    w.run("redo")
    assert w.project().store.tip().still_ignored == ()
    w.paste(w.says(), "--cover-again")
    w.turn("question", {})
    assert "filled-in-by-hand" in w.in_history()


@pytest.mark.parametrize(
    "rule", [{".gitignore": "config.json\n.env\n"}, {".takeback.toml": 'skip = ["config.json"]'}]
)
def test_a_secret_that_was_written_while_a_rule_hid_it_is_not_copied(w, rule):
    w.write({"config.json": "placeholder"})
    w.turn("hide it", rule)
    w.turn("question", {})
    w.write({"config.json": "the-real-key"})
    assert "ends the ignore rule for config.json" in w.says()
    w.turn("question", {})
    assert "the-real-key" not in w.in_history()


def test_a_file_that_was_covered_before_the_turn_is_covered_after_its_undo(w):
    w.turn("hide", {".gitignore": "docs/\n.env\n"})
    w.git("rm", "-rq", "--cached", "docs")
    w.turn("question", {})
    assert "ignore rule" not in w.says()
    w.turn("wreck", {"docs/guide.md": "bad\n"})
    w.run()
    assert w.read("docs/guide.md") == "guide\n"


# Each of these brings about a message, and returns the command's arguments and what each suggestion must do.


def a_clash_in_an_older_turn(w):
    w.turn("older", {"src/app.py": "A\n", f"docs/{ODD}": "older\n"})
    w.turn("newer", {"src/app.py": "B\n", "b.txt": "b"})
    return ["undo", "--turn", w.id_of("older")], {
        "--force": {"src/app.py": LINES, "b.txt": "b"},
        "$'": {f"docs/{ODD}": None, "src/app.py": "B\n"},
    }


def a_clash_beside_a_file_named_like_a_command(w):
    w.turn("work", {"src/app.py": "A\n", "log": "x", "src/log": "x"})
    w.write({"src/app.py": "mine\n"})
    return [], {"log": {"log": None, "src/log": None, "src/app.py": "mine\n"}}


def an_overwritten_private_file(w):
    w.turn("harm", {".env": "NEW=1\n", "a.txt": "a"})
    w.write({".env": "NEWER=1\n"})
    return [], {".env": {".env": "TOKEN=local-only-value\n"}, "redo": {"a.txt": "a"}}


def a_private_file_that_an_older_turn_left(w):
    w.turn("older", {".env": "ONE=1\n", "a.txt": "a"})
    w.turn("newer", {"b.txt": "b", ".env": "TWO=2\n"})
    first = "TOKEN=local-only-value\n"
    return ["undo", "--turn", w.id_of("older")], {".env": {".env": first}, "redo": {"a.txt": "a"}}


def work_that_its_own_turn_destroyed(w):
    w.flags = ["--steps"]
    w.turn("good", lambda: w.step("make", {"a.txt": "a"}))
    w.turn("fix", lambda: (w.step("fix", {"src/app.py": "fix\n"}), w.step("oops", {"src/app.py": LINES})))
    return [], {"--step": {"src/app.py": "fix\n", "a.txt": "a"}}


def a_failed_hook(w):
    w.turn("good", {"a.txt": "a"})
    (w.home / w.project().store.folder / "markers" / "hook.prompt.claude.x.1.28").touch()
    w.write({"b.txt": "b"})
    return [], {"--turn": {"b.txt": None, "a.txt": "a"}, "--force": {"a.txt": None, "b.txt": "b"}}


def a_redo(w):
    w.turn("work", lambda: w.edit("src/app.py", 1, "agent"))
    w.run()
    w.edit("src/app.py", 30, "mine")
    return ["redo"], {"--turn": {"src/app.py": LINES.replace("line 30", "mine")}}


def only_your_edits(w):
    w.turn("question", {})
    w.write({"a.txt": "a"})
    return [], {"--turn": {"a.txt": None}}


def two_sessions_at_once(w):
    w.prompt("one", "one")
    w.write({"a.txt": "a"})
    w.prompt("two", "two")
    w.write({"b.txt": "b"})
    w.stop("two")
    w.stop("one")
    return [], {"a.txt": {"a.txt": None, "b.txt": "b"}, "--force": {"a.txt": None, "b.txt": None}}


def another_branch(w):
    w.git("branch", "other")
    w.git("switch", "-qc", "it's")
    w.turn("work", {"a.txt": "a"})
    w.git("switch", "-q", "other")
    return [], {"switch": {".git/HEAD": "ref: refs/heads/it's\n"}}


def a_replaced_folder(w):
    w.turn("work", {"a.txt": "a"})
    old = w.id_of("work")
    w.root.rename(w.root.with_name("moved"))
    w.write({"src/other.txt": "x"})
    return [], {"fork": {f"../shop-{old}/a.txt": "a"}}


def a_merge_under_way(w):
    w.git("switch", "-qc", "other")
    w.write({"docs/guide.md": "other\n"})
    w.commit()
    w.git("switch", "-q", "main")
    w.turn("work", {"a.txt": "a"})
    w.git("merge", "--no-commit", "--no-ff", "other")
    return [], {"--abort": {".git/MERGE_HEAD": None, "a.txt": "a"}}


def a_session_with_no_turn(w):
    w.turn("work", {"a.txt": "a"})
    w.prompt("undo that", "two")
    w.env["CLAUDE_CODE_SESSION_ID"] = "two"
    return [], {"--turn": {"a.txt": None}, "--force": {"a.txt": None}}


def changes_long_after_the_last_hook(w):
    with mock.patch("time.time", return_value=time.time() - 7200):
        w.turn("work", {"a.txt": "a"})
    w.write({"b.txt": "b"})
    return [], {"--turn": {"a.txt": "a", "b.txt": None}, "--force": {"a.txt": None, "b.txt": "b"}}


def a_turn_that_switched_branches(w):
    w.settings('git = "ask"')
    w.turn("work", lambda: (w.git("switch", "-qc", "new"), w.write({"a.txt": "a"}), w.commit()))
    return ["-n"], {"--git": {"a.txt": None, ".git/HEAD": "ref: refs/heads/main\n"}}


def a_turn_that_only_deleted_a_branch(w):
    w.settings('git = "ask"')
    w.git("branch", "old")
    tip = w.read(".git/refs/heads/old")
    w.turn("work", {"a.txt": "a"})
    w.turn("tidy", lambda: w.git("branch", "-D", "old"))
    return [], {"--git": {"a.txt": "a", ".git/refs/heads/old": tip}, "--force": {"a.txt": None}}


def an_unknown_id(w):
    w.turn("work", {"a.txt": "a"})
    return ["to", "0000ffff"], {"log": {"a.txt": "a"}}


SITUATIONS = [
    *(a_clash_in_an_older_turn, a_clash_beside_a_file_named_like_a_command, an_overwritten_private_file),
    *(a_private_file_that_an_older_turn_left, work_that_its_own_turn_destroyed, a_failed_hook, a_redo),
    *(only_your_edits, two_sessions_at_once, another_branch, a_replaced_folder, an_unknown_id),
    *(a_merge_under_way, a_session_with_no_turn, changes_long_after_the_last_hook),
    *(a_turn_that_switched_branches, a_turn_that_only_deleted_a_branch),
]


@pytest.mark.parametrize("where", ["root", "subfolder", "elsewhere"])
@pytest.mark.parametrize("situation", SITUATIONS)
def test_every_suggested_command_works_when_pasted(tmp_path, situation, where):
    """Each suggestion gets a project of its own, so that none depends on another."""
    number, left = 0, 1
    while number < left:
        w = World(tmp_path / f"with space {number}")
        arguments, effects = situation(w)
        if where == "subfolder" and situation is a_replaced_folder:
            where = "root"
        cwd = {"root": w.root, "subfolder": w.root / "src", "elsewhere": w.home}[where]
        there = ["-C", w.root] if where == "elsewhere" else []
        found = suggestions(w.says(*there, *arguments, cwd=cwd, code=None))
        assert all(any(mark in command for command in found) for mark in effects), found
        command, left = found[number], len(found)
        assert not re.search(r"\b[A-Z]{2,}\b", command.replace(str(tmp_path), "")), (
            f"{command} has a placeholder"
        )
        w.paste(command, "", cwd=cwd, code=4 if "--skip-clashes" in command else 0)
        for mark, files in effects.items():
            if mark in command.replace(str(tmp_path), ""):
                assert {name: w.read(name) for name in files} == files, command
        number += 1


def test_the_way_back_from_a_redo_keeps_later_edits_and_can_itself_be_reversed(w):
    after = w.turn("work", {"a.txt": "a"})
    w.run()
    said = w.says("redo")
    w.write({"mine.txt": "mine"})
    w.paste(said, "--turn")
    assert (w.read("a.txt"), w.read("mine.txt")) == (None, "mine")
    assert next(row for row in w.json("log") if row["label"] == "work")["undone"]
    assert "reversed already" in w.paste(said, "--turn", code=1).stderr
    w.write({"mine.txt": None})
    w.run("redo")
    assert w.state() == after
