"""Turns a plan for one git folder into new contents for its files, and new values for its refs.

The order matters. The file that decides whether a change counts as made comes last, so that a restore that
was killed is planned again, and finished.
"""

import os
import re
from collections.abc import Iterator, Sequence

from ..basics.record import Record
from ..model.gitchanges import BRANCH, GitChange
from .compare import Snapshots
from .graph import remote_refs
from .reftable import LogEntry
from .staging import index_with
from .state import PLACE, SECTION, State

_IN_TABLES = ("CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "AUTO_MERGE", "MERGE_AUTOSTASH")
_MOVE = "checkout: moving from "


class Edit(Record):
    path: str
    content: bytes | None  # None removes it
    mode: int | None = None  # by default it stays


class Edits:
    def __init__(self, now: State, actions: Sequence[GitChange], snapshots: Snapshots, verb: str) -> None:
        self.now, self._snapshots, self.message = now, snapshots, f"takeback: {verb}"
        self._actions = actions
        self._as_refs = _IN_TABLES if now.has_reftable else ()  # elsewhere they are files
        self.head = next((one.after for one in self.of("head") if now.is_value(one.after)), "")
        self._by_name = {action.name: action for action in self.of("ref")}
        self.refs = self._refs()

    def of(self, kind: str) -> list[GitChange]:
        return [action for action in self._actions if action.kind == kind]

    def _refs(self) -> dict[str, str]:
        """The new value of each one but HEAD and the stash. "" removes it."""
        found = {action.name: action.after for action in self.of("ref")}
        for action in self.of("config"):
            refs = remote_refs(action, self._snapshots)
            found |= {name: refs[name] for name in refs.keys() - self.now.refs("refs/remotes/").keys()}
        as_refs = [one for one in self._operation() if one.path in self._as_refs]
        return found | {one.path: (one.content or b"").decode() for one in as_refs}

    def repaired(self, path: str) -> bytes:
        """Empty if the file is not damaged."""
        return b"".join(
            self._snapshots.get(one.new).read(path) for one in self.of("damage") if one.name == path
        )

    def log_so_far(self, ref: str) -> bytes:
        """One that was deleted comes back with the log that it had."""
        action, log = self._by_name.get(ref), f"logs/{ref}"
        return self.now.folder.read(log) or (self._snapshots.get(action.new).read(log) if action else b"")

    def beside_refs(self) -> Iterator[Edit]:
        """What is the same whichever way the refs are stored."""
        for action in [*self.of("file"), *self.of("damage")]:
            if action.name not in ("objects", "config"):
                then = self._snapshots.get(action.new)
                item = then.get(action.name)
                yield Edit(action.name, then.read(action.name) if item else None, item.mode if item else None)
        if (config := self._config()) != self.now.folder.read("config"):
            yield Edit("config", config)
        if staged := self.of("staged"):
            yield from self._prepared_messages(staged[0])
            yield Edit("index", index_with(self.now, staged))

    def _prepared_messages(self, staged: GitChange) -> Iterator[Edit]:
        """`git merge --squash` leaves one, and the next commit would take it."""
        for name in () if self.now.operation or self.of("operation") else ("SQUASH_MSG", "MERGE_MSG"):
            if (then := self._snapshots.get(staged.new).read(name)) != self.now.folder.read(name):
                yield Edit(name, then or None)

    def operation(self) -> list[Edit]:
        return [one for one in self._operation() if one.path not in self._as_refs]

    def _operation(self) -> list[Edit]:
        wanted = self._snapshots.state(one.new).operation_files if (one := self._first("operation")) else None
        if wanted is None:
            return []
        gone = [Edit(path, None) for path in sorted(self.now.operation_files.keys() - wanted.keys())]
        return [*gone, *(Edit(path, content) for path, content in wanted.items())]

    def _first(self, kind: str) -> GitChange | None:
        return next(iter(self.of(kind)), None)

    def stash(self) -> list[LogEntry]:
        """An entry that comes back goes where it was among the others."""
        actions = self.of("stash")
        who = self.now.stash | {action.name: action.after for action in actions}
        names = [name for name in self.now.stash if who[name]]
        for action in [one for one in actions if one.after and one.name not in names]:
            order = list(self._snapshots.state(action.new).stash)
            older = [names.index(name) for name in order[: order.index(action.name)] if name in names]
            names.insert(max(older, default=-1) + 1, action.name)
        return [LogEntry(name.split(" ")[0], who[name], name.split(" ", 2)[2]) for name in names]

    def head_message(self) -> str:
        """`git status` says where HEAD is detached by the last line that is worded as git's own."""
        head = self._first("head")
        if not head or not self.now.is_id(head.after):
            return self.message
        moves = [one for one in self._snapshots.state(head.new).log("HEAD") if one.message.startswith(_MOVE)]
        target = moves[-1].message.rpartition(" ")[2] if moves and moves[-1].new == head.after else head.after
        return f"{_MOVE}{head.before.removeprefix(f'ref: {BRANCH}')} to {target}"

    def _config(self) -> bytes:
        """A branch's own section, which names its upstream, comes and goes with it."""
        config = self.repaired("config") or self.now.folder.read("config")
        for action in self.of("config"):
            config = _with_section(config, os.fsencode(action.name), os.fsencode(action.after))
        for action in self.of("place"):
            start, core, rest = PLACE.sub(b"", config).partition(b"[core]\n")
            config = start + (core or b"[core]\n") + os.fsencode(action.after) + rest
        for action in [one for one in self.of("ref") if one.name.startswith(BRANCH)]:
            name = os.fsencode(action.name.removeprefix(BRANCH)).replace(b'"', b'\\"')
            section = re.compile(rb'(?m)^\[branch "%s"\].*\n?(?:(?![ \t]*\[).+\n?)*' % re.escape(name))
            then = b"".join(section.findall(self._snapshots.get(action.new).read("config")))
            if not action.after and not then:
                config = section.sub(b"", config)
            elif then and not action.before and not section.search(config):
                config = config.removesuffix(b"\n") + b"\n" + then
        return config


def _with_section(config: bytes, heading: bytes, text: bytes) -> bytes:
    """It keeps its place, because a later section overrides an earlier one."""
    waiting = [text]
    config = SECTION.sub(
        lambda one: one[0] if one[1] != heading else waiting.pop() if waiting else b"", config
    )
    return config.removesuffix(b"\n") + b"\n" + b"".join(waiting)
