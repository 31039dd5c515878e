"""A repository is known by what it is. No restore changes single files inside one."""

import shutil

import pytest
from repos import seen_by_git, sh, turn
from world import posix, state

from takeback.snapshot.judging import Judge

pytestmark = posix
COMMIT = "echo agent >> src/app.py; git add src; git commit -qm agent"
REMOTE = "git init -q --bare remote.git; git remote add origin remote.git; git push -q origin main"


@pytest.fixture(params=["turns", "steps"])
def either(w, request):
    w.flags = ["--steps", "--rescue"] * (request.param == "steps")
    return w


@pytest.mark.parametrize("before", ["true", "echo .bare >> .git/info/exclude", "echo"])
def test_a_git_folder_under_another_name_goes_back_only_as_git(either, before):
    w = either
    sh(w, f"{before}; mv .git .bare; echo 'gitdir: .bare' > .git")
    if before == "echo":
        w.commit()  # which takes in .bare itself
    first, _ = w.git("rev-parse", "HEAD"), turn(w, COMMIT)
    inside = state(w.root / ".bare")
    assert [one["path"] for one in w.json("--no-git")["files"]] == ["src/app.py"]
    assert state(w.root / ".bare") == inside
    w.run("--git")
    assert w.git("rev-parse", "HEAD") == first
    w.git("fsck", "--strict")


@pytest.mark.parametrize(
    "command", ["rm -rf .bare", "rm -rf .bare/*", "rm -r .bare/objects", "rm -rf .git .bare"]
)
def test_it_comes_back_whole(either, command):
    w = either
    sh(w, "mv .git .bare; echo 'gitdir: .bare' > .git")
    before = seen_by_git(w)
    w.turn("tidy", lambda: w.shell(command))
    w.turn("a question", {})
    w.run()
    assert seen_by_git(w) == before
    w.git("fsck", "--strict")


@pytest.mark.parametrize("keep_ignored", [False, True])
def test_a_bare_remote_keeps_what_was_pushed_and_comes_back_when_deleted(either, keep_ignored):
    w = either
    w.settings(f"keep_ignored = {str(keep_ignored).lower()}")
    sh(w, f"{REMOTE}; echo remote.git >> .gitignore" if keep_ignored else REMOTE)
    turn(w, f"{COMMIT}; git push -q origin main; git -C remote.git gc -q")
    inside = state(w.root / "remote.git")
    w.run("--git", "--force", code=4)
    assert state(w.root / "remote.git") == inside and "agent" not in w.read("src/app.py")
    turn(w, "rm -rf remote.git")
    assert "the whole repository" in w.says()
    assert w.git("-C", "remote.git", "log", "--format=%s", "main") == "agent\nwork\n"
    w.git("-C", "remote.git", "fsck", "--strict")
    w.run("redo")
    assert not (w.root / "remote.git").exists()
    w.run("recover", "remote.git")
    w.git("-C", "remote.git", "fsck", "--strict")


def test_a_folder_that_becomes_a_repository_is_one_from_then_on(w):
    w.turn("make room", lambda: (w.root / "remote.git").mkdir())
    turn(w, f"{REMOTE}; echo a > a.txt")
    w.run("--no-git")
    assert w.git("-C", "remote.git", "log", "--format=%s", "main") == "work\n" and not w.read("a.txt")


def test_one_that_is_made_among_your_files_takes_none_of_them_in(w):
    w.write({"notes/mine.md": "mine", "notes/.env": "hunter2-value"})
    before = w.state()
    turn(w, "git init -q --bare notes")
    turn(w, "echo broken > notes/mine.md")
    w.run()
    assert w.read("notes/mine.md") == "mine"
    w.run("--git")
    assert w.state() == before and "hunter2" not in w.git("--git-dir", w.project().store.repo, "log", "-p")


def test_a_branch_that_was_deleted_in_a_bare_remote_comes_back(w):
    sh(w, f"{REMOTE} main:feature")
    turn(w, "git -C remote.git branch -qD feature")
    w.run()
    assert "feature" in w.git("-C", "remote.git", "branch")


def test_a_worktree_stays_one_while_its_repository_is_gone(w):
    sh(w, "mv .git .bare; echo 'gitdir: .bare' > .git; git worktree add -q tree")
    w.turn("tidy", {".bare": None})
    assert w.json()["notes"] == []
    w.git("status", cwd=w.root / "tree")


def test_an_export_has_nothing_from_inside_one(w):
    w.write({".hg/hgrc": "[paths]"})
    w.turn("add a remote", {".hg/hgrc": "default = https://dev:hunter2@example.invalid", "a.txt": "shown"})
    w.run("export", w.base / "turns.json")
    assert "hunter2" not in w.read(w.base / "turns.json") and "shown" in w.read(w.base / "turns.json")


def test_one_that_older_checkpoints_hold_as_plain_files_is_left(w, monkeypatch):
    sh(w, REMOTE)
    with monkeypatch.context() as patch:
        patch.setattr(Judge, "is_git_folder", lambda *_: False)
        turn(w, f"{COMMIT}; git push -q origin main")
    w.project().store.drop_caches()
    inside = state(w.root / "remote.git")
    assert "remote.git is a repository" in w.says()
    w.run("to", w.id_of("work") + "^", "--git")
    assert state(w.root / "remote.git") == inside and "agent" not in w.read("src/app.py")


