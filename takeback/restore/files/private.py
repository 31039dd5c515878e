"""What an undo does to a file that checkpoints leave out. docs/undo.md has the rules."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from ...model import entries as e
from ...model import lists
from ...model.entries import FILE, FOLDER, Change, Entry, is_a
from ...snapshot.present import Present
from ...system import files
from ..plan import Reversal

Fate = Literal["stays", "busy", "back", "clashes", "displaces"]


class Verdict(NamedTuple):
    fate: Fate
    want: Entry | None = None
    text: bytes | None = None  # if it is merged


class Private:
    def __init__(self, reversal: Reversal, present: Present, arrivals: Collection[str]) -> None:
        self._reversal, self._present, self._arrivals = reversal, present, arrivals

    def is_named(self, path: str) -> bool:
        return self._reversal.during == "restore" or e.is_under(path, self._reversal.named)

    def is_mentioned(self, change: Change) -> bool:
        """Or protected, which says as much."""
        whys = {side.why for side in (change.before, change.after) if side}
        is_meant = not whys.isdisjoint((e.MENTIONED, e.PROTECTED)) or self._reversal.during == "restore"
        return is_meant or e.is_under(change.path, self._reversal.mentioned)

    def judge(self, stretch: Sequence[Change], now: Entry | None, is_old: bool, is_as_left: bool) -> Verdict:
        """`is_old` and `is_as_left` say whether it holds what it did before these changes, and after."""
        change = Change(stretch[0].path, stretch[0].before, stretch[-1].after)
        path, before, after = change.path, change.before, change.after
        is_named, is_mentioned = self.is_named(path), self.is_mentioned(change)
        is_undisturbed = (
            is_as_left and len(stretch) == 1 and (is_mentioned or path not in self._reversal.shared)
        )
        if before is None:
            return self._made(change, now, is_undisturbed or is_a(FOLDER, now))
        if now and (
            is_old or (after and after.kind == now.kind and e.same(after.with_mode(before.mode), before))
        ):
            return self._only_mode(change, now)
        if before.content == "unknown":
            return Verdict("stays")
        is_output = lists.is_output(path, before) and not is_named
        if is_output and self._is_routine(change, is_undisturbed, is_mentioned):
            return Verdict("stays")
        if is_undisturbed or (now is None and (after is None or is_named or self._reversal.resuming)):
            is_anybodys = before.why == e.OUTSIDE and after is not None and now is not None
            return Verdict("busy" if is_anybodys and not (is_named or is_mentioned) else "back", before)
        if is_named and len(stretch) == 1 and (text := self._merged(change, now)) is not None:
            return Verdict("back", before, text)
        if self._reversal.during == "since" and (is_named or is_mentioned):
            return Verdict("displaces", before)
        return Verdict("clashes" if is_mentioned else "displaces" if is_named else "busy", before)

    def _made(self, change: Change, now: Entry | None, is_undisturbed: bool) -> Verdict:
        path = change.path
        was_covered = change.after is not None and not change.after.private
        is_ours = path in self._reversal.edited or path in self._arrivals or (was_covered and is_undisturbed)
        if not now or not (is_ours or self.is_named(path)):
            return Verdict("stays")
        if lists.is_of_output(change) and not is_undisturbed and not self.is_named(path):
            return Verdict("stays")
        return Verdict("back" if is_undisturbed or self._reversal.during == "since" else "clashes")

    def _only_mode(self, change: Change, now: Entry) -> Verdict:
        assert change.before
        before, after = change.before, change.after
        is_replaced = after is None or after.kind != before.kind
        bits = 0o7777 if is_replaced or not after else before.mode ^ after.mode
        if is_replaced and now.kind == FOLDER and not self._reversal.resuming:
            bits = 0  # it was made again since
        return Verdict("back", now.with_mode((before.mode & bits) | (now.mode & ~bits)))

    def _is_routine(self, change: Change, is_undisturbed: bool, is_mentioned: bool) -> bool:
        """Output never causes a question, and what was only added to stays."""
        before, full = change.before, self._present.project.full(change.path)
        is_still_gone = change.after is None and not os.path.lexists(full)
        if not (is_undisturbed or is_still_gone) or (lists.is_routine(change) and not is_mentioned):
            return True
        with suppress(OSError):
            if (
                before
                and before.kind == FILE
                and is_a(FILE, change.after)
                and change.path not in self._reversal.edited
            ):
                return files.are_equal(full, self._present.chunks(before), or_longer=True)
        return False

    def _merged(self, change: Change, now: Entry | None) -> bytes | None:
        from ...store.libgit import merge

        sides = [one for one in (change.after, now, change.before) if one and one.kind == FILE]
        texts = [text for one in sides if (text := self._present.bytes_of(change.path, one)) is not None]
        return merge(*texts) if len(texts) == 3 and not any(b"\0" in text for text in texts) else None

    def unit_of(self, path: str) -> str:
        """The topmost ignored folder that it lies in, or else the path."""
        if os.path.isabs(path):
            return path
        above = [
            folder
            for folder in e.parents(path)
            if (one := self._present.get(folder)) and one.why == e.IGNORED
        ]
        return above[-1] if above else path
