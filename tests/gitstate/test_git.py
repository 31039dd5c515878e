"""Taking back what a turn did to git: what is asked, whose it is, and where it stops."""

import pytest
from repos import assert_sound, head, seen_by_git, sh, turn, world_with
from world import LINES, posix

import takeback
from takeback.basics.errors import TakebackError
from takeback.restore.apply.git import Restorer

pytestmark = posix
COMMIT = "echo agent >> src/app.py; git commit -qam agent"


def reasons(w, *arguments, code=3):
    return [one["reason"] for one in w.json(*arguments, code=code)["decisions"]]


def gits_files(w):
    return {path: entry for path, entry in w.state(with_git=True).items() if path.startswith(".git/")}


def test_no_git_leaves_git_to_the_byte_and_says_how_to_go_on(w):
    w.git("branch", "old")
    before, first = seen_by_git(w), head(w)
    turn(w, f"{COMMIT}; git branch -D old")
    files, second = gits_files(w), head(w)
    said = w.says("--no-git")
    assert gits_files(w) == files and w.read("src/app.py") == LINES
    assert f"from {first[:7]} to {second[:7]}" in said and f"deleted branch old ({first[:7]})" in said
    assert w.json("log")[0]["undone"]
    w.paste(said, "--git")
    assert seen_by_git(w) == before and "takeback: undo" in w.git("reflog", "main")


def test_two_redos_reverse_an_undo_that_was_finished_with_git(w):
    after = turn(w, COMMIT)
    w.run("--no-git")
    w.run("--git")
    w.run("redo")
    w.run("redo")
    assert seen_by_git(w) == after


def test_a_preview_changes_nothing_and_lists_each_step(w):
    first = head(w)
    turn(w, f"{COMMIT}; git tag v1")
    files = w.state(with_git=True)
    assert "tag v1" in w.says("--git", "-n")
    rows = {one["name"]: one for one in w.json("--git", "-n")["git"]}
    assert (rows["refs/heads/main"]["from"], rows["refs/heads/main"]["to"]) == (head(w), first)
    assert {one["name"] for one in w.json("-n", "--no-git")["git_left"]} == {
        "refs/heads/main",
        "refs/tags/v1",
    }
    assert w.state(with_git=True) == files


@pytest.mark.parametrize(
    ("setting", "arguments", "keys", "goes_back"),
    [
        ("ask", [], b"\n", True),
        ("ask", [], b"n\n", False),
        ("ask", ["--no-git"], b"", False),
        ("ask", ["--force"], b"", False),
        ("ask", ["--json"], b"", False),
        ("ask", ["src/app.py"], b"", False),
        ("always", [], b"", True),
        ("always", ["--no-git"], b"", False),
        ("never", [], b"", False),
        ("never", ["--git"], b"", True),
    ],
)
def test_a_terminal_is_asked_unless_something_answers_in_advance(w, setting, arguments, keys, goes_back):
    w.settings(f'git = "{setting}"')
    first = head(w)
    turn(w, COMMIT)
    code, screen = w.in_terminal(*arguments, keys=keys)
    assert (code, "git too?" in screen) == (0, bool(keys))
    assert (w.read("src/app.py"), head(w) == first) == (LINES, goes_back)


@pytest.mark.parametrize("keys", [b"q\n", b"cancel\n", b"\x04"])
def test_any_other_answer_about_git_changes_nothing(w, keys):
    w.settings('git = "ask"')
    turn(w, COMMIT)
    after = w.state(with_git=True)
    assert w.in_terminal(keys=keys)[0] == 3 and w.state(with_git=True) == after


def test_on_a_terminal_the_preview_is_of_the_plan_that_would_be_offered(w):
    w.settings('git = "ask"')
    turn(w, "git switch -qc other; git commit -q --allow-empty -m other; git switch -q main")
    turn(w, "git switch -q other; " + COMMIT)
    after = w.state(with_git=True)
    code, previewed = w.in_terminal("-n")
    offered = w.in_terminal(keys=b"q\n")[1]
    assert code == 0 and "HEAD (other → main)" in previewed and "HEAD (other → main)" in offered
    assert "--no-git" in previewed and "Git stays as it is" in w.in_terminal("-n", "--no-git")[1]
    assert w.state(with_git=True) == after


