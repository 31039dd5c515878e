"""Rows and patches as `log`, `diff`, the picker and the replay page all show them."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from ..basics import words
from ..basics.record import fields_of
from ..history.entries import RESCUE, THINNED, Change
from ..history.rows import Row
from ..wording import git
from ..workspace.read import Reader
from . import terminal
from .terminal import paint

if TYPE_CHECKING:
    from ..parts.files.patch import FilePatch

_MAX_FILE = 1_000_000
_CUT = "Cut: {}. `takeback show ID` has it all."


def row_json(row: Row, steps: bool) -> dict[str, object]:
    data: dict[str, object] = {"id": row.id, "before": row.start.name}
    for key in ("kind", "time", "agent", "label", "files", "undone", "partly_undone", "elsewhere"):
        data[key] = getattr(row, key)
    data["git"] = [git.as_json(change) for change in row.git]
    if row.kind == "step":
        data |= {key: getattr(row.call, key) for key in ("tool", "reach", "reason", "answer", "result")}
    return data | ({"steps": [row_json(step, False) for step in row.steps]} if steps else {})


def _names(paths: Sequence[str], columns: int) -> str:
    """One or two are named, without their folders if that is what fits."""
    if len(paths) > 2:
        return words.count(len(paths), "file")
    whole = words.plain(", ".join(paths))
    names = ", ".join(path.rpartition("/")[2] for path in paths)
    return whole if words.width(whole) <= columns else words.short(names, columns)


def extent(row: Row, columns: int = 50) -> str:
    """How much it changed."""
    files = [_names(row.files, columns)] if row.files else []
    first, *more = git.did(row.git) or [""]
    if not first:
        return "".join(files) or ("no change" if row.kind == "turn" and not row.elsewhere else "")
    return f"{files[0]}, git" if files else f"git: {words.short(first, 40)}{', …' if more else ''}"


def marks(row: Row) -> str:
    found = ["undone" if row.undone else "partly undone" if row.partly_undone else ""]
    if row.call.denied:
        found.append("denied")
    elif row.call.is_beyond:
        found.append(f"beyond undo: {row.call.reason}")
    if row.elsewhere:
        found.append(f"also in {words.listed(list(map(words.tilde, row.elsewhere)), 3)}")
    return words.plain(", ".join(filter(None, found)))


def warn_of_damage(reader: Reader) -> None:
    if damage := reader.history.damage:
        terminal.warn(f"Older checkpoints cannot be read: {damage}. See `takeback status --check`.")


def row_in_full(row: Row) -> Iterator[str]:
    facts = [paint(row.id, "yellow"), row.agent, words.age(row.time), paint(marks(row), "red")]
    yield " · ".join(filter(None, facts))
    yield from (f"    {words.plain(line.expandtabs(4))}" for line in row.label.splitlines())
    yield from (f"  git: {did}" for did in git.did(row.git))


def patches_json(patches: "Iterable[FilePatch]") -> list[dict[str, object]]:
    found = [fields_of(one) for one in patches]
    for one in found:
        one["patch"] = one.pop("text").decode("utf-8", "surrogateescape")
    return found


def patches_of(reader: Reader, changes: Iterable[Change], stat: bool, as_json: bool) -> "Iterator[FilePatch]":
    """`stat` if only their counts are printed."""
    needs_bytes = as_json or not (stat or sys.stdout.isatty())
    for change in changes:
        yield from (reader.patches(change) or ()) if needs_bytes else reader.summary(change)


def why_left_out(changes: Sequence[Change], paths: Sequence[str], named: Sequence[str] = ()) -> list[str]:
    """`named` are the paths that the user asked for."""
    dropped = {
        one.path for one in changes for side in (one.before, one.after) if side and side.why == THINNED
    }
    rescued = {one.path for one in changes if one.part == RESCUE and one.path in named}
    reasons: dict[str, list[str]] = {}
    for path in paths:
        why = "as a version of it has no copy" if path in rescued else "being ignored or skipped"
        reasons.setdefault("as a version went to fit max_store_size" if path in dropped else why, []).append(
            path
        )
    return [f"Left out, {why}: {words.listed(its)}." for why, its in reasons.items()]


def stat_lines(found: "Sequence[FilePatch]") -> Iterator[str]:
    widest = min(max((words.width(words.plain(one.path)) for one in found), default=0), 60)
    for one in found:
        counts = f"{paint(f'+{one.added}', 'green')} {paint(f'-{one.removed}', 'red')}"
        name = words.padded(words.plain(one.path), widest)
        yield f" {name}  {one.status:<7}  {'binary' if one.binary else counts}"
    added, removed = sum(one.added for one in found), sum(one.removed for one in found)
    yield f" {words.count(len({one.path for one in found}), 'file')} changed, +{added:,} -{removed:,}"


def print_with_patches(items: "Iterable[str | FilePatch]") -> None:
    """A terminal gets harmless text, and anything else each patch's exact bytes."""

    def lines(item: "str | FilePatch") -> list[str]:
        return [item] if isinstance(item, str) else [paint(*line) for line in patch_lines(item.text)]

    if sys.stdout.isatty():
        terminal.page(line for item in items for line in lines(item))
        return
    for item in items:
        data = f"{item}\n".encode(sys.stdout.encoding, "replace") if isinstance(item, str) else item.text
        sys.stdout.buffer.write(data)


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
