"""Gitignore matching, as git does it. `patterns.py` translates each pattern; the asking is done here.

Git matches bytes, so rules and paths are held as Latin-1 text: one character for each byte.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re

    from ..project.settings import Memo

    Rule = tuple[str, str, bool, bool]  # text that a match must hold, pattern, ignores, folders only
    Chain = tuple[tuple[str, str], ...]  # each ignore file's folder and text, outermost first


def as_bytes(path: str) -> str:
    return path if path.isascii() else os.fsencode(path).decode("latin-1")


def lower(text: str) -> str:
    """Git folds the case of ASCII letters only."""
    return text.encode("latin-1").lower().decode("latin-1")


def text_of(raw: bytes) -> str:
    """An ignore file without what cannot affect a match."""
    text = raw.removeprefix(b"\xef\xbb\xbf").decode("latin-1")
    lines = [line.removesuffix("\r") for line in text.split("\n")]
    return "".join([line + "\n" for line in lines if line and not line.startswith("#")])


def _parse(text: str, fold_case: bool) -> list[Rule]:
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
            folded = lower(pattern) if fold_case else pattern
            rules.append(
                (_literal_part(folded), folded if _is_plain(pattern) else pattern, ignores, folders_only)
            )
    return rules[::-1]  # the last match wins


def _literal_part(pattern: str) -> str:
    head, bracket, tail = pattern.partition("[")
    outside = f"{head}*{tail.rpartition(']')[2]}" if bracket else head
    return max(outside.translate({ord(char): "*" for char in "?\\/"}).split("*"), key=len)


def _is_plain(pattern: str) -> bool:
    """A bare name, or `*` and an ending. Most rules are, and they need no regular expression."""
    return not any(char in pattern.removeprefix("*") for char in "*?[\\/")


class _File:
    """One ignore file's rules, arranged so that most names are tried against only a few."""

    def __init__(self, text: str, fold_case: bool) -> None:
        self._all = _parse(text, fold_case)
        plain = [pattern for _, pattern, _, _ in self._all if _is_plain(pattern)]
        self._names = set(plain)
        self._endings = tuple([pattern[1:] for pattern in plain if pattern[0] == "*"])
        self._others = [rule for rule in self._all if rule[1] not in self._names]

    def rules_for(self, name: str) -> list[Rule]:
        return self._all if name in self._names or name.endswith(self._endings) else self._others


class Matcher:
    def __init__(self, memo: Memo) -> None:
        self._memo = memo
        self._files: dict[tuple[str, bool], _File] = {}
        self._compiled: dict[tuple[str, bool], re.Pattern[str] | None] = {}

    def ignores(self, chain: Chain, path: str, is_folder: bool, fold_case: bool = False) -> bool:
        for folder, text in reversed(chain):
            relative = as_bytes(path[len(folder) + 1 :] if folder else path)
            relative = lower(relative) if fold_case else relative
            if (text, fold_case) not in self._files:
                self._files[text, fold_case] = _File(text, fold_case)
            name = relative.rpartition("/")[2]
            for literal, pattern, ignores, folders_only in self._files[text, fold_case].rules_for(name):
                may_match = literal in relative and (is_folder or not folders_only)
                if may_match and self._match(pattern, fold_case, relative, name):
                    return ignores
        return False

    def _match(self, pattern: str, fold_case: bool, path: str, name: str) -> bool:
        if (pattern, fold_case) not in self._compiled:
            if _is_plain(pattern):
                return name.endswith(pattern[1:]) if pattern[0] == "*" else name == pattern
            import re

            key = f"pattern {fold_case} {pattern}"
            source = self._memo.get(key, 2)
            if source is None:
                from .patterns import translate

                source = self._memo.put(key, 2, translate(pattern, fold_case))
            self._compiled[pattern, fold_case] = re.compile(source, re.DOTALL) if source else None
        expression = self._compiled[pattern, fold_case]
        return bool(expression and expression.search(path))