def test_a_terminal_is_not_asked_about_staging_or_where_git_would_stop(w):
    w.settings('git = "ask"')
    turn(w, "echo agent >> src/app.py; git add -A")
    assert "git too?" not in w.in_terminal()[1] and w.read("src/app.py") == LINES
    turn(w, COMMIT)
    w.git("commit", "--allow-empty", "-m", "mine")
    assert "git too?" not in w.in_terminal()[1] and w.read("src/app.py") == LINES


def test_a_turn_that_only_made_commits_is_the_next_one(w):
    first = head(w)
    turn(w, "echo agent >> src/app.py", "edit")
    turn(w, "git commit -qam agent", "commit")
    assert "git: moved branch main" in w.says("log")
    assert w.json()["label"] == "commit"
    assert (head(w), w.git("status", "--porcelain")) == (first, " M src/app.py\n")


@pytest.mark.parametrize("steps", [False, True])
@pytest.mark.parametrize("command", ["git branch -D old", "git stash drop", "git tag -d v1", "git reset"])
def test_a_turn_that_only_destroyed_something_in_git_is_not_passed_over(w, command, steps):
    w.flags = ["--steps"] * steps
    sh(w, "git branch old; git tag v1; echo x >> src/util.py; git stash")
    before = turn(w, "echo staged > src/app.py; git add -A; echo other > src/app.py", "good")
    turn(w, command)
    assert reasons(w, "--no-git") == ["only-git"]
    w.paste(w.says("--no-git", code=3), "--git")
    assert seen_by_git(w) == before


def test_a_commit_that_you_made_between_calls_is_yours(w):
    w.flags = ["--steps"]
    w.prompt("work")
    w.shell("git branch agents; echo agent > a.txt")
    sh(w, "echo mine >> src/util.py; git commit -qm mine src/util.py; git tag mine")
    mine = head(w)
    w.shell("echo agent > b.txt")
    w.stop()
    w.run("--git")
    assert w.git("for-each-ref", "--format=%(refname)") == "refs/heads/main\nrefs/tags/mine\n"
    assert (head(w), w.git("status", "--porcelain")) == (mine, "")


def test_one_step_and_one_older_turn_go_back_by_themselves(w):
    w.flags = ["--steps"]
    turn(w, "git tag older", "older")
    w.turn("newer", lambda: (w.shell("git tag first"), w.shell("git tag second")))
    w.run("undo", "--step", "--git")
    assert w.git("tag").split() == ["first", "older"]
    w.run("undo", "--turn", w.id_of("older"), "--git")
    assert w.git("tag").split() == ["first"]


@pytest.mark.parametrize("how", ["later commit", "pushed", "commit between calls"])
def test_a_commit_that_is_not_the_turns_alone_stops_it_and_force_leaves_that_branch(w, how):
    sh(w, "git init -q --bare ../origin; git remote add origin ../origin")
    w.flags = ["--steps"]
    w.prompt("work")
    w.shell(f"git tag agents; {COMMIT}")
    if how == "commit between calls":
        w.git("commit", "--allow-empty", "-m", "mine")
        w.shell(COMMIT)
    w.stop()
    if how != "commit between calls":
        sh(w, "git push -q origin main" if how == "pushed" else "git commit --allow-empty -m mine")
    everything, tip, remotes = w.state(with_git=True), head(w), w.git("branch", "-rv")
    assert reasons(w, "--git") == ["git"] and w.state(with_git=True) == everything
    assert "branch main" in w.says("--git", "--force", code=4).lower()
    assert (head(w), w.git("tag"), w.read("src/app.py")) == (tip, "", LINES)
    assert w.git("branch", "-rv") == remotes


def test_commits_that_the_turn_only_pulled_are_no_reason_to_stop(w):
    sh(w, "git clone -q . ../origin; git remote add origin ../origin")
    sh(w, "echo theirs >> src/util.py; git commit -qam theirs", w.root.parent / "origin")
    first = head(w)
    turn(w, "git pull -q origin main")
    w.run("--git")
    assert head(w) == first != head(w, "origin/main")


def test_to_goes_back_past_later_commits_and_redo_brings_them_back(w):
    before = turn(w, COMMIT, "good")
    turn(w, f"git switch -qc other; {COMMIT}")
    sh(w, "git commit -q --allow-empty -m mine; git tag mine")
    after = seen_by_git(w)
    w.run("to", w.id_of("good"), "--git")
    assert seen_by_git(w) == before
    w.git("reflog", "expire", "--expire=now", "--all")
    w.git("gc", "-q", "--prune=now")
    w.run("redo")
    assert seen_by_git(w) == after
    assert_sound(w)


