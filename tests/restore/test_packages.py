"""What checkpoints know of installed packages, and the commands that put them back."""

import json
import os
import sys

import pytest

from takeback.basics.record import replace
from takeback.cli import packages as cli
from takeback.model.packages import PackageChange as Change
from takeback.model.packages import Reinstall, net
from takeback.recording.working_copy import WorkingCopy
from takeback.restore.packages import reinstalls
from takeback.snapshot import packages
from takeback.store.writer import Preview
from takeback.wording.packages import command_of, did
from takeback.wording.place import Place

SITE = ".venv/lib/python3.11/site-packages"
VENV = {".venv/pyvenv.cfg": "", f"{SITE}/requests-2.31.0.dist-info/METADATA": ""}
UPGRADE = {f"{SITE}/requests-2.31.0.dist-info": None, f"{SITE}/requests-2.32.3.dist-info/METADATA": ""}
UPGRADED = Change(".venv", "requests", "2.31.0", "2.32.3")
PAD = Change("node_modules", "pad", "1.0.0", "2.0.0")
NPM_FLAGS = "--prefix=. --no-save --no-package-lock"
posix = pytest.mark.skipif(os.name == "nt", reason="needs links, or bin/python")


def module(folder, version, name=None):
    name = name or folder.rpartition("node_modules/")[2]
    return {f"{folder}/package.json": json.dumps({"name": name, "version": version})}


def toml_lock(**versions):
    return "".join(f'[[package]]\nname = "{name}"\nversion = "{one}"\n' for name, one in versions.items())


def history(w):
    store = w.project().store
    return list(store.walk(store.tip()))[::-1]


def between(w, before, after):
    project = w.project()
    return WorkingCopy(project, Preview(project.store), None).package_changes(before, after)


def changed_by(w, change):
    w.turn("install", change)
    return between(w, *history(w)[-2:])


def commands(w, changes, restored=()):
    found = reinstalls(w.project(), changes, lambda path: path in restored)
    return [command_of(one, "").replace("Scripts/python.exe", "bin/python") for one in found]


@pytest.mark.parametrize("site", [SITE, ".venv/Lib/site-packages", ".venv/lib64/pypy3.10/site-packages"])
def test_python_packages_are_listed(w, site):
    w.write({".venv/pyvenv.cfg": "", f"{site}/Ruamel.Yaml-0.17-py3.11.egg-info": ""})
    new = {f"{site}/ruamel_yaml-0.18.dist-info/METADATA": "", f"{site}/~ix-1.0.dist-info/METADATA": ""}
    assert changed_by(w, {f"{site}/Ruamel.Yaml-0.17-py3.11.egg-info": None, **new}) == [
        Change(".venv", "ruamel-yaml", "0.17", "0.18")
    ]


def test_conda_lists_its_own_packages_once(w):
    w.write({".gitignore": ".conda/\n", ".conda/conda-meta/history": ""})
    site = ".conda/lib/python3.11/site-packages"
    new = {".conda/conda-meta/py-yaml-6.0-h1_0.json": "", f"{site}/yaml-6.0.dist-info/INSTALLER": "conda"}
    found = changed_by(w, {**new, f"{site}/six-1.0.dist-info/INSTALLER": "pip"})
    assert found == [Change(".conda", "py-yaml", "", "6.0", "conda"), Change(".conda", "six", "", "1.0")]


def test_nested_and_scoped_modules_are_listed(w):
    w.write(module("web/node_modules/@types/node", "1.0.0") | {"web/node_modules/odd/package.json": "[]"})
    found = changed_by(w, module("web/node_modules/@types/pad", "2.0.0"))
    assert found == [Change("web/node_modules", "@types/pad", "", "2.0.0")]


@posix
def test_pnpms_links_have_versions_and_a_workspaces_do_not(w):
    w.write(module("node_modules/.pnpm/pad@1.0.0/node_modules/pad", "1.0.0") | module("lib", "1.0.0"))
    (w.root / "node_modules/lib").symlink_to("../lib")

    def install():
        w.write(module("lib", "2.0.0"))
        (w.root / "node_modules/pad").symlink_to(".pnpm/pad@1.0.0/node_modules/pad")

    assert changed_by(w, install) == [Change("node_modules", "pad", "", "1.0.0")]


