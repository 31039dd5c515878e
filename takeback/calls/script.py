"""Follows a shell command through wrappers and inner shells, to the programs that it runs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from ..basics.record import Record, replace
from ..system import files, host, spelling
from . import programs
from .effects import APPEND, HOLE, REMOVE, WRITE, Effects, Touch
from .line import Line, is_one_of
from .listings import found_by, listed_by, looked_at
from .shell import Simple, State, Walker, input_of
from .trail import Folders
from .writers import git_folder, role_of, touches_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

MAX_COMMAND = 200_000
_MAX_FOLDERS, _MAX_WRAPPERS = 300, 30  # in one path, and around one program
_RUN_CODE = f"{programs.SHELLS} {programs.INTERPRETERS} eval source ."
_HARMLESS_DEVICES = ("/dev/null", "/dev/std", "/dev/tty", "/dev/fd/", "/proc/self/fd/")


class Run(Record):
    """One program, or with the kind "redirection", the files that the shell opens for it."""

    kind: Literal["redirection", "reader", "runner", "program", "script", "container", "in container"]
    line: Line
    simple: Simple
    cwd: str
    touches: tuple[Touch, ...] = ()


class Script(Record):
    runs: tuple[Run, ...] = ()
    understood: bool = False
    background: bool = False
    if_cd_fails: tuple[Touch, ...] = ()

    def effects(self) -> Effects:
        writing = [run for run in self.runs if not _only_reads(run)]
        opaque = [run for run in writing if not _is_followed(run)]
        touches = tuple(touch for run in self.runs for touch in run.touches)
        folders = [folder for run in opaque for folder in _folders_of(run) if HOLE not in folder]
        is_complete = self.understood and not opaque and all(touch.is_known for touch in touches)
        only_reads, guesses = self.understood and not writing, (*self._guesses(touches), *self.if_cd_fails)
        return Effects(touches, tuple(folders), is_complete, only_reads, self.background, guesses)

    def _guesses(self, touches: tuple[Touch, ...]) -> Iterator[Touch]:
        """A name that only running the command would tell most likely comes from a listing in it."""
        unknown = {touch for touch in touches if not touch.is_known and HOLE not in touch.cwd}
        listers = [run for run in self.runs if run.kind != "redirection"] if unknown else []
        listed = [os.path.join(run.cwd, path) for run in listers for path in looked_at(run.line, run.cwd)]
        for verb in {touch.verb for touch in unknown}:
            yield from (Touch(verb, path, "") for path in listed)
        for touch in unknown:
            if folder := os.path.dirname(touch.given.partition(HOLE)[0]).rstrip("/"):
                yield replace(touch, given=folder)


def read(command: str, cwd: str, root: str, shell: str = "bash") -> Script:
    if len(command) > MAX_COMMAND:
        return Script()
    inherited = os.environ.keys() & {"USER", "XDG_CONFIG_HOME", "TAKEBACK_HOME", "APPDATA", "LOCALAPPDATA"}
    known = {name: os.environ[name] for name in inherited}
    known |= {"HOME": spelling.real(os.path.expanduser("~")), "TAKEBACK_ROOT": root or HOLE}
    known["TMPDIR"] = next(iter(files.temp_folders()), HOLE)
    if shell != "bash" or host.WINDOWS:
        known |= {"USERPROFILE": known["HOME"], "TEMP": known["TMPDIR"], "TMP": known["TMPDIR"]}
    follower, unlucky = _Follower(), _Follower(cd_may_fail=True)
    try:
        follower.script(command, State(cwd, dict(known)), shell)
        goes_on_after_a_failure = ";" in command or "\n" in command
        if goes_on_after_a_failure and any(
            HOLE not in run.cwd and not os.path.isdir(run.cwd) for run in follower.runs
        ):
            unlucky.script(command, State(cwd, known), shell)
    except RecursionError:
        return Script(tuple(follower.runs))
    if_cd_fails = tuple(touch for run in unlucky.runs for touch in run.touches)
    walker = follower.walker
    understood = walker.understood and walker.is_well_formed
    return Script(tuple(follower.runs), understood, walker.leaves_running, if_cd_fails)


class _Follower:
    def __init__(self, cd_may_fail: bool = False) -> None:
        self.runs: list[Run] = []
        self.walker = Walker(self._visit)
        self._cd_may_fail = cd_may_fail
        self._depth = 0
        self._folders = Folders()

    def script(self, text: str, state: State, shell: str) -> None:
        """The other shells' readers are imported only for their own commands."""
        if shell == "powershell":
            from .powershell import PowerShell

            reader = PowerShell(self._visit)
            reader.script(text, state)
            self.walker.is_well_formed &= reader.is_well_formed
            self.walker.understood &= reader.understood
        elif shell == "cmd":
            from . import cmdexe

            cmdexe.walk(text, state, self._visit)
        else:
            self.walker.script(text, state)

    def _visit(self, simple: Simple) -> None:
        cwd = simple.state.cwd
        outputs = [Touch(APPEND if appends else WRITE, path, cwd) for path, appends in simple.outputs]
        self._program(simple.words, simple)
        if touches := self._on_files(outputs):
            self.runs.append(Run("redirection", Line([""]), simple, cwd, touches))

    def _on_files(self, touches: list[Touch]) -> tuple[Touch, ...]:
        plausible = [one for one in touches if not _is_too_deep(one)]
        self.walker.understood &= len(plausible) == len(touches)
        return _on_files(plausible)

    def _program(self, words: list[str], simple: Simple) -> None:
        if self._depth > _MAX_WRAPPERS:
            self.walker.understood = False
            return
        self._depth += 1
        self._follow(words, simple)
        self._depth -= 1

    def _follow(self, words: list[str], simple: Simple) -> None:
        while words and re.match(r"\w+=", words[0]):
            words = words[1:]
        if not words:
            return
        line, cwd = Line(words), simple.state.cwd
        if line.name in ("cd", "pushd", "popd"):
            _change_folder(line, simple.state)
            if self._cd_may_fail and HOLE not in simple.state.cwd and not os.path.isdir(simple.state.cwd):
                simple.state.cwd = cwd
            self.runs.append(Run("reader", line, simple, cwd))
        elif foreign := _for_another_shell(line):
            self.script(foreign[1], simple.state.copy(), foreign[0])
        elif (inner := _wrapped(line)) is not None:
            self._wrapper(line, inner, simple)
        elif is_one_of(line.name, _RUN_CODE) and not (line.name == "perl" and line.has("i")):
            self._interpreter(line, simple)
        elif is_one_of(line.name, programs.READERS):
            self.runs.append(Run("reader", line, simple, cwd))
        elif line.name == "find":
            self._find(line, simple)
        else:
            if role_of(line):
                expanded = [one for word in words for one in self._folders.expanded(word, cwd)]
                if expanded != words:
                    words, line = expanded, Line(expanded)
            feeders = simple.substituted or simple.piped  # as in `rm $(find ...)`, or `find | while read`
            if HOLE in words and feeders and role_of(line) == "removed":
                line = Line(_filled_in(words, HOLE, listed_by(feeders[0].words, cwd)))
            touches = self._on_files(touches_of(line, cwd, input_of(simple), self._folders))
            for touch in touches:
                self._folders.follow(line.name, touch)
            self.runs.append(Run("program", line, simple, cwd, touches))
            if line.name in ("sudo", "doas") and line.places:
                self._program(line.arguments[line.places[0] :], simple)

    def _wrapper(self, line: Line, inner: list[str], simple: Simple) -> None:
        cwd = simple.state.cwd
        if not inner or (line.name == "command" and line.arguments[0] in ("-v", "-V")):
            self.runs.append(Run("reader", line, simple, cwd))
        elif line.name == "xargs":
            fed = listed_by(simple.piped[0].words, cwd) if simple.piped and _needs_names(inner) else [HOLE]
            mark = next(iter(line.values("-I")), None)
            self._program(_filled_in(inner, mark, fed) if mark else inner + fed, simple)
        elif line.name in ("docker", "podman", "docker-compose"):
            self.runs.append(Run("container", line, simple, cwd))
            self.runs.append(Run("in container", Line(inner), simple, cwd))
        elif len(inner) == 1 and " " in inner[0]:  # as `watch` and `env -S` take it
            self.walker.script(inner[0], simple.state.copy())
        else:
            self.walker.leaves_running |= line.name == "setsid"
            if is_one_of(line.name, programs.RUNNERS_THAT_WRITE):
                self.runs.append(Run("runner", line, simple, cwd))
            outer = simple.state
            own = Line(["env", *line.arguments[: -len(inner)]])
            if line.name == "env" and (folders := own.values("-C", "--chdir")):
                simple.state = State(os.path.join(outer.cwd, folders[-1]), outer.variables)
            self._program(inner, simple)
            simple.state = outer

    def _interpreter(self, line: Line, simple: Simple) -> None:
        inline = has_inline_code(line)
        texts = [word for word in line.operands if word != "pipefail"]
        is_shell = is_one_of(line.name, f"{programs.SHELLS} source .")
        if HOLE in line.operands[:1] or (reads_its_code(line) and input_of(simple) in ("", HOLE)):
            self.runs.append(Run("script", line, simple, simple.state.cwd))
        elif line.name == "eval":
            self.walker.script(" ".join(line.arguments), simple.state)
        elif is_shell and inline and texts:
            self.walker.script(texts[0], simple.state.copy())
        elif is_shell and reads_its_code(line):
            self.walker.script(input_of(simple), simple.state.copy())
        else:
            self._foreign_code(line, simple, " ".join(texts) if inline else input_of(simple))

    def _foreign_code(self, line: Line, simple: Simple, code: str) -> None:
        cwd, commands = simple.state.cwd, list[str]()
        touches: tuple[Touch, ...] = ()
        if code:
            from . import inline

            touches = self._on_files([Touch(REMOVE, path, cwd) for path in inline.removed_by(code)])
            commands = inline.commands_in(code)
        self.runs.append(Run("script", line, simple, cwd, touches))
        was_well_formed = self.walker.is_well_formed
        for command in commands:
            self.walker.script(command, simple.state.copy())
        self.walker.is_well_formed = was_well_formed  # those texts may be no commands at all

    def _find(self, line: Line, simple: Simple) -> None:
        words, cwd = line.arguments, simple.state.cwd
        deleted = found_by(words, cwd) if "-delete" in words else []
        touches = [Touch(REMOVE, path, cwd) for path in deleted]
        touches += [
            Touch(WRITE, path, cwd) for path in line.values("-fprint", "-fprint0", "-fprintf", "-fls")
        ]
        self.runs.append(Run("program" if touches else "reader", line, simple, cwd, tuple(touches)))
        for start in (at + 1 for at, word in enumerate(words) if word in ("-exec", "-execdir", "-ok")):
            inner = list(takewhile(lambda word: word not in (";", "+"), words[start:]))
            self._program(
                _filled_in(inner, "{}", found_by(words, cwd) if _needs_names(inner) else [HOLE]), simple
            )


