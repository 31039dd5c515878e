"""Makes the rescue copies of a checkpoint: some in the hook, and the rest in a worker that then ends."""

from __future__ import annotations

import os
import sys
import time

from ..basics import MB
from ..basics.errors import TakebackError
from ..basics.record import replace
from ..model import entries as e
from ..model import lists
from ..model.entries import FILE, size_and_time
from ..model.records import BURST, POST, PRE, WATCH
from ..project import Project, store_for
from ..project.settings import Memo
from ..snapshot import standing, watched
from ..snapshot.copier import SMALL, Copier, in_order
from ..snapshot.pool import WORKER_LOCK
from ..snapshot.versions import LARGE, MANY
from ..store import markers
from ..system import files, host, process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..model.records import Checkpoint
    from ..snapshot import MentionedPath
    from ..snapshot.versions import Version
    from .working_copy import Snapshot, WorkingCopy

QUICK = 0.15  # seconds that any hook may spend on copies
PATIENCE = 4.0  # that the calls of one turn may wait for them, in all; with the scan and the syncs, it is 5
_FOR_A_GUESS = 1.0
_FOR_A_NAMED_FILE = 0.5  # even once a turn's patience is spent
_WORTH_A_LOOK = 500 * MB  # of new copies, after which old ones are checked for expiry


