"""Gathers mentions, within bounds, also from words whose meaning is not known."""

from __future__ import annotations

import os
import re
import time
from itertools import islice

from ..system import host
from .effects import UNKNOWN_TEXT, link_and_target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from .effects import How, Mention

MAX_MENTIONS = 10_000
PATIENCE = 2.0  # seconds for finding the mentions of one call
HARMLESS_DEVICES = ("/dev/null", "/dev/std", "/dev/tty", "/dev/fd/", "/proc/self/fd/")
_MAX_VALUES, _MAX_PATH, _MAX_TEXT = 20_000, 4096, 200_000


class Gathered:
    def __init__(self) -> None:
        self.mentions: dict[Mention, None] = {}  # in the order in which they came
        self._paths: set[str] = set()
        self._deadline = time.monotonic() + PATIENCE

    @property
    def has_room(self) -> bool:
        return len(self.mentions) < MAX_MENTIONS and time.monotonic() < self._deadline

    def add(self, mentions: list[Mention]) -> None:
        for mention in mentions:
            is_news = mention.how != "unknown" or mention.full not in self._paths
            if is_news and self.has_room:
                self.mentions[mention] = None
                self._paths.add(mention.full)

    def add_existing(self, words: Iterable[str], cwd: str, how: How = "unknown") -> None:
        for word in dict.fromkeys(words):
            if not self.has_room:
                return
            for path in _readings(word) if len(word) < _MAX_PATH else ():
                path = host.from_shell(os.path.expanduser(path) if path[:2] in ("~/", "~\\") else path)
                if os.path.lexists(os.path.join(cwd, path)):
                    self.add(link_and_target(path, cwd, how))


def _readings(word: str) -> list[str]:
    """The word, the value in `--out=PATH`, `VAR=PATH` or `-oPATH`, and the folder of `logs/*.txt`."""
    found = [word]
    if option := re.match(r"[\w.-]+=|-[a-zA-Z](?=[./~])|file://", word):
        found.append(word[option.end() :])
    if open_end := re.search(r"[\0*{$]", found[-1]):
        found.append(os.path.dirname(found[-1][: open_end.start()]))
    return [
        path for path in found if path and UNKNOWN_TEXT not in path and not path.startswith(HARMLESS_DEVICES)
    ]


def literals_in(code: str) -> list[str]:
    """All that stands between two quotes, so that a stray apostrophe hides nothing."""
    return re.findall(r"""(?<=['"`])[^'"`\n]+(?=['"`])""", code)


def words_in(command: str) -> list[str]:
    """Of one that could not be parsed. Both ends come first: the middle of a long one is mostly content."""
    if len(command) > _MAX_TEXT:
        command = f"{command[: _MAX_TEXT // 2]} {command[-_MAX_TEXT // 2 :]}"
    words = re.findall(r"""[^\s'"`;&|<>()]+""", command)
    return [word for pair in zip(reversed(words), words, strict=True) for word in pair]


def strings_in(arguments: Iterable[object]) -> Iterator[str]:
    """Of a tool's arguments, the outermost first."""
    pending = list(arguments)
    for value in islice(pending, _MAX_VALUES):
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list):
            pending += value
