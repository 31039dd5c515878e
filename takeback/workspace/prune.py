"""Drops old checkpoints, on request and in the background."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from .. import system
from ..basics.errors import DamagedStore, TakebackError
from ..history.timeline import Timeline, counts
from ..parts.files.trees import Snapshots
from ..project import settings
from ..project.project import all_stores, readable_tip
from ..store import markers
from ..store.check import Reachable, first_damage
from ..store.repo import Store
from ..store.sweep import Sweep, remove_tree
from ..system import files
from .record import clean_up_is_due, sound_tip

_HEADROOM = 0.9  # stop short of the cap, or the next checkpoint would start a clean-up again


@dataclass
class Pruned:
    root: str
    dropped: int = 0
    kept: int = 0
    freed: int = 0
    problem: str = ""


def prune(
    store: Store,
    limits: settings.Settings,
    keep: float | None = None,
    gone: bool = False,
    dry_run: bool = False,
    verify: bool = False,
) -> Pruned:
    """An explicit `keep` promises only the newest checkpoint. Otherwise the newest turn stays undoable."""
    result = Pruned(store.folder)
    try:
        if verify and (detail := first_damage(store)):
            raise DamagedStore(detail)
        if dry_run:
            _prune(store, limits, keep, gone, result, dry_run=True)
        else:
            with store.lock("clean.lock", patience=600):
                _prune(store, limits, keep, gone, result, dry_run=False)
    except DamagedStore as error:
        result.problem = error.message
        if not dry_run:
            with store.lock():
                if first_damage(store):
                    markers.place(store, markers.DAMAGED)
                    result.problem += f" It was set aside as {sound_tip(store)[1]}."
    except TakebackError as error:
        result.problem = str(error)
    except OSError as error:  # the other projects may yet free some space
        result.problem = f"The clean-up stopped early: {error.strerror}. Nothing that is kept was lost."
    return result


def _prune(
    store: Store, limits: settings.Settings, keep: float | None, gone: bool, result: Pruned, dry_run: bool
) -> None:
    size_before = files.size_below(store.folder)
    sweep = Sweep(store)
    history = list(store.walk(store.tip()))[::-1]
    if not history:  # a first checkpoint that was cut short keeps its progress for a while
        if store.exists() and not dry_run and time.time() - os.path.getmtime(store.folder) > limits.keep:
            _remove(store, b"", everything=False)
        return
    tip = history[-1]
    result.root, result.kept = tip.root, len(history)
    if not os.path.isdir(tip.root):  # that may be the very disaster that the user wants undone
        if gone or time.time() - tip.time > max(limits.keep, keep or 0):
            result.dropped, result.kept, result.freed = len(history), 0, size_before
            if not dry_run:
                _remove(store, tip.commit, everything=gone)
        return

    timeline = Timeline(history, Snapshots(store.read).changes, complete=True)
    promised = _start_of_newest_turn(timeline) if keep is None else timeline.now
    young = _first_young(timeline, time.time() - (limits.keep if keep is None else keep))
    kept, sizes = Reachable(store), sweep.sizes()
    first, used = len(history), 0
    while first > min(promised, young):
        needed = kept.add(history[first - 1])
        cost = sum(sizes.get(oid, 0) for oid in needed)
        if (
            first <= promised
            and size_before > limits.max_store_size
            and used + cost > limits.max_store_size * _HEADROOM
        ):
            kept.ids.difference_update(needed)
            break
        first, used = first - 1, used + cost
    result.dropped, result.kept = first, len(history) - first
    if dry_run:
        result.freed = sum(size for oid, size in sizes.items() if oid not in kept.ids)
        return
    for oid in kept.ids - sizes.keys():  # nothing is dropped from a store that is not whole
        store.verify(oid)

    @contextmanager
    def locked() -> Iterator[None]:
        with store.lock():
            newest = store.tip()
            if newest is None or newest.born != tip.born:
                raise TakebackError("The store was replaced during the clean-up.")
            for checkpoint in store.walk(newest):
                if checkpoint.commit in kept.ids:
                    break
                kept.add(checkpoint)
            store.close()
            yield

    if first:
        with locked():
            if system.disk_space(store.folder)[0] < 100_000:
                store.drop_caches()  # makes room for the one small file that has to come first
            store.cut_at(history[first].commit)
    sweep.run(kept, locked, tip.commit)
    size_after = files.size_below(store.folder)
    result.freed = max(size_before - size_after, 0)
    _note_clean_up(store, tip.written)


def _start_of_newest_turn(timeline: Timeline) -> int:
    running = [turn.start for turn in timeline.turns.values() if not turn.ended and turn.end == timeline.now]
    for span in range(timeline.now, 0, -1):
        if timeline.owners[span] and any(map(counts, timeline.live(span))):
            return min([turn.start for turn in timeline.owners[span]] + running)
    return min(running, default=timeline.now)


def _first_young(timeline: Timeline, cutoff: float) -> int:
    """The oldest checkpoint to keep by age. A turn is kept whole or not at all."""
    young = [position for position, checkpoint in enumerate(timeline.checkpoints) if checkpoint.time > cutoff]
    if not young:
        return timeline.now
    return min([young[0]] + [turn.start for turn in timeline.turns.values() if turn.last >= young[0]])


def _remove(store: Store, tip: bytes, everything: bool) -> None:
    with store.lock():
        if store.tip_id() != tip:
            return  # the project is in use after all
        store.close()
        doomed = os.path.join(store.folder, files.TEMP_PREFIX + os.urandom(8).hex())
        os.rename(store.repo, doomed)
        remove_tree(doomed)
        if everything or not store.set_aside_stores():
            with suppress(OSError):  # Windows keeps the lock files that we hold
                remove_tree(store.folder)


def main() -> None:
    """The background clean-up that a hook starts. It also visits projects that no hook runs in any more."""
    system.lower_priority()
    limits = settings.load("", settings.Memo())
    only_one = files.Lock(os.path.join(settings.takeback_home(), "cache", "clean.lock"))
    if limits.problems or not only_one.attempt():  # a mistyped `keep` must not fall back to a shorter one
        return
    for store in all_stores():
        for _ in range(
            3
        ):  # hooks that arrive meanwhile may fill it again, and cannot start a second clean-up
            tip = readable_tip(store)
            if not tip or not clean_up_is_due(store, tip, limits.max_store_size):
                break
            _note_clean_up(store, tip.written)  # first, or every hook would start a failing clean-up anew
            prune(store, limits)


def _note_clean_up(store: Store, written: int) -> None:
    files.save_cache(store.cache_path("cleaned"), (time.time(), files.size_below(store.repo), written))