class Rescuing:
    """For a checkpoint that is about to be committed, with the store's lock held."""

    def __init__(self, copy: WorkingCopy, snapshot: Snapshot) -> None:
        self._copy, self._project, self._new = copy, copy.project, snapshot.checkpoint
        self._fresh = snapshot.fresh
        self._copier = copy.copier
        self._totals = self._saved_totals = standing.load_totals(copy.project)
        self._started = time.monotonic()

    def run(self, mentioned: Sequence[MentionedPath] = ()) -> list[str]:
        """Returns the paths that a call is known to destroy, and that have no copy."""
        store, new = self._project.store, self._new
        may_write = new.kind == PRE and new.call is not None and new.call.writes == "anywhere"
        patience = max(PATIENCE - self._waited(), QUICK) if may_write or mentioned else QUICK
        waits = may_write and patience > QUICK
        deadline = self._started + (patience if waits else QUICK)
        due, is_all = self._due(waits)
        if due:
            markers.place(store, markers.BEHIND)  # in case this hook is killed
        urgent = [one for one in due if not lists.is_output(*one)]
        small = [one for one in urgent if size_and_time(one[1])[0] <= SMALL]
        self._copier.copy(small, deadline)
        missed = self._keep_mentioned(mentioned, patience)
        late = self._copier.copy(urgent, deadline)
        if may_write or new.starts_turn:  # the agent waits for us
            self._copier.back_up_busy_databases(
                [one for one in urgent if waits or size_and_time(one[1])[0] <= LARGE]
            )
        output = [one for one in due[len(urgent) :] if size_and_time(one[1])[0] <= MB]
        if self._copier.copy(output, self._started + QUICK) or len(output) + len(urgent) < len(due):
            markers.place(store, markers.OUTPUT_BEHIND)
        if is_all and not late:
            markers.clear(store, markers.BEHIND)
        self._note(may_write or bool(mentioned))
        return missed

    def _due(self, waits: bool) -> tuple[list[Version], bool]:
        """What is to be copied, in order, and whether that is all there is."""
        project, totals = self._project, self._totals
        is_standing = (e.IGNORED, e.TOO_LARGE, e.PROTECTED)
        fresh = [one for one in self._fresh if one[1].why in is_standing or size_and_time(one[1])[0] <= SMALL]
        fresh = self._copier.lacking(fresh)
        size = sum([size_and_time(entry)[0] for _, entry in fresh])
        is_vast = len(self._fresh) > MANY
        is_behind = is_vast or markers.is_placed(project.store, markers.BEHIND)
        if totals.settings == standing.settings_of(project) and size <= totals.room and not is_behind:
            self._totals = replace(totals, room=totals.room - size)
            return in_order(fresh), True
        is_slow = is_vast or totals.count > MANY or self._new.is_partial
        if not waits and (is_slow or project.store.lock(WORKER_LOCK).is_held()):
            markers.place(project.store, markers.BEHIND)
            return in_order([one for one in fresh if size_and_time(one[1])[0] <= SMALL]), False
        found = standing.standing(project, self._new, self._copy.objects.read)
        self._totals = standing.counted(project, totals, found)
        return self._copier.lacking(found.fitting), True

    def _keep_mentioned(self, mentioned: Sequence[MentionedPath], patience: float) -> list[str]:
        if not mentioned:
            return []
        watched_files, missed = watched.read(self._new, self._copy.objects.read), list[str]()
        by_mention: dict[str, list[Version]] = {self._project.name_of(one.full): [] for one in mentioned}
        for version in [one for one in watched_files.entries.items() if one[1].kind != e.FOLDER]:
            for top in by_mention.keys() & {version[0], *e.parents(version[0]), ""}:
                by_mention[top] += [version] if e.is_under(version[0], [top]) else []
        known = max(self._started + patience, time.monotonic() + _FOR_A_NAMED_FILE)
        guessed = min(self._started + patience, time.monotonic() + _FOR_A_GUESS)
        for mention in sorted(mentioned, key=lambda one: (not one.is_known, one.may_link)):
            path = self._project.name_of(mention.full)
            every = [*by_mention[path], *self._in_the_project(path, mention)]
            is_sure = mention.removed or (mention.is_known and not os.path.isdir(mention.full))
            wanted = [one for one in every if one[1].kind == FILE]
            left = self._keep(wanted, mention, known if is_sure or mention.sweeps else guessed)
            left += [at for at, entry in every if entry.why == e.TOO_MUCH]
            missed += left if is_sure else filter(mention.removes, left)
        return list(dict.fromkeys(missed))

    def _in_the_project(self, path: str, mention: MentionedPath) -> list[Version]:
        """Most of it has standing copies, so it is listed only when some may lack one."""
        store, trees = self._project.store, self._copy.files.trees
        is_behind = markers.any_placed(store, markers.BEHIND, markers.OUTPUT_BEHIND)
        top = None if os.path.isabs(path) else trees.get(self._new, path)
        if not top or not (mention.is_known or top.private):
            return []
        if top.kind == FILE:
            sides = [
                (path + ending, trees.get(self._new, path + ending)) for ending in ("", *e.SQLITE_ENDINGS)
            ]
            return [(at, one) for at, one in sides if one and one.private]
        return list(trees.private(top, path)) if is_behind or self._totals.is_full else []

    def _keep(self, versions: Sequence[Version], mention: MentionedPath, deadline: float) -> list[str]:
        copier, room = self._copier, self._project.settings.max_rescue_size
        # On a full disk the call is there to free space, and a link would hold on to it.
        may_link = mention.may_link and files.free_space_if_low(self._project.store.folder) is None
        lacking, linked, to_copy = in_order(copier.lacking(versions)), set(), []
        for path, entry in lacking:
            room -= (size := size_and_time(entry)[0])
            is_database = path.endswith((*e.SQLITE_NAMES, *e.SQLITE_ENDINGS))  # a program may write on
            if (
                room >= 0
                and may_link
                and not is_database
                and time.monotonic() < deadline
                and self._link(path, entry)
            ):
                linked.add(path)
                copier.added += size
            elif room >= 0:
                to_copy.append((path, entry))
        copier.copy(to_copy, deadline)
        copier.back_up_busy_databases(versions if to_copy else [])
        return [
            one[0] for one in copier.lacking(lacking) if one[0] not in linked and not lists.is_output(*one)
        ]

    def _link(self, path: str, entry: e.Entry) -> bool:
        try:
            return bool(self._copier.pool.link(self._project.full(path), entry))
        except OSError:
            return False

    def _waited(self) -> float:
        turn, seconds = files.load_cache(self._project.store.cache_path("waited")) or ("", 0.0)
        return float(seconds) if turn == self._new.turn else 0.0

    def _note(self, has_waited: bool) -> None:
        project, spent = self._project, time.monotonic() - self._started
        if has_waited and spent > QUICK:
            files.save_cache(project.store.cache_path("waited"), (self._new.turn, self._waited() + spent))
        totals = replace(self._totals, added=self._totals.added + self._copier.added)
        if totals != self._saved_totals:
            standing.save_totals(project, totals)


