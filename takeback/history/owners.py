"""Whose change it is, and how we know. Undo and `log` both ask here."""

from typing import Literal

from ..basics.record import Record
from .entries import Change, is_under
from .turns import Call, Span, Turn

Who = Turn | Call | None  # None is you


class Owner(Record):
    """Several turns or calls mean that any of them may have made the change."""

    evidence: Literal["a restore ran", "a call named it", "a call ran", "a turn ran", "nothing ran"]
    turns: tuple[Turn, ...] = ()
    calls: tuple[Call, ...] = ()

    def includes(self, who: Who) -> bool:
        if who is None:
            return self.evidence == "nothing ran"
        return any(who is one for one in (*self.turns, *self.calls))


def owner_of(change: Change, span: Span) -> Owner:
    if span.restore:
        return Owner("a restore ran")
    if not span.calls:
        return Owner("a turn ran", span.turns) if span.turns else Owner("nothing ran")
    # If only edit calls ran, it stays theirs: an editing tool may touch more than it names.
    calls = tuple(call for call in span.calls if not call.about.paths) or span.calls
    if is_named := any(_names(call, change) for call in span.calls):
        calls = tuple(call for call in span.calls if _names(call, change) or _mentions(call, change))
    turns = tuple(turn for turn in span.turns if _made(turn, calls) or span.claims_all(turn))
    return Owner("a call named it" if is_named else "a call ran", turns, calls)


def _mentions(call: Call, change: Change) -> bool:
    return not call.about.paths and change.path.rpartition("/")[2] in call.about.label


def _names(call: Call, change: Change) -> bool:
    """A call that names a file also makes the folders above it."""
    made = change.before is None and any(is_under(path, [change.path]) for path in call.about.paths)
    return made or change.path in call.about.paths


def _made(turn: Turn, calls: tuple[Call, ...]) -> bool:
    return any(call.turn == turn.key for call in calls)
