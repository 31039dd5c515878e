"""Generated repositories and configs: a checkpoint must hold exactly what `git ls-files` lists."""

import json
import os
import random
import time
import unicodedata

import pytest
from repos import use_current_git
from world import World, posix

from takeback.snapshot.gitformat import is_bare
from takeback.snapshot.trees import Trees, top_of

pytestmark = posix
NAMES = [
    "a.txt",
    "B.TXT",
    "keys.pem",
    "x1",
    "notes.md",
    "out/a.txt",
    "out/deep/keys.pem",
    "Lib/x1",
    "lib2/n.md",
]
PATTERNS = [
    "*.txt",
    "*.pem",
    "x[[:digit:]]",
    "out/",
    "/lib",
    "*.md",
    "!notes.md",
    "deep",
    "[[:upper:]]*",
    "b.*",
]


@pytest.fixture(params=["the system's git", "a current git"])
def repo(request, tmp_path):
    world = World(tmp_path, git=False)
    if request.param == "a current git":
        use_current_git(world)
    world.env["GIT_CONFIG_SYSTEM"] = str(world.base / "system.config")
    return world


def covered(w):
    """The hook is a process of its own, as libgit2 reads HOME only once."""
    payload = json.dumps(w.payload("UserPromptSubmit", prompt=os.urandom(4).hex()))
    done = w.run("hook", "claude", input=payload)
    assert done.stdout + done.stderr == ""
    return stored(w)


def stored(w):
    store = w.project().store
    return {
        path
        for path, entry in Trees(store.read).below(top_of(store.tip()))
        if entry.kind == "file" and not entry.private
    }


def listed_by_git(w):
    listing = w.git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    return {path for path in listing if (w.root / path).is_file()}


class Configs:
    """Writes one setting at a time into a place where git may, or may not, look for it."""

    def __init__(self, w, chance):
        self.w, self.chance = w, chance
        self.included = [w.home / f"{number}.inc" for number in range(3)]
        self.ignore_files = [w.home / "one", w.home / "two", w.root / "rules", w.home / ".config/git/ignore"]
        (w.home / ".config/git").mkdir(parents=True)
        self.places = [w.base / "system.config", w.home / ".gitconfig", w.home / ".config/git/config"]
        self.places += [w.root / ".git/config", w.root / ".git/config.worktree"]
        self.knows_optional = tuple(map(int, w.git("--version").split()[2].split(".")[:2])) >= (2, 52)

    def setting(self):
        paths = ["~/one", str(self.w.home / "two"), "rules", "~/missing"]
        paths += [":(optional)~/missing", ":(optional)~/one"] if self.knows_optional else []
        if self.chance.random() < 0.7:
            return "core.excludesFile", self.chance.choice(paths)
        return "core.ignoreCase", self.chance.choice(["true", "false", "1", "off"])

    def include(self):
        conditions = [
            f"gitdir:{self.w.root.parent}/",
            "gitdir:elsewhere/",
            "gitdir/i:SHOP/",
            "gitdir:shop/.git",
        ]
        conditions += ["onbranch:main", "onbranch:topic/", "hasconfig:remote.*.url:https://example.org/**"]
        key = self.chance.choice(["include.path", *(f"includeIf.{one}.path" for one in conditions)])
        return key, f"~/{self.chance.choice(self.included).name}"

    def change(self):
        w, pick = self.w, self.chance.choice
        match self.chance.randrange(9):
            case 0 | 1:
                w.git("config", "--file", pick(self.places), "--replace-all", *self.setting())
            case 2 | 3:
                w.git("config", "--file", pick(self.included), "--replace-all", *self.setting())
            case 4:
                w.git("config", "--file", pick(self.places), "--add", *self.include())
            case 5:
                key, value = self.setting()
                w.env |= {
                    "GIT_CONFIG_COUNT": pick("01"),
                    "GIT_CONFIG_KEY_0": key,
                    "GIT_CONFIG_VALUE_0": value,
                }
            case 6:
                w.git("symbolic-ref", "HEAD", pick(["refs/heads/main", "refs/heads/topic/a"]))
                w.git("config", "remote.origin.url", pick(["https://example.org/shop", "../sha256.git"]))
            case 7:
                w.git("config", "core.repositoryFormatVersion", "1")
                w.git("config", "extensions.worktreeConfig", pick(["true", "false"]))
            case _:
                self.write_rules(pick([*self.ignore_files, w.root / ".gitignore"]))

    def write_rules(self, path):
        path.write_text("\n".join(self.chance.sample(PATTERNS, 3)))


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.long) for seed in (2, 3))])
def test_coverage_follows_gits_config_and_index(repo, seed):
    w, chance = repo, random.Random(seed)
    w.git("init", "-q", "-b", "main", f"--object-format={['sha1', 'sha256'][seed % 2]}")
    w.write(dict.fromkeys(NAMES, "x"))
    configs, seen = Configs(w, chance), set()
    for path in configs.ignore_files:
        configs.write_rules(path)
    for _ in range(14):
        configs.change()
        configs.change()
        w.git(
            *chance.choice([["add", "-f"], ["rm", "-qf", "--cached", "--ignore-unmatch"]]),
            chance.choice(NAMES),
        )
        w.git(
            "update-index",
            *chance.choice([["--split-index"], ["--no-split-index"], ["--index-version", "4"]]),
        )
        time.sleep(0.025)  # old enough for the cache to be trusted
        listed = listed_by_git(w)
        assert covered(w) == listed
        seen.add(frozenset(listed))
    assert len(seen) > 3, "the generated settings made no difference"


