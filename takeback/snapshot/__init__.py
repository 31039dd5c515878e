"""The kinds of state that a checkpoint holds. Each is a `Part`, and `WorkingCopy` lists them."""

from __future__ import annotations

from ..basics.record import Record
from ..system.disk import Disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping, Sequence
    from typing import Literal, Protocol

    from ..history.plan import Action, Plan, Reversal
    from ..history.records import Checkpoint
    from ..model.entries import Change
    from ..restore.drafts import Drafts

    class Part(Protocol):
        name: str  # its changes and actions carry this

        def capture(self, tip: Checkpoint | None, draft: Checkpoint, policy: Policy) -> Capture: ...
        def compare(self, before: Checkpoint, after: Checkpoint) -> list[Change]: ...
        def plan(self, reversal: Reversal) -> Plan: ...
        def apply(self, actions: Sequence[Action], drafts: Drafts) -> Applying: ...

    class Applying(Protocol):
        """Every part is staged before any is changed, so that a full disk changes nothing."""

        failed: dict[str, str]
        trees: dict[str, str]  # what staging adds to the checkpoint that holds the intent

        def stage(self) -> None: ...
        def clear(self) -> None: ...  # removes what is in the other parts' way
        def apply(self) -> None: ...
        def discard(self) -> None: ...


class Danger(Record):
    """A path that a call is about to remove or overwrite."""

    full: str
    removed: bool = False  # a folder goes with all in it
    may_link: bool = False  # nothing will write to it before it goes
    like: str = ""  # only the files that this other folder has too
    moved_to: str = ""  # an undo also removes what arrives there
    guessed: bool = False  # it may or may not be meant, so only what is quick to keep is kept
    only_files: bool = False  # not ignored folders, which an undo can move back whole
    may_be_new: bool = False  # if it is not there yet, an undo removes it
    cleaned: bool = False  # only what `git clean` removes; the next two say more
    ignored_too: bool = True
    spared: tuple[str, ...] = ()
    erased: tuple[str, ...] = ()  # full paths that the call shreds, so that no copy may be made


class Policy(Record):
    """How to capture. A turn that edits ignore rules must not change what covers that same turn."""

    # "adopt" follows the rules as they read now, "hold" as they last did, and "tighten" both.
    rules: Literal["adopt", "hold", "tighten"] = "hold"
    also_covered: Collection[str] = ()
    only: Collection[str] | None = None  # look at no other path, and carry the rest over from the tip
    changed_folders: Collection[str] | None = None  # if known; any others are left to the next scan
    dangers: Sequence[Danger] = ()
    limit: tuple[int, int] | None = None  # files and bytes, beyond which TooBig is raised
    disk: Disk = Disk()


class Capture(Record):
    trees: Mapping[str, str]  # its entries in the checkpoint's tree: name -> id
    changed: bool  # since the tip, in a way that an undo would act on
    stored: Callable[[Checkpoint], None]  # called once the checkpoint stands
    misread: Sequence[str] = ()  # other programs' files that had a say, and could not be understood
    secured: Collection[str] = ()  # the dangers that can do no harm now
    missed: Mapping[str, str] = {}  # path -> why it has no rescue copy
    git_paths: Sequence[str] | None = None  # each `.git` and other git folder, if it has looked at all
