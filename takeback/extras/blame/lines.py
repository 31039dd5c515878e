"""Who wrote each line of a file. A line that a restore brings back keeps its first author."""

from collections.abc import Iterator, Sequence

from ...basics import words
from ...basics.errors import TakebackError
from ...basics.record import Record, replace
from ...browse.read import Reader
from ...history import names
from ...history.authors import Author, author_of
from ...history.changes import net
from ...history.timeline import History
from ...history.turns import Span
from ...model import entries as e
from ...model.entries import FILE, THINNED, Change, Entry
from ...model.records import Checkpoint
from ...restore.files import renames
from ...restore.files.hunks import SMALLEST, lines_of, readable
from ...snapshot.present import LIMIT, Present
from ...snapshot.trees import top_of
from ...store import libgit, markers

_DROPPED = b"dropped"  # in place of the ids of versions that the size cap has taken


class Line(Record):
    number: int
    text: str
    author: Author


class Version(Record):
    oid: bytes  # empty while there is no such file
    author: Author | None  # None for a restore


def blame(history: History, present: Present, path: str) -> list[Line]:
    versions = list(_versions(history, present, path))[::-1]
    credits = Credits(present, _unknown(history))
    for version, following in zip(versions, [*versions[1:], None], strict=True):
        # What a turn wrote and then put back as it was is not its line.
        if not (following and version.author and following.author == version.author):
            credits.add(version)
    texts = readable(lines_of(credits.text))
    return [Line(number, *line) for number, line in enumerate(zip(texts, credits.authors, strict=True), 1)]


def _unknown(history: History) -> Author:
    oldest = history.beginning()
    return Author(oldest.id, "", "older than the checkpoints", oldest.time)


def _versions(history: History, present: Present, path: str) -> Iterator[Version]:
    """Newest first, under each name that the file has had."""

    def oid_at(checkpoint: Checkpoint) -> bytes:
        oid = present.trees.file_id(checkpoint, path)
        entry = present.trees.get(checkpoint, path) if has_holes and not oid else None
        return _DROPPED if entry and entry.why == THINNED else oid

    has_holes = markers.is_placed(present.project.store, markers.THINNED)
    oid = oid_at(history.now)
    for span in history.spans():
        if (before := oid_at(span.before)) != oid:
            change = Change(path, Entry(FILE) if before else None, Entry(FILE) if oid else None)
            yield Version(oid, None if span.restore else author_of(change, span))
            path = (
                _moved_over(history, span, oid) if before else _old_name(history, present, span, path)
            ) or path
            oid = oid_at(span.before)
    yield Version(oid, _unknown(history))


def _moved_over(history: History, span: Span, oid: bytes) -> str:
    gone = [one for one in history.changes(span) if not one.after] if oid else []
    return next((one.path for one in gone if one.before and one.before.oid == oid), "")


def _old_name(history: History, present: Present, span: Span, path: str) -> str:
    """An agent may write the new file in one call, and delete the old one in another."""
    stretches = [[span], *(history.spans_of(turn) for turn in span.turns[:1])]
    changes = (net(change for one in spans for change in history.changes(one)) for spans in stretches)
    return next(filter(None, (renames.old_name(path, one, present) for one in changes)), "")


class Credits:
    """The author of each line, as the versions follow one another."""

    def __init__(self, present: Present, unknown: Author) -> None:
        self._present, self._unknown = present, unknown
        self.text = b""
        self._hole = ""  # why the last version could not be read. Then nobody knows who wrote what is new.
        self.authors: Sequence[Author] = []
        self._earlier: dict[bytes, Sequence[Author]] = {}  # by version, oldest first

    def add(self, version: Version) -> None:
        text = None if version.oid == _DROPPED else self._read(version.oid)
        if text is None:
            self._hole = "dropped" if version.oid == _DROPPED else "too large"
            return
        if self._hole:
            unsure = replace(self._unknown, label=f"unknown: a version was {self._hole}")
            version, self._hole = Version(version.oid, unsure), ""
        if not version.author and version.oid in self._earlier:
            self.authors = self._earlier[version.oid]
        else:
            found = _carried(self.text, self.authors, text)
            for oid, authors in () if version.author else reversed(self._earlier.items()):
                if all(found):
                    break
                older = _carried(self._read(oid) or b"", authors, text)
                found = [one or other for one, other in zip(found, older, strict=True)]
            self.authors = [one or version.author or self._unknown for one in found]
        self.text = text
        self._earlier.pop(version.oid, None)
        self._earlier[version.oid] = self.authors

    def _read(self, oid: bytes) -> bytes | None:
        """None if it is too large. A binary version has no lines."""
        content = self._present.content(oid) if oid else b""
        return b"" if content and b"\0" in content else content


def _carried(old: bytes, authors: Sequence[Author], new: bytes) -> list[Author | None]:
    """For each line of the new text, its author if the old one has it too."""
    found: list[Author | None] = list(authors)
    for (start, end), (first, last) in reversed(libgit.hunks(old, new, SMALLEST)):
        found[start:end] = [None] * (last - first)
    return found


def file_meant_by(reader: Reader, word: str, path: str) -> str:
    if reader.find.exists(path):
        return path
    every = reader.present.trees.below(top_of(reader.history.now))
    files = [one for one, entry in every if entry.kind == e.FILE]
    found = names.named(word, files) or names.globbed(word, path, files)
    if len(found) > 1:
        raise TakebackError(f"{word} could be {words.listed(sorted(found))}.", "Give one of these paths.")
    if not found:
        hint = f"If it was deleted, `takeback recover {words.quoted(word)}` brings it back."
        raise TakebackError(f"There is no file {word}.", hint)
    return found[0]


def blame_of(reader: Reader, path: str) -> list[Line]:
    entry, log = (
        reader.present.get(path),
        f"`takeback log {words.quoted(path or '.')}` shows who changed it.",
    )
    if not entry or entry.why:
        why = f": it is {words.WHY[entry.why]}" if entry else ""
        raise TakebackError(f"Checkpoints do not hold the lines of {path}{why}.", log)
    if entry.kind != e.FILE:
        raise TakebackError(f"{path or '.'} is a {entry.kind}.", log)
    if reader.present.text(entry.oid) is None:
        raise TakebackError(f"{path} is binary, or over {LIMIT}.", log)
    return blame(reader.history, reader.present, path)
