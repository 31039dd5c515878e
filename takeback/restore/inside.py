"""What rescue has seen change inside an ignored folder, where no checkpoint looks."""

import os
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice

from ..history.plan import Reversal
from ..model.entries import hides, parents

_MOST_NAMES = 50_000


class Inside:
    def __init__(self, reversal: Reversal) -> None:
        self._reversal = reversal

    def rescued(self, identity: str, first_name: str) -> set[str]:
        """Paths within that folder, whichever name it had when they changed."""
        names = {first_name, *self._later_names.get(identity, ())}
        return {path for name in names for path in self._by_folder.get(name, ())}

    @cached_property
    def _by_folder(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for path in {change.path for span in self._reversal.rescued_since() for change in span}:
            for folder in parents(path):
                found.setdefault(folder, set()).add(path[len(folder) + 1 :])
        return found

    @cached_property
    def _later_names(self) -> dict[str, set[str]]:
        """By the folder's identity."""
        found: dict[str, set[str]] = {}
        for change in (one for span in self._reversal.since() for one in span):
            if change.after and hides(change.after):
                found.setdefault(change.after.identity, set()).add(change.path)
        return found


def not_rescued(full: str, rescued: Collection[str]) -> Iterator[str]:
    """The other paths within that folder, among its first names."""
    known = {one for path in rescued for one in (path, *parents(path))}
    every = (os.path.join(at, name) for at, folders, files in os.walk(full) for name in folders + files)
    for inner in islice(every, _MOST_NAMES):
        path = inner[len(full) + 1 :].replace(os.sep, "/")
        if path not in known:
            yield path
