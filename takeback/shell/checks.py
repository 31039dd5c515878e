"""Whether a program only reads, or only tests, lints or builds. In doubt it does neither."""

from __future__ import annotations

import re

from ..project import is_temporary
from . import programs
from .line import Line, is_one_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .script import Run


def only_reads(run: Run) -> bool:
    """Strict: what changes during such a call counts as the user's."""
    line = run.line
    if run.touches or run.kind not in ("reader", "program") or line.is_the_projects_own:
        return False
    if run.kind == "reader":
        has_output = is_one_of(line.name, programs.READERS_WITH_AN_OUTPUT) and len(line.operands) > 1
        can_write = line.has("", *programs.READERS_THAT_CAN_WRITE.get(line.name, "").split())
        return not (has_output or can_write)
    if line.name == "git":
        action = "".join(line.operands[:1])
        only_lists = is_one_of(action, programs.GIT_LISTERS) and _has_only(line, programs.LISTING, operands=1)
        return only_lists or (is_one_of(action, programs.GIT_READERS) and not line.has("", "--output"))
    if line.name == "sed":
        scripts = line.values("-e", "--expression") or line.operands[:1]
        prints = r"([\d,$+; ]+[pqd])+;?|s/[^/\\]*/[^/\\]*/[gp]*"
        may_write = line.has("if", "--in-place", "--file")
        return not may_write and all(re.fullmatch(prints, one) for one in scripts)
    if line.name == "awk":
        is_plain = all(flag.startswith(("-F", "-v")) for flag in line.flags)
        return is_plain and not re.search(r"[>|@\0]|system", " ".join(line.operands))
    return line.name == "sort"


def has_a_refspec(line: Line) -> bool:
    """With which a fetch or a push may move, overwrite or delete any branch."""
    return any(":" in word or word.startswith("+") for word in line.operands[2:])


def _has_only(line: Line, options: str, operands: int = 1000) -> bool:
    return len(line.operands) <= operands and all(re.fullmatch(options, flag) for flag in line.flags)


def is_check(run: Run, root: str) -> bool:
    if not all(touch.is_known and is_temporary(touch.full, root) for touch in run.touches):
        return False
    if only_reads(run) or run.kind in ("redirection", "runner") or run.line.name in ("tee", "takeback"):
        return True
    if any(re.search(programs.MORE_THAN_A_CHECK, option.partition("=")[0]) for option in _options(run)):
        return False
    return run.kind in ("program", "script") and _is_listed(inner(run.line))


def may_build(check: Run) -> bool:
    """Whether a check may write covered files. A project's own `lint` script often formats."""
    line = inner(check.line)
    if check.kind in ("redirection", "runner") or line.arguments in (["--version"], ["--help"]):
        return False
    if any(re.search(programs.MORE_THAN_A_TEST_RUN, option) for option in _options(check)):
        return True
    if is_one_of(line.name, programs.BUILD_TOOLS):
        return not _targets(line) or not all(is_one_of(one, programs.TEST_TARGETS) for one in _targets(line))
    if is_one_of(line.name, programs.SCRIPT_RUNNERS):
        script = next((word for word in line.operands if word != "run"), "")
        return not is_one_of(script, programs.TEST_TARGETS)
    if line.name in ("tsc", "vue-tsc"):
        return "--noEmit" not in line.flags
    return line.name in ("cmake", "takeback") or line.operands[:1] in (["build"], ["compile"])


def inner(line: Line) -> Line:
    """The module or the manage.py that Python runs."""
    if line.name in ("python", "py") and line.arguments[1:]:
        return Line(line.arguments[1:] if line.arguments[0] == "-m" else line.arguments)
    return line


def _options(run: Run) -> list[str]:
    return [word for word in (*inner(run.line).arguments, *run.simple.assigned) if re.match(r"-|\w+=", word)]


def _targets(line: Line) -> list[str]:
    return [word for word in line.operands if "=" not in word and not word.isdigit()]


def _is_listed(line: Line) -> bool:
    if line.arguments in (["--version"], ["--help"]):
        return not line.is_by_path
    if line.name == "git" and has_a_refspec(line):
        return False
    if line.name == "curl":
        return _has_only(line, programs.PLAIN_REQUEST)
    if is_one_of(line.name, programs.BUILD_TOOLS):
        targets = _targets(line)
        has_a_goal = bool(targets) or line.name in ("make", "gmake", "ninja")
        return has_a_goal and all(is_one_of(target, programs.CHECK_TARGETS) for target in targets)
    found = line.match(programs.CHECKS_WHEN.get(line.name, ""))
    return is_one_of(line.name, programs.CHECKS) or (found is not None and found[0] <= 0)


def words_of_tool(name: str) -> list[str]:
    """What an MCP tool does, without its server: `mcp__jira__getIssue` gives "get" and "issue"."""
    action = re.split("__|[:./]", name)[-1]
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", action).lower())


def tool_plainly_reads(name: str) -> bool:
    words = words_of_tool(name)
    return words[:1] in (["get"], ["list"], ["read"], ["search"]) and not {"and", "or"} & set(words)
