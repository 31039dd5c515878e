"""Empty files that record trouble. A name alone survives both a kill and a full disk."""

from __future__ import annotations

import os
import time

from ..history.records import Gap
from ..system import files, host
from .objects import short_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..history.records import Kind
    from .repo import Store

DAMAGED = "damaged"


def _path(store: Store, name: str) -> str:
    return os.path.join(store.folder, "markers", name)


def place(store: Store, name: str) -> None:
    try:
        files.make_private_folder(_path(store, ""))
        os.close(os.open(_path(store, name), os.O_WRONLY | os.O_CREAT, 0o600))
    except OSError:
        pass


def is_placed(store: Store, name: str) -> bool:
    return os.path.exists(_path(store, name))


def clear(store: Store, name: str) -> None:
    try:
        host.remove(_path(store, name))
    except OSError:
        pass  # a checkpoint names the markers that it has dealt with, so one left over does no harm


class Attempt:
    """A hook at work. Its marker is locked while it lives and removed when it succeeds."""

    def __init__(self, store: Store, kind: Kind, agent: str, session: str) -> None:
        self.store = store
        self.name = f"hook.{kind}.{agent}.{short_hash(session)}.{time.time_ns()}"
        self._lock = files.Lock(_path(store, self.name), patience=1)

    def __enter__(self) -> Attempt:
        self._lock.__enter__()
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        if error is None and not host.WINDOWS:  # there an open file cannot be removed
            clear(self.store, self.name)
        self._lock.release()
        if error is None:
            clear(self.store, self.name)
        elif isinstance(error, OSError) and error.errno:
            try:
                os.rename(self._lock.path, f"{self._lock.path}.{error.errno}")
            except OSError:
                pass


def failed_hooks(store: Store, own: str = "") -> list[Gap]:
    """The hooks that began and died."""
    found = []
    for name in files.listing(_path(store, "")):
        word, *parts = name.split(".")
        if word != "hook" or name == own or len(parts) < 4 or not "".join(parts[3:]).isdigit():
            continue
        kind, agent, session, began, *errno = parts
        lock = files.Lock(_path(store, name))
        if lock.is_held():
            continue
        if time.time_ns() - int(began) < 500_000_000:
            time.sleep(0.03)  # its hook may be between making the marker and locking it
        if not lock.is_held() and is_placed(store, name):
            cause = os.strerror(int(errno[0])) if errno else "it was cut short"
            found.append(Gap(kind, agent, int(began) / 1e9, cause, session, name))  # type: ignore[arg-type]
    return found
