"""What a plain undo does to git."""

import os

import pytest
from repos import assert_sound, head, seen_by_git, sh, turn
from world import LINES, posix

pytestmark = posix
COMMIT = "echo agent >> src/app.py; git commit -qam agent"
MINE = "echo mine > mine.py; git add mine.py; git commit -qm mine"
REMOTE = "git init -q --bare -b main ../far; git remote add origin ../far; git push -qu origin main"
THEIRS = (
    "git clone -q ../far ../mate; cd ../mate; echo x > theirs.py; git add .; git commit -qm x; git push -q"
)


@pytest.mark.parametrize("flags", [[], ["--json"], ["--force"], ["--skip-clashes"], ["--except", "docs"]])
def test_git_goes_back_and_redo_brings_it_again(w, flags):
    sh(w, "git branch old; echo x >> src/util.py; git stash -q")
    before = seen_by_git(w)
    after = turn(w, f"{COMMIT}; git branch -D old; git stash clear")
    assert "  ! " not in w.says(*flags) and seen_by_git(w) == before
    w.run("redo")
    assert seen_by_git(w) == after


def test_a_terminal_is_asked_only_by_to(w):
    before = turn(w, COMMIT, "good")
    turn(w, COMMIT)
    assert "git too?" not in w.in_terminal()[1] and seen_by_git(w) == before
    turn(w, COMMIT)
    tip = head(w)
    assert "git too?" in w.in_terminal("to", w.id_of("good"), keys=b"q\n")[1]
    w.run("to", w.id_of("good"))
    assert head(w) == tip


@pytest.mark.parametrize(("later", "why"), [("git push -q", "origin/main"), (MINE, "moved on")])
def test_a_branch_that_cannot_go_back_stays_with_one_line(w, later, why):
    sh(w, f"{REMOTE}; git branch old")
    turn(w, "echo good > good.txt")
    turn(w, f"{COMMIT}; git branch -D old")
    sh(w, later)
    tip, done = head(w), w.json()
    assert (head(w), w.read("src/app.py"), done["not_restored"]) == (tip, LINES, []) and head(w, "old")
    assert [why in note for note in done["notes"]] == [True]
    assert "refs/heads/main" in [one["name"] for one in done["git_left"]]
    assert why in w.says("--git", code=3) and w.read("good.txt")


def test_a_pushed_branch_gets_one_short_line(w):
    sh(w, REMOTE)
    turn(w, f"{COMMIT}; git push -q")
    assert w.json()["notes"] == ["Branch main stays: it was pushed to origin/main."]


@pytest.mark.parametrize("steps", [False, True])
@pytest.mark.parametrize("start", ["true", "git switch -qc work"])
def test_a_branch_goes_back_as_far_as_your_commit_between_two_turns(w, start, steps):
    w.flags = ["--steps"] * steps
    turn(w, f"{start}; {COMMIT}", "first")
    sh(w, MINE)
    mine, branch = head(w), w.git("branch", "--show-current").strip()
    turn(w, "echo second > b.txt; git add b.txt")
    after = turn(w, "git commit -qm second")
    notes = w.json("undo", "--since", w.id_of("first"))["notes"]
    line = f"Branch {branch} goes back only to {mine[:7]}: it got there outside those turns."
    assert [one for one in notes if "ranch" in one] == [line]
    assert (head(w), w.git("status", "--porcelain"), w.read("src/app.py")) == (mine, " M src/app.py\n", LINES)
    w.run("redo")
    assert seen_by_git(w) == after


def test_a_pushed_commit_after_yours_stays_too(w):
    sh(w, REMOTE)
    turn(w, COMMIT, "first")
    sh(w, MINE)
    turn(w, f"{COMMIT}; git push -q")
    tip = head(w)
    assert "was pushed" in w.says("undo", "--since", w.id_of("first"))
    assert (head(w), w.git("status", "--porcelain")) == (tip, " M src/app.py\n")


