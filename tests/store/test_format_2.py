"""A store of the release that wrote format 2, with its rescue copies and private copies.

Never rebuild the archive: it stands for what users have. `expected.json` in it has a digest of each file
before each turn.
"""

import hashlib
import json
import shutil
import tarfile
import time

import pytest
from world import DATA, posix, wipe

from takeback.upkeep import forget as forgetting

pytestmark = posix
MADE_AT = 1_798_702_975


@pytest.fixture
def old(plain, monkeypatch):
    """An hour after it was made."""
    w, real, offset = plain, time.time, time.time() - MADE_AT - 3600
    monkeypatch.setattr(time, "time", lambda: real() - offset)
    monkeypatch.setattr("takeback.system.process.start_detached", lambda _: None)
    with tarfile.open(DATA / "format-2.tar.gz") as archive:
        archive.extractall(w.base, filter="fully_trusted")
    shutil.copytree(w.base / "store", w.project().store.folder)
    wipe(w.root)
    (w.base / "project").rename(w.root)
    w.git("init", "-q", "-b", "main")
    w.settings('keep_ignored = true\nmax_file_size = "1 MB"\n')
    return w


def is_as_before(w, turn):
    files = [path for path in w.root.rglob("*") if path.is_file() and ".git" not in path.parts]
    now = {path.relative_to(w.root).as_posix(): hashlib.sha1(path.read_bytes()).hexdigest() for path in files}
    return now == json.loads((w.base / "expected.json").read_text())[turn]


@pytest.mark.parametrize("used_since", [False, True])
def test_its_copies_of_both_kinds_come_back(old, used_since):
    if used_since:
        old.turn("a question", {})
        old.wait_for_the_worker()
    for turn in ("overwrite", "by name", "by a script"):
        outcome = old.restore(force=True)
        assert outcome.record.label == turn and not outcome.is_partial and is_as_before(old, turn)
    assert (old.root / "data/link").is_symlink()
    assert old.git("--git-dir", old.project().store.repo, "config", "takeback.format").strip() == "3"
    old.fsck()


def test_its_undo_can_be_reversed(old):
    old.restore("redo", force=True)
    assert is_as_before(old, "redone")


def test_forget_erases_both_kinds(old):
    assert "TOKEN=first" in old.stored_bytes()
    forgetting.forget(old.project(), ".env")
    assert "TOKEN=" not in old.stored_bytes() and "rows" in old.stored_bytes()
