"""The `[[rule]]` tables of the settings files: checking them, and matching them against a call."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import partial

from ..basics import DAY, HOUR
from ..project.settings import PROJECT_FILE, Settings
from ..shell.call import ToolCall
from ..shell.tools import EDIT, READ, SHELL
from ..system import spelling
from .finding import BEYOND, REACHES, Finding, furthest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ALLOW, LOG, ASK, DENY = ACTIONS = ("allow", "log", "ask", "deny")
Test = Callable[[str, list[str]], bool]
_KEYS = ["name", "priority", "tool", "match", "regex", "reach", "when"]
_KEYS += ["action", "message", "instead", "compensate"]
_RATE = r"(?:over|more than|>)?\s*(\d+)\s*(?:in|per|/)\s*([\d.]*)\s*([a-z]+)"
_UNITS = {"s": 1, "m": 60, "h": HOUR, "d": DAY}


def _texts(value: object, key: str) -> list[str]:
    found: list[Any] = value if isinstance(value, list) else [value]
    if not found or not all(isinstance(item, str) for item in found):
        raise ValueError(f"`{key}` must be a string or a list of strings")
    return found


def _known(table: dict[str, Any], keys: list[str]) -> None:
    for key in table.keys() - keys:
        from ..project.settings_file import suggestion

        raise ValueError(f"unknown key `{key}`. {suggestion(key, keys)}".rstrip("."))


def _minutes(text: str) -> tuple[int, int]:
    """Since midnight, of both ends."""
    found = re.fullmatch(r"\s*(\d\d?)(?::([0-5]\d))?\s*(?:-|–|to)\s*(\d\d?)(?::([0-5]\d))?\s*", text)
    start, end = (60 * int(found[at]) + int(found[at + 1] or 0) for at in (1, 3)) if found else (0, 0)
    if start == end or max(start, end) > 24 * 60:
        raise ValueError('`when.hours` must read like "09:00-17:30" or "22-6"')
    return start, end


def _is_now_between(start: int, end: int) -> bool:
    now = time.localtime()
    minute = 60 * now.tm_hour + now.tm_min
    return start <= minute < end if start < end else not end <= minute < start


def _patterns(value: object, key: str) -> dict[str, list[str]]:
    table = value if isinstance(value, dict) else {"command": value}
    return {name: _texts(item, f"{key}.{name}") for name, item in table.items()}


class Rule:
    def __init__(self, table: dict[str, Any], in_project: bool) -> None:
        """Raises ValueError with what is wrong."""
        _known(table, _KEYS)
        self.in_project = in_project
        for key in ("name", "message", "instead", "action"):
            if not isinstance(table.get(key, ""), str):
                raise ValueError(f"`{key}` must be a string")
        self.name: str = table.get("name", "")
        self.message: str = table.get("message", "")
        self.instead: str = table.get("instead", "")
        self.action: str = table.get("action", "")
        self.priority = table.get("priority", 100)
        self.tools = _texts(table.get("tool", "*"), "tool")
        self.reaches = _texts(table.get("reach", list(REACHES)), "reach")
        self.globs = _patterns(table.get("match", {}), "match")
        self.regexes = _patterns(table.get("regex", {}), "regex")
        if "regex" in self.globs:  # written inside `match`
            self.regexes.setdefault("command", []).extend(self.globs.pop("regex"))
        self.compensate = table.get("compensate")
        self._read_conditions(table.get("when", {}))
        self._check()

    def _read_conditions(self, when: object) -> None:
        if not isinstance(when, dict):
            raise ValueError('`when` must be a table, such as { branch = "main" }')
        _known(when, ["agent", "branch", "env", "rate", "hours"])
        self.hours = [_minutes(one) for one in _texts(when.get("hours", "0-24"), "when.hours")]
        self.agents = _texts(when.get("agent", "*"), "when.agent")
        self.branches = _texts(when.get("branch", "*"), "when.branch")
        env = when.get("env", {})
        if not isinstance(env, dict):
            env = dict(one.partition("=")[::2] for one in _texts(env, "when.env"))
        self.environment = {name: _texts(value or "?*", "when.env") for name, value in env.items()}
        self.rate: tuple[int, float] | None = None
        if "rate" in when:
            found = re.fullmatch(_RATE, str(when["rate"]).strip().lower())
            if not found or found[3][0] not in _UNITS:
                raise ValueError('`when.rate` must read like "over 5 in 10 minutes"')
            self.rate = int(found[1]), float(found[2] or 1) * _UNITS[found[3][0]]

    def _check(self) -> None:
        if not self.name:
            raise ValueError("it needs a `name`")
        if type(self.priority) is not int:
            raise ValueError("`priority` must be a whole number")
        if self.action not in ACTIONS and (self.action or self.compensate is None):
            raise ValueError("`action` must be allow, log, ask or deny")
        if not set(self.reaches) <= set(REACHES):
            raise ValueError("`reach` must be undoable, unknown or beyond")
        if self.in_project and (self.action == ALLOW or self.regexes or self.compensate is not None):
            loosening = "`allow`, `regex` and `compensate`"
            raise ValueError(f"a project's file can only tighten: {loosening} belong in your own config.toml")
        if isinstance(self.compensate, str):
            import shlex

            self.compensate = shlex.split(self.compensate)
        if self.compensate is not None:
            self.compensate = _texts(self.compensate, "compensate")
        for pattern in (one for patterns in self.regexes.values() for one in patterns):
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"`regex` is not valid: {error}") from None

    def matches(self, call: ToolCall, findings: list[Finding], root: str, agent: str, branch: str) -> bool:
        """Everything but the rate."""
        by_kind = call.kind in (SHELL, EDIT, READ) and call.kind in self.tools
        holds = partial(self._holds, call, findings, root)
        return (
            (by_kind or _any_glob(call.tool, self.tools))
            and furthest(findings).reach in self.reaches
            and any(_is_now_between(*stretch) for stretch in self.hours)
            and _any_glob(agent, self.agents)
            and _any_glob(branch, self.branches)
            and all(_any_glob(os.environ.get(name, ""), globs) for name, globs in self.environment.items())
            and all(holds(key, globs, _any_glob) for key, globs in self.globs.items())
            and all(holds(key, regexes, _any_regex) for key, regexes in self.regexes.items())
        )

    def may_concern(self, readers: Sequence[str]) -> bool:
        """Whether a call of one of these tools, which take no command, could match."""
        is_named = READ in self.tools or any(_any_glob(tool, self.tools) for tool in readers)
        return bool(readers) and is_named and "command" not in self.globs | self.regexes

    def _holds(
        self, call: ToolCall, findings: list[Finding], root: str, key: str, patterns: list[str], test: Test
    ) -> bool:
        loosens = self.action in (ALLOW, LOG)
        if key == "command" and call.kind == SHELL:
            far = [finding.part for finding in findings if finding.reach == BEYOND or finding.unread]
            if loosens and far and len({finding.part for finding in findings}) > 1:
                # Allowing `git push*` must not allow `git push; rm -rf ~`.
                return call.command in patterns or all(test(part, patterns) for part in far)
            return any(
                test(text, patterns) for text in [call.command.strip(), *(one.part for one in findings)]
            )
        if key in ("path", "file_path") and call.paths:
            fulls = [os.path.normpath(os.path.join(call.cwd, os.path.expanduser(one))) for one in call.paths]
            fulls += [] if loosens else map(spelling.spelt, list(fulls))
            patterns = [os.path.expanduser(pattern) for pattern in patterns]
            short = {full: full.removeprefix(root + os.sep).replace(os.sep, "/") for full in fulls}
            hits = [test(full, patterns) or test(short[full], patterns) for full in fulls]
            return all(hits) if loosens else any(hits)
        return key in call.arguments and test(str(call.arguments[key]), patterns)


def _any_glob(text: str, patterns: list[str]) -> bool:
    return any(pattern == "*" or fnmatchcase(text, pattern) for pattern in patterns)


def _any_regex(text: str, patterns: list[str]) -> bool:
    return any(re.search(pattern, text) for pattern in patterns)


def load_rules(settings: Settings) -> tuple[list[Rule], list[str]]:
    """The sound rules by priority, and a message for each that is left out."""
    rules: list[Rule] = []
    problems = []
    sources = [(settings.user_file, settings.rules, False), (PROJECT_FILE, settings.project_rules, True)]
    for source, tables, in_project in sources:
        for number, table in enumerate(tables, 1):
            try:
                rule = Rule(table, in_project)
                if any((other.name, other.in_project) == (rule.name, in_project) for other in rules):
                    raise ValueError("an earlier rule has the same name")
                rules.append(rule)
            except ValueError as error:
                name = f' "{table["name"]}"' if table.get("name") else ""
                end = "" if str(error).endswith("?") else "."
                problems.append(f"{source}: rule {number}{name} is left out: {error}{end}")
    return sorted(rules, key=lambda rule: rule.priority), problems


def about_reads(settings: Settings, readers: Sequence[str]) -> str:
    """The name of a rule of your own that needs hooks around these tools."""
    mine = [rule for rule in load_rules(settings)[0] if not rule.in_project]
    return next((rule.name for rule in mine if rule.may_concern(readers)), "")
