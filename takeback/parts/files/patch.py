"""Changes as a patch that `git apply` takes."""

import os
import re
from collections.abc import Iterator

from ...basics.record import Record
from ...history.entries import FOLDER, Change
from ...store import libgit
from .trees import git_mode

_STAND_IN = b"[file]"


class FilePatch(Record):
    path: str
    status: str  # added, deleted or changed
    text: bytes
    added: int
    removed: int
    binary: bool


def patches(change: Change, old: bytes, new: bytes) -> Iterator[FilePatch]:
    """Git writes a file that became a link as two: a removal and an addition."""
    name = os.fsencode(change.path)
    # libgit2 would write every name that is not ASCII in octal, which people cannot read.
    readable = change.path.isprintable() and '"' not in change.path and "\\" not in change.path
    sides = [
        [(git_mode(side), _STAND_IN if readable else name, data)] if side and side.kind != FOLDER else []
        for side, data in ((change.before, old), (change.after, new))
    ]
    for patch in libgit.patches(*sides):
        text, delta = patch.data, patch.delta
        if delta.old_file.id == delta.new_file.id:  # only the mode; git would refuse "Binary files differ"
            text = text.partition(b"Binary files ")[0]
        full_ids = f"\nindex {delta.old_file.id}..{delta.new_file.id}".encode()
        text = re.sub(rb"\nindex \w+\.\.\w+", full_ids, text, count=1)
        if readable:
            header, mark, body = text.partition(b"\n@@ ")
            text = header.replace(_STAND_IN, name) + mark + body
        status = {"A": "added", "D": "deleted"}.get(delta.status_char(), "changed")
        yield FilePatch(change.path, status, text, *patch.line_stats[1:], b"\nGIT binary patch\n" in text)


def binary_outline(change: Change) -> FilePatch:
    """Without the bytes, so `git apply` does not take it."""
    status = "added" if not change.before else "changed" if change.after else "deleted"
    header = os.fsencode(f"diff --git a/{change.path} b/{change.path}".replace("\n", " "))
    return FilePatch(change.path, status, header + b"\nGIT binary patch\n", 0, 0, True)
