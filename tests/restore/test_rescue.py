"""Rescue copies: real commands destroy what no checkpoint covers, between the two hooks of their call."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from faults import with_fault
from world import World, linux, posix, state, wipe

from takeback.browse.read import Reader
from takeback.system import copying, host

pytestmark = posix
SECRET = "local-only-value"


def furnish(w):
    w.flags = ["--steps", "--rescue"]
    w.settings('max_file_size = "2 MB"\n')
    w.write({".gitignore": ".env\ndist/\n*.log\ndata/\n*.db*\n", "models/big.pt": os.urandom(3_000_000)})
    w.write({"data/a.csv": "a\n", "data/deep/b.csv": "b\n", "data/with space.csv": "c\n", "app.db": "rows"})
    w.write({"../shared/one.txt": "1\n", "../shared/sub/two.txt": "2\n", "../../home/.zshrc": "alias a=b\n"})
    w.write({"template/one.txt": "template\n", "template/a.csv": "template\n"})
    w.write({"../shared/out/photo.jpg": "photo", "data/logs/lab.log": "results"})
    os.chmod(w.root / "data/deep", 0o700)
    os.chmod(w.root / ".env", 0o600)
    (w.root / "data/link").symlink_to("a.csv")
    (w.root / "linked").symlink_to("../shared")
    return w


@pytest.fixture
def r(w):
    return furnish(w)


def everywhere(w):
    at_home = {
        name: one for name, one in state(w.home).items() if not name.startswith((".takeback", ".config"))
    }
    return state(w.root.parent), at_home


def copies(w):
    return [path for path in Path(w.project().store.rescue).rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "command",
    [
        "rm .env",
        "rm -rf data models",
        "rm data/*.csv",
        "rm -r data/{deep,link}",
        "cd data && rm -- *.csv",
        'for f in data/*.csv; do rm "$f"; done',
        "rm -r linked/*",
        "rm -rf ../shared",
        "unlink app.db",
        "git clean -qfdx",
        "git -C src clean -qfdX ..",
        "git clean -qfd",
        "find . -name '*.csv' -delete",
        "find data ../shared -type f -exec rm {} +",
        "find . -name '*.csv' -print0 | xargs -0 rm",
        "rm $(find . -name b.csv)",
        "find data -name '*.csv' | while read f; do rm \"$f\"; done",
        "sh -c 'rm -r data'",
        "mv docs/guide.md .env",
        "mv app.db .env",
        "mv .env docs/guide.md",
        "mv .env models/big.pt",
        "mv .env old.db; mv app.db .env",
        "mv .env old.db; cp docs/guide.md .env",
        "mv .env old.db; mv app.db old.db",
        "mv .env old.db; cp docs/guide.md old.db",
        "mv .env swap; mv app.db .env; mv swap app.db",
        "mv data out; cp template/a.csv out/a.csv",
        "mv data out; mv .env out/a.csv",
        "mv data out; mv out/a.csv docs/guide.md",
        "mv app.db out; mv out .env",
        "mv docs manual; mv app.db docs",
        "mv .env one.db; mv one.db two.db",
        "mkdir out; mv data out; mv .env out",
        "mv .env old.env && rm old.env",
        "mv data/a.csv data/deep/b.csv",
        "cp docs/guide.md models/big.pt",
        "cp -r template/. ../shared/ && rm ../shared/a.csv",
        "cp template/a.csv data",
        "rsync -a --delete template/ data/ && rm data/one.txt",
        "sed -i s/a/z/ data/a.csv ~/.zshrc",
        "perl -pi -e s/a/z/ ~/.zshrc",
        "echo x | tee .env $HOME/.zshrc",
        "echo NEW=1 > .env",
        "echo more >> ~/.zshrc",
        "cat > linked/one.txt <<EOF\nnew\nEOF",
        ": > models/big.pt",
        "truncate -s 0 app.db",
        "dd if=/dev/zero of=models/big.pt bs=1 count=9 conv=notrunc status=none",
        "echo x > .env; rm .env",
        "rm -r data; mkdir data; echo new > data/a.csv",
        "rm .env; ln -s docs/guide.md .env",
        "rm -r data; echo file > data",
        "rm -rf ./* .env",
        "mv ../shared ../elsewhere",
        "mv .env .env.log && echo x > .env.log && rm .env.log",
        "rm -r ../shared/out data/logs",
        "find ../shared data -type f -exec sed -i s/./X/ {} +",
        "for f in $(find ../shared -name '*.txt'); do rm $f; done",
        "files=$(ls data/*.db data/a.csv 2>/dev/null); rm $files",
        'while read f; do echo > "$f"; done < <(find ../shared -name one.txt)',
        "ls ../shared | grep txt | xargs -I{} rm ../shared/{}",
        "grep -rl 1 ../shared | xargs sed -i s/1/X/",
        "find data -name b.csv -exec sh -c 'rm \"$1\"' _ {} \\;",
        "find ../shared -name nothing -o -size -9 -type f -delete",
        "tar -cf - -C template one.txt | tar -xf - -C ../shared",
        "cd nowhere; rm -rf dat*",
    ],
)
@pytest.mark.long
def test_what_a_command_destroys_comes_back_and_a_redo_destroys_it_again(r, command):
    if "rsync" in command and not shutil.which("rsync"):
        pytest.skip("needs rsync")
    before = everywhere(r)
    r.turn("tidy", lambda: r.shell(command))
    after = everywhere(r)
    assert after != before
    for verb, expected in (("undo", before), ("redo", after), ("undo", before)):
        outcome = r.restore(verb)
        assert outcome.finished and not outcome.decisions and everywhere(r) == expected
    stored = {path.stat().st_ino for path in copies(r)}
    assert stored.isdisjoint(path.lstat().st_ino for path in r.root.parent.rglob("*"))


def test_undo_does_not_call_a_rescued_call_beyond_but_the_guard_still_asks(r):
    r.turn("tidy", lambda: r.shell("rm .env ~/.zshrc"))
    assert "beyond" not in r.says("log", "--steps") and r.json("log")[0]["files"] == [
        ".env",
        f"{r.home}/.zshrc",
    ]
    assert "~/.zshrc" in r.says("-n") and r.json()["notes"] == []
    r.flags.append("--guard")
    asked = r.hook("PreToolUse", tool_name="Bash", tool_input={"command": "rm .env"}, tool_use_id="1")
    assert asked["hookSpecificOutput"]["permissionDecision"] == "ask"


def test_what_it_cannot_take_back_outside_is_still_named(r):
    r.turn("work", lambda: r.shell("rm .env; echo new > ~/new.txt"))
    assert "(writes ~/new.txt, outside the project)" in r.says() and r.read(".env")


def test_an_edit_call_gives_back_an_outside_file_and_takes_away_a_new_one(r):
    before = everywhere(r)
    r.prompt("configure")
    r.edit_call({"../../home/.zshrc": "gone\n"})
    r.edit_call({"../../home/.tool/deep/config": "new\n"})
    r.stop()
    after = everywhere(r)
    r.run()
    assert everywhere(r) == before
    r.run("redo")
    assert everywhere(r) == after


def test_an_outside_file_can_be_named(r):
    r.turn("tidy", lambda: r.shell("rm .env ~/.zshrc"))
    r.run(".")
    assert r.read(".env") and not (r.home / ".zshrc").exists()
    r.run(r.home / ".zshrc")
    assert (r.home / ".zshrc").read_text() == "alias a=b\n"


def test_a_later_edit_is_a_clash_and_force_keeps_it_for_a_redo(r):
    r.turn("template", lambda: r.shell("echo TOKEN= > .env"))
    r.write({".env": "TOKEN=mine\n"})
    assert [one["reason"] for one in r.json(code=3)["decisions"]] == ["clash"]
    r.run("--force")
    assert SECRET in r.read(".env")
    r.run("redo")
    assert r.read(".env") == "TOKEN=mine\n"


def test_several_turns_go_back_one_by_one_and_to_goes_back_at_once(r):
    first = r.json("save")["id"]
    for number in range(3):
        r.turn(f"turn {number}", lambda: r.shell(f"echo {number} > .env"))  # noqa: B023
    r.run()
    assert r.read(".env") == "1\n"
    r.run("to", first)
    assert SECRET in r.read(".env")


@pytest.mark.parametrize("name", [".env", "data", "models/big.pt"])
def test_what_is_moved_and_then_removed_comes_back_under_its_first_name(r, name):
    r.write({".gitignore": r.read(".gitignore") + "*.old\n"})
    before = everywhere(r)
    r.turn("tidy", lambda: (r.shell(f"mv {name} {name}.old"), r.shell(f"rm -r {name}.old")))
    assert r.restore().finished and everywhere(r) == before


def refuse(w, command):
    w.hook("PreToolUse", tool_name="Bash", tool_input={"command": command}, tool_use_id="refused")


def test_a_refused_call_costs_no_older_copy(r):
    r.settings('max_file_size = "2 MB"\nmax_rescue_size = "4 MB"\n')
    r.write({"second.pt": os.urandom(3_000_000)})
    r.turn("first", lambda: r.shell("rm models/big.pt"))
    r.turn("refused", lambda: refuse(r, "rm second.pt"))
    r.run()
    assert (r.root / "models/big.pt").exists()


def test_a_refused_size_costs_no_older_copy(r):
    r.settings('max_file_size = "2 MB"\nmax_rescue_size = "4 MB"\n')
    r.write({"second.pt": os.urandom(3_000_000)})
    r.turn("first", lambda: r.shell("rm models/big.pt"))
    r.settings('max_file_size = "2 MB"\nmax_rescue_size = 40\n')
    r.prompt("second")
    r.shell("rm second.pt")
    r.stop()
    r.run("prune", code=None)
    assert sum(path.stat().st_size == 3_000_000 for path in copies(r)) == 2


def test_a_refused_call_spoils_no_later_rescue_and_claims_no_later_edit(r):
    r.prompt("tidy")
    refuse(r, "rm .env")
    r.edit_call({"a.txt": "a"})
    r.write({".env": "TOKEN=mine\n", "ideas.md": "mine"})
    r.edit_call({"b.txt": "b"})
    r.shell("rm .env")
    r.stop()
    r.run()
    assert (r.read(".env"), r.read("ideas.md"), r.read("a.txt")) == ("TOKEN=mine\n", "mine", None)


def test_a_formatter_may_rewrite_a_rescued_file(r, monkeypatch):
    monkeypatch.setattr("takeback.recording.formatters.FORMATTER", 60)
    r.turn("configure", lambda: (r.edit_call({".env": "A=1"}), r.write({".env": "A = 1\n"})))
    r.run()
    assert SECRET in r.read(".env")


@pytest.mark.parametrize("wish", ["forget", "no private copies"])
def test_what_you_said_of_another_project_holds_when_it_is_removed(r, wish):
    r.write({"../api/.env": "not-to-be-kept", "../api/.gitignore": ".env\n", "../api/main.py": "wip"})
    r.git("init", "-q", "../api")
    r.run("-C", "../api", "forget", ".env", "--yes") if wish == "forget" else r.settings(
        "keep_ignored = false\n"
    )
    r.turn("tidy", lambda: r.shell("rm -rf ../api"))
    assert "not-to-be-kept" not in r.stored_bytes() and "api/.env  (no copy" in r.says(code=4)
    assert r.read("../api/main.py") == "wip"


def test_one_step_comes_back_alone(r):
    r.turn("tidy", lambda: (r.shell("rm .env"), r.shell("rm app.db"), r.shell("ls")))
    r.run("undo", "--step")
    assert (r.read("app.db"), r.read(".env")) == ("rows", None)


def test_a_file_with_a_private_copy_too_comes_back_without_being_named(r):
    r.settings("keep_ignored = true\n")
    r.turn("template", lambda: r.shell("echo TOKEN= > .env"))
    r.run()
    assert SECRET in r.read(".env")


def test_a_call_that_was_interrupted_is_taken_back_too(r):
    r.prompt("tidy")
    r.hook("PreToolUse", tool_name="Bash", tool_input={"command": "rm -r data"}, tool_use_id="1")
    r.write({"data/a.csv": None})
    r.run()
    assert r.read("data/a.csv") == "a\n"


def test_a_removal_is_kept_by_a_link_unless_the_file_has_another_name(r):
    r.write({"../shared/one.txt": "1" * 200_000, "../shared/sub/two.txt": "2" * 200_000})
    os.link(r.root / "../shared/one.txt", r.root / "../other-name")
    inodes = {name: (r.root / "../shared" / name).stat().st_ino for name in ("one.txt", "sub/two.txt")}
    r.turn("tidy", lambda: r.shell("rm -r ../shared"))
    kept = {path.stat().st_ino for path in copies(r)}
    assert [name for name, inode in inodes.items() if inode in kept] == ["sub/two.txt"]
    r.write({"../other-name": "written later"})
    r.run()
    assert r.read("../shared/one.txt") == "1" * 200_000


def test_a_link_that_a_program_has_written_through_is_no_copy(r):
    r.write({"../shared/one.txt": "1" * 200_000})
    with open(r.root / "../shared/one.txt", "a") as still_open:
        r.turn("tidy", lambda: r.shell("rm ../shared/one.txt docs/guide.md"))
        still_open.write("garbage")
    assert [Path(one["path"]).name for one in r.json(code=4)["lost"]] == ["one.txt"]
    assert (r.read("../shared/one.txt"), r.read("docs/guide.md")) == (None, "guide\n")


@pytest.mark.parametrize("name", ["app.db", "../shared/app.db"])
def test_a_database_comes_back_although_a_program_wrote_on_after_its_deletion(r, name):
    r.write({name: "rows"})
    with open(r.root / name, "a") as still_open:
        r.turn("tidy", lambda: r.shell(f"rm {name}"))
        still_open.write("garbage")
    r.run()
    assert r.read(name) == "rows"


@linux
@pytest.mark.parametrize("obstacle", ["link", "read-only"])
def test_nothing_changes_while_an_outside_target_is_redirected_or_closed(r, obstacle):
    r.turn("tidy", lambda: r.shell("rm ../shared/sub/two.txt docs/guide.md"))
    folder = r.root.parent / "shared/sub"
    if obstacle == "link":
        folder.rmdir()
        folder.symlink_to(r.home)
    else:
        folder.chmod(0o555)
    before = everywhere(r)
    assert "NOT RESTORED" in r.says(code=3, unprivileged=True)
    assert everywhere(r) == before


@pytest.mark.parametrize("end", ["its second hook", "the turn"])
def test_what_was_kept_of_an_unchanged_file_goes(r, end):
    r.prompt("tidy")
    call = {"tool_name": "Bash", "tool_input": {"command": "rm -r ../shared"}, "tool_use_id": "1"}
    r.write({"../shared/one.txt": "kept-for-a-call"})
    r.hook("PreToolUse", **call)
    assert "kept-for-a-call" in r.stored_bytes()
    if end == "its second hook":
        r.hook("PostToolUseFailure", **call)
    r.stop()
    assert "kept-for-a-call" not in r.stored_bytes() and (r.root / "../shared/one.txt").stat().st_nlink == 1


def test_a_background_removal_is_watched_until_the_turn_ends(r):
    r.prompt("tidy")
    r.step("rm .env &")
    r.write({".env": None})
    r.stop()
    r.run()
    assert SECRET in r.read(".env")


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("rm -r node_modules", "node_modules/a/index.js"),
        ("rm -r ../shared", "../shared/node_modules/a.js"),
        ("rm -r ~/.cache/tool", "../../home/.cache/tool/a"),
        ("echo new > ~/.claude/plans/a.md", "../../home/.claude/plans/a.md"),
        ("rm ~/off/a", "../../home/off/a"),
        ("rm data/forgotten", "data/forgotten"),
    ],
)
def test_what_is_left_out_is_never_copied(r, command, path):
    r.settings('off = ["~/off"]\n')
    r.write({path: "not-to-be-kept", "../repo/package.json": "{}"})
    r.run("forget", "data/forgotten", "--yes")
    r.prompt("tidy")
    r.hook("PreToolUse", tool_name="Bash", tool_input={"command": command}, tool_use_id="1")
    assert "not-to-be-kept" not in r.stored_bytes()


def test_a_shred_erases_the_standing_copy_and_the_old_versions(r):
    r.turn("rotate", {".env": "second-value"})
    r.turn("shred", lambda: r.shell("shred -u .env"))
    r.write({"../shared/key": "third-value"})
    r.turn("shred and remove", lambda: r.shell("shred -u ../shared/key; rm -r ../shared"))
    assert not any(text in r.stored_bytes() for text in (SECRET, "second-value", "third-value"))


def test_the_agents_own_plan_does_not_stop_an_undo(r):
    r.turn("good", lambda: r.shell("echo a > a.txt"))
    r.turn("plan", lambda: r.edit_call({"../../home/.claude/plans/a.md": "plan"}))
    r.turn("cache", lambda: r.shell("mkdir -p ~/.cache/x; echo 1 > ~/.cache/x/y"))
    assert r.json()["label"] == "good"


def test_after_a_no_to_private_copies_only_ignored_files_are_left_out(r):
    r.settings('keep_ignored = false\nmax_file_size = "2 MB"\n')
    r.turn("tidy", lambda: r.shell("rm .env models/big.pt"))
    assert (
        SECRET not in r.stored_bytes()
        and "lost      .env" in r.says(code=4)
        and (r.root / "models/big.pt").exists()
    )


def test_what_takes_too_long_is_named_in_the_agents_window_and_by_undo(r, monkeypatch):
    monkeypatch.setattr("takeback.snapshot.copier.Copier._copy", lambda *_: None)
    r.prompt("tidy")
    call = {
        "tool_name": "Bash",
        "tool_input": {"command": "./tool; rm -r ../shared docs"},
        "tool_use_id": "1",
    }
    assert "no room or time for a copy" in str(r.hook("PreToolUse", **call))
    r.write({"../shared": None, "docs": None})
    r.hook("PostToolUse", **call)
    r.stop()
    assert "one.txt  (no copy: past the room or the time" in r.says(code=4)


def test_at_the_cap_output_goes_first_and_the_last_copy_of_a_deleted_file_last(r):
    r.settings('max_file_size = "2 MB"\nmax_rescue_size = "4 MB"\n')
    r.write({name: os.urandom(3_000_000) for name in ("second.pt", "third.pt", "dist/a.js")})
    r.run("save")
    r.turn("first", lambda: r.shell("rm models/big.pt"))
    r.turn("second", lambda: r.shell("echo 1 > third.pt; rm -r dist"))
    r.wait_for_the_worker()
    assert r.prompt("go on") == {} and "big.pt" in r.says("recover")
    r.shell("rm second.pt")
    r.stop()
    r.wait_for_the_worker()
    assert "deleted models/big.pt has gone for want of room" in r.prompt("and now?")["systemMessage"]
    assert [row["lost"] and row["lost"][0]["path"] for row in r.json("log")[:3]] == [
        [],
        "third.pt",
        "models/big.pt",
    ]


@pytest.mark.parametrize(
    "command",
    [
        "mv src lib; mv .env lib/.env",
        "mv src lib && mv .env app.db lib/",
        "mv src lib; mv data lib/",
        "mv models ml; mv ml/big.pt ml/final.pt",
        "mv .env docs/; mv docs manual",
        "mkdir out; mv .env app.db out",
    ],
)
def test_moves_that_overwrite_nothing_need_no_copy_and_go_back(r, command):
    r.settings('max_file_size = "2 MB"\nrescue = false')
    time.sleep(0.02)
    before = everywhere(r)
    r.turn("restructure", lambda: r.shell(command))
    assert not copies(r)
    r.run()
    assert everywhere(r) == before


@pytest.mark.parametrize("arrival", ["old.db", "old.txt", "../shared/env"])
def test_a_moved_file_goes_back_although_its_copy_has_expired(r, arrival):
    r.turn("tidy", lambda: r.shell(f"mv .env {arrival}; rm docs/guide.md"))
    wipe(Path(r.project().store.rescue))
    assert os.path.basename(arrival) in r.says()
    assert SECRET in r.read(".env") and r.read("docs/guide.md")


def test_copies_last_seven_days(r, monkeypatch):
    real = time.time
    for days, name in ((8, ".env"), (6, "app.db")):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda days=days: real() - days * 86_400)
            patch.setattr("takeback.system.process.start_detached", lambda _: None)
            r.turn(name, lambda: r.shell(f"rm {name}"))  # noqa: B023
    assert r.json("prune", "-n")["projects"][0]["freed"] > 0 and SECRET in r.stored_bytes()
    r.run("prune")
    assert SECRET not in r.stored_bytes() and b"rows" in [path.read_bytes() for path in copies(r)]
    assert "7 days" in r.json("log")[1]["lost"][0]["why"]
    r.fsck()


def test_their_content_is_shown_only_when_named_and_forget_erases_it(r):
    r.turn("template", lambda: r.shell("echo TOKEN= | tee .env ~/.zshrc docs/guide.md"))
    r.run("export", r.base / "page.html")
    assert SECRET not in r.says("diff") + (r.base / "page.html").read_text()
    assert SECRET in r.says("diff", ".env") and SECRET in r.says("show", f"{r.id_of('template')}^", ".env")
    assert r.json("forget", ".env", "--yes")["versions"] == 2
    r.run("forget", r.home / ".zshrc", "--yes")
    assert SECRET not in r.stored_bytes() and "alias a=b" not in r.stored_bytes()
    r.run()
    assert r.read("docs/guide.md") == "guide\n"
    r.fsck()


@pytest.mark.parametrize("where", ["home", "big"])
def test_a_folder_without_checkpoints_gets_a_store_only_for_a_rescue(plain, where):
    w = plain
    w.flags = ["--steps", "--rescue"]
    if where == "home":
        w.root = w.home
    else:
        w.write({f"many/{number}": "" for number in range(5001)})
    w.write({"papers/a.pdf": "a", "notes.txt": "never-at-risk"})
    w.prompt("look around")
    w.shell("ls")
    w.stop()
    assert not w.project().store.exists()
    w.prompt("sort my papers")
    w.shell("rm -r papers")
    w.stop()
    assert 'Took back "sort my papers"' in w.says() and w.read("papers/a.pdf") == "a"
    assert "never-at-risk" not in w.stored_bytes()
    w.run("save", code=1 if where == "home" else 0)
    assert ("never-at-risk" in w.stored_bytes()) == (where == "big")
    assert all(not row["files"] or row["label"] == "sort my papers" for row in w.json("log"))


@pytest.mark.parametrize("fault", ["death", "full disk"])
@pytest.mark.sweep
def test_a_fault_at_any_write_of_a_rescue_costs_no_file_and_no_checkpoint(tmp_path, fault):
    number, command = 0, "rm data/a.csv; echo x > .env"
    while True:
        w = furnish(World(tmp_path / str(number := number + 1)))
        before = everywhere(w)
        w.prompt("tidy")
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "1"}
        reached = with_fault(number, fault, lambda: w.hook("PreToolUse", **call))  # noqa: B023
        assert everywhere(w) == before
        w.shell(command)  # the agent tries again
        w.hook("Stop")
        assert w.restore(force=True).finished and everywhere(w) == before
        wipe(w.base)
        if not reached:
            break
    assert number > 15


@pytest.mark.parametrize("fault", ["death", "full disk"])
@pytest.mark.parametrize("moment", ["the second hook", "the restore"])
@pytest.mark.sweep
def test_a_fault_at_any_later_write_loses_neither_version(tmp_path, fault, moment):
    number, command = 0, "rm -r data/deep; echo x | tee .env ~/.zshrc docs/guide.md"
    while True:
        w = furnish(World(tmp_path / str(number := number + 1)))
        before = everywhere(w)
        w.prompt("tidy")
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "1"}
        w.hook("PreToolUse", **call)
        w.spawn(["bash", "-c", command])
        after = everywhere(w)
        if moment == "the second hook":
            reached = with_fault(number, fault, lambda: w.hook("PostToolUse", **call))  # noqa: B023
            w.hook("Stop")
        else:
            w.hook("PostToolUse", **call)
            w.stop()
            reached = with_fault(number, fault, w.restore)
        if (
            Reader(w.project()).history.unfinished()
            or everywhere(w)[0]["shop/.env"] != before[0]["shop/.env"]
        ):
            assert w.restore().finished
        assert everywhere(w) == before
        assert w.restore("redo").finished and everywhere(w) == after
        wipe(w.base)
        if not reached:
            break
    assert number > 10


ON_ANOTHER_DISK = """
import json, os, sys
from pathlib import Path
sys.path[:0] = [sys.argv[1], sys.argv[1] + "/restore"]
from test_rescue import World, copies, everywhere, furnish
w = furnish(World(sys.argv[2]))
w.env["TAKEBACK_HOME"] = sys.argv[3]
w.enter()
w.write({"models/big.pt": os.urandom(int(sys.argv[4]))})
before = everywhere(w)
os.sync()
disk = os.path.dirname(sys.argv[3])
free = lambda: os.statvfs(disk).f_bavail * os.statvfs(disk).f_frsize
at_first = free()
w.prompt("tidy")
w.shell(sys.argv[5])
os.sync()
used = at_first - free()
w.stop()
done = w.run(code=None)
print(json.dumps({"used": used, "code": done.returncode, "back": everywhere(w) == before,
                  "links": (w.root / "models/big.pt").stat().st_nlink}))
