"""Judges programs that act on something other than files: by the table's phrases, HTTP method or SQL."""

import re

from ..shell.bash import Simple, input_of
from ..shell.effects import UNKNOWN_TEXT
from ..shell.line import Line, like
from . import table
from .finding import BEYOND, READS, UNKNOWN, Finding, cannot_follow

_LOOPBACK = r"(\w+://)?((localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(:[\d\0]+)?|:\d+)([/?]|$)"
_SENDS = r"--(data|form|json|upload-file|post-|body-|(raw-)?field|input).*|-[a-zA-Z]*[dFT]|-[dFT].*"


def is_rehearsal(line: Line) -> bool:
    if line.name in ("sudo", "ssh") or {"--dry-run=none", "--dry-run=false"} & set(line.flags):
        return False
    return any(like(flag, one) for flag in line.flags for one in table.REHEARSALS.split())


def by_phrases(line: Line, program: table.Program) -> Finding:
    beyond, local = Finding(BEYOND, program.reason), cannot_follow(line.name)
    if is_rehearsal(line) or (line.name == "mount" and not line.arguments):
        return READS
    if line.operands[:1] == ["api"] and line.name in ("gh", "glab"):
        is_query = line.operands[1:2] == ["graphql"] and "mutation" not in " ".join(line.arguments)
        return beyond if _sends(line, line.has("fF")) and not is_query else READS
    copies = line.name == "aws" and line.operands[1:2] in (["cp"], ["sync"])
    if copies and "".join(line.operands[2:3]).startswith("s3:") and not line.operands[-1].startswith("s3:"):
        return local
    options = [(program.beyond, beyond), (program.reads, READS), (program.local, local)]
    matches = [(found, finding) for phrases, finding in options if (found := line.match(phrases))]
    if matches:
        return min(matches, key=lambda one: one[0])[1]
    return beyond if program.otherwise == BEYOND else local


def _sends(line: Line, has_body: bool) -> bool:
    methods = [one.upper() for one in line.values("-X", "--request", "--method")]
    methods += [one for one in line.operands[:1] if one.isupper()]
    if methods:
        return methods[0] not in ("GET", "HEAD", "OPTIONS")
    flags = [flag for flag in line.flags if flag.startswith("--") or line.name == "curl"]
    return (has_body or any(re.fullmatch(_SENDS, flag) for flag in flags)) and not line.has("G", "--get")


def request(line: Line) -> Finding:
    items = line.operands[1:] if line.name in ("http", "https", "xh") else []
    has_items = any(re.match(r"[\w.-]+(:?=(?!=)|@)", word) for word in items)
    if not _sends(line, has_items):
        return READS if line.name != "wget" and not line.has("O") else Finding(UNKNOWN, "downloads a file")
    addresses = [word for word in line.operands if re.match(f"https?://|{_LOOPBACK}", word)]
    if addresses and all(re.match(_LOOPBACK, one) for one in addresses):
        return Finding(UNKNOWN, "sends a request to a server on this machine")
    return Finding(BEYOND, "sends data to a server")


def only_queries(line: Line, simple: Simple) -> bool:
    only_informs = line.has("", "--version", "--help", "--list") or (line.name == "psql" and line.has("lV"))
    if only_informs or "-readonly" in line.flags:
        return True
    given = line.values("-c", "--command", "-e", "--execute", "--eval", "-Q", "-q", "--query")
    text = " ".join([*(line.operands[1:] if line.name in ("sqlite3", "duckdb") else given), input_of(simple)])
    bare = re.sub(r"'[^']*'", "", text).lower()
    said = re.findall(r"(?<!\w)[.\\][a-z]+|\w+", bare)
    verbs = [word for word in said if "_" not in word and not word.endswith("ed")]
    writes = any(like(word, one) for word in verbs for one in table.SQL_WRITES.split())
    reads = any(like(word, one) for word in said for one in table.SQL_READS.split())
    is_unseen = bare.strip().startswith(UNKNOWN_TEXT) or line.values("-f", "--file") or "\\i" in said
    return reads and not writes and not is_unseen
