"""Rows and patches as `log`, `diff`, the picker and the replay page all show them."""

from collections.abc import Iterator, Sequence
from itertools import islice

from ..basics import words
from ..history.entries import Change
from ..history.rows import Row
from ..workspace.read import Reader

_MAX_FILE = 1_000_000
_CUT = "Cut: {}. `takeback diff` has it all."


def row_json(row: Row, steps: bool) -> dict[str, object]:
    data: dict[str, object] = {"id": row.id, "before": row.start.name}
    for key in ("kind", "time", "agent", "label", "files", "undone", "partly_undone", "elsewhere"):
        data[key] = getattr(row, key)
    if row.kind == "step":
        data |= {key: getattr(row.call, key) for key in ("tool", "reach", "reason", "answer", "result")}
    return data | ({"steps": [row_json(step, False) for step in row.steps]} if steps else {})


def marks(row: Row) -> str:
    found = ["undone" if row.undone else "partly undone" if row.partly_undone else ""]
    if row.call.denied:
        found.append("denied")
    elif row.call.is_beyond:
        found.append(f"beyond undo: {row.call.reason}")
    if row.elsewhere:
        found.append(f"also in {words.listed(list(map(words.tilde, row.elsewhere)), 3)}")
    return words.plain(", ".join(filter(None, found)))


def patch_lines(patch: bytes) -> Iterator[tuple[str, str]]:
    """A patch for people to read: each line made harmless, with its colour."""
    in_header = True
    for line in patch.decode("utf-8", "surrogateescape").removesuffix("\n").split("\n"):
        if line == "GIT binary patch":
            yield "(binary)", "dim"
            return
        in_header &= not line.startswith("@@")
        colour = "bold" if in_header else {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], "")
        yield words.plain(line.removesuffix("\r").expandtabs(4)), colour


def excerpt(
    reader: Reader, changes: Sequence[Change], per_file: int, in_all: int
) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each file's diff lines, cut to a readable length with a note. Ignored files are left out."""
    shown = reader.printable(changes)[0]
    for number, change in enumerate(shown):
        if in_all <= 0:
            yield "…", [(_CUT.format(words.count(len(shown) - number, "more file")), "dim")]
            return
        found = reader.patches(change, _MAX_FILE)
        if found is None:
            yield change.path, [(_CUT.format("this file is over 1 MB"), "dim")]
            continue
        every = (line for one in found for line in patch_lines(one.text) if line[1] != "bold")
        first = islice(every, per_file)
        lines = [(text if len(text) < 500 else text[:500] + " … (cut)", colour) for text, colour in first]
        if rest := sum(1 for _ in every):
            lines.append((_CUT.format(words.count(rest, "more line")), "dim"))
        in_all -= len(lines) + 1
        no_lines = f"({found[0].status}, with no change in content)" if found else "(permissions)"
        yield change.path, lines or [(no_lines, "dim")]