def test_a_tracked_file_is_known_in_another_case_where_git_ignores_case(repo):
    repo.git("init", "-q")
    repo.write({"Kept.log": "x"})
    repo.git("add", "-f", "Kept.log")
    repo.git("config", "core.ignoreCase", "true")
    os.rename(repo.root / "Kept.log", repo.root / "kept.log")
    assert "kept.log" in covered(repo)


def test_rules_match_decomposed_names_where_git_composes_them(w):
    name = unicodedata.normalize("NFD", "clé.txt")
    w.write({name: "x", ".gitignore": "clé.txt\n"})
    assert name in covered(w)
    w.git("config", "core.precomposeUnicode", "true")
    assert name not in covered(w)


@pytest.mark.parametrize("length", [0, 11, 90, -30])
def test_a_broken_index_uncovers_nothing_and_is_named(w, length):
    w.write({"kept.log": "x"})
    w.git("add", "-f", "kept.log")
    assert "kept.log" in covered(w)
    w.write({".git/index": (w.root / ".git/index").read_bytes()[:length]})
    assert ".git/index cannot be understood" in w.prompt("go on")["systemMessage"]
    assert "kept.log" in stored(w) and ".env" not in stored(w)
    assert ".git/index cannot be understood" in w.says("status", code=1)


def test_a_broken_config_keeps_its_last_settings_and_is_named(w):
    (w.home / "ignored").write_text("keys.txt\n")
    (w.home / ".gitconfig").write_text("[core]\nexcludesFile = ~/ignored\n")
    w.write({"keys.txt": "x"})
    assert "keys.txt" not in covered(w)
    (w.home / ".gitconfig").write_text("[core\nexcludesFile = ~/ignored\n")
    assert ".gitconfig cannot be understood" in w.says("save")
    assert "keys.txt" not in stored(w)


def test_git_finds_no_fault_in_a_store_that_it_has_tidied(w):
    w.turn("one", {"secret.txt": "x", ".gitattributes": "a" * 5000 + " text\n"})
    w.turn("two", {"secret.txt": "y"})
    w.git("--git-dir", w.project().store.repo, "gc", "-q", cwd=w.base)
    w.run("forget", "secret.txt", "--yes")
    w.fsck()


