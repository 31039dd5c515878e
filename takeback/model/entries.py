"""What a checkpoint knows about one path. Paths are relative to the root and use `/`."""

from __future__ import annotations

from os.path import isabs

from ..system.files import same_identity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping
    from typing import Final, Literal

    Kind = Literal["file", "link", "folder", "skipped"]
    ByRule = Literal["ignored", "dependency", "clutter", "setting"]
    ByNature = Literal["git", "worktree", "store", "special", "reserved", "cloud"]
    Watched = Literal["mentioned", "protected", "outside"]
    NoCopy = Literal["declined", "uncopied", "expired", "too much", "key", "off", "mounted"]
    NoCopyInFormat2 = Literal["large", "no room", "output", "withheld"]
    BySize = Literal["too large", "too deep", "thinned"]
    Why = Literal[
        "", ByRule, ByNature, Watched, NoCopy, NoCopyInFormat2, BySize, "forgotten", "unreadable", "kept"
    ]
    Content = Literal["stored", "copied", "unknown"]

FILE: Final = "file"
LINK: Final = "link"
FOLDER: Final = "folder"
SKIPPED: Final = "skipped"

# Why a path was skipped. These words are part of the store format.
IGNORED: Final = "ignored"
DEPENDENCY: Final = "dependency"
CLUTTER: Final = "clutter"
SETTING: Final = "setting"
FORGOTTEN: Final = "forgotten"
GIT: Final = "git"
WORKTREE: Final = "worktree"
STORE: Final = "store"
TOO_LARGE: Final = "too large"
TOO_DEEP: Final = "too deep"
THINNED: Final = "thinned"  # a version that the size cap has dropped since
UNREADABLE: Final = "unreadable"
SPECIAL: Final = "special"
CLOUD: Final = "cloud"
RESERVED: Final = "reserved"
TOO_MUCH: Final = "too much"  # a mentioned folder that there was no time to list
KEY: Final = "key"
OFF: Final = "off"
MOUNTED: Final = "mounted"

# Why a path has a rescue copy, if not for being ignored or too large.
MENTIONED: Final = "mentioned"  # by a call, or it lies in a folder that a known writer was given
PROTECTED: Final = "protected"
OUTSIDE: Final = "outside"  # and another program may be what writes it

# Why a version has none. These are found when it is needed, and never stored.
DECLINED: Final = "declined"
UNCOPIED: Final = "uncopied"
EXPIRED: Final = "expired"
KEPT: Final = "kept"  # a `.git` needs none if the checkpoint has recorded it
NEVER_WORK = (CLUTTER, SPECIAL, STORE, FORGOTTEN, CLOUD)
BY_RULE = (IGNORED, DEPENDENCY, CLUTTER, SETTING)

FILES, RESCUE = "files", "rescue"  # where a change was seen: by a scan, or at a watched path
OLDER = "@"  # begins the mark of a rescue copy that store format 2 made


OWN_NAME = ".takeback~"  # the notes in a stored tree, and the prefix of a restore's temporary files

SQLITE_ENDINGS = ("-wal", "-shm", "-journal")
SQLITE_NAMES = (".db", ".sqlite", ".sqlite3")


class Entry:
    """A file, link or folder, or the note that a path was there and was skipped.

    This and `Change` are slotted, not `Record`s, because a large project has 100,000 of them.
    """

    __slots__ = ("cause", "extra", "identity", "kind", "mark", "mode", "oid", "private", "why")

    def __init__(
        self,
        kind: Kind,
        mode: int = 0,
        oid: bytes = b"",
        private: bool = False,
        extra: bytes = b"",
        why: Why = "",
        mark: str = "",
        identity: str = "",
        cause: Why = "",
    ) -> None:
        self.kind: Final = kind
        self.mode: Final = mode
        self.oid: Final = oid  # a git id or, for a private file, the name of its version
        self.private: Final = private  # left out of checkpoints, and never shown unasked
        self.extra: Final = extra  # a folder's tree of notes
        self.why: Final = why  # it is private or skipped
        self.mark: Final = mark  # then also a file's size and times, a link's target, or FOLDER
        self.identity: Final = identity  # by which it is known again after a move
        self.cause: Final = cause  # why there is no copy, if `why` does not say

    @property
    def content(self) -> Content:
        """Stored in git, copied to the pool, or unknown. Formats 1 and 2 stored some private files."""
        if self.kind == SKIPPED or self.cause:
            return "unknown"
        return "copied" if self.private and self.why else "stored"

    @property
    def is_of_an_older_format(self) -> bool:
        return self.why == MENTIONED and self.mark.startswith(OLDER) and not self.identity

    def holding(self, oid: bytes, extra: bytes = b"") -> Entry:
        return Entry(self.kind, self.mode, oid, self.private, extra, *self._notes(), self.cause)

    def with_mode(self, mode: int) -> Entry:
        return Entry(self.kind, mode, self.oid, self.private, self.extra, *self._notes(), self.cause)

    def lacking(self, cause: Why) -> Entry:
        return Entry(self.kind, self.mode, self.oid, self.private, self.extra, *self._notes(), cause)

    def _notes(self) -> tuple[Why, str, str]:
        return self.why, self.mark, self.identity

    def fields(self) -> tuple[object, ...]:
        if self.private or self.extra or self.why:
            rest = self.private, self.extra, self.why, self.mark, self.identity, self.cause
            return self.kind, self.mode, self.oid, *rest
        return self.kind, self.mode, self.oid