@pytest.mark.parametrize("branch", ["-b wt", "old", "--detach"])
def test_the_note_on_an_added_worktree_has_the_command_that_removes_it(w, branch):
    w.git("branch", "old")
    before = w.git("worktree", "list"), w.git("branch", "--format=%(refname)")
    turn(w, f"echo a > a.txt; git worktree add '../shop wt' {branch}; cd '../shop wt'; {COMMIT}; echo x > x")
    w.paste(w.says(), "worktree remove")
    assert (w.git("worktree", "list"), w.git("branch", "--format=%(refname)")) == before


def test_a_turn_of_which_nothing_can_go_back_is_a_stop(w):
    sh(w, f"{REMOTE}; echo mine >> src/app.py")
    turn(w, "git commit -qam agent; git push -q")
    assert "origin/main" in w.says(code=3)


@pytest.mark.parametrize("switch", ["git switch -qc new", "git switch -q old"])
def test_a_branch_with_your_later_commits_stays_checked_out(w, switch):
    w.git("branch", "old")
    turn(w, f"{switch}; echo agent > a.txt")
    sh(w, MINE)
    mine = w.git("branch", "--show-current")
    w.run("--force")
    assert (w.git("branch", "--show-current"), w.git("status", "--porcelain")) == (mine, "")


def test_what_you_staged_again_stays(w):
    turn(w, "echo agent > a.txt; git add a.txt; echo agent > b.txt; git add b.txt")
    sh(w, "echo mine > a.txt; git add a.txt; echo agent > a.txt")
    assert "staged again" in w.says()
    assert (w.git("show", ":a.txt"), w.git("ls-files", "b.txt")) == ("mine\n", "")


def test_a_merge_that_the_turn_left_unfinished_is_ended(w):
    sh(w, f"git switch -qc other; {COMMIT}; git switch -q main; echo 2 >> src/app.py; git commit -qam 2")
    before = seen_by_git(w)
    turn(w, "! git merge other")
    w.run()
    assert seen_by_git(w) == before and w.read(".git/MERGE_HEAD") is None


BRINGING = [
    "git pull -q",
    f"{COMMIT}; git pull -q --rebase",
    "git fetch -q; git merge -q --no-ff -m merge origin/main",
    "git fetch -q; git switch -qc theirs origin/main",
]


@pytest.mark.parametrize("command", BRINGING)
def test_work_from_elsewhere_goes_back_with_git_or_not_at_all(w, command):
    sh(w, f"{REMOTE}; {THEIRS}")
    first = head(w)
    turn(w, f"{command}; echo bad > docs/guide.md")
    assert "brought in" in w.says("--no-git", code=3)
    w.run()
    assert (head(w), w.git("status", "--porcelain"), w.read("theirs.py")) == (first, "", None)
    w.run("redo")
    sh(w, MINE)
    assert "brought in" in w.says(code=3) and w.read("theirs.py")
    w.run("docs/guide.md")
    assert w.git("status", "--porcelain") == ""


def test_a_stop_for_work_from_elsewhere_offers_the_turns_own_files(w):
    sh(w, f"{REMOTE}; {THEIRS}")
    w.flags = ["--steps"]
    w.prompt("update and ship")
    w.shell("git pull -q")
    w.edit_call({"own.py": "own"})
    w.shell("git add -A; git commit -qm own; git push -q")
    w.stop()
    w.paste(w.says(code=3), "own.py")
    assert w.git("status", "--porcelain") == " D own.py\n"


def test_a_push_gets_one_line_and_your_later_commit_none(w):
    sh(w, REMOTE)
    w.flags = ["--steps"]
    w.turn("ship", lambda: w.shell("echo 1 > a.py; git add -A; git commit -qm a; git push -q"))
    assert w.says().count("!") == 1
    w.turn("edit", lambda: w.edit_call({"b.py": ""}))
    sh(w, MINE)
    assert "!" not in w.says()
    w.turn(
        "tag",
        lambda: w.shell(
            "echo 1 > c.py; git add -A; git commit -qm c; git tag v1; git push -q origin main v1"
        ),
    )
    assert "Not taken back" in w.says()


def test_only_a_new_branch_at_the_same_commit_is_no_obstacle(w):
    w.git("branch", "old")
    turn(w, "echo agent >> src/app.py")
    w.git("switch", "-q", "old")
    w.run(code=3)
    w.git("switch", "-qc", "safety")
    w.run()
    assert w.read("src/app.py") == LINES and w.git("branch", "--show-current") == "safety\n"


