"""Rows and patches as `log`, `diff`, the picker and the replay page all show them."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from ..basics import MB, words
from ..basics.record import fields_of, replace
from ..browse.read import Reader
from ..history.rows import Row
from ..model.entries import THINNED, Change
from ..model.records import Hunk
from ..snapshot.present import LIMIT
from ..wording import git, losses, packages
from . import terminal
from .terminal import paint

if TYPE_CHECKING:
    from ..browse.patch import FilePatch

_MAX_EXCERPTED = 1_000_000  # bytes of a file
_MAX_HELD = 50_000_000  # bytes of all patches together, where they are printed in one go
WHOLE_FILE = "`takeback show ID PATH` prints one version of a file, whatever its size."
_CUT = "Cut: {}. `takeback show ID` has it all."


def row_json(row: Row, steps: bool) -> dict[str, object]:
    data: dict[str, object] = {"id": row.id, "before": row.start.name}
    for key in ("kind", "time", "agent", "session", "label", "files", "undone", "partly_undone", "elsewhere"):
        data[key] = getattr(row, key)
    data["git"] = [git.as_json(change) for change in row.git]
    data["packages"] = list(map(packages.as_json, row.packages))
    data["lost"] = losses.as_json(row.lost)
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
    first, *more = git.did(row.git) or [""]
    in_git = "git" if row.files else f"git: {words.short(first, 40)}{', …' if more else ''}"
    found = [_names(row.files, columns)] if row.files else []
    found += [in_git] if first else []
    found += [words.count(len(row.packages), "package")] if row.packages else []
    return ", ".join(found) or ("no change" if row.kind == "turn" and not row.elsewhere else "")


def marks(row: Row) -> str:
    found = ["undone" if row.undone else "partly undone" if row.partly_undone else "", losses.mark(row.lost)]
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
    yield from (f"  {line}" for line in losses.lines(row.lost, paint))
    yield from (f"  git: {did}" for did in git.did(row.git))
    yield from [f"  packages: {packages.did(row.packages)}"] if row.packages else []


def patches_json(patches: "Iterable[FilePatch]") -> list[dict[str, object]]:
    found = [fields_of(one) for one in patches]
    for one in found:
        one["patch"] = one.pop("text").decode("utf-8", "surrogateescape")
    return found


class Patches:
    """Makes the patches of one command, in bounded memory."""

    def __init__(self, reader: Reader, as_json: bool) -> None:
        self._reader = reader
        self.are_for_programs = as_json or not sys.stdout.isatty()
        is_streamed = self.are_for_programs and not as_json
        self._room = float("inf") if is_streamed else _MAX_HELD
        self.too_large: dict[str, bool] = {}  # each path, and whether it is binary

    def counts(self, changes: Iterable[Change]) -> "list[FilePatch]":
        """Without their text."""
        return [replace(one, text=b"") for change in changes for one in self._reader.patches(change)]

    def of(self, changes: Iterable[Change]) -> "Iterator[FilePatch]":
        from ..browse.patch import too_large

        for change in changes:
            for patch in self._reader.patches(change, with_binary=self.are_for_programs):
                if len(patch.text) > self._room:
                    patch = replace(patch, text=too_large(change, patch.binary).text, too_large=True)
                if patch.too_large:
                    self.too_large[patch.path] = patch.binary
                self._room -= len(patch.text)
                yield patch

    def why_too_large(self) -> str:
        together = "" if self._room == float("inf") else f", and all patches to {_MAX_HELD // MB} MB"
        limits = f"A file is limited to {LIMIT}{together}."
        return f"Too large for a patch: {words.listed(list(self.too_large))}. {limits}"

    def warn(self) -> None:
        if self.too_large:
            terminal.warn(f"{self.why_too_large()} {WHOLE_FILE}")


def why_left_out(changes: Sequence[Change], paths: Sequence[str], named: Sequence[str] = ()) -> list[str]:
    """`named` are the paths that the user asked for."""
    dropped = {
        one.path for one in changes for side in (one.before, one.after) if side and side.why == THINNED
    }
    rescued = {one.path for one in changes if one.is_private and one.path in named}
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
        counts = "too large to compare" if one.too_large else counts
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
        if line.startswith(("Binary files ", "Files too large ")):
            yield "(binary)" if line.startswith("Binary") else "(too large to show)", "dim"
            return
        in_header &= not line.startswith("@@")
        colour = "bold" if in_header else {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], "")
        yield words.plain(line.removesuffix("\r").expandtabs(4)), colour


def excerpt(
    reader: Reader, changes: Sequence[Change], per_file: int, in_all: int, hunk: Hunk | None = None
) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each file's diff lines, cut to a readable length with a note. Ignored files are left out."""
    shown = reader.printable(changes)[0]
    if hunk:
        shown = [one for one in shown if one.after and one.after.oid.hex() == hunk.blob][:1]
    for number, change in enumerate(shown):
        if in_all <= 0:
            yield "…", [(_CUT.format(words.count(len(shown) - number, "more file")), "dim")]
            return
        found = reader.hunk_patches(change, hunk) if hunk else reader.patches(change, limit=_MAX_EXCERPTED)
        if any(one.too_large for one in found):
            yield change.path, [("Cut: this file is too large. `takeback show ID PATH` prints it.", "dim")]
            continue
        every = (line for one in found for line in patch_lines(one.text) if line[1] != "bold")
        first = islice(every, per_file)
        lines = [(text if len(text) < 500 else text[:500] + " … (cut)", colour) for text, colour in first]
        if rest := sum(1 for _ in every):
            lines.append((_CUT.format(words.count(rest, "more line")), "dim"))
        in_all -= len(lines) + 1
        no_lines = f"({found[0].status}, with no change in content)" if found else "(permissions)"
        yield change.path, lines or [(no_lines, "dim")]
