"""A whole `.git` that is deleted, wrecked or replaced, what keeping it costs, and deaths on the way back."""

import itertools
import os
import shutil
import time

import pytest
from faults import with_fault
from repos import LAYOUTS, assert_sound, head, seen_by_git, sh, turn, world_with
from world import TAKEBACK, linux, posix, wipe

from takeback.browse.read import Reader
from takeback.project import settings
from takeback.upkeep import prune

pytestmark = posix
COMMIT = "echo agent >> src/app.py; git commit -qam agent"
GC = "git reflog expire --expire=now --all; git gc -q --prune=now"


def clean_up(w, **limits):
    done = prune.prune(w.project().store, prune.Limits(settings.Settings(**limits), time.time()))
    assert not done.problem
    return done


def noise(w, name, size):
    w.write({name: os.urandom(size)})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_plain_undo_brings_it_back_whole_and_it_needs_the_store_no_more(tmp_path, layout):
    w, _ = world_with(tmp_path, layout)
    sh(w, f"git gc -q; {COMMIT}; echo x >> src/util.py; git stash; echo y > y; git add y")
    before, files = seen_by_git(w), w.state(with_git=True)
    turn(w, "rm -rf .git")
    assert ".git" in w.says("log", "--json")
    w.run()
    derived = ("objects/info/packs", "commit-graph", ".rev")
    assert (
        w.state(with_git=True).items()
        >= {at: one for at, one in files.items() if not at.endswith(derived)}.items()
    )
    wipe(w.home / ".takeback")
    assert seen_by_git(w) == before
    assert_sound(w)


@pytest.mark.parametrize("steps", [False, True])
@pytest.mark.parametrize("command", ["rm -rf .git/*", "rm -rf .git/objects", "rm .git/HEAD", "rm -rf .git *"])
def test_one_that_was_wrecked_from_inside_comes_back(w, command, steps):
    w.flags, before = ["--steps", "--rescue"] * steps, seen_by_git(w)
    w.turn("tidy", lambda: w.shell(command) if steps else sh(w, command))
    w.run()
    assert seen_by_git(w) == before
    assert_sound(w)


def test_the_whole_project_comes_back_with_it(w):
    before = seen_by_git(w)
    w.turn("tidy", lambda: wipe(w.root))
    w.run("-C", w.root)
    assert seen_by_git(w) == before


def test_a_nested_repository_comes_back(w):
    sh(w, "git clone -q . vendor/lib; cd vendor/lib; git commit -q --allow-empty -m local")
    before = seen_by_git(w, w.root / "vendor/lib")
    turn(w, "rm -rf vendor")
    w.run()
    assert seen_by_git(w, w.root / "vendor/lib") == before
    w.run("redo")
    assert not (w.root / "vendor").exists()


def test_a_worktree_comes_back_although_git_has_pruned_its_record(tmp_path):
    w, _ = world_with(tmp_path, "linked worktree")
    before = seen_by_git(w)
    turn(w, "rm .git")
    w.git("worktree", "prune", cwd=w.root.parent / "shop")
    w.run()
    assert seen_by_git(w) == before


def test_one_that_was_replaced_comes_back_only_with_git_and_the_new_one_with_redo(w):
    before = seen_by_git(w)
    after = turn(w, "rm -rf .git; git init -q; echo a > a.txt; git add -A; git commit -qm anew")
    said = w.says("--no-git")
    assert "replaced .git" in said and head(w) == after.refs[0].split()[0]
    w.paste(said, "--git")
    assert seen_by_git(w) == before
    w.run("redo")
    assert seen_by_git(w).refs == after.refs
    assert_sound(w)


def test_one_that_you_have_made_since_is_not_overwritten(w):
    turn(w, "rm -rf .git")
    sh(w, "git init -q; git add -A; git commit -qm mine")
    mine = seen_by_git(w)
    assert "Move it away" in w.says(code=3)
    w.run("--force", code=None)
    assert seen_by_git(w) == mine


def test_one_that_you_deleted_yourself_is_offered(w):
    before = turn(w, "true")
    wipe(w.root / ".git")
    w.paste(w.says(code=1), "--turn")
    assert seen_by_git(w) == before


def test_links_are_never_written_and_a_damaged_one_is_not_brought_back(w):
    blob = head(w, "HEAD:docs/guide.md")
    path = w.root / ".git/objects" / blob[:2] / blob[2:]
    mode = path.stat().st_mode
    turn(w, "true")
    assert (path.stat().st_mode, path.stat().st_nlink) == (mode, 2)
    turn(w, f"chmod u+w {path}; echo junk > {path}; rm -rf .git")
    assert "lacks 1 of its object files" in w.says(code=3)
    w.run("--force", code=None)
    assert w.git("log", "--format=%s") == "work\n" and not path.exists()


