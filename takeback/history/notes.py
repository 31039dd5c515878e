"""What the core has to tell or ask. `wording/notes.py` puts these into words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from ..basics.errors import TakebackError
from ..basics.record import Record
from ..model.packages import Reinstall
from .gitchanges import GitChange, GitStop, InCommit
from .records import CallRecord, Gap, GitState
from .turns import Turn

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


class Withheld(Record):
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


class Trouble(Record):
    what: Literal[
        "not recorded",
        "first failed",
        "set aside",
        "older set aside",
        "not saved",
        "polling",
        "misread",
        "rescue only",
        "unreachable",
        "git unknown",
        "git config",
    ]
    detail: str  # the cause, or the path


class WentBeyond(Record):
    call: CallRecord


AboutFiles = (
    LeftAlone | Busy | Moved | Remark | Withheld | Unlocked | LeftAsYours | NotRescued | OlderCopy | Outdated
)
AboutYou = YourEdits | YouDeleted | SetAside | Afterwards
AboutTurns = PassedOver | Across | AtWork | OtherProject | InProject | WentBeyond
AboutGit = GitChanged | GitLeft | Borrowed | WorktreeLeft | RepositoryLeft | InCommit
Note = AboutFiles | AboutYou | AboutTurns | AboutGit | RemovedLater | Trouble


class Decision(Record):
    """A reason for a restore to stop and ask. `--force` answers them all."""

    reason = ""  # one word for programs; docs/turns.md lists them
    paths: tuple[str, ...]


class ClashingLines(Record):
    path: str
    line: int  # in the file as it is now
    before: tuple[str, ...]
    written: tuple[str, ...]  # by what is to be taken back
    now: tuple[str, ...]


class Clash(Decision):
    reason = "clash"
    during: During
    later: tuple[Turn, ...] = ()  # whose changes to these paths would go too
    rest: tuple[str, ...] = ()  # the plan's other files
    lines: tuple[ClashingLines, ...] = ()  # the first few
    is_of_hunks: bool = False
    can_skip: bool = False  # there is something to take back that does not clash
    copied_at: str = ""  # if the first is a rescued file, whose lines are not shown: the id for `show`


class InTheWay(Decision):
    reason = "in-the-way"
    blocked: tuple[str, ...]
    why: "Why" = ""  # there is no copy, if one reason holds for all of them


class LastOfDropped(Decision):
    """These may hold what is left of a file whose old version the size cap took."""

    reason = "dropped"
    dropped: tuple[str, ...]


class Blocked(Decision):
    reason = "blocked"
    why: str  # for the first path


class OverThere(Decision):
    """A decision in another work tree of the same turn."""

    reason: str
    root: str
    decision: Decision


class Replaced(Decision):
    reason = "replaced"
    root: str
    old_id: str


class GitOperation(Decision):
    reason = "git-operation"
    operation: str
    ends: bool = False  # the restore takes back what began it


class InGit(Decision):
    reason = "git"
    stop: GitStop
    more: int = 0  # further ones like it


class OtherBranch(Decision):
    reason = "branch"
    began: GitState
    now: GitState


class NotYourTurn(Decision):
    reason = "not-your-turn"
    turn: Turn


class Harm(Decision):
    """Something newer than the turn to take has nothing to bring back, and may be what the user means."""

    turn: Turn | None  # the one that `--force` would take

    @property
    def concerns(self) -> Turn | None:
        """The newer turn. A gap has none."""
        return self.late.turn if isinstance(self, AfterItsEnd) else getattr(self, "newer", None)


class GapAhead(Harm):
    reason = "gap"
    gap: Gap
    gap_id: str
    changed: tuple[str, ...]


class NoCopy(Harm):
    reason = "no-copy"
    newer: Turn
    deleted: bool
    why: "Why"


class OnlyIgnored(Harm):
    reason = "ignored"
    newer: Turn
    why: "Why" = "ignored"


class OwnWork(Harm):
    reason = "own-work"
    newer: Turn
    step: str  # the call that destroyed it, if one is known
    last_seen: str  # the checkpoint that holds it


class OnlyBeyond(Harm):
    reason = "beyond"
    newer: Turn
    calls: tuple[CallRecord, ...]


class NoTrace(Harm):
    """It ran something that is no check, and nothing shows what that did."""

    reason = "no-trace"
    newer: Turn
    calls: tuple[CallRecord, ...]


class OnlyPackages(Harm):
    reason = "packages"
    newer: Turn
    reinstalls: tuple[Reinstall, ...]


class InWorktree(Harm):
    reason = "worktree"
    newer: Turn
    root: str


class OnlyGit(Harm):
    reason = "only-git"
    newer: Turn
    changes: tuple[GitChange, ...]
    step: str = ""  # the call that made them, if a step was asked for


class InBackground(Harm):
    reason = "background"
    newer: Turn


class AfterItsEnd(Harm):
    reason = "background"
    late: Afterwards


class Elsewhere(Harm):
    reason = "elsewhere"
    newer: Turn
    project: OtherProject


class Shared(Decision):
    reason = "shared"
    turn: Turn
    others: tuple[Turn, ...]
    rest: tuple[str, ...] = ()


class Stale(Decision):
    reason = "stale"
    turn: Turn
    last_sign: float
    failed_end: Gap | None
    since: str = ""  # the id of the newest of those changes
    rest: tuple[str, ...] = ()


class NothingToUndo(TakebackError):
    def __init__(self, message: str, hint: str, reasons: Sequence[Note | Decision] = ()) -> None:
        super().__init__(message, hint)
        self.reasons = reasons


class UnknownPath(TakebackError):
    def __init__(self, path: str, namesakes: Sequence[str] = ()) -> None:
        message = f"{path} exists neither now nor in a checkpoint, so nothing was changed."
        hint = "`takeback recover` lists deleted files, and finds one by its name alone."
        super().__init__(
            message, "Here a path is taken literally, and not as a glob." if "*" in path else hint
        )
        self.path, self.namesakes = path, namesakes
