"""What the core has to tell. It stops nothing. `wording/notes.py` puts these into words."""

from typing import TYPE_CHECKING, Literal

from ..basics.record import Record
from ..history.turns import Turn
from ..model.gitchanges import GitChange, GitStop, InCommit
from ..model.records import CallRecord, GitState
from ..model.trouble import Trouble

if TYPE_CHECKING:
    from ..model.entries import Why

During = Literal["turn", "step", "restore", "since", "later turn", "some turn", "earlier"]


class LeftAlone(Record):
    paths: tuple[str, ...]
    because: Literal["skipped", "skipped now", "uncovered", "private", "no copy"]
    happened: Literal["added", "changed", "deleted", "covered"]
    during: During
    why: "Why" = ""


class Busy(Record):
    """Another program may be what wrote these, so they stay unless they are named."""

    paths: tuple[str, ...]
    deleted: tuple[str, ...] = ()  # in them


class Moved(Record):
    """Something with no copy lies at these paths now, or may. They stay."""

    source: str
    paths: tuple[str, ...]
    during: During
    certain: bool


Topic = Literal[
    "kept folders",
    "lock files",
    "databases",
    "dropped",
]


class Remark(Record):
    about: Topic
    paths: tuple[str, ...]


class Outdated(Record):
    """These come back as they were some time before they were deleted."""

    paths: tuple[str, ...]
    time: float  # of the oldest copy


class StillIgnored(Record):
    """The restore removes the rule that ignores these. They stay out of checkpoints."""

    paths: tuple[str, ...]


class Unlocked(Record):
    """These could not be read, so the plan knows only of their permissions."""

    paths: tuple[str, ...]
    start: str


class PassedOver(Record):
    """The newest turn that an undo left in effect, on its way to an older one."""

    turn: Turn
    because: Literal["running", "agreed", "another session", "git"]
    more: int = 0


class LeftAsYours(Record):
    """Changed while the turn ran, and by none of its calls."""

    paths: tuple[str, ...]
    turn: Turn
    is_another: bool = False  # than the one that the headline names


class Afterwards(Record):
    """Changed after a turn that may have left a command running."""

    paths: tuple[str, ...]
    turn: Turn
    id: str  # by where they begin, because `now` moves on and an end may be a turn's id too
    in_short: tuple[str, ...]  # the same paths for a command, by their folders if they are many
    are_lost: bool = False  # they were deleted with no copy, so no command helps


class OlderCopy(Record):
    """What was deleted has no copy, but there is one of an earlier version."""

    path: str
    time: float


class NotRescued(Record):
    call: CallRecord


class InProject(Record):
    """A note about another work tree of the same turn."""

    root: str
    note: "Note"


class RemovedLater(Record):
    """Another work tree that a turn changed, and that was then removed whole."""

    root: str
    start: str  # its checkpoint from before the turn


class AtWork(Record):
    turn: Turn
    is_newer: bool = False  # than the one that is taken back


class YourEdits(Record):
    """The newest changes that belong to no turn."""

    id: str


class YouDeleted(Record):
    """No turn did, so undo does not bring them back."""

    paths: tuple[str, ...]


class SetAside(Record):
    """Edits made during a bisect, to lines that the present files do not have."""

    paths: tuple[str, ...]
    id: str  # the checkpoint that holds them


class Across(Record):
    """Turns that came after the restore that a redo reverses."""

    turns: tuple[Turn, ...]


class OtherProject(Record):
    """One with checkpoints of its own, which a turn may have deleted."""

    root: str


class GitChanged(Record):
    began: GitState
    now: GitState
    replaced: bool


class GitLeft(Record):
    """What was done to git, and stays because it was declined or cannot go back safely."""

    changes: tuple[GitChange, ...]
    during: During
    stops: tuple[GitStop, ...] = ()  # why it cannot


class WorktreeLeft(Record):
    """A linked worktree is a project of its own, so one that was added or removed stays so."""

    change: GitChange


class RepositoryLeft(Record):
    """Changes inside it stay, because some of its files from another moment would corrupt it."""

    path: str
    start: str  # a checkpoint that has all of it, if one does


class Borrowed(Record):
    """A git folder comes back without this, of which there is no copy."""

    repo: str
    what: str


class WentBeyond(Record):
    call: CallRecord


AboutFiles = (
    LeftAlone
    | Busy
    | Moved
    | Remark
    | StillIgnored
    | Unlocked
    | LeftAsYours
    | NotRescued
    | OlderCopy
    | Outdated
)
AboutYou = YourEdits | YouDeleted | SetAside | Afterwards
AboutTurns = PassedOver | Across | AtWork | OtherProject | InProject | WentBeyond
AboutGit = GitChanged | GitLeft | Borrowed | WorktreeLeft | RepositoryLeft | InCommit
Note = AboutFiles | AboutYou | AboutTurns | AboutGit | RemovedLater | Trouble
