"""From the programs that a command runs to the flat set of paths that it mentions."""

import os
import re

from ..system import host
from . import programs
from .bash import input_of
from .checks import is_check, only_reads
from .effects import CHANGE, UNKNOWN_TEXT, Effects
from .line import is_one_of
from .named import Gathered, literals_in, words_in
from .scope import is_a_folder_alone, is_known_writer, scope_of
from .script import Run, Script, read
from .writers import git_folder

_MAX_SCRIPTS, _MAX_SCRIPT_SIZE = 10, 100_000
_SHELL_BY_SUFFIX = {".sh": "bash", ".ps1": "powershell", ".bat": "cmd", ".cmd": "cmd"}


def effects_of(script: Script, root: str) -> Effects:
    writing = [run for run in script.runs if not only_reads(run)]
    opaque = [run for run in writing if not is_known_writer(run)]
    found = Gathered()
    _gather(script, found)
    for run in [run for run in opaque if _script_and_arguments(run)][:_MAX_SCRIPTS]:
        if found.has_room and (inner := _script_file(run, root)):
            _gather(inner, found)  # but not the scripts that it runs in turn
    folders = [folder for run in opaque for folder in _folders_of(run) if UNKNOWN_TEXT not in folder]
    return Effects(
        tuple(found.mentions),
        tuple(folders),
        scope=scope_of(script, writing, root) if found.has_room else None,
        only_reads=script.understood and not writing,
        is_check=script.understood and all(is_check(run, root) for run in writing),
        background=script.background,
    )


def _gather(script: Script, found: Gathered) -> None:
    """The surest come first, as there may be too many."""
    touches = dict.fromkeys(touch for run in script.runs if run.kind != "script" for touch in run.touches)
    opaque = [run for run in script.runs if not only_reads(run) and not is_known_writer(run)]
    for touch in touches:
        if not touch.is_known and touch.verb != CHANGE:
            found.add_existing([touch.given], touch.cwd, "writes")
        elif touch.is_known and found.has_room and not is_a_folder_alone(touch):
            found.add(touch.mentions())
    if not script.understood:
        found.add_existing(words_in(script.text), script.cwd)
    # A path that only running the command would tell most likely comes from a pipe or substitution in it.
    feeds_a_writer = not all(touch.is_known for touch in touches)
    if feeds_a_writer or any(UNKNOWN_TEXT in run.line.arguments for run in opaque):
        for run in script.feeders:
            found.add_existing(_searched_by(run), run.cwd, "writes" if feeds_a_writer else "unknown")
    for run in opaque:
        only_runs_another = run.kind == "runner" or run.line.name in ("sudo", "doas")
        if found.has_room and not only_runs_another:
            found.add_existing(_given_to(run), run.cwd)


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
    only_parses = line.arguments[:1] == ["-n"]
    files = [] if only_parses else line.values("-File", "-file") or line.operands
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
