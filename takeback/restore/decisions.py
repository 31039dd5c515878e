"""Why a restore stops and asks. There are four causes, and `reason` is the detail.

`wording/questions.py` puts these into words.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..basics.errors import TakebackError
from ..basics.record import Record
from ..history.turns import Turn
from ..model.gitchanges import GitChange, GitStop
from ..model.packages import Reinstall
from ..model.records import CallRecord, Gap, GitState
from .notes import Afterwards, During, Note, OtherProject

if TYPE_CHECKING:
    from ..model.entries import Why

CANNOT_COME_BACK = "cannot-come-back"
CHANGED_SINCE = "changed-since"
OWNER_UNKNOWN = "owner-unknown"
WOULD_DESTROY = "would-destroy"


class Decision(Record):
    """`--force` answers them all."""

    cause = ""
    reason = ""
    paths: tuple[str, ...]


class OverThere(Decision):
    """A decision in another work tree of the same turn."""

    cause: str
    reason: str
    root: str
    decision: Decision


# Nothing of the turn can come back.


class Harm(Decision):
    """A turn that is newer than the one to take. It did something, and may be what the user means."""

    cause = CANNOT_COME_BACK
    turn: Turn


class GapAhead(Harm):
    reason = "gap"
    gap: Gap
    id: str


class NoCopy(Harm):
    reason = "no-copy"
    deleted: bool
    why: Why


class OnlyIgnored(Harm):
    reason = "ignored"
    why: Why = "ignored"


class OwnWork(Harm):
    reason = "own-work"
    step: str  # the call that destroyed it, if one is known
    last_seen: str  # the checkpoint that holds it


class OnlyBeyond(Harm):
    reason = "beyond"
    calls: tuple[CallRecord, ...]


class NoTrace(Harm):
    """It ran something that is no check, and nothing shows what that did."""

    reason = "no-trace"
    calls: tuple[CallRecord, ...]


class OnlyPackages(Harm):
    reason = "packages"
    reinstalls: tuple[Reinstall, ...]


class InWorktree(Harm):
    reason = "worktree"
    root: str


class OnlyGit(Harm):
    reason = "only-git"
    changes: tuple[GitChange, ...]
    step: str = ""  # the call that made them, if a step was asked for


class Elsewhere(Harm):
    reason = "elsewhere"
    project: OtherProject


class Blocked(Decision):
    cause, reason = CANNOT_COME_BACK, "blocked"
    why: str  # for the first path


# Something has changed since.


class ClashingLines(Record):
    path: str
    line: int  # in the file as it is now
    before: tuple[str, ...]
    written: tuple[str, ...]  # by what is to be taken back
    now: tuple[str, ...]


class Clash(Decision):
    cause, reason = CHANGED_SINCE, "clash"
    during: During
    later: tuple[Turn, ...] = ()  # whose changes to these paths would go too
    rest: tuple[str, ...] = ()  # the plan's other files
    lines: tuple[ClashingLines, ...] = ()  # the first few
    is_of_hunks: bool = False
    can_skip: bool = False  # there is something to take back that does not clash
    copied_at: str = ""  # if the first is a rescued file, whose lines are not shown: the id for `show`


class Replaced(Decision):
    cause, reason = CHANGED_SINCE, "replaced"
    root: str
    old_id: str


class OtherBranch(Decision):
    cause, reason = CHANGED_SINCE, "branch"
    began: GitState
    now: GitState


class GitOperation(Decision):
    cause, reason = CHANGED_SINCE, "git-operation"
    operation: str
    ends: bool = False  # the restore takes back what began it


class InGit(Decision):
    cause, reason = CHANGED_SINCE, "git"
    stop: GitStop
    more: int = 0  # further ones like it
    rest: tuple[str, ...] = ()  # the files that no commit from elsewhere has changed


# It cannot tell whose a change is.


class Shared(Decision):
    cause, reason = OWNER_UNKNOWN, "shared"
    turn: Turn
    others: tuple[Turn, ...]
    rest: tuple[str, ...] = ()


class Stale(Decision):
    cause, reason = OWNER_UNKNOWN, "stale"
    turn: Turn
    last_sign: float
    failed_end: Gap | None
    since: str = ""  # the id of the newest of those changes
    rest: tuple[str, ...] = ()


class NotYourTurn(Decision):
    cause, reason = OWNER_UNKNOWN, "not-your-turn"
    turn: Turn


class InBackground(Harm):
    cause, reason = OWNER_UNKNOWN, "background"


class AfterItsEnd(Harm):
    cause, reason = OWNER_UNKNOWN, "background"
    late: Afterwards


# It would have to destroy something that has no copy.


class InTheWay(Decision):
    cause, reason = WOULD_DESTROY, "in-the-way"
    blocked: tuple[str, ...]
    why: Why = ""  # there is no copy, if one reason holds for all of them


class LastOfDropped(Decision):
    """These may hold what is left of a file whose old version the size cap took."""

    cause, reason = WOULD_DESTROY, "dropped"
    dropped: tuple[str, ...]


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
