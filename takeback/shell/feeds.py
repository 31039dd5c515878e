"""One word for all the names that a `find` or `ls` hands on: where it looks, and a glob. Nothing is listed.

Such a word passes through `xargs`, `-exec` and PowerShell's variables as any other does.
"""

from itertools import takewhile

from .effects import PICKED, UNKNOWN_TEXT
from .line import Line

_MARK = f"/{UNKNOWN_TEXT}…"
_NAME_TESTS = ("-name", "-iname", "-path", "-ipath", "-wholename")
_OTHER_TESTS = {"-size", "-mtime", "-mmin", "-newer", "-regex", "-perm", "-user"}
_OTHER_TESTS |= {"-iregex", "-atime", "-ctime", "-newermt", "-xtype", "-lname"}


def some_of(path: str, glob: str = "*") -> str:
    return path + _MARK + glob


def path_and_glob(word: str) -> tuple[str, str]:
    """An ordinary word has no glob."""
    path, *globs = word.split(_MARK)
    return (path or "/", globs[-1]) if globs else (word, "")


def fed_by(words: list[str]) -> list[str]:
    line = Line(words or [""])
    if line.name == "find":
        return _found_by(line.arguments)
    if line.name in ("ls", "echo") and line.operands:
        return [some_of(path) for path in line.operands]
    lists_untracked = line.name == "git" and "ls-files" in line.operands and line.has("oi", "--others")
    return [some_of(".")] if lists_untracked or line.name == "ls" else [UNKNOWN_TEXT]


def _found_by(arguments: list[str]) -> list[str]:
    follows_links = arguments[:1] in (["-L"], ["-H"])
    starts = list(takewhile(lambda word: word[:1] not in "-(!", arguments[follows_links:])) or ["."]
    if "-empty" in arguments:  # no content is at stake
        return [f"{start}/{UNKNOWN_TEXT}" for start in starts]
    globs = [
        glob.removeprefix("./")
        for before, test, glob, after in zip(
            ["", *arguments], arguments, arguments[1:], [*arguments[2:], ""], strict=False
        )
        if test in _NAME_TESTS and before not in ("!", "-not") and after != "-prune"
    ]
    if not globs or ("-o" in arguments and not _OTHER_TESTS.isdisjoint(arguments)):
        globs = ["*" if _OTHER_TESTS.isdisjoint(arguments) else PICKED]
    return [some_of(f"{start}/" if follows_links else start, glob) for start in starts for glob in globs[:50]]
