"""Which files one program writes or removes, going by its arguments."""

import os
import re
from collections.abc import Iterator

from . import programs
from .effects import APPEND, CHANGE, CLEAN, ERASE, MOVE, REMOVE, UNKNOWN_TEXT, WRITE, Touch
from .feeds import path_and_glob, some_of
from .line import Line, is_one_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .effects import Verb

_SQL_WRITES = r"(?i)\b(create|drop|delete|update|insert|replace|alter|vacuum|restore|import|read)\b"


def role_of(line: Line) -> str:
    return next((role for role, names in programs.WRITERS.items() if is_one_of(line.name, names)), "")


def touches_of(line: Line, cwd: str, stdin: str) -> list[Touch]:
    if role_of(line) == "last":
        return list(_copied(line, cwd))
    if line.name == "git":
        return list(_by_git(line, cwd))
    verb, paths = _written(line, stdin)
    return [Touch(verb, path, cwd) for path in paths]


def _written(line: Line, stdin: str) -> tuple["Verb", list[str]]:
    name, operands, role = line.name, line.operands, role_of(line)
    named = line.values(*programs.OUTPUTS.get(name, "").split())
    if name == "ssh-keygen":
        return WRITE, [] if line.has("lyF") else named or [os.path.expanduser("~/.ssh")]
    if is_one_of(name, programs.COMPRESSORS) and line.has("clt", "--stdout"):
        return WRITE, []
    if role == "rest" or name in ("touch", "mkdir", "rmdir"):
        paths = operands[1:] if role == "rest" and not line.has("", "--reference") else operands
        reaches_in = name == "rmdir" or line.has("R", "--recursive")
        return CHANGE, [some_of(path) for path in paths] if reaches_in else paths
    if role == "removed":
        return ERASE if name == "shred" else REMOVE, operands
    if role:
        return APPEND if name == "tee" and line.has("a", "--append") else WRITE, operands
    if name in ("sed", "perl", "yq") and line.has("i", "--in-place", "--inplace"):
        operands = [word for word in operands if word]  # macOS wants an empty suffix
        has_script_option = line.has("", *programs.VALUE_OPTIONS.get(name, "").split())
        return WRITE, operands if has_script_option else operands[1:]
    if name == "dd":
        return WRITE, [word[3:] for word in operands if word.startswith("of=")]
    if name == "tar":
        return WRITE, _by_tar(line)
    if name in ("sqlite3", "duckdb"):
        may_write = stdin == UNKNOWN_TEXT or re.search(_SQL_WRITES, " ".join([stdin, *operands[1:]]))
        return WRITE, operands[:1] if may_write else []
    return WRITE, operands[:1] if name == "zip" else named


def _by_tar(line: Line) -> list[str]:
    style = next(iter(line.arguments), "").lstrip("-")
    if "--extract" in line.flags or ("x" in style and style.isalpha()):
        return line.values("-C", "--directory") or ["."]
    if "c" in style and style.isalpha():
        return line.values("-f", "--file")[:1] or line.operands[1:2]
    return []


def target_of(line: Line) -> str:
    return "".join((line.values(*programs.OUTPUTS.get(line.name, "").split()) or line.operands[-1:])[:1])


def is_remote(line: Line) -> bool:
    return line.name in ("rsync", "scp") and bool(re.match(r"[^/]{2,}:", target_of(line)))


def _copied(line: Line, cwd: str) -> Iterator[Touch]:
    target = target_of(line)
    has_option = line.values(*programs.OUTPUTS.get(line.name, "").split())
    sources = line.operands if has_option else line.operands[:-1]
    if is_remote(line) or (line.name == "rsync" and line.has("n", "--dry-run")):
        return
    if line.name == "ln" and not sources:
        sources, target = [target], "."
    goes_inside = os.path.isdir(os.path.join(cwd, target))
    goes_inside &= line.name == "rsync" or not line.has("T", "--no-target-directory")
    keeps_what_is_there = line.has("n", "--no-clobber") and line.name in ("cp", "mv")
    for source in sources or [""]:
        fed = path_and_glob(source)[0]
        named = fed if os.path.isfile(os.path.join(cwd, fed)) else source
        name = os.path.basename(named if line.name == "rsync" else named.rstrip("/"))
        place = os.path.join(target, name) if goes_inside else target
        yield Touch(CHANGE if keeps_what_is_there else WRITE, place, cwd)
        if line.name == "rsync" and any(flag.startswith("--del") for flag in line.flags):
            yield Touch(REMOVE, os.path.join(place, ""), cwd, among="*")
        if line.name == "mv" or "--remove-source-files" in line.flags:
            yield Touch(MOVE, source, cwd, other=place, among="" if line.name == "mv" else "*")


def git_folder(line: Line, cwd: str) -> str:
    before_the_action = Line(["git", *line.arguments[: line.places[0]]]) if line.places else line
    return os.path.join(cwd, *before_the_action.values("-C"), *before_the_action.values("--work-tree"))


def _by_git(line: Line, cwd: str) -> Iterator[Touch]:
    """Only what it does to files that it does not hold itself."""
    action, rest, cwd = "".join(line.operands[:1]), line.operands[1:], git_folder(line, cwd)
    if action == "clean" and not line.has("n", "--dry-run"):
        takes_ignored = line.has("xX") and not line.has("ei", "--exclude", "--interactive")
        yield from (Touch(CLEAN, path, cwd, among="*" if takes_ignored else "") for path in rest or ["."])
    elif action == "mv" and rest and not line.has("n", "--dry-run"):
        yield from _copied(Line(["mv", "--", *rest]), cwd)
    elif action == "stash" and line.has("a", "--all"):
        yield Touch(CLEAN, ".", cwd)
    elif action == "worktree" and rest[:1] == ["remove"]:
        yield from (Touch(REMOVE, path, cwd) for path in rest[1:])
    elif action == "rm" and "--cached" not in line.flags:
        yield from (Touch(CLEAN, path, cwd) for path in rest)
