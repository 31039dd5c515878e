"""Lets rescue copies go. What is still needed is worked out afresh from the history, so nothing can drift."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, pairwise, takewhile
from typing import NamedTuple

from ..basics import HOUR
from ..basics.errors import DamagedStore
from ..basics.record import Record, replace
from ..history.changes import has_grown
from ..model import entries as e
from ..model import lists
from ..model.entries import Change
from ..model.records import BEFORE, Checkpoint
from ..project import Project, all_stores
from ..project.settings import Memo
from ..snapshot import standing, watched
from ..snapshot.copier import SMALL, Copier, shared_folder, spare_room
from ..snapshot.pool import DRAFTS, LIFETIME, LINKS, WORKER_LOCK, Pool
from ..snapshot.trees import Trees
from ..snapshot.versions import Version
from ..store import markers
from ..store.repo import Store
from ..system import files, host

EVICTED = "evicted"  # in the cache: the paths whose last copy went for want of room


class Claim(NamedTuple):
    """On the room for one copy. They are met in this order. There may be 100,000, so they are tuples."""

    rank: int
    is_large: bool
    age: float
    copy: str
    is_old: bool = False
    deleted: str = ""  # the path of which it is the last copy


_LAST, _STANDING, _OLD, _STANDING_OUTPUT, _OLD_OUTPUT = range(5)


class Expiry(Record):
    doomed: dict[str, int]  # each file, from the pool's folder on, and its size
    evicted: list[str]
    size: int  # of what stays


def old_versions(
    store: Store, tip: Checkpoint, since: float
) -> Iterator[tuple[Change, Checkpoint, Checkpoint]]:
    """Each change that replaced a private file, with the checkpoints before and after it. Newest first."""
    for after, before in takewhile(lambda pair: pair[0].time >= since, pairwise(store.walk(tip))):
        is_same = before.parts.get("extra") == after.parts.get("extra")
        for change in chain(
            [] if is_same else Trees(store.read).each_change(before, after),
            watched.changes(before, after, store.read),
        ):
            old, new = change.before, change.after
            if old and old.private and old.why and old.kind != e.FOLDER and not (new and new.oid == old.oid):
                yield change, before, after


def plan(project: Project, now: float, lifetime: float = LIFETIME) -> Expiry:
    store, cap = project.store, project.settings.max_rescue_size
    every = ((name, _size_if_settled(os.path.join(store.rescue, name), now)) for name in Pool(store).names())
    doomed = {name: size for name, size in every if size is not None}
    if not doomed or not (tip := store.tip()):
        return Expiry(doomed, [], 0)
    total, evicted = sum(doomed.values()), []
    room = total + spare_room(store.folder)
    for claim in sorted(_claims(project, tip, now - lifetime)):
        if (size := doomed.get(claim.copy)) is None:
            continue
        if (size <= room or not claim.is_large) and (size <= cap or not claim.is_old):
            room, cap = room - size, cap - size * claim.is_old
            del doomed[claim.copy]
        elif claim.deleted:
            evicted.append(claim)
    return Expiry(
        doomed, [one.deleted for one in evicted if one.copy in doomed], total - sum(doomed.values())
    )


def _claims(project: Project, tip: Checkpoint, since: float) -> Iterator[Claim]:
    copier, start = Copier(project), len(project.store.rescue) + 1
    for path, entry in _present(project, tip, copier):
        rank = _STANDING_OUTPUT if lists.is_output(path, entry) else _STANDING
        yield Claim(rank, e.size_and_time(entry)[0] > SMALL, 0, copier.pool.path_of(entry)[start:])
    for change, before, after in old_versions(project.store, tip, since):
        assert change.before
        is_output, is_the_last = lists.is_of_output(change), not change.after or before.kind == BEFORE
        if copier.may_copy(change.path, change.before) and not (is_output and has_grown(change)):
            rank = _OLD_OUTPUT if is_output else _LAST if is_the_last else _OLD
            is_large, copy = (
                e.size_and_time(change.before)[0] > SMALL,
                copier.pool.path_of(change.before)[start:],
            )
            yield Claim(
                rank,
                is_large,
                -after.time,
                copy,
                True,
                change.path if rank == _LAST and not change.after else "",
            )


def _size_if_settled(path: str, now: float) -> int | None:
    """None for what a running process may still be at."""
    with suppress(OSError):
        info, shelf = os.lstat(path), os.path.basename(os.path.dirname(path))
        is_in_use = (shelf == DRAFTS and now - files.changed_at(path) < HOUR) or (
            shelf == LINKS and info.st_nlink > 1
        )
        return None if is_in_use else files.space_of(info)
    return None


def _present(project: Project, tip: Checkpoint, copier: Copier) -> Iterator[Version]:
    """While something runs, also the copies that were made only for its sake."""
    read = project.store.read
    if tip.kind == BEFORE or any(one.open or one.outliving for one in tip.sessions.values()):
        return (one for one in standing.versions_in(tip, read) if copier.may_copy(*one))
    return iter(standing.standing(project, tip, read).fitting)


def expire(project: Project, now: float, lifetime: float = LIFETIME, is_locked: bool = False) -> int:
    """Returns the bytes freed. A mistyped setting must not fall back to a smaller one, so it stops this."""
    store = project.store
    markers.clear(store, markers.EXPIRE)
    if project.settings.problems:
        return 0
    planned_for, found = store.tip_id(), plan(project, now, lifetime)
    if is_locked:
        return _apply(project, found)
    with store.lock():
        # A hook or a restore may have come to need a copy that was there already.
        return _apply(project, found if store.tip_id() == planned_for else plan(project, now, lifetime))


def _apply(project: Project, found: Expiry) -> int:
    store, pool = project.store, Pool(project.store)
    for name in found.doomed:
        host.remove(os.path.join(pool.folder, name))
    for shelf in [
        os.path.join(pool.folder, name) for name in files.listing(pool.folder) if name[0].isdigit()
    ]:
        with suppress(OSError):
            os.rmdir(shelf)
    drop_unshared()
    if found.evicted:
        files.save_cache(store.cache_path(EVICTED), found.evicted[:100])
        markers.place(store, markers.EVICTED)
    standing.save_totals(project, replace(standing.load_totals(project), size=found.size, added=0))
    return sum(found.doomed.values())


def drop_unshared() -> None:
    for path in [os.path.join(shared_folder(), name) for name in files.listing(shared_folder())]:
        with suppress(FileNotFoundError):
            if os.lstat(path).st_nlink == 1:
                host.remove(path)


def erase(store: Store, paths: Sequence[str]) -> None:
    """Every copy of these paths, with the store's lock held. The checkpoints go on naming them."""
    pool = Pool(store)
    for path, entry in every_version(store):
        if e.is_under(path, paths):
            pool.erase(entry)
    drop_unshared()


def every_version(store: Store) -> Iterator[Version]:
    if tip := store.tip():
        yield from standing.versions_in(tip, store.read)
        yield from ((one.path, one.before) for one, _, _ in old_versions(store, tip, 0) if one.before)


def all_projects() -> list[Project]:
    memo = Memo()
    return [Project(tip.root, store, memo) for store in all_stores() if (tip := store.readable_tip())]


def take_evicted(store: Store) -> tuple[str, ...]:
    """For telling the user, once."""
    markers.clear(store, markers.EVICTED)
    return tuple(files.load_cache(store.cache_path(EVICTED)) or ())


def relieve_the_disk(project: Project) -> None:
    """For a hook, which holds the store's lock. Damage is for its checkpoint to deal with."""
    with suppress(DamagedStore):
        expire(project, time.time(), is_locked=True)


def follow_the_settings() -> None:
    """Erases at once, in every project, the copies that the user has declined."""
    for project in all_projects():
        with suppress(DamagedStore), project.store.lock(WORKER_LOCK, patience=600):
            expire(project, time.time())
