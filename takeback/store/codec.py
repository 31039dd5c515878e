"""A checkpoint as a git commit, and back. Defaults are left out, and unknown fields are ignored.

Format 1 has the fields `files` and `extra` in place of `parts`, and no identities for skipped paths.
For format 2's rescue copies see `snapshot/older.py`.
"""

from __future__ import annotations

from ..basics import fastjson
from ..basics.record import Record
from ..model import records as r
from ..model.entries import Paths
from .objects import TREE_MODE, tree_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .objects import Row

_NESTED: dict[str, type[Record]] = {
    "git": r.GitState,
    "gaps": r.Gap,
    "sessions": r.Session,
    "notices": r.Notice,
    "call": r.CallRecord,
    "running": r.CallRecord,
    "scope": r.Scope,
    "untold": r.Destroyed,
    "timing": r.Timing,
    "recent": r.Recent,
    "restore": r.RestoreRecord,
    "request": r.Request,
    "hunks": r.Hunk,
}
_PATHS_BY_SPAN = ("wiped", "spared", "git_taken", "interrupted")
_STORED_AS = {"still_ignored": "withheld", "other_trees": "peers"}
_FIELD_OF = {stored: name for name, stored in _STORED_AS.items()}
_FROM_THE_COMMIT = ("commit", "parent", "tree")
_LAST_SESSIONS: dict[str, tuple[dict[str, Any], r.Session]] = {}


def encode(value: object) -> Any:
    if isinstance(value, Record):
        kind = type(value)
        return {
            _STORED_AS.get(name, name): encode(item)
            for name, item in vars(value).items()
            if item != getattr(kind, name, ...)
        }
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    return [encode(item) for item in value] if isinstance(value, tuple) else value


def _decode(kind: Any, stored: dict[str, Any]) -> Any:
    fields = {}
    for key, value in stored.items():
        if (name := _FIELD_OF.get(key, key)) not in kind.FIELDS:
            continue
        inner = _NESTED.get(name)
        if isinstance(value, list):
            value = tuple([_decode(inner, item) for item in value]) if inner else Paths(value)
        elif inner is r.Session:
            value = {session: _session(session, item) for session, item in value.items()}
        elif name in _PATHS_BY_SPAN and isinstance(value, dict):
            value = {span: Paths(paths) for span, paths in value.items()}
        elif inner:
            value = _decode(inner, value)
        fields[name] = value
    return kind(**fields)


def _session(key: str, stored: dict[str, Any]) -> r.Session:
    """Each checkpoint repeats the idle ones, and decoding those was half of reading a long history."""
    last = _LAST_SESSIONS.get(key)
    if not last or last[0] != stored:
        if len(_LAST_SESSIONS) > 1000:
            _LAST_SESSIONS.clear()
        last = _LAST_SESSIONS[key] = stored, _decode(r.Session, stored)
    return last[1]


def root_tree(checkpoint: r.Checkpoint, others: Sequence[Row] = ()) -> bytes:
    parts = [(TREE_MODE, name.encode(), bytes.fromhex(tree)) for name, tree in checkpoint.parts.items()]
    return tree_of([*parts, *others])


def to_commit(checkpoint: r.Checkpoint, tree: bytes) -> bytes:
    fields = {name: value for name, value in encode(checkpoint).items() if name not in _FROM_THE_COMMIT}
    fields |= fields.pop("timing", {})
    parent = f"parent {checkpoint.parent.hex()}\n" if checkpoint.parent else ""
    who = f"takeback <takeback@localhost> {max(int(checkpoint.time), 0)} +0000"
    label = "".join([char if char.isprintable() else " " for char in checkpoint.label[:60]])
    subject = " ".join(f"{checkpoint.id} {checkpoint.kind} {checkpoint.agent} {label}".split())
    head = f"tree {tree.hex()}\n{parent}author {who}\ncommitter {who}\n"
    return f"{head}\n{subject}\n\n{fastjson.dumps(fields)}\n".encode()


def from_commit(commit: bytes, raw: bytes) -> r.Checkpoint:
    """Raises ValueError for a commit that is no checkpoint."""
    try:
        stored = fastjson.loads(raw[raw.rindex(b"\n\n") :])
        if "parts" not in stored:  # format 1
            stored["parts"] = {"files": stored["files"], "extra": stored.get("extra", "")}
        stored["parts"] = {name: tree for name, tree in stored["parts"].items() if tree}
        stored["commit"], stored["tree"] = commit, bytes.fromhex(raw[5:45].decode())
        stored["parent"] = bytes.fromhex(raw[53:93].decode()) if raw[46:53] == b"parent " else b""
        if not stored.keys().isdisjoint(r.Timing.FIELDS):  # these are stored beside the others
            stored["timing"] = dict(stored)
        checkpoint: r.Checkpoint = _decode(r.Checkpoint, stored)
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError("not a checkpoint") from error
    return checkpoint
