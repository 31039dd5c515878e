"""Finds things with no copy that were moved, not deleted. Removing the new name would leave neither."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

from ..history.changes import net
from ..history.notes import Moved
from ..history.plan import Reversal
from ..model import entries as e
from ..model.entries import FILE, SKIPPED, Change, Entry, is_a
from ..snapshot.scan import mark_of
from ..snapshot.trees import top_of
from ..system import files
from .inside import Inside, not_rescued
from .present import Present

_MOST_FOLDERS = 10_000
_MOST_HIDING_PLACES = 50  # for one name, so that many new folders times many lost files stays quick
LARGE_PIECE = 100_000  # enough to be what is left of a large file


class Moves:
    """What is certain and unchanged goes back. The rest stays where it is, and gets a note."""

    def __init__(self, reversal: Reversal, present: Present) -> None:
        self._reversal, self._present = reversal, present
        self._changes = net([*reversal.changes, *reversal.beside])
        self._added = {one.path: one.after for one in self._changes if one.after and not one.before}
        self._inside = Inside(reversal)
        self._selected = {change.path for change in reversal.changes}
        redone = reversal.moves.items()
        self.back = {old: new for old, new in redone if self._stat(new) and not self._stat(old)}
        self.staying: list[Moved] = []
        self.with_other_changes: list[str] = []  # of those that go back: more has changed than was rescued
        uncopied = {one.path: old for one in self._changes if (old := one.before) and old.kind == SKIPPED}
        for path, entry in uncopied.items():
            is_settled = path in self.back or path in reversal.rebuilt
            if not is_settled and not self._is_at(entry, path, path):
                self._follow(path, entry)
        self._guess_from_age()
        self._guess_from_dropped()

    def remaining(self) -> list[Change]:
        """The changes that are left to reverse, once the moved things are accounted for."""
        settled = {*self.back, *self.back.values()}
        sources = {one.source for one in self.staying if one.certain}
        places = {path for one in self.staying for path in one.paths}
        stored = {change.before.oid for change in self._changes if change.before} - {b""}
        found = []
        for change in self._reversal.changes:
            lineage = [change.path, *e.parents(change.path)] if settled or places else []
            arrives = not change.before and not (change.after and change.after.oid in stored)
            stays = change.path in sources or (arrives and not places.isdisjoint(lineage))
            if settled.isdisjoint(lineage) and not stays:
                found.append(change)
        return found

    def _stat(self, path: str) -> os.stat_result | None:
        try:
            return os.lstat(self._present.project.full(path))
        except OSError:
            return None

    def _is_old(self, path: str) -> bool:
        info = self._stat(path)
        return info is not None and info.st_mtime < self._reversal.start.time

    def _is_at(self, entry: Entry, old: str, path: str) -> bool:
        now = files.identity(self._present.project.full(path))
        if not (entry.identity and files.same_identity(entry.identity, now)):
            return False
        return all(files.is_recognisable(one, [old, path]) for one in (entry.identity, now))

    def _leave(self, source: str, paths: Sequence[str], certain: bool, is_written: bool = False) -> None:
        if paths and not self._selected.isdisjoint([source, *paths]):
            self.staying.append(Moved(source, tuple(paths), self._reversal.during, certain, is_written))

    @cached_property
    def _places(self) -> dict[str, list[str]]:
        """The paths that have come or changed since the start, by their inode and by their mark."""
        later = [change for span in self._reversal.since() for change in span]
        found: dict[str, list[str]] = {}
        for path in dict.fromkeys(change.path for change in self._changes + later if change.after):
            if info := self._stat(path):
                found.setdefault(str(info.st_ino), []).append(path)
                if info.st_size and path in self._added:
                    found.setdefault(mark_of(info), []).append(path)
        return found

    def _follow(self, old: str, entry: Entry) -> None:
        hidden = [] if e.is_cache(old) else self._hiding_places(old)
        found = self._places.get(entry.identity.partition(":")[0], []) + hidden
        if new := next((path for path in found if self._is_at(entry, old, path)), ""):
            is_inside_another = not set(self.back.values()).isdisjoint(e.parents(new))
            moved_on = new not in self._added and new not in hidden
            rescued = self._rescued_in(entry, old, new)
            is_written = self._is_written(entry, new) and not rescued
            if moved_on or is_inside_another or is_written or not self._can_go_back(old, entry):
                self._leave(old, [new], certain=True, is_written=is_written)
            elif not self._selected.isdisjoint([old, new]):
                self.back[old] = new
                others = not_rescued(self._present.project.full(new), rescued) if rescued else ()
                if not all(self._is_old(f"{new}/{path}") for path in others):
                    self.with_other_changes.append(old)
        elif entry.why == e.GIT:
            repositories = [path for path, one in self._added.items() if one.why == e.GIT]
            self._leave(old, [] if entry.identity else repositories, certain=False)  # format 1 has none
        elif not e.hides(entry):  # a copy keeps the size and may keep the time
            self._leave(old, self._places.get(entry.mark, []), certain=False)

    @cached_property
    def _newly_hidden(self) -> dict[str, list[str]]:
        """The new folders that no checkpoint looks into, by each name that they hold."""
        found: dict[str, list[str]] = {}
        for path, entry in self._added.items():
            if e.hides(entry) and not e.is_cache(path):
                with suppress(OSError):
                    for name in os.listdir(self._present.project.full(path)):
                        found.setdefault(name, []).append(path)
        return found

    def _hiding_places(self, old: str) -> list[str]:
        """It, or a folder above it, may have gone into one of those, or have become one."""
        names, found = old.split("/"), list[str]()
        for start, name in enumerate(names):
            folders = self._newly_hidden.get(name, [])[:_MOST_HIDING_PLACES]
            found += ["/".join([folder, *names[start:]]) for folder in folders]
        return found

    def _can_go_back(self, old: str, entry: Entry) -> bool:
        return not self._stat(old) and entry.why != e.WORKTREE  # git keeps a worktree's path

    def _is_written(self, entry: Entry, new: str) -> bool:
        if entry.why in (e.GIT, e.WORKTREE):  # git writes in these all the time
            return False
        inside = [path for path, _ in self._present.trees.below(self._present.get(new), new)]
        return not all(map(self._is_old, [new, *inside]))

    def _rescued_in(self, entry: Entry, old: str, new: str) -> set[str]:
        """Writes that are known and can be taken back are no reason for an ignored folder to stay."""
        is_meant = e.hides(self._present.get(new)) and self._reversal.is_asked_for([old, new])
        return self._inside.rescued(entry.identity, old) if is_meant else set()

    def _guess_from_age(self) -> None:
        """Files that are older than the turn may have come out of an ignored folder."""
        known = {*self.back.values(), *(path for one in self.staying for path in one.paths)}
        new = {path: one.oid for path, one in self._added.items() if one.kind == FILE and not one.private}
        new = {path: oid for path, oid in new.items() if known.isdisjoint([path, *e.parents(path)])}
        renamed = self._renamed_since(new) if any(e.hides(one.before) for one in self._changes) else set()
        stored = {change.before.oid for change in self._changes if change.before}
        stored.update(self._reversal.contents_back)
        old = [
            path for path, oid in new.items() if oid not in stored and (oid in renamed or self._is_old(path))
        ]
        if not old:
            return
        then = list(self._present.trees.below(top_of(self._reversal.start)))
        stored = {entry.oid for _, entry in then}
        now_at = {one.source: one.paths[0] for one in self.staying if one.certain} | self.back
        for path, entry in sorted(then, key=lambda one: one[0] in now_at):  # a moved one is the last guess
            is_precious = e.hides(entry) and entry.why in (e.IGNORED, e.SETTING) and not e.is_disposable(path)
            if is_precious and self._has_lost_names(now_at.get(path, path)):
                self._leave(path, [one for one in old if new[one] not in stored], certain=False)
                return

    def _guess_from_dropped(self) -> None:
        """Once the size cap has taken its old version, a renamed and edited file cannot be recognised."""
        dropped = [one for one in self._changes if one.before and one.before.why == e.THINNED]
        gone = [
            one.path for one in dropped if not one.after or self._present.size_on_disk(one.path) < LARGE_PIECE
        ]
        if gone:
            new = [path for path, one in self._added.items() if one.kind == FILE or one.why == e.THINNED]
            self._leave(gone[0], self._large_together(new, gone), certain=False)

    def _large_together(self, paths: Sequence[str], sources: Sequence[str]) -> list[str]:
        """The pieces of a file may each be small, but their names are alike."""
        endings = {os.path.splitext(path)[1] for path in sources} - {""}
        sizes = Counter[str]()
        for path in paths:
            sizes.update(dict.fromkeys(_series_of(path, endings), self._present.size_on_disk(path)))
        return [path for path in paths if any(sizes[one] >= LARGE_PIECE for one in _series_of(path, endings))]

    def _renamed_since(self, blobs: dict[str, bytes]) -> set[bytes]:
        """A restore that reverses a rename writes new files, so their age says nothing."""
        later = [change for span in self._reversal.since() for change in span]
        arrivals = [
            one for one in later if not one.before and is_a(FILE, one.after) and one.path not in blobs
        ]
        return {one.after.oid for one in arrivals if one.after}

    def _has_lost_names(self, folder: str) -> bool:
        """It may have, if it is gone or a folder in it was written to."""
        walk = islice(os.walk(self._present.project.full(folder)), _MOST_FOLDERS)
        times = [os.lstat(below).st_mtime for below, _, _ in walk]
        return not times or max(times) >= self._reversal.start.time


def _series_of(path: str, endings: Collection[str]) -> list[str]:
    """Patterns for the files of its series: `1.jsonl` and `2.jsonl`, `xaa` and `xab`, or `*.csv`."""
    ending = os.path.splitext(path)[1]
    by_ending = [f"*{ending}"] if ending in endings else []
    return [re.sub(r"\d+", "#", path), f"{path[:-2]}??", *by_ending]
