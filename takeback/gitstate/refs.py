"""Has pygit2 or git change refs and their logs in a scratch repository, and hands back the changed files.

The real repository is under our locks, and gets those files only once all of a restore is staged.
"""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..model.gitchanges import BRANCH
from . import program
from .edits import Edit, Edits
from .folders import OnDisk
from .reftable import TABLES, LogEntry
from .state import STASH, State


def ref_edits(edits: Edits, home: State, objects: Sequence[str]) -> list[Edit]:
    """`home` has the branches, which a linked worktree shares. `objects` are the folders of its objects."""
    if not edits.refs and not edits.head and not edits.of("stash"):
        return []
    with tempfile.TemporaryDirectory(prefix="takeback-") as folder:
        scratch = Scratch(folder, edits)
        scratch.fill(home, objects)
        scratch.change()
        return list(scratch.changed_tables() if edits.now.has_reftable else scratch.changed_files())


class Scratch:
    def __init__(self, folder: str, edits: Edits) -> None:
        self._folder, self._edits, self._now = folder, edits, edits.now
        self._read = OnDisk(folder).read
        self._copied: dict[str, bytes] = {}
        self._gone = [name for name, value in edits.refs.items() if not value]
        self._moved = {name: value for name, value in edits.refs.items() if value}

    def _put(self, path: str, content: bytes) -> None:
        Path(self._folder, path).parent.mkdir(parents=True, exist_ok=True)
        Path(self._folder, path).write_bytes(content)
        self._copied[path] = content

    def fill(self, home: State, objects: Sequence[str]) -> None:
        """With the refs that matter, and no hook or setting of the user's."""
        now = self._now
        Path(self._folder, "refs").mkdir()
        self._put("config", _config_like(now).encode())
        self._put("objects/info/alternates", os.fsencode("\n".join(objects)))
        self._put("HEAD", now.folder.read("HEAD") if now.is_value(now.head) else b"ref: refs/heads/none\n")
        if now.has_reftable:
            for path in now.folder.below("reftable"):
                self._put(path, now.folder.read(path))
            return
        self._put("logs/HEAD", now.folder.read("logs/HEAD"))
        if packed := self._edits.repaired("packed-refs") or home.folder.read("packed-refs"):
            self._put("packed-refs", packed)
        checked_out = [head.removeprefix("ref: ") for head in (now.head, self._edits.head)]
        for name in home.refs("refs/").keys() & {*self._edits.refs, *checked_out, STASH}:
            if loose := home.folder.read(name):
                self._put(name, loose)

    def change(self) -> None:
        """HEAD is first, so that its log names the commit it leaves. `a` has to go before `a/b` comes."""
        edits = self._edits
        self._set({"HEAD": edits.head} if edits.head else {}, edits.head_message())
        self._set(dict.fromkeys(self._gone, ""), edits.message)
        for name in self._moved:
            if log := edits.log_so_far(name):
                self._put(f"logs/{name}", log)
        self._set(self._moved, edits.message)
        if edits.of("stash"):
            self._set_stash(edits.stash())

    def _set_stash(self, stash: Sequence[LogEntry]) -> None:
        """The stash is a log. pygit2 cannot give an entry its time, so in a file we write those lines."""
        if self._now.has_reftable:
            program.set_refs(self._folder, {STASH: ""}, "")
            for entry in stash:
                program.set_refs(self._folder, {STASH: entry.new}, entry.message, entry.who)
            return
        self._set({STASH: stash[-1].new if stash else ""}, "")
        olds = ["00" * self._now.id_size, *(entry.new for entry in stash)]
        lines = [f"{old} {one.new} {one.who}\t{one.message}\n" for old, one in zip(olds, stash, strict=False)]
        self._put(f"logs/{STASH}", os.fsencode("".join(lines)))

    def _set(self, refs: Mapping[str, str], message: str) -> None:
        if refs and program.version_for(self._now):
            program.set_refs(self._folder, refs, message)
        elif refs:
            from ..store import libgit

            libgit.set_refs(self._folder, refs, message)

    def _edit(self, path: str) -> Edit:
        return Edit(path, self._read(path) or None)

    def _if_changed(self, path: str) -> list[Edit]:
        return [self._edit(path)] if self._read(path) != self._copied.get(path, b"") else []

    def changed_tables(self) -> Iterator[Edit]:
        old, new = set(self._now.folder.below("reftable")), set(OnDisk(self._folder).below("reftable"))
        yield from map(self._edit, [*sorted(new - old), TABLES, *sorted(old - new)])

    def changed_files(self) -> Iterator[Edit]:
        keeps_logs = bool(self._now.folder.below("logs/HEAD"))
        yield from self._if_changed("logs/HEAD") if keeps_logs else ()
        yield from (Edit(f"logs/{name}", None) for name in self._gone)
        yield from self._if_changed("packed-refs")
        for name in self._gone:
            yield from (Edit(name, None), Edit(f"{name}.lock", None))
        for name in self._moved:
            if f"logs/{name}" in self._copied or (keeps_logs and name.startswith(BRANCH)):
                yield self._edit(f"logs/{name}")
            yield self._edit(name)
        yield from map(self._edit, (STASH, f"logs/{STASH}") if self._edits.of("stash") else ())
        yield from map(self._edit, ["HEAD"] if self._edits.head else [])


def _config_like(state: State) -> str:
    config = "[core]\nrepositoryformatversion = 1\nbare = true\nlogAllRefUpdates = true\n[extensions]\n"
    config += "refstorage = reftable\n" if state.has_reftable else ""
    return config + ("objectformat = sha256\n" if state.id_size != 20 else "")