@pytest.mark.parametrize(
    "damage",
    [
        "echo junk > .git/index",
        "rm .git/index",
        "echo junk > .git/HEAD",
        "echo junk > .git/packed-refs",
        "rm .git/config",
        "rm -f .git/objects/pack/*.pack",
        "rm -rf .git/objects/??",
        "sed -i s/PACK/junk/ .git/objects/pack/*.pack; sed -i s/app/shop/ .git/index",
    ],
)
def test_a_damaged_repository_is_repaired(w, damage):
    w.flags = ["--steps"]
    sh(w, "git branch old; git gc -q; git commit -q --allow-empty -m loose")
    before, config = seen_by_git(w), w.read(".git/config")
    w.turn("work", lambda: (w.shell("echo a > a.txt; git add a.txt"), w.shell(f"sh -c '{damage}'")))
    w.run()
    assert (seen_by_git(w), w.read(".git/config")) == (before, config)
    assert_sound(w)


def test_a_repair_keeps_the_bytes_that_it_replaces_until_a_forget(w):
    w.git("gc", "-q")
    w.prompt("work")
    sh(w, "sed -i s/PACK/junk/ .git/objects/pack/*.pack; echo junk > .git/index")
    w.stop()
    damaged = next(w.root.glob(".git/objects/pack/*.pack")).read_bytes()

    def set_aside():
        return [path.read_bytes() for path in w.home.glob(".takeback/projects/*/git/damaged/*")]

    w.run()
    w.run("prune")
    assert set_aside() == [damaged]
    assert_sound(w)
    w.run("forget", ".env", "--yes")
    assert set_aside() == []


def test_repacking_is_no_damage(w):
    turn(w, "git gc -q; echo a > a.txt")
    assert w.json()["git"] == []


def test_a_remote_and_a_hook_come_back_and_your_later_settings_stay(w):
    sh(w, f"{REMOTE}; git remote set-url origin https://s3cret@example.invalid/x")
    sh(w, "echo true > .git/hooks/pre-commit; chmod 750 .git/hooks/pre-commit")
    before = seen_by_git(w)
    turn(w, "git remote remove origin; rm .git/hooks/pre-commit")
    w.git("config", "alias.mine", "status")
    assert "s3cret" not in w.says("log", "--json") + w.says("-n") + w.says("--json")
    assert seen_by_git(w) == before and w.git("config", "alias.mine") == "status\n"
    assert os.stat(w.root / ".git/hooks/pre-commit").st_mode & 0o777 == 0o750
    w.run("redo")
    assert (w.git("remote"), w.read(".git/hooks/pre-commit")) == ("", None)
    assert_sound(w)


def test_a_hook_that_you_changed_since_stays(w):
    turn(w, "echo agent > .git/hooks/pre-push; echo a > a.txt")
    w.write({".git/hooks/pre-push": "mine"})
    assert "pre-push" in w.says() and w.read(".git/hooks/pre-push") == "mine"


@pytest.mark.parametrize(
    "push", ["git push -qf", "git push -q origin +main", "git push -q; git push -q origin HEAD"]
)
def test_any_but_one_plain_push_is_named_as_not_taken_back(w, push):
    sh(w, REMOTE)
    w.flags = ["--steps"]
    w.turn("ship", lambda: (w.shell("echo 1 > a.py; git add -A; git commit -qm a"), w.shell(push)))
    assert "Not taken back: git push" in w.says()


def test_what_you_commit_during_a_fetch_is_yours(w):
    w.flags = ["--steps"]
    w.turn("edit", lambda: w.edit_call({"a.py": ""}))
    w.prompt("is there news?")
    call = {"tool_name": "Bash", "tool_input": {"command": "git fetch"}, "tool_use_id": "1"}
    w.hook("PreToolUse", **call)
    w.git("commit", "--allow-empty", "-qm", "mine")
    mine = head(w)
    w.hook("PostToolUse", **call)
    w.stop()
    assert (w.json()["label"], head(w)) == ("edit", mine)
