"""What is stored about each checkpoint. These fields are part of the format; store/codec.py writes them."""

from __future__ import annotations

from ..basics.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Final, Literal

    Kind = Literal["prompt", "end", "pre", "post", "save", "watch", "burst", "before", "restore", "now"]
    Verb = Literal["undo", "redo", "to", "recover", "bisect"]
    # "along" takes back the git changes of whichever turn is next. "yes" also finishes one that is undone.
    WithGit = Literal["", "yes", "no", "along"]

PROMPT: Final = "prompt"
END: Final = "end"
PRE: Final = "pre"  # this and POST surround a tool call
POST: Final = "post"
SAVE: Final = "save"
WATCH: Final = "watch"
BURST: Final = "burst"
BEFORE: Final = "before"  # this and RESTORE surround a restore
RESTORE: Final = "restore"
NOW: Final = "now"  # the files as they are, never stored

SCANNED = "scanned-"  # a partial checkpoint also holds the trees of the last whole scan, under such names

UNDO: Final = "undo"
REDO: Final = "redo"
TO: Final = "to"
RECOVER: Final = "recover"
BISECT: Final = "bisect"  # with a target it visits that state, and without one it comes back


class GitState(Record):
    branch: str = ""
    head: str = ""
    inode: str = ""
    branches: str = ""  # at a turn's start, short hashes of their names


class Gap(Record):
    """A hook that failed."""

    kind: Kind
    agent: str
    time: float
    cause: str
    session: str = ""  # a short hash of it
    marker: str = ""


class Notice(Record):
    """What a session's model is told about a restore, at its next prompt."""

    key: str
    verb: Verb
    paths: tuple[str, ...]  # the first few
    count: int
    in_git: tuple[str, ...] = ()  # such as "branch main"


class Destroyed(Record):
    """What a call or a turn destroyed out of git's view, or in git. Only the first few names are listed."""

    deleted: tuple[str, ...] = ()
    overwritten: tuple[str, ...] = ()
    in_git: tuple[str, ...] = ()  # such as "branch main"
    count: int = 0  # of all of those
    lost: tuple[str, ...] = ()  # those with no copy
    lost_count: int = 0
    turn: str = ""


class Scope(Record):
    """All that a command can have written, where each of its programs is known."""

    paths: tuple[str, ...] = ()  # with what lies below them
    manifests: bool = False  # and lock files, as a package manager does
    uncovered: bool = False  # any file that checkpoints leave out. It may also delete any file.
    in_git: bool = False
    pushes: bool = False  # once, and without force

    @property
    def is_complete(self) -> bool:
        """Whether checkpoints see all that it does."""
        return not (self.uncovered or self.pushes)


class CallRecord(Record):
    id: str
    tool: str = ""
    label: str = ""
    writes: Literal["anywhere", "its paths", "nothing"] = "anywhere"
    paths: tuple[str, ...] = ()  # that an edit call names; those outside the project are full paths
    mentions: tuple[str, ...] = ()  # likewise, the first of the files and folders that it is known to mean
    means_more: bool = False  # than those: the whole project, or too many to list
    scope: Scope | None = None  # with none, it may have written anywhere
    erases: tuple[str, ...] = ()  # those that it shreds
    is_check: bool = False  # it only reads, tests, lints or builds
    subagent: str = ""
    began: float = 0.0  # at the earliest, if the client tells how long it ran
    background: bool = False  # it leaves something running
    task: str = ""  # the client's name for that
    tracked: bool = False  # and only by the agent's own means, so the agent learns when that ends
    elsewhere: tuple[str, ...] = ()  # the other work trees in which it may write
    rescued: bool = False  # it is beyond only for files that rescue copies or those trees bring back
    only_in_git: bool = False  # it is beyond only for a git folder, which may yet come back whole
    missed: tuple[str, ...] = ()  # the first few paths that needed a rescue copy, and got none
    result: Literal["", "ok", "failed"] = ""
    reach: str = ""
    reason: str = ""
    answer: str = ""  # the guard's
    asked: bool = False
    denied: bool = False
    compensate: tuple[str, ...] = ()  # the rules that know how to offset it, which get the next two
    arguments: Mapping[str, object] = {}
    cwd: str = ""

    @property
    def is_complete(self) -> bool:
        return bool(self.scope and self.scope.is_complete)

    @property
    def is_beyond(self) -> bool:
        return self.reach == "beyond" and not self.rescued


