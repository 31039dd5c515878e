"""The files that were deleted and are still gone, and which of them a name means."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from os.path import isabs

from ..basics.errors import DamagedStore, TakebackError
from ..basics.record import Record, replace
from ..model import entries as e
from ..model import lists
from ..model.entries import FOLDER, Change, is_a
from ..model.losses import moved_away
from ..model.records import BISECT, Checkpoint
from . import names
from .authors import Author, author_of
from .timeline import History
from .turns import Span

Exists = Callable[[str], bool]
_EMPTY = bytes.fromhex("e69de29bb2d1d6434b8b29ae775ad8c2e48c5391")  # any two empty files are equal


class Deleted(Record):
    change: Change
    span: Span
    moved_to: str = ""  # where the same bytes arrived at the same time
    copied: float = 0.0  # if its last version has no copy: when an older one was still its present version
    last_seen: Checkpoint | None = None  # if it came back after that deletion, and then went unseen

    @property
    def path(self) -> str:
        return self.change.path

    @property
    def author(self) -> Author:
        if self.last_seen:
            return Author(self.last_seen.name, "", "deleted unseen after this", self.last_seen.time)
        return author_of(self.change, self.span)

    @property
    def is_folder(self) -> bool:
        return is_a(FOLDER, self.change.before)

    @property
    def why_no_copy(self) -> "e.Why":
        old = self.change.before
        return (old.cause or old.why) if old and old.content == "unknown" and old.cause != e.KEPT else ""


class NotDeleted(TakebackError):
    """A name that means no deleted file, or several."""

    def __init__(self, word: str, exists: bool, others: Sequence[str], are_guesses: bool = False) -> None:
        super().__init__(f"No one deleted file is called {word}.")
        self.word, self.exists, self.others, self.are_guesses = word, exists, others, are_guesses


def is_parting(change: Change) -> bool:
    """A path is deleted, or the next version of a file may have no copy."""
    before, after = change.before, change.after
    if change.part == e.RESCUE:  # or it is back, and no longer watched
        return True
    return before is not None and (after is None or (before.kind == e.FILE and after.content != "stored"))


class Deletions:
    def __init__(self, history: History, exists: Exists, has_any: Callable[[Span], bool]) -> None:
        """`has_any` tells whether a span holds a change that `is_parting`."""
        self._history, self._exists, self._has_any = history, exists, has_any
        self._seen: dict[str, Deleted] = {}  # by `meant_by`, which may be asked thousands of times
        self._unseen = iter(self)

    def __iter__(self) -> Iterator[Deleted]:
        """Newest first, folders too. Of a path that was deleted several times, only the last."""
        seen: set[str] = set()
        came_back: dict[str, Checkpoint] = {}
        for span in filter(self._has_any, self._history.spans()):
            is_a_visit = span.restore and span.restore.about.verb == BISECT
            changes = [] if is_a_visit else self._history.changes(span)
            added = [one for one in changes if not one.before and is_a(e.FILE, one.after)]
            arrivals = {one.after.oid: one.path for one in added if one.after and one.after.oid != _EMPTY}
            moved = moved_away(changes)
            for change in [one for one in changes if one.after and one.part == e.RESCUE]:
                came_back.setdefault(change.path, span.after)
            for change in [one for one in changes if not one.after and one.path not in seen]:
                seen.add(change.path)
                if change.before and not self._exists(change.path):
                    moved_to = moved.get(change.path) or arrivals.get(change.before.oid, "")
                    last_seen = came_back.get(change.path)
                    copied = last_seen.time if last_seen else 0.0
                    yield self._with_a_copy(Deleted(change, span, moved_to, copied, last_seen))

    def _with_a_copy(self, one: Deleted) -> Deleted:
        """A file may still have a version from before the one that has no copy."""
        is_a_lost_file = (
            one.why_no_copy and not e.hides(one.change.before) and not lists.is_of_output(one.change)
        )
        if not (older := self._last_copied.get(one.path) if is_a_lost_file else None):
            return one
        return replace(one, change=older.change, copied=older.copied)

    @cached_property
    def _last_copied(self) -> dict[str, Deleted]:
        found: dict[str, Deleted] = {}
        for span in filter(self._has_any, self._history.spans()):
            for one in filter(is_parting, self._history.changes(span)):
                if one.before and one.before.kind == e.FILE and one.before.content != "unknown":
                    copy = Change(one.path, one.before, None, one.part)
                    found.setdefault(one.path, Deleted(copy, span, copied=span.before.time))
        return found

    @cached_property
    def _below(self) -> dict[str, list[Deleted]]:
        """By each path and the folders above it. Only for when every deletion has been seen."""
        found: dict[str, list[Deleted]] = {}
        for one in self._seen.values():
            for path in {one.path, *e.parents(one.path), *([] if isabs(one.path) else [""])}:
                found.setdefault(path, []).append(one)
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """Likewise."""
        found: dict[str, list[str]] = {}
        for path in self._seen:
            found.setdefault(path.rpartition("/")[2], []).append(path)
        return found

    def file_at(self, path: str) -> Deleted | None:
        """If there is none, every deletion has been seen."""
        while (found := self._seen.get(path)) is None or found.is_folder:
            if not (older := next(self._unseen, None)):
                return None
            self._seen[older.path] = older
        return found

    def meant_by(self, word: str, path: str) -> list[Deleted]:
        """`path` is the word as a path in the project."""
        if file := self.file_at(path):
            return [file]
        history, exists = self._history, self._exists(path)
        if found := _at(path, self._below.get(path, [])):
            return found
        called = names.named(word, self._by_name.get(word.rstrip("/").rpartition("/")[2], []))
        if len(called) == 1 and not exists:
            return _at(called[0], self._below[called[0]])
        if called or exists:
            raise NotDeleted(word, exists, called)
        every, paths = self._seen.values(), list(self._seen)
        matching = set(names.globbed(word, path, paths))
        if found := [one for one in every if one.path in matching and not (one.is_folder or one.moved_to)]:
            return found
        if history.damage:
            raise DamagedStore(history.damage)
        alike = [one for one in paths if word.casefold() in one.rpartition("/")[2].casefold()]
        raise NotDeleted(word, False, alike, are_guesses=True)


def _at(path: str, inside: Sequence[Deleted]) -> list[Deleted]:
    """A folder that is gone comes back as it last was, and one that is there gets all that it has lost."""
    top = next((one for one in inside if one.path == path), None)
    if not top:
        return [one for one in inside if not (one.is_folder or one.moved_to or one.why_no_copy)]
    last = top.author.id
    along = [one for one in inside if one.author.id == last]
    return along if len(along) > 1 else list(inside)


def with_their_folders(found: Sequence[Deleted], history: History, exists: Exists) -> list[Deleted]:
    """Oldest first, each once, and with the folders above them that went at the same time."""
    every = {one.path: one for one in found}
    above = {folder for one in found for folder in e.parents(one.path)}
    for span in {one.span.id: one.span for one in found}.values():
        for change in history.changes(span):
            if (
                change.path in above
                and is_a(FOLDER, change.before)
                and not (change.after or exists(change.path))
            ):
                every.setdefault(change.path, Deleted(change, span))
    return sorted(every.values(), key=lambda one: -history.age(one.span.after))
