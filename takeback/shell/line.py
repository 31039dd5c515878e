"""One program's arguments, sorted into options and the rest."""

import os
import re

from . import programs


def is_one_of(name: str, names: str) -> bool:
    return name in names.split()


class Line:
    """A program's name and its arguments, sorted into options and the rest."""

    def __init__(self, words: list[str]) -> None:
        name = re.sub(r"(?i)\.(exe|cmd)$", "", os.path.basename(words[0]))
        self.name = re.sub(r"(?<=.)@.*|(?<=python)[\d.]+$|(?<=pip)[\d.]+$|(?<=mkfs)\..*", "", name)
        self.program = words[0]
        self.is_by_path = "/" in words[0]
        self.is_the_projects_own = self.is_by_path and not os.path.isabs(words[0])
        self.arguments = words[1:]
        self.flags: list[str] = []
        self.operands: list[str] = []
        self.places: list[int] = []  # where each operand stands among the arguments
        valued = f"{programs.VALUE_OPTIONS.get(self.name, '')} {programs.OUTPUTS.get(self.name, '')}".split()
        for at, word in enumerate(self.arguments):
            if word.startswith("-") and word != "-" and "--" not in self.flags:
                self.flags.append(word)
            elif not (at and self.arguments[at - 1] in valued and "--" not in self.flags):
                self.operands.append(word)
                self.places.append(at)

    def values(self, *options: str) -> list[str]:
        found = []
        for word, following in zip(self.arguments, [*self.arguments[1:], ""], strict=False):
            for option in options:
                is_short = len(option) == 2 and re.fullmatch(r"-[a-zA-Z]+", word)
                if word == option or (is_short and word[-1] == option[1]):
                    found.append(following)
                elif word.startswith(option + "=") or (len(option) == 2 and word.startswith(option)):
                    found.append(word[len(option) :].removeprefix("="))
        return found

    def has(self, letters: str, *long: str) -> bool:
        has_short = letters and any(re.match(rf"-[a-zA-Z0-9]*[{letters}]", flag) for flag in self.flags)
        return bool(has_short) or any(flag.partition("=")[0] in long for flag in self.flags)

    def match(self, phrases: str) -> tuple[int, int] | None:
        """Where the earliest phrase stands, and minus its length, so that the least is the best."""
        found, operands = [], [word.lower() for word in self.operands[:6]]
        for phrase in filter(None, map(str.split, phrases.split(","))):
            words = [word for word in phrase if not word.startswith("-")]
            flags = [word for word in phrase if word.startswith("-")]
            if all(any(like(flag, wanted) for flag in self.flags) for wanted in flags):
                places = range(len(operands) - len(words) + 1)
                starts = [at for at in places if all(map(like, operands[at:], words))]
                found += [(at if words else -1, -len(phrase)) for at in starts]
        return min(found, default=None)


def like(word: str, pattern: str) -> bool:
    head, star, tail = pattern.partition("*")  # cheaper than fnmatch, which compiles each pattern
    if "*" in tail:
        return tail.strip("*") in word
    return word.startswith(head) and word.endswith(tail) if star else word == pattern
