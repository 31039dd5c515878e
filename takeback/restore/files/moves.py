"""Finds the files without stored content that were moved. A new path has the identity of one that went."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from os.path import basename

from ...history.changes import net
from ...model import entries as e
from ...model import lists
from ...model.entries import FILE, FOLDER, SKIPPED, Change, Entry, is_a, same
from ...snapshot.present import Present
from ...system import files
from ..notes import Moved
from ..plan import Reversal

LARGE_PIECE = 100_000  # enough to be what is left of a large file


class Moves:
    """What is unchanged is renamed back. What may be all that is left of something stays, and gets a note."""

    def __init__(self, reversal: Reversal, present: Present) -> None:
        self._reversal, self._present = reversal, present
        self._changes = {change.path: change for change in net([*reversal.changes, *reversal.beside])}
        self._selected = {change.path for change in reversal.changes}
        redone = reversal.moves.items()
        self.back = {old: new for old, new in redone if self._stat(new) and not self._stat(old)}
        self.staying: list[Moved] = []
        # New name -> old name, for what comes back from a copy. The new one then goes.
        self.arrivals: dict[str, str] = {}
        new = [(path, one.after) for path, one in self._changes.items() if one.after and not one.before]
        self._new_by_identity = {entry.identity: path for path, entry in new if entry.identity}
        self._respelt: set[str] = set()  # both names of a file that is the same to this disk
        key = present.project.disk().key
        twins = (
            {key(path): path for path, entry in new if entry.private} if present.project.disk().folds else {}
        )
        folders: dict[str, str] = {}
        for path, change in self._changes.items():
            old, is_settled = change.before, path in self.back or path in reversal.rebuilt
            if old and old.kind == FILE and not change.after and (twin := twins.get(key(path))):
                self._follow_twin(path, old, twin)
                continue
            if not old or not old.identity or old.kind == e.LINK or is_settled:
                continue
            if old.kind != FOLDER:
                self._follow(path, old)
            elif new_name := self._new_name_of(old, path):
                folders[new_name] = path
        self._untangle()
        self._follow_later_versions()
        for path in filter(self._is_new, self._changes) if folders else ():
            self._take_along(path, folders)
        self._find_covered_files_out_of_sight()
        self._guess_from_dropped()

    def as_it_was(self, old: str) -> Entry:
        """Of what is moved back."""
        return (self._changes[old].before if old in self._changes else None) or e.skipped("")

    def remaining(self) -> list[Change]:
        """The changes that are left to reverse, once the moved things are accounted for."""
        sources = set(self.back.values())
        settled = {*self.back, *self._respelt, *(one.source for one in self.staying if one.certain)}
        places = {path for one in self.staying for path in one.paths}
        stored = {change.before.oid for change in self._changes.values() if change.before} - {b""}
        found = []
        for change in self._reversal.changes:
            lineage = [change.path, *e.parents(change.path)] if sources or places else []
            arrives = not change.before and not (change.after and change.after.oid in stored)
            stays = arrives and not places.isdisjoint(lineage)
            goes_along = not (self.back.keys() if change.before else sources).isdisjoint(lineage)
            if change.path not in settled and change.path not in sources and not (goes_along or stays):
                found.append(change)
        overwritten = [self._changes[path] for path in sources & self._selected if path in self._changes]
        return found + [Change(one.path, one.before, None, one.part) for one in overwritten if one.before]

    def _stat(self, path: str) -> os.stat_result | None:
        try:
            return os.lstat(self._present.project.full(path)) if self._present.get(path) else None
        except OSError:
            return None

    @cached_property
    def _places(self) -> dict[object, list[str]]:
        """The paths that have come or changed since the start, by their inode and by their size and time."""
        later = [change for span in self._reversal.since() for change in span]
        found: dict[object, list[str]] = {}
        for path in dict.fromkeys(
            change.path for change in [*self._changes.values(), *later] if change.after
        ):
            if info := self._stat(path):
                found.setdefault(str(info.st_ino), []).append(path)
                if info.st_size and self._is_new(path):
                    found.setdefault((info.st_size, info.st_mtime_ns), []).append(path)
                    found.setdefault((info.st_size, basename(path)), []).append(path)
        return found

    def _is_new(self, path: str) -> bool:
        return path in self._changes and not self._changes[path].before

    def _new_name_of(self, entry: Entry, old: str) -> str:
        """As these changes left it, whatever it holds."""
        new = self._new_by_identity.get(entry.identity, "")
        return new if new and files.is_recognisable(entry.identity, [old, new]) else ""

    def _place_of(self, entry: Entry, old: str) -> str:
        """The other path that it has now, if a file is still as it was."""
        found = [one for one in self._places.get(_inode_of(entry), []) if self._is_at(entry, old, one)]
        return found[0] if found and old not in found else ""

    def _is_at(self, entry: Entry, old: str, path: str) -> bool:
        full = self._present.project.full(path)
        if e.hides(entry):
            now = files.identity(full)
            return files.same_identity(entry.identity, now) and files.is_recognisable(now, [old, path])
        info = self._stat(path)
        return info is not None and (info.st_size, info.st_mtime_ns) == e.size_and_time(entry)

    def _follow(self, old: str, entry: Entry) -> None:
        has_copy = entry.content != "unknown"
        if new := self._place_of(entry, old):
            if self._selected.isdisjoint([old, new]):
                return
            if new in self._changes and self._can_take(old, entry):
                self.back[old] = new
            elif not has_copy:
                self._leave(old, [new], certain=True)
            elif self._is_new(new):
                self.arrivals[new] = old
        elif not e.hides(entry) and (places := self._likely_places(entry, old, has_copy)):
            if has_copy:
                self.arrivals[places[0]] = old
            elif not lists.is_output(old, entry):
                self._leave(old, places, certain=False)

    def _follow_twin(self, old: str, entry: Entry, new: str) -> None:
        """Only the spelling differs, so it cannot be renamed back. If that is its folder's, it goes along."""
        after, has_copy = self._changes[new].after, entry.content != "unknown"
        is_untouched = (
            after is not None and entry.private and e.size_and_time(after) == e.size_and_time(entry)
        )
        if is_untouched and (basename(old) == basename(new) or not has_copy):
            self._respelt.update((old, new))
        elif has_copy:
            self.arrivals[new] = old

    def _likely_places(self, entry: Entry, old: str, has_copy: bool) -> list[str]:
        """It was written to as well, or moved across disks. Without a copy, a weaker sign is enough."""
        size, written = e.size_and_time(entry)
        found = [*filter(None, [self._new_name_of(entry, old)]), *self._places.get((size, written), [])]
        if not found and not has_copy:
            found = [*self._places.get(_inode_of(entry), []), *self._places.get((size, basename(old)), [])]
        return [path for path in dict.fromkeys(found) if self._is_new(path)]

    def _can_take(self, old: str, entry: Entry) -> bool:
        """Its old name is free, or holds a file that is to go anyway."""
        now = self._present.get(old)
        is_replaceable = now and now.kind not in (FOLDER, SKIPPED) and same(now, self._changes[old].after)
        is_replaceable = is_replaceable and self._present.may_set_aside(old)
        return entry.why != e.WORKTREE and (not now or bool(is_replaceable))  # git keeps a worktree's path

    def _untangle(self) -> None:
        """Where files have taken one another's names, each would have to go first."""
        for old in set(self.back.values()) & self.back.keys():
            new, entry = self.back.pop(old), self._changes[old].before
            if entry and entry.content == "unknown":
                self._leave(old, [new], certain=True)
            elif self._is_new(new):
                self.arrivals[new] = old

    def _follow_later_versions(self) -> None:
        """A file may have been replaced first, as `sed -i` does, and moved then."""
        for change in self._reversal.changes:
            first = self._changes[change.path].before if change.path in self._changes else None
            comes_back = (
                first and first.kind == FILE and first.content != "unknown" and change.path not in self.back
            )
            if comes_back and change.before and (new := self._new_name_of(change.before, change.path)):
                self.arrivals.setdefault(new, change.path)

    def _take_along(self, path: str, folders: dict[str, str]) -> None:
        """A new path may be a moved folder, or stand in one for something that comes back."""
        old = folders.get(path) or e.renamed(path, folders)
        before = self._changes[old].before if old in self._changes and old in self._selected else None
        if before and before.content != "unknown":
            self.arrivals.setdefault(path, old)

    def _find_covered_files_out_of_sight(self) -> None:
        """Checkpoints keep no identities, so these are known by their names and bytes."""
        gone: dict[str, list[Change]] = {}
        for one in self._changes.values():
            if one.before and one.before.kind == FILE and not one.is_private and not one.after:
                gone.setdefault(basename(one.path), []).append(one)
        for path, change in self._changes.items() if gone else ():
            namesakes = gone.get(basename(path), []) if change.is_private and not change.before else []
            for one in sorted(namesakes, key=lambda one: not path.endswith(one.path.partition("/")[2]))[:3]:
                if self._present.holds(path, one.before):
                    self.arrivals.setdefault(path, one.path)

    def _leave(self, source: str, paths: Sequence[str], certain: bool) -> None:
        if paths and not self._selected.isdisjoint([source, *paths]):
            self.staying.append(Moved(source, tuple(paths), self._reversal.during, certain))

    def _guess_from_dropped(self) -> None:
        """Once the size cap has taken its old version, a renamed and edited file cannot be recognised."""
        dropped = [one for one in self._changes.values() if one.before and one.before.why == e.THINNED]
        gone = [
            one.path for one in dropped if not one.after or self._present.size_on_disk(one.path) < LARGE_PIECE
        ]
        if gone:
            added = [(path, one.after) for path, one in self._changes.items() if one.after and not one.before]
            new = [path for path, one in added if is_a(FILE, one) or one.why == e.THINNED]
            self._leave(gone[0], self._large_together(new, gone), certain=False)

    def _large_together(self, paths: Sequence[str], sources: Sequence[str]) -> list[str]:
        """The pieces of a file may each be small, but their names are alike."""
        endings = {os.path.splitext(path)[1] for path in sources} - {""}
        sizes = Counter[str]()
        for path in paths:
            sizes.update(dict.fromkeys(_series_of(path, endings), self._present.size_on_disk(path)))
        return [path for path in paths if any(sizes[one] >= LARGE_PIECE for one in _series_of(path, endings))]


def _inode_of(entry: Entry) -> str:
    return entry.identity.partition(":")[0]


def _series_of(path: str, endings: Collection[str]) -> list[str]:
    """Patterns for the files of its series: `1.jsonl` and `2.jsonl`, `xaa` and `xab`, or `*.csv`."""
    ending = os.path.splitext(path)[1]
    by_ending = [f"*{ending}"] if ending in endings else []
    return [re.sub(r"\d+", "#", path), f"{path[:-2]}??", *by_ending]
