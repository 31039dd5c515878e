"""Where new content waits until it is renamed into place.

A restore may be killed, and a draft may hold a secret. So drafts lie in folders that hide themselves from
git, until the next checkpoint or restore clears them away.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from ...model.entries import FILE
from ...project import temporary_prefix
from ...system import files, host
from ..plan import Action

_RULES = ".gitignore"


class Drafts:
    """Of one restore in one project."""

    def __init__(self, root: str) -> None:
        self._prefix = temporary_prefix(root)
        self._folders: dict[str, str] = {}  # by the folder that each lies in
        self._count = 0

    def new_in(self, folder: str) -> str:
        """A free name. It is near its target, so that it is on that disk and inherits its access rules."""
        if folder not in self._folders:
            self._open_in(folder)
        self._count += 1
        return os.path.join(self._folders[folder], str(self._count))

    def _open_in(self, folder: str) -> None:
        for name in files.listing(folder):
            if name.startswith(self._prefix):  # outside the project, no checkpoint would find it
                files.remove_any(os.path.join(folder, name))
        own = os.path.join(folder, self._prefix + os.urandom(4).hex())
        os.mkdir(own)
        self._folders[folder] = own
        host.adopt_owner(own, folder)
        with open(os.path.join(own, _RULES), "wb") as rules:
            rules.write(b"*\n")

    def discard_empty(self) -> None:
        self._discard([above for above, own in self._folders.items() if files.listing(own) == [_RULES]])

    def discard(self) -> None:
        self._discard(list(self._folders))

    def _discard(self, folders: Sequence[str]) -> None:
        for folder in folders:
            with suppress(OSError):
                files.remove_tree(self._folders.pop(folder))


def keep_attributes(actions: Sequence[Action], drafts: Mapping[str, str], full: Callable[[str], str]) -> None:
    """Each draft gets those of the file that it replaces, or of one that goes and has the same content."""
    going = {one.now.oid: one.path for one in actions if one.now and one.now.kind == FILE and not one.want}
    for action in actions:
        if action.path in drafts and action.want and action.want.kind == FILE:
            is_there = action.now is not None and action.now.kind == FILE
            if model := action.path if is_there else going.get(action.want.oid):
                host.copy_attributes(full(model), drafts[action.path])
