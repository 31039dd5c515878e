"""Takes rescue copies before a call, and sees afterwards which of them are needed."""

from __future__ import annotations

import errno
import os
import time

from ...basics import DAY
from ...basics.errors import cause_of
from ...basics.record import replace
from ...history.records import POST
from ...model.entries import FILE, FOLDER, RESCUE, SKIPPED, UNREADABLE, Change, Entry, is_a, parents, same
from ...snapshot import Capture
from ...snapshot.statcache import stamp
from ...system import files, host
from . import ledger
from .ledger import Batch, Ledger, Watched
from .targets import Targets, forgotten_anywhere
from .vault import Vault, new_batch, time_of
from .versions import READ_WHOLE, is_behind_a_link, look

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ...history.records import Checkpoint
    from ...snapshot import Danger
    from ...snapshot.covered import Files

PATIENCE = 5.0  # seconds, for all the copies of one call
_FOR_GUESSES = 1.0
_FORMATTED = 20  # files


def stamp_at(full: str) -> int:
    try:
        return 0 if is_behind_a_link(full) else stamp(os.lstat(full))
    except OSError:
        return 0


def _untouched(watched: Sequence[Watched]) -> list[Watched]:
    """The rest have no copy of what they now hold, and a server's log would change in every turn."""
    above = {folder for one in watched if one.has_changed for folder in parents(one.path)}
    folders = {one.path for one in watched if one.path in above and is_a(FOLDER, one.entry)}
    return [one for one in watched if not one.has_changed and one.path not in folders]


