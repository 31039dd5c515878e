"""The states that a bisect can visit, and which to try next."""

from collections.abc import Sequence
from typing import Literal

from ...basics.record import Record, replace
from ...history.authors import TAKEBACK, Author, authors_of
from ...history.changes import is_covered
from ...history.timeline import History
from ...model.records import Checkpoint

Result = Literal["passes", "fails", "skipped"]


class Point(Record):
    state: Checkpoint
    authors: tuple[Author, ...] = ()  # of what changed since the point before
    has_undone_work: bool = False  # then it may fail for a reason that is gone


def points(history: History, start: Checkpoint) -> list[Point]:
    """Oldest first. A turn that your own edits came between has a point for each stretch."""
    found, waiting = [Point(start)], dict[Author, bool]()  # author -> whether their changes are in effect
    for span in history.between(start, history.now):
        is_a_visit = span.restore and span.before.bisecting
        for change in () if is_a_visit else filter(is_covered, history.changes(span)):
            for author in authors_of(change, span):
                waiting[author] = waiting.get(author) or history.in_effect(span.after, change.path)
        if waiting and not span.after.bisecting:
            authors, last = tuple(waiting), found[-1]
            is_undone = not any(waiting.values()) or last.has_undone_work
            point = Point(span.after, authors, is_undone and authors[0].agent != TAKEBACK)
            if authors == last.authors:
                found.pop()
            found.append(point)
            waiting = {}
    return _without_detours(found)


def _without_detours(every: Sequence[Point]) -> list[Point]:
    """A restore that leads back to an earlier state has broken nothing, and nor has what it took back."""
    before: dict[int, int] = {}  # by their places: a point -> the one before it on its way
    last_seen: dict[str, int] = {}
    here = -1
    for number, point in enumerate(every):
        tree = point.state.parts["files"]
        is_a_restore = bool(point.authors) and point.authors[0].agent == TAKEBACK
        if tree not in last_seen or not (is_a_restore or last_seen[tree] == here):
            before[number], last_seen[tree] = here, number
        here = last_seen[tree]
    found = []
    while here >= 0:
        found.append(every[here])
        here = before[here]
    return found[::-1]


class Search(Record):
    """The newest point is known to fail."""

    points: Sequence[Point]
    bad: int
    starts_at_oldest: bool
    good: int = -1
    skipped: frozenset[int] = frozenset()

    def next(self) -> int | None:
        """Until something passes it goes back in growing strides, as the cause is most likely recent."""
        untried = [number for number in range(self.good + 1, self.bad) if number not in self.skipped]
        clean = [number for number in untried if not self.points[number].has_undone_work]
        reached = min([self.bad, *self.skipped])
        backwards = 0 if self.starts_at_oldest else reached - max(len(self.points) - 1 - reached, 1)
        aim = backwards if self.good < 0 else (self.good + self.bad) / 2
        return min(clean or untried, key=lambda number: abs(number - aim), default=None)

    def after(self, number: int, result: Result) -> "Search":
        if result == "passes":
            return replace(self, good=number)
        if result == "fails":
            return replace(self, bad=number)
        return replace(self, skipped=self.skipped | {number})

    def suspects(self) -> list[Author]:
        between = self.points[self.good + 1 : self.bad + 1]
        return list(dict.fromkeys(author for point in between for author in point.authors))
