"""Puts rescued files back. Whatever it replaces or removes is kept first, so that a redo can reverse it."""

import errno
import os
from collections.abc import Sequence
from contextlib import suppress

from ...basics import progress
from ...basics.record import replace
from ...history.plan import Action
from ...model.entries import FOLDER, LINK, Entry, is_a, same
from ...project import Project
from ...restore import safeguard
from ...restore.drafts import Drafts, keep_attributes
from ...restore.restorer import Step, put_in_place, run_step, sync_folders_of
from ...restore.safeguard import CHANGED, Stored
from ...store.writer import Preview
from ...system import copying, files, host
from . import ledger
from .keeper import stamp_at
from .ledger import Batch, Ledger, Watched
from .vault import Vault, new_batch
from .versions import is_behind_a_link, look

_NO_LIMIT = float("inf")


class Restorer:
    def __init__(
        self, project: Project, objects: Preview, actions: Sequence[Action], drafts: Drafts, captured: str
    ) -> None:
        self.failed: dict[str, str] = {}
        self.trees: dict[str, str] = {}
        self._project, self._objects, self._captured = project, objects, captured
        self._actions = sorted(actions, key=lambda action: action.path.split("/"))
        self._vault = Vault(project.store)
        self._batch = new_batch(by_a_restore=True)
        self._drafts = drafts
        self._staged: dict[str, str] = {}
        self._set_aside: dict[str, Stored] = {}
        self._handed_over: dict[str, Entry] = {}  # copies that become the files themselves, for want of room
        self._has_begun = False

    def stage(self) -> None:
        """Raises, with nothing changed, if anything cannot be kept or prepared."""
        watched = []
        for count, action in enumerate(self._actions):
            progress.report("Preparing rescued files", count, len(self._actions))
            full, now = self._project.full(action.now_at), action.now
            kept = now and self._vault.keep(full, now, f"{self._batch}/{count}", True, _NO_LIMIT)
            watched.append(Watched(action.now_at, kept, stamp_at(full)))
            if kept and kept.identity:
                self._set_aside[action.path] = safeguard.stored_at(self._vault.path_of(kept.identity))
            if action.carried_by:
                watched.append(Watched(action.path, None))
            if action.want and action.want.kind != FOLDER:
                self._stage(action.path, action.want)
        keep_attributes(self._actions, self._staged, self._project.full)
        if os.path.isdir(folder := self._vault.path_of(self._batch)):
            host.sync_folder(folder)
        if watched:
            self._watch(watched)

    def _watch(self, watched: list[Watched]) -> None:
        """The checkpoint after the restore then finds its changes, as it would a call's."""
        ours = {one.path for one in watched}
        others = ledger.read_pending(self._captured, self._objects)
        others = [replace(one, watched=[it for it in one.watched if it.path not in ours]) for one in others]
        changes = ledger.read_changes(self._captured, self._objects)
        self.trees.update(
            ledger.write(Ledger([*others, Batch(self._batch, watched)], changes), self._objects)
        )

    def _stage(self, path: str, want: Entry) -> None:
        kept, temporary = self._vault.path_of(want.identity), self._draft_for(self._project.full(path))
        self._staged[path] = temporary
        if want.kind == LINK:
            os.symlink(os.fsdecode(files.read(kept)), temporary)
            return
        try:
            copying.copy(kept, temporary)
        except OSError as error:
            if (
                error.errno != errno.ENOSPC
                or os.lstat(kept).st_nlink > 1
                or not copying.link(kept, temporary)
            ):
                raise
            self._handed_over[path] = want

    def _draft_for(self, full: str) -> str:
        """In the project's own folder if that will do, because there the next checkpoint looks."""
        above, root = os.path.dirname(full), self._project.root
        while not os.path.isdir(above) or os.path.realpath(above) != above:
            above = os.path.dirname(above)
        is_near = files.contains(root, above) and os.stat(above).st_dev == os.stat(root).st_dev
        return self._drafts.new_in(root if is_near and os.access(root, os.W_OK) else above)

    def discard(self) -> None:
        with suppress(OSError):
            if not self._has_begun:  # its links are to files that live on
                self._vault.remove(self._batch)

    def clear(self) -> None:
        self._has_begun = True
        self._each([one for one in self._actions[::-1] if not one.carried_by], self._remove)

    def apply(self) -> None:
        carried = [one for one in self._actions[::-1] if one.carried_by]
        self._each(carried, self._check_moved)
        self._each(carried, self._remove)
        self._each(self._actions, self._create)
        self._drafts.discard_empty()
        self._each(self._actions[::-1], self._set_folder_mode)
        sync_folders_of(self._project.full(action.path) for action in self._actions)

    def _each(self, actions: list[Action], step: Step) -> None:
        run_step(step, actions, self._project.full, self.failed, "Restoring rescued files")

    def _check_moved(self, action: Action, full: str) -> None:
        if action.carried_by and os.path.lexists(self._project.full(action.carried_by.source)):
            raise OSError(errno.EBUSY, "Its folder was not moved back")

    def _remove(self, action: Action, full: str) -> None:
        if action.now and (action.want is None or is_a(FOLDER, action.now) != is_a(FOLDER, action.want)):
            _check_unchanged(full, action.now)
            if action.now.kind == FOLDER:
                os.rmdir(full)
            else:
                safeguard.remove(full, self._set_aside.get(action.path))

    def _create(self, action: Action, full: str) -> None:
        now, want = action.now, action.want
        if want is None:
            return
        _check_no_link_above(full)
        os.makedirs(os.path.dirname(full), exist_ok=True)
        if want.kind == FOLDER:
            os.makedirs(full, want.mode | 0o700, exist_ok=True)  # a private one is never open, even briefly
            files.set_mode(full, want.mode | 0o700)
            return
        _check_unchanged(full, None if is_a(FOLDER, now) else now)
        put_in_place(self._staged[action.path], full, want, self._set_aside.get(action.path))
        self._vault.drop([self._handed_over.get(action.path)])

    def _set_folder_mode(self, action: Action, full: str) -> None:
        if action.want and action.want.kind == FOLDER:
            files.set_mode(full, action.want.mode)


def _check_no_link_above(full: str) -> None:
    if is_behind_a_link(full):
        raise OSError(errno.ELOOP, "A link has taken the place of a folder above it")


def _check_unchanged(full: str, expected: Entry | None) -> None:
    _check_no_link_above(full)
    if not same(look(full), expected):
        raise OSError(errno.EBUSY, CHANGED)
