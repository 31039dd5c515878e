"""Locks between takeback's processes, and how long to wait for them."""

from __future__ import annotations

import os
import time

from ..basics.errors import Busy
from . import host
from .files import make_private_folder


class Patience:
    """Within this, the waits for all locks together have a limit."""

    left = float("inf")

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def __enter__(self) -> None:
        Patience.left = self._seconds

    def __exit__(self, *_: object) -> None:
        Patience.left = float("inf")


class Lock:
    """An OS lock on a file, so that it dies with its process."""

    waits = 0  # how often this process has found one taken

    def __init__(self, path: str, patience: float = 120) -> None:
        self.path = path
        self.patience = patience
        self._descriptor = -1

    def attempt(self) -> bool:
        make_private_folder(os.path.dirname(self.path))
        descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            # The folder may have been pruned or renamed under us.
            if host.try_lock(descriptor) and os.path.samestat(os.fstat(descriptor), os.stat(self.path)):
                self._descriptor = descriptor
                return True
        except FileNotFoundError:
            pass
        os.close(descriptor)
        return False

    def release(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)

    def is_held(self) -> bool:
        """Whether a living process has it. Works on a read-only store."""
        try:
            descriptor = os.open(self.path, os.O_RDONLY)
        except OSError:
            return False
        try:
            return not host.try_lock(descriptor, only_looking=True)
        finally:
            os.close(descriptor)

    def __enter__(self) -> Lock:
        started = time.monotonic()
        try:
            while not self.attempt():
                if time.monotonic() - started > min(self.patience, Patience.left):
                    raise Busy
                Lock.waits += 1
                time.sleep(0.005)
        finally:
            Patience.left -= time.monotonic() - started
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
