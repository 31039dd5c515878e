"""A restore as data: what is to be reversed, what that takes, and how it went."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from ..basics.record import Record
from ..history.turns import Call
from ..model.entries import FILE, FOLDER, SQLITE_ENDINGS, UNREADABLE, Change, Entry, hides, is_a, parents
from ..model.gitchanges import GitChange, GitPlan
from ..model.losses import Loss
from ..model.packages import PackageChange
from ..model.records import Checkpoint, Request, RestoreRecord
from .conversations import Conversation
from .decisions import Decision
from .notes import Across, AtWork, Busy, During, InProject, Note


class Reversal(Record):
    """The changes to files that a restore is to reverse."""

    changes: Sequence[Change]  # oldest first
    start: Checkpoint  # the state before them
    now: Checkpoint
    during: During  # "restore" for a redo, and "since" for `to`
    named: Sequence[str] = ()  # by the user
    resuming: bool = False
    restores_overwritten: bool = (
        False  # an edit that the changes overwrote comes back even if they then undid themselves
    )
    beside: Sequence[Change] = ()  # made along with them, and not selected
    vacated: Collection[str] = ()  # git folders that go
    rebuilt: Collection[str] = ()  # git folders that come back, so that none is moved
    since: Callable[[], Iterable[Sequence[Change]]] = list  # each span from `start` to now
    mentioned: Collection[str] = ()  # by the calls that made the changes
    edited: Collection[str] = ()  # by those of them that are edits
    shared: Collection[str] = ()  # private files that somebody else changed too
    still_ignored: tuple[str, ...] | None = None  # as in `Plan`, if that is known beforehand
    moves: Mapping[str, str] = {}  # what the restore that a redo reverses had moved: from -> to


class Action(Record):
    path: str
    now: Entry | None
    want: Entry | None
    merged: bool = False
    source: str = ""  # for something with no copy: where it is moved back from
    inside: Mapping[str, Entry] = {}  # for a folder that cannot be read: what it held
    text: bytes | None = None  # a private file's merged content, which must stay out of the store
    displaces: bool = False  # later changes to a private file, as the user has named it
    is_database: bool = False
    logs: "tuple[Action, ...]" = ()  # for a database: what happens to the files beside it

    @property
    def unlocks(self) -> bool:
        """What cannot be read gets its permissions back, and keeps its content."""
        return self.now is not None and self.now.why == UNREADABLE

    @property
    def mode_only(self) -> bool:
        now, want = self.now, self.want
        if now is None or want is None:
            return False
        return self.unlocks or (now.kind == want.kind == FILE and now.oid == want.oid and not self.logs)

    @property
    def is_folder(self) -> bool:
        return is_a(FOLDER, self.want or self.now) or hides(self.want)

    @property
    def verb(self) -> str:
        if self.want is None:
            return "removed"
        return "restored" if self.now is None else "reverted"

    def essence(self) -> object:
        """All that it does. A folder's content has actions of its own."""
        sides = [one and (one.mode, one.kind == FOLDER or one.oid.hex()) for one in (self.now, self.want)]
        return self.path, self.source, sides[1:] if self.displaces else sides


class Plan(Record):
    actions: tuple[Action, ...] = ()
    clashes: tuple[str, ...] = ()  # already planned as `--force` would settle them
    in_the_way: Mapping[str, str] = {}  # path -> the path that has no copy
    left: tuple[str, ...] = ()  # paths that have a copy and stay as they are
    notes: tuple[Note, ...] = ()
    blocked: Mapping[str, str] = {}  # path -> why it cannot be restored, as far as that shows beforehand
    still_ignored: tuple[str, ...] = ()  # what is to count as ignored afterwards, without a rule
    git: GitPlan = GitPlan()
    respelt: tuple[str, ...] = ()  # folders that stay, under the spelling of one that comes back
    lost: tuple[Loss, ...] = ()

    def __add__(self, other: "Plan") -> "Plan":
        actions, clashes = self.actions + other.actions, self.clashes + other.clashes
        in_the_way = {**self.in_the_way, **other.in_the_way}
        left, notes = self.left + other.left, self.notes + other.notes
        blocked, still_ignored = {**self.blocked, **other.blocked}, self.still_ignored + other.still_ignored
        git, respelt, lost = self.git + other.git, self.respelt + other.respelt, self.lost + other.lost
        return Plan(actions, clashes, in_the_way, left, notes, blocked, still_ignored, git, respelt, lost)

    def moves(self) -> dict[str, str]:
        """What has no copy and is moved back: from -> to."""
        return {action.source: action.path for action in self.actions if action.source}

    def touched(self) -> tuple[str, ...]:
        """The planned paths, without those inside a folder that comes or goes whole."""
        whole = {one.path for one in self.actions if is_a(FOLDER, one.now) != is_a(FOLDER, one.want)}
        paths = [one.path for one in self.actions] + [one.source for one in self.actions if one.source]
        paths += [one.path + ending for one in self.actions if one.is_database for ending in SQLITE_ENDINGS]
        return self.respelt + tuple(path for path in paths if whole.isdisjoint(parents(path)))


class OtherTreeRequest(Record):
    """What the same restore has to do in another work tree."""

    root: str
    request: Request
    only_git: bool = False


class Outcome(Record):
    """A restore as planned and, once `applied`, as carried out."""

    record: RestoreRecord  # what the history will say about it
    id: str  # of the turn, the step, the target or the restore that is reversed
    end: Checkpoint  # the state that this id names
    time: float
    plan: Plan
    changes: Sequence[Change]  # what is taken back, as it was made
    decisions: Sequence[Decision] = ()
    notes: Sequence[Note] = ()
    calls: Sequence[Call] = ()  # those that a rule knows how to offset
    packages: Sequence[PackageChange] = ()  # they stay as they are, unless the user runs a command
    in_other_trees: Sequence[OtherTreeRequest] = ()
    conversation: Conversation | None = None  # of a turn that is taken back whole
    resumed: bool = False
    fingerprint: str = ""  # the same for two plans only if a yes to one is a yes to the other
    way_back: Request | None = None  # once it is applied
    finished: bool = False
    failed: Mapping[str, str] = {}  # path -> the system's reason

    @property
    def applied(self) -> bool:
        return self.way_back is not None

    @property
    def gives_pause(self) -> bool:
        """A person at a terminal is asked about these, and a program is only told."""
        return any(isinstance(one, Across | AtWork) for one in self.notes)

    @property
    def is_partial(self) -> bool:
        """Something stays lost, or is left to the user."""
        notes = [one.note if isinstance(one, InProject) else one for one in self.notes]
        return bool(self.plan.lost) or any(isinstance(one, Busy) for one in notes)

    def succeeding(self) -> list[Action]:
        return [action for action in self.plan.actions if action.path not in self.failed]

    def succeeding_in_git(self) -> list[GitChange]:
        return [action for action in self.plan.git.actions if action.repo not in self.failed]

    @property
    def only_failed(self) -> bool:
        """And changed nothing. What takes several steps may have failed at the second."""
        swaps = [
            one
            for one in self.plan.actions
            if one.now and one.want and is_a(FOLDER, one.now) != is_a(FOLDER, one.want)
        ]
        in_git = [one for one in self.plan.git.actions if not one.is_whole or (one.old and one.new)]
        return bool(self.failed) and not (self.succeeding() or self.succeeding_in_git() or swaps or in_git)
