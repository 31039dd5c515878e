"""Drops old checkpoints, on request and in the background."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import islice

from ..basics.errors import DamagedStore, TakebackError
from ..basics.record import Record
from ..history.changes import counts
from ..history.choose import Selection
from ..history.records import Checkpoint
from ..history.timeline import History
from ..parts.files.trees import Trees
from ..parts.rescue.vault import LIFETIME, Vault, time_of
from ..project import all_stores, settings
from ..store import markers
from ..store.check import Reachable, first_damage
from ..store.repo import Store
from ..store.sweep import Sweep
from ..system import files, host, process
from .transaction import clean_up_is_due, sound_tip

_HEADROOM = 0.9  # stop short of the cap, or the next checkpoint would start a clean-up again


class Pruned(Record):
    root: str
    dropped: int = 0
    kept: int = 0
    freed: int = 0
    problem: str = ""


class Limits(Record):
    settings: settings.Settings
    now: float  # the time that ages are counted from
    keep: float | None = None  # promises only the newest checkpoint; otherwise the newest turn stays undoable
    gone: bool = False  # also drop the history of a folder that is gone


def prune(store: Store, limits: Limits, dry_run: bool = False, verify: bool = False) -> Pruned:
    tip = store.readable_tip()
    try:
        if verify and (detail := first_damage(store)):
            raise DamagedStore(detail)
        with nullcontext() if dry_run else store.lock("clean.lock", patience=600):
            return _prune(store, limits, dry_run)
    except DamagedStore as error:
        problem = error.message
        if not dry_run:
            with store.lock():
                if first_damage(store):
                    markers.place(store, markers.DAMAGED)
                    problem += f" It was set aside as {sound_tip(store)[1]}."
    except TakebackError as error:
        problem = str(error)
    except OSError as error:  # the other projects may yet free some space
        problem = f"The clean-up stopped early: {error.strerror}. Nothing that is kept was lost."
    return Pruned(tip.root if tip else store.folder, problem=problem)


def _prune(store: Store, limits: Limits, dry_run: bool) -> Pruned:
    size_before, usual = store.size(), limits.settings.keep
    sweep, tip = Sweep(store), store.tip()
    if not tip:  # a first checkpoint that was cut short keeps its progress for a while
        if store.exists() and not dry_run and limits.now - os.path.getmtime(store.folder) > usual:
            _remove(store, b"", everything=False)
        return Pruned(store.folder)
    if not dry_run and not os.path.isdir(tip.root):
        _expire_rescue_copies(store, limits, 0, dry_run)
    history = History(tip, islice(store.walk(tip), 1, None), Trees(store.read).changes)
    total = len(history.checkpoints())
    if history.damage:
        raise DamagedStore(history.damage)
    if not os.path.isdir(tip.root):  # that may be the very disaster that the user wants undone
        if not limits.gone and limits.now - tip.time <= max(usual, limits.keep or 0):
            return Pruned(tip.root, kept=total)
        if not dry_run:
            _remove(store, tip.commit, everything=limits.gone)
        return Pruned(tip.root, dropped=total, freed=size_before)

    kept, sizes = Reachable(store), sweep.sizes()
    oldest, capped = _keep(
        history, limits, kept, sizes, over_cap=size_before > limits.settings.max_store_size
    )
    count = history.age(oldest) + 1
    rescued = _expire_rescue_copies(store, limits, oldest.time if count < total else 0, dry_run)
    if dry_run:
        unneeded = sum(sizes[oid] for oid in sizes.keys() - kept.ids)
        return Pruned(tip.root, total - count, count, unneeded + rescued)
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

    with locked():
        if host.disk_space(store.folder)[0] < 100_000:
            store.drop_caches()  # makes room for the small files that have to come first
        store.upgrade()
        if count < total:
            store.cut_at(oldest.commit)
            (markers.place if capped else markers.clear)(store, markers.CAPPED)
    sweep.run(kept, locked, tip.commit)
    _note_clean_up(store, tip.written)
    return Pruned(tip.root, total - count, count, max(size_before - store.size(), 0) + rescued)


def _expire_rescue_copies(store: Store, limits: Limits, history_begins: float, dry_run: bool) -> int:
    """Those that are too old, or over the cap, or whose checkpoints go. Returns their size."""
    vault, room, freed = Vault(store), limits.settings.max_rescue_size, 0
    lifetime = LIFETIME if limits.keep is None else min(limits.keep, LIFETIME)
    cutoff = max(limits.now - lifetime, history_begins)
    with nullcontext() if dry_run else store.lock():
        for batch in reversed(vault.least_needed_first()):
            size = files.size_below(vault.path_of(batch), on_disk=True)
            room -= size
            if room < 0 or time_of(batch) < cutoff:
                freed += size if dry_run else vault.remove(batch)
    return freed


def _keep(
    history: History, limits: Limits, kept: Reachable, sizes: dict[bytes, int], over_cap: bool
) -> tuple[Checkpoint, bool]:
    """Adds checkpoints to `kept`, from the newest. Returns the last one, and whether the cap ended it."""
    promised = _reach_of_newest_turn(history) if limits.keep is None else 0
    keep = limits.settings.keep if limits.keep is None else limits.keep
    young = _reach_since(history, limits.now - keep)
    oldest, room = history.now, limits.settings.max_store_size * _HEADROOM
    for checkpoint in history.checkpoints()[: max(promised, young) + 1]:
        needed = kept.add(checkpoint)
        room -= sum(sizes.get(oid, 0) for oid in needed)
        if over_cap and room < 0 and history.age(checkpoint) > promised:
            kept.ids.difference_update(needed)
            return oldest, True
        oldest = checkpoint
    return oldest, False


def _reach_of_newest_turn(history: History) -> int:
    """The age of the oldest checkpoint that it needs, or that a running turn does."""
    turns = [turn for turn in history.turns_ending_at(history.now) if not turn.ended]
    for span in history.spans():
        if span.turns and any(map(counts, Selection().live(history, span))):
            turns += span.turns
            break
    return max((history.age(turn.start) for turn in turns), default=0)


def _reach_since(history: History, cutoff: float) -> int:
    """The age of the oldest checkpoint that is young enough. A turn is kept whole or not at all."""
    young = [history.age(one) for one in history.checkpoints() if one.time > cutoff]
    turns = [turn for one in history.checkpoints() for turn in history.turns_ending_at(one)]
    begun = [history.age(turn.start) for turn in turns if young and history.age(turn.last) <= young[-1]]
    return max(young + begun, default=0)


def _remove(store: Store, tip: bytes, everything: bool) -> None:
    with store.lock():
        if store.tip_id() != tip:
            return  # the project is in use after all
        store.close()
        doomed = os.path.join(store.folder, files.TEMP_PREFIX + os.urandom(8).hex())
        os.rename(store.repo, doomed)
        files.remove_tree(doomed)
        if everything or not store.set_aside_stores():
            with suppress(OSError):  # Windows keeps the lock files that we hold
                files.remove_tree(store.folder)


def main() -> None:
    """The background clean-up that a hook starts. It also visits projects that no hook runs in any more."""
    process.claim()
    host.lower_priority()
    limits = settings.load("", settings.Memo())
    only_one = files.Lock(os.path.join(settings.takeback_home(), "cache", "clean.lock"))
    if limits.problems or not only_one.attempt():  # a mistyped `keep` must not fall back to a shorter one
        return
    for store in all_stores():
        for _ in range(3):  # hooks may fill it again meanwhile, and cannot start a second clean-up
            tip = store.readable_tip()
            if not tip or not clean_up_is_due(store, tip, limits.max_store_size):
                break
            now = _trusted_time(store, tip)
            _note_clean_up(store, tip.written)  # first, or every hook would start a failing clean-up anew
            prune(store, Limits(limits, now))


def _trusted_time(store: Store, tip: Checkpoint) -> float:
    """A clock that has jumped ahead is believed only at the next clean-up, a day later."""
    last_time = (files.load_cache(store.cache_path("cleaned")) or [tip.born])[0]
    return float(min(time.time(), last_time + settings.DAY))


def _note_clean_up(store: Store, written: int) -> None:
    files.save_cache(store.cache_path("cleaned"), (time.time(), files.size_below(store.repo), written))