@pytest.mark.parametrize(
    ("option", "said"), [("--shared", "borrows from"), ("--filter=blob:none", "partial")]
)
def test_what_it_borrows_is_named(w, option, said):
    w.git("config", "uploadpack.allowFilter", "true")
    w.git("clone", "-q", option, w.root if option == "--shared" else f"file://{w.root}", "../clone")
    w.root = w.root.parent / "clone"
    before = turn(w, "true")
    assert said in w.says("status", code=None)
    turn(w, "rm -rf .git")
    assert said in w.says() and seen_by_git(w) == before


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs Git LFS")
@pytest.mark.parametrize("command", ["rm -rf .git", "git reset -q --hard HEAD~; rm -r .git/lfs/objects"])
def test_the_objects_of_git_lfs_come_back(w, command):
    sh(w, "git lfs install --local; git lfs track '*.bin'; echo 1 > a.bin; git add -A; git commit -qm 1")
    sh(w, "echo 2 > a.bin; git commit -qam 2")
    turn(w, command)
    w.run("--git")
    w.git("checkout", "-q", "HEAD~")
    assert w.read("a.bin") == "1\n"
    w.git("checkout", "-q", "main")
    assert w.read("a.bin") == "2\n"


def test_links_count_only_once_git_has_let_go_of_them(w):
    noise(w, "big.log", 2_000_000)
    sh(w, "git add -f big.log; git commit -qm big; git rm -q big.log; git commit -qm gone")
    turn(w, "true")
    assert w.project().store.size() < 500_000
    turn(w, "rm -rf .git")
    assert w.project().store.size() > 2_000_000


def test_a_large_index_is_not_stored_whole_each_time(w):
    w.write({f"many/file{number}.txt": str(number) for number in range(4000)})
    w.commit()
    turn(w, "true")
    size = w.project().store.size()
    for _ in range(5):
        turn(w, COMMIT)
    assert w.project().store.size() - size < (w.root / ".git/index").stat().st_size


@pytest.mark.parametrize("layout", ["plain", "sha256"])
def test_repeated_gc_does_not_grow_the_store_and_an_old_repository_still_comes_back(tmp_path, layout):
    w, _ = world_with(tmp_path, layout)
    noise(w, "big.log", 1_000_000)
    sh(w, "git add -f big.log; git commit -qm big; git rm -q big.log; git commit -qm gone")
    sh(w, f"git switch -qc doomed; {COMMIT}; git switch -q main; {GC}")
    first = turn(w, "echo a > a.txt", "first")
    sh(w, "git branch -D doomed")
    for _ in range(6):
        turn(w, f"{COMMIT}; {GC}")
    assert clean_up(w).dropped == 0 and w.project().store.size() < 600_000
    turn(w, "rm -rf .git")
    w.run("to", w.id_of("first"), "--git")
    assert seen_by_git(w) == first
    assert_sound(w)


def test_what_git_has_dropped_goes_before_any_checkpoint_and_its_loss_is_a_clear_stop(w):
    w.git("switch", "-qc", "big")
    noise(w, "big.log", 3_000_000)
    sh(w, "git add -f big.log; git commit -qm big; git switch -q main")
    turn(w, f"git branch -D big; {GC}; echo a > a.txt", "drop")
    turn(w, "echo b > b.txt")
    assert clean_up(w, max_store_size=1_000_000).dropped == 0 and w.project().store.size() < 1_000_000
    assert "git has dropped" in w.says("undo", "--turn", w.id_of("drop"), "--git", code=3)


def test_a_deleted_repository_outlasts_the_cap_and_later_turns(w):
    noise(w, "big.log", 3_000_000)
    sh(w, "git add -f big.log; git commit -qm big; git rm -q big.log; git commit -qm gone")
    first = head(w)
    turn(w, "rm -rf .git", "tidy")
    turn(w, "echo b > b.txt")
    clean_up(w, max_store_size=1_000_000)
    w.run("undo", "--turn", w.id_of("tidy"))
    assert head(w) == first
    assert_sound(w)


