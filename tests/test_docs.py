"""The examples in the manual do what it says."""

import os
import re
import sys

import pytest
from world import REPO, TAKEBACK, linux

from takeback.cli.app import Commands
from takeback.wording.commands import COMMANDS

PAGES = [REPO / "README.md", *sorted((REPO / "docs").glob("*.md"))]
COMMON = ("folder", "as_json")
IDS = r"\b[0-9a-f]{7,8}\b"  # of checkpoints, and of commits


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


# The recipes' stand-in for an agent: one turn with one shell call, through the real hook.
AGENT = """
hook() {
    call='"tool_name": "Bash", "tool_use_id": "'$turn'", "tool_input": {"command": "'$command'"}'
    echo '{"hook_event_name": "'$1'", "session_id": "1", "cwd": "'$PWD'", "prompt": "'$prompt'", '$call'}' |
        takeback hook claude --steps --rescue > /dev/null
}
agent() {
    prompt=$1 command=$2 turn=$RANDOM
    set -f; hook UserPromptSubmit; hook PreToolUse; set +f
    sh -c "$command"
    set -f; hook PostToolUse; hook Stop; set +f
}
"""


@linux
@pages_with("console")
def test_transcripts(w, page):
    w.write({"src": None, "docs": None, ".env": None, "app.txt": "one\ntwo\nthree\nfour\nfive\nsix\n"})
    transcript = "".join(blocks(page, "console"))
    # The demo's transcript has a prompt in its output.
    commands = re.findall(r"(?m)^\$ (.*)", transcript)[: 1 if page.name == "README.md" else None]
    script = f"{AGENT}exec 2>&1\n" + "".join(
        f"cat <<'END'\n$ {command}\nEND\n{command}\n" for command in commands
    )
    done = w.spawn(["bash", "-c", script], env={"PATH": f"{os.path.dirname(TAKEBACK)}:{w.env['PATH']}"})
    assert re.sub(IDS, "ID", done.stdout) == re.sub(IDS, "ID", transcript)


@pages_with("python")
def test_python_examples(w, page):
    for code in blocks(page, "python"):
        done = w.spawn([sys.executable, "-c", code])
        assert done.returncode == 0, done.stderr


@pages_with("toml")
def test_settings_examples(w, page):
    for text in blocks(page, "toml"):
        w.settings(text)
        assert len(w.json("policy", "validate")["rules"]) == len(re.findall(r"(?m)^\[\[rule", text))


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            text = (page.parent / (target or page.name)).read_text(encoding="utf-8")
            headings = [
                heading.lower().replace(" ", "-").replace(",", "")
                for heading in re.findall(r"(?m)^#+ (.*)", text)
            ]
            assert not anchor or anchor in headings, f"{page.name}: {target}#{anchor}"


def rows_of(name, command):
    if inner := getattr(command, "commands", None):
        return [row for key, one in inner.items() for row in rows_of(f"{name} {key}", one)]
    shown = [one for one in command.params if not getattr(one, "hidden", False)]
    arguments = [one.metavar for one in shown if one.param_type_name == "argument"]
    options = [one for one in shown if one.param_type_name == "option" and one.name not in COMMON]
    flags = " ".join("/".join([*one.opts, *one.secondary_opts]) for one in options)
    summary = re.split(r"(?<=[.?])\s", command.help)[0]
    return [f"| `{' '.join([name, *arguments])}` | {summary} | {flags and f'`{flags}`'} |"]


def test_the_reference_lists_the_commands_as_their_help_does():
    names = [name for name in COMMANDS if name != "ls"]
    table = "\n".join(row for name in names for row in rows_of(name, Commands().get_command(None, name)))
    assert table in (REPO / "docs/reference.md").read_text(encoding="utf-8"), f"It should have:\n{table}"
