"""The guard's record: JSON lines, each holding a hash of itself and of the line before.

A small `head` file holds both ends of the chain, so lines cut from either end are noticed too.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..basics import fastjson
from ..shell.naming import names_path
from ..store.repo import Store
from ..system import files, host

Line = dict[str, Any]  # as it reads in the file, which people may have edited
MAX_BYTES = 5_000_000
_HASH = len(',"hash":""}') + 64


def _paths(store: Store) -> tuple[str, str]:
    return os.path.join(store.folder, "audit.jsonl"), os.path.join(store.folder, "audit.head")


def _hash(previous: str, body: bytes) -> str:
    import hashlib

    return hashlib.sha256(previous.encode() + body).hexdigest()


def _split(line: bytes) -> tuple[bytes, str]:
    return line[:-_HASH], line[-66:-2].decode("ascii", "replace")


def _follows(previous: str, line: bytes) -> bool:
    body, claimed = _split(line)
    return line == _sealed(previous, body) and bool(claimed)


def _sealed(previous: str, body: bytes) -> bytes:
    return b'%s,"hash":"%s"}' % (body, _hash(previous, body).encode())


def _head(store: Store) -> Line:
    """`starts` are the hashes that the first line may follow: two while the file is being cut."""
    with suppress(ValueError):
        head = fastjson.loads(files.read(_paths(store)[1]))
        if isinstance(head, dict) and head.keys() == {"starts", "last"}:
            return head
    return {"starts": [""], "last": ""}


def _write_head(store: Store, starts: list[str], last: str) -> None:
    files.write_durably(_paths(store)[1], fastjson.dumps({"starts": starts, "last": last}).encode())


def append(store: Store, record: Line) -> None:
    path = _paths(store)[0]
    with store.lock("audit.lock", patience=5):
        head = _head(store)
        with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | host.BINARY, 0o600), "r+b") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 100_000, 0))
            *whole, torn = file.read().split(b"\n")
            # A hook may have died between its line and the head.
            previous = _split(whole[-1])[1] if whole and _follows(head["last"], whole[-1]) else head["last"]
            line = _sealed(previous, fastjson.dumps({"time": round(time.time(), 3), **record}).encode()[:-1])
            file.write((b"\n" if torn else b"") + line + b"\n")
            file.flush()
            os.fsync(file.fileno())
        _write_head(store, head["starts"], _split(line)[1])
        if size > MAX_BYTES:
            lines = files.read(path).splitlines(keepends=True)
            start = _split(lines[len(lines) // 2 - 1].rstrip())[1]
            _write_head(store, [*head["starts"], start], _split(line)[1])
            files.write_durably(path, b"".join(lines[len(lines) // 2 :]))
            _write_head(store, [start], _split(line)[1])


def newest_first(store: Store) -> Iterator[Line]:
    for line in reversed(files.read(_paths(store)[0]).splitlines()):
        with suppress(ValueError):
            record = fastjson.loads(line)
            if isinstance(record, dict) and isinstance(record.get("time"), int | float):
                yield record


def calls(store: Store) -> list[Line]:
    """Oldest first, each with the result that a later line reported."""
    found: list[Line] = []
    waiting: dict[str, Line] = {}
    for record in reversed(list(newest_first(store))):
        if "answer" in record:
            found.append({"result": "", "duration": None} | record)
            waiting[str(record.get("call"))] = found[-1]
        elif call := waiting.pop(str(record.get("call")), None):
            call |= {"result": record.get("result", ""), "duration": round(record["time"] - call["time"], 3)}
    return found


def verify(store: Store) -> tuple[int, str]:
    """The number of lines, and what is wrong with them."""
    problem, lines = "", list[bytes]()
    for _ in range(3):  # there is no lock to take in a read-only store, and a hook may be writing
        head, lines = _head(store), files.read(_paths(store)[0]).splitlines()
        problem = _first_break(head, lines)
        if not problem or head == _head(store):
            break
    return len(lines), problem


def _first_break(head: Line, lines: list[bytes]) -> str:
    candidates, ends = head["starts"], head["starts"]
    for number, line in enumerate(lines, 1):
        if not any(_follows(previous, line) for previous in candidates):
            return f"line {number} was edited, or a line before it was removed"
        ends, candidates = [*candidates, _split(line)[1]], [_split(line)[1]]
    return "" if head["last"] in ends else "lines were removed from its end, or its head file is gone"


def erase(store: Store, path: str, dry_run: bool = False) -> int:
    """Blank the arguments of each call that names this file, and chain the lines anew."""
    log = _paths(store)[0]

    def names_it(record: Line) -> bool:
        return names_path([record.get(key) for key in ("arguments", "label", "reason")], path)

    count = sum(map(names_it, newest_first(store)))
    if count and not dry_run:
        with store.lock("audit.lock"):
            problem, previous, lines = verify(store)[1], "", []
            for record in reversed(list(newest_first(store))):
                record.pop("hash", None)
                if names_it(record):
                    record |= {"arguments": {}, "label": "(forgotten)", "reason": "(forgotten)"}
                lines.append(_sealed(previous, fastjson.dumps(record).encode()[:-1]))
                previous = _split(lines[-1])[1]
            files.write_durably(log, b"\n".join(lines) + b"\n")
            starts = ["broken before" if problem else ""]  # erasing must not hide tampering
            _write_head(store, starts, previous)
    return count
