"""Answers the questions that lead to a turn: which rows, which deleted file, whose line."""

import os
from collections.abc import Callable, Iterator, Sequence

from ..basics.record import Record
from ..history import names
from ..history.deleted import Deleted, Deletions, is_parting
from ..history.rows import Row, Wanted, rows, rows_ending_at
from ..history.timeline import History
from ..model import entries as e
from ..model import lists
from ..model.entries import Change
from ..snapshot.present import Present
from .notes import OlderCopy
from .searching import SpanSearch
from .which import choose

_MOST_OFFERED = 5


class Query(Record):
    everything: bool = False
    steps: bool = False
    paths: Sequence[str] = ()
    text: str = ""  # that a row added or removed
    since: float = 0.0


class Finder:
    def __init__(self, history: History, present: Present) -> None:
        self._history, self._present = history, present
        self.deletions = Deletions(
            history, self.exists, SpanSearch(history, present.project.store, is_parting)
        )

    def exists(self, path: str) -> bool:
        return os.path.lexists(self._present.project.full(path))

    def rows(self, query: Query) -> Iterator[Row]:
        return rows(self._history, query.everything, query.steps, self.wanted(query), query.since)

    def wanted(self, query: Query) -> Wanted | None:
        """None if it is about no particular changes."""
        paths = set(query.paths)
        alters = self._alters(paths, lambda entry: self._occurrences(os.fsencode(query.text), entry))

        def is_wanted(change: Change) -> bool:
            is_there = (
                not paths or "" in paths or not paths.isdisjoint([change.path, *e.parents(change.path)])
            )
            return is_there and (not query.text or alters(change))

        search = SpanSearch(self._history, self._present.project.store, is_wanted)
        return Wanted(is_wanted, search) if paths or query.text else None

    def _occurrences(self, text: bytes, entry: e.Entry) -> int:
        """It is read in pieces, so any size will do. A binary file has none."""
        found, tail = 0, b""
        for chunk in self._present.chunks(entry):
            if b"\0" in chunk:
                return 0
            *before, rest = (tail + chunk).split(text)
            found, tail = found + len(before), rest[max(len(rest) - len(text) + 1, 0) :]
        return found

    def _alters(self, named: set[str], look_for: Callable[[e.Entry], int]) -> Callable[[Change], bool]:
        """Whether a change alters what is found in a file. An ignored file is read only if it is named."""
        known: dict[bytes, int] = {}

        def found_in(entry: e.Entry | None, path: str) -> int:
            if (
                not entry
                or entry.kind != e.FILE
                or (entry.private and not (path in named and self._present.pool.has(entry)))
            ):
                return 0
            if entry.oid not in known:
                known[entry.oid] = look_for(entry)
            return known[entry.oid]

        def alters(one: Change) -> bool:
            if any(side and side.why == e.THINNED for side in (one.before, one.after)):
                return False
            return found_in(one.before, one.path) != found_in(one.after, one.path)

        return alters

    def search(self, text: str) -> Iterator[Row]:
        """In prompts, commands, paths and ids, and in the lines that were changed. Case is ignored."""
        wanted = text.casefold()

        def lines_with_it(entry: e.Entry) -> int:
            whole = (self._present.text(entry.oid) or b"").decode(errors="surrogateescape")
            if wanted not in whole.casefold():
                return 0
            return hash(tuple(line for line in whole.splitlines() if wanted in line.casefold()))

        alters = self._alters(set(), lines_with_it)
        for row in rows(self._history, steps=True):
            about = (row.id, row.label, *row.files, *(step.label for step in row.steps))
            about += tuple(change.subject for change in row.git)
            if any(wanted in one.casefold() for one in about) or any(map(alters, row.changes)):
                yield row

    def changed_paths(self, word: str, path: str) -> list[str]:
        """What a word means to `log`. `path` is the word as a path in the project."""
        known: set[str] = set()
        for span in () if self.exists(path) else self._history.spans():
            for change in self._history.changes(span):
                known.update([] if change.path in known else [change.path, *e.parents(change.path)])
            if path in known:
                return [path]
        return sorted(names.named(word, known) or names.globbed(word, path, known)) or [path]

    def row(self, given: str) -> Row:
        found = rows_ending_at(self._history, choose.resolve(self._history, given))
        if given.endswith(choose.YOURS):
            found = [row for row in found if row.kind == "you"] or found
        return next((row for row in found if given.endswith("+") and row.id.startswith(given[:-1])), found[0])

    def deleted(self, by_restores_too: bool = True) -> Iterator[Deleted]:
        """Those that can come back. One that was only renamed is not lost."""
        found = (one for one in self.deletions if by_restores_too or not one.span.restore)
        return (
            one for one in found if not (one.moved_to or one.why_no_copy or lists.is_of_output(one.change))
        )

    def older_copies(self, lost: Sequence[str]) -> Iterator[OlderCopy]:
        """Of the first few files that were deleted while they had no copy."""
        for path in lost[:_MOST_OFFERED]:
            one = self.deletions.file_at(path)
            if one and one.copied:
                yield OlderCopy(path, one.copied)
