"""Repositories of each kind, and what git itself says of them."""

import os
import shutil
from dataclasses import dataclass

import pytest
from world import REPO, World

CURRENT_GIT = REPO / "tests" / "gits" / "current" / "bin"
LAYOUTS = ["plain", "reftable", "sha256", "split index", "index 4", "submodule", "linked worktree"]


def use_current_git(w):
    if not shutil.which("git", path=CURRENT_GIT):
        pytest.skip(f"needs a git in {CURRENT_GIT}")
    w.env["PATH"] = f"{CURRENT_GIT}{os.pathsep}{w.env['PATH']}"
    w.enter()


def world_with(base, layout):
    """Returns it with the work tree in which the layout matters."""
    w = World(base, git=False)
    w.env |= {"GIT_EDITOR": "true"}
    if layout == "reftable":
        use_current_git(w)
    options = {"reftable": ["--ref-format=reftable"], "sha256": ["--object-format=sha256"]}
    w.git("init", "-q", "-b", "main", *options.get(layout, []))
    if layout == "split index":
        w.git("config", "core.splitIndex", "true")
    if layout == "index 4":
        w.git("config", "index.version", "4")
    w.commit()
    if layout == "submodule":
        w.git("clone", "-q", ".", "../library")
        w.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", w.root.parent / "library", "lib")
        w.commit()
        return w, w.root / "lib"
    if layout == "linked worktree":
        w.git("worktree", "add", "-q", "../tree")
        w.root = w.root.parent / "tree"
    return w, w.root


@dataclass
class Seen:
    refs: list[str]
    head: str
    stash: str
    index: str
    status: str


def seen_by_git(w, tree=None):
    tree = tree or w.root
    if not os.path.lexists(tree / ".git"):
        return None

    def git(*arguments):
        return w.git("--no-optional-locks", *arguments, cwd=tree)

    branch = w.spawn(["git", "symbolic-ref", "-q", "HEAD"], tree).stdout
    status = git("status", "--untracked-files=all", "--porcelain=v2", "--branch", "--show-stash")
    return Seen(
        git("for-each-ref").splitlines(),
        branch or git("rev-parse", "HEAD"),
        git("stash", "list", "--format=%H %gs"),
        git("ls-files", "--stage", "-v"),
        status,
    )


def assert_sound(w, tree=None):
    tree = tree or w.root
    w.git("fsck", "--full", "--strict", "--no-dangling", cwd=tree)
    git = (tree / w.git("rev-parse", "--git-common-dir", cwd=tree).strip()).resolve()
    left_over = [*git.rglob("*.lock"), *w.root.rglob(".takeback~*")]
    assert not left_over, left_over


def sh(w, command, cwd=None):
    done = w.spawn(["bash", "-ec", command], cwd)
    assert done.returncode == 0, done.stdout + done.stderr


def turn(w, command, text="work"):
    w.turn(text, lambda: w.shell(command) if w.flags else sh(w, command))
    return seen_by_git(w)


def head(w, ref="HEAD"):
    return w.git("rev-parse", ref).strip()
