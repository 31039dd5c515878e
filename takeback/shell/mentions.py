"""From the programs that a command runs to the flat set of paths that it mentions."""

import os
import re

from ..system import host
from . import programs
from .bash import input_of
from .checks import is_check, may_build, only_reads
from .effects import CHANGE, HOLE, Effects, Touch
from .line import is_one_of
from .named import Gathered, literals_in, words_in
from .script import Run, Script, read
from .writers import git_folder, role_of

_MAX_SCRIPTS, _MAX_SCRIPT_SIZE = 10, 100_000
_SHELL_BY_SUFFIX = {".sh": "bash", ".ps1": "powershell", ".bat": "cmd", ".cmd": "cmd"}


def effects_of(script: Script, root: str) -> Effects:
    writing = [run for run in script.runs if not only_reads(run)]
    opaque = [run for run in writing if not _is_known(run)]
    found = Gathered()
    _gather(script, found)
    for run in [run for run in opaque if _script_and_arguments(run)][:_MAX_SCRIPTS]:
        if found.has_room and (inner := _script_file(run, root)):
            _gather(inner, found)  # but not the scripts that it runs in turn
    is_all_known = script.understood and not opaque and not any(map(_writes_more, writing))
    folders = [folder for run in opaque for folder in _folders_of(run) if HOLE not in folder]
    checks = script.understood and all(is_check(run, root) for run in writing)
    return Effects(
        tuple(found.mentions),
        tuple(folders),
        is_complete=is_all_known and found.has_room and not _may_stray(script, writing),
        only_reads=script.understood and not writing,
        is_check=checks,
        is_test_run=checks and not any(map(may_build, writing)),
        background=script.background,
    )


def _gather(script: Script, found: Gathered) -> None:
    """The surest come first, as there may be too many."""
    touches = dict.fromkeys(touch for run in script.runs if run.kind != "script" for touch in run.touches)
    opaque = [run for run in script.runs if not only_reads(run) and not _is_known(run)]
    for touch in touches:
        if not touch.is_known and touch.verb != CHANGE:
            found.add_existing([touch.given], touch.cwd, "writes")
        elif touch.is_known and found.has_room and not _is_a_folder_alone(touch):
            found.add(touch.mentions())
    if not script.understood:
        found.add_existing(words_in(script.text), script.cwd)
    # A path that only running the command would tell most likely comes from a pipe or substitution in it.
    feeds_a_writer = not all(touch.is_known for touch in touches)
    if feeds_a_writer or any(HOLE in run.line.arguments for run in opaque):
        for run in script.feeders:
            found.add_existing(_searched_by(run), run.cwd, "writes" if feeds_a_writer else "unknown")
    for run in opaque:
        only_runs_another = run.kind == "runner" or run.line.name in ("sudo", "doas")
        if found.has_room and not only_runs_another:
            found.add_existing(_given_to(run), run.cwd)


def _is_known(run: Run) -> bool:
    """Whether the table tells which of its arguments it writes."""
    line = run.line
    if run.kind != "program" or line.is_the_projects_own:
        return run.kind == "redirection"
    if line.name in ("sed", "find", "dd"):
        return bool(run.touches)
    return bool(role_of(line)) or (line.name == "git" and line.operands[:1] == ["clean"])


def _is_a_folder_alone(touch: Touch) -> bool:
    """As in `mkdir -p` or a plain `chmod`, which leave all that is in it as it was."""
    return touch.verb == CHANGE and not touch.among and os.path.isdir(os.path.join(touch.cwd, touch.given))


def _writes_more(run: Run) -> bool:
    """Whether a known writer may change a path that is not among the mentions."""
    line = run.line
    letters, *options = programs.WRITE_BESIDE_WITH.get(line.name, ("",))
    has_a_suffix = line.name == "sed" and any(re.match(r"-\w*i[^Ern]|--in-place=", one) for one in line.flags)
    if has_a_suffix or line.has(letters, *options) or is_one_of(line.name, programs.COMPRESSORS):
        return True
    if is_one_of(line.name, programs.TAKE_PATTERNS):
        return True
    if line.name in ("rsync", "scp") and any(":" in word for word in line.operands):
        return True  # the other side decides the names
    skips_a_folder = line.name not in ("mkdir", "touch") and any(map(_is_a_folder_alone, run.touches))
    return skips_a_folder or not all(touch.is_known for touch in run.touches)


def _may_stray(script: Script, writing: list[Run]) -> bool:
    """Paths are found before the command runs. One part of it may change what those of the next mean."""
    adds = any(not touch.removes for run in writing for touch in run.touches)
    has_a_link = any(run.line.name == "ln" for run in writing)
    return script.has_guessed or (len(writing) > 1 and adds and (script.has_globs or has_a_link))


def _searched_by(run: Run) -> list[str]:
    line = run.line
    searches_here = is_one_of(line.name, programs.SEARCHERS) and len(line.operands) < 2
    return ["."] if searches_here and not run.simple.piped else line.operands


def _given_to(run: Run) -> list[str]:
    assigned = [word for word in run.simple.words if re.match(r"\w+=", word)]  # as `env` takes them
    code = "\n".join([*run.line.arguments, input_of(run.simple)])
    return [*run.line.arguments, *run.simple.assigned, *assigned, *literals_in(code)]


def _script_file(run: Run, root: str) -> Script | None:
    words = _script_and_arguments(run)
    text = _text_of(os.path.join(run.cwd, host.from_shell(words[0])))
    shell = _SHELL_BY_SUFFIX.get(os.path.splitext(words[0])[1].lower(), "")
    is_for_a_shell = shell or run.kind == "script" or re.match(r"#!.*\b(ba|z|da|k)?sh\b", text)
    return read(text, run.cwd, root, shell or "bash", words) if text and is_for_a_shell else None


def _script_and_arguments(run: Run) -> list[str]:
    line = run.line
    if run.kind == "program":
        is_a_file = line.is_by_path or line.program.lower().endswith(tuple(_SHELL_BY_SUFFIX))
        return [line.program, *line.arguments] if is_a_file else []
    if run.kind != "script" or not is_one_of(line.name, f"{programs.SHELLS} source . pwsh powershell"):
        return []
    files = line.values("-File", "-file") or line.operands
    return [files[0], *line.operands[1:]] if files else []


def _text_of(path: str) -> str:
    if not os.path.isfile(path):  # opening a pipe would block
        return ""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MAX_SCRIPT_SIZE)
    except OSError:
        return ""


def _folders_of(run: Run) -> list[str]:
    """Where it runs, and the paths that it is given. A script's own place says nothing."""
    if run.line.name == "git":
        return [git_folder(run.line, run.cwd)]
    operands = run.line.operands[1:] if run.kind == "script" else run.line.operands
    given = run.line.values("-C", "--prefix", "--cwd", "--directory", "--dir") + operands
    paths = [
        word for word in given[:50] if word.startswith(("/", "..")) and "/." not in word.replace("/..", "")
    ]
    return [run.cwd, *(os.path.join(run.cwd, path) for path in paths)]
