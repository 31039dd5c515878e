"""Writes an index with some entries changed. Its caches are left out, and git makes them again.

No library can do this. pygit2 opens no split, sparse or SHA-256 index, and drops the flags of an entry that
it adds. `git update-index` sets neither intent-to-add nor a sparse index's folders.
"""

import os
from collections.abc import Collection, Sequence

from ..model.entries import parents
from ..model.gitchanges import GitChange, Staged, staged_in
from .objects import hasher
from .state import State


def index_with(now: State, actions: Sequence[GitChange]) -> bytes:
    entries = dict(now.index)
    for action in actions:
        entries[action.name] = [_fields(one) for one in staged_in(action.after)]
    stage_at = 40 + now.id_size
    rows = [(os.fsencode(path), fields) for path, its_own in entries.items() for fields in its_own]
    rows.sort(key=lambda row: (row[0], row[1][stage_at] & 0x30))
    has_further_flags = any(fields[stage_at] & 0x40 for _, fields in rows)
    parts = [b"DIRC", (3 if has_further_flags else 2).to_bytes(4), len(rows).to_bytes(4)]
    for name, fields in rows:
        flags = int.from_bytes(fields[stage_at : stage_at + 2]) & 0xF000 | min(len(name), 0xFFF)
        entry = fields[:stage_at] + flags.to_bytes(2) + fields[stage_at + 2 :] + name
        parts.append(entry + bytes(8 - len(entry) % 8))
    if any(name.endswith(b"/") for name, _ in rows):
        parts.append(b"sdir" + bytes(4))  # says that it is sparse
    check = hasher(now.id_size)
    check.update(body := b"".join(parts))
    return body + check.digest()


def _fields(entry: Staged) -> bytes:
    """With no times and no size, so that git compares the file's content."""
    flags = [entry.flags | 0x40, 0, entry.further_flags, 0] if entry.further_flags else [entry.flags, 0]
    return bytes(24) + entry.mode.to_bytes(4) + bytes(12) + entry.oid + bytes(flags)


def overlapping(now: State, actions: Sequence[GitChange]) -> Collection[str]:
    """The paths that would be both a file and a folder, or lie in a folder that a sparse index lists."""
    changed = {action.name: action for action in actions}
    merged = {path for path, entries in now.index.items() if len(entries) == 1 and path not in changed}
    merged |= {one.name for one in actions for entry in staged_in(one.after) if not entry.is_in_conflict}
    found = set()
    for path in merged:
        for folder in parents(path.rstrip("/")):
            above = merged.intersection([folder, folder + "/"])
            found |= {path} if above and not changed.keys().isdisjoint([path, *above]) else set()
    return found