def test_private_copies_reach_into_an_ignored_repository(w):
    w.settings("keep_ignored = true\n")
    w.write({".gitignore": "api/\n", "api/main.py": "wip\n"})
    w.git("init", "-q", "api")
    before = w.state()
    w.turn("tidy", {"api/main.py": None})
    w.run()
    assert w.state() == before


@pytest.fixture
def current(tmp_path):
    world = World(tmp_path, git=False)
    use_current_git(world)
    return world


def ignore_markdown_if(w, condition):
    w.write({w.home / "rules": "*.md\n", w.home / "more": "[core]\nexcludesFile = ~/rules\n"})
    w.git("config", "--global", f"includeIf.{condition}.path", "~/more")


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("worktree:work/shop", True),
        ("worktree:work/", True),
        ("worktree:shop/", False),
        ("worktree:shop/.git", False),
        ("worktree:SHOP", False),
        ("worktree/i:SHOP", True),
    ],
)
def test_a_config_is_included_by_the_work_trees_path(current, condition, holds):
    current.git("init", "-q")
    ignore_markdown_if(current, condition)
    assert covered(current) == listed_by_git(current)
    assert ("docs/guide.md" not in stored(current)) == holds


def test_a_bare_repository_has_no_work_tree_to_match(current):
    current.git("init", "-q")
    current.git("config", "core.bare", "true")
    ignore_markdown_if(current, "worktree:shop")
    assert "excludesfile" not in current.git("config", "--list") and "docs/guide.md" in covered(current)


def init_with_refs_elsewhere(w, form):
    (refs := w.base / "refs").mkdir()
    w.spawn(["git", "init", "-q", "-b", "main"], env={"GIT_REFERENCE_BACKEND": f"{form}://{refs}"})
    return refs


def test_the_branch_is_known_where_the_refs_lie_elsewhere(current):
    init_with_refs_elsewhere(current, "files")
    ignore_markdown_if(current, "onbranch:main")
    assert covered(current) == listed_by_git(current) and "docs/guide.md" not in stored(current)


@pytest.mark.parametrize("form", ["files", "reftable"])
def test_refs_that_lie_elsewhere_are_named_and_git_is_not_taken_back_in_part(current, form):
    w, refs = current, init_with_refs_elsewhere(current, form)
    w.commit()
    w.turn("commit", lambda: (w.write({"new.txt": "x"}), w.commit()))
    assert f"extensions.refStorage puts in {refs}" in w.says("status", code=None)
    assert "extensions.refStorage" in w.says("--git", code=3)
    w.run("--git", "--force", code=None)
    assert w.git("status", "--short") == " D new.txt\n"


@pytest.mark.parametrize("bare", [True, False])
def test_core_bare_decides_whether_the_main_repository_has_its_branch_checked_out(w, bare):
    w.git("worktree", "add", "-q", "../tree")
    if bare:
        w.git("config", "core.bare", "true")
    else:
        (w.root / ".git/index").unlink()
    w.root = w.root.parent / "tree"
    other = w.git("commit-tree", "-m", "other", "HEAD^{tree}").strip()
    w.turn("move", lambda: (w.write({"a": "x"}), w.git("update-ref", "refs/heads/main", other)))
    is_free = w.spawn(["git", "branch", "-f", "main", "main"]).returncode == 0
    assert is_free == bare == bool(w.json("log")[0]["git"])


@pytest.mark.parametrize(
    "config",
    [
        "[core]\n\tbare\n",
        '[CORE] Bare = "yes" ; a comment\r\n',
        "[core]\nbare = true\nbare = 0\n",
        '[core]\n# bare = true\n[core "x"]\nbare = true\n',
        '[core]\npager = "less; bare"\n[alias]\nbare = true\n',
    ],
)
def test_core_bare_is_read_as_git_reads_it(w, config):
    w.write({"config": config})
    said = w.git("config", "--file", "config", "--type=bool", "--default=false", "core.bare")
    assert is_bare(config.encode(), b"") == (said == "true\n")
