"""What changes in a git repository, and a restore of that as data."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal

from ..basics.record import Record, replace
from .entries import FILE, Change, Entry, is_under, join
from .records import Checkpoint

Kind = Literal[
    "folder", "worktree", "ref", "head", "stash", "staged", "operation", "place", "config", "file", "damage"
]
IN_REFS: tuple[Kind, ...] = ("ref", "head", "stash", "operation")  # which a reftable holds
SETTINGS_AND_REPAIRS: tuple[Kind, ...] = (
    "config",
    "file",
    "damage",
)  # only an undo and its redo change these
Why = Literal[
    "later",
    "in between",
    "gone",
    "foreign commit",
    "pushed",
    "only copy",
    "checked out",
    "restaged",
    "switched",
    "name taken",
    "locked",
    "under way",
    "no objects",
    "incomplete",
    "not kept",
    "no program",
    "refs elsewhere",
    "unreadable",
    "brought in",
]
BRANCH, TAG = "refs/heads/", "refs/tags/"


class GitChange(Record):
    """One thing in a repository, on two sides. "" means that it is absent.

    In the history those are the sides of a span. In a plan, `before` is what is there and `after` is wanted.
    """

    repo: str  # its git folder
    # "folder" is all of it, "worktree" git's record of a linked one, "place" where a submodule's files are.
    # "config" is one section of that, "file" a hook or `info/exclude`, "damage" a part that git cannot read.
    kind: Kind
    name: str  # a ref, a stash entry, a staged path, a section, or a path in the git folder
    before: str
    after: str
    work_tree: str | None = None
    old: bytes = b""  # the git folder as stored on each side
    new: bytes = b""
    file: str = ""  # in the git folder, whose time tells when it happened
    moved: bool = False  # it goes from one place and comes at another, and this is one half of that

    @property
    def key(self) -> str:
        """All staging in one span has one owner, and goes back together. So does the config."""
        name = "" if self.kind in ("staged", "config") else self.name
        return f"{self.kind} {name[:200]} {self.repo}"

    @property
    def is_whole(self) -> bool:
        return self.kind in ("folder", "worktree")

    @property
    def is_deletion(self) -> bool:
        return self.kind == "folder" and not self.after

    @property
    def message(self) -> str:
        """Of a stash entry."""
        return self.name.split(" ", 2)[2]

    @property
    def subject(self) -> str:
        if self.is_whole:
            return self.repo
        if self.kind == "ref":
            return f"{'tag' if self.name.startswith(TAG) else 'branch'} {self.name.split('/', 2)[2]}"
        if self.kind in SETTINGS_AND_REPAIRS:  # a section's name may hold a token
            return join(self.repo, "config" if self.kind == "config" else self.name)
        if self.kind == "operation":
            return f"the {(self.before or self.after).partition(' ')[0]}"
        names = {"head": "HEAD", "stash": "the stash", "staged": "the staging area"}
        return names.get(self.kind, "git's link to the files")

    def commit_in(self, side: str) -> str:
        """What `before` or `after` points to. A stash entry has that in its name."""
        return side and (self.name.partition(" ")[0] if self.kind == "stash" else side)

    def as_file(self) -> Change:
        """For the rules that say whose a change is."""
        is_file_gone = not self.after and self.kind in ("folder", "worktree", "ref") and "refs/" in self.file
        is_file_gone |= (self.kind == "file" and not self.after) or self.file.startswith("objects/")
        path = join(self.repo, self.file) if self.file else self.repo
        return Change(path, Entry(FILE), None if is_file_gone or self.is_deletion else Entry(FILE))


class Staged(Record):
    """One entry of an index. A path's value in a `GitChange` is each of its entries in hex."""

    mode: int
    oid: bytes
    flags: int  # the first byte of git's, which has the stage
    further_flags: int

    @property
    def is_in_conflict(self) -> bool:
        return bool(self.flags & 0x30)


def staged_in(value: str) -> list[Staged]:
    entries = map(bytes.fromhex, value.split())
    return [Staged(int.from_bytes(one[:4]), one[4:-2], one[-2], one[-1]) for one in entries]


class InCommit(Record):
    """A file of which takeback has no copy, and git has."""

    path: str
    commit: str  # empty for the staging area
    work_tree: str


class GitStop(Record):
    """Why some of a restore cannot simply go ahead."""

    why: Why
    change: GitChange  # for "later", `after` is what the turn left; for "in between", the other's move
    detail: str = ""
    copy: InCommit | None = None

    @property
    def holds(self) -> bool:
        """Whether `--force` leaves it as it is, too."""
        return self.why not in ("restaged", "incomplete")


class GitReversal(Record):
    changes: Sequence[GitChange]  # oldest first
    start: Checkpoint
    now: Checkpoint
    verb: str
    resuming: bool = False
    is_preview: bool = False
    spans: Sequence[tuple[Checkpoint, Checkpoint]] = ()  # in which the changes were made
    moved: Collection[str] = ()  # paths that are moved back whole, and their places
    lost: Sequence[str] = ()  # paths that are gone, with no copy
    returning: Collection[str] = ()  # paths that come back
    is_lenient: bool = False  # nobody has insisted on git, so what cannot go back safely just stays


class GitPlan(Record):
    actions: tuple[GitChange, ...] = ()  # from what is there now to what is wanted
    stops: tuple[GitStop, ...] = ()
    held: tuple[str, ...] = ()  # the keys of the changes that stay in effect
    borrowed: tuple[tuple[str, str], ...] = ()  # each rebuilt folder that lacks something, and what
    object_files: Mapping[str, Sequence[str]] = {}  # that each of those gets, all verified
    worktrees: tuple[GitChange, ...] = ()  # that were added or removed, and stay so; see `planner._described`
    staying: tuple[GitStop, ...] = ()  # these are told, and stop nothing

    def __add__(self, other: "GitPlan") -> "GitPlan":
        held, borrowed = self.held + other.held, self.borrowed + other.borrowed
        object_files = {**self.object_files, **other.object_files}
        actions, stops = self.actions + other.actions, self.stops + other.stops
        worktrees, staying = self.worktrees + other.worktrees, self.staying + other.staying
        return GitPlan(actions, stops, held, borrowed, object_files, worktrees, staying)


def git_net(changes: Iterable[GitChange]) -> list[GitChange]:
    """What they come to. Whatever happened in a new repository is part of making it."""
    found: dict[tuple[str, str, str], GitChange] = {}
    made: set[str] = set()
    for change in changes:
        key = change.repo, "" if change.is_whole else change.kind, change.name
        if change.is_whole or change.repo not in made:
            first = found.get(key, change)
            found[key] = replace(change, before=first.before, old=first.old)
        made.update([change.repo] if change.is_whole else [])
    return [change for change in found.values() if change.before != change.after]


def deletions(changes: Sequence[GitChange]) -> list[GitChange]:
    """The changes that bring deleted repositories back, which even `--no-git` takes."""
    overall = [change for change in git_net(changes) if change.is_whole]
    gone = {change.repo for change in overall if change.is_deletion}
    tops = list(gone)
    replaced = [change.repo for change in overall if change.before and change.after]
    gone |= {change.repo for change in overall if not change.after and is_under(change.repo, tops)}
    gone |= {change.repo for change in overall if change.moved and gone}
    return [
        change
        for change in changes
        if (change.is_whole and change.repo in gone and not is_under(change.repo, replaced))
        or (change.kind == "place" and gone)
    ]


def beyond_staging(changes: Iterable[GitChange]) -> list[GitChange]:
    return [change for change in changes if change.kind != "staged"]
