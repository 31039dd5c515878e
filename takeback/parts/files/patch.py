"""Changes as a patch that `git apply` takes, and as hunks that can be taken back one by one."""

import io
import os
import re
from collections.abc import Iterator, Sequence

from ...basics.record import Record
from ...history.entries import FILE, FOLDER, Change, Entry, is_a
from ...history.records import Hunk
from ...store import libgit
from ...store.objects import BLOB
from .present import Present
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


def _texts(change: Change, present: Present) -> tuple[bytes, bytes]:
    if change.before and change.after and is_a(FILE, change.before) and is_a(FILE, change.after):
        old, new = present.text(change.before.oid), present.text(change.after.oid)
        if old is not None and new is not None:
            return old, new
    return b"", b""


def hunks_of(change: Change, present: Present) -> list[Hunk]:
    """Only an edit to a text file has any."""
    blob = change.after.oid.hex() if change.after else ""
    return [Hunk(change.path, blob, old, new) for old, new in libgit.hunks(*_texts(change, present))]


def narrowed(change: Change, hunks: Sequence[Hunk], present: Present) -> Change:
    """The change as if it had made only these of its hunks."""
    assert change.after
    old, lines = (io.BytesIO(text).readlines() for text in _texts(change, present))
    for hunk in sorted(hunks, key=lambda hunk: hunk.new, reverse=True):
        lines[slice(*hunk.new)] = old[slice(*hunk.old)]
    oid = present.objects.add(BLOB, b"".join(lines))
    return Change(change.path, Entry(FILE, change.after.mode, oid, change.after.private), change.after)
