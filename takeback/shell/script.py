"""Follows a shell command through wrappers and inner shells, to the programs that it runs."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from itertools import takewhile

from ..basics.record import Record, replace
from ..system import files, host, spelling
from . import programs
from .bash import Simple, State, Walker, input_of
from .effects import APPEND, REMOVE, UNKNOWN_TEXT, WRITE, Touch
from .feeds import fed_by, path_and_glob
from .line import Line, is_one_of
from .named import HARMLESS_DEVICES
from .writers import role_of, touches_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

MAX_COMMAND = 200_000
_MAX_FOLDERS, _MAX_WRAPPERS = 300, 30  # in one path, and around one program
_RUN_CODE = f"{programs.SHELLS} {programs.INTERPRETERS} eval source ."


class Run(Record):
    """One program, or with the kind "redirection", the files that the shell opens for it."""

    kind: Literal["redirection", "reader", "runner", "program", "script", "container", "in container"]
    line: Line
    simple: Simple
    cwd: str
    touches: tuple[Touch, ...] = ()


class Script(Record):
    text: str
    cwd: str
    runs: tuple[Run, ...] = ()
    feeders: tuple[Run, ...] = ()  # the runs whose output another may take for paths
    understood: bool = False
    background: bool = False
    has_guessed: bool = False  # this and `has_globs` are as in `Walker`
    has_globs: bool = False


def read(command: str, cwd: str, root: str, shell: str = "bash", arguments: Sequence[str] = ()) -> Script:
    """For the text of a script file, `arguments` are its name and what it is given."""
    if len(command) > MAX_COMMAND:
        return Script(command, cwd)
    inherited = os.environ.keys() & {"USER", "XDG_CONFIG_HOME", "TAKEBACK_HOME", "APPDATA", "LOCALAPPDATA"}
    known = {name: os.environ[name] for name in inherited}
    known |= {"HOME": spelling.home(), "TAKEBACK_ROOT": root or UNKNOWN_TEXT}
    known["TMPDIR"] = next(iter(files.temp_folders()), UNKNOWN_TEXT)
    if shell != "bash" or host.WINDOWS:
        known |= {"USERPROFILE": known["HOME"], "TEMP": known["TMPDIR"], "TMP": known["TMPDIR"]}
    if arguments:
        known |= {str(number): word for number, word in enumerate(arguments)}
        known |= {"BASH_SOURCE": arguments[0], "PSSCRIPTROOT": os.path.dirname(arguments[0]) or "."}
    follower = _Follower()
    try:
        follower.script(command, State(cwd, known), shell)
    except RecursionError:
        return Script(command, cwd, tuple(follower.runs))
    walker, runs = follower.walker, tuple(follower.runs)
    feeding = walker.captured | follower.feeding
    feeders = tuple(run for run in runs if run.simple in feeding and run.kind != "redirection")
    understood = walker.understood and walker.is_well_formed
    script = Script(command, cwd, runs, feeders, understood, walker.leaves_running)
    return replace(script, has_guessed=walker.has_guessed, has_globs=walker.has_globs)


class _Follower:
    def __init__(self) -> None:
        self.runs: list[Run] = []
        self.feeding: set[Simple] = set()
        self.walker = Walker(self._visit)
        self._depth = 0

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
        self.feeding.update(simple.piped, simple.substituted)
        self._program(simple.words, simple)
        if touches := self._on_files(outputs):
            self.runs.append(Run("redirection", Line([""]), simple, cwd, touches))

    def _on_files(self, touches: list[Touch]) -> tuple[Touch, ...]:
        plausible = [one for one in touches if not _is_too_deep(one)]
        self.walker.understood &= len(plausible) == len(touches)
        on_files = [one for one in plausible if one.given not in ("-", "")]
        return tuple(_as_on_disk(one) for one in on_files if not one.given.startswith(HARMLESS_DEVICES))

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
            self.walker.has_guessed |= not os.path.isdir(simple.state.cwd)  # it may fail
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
            feeders = simple.substituted or simple.piped  # as in `rm $(find ...)`, or `find | while read`
            if UNKNOWN_TEXT in words and feeders and role_of(line) == "removed":
                line = Line(_filled_in(words, UNKNOWN_TEXT, fed_by(feeders[0].words)))
            touches = self._on_files(touches_of(line, cwd, input_of(simple)))
            self.runs.append(Run("program", line, simple, cwd, touches))
            if line.name in ("sudo", "doas") and line.places:
                self._program(line.arguments[line.places[0] :], simple)

    def _wrapper(self, line: Line, inner: list[str], simple: Simple) -> None:
        cwd = simple.state.cwd
        if not inner or (line.name == "command" and line.arguments[0] in ("-v", "-V")):
            self.runs.append(Run("reader", line, simple, cwd))
        elif line.name == "xargs":
            fed = fed_by(simple.piped[0].words) if simple.piped else [UNKNOWN_TEXT]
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
        if UNKNOWN_TEXT in line.operands[:1] or (
            reads_its_code(line) and input_of(simple) in ("", UNKNOWN_TEXT)
        ):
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
        found = fed_by(["find", *words])
        touches = [Touch(REMOVE, path, cwd) for path in found if "-delete" in words]
        touches += [
            Touch(WRITE, path, cwd) for path in line.values("-fprint", "-fprint0", "-fprintf", "-fls")
        ]
        self.runs.append(Run("program" if touches else "reader", line, simple, cwd, self._on_files(touches)))
        for start in (at + 1 for at, word in enumerate(words) if word in ("-exec", "-execdir", "-ok")):
            inner = list(takewhile(lambda word: word not in (";", "+"), words[start:]))
            self.feeding.add(simple)
            self._program(_filled_in(inner, "{}", found), simple)


def _for_another_shell(line: Line) -> tuple[str, str] | None:
    """The shell and the text, for `cmd /c`, `powershell -Command` and the like."""
    name, words = line.name.lower(), line.arguments
    if name == "iex" and words and UNKNOWN_TEXT not in "".join(words):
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
            and rest[:1] not in ([], ["-"], [UNKNOWN_TEXT])
        ):
            return "powershell", " ".join(rest)
        if name != "cmd" and len(word) > 1 and "-encodedcommand".startswith(word) and rest:
            import binascii
            from contextlib import suppress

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


def _as_on_disk(touch: Touch) -> Touch:
    given, glob = path_and_glob(touch.given)
    other = host.from_shell(path_and_glob(touch.other)[0])
    return replace(touch, given=host.from_shell(given), other=other, among=glob or touch.among)


def _filled_in(words: list[str], mark: str, names: list[str]) -> list[str]:
    return [one for word in words for one in _each_name(word, mark, names)]


def _each_name(word: str, mark: str, names: list[str]) -> list[str]:
    return names if word == mark else [word.replace(mark, UNKNOWN_TEXT)]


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
        state.cwd = state.previous.pop() if state.previous else UNKNOWN_TEXT
        return
    target = host.from_shell(line.operands[0]) if line.operands else state.variables["HOME"]
    state.previous.append(state.cwd)
    state.cwd = (
        UNKNOWN_TEXT if target.startswith(UNKNOWN_TEXT) else os.path.normpath(os.path.join(state.cwd, target))
    )
