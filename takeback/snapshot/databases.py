"""SQLite's own ways to read and write a database that a program may have open."""

import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ..model.entries import SQLITE_ENDINGS
from ..store.writer import Preview, Writer
from ..system import files, host

_PATIENCE = 3.0  # seconds to wait for another program's transaction


def is_one(full: str) -> bool:
    try:
        with open(host.open_to_read(full), "rb") as file:
            return file.read(16) == b"SQLite format 3\0"
    except OSError:
        return False


def back_up(source: str, target: str) -> None:
    """Gives `target` the state of `source`, in one transaction. Raises OSError if that cannot be done."""
    deadline = time.monotonic() + _PATIENCE

    def give_up_in_time(status: int, *_: int) -> None:
        if time.monotonic() > deadline and status != sqlite3.SQLITE_DONE:
            raise TimeoutError("A program has locked it")

    try:
        with closing(_open(source, "rw")) as old, closing(_open(target, "rwc")) as new:
            old.backup(new, progress=give_up_in_time, sleep=0.02)
    except sqlite3.Error as error:
        raise OSError(f"SQLite says: {error}") from None


def store_one_state(full: str, objects: Preview) -> bytes:
    """Returns the id of a blob with its rows. Empty if it is no database, or a program has locked it."""
    if not is_one(full) or not isinstance(objects, Writer):
        return b""
    with suppress(OSError), TemporaryDirectory(dir=objects.store.folder, prefix=files.TEMP_PREFIX) as scratch:
        back_up(full, copy := os.path.join(scratch, "copy"))
        return objects.add_files([(copy, files.size_of(copy), 0)])[copy]
    return b""


def take_in_log(full: str) -> None:
    """Makes a copy of a database and of its log one file. Opening it is all that it takes."""
    try:
        with closing(_open(full, "rw")) as database:
            database.execute("pragma wal_checkpoint(truncate)").fetchall()
    except sqlite3.Error as error:
        raise OSError(f"SQLite says: {error}") from None
    for ending in SQLITE_ENDINGS:
        host.remove(full + ending)


def _open(full: str, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{Path(os.path.abspath(full)).as_uri()}?mode={mode}", uri=True, timeout=0.1)
