"""Lifts here-documents out of a command. The grammar is slow in them, and trips over what follows."""

import re

from ..basics.record import Record

_OPENING = re.compile(r"""(?<!<)<<(-?)[ \t]*(["'\\]?)([\w.-]+)(?:(?<=[\w.-])["'](?=\s|$|[;|&)>]))?""")
PREFIX = "/takeback-here-document-"


class HereDocument(Record):
    body: str
    is_expanded: bool


def lifted(text: str, first_number: int) -> tuple[str, dict[str, HereDocument]]:
    """The text with each one as a redirection from a made-up file, and what those files hold."""
    found: dict[str, HereDocument] = {}
    kept, lines = [], iter(text.split("\n"))

    def lift(opening: re.Match[str]) -> str:
        body: list[str] = []
        for line in lines:
            if (line.lstrip("\t") if opening[1] else line) == opening[3]:
                name = f"{PREFIX}{first_number + len(found)}"
                found[name] = HereDocument("".join(body), not opening[2])
                return f" < {name} "
            body.append(line + "\n")
        raise ValueError("it is never closed, so it may be no here-document at all")

    try:
        for line in lines:
            kept.append(_OPENING.sub(lift, line))
    except ValueError:
        return text, {}
    return "\n".join(kept), found


def substitutions_in(body: str) -> list[str]:
    """The commands in `$(...)` and in backticks. One that is never closed runs to the end."""
    found, depth, start = re.findall(r"(?<!\\)`([^`]+)`", body), 0, 0
    for mark in re.finditer(r"\\.|\$\(|[()]", body):
        if mark[0] == "$(" and not depth:
            depth, start = 1, mark.end()
        elif depth and mark[0] in ("$(", "(", ")"):
            depth += -1 if mark[0] == ")" else 1
            found += [] if depth else [body[start : mark.start()]]
    return [*found, body[start:]] if depth else found
