"""What a call does to files. An edit's hook imports this, so it stays light."""

from __future__ import annotations

import os

from ..basics.record import Record
from ..system import spelling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Final, Literal

    Verb = Literal["write", "append", "change", "remove", "move", "clean", "erase"]

HOLE = "\0"  # stands for text that only running the command would tell
ANYTHING = "…"  # as a name: whatever else lies in that folder
WRITE: Final = "write"
APPEND: Final = "append"
CHANGE: Final = "change"  # its mode or times, or what it holds as a folder; no content is lost
REMOVE: Final = "remove"
MOVE: Final = "move"
CLEAN: Final = "clean"  # what `git clean` does below it
ERASE: Final = "erase"  # removed so that no copy remains


class Touch(Record):
    verb: Verb
    given: str
    cwd: str
    other: str = ""  # where it is moved to, or the folder whose files are copied over it
    ignored_too: bool = False  # this and `spared` are for CLEAN
    spared: tuple[str, ...] = ()
    by_git: bool = False  # for MOVE

    @property
    def is_known(self) -> bool:
        return HOLE not in os.path.join(self.cwd, self.given)

    @property
    def removes(self) -> bool:
        return self.verb in (REMOVE, MOVE, CLEAN, ERASE)

    @property
    def full(self) -> str:
        """Removing a link leaves its target alone. Writing to it does not."""
        return resolve(self.given, self.cwd, follow=not self.removes)


class Effects(Record):
    touches: tuple[Touch, ...] = ()
    folders: tuple[str, ...] = ()  # where programs that may write run, or are pointed at
    is_complete: bool = True  # nothing is written beyond the touches
    only_reads: bool = False
    background: bool = False
    guesses: tuple[Touch, ...] = ()  # what it may touch where its text leaves that open
    tracked: bool = False  # as in `CallRecord`


def resolve(given: str, cwd: str, follow: bool) -> str:
    folder, name = os.path.split(os.path.join(cwd, given))
    if follow or name in ("", ".", ".."):
        return spelling.real(os.path.join(folder, name))
    return spelling.spelt(os.path.join(os.path.realpath(folder), name))
