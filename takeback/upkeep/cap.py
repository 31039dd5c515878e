"""Decides what goes when a store has passed `max_store_size`. What matters least goes first.

1. Objects that git has dropped
2. Old versions of files that take 1 MB or more
3. Versions that a turn both made and replaced, so that its steps no longer go back singly
4. The last version of a deleted large file
5. Whole turns and named checkpoints
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from ..basics.record import Record, replace
from ..history.owners import owner_of
from ..history.timeline import History
from ..model import entries as e
from ..model.records import Checkpoint
from ..snapshot.trees import Trees, top_of
from ..store import packs
from ..store.check import Reachable
from ..store.overflow import Overflow
from ..store.repo import Store
from ..system import files

HEADROOM = 0.9  # stop short of the cap, or the next checkpoint would start a clean-up again
LARGE = 1_000_000  # as stored


class Version(Record):
    """A file's content that only older checkpoints hold."""

    oid: bytes
    size: int
    paths: frozenset[str]
    is_step: bool  # a turn both made and replaced it, so undoing that turn does not need it
    is_last: bool  # the file was then deleted


class Cuts(Record):
    overflow: Overflow
    dropped: int = 0  # of the oldest checkpoints
    versions: Sequence[Version] = ()


def plan(
    store: Store,
    history: History,
    checkpoints: Sequence[Checkpoint],
    promised: int,
    sizes: Mapping[bytes, int],
    cap: int,
) -> Cuts | None:
    """For these checkpoints, of which the newest `promised` + 1 stay whole. None if they fit."""
    reachable = Reachable(store)
    needs = [reachable.add(checkpoint) for checkpoint in checkpoints]
    sizes = _as_freed(store, sizes, needs)
    costs = [sum(sizes.get(oid, 0) for oid in its) for its in needs]
    total, floor = sum(costs), sum(costs[: promised + 1])
    if total + files.size_below(store.cache) <= cap:
        return None
    older = {oid: sizes.get(oid, 0) for its in needs[promised + 1 :] for oid in its}
    versions = _old_versions(history, checkpoints[-1], older)
    excess = total - max(HEADROOM * cap, 1.05 * floor)
    if excess < total / 20:  # the project itself fills the store, and its history is next to nothing
        return Cuts(Overflow(cap, "nothing", *_heaviest(store, history, versions, sizes)))
    dropped: dict[bytes, Version] = {}
    for version in _least_needed_first(versions, total):
        if excess > 0:
            dropped[version.oid] = version
            excess -= version.size
    count = len(checkpoints)
    while excess > 0 and count > promised + 1:
        count -= 1
        excess -= sum(sizes.get(oid, 0) for oid in needs[count] if oid not in dropped)
    overflow = Overflow(cap, "large versions", *_heaviest(store, history, versions, sizes))
    if count < len(checkpoints):
        overflow = replace(overflow, spent="turns")
    elif any(version.size < LARGE for version in dropped.values()):
        overflow = replace(overflow, spent="steps")
    return Cuts(overflow, len(checkpoints) - count, list(dropped.values()))


def _as_freed(store: Store, sizes: Mapping[bytes, int], needs: Sequence[list[bytes]]) -> dict[bytes, int]:
    """Of versions that are deltas of one another, one stays whole until the newest goes. So that one pays."""
    roots: dict[bytes, bytes] = {}
    for pack in packs.pack_names(store.objects):
        with suppress(FileNotFoundError, ValueError, IndexError):  # whoever reads it will find any damage
            roots |= packs.delta_roots(pack)
    found, settled = dict(sizes), set[bytes]()
    for oid in (oid for its in needs for oid in its if oid in sizes):
        if (root := roots.get(oid, oid)) not in settled and root in sizes:
            settled.add(root)
            found[oid], found[root] = sizes[root], sizes[oid]
    return found


def _least_needed_first(versions: Sequence[Version], total: int) -> Iterator[Version]:
    large = [one for one in versions if one.size >= LARGE]
    steps = [one for one in versions if one.size < LARGE and one.is_step]
    yield from (one for one in large if one.is_step)
    yield from (one for one in large if not one.is_step and not one.is_last)
    yield from steps if sum(one.size for one in steps) > total / 100 else ()
    yield from (one for one in large if not one.is_step and one.is_last)


def _old_versions(history: History, oldest: Checkpoint, sizes: Mapping[bytes, int]) -> list[Version]:
    """Those that `sizes` lists, in the order in which they were last replaced."""
    found: dict[bytes, Version] = {}
    written_by: dict[str, str] = {}  # a path -> the turn that made its present version
    created_by: dict[str, str] = {}
    for span in history.between(oldest, history.now):
        for change in history.changes(span):
            turns, path, old = owner_of(change, span).turns, change.path, change.before
            turn = turns[0].key if len(turns) == 1 else ""
            if old and old.kind == e.FILE and not old.private and old.oid in sizes:
                is_last = not change.after and not (turn and created_by.get(path) == turn)
                is_step = bool(turn) and written_by.get(path) == turn and not is_last
                same = found.pop(old.oid, Version(old.oid, sizes[old.oid], frozenset(), True, False))
                is_step, is_last = is_step and same.is_step, is_last or same.is_last
                found[old.oid] = replace(same, paths=same.paths | {path}, is_step=is_step, is_last=is_last)
            written_by[path] = turn
            if not old:
                created_by[path] = turn
    return list(found.values())


def _heaviest(
    store: Store, history: History, versions: Sequence[Version], sizes: Mapping[bytes, int]
) -> tuple[str, int]:
    taken = Counter({".": 0})
    for path, entry in Trees(store.read).below(top_of(history.now)):
        taken[path] += sizes.get(entry.oid, 0) if entry.kind == e.FILE else 0
    for version in versions:
        taken[min(version.paths)] += version.size
    return taken.most_common(1)[0]
