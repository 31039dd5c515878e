"""Finds the few spans of a long history that hold a wanted change, on two cores."""

from collections.abc import Callable, Sequence

from ..history.timeline import History
from ..history.turns import Span
from ..model.entries import Change
from ..store.repo import Store
from ..system import process

_BY_ITSELF = 100  # spans; most searches end among the newest
_MANY = 200


class SpanSearch:
    def __init__(self, history: History, store: Store, wanted: Callable[[Change], bool]) -> None:
        self._history, self._store, self._wanted = history, store, wanted
        self._known: dict[str, bool] = {}

    def __call__(self, span: Span) -> bool:
        age = self._history.age(span.after)
        if span.id not in self._known and age >= _BY_ITSELF:
            self._look_ahead(span, 8 * age)
        return self._known[span.id] if span.id in self._known else self._holds(span)

    def _holds(self, span: Span) -> bool:
        return any(map(self._wanted, self._history.changes(span)))

    def _look_ahead(self, first: Span, count: int) -> None:
        spans = [first]
        while len(spans) < count and (span := self._history.span_before(spans[-1].before)):
            spans.append(span)
            if len(spans) == _MANY:
                self._store.expect_many_reads()

        def ids_in(halves: Sequence[list[Span]]) -> list[str]:
            return [span.id for half in halves for span in half if self._holds(span)]

        middle = len(spans) // 2  # neighbours share their trees, so they stay together
        found = set(process.on_two_cores(ids_in, [spans[:middle], spans[middle:]]))
        self._known |= {span.id: span.id in found for span in spans}
