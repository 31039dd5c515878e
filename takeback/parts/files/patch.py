"""Changes as a patch that `git apply` takes."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ...history.entries import FOLDER, Change, Entry
from .trees import git_mode

_ESCAPES = {7: b"\\a", 8: b"\\b", 9: b"\\t", 10: b"\\n", 13: b"\\r", 34: b'\\"', 92: b"\\\\"}


@dataclass
class FilePatch:
    path: str
    status: str  # added, deleted or changed
    text: bytes
    added: int = 0
    removed: int = 0
    binary: bool = False


def patches(changes: Sequence[Change], read: Callable[[bytes], bytes]) -> Iterator[FilePatch]:
    for change in changes:
        old, new = (side if side and side.kind != FOLDER else None for side in (change.before, change.after))
        # Git writes a file that became a link as a removal and an addition.
        for pair in [(old, None), (None, new)] if old and new and old.kind != new.kind else [(old, new)]:
            if found := _patch(change.path, *pair, read):
                yield found


def _name(side: bytes, path: str) -> bytes:
    raw = side + os.fsencode(path)
    if path.isprintable() and '"' not in path and "\\" not in path:
        return raw
    return b'"%s"' % b"".join(_ESCAPES.get(c, bytes([c]) if 32 <= c < 127 else b"\\%03o" % c) for c in raw)


def _patch(
    path: str, old: Entry | None, new: Entry | None, read: Callable[[bytes], bytes]
) -> FilePatch | None:
    from ...store.libgit import hunks

    a, b = _name(b"a/", path), _name(b"b/", path)
    lines, mode = [b"diff --git %s %s" % (a, b)], b""
    if old and new and git_mode(old) == git_mode(new):
        mode = b" " + git_mode(new)
    elif old and new:
        lines += [b"old mode " + git_mode(old), b"new mode " + git_mode(new)]
    elif old or new:
        lines += [
            word + git_mode(side)
            for word, side in ((b"deleted file mode ", old), (b"new file mode ", new))
            if side
        ]
    patch = FilePatch(path, "added" if not old else "deleted" if not new else "changed", b"")
    ids = [(side.oid if side else bytes(20)).hex().encode() for side in (old, new)]
    body = b""
    if ids[0] != ids[1]:
        lines.append(b"index %s..%s%s" % (*ids, mode))
        body, patch.added, patch.removed = hunks(read(old.oid) if old else b"", read(new.oid) if new else b"")
        patch.binary = body.startswith(b"GIT binary")
        if body and not patch.binary:
            end = b"\t" if " " in path else b""
            lines += [
                b"--- " + (a + end if old else b"/dev/null"),
                b"+++ " + (b + end if new else b"/dev/null"),
            ]
    patch.text = b"\n".join(lines) + b"\n" + body
    return patch if len(lines) > 1 else None
