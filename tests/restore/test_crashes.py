"""A death or a full disk at every write, sync and rename, and many processes at once."""

import itertools
import json
import os
import subprocess
import sys
import time

import pytest
from faults import with_fault
from world import LINES, TAKEBACK, World, linux, posix, state, wipe

from takeback.browse.read import Reader
from takeback.model.events import Save
from takeback.project import settings
from takeback.recording.record import record
from takeback.store.sweep import Sweep
from takeback.upkeep import forget as forgetting
from takeback.upkeep import prune

pytestmark = posix


def without(tree, *names):
    return {path: entry for path, entry in tree.items() if path not in names}


OPERATIONS = {
    "save": lambda w: record(w.project(), Save(label="faulty")),
    "restore": lambda w: w.restore(),
    "prune": lambda w: prune.prune(w.project().store, prune.Limits(settings.Settings(), time.time(), keep=0)),
    "prune but for a name": lambda w: prune.prune(
        w.project().store, prune.Limits(settings.Settings(keep=0), time.time())
    ),
    "forget": lambda w: forgetting.forget(w.project(), "secret.txt"),
}


@pytest.mark.parametrize("fault", ["death", "full disk"])
@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.sweep
def test_a_fault_at_any_point_loses_nothing(tmp_path, name, fault):
    for number in itertools.count(1):
        w = World(tmp_path / str(number), git=False)
        w.write({"secret.txt": "hunter2-value", ".env": None, "swap": "a file"})
        (w.root / "link").symlink_to("src")
        good = w.turn("good", {"a.txt": "a"})
        if name == "prune but for a name":
            record(w.project(), Save(label="named"))
        kept = {w.project().store.tip().id: good}
        if name == "prune but for a name":
            w.turn("to be dropped", {"a.txt": "b"})
        bad = w.turn("bad", {"src/app.py": "x", "docs": None, "link": None, "swap": None, "swap/inner": "x"})
        newest = w.project().store.tip().id
        kept[newest] = bad
        if name == "save":
            w.write({"src/util.py": "mine"})
        before = w.state()
        if not with_fault(number, fault, lambda w=w: OPERATIONS[name](w)):
            break

        w.fsck()
        for path, entry in w.state().items():
            if ".takeback~" not in path and entry[0] != "folder":
                assert entry in (before.get(path), good.get(path) if name == "restore" else None), path
        reader = Reader(w.project())
        stored = reader.history.checkpoints()[1:]
        assert {one.id for one in stored} >= ({newest} if name == "prune" else kept.keys())
        for checkpoint in stored:
            copy = w.base / checkpoint.id
            assert reader.fork(checkpoint.id, str(copy)).failed == {}
            optional = ["secret.txt"] * (name == "forget")
            assert checkpoint.id not in kept or without(state(copy), *optional) == without(
                kept[checkpoint.id], *optional
            )

        if name != "restore" or not any(one.restore and one.restore.done for one in stored):
            OPERATIONS[name](w)  # the same command again finishes the job
        assert w.state() == (good if name == "restore" else before)
        if name == "restore":
            w.restore("redo")
            assert w.state() == bad
        if name == "forget":
            assert "hunter2-value" not in w.stored_bytes()
        if name == "prune":
            assert not list(w.home.rglob("projects/**/tmp_*"))
        wipe(w.base)
    assert number > 15


WORKER = """
import time
import sys, takeback
from takeback.project import settings
from takeback.recording.locate import open_project
from takeback.upkeep import prune
number, project = int(sys.argv[1]), takeback.Project()
for round in range(8):
    if number % 4 == 3:
        store = open_project(project.root).store
        assert not prune.prune(store, prune.Limits(settings.Settings(), time.time())).problem
    elif number % 4 == 2:
        with project.turn("scratch"):
            open(f"scratch{number}", "w").write(str(round))
        project.undo(f"scratch{number}", force=True)
    else:
        open(f"own{number}", "w").write(f"{number} {round}")
        print(project.save(), f"own{number}", f"{number} {round}", sep="|")
"""


def test_eight_processes_saving_undoing_and_pruning_lose_no_checkpoint(w):
    w.run("save")
    workers = [
        subprocess.Popen(
            [sys.executable, "-c", WORKER, str(n)], cwd=w.root, env=w.env, stdout=subprocess.PIPE, text=True
        )
        for n in range(8)
    ]
    saved = [line.split("|") for worker in workers for line in worker.communicate()[0].splitlines()]
    assert [worker.returncode for worker in workers] == [0] * 8 and len(saved) == 32
    reader = Reader(w.project())
    for checkpoint, path, content in saved:
        assert b"".join(reader.show(checkpoint, path)).decode() == content
    w.fsck()


def test_an_object_that_a_hook_needs_again_survives_the_clean_up_that_doomed_it(w, monkeypatch):
    many = {f"gen/{number}": f"content {number}" for number in range(60)}
    w.turn("generate", many)
    w.turn("delete", {"gen": None})
    real = Sweep.run
    monkeypatch.setattr(Sweep, "run", lambda *arguments: (w.turn("generate again", many), real(*arguments)))
    prune.prune(w.project().store, prune.Limits(settings.Settings(), time.time(), keep=0))
    w.fsck()
    assert w.run("show", w.id_of("generate again"), "gen/7").stdout == "content 7"


def killed_after_the_first_file(w, *verb, **request):
    def operation():
        real = os.replace

        def replace(source, target):
            real(source, target)
            if target.startswith(str(w.root)):
                os._exit(0)

        os.replace = replace
        w.restore(*verb, **request)

    assert with_fault(10**9, "death", operation)


