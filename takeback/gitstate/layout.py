"""How git's folders are stored in a checkpoint.

The tree `git/` has a tree for each git folder, and for each `.git` that only points to one:

    about     JSON: where it is `at`, its `form`, its `work_tree`, whether it `is_remote`, and its identity
    content/  its files, each named `MODE NAME`. One of over 32 kB is a tree, `MODE+ NAME`, of pieces to be
              joined in order, so that a changed index shares most of them.
    objects/  the list of its object files, in pieces too. The files themselves are kept by `links.py`.
"""

from __future__ import annotations

from ..basics.record import Record
from ..model.entries import OWN_NAME, is_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Literal

    Form = Literal["repository", "worktree", "file", "link", "remains"]

ABOUT, OBJECTS, CONTENT = b"about", b"objects", b"content"
IN_PIECES = b"+"  # after the permissions in a row's name
WHOLE_UP_TO = 32_000
_SMALLEST_PIECE = 4000
_PASSING = ("lfs/tmp", "lfs/incomplete", "lfs/cache", "gc.pid", "fsmonitor--daemon", "fsmonitor--daemon.ipc")


class Unit(Record):
    """One git folder without those inside it, or a `.git` that only points to one."""

    at: str  # as a checkpoint names paths; a full path if it lies outside the project
    form: Form  # "worktree" is the folder that git keeps for a linked one, "remains" a wrecked repository
    work_tree: str | None = None  # the project's folder that it serves, if there is one
    mode: int = 0o755
    identity: str = ""
    birth: int = 0  # the time of a file that git writes only once
    pointer: str = ""  # the text of a file or link
    common: str = ""  # where a linked worktree's branches and objects are
    id_size: int = 20
    left_out: tuple[str, ...] = ()
    is_remote: bool = False  # it serves no work tree here, so what reaches it was pushed

    @property
    def home(self) -> str:
        """The repository that holds its objects."""
        return self.common or self.at

    @property
    def birth_file(self) -> str:
        return "commondir" if self.common else "description"


def pieces(data: bytes, mark: bytes) -> Iterator[bytes]:
    """Cut where the content says, so that a change in one place leaves the other pieces as they were."""
    start = 0
    while (found := data.find(mark, start + _SMALLEST_PIECE)) >= 0:
        yield data[start : found + len(mark)]
        start = found + len(mark)
    yield data[start:]


def is_recorded(path: str) -> bool:
    """Whether a path in a git folder goes into checkpoints. Object files are linked instead."""
    if path.startswith("objects/"):
        is_a_folder = path in ("objects/info", "objects/pack")
        return is_a_folder or path.endswith(("alternates", ".promisor", ".keep"))
    return path != "lfs/objects" and path not in _PASSING and OWN_NAME not in path


def is_derived(path: str) -> bool:
    """Whether git can do without this file, or makes it again by itself."""
    if path.startswith("objects/"):
        name = path.rpartition("/")[2]
        holds_objects = name.endswith(".pack") or not name.strip("0123456789abcdef")
        return not holds_objects and not is_recorded(path)
    return path.endswith(".lock") or OWN_NAME in path or is_under(path, _PASSING)