def test_stash_entries_and_staged_files_go_back_one_by_one(w):
    sh(w, "for name in a b c; do echo $name >> src/util.py; git stash -qm $name; done")
    turn(w, "git stash drop -q 1; echo agent > a.txt; git add a.txt")
    sh(w, "echo d >> src/util.py; git stash -qm d -- src/util.py; echo mine > b.txt; git add b.txt")
    w.run("--git")
    assert w.git("stash", "list", "--format=%gs").split()[2::3] == ["d", "c", "b", "a"]
    assert w.git("status", "--porcelain") == "A  b.txt\n"


def test_a_deleted_branch_comes_back_with_its_upstream_and_its_log(w):
    sh(w, "git branch --track old main; git branch -f old HEAD")
    log = w.git("reflog", "old", "--format=%gs")
    turn(w, "git branch -D old")
    w.run("--git")
    assert w.git("rev-parse", "--abbrev-ref", "old@{upstream}") == "main\n"
    assert w.git("reflog", "old", "--format=%gs") == f"takeback: undo\n{log}"


@pytest.mark.parametrize("layout", ["plain", "reftable"])
def test_git_status_says_again_where_head_is_detached(tmp_path, layout):
    w, _ = world_with(tmp_path, layout)
    sh(w, f"git tag v1; {COMMIT}; git switch -q --detach v1")
    status = w.git("status")
    turn(w, "git switch -q main")
    w.run("--git")
    assert w.git("status") == status


@pytest.mark.parametrize("lock", ["index.lock", "HEAD.lock", "refs/heads/main.lock", "packed-refs.lock"])
def test_a_locked_repository_stops_it_and_keeps_its_lock(w, lock):
    before = seen_by_git(w)
    turn(w, COMMIT)
    w.write({f".git/{lock}": ""})
    everything = w.state(with_git=True)
    assert lock in w.says("--git", code=3) and w.state(with_git=True) == everything
    w.write({f".git/{lock}": None})
    w.run("--git")
    assert seen_by_git(w) == before


CONFLICT = "git switch -qc other; echo 1 > docs/guide.md; git commit -qam 1; git switch -q main"
CONFLICT += "; echo 2 > docs/guide.md; git commit -qam 2"


@pytest.mark.parametrize("layout", ["plain", "reftable"])
@pytest.mark.parametrize("operation", ["rebase", "merge", "cherry-pick"])
def test_an_operation_that_the_turn_left_unfinished_is_ended_only_by_force(tmp_path, operation, layout):
    w, _ = world_with(tmp_path, layout)
    sh(w, CONFLICT)
    before, status = seen_by_git(w), w.git("status")
    after, in_conflict = turn(w, f"! git {operation} other"), w.git("status")
    assert reasons(w, "--git") == ["git-operation"] and seen_by_git(w) == after
    w.run("--git", "--force")
    assert (seen_by_git(w), w.git("status")) == (before, status)
    w.run("redo")
    assert seen_by_git(w) == after and w.git("status").splitlines()[1:] == in_conflict.splitlines()[1:]
    w.git(operation, "--abort")
    assert seen_by_git(w) == before


def test_your_own_rebase_is_never_ended(w):
    sh(w, CONFLICT)
    turn(w, "git tag agents; echo x > x.log.txt")
    sh(w, "! git rebase other")
    files = gits_files(w)
    assert "rebase is under way" in w.says("--git", code=3)
    w.run("--git", "--force", code=4)
    assert gits_files(w) == files


@pytest.mark.parametrize("meanwhile", ["git commit -q --allow-empty -m mine", "git switch -qc other"])
def test_a_repository_that_changes_between_plan_and_apply_is_left_as_it_is(w, monkeypatch, meanwhile):
    turn(w, COMMIT)
    stage, seen = Restorer.stage, []

    def late(self):
        sh(w, meanwhile)
        seen.append(seen_by_git(w))
        stage(self)

    monkeypatch.setattr(Restorer, "stage", late)
    with pytest.raises(TakebackError, match="changed while takeback was working"):
        w.restore(with_git="yes")
    assert [seen_by_git(w)] == seen
    assert_sound(w)