def _for_another_shell(line: Line) -> tuple[str, str] | None:
    """The shell and the text, for `cmd /c`, `powershell -Command` and the like."""
    name, words = line.name.lower(), line.arguments
    if name == "iex" and words and HOLE not in "".join(words):
        return "powershell", " ".join(words)
    for at, word in enumerate(map(str.lower, words)) if name in ("cmd", "powershell", "pwsh") else ():
        rest = words[at + 1 :]
        if name == "cmd" and word.lstrip("/") in ("c", "k") and rest:
            quoted = [
                f'"{one}"' if " " in one and rest[1:] else re.sub(r"^//(?=\w$)", "/", one) for one in rest
            ]
            return "cmd", " ".join(quoted)
        if (
            name != "cmd"
            and len(word) > 1
            and "-command".startswith(word)
            and rest[:1] not in ([], ["-"], [HOLE])
        ):
            return "powershell", " ".join(rest)
        if name != "cmd" and len(word) > 1 and "-encodedcommand".startswith(word) and rest:
            import binascii

            with suppress(ValueError):
                return "powershell", binascii.a2b_base64(rest[0]).decode("utf-16-le")
    is_a_command = words and " " in words[-1] and not any(word.lower() in ("-f", "-file") for word in words)
    return ("powershell", words[-1]) if name == "powershell" and is_a_command else None


