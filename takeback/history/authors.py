"""Who is named for a change: the row of `log` that it belongs to."""

from ..basics.record import Record, replace
from ..model.entries import Change
from ..model.records import SAVE, TO
from .owners import owner_of
from .turns import GAP_LABEL, YOU, Restore, Span, Turn

TAKEBACK = "takeback"


class Author(Record):
    id: str
    agent: str
    label: str
    time: float
    rivals: tuple[str, ...] = ()  # the ids of turns that ran at the same time, and may as well have done it


def restore_title(restore: Restore) -> str:
    words = f"went to {restore.about.target}" if restore.about.verb == TO else restore.about.verb
    return words if restore.about.done else f"{words} (unfinished)"


def of_turn(turn: Turn) -> Author:
    return Author(turn.name, YOU if turn.agent == SAVE else turn.agent, turn.title, turn.last.time)


def outside_a_turn(span: Span) -> Author:
    gap = span.after.lost_prompt
    agent, label = (gap.agent, GAP_LABEL) if gap else (YOU, "edits outside a turn")
    return Author(span.after.name, agent, label, span.after.time)


def authors_of(change: Change, span: Span) -> list[Author]:
    """Several, if any of them may have made it."""
    if restore := span.restore:
        return [Author(restore.end.name, TAKEBACK, restore_title(restore), restore.end.time)]
    return [of_turn(turn) for turn in owner_of(change, span).turns] or [outside_a_turn(span)]


def author_of(change: Change, span: Span) -> Author:
    first, *others = authors_of(change, span)
    return replace(first, rivals=tuple(one.id for one in others)) if others else first
