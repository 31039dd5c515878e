"""A path that matches nothing is tried as a file's name, and then as a glob."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def named(word: str, known: Iterable[str]) -> list[str]:
    """The name may have some of the folders above it."""
    name = word.rstrip("/")
    return [path for path in known if path == name or path.endswith(f"/{name}")]


def globbed(word: str, path: str, known: Iterable[str]) -> list[str]:
    """`path` is the word as a path in the project. As in git, `*` also matches a slash."""
    return [one for one in known if fnmatchcase(one, path) or fnmatchcase(one.rpartition("/")[2], word)]
