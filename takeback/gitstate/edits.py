"""Turns a plan for one git folder into new contents for its files.

The order matters. The file that decides whether a change counts as made comes last, so that a restore that
was killed is planned again, and finished.
"""

import os
import re
import time
from collections.abc import Iterator, Sequence

from ..basics.record import Record
from ..history.gitchanges import BRANCH, GitChange
from .compare import Snapshots
from .graph import remote_refs
from .reftable import LogEntry
from .staging import index_with
from .state import PLACE, SECTION, STASH, State

_MOVE = "checkout: moving from "


class Edit(Record):
    path: str
    content: bytes | None  # None removes it
    mode: int | None = None  # by default it stays


def who_we_are() -> str:
    return f"takeback <takeback@localhost> {int(time.time())} {time.strftime('%z')}"


class Edits:
    def __init__(self, now: State, actions: Sequence[GitChange], snapshots: Snapshots, verb: str) -> None:
        self.now, self._snapshots, self.message = now, snapshots, f"takeback: {verb}"
        self._actions = actions
        # `a` has to go before `a/b` comes.
        self.refs = sorted(self.of("ref"), key=lambda action: bool(action.after))

    def of(self, kind: str) -> list[GitChange]:
        return [action for action in self._actions if action.kind == kind]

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

    def in_files(self, tips: dict[str, str]) -> Iterator[Edit]:
        """`tips` are the branches as they are now, which a linked worktree has elsewhere."""
        stash = self.stash()
        gone = [action.name for action in self.refs if not action.after]
        is_stash_gone = bool(self.of("stash")) and not stash
        yield from self._head_log(tips)
        fetched = self.now.refs("refs/remotes/") if self.of("config") else {}
        for action in self.of("config"):
            refs = remote_refs(action, self._snapshots)
            yield from (Edit(name, os.fsencode(f"{refs[name]}\n")) for name in refs.keys() - fetched.keys())
        yield from (Edit(f"logs/{name}", None) for name in gone)
        packed = self.now.folder.read("packed-refs")
        if (fewer := _without_refs(packed, [*gone, *([STASH] if is_stash_gone else [])])) != packed:
            yield Edit("packed-refs", fewer)
        for action in self.refs:
            yield from self._ref(action)
        if self.of("stash"):
            yield Edit(STASH, f"{stash[-1].new}\n".encode() if stash else None)
            olds = ["", *(entry.new for entry in stash)]
            yield Edit(f"logs/{STASH}", b"".join(map(self._log_line, olds, stash)) or None)
        yield from (Edit("HEAD", os.fsencode(f"{action.after}\n")) for action in self.of("head"))

    def _ref(self, action: GitChange) -> Iterator[Edit]:
        if not action.after:
            yield from (Edit(action.name, None), Edit(f"{action.name}.lock", None))
            return
        log = f"logs/{action.name}"
        earlier = self.now.folder.read(log) or self._snapshots.get(action.new).read(log)
        if self.now.is_id(action.after) and (
            earlier or (action.name.startswith(BRANCH) and self._keeps_logs)
        ):
            yield Edit(log, earlier + self._our_line(action.before, action.after))
        yield Edit(action.name, os.fsencode(f"{action.after}\n"))

    @property
    def _keeps_logs(self) -> bool:
        return bool(self.now.folder.below("logs/HEAD"))

    def _head_log(self, tips: dict[str, str]) -> Iterator[Edit]:
        now = self.now.head.removeprefix("ref: ")
        wanted = head.after.removeprefix("ref: ") if (head := self._first("head")) else now
        old = tips.get(now, now)
        new = (tips | {action.name: action.after for action in self.refs}).get(wanted, wanted)
        if self._keeps_logs and (old, now) != (new, wanted) and self.now.is_id(new):
            line = self._log_line(old, LogEntry(new, who_we_are(), self.head_message()))
            yield Edit("logs/HEAD", self.now.folder.read("logs/HEAD") + line)

    def head_message(self) -> str:
        """`git status` says where HEAD is detached by the last line that is worded as git's own."""
        head = self._first("head")
        if not head or not self.now.is_id(head.after):
            return self.message
        moves = [one for one in self._snapshots.state(head.new).log("HEAD") if one.message.startswith(_MOVE)]
        target = moves[-1].message.rpartition(" ")[2] if moves and moves[-1].new == head.after else head.after
        return f"{_MOVE}{head.before.removeprefix(f'ref: {BRANCH}')} to {target}"

    def _our_line(self, old: str, new: str) -> bytes:
        return self._log_line(old, LogEntry(new, who_we_are(), self.message))

    def _log_line(self, old: str, entry: LogEntry) -> bytes:
        old = old if self.now.is_id(old) else "0" * len(entry.new)
        return os.fsencode(f"{old} {entry.new} {entry.who}\t{entry.message}\n")

    def _config(self) -> bytes:
        """A branch's own section, which names its upstream, comes and goes with it."""
        repairs = [self._snapshots.get(one.new) for one in self.of("damage") if one.name == "config"]
        config = (repairs[0] if repairs else self.now.folder).read("config")
        for action in self.of("config"):
            config = _with_section(config, os.fsencode(action.name), os.fsencode(action.after))
        for action in self.of("place"):
            start, core, rest = PLACE.sub(b"", config).partition(b"[core]\n")
            config = start + (core or b"[core]\n") + os.fsencode(action.after) + rest
        for action in [one for one in self.refs if one.name.startswith(BRANCH)]:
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


def _without_refs(packed: bytes, names: list[str]) -> bytes:
    gone, kept, is_kept = set(map(os.fsencode, names)), [], True
    for line in packed.splitlines(keepends=True):
        if not line.startswith(b"^"):  # such a line belongs to the tag before it
            is_kept = line.rstrip().partition(b" ")[2] not in gone
        kept += [line] if is_kept else []
    return b"".join(kept)
