"""Has the `git` program change a reftable. It works on a copy, with none of the user's settings or hooks."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..basics.errors import TakebackError
from .edits import Edit, Edits
from .folders import OnDisk
from .reftable import TABLES
from .state import STASH

AS_REFS = ("CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "AUTO_MERGE", "MERGE_AUTOSTASH")


def find() -> str:
    """A git that knows reftables, or ""."""
    program = shutil.which("git") or ""
    try:
        said = subprocess.run([program, "version"], capture_output=True, timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return program if [int(number) for number in re.findall(rb"\d+", said)[:2]] >= [2, 45] else ""


def in_tables(edits: Edits, objects: str) -> Iterator[Edit]:
    now = edits.now.folder
    with tempfile.TemporaryDirectory(prefix="takeback-") as scratch:
        copy = Scratch(scratch, objects, edits)
        copy.change_refs()
        copy.change_stash()
        tables = OnDisk(scratch)
        old, new = set(now.below("reftable")), set(tables.below("reftable"))
        yield from (Edit(path, tables.read(path)) for path in [*sorted(new - old), TABLES])
        yield from (Edit(path, None) for path in sorted(old - new))


class Scratch:
    """An empty repository with a copy of the tables, and the real objects."""

    def __init__(self, folder: str, objects: str, edits: Edits) -> None:
        self._edits, self._program, now = edits, find(), edits.now
        for name in ("refs", "reftable"):
            Path(folder, name).mkdir()
        for path in now.folder.below("reftable"):
            Path(folder, path).write_bytes(now.folder.read(path))
        Path(folder, "HEAD").write_bytes(b"ref: refs/heads/.invalid\n")
        ids = "sha1" if now.id_size == 20 else "sha256"
        core = "[core]\nrepositoryformatversion = 1\nbare = true\nlogAllRefUpdates = true\n"
        Path(folder, "config").write_text(
            f"{core}[extensions]\nrefstorage = reftable\nobjectformat = {ids}\n"
        )
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        self._environment |= {"GIT_DIR": folder, "GIT_OBJECT_DIRECTORY": objects}
        self._environment |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
        self._environment |= {"GIT_COMMITTER_NAME": "takeback", "GIT_COMMITTER_EMAIL": "takeback@localhost"}

    def _git(self, *arguments: str, text: str = "", who: Mapping[str, str] = {}) -> None:
        command, environment = [self._program, *arguments], {**self._environment, **who}
        done = subprocess.run(command, input=os.fsencode(text), env=environment, capture_output=True)
        if done.returncode:
            said = os.fsdecode(done.stderr).strip()
            raise TakebackError(f"git could not write the reftable: {said}", "Nothing was changed.")

    def change_refs(self) -> None:
        edits = self._edits
        wanted = {one.name or "HEAD": one.after for one in [*edits.refs, *edits.of("head")]}
        wanted |= {
            one.path: (one.content or b"").decode() for one in edits.operation() if one.path in AS_REFS
        }
        gone = [f"delete {name}\n" for name, value in wanted.items() if not value]
        moved = [f"update {name} {value}\n" for name, value in wanted.items() if edits.now.is_id(value)]
        head = [line for line in moved if line.startswith("update HEAD ")]  # git wants that by itself
        for lines in filter(None, (gone, [line for line in moved if line not in head], head)):
            message = edits.head_message() if lines is head else edits.message
            self._git("update-ref", "--no-deref", "-m", message, "--stdin", text="".join(lines))
        for name, value in wanted.items():
            if value.startswith("ref: "):
                self._git("symbolic-ref", "-m", edits.message, "--", name, value[5:])

    def change_stash(self) -> None:
        if not self._edits.of("stash"):
            return
        self._git("update-ref", "-d", STASH)
        for entry in self._edits.stash():
            name, email, time = re.split(r" ?<|> ", entry.who, maxsplit=2)
            who = {
                "GIT_COMMITTER_NAME": name or "-",
                "GIT_COMMITTER_EMAIL": email,
                "GIT_COMMITTER_DATE": f"@{time}",
            }
            self._git("update-ref", "--create-reflog", "-m", entry.message or "-", STASH, entry.new, who=who)
