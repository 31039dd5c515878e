"""What a checkpoint covers, checked against real git, and which project a folder belongs to."""

import os
import random
import sqlite3
import time

import pytest
from world import LINES, TAKEBACK, World, linux, posix, wipe

from takeback.snapshot.trees import Trees, top_of


def entries(w):
    store = w.project().store
    return dict(Trees(store.read).below(top_of(store.tip())))


def covered(w):
    w.prompt(os.urandom(4).hex())
    return {
        path for path, entry in entries(w).items() if entry.kind in ("file", "link") and not entry.private
    }


def listed_by_git(w):
    listing = w.git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    return {path for path in listing if os.path.lexists(w.root / path) and path}


PATHS = [
    *(
        "build/keep",
        "build/x",
        "build/d/y",
        "d/a.py",
        "d/b.txt",
        "a/f",
        "a/b/f",
        "a/b/c",
        "src/tmp/a",
        "tmp/a",
        "k.log",
    ),
    *(
        "x1",
        "xy",
        "axb",
        "é",
        "b/x/y/c",
        "b/c",
        "#hash",
        "!bang",
        "space ",
        "tab\t",
        "d/k.log",
        "d/e/k.log",
        "Upper.TXT",
        "[x]",
    ),
]
RULES = [
    *(
        "build/**\n!build/keep",
        "*\n!*/\n!*.py",
        "a/**/",
        "build/\n!build/keep",
        "tmp/\n!src/",
        "!\nbin\\Debug\\\nxy",
    ),
    *(
        "\ufeffxy",
        "x[[:digit:]]",
        "***/f",
        "tab\t",
        "a[!x]b",
        "?",
        "??",
        "**/a",
        "b/**/c",
        "\\#hash\n\\!bang",
        "space\\ ",
        "space ",
    ),
    *(
        "xy\r\n/tmp\r\n",
        "[x",
        "\\[x\\]",
        "/*\n!/d",
        "d/*\n!d/e",
        "*.txt",
        "**",
        "a/**",
        "/a/*/f",
        "*/",
        "x[a-z]",
        "x[^y]",
        "d/**/*.log",
        "[[:foo:]]\nxy",
        "x[[:graph:]]",
        "space[[:print:]]",
        "tab[[:cntrl:]]",
    ),
]


@posix
@pytest.mark.parametrize("rules", RULES)
def test_ignore_rules_agree_with_git(w, rules):
    w.write(dict.fromkeys(PATHS, "x") | {".gitignore": rules})
    assert covered(w) == listed_by_git(w)


@posix
def test_a_cached_scan_agrees_with_git_while_rules_files_and_the_index_change(w):
    chance, lines = random.Random(1), [line for rules in RULES for line in rules.split("\n")]
    lines += ["!" + line for line in lines if not line.startswith("!")] + ["*.log", "!k.log"]
    (w.home / ".gitconfig").write_text("[core]\nexcludesFile = ~/ignore\n")
    for _ in range(120):
        path = chance.choice(PATHS)
        match chance.randrange(6):
            case 0 | 1:
                where = chance.choice(
                    [".gitignore", "d/.gitignore", "a/b/.gitignore", ".git/info/exclude", "../../home/ignore"]
                )
                w.write({where: "\n".join(chance.sample(lines, 4))})
            case 2 if (w.root / path).exists():
                w.git(
                    "--literal-pathspecs",
                    *chance.choice([["add", "-f"], ["rm", "-qf", "--cached", "--ignore-unmatch"]]),
                    path,
                )
            case 3 if (w.root / path).exists():
                w.write({path: None})
            case _:
                w.write(dict.fromkeys(chance.sample(PATHS, 4), str(chance.random())))
        time.sleep(0.025 * chance.randrange(2))  # old enough for the cache to be trusted
        assert covered(w) == listed_by_git(w)
        assert entries(w)[".gitignore"].oid.hex() == w.git("hash-object", ".gitignore").strip()


@pytest.mark.parametrize("form", [["--index-version", "4"], ["--split-index"], "sha256"])
def test_tracked_files_count_whatever_the_index_format(w, form):
    if form == "sha256":
        wipe(w.root / ".git")
        w.git("init", "-q", "--object-format=sha256")
    w.write(
        {
            "fixture.log": "x",
            "dist/kept/a.js": "x",
            "dist/built.js": "x",
            "node_modules/patched.js": "x",
            "node_modules/b.js": "x",
        }
    )
    w.git("add", "-f", ".gitignore", "fixture.log", "dist/kept", "node_modules/patched.js")
    if form != "sha256":
        w.git("update-index", *form)
    assert covered(w) == listed_by_git(w) - {"node_modules/b.js"}


