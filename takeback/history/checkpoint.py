"""One entry in a project's history, and its form as a git commit. docs/store.md lists the fields."""

from __future__ import annotations

from ..basics import fastjson
from .entries import FOLDER, Entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]
else:
    Json = dict

PROMPT, END, PRE, POST = "prompt", "end", "pre", "post"  # from hooks; the last two surround a tool call
SAVE, WATCH, BURST = "save", "watch", "burst"
BEFORE, RESTORE = "before", "restore"  # these two surround a restore
NOW = "now"  # the files as they are, never stored


class Checkpoint:
    commit = b""
    parent = b""

    id = ""
    time = 0.0
    kind = ""
    root = ""
    inode = ""  # the root folder's identity; empty while it is missing
    mode = 0o755
    files = ""
    extra = ""
    git: Json = {}

    agent = ""
    session = ""
    label = ""
    turn = ""  # the id of the first checkpoint of the turn that this one belongs to
    since = ""  # for a turn that had no prompt hook: the checkpoint where it really began
    within = ""  # the `takeback run` turn that started this agent
    steps: bool | None = None
    ends: list[str] = []  # turns that end here
    holds: list[str] = []  # other turns that are known to be running still
    alive: dict[str, float] = {}  # when the transcript of each open turn was last written
    call: Json = {}
    restore: Json = {}
    watched = False
    gaps: list[Json] = []  # hooks that failed since the checkpoint before
    marker = ""

    # Carried from each checkpoint to the next, so that a hook reads only the newest.
    sessions: dict[str, Json] = {}
    forgotten: list[str] = []
    born = 0.0
    written = 0

    def __init__(self, **fields: object) -> None:
        vars(self).update(fields)

    def top(self) -> Entry:
        return Entry(FOLDER, self.mode, bytes.fromhex(self.files), extra=bytes.fromhex(self.extra))

    def tree(self) -> bytes:
        top = self.top()
        return (b"40000 extra\0" + top.extra if top.extra else b"") + b"40000 files\0" + top.oid

    def to_commit(self, tree: bytes) -> bytes:
        fields = {
            key: value
            for key, value in vars(self).items()
            if key not in ("commit", "parent") and value != getattr(Checkpoint, key, None)
        }
        parent = f"parent {self.parent.hex()}\n" if self.parent else ""
        who = f"takeback <takeback@localhost> {max(int(self.time), 0)} +0000"
        words = "".join(char if char.isprintable() else " " for char in self.label[:60])
        subject = " ".join([self.id, self.kind, self.agent, *words.split()]).replace("  ", " ").strip()
        head = f"tree {tree.hex()}\n{parent}author {who}\ncommitter {who}\n"
        return f"{head}\n{subject}\n\n{fastjson.dumps(fields)}\n".encode()

    @staticmethod
    def from_commit(commit: bytes, raw: bytes) -> Checkpoint:
        fields = fastjson.loads(raw[raw.rindex(b"\n\n") :])
        if not isinstance(fields, dict) or not fields.get("files"):
            raise ValueError("no checkpoint fields")
        parent = bytes.fromhex(raw[53:93].decode()) if raw[46:53] == b"parent " else b""
        return Checkpoint(**fields, commit=commit, parent=parent)


def next_id(previous: str) -> str:
    """A full-period generator: ids look unrelated, cannot collide, and are known one step ahead."""
    return f"{(int(previous, 16) * 1664525 + 1013904223) & 0xFFFFFFFF:08x}"
