"""All that a command can have written, if each of its programs is known."""

import os
import re
from collections.abc import Sequence

from ..model.records import Scope
from ..snapshot.gitconfig import outer_files
from ..snapshot.gitinfo import Repo
from ..system import files
from . import programs
from .checks import has_a_refspec, inner, is_check, may_build
from .effects import CHANGE, Touch
from .line import is_one_of
from .script import Run, Script
from .writers import git_folder, role_of


def scope_of(script: Script, writing: Sequence[Run], root: str) -> Scope | None:
    """None if it may have written anywhere. Its `paths` are left for the caller to name."""
    scopes = [scope for run in writing if (scope := _of_one(run, root))]
    if not script.understood or len(scopes) < len(writing) or _may_stray(script, writing):
        return None
    if sum(one.pushes for one in scopes) > 1:
        return None
    return Scope(
        manifests=any(one.manifests for one in scopes),
        uncovered=any(one.uncovered for one in scopes),
        in_git=any(one.in_git for one in scopes),
        pushes=any(one.pushes for one in scopes),
    )


def _of_one(run: Run, root: str) -> Scope | None:
    if is_known_writer(run):
        return None if _writes_more(run) else Scope(in_git=True)  # it may be given one of git's files
    if run.kind == "program" and run.line.name == "git":
        return _of_git(run)
    if _installs(run):
        return Scope(manifests=True, uncovered=True)
    return Scope(uncovered=True) if is_check(run, root) and not may_build(run) else None


def is_known_writer(run: Run) -> bool:
    """Whether the table tells which of its arguments it writes."""
    line = run.line
    if run.kind != "program" or line.is_the_projects_own:
        return run.kind == "redirection"
    if line.name in ("sed", "find", "dd"):
        return bool(run.touches)
    return bool(role_of(line)) or (line.name == "git" and line.operands[:1] == ["clean"])


def is_a_folder_alone(touch: Touch) -> bool:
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
    skips_a_folder = line.name not in ("mkdir", "touch") and any(map(is_a_folder_alone, run.touches))
    return skips_a_folder or not all(touch.is_known for touch in run.touches)


def _may_stray(script: Script, writing: Sequence[Run]) -> bool:
    """Paths are found before the command runs. One part of it may change what those of the next mean."""
    touches = [touch for run in writing for touch in run.touches]
    adds = any(not touch.removes for touch in touches)
    has_a_link = any(run.line.name == "ln" for run in writing)
    is_shifting = len(writing) > 1 and adds and (script.has_globs or has_a_link)
    return is_shifting or (script.has_guessed and bool(touches))


def _of_git(run: Run) -> Scope | None:
    """A fetch or a push takes long, and what you commit meanwhile is yours."""
    line, action = run.line, "".join(run.line.operands[:1])
    if is_one_of(action, programs.GIT_WITH_HOOKS) and _may_have_hooks(git_folder(line, run.cwd)):
        return None
    if action == "push":
        is_plain = set(line.flags) <= {"-q", "--quiet", "-u", "--set-upstream"} and not has_a_refspec(line)
        return Scope(pushes=True) if is_plain and len(line.operands) <= 3 else None  # one ref, to one remote
    return (
        Scope()
        if is_check(run, "")
        else Scope(in_git=True)
        if is_one_of(action, programs.GIT_ALONE)
        else None
    )


def _may_have_hooks(folder: str) -> bool:
    """One that runs before a commit often formats the files."""
    repo = next((found for one in files.upwards(folder) if (found := Repo(one)).exists()), None)
    if not repo:
        return True
    configs = [*outer_files(), os.path.join(repo.common, "config")]
    if any(b"hook" in files.read_optional(path).lower() for path in configs):
        return True
    return any(not name.endswith(".sample") for name in files.listing(os.path.join(repo.common, "hooks")))


def _installs(run: Run) -> bool:
    """From a registry, and into an environment. Anything local is built where it lies."""
    line = inner(run.line)
    found = line.match(programs.INSTALLS_WHEN.get(line.name, ""))
    is_elsewhere = line.has("et", "--editable", "--target", "--prefix", "--root", "--src")
    is_local = any(os.path.isdir(os.path.join(run.cwd, word.partition("[")[0])) for word in line.operands[1:])
    return found is not None and found[0] == 0 and not (is_elsewhere or is_local)
