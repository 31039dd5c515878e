"""What a few lines of Python or JavaScript plainly remove. An agent that is refused `rm` may try these."""

import re
from functools import lru_cache

_TEXT = r"""\(\s*[rfb]?(?P<quote>['"`])(?P<text>(?:(?!(?P=quote))[^\n{$]){1,1000})(?P=quote)"""
_REMOVES = re.compile(r"\b(?:rmtree|os\.remove|unlink|rmdir|removedirs|rm_rf|rimraf|rm)(?:Sync)?" + _TEXT)
_PATH_REMOVES = re.compile(r"\bPath" + _TEXT + r"\s*\)\.(?:unlink|rmdir)\(")
_RUNS = re.compile(r"\b(?:system|popen|exec|execSync|run|call|check_call|check_output|Popen)" + _TEXT)
_RUNS_WORDS = re.compile(r"\b(?:run|call|check_call|check_output|Popen)\(\s*\[([^\]\n]{1,1000})\]")


_STRING = re.compile(r"""(?s)#[^\n]*|("{3}|'{3}|`).*?\1|(["'])(?:\\.|(?!\2)[^\\\n])*\2""")


@lru_cache(maxsize=16)  # a loop runs the same code in each round
def _calls(pattern: re.Pattern[str], code: str) -> list[re.Match[str]]:
    """Not those that the code only quotes, as when it edits a source file."""
    quoted = bytearray(len(code))
    for string in _STRING.finditer(code):
        quoted[string.start() : string.end()] = b"\1" * len(string[0])
    return [found for found in pattern.finditer(code) if not quoted[found.start()]]


def removed_by(code: str) -> list[str]:
    return [found["text"] for pattern in (_REMOVES, _PATH_REMOVES) for found in _calls(pattern, code)]


def commands_in(code: str) -> list[str]:
    """For a shell."""
    listed = [re.findall(r"""'[^']*'|"[^"]*\"""", found[1]) for found in _calls(_RUNS_WORDS, code)]
    return [*(found["text"] for found in _calls(_RUNS, code)), *map(" ".join, listed)]
