"""demo: a bad turn through the real hook, in a throw-away project and store."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..agents.registry import all_agents
from ..basics.errors import TakebackError
from ..system import files, process
from . import terminal
from .options import Folder
from .terminal import paint

_MAKEFILE = "build:\n\t./scripts/build.sh\n\ntest:\n\tpytest\n\nclean:\n\trm -rf dist\n"
_FILES = {
    "Makefile": _MAKEFILE,
    "scripts/build.sh": "#!/bin/sh\npython -m build\n",
    ".gitignore": ".env\n",
    ".env": "TOKEN=only-here\n",
}
_MINE = "\nlint:\n\truff check\n"
_IDEAS = "Written while the agent worked.\n"


def demo(folder: Folder = None) -> None:
    """Play a bad turn in a throw-away project, then take it back. Nothing of yours is touched."""
    base = Path(tempfile.mkdtemp(prefix="takeback-demo-")).resolve()
    try:
        _play(base)
    finally:
        files.remove_tree(str(base))


def _play(base: Path) -> None:
    project, home = base / "shop", str(base / "home")
    outer_sessions = {agent.session_variable for agent in all_agents()} | {"CLAUDE_PROJECT_DIR"}
    environment = {name: value for name, value in os.environ.items() if name not in outer_sessions}
    environment |= dict.fromkeys(("HOME", "USERPROFILE", "XDG_CONFIG_HOME"), home)
    environment["TAKEBACK_HOME"] = str(base / "store")

    def takeback(*arguments: str, stdin: str = "") -> None:
        command = [*process.python_arguments("takeback.__main__"), *arguments]
        reply = subprocess.DEVNULL if stdin else None  # a hook's is for the agent
        if subprocess.run(
            command, input=stdin.encode(), stdout=reply, cwd=project, env=environment
        ).returncode:
            hint = "Install it in a virtual environment, or with uv or pipx."
            raise TakebackError("The demo could not run takeback.", hint)

    def hook(event: str, **fields: object) -> None:
        payload = {"hook_event_name": event, "session_id": "demo", "cwd": str(project), **fields}
        takeback("hook", "claude", "--steps", "--rescue", stdin=json.dumps(payload))

    @contextmanager
    def call(tool: str, **arguments: str) -> Iterator[None]:
        hook("PreToolUse", tool_name=tool, tool_input=arguments, tool_use_id=tool)
        yield
        hook("PostToolUse", tool_name=tool, tool_input=arguments, tool_use_id=tool)

    for name, text in _FILES.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    terminal.say(paint('You ask the agent to "clean up the build scripts".', "cyan"))
    hook("UserPromptSubmit", prompt="clean up the build scripts")
    with call("Bash", command="rm -r scripts .env"):
        shutil.rmtree(project / "scripts")
        (project / ".env").unlink()
    (project / "ideas.md").write_text(_IDEAS)
    broken = _MAKEFILE.replace("./scripts/build.sh", "make -C scripts")
    with call("Write", file_path=str(project / "Makefile")):
        (project / "Makefile").write_text(broken)
    hook("Stop")
    terminal.say(paint("It deletes scripts/ and your ignored .env, and breaks the Makefile.", "cyan"))
    (project / "Makefile").write_text(broken + _MINE)
    terminal.say(paint("Meanwhile you write ideas.md. Then you add a lint target to that Makefile.", "cyan"))
    terminal.say("", paint("$ takeback", "bold"))
    takeback()
    left = [path for path in project.rglob("*") if path.is_file()]
    found = {path.relative_to(project).as_posix(): path.read_text() for path in left}
    if found != _FILES | {"Makefile": _MAKEFILE + _MINE, "ideas.md": _IDEAS}:
        raise TakebackError("The demo's files did not come back as they should.", "Please report this.")
    terminal.say("", paint("Checked: every file is back, and your own edits are still there.", "green"))
    terminal.say("To protect your own projects: takeback init")