def test_a_killed_to_is_finished_by_a_plain_takeback_which_keeps_edits_since(w):
    first = w.turn("first", {"a.txt": "a"})
    w.turn("second", {"src": None})
    w.turn("third", {"docs": None})
    killed_after_the_first_file(w, "to", target=w.id_of("first"))
    assert "unfinished" in w.says("status", code=1)
    w.turn("what happened?", {})
    assert "carrying on" in w.says()
    assert w.state() == first


def test_after_a_new_turn_the_killed_undo_is_not_resumed(w):
    before = w.state()
    w.turn("delete", {"src": None})
    killed_after_the_first_file(w)
    w.write({"mine.txt": "mine"})
    w.turn("newer", {"b.txt": "b"})
    assert [w.json()["label"] for _ in range(2)] == ["newer", "delete"]
    assert without(w.state(), "mine.txt") == before and w.read("mine.txt") == "mine"


def test_a_file_that_changes_after_planning_is_not_overwritten(w, monkeypatch):
    from takeback.restore.apply.restorer import Restorer

    w.turn("edit", {"src/app.py": "agent", "src/util.py": "agent", "docs/guide.md": None})
    (w.base / "outside").mkdir()
    real = Restorer.apply

    def apply(restorer):
        w.write({"src/app.py": "just now"})
        (w.root / "docs").rename(w.base / "moved")
        (w.root / "docs").symlink_to(w.base / "outside")
        real(restorer)

    monkeypatch.setattr(Restorer, "apply", apply)
    assert sorted(w.restore().failed) == ["docs/guide.md", "src/app.py"]
    assert (w.read("src/app.py"), w.read("src/util.py"), os.listdir(w.base / "outside")) == (
        "just now",
        LINES,
        [],
    )


def killed_hook(w, event, **fields):
    def operation():
        from takeback.store.repo import Store

        Store.append = lambda *_, **__: os._exit(0)
        w.hook(event, **fields)

    assert with_fault(10**9, "death", operation)


def test_undo_reports_a_failed_checkpoint_instead_of_reaching_past_it(w):
    w.run("init", "claude")
    w.turn("good", {"a.txt": "a"})
    killed_hook(w, "UserPromptSubmit", prompt="bad")
    assert "checkpoint failed" in w.says("status", code=1)
    w.write({"src": None})
    assert w.json(code=3)["decisions"][0]["reason"] == "gap"
    assert "This turn was not covered" in w.stop()["systemMessage"]
    assert w.json("status")["last_failure"]["cause"] == "it was cut short"
    gap = w.id_of("a turn whose checkpoint failed")
    assert f"takeback undo --turn {gap}" in w.says(code=3)
    w.run("undo", "--turn", gap)
    assert w.read("src/app.py") == LINES and w.read("a.txt") == "a"


def test_a_failed_end_hook_costs_nothing_unless_files_changed_after_it(w):
    w.prompt("work")
    w.write({"a.txt": "a"})
    killed_hook(w, "Stop")
    assert w.json("-n")["decisions"] == []
    w.write({"mine.txt": "mine"})
    assert w.json(code=3)["decisions"][0]["paths"] == ["mine.txt"]


def test_a_first_checkpoint_that_is_cut_short_keeps_its_progress(w, monkeypatch):
    from takeback.store.writer import Source

    w.write({f"gen/{number}": f"content {number}" for number in range(100)})
    w.run("log")  # meanwhile the files grow old enough for their stamps to be trusted
    killed_hook(w, "UserPromptSubmit", prompt="first")
    assert "that turn was not covered" in w.says(code=1)
    monkeypatch.setattr(Source, "__init__", lambda *_: pytest.fail("a file was read again"))
    assert "This turn was not covered" in w.stop()["systemMessage"]
    w.fsck()


def test_a_nearly_full_disk_is_reported_in_the_agents_window(w, monkeypatch):
    w.turn("good", {"a.txt": "a"})
    monkeypatch.setattr("takeback.system.host.disk_space", lambda _: (50_000_000, 10**11))
    w.write({"b.txt": "b"})
    assert "nearly full" in w.prompt("next")["systemMessage"]
    assert "No space left" in json.dumps(w.json("status", code=1)["problems"])


def test_a_restore_that_cannot_write_its_data_changes_nothing(w):
    import resource

    w.write({"big.bin": os.urandom(300_000)})
    after = w.turn("delete", {"big.bin": None, "docs/guide.md": "x"})
    assert "too large" in w.says(
        code=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000,) * 2)
    )
    assert w.state() == after


@linux
def test_prune_frees_space_on_a_disk_that_is_really_full(w):
    (w.base / "disk").mkdir()
    script = """
        mount -t tmpfs -o size=3m none ../../disk
        for n in 1 2 3; do $0 run -- sh -c 'head -c 400000 /dev/urandom > model.bin'; done
        cat /dev/zero > ../../disk/filler || $0 save 2>&1 || $0 prune --keep 0d
        $0 save
    """
    unshare = ["unshare", "-m" if os.geteuid() == 0 else "-rm"]
    if w.spawn([*unshare, "true"]).returncode:
        pytest.skip("`unshare -m` is not allowed here")
    done = w.spawn(
        [*unshare, "sh", "-ec", script, TAKEBACK], env={"TAKEBACK_HOME": str(w.base / "disk/store")}
    )
    assert done.returncode == 0 and "takeback prune" in done.stdout and "Saved" in done.stdout, done.stderr
