"""Drops old checkpoints, on request and in the background."""

import os
import time
from contextlib import nullcontext, suppress

from ..basics import DAY
from ..basics.errors import DamagedStore, TakebackError
from ..basics.record import Record
from ..gitstate.upkeep import Upkeep
from ..model.records import Checkpoint
from ..project import all_stores, settings
from ..recording.transaction import clean_up_is_due, sound_tip
from ..store import markers
from ..store.check import first_damage
from ..store.overflow import Overflow
from ..store.repo import Store
from ..system import files, host, process
from ..system.locks import Lock
from .cleanup import CleanUp, Limits, expire_rescue_copies

_PATIENCE = 600  # seconds to wait for another clean-up


class Pruned(Record):
    root: str
    dropped: int = 0
    kept: int = 0
    freed: int = 0
    problem: str = ""
    overflow: Overflow | None = None  # if it is over the size cap
    named: int = 0  # among those dropped


def prune(store: Store, limits: Limits, dry_run: bool = False, verify: bool = False) -> Pruned:
    tip = store.readable_tip()
    try:
        if dry_run:
            _wait_for_a_running_clean_up(store)
        if verify and (detail := first_damage(store)):
            raise DamagedStore(detail)
        with nullcontext() if dry_run else store.lock("clean.lock", _PATIENCE):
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


def _wait_for_a_running_clean_up(store: Store) -> None:
    """A preview takes no lock, as the store may be read-only."""
    until = time.monotonic() + _PATIENCE
    while store.lock("clean.lock").is_held() and time.monotonic() < until:
        time.sleep(0.05)


def _prune(store: Store, limits: Limits, dry_run: bool) -> Pruned:
    size_before, usual, tip = store.size(), limits.settings.keep, store.tip()
    if not tip:  # a first checkpoint that was cut short keeps its progress for a while
        if store.exists() and not dry_run and limits.now - os.path.getmtime(store.folder) > usual:
            _remove(store, b"", everything=False)
        return Pruned(store.folder)
    if not os.path.isdir(tip.root):
        return _prune_missing(store, tip, limits, dry_run)
    clean_up = CleanUp(store, limits)
    every, staying = clean_up.history.checkpoints(), clean_up.young_or_named()
    if dry_run:
        cuts = clean_up.cuts(staying)
        count = len(staying) - (cuts.dropped if cuts else 0)
        freed = clean_up.estimate(staying[:count], cuts)
    else:
        count, cuts = len(staying), None
        clean_up.keep_only(staying)  # packing comes first, as it may be enough
        if files.size_below(store.repo) + files.size_below(store.cache) > limits.settings.max_store_size:
            clean_up = CleanUp(store, limits)
            cuts = clean_up.cuts(clean_up.history.checkpoints())
        if cuts:
            count -= cuts.dropped
            clean_up.apply(cuts)
        _note_clean_up(store, tip.written)
        del clean_up  # it holds every change that it has looked at
        freed = max(size_before - store.size(), 0) + expire_rescue_copies(store, limits, dry_run)
    named = sum(one.is_named for one in every) - sum(one.is_named for one in staying[:count])
    overflow = cuts.overflow if cuts else None
    return Pruned(tip.root, len(every) - count, count, freed, overflow=overflow, named=named)


def _prune_missing(store: Store, tip: Checkpoint, limits: Limits, dry_run: bool) -> Pruned:
    """That the folder is gone may be the very disaster that the user wants undone."""
    size, are_named = store.size(), [one.is_named for one in store.walk(tip)]
    total, is_held = len(are_named), any(are_named) and limits.keep is None
    if not dry_run:
        expire_rescue_copies(store, limits, dry_run)
    is_young = limits.now - tip.time <= max(limits.settings.keep, limits.keep or 0)
    if not limits.gone and (is_young or is_held):
        return Pruned(tip.root, kept=total)
    if not dry_run:
        _remove(store, tip.commit, everything=limits.gone)
    return Pruned(tip.root, dropped=total, freed=size, named=sum(are_named))


def _remove(store: Store, tip: bytes, everything: bool) -> None:
    with store.lock():
        if store.tip_id() != tip:
            return  # the project is in use after all
        store.close()
        doomed = files.temporary_in(store.folder)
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
    only_one = Lock(os.path.join(settings.takeback_home(), "cache", "clean.lock"))
    if limits.problems or not only_one.attempt():  # a mistyped `keep` must not fall back to a shorter one
        return
    for store in all_stores():
        for _ in range(3):  # hooks may fill it again meanwhile, and cannot start a second clean-up
            tip = store.readable_tip()
            if not tip or not clean_up_is_due(store, tip, limits.max_store_size):
                break
            now = _trusted_time(store, tip)
            _note_clean_up(store, tip.written)  # first, or every hook would start a failing clean-up anew
            markers.clear(store, markers.GIT_BEHIND)
            prune(store, Limits(limits, now))


def _trusted_time(store: Store, tip: Checkpoint) -> float:
    """A clock that has jumped ahead is believed only at the next clean-up, a day later."""
    last_time = (files.load_cache(store.cache_path("cleaned")) or [tip.born])[0]
    return float(min(time.time(), last_time + DAY))


def _note_clean_up(store: Store, written: int) -> None:
    size = files.size_below(store.repo) + Upkeep(store).size()
    files.save_cache(store.cache_path("cleaned"), (time.time(), size, written))
