"""Reads refs and their logs from git's reftable format. Writing it is left to git itself."""

import os
import zlib
from collections.abc import Iterator

from ..basics.record import Record
from .folders import Folder

TABLES = "reftable/tables.list"


class LogEntry(Record):
    new: str
    who: str  # with the time, as in a commit
    message: str


class Cursor:
    def __init__(self, data: bytes, at: int) -> None:
        self.data, self.at = data, at

    def take(self, count: int) -> bytes:
        self.at += count
        return self.data[self.at - count : self.at]

    def number(self) -> int:
        value = -1
        while True:
            byte = self.take(1)[0]
            value = (value + 1) << 7 | byte & 0x7F
            if byte < 0x80:
                return value

    def text(self) -> str:
        return os.fsdecode(self.take(self.number()))


def refs(folder: Folder, id_size: int) -> dict[str, str]:
    found = {}
    for table in _tables(folder):
        for name, kind, cursor in _records(table, b"r"):
            cursor.number()
            value = f"ref: {cursor.text()}" if kind == 3 else cursor.take(id_size * kind)[:id_size].hex()
            found[os.fsdecode(name)] = value
    return {name: value for name, value in found.items() if value}


def logs(folder: Folder, id_size: int) -> dict[str, list[LogEntry]]:
    """Each ref's, oldest first."""
    entries: dict[bytes, LogEntry | None] = {}
    for table in _tables(folder):
        for key, kind, cursor in _records(table, b"g"):
            entries[key] = _log_entry(cursor, id_size) if kind else None
    found: dict[str, list[LogEntry]] = {}
    for key in sorted(entries, reverse=True):  # a key ends in a number that counts down
        if (entry := entries[key]) and entry.new.strip("0"):
            found.setdefault(os.fsdecode(key[:-9]), []).append(entry)
    return found


def _log_entry(cursor: Cursor, id_size: int) -> LogEntry:
    new = cursor.take(2 * id_size)[id_size:].hex()
    name, email, time = cursor.text(), cursor.text(), cursor.number()
    zone = int.from_bytes(cursor.take(2), signed=True)
    return LogEntry(new, f"{name} <{email}> {time} {zone:+05d}", cursor.text().rstrip("\n"))


def _tables(folder: Folder) -> Iterator[bytes]:
    for name in os.fsdecode(folder.read(TABLES)).split():
        table = folder.read(f"reftable/{name}")
        if table[:5] not in (b"REFT\1", b"REFT\2"):
            raise ValueError("not a reftable")
        yield table


def _records(table: bytes, wanted: bytes) -> Iterator[tuple[bytes, int, Cursor]]:
    """Each key and its kind. The caller reads the value."""
    for block, start in _blocks(table, wanted):
        cursor, key = Cursor(block, start), b""
        while cursor.at < len(block) - 2 - 3 * int.from_bytes(block[-2:]):
            shared, rest = cursor.number(), cursor.number()
            key = key[:shared] + cursor.take(rest >> 3)
            yield key, rest & 7, cursor


def _blocks(table: bytes, wanted: bytes) -> Iterator[tuple[bytes, int]]:
    """With where their records begin. The first block includes the file's header."""
    header = 24 if table[4] == 1 else 28
    start = int.from_bytes(table[-20:-12]) if wanted == b"g" else 0
    while start < len(table) - header - 44:
        at = start or header
        if table[at : at + 1] != wanted:
            return
        end = start + int.from_bytes(table[at + 1 : at + 4])
        if wanted == b"g":
            unpacker = zlib.decompressobj()
            yield table[start : at + 4] + unpacker.decompress(table[at + 4 :]), at + 4 - start
            end = len(table) - len(unpacker.unused_data)
        else:
            yield table[start:end], at + 4 - start
            end = start + int.from_bytes(table[5:8]) if table[end] == 0 else end  # it is padded
        if end <= at:
            raise ValueError("an empty block")
        start = end
