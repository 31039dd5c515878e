"""Has the `git` program write the refs that pygit2 cannot: those in a reftable, and those with SHA-256."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping

from ..basics.errors import TakebackError
from .state import STASH, State


def version_for(state: State) -> str:
    """The oldest git that can write these refs. Empty if pygit2 can."""
    return "2.45" if state.has_reftable else "2.29" if state.id_size != 20 else ""


def is_installed(version: str) -> bool:
    try:
        said = subprocess.run([_program(), "version"], capture_output=True, timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired):
        return False
    return list(map(int, re.findall(rb"\d+", said)[:2])) >= list(map(int, version.split(".")))


def _program() -> str:
    return shutil.which("git") or ""


def set_refs(folder: str, refs: Mapping[str, str], message: str, who: str = "") -> None:
    """As `libgit.set_refs`. `who` is a person and a time, as in a reflog. No user's setting applies."""
    author, email, time = re.split(r" ?<|> ", who or "takeback <takeback@localhost> ", maxsplit=2)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_DIR": folder, "GIT_CONFIG_NOSYSTEM": "1", "HOME": folder, "XDG_CONFIG_HOME": folder}
    environment |= {"GIT_COMMITTER_NAME": author or "-", "GIT_COMMITTER_EMAIL": email}
    environment |= {"GIT_COMMITTER_DATE": f"@{time}"} if time else {}

    def git(verb: str, *arguments: str, text: str = "") -> None:
        command = [_program(), verb, *(["-m", message] if message else []), *arguments]
        done = subprocess.run(command, input=os.fsencode(text), env=environment, capture_output=True)
        if done.returncode:
            said = os.fsdecode(done.stderr).strip()
            raise TakebackError(f"git could not write the refs: {said}", "Nothing was changed.")

    lines = ""
    for name, value in refs.items():
        if value.startswith("ref: "):
            git("symbolic-ref", "--", name, value.removeprefix("ref: "))
        else:
            lines += f"update {name} {value}\n" if value else f"delete {name}\n"
    if lines:
        logging = ["--create-reflog"] if STASH in refs else []
        git("update-ref", "--no-deref", *logging, "--stdin", text=lines)