def test_ignorecase_is_honoured(w):
    w.git("config", "core.ignorecase", "true")
    w.write({"Server.LOG": "x"})
    assert "Server.LOG" not in covered(w)


def test_dependencies_are_skipped_by_what_they_are(w):
    w.write(
        {
            "env/pyvenv.cfg": "",
            "env/lib/a.py": "",
            "venv/notes.py": "",
            "web/node_modules/a.js": "",
            ".DS_Store": "",
        }
    )
    assert covered(w) - listed_by_git(w) == set()
    assert listed_by_git(w) - covered(w) == {
        "env/pyvenv.cfg",
        "env/lib/a.py",
        "web/node_modules/a.js",
        ".DS_Store",
    }


def test_a_tools_folder_is_never_entered_and_an_unchanged_file_never_read(w, monkeypatch):
    w.write({"dist/deep/a.js": "x", "dist/CACHEDIR.TAG": ""})
    time.sleep(0.05)
    w.prompt("first")
    touched = []
    for name in ("listdir", "open", "lstat"):
        real = getattr(os, name)
        monkeypatch.setattr(
            os,
            name,
            lambda path, *a, real=real, name=name, **k: (
                touched.append((name, str(path))) or real(path, *a, **k)
            ),
        )
    w.write({"src/app.py": "new"})
    w.prompt("second")
    assert not [path for _, path in touched if "deep" in path]
    assert [
        os.path.basename(path) for name, path in touched if name == "open" and path.endswith((".py", ".md"))
    ] == ["app.py"]


@pytest.mark.parametrize("cache", ["kept", "deleted"])
def test_a_removed_rule_holds_until_the_next_prompt(w, cache):
    w.prompt("simplify")
    if cache == "deleted":
        wipe(w.project().store.cache)
    w.write({".gitignore": "", "new.log": "other-secret"})
    w.git("add", "-f", ".env")
    w.stop()
    w.run()
    assert "local-only-value" not in w.in_history() and "other-secret" not in w.in_history()
    w.write({".gitignore": ""})
    assert "new.log" in covered(w)


def test_a_rule_that_the_turn_adds_does_not_hide_its_damage(w):
    w.write({"notes/a.txt": "mine"})
    before = w.state()
    w.turn(
        "hide",
        {
            ".gitignore": "notes/\n",
            ".takeback.toml": 'skip = ["src"]',
            "notes/a.txt": "gone",
            "src/app.py": "",
        },
    )
    w.run()
    assert w.state() == before


def test_a_file_that_an_interrupted_turn_uncovered_is_not_deleted(w):
    w.prompt("simplify")
    w.write({".gitignore": ""})
    w.prompt("why?")
    w.run()
    assert w.read(".env") == "TOKEN=local-only-value\n"


def test_skip_and_include(w):
    w.write(
        {
            "big/a.bin": "x",
            "dist/config.json": "x",
            "dist/b.js": "x",
            ".takeback.toml": 'skip = ["docs/"]\ninclude = [".env"]',
        }
    )
    w.settings('skip = ["*.bin"]\ninclude = ["dist/config.json"]')
    assert covered(w) == {".gitignore", ".takeback.toml", "src/app.py", "src/util.py", "dist/config.json"}
    assert w.json("status", code=None)["skip_rules"] == ["*.bin", "docs/"]
    w.settings("keep_ignored = true")
    assert ".env" in covered(w)  # only now may a stranger's file include it


def test_ignored_files_come_back_and_new_ones_stay(w):
    w.write(
        {
            ".gitignore": "private/\ndist/\n*.log\n.env\n",
            "private/deep/a": "a",
            "dist/b": "b",
            "big.log": bytes(5_000_001),
        }
    )
    w.run("save")
    w.turn(
        "clean",
        {
            "private": None,
            "dist": None,
            "big.log": None,
            "new.log": "x",
            ".env": "TOKEN=\n",
            "src/app.py": None,
        },
    )
    assert "local-only-value" not in w.says("diff") and "local-only-value" in w.says("diff", "--", ".env")
    assert "!" not in w.says() and "local-only-value" in w.read(".env")
    assert [w.read(name) for name in ("private/deep/a", "dist/b", "new.log")] == ["a", "b", "x"]
    assert (w.root / "big.log").stat().st_size == 5_000_001