def test_a_branch_that_is_checked_out_in_another_worktree_is_not_the_turns(w):
    w.git("worktree", "add", "-q", "../tree")
    there = f"{COMMIT}; {COMMIT}; echo >> docs/guide.md; git stash"
    w.turn("work", lambda: (sh(w, COMMIT), sh(w, there, w.root.parent / "tree")))
    theirs = head(w, "tree"), w.git("stash", "list")
    w.run("--git")
    assert (head(w, "tree"), w.git("stash", "list")) == theirs and head(w) == head(w, "tree~2")


def test_commits_that_a_turn_made_in_another_worktree_go_back_with_it(w):
    w.flags = ["--steps"]
    w.git("worktree", "add", "-q", "../tree")
    tree = w.root.parent / "tree"
    before = seen_by_git(w), seen_by_git(w, tree)
    w.turn("work", lambda: (w.shell(COMMIT), w.shell(f"cd ../tree; echo x > x; git add x; {COMMIT}")))
    after = seen_by_git(w), seen_by_git(w, tree)
    w.run("--git")
    assert (seen_by_git(w), seen_by_git(w, tree)) == before
    w.run("redo")
    assert (seen_by_git(w), seen_by_git(w, tree)) == after


def test_no_hook_of_the_repository_runs(tmp_path):
    w, _ = world_with(tmp_path, "reftable")
    turn(w, COMMIT)
    for name in ("reference-transaction", "post-index-change", "post-checkout"):
        w.write({f".git/hooks/{name}": f"#!/bin/sh\ntouch {w.base}/ran\n"})
        (w.root / ".git/hooks" / name).chmod(0o755)
    w.run("--git")
    assert not (w.base / "ran").exists()


def test_without_a_git_program_a_reftable_is_left_and_it_says_so(tmp_path):
    w, _ = world_with(tmp_path, "reftable")
    after = turn(w, COMMIT)
    assert "git 2.45" in w.says("--git", code=3, env={"PATH": ""}) and seen_by_git(w) == after


def test_a_sparse_index_stays_sparse(w):
    w.git("sparse-checkout", "set", "--cone", "--sparse-index", "src")
    before = seen_by_git(w), w.git("ls-files", "--sparse")
    turn(w, f"echo new > src/new.py; git add -A; {COMMIT}")
    w.run("--git")
    assert (seen_by_git(w), w.git("ls-files", "--sparse")) == before
    assert_sound(w)


def test_the_first_commit_of_a_repository_goes_back(plain):
    plain.git("init", "-q", "-b", "main")
    before = seen_by_git(plain)
    after = turn(plain, "git add -A; git commit -qm first")
    plain.run("--git")
    assert seen_by_git(plain) == before
    plain.run("redo")
    assert seen_by_git(plain) == after


def test_another_branch_is_noticed_in_a_reftable_too(tmp_path):
    w, _ = world_with(tmp_path, "reftable")
    turn(w, "git switch -qc new; echo agent > a.txt")
    assert w.json("-n")["decisions"] == []
    sh(w, "git switch -qc mine; git commit -q --allow-empty -m mine")
    assert reasons(w) == ["branch"]


def test_the_agent_is_told_what_went_back_in_git(w):
    turn(w, COMMIT)
    w.run("--git")
    assert "branch main" in str(w.prompt("next"))


def test_the_api_takes_git_back_unless_told_not_to(w):
    before, project = seen_by_git(w), takeback.Project(w.root)
    with project.turn("work"):
        sh(w, COMMIT)
    assert "moved branch main" in project.log()[0].git[0]
    assert project.undo(git=False, dry_run=True).git == ()
    assert "branch main" in project.undo().git[0] and seen_by_git(w) == before


def test_a_branch_name_stays_text(w):
    name = "it's$(x)\u202e\udcff"
    w.git("branch", name)
    before = seen_by_git(w)
    w.turn("work", lambda: w.git("branch", "-D", name))
    assert "\u202e" not in w.says("log") + w.says("--git")
    assert seen_by_git(w) == before


