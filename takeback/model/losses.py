"""What was destroyed and cannot come back. Undo, `log`, the picker and JSON all show this one record."""

from collections.abc import Sequence

from ..basics.record import Record
from . import entries as e
from . import lists
from .entries import FILE, SKIPPED, Change, Entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .entries import Why

_NOT_OURS_TO_LOSE = (e.DEPENDENCY, e.CLUTTER, e.SPECIAL, e.STORE, e.WORKTREE)


class Loss(Record):
    path: str
    why: "Why"  # there is no copy


def destroys(change: Change) -> bool:
    """Whether content that takeback does not have is gone from this path."""
    before, after = change.before, change.after
    if not before or before.content != "unknown" or before.cause == e.KEPT:
        return False
    if before.private:
        return after is None or after.oid != before.oid
    if after and after.kind != SKIPPED:  # it is in view now, which need not be a change
        return before.why == e.THINNED or (before.why == e.TOO_LARGE and not after.private)
    return True


def loss_in(change: Change) -> Loss | None:
    before = change.before
    if not before or not destroys(change) or before.why in _NOT_OURS_TO_LOSE:
        return None
    is_cheap = lists.is_output(change.path, before) or (
        before.why != e.THINNED and lists.is_cache(change.path)
    )
    return None if is_cheap else Loss(change.path, before.cause or before.why)


def losses(changes: Sequence[Change]) -> list[Loss]:
    """What was only moved is not among them."""
    moved = moved_away(changes)
    return [loss for change in changes if change.path not in moved and (loss := loss_in(change))]


def moved_away(changes: Sequence[Change]) -> dict[str, str]:
    """Old path -> new path, for what checkpoints leave out."""
    arrivals = {_identity(one.after): one.path for one in changes if one.after and one.after.identity}
    gone = [(one.path, one.before) for one in changes if one.before and one.before.identity]
    found = {path: arrivals.get(_identity(entry), path) for path, entry in gone}
    return {old: new for old, new in found.items() if new != old}


def _identity(entry: Entry) -> object:
    """A file's inode may be used again at once, so it has to have its size and time too."""
    if entry.kind == FILE or (entry.kind == SKIPPED and not e.hides(entry)):
        return entry.identity.partition(":")[0], e.size_and_time(entry)
    return entry.identity
