"""The store: its objects, damage and permissions."""

import json
import os
import random
from pathlib import Path

import pygit2
import pytest
from world import LINES, REPO, linux, posix, state, wipe

from takeback.basics import fastjson
from takeback.basics.record import replace
from takeback.model.records import next_id
from takeback.store import objects, packs
from takeback.system import host


def test_our_objects_and_packs_are_gits(w):
    w.run("save")
    store, pack = w.project().store, packs.PackWriter()
    contents = [random.Random(size).randbytes(size) for size in (0, 1, 15, 16, 2047, 2048, 3_000_000)]
    for data in contents:
        (oid,) = objects.write_loose(store.objects, [(b"blob", len(data), [data[:7], data[7:]])])
        assert oid == pygit2.hash(data).raw and store.read(oid) == data
        pack.add(b"blob", objects.object_id(b"blob", data + b"!"), data + b"!")
    pack.publish(store.objects)
    reader, repository = packs.QuickReader(store.objects), pygit2.Repository(store.repo)
    assert all(reader.read(pygit2.hash(data + b"!").raw) == data + b"!" for data in contents)
    assert all(repository[pygit2.hash(one)].data == one for data in contents for one in (data, data + b"!"))
    w.git("verify-pack", *(name + ".idx" for name in packs.pack_names(store.objects)))
    w.fsck()


def test_the_quick_json_is_json():
    value = {"a\0\udce9é😀": [1, -2.5, 1e30, None, True, {"": '"\\\n'}]}
    assert json.loads(fastjson.dumps(value)) == fastjson.loads(json.dumps(value).encode()) == value
    for bad in (b"", b"{", b"[1] 2", b'"\\x"', b"[" * 100_000):
        with pytest.raises(ValueError):
            fastjson.loads(bad)


def test_big_files_are_streamed_and_stay_loose(w):
    w.write({"random.bin": random.Random(0).randbytes(9_000_000), "zeros.bin": bytes(9_000_000)})
    before = w.state()
    w.turn("delete", {"random.bin": None, "zeros.bin": None})
    w.run("prune")
    store = w.project().store
    assert max(map(len, store.chunks(objects.object_id(b"blob", bytes(9_000_000))))) <= objects.CHUNK
    w.run()
    assert w.state() == before


@pytest.mark.parametrize(
    "config",
    [
        "[core]\nattributesFile = ~/attributes\nautocrlf = true\n[diff]\nnoprefix = true\n",
        "[core]\nabbrev = 20\n",
        "[no config at all",
    ],
)
def test_the_users_git_setup_does_not_leak_in(w, config):
    w.turn("edit", lambda: w.edit("src/app.py", 3, "AGENT"))
    patch = w.run("diff").stdout
    (w.home / "attributes").write_text("* merge=union -diff text eol=crlf\n")
    (w.home / ".gitconfig").write_text(config)
    (w.base / "empty.pem").write_text("")
    env = {"GIT_DIR": str(w.base / "elsewhere"), "SSL_CERT_FILE": str(w.base / "empty.pem")}
    assert w.run("diff", env=env).stdout == patch and "--- a/src/app.py\n" in patch
    w.edit("src/app.py", 3, "MINE")
    w.run(code=3, env=env)


@pytest.mark.parametrize("upkeep", [["prune"], ["forget", "docs", "--yes"]])
def test_upkeep_keeps_whatever_else_a_checkpoints_tree_holds(w, upkeep):
    w.turn("work", {"src": None})
    store = w.project().store
    (blob,) = store.write_loose([(b"blob", b"third")])
    tip = store.tip()
    store.append(replace(tip, id=next_id(tip.id), parent=tip.commit), [(b"100644", b"third", blob)])
    w.run(*upkeep)
    w.fsck()
    assert w.git("--git-dir", store.repo, "show", "main:third") == "third"


def test_caches_can_be_deleted_or_garbled_and_git_gc_does_no_harm(w):
    before = w.state()
    w.turn("one", {"src": None})
    store = w.project().store
    w.git("--git-dir", store.repo, "gc", "-q")
    for path in Path(store.cache).iterdir():
        path.write_bytes(path.read_bytes()[:-9] + bytes(9))
    w.turn("two", {"docs": None})
    wipe(store.cache)
    w.run()
    w.run()
    assert w.state() == before and not store.set_aside_stores()


