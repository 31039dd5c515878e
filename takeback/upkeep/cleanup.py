"""One pass of clean-up over one store. Hooks go on meanwhile, so it takes the store's lock only briefly."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, takewhile

from ..basics.errors import DamagedStore, TakebackError
from ..basics.record import Record
from ..gitstate.compare import Snapshots
from ..gitstate.upkeep import Upkeep
from ..history.changes import counts
from ..history.timeline import History
from ..model import entries as e
from ..model.records import Checkpoint
from ..project import Project, settings
from ..recording import expiry
from ..restore.which.choose import Selection
from ..snapshot.pool import LIFETIME
from ..snapshot.trees import Trees
from ..store import markers, overflow
from ..store.check import Reachable
from ..store.repo import Store
from ..store.sweep import Sweep
from ..system import host
from . import cap
from .rewriting import Rewriter


class Limits(Record):
    settings: settings.Settings
    now: float  # the time that ages are counted from
    keep: float | None = None  # promises only the newest checkpoint; otherwise the newest turn stays undoable
    gone: bool = False  # also drop the history of a folder that is gone


class CleanUp:
    """Of the store as it is when this is made. The caller holds clean-up's own lock."""

    def __init__(self, store: Store, limits: Limits) -> None:
        self._store, self._limits, self._git = store, limits, Upkeep(store)
        self._sweep, tip = Sweep(store), store.tip()
        if not tip:
            raise TakebackError("The store was replaced during the clean-up.")
        older = islice(store.walk(tip), 1, None)
        self.history = history = History(tip, older, Trees(store.read).changes, Snapshots(store.read).changes)
        history.checkpoints()
        if history.damage:
            raise DamagedStore(history.damage)
        self._sizes = self._sweep.sizes()
        newest_turn = _reach_of_newest_turn(history) if limits.keep is None else 0
        self._promised = max(newest_turn, _reach_of_bisect(history))  # the age up to which all stays

    def young_or_named(self) -> list[Checkpoint]:
        """Newest first. Only `prune --keep` and the size cap drop a named one."""
        limits, every = self._limits, self.history.checkpoints()
        keep = limits.settings.keep if limits.keep is None else limits.keep
        young = max(self._promised, _reach_since(self.history, limits.now - keep)) + 1
        return every[:young] + [one for one in every[young:] if one.is_named and limits.keep is None]

    def cuts(self, staying: list[Checkpoint]) -> cap.Cuts | None:
        limit = self._limits.settings.max_store_size
        return cap.plan(self._store, self.history, staying, self._promised, self._sizes, limit)

    def _needed_by(self, staying: list[Checkpoint]) -> Reachable:
        kept = Reachable(self._store)
        for checkpoint in staying:
            kept.add(checkpoint)
        return kept

    def _room_beside(self, kept: Reachable) -> int:
        """Git's files get the room that checkpoints leave, and never push one out."""
        taken = sum(self._sizes.get(oid, 0) for oid in kept.ids)
        return int(self._limits.settings.max_store_size * cap.HEADROOM) - taken

    def _let_git_go(self, staying: list[Checkpoint], room: int, dry_run: bool) -> int:
        little = self._limits.settings.max_store_size // 20  # not worth a deleted branch
        return self._git.let_go(staying, self._promised, max(room, little), dry_run)

    def estimate(self, staying: list[Checkpoint], cuts: cap.Cuts | None) -> int:
        """The bytes that would be freed."""
        kept = self._needed_by(staying)
        kept.ids.difference_update(version.oid for version in (cuts.versions if cuts else ()))
        unneeded = sum(self._sizes[oid] for oid in self._sizes.keys() - kept.ids)
        in_git = self._let_git_go(staying, self._room_beside(kept), dry_run=True)
        return unneeded + in_git + expire_rescue_copies(self._store, self._limits, dry_run=True)

    @contextmanager
    def _locked(self) -> Iterator[list[Checkpoint]]:
        """With the checkpoints that have been added meanwhile, newest first."""
        store, tip = self._store, self.history.now
        with store.lock():
            newest = store.tip()
            if newest is None or newest.born != tip.born:
                raise TakebackError("The store was replaced during the clean-up.")
            yield list(takewhile(lambda one: one.id != tip.id, store.walk(newest)))

    def keep_only(self, staying: list[Checkpoint], capped: bool = False) -> None:
        """Drops the others, and packs the rest."""
        store, oldest = self._store, staying[-1]
        if self.history.age(oldest) >= len(staying):  # named ones stay, and some that came after them go
            self._rewrite(staying, Rewriter(store))
            linked = CleanUp(store, self._limits)
            linked.keep_only(linked.history.checkpoints())
            return
        kept = self._needed_by(staying)
        room = self._room_beside(kept)
        for oid in kept.ids - self._sizes.keys():  # nothing is dropped from a store that is not whole
            store.verify(oid)

        @contextmanager
        def keeping_the_new() -> Iterator[None]:
            with self._locked() as newer:
                for checkpoint in newer:
                    kept.add(checkpoint)
                store.close()
                yield

        with keeping_the_new():
            if host.disk_space(store.folder)[0] < 100_000:
                store.drop_caches()  # makes room for the small files that have to come first
            store.upgrade()
            if oldest is not self.history.checkpoints()[-1]:
                store.cut_at(oldest.commit)
                (markers.place if capped else markers.clear)(store, markers.CAPPED)
        self._sweep.run(kept, keeping_the_new, self.history.now.commit)
        self._git.catch_up(self.history.now, room)
        self._git.condense(staying)
        self._let_git_go(staying, room, dry_run=False)

    def apply(self, cuts: cap.Cuts) -> None:
        clean_up = self
        if cuts.versions:
            self._drop_versions(cuts)
            clean_up = CleanUp(self._store, self._limits)
        if cuts.overflow.spent != "nothing":
            every = clean_up.history.checkpoints()
            clean_up.keep_only(every[: len(every) - cuts.dropped], capped=True)
        overflow.note(self._store, cuts.overflow)

    def _drop_versions(self, cuts: cap.Cuts) -> None:
        """Each leaves a note that it was there, so that an undo can say what it lacks."""
        oids = {version.oid for version in cuts.versions}

        def change(_: str, entry: e.Entry) -> e.Entry:
            is_dropped = entry.kind == e.FILE and entry.oid in oids and not entry.private
            return e.skipped(e.THINNED, f"{entry.oid.hex()[:16]} {entry.mode:o}") if is_dropped else entry

        paths = {path for one in cuts.versions for path in one.paths}
        markers.place(self._store, markers.THINNED)
        self._rewrite(self.history.checkpoints(), Rewriter(self._store, paths, change))

    def _rewrite(self, staying: list[Checkpoint], rewriter: Rewriter) -> None:
        for checkpoint in reversed(staying):
            rewriter.add(rewriter.with_files_changed(checkpoint))
        rewriter.objects.flush()
        with self._locked() as newer:
            for checkpoint in reversed(newer):
                rewriter.add(checkpoint)
            rewriter.publish()