def has_inline_code(line: Line) -> bool:
    return line.has("c" if is_one_of(line.name, f"{programs.SHELLS} eval source .") else "cemEpr")


def reads_its_code(line: Line) -> bool:
    """Whether an interpreter takes its script from stdin."""
    told_to = is_one_of(line.name, programs.SHELLS) and line.has("s")
    return (line.operands[:1] in ([], ["-"], ["/dev/stdin"]) or told_to) and not has_inline_code(line)


def _is_too_deep(touch: Touch) -> bool:
    paths = (os.path.join(touch.cwd, one) for one in (touch.given, touch.other))
    return any(path.count("/") + path.count("\\") > _MAX_FOLDERS for path in paths)


def _on_files(touches: list[Touch]) -> tuple[Touch, ...]:
    real = [
        one for one in touches if one.given not in ("-", "") and not one.given.startswith(_HARMLESS_DEVICES)
    ]
    if not host.WINDOWS:
        return tuple(real)
    return tuple(
        replace(one, given=host.from_shell(one.given), other=host.from_shell(one.other)) for one in real
    )


def _needs_names(words: list[str]) -> bool:
    """Working them out walks the disk, which is wasted on a program that we cannot follow."""
    line = Line(words or [""])
    return bool(role_of(line)) or line.name == "sudo" or (line.name in ("sed", "perl") and line.has("i"))


