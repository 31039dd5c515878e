"""The hook's bundle of compiled code can be neither stale nor in the way."""

import json
import shutil
import sys

import pytest
from world import REPO


@pytest.fixture
def hook(w):
    """Runs a prompt's hook from a copy of the package, and returns what that printed."""
    shutil.copytree(REPO / "takeback", w.base / "lib/takeback", ignore=shutil.ignore_patterns("__pycache__"))
    code = (
        f"import sys; sys.path.insert(0, {str(w.base / 'lib')!r}); from takeback.__main__ import main; main()"
    )

    def run():
        payload = json.dumps(w.payload("UserPromptSubmit", prompt="work"))
        return w.spawn([sys.executable, "-I", "-c", code, "hook", "claude"], input=payload).stdout

    assert run() == ""
    return run


def test_it_is_used_until_a_source_changes(w, hook):
    package = w.base / "lib/takeback"
    shutil.rmtree(package / "agents/__pycache__")
    assert hook() == "" and not (package / "agents/__pycache__").exists()
    source = package / "agents/clients/claude.py"
    source.write_text(source.read_text().replace('nothing = ""', 'nothing = "upgraded"'))
    assert [hook(), hook()] == ["upgraded\n"] * 2


def test_a_damaged_one_is_made_again(w, hook):
    (bundle,) = (w.base / "lib/takeback/__pycache__").glob("*.bundle")
    bundle.write_bytes(bundle.read_bytes()[:5000])
    assert hook() == "" and bundle.stat().st_size > 5000
    assert not list((w.home / ".takeback").glob("*.log"))