def expire_rescue_copies(store: Store, limits: Limits, dry_run: bool) -> int:
    """Those that are too old, or over the cap, or that no checkpoint names. Returns their size."""
    if not (tip := store.tip()):
        return 0
    project = Project(tip.root, store, settings.Memo())
    lifetime = LIFETIME if limits.keep is None else min(limits.keep, LIFETIME)
    if dry_run:
        return sum(expiry.plan(project, limits.now, lifetime).doomed.values())
    return expiry.expire(project, limits.now, lifetime)


def _reach_of_newest_turn(history: History) -> int:
    """The age of the oldest checkpoint that it needs, or that a running turn does."""
    turns = [turn for turn in history.turns_ending_at(history.now) if not turn.ended]
    for span in history.spans():
        if span.turns and any(map(counts, Selection().live(history, span))):
            turns += span.turns
            break
        if any(history.git_changes(span)) and not turns:
            turns += span.turns
    return max((history.age(turn.start) for turn in turns), default=0)


def _reach_of_bisect(history: History) -> int:
    """Until it has put them back, the user's files exist only in the checkpoint where it began."""
    away = history.bisecting()
    return history.age(away.start) if away else 0


def _reach_since(history: History, cutoff: float) -> int:
    """The age of the oldest checkpoint that is young enough. A turn is kept whole or not at all."""
    young = [history.age(one) for one in history.checkpoints() if one.time > cutoff]
    turns = [turn for one in history.checkpoints() for turn in history.turns_ending_at(one)]
    begun = [history.age(turn.start) for turn in turns if young and history.age(turn.last) <= young[-1]]
    return max(young + begun, default=0)
