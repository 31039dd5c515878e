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
    NotPrivate = Literal["large", "no room", "output", "withheld", "expired"]
    BySize = Literal["too large", "too deep", "thinned"]
    Why = Literal["", ByRule, ByNature, NotPrivate, BySize, "forgotten", "unreadable", "kept"]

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
KEPT: Final = "kept"  # never stored: the cause, in a change, of a `.git` that the checkpoint has recorded
NEVER_WORK = (CLUTTER, SPECIAL, STORE, FORGOTTEN, CLOUD)
BY_RULE = (IGNORED, DEPENDENCY, CLUTTER, SETTING)

FILES, RESCUE = "files", "rescue"  # the parts

GITS_OWN = "git's own data"  # how the guard's reason ends for a call that touches it

OWN_NAME = ".takeback~"  # the notes in a stored tree, and the prefix of a restore's temporary files

SQLITE_ENDINGS = ("-wal", "-shm", "-journal")
SQLITE_NAMES = (".db", ".sqlite", ".sqlite3")
DEPENDENCY_NAMES = frozenset({"node_modules", ".venv"})
CLUTTER_NAMES = frozenset({"__pycache__", ".DS_Store", ".aider.chat.history.md", ".aider.input.history"})
_CACHES = CLUTTER_NAMES | {
    *(".cache", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".parcel-cache", ".turbo"),
    *(".eslintcache", ".sass-cache", ".coverage", ".nyc_output", ".gradle", "Thumbs.db"),
}
_OUTPUT = DEPENDENCY_NAMES | {
    *("dist", "build", "out", "target", "obj", "_build", "coverage", "htmlcov", ".next", ".nuxt", ".output"),
    *(".svelte-kit", ".angular", ".dart_tool", ".tox", ".nox", ".eggs", "venv", "vendor", "Pods"),
    *("bower_components", "DerivedData", ".terraform"),
}
_OUTPUT_ENDS = (".pyc", ".o", ".a", ".so", ".dylib", ".dll", ".class", ".egg-info", ".tsbuildinfo")
_BUSY = {
    *(".idea", ".vscode", "settings.local.json", "bin", "tmp", "test-results", "playwright-report"),
    *("coverage.xml", ".vite", ".astro", ".build"),
}
_LOGS = {"log", "logs", "nohup.out"}
_NEVER_BUILT = (".pem", ".key", ".git", *SQLITE_NAMES)  # whatever the folder is called that they lie in
_LOG_ENDS = (".log", ".pid", ".swp", ".swo", "-shm")


class Entry:
    """A stored file, link or folder, or the note that a path was there and was skipped.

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
        self.oid: Final = oid
        self.private: Final = private  # ignored, and copied with the user's consent
        self.extra: Final = extra  # a folder's tree of notes and private copies
        self.why: Final = why
        self.mark: Final = mark  # a skipped file's size and mtime, or FOLDER
        self.identity: Final = identity  # by which a skipped path is known again after a move
        self.cause: Final = cause  # for an ignored path, if there is more to say than that

    def holding(self, oid: bytes, extra: bytes = b"") -> Entry:
        return Entry(self.kind, self.mode, oid, self.private, extra)

    def fields(self) -> tuple[object, ...]:
        if self.private or self.extra or self.why:
            rest = self.private, self.extra, self.why, self.mark, self.identity, self.cause
            return self.kind, self.mode, self.oid, *rest
        return self.kind, self.mode, self.oid


class Change:
    """One path on the two sides of a span. None means that it did not exist. No two parts share a path."""

    __slots__ = ("after", "before", "late_for", "part", "path")

    def __init__(
        self, path: str, before: Entry | None, after: Entry | None, part: str = FILES, late_for: str = ""
    ) -> None:
        self.path: Final = path
        self.before: Final = before
        self.after: Final = after
        self.part: Final = part
        self.late_for: Final = late_for  # an ended turn whose command named the path, and may still have run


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
    if one.mark == FOLDER and one.identity and other.identity:  # a skipped folder may be another one now
        return other.mark == FOLDER and same_identity(one.identity, other.identity)
    same_content = one.kind == FOLDER or one.oid == other.oid
    return same_content and (one.kind, one.mode, one.mark) == (other.kind, other.mode, other.mark)


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def parents(path: str) -> list[str]:
    """The folders above a path, nearest first, without the root."""
    found = []
    while path := path.rpartition("/")[0]:
        found.append(path)
    return found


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


def is_cache(path: str) -> bool:
    return not _CACHES.isdisjoint(path.split("/"))


def _telling_names(path: str) -> list[str]:
    """The names that say what a path is. `apps/build/.env` is no build output."""
    names = path.split("/")
    is_precious = names[-1].startswith(".env") or names[-1].endswith(_NEVER_BUILT)
    return names[-1:] if is_precious else names


def is_rebuildable(path: str) -> bool:
    """For an ignored path: build output, a cache or a dependency."""
    names = _telling_names(path)
    return any(name in _CACHES or name in _OUTPUT or name.endswith(_OUTPUT_ENDS) for name in names)


def is_log(path: str) -> bool:
    """Or another file that a running program keeps for itself."""
    names = _telling_names(path)
    return any(name in _LOGS or name.endswith(_LOG_ENDS) or ".log." in name for name in names)


def is_disposable(path: str) -> bool:
    """For an ignored path: losing it is no harm."""
    return is_log(path) or is_rebuildable(path)


def changes_by_itself(path: str) -> bool:
    """Editors and builds write these all day. Only their deletion is a sign of harm."""
    names = _telling_names(path)
    is_busy = any(name in _BUSY or name.startswith("cmake-build-") for name in names)
    return is_busy or is_disposable(path)


def is_git_name(name: str) -> bool:
    """`.git` as any file system might read it. Git refuses all these in a tree."""
    if name.isascii() and "git" not in name.lower():
        return False
    invisible = [*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x206A, 0x2070), 0xFEFF]
    plain = name.translate(dict.fromkeys(invisible)).lower()
    return any(part.partition(":")[0].rstrip(". ") in (".git", "git~1") for part in plain.split("\\"))
