"""resume, where it cannot work. tests/test_clients.py has the real clients do it."""

import json
import os

import pytest
from test_timeline_views import drive
from world import posix

pytestmark = posix


@pytest.fixture
def chat(w):
    """One turn, with a transcript and a client that refuses."""
    w.write({"../bin/claude": "#!/bin/sh\necho 'No conversation found' >&2; exit 1\n"})
    (w.root / "../bin/claude").chmod(0o755)
    w.env["PATH"] = f"{w.root.parent / 'bin'}{os.pathsep}{w.env['PATH']}"
    w.enter()
    row = {"promptId": "p1", "parentUuid": "earlier", "cwd": str(w.root)}
    w.write({"../chat.jsonl": f"not json p1\n{json.dumps(row)}\n"})
    w.prompt("work", prompt_id="p1", transcript_path=str(w.root.parent / "chat.jsonl"))
    w.write({"a.txt": "a", "b.txt": "b"})
    w.stop()
    return w


def test_a_client_that_refuses_is_quoted(chat):
    assert "No turn has been taken back" in chat.says("resume", code=1)
    assert "still have changes" in chat.says("resume", "-n", chat.id_of("work"))
    assert "resume" not in chat.says("a.txt") and "takeback resume" in chat.says().splitlines()[-1]
    assert "No conversation found" in chat.says("resume", code=1)


def test_after_to_it_is_the_oldest_turn_that_went(chat):
    chat.turn("later", {"c.txt": "c"})
    chat.run("to", chat.id_of("work") + "^")
    said = chat.says("resume", "-n")
    assert 'before "work"' in said and "lacks 1 later turn" in said


@pytest.mark.parametrize("case", ["another agent", "an old turn", "no transcript", "no program"])
def test_where_it_cannot_work_undo_does_not_offer_it(chat, case):
    if case == "another agent":
        chat.run("run", "--", "touch", "c.txt")
    elif case == "an old turn":
        chat.turn("no id", {"c.txt": "c"})
    elif case == "no transcript":
        chat.write({"../chat.jsonl": None})
    else:
        chat.env["PATH"] = ""
    assert "resume" not in chat.says()
    assert "Nothing was changed" in chat.says("resume", code=1)


def test_the_picker_hands_a_turn_over(chat):
    async def script(app, press):
        await press("c")
        assert app.return_value == chat.id_of("work")

    drive(chat, script)
