"""Rows and patches as `log`, `diff`, the picker and the replay page all show them."""

from collections.abc import Iterator, Sequence
from itertools import islice

from ..basics import words
from ..history.entries import Change
from ..history.rows import Row
from ..parts.files.patch import FilePatch, patches
from ..workspace import read
from ..workspace.view import View

_MAX_FILE = 1_000_000


def row_json(row: Row, steps: bool) -> dict[str, object]:
    data: dict[str, object] = {
        key: getattr(row, key)
        for key in ("id", "before", "kind", "time", "agent", "label", "files", "undone", "partly_undone")
    }
    if row.kind == "step":
        data |= {key: row.call.get(key, "") for key in ("tool", "reach", "reason", "answer", "result")}
    return data | ({"steps": [row_json(step, False) for step in row.steps]} if steps else {})


def marks(row: Row) -> str:
    found = ["undone" if row.undone else "partly undone" if row.partly_undone else ""]
    if row.call.get("denied"):
        found.append("denied")
    elif row.call.get("reach") == "beyond":
        found.append(f"beyond undo: {row.call['reason']}")
    return words.plain(", ".join(filter(None, found)))


def patch_lines(patch: FilePatch) -> Iterator[tuple[str, str]]:
    """A patch for people to read: each line made harmless, with its colour."""
    in_header = True
    for line in patch.text.decode("utf-8", "surrogateescape").removesuffix("\n").split("\n"):
        if line == "GIT binary patch":
            yield "(binary)", "dim"
            return
        in_header &= not line.startswith("@@")
        colour = "bold" if in_header else {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], "")
        yield words.plain(line.removesuffix("\r").expandtabs(4)), colour


class _TooLarge(Exception):
    pass


def excerpt(
    view: View, changes: Sequence[Change], per_file: int, in_all: int
) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each file's diff lines, cut to a readable length with a note. Ignored files are left out."""

    def read_small(oid: bytes) -> bytes:
        data = b""
        for chunk in view.objects.chunks(oid):
            data += chunk
            if len(data) > _MAX_FILE:
                raise _TooLarge
        return data

    shown = read.printable(changes)[0]
    for number, change in enumerate(shown):
        if in_all <= 0:
            yield (
                "…",
                [
                    (
                        f"Cut: {words.count(len(shown) - number, 'more file')}. `takeback diff` has it all.",
                        "dim",
                    )
                ],
            )
            return
        try:
            found = list(patches([change], read_small))
        except _TooLarge:
            yield change.path, [("Cut: this file is over 1 MB. `takeback diff` has it all.", "dim")]
            continue
        every = (line for one in found for line in patch_lines(one) if line[1] != "bold")
        lines = [
            (text if len(text) < 500 else text[:500] + " … (cut)", colour)
            for text, colour in islice(every, per_file)
        ]
        if rest := sum(1 for _ in every):
            lines.append((f"Cut: {words.count(rest, 'more line')}. `takeback diff` has it all.", "dim"))
        in_all -= len(lines) + 1
        yield (
            change.path,
            lines
            or [(f"({found[0].status}, with no change in content)" if found else "(permissions)", "dim")],
        )
