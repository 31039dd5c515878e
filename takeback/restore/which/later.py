"""What else goes when a clash is settled by force: every later change to the clashing paths."""

from collections.abc import Sequence

from ...basics.record import Record
from ...history.owners import owner_of
from ...history.timeline import History
from ...history.turns import Span, Turn
from ...model.entries import parents
from .choose import Selection


class LaterChanges(Record):
    turns: tuple[Turn, ...] = ()  # newest first
    wiped: dict[str, list[str]] = {}  # span -> paths


def later_changes(history: History, later: Sequence[Span], clashes: tuple[str, ...]) -> LaterChanges:
    turns: dict[str, Turn] = {}
    wiped: dict[str, list[str]] = {}
    clashing = set(clashes)
    for span in reversed(later) if clashes else ():
        for change in Selection().live(history, span) if not span.restore else ():
            if change.path in clashing or not clashing.isdisjoint(parents(change.path)):
                wiped.setdefault(span.id, []).append(change.path)
                turns |= {turn.key: turn for turn in owner_of(change, span).turns}
    return LaterChanges(tuple(turns.values()), wiped)
