"""What the core has to tell or ask. `wording/notes.py` puts these into words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from ..basics.errors import TakebackError
from ..basics.record import Record
from .records import CallRecord, Gap, GitState
from .turns import Turn

if TYPE_CHECKING:
    from .entries import Why

During = Literal["turn", "step", "restore", "since", "later turn", "some turn"]


class LeftAlone(Record):
    paths: tuple[str, ...]
    because: Literal["skipped", "skipped now", "uncovered", "not new", "private", "no copy"]
    happened: Literal["added", "changed", "deleted", "covered"]
    during: During
    why: "Why" = ""
    copies_would_help: bool = False


class Moved(Record):
    """Something with no copy lies at these paths now, or may. They stay."""

    source: str
    paths: tuple[str, ...]
    during: During
    certain: bool


class Remark(Record):
    about: Literal["kept folders", "lock files", "databases", "inside"]
    paths: tuple[str, ...]


class Withheld(Record):
    """The restore removes the rule that ignores these. They stay uncopied."""

    paths: tuple[str, ...]


class Unlocked(Record):
    """These could not be read, so the plan knows only of their permissions."""

    paths: tuple[str, ...]
    start: str


class PassedOver(Record):
    """The newest turn that an undo left in effect, on its way to an older one."""

    turn: Turn
    because: Literal["harmless", "agreed", "another session"]
    more: int = 0


class LeftAsYours(Record):
    """Changed while the turn ran, and by none of its calls."""

    paths: tuple[str, ...]
    turn: Turn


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


class YourEdits(Record):
    """The newest changes that belong to no turn."""

    id: str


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
    ]
    detail: str  # the cause, or the path


class WentBeyond(Record):
    call: CallRecord


AboutFiles = LeftAlone | Moved | Remark | Withheld | Unlocked | LeftAsYours | NotRescued | YourEdits
AboutTurns = PassedOver | Across | AtWork | OtherProject | InProject | GitChanged | WentBeyond
Note = AboutFiles | AboutTurns | RemovedLater | Trouble


class Decision(Record):
    """A reason for a restore to stop and ask. `--force` answers them all."""

    reason = ""  # one word for programs; docs/turns.md lists them
    paths: tuple[str, ...]


class Clash(Decision):
    reason = "clash"
    during: During
    later: tuple[Turn, ...] = ()  # whose changes to these paths would go too
    rest: tuple[str, ...] = ()  # the plan's other files


class InTheWay(Decision):
    reason = "in-the-way"
    blocked: tuple[str, ...]
    why: "Why" = ""  # there is no copy, if one reason holds for all of them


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
    happened: Literal["overwrote", "added", "wrote inside"]  # what it overwrote has private copies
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


class InBackground(Harm):
    reason = "background"
    newer: Turn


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
    def __init__(self, path: str) -> None:
        message = f"{path} exists neither now nor in a checkpoint, so nothing was changed."
        super().__init__(message, "`takeback log` shows which files each turn changed.")
        self.path = path
