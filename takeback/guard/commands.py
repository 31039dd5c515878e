"""Judges each simple command of a shell call, by the table."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import takewhile

from ..history import entries as e
from ..system import files
from . import table
from .finding import BEYOND, READS, UNKNOWN, Finding, cannot_follow
from .line import Line, is_one_of
from .places import APPEND, HOLE, REMOVE, WRITE, Places
from .remote import by_phrases, input_of, is_rehearsal, only_queries, request
from .shell import Simple, State, Walker

_RUN_CODE = f"{table.SHELLS} {table.INTERPRETERS} eval source ."


class Judge:
    def __init__(self, places: Places) -> None:
        self.places = places
        self.found: list[Finding] = []
        self._walker = Walker(self._visit)

    def script(self, text: str, cwd: str) -> list[Finding]:
        temp = next(iter(files.temp_folders()), HOLE)
        inherited = os.environ.keys() & {"USER", "XDG_CONFIG_HOME", "TAKEBACK_HOME"}
        known = {name: os.environ[name] for name in inherited}
        known |= {"HOME": self.places.home, "TMPDIR": temp, "TAKEBACK_ROOT": self.places.root or HOLE}
        try:
            self._walker.script(text, State(cwd, known))
        except RecursionError:
            self._walker.understood = False
        if not self._walker.understood:
            self.found.append(Finding(UNKNOWN, "could not be parsed in full", text))
        return self.found

    def _visit(self, simple: Simple) -> None:
        cwd = simple.state.cwd
        found = [
            self.places.judge(path, cwd, APPEND if appends else WRITE) for path, appends in simple.outputs
        ]
        found += self._program(simple.words, simple)
        self.found += [finding._replace(part=simple.text.strip()) for finding in found]

    def _program(self, words: list[str], simple: Simple) -> Iterator[Finding]:
        while words and re.match(r"\w+=", words[0]):
            words = words[1:]
        if not words:
            return
        line = Line(words)
        name = line.name
        if name in ("cd", "pushd", "popd"):
            _change_folder(line, simple.state)
            yield READS
        elif (inner := _wrapped(line)) is not None:
            yield from self._wrapper(line, inner, simple)
        elif is_one_of(name, _RUN_CODE) and not (name == "perl" and line.has("i")):
            yield from self._interpreter(line, simple)
        elif is_one_of(name, table.READERS):
            yield READS
        else:
            found = list(self._files(line, simple)) + list(self._special(line, simple))
            if name in table.PROGRAMS:
                found.append(by_phrases(line, table.PROGRAMS[name]))
            elif not found and "/" not in words[0] and _sounds_outward(line):
                found.append(Finding(BEYOND, f"runs `{name} {line.operands[0]}`, which sends something out"))
            yield from found or [cannot_follow(name.replace(HOLE, "…"))]

    def _wrapper(self, line: Line, inner: list[str], simple: Simple) -> Iterator[Finding]:
        if not inner or (line.name == "command" and line.arguments[0] in ("-v", "-V")):
            yield READS
        elif line.name == "xargs":
            fed = _names_from(simple.piped[0], self.places) if simple.piped else [HOLE]
            mark = next(iter(line.values("-I")), None)
            yield from self._program(_filled_in(inner, mark, fed) if mark else inner + fed, simple)
        elif line.name in ("docker", "podman", "docker-compose"):
            # Its paths are the container's, but its databases are real.
            yield Finding(UNKNOWN, "runs a command in a container")
            if Line(inner).name in table.PROGRAMS or is_one_of(Line(inner).name, table.SQL_CLIENTS):
                yield from self._program(inner, simple)
        elif len(inner) == 1 and " " in inner[0]:  # as `watch` and `env -S` take it
            self._walker.script(inner[0], simple.state.copy())
        else:
            outer = simple.state
            own = Line(["env", *line.arguments[: -len(inner)]])
            if line.name == "env" and (folders := own.values("-C", "--chdir")):
                simple.state = State(os.path.join(outer.cwd, folders[-1]), outer.variables)
            yield from self._program(inner, simple)
            simple.state = outer

    def _interpreter(self, line: Line, simple: Simple) -> Iterator[Finding]:
        is_shell = is_one_of(line.name, f"{table.SHELLS} eval source .")
        inline = line.has("c" if is_shell else "cemEpr")
        names_no_script = line.operands[:1] in ([], ["-"], ["/dev/stdin"]) or (is_shell and line.has("s"))
        reads_stdin = names_no_script and not inline
        runs_a_tool = line.operands and (line.arguments[0] == "-m" or not inline)
        sources = simple.piped if reads_stdin else []
        sources += simple.substituted if line.operands[:1] == [HOLE] else []
        if any(one.words and is_one_of(Line(one.words).name, table.DOWNLOADERS) for one in sources):
            yield Finding(BEYOND, "runs code straight from a download")
        elif line.name == "eval":
            self._walker.script(" ".join(line.arguments), simple.state)
        elif is_shell and inline and (texts := [word for word in line.operands if word != "pipefail"]):
            self._walker.script(texts[0], simple.state.copy())
        elif is_shell and reads_stdin and (text := input_of(simple)):
            self._walker.script(text, simple.state.copy())
        elif runs_a_tool and Line(line.operands).name in table.PROGRAMS:
            yield from self._program(line.arguments[line.places[0] :], simple)
        else:
            yield Finding(UNKNOWN, "runs a script")

    def _files(self, line: Line, simple: Simple) -> Iterator[Finding]:
        cwd, operands, name = simple.state.cwd, line.operands, line.name
        named = line.values(*table.OUTPUTS.get(name, "").split())
        role = next((role for role, names in table.WRITERS.items() if is_one_of(name, names)), "")
        written, verb = named, WRITE
        if name == "ssh-keygen":
            written = [] if line.has("lyF") else named or [os.path.join(self.places.home, ".ssh")]
        elif is_one_of(name, "gzip gunzip bzip2 xz") and line.has("clt", "--stdout"):
            written = []
        elif role == "last":
            yield from self._copy(line, named, cwd)
            return
        elif role:
            written = operands[1:] if role == "rest" else operands
            appends = name == "tee" and line.has("a", "--append")
            keeps_content = role == "rest" or name in ("touch", "mkdir") or appends
            verb = REMOVE if role == "removed" and name != "rmdir" else APPEND if keeps_content else WRITE
        elif name in ("sed", "perl") and line.has("i", "--in-place"):
            operands = [word for word in operands if word]  # macOS wants an empty suffix
            sed_option = name == "sed" and line.has("ef", "--expression", "--file")
            has_script_option = sed_option or "-e" in line.flags
            written = operands if has_script_option else operands[1:]
        elif name == "dd":
            written = [word[3:] for word in operands if word.startswith("of=")]
        elif name == "tar":
            style = next(iter(line.arguments), "").lstrip("-")
            if "--extract" in line.flags or ("x" in style and style.isalpha()):
                written = line.values("-C", "--directory") or ["."]
            elif "c" in style and style.isalpha():
                written = line.values("-f", "--file")[:1] or operands[1:2]
        elif name == "zip":
            written = operands[:1]
        yield from (self.places.judge(path, cwd, verb) for path in written)
        if not written and (role or name in ("sed", "awk", "sort", "tar", "yq")) and not line.has("i"):
            yield READS

    def _copy(self, line: Line, named: list[str], cwd: str) -> Iterator[Finding]:
        sources = line.operands if named else line.operands[:-1]
        target = named[0] if named else "".join(line.operands[-1:])
        if line.name in ("rsync", "scp"):
            if line.name == "rsync" and line.has("n", "--dry-run"):
                yield READS
                return
            if re.match(r"[^/]{2,}:", target):
                yield Finding(BEYOND, "uploads files to another machine")
                return
            if line.has("", "--delete"):
                yield self.places.judge(target, cwd, REMOVE)
        if line.name == "ln" and not sources:
            sources, target = [target], "."
        is_folder = HOLE not in cwd + target and os.path.isdir(os.path.join(cwd, target))
        verb = APPEND if line.has("n", "--no-clobber") and line.name in ("cp", "mv") else WRITE
        for source in sources or [""]:
            place = os.path.join(target, os.path.basename(source)) if is_folder else target
            yield self.places.judge(place, cwd, verb)
            if line.name == "mv":  # a move within the project loses nothing, but git would miss its folder
                is_known = HOLE not in cwd + target
                stays = is_known and self.places.inside(self.places.resolve(target, cwd, True)) is not None
                yield self.places.judge(source, cwd, REMOVE, only=(lambda _: False) if stays else None)

    def _special(self, line: Line, simple: Simple) -> Iterator[Finding]:
        name = line.name
        at_home = line.match(table.AT_HOME.get(name, ""))
        if at_home and at_home[0] == 0:
            yield Finding(BEYOND, "changes settings or tools in your home folder")
        elif name == "git":
            yield from self._git(line, simple.state.cwd)
        elif name == "find":
            yield from self._find(line, simple)
        elif is_one_of(name, table.DOWNLOADERS):
            yield request(line)
        elif is_one_of(name, table.SQL_CLIENTS):
            yield READS if only_queries(line, simple) else Finding(BEYOND, "may change a database")
        elif name in ("sqlite3", "duckdb") and line.operands:
            database = line.operands[0]
            yield (
                READS if only_queries(line, simple) else self.places.judge(database, simple.state.cwd, WRITE)
            )

    def _git(self, line: Line, cwd: str) -> Iterator[Finding]:
        if not line.operands:
            return
        action, *rest = line.operands
        cwd = os.path.join(cwd, *Line(["git", *line.arguments[: line.places[0]]]).values("-C"))
        sets = (rest[1:] or line.has("", "--unset", "--edit")) and rest[:1] != ["get"]
        if action == "config" and line.has("", "--global", "--system") and sets:
            yield Finding(BEYOND, "changes git's settings outside the project")
        elif action in ("clone", "init") or line.operands[:2] == ["worktree", "add"]:
            yield self.places.judge("".join(rest[action != "init" :][:1]) or ".", cwd, APPEND)
        elif action == "clean" and line.has("n", "--dry-run"):
            yield READS
        elif is_one_of(action, table.GIT_WRITERS) and rest[:1] not in (["list"], ["show"]):
            if (place := self.places.judge(".", cwd, APPEND)).reach == BEYOND:
                yield place
            for given in rest or ["."] if action == "clean" and HOLE not in cwd + "".join(rest) else ():
                path = self.places.inside(self.places.resolve(given, cwd, False))
                spared = line.values("-e", "--exclude")
                for lost, why in self.places.precious_below(path) if path is not None else ():
                    doomed = line.has("xX") if why == e.IGNORED else why == e.TOO_LARGE
                    name = lost.rpartition("/")[2]
                    if doomed and not any(fnmatchcase(name, one.strip("/")) for one in spared):
                        yield Finding(BEYOND, f"removes {lost}, of which there is no copy")

    def _find(self, line: Line, simple: Simple) -> Iterator[Finding]:
        yield READS
        words = line.arguments
        for start in (at + 1 for at, word in enumerate(words) if word in ("-exec", "-execdir", "-ok")):
            inner = list(takewhile(lambda word: word not in (";", "+"), words[start:]))
            found = _names_from(simple, self.places, words)
            yield from self._program(_filled_in(inner, "{}", found), simple)
        if "-delete" in words:
            for path in _names_from(simple, self.places, words):
                yield self.places.judge(path, simple.state.cwd, REMOVE)


def _sounds_outward(line: Line) -> bool:
    verb = "".join(line.arguments[:1])
    is_outward = is_one_of(verb, table.OUTWARD_VERBS) and not is_one_of(line.name, table.TASK_RUNNERS)
    return is_outward and not is_rehearsal(line)


def _filled_in(words: list[str], mark: str, names: list[str]) -> list[str]:
    return [one for word in words for one in (names if word == mark else [word])]


def _names_from(simple: Simple, places: Places, arguments: list[str] | None = None) -> list[str]:
    """The paths that a `find`, `ls` or `echo` would hand on, as far as they matter."""
    name, cwd = "find" if arguments else Line(simple.words or [""]).name, simple.state.cwd
    arguments = arguments or simple.words[1:]
    if name in ("ls", "echo"):
        return Line([name, *arguments]).operands or [HOLE]
    if name != "find":
        return [HOLE]
    first_test = next((at for at, word in enumerate(arguments) if word[:1] in "-(!"), len(arguments))
    pairs = zip(["", *arguments], arguments, arguments[1:], strict=False)
    tests = [(test, value) for before, test, value in pairs if before not in ("!", "-not")]
    patterns = [value.lower() for test, value in tests if test in ("-name", "-iname")]
    found = []
    for top in arguments[:first_test] or ["."]:
        path = None if HOLE in cwd + top else places.inside(places.resolve(top, cwd, False))
        if path is None or not patterns:
            only_some = patterns or "-empty" in arguments or "-path" in arguments
            found.append(os.path.join(top, HOLE) if only_some else top)
        else:
            lost = places.precious_below(
                path, lambda name: any(fnmatchcase(name.lower(), one) for one in patterns)
            )
            found += [places.project.full(one) for one, _ in lost] + [os.path.join(top, "…")]
    return found


def _wrapped(line: Line) -> list[str] | None:
    """The command that this one runs, if it is a wrapper."""
    for length in (2, 1, 0):
        skipped = table.WRAPPERS.get(" ".join([line.name, *line.operands[:length]]))
        if skipped is not None and len(line.operands) >= length:
            return line.arguments[line.places[skipped] :] if len(line.places) > skipped else []
    return None


def _change_folder(line: Line, state: State) -> None:
    if line.name == "popd" or line.operands == ["-"]:
        state.cwd = state.previous.pop() if state.previous else HOLE
        return
    target = line.operands[0] if line.operands else state.variables["HOME"]
    state.previous.append(state.cwd)
    state.cwd = HOLE if target.startswith(HOLE) else os.path.normpath(os.path.join(state.cwd, target))
