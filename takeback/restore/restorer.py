"""Carries out a plan on the user's files.

First all new content is written to temporary files, which proves that the data and the space are
there. Then each one is renamed into place, unless its target has changed since the plan was made.
"""

import errno
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from ..basics import progress
from ..basics.errors import cause_of
from ..history.plan import Action
from ..model.entries import FILE, FOLDER, LINK, Entry, is_a, is_git_name, parents
from ..system import files, host, spelling
from . import safeguard
from .drafts import Drafts, keep_attributes
from .safeguard import CHANGED, Blocked, Stored

Chunks = Callable[[bytes], Iterator[bytes]]
Step = Callable[[Action, str], None]  # it also gets the full path


def run_step(
    step: Step, actions: list[Action], full: Callable[[str], str], failed: dict[str, str], doing: str
) -> None:
    """On each action that has not failed yet. One that fails now is added to `failed`."""
    for count, action in enumerate(actions):
        progress.report(doing, count, len(actions))
        if action.path not in failed:
            try:
                step(action, full(action.path))
            except (OSError, Blocked) as error:
                failed[action.path] = _reason(error)


def sync_folders_of(paths: Iterable[str]) -> None:
    for folder in set(map(os.path.dirname, paths)):
        with suppress(OSError):
            host.sync_folder(folder)


def put_in_place(draft: str, full: str, want: Entry, stored: Stored | None) -> None:
    host.adopt_owner(draft, full if os.path.lexists(full) else os.path.dirname(full))
    if want.kind == FILE:
        files.set_mode(draft, want.mode)
    safeguard.overwrite(full, draft, stored)