def _only_reads(run: Run) -> bool:
    """Strict: what changes during such a call counts as the user's."""
    line = run.line
    is_the_projects_own = line.is_by_path and not os.path.isabs(run.simple.words[0])
    if run.touches or run.kind not in ("reader", "program") or is_the_projects_own:
        return False
    if run.kind == "reader":
        has_output = is_one_of(line.name, programs.READERS_WITH_AN_OUTPUT) and len(line.operands) > 1
        can_write = line.has("", *programs.READERS_THAT_CAN_WRITE.get(line.name, "").split())
        return not (has_output or can_write)
    if line.name == "git":
        return is_one_of("".join(line.operands[:1]), programs.GIT_READERS) and not line.has("", "--output")
    if line.name == "sed":
        scripts = line.values("-e", "--expression") or line.operands[:1]
        return not line.has("if") and all(re.fullmatch(r"([\d,$+; ]+[pqd])+;?", one) for one in scripts)
    return line.name == "sort"


def _is_followed(run: Run) -> bool:
    """Whether its touches are all that it writes."""
    is_cleaning = run.line.name == "git" and run.line.operands[:1] == ["clean"]
    is_known = bool(role_of(run.line)) or is_cleaning or run.line.name in ("find", "sed", "dd")
    return run.kind == "redirection" or (run.kind == "program" and is_known)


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


def _filled_in(words: list[str], mark: str, names: list[str]) -> list[str]:
    return [one for word in words for one in _each_name(word, mark, names)]


def _each_name(word: str, mark: str, names: list[str]) -> list[str]:
    return names if word == mark else [word.replace(mark, HOLE)]


def _wrapped(line: Line) -> list[str] | None:
    """The command that this one runs, if it is a wrapper."""
    if line.name == "takeback" and line.operands[:1] == ["bisect"] and "--" in line.arguments:
        return line.arguments[line.arguments.index("--") + 1 :]
    for length in (2, 1, 0):
        skipped = programs.WRAPPERS.get(" ".join([line.name, *line.operands[:length]]))
        if skipped is not None and len(line.operands) >= length:
            return line.arguments[line.places[skipped] :] if len(line.places) > skipped else []
    return None


def _change_folder(line: Line, state: State) -> None:
    if line.name == "popd" or line.operands == ["-"]:
        state.cwd = state.previous.pop() if state.previous else HOLE
        return
    target = host.from_shell(line.operands[0]) if line.operands else state.variables["HOME"]
    state.previous.append(state.cwd)
    state.cwd = HOLE if target.startswith(HOLE) else os.path.normpath(os.path.join(state.cwd, target))