class Keeper:
    def __init__(self, part: Files, draft: Checkpoint) -> None:
        self._part, self._project, self._draft = part, part.project, draft
        self._vault = Vault(part.project.store)
        self._deadline = time.monotonic() + PATIENCE
        self._changes: dict[str, Change] = {}
        self._unneeded: list[Entry | None] = []
        self._kept: dict[str, Watched] = {}
        self._missed: dict[str, str] = {}
        self._busy: list[str] = []  # the batches that are still pending
        self._forgotten_paths: list[str] | None = None
        self._room = part.project.settings.max_rescue_size

    def capture(self, last: str, dangers: Sequence[Danger]) -> Capture:
        objects = self._part.objects
        # Where two calls watch one path, the newer copy is the safer.
        named = {self._project.name_of(danger.full) for danger in dangers}
        settled = [self._settle(batch, named) for batch in reversed(ledger.read_pending(last, objects))]
        pending = [batch for batch in reversed(settled) if batch.watched]
        name, secured = new_batch(), list[str]()
        if dangers and self._draft.call:
            secured = self._keep_all(dangers, name)
            new = Batch(
                name, list(self._kept.values()), self._draft.session, self._draft.turn, self._draft.call.id
            )
            pending += [new] if self._kept else []
        self._busy += [batch.name for batch in pending]
        trees = ledger.write(
            Ledger(pending, sorted(self._changes.values(), key=lambda one: one.path)), objects
        )
        return Capture(trees, bool(self._changes), self._tidy, secured=secured, missed=self._missed)

    def _settle(self, batch: Batch, named: set[str]) -> Batch:
        """Notes what has changed, and returns what is still to be watched. A new call endangers `named`."""
        draft, session = self._draft, self._draft.sessions.get(batch.session)
        call = draft.call if draft.kind == POST and draft.call and draft.call.id == batch.call else None
        late_for = batch.turn if batch.is_left_over and not call else ""
        if draft.is_partial and batch.call and not call:
            # Only an edit's own files: before it, so that the changes stay in order, and after it.
            edited = named | self._changes.keys()
            still = [self._check(one, late_for) if one.path in edited else one for one in batch.watched]
            return replace(batch, watched=_untouched(still) if batch.is_left_over else still)
        still = [self._check(one, late_for) for one in batch.watched]
        turns = [*session.waiting.values(), session.turn if session.open else ""] if session else []
        is_stale = draft.time - time_of(batch.name) > DAY
        is_running = bool(batch.turn) and batch.turn in turns and not is_stale
        has_returned = call and not call.background
        if is_running and not has_returned:
            return replace(batch, watched=still)
        if session and batch.call in session.outliving and not (has_returned or is_stale):
            return replace(batch, watched=_untouched(still), is_left_over=True)
        self._unneeded += [one.entry for one in still]
        # The agent's formatter may yet rewrite what the call wrote.
        written = [one for one in still if one.path in self._changes and is_a(FILE, one.entry)]
        return replace(batch, watched=written[:_FORMATTED] if is_running else [], call="")

    def _check(self, watched: Watched, late_for: str = "") -> Watched:
        full = self._project.full(watched.path)
        if (now_stamp := stamp_at(full)) == watched.stamp:
            return watched
        now = look(full)
        if same(now, watched.entry):
            return replace(watched, stamp=now_stamp, has_changed=watched.has_changed or is_a(FOLDER, now))
        # A link that was written through shows that the call did not remove the file, and holds nothing.
        is_spoilt = now and watched.entry and watched.entry.identity and not self._vault.holds(watched.entry)
        if watched.path in self._changes or is_spoilt:
            self._unneeded.append(watched.entry)
        else:
            self._changes[watched.path] = Change(watched.path, watched.entry, now, RESCUE, late_for)
        return Watched(watched.path, now, now_stamp, has_changed=True)

    def _tidy(self, stored: Checkpoint) -> None:
        self._vault.drop(self._unneeded)
        needed = [one.before for one in self._changes.values() if one.before and one.before.identity]
        # Not before: a call that never ran must cost no older copy. Nor must a mistyped max_rescue_size.
        if needed and not self._project.settings.problems:
            newest = {entry.identity.partition("/")[0] for entry in needed}
            self._vault.fit(self._project.settings.max_rescue_size, {*newest, *self._busy})
        for entry in needed:
            self._vault.detach(entry, self._deadline)

    def _keep_all(self, dangers: Sequence[Danger], batch: str) -> list[str]:
        """Returns the dangers that can do no harm now."""
        # A copy serves for a link too, so those come first.
        in_order = sorted(dangers, key=lambda one: (one.guessed, one.may_link, not one.moved_to))
        unsafe = {danger.full for danger in in_order if not self._keep_from(danger, batch)}
        if os.path.isdir(self._vault.path_of(batch)):
            for folder in (self._vault.path_of(batch), self._vault.folder):
                host.sync_folder(folder)
        return [danger.full for danger in dangers if danger.full not in unsafe]

    def _keep_from(self, danger: Danger, batch: str) -> bool:
        """Whether an undo can now reverse all that it does."""
        targets, missed_before = Targets(self._part, self._draft, danger, self._forgotten), len(self._missed)
        deadline = self._deadline - (PATIENCE - _FOR_GUESSES) * danger.guessed
        for full in targets.find():
            if time.monotonic() > deadline:
                self._miss(danger.full, danger, "That would take too long")
                break
            self._keep(full, danger, batch)
            arrival = danger.moved_to + full[len(danger.full) :]
            if danger.moved_to and not os.path.lexists(arrival) and self._project.name_of(full) in self._kept:
                self._kept.setdefault(path := self._project.name_of(arrival), Watched(path, None))
        adds_files = danger.like or not (danger.may_be_new or danger.removed or os.path.lexists(danger.full))
        is_moved_there = self._project.name_of(danger.full) in self._kept and not os.path.lexists(danger.full)
        leaves_some = (adds_files and not is_moved_there) or danger.guessed
        return not (targets.refused or leaves_some or len(self._missed) > missed_before)

    def _forgotten(self) -> list[str]:
        if self._forgotten_paths is None:
            self._forgotten_paths = forgotten_anywhere()
        return self._forgotten_paths

    def _miss(self, full: str, danger: Danger, why: str) -> None:
        if not danger.guessed:
            self._missed[self._project.name_of(full)] = why

    def _keep(self, full: str, danger: Danger, batch: str) -> None:
        path = self._project.name_of(full)
        if path in self._kept:
            return
        entry = look(full)
        try:
            if entry and entry.why == UNREADABLE:
                raise PermissionError(errno.EACCES, "It cannot be read")
            if entry and entry.kind == FILE:
                self._take_room(files.space_of(os.lstat(full)), danger)
            if entry and entry.kind not in (FOLDER, SKIPPED):
                entry = self._copy(full, entry, f"{batch}/{len(self._kept)}", danger)
        except OSError as error:
            self._miss(full, danger, cause_of(error))
            return
        if not entry or entry.kind != SKIPPED:
            self._kept[path] = Watched(path, entry, stamp_at(full))

    def _take_room(self, size: int, danger: Danger) -> None:
        if size > self._room or (danger.guessed and not danger.may_link and size > READ_WHOLE):
            raise OSError(errno.EFBIG, "That is more than max_rescue_size")
        self._room -= size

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