class Recent(Record):
    """A call of this turn. A formatter in the agent's hooks may still rewrite its files."""

    end: str  # its checkpoint
    time: float
    paths: tuple[str, ...]
    call_id: str = ""


class Session(Record):
    agent: str = ""
    transcript: str = ""
    turn: str = ""  # its newest turn
    open: bool = False
    turn_id: str = ""  # the client's own id for that turn
    label: str = ""
    ended: str = ""  # the checkpoint of its last stop
    queued: str = ""  # a prompt that was typed during the turn
    began: float = 0.0  # when its open turn did
    client: str = ""  # the agent's process, which outlives a `/clear`
    lost: bool = False  # its prompt hook failed
    stepped: bool = False  # one of its call hooks has fired
    running: tuple[CallRecord, ...] = ()  # what the second hook of each call has to know from the first
    recent: tuple[Recent, ...] = ()
    background: bool = False  # a command of its own may still be running
    outliving: tuple[str, ...] = ()  # the calls that such a command may have come from
    all_ended: bool = False  # its last stop said that the commands which it tracks have ended
    interrupted: bool = False
    origin: str = ""  # for a turn that began in another work tree: its id there, a space, and that root
    other_trees: tuple[str, ...] = ()  # the other work trees that its turn has reached
    waiting: Mapping[str, str] = {}  # background subagent -> its turn
    subagents: Mapping[str, str] = {}  # likewise each that has been seen at work, and may still be
    heard: int = 0  # when a hook last ran while it had some
    opening: str = ""  # the fingerprint of the prompt that began the turn
    last: str = ""  # and of its newest event
    notices: tuple[Notice, ...] = ()
    destroying: str = ""  # the last turn that destroyed something
    told: Mapping[str, str] = {}  # a hash of each file whose overwriting has been told -> in which turn
    untold: Destroyed | None = None  # by its last turn, for an agent that hears only at a prompt


class Hunk(Record):
    """One run of changed lines. The ranges are slices of the file's lines, before and after."""

    path: str
    blob: str  # the version that the change made
    old: tuple[int, int]
    new: tuple[int, int]


class Request(Record):
    verb: Verb = UNDO
    paths: tuple[str, ...] = ()
    hunks: tuple[Hunk, ...] = ()
    turn: str = ""
    step: str | None = None  # "" is the newest
    target: str = ""
    everything: bool = False  # also what you changed while the turn ran
    with_git: WithGit = ""  # if it is empty, the setting decides
    excepted: tuple[str, ...] = ()
    skip_clashes: bool = False
    names: tuple[str, ...] = ()  # each of `paths` as it was typed, to be tried as a name or a glob
    since: str = ""  # an id or a time: that turn and all later ones

    @property
    def is_partial(self) -> bool:
        return bool(self.paths or self.hunks or self.excepted or self.skip_clashes)

    @property
    def takes_git(self) -> bool:
        return self.with_git in ("yes", "along")


class RestoreRecord(Record):
    """The intent is on the BEFORE checkpoint. The RESTORE one adds `done` and `left`."""

    key: str  # the id of its first attempt
    verb: Verb = UNDO
    request: Request = Request()
    label: str = ""
    agent: str = ""
    turn: str = ""
    later: int = 0  # the number of further turns that go back with it
    spans: tuple[str, ...] = ()  # that an undo takes back
    passed: tuple[str, ...] = ()  # newer spans that `--force` passed over
    wiped: Mapping[str, Sequence[str]] = {}  # later span -> the paths whose changes a forced clash set aside
    spared: Mapping[str, Sequence[str]] = {}  # span -> the paths in it that stay in effect
    partly: tuple[str, ...] = ()  # paths of which it took only some hunks
    paths: tuple[str, ...] = ()  # it is limited to these
    folders: tuple[str, ...] = ()  # and to the folders that came or went with them
    target: str = ""  # of `to`
    reverses: str = ""  # of a redo: the restore's key
    agreed: Mapping[str, Sequence[str]] = {}  # decisions: reason -> paths
    touched: tuple[str, ...] = ()
    moves: Mapping[str, str] = {}  # things with no copy: from -> to
    left: tuple[str, ...] = ()  # paths that it could have restored, and did not
    git_taken: Mapping[str, Sequence[str]] = {}  # span -> the keys of its git changes that an undo takes
    git_touched: tuple[str, ...] = ()  # the keys of what it changes in git
    git_left: tuple[str, ...] = ()  # and of what it had to leave
    together: tuple[str, ...] = ()  # the other work trees that it restores
    token: str = ""  # the same in all of them
    notify: tuple[str, ...] = ()
    done: bool = False


