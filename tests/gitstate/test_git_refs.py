"""What pygit2 and git write for us is what was there, in each kind of repository."""

import pytest
from repos import assert_sound, head, seen_by_git, sh, turn, world_with
from world import posix

pytestmark = posix
COMMIT = "echo agent >> src/app.py; git commit -qam agent"
FORMATS = ["plain", "sha256", "reftable"]


@pytest.mark.parametrize("layout", FORMATS)
def test_the_stash_keeps_its_order_authors_and_times(tmp_path, layout):
    w, _ = world_with(tmp_path, layout)
    for number, (name, email) in enumerate([("Zoë Jr.", "z@x"), ("No Address", ""), ("c", "c@x")]):
        who = f"GIT_COMMITTER_NAME='{name}' GIT_COMMITTER_EMAIL={email}"
        when = f"GIT_COMMITTER_DATE='@170000000{number} -0330'"
        sh(w, f"echo {number} >> src/util.py; {who} {when} git stash -qm $'caf\\xe9 {number}'")
    w.git("pack-refs", "--all")
    listing = ("stash", "list", "--date=raw", "--format=%H %gd %gn <%ge> %gs")
    before = w.git(*listing)
    turn(w, "git stash drop -q 1")
    w.run()
    assert w.git(*listing) == before
    assert_sound(w)


def test_two_stash_entries_of_one_commit_stay_two(w):
    sh(w, "for n in a b; do echo $n >> src/util.py; git stash -q; done; git stash store -m again stash@{1}")
    sh(w, "git stash drop -q 1")
    before = seen_by_git(w)
    turn(w, "git stash clear")
    w.run()
    assert seen_by_git(w) == before


@pytest.mark.parametrize("layout", FORMATS)
def test_packed_refs_go_and_come_and_a_name_can_become_a_folder(tmp_path, layout):
    w, _ = world_with(tmp_path, layout)
    sh(w, "git tag -am kept kept; git tag -am old old; git switch -qc a")
    before, peeled = seen_by_git(w), w.git("show-ref", "-d")
    after = turn(w, f"git branch -m a/b; {COMMIT}; git tag -d old; git tag -am new new; git pack-refs --all")
    w.run()
    assert (seen_by_git(w), w.git("show-ref", "-d")) == (before, peeled)
    w.run("redo")
    assert seen_by_git(w) == after
    assert_sound(w)


@pytest.mark.parametrize("layout", FORMATS)
def test_a_removed_remote_comes_back_with_its_branches(tmp_path, layout):
    w, _ = world_with(tmp_path, layout)
    sh(w, "git remote add origin .; git fetch -q origin; git remote set-head origin main")
    before = seen_by_git(w)
    turn(w, "git remote remove origin")
    w.run()
    assert seen_by_git(w) == before


@pytest.mark.parametrize("layout", [*FORMATS, "linked worktree"])
def test_the_log_of_head_leads_to_the_commit_that_was_undone(tmp_path, layout):
    w, _ = world_with(tmp_path, layout)
    turn(w, f"git switch -qc new; {COMMIT}")
    undone = head(w)
    w.run()
    assert (head(w, "HEAD@{1}"), w.git("reflog", "-1", "--format=%gs")) == (undone, "takeback: undo\n")


@pytest.mark.parametrize("damaged", ["HEAD", "packed-refs", "refs/heads/old", "refs/heads/main"])
def test_refs_go_back_past_a_file_that_git_cannot_read(w, damaged):
    sh(w, "git branch old; git pack-refs --all")
    before = seen_by_git(w)
    w.turn("work", lambda: sh(w, f"{COMMIT}; git tag new; echo junk > .git/{damaged}"))
    w.run()
    assert seen_by_git(w) == before
    assert_sound(w)


def test_a_repository_without_logs_gets_none(w):
    sh(w, "git config core.logAllRefUpdates false; rm -r .git/logs")
    turn(w, COMMIT)
    w.run()
    assert not (w.root / ".git/logs").exists()


@pytest.mark.parametrize("layout", ["plain", "split index", "linked worktree"])
def test_an_ordinary_repository_needs_no_git_program(tmp_path, layout):
    w, _ = world_with(tmp_path, layout)
    sh(w, "git update-index --skip-worktree docs/guide.md; echo n > n.txt; git add -N n.txt")
    before = seen_by_git(w)
    turn(w, f"git update-index --no-skip-worktree docs/guide.md; git switch -qc new; {COMMIT}")
    w.run(env={"PATH": ""})
    assert seen_by_git(w) == before


def test_without_a_git_program_sha256_refs_stay_and_it_says_so(tmp_path):
    w, _ = world_with(tmp_path, "sha256")
    after = turn(w, COMMIT)
    assert "git 2.29" in w.says(env={"PATH": ""}) and seen_by_git(w).refs == after.refs
