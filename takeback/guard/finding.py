"""How far one piece of a call reaches."""

from ..basics.record import Record

UNDOABLE, UNKNOWN, BEYOND = REACHES = ("undoable", "unknown", "beyond")


class Finding(Record):
    reach: str
    reason: str
    part: str = ""  # the piece of the command that it is about
    path: str = ""  # the file that has no copy, if that is all that puts it beyond
    in_git: bool = False  # what it concerns is git's own data
    unread: bool = False  # it could not be read to its end, so it may hold anything


READS = Finding(UNDOABLE, "only reads")


def cannot_follow(program: str) -> Finding:
    return Finding(UNKNOWN, f"runs {program}, whose effects takeback cannot follow")


def furthest(findings: list[Finding]) -> Finding:
    writes = [finding for finding in findings if finding.reason != READS.reason]
    return max(writes, key=lambda one: REACHES.index(one.reach), default=READS)
