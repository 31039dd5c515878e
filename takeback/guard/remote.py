"""Judges programs that act on something other than files: by the table's phrases, HTTP method or SQL."""

import re

from . import table
from .finding import BEYOND, READS, UNKNOWN, Finding
from .line import Line, like
from .places import HOLE
from .shell import Simple

_LOOPBACK = re.compile(r"(\w+://)?((localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(:[\d\0]+)?|:\d+)([/?]|$)")
_SENDS = re.compile(
    r"--(data|form|json|upload-file|post-|body-|field|raw-field|input).*|-[a-zA-Z]*[dFT]|-[dFT].*"
)


def is_rehearsal(line: Line) -> bool:
    if line.name in ("sudo", "ssh") or {"--dry-run=none", "--dry-run=false"} & set(line.flags):
        return False
    return any(like(flag, one) for flag in line.flags for one in table.REHEARSALS.split())


def by_phrases(line: Line, program: table.Program) -> Finding:
    beyond, local = (
        Finding(BEYOND, program.reason),
        Finding(UNKNOWN, f"runs {line.name}, whose effects takeback cannot follow"),
    )
    if is_rehearsal(line) or (line.name == "mount" and not line.arguments):
        return READS
    if line.operands[:1] == ["api"] and line.name in ("gh", "glab"):
        is_query = line.operands[1:2] == ["graphql"] and "mutation" not in " ".join(line.arguments)
        return beyond if _sends(line, line.has("fF")) and not is_query else READS
    if (
        line.name == "aws"
        and line.operands[1:2] in (["cp"], ["sync"])
        and not line.operands[-1].startswith("s3:")
        and line.operands[2:3]
        and line.operands[2].startswith("s3:")
    ):
        return local
    options = [(program.beyond, beyond), (program.reads, READS), (program.local, local)]
    matches = [(found, finding) for phrases, finding in options if (found := line.match(phrases))]
    return (
        min(matches, key=lambda one: one[0])[1]
        if matches
        else beyond
        if program.otherwise == BEYOND
        else local
    )


def _sends(line: Line, has_body: bool) -> bool:
    methods = [one.upper() for one in line.values("-X", "--request", "--method")] + [
        one for one in line.operands[:1] if one.isupper()
    ]
    has_body = has_body or any(
        _SENDS.fullmatch(flag) for flag in line.flags if flag.startswith("--") or line.name == "curl"
    )
    return (
        methods[0] not in ("GET", "HEAD", "OPTIONS") if methods else has_body and not line.has("G", "--get")
    )


def request(line: Line) -> Finding:
    has_items = line.name in ("http", "https", "xh") and any(
        re.match(r"[\w.-]+(:?=(?!=)|@)", word) for word in line.operands[1:]
    )
    if not _sends(line, has_items):
        return READS if line.name != "wget" and not line.has("O") else Finding(UNKNOWN, "downloads a file")
    addresses = [word for word in line.operands if re.match(r"https?://", word) or _LOOPBACK.match(word)]
    if addresses and all(map(_LOOPBACK.match, addresses)):
        return Finding(UNKNOWN, "sends a request to a server on this machine")
    return Finding(BEYOND, "sends data to a server")


def input_of(simple: Simple) -> str:
    """What a command reads on stdin, where that is written out in the call."""
    source = simple.piped[-1] if simple.piped else None
    if simple.stdin or source is None:
        return simple.stdin
    return (
        " ".join(Line(source.words).operands)
        if source.words[:1] in (["echo"], ["printf"])
        else source.stdin or HOLE
    )


def only_queries(line: Line, simple: Simple) -> bool:
    if (
        line.has("", "--version", "--help", "--list")
        or (line.name == "psql" and line.has("lV"))
        or "-readonly" in line.flags
    ):
        return True
    given = line.values("-c", "--command", "-e", "--execute", "--eval", "-Q", "-q", "--query")
    text = (
        " ".join(line.operands[1:] if line.name in ("sqlite3", "duckdb") else given) + " " + input_of(simple)
    )
    bare = re.sub(r"'[^']*'", "", text).lower()
    said = re.findall(r"(?<!\w)[.\\][a-z]+|\w+", bare)
    writes = [
        word
        for word in said
        for one in table.SQL_WRITES.split()
        if like(word, one) and "_" not in word and not word.endswith("ed")
    ]
    reads = any(like(word, one) for word in said for one in table.SQL_READS.split())
    return (
        reads
        and not writes
        and not bare.strip().startswith(HOLE)
        and not line.values("-f", "--file")
        and "\\i" not in said
    )
