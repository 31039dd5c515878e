"""Judges each program that a shell call runs, by the table."""

from collections.abc import Iterator

from ..basics.record import replace
from ..shell.effects import CHANGE, UNKNOWN_TEXT, WRITE, Touch
from ..shell.line import Line, is_one_of
from ..shell.script import Run, Script, has_inline_code, reads_its_code
from ..shell.writers import git_folder, is_remote, role_of
from ..system import host
from . import table
from .finding import BEYOND, READS, UNKNOWN, Finding, cannot_follow
from .places import Places
from .remote import by_phrases, is_rehearsal, only_queries, request

_MOST_PATHS = 5000  # of one program


def judge(script: Script, places: Places) -> list[Finding]:
    return [replace(one, part=run.simple.text.strip()) for run in script.runs for one in _run(run, places)]


def _run(run: Run, places: Places) -> list[Finding]:
    line = run.line
    if run.kind in ("reader", "runner"):
        return [READS]
    if run.kind == "container":
        return [Finding(UNKNOWN, "runs a command in a container")]
    if run.kind == "in container":  # its paths are the container's, but its databases are real
        is_known = line.name in table.PROGRAMS or is_one_of(line.name, table.SQL_CLIENTS)
        return _program(run, places) if is_known else []
    return _script(run, places) if run.kind == "script" else _program(run, places)


def _program(run: Run, places: Places) -> list[Finding]:
    line, name = run.line, run.line.name
    own = () if name in ("git", "sqlite3", "duckdb") else run.touches[:_MOST_PATHS]
    found = [*map(places.judge, own), *_special(run, places)]
    if own and run.touches[_MOST_PATHS:]:
        found.append(Finding(UNKNOWN, "names too many paths to check", unread=True))
    if not found and (role_of(line) or name in ("sed", "awk", "sort", "tar", "yq")) and not line.has("i"):
        found.append(READS)
    if name in table.PROGRAMS:
        found.append(by_phrases(line, table.PROGRAMS[name]))
    elif not found and not line.is_by_path and _sounds_outward(line):
        found.append(Finding(BEYOND, f"runs `{name} {line.operands[0]}`, which sends something out"))
    return found or [cannot_follow(name.replace(UNKNOWN_TEXT, "…"))]


def _script(run: Run, places: Places) -> list[Finding]:
    line, simple = run.line, run.simple
    sources = simple.piped if reads_its_code(line) else []
    sources = sources + (simple.substituted if line.operands[:1] == [UNKNOWN_TEXT] else [])
    if any(one.words and is_one_of(Line(one.words).name, table.DOWNLOADERS) for one in sources):
        return [Finding(BEYOND, "runs code straight from a download")]
    runs_a_tool = line.operands and (line.arguments[0] == "-m" or not has_inline_code(line))
    if runs_a_tool and (tool := Line(line.arguments[line.places[0] :])).name in table.PROGRAMS:
        return _program(Run("program", tool, simple, run.cwd), places)
    return [Finding(UNKNOWN, "runs a script"), *map(places.judge, run.touches[:_MOST_PATHS])]


def _special(run: Run, places: Places) -> Iterator[Finding]:
    line, name = run.line, run.line.name
    at_home = line.match(table.AT_HOME.get(name, ""))
    if at_home and at_home[0] == 0:
        yield Finding(BEYOND, "changes settings or tools in your home folder")
    elif is_remote(line) and not line.has("n", "--dry-run"):
        yield Finding(BEYOND, "uploads files to another machine")
    elif name == "git" and line.operands:
        yield from _git(run, places)
    elif is_one_of(name, table.DOWNLOADERS):
        yield request(line)
    elif is_one_of(name, table.SQL_CLIENTS):
        yield READS if only_queries(line, run.simple) else Finding(BEYOND, "may change a database")
    elif name in ("sqlite3", "duckdb") and line.operands:
        database = Touch(WRITE, host.from_shell(line.operands[0]), run.cwd)
        yield READS if only_queries(line, run.simple) else places.judge(database)


def _git(run: Run, places: Places) -> Iterator[Finding]:
    line, cwd = run.line, git_folder(run.line, run.cwd)
    action, *rest = line.operands
    sets = (rest[1:] or line.has("", "--unset", "--edit")) and rest[:1] != ["get"]
    if action == "config" and line.has("", "--global", "--system") and sets:
        yield Finding(BEYOND, "changes git's settings outside the project")
    elif action in ("clone", "init") or line.operands[:2] == ["worktree", "add"]:
        yield places.judge(Touch(CHANGE, "".join(rest[action != "init" :][:1]) or ".", cwd))
    elif line.operands[:2] == ["worktree", "remove"] and line.has("f", "--force"):
        yield from map(places.judge, run.touches)  # without that, git refuses one that holds work
    elif action == "clean" and line.has("n", "--dry-run"):
        yield READS
    elif is_one_of(action, table.GIT_WRITERS) and rest[:1] not in (["list"], ["show"]):
        if (place := places.judge(Touch(CHANGE, ".", cwd))).reach == BEYOND:
            yield place
        for touch in run.touches if action == "clean" else ():
            if touch.is_known:
                yield from places.cleaned_away(touch, line.has("xX"), line.values("-e", "--exclude"))


def _sounds_outward(line: Line) -> bool:
    verb = "".join(line.arguments[:1])
    is_outward = is_one_of(verb, table.OUTWARD_VERBS) and not is_one_of(line.name, table.TASK_RUNNERS)
    return is_outward and not is_rehearsal(line)