def test_an_environment_comes_and_goes_whole(w):
    assert changed_by(w, VENV) == [Change(".venv", "requests", "", "2.31.0")]
    found = changed_by(w, {".venv": None})
    assert found == [Change(".venv", "requests", "2.31.0", "")]
    make, install = commands(w, found)
    assert make.endswith(" -m venv .venv") and "requests==2.31.0" in install


def test_unknown_is_not_empty(w):
    w.turn("make it", VENV)
    before, after = history(w)
    assert between(w, replace(before, parts={"files": before.parts["files"]}), after) == []
    w.settings('skip = [".venv"]')
    w.run("save")
    assert history(w)[-1].parts["packages"] != after.parts["packages"]
    assert between(w, after, history(w)[-1]) == []


def test_a_hook_lists_only_what_has_changed_and_an_edit_nothing(w, monkeypatch):
    w.flags, listed, read = ["--steps"], [], packages.Listing.read
    w.write(VENV | module("node_modules/pad", "1.0.0") | {"node_modules/.yarn-integrity": ""})
    monkeypatch.setattr(packages, "is_racy", lambda *_: False)
    w.prompt("work")
    monkeypatch.setattr(packages.Listing, "read", lambda self: listed.append(1) or read(self))
    w.step("make", {"a.txt": ""})
    w.edit_call({"b.txt": ""}, module("node_modules/pad", "2.0.0") | {"node_modules/.yarn-integrity": "new"})
    assert not listed and len({one.parts["packages"] for one in history(w)}) == 1
    w.stop()
    assert len(listed) == 1 and between(w, *history(w)[-2:]) == [PAD]


def test_the_lists_outlive_clean_up_and_go_when_forgotten(w):
    w.write(VENV)
    w.turn("upgrade", UPGRADE)
    w.run("forget", "docs", "--yes")
    w.run("prune")
    w.fsck()
    assert between(w, *history(w)[:2]) == [UPGRADED]
    w.run("forget", ".venv", "--yes")
    assert changed_by(w, {"a.txt": ""}) == []
    w.fsck()
    assert "2.32.3" not in w.stored_bytes()


def test_what_came_from_no_registry_is_not_asked_of_one(w):
    editable = {"url": "file:///src/mine", "dir_info": {"editable": True}}
    w.write(VENV | {f"{SITE}/mine-1.0.dist-info/direct_url.json": json.dumps(editable)})
    w.write({f"{SITE}/ours-1.0.dist-info/direct_url.json": '{"url": "https://example.com/?hunter2"}'})
    w.write(module("node_modules/alias", "1.0.0", "pad") | module("node_modules/fork", "1.0.0"))
    record = {"packages": {"node_modules/fork": {"resolved": "git+ssh://example.com/fork"}}}
    w.write({"node_modules/.package-lock.json": json.dumps(record)})
    gone = [f"{SITE}/mine-1.0.dist-info", f"{SITE}/ours-1.0.dist-info", "node_modules"]
    assert commands(w, changed_by(w, dict.fromkeys(gone))) == [
        ".venv/bin/python -m pip install -e file:///src/mine --no-deps",
        "",
        f"npm install {NPM_FLAGS} alias@npm:pad@1.0.0",
        "",
    ]
    assert "hunter2" not in w.stored_bytes()


@pytest.mark.parametrize("folder", [".venv", "node_modules"])
@pytest.mark.parametrize("text", ["--global", "a b", "a;b", "../a", "a\n", "%a%", "1.0.0+a.zip/", "\x1b[2J"])
def test_odd_names_and_versions_reach_no_command(w, folder, text):
    w.write(VENV | {"node_modules/a": ""})
    changes = [
        Change(folder, text, "1.0.0", ""),
        Change(folder, "a", text, ""),
        Change(folder, text, "", "1"),
    ]
    found = reinstalls(w.project(), changes, lambda _: False)
    assert not [word for one in found for word in one.command if text in word]
    assert all(did([one]).isprintable() for one in changes)


