"""The paths that a `find` or `ls` would hand to another program. It errs toward too many."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice

from ..model.entries import DEPENDENCY_NAMES
from .effects import ANYTHING, HOLE
from .line import Line

_MOST_FOLDERS = 20_000


def listed_by(words: list[str], cwd: str) -> list[str]:
    line = Line(words or [""])
    if line.name == "find":
        return found_by(line.arguments, cwd)
    if line.name in ("ls", "echo") and line.operands:
        return line.operands
    lists_untracked = line.name == "git" and "ls-files" in line.operands and line.has("oi", "--others")
    return ["."] if lists_untracked or line.name == "ls" else [HOLE]


def looked_at(line: Line, cwd: str) -> list[str]:
    """Where the names lie that a program may print."""
    if line.name in ("grep", "egrep", "rg") and line.has("lL", "--files-with-matches"):
        return line.operands[1:] or ["."]
    return [] if line.name == "echo" else listed_by([line.name, *line.arguments], cwd)


def found_by(arguments: list[str], cwd: str) -> list[str]:
    """Only the tests of names are followed. The others make the list shorter, unless `-o` joins them."""
    follows_links = arguments[:1] in (["-L"], ["-H"])
    arguments = arguments[follows_links:]
    first_test = next((at for at, word in enumerate(arguments) if word[:1] in "-(!"), len(arguments))
    triples = zip(["", *arguments], arguments, arguments[1:], [*arguments[2:], ""], strict=False)
    tests = [
        (test, value)
        for before, test, value, after in triples
        if before not in ("!", "-not") and after != "-prune"
    ]
    names = [value.lower() for test, value in tests if test in ("-name", "-iname")]
    paths = [value.lower() for test, value in tests if test in ("-path", "-ipath", "-wholename")]
    other_tests = ("-size", "-mtime", "-mmin", "-newer", "-regex", "-perm", "-user")
    if "-o" in arguments and any(word in other_tests for word in arguments):
        names = paths = []
    found = []
    for top in arguments[:first_test] or ["."]:
        top = os.path.join(top, "") if follows_links else top
        if HOLE in os.path.join(cwd, top) + "".join(names + paths) or "-empty" in arguments:
            found.append(os.path.join(top, HOLE))
        elif names or paths:
            found += [*_matching(top, cwd, names, paths), os.path.join(top, ANYTHING)]
        else:
            found.append(top)
    return found


def _matching(top: str, cwd: str, names: list[str], paths: list[str]) -> Iterator[str]:
    def matches(path: str) -> bool:
        by_name = any(fnmatchcase(os.path.basename(path).lower(), one) for one in names)
        return by_name or any(fnmatchcase(path.lower(), one) for one in paths)

    if matches(top):
        yield top
        return
    start = os.path.join(cwd, top)
    for folder, folders, files in islice(os.walk(start), _MOST_FOLDERS):
        here = top + folder[len(start) :]
        hits = {name for name in folders + files if matches(os.path.join(here, name))}
        yield from (os.path.join(here, name) for name in sorted(hits))
        folders[:] = set(folders) - hits - DEPENDENCY_NAMES - {".git"}
