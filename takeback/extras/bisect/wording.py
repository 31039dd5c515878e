"""A bisect in words."""

from ...basics import words
from ...basics.errors import TakebackError
from ...history.rows import Row
from ...model.records import NOW
from .run import Bisected
from .search import Point


def when(point: Point) -> str:
    if point.state.kind == NOW:
        return "now"
    if not point.authors:
        return f"at {point.state.id}, where the search begins"
    author = point.authors[0]
    return f'after "{words.short(author.label)}" ({author.agent}, {author.id})'


def culprit(found: Bisected) -> Row:
    """Raises if there is no one row that is known to be it."""
    if not found.suspects:
        hint = "If the test itself is newer than the fault, keep it outside the project, where it stays put."
        fails, skipped = when(found.oldest_failing), words.count(found.skipped, "older state")
        if found.skipped:
            raise TakebackError(
                f"It fails {fails}, and nothing is known of the {skipped} that it skipped.", hint
            )
        raise TakebackError(f"It never passed in the states that it tried: it fails even {fails}.", hint)
    if len(found.suspects) > 1:
        rows = [f'{row.id}  {row.agent}  "{words.short(row.label)}"' for row in found.suspects[:20]]
        message = f"It is one of {len(found.suspects):,} rows, whose states were skipped or are the same:"
        raise TakebackError("\n".join([message, *rows]), "`takeback show ID` prints each one's patch.")
    return found.suspects[0]