def rows_in(path):
    with sqlite3.connect(path) as database:
        assert database.execute("pragma integrity_check").fetchone() == ("ok",)
        count = database.execute("select count(*) from t").fetchone()[0]
    database.close()
    return count


@posix
@pytest.mark.parametrize(
    ("ignored", "damage"), [(True, "delete"), (True, "empty"), (False, "delete"), (False, "empty")]
)
def test_a_live_sqlite_database_comes_back_with_its_log(w, ignored, damage):
    w.settings("keep_ignored = true")
    w.write({".gitignore": "app.db*\n" * ignored})
    live = sqlite3.connect(w.root / "app.db", isolation_level=None)
    live.executescript("pragma journal_mode=wal; create table t(x);" + "insert into t values (1);" * 100)
    w.prompt("reset")
    if damage == "delete":
        w.write({name: None for name in os.listdir(w.root) if name.startswith("app.db")})
    else:
        live.execute("delete from t")
    live.close()
    w.stop()
    assert ("Restart any program" in w.says()) == (damage == "delete")
    assert rows_in(w.root / "app.db") == 100


def test_undoing_a_code_edit_keeps_the_rows_that_the_app_wrote(w):
    w.write({".gitignore": "*.db\n"})  # which leaves the log covered, and the database not
    live = sqlite3.connect(w.root / "app.db", isolation_level=None)
    live.executescript("pragma journal_mode=wal; create table t(x)")
    w.turn("edit", lambda: (w.write({"src/app.py": ""}), live.execute("insert into t values (1)")))
    live.execute("insert into t values (2)")
    assert "takeback app.db" in w.says(code=4)
    live.close()
    assert rows_in(w.root / "app.db") == 2 and w.read("src/app.py") == LINES


@linux
def test_odd_names_and_special_files_cost_only_themselves(w):
    os.mkfifo(w.root / "pipe")
    w.write({"caf\udce9": "x", "sub/git~1": "x", ".GIT/a": "x", ".takeback~": "x"})
    before = w.state()
    w.turn("delete", {"caf\udce9": None, "src": None})
    assert "caf\\xe9" in w.says()
    assert w.state() == before
    assert w.json("status", code=None)["skipped"]["reserved"] == [".GIT", ".takeback~", "sub/git~1"]
    w.fsck()


def test_a_sandboxs_placeholders_are_no_change(w):
    w.prompt("work")
    w.write({".bashrc": "", ".claude/settings.json": ""})
    (w.root / ".codex").mkdir()
    for name in (".bashrc", ".claude/settings.json"):
        (w.root / name).chmod(0o444)
    assert w.json("log") == []


def test_the_store_never_captures_itself(w):
    w.env["TAKEBACK_HOME"] = str(w.root / "checkpoints")
    w.enter()
    w.turn("edit", {"a.txt": "a"})
    assert entries(w)["checkpoints"].why == "store"


def test_a_nested_repo_has_its_own_rules_and_belongs_to_the_outer_project(w):
    w.write({"lib/.gitignore": "*.tmp\n", "lib/a.tmp": "x", "lib/a.log": "x"})
    w.git("init", "-q", "lib")
    assert {path for path in covered(w) if path.startswith("lib")} == {"lib/.gitignore", "lib/a.log"}
    w.write({"lib/a.log": None})
    w.stop(cwd=str(w.root / "lib"))
    w.run(cwd=w.root / "lib")
    assert w.read("lib/a.log") == "x" and len(w.json("projects")) == 1


def test_a_submodules_files_come_back_and_its_git_file_is_left_alone(w):
    origin = World(w.base / "origin").root
    w.enter()
    w.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", origin, "lib")
    before = w.state(with_git=True)
    w.turn("break", {"lib/src": None})
    w.run()
    assert w.state(with_git=True) == before


def test_a_linked_worktree_is_its_own_project(w, monkeypatch):
    inner = w.root / ".claude/worktrees/one"
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(w.root))
    w.prompt("outer")
    w.write({"a.txt": "a"})
    w.git("worktree", "add", "-q", inner)
    w.stop(cwd=str(inner))
    w.prompt("inner", cwd=str(inner))
    wipe(inner / "src")
    w.stop(cwd=str(inner))
    assert w.json(cwd=inner)["label"] == "inner" and w.read("a.txt") == "a"
    assert w.json()["label"] == "outer" and (inner / "src/app.py").exists()