@pytest.mark.parametrize(
    "command",
    [
        "git stash --all",
        "git switch -c wip; git add -f .env src; git commit -m wip; git switch main",
        "git add -f .env; rm .env",
    ],
)
def test_the_only_copy_of_an_ignored_file_is_not_dropped(w, command):
    w.settings("rescue = false")
    w.write({"src/app.py": "unsaved"})
    before, files = seen_by_git(w), w.state()
    after = turn(w, command)
    said = w.says("--git", code=3)
    assert "only copy of .env" in said and seen_by_git(w) == after
    w.paste(said, "restore")
    w.run("--git")
    assert (seen_by_git(w), w.state()) == (before, files)


@pytest.mark.parametrize(("changed", "code"), [({}, 1), ({"src/app.py": "unsaved"}, 4)])
def test_no_git_says_that_a_stash_has_the_ignored_file(w, changed, code):
    w.settings("rescue = false")
    w.write(changed)
    files = w.state()
    turn(w, "git stash --all")
    w.paste(w.says("--no-git", code=code), "restore")
    assert w.state() == files


@pytest.mark.parametrize("flags", [["--no-git"], []])
@pytest.mark.parametrize(
    "command", ["git mv lib lib2", "mkdir v; git mv lib v/lib", "git submodule deinit -f lib"]
)
def test_a_submodule_that_was_moved_or_emptied_works_again(tmp_path, command, flags):
    w, lib = world_with(tmp_path, "submodule")
    before, files = seen_by_git(w, lib), w.state()
    after = turn(w, command)
    assert "created" not in w.says(*flags)
    assert (seen_by_git(w, lib), w.state()) == (before, files)
    assert flags or w.git("status", "--porcelain") == ""
    w.run("redo")
    assert seen_by_git(w) == after


@pytest.mark.parametrize("at_once", [False, True])
def test_commits_in_a_repository_that_was_moved_go_back(w, at_once):
    w.git("clone", "-q", ".", "inner")
    before = seen_by_git(w, w.root / "inner")
    turn(w, f"mv inner moved; cd moved; {COMMIT}")
    if not at_once:
        said = w.says("--no-git")
        assert "moved branch main" in said and "created" not in said
    w.run("--git")
    assert seen_by_git(w, w.root / "inner") == before and not (w.root / "moved").exists()


def test_a_removed_worktree_leaves_no_record_that_blocks_its_branch(w):
    w.git("worktree", "add", "-q", "../tree")
    turn(w, "git worktree remove ../tree")
    assert "does not come back" in w.says("--git")
    w.git("switch", "tree")
    turn(w, "git worktree add ../other")
    assert "worktree other stays" in w.says("--git")


def test_a_git_bisect_goes_back(w):
    sh(w, "; ".join([COMMIT] * 3))
    status = w.git("status")
    turn(w, "git bisect start HEAD HEAD~3")
    bisecting = w.git("status"), seen_by_git(w)
    w.run("--git")
    assert w.git("status") == status and "bisect" not in w.git("for-each-ref")
    w.run("redo")
    assert (w.git("status"), seen_by_git(w)) == bisecting


def test_a_pruned_branch_of_a_shallow_clone_comes_back(w):
    sh(w, f"{COMMIT}; git branch old; {COMMIT}; git clone -q --depth 1 file://$PWD ../clone")
    w.root = w.root.parent / "clone"
    w.git("fetch", "-q", "--depth", "1", "origin", "old:old")
    before = seen_by_git(w)
    turn(w, "git branch -D old; rm .git/FETCH_HEAD; git reflog expire --expire=now --all; git gc --prune=now")
    w.run("--git")
    assert seen_by_git(w) == before
    assert_sound(w)


def test_an_unfinished_am_is_called_by_its_name(w):
    sh(w, f"{COMMIT}; git format-patch -1 --stdout > ../patch")
    turn(w, "echo a > a.txt; ! git am ../patch")
    w.paste(w.says("--git", code=3), "am --abort")


def test_the_message_of_a_squash_does_not_reach_your_next_commit(w):
    sh(w, f"git switch -qc other; {COMMIT}; git switch -q main")
    turn(w, "git merge --squash other")
    w.run("--git")
    assert w.read(".git/SQUASH_MSG") is None


def test_a_change_to_the_config_that_stays_is_named(w):
    turn(w, "git config core.abbrev 9; echo a > a.txt")
    assert ".git/config, which stays" in w.says("--git")
    turn(w, "git branch --track new main; echo a > a.txt")
    assert "config" not in w.says("--git")