@pytest.mark.parametrize(
    ("files", "restored", "command"),
    [
        ({}, [], ".venv/bin/python -m pip install requests==2.31.0 --no-deps"),
        ({".venv/pyvenv.cfg": "home = x\nuv = 0.9"}, [], "uv pip install --python .venv/bin/python requests"),
        ({"uv.lock": toml_lock(requests="2.32.3")}, ["uv.lock"], "uv sync --frozen"),
        ({"uv.lock": toml_lock(requests="2.31.0")}, [], "uv sync --frozen"),
        ({"uv.lock": toml_lock(requests="2.32.3")}, [], "uv pip install"),
        ({"uv.lock": toml_lock(requests="2.31.0"), f"{SITE}/ipdb-1.dist-info/a": ""}, [], "uv pip install"),
        (
            {"uv.lock": toml_lock(requests="2.31.0"), "pyproject.toml": "[project.optional-dependencies]"},
            [],
            "uv pip",
        ),
        ({"poetry.lock": toml_lock(Requests="2.31.0")}, [], "poetry install --sync"),
    ],
)
def test_python_syncs_only_where_that_reverses_it_and_no_more(w, files, restored, command):
    w.write(VENV | files)
    (found,) = commands(w, [UPGRADED], restored)
    assert found.startswith(command)


@pytest.mark.parametrize(
    ("lock", "text", "sync", "otherwise"),
    [
        (
            "package-lock.json",
            '"node_modules/pad": {\n "version": "%s"',
            "npm ci",
            f"npm install {NPM_FLAGS} pad@1.0.0",
        ),
        ("pnpm-lock.yaml", "packages:\n  pad@%s:\n", "pnpm install --frozen-lockfile", ""),
        ("yarn.lock", 'pad@*:\n  version "%s"\n', "yarn install --frozen-lockfile", ""),
    ],
)
def test_node_syncs_from_a_lock_file_of_the_old_state(w, lock, text, sync, otherwise):
    w.write({lock: text % "1.0.0"})
    assert commands(w, [PAD]) == [sync]
    w.write({lock: text % "2.0.0", "package.json": '{"workspaces": ["web"]}'})
    assert commands(w, [PAD]) == [otherwise]
    assert commands(w, [PAD, replace(PAD, folder="web/node_modules")], [lock]) == [sync]


def test_what_was_added_is_uninstalled_by_name_but_never_pip(w):
    w.write(VENV | module("node_modules/pad", "2.0.0"))
    added = [Change(folder, name, "", "1") for folder in (".venv", "node_modules") for name in ("a", "pip")]
    assert commands(w, [*added, PAD]) == [
        ".venv/bin/python -m pip uninstall --yes a",
        f"npm uninstall {NPM_FLAGS} a pip",
        f"npm install {NPM_FLAGS} pad@1.0.0",
    ]


def test_changes_are_netted_and_worded():
    added = [Change(".venv", name, "", "1") for name in "abcd"]
    later = [Change(".venv", "d", "1", ""), Change(".venv", "requests", "2.32.3", "2.100")]
    assert (
        did(net([UPGRADED, *added, *later])) == "upgraded requests from 2.31.0 to 2.100 and installed 3 more"
    )
    assert did([Change(".venv", "a", "2", "1"), Change(".venv", "b", "1", "")]) == (
        "downgraded a from 2 to 1 and removed b 1"
    )


def test_a_command_works_from_the_readers_folder(w):
    one = Reinstall("my web", ("npm", "ci"), ())
    assert command_of(one, "my web") == "npm ci"
    assert command_of(one, str(w.root / "src"), str(w.root)) == "(cd '../my web' && npm ci)"


@pytest.mark.parametrize(
    ("run_all", "answer", "applied", "runs"),
    [
        (True, None, True, True),
        (False, True, True, True),
        (False, False, True, False),
        (False, None, True, False),
        (True, True, False, False),
    ],
)
def test_it_runs_only_when_agreed_and_never_in_a_preview(w, monkeypatch, run_all, answer, applied, runs):
    monkeypatch.setattr(cli.terminal, "confirm", lambda _: answer)
    one = Reinstall("src", (sys.executable, "-c", "open('ran', 'w')"), ())
    (found,) = cli.offer(w.project(), [one], Place(), run_all, answer is not None, False, applied)
    assert found["result"] == ("done" if runs else "offered") and (w.root / "src/ran").exists() == runs


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        (("no-such-program",), "no-such-program was not found"),
        ((sys.executable, "-c", "raise SystemExit(7)"), "it exited with 7"),
        ((sys.executable, "-c", ""), "did not bring back requests 2.31.0"),
    ],
)
def test_a_failure_is_told(w, capfd, command, problem):
    (found,) = cli.offer(
        w.project(), [Reinstall("", command, (UPGRADED,))], Place(), True, False, False, True
    )
    assert found["result"] == "failed" and problem in capfd.readouterr().out
