"""Random turns of real git commands, judged by git itself."""

import itertools
import random

import pytest
from repos import LAYOUTS, assert_sound, seen_by_git, world_with
from world import posix

pytestmark = posix
PRUNE = "git reflog expire --expire=now HEAD; git gc -q --prune=now"
COMMANDS = [
    "echo {n} > new{n}.txt; git add -A; git commit -m {n}",
    "echo {n} >> docs/guide.md; git commit -am {n}",
    "echo {n} >> src/app.py; git commit -a --amend -m {n}",
    "git reset --hard {ref}",
    "git reset --soft HEAD~",
    "git reset HEAD~",
    "git rebase {ref} || git rebase --abort",
    "git rebase --force-rebase HEAD~ || git rebase --abort",
    "git merge --no-ff {ref} || git merge --abort",
    "git switch {name}",
    "git switch -c {name}",
    "git switch --detach {ref}",
    "git branch -f {name} {ref}",
    "git branch -D {name}",
    "git branch -m {name}",
    "git tag -f {tag}",
    "git tag -f -a -m {n} {tag}",
    "git tag -d {tag}",
    "echo {n} >> src/util.py; git stash",
    "echo {n} > loose{n}.txt; git stash -u -m {n}",
    "git stash drop",
    "git stash drop 1",
    "git stash clear",
    "git stash pop || git reset --hard",
    "echo {n} >> src/util.py; git add src; echo more >> src/util.py",
    "echo {n} > later{n}.txt; git add -N later{n}.txt",
    "git rm --cached docs/guide.md",
    "chmod +x src/app.py; git add src/app.py",
    "git pack-refs --all",
    PRUNE,
    PRUNE,
]
BRANCHES, TAGS = ["one", "two", "two/deep", "three"], ["v1", "v2"]


class Play:
    def __init__(self, base, layout, seed):
        self.w, self.tree = world_with(base, layout)
        self.random, self.numbers = random.Random(f"{layout} {seed}"), itertools.count()
        self.w.flags = ["--steps"] if seed % 2 else []
        self.restores = 0

    def command(self):
        names = {"name": self.random.choice(BRANCHES), "tag": self.random.choice(TAGS)}
        ref = self.random.choice([*BRANCHES, *TAGS, "main", "HEAD~"])
        return self.random.choice(COMMANDS).format(n=next(self.numbers), ref=ref, **names)

    def by_you(self, *commands):
        for command in commands:
            print(f"you: {command}")
            self.w.spawn(["bash", "-c", command], self.tree)

    def by_the_agent(self, commands):
        self.w.prompt(f"turn {next(self.numbers)}")
        for command in commands:
            print(f"agent: {command}")
            command = f"cd {self.tree}; {command}; true"
            self.w.shell(command) if self.w.flags else self.w.spawn(["bash", "-c", command])
        self.w.stop()

    def everything(self):
        return self.w.state(), seen_by_git(self.w, self.tree), seen_by_git(self.w)

    def restore(self, verb, expected, **request):
        print(f"takeback {verb}")
        self.restores += 1
        outcome = self.w.restore(verb, **request)
        assert [getattr(one, "stop", one) for one in outcome.decisions] == []
        for found, wanted in zip(self.everything(), expected, strict=True):
            assert found == wanted
        if expected[1]:
            assert_sound(self.w, self.tree)

    def round(self):
        self.by_you(*(self.command() for _ in range(3)))
        before = self.everything()
        commands = [self.command() for _ in range(self.random.randint(1, 4))]
        is_removing = self.random.random() < 0.2
        self.by_the_agent(commands + ["rm -rf .git"] * is_removing)
        after = self.everything()
        if after == before:
            return
        if not is_removing and self.random.random() < 0.4:
            self.by_you(PRUNE)
        self.restore("undo", before, with_git="yes")
        if self.random.random() < 0.4:
            self.by_you(PRUNE)
        self.restore("redo", after)
        if is_removing or self.random.random() < 0.5:
            self.restore("undo", before, with_git="yes")


def play(base, layout, seed, rounds):
    game = Play(base, layout, seed)
    game.by_you(
        "git branch one", "git tag v1", *(one.format(n=f"0{n}") for n, one in enumerate(COMMANDS[:2]))
    )
    game.by_you("echo a >> src/util.py; git stash", "echo b >> src/util.py; git stash", "git branch two")
    for _ in range(rounds):
        game.round()
    return game


@pytest.mark.long
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_git_says_what_it_said_before_the_turn_and_after_a_redo_what_it_said_after(tmp_path, layout, seed):
    assert play(tmp_path, layout, seed, rounds=6).restores >= 4


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.long)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_commit_of_yours_becomes_unreachable_even_by_force(tmp_path, layout, seed):
    game = play(tmp_path, layout, seed, rounds=0)
    w, tree = game.w, game.tree

    def reachable():
        stashed = w.git("stash", "list", "--format=%H", cwd=tree).split()
        return set(w.git("rev-list", "--all", *stashed, cwd=tree).split())

    for number in range(5):
        game.by_the_agent([f"echo {number} > turn.txt", *(game.command() for _ in range(3))])
        earlier = reachable() | set(w.git("rev-list", "--reflog", cwd=tree).split())
        game.by_you(game.command(), f"git commit --allow-empty -m 'mine {number}'", game.command())
        yours = reachable() - earlier
        w.restore(with_git="yes", force=True)
        assert yours <= reachable()
        assert_sound(w, tree)
