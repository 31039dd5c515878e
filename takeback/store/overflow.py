"""What a clean-up did about a store that had passed its cap, kept until a hook can tell the user."""

from __future__ import annotations

from ..basics.record import Record, fields_of
from ..system import files
from . import markers
from .objects import short_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from .repo import Store

    Spent = Literal["nothing", "large versions", "steps", "turns"]

CACHE = "overflow"
_BY_WORTH = ("nothing", "large versions", "steps", "turns")


class Overflow(Record):
    cap: int
    spent: Spent  # the most valuable thing that went
    cause: str  # the file that took the most room
    size: int  # of all its versions


def last(store: Store) -> Overflow | None:
    fields = files.load_cache(store.cache_path(CACHE))
    return Overflow(**fields) if fields else None


def note(store: Store, overflow: Overflow) -> None:
    """The same news is told only once, however many clean-ups bring it."""
    untold = last(store) if markers.is_placed(store, markers.UNTOLD) else None
    if untold and _BY_WORTH.index(untold.spent) > _BY_WORTH.index(overflow.spent):
        return  # worse news is still waiting
    files.save_cache(store.cache_path(CACHE), fields_of(overflow))
    is_one_files_doing = overflow.size > overflow.cap // 10
    news = "overflow-" + short_hash(
        f"{overflow.cap} {overflow.spent} {is_one_files_doing and overflow.cause}"
    )
    if not markers.is_placed(store, news):
        markers.place(store, markers.UNTOLD)
        markers.place(store, news)


def take_untold(store: Store) -> Overflow | None:
    markers.clear(store, markers.UNTOLD)
    return last(store)
