"""An export names what ran, and holds the arguments only when it is told to."""

import json

from world import posix

pytestmark = posix
COMMANDS = {
    "echo STRIPE=qq1 >> .env": "Bash: echo",
    "cat > .env <<EOF\nqq2 x\nEOF": "Bash: cat",
    "DSN='qq3 qq4' B=qq5 ./tools/deploy.sh qq6": "Bash: deploy.sh",
    "API_KEY=qq7 git push https://example.invalid/qq8": "Bash: git",
    "cd src && pytest -k qq9": "Bash: pytest",
    "TOKEN=$(echo qq10 | rev) make": "Bash",
    "PASSWORD=one\\ qq11 make": "Bash",
    "DSN=one\\ qq12 make": "Bash",
    "X=qq13; $X": "Bash",
    "DSN='" + "qq14 " * 100 + "' make": "Bash",
}


def exported(w, *flags):
    """The turns, and the text of both kinds of export."""
    for name in ("out.json", "out.html"):
        w.run("export", w.base / name, *flags)
    data = w.read(w.base / "out.json")
    return json.loads(data)["turns"], data + w.read(w.base / "out.html")


def test_a_call_is_its_tool_its_program_and_its_files(w):
    w.flags = ["--steps", "--guard"]
    w.prompt("set it up")
    for command in COMMANDS:
        w.step(command)
    w.step("", {"made.txt": "x"}, tool_name="mcp__db__drop", tool_input={"path": "qq15", "sql": "qq16"})
    w.stop()
    (turn,), text = exported(w)
    assert [step["label"] for step in turn["steps"]] == [*COMMANDS.values(), "mcp__db__drop"]
    first, *_, last = turn["steps"]
    assert (first["tool"], first["program"], last["files"]) == ("Bash", "echo", ["made.txt"])
    assert "Bash: git" in turn["cannot_be_undone"] and "qq" not in text
    (turn,), text = exported(w, "--commands")
    assert turn["steps"][0]["label"] == "echo STRIPE=qq1 >> .env" and turn["steps"][3]["reason"]


def test_no_turn_quotes_a_command(w):
    w.run("run", "--", "sh", "-c", "echo 1 >> src/app.py; git stash -q -m qq1; touch new; : qq2")
    summary = '<summary>Background command "deploy qq3" completed</summary>'
    w.turn(f"<task-notification><task-id>b1</task-id>{summary}</task-notification>", {"late.txt": "x"})
    turns, text = exported(w)
    assert [turn["label"] for turn in turns] == ["sh", "Background command"]
    assert "made stash" in text and "qq" not in text
    text = exported(w, "--commands")[1]
    assert "qq1" in text and "qq2" in text and "qq3" in text