def after_commit(copy: WorkingCopy, stored: Checkpoint) -> None:
    """Lets go of what only a call or a turn needed, and starts the worker if there is work."""
    project, store, pool = copy.project, copy.project.store, copy.pool
    if stored.kind == POST and stored.call and stored.call.erases:
        _erase_shredded(copy, stored, stored.call.erases)
    is_calling = any(not call.denied for one in stored.sessions.values() if one.open for call in one.running)
    is_calling = is_calling or any(one.outliving for one in stored.sessions.values())
    if not is_calling and markers.is_placed(store, markers.LINKED):
        pool.drop_unused_links()
    is_between_calls = stored.kind not in (PRE, POST)
    if is_between_calls and copy.tip and copy.tip.parts.get(e.RESCUE) != stored.parts.get(e.RESCUE):
        _drop_unwatched(copy, stored)
    totals = standing.load_totals(project) if is_between_calls else standing.CopyTotals()
    is_full = totals.size + totals.added > project.settings.max_rescue_size or totals.added > _WORTH_A_LOOK
    if is_full:
        markers.place(store, markers.EXPIRE)
    due = [markers.BEHIND, markers.EXPIRE, *([markers.OUTPUT_BEHIND] if is_between_calls else [])]
    is_unattended = stored.marker or stored.kind in (WATCH, BURST)  # a command leaves no process behind
    if is_unattended and markers.any_placed(store, *due) and not store.lock(WORKER_LOCK).is_held():
        try:
            process.start_detached([*process.python_arguments(__name__), project.root])
        except OSError:
            pass  # the next checkpoint tries again


def _erase_shredded(copy: WorkingCopy, stored: Checkpoint, paths: Sequence[str]) -> None:
    """Only files that the call has really changed: a `shred` may have failed, or never run."""
    from .expiry import erase

    changes = copy.compare(copy.tip, stored) if copy.tip else []
    if shredded := [one.path for one in changes if one.path in paths and e.is_a(FILE, one.before)]:
        erase(copy.project.store, shredded)


def _drop_unwatched(copy: WorkingCopy, stored: Checkpoint) -> None:
    """The copies of mentioned files that stayed the same."""
    read = copy.project.store.read
    needed = {*watched.read(stored, read).entries, *(one.path for one in watched.changes_in(stored, read))}
    for path, entry in watched.read(copy.tip, read).entries.items():
        if path not in needed and entry.kind == FILE:
            if size_and_time(entry)[0] <= MB:
                copy.pool.erase(entry)
            else:  # it may have been moved there, and be the old version of another path too
                markers.place(copy.project.store, markers.EXPIRE)


def wait_for_copies(project: Project) -> None:
    if markers.any_placed(project.store, markers.BEHIND, markers.OUTPUT_BEHIND, markers.EXPIRE):
        catch_up(project)


def catch_up(project: Project) -> None:
    """Copies all that is due, then lets old copies go if that is due. It waits for any other worker."""
    store = project.store
    with store.lock(WORKER_LOCK, patience=3600):
        done_for = b""
        while (tip := store.tip()) and tip.commit != done_for:
            done_for = tip.commit
            if not _copy_all(project, tip):
                break  # if hooks have come meanwhile, the next one starts another worker
    if markers.is_placed(store, markers.EXPIRE):
        from .expiry import expire

        expire(project, time.time())


def _copy_all(project: Project, tip: Checkpoint) -> bool:
    """False if nothing was lacking."""
    store, copier, found = project.store, Copier(project), standing.standing(project, tip, project.store.read)
    lacking = copier.lacking(found.fitting)
    urgent = [one for one in lacking if not lists.is_output(*one)]
    for marker, versions in ((markers.BEHIND, urgent), (markers.OUTPUT_BEHIND, lacking[len(urgent) :])):
        copier.copy(versions)
        with store.lock():
            if store.tip_id() == tip.commit:
                markers.clear(store, marker)
    counted = standing.counted(project, standing.load_totals(project), found)
    with store.lock():
        standing.save_totals(
            project, replace(counted, added=standing.load_totals(project).added + copier.added)
        )
    return bool(lacking)


def main() -> None:
    """The worker."""
    process.claim()
    host.lower_priority()
    root = sys.argv[1]
    project = Project(root, store_for(root), Memo())
    try:
        if project.store.exists() and not project.store.lock(WORKER_LOCK).is_held():
            catch_up(project)
    except (OSError, TakebackError):
        pass  # what has no copy is still due, and the next hook says what is wrong
