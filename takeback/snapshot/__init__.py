"""Looks at the disk: the files that checkpoints cover, and those that get rescue copies."""

from __future__ import annotations

from ..basics.record import Record
from ..system.disk import Disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping, Sequence
    from typing import Literal

    from ..model.entries import Entry
    from ..model.records import Checkpoint


class MentionedPath(Record):
    """A path that a call mentions."""

    full: str
    is_known: bool  # its program is known to remove or write it
    removed: bool = False  # with all that it holds
    may_link: bool = False  # nothing will write to it before it goes
    sweeps: tuple[str, ...] = ()  # globs for the files below it that are removed

    def removes(self, name: str) -> bool:
        """Of a file at or below it."""
        from fnmatch import fnmatchcase

        return self.removed or any(fnmatchcase(name.rpartition("/")[2], glob) for glob in self.sweeps)


class Policy(Record):
    """How to capture. A turn that edits ignore rules must not change what covers that same turn."""

    # "adopt" follows the rules as they read now, "hold" as they last did, and "tighten" both.
    rules: Literal["adopt", "hold", "tighten"] = "hold"
    also_covered: Collection[str] = ()
    only: Collection[str] | None = None  # look at no other path, and carry the rest over from the tip
    changed_folders: Collection[str] | None = None  # if known; any others are left to the next scan
    known: Mapping[str, Entry] = {}  # versions that some private paths are likely to hold
    mentioned: Sequence[MentionedPath] = ()
    spared: Sequence[str] = ()  # full paths that are never copied
    limit: tuple[int, int] | None = None  # files and bytes, beyond which TooBig is raised
    disk: Disk = Disk()


class Capture(Record):
    trees: Mapping[str, str]  # its entries in the checkpoint's tree: name -> id
    changed: bool  # since the tip, in a way that an undo would act on
    stored: Callable[[Checkpoint], None]  # called once the checkpoint stands
    misread: Sequence[str] = ()  # other programs' files that had a say, and could not be understood
    fresh: Sequence[tuple[str, Entry]] = ()  # private files that may have no copy yet
    git_paths: Sequence[str] | None = None  # each `.git` and other git folder, if it has looked at all
    environments: Sequence[str] | None = None  # and each Python environment and `node_modules`
