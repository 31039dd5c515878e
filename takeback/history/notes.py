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
    about: Literal["kept folders", "lock files", "databases", "yours"]
    paths: tuple[str, ...]


class GitChanged(Record):
    began: GitState
    now: GitState
    replaced: bool


class Trouble(Record):
    what: Literal[
        "not recorded", "first failed", "set aside", "older set aside", "not saved", "polling", "misread"
    ]
    detail: str  # the cause, or the path


class WentBeyond(Record):
    call: CallRecord


Note = LeftAlone | Moved | Remark | GitChanged | Trouble | WentBeyond


class Decision(Record):
    """A reason for a restore to stop and ask. `--force` answers them all."""

    reason = ""  # one word for programs; docs/turns.md lists them
    paths: tuple[str, ...]


class Clash(Decision):
    reason = "clash"
    during: During


class InTheWay(Decision):
    reason = "in-the-way"
    blocked: tuple[str, ...]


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


class GapAhead(Decision):
    reason = "gap"
    gap: Gap
    gap_id: str
    changed: tuple[str, ...]
    turn: Turn | None  # the one that `--force` would take


class NoCopy(Decision):
    reason = "no-copy"
    destroyer: Turn
    turn: Turn | None


class Shared(Decision):
    reason = "shared"
    turn: Turn
    others: tuple[Turn, ...]


class Stale(Decision):
    reason = "stale"
    turn: Turn
    last_sign: float
    failed_end: Gap | None


class NothingToUndo(TakebackError):
    def __init__(self, message: str, hint: str, reasons: Sequence[Note | Decision] = ()) -> None:
        super().__init__(message, hint)
        self.reasons = reasons
