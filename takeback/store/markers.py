"""Empty files that record trouble. A name alone survives both a kill and a full disk."""

from __future__ import annotations

import os
import time

from ..basics.errors import Busy, TooBig
from ..model.records import Gap
from ..system import files, host
from ..system.locks import Lock
from .objects import short_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..model.records import Kind
    from .repo import Store

DAMAGED = "damaged"
RESCUE_ONLY = "rescue-only"  # as its newest checkpoint says; this is quicker to find
CAPPED = "capped"  # the size cap, and not age, decided where the history ends
THINNED = "thinned"  # the size cap has dropped some versions of files
UNTOLD = "untold"  # the user has yet to hear of the size cap
GIT_BEHIND = "git-behind"  # object files that could not be linked wait to be copied
BEHIND = "behind"  # some files may lack their standing copies
OUTPUT_BEHIND = "output-behind"  # likewise, but only output
LINKED = "linked"  # the pool holds hard links to files that were about to go
EXPIRE = "expire"  # the pool may hold more than it should
EVICTED = "evicted"  # the user has yet to hear that the last copy of a deleted file went
TOO_BIG = "the folder was too big to start on without `takeback save`"
_CAUSES = {
    "big": TOO_BIG,
    "busy": "another takeback process held the store",
    "error": "an error, which is in the hook's log",
}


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


def any_placed(store: Store, *names: str) -> bool:
    return any(is_placed(store, name) for name in names)


def _spare_folders() -> list[str]:
    """For when the store's own disk is full or read-only. The agent and the user may differ in TMPDIR."""
    return [os.path.join(top, f"takeback-{host.user_id()}") for top in host.SHARED_TEMP]


def _spare_prefix(store: Store) -> str:
    return short_hash(store.folder) + "."


def _place_in_spare(store: Store, name: str) -> None:
    for folder in _spare_folders():
        try:
            os.makedirs(folder, 0o700, exist_ok=True)
            if host.is_private(folder):
                os.close(os.open(os.path.join(folder, _spare_prefix(store) + name), os.O_CREAT, 0o600))
                return
        except OSError:
            continue


def _in_spare(store: Store) -> list[str]:
    prefix, folders = _spare_prefix(store), filter(host.is_private, _spare_folders())
    names = [name for folder in folders for name in files.listing(folder)]
    return [name.removeprefix(prefix) for name in names if name.startswith(prefix)]


def clear(store: Store, name: str, in_spare: bool = False) -> None:
    spare = (
        [os.path.join(folder, _spare_prefix(store) + name) for folder in _spare_folders()] if in_spare else []
    )
    for path in (_path(store, name), *spare):
        try:
            host.remove(path)
        except OSError:
            pass  # a checkpoint names the markers that it has dealt with, so one left over does no harm


class Attempt:
    """A hook at work. Its marker is locked while it lives and removed when it succeeds."""

    def __init__(self, store: Store, kind: Kind, agent: str, session: str) -> None:
        self.store = store
        self.name = f"hook.{kind}.{agent}.{short_hash(session)}.{time.time_ns()}"
        self._lock = Lock(_path(store, self.name), patience=1)

    def __enter__(self) -> Attempt:
        self._lock.__enter__()
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        if error is None and not host.WINDOWS:  # there an open file cannot be removed
            clear(self.store, self.name)
        self._lock.release()
        if error is None:
            clear(self.store, self.name)

    def failed(self, error: Exception) -> None:
        """Add the cause to the marker's name. It may have failed before there was one."""
        known: dict[type, str] = {TooBig: "big", Busy: "busy"}
        cause = known.get(type(error)) or getattr(error, "errno", None) or "error"
        name = f"{self.name}.{cause}"
        if cause == "big":  # this happens at every prompt, and one marker says it
            for old in [one for one in files.listing(_path(self.store, "")) if one.endswith(".big")]:
                clear(self.store, old)
        try:
            os.rename(self._lock.path, _path(self.store, name))
        except OSError:
            if not is_placed(self.store, self.name):
                place(self.store, name)
            if not is_placed(self.store, self.name) and not is_placed(self.store, name):
                _place_in_spare(self.store, name)


def was_busy(store: Store) -> bool:
    """Whether a hook has given up waiting for the store since the newest checkpoint."""
    return any(name.endswith(".busy") for name in files.listing(_path(store, "")))


def failed_hooks(store: Store, own: str = "") -> list[Gap]:
    """The hooks that began and died."""
    died = [name for name in files.listing(_path(store, "")) if name != own and _is_abandoned(store, name)]
    gaps = [gap for name in [*died, *_in_spare(store)] if (gap := _gap_of(name))]
    return sorted(gaps, key=lambda gap: gap.time)


def _gap_of(name: str) -> Gap | None:
    word, *parts = name.split(".")
    if word != "hook" or len(parts) < 4 or not parts[3].isdecimal():
        return None
    kind, agent, session, began, code = [*parts, ""][:5]
    cause = os.strerror(int(code)) if code.isdecimal() else _CAUSES.get(code, "it was cut short")
    return Gap(kind, agent, int(began) / 1e9, cause, session, name)  # type: ignore[arg-type]


def _is_abandoned(store: Store, name: str) -> bool:
    lock, gap = Lock(_path(store, name)), _gap_of(name)
    if not gap or lock.is_held():
        return False
    if time.time() - gap.time < 0.5:
        time.sleep(0.03)  # its hook may be between making the marker and locking it
    return not lock.is_held() and is_placed(store, name)