def halve(path):
    os.chmod(path, 0o600)
    os.truncate(path, os.path.getsize(path) // 2)


def garble(path):
    os.chmod(path, 0o600)
    data = Path(path).read_bytes()
    Path(path).write_bytes(data[:12] + bytes(byte ^ 4 for byte in data[12:-20]) + data[-20:])


DAMAGE = {
    "empty ref": lambda store: Path(store.repo, "refs/heads/main").write_text(""),
    "no ref": lambda store: Path(store.repo, "refs/heads/main").unlink(),
    "no config": lambda store: Path(store.repo, "config").unlink(),
    "no objects": lambda store: wipe(store.objects),
    "cut commit": lambda store: halve(objects.loose_path(store.objects, store.tip_id())),
    "cut pack": lambda store: halve(packs.pack_names(store.objects)[0] + ".pack"),
    "flipped bits": lambda store: garble(packs.pack_names(store.objects)[0] + ".pack"),
    "no pack": lambda store: host.remove(packs.pack_names(store.objects)[0] + ".idx"),
}


@pytest.mark.parametrize("undo_first", [True, False])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_store_is_set_aside_and_protection_resumes(plain, damage, undo_first):
    w = plain
    after = w.turn("edit", {"src/app.py": "new"})
    store = w.project().store
    DAMAGE[damage](store)
    assert "damaged" in w.says("status", "--check", code=1)
    if undo_first:
        assert "damaged" in w.says(code=1) and w.state() == after
    assert "set aside" in w.prompt("next")["systemMessage"]
    w.write({"src": None, "docs": None})
    w.stop()
    w.run()
    assert w.state() == after and len(store.set_aside_stores()) == 1
    w.fsck()


def test_one_corrupt_blob_stops_only_restores_that_need_it(w):
    w.turn("first", {"a.txt": "version one", "b.txt": "b"})
    after = w.turn("second", {"a.txt": None, "b.txt": None})
    halve(objects.loose_path(w.project().store.objects, objects.object_id(b"blob", b"version one")))
    assert w.run("show", w.id_of("first"), "a.txt", code=1).stdout == ""
    w.run(code=1)
    assert w.state() == after
    w.run("b.txt")
    assert "set aside" in w.says("prune", code=4) and w.read("b.txt") == "b"


def test_present_bytes_whose_copy_is_corrupt_are_not_overwritten(w):
    after = w.turn("edit", {"src/app.py": "only here"})
    w.run("save")  # from here on the cache vouches for that file
    w.run("save")
    halve(objects.loose_path(w.project().store.objects, objects.object_id(b"blob", b"only here")))
    w.run(code=1)
    assert w.state() == after


@linux
def test_an_unreadable_file_or_folder_costs_only_itself(w):
    w.write({"locked.txt": "x", "closed/a": "x"})
    (w.root / "locked.txt").chmod(0)
    (w.root / "closed").chmod(0)
    w.run("run", "--", "rm", "-r", "src", unprivileged=True)
    assert w.json("status", code=None, unprivileged=True)["skipped"]["unreadable"] == ["closed", "locked.txt"]
    w.run(unprivileged=True)
    assert w.read("src/app.py") == LINES
    (w.root / "closed").chmod(0o755)
    assert w.run("show", w.json("save", unprivileged=True)["id"], "closed/a").stdout == "x"


@linux
@pytest.mark.parametrize("way", ["unblock", "give up"])
def test_a_read_only_folder_blocks_only_its_files(w, way):
    first = w.turn("first", {"a.txt": "a"})
    w.turn("second", {"src/app.py": "x", "docs/guide.md": "x"})
    (w.root / "docs").chmod(0o555)
    said = w.says(code=4, unprivileged=True)
    assert "NOT RESTORED  docs/guide.md: permission denied" in said and "takeback --force" in said
    assert w.read("src/app.py") == LINES and w.read("docs/guide.md") == "x"
    w.run(code=1, unprivileged=True)
    if way == "unblock":
        (w.root / "docs").chmod(0o755)
        w.run(unprivileged=True)
        assert w.state() == first
    else:
        w.run("--force", code=4, unprivileged=True)
    assert w.json(unprivileged=True)["label"] == "first"


@linux
def test_read_only_folders_that_the_turn_made_or_deleted_are_no_obstacle(w):
    w.write({"frozen/a": "a"})
    (w.root / "frozen").chmod(0o555)
    before = w.state()
    w.run(
        "run",
        "--",
        "sh",
        "-c",
        "chmod u+w frozen; rm -r frozen; mkdir m; echo x > m/x; echo x > src/app.py; chmod 500 m src .",
    )
    w.run(unprivileged=True)
    assert w.state() == before and w.root.stat().st_mode & 0o777 == 0o755


@linux
def test_reading_works_on_a_read_only_store_and_writes_nothing(w):
    w.turn("edit", lambda: w.edit("src/app.py", 3, "AGENT"))
    w.edit("src/app.py", 30, "MINE")
    after, turn = w.state(), w.id_of("edit")
    w.spawn(["chmod", "-R", "a-w", w.home])
    stored = state(w.home)
    for unprivileged in (True, False):
        for command in (
            ["log"],
            ["diff"],
            ["diff", turn],
            ["show", turn, "src/app.py"],
            ["-n"],
            ["to", turn, "-n"],
            ["prune", "-n"],
            ["forget", "src", "-n"],
            ["init", "claude", "-n"],
        ):
            assert w.run(*command, unprivileged=unprivileged).stdout
        assert "Checkpoints" in w.says("status", "--check", code=1, unprivileged=unprivileged)
    assert "require_escalated" in w.says(code=1, unprivileged=True, env={"CODEX_SESSION_ID": "one"})
    assert w.state() == after and state(w.home) == stored


def test_a_file_with_no_copy_in_the_way_survives_force(w):
    w.settings('max_file_size = "1 kB"\nrescue = false')
    w.turn("grow", {"docs/guide.md": "x" * 2000, "a.txt": "a"})
    assert w.json(code=3)["decisions"][0]["reason"] == "in-the-way"
    w.run("--force", code=4)
    assert w.read("docs/guide.md") == "x" * 2000 and w.read("a.txt") is None
    w.write({"docs/guide.md": None})
    w.run("docs/guide.md", "--force")
    assert w.read("docs/guide.md") == "guide\n"


def test_force_passes_over_a_turn_that_only_deleted_ignored_files(w):
    w.settings("rescue = false")
    for name in "ab":
        w.turn(name, {name: name})
    w.turn("clean", {".env": None})
    assert w.json(code=3)["decisions"][0]["reason"] == "no-copy"
    assert [w.json("--force")["label"], w.json()["label"]] == ["b", "a"]


def test_a_store_from_a_newer_format_is_refused_and_left_alone(w):
    w.turn("edit", {"a": "a"})
    store = w.project().store
    w.git("--git-dir", store.repo, "config", "takeback.format", "4")
    stored = state(store.repo)
    for command in ([], ["log"], ["save"], ["prune"], ["forget", "a", "--yes"]):
        assert "Upgrade takeback" in w.says(*command, code=None)
    assert "newer takeback" in w.prompt("next")["systemMessage"] and state(store.repo) == stored


@posix
@pytest.mark.long
def test_an_upgrade_of_django_as_one_turn_is_undone_exactly(w, scratch_home):
    import sys
    import zipfile

    wheels = REPO / ".pytest_cache" / "wheels"
    for version in ("5.1", "5.2"):
        if not list(wheels.glob(f"*-{version}-*.whl")):
            network = {
                name: value
                for name, value in scratch_home.items()
                if name.upper().startswith(("PIP_", "SSL_")) or name.upper().endswith("_PROXY")
            }
            if w.spawn(
                [
                    sys.executable,
                    "-m",
                    "pip",
                    "download",
                    "--no-deps",
                    "--retries=0",
                    "-d",
                    wheels,
                    f"django=={version}",
                ],
                env=network,
            ).returncode:
                pytest.skip("needs pip and PyPI, to download Django")

    def install(version):
        w.write({name: None for name in os.listdir(w.root) if name.lower().startswith("django")})
        with zipfile.ZipFile(next(wheels.glob(f"*-{version}-*.whl"))) as wheel:
            wheel.extractall(w.root)

    install("5.1")
    before = w.state(with_git=True)
    assert len(before) > 6000 and w.turn("upgrade", lambda: install("5.2")) != before
    w.run()
    assert w.state(with_git=True) == before
    w.fsck()
