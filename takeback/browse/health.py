"""The state of a project's store, for `status` and `projects`."""

from __future__ import annotations

import os
from contextlib import suppress
from itertools import islice

from ..basics.errors import DamagedStore, TakebackError
from ..basics.record import Record, replace
from ..gitstate.upkeep import Cover, Upkeep
from ..model import entries as e
from ..model import lists
from ..model.records import Checkpoint, Gap
from ..project import Project, all_stores, hooklog
from ..project.settings import takeback_home
from ..recording.working_copy import refuse_if_big
from ..snapshot import standing
from ..snapshot.coverage import Coverage
from ..snapshot.gitinfo import Repo
from ..snapshot.pool import Pool
from ..snapshot.trees import Trees, top_of
from ..store import markers, overflow
from ..store.check import first_damage
from ..store.overflow import Overflow
from ..store.repo import BISECT_LOCK
from ..system import files
from ..system.disk import Disk
from .read import Reader

_LOOK_BACK = 2000


class Health(Record):
    size: int
    watched: bool
    set_aside: list[str]
    log: str  # where hooks have written their errors, if they have
    logged_at: float
    newest: float = 0.0
    last_ran: dict[str, float] = {}
    last_failure: Gap | None = None
    still_failing: bool = False
    skipped: dict[str, list[str]] = {}  # by reason
    private: int = 0  # files with standing copies
    without_copies: list[str] = []  # those that do not fit
    standing_limit: int | None = None
    rescued: int = 0  # bytes
    unfinished: bool = False
    bisect_was_killed: bool = False
    error: TakebackError | OSError | None = None  # what keeps the store from being used
    low_on_space: int | None = None
    capped_at: float = 0.0  # the time of the oldest checkpoint, if the size cap cut the history there
    overflow: Overflow | None = None  # what the size cap last did
    left_out_here: e.Why = ""  # why the user's folder is not covered
    read_only: str = ""  # a folder of the store that cannot be written
    misread: list[str] = []  # git's files that cannot be understood
    git: list[Cover] = []
    disk: Disk = Disk()


class Listed(Record):
    project: str | None
    exists: bool | None
    newest: float | None
    size: int
    store: str


def health_of(project: Project, folder: str, check: bool) -> Health:
    """`folder` is where the user is."""
    store, logged_at = project.store, hooklog.last_written(project.root)
    size, watched = store.size(), store.lock("watch.lock").is_held()
    found = Health(size, watched, [], hooklog.path() if logged_at else "", logged_at, disk=project.disk())
    try:
        found = replace(found, set_aside=[aside.repo for aside in store.set_aside_stores()])
        if tip := store.tip():
            found = replace(found, newest=tip.time)
            found = _with_history(found, project, tip)
            found = replace(found, rescued=Pool(store).size())
        if not store.exists() or (tip and tip.rescue_only):
            refuse_if_big(project)
        in_doubt = store.packs_were_touched() or markers.is_placed(store, markers.DAMAGED)
        if (check or in_doubt) and (detail := first_damage(store)):
            raise DamagedStore(detail)
    except (TakebackError, OSError) as error:
        found = replace(found, error=error)
    found = replace(
        found, misread=Repo(project.root).check(project.memo), left_out_here=_why_left_out(project, folder)
    )
    needed = [takeback_home(), store.folder, store.objects]
    closed = [path for path in needed if os.path.isdir(path) and not os.access(path, os.W_OK)]
    found = replace(found, read_only="".join(closed[-1:]))
    with suppress(OSError):
        failed = [gap for gap in markers.failed_hooks(store) if gap.cause != markers.TOO_BIG]
        if failed:
            found = replace(found, last_failure=max(failed, key=lambda gap: gap.time), still_failing=True)
    return replace(found, low_on_space=files.free_space_if_low(store.folder)) if store.exists() else found


def _why_left_out(project: Project, folder: str) -> e.Why:
    path = project.inside(folder)
    why = Coverage(project.root, project.settings, project.memo).why_skipped(path, True) if path else ""
    has_copies = (
        why == e.IGNORED
        and project.settings.wants_copies(of_ignored=True)
        and not lists.looks_like_output(path or "")
    )
    return "" if has_copies else why


def _with_history(found: Health, project: Project, tip: Checkpoint) -> Health:
    reader, recent = Reader(project), list(islice(project.store.walk(tip), _LOOK_BACK))
    entries = list(reader.present.trees.left_out(top_of(reader.history.now)))
    copies = standing.standing(project, reader.history.now, reader.present.objects.read)
    is_capped, capped = markers.is_placed(project.store, markers.CAPPED), overflow.last(project.store)
    return replace(
        found,
        capped_at=reader.history.beginning().time if is_capped else 0.0,
        overflow=capped if capped and capped.cap == project.settings.max_store_size else None,
        last_ran={one.agent: one.time for one in reversed(recent) if one.marker},
        last_failure=next((one.gaps[-1] for one in recent if one.gaps), None),
        skipped=_by_reason(entries),
        private=len(copies.fitting),
        without_copies=[path for path, entry in copies.too_many[::-1] if not lists.is_output(path, entry)],
        standing_limit=copies.limit,
        git=Upkeep(project.store).covers(tip),
        unfinished=bool(reader.history.unfinished()),
        bisect_was_killed=bool(tip.bisecting) and not project.store.lock(BISECT_LOCK).is_held(),
    )


def left_out(project: Project, checkpoint: Checkpoint) -> dict[str, list[str]]:
    return _by_reason(list(Trees(project.store.read).left_out(top_of(checkpoint))))


def _by_reason(entries: list[tuple[str, e.Entry]]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path, entry in entries:
        if entry.why:
            found.setdefault(entry.why, []).append(path)
    return found


def projects() -> list[Listed]:
    found = []
    for store in all_stores():
        size = store.size() + Pool(store).size()
        if tip := store.readable_tip():
            found.append(Listed(tip.root, os.path.isdir(tip.root), tip.time, size, store.repo))
        elif store.exists() or not os.access(store.folder, os.R_OK) or store.set_aside_stores():
            found.append(Listed(None, None, None, size, store.repo))
    return sorted(found, key=lambda one: -(one.newest or 0))
