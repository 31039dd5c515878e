"""What a checkpoint knows about one path. Paths are relative to the root and use `/`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

FILE, LINK, FOLDER, SKIPPED = "file", "link", "folder", "skipped"

# Why a path was skipped. These words are part of the store format.
IGNORED = "ignored"
DEPENDENCY = "dependency"
CLUTTER = "clutter"
SETTING = "setting"
FORGOTTEN = "forgotten"
GIT = "git"
WORKTREE = "worktree"
STORE = "store"
TOO_LARGE = "too large"
TOO_DEEP = "too deep"
UNREADABLE = "unreadable"
SPECIAL = "special"
RESERVED = "reserved"
BY_RULE = (IGNORED, DEPENDENCY, CLUTTER, SETTING)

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
_OUTPUT_ENDINGS = (".pyc", ".o", ".a", ".so", ".dylib", ".dll", ".class", ".egg-info", ".tsbuildinfo")


class Entry:
    """A stored file, link or folder, or the note that a path was there and was skipped."""

    __slots__ = ("extra", "kind", "mark", "mode", "oid", "private", "why")

    def __init__(
        self,
        kind: str,
        mode: int = 0,
        oid: bytes = b"",
        private: bool = False,
        extra: bytes = b"",
        why: str = "",
        mark: str = "",
    ) -> None:
        self.kind = kind
        self.mode = mode
        self.oid = oid
        self.private = private  # ignored, and copied with the user's consent
        self.extra = extra  # a folder's tree of notes and private copies
        self.why = why
        self.mark = mark  # a skipped file's size and mtime, or FOLDER

    def fields(self) -> tuple[str, int, bytes, bool, bytes, str, str]:
        return self.kind, self.mode, self.oid, self.private, self.extra, self.why, self.mark

    def __repr__(self) -> str:
        return f"Entry{self.fields()}"


class Change:
    """One path on the two sides of a span. None means that it did not exist."""

    __slots__ = ("after", "before", "path")

    def __init__(self, path: str, before: Entry | None, after: Entry | None) -> None:
        self.path = path
        self.before = before
        self.after = after


def skipped(why: str, mark: str = "") -> Entry:
    return Entry(SKIPPED, why=why, mark=mark)


def is_a(kind: str, entry: Entry | None) -> bool:
    return entry is not None and entry.kind == kind


def same(one: Entry | None, other: Entry | None) -> bool:
    """Equal on disk. What a folder holds is a matter of its own entries."""
    if one is None or other is None:
        return one is other
    return (one.kind, one.mode, one.mark) == (other.kind, other.mode, other.mark) and (
        one.kind == FOLDER or one.oid == other.oid
    )


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def parents(path: str) -> list[str]:
    """The folders above a path, nearest first, without the root."""
    found = []
    while path := path.rpartition("/")[0]:
        found.append(path)
    return found


def is_under(path: str, tops: Iterable[str]) -> bool:
    return any(not top or path == top or path.startswith(top + "/") for top in tops)


def sqlite_base(path: str) -> str:
    """The database that this would be a side file of, or else the path itself."""
    return path.rpartition("-")[0] if path.endswith(SQLITE_ENDINGS) else path


def is_cache(path: str) -> bool:
    return not _CACHES.isdisjoint(path.split("/"))


def is_rebuildable(path: str) -> bool:
    """For an ignored path: build output, a cache or a dependency."""
    return is_cache(path) or any(
        part in _OUTPUT or part.endswith(_OUTPUT_ENDINGS) for part in path.split("/")
    )


def is_git_name(name: str) -> bool:
    """`.git` as any file system might read it. Git refuses all these in a tree."""
    if name.isascii() and "git" not in name.lower():
        return False
    invisible = [*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x206A, 0x2070), 0xFEFF]
    plain = name.translate(dict.fromkeys(invisible)).lower()
    return any(part.partition(":")[0].rstrip(". ") in (".git", "git~1") for part in plain.split("\\"))
