"""Gitignore matching, as git does it. pathspec translates the patterns; the asking is done here.

Git matches bytes, so rules and paths are held as Latin-1 text: one character for each byte.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re

    from ...project.settings import Memo

    Rule = tuple[str, str, bool, bool]  # text that a match must hold, pattern, ignores, folders only
    Chain = tuple[tuple[str, str], ...]  # each ignore file's folder and text, outermost first

_POSIX_CLASSES = {
    "alpha": "a-zA-Z",
    "digit": "0-9",
    "alnum": "a-zA-Z0-9",
    "upper": "A-Z",
    "lower": "a-z",
    "xdigit": "0-9a-fA-F",
    "blank": " \t",
    "space": " \t-\r",
    "punct": '#-.!":-@_`{-~',
}


def as_bytes(path: str) -> str:
    return path if path.isascii() else os.fsencode(path).decode("latin-1")


def text_of(raw: bytes) -> str:
    """An ignore file without what cannot affect a match."""
    text = raw.removeprefix(b"\xef\xbb\xbf").decode("latin-1")
    lines = [line.removesuffix("\r") for line in text.split("\n")]
    return "".join([line + "\n" for line in lines if line and not line.startswith("#")])


def _parse(text: str) -> list[Rule]:
    rules = []
    for line in text.split("\n"):
        pattern = line.rstrip(" ")
        if pattern != line and (len(pattern) - len(pattern.rstrip("\\"))) % 2:
            pattern += " "
        ignores = not pattern.startswith("!")
        pattern = pattern.removeprefix("!")
        folders_only = pattern.endswith("/")
        pattern = pattern.removesuffix("/")
        if pattern:
            rules.append((_literal_part(pattern), pattern, ignores, folders_only))
    return rules[::-1]  # the last match wins


def _literal_part(pattern: str) -> str:
    head, bracket, tail = pattern.partition("[")
    outside = f"{head}*{tail.rpartition(']')[2]}" if bracket else head
    return max(outside.translate({ord(char): "*" for char in "?\\/"}).split("*"), key=len)


def _translate(pattern: str) -> str:
    """A regular expression for the pattern, or "" for one that matches nothing."""
    import re
    import warnings

    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    # These are the forms that pathspec reads differently from git.
    for name, members in _POSIX_CLASSES.items():
        pattern = pattern.replace(f"[:{name}:]", members)
    pattern = re.sub(r"(?<![^/])\*{3,}(?![^/])", "**", pattern)
    if pattern[-1].isspace():
        pattern = f"{pattern[:-1].removesuffix(chr(92))}[{pattern[-1]}]"
    if pattern[0] in "!#":
        pattern = "\\" + pattern
    try:
        source = GitIgnoreSpecPattern.pattern_to_regex(pattern)[0] or ""
        # An entry is asked about by its own path, never through a parent folder.
        source = re.sub(r"(?<!\\)\[\^(?!/)", "(?!/)[^", source.replace("(?:(?P<ps_d>/)|$)", r"\Z"))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            re.compile(source)
    except (ValueError, re.error):
        return ""
    return source


def _is_plain(pattern: str) -> bool:
    """A bare name, or `*` and an ending. Most rules are, and they need no regular expression."""
    return not any(char in pattern.removeprefix("*") for char in "*?[\\/")


class _File:
    """One ignore file's rules, arranged so that most names are tried against only a few."""

    def __init__(self, text: str) -> None:
        self._all = _parse(text)
        plain = [pattern for _, pattern, _, _ in self._all if _is_plain(pattern)]
        self._names = set(plain)
        self._endings = tuple([pattern[1:] for pattern in plain if pattern[0] == "*"])
        self._others = [rule for rule in self._all if rule[1] not in self._names]

    def rules_for(self, name: str) -> list[Rule]:
        return self._all if name in self._names or name.endswith(self._endings) else self._others


class Matcher:
    def __init__(self, memo: Memo) -> None:
        self._memo = memo
        self._files: dict[str, _File] = {}
        self._compiled: dict[str, re.Pattern[str] | None] = {}

    def ignores(self, chain: Chain, path: str, is_folder: bool, fold_case: bool = False) -> bool:
        for folder, text in reversed(chain):
            relative = as_bytes(path[len(folder) + 1 :] if folder else path)
            if fold_case:
                text, relative = text.lower(), relative.lower()
            if text not in self._files:
                self._files[text] = _File(text)
            name = relative.rpartition("/")[2]
            for literal, pattern, ignores, folders_only in self._files[text].rules_for(name):
                may_match = literal in relative and (is_folder or not folders_only)
                if may_match and self._match(pattern, relative, name):
                    return ignores
        return False

    def _match(self, pattern: str, path: str, name: str) -> bool:
        if pattern not in self._compiled and _is_plain(pattern):
            return name.endswith(pattern[1:]) if pattern[0] == "*" else name == pattern
        if pattern not in self._compiled:
            import re

            key = f"pattern {pattern}"
            source = self._memo.get(key, 1)
            if source is None:
                source = self._memo.put(key, 1, _translate(pattern))
            self._compiled[pattern] = re.compile(source, re.DOTALL) if source else None
        expression = self._compiled[pattern]
        return bool(expression and expression.search(path))