def test_forget_lets_go_of_what_git_has_dropped_and_says_when_git_still_has_it(w):
    turn(w, "echo hunter2-value > secret.txt; git add -A; git commit -qm oops")
    blob = head(w, "HEAD:secret.txt")
    assert w.json("forget", "secret.txt", "--yes")["in_git"]
    turn(w, f"git reset -q --hard HEAD~; {GC}")
    assert not w.json("forget", "secret.txt", "--yes")["in_git"]
    assert not list(w.home.rglob(blob[2:])) and "hunter2-value" not in w.stored_bytes()
    before = seen_by_git(w)
    turn(w, "rm -rf .git")
    w.run()
    assert seen_by_git(w) == before


@linux
def test_across_disks_objects_are_copied_and_status_says_until_when_they_are_not(w):
    if w.spawn(["unshare", "-rm", "true"]).returncode:
        pytest.skip("`unshare -m` is not allowed here")
    noise(w, "big.log", 6_000_000)
    sh(w, "git add -f big.log; git commit -qm big; git rm -q big.log; git commit -qm gone")
    w.settings('max_store_size = "1MB"')
    script = f"""
        mount -t tmpfs tmpfs $TAKEBACK_HOME
        {TAKEBACK} save; {TAKEBACK} prune; {TAKEBACK} status > ../too-small || true
        rm {w.project().settings.user_file}
        {TAKEBACK} prune; {TAKEBACK} status > ../covered || true
        rm -rf .git; {TAKEBACK} save; {TAKEBACK}
    """
    before = seen_by_git(w)
    (w.home / ".takeback").mkdir(exist_ok=True)
    script = script.replace("$TAKEBACK_HOME", f"{w.home}/.takeback/projects")
    (w.home / ".takeback/projects").mkdir(exist_ok=True)
    done = w.spawn(["unshare", "-rm", "bash", "-ec", script])
    assert done.returncode == 0, done.stdout + done.stderr
    assert "not covered" in w.read("../too-small") and "not covered" not in w.read("../covered")
    assert seen_by_git(w) == before
    assert_sound(w)


TURNS = {
    "refs": f"git stash drop; git branch -D old; git switch -c new; {COMMIT}; git tag v1; git gc --prune=now",
    "merge": "git switch -q old; echo x > docs/guide.md; git commit -qam x; ! git merge main",
    "deleted": "rm -rf .git docs",
    "replaced": "rm -rf .git; git init -q; git add -A; git commit -qm anew",
}


@pytest.mark.parametrize("fault", ["death", "full disk"])
@pytest.mark.parametrize(("layout", "name"), [*(("plain", name) for name in TURNS), ("reftable", "refs")])
@pytest.mark.sweep
def test_a_fault_at_any_write_of_a_git_restore_is_finished_by_the_next(tmp_path, layout, name, fault):
    w, _ = world_with(tmp_path / "world", layout)
    sh(w, "rm -r .git/hooks; git branch old; echo mine > docs/guide.md; git commit -qam mine; git gc -q")
    sh(w, "echo x >> src/util.py; git stash")
    before, after = seen_by_git(w), turn(w, TURNS[name])
    sh(w, f"cp -a {w.base} {tmp_path}/model")
    for number in itertools.count(1, 1 if fault == "death" else 3):
        wipe(w.base)
        sh(w, f"cp -a {tmp_path}/model {w.base}", tmp_path)
        if not with_fault(number, fault, lambda: w.restore(with_git="yes", force=True)):
            break
        history = Reader(w.project()).history
        if history.unfinished():
            assert w.restore(force=name == "merge").finished, number
        elif not any(one.restore for one in history.checkpoints()):
            assert seen_by_git(w) == after, number
            w.restore(with_git="yes", force=True)
        assert seen_by_git(w) == before, number
        w.restore("redo")
        assert seen_by_git(w) == after, number
        if after:
            assert_sound(w)
    assert number > 30


def test_one_that_was_replaced_and_nothing_else_stops_no_git(w):
    before = turn(w, "echo a > a.txt", "good")
    turn(w, "rm -rf .git; git init -q")
    said = w.says("--no-git", code=3)
    assert "replaced .git" in said and "no copy" not in said
    w.paste(said, "--git")
    assert seen_by_git(w) == before and w.read("a.txt")


def test_forgetting_another_path_spares_a_deleted_repository(w):
    before = seen_by_git(w)
    turn(w, "rm -rf .git")
    assert "copy of the deleted .git stays" in w.says("forget", ".env", "--yes")
    w.run()
    assert seen_by_git(w) == before
    turn(w, "rm -rf .git")
    assert "all that is recorded of .git" in w.says("forget", ".git", "--yes")
    assert not [path for path in (w.home / ".takeback").glob("*/*/git/**/*") if path.is_file()]
