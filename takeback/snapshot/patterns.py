"""One gitignore pattern as a regular expression. pathspec does it, but for the forms that it misreads."""

import re
import string

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

_CLASSES = {
    "alnum": string.ascii_letters + string.digits,
    "alpha": string.ascii_letters,
    "blank": " \t",
    "cntrl": "".join(map(chr, [*range(32), 127])),
    "digit": string.digits,
    "graph": string.ascii_letters + string.digits + string.punctuation,
    "lower": string.ascii_lowercase,
    "print": string.ascii_letters + string.digits + string.punctuation + " ",
    "punct": string.punctuation,
    "space": " \t\n\r",
    "upper": string.ascii_uppercase,
    "xdigit": string.hexdigits,
}
_ALL = frozenset(map(chr, range(256)))
_STAND_IN = 0x4E00  # patterns are Latin-1, so characters from here on are free


def translate(pattern: str, fold_case: bool) -> str:
    """ "" for a pattern that matches nothing. With `fold_case`, it is for paths in lower case."""
    try:
        plain, sets = _without_sets(pattern, fold_case)
        plain = re.sub(r"(?<![^/])\*{3,}(?![^/])", "**", plain)
        source = GitIgnoreSpecPattern.pattern_to_regex(plain)[0] or ""
    except (ValueError, IndexError, KeyError):
        return ""
    # An entry is asked about by its own path, never through a parent folder.
    source = source.replace("(?:(?P<ps_d>/)|$)", r"\Z")
    return source.translate({_STAND_IN + number: one for number, one in enumerate(sets)})


def _without_sets(pattern: str, fold_case: bool) -> tuple[str, list[str]]:
    """The pattern with a stand-in for each `[...]`, escape and blank, and the expression for each."""
    plain, sets, at = "", list[str](), 0
    while at < len(pattern):
        char, at = pattern[at], at + 1
        if char == "[":
            members, at = _members(pattern, at, fold_case)
        elif char == "\\" and pattern[at] != "/":
            members, at = {pattern[at]}, at + 1
        elif char.isspace() or char in "!#":
            members = {char}
        else:
            plain += "" if char == "\\" else char.lower() if fold_case and char.isascii() else char
            continue
        listed = "".join(f"\\x{ord(member):02x}" for member in sorted(members - {"/"}))
        plain += chr(_STAND_IN + len(sets))
        sets.append(f"[{listed}]" if listed else "(?!)")
    return plain, sets


def _members(pattern: str, at: int, fold_case: bool) -> tuple[set[str], int]:
    """What a `[...]` matches, and where it ends. Raises if it never does, or names an unknown class."""
    negated = pattern[at] in "!^"
    at = first = at + negated
    found: set[str] = set()
    previous = ""
    while pattern[at] != "]" or at == first:
        if named := re.match(r"\[:([^\]]*):\]", pattern[at:]):
            span, previous, at = _CLASSES[named[1]], "", at + named.end()
        elif pattern[at] == "-" and previous and pattern[at + 1] != "]":
            at += 2 if pattern[at + 1] == "\\" else 1
            span, previous, at = "".join(map(chr, range(ord(previous), ord(pattern[at]) + 1))), "", at + 1
        else:
            at += pattern[at] == "\\"
            found.add(previous := pattern[at])  # git folds ranges and classes, and not single characters
            at += 1
            continue
        found.update(span, (one.lower() for one in span if fold_case and one.isascii()))
    return set(_ALL - found if negated else found), at + 1
