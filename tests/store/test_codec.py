"""A checkpoint as a commit, and back."""

import json

import pytest

from takeback.basics.record import fields_of, replace
from takeback.model import records as r
from takeback.store import codec

COMMIT, TREE, PARENT = b"c" * 20, b"t" * 20, b"p" * 20
BARE = r.Checkpoint("0badcafe", "end", parts={"files": "f" * 40}, commit=COMMIT, tree=TREE)


def there_and_back(checkpoint):
    return codec.from_commit(COMMIT, codec.to_commit(checkpoint, TREE))


def test_nested_records_come_back_as_records():
    request = r.Request("undo", ("a\udce9",), (r.Hunk("a", "b" * 40, (0, 1), (0, 2)),), step="")
    full = replace(
        BARE,
        label="two\n\nparagraphs\0",
        parent=PARENT,
        git=r.GitState("main"),
        steps=False,
        timing=r.Timing({"a": "0badf00d"}, {"turn": ("b",)}, early=("c",)),
        call=r.CallRecord("1", paths=("a",), arguments={"sessions": [1], "git": "not a record"}),
        gaps=(r.Gap("prompt", "claude", 1.5, "full"),),
        sessions={"call": r.Session(open=True, notices=(r.Notice("k", "to", ("a",), 1),))},
        restore=r.RestoreRecord("k", request=request, spared={"s": ("a",)}, moves={"b": "a"}),
    )
    assert there_and_back(full) == full


def test_defaults_are_not_stored():
    raw = codec.to_commit(replace(BARE, label="", watched=False), TREE)
    assert json.loads(raw.splitlines()[-1]) == {"id": "0badcafe", "kind": "end", "parts": BARE.parts}


def test_unknown_fields_are_ignored():
    raw = codec.to_commit(BARE, TREE).replace(b'"id"', b'"later":{"a":1},"id"')
    assert b"later" in raw and codec.from_commit(COMMIT, raw) == BARE


@pytest.mark.parametrize("message", [b"words", b"[]", b"{}", b'{"id":"1","parts":{}}', b'{"parts":7}'])
def test_any_other_commit_is_refused(message):
    with pytest.raises(ValueError):
        codec.from_commit(COMMIT, b"tree %s\n\nsubject\n\n%s\n" % (b"a" * 40, message))


def test_a_record_is_frozen_and_knows_its_fields():
    with pytest.raises(AttributeError):
        BARE.label = "changed"
    for wrong in ({"lable": ""}, {}):
        with pytest.raises(TypeError):
            r.CallRecord(**wrong)
    assert fields_of(r.GitState("main")) == {"branch": "main", "head": "", "inode": "", "branches": ""}
