"""What the text of a call says about files. An edit's hook imports this, so it stays light."""

from __future__ import annotations

import os

from ..basics.record import Record
from ..model.records import Scope
from ..system import spelling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Final, Literal

    How = Literal["removes", "moves", "writes", "erases", "unknown"]
    Verb = Literal["write", "append", "change", "remove", "move", "clean", "erase"]

UNKNOWN_TEXT = "\0"  # stands for text that only running the command would tell
PICKED = "?*"  # the glob for files that are picked by something other than their names
WRITE: Final = "write"
APPEND: Final = "append"
CHANGE: Final = "change"  # its mode or times, or what it holds as a folder; no content is lost
REMOVE: Final = "remove"
MOVE: Final = "move"
CLEAN: Final = "clean"  # what `git clean` does below it
ERASE: Final = "erase"  # removed so that no copy remains


class Mention(Record):
    """A path may be mentioned in several ways, as by `echo x > a; rm a`."""

    full: str  # as the disk spells it, with no links in the folders above it
    how: How  # "writes" is whatever a known program may do to some of it, or of what lies below it
    sweeps: str = ""  # a glob for the files below it that are surely removed


class Effects(Record):
    mentions: tuple[Mention, ...] = ()
    folders: tuple[str, ...] = ()  # where programs that may write run, or are pointed at
    scope: Scope | None = Scope()  # its paths are the mentions that are not "unknown"
    only_reads: bool = False
    is_check: bool = False  # all of it only reads, tests, lints or builds
    background: bool = False
    tracked: bool = False  # as in `CallRecord`

    @property
    def is_complete(self) -> bool:
        return bool(self.scope and self.scope.is_complete)


class Touch(Record):
    """A path that a known writer is given. The guard judges these, and they become mentions."""

    verb: Verb
    given: str
    cwd: str
    other: str = ""  # where it is moved to
    among: str = ""  # a glob, if only some of what lies at or below the path may be meant

    @property
    def is_known(self) -> bool:
        return UNKNOWN_TEXT not in os.path.join(self.cwd, self.given)

    @property
    def removes(self) -> bool:
        return self.verb in (REMOVE, MOVE, CLEAN, ERASE)

    @property
    def is_narrowed(self) -> bool:
        return self.among not in ("", "*")

    @property
    def full(self) -> str:
        """Removing a link leaves its target alone. Writing to it does not."""
        return resolve(self.given, self.cwd, follow=not self.removes)

    def mentions(self) -> list[Mention]:
        if self.removes and self.verb != ERASE:
            is_partial = self.among or self.verb == CLEAN
            whole: How = "moves" if self.verb == MOVE else "removes"
            sweeps = self.among if self.verb != MOVE and self.among != PICKED else ""
            return [Mention(self.full, "writes", sweeps) if is_partial else Mention(self.full, whole)]
        how: How = "erases" if self.verb == ERASE and not self.among else "writes"
        return link_and_target(self.given, self.cwd, how)


def link_and_target(given: str, cwd: str, how: How) -> list[Mention]:
    full = resolve(given, cwd, follow=False)
    paths = [full, spelling.real(full)] if os.path.islink(full) else [full]
    return [Mention(path, how) for path in paths]


def resolve(given: str, cwd: str, follow: bool) -> str:
    folder, name = os.path.split(os.path.join(cwd, given))
    if follow or name in ("", ".", ".."):
        return spelling.real(os.path.join(folder, name))
    return spelling.spelt(os.path.join(os.path.realpath(folder), name))
