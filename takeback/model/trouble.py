"""Something that went wrong with recording, or with the store."""

from typing import Literal

from ..basics.record import Record


class Trouble(Record):
    what: Literal[
        "not recorded",
        "first failed",
        "set aside",
        "older set aside",
        "not saved",
        "polling",
        "misread",
        "rescue only",
        "unreachable",
        "git unknown",
        "git config",
    ]
    detail: str  # the cause, or the path