def test_a_dotfiles_repo_at_home_is_disregarded(plain):
    plain.git("init", "-q", cwd=plain.home)
    plain.root = plain.root.rename(plain.home / "shop")
    assert plain.json("save")["project"] == str(plain.root)
    assert "home folder" in plain.says("save", cwd=plain.home, code=1)


def test_hooks_do_nothing_in_a_folder_that_is_off(w):
    w.settings(f"off = ['{w.root.parent}']")
    w.turn("edit", {"a.txt": "a"})
    assert not w.project().store.exists() and "`off`" in w.says("status", code=1)


def test_a_big_plain_folder_is_announced_once_and_started_by_save(plain):
    plain.write({f"node_modules/{number}": "" for number in range(5001)})
    plain.write({f"many/{number}": "" for number in range(5001)})
    assert "takeback save" in plain.prompt("one")["systemMessage"]
    assert plain.prompt("two") == {} and not plain.project().store.exists()
    plain.write({"many": None})
    assert "An earlier turn was not covered" in plain.prompt("three")["systemMessage"]
    assert plain.project().store.tip().label == "three" and "too big" in plain.says(code=1)


def test_files_in_child_repositories_do_not_make_a_plain_folder_big(plain):
    plain.write({f"api/{number}": "" for number in range(5001)})
    plain.git("init", "-q", "api")
    plain.turn("tidy", {"api/7": None})
    assert plain.json()["files"][0]["path"] == "api/7"


def test_a_root_replaced_in_a_turn_keeps_its_history_and_outside_one_needs_a_decision(plain):
    w = plain
    w.write({".env": None})
    before = w.state()
    w.turn("start over", lambda: (wipe(w.root), w.write({"fresh.txt": "x"})))
    w.run()
    assert w.state() == before
    w.turn("edit", {"docs/guide.md": None})
    target = w.id_of("edit")
    wipe(w.root)
    w.write({"unrelated.txt": "x"})
    for command in ([], ["to", target]):
        assert "replaced" in [one["reason"] for one in w.json(*command, code=3)["decisions"]]
    assert list(w.state()) == ["unrelated.txt"]


@posix
def test_a_project_deleted_outside_a_turn_comes_back_even_from_inside_it(w):
    w.write({".env": None})
    after = w.turn("edit", {"a.txt": "a"})
    w.spawn(
        ["sh", "-c", 'rm -rf "$PWD" && exec takeback'],
        env={"PATH": os.pathsep.join([os.path.dirname(TAKEBACK), "/usr/bin:/bin"])},
    )
    assert w.state() == after


def test_history_follows_a_rename(w):
    before = w.state()
    w.turn("delete", {"src": None})
    w.root = w.root.rename(w.root.with_name("renamed"))
    assert len(w.json("log")) == 1
    w.turn("question", {})
    w.run(cwd=w.root / "docs")
    assert w.state() == before and [one["project"] for one in w.json("projects")] == [str(w.root)]


def test_save_names_what_it_could_not_take(w):
    w.settings('max_file_size = "100 B"')
    assert "over max_file_size: src/app.py and src/util.py" in w.says("save")


def test_an_agent_that_moves_to_another_repository_is_covered_in_both(w, monkeypatch):
    other = World(w.base / "other").root
    w.enter()
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(w.root))
    w.prompt("both", cwd=str(other))
    for root in (w.root, other):
        wipe(root / "src")
    w.stop(cwd=str(other))
    w.run()
    for root in (w.root, other):
        assert (root / "src/app.py").exists()


@pytest.mark.parametrize(
    ("rules", "sign"), [("", "pyvenv.cfg"), ("tools", "pyvenv.cfg"), ("tools", "CACHEDIR.TAG")]
)
def test_a_folder_that_is_no_longer_a_tools_is_protected(w, rules, sign):
    w.write({f"tools/{sign}": "", ".gitignore": rules})
    w.turn("first", {"a.txt": "a"})
    w.turn("start again", {f"tools/{sign}": None, "tools/mine.py": "mine", "a.txt": "b"})
    w.turn("tidy", {"tools": None})
    w.run()
    assert w.read("tools/mine.py") == "mine"
