"""Adds a checkpoint to the store, in the order that makes a crash harmless. All of it needs the lock."""

from __future__ import annotations

import time

from ..basics import DAY
from ..basics.errors import DamagedStore, NoCheckpoints, TooBig
from ..basics.record import replace
from ..model.records import PROMPT
from ..store import markers
from ..store.writer import Writer
from ..system import files, process
from .locate import with_deleted_project
from .working_copy import WorkingCopy, refuse_if_big

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..model.records import Checkpoint
    from ..project import Project
    from ..store.repo import Store
    from .working_copy import Snapshot


class Transaction:
    def __init__(
        self, project: Project, tip: Checkpoint | None, own_marker: str = "", keep_free_space: bool = True
    ) -> None:
        self.project = project
        project.probe_disk()
        self.objects = Writer(project.store, keep_free_space)
        self.copy = WorkingCopy(project, self.objects, tip, own_marker)

    def commit(self, snapshot: Snapshot, new: Checkpoint) -> Checkpoint:
        """`new` is the snapshot's checkpoint, and why it is taken. Data, commit, pointer, then caches."""
        store, sessions = self.project.store, dict(new.sessions)
        few = self.objects.flush_unless_few()
        for key, session in sessions.items():
            if session.last and (new.restore or (snapshot.changed and key != new.session)):
                sessions[key] = replace(session, last="")  # the same event again would now be a new one
        written = new.written + self.objects.written + 1000
        last_tree = self.copy.tip.tree if self.copy.tip else b""
        stored = store.append(
            replace(new, sessions=sessions, written=written), along=few, last_tree=last_tree
        )
        for gap in self.copy.failed_hooks:
            markers.clear(store, gap.marker, in_spare=True)
        if not stored.rescue_only and (not self.copy.tip or self.copy.tip.rescue_only):
            markers.clear(store, markers.RESCUE_ONLY)
        self.project.memo.save()
        try:
            for capture in snapshot.captures:
                capture.stored(stored)
            self.objects.forget_progress()
        except OSError:
            pass  # the checkpoint stands, and clean-up comes again
        return stored


def sound_tip(store: Store) -> tuple[Checkpoint | None, str]:
    """The newest checkpoint, and where a damaged store was moved to, if one was."""
    moved = ""
    try:
        tip = store.tip()
        if markers.is_placed(store, markers.DAMAGED) and store.exists():
            raise DamagedStore("an earlier command found it so")
        if tip and store.packs_were_touched():
            from ..store.check import first_damage

            if detail := first_damage(store):
                raise DamagedStore(detail)
            store.remember_packs()
    except DamagedStore:
        tip, moved = None, store.set_aside()
    markers.clear(store, markers.DAMAGED)
    if not store.exists():
        store.create()
    return tip, moved


def clean_up_if_due(project: Project, tip: Checkpoint) -> None:
    if not project.settings.problems and clean_up_is_due(project.store, tip, project.settings.max_store_size):
        try:
            process.start_detached(process.python_arguments("takeback.upkeep.prune"))
        except OSError:
            pass  # the next checkpoint tries again


def clean_up_is_due(store: Store, tip: Checkpoint, cap: int) -> bool:
    """Daily, when git's files wait to be copied, and when by the hook's estimate the store is full."""
    when, size, written = files.load_cache(store.cache_path("cleaned")) or (tip.born, 0, 0)
    grown = tip.written - written
    is_full = size + grown > cap and grown > cap // 20
    return bool(abs(time.time() - when) > DAY or is_full or markers.is_placed(store, markers.GIT_BEHIND))


def require_tip(project: Project) -> Checkpoint:
    if tip := project.store.tip():
        return tip
    message = f"There are no checkpoints of {project.root} yet."
    if failed := [gap for gap in markers.failed_hooks(project.store) if gap.kind == PROMPT]:
        message += f" The first one failed ({failed[-1].cause}), so that turn was not covered."
    if aside := project.store.set_aside_stores():
        message += f" A damaged store was set aside as {aside[-1].repo}."
    try:
        refuse_if_big(project)
    except TooBig as error:
        raise NoCheckpoints(f"{message}\n{error.message}", error.hint) from None
    hint = (
        "The first prompt makes the first one, as does `takeback save`. `takeback status` checks the set-up."
    )
    raise NoCheckpoints(message, with_deleted_project(hint, project.root))