class Change:
    """One path on the two sides of a span. None means that it did not exist."""

    __slots__ = ("after", "before", "part", "path")

    def __init__(self, path: str, before: Entry | None, after: Entry | None, part: str = FILES) -> None:
        self.path: Final = path
        self.before: Final = before
        self.after: Final = after
        self.part: Final = part

    @property
    def is_private(self) -> bool:
        return bool((self.before and self.before.private) or (self.after and self.after.private))


def size_and_time(entry: Entry) -> tuple[int, int]:
    """Of a private or skipped file. The time is its mtime. Both are 0 if they are not known."""
    size, written, *_ = [*entry.mark.split(" "), ""]
    return (int(size), int(written)) if size.isdecimal() and written.lstrip("-").isdecimal() else (0, 0)


def skipped(why: Why, mark: str = "", identity: str = "", cause: Why = "") -> Entry:
    return Entry(SKIPPED, why=why, mark=mark, identity=identity, cause=cause)


def is_a(kind: Kind, entry: Entry | None) -> bool:
    return entry is not None and entry.kind == kind


def hides(entry: Entry | None) -> bool:
    """What lies in a skipped folder is unknown, which is not the same as absent."""
    return entry is not None and entry.kind == SKIPPED and entry.mark == FOLDER


def same(one: Entry | None, other: Entry | None) -> bool:
    """Equal on disk. What a folder holds is a matter of its own entries."""
    if one is None or other is None:
        return one is other
    if hides(one) and hides(other) and one.identity and other.identity:  # it may be another folder now
        return same_identity(one.identity, other.identity)
    same_content = (
        one.mark == other.mark if one.kind == SKIPPED else one.kind == FOLDER or one.oid == other.oid
    )
    return same_content and (one.kind, one.mode) == (other.kind, other.mode)


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def parents(path: str) -> list[str]:
    """The folders above a path, nearest first, without the root."""
    found = []
    while path := path.rpartition("/")[0]:
        found.append(path)
    return found


def way_to(path: str) -> list[str]:
    """The folders that have to be there for it, outermost first. The project's own is ""."""
    above = parents(path)[::-1]
    return list(filter(isabs, above)) if isabs(path) else ["", *above] if path else []


class Paths(tuple[str, ...]):
    """In their order, and quick to look up, as a request may name thousands."""

    _known: frozenset[str] | None = None

    def __contains__(self, path: object) -> bool:
        self._known = self._known or frozenset(self)
        return path in self._known


def is_under(path: str, tops: Collection[str]) -> bool:
    """The project's own folder, "", does not hold the full paths that rescue copies may have."""
    if not tops:
        return False
    if path in tops or ("" in tops and not isabs(path)):
        return True
    while path := path.rpartition("/")[0]:
        if path in tops:
            return True
    return False


def outermost(paths: Collection[str]) -> list[str]:
    """Those that lie in none of the others, in their order."""
    every = set(paths)
    return [path for path in paths if every.isdisjoint(parents(path))]


def renamed(path: str, folders: Mapping[str, str]) -> str:
    """Its name once the folder that holds it has its new one. Empty if none of these holds it."""
    return next((folders[folder] + path[len(folder) :] for folder in parents(path) if folder in folders), "")


def overlap(one: str, other: str) -> bool:
    """Whether either path is, or holds, the other."""
    return is_under(one, [other]) or is_under(other, [one])


def sqlite_base(path: str) -> str:
    """The database that this would be a side file of, or else the path itself."""
    return path.rpartition("-")[0] if path.endswith(SQLITE_ENDINGS) else path


def is_named_as_a_database(path: str) -> bool:
    """Or as one of its side files."""
    return sqlite_base(path).endswith(SQLITE_NAMES)


def is_git_name(name: str) -> bool:
    """`.git` as any file system might read it. Git refuses all these in a tree."""
    if name.isascii() and "git" not in name.lower():
        return False
    invisible = [*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x206A, 0x2070), 0xFEFF]
    plain = name.translate(dict.fromkeys(invisible)).lower()
    return any(part.partition(":")[0].rstrip(". ") in (".git", "git~1") for part in plain.split("\\"))
