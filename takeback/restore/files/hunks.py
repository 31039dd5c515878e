"""A change to a text file as hunks, which can be taken back one by one."""

import io
from bisect import bisect_left
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Literal

from ...model.entries import FILE, Change, Entry
from ...model.records import Hunk
from ...snapshot.present import Present
from ...store import libgit
from ...store.objects import BLOB
from ..decisions import ClashingLines

Fate = Literal["free", "back already", "clash"]
AS_GIT_ASKS, SMALLEST = 3, 0  # lines of context, which also join the changes that lie within them
_MOST_TRIED, _MOST_LINES_MERGED = 100, 2_000_000  # each try merges the whole file


def lines_of(text: bytes) -> list[bytes]:
    return io.BytesIO(text).readlines()


class Hunks:
    """Only an edit to a text file has any."""

    def __init__(self, change: Change, present: Present, context: int = AS_GIT_ASKS) -> None:
        self.change, self._present = change, present
        self._now = present.get(change.path)
        old, new = self._text(change.before), self._text(change.after)
        self._old, self._new = lines_of(old or b""), lines_of(new or b"")
        ranges = [] if old is None or new is None else libgit.hunks(old, new, context)
        self.all = [Hunk(change.path, change.after.oid.hex(), *one) for one in ranges if change.after]

    def _text(self, entry: Entry | None) -> bytes | None:
        return self._present.text(entry.oid) if entry and entry.kind == FILE and not entry.private else None

    def without(self, hunks: Collection[Hunk]) -> bytes:
        """The new text, with these taken back."""
        lines = list(self._new)
        for hunk in sorted(hunks, key=lambda hunk: hunk.new, reverse=True):
            lines[slice(*hunk.new)] = self._old[slice(*hunk.old)]
        return b"".join(lines)

    def narrowed(self, hunks: Collection[Hunk]) -> Change:
        """The change as if it had made only these. Its old text stays in memory, so this is for a plan."""
        after = self.change.after
        assert after
        oid = self._present.objects.add(BLOB, self.without(hunks))
        return Change(self.change.path, Entry(FILE, after.mode, oid), after)

    @cached_property
    def _later(self) -> list[tuple[tuple[int, int], tuple[int, int]]]:
        """The edits since, as slices of the lines then and now."""
        return libgit.hunks(b"".join(self._new), self._text(self._now) or b"", SMALLEST)

    def _touching(self, hunk: Hunk) -> list[tuple[tuple[int, int], tuple[int, int]]]:
        first = bisect_left(self._later, hunk.new[0], key=lambda edit: edit[0][1])
        return self._later[first : bisect_left(self._later, hunk.new[1] + 1, key=lambda edit: edit[0][0])]

    @cached_property
    def fates(self) -> dict[Hunk, Fate]:
        """Only a real merge can tell, so that is tried where later edits come near."""
        near = [hunk for hunk in self.all if self._touching(hunk)]
        found: dict[Hunk, Fate] = dict.fromkeys(self.all, "free")
        tries = min(_MOST_TRIED, _MOST_LINES_MERGED // (len(self._new) + 1))
        for number, hunk in enumerate(near):
            found[hunk] = self._tried(hunk) if number < tries else "clash"
        return found

    def _tried(self, hunk: Hunk) -> Fate:
        now = self._text(self._now)
        merged = None if now is None else libgit.merge(b"".join(self._new), now, self.without([hunk]))
        if merged is None:
            return "clash"
        return "back already" if merged == now else "free"

    def standing(self) -> list[Hunk]:
        return [hunk for hunk, fate in self.fates.items() if fate != "back already"]

    def free(self) -> list[Hunk]:
        return [hunk for hunk, fate in self.fates.items() if fate == "free"]

    def clashes(self) -> Iterator[ClashingLines]:
        now = self._text(self._now)
        lines = lines_of(now or b"")
        for hunk in [one for one, fate in self.fates.items() if fate == "clash" and now is not None]:
            edits = self._touching(hunk)
            (first_then, first_now), (last_then, last_now) = edits[0], edits[-1]
            start, end = min(hunk.new[0], first_then[0]), max(hunk.new[1], last_then[1])
            before = [
                *self._new[start : hunk.new[0]],
                *self._old[slice(*hunk.old)],
                *self._new[hunk.new[1] : end],
            ]
            place = slice(first_now[0] - (first_then[0] - start), last_now[1] + (end - last_then[1]))
            sides = map(readable, (before, self._new[start:end], lines[place]))
            yield ClashingLines(hunk.path, place.start + 1, *sides)


def readable(lines: list[bytes]) -> tuple[str, ...]:
    return tuple(line.rstrip(b"\r\n").decode("utf-8", "surrogateescape") for line in lines)