class Timing(Record):
    """What is known of when a span's changes were made, and of which calls were running then."""

    trailing: Mapping[str, str] = {}  # path -> the last checkpoint of the call that it changed just after
    interrupted: Mapping[str, Sequence[str]] = {}  # turn -> the paths that changed after its interrupt
    early: tuple[str, ...] = ()  # the paths that changed before the call that ends here began
    looked: float = 0.0  # when it had seen all files, if a call was under way that does not end here
    only_read: tuple[str, ...] = ()  # turns that have had no call hook, because none was due
    refused: tuple[str, ...] = ()  # calls that a transcript says never ran
    all_returned: bool = False  # by this stop each call that ran has had its second hook, subagents' aside
    reports: str = ""  # the background task whose end this prompt tells


class Checkpoint(Record):
    id: str
    kind: Kind
    time: float = 0.0
    root: str = ""
    inode: str = ""  # the root folder's identity; empty while it is missing
    mode: int = 0o755
    parts: Mapping[str, str] = {}  # the entries of its commit's tree: name -> id
    git: GitState | None = None

    agent: str = ""
    session: str = ""
    label: str = ""
    turn: str = ""  # the id of the first checkpoint of the turn that this one belongs to
    since: str = ""  # for a turn that had no prompt hook: the checkpoint where it really began
    within: str = ""  # the `takeback run` turn that started this agent
    steps: bool | None = None
    ends: tuple[str, ...] = ()  # turns that end here
    holds: tuple[str, ...] = ()  # other turns that are known to be running still
    alive: Mapping[str, float] = {}  # when the transcript of each open turn was last written
    timing: Timing = Timing()
    call: CallRecord | None = None
    restore: RestoreRecord | None = None
    watched: bool = False
    gaps: tuple[Gap, ...] = ()  # since the checkpoint before
    marker: str = ""

    # Carried from each checkpoint to the next, so that a hook reads only the newest.
    sessions: Mapping[str, Session] = {}
    forgotten: tuple[str, ...] = ()
    still_ignored: tuple[str, ...] = ()  # count as ignored, although a restore has removed their rule
    rescue_only: bool = False  # the folder is too big for checkpoints of its files, or is the home folder
    bisecting: str = ""  # the key of a bisect that has yet to put the files back
    born: float = 0.0
    written: int = 0

    # From the commit itself.
    commit: bytes = b""
    parent: bytes = b""
    tree: bytes = b""

    @property
    def name(self) -> str:
        """The id to print. Until it is stored, its hex id would name something else."""
        return NOW if self.kind == NOW else self.id

    @property
    def is_partial(self) -> bool:
        """It looked only at the paths that a call named."""
        return f"{SCANNED}files" in self.parts

    @property
    def is_named(self) -> bool:
        """By the user, so that it outlasts `keep`."""
        return self.kind == SAVE and bool(self.label) and not self.agent

    @property
    def starts_turn(self) -> bool:
        return self.turn == self.id

    @property
    def lost_prompt(self) -> Gap | None:
        """The failed prompt hook that should have taken a checkpoint before this one."""
        return next((gap for gap in self.gaps if gap.kind == PROMPT), None)


def with_git(flag: bool | None) -> WithGit:
    return "" if flag is None else "yes" if flag else "no"


def next_id(previous: str) -> str:
    """A full-period generator: ids look unrelated and cannot collide."""
    return f"{(int(previous, 16) * 1664525 + 1013904223) & 0xFFFFFFFF:08x}"
