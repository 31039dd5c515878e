"""Changes as a patch that `git apply` takes."""

import os
import re
from collections.abc import Iterator

from ..basics.record import Record
from ..model.entries import FOLDER, Change
from ..snapshot.trees import git_mode
from ..store import libgit

_STAND_IN = b"[file]"


class FilePatch(Record):
    path: str
    status: str  # added, deleted or changed
    text: bytes
    added: int
    removed: int
    binary: bool
    too_large: bool = False  # then the text only says so


def patches(change: Change, old: bytes, new: bytes, with_binary: bool) -> Iterator[FilePatch]:
    """Git writes a file that became a link as two: a removal and an addition."""
    name = os.fsencode(change.path)
    # libgit2 would write every name that is not ASCII in octal, which people cannot read.
    readable = change.path.isprintable() and '"' not in change.path and "\\" not in change.path
    sides = [
        [(git_mode(side), _STAND_IN if readable else name, data)] if side and side.kind != FOLDER else []
        for side, data in ((change.before, old), (change.after, new))
    ]
    for patch in libgit.patches(sides[0], sides[1], with_binary):
        text, delta = patch.data, patch.delta
        if delta.old_file.id == delta.new_file.id:  # only the mode; git would refuse "Binary files differ"
            text = text.partition(b"Binary files ")[0]
        full_ids = f"\nindex {delta.old_file.id}..{delta.new_file.id}".encode()
        text = re.sub(rb"\nindex \w+\.\.\w+", full_ids, text, count=1)
        if readable:
            header, mark, body = text.partition(b"\n@@ ")
            text = header.replace(_STAND_IN, name) + mark + body
        status = {"A": "added", "D": "deleted"}.get(delta.status_char(), "changed")
        is_binary = bool(delta.is_binary) and delta.old_file.id != delta.new_file.id
        _, added, removed = patch.line_stats
        yield FilePatch(change.path, status, text, added, removed, is_binary)


def too_large(change: Change, is_binary: bool) -> FilePatch:
    """`git apply` refuses a patch that has this in it. Without the `index` line, it would pass over it."""
    status = "added" if not change.before else "changed" if change.after else "deleted"
    name = change.path.replace("\n", " ")
    text = f"diff --git a/{name} b/{name}\nindex 0000000..0000000\nFiles too large to show differ\n"
    return FilePatch(change.path, status, os.fsencode(text), 0, 0, is_binary, too_large=True)