"""


def on_disks(tmp_path, mount, project, store, size, command):
    """`mount` runs in a mount namespace of its own, and puts a disk at $DISK."""
    (disk := tmp_path / "disk").mkdir()
    env = {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin", "DISK": str(disk), "HOME": str(tmp_path)}
    inside = ["unshare", "-m" if os.geteuid() == 0 else "-rm", "sh", "-c"]
    if subprocess.run([*inside, mount], env=env, cwd=tmp_path, capture_output=True).returncode:
        return None
    arguments = [Path(__file__).parent.parent, tmp_path / project, tmp_path / store, str(size), command]
    script = [*inside, f'{mount} && exec "$@"', "sh", sys.executable, "-c", ON_ANOTHER_DISK, *arguments]
    done = subprocess.run(script, env=env, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@linux
def test_a_store_on_another_disk_gets_copies(tmp_path):
    found = on_disks(
        tmp_path, "mount -t tmpfs tmpfs $DISK", "w", "disk/store", 9_000_000, "rm -r models data"
    )
    if not found:
        pytest.skip("cannot mount here")
    assert found["back"] and found["used"] > 9_000_000


@linux
def test_a_file_too_large_for_a_second_copy_is_handed_back(tmp_path):
    mount = "mount -t tmpfs -o size=50m tmpfs $DISK"
    found = on_disks(tmp_path, mount, "disk/w", "disk/store", 30_000_000, "rm models/big.pt")
    if not found:
        pytest.skip("cannot mount here")
    assert found["back"] and found["code"] == 0 and found["links"] == 1


@linux
@pytest.mark.slow
def test_on_xfs_an_overwritten_file_is_kept_by_a_clone(tmp_path):
    mount = "truncate -s 600M image && mkfs.xfs -qf image && mount -o loop image $DISK"
    command = "dd if=/dev/zero of=models/big.pt bs=1 count=9 conv=notrunc"
    found = on_disks(tmp_path, mount, "disk/w", "disk/store", 100_000_000, command)
    if not found:
        pytest.skip("needs root, mkfs.xfs and loop devices")
    assert found["back"] and found["used"] < 10_000_000 and found["links"] == 1


def test_a_copy_keeps_the_holes_and_the_time(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "clone", lambda *_: False)
    with open(source := tmp_path / "sparse", "wb") as file:
        file.seek(40_000_000)
        file.write(b"middle")
        file.truncate(80_000_000)
    copying.copy(str(source), str(target := tmp_path / "copy"))
    assert (
        target.read_bytes() == source.read_bytes() and target.stat().st_mtime_ns == source.stat().st_mtime_ns
    )
    assert sys.platform != "linux" or target.stat().st_blocks <= source.stat().st_blocks + 4096


def test_a_copy_has_the_data_that_macos_reports_as_a_hole(tmp_path, monkeypatch):
    real_lseek = os.lseek

    def lseek(descriptor, position, whence):
        return real_lseek(descriptor, max(position, 4096) if whence == os.SEEK_DATA else position, whence)

    (source := tmp_path / "data").write_bytes(b"x" * 10_000)
    with monkeypatch.context() as patch:
        patch.setattr(host, "clone", lambda *_: False)
        patch.setattr(os, "lseek", lseek)
        patch.setattr(sys, "platform", "darwin")
        copying.copy(str(source), str(tmp_path / "copy"))
    assert (tmp_path / "copy").read_bytes() == b"x" * 10_000
