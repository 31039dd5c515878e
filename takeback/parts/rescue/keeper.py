"""Takes rescue copies before a call, and sees afterwards which of them are needed."""

from __future__ import annotations

import errno
import os
import time

from ...basics.errors import cause_of
from ...basics.record import replace
from ...history.entries import FILE, FOLDER, RESCUE, SKIPPED, UNREADABLE, Change, Entry, same
from ...history.records import POST
from ...project.settings import DAY
from ...system import files, host
from .. import Capture
from ..files.statcache import stamp
from . import ledger
from .ledger import Batch, Ledger, Watched
from .targets import Targets
from .vault import Room, Vault, new_batch, time_of
from .versions import look

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ...history.records import Checkpoint
    from .. import Danger
    from ..files import Files

PATIENCE = 5.0  # seconds, for all the copies of one call


def stamp_at(full: str) -> int:
    try:
        return stamp(os.lstat(full))
    except OSError:
        return 0


class Keeper:
    def __init__(self, part: Files, draft: Checkpoint) -> None:
        self._part, self._project, self._draft = part, part.project, draft
        self._vault = Vault(part.project.store)
        self._deadline = time.monotonic() + PATIENCE
        self._changes: dict[str, Change] = {}
        self._unneeded: list[Entry | None] = []
        self._kept: dict[str, Watched] = {}
        self._missed: dict[str, str] = {}

    def capture(self, last: str, dangers: Sequence[Danger]) -> Capture:
        objects = self._part.objects
        # Where two calls watch one path, the newer copy is the safer.
        settled = [self._settle(batch) for batch in reversed(ledger.read_pending(last, objects))]
        pending = [batch for batch in reversed(settled) if batch.watched]
        name, secured = new_batch(), list[str]()
        if dangers and self._draft.call:
            secured = self._keep_all(dangers, name, [batch.name for batch in pending])
            new = Batch(
                name, list(self._kept.values()), self._draft.session, self._draft.turn, self._draft.call.id
            )
            pending += [new] if self._kept else []
        trees = ledger.write(
            Ledger(pending, sorted(self._changes.values(), key=lambda one: one.path)), objects
        )
        return Capture(trees, bool(self._changes), self._tidy, secured=secured, missed=self._missed)

    def _settle(self, batch: Batch) -> Batch:
        """Notes what has changed, and returns what is still to be watched."""
        draft, session = self._draft, self._draft.sessions.get(batch.session)
        call = draft.call if draft.kind == POST and draft.call and draft.call.id == batch.call else None
        if draft.is_partial and not call:
            return batch
        turns = [*session.waiting.values(), session.turn if session.open else ""] if session else []
        is_over = not batch.turn or batch.turn not in turns or draft.time - time_of(batch.name) > DAY
        is_over = is_over or (call is not None and not call.background)
        still = [left for one in batch.watched if (left := self._check(one))]
        self._unneeded += [one.entry for one in still] if is_over else []
        return replace(batch, watched=[] if is_over else still)

    def _check(self, watched: Watched) -> Watched | None:
        full = self._project.full(watched.path)
        if (now_stamp := stamp_at(full)) == watched.stamp:
            return watched
        now = look(full)
        if same(now, watched.entry):
            return replace(watched, stamp=now_stamp)
        if watched.path in self._changes:
            self._unneeded.append(watched.entry)
        else:
            self._changes[watched.path] = Change(watched.path, watched.entry, now, RESCUE)
        return Watched(watched.path, now, now_stamp)

    def _tidy(self, stored: Checkpoint) -> None:
        self._vault.drop(self._unneeded)
        for change in self._changes.values():
            if change.before:
                self._vault.detach(change.before, self._deadline)

    def _keep_all(self, dangers: Sequence[Danger], batch: str, busy: list[str]) -> list[str]:
        """Returns the dangers that can do no harm now."""
        room: Room | None = None
        unsafe = set()
        for danger in sorted(dangers, key=lambda one: one.may_link):  # a copy serves for a link too
            targets, missed_before = Targets(self._part, self._draft, danger), len(self._missed)
            for full in targets.find():
                if time.monotonic() > self._deadline:
                    self._missed[self._project.name_of(danger.full)] = "That would take too long"
                    break
                room = room or Room(self._vault, self._project.settings.max_rescue_size, busy)
                self._keep(full, danger, batch, room)
            stays = not danger.may_be_new and not danger.removed and not os.path.lexists(danger.full)
            if targets.refused or stays or len(self._missed) > missed_before:
                unsafe.add(danger.full)
        if os.path.isdir(self._vault.path_of(batch)):
            for folder in (self._vault.path_of(batch), self._vault.folder):
                host.sync_folder(folder)
        return [danger.full for danger in dangers if danger.full not in unsafe]

    def _keep(self, full: str, danger: Danger, batch: str, room: Room) -> None:
        path = self._project.name_of(full)
        if path in self._kept:
            return
        entry = look(full)
        try:
            if entry and entry.why == UNREADABLE:
                raise PermissionError(errno.EACCES, "It cannot be read")
            if entry and entry.kind == FILE:
                room.take(files.space_of(os.lstat(full)))
            if entry and entry.kind not in (FOLDER, SKIPPED):
                entry = self._copy(full, entry, f"{batch}/{len(self._kept)}", danger)
        except OSError as error:
            self._missed[path] = cause_of(error)
            return
        if not entry or entry.kind != SKIPPED:
            self._kept[path] = Watched(path, entry, stamp_at(full))

    def _copy(self, full: str, entry: Entry, name: str, danger: Danger) -> Entry:
        # On a full disk the call is there to free space, and a link would hold on to it.
        has_room = files.free_space_if_low(self._project.store.folder) is None
        try:
            return self._vault.keep(full, entry, name, danger.may_link and has_room, self._deadline)
        except OSError:
            if not (danger.removed and has_room and not danger.may_link):
                raise
            return self._vault.keep(
                full, entry, name, True, self._deadline
            )  # it is checked before it is used