@pytest.mark.parametrize("sample", ["sample.git", ".hg"])
def test_one_that_the_project_tracks_is_plain_files(w, sample):
    sh(w, f"git clone -q --bare . tests/{sample}; git add -A; git commit -qm sample")
    before = w.state()
    w.turn("edit", {f"tests/{sample}/description": "agent"})
    w.run()
    assert w.state() == before


@pytest.mark.parametrize("name", [".hg", ".jj", ".svn", "lib/.bzr", "_darcs"])
def test_another_systems_repository_stays_as_it_is_unless_it_is_named(w, name):
    w.write({f"{name}/store/log": "one", f"{name}/store/old": "x", f"{name}/state": "1"})
    before = w.state()
    commit = {f"{name}/store/log": "one two", f"{name}/store/new": "x", f"{name}/store/old": None}
    w.turn("commit", commit | {"src/app.py": "agent"})
    inside = state(w.root / name)
    said = w.says()
    assert state(w.root / name) == inside and "agent" not in w.read("src/app.py")
    w.run("to", w.id_of("commit") + "^", f"{name}/state", f"{name}/store/old", "--force", code=4)
    assert state(w.root / name) == inside
    w.paste(said, " to ")
    assert w.state() == before
    w.run("redo")
    assert state(w.root / name) == inside


needs_hg = pytest.mark.skipif(not shutil.which("hg"), reason="needs Mercurial")
HG_COMMIT = "echo more >> src/app.py; hg commit -qAu dev -m work -X .env"


@needs_hg
def test_mercurial_stays_sound_and_comes_back_whole(plain):
    w = plain
    sh(w, f"hg init; {HG_COMMIT}")
    w.turn("commit", lambda: sh(w, f"echo new > new.py; {HG_COMMIT}"))
    sh(w, "hg tag -u dev keep-this")
    w.run()
    sh(w, "hg verify -q; test $(hg cat -r keep-this new.py) = new")
    for command in ("rm -r .hg", "rm -r .hg/store"):
        before = w.state()
        after = w.turn("tidy", lambda command=command: sh(w, command))
        for verb, expected in (("undo", before), ("redo", after), ("undo", before)):
            w.run(verb)
            assert w.state() == expected


def test_one_that_you_have_worked_in_since_is_not_mixed_with_the_old_one(w):
    w.write({".hg/store/log": "one", ".hg/store/old": "x"})
    w.turn("tidy", {".hg": None})
    w.write({".hg/store/log": "mine"})
    mine = w.state()
    assert ".hg is a repository" in w.says("--force") and w.state() == mine


def test_a_new_one_goes_whole_or_stays_whole(w):
    before = w.state()
    w.turn("clone", {"lib/.hg/store/log": "one", "lib/a.py": "a"})
    w.run()
    assert w.state() == before
    w.run("redo")
    w.write({"lib/.hg/store/mine": "two"})
    w.run()
    assert w.read("lib/.hg/store/log") == "one" and not w.read("lib/a.py")


@pytest.mark.parametrize(
    "mine",
    [
        "git remote add origin ../elsewhere",
        "echo 'exit 0' > .git/hooks/pre-push",
        "echo notes >> .git/info/exclude",
        "git notes add -m mine",
        "git switch -q --detach; git commit -q --allow-empty -m mine; git switch -q main",
        "echo mine > new; git add new; rm new",
    ],
)
def test_redo_does_not_delete_what_you_have_added_to_a_repository(w, mine):
    turn(w, "rm -rf .git")
    w.run()
    sh(w, mine)
    yours = w.state(with_git=True)
    assert "later work in .git" in w.says("redo", code=3)
    w.run("redo", "--force", code=None)
    assert w.state(with_git=True) == yours


def test_looking_at_it_is_no_addition(w):
    turn(w, "rm -rf .git")
    w.run()
    sh(w, "git status; git log; git gc -q")
    w.run("redo")
    assert not (w.root / ".git").exists()


@pytest.mark.parametrize("bare", [".", ".bare"])
@pytest.mark.parametrize("inside", [False, True])
def test_worktrees_of_a_bare_clone_are_worktrees_like_any_other(either, bare, inside):
    w, top = either, either.root.with_name("clone")
    w.git("clone", "-q", "--bare", ".", top / bare)
    trees = top / bare if inside else top
    for name in ("main", "fix"):
        w.git("-C", top / bare, "worktree", "add", "-q", trees / name)
        w.write({trees / name / ".env": "hunter2-value"})
    for w.root in (top, trees / "main"):
        before = w.state()
        w.turn("edit", lambda: w.shell("echo 1 > a.txt"))
        w.run(code=None)
        assert w.root == top or w.state() == before
    assert "hunter2" not in w.in_history()


def test_forget_erases_worktrees_that_older_checkpoints_took_for_part_of_the_repository(w):
    top = w.root.with_name("clone")
    w.git("clone", "-q", "--bare", ".", top)
    w.git("-C", top, "worktree", "add", "-q", "main")
    w.root = top / "main"
    w.write({".env": "hunter2-value"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("takeback.gitstate.survey._is_a_work_tree", lambda _: False)
        w.turn("edit", {"a.txt": "a"})
    assert "hunter2" in w.stored_bytes()
    w.run("forget", ".env", "--yes")
    w.turn("edit", {"a.txt": "b"})
    assert "hunter2" not in w.stored_bytes()
