"""Where a restore gets new content from, and keeps the old: the store, or the pool of rescue copies."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

from ...model.entries import FILE, LINK, Entry
from ...snapshot.pool import Pool
from ...system import copying, files, host
from ..plan import Action
from .safeguard import CHANGED, Blocked, Stored, stored_at


class Contents:
    def __init__(self, pool: Pool, blob: Callable[[bytes], Iterator[bytes]]) -> None:
        self._pool, self._blob = pool, blob
        self._set_aside: dict[str, Stored] = {}
        self._unsynced: list[str] = []

    def _chunks(self, entry: Entry) -> Iterator[bytes]:
        return self._blob(entry.oid) if entry.content == "stored" else self._pool.chunks(entry)

    def set_aside(self, full: str, now: Entry, may_link: bool) -> None:
        """Makes sure of a copy of what is about to be overwritten."""
        if now.content == "stored":
            for _ in self._blob(now.oid):
                pass
        elif now.kind == FILE:
            if not (copy := self._pool.set_aside(full, now, may_link)):
                raise Blocked(CHANGED)
            self._set_aside[full] = stored_at(copy)

    def set_orphan_aside(self, full: str, now: Entry) -> None:
        """The log of a deleted database, which its program may write without a pause."""
        if link := self._pool.link(full, now):
            self._set_aside[full] = stored_at(link)
        else:
            self.set_aside(full, now, may_link=False)

    def stored(self, full: str, now: Entry | None) -> Stored | None:
        if full in self._set_aside:
            return self._set_aside[full]
        is_in_hand = now and (now.kind == LINK or (now.kind == FILE and now.content == "stored"))
        return Stored(partial(self._chunks, now)) if now and is_in_hand else None

    def set_rows_aside(self, full: str, members: Mapping[str, Entry]) -> dict[str, Stored | None]:
        """Of an open database, by what follows its name. A private one may have changed since the plan."""
        for ending, now in members.items():
            if now.content == "stored":
                self.set_aside(full + ending, now, may_link=False)
            else:
                copying.copy(full + ending, draft := self._pool.new_draft())
                self._pool.publish(draft, now)
                self._set_aside[full + ending] = stored_at(self._pool.place_for(now))
        self.sync()
        return {ending: self.stored(full + ending, now) for ending, now in members.items()}

    def write(self, action: Action, draft: str, full: str) -> None:
        want = action.want
        assert want
        if want.kind == LINK:
            host.make_link(os.fsdecode(b"".join(self._chunks(want))), draft, full)
        elif action.text is not None:
            self._write(draft, [action.text])
        elif want.content == "stored":
            self._write(draft, self._chunks(want))
        else:
            self._copy(want, draft)

    def _write(self, draft: str, chunks: Iterable[bytes]) -> None:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL | host.BINARY, 0o600)
        try:
            for chunk in chunks:
                files.write_all(descriptor, chunk)
            files.start_syncing(descriptor)
        finally:
            os.close(descriptor)
        self._unsynced.append(draft)

    def _copy(self, want: Entry, draft: str) -> None:
        if not (copy := self._pool.path_of(want)):
            raise Blocked("its rescue copy is gone")
        try:
            if not copying.clone(copy, draft):
                copying.copy_bytes(copy, draft)
        except OSError as error:
            if error.errno != errno.ENOSPC or not self._pool.hand_over(want, draft):
                raise
        self._unsynced.append(draft)

    def sync(self) -> None:
        """All together, which is several times as fast as one by one."""
        while self._unsynced:
            files.sync(self._unsynced.pop())
        if self._set_aside:
            self._pool.sync()
