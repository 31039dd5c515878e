"""What `forget` erases, and what it leaves."""

from pathlib import Path

import pytest

from takeback.shell.naming import names_path


@pytest.mark.parametrize(
    ("text", "path", "named"),
    [
        ("echo secret > id", "id", True),
        ("cat './keys/id'", "keys/id", True),
        ("cd keys && tee id", "keys/id", True),
        (r"type keys\id", "keys/id", True),
        ("cp x $DIR/id", "keys/id", True),
        ("make valid ids", "id", False),
        ("cat id.pub", "id", False),
        ("cat other/id", "keys/id", False),
        ({"id": "a key is no text"}, "id", False),
    ],
)
def test_a_command_names_a_path(text, path, named):
    assert names_path(text, path) == named


@pytest.mark.parametrize("name", ["id", "label", "tool", "undoable"])
def test_a_file_named_like_a_stored_field_blanks_only_its_own_commands(w, name):
    w.flags = ["--steps", "--guard"]
    w.prompt("work")
    w.step(f"echo hunter2 > {name}", {name: "hunter2"})
    w.step("touch a.txt", {"a.txt": ""})
    w.stop()
    w.run("undo", "--step", w.id_of(f"echo hunter2 > {name}"))
    w.run("redo")
    assert w.json("forget", name, "--yes")["audit_records"] == 1
    assert [step["label"] for step in w.json("log", "--steps")[0]["steps"]] == ["touch a.txt", "(forgotten)"]
    assert [call["label"] for call in w.json("audit")] == ["(forgotten)", "touch a.txt"]
    assert "hunter2" not in w.stored_bytes()


def test_forget_reaches_packs_private_copies_and_set_aside_stores(w):
    w.settings("keep_ignored = true")
    w.write({"keys/deep/id": "hunter2-value", "notes.txt": "worth keeping"})
    w.turn("in the old store", {"notes.txt": None})
    Path(w.project().store.repo, "refs/heads/main").write_text("")
    w.prompt("sets it aside")
    w.turn("one", {"keys/deep/id": "hunter2-value 2", "a.txt": "a"})
    w.run("prune")
    w.turn("two", {"b.txt": "b"})
    ids, before = [w.id_of("one"), w.id_of("two")], w.state()
    assert "--yes" in w.says("forget", "keys", code=3) and "hunter2" in w.stored_bytes()
    for path in ("keys", ".env"):
        w.run("forget", path, "--yes")
    w.turn("three", {"c.txt": "c"})
    stored = w.stored_bytes()
    assert "hunter2" not in stored and "local-only-value" not in stored and "worth keeping" in stored
    assert [w.id_of("one"), w.id_of("two")] == ids
    w.run("to", ids[1])
    assert w.state() == before
    w.fsck()
    w.run("forget", "keys", "--cover-again")
    assert "hunter2" in w.stored_bytes()


def test_forget_names_another_path_with_the_same_bytes(w):
    w.write({"secret.txt": "hunter2"})
    w.turn("copy", {"copy.txt": "hunter2"})
    assert w.json("forget", "secret.txt", "--yes")["also_at"] == ["copy.txt"]