class Restorer:
    def __init__(
        self, root: str, actions: Sequence[Action], chunks: Chunks, drafts: Drafts, has_modes: bool = True
    ) -> None:
        self.root = root
        self._chmod = os.chmod if has_modes else files.set_mode
        in_order = sorted(actions, key=lambda action: action.path.split("/"))
        self.actions = [action for action in in_order if not action.unlocks]
        self._unlocks = [action for action in in_order if action.unlocks]
        self.failed: dict[str, str] = {}
        self.trees: dict[str, str] = {}
        self._chunks, self._drafts = chunks, drafts
        self._staged: dict[str, str] = {}
        self._unsynced: list[str] = []
        self._planned = {action.path: action for action in actions}

    def _full(self, path: str) -> str:
        return os.path.join(self.root, *path.split("/")) if path else self.root

    def stage(self) -> None:
        """Raises, with the project as it was, if data is missing or the disk is full."""
        for action in self.actions:
            if action.now and action.now.kind != FOLDER and not action.mode_only:
                for _ in self._chunks(action.now.oid):  # what we overwrite must really be in the store
                    pass
            names = action.path.split("/") if action.path else []
            if not all(map(_is_allowed, names[:-1] if action.source else names)):  # `.git` may be moved back
                self.failed[action.path] = "this system does not allow that name"
        for count, action in enumerate(self.actions):
            progress.report("Preparing files", count, len(self.actions))
            want = action.want
            needs_content = want and want.kind != FOLDER and not (action.mode_only or action.source)
            if want and needs_content and action.path not in self.failed:
                try:
                    self._stage(action.path, want)
                except OSError as error:
                    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EFBIG):
                        raise
                    self.failed[action.path] = _reason(error)
        for temporary in self._unsynced:  # all together, which is several times as fast as one by one
            files.sync(temporary)
        keep_attributes(self.actions, self._staged, self._full)

    def _staging_folder(self, path: str) -> str:
        """The nearest folder that is there now and will stay, so the rename stays on one disk."""
        for folder in parents(path):
            if folder not in self._planned:
                with suppress(Blocked, OSError):
                    self._check_way_to(f"{folder}/.")
                    if os.access(self._full(folder), os.W_OK):
                        return self._full(folder)
        usable = os.path.isdir(self.root) and not os.path.islink(self.root) and os.access(self.root, os.W_OK)
        return self.root if usable or "" not in self._planned else folder_above(self.root)

    def _stage(self, path: str, want: Entry) -> None:
        temporary = self._drafts.new_in(self._staging_folder(path))
        self._staged[path] = temporary
        if want.kind == LINK:
            host.make_link(os.fsdecode(b"".join(self._chunks(want.oid))), temporary, self._full(path))
            return
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL | host.BINARY, 0o600)
        try:
            for chunk in self._chunks(want.oid):
                files.write_all(descriptor, chunk)
            files.start_syncing(descriptor)
        finally:
            os.close(descriptor)
        self._unsynced.append(temporary)

    def discard(self) -> None:
        """It leaves nothing but drafts."""

    def clear(self) -> None:
        """No other part needs the place of a covered file."""

    def apply(self) -> None:
        # Removing comes first: where case is ignored, `README` must go before `Readme` returns.
        self._each(self.actions, self._open_folder)
        self._each(self._unlocks, self._unlock)
        self._each(self.actions[::-1], self._remove_file)
        self._each(self.actions, self._move_back)  # out of folders that are about to go
        self._each(self.actions[::-1], self._remove_folder)
        self._each(self.actions, self._create)
        self._drafts.discard_empty()  # while the project's folder can still be written
        self._each(self.actions[::-1], self._set_folder_mode)
        paths = [path for action in self.actions for path in (action.path, action.source or action.path)]
        sync_folders_of(map(self._full, paths))

    def _each(self, actions: list[Action], step: Step) -> None:
        run_step(step, actions, self._full, self.failed, "Restoring files")

    def _check_way_to(self, path: str) -> None:
        for folder in ["", *reversed(parents(path))] if path else ():
            if not host.is_folder(os.lstat(self._full(folder))):
                raise Blocked(f"{folder or 'the project'} is not a folder any more")

    def _open_folder(self, action: Action, full: str) -> None:
        """A folder that the plan removes or gives another mode must let us in first."""
        if action.now and action.now.kind == FOLDER and action.now.mode & 0o700 != 0o700:
            self._check_way_to(f"{action.path}/." if action.path else "")
            os.chmod(full, action.now.mode | 0o700)

    def _unlock(self, action: Action, full: str) -> None:
        assert action.want
        self._check_way_to(action.path)
        if not _set_mode(full, action.want):
            raise Blocked(CHANGED)
        for path, entry in action.inside.items():  # a folder comes before what it holds
            with suppress(OSError, Blocked):
                self._check_way_to(f"{action.path}/{path}")
                _set_mode(self._full(f"{action.path}/{path}"), entry)
        if not os.access(full, os.R_OK):
            raise Blocked("it cannot be read, whatever its permissions")

    def _remove_file(self, action: Action, full: str) -> None:
        if action.now and action.now.kind != FOLDER and (action.want is None or action.want.kind == FOLDER):
            with suppress(FileNotFoundError):
                self._check_way_to(action.path)
                safeguard.remove(full, self._stored(action.now))

    def _stored(self, entry: Entry | None) -> Stored | None:
        return Stored(partial(self._chunks, entry.oid)) if entry and entry.kind in (FILE, LINK) else None

    def _move_back(self, action: Action, full: str) -> None:
        if action.source:
            for folder in reversed(parents(action.path)):
                if folder in self._planned:
                    self._create(self._planned[folder], self._full(folder))
            self._check_way_to(action.source)
            self._check_way_to(action.path)
            safeguard.rename(self._full(action.source), full)

    def _remove_folder(self, action: Action, full: str) -> None:
        if is_a(FOLDER, action.now) and not is_a(FOLDER, action.want):
            with suppress(FileNotFoundError):
                self._check_way_to(action.path)
                os.rmdir(full)

    def _create(self, action: Action, full: str) -> None:
        now, want = action.now, action.want
        if want is None or action.source or (is_a(FOLDER, now) and want.kind == FOLDER):
            return
        self._check_way_to(action.path)
        if want.kind == FOLDER:
            _make_folder(full, want.mode | 0o700)
            return
        if now and now.kind == FILE and os.path.lexists(full) and _mode_of(full) != now.mode:
            raise Blocked(CHANGED)
        if action.mode_only:
            self._chmod(full, want.mode)
        else:
            put_in_place(self._staged[action.path], full, want, self._stored(now))

    def _set_folder_mode(self, action: Action, full: str) -> None:
        if action.want and action.want.kind == FOLDER and not action.source:
            self._check_way_to(f"{action.path}/." if action.path else ".")
            (self._chmod if action.now else files.set_mode)(full, action.want.mode)


def _set_mode(full: str, like: Entry) -> bool:
    info = os.lstat(full)
    is_alike = (
        host.is_folder(info) if like.kind == FOLDER else like.kind == FILE and stat.S_ISREG(info.st_mode)
    )
    if is_alike:
        os.chmod(full, like.mode)
    return is_alike


def _is_allowed(name: str) -> bool:
    return name not in ("", ".", "..") and not is_git_name(name) and host.can_create(name)


def folder_above(full: str) -> str:
    """The nearest one that is there."""
    parent = os.path.dirname(full)
    return parent if os.path.isdir(parent) else folder_above(parent)


def _make_folder(full: str, mode: int) -> None:
    parent, name = os.path.split(full)
    try:
        os.makedirs(parent, exist_ok=True)  # only what lies above a deleted project can be missing
        os.mkdir(full, mode)
    except FileExistsError:
        if not host.is_folder(os.lstat(full)):
            raise Blocked(CHANGED) from None
        spellings = [other for other in os.listdir(parent) if other.casefold() == name.casefold()]
        if spellings and name not in spellings:  # this disk ignores case
            spelling.respell(os.path.join(parent, spellings[0]), full)
    host.adopt_owner(full, parent)
    files.set_mode(full, mode)


def _mode_of(full: str) -> int | None:
    info = os.lstat(full)
    return host.permissions(info) if stat.S_ISREG(info.st_mode) else None


def _reason(error: Exception) -> str:
    return cause_of(error)[:1].lower() + cause_of(error)[1:]
