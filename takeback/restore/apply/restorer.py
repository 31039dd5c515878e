"""Carries out a plan on the user's files.

First all new content is written to temporary files, which proves that the data and the space are
there. Then each one is renamed into place, unless its target has changed since the plan was made.
"""

import errno
import os
import stat
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from ...basics import progress
from ...basics.errors import cause_of
from ...model.entries import FILE, FOLDER, SQLITE_ENDINGS, Entry, is_a, is_git_name, way_to
from ...snapshot import databases
from ...system import files, host, spelling
from ..plan import Action
from . import safeguard
from .contents import Contents
from .drafts import Drafts, keep_attributes
from .safeguard import CHANGED, Blocked

Step = Callable[[Action, str], None]  # it also gets the full path
_ENDS_IT_ALL = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EFBIG)


def sync_folders_of(paths: Iterable[str]) -> None:
    for folder in set(map(os.path.dirname, paths)):
        with suppress(OSError):
            host.sync_folder(folder)


class Restorer:
    def __init__(
        self, root: str, actions: Sequence[Action], contents: Contents, drafts: Drafts, has_modes: bool = True
    ) -> None:
        self.root = root
        self.failed: dict[str, str] = {}
        self._chmod = os.chmod if has_modes else files.set_mode
        self._contents, self._drafts = contents, drafts
        self._open_databases = [one for one in actions if _is_open_database(one, self._full(one.path))]
        apart = {one.path for one in self._open_databases}
        every = [it for one in actions if one.path not in apart for it in (one, *one.logs)]
        in_order = sorted(every, key=lambda action: action.path.split("/"))
        self.actions = [action for action in in_order if not action.unlocks]
        self._unlocks = [action for action in in_order if action.unlocks]
        self._staged: dict[str, str] = {}
        self._planned = {action.path: action for action in every}
        self._database_of = {log.path: one.path for one in actions for log in one.logs}

    def _full(self, path: str) -> str:
        if os.path.isabs(path):
            return os.path.normpath(path)
        return os.path.join(self.root, *path.split("/")) if path else self.root

    def stage(self) -> None:
        """Raises, with the project as it was, if data is missing or the disk is full."""
        for action in self.actions:
            if not _is_allowed(action):
                self.failed[action.path] = "this system does not allow that name"
        self._each(self.actions, self._stage, "Preparing files", _ENDS_IT_ALL)
        self._each(self._open_databases, self._stage_rows, "Preparing files", _ENDS_IT_ALL)
        self._contents.sync()
        keep_attributes(self.actions, self._staged, self._full)

    def _staging_folder(self, path: str) -> str:
        """The nearest folder that is there now and will stay, so the rename stays on one disk."""
        for folder in filter(None, reversed(way_to(path))):
            if folder not in self._planned:
                with suppress(Blocked, OSError):
                    self._check_way_to(f"{folder}/.")
                    if os.access(self._full(folder), os.W_OK):
                        return self._full(folder)
        if os.path.isabs(path):
            return folder_above(self._full(path))
        usable = os.path.isdir(self.root) and not os.path.islink(self.root) and os.access(self.root, os.W_OK)
        return self.root if usable or "" not in self._planned else folder_above(self.root)

    def _stage(self, action: Action, full: str) -> None:
        if action.mode_only and not action.source:
            return
        database = self._planned.get(self._database_of.get(action.path, "/"))
        if action.now and database and not database.now:
            self._contents.set_orphan_aside(full, action.now)
        elif action.now and action.now.kind != FOLDER:
            self._contents.set_aside(
                full, action.now, may_link=not (action.is_database or action.path in self._database_of)
            )
        if action.want and action.want.kind != FOLDER and not action.source:
            draft = self._staged[action.path] = self._drafts.new_in(self._staging_folder(action.path))
            self._contents.write(action, draft, full)

    def _stage_rows(self, action: Action, full: str) -> None:
        draft = self._staged[action.path] = self._drafts.new_in(self._staging_folder(action.path))
        for one in [one for one in (action, *action.logs) if one.want]:
            self._contents.write(one, draft + one.path[len(action.path) :], full)
        self._contents.sync()
        databases.take_in_log(draft)

    def apply(self) -> None:
        # Removing comes first: where case is ignored, `README` must go before `Readme` returns.
        self._each(self.actions, self._open_folder)
        self._each(self._unlocks, self._unlock)
        self._each(self.actions[::-1], self._remove_file)
        self._each(self.actions, self._move_back)  # out of folders that are about to go
        self._each(self.actions[::-1], self._remove_folder)
        self._each(self.actions, self._create)
        self._each(self._open_databases, self._put_rows_back)
        self._drafts.discard_empty()  # while the project's folder can still be written
        self._each(self.actions[::-1], self._set_folder_mode)
        paths = [path for action in self.actions for path in (action.path, action.source or action.path)]
        sync_folders_of(map(self._full, paths))

    def _each(
        self, actions: list[Action], step: Step, doing: str = "Restoring files", fatal: Sequence[int] = ()
    ) -> None:
        """On those that have not failed yet. A database and its log fail together."""
        for count, action in enumerate(actions):
            progress.report(doing, count, len(actions))
            path = self._database_of.get(action.path, action.path)
            try:
                if path not in self.failed:
                    step(action, self._full(action.path))
            except (OSError, Blocked) as error:
                if isinstance(error, OSError) and error.errno in fatal:
                    raise
                self.failed[path] = _reason(error)

    def _check_way_to(self, path: str) -> None:
        for folder in way_to(path):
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
        with suppress(FileNotFoundError):
            is_in_the_way = action.want is None or action.want.kind == FOLDER or action.source
            if action.now and action.now.kind != FOLDER and is_in_the_way:
                self._check_way_to(action.path)
                safeguard.remove(full, self._contents.stored(full, action.now))
            for ending in SQLITE_ENDINGS if action.is_database else ():
                self._check_way_to(action.path)
                safeguard.remove_if_passing(full + ending)

    def _move_back(self, action: Action, full: str) -> None:
        if action.source:
            for folder in way_to(action.path):
                if folder in self._planned:
                    self._create(self._planned[folder], self._full(folder))
            self._check_way_to(action.source)
            self._check_way_to(action.path)
            safeguard.rename(self._full(action.source), full)
            if action.want and action.want.kind == FILE:
                files.set_mode(full, action.want.mode)

    def _remove_folder(self, action: Action, full: str) -> None:
        if is_a(FOLDER, action.now) and not is_a(FOLDER, action.want):
            with suppress(FileNotFoundError):
                self._check_way_to(action.path)
                for name in [name for name in os.listdir(full) if name.endswith(SQLITE_ENDINGS)]:
                    safeguard.remove_if_passing(os.path.join(full, name))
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
            return
        draft = self._staged[action.path]
        host.adopt_owner(draft, full if os.path.lexists(full) else os.path.dirname(full))
        if want.kind == FILE:
            files.set_mode(draft, want.mode)
        safeguard.overwrite(full, draft, self._contents.stored(full, now))

    def _put_rows_back(self, action: Action, full: str) -> None:
        """Through SQLite, so that the program which has it open sees them."""
        assert action.want
        self._check_way_to(action.path)
        members = {one.path[len(action.path) :]: one.now for one in (action, *action.logs) if one.now}
        safeguard.overwrite_rows(
            full, self._staged[action.path], self._contents.set_rows_aside(full, members)
        )
        self._chmod(full, action.want.mode)

    def _set_folder_mode(self, action: Action, full: str) -> None:
        if action.want and action.want.kind == FOLDER and not action.source:
            self._check_way_to(f"{action.path}/." if action.path else ".")
            (self._chmod if action.now else files.set_mode)(full, action.want.mode)


def _is_open_database(action: Action, full: str) -> bool:
    is_replaced = action.is_database and is_a(FILE, action.now) and is_a(FILE, action.want)
    return is_replaced and databases.is_one(full) and host.may_be_open(full)


def _set_mode(full: str, like: Entry) -> bool:
    info = os.lstat(full)
    is_alike = (
        host.is_folder(info) if like.kind == FOLDER else like.kind == FILE and stat.S_ISREG(info.st_mode)
    )
    if is_alike:
        os.chmod(full, like.mode)
    return is_alike


def _is_allowed(action: Action) -> bool:
    """Only a rescue copy or a move brings back what is called `.git`."""
    names = action.path.split("/")[os.path.isabs(action.path) :] if action.path else []
    may_be_gits = any(side and side.private for side in (action.now, action.want))
    plain = [] if may_be_gits else names[:-1] if action.source else names
    return all(name not in ("", ".", "..") and host.can_create(name) for name in names) and not any(
        map(is_git_name, plain)
    )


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
