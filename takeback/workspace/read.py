"""Looking at the history: log, diff, show, and copying a checkpoint out. None of it writes to the store."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice

from ..basics import words
from ..basics.errors import TakebackError
from ..history import choose
from ..history import entries as e
from ..history.checkpoint import Checkpoint
from ..history.entries import Change
from ..history.plan import Action
from ..history.rows import Row, rows
from ..history.timeline import Timeline
from ..parts.files.restorer import Restorer
from .view import View


def log(
    view: View,
    count: int,
    everything: bool = False,
    steps: bool = False,
    path: str | None = None,
    search: str = "",
) -> list[Row]:
    def is_found(row: Row) -> bool:
        texts = (row.id, row.label, *row.files, *(step.label for step in row.steps))
        return not search or any(search.casefold() in text.casefold() for text in texts)

    def newest(timeline: Timeline) -> list[Row]:
        found = list(islice(filter(is_found, rows(timeline, everything, steps, path)), count))
        if len(found) < count and not timeline.complete:
            raise choose.NeedOlder
        return found

    return view.ask(newest)


def checkpoint(view: View, given: str) -> Checkpoint:
    return view.at(view.ask(lambda timeline: choose.position_of(timeline, given)))


def changes_between(view: View, start: str, end: str = "") -> list[Change]:
    return view.snapshots.changes(checkpoint(view, start), checkpoint(view, end) if end else view.now)


def printable(changes: Sequence[Change], named: Sequence[str] = ()) -> tuple[list[Change], list[str]]:
    """The changes to files whose bytes may be shown, and the paths that have to be left out."""
    shown, left_out = [], []
    for change in changes:
        sides = [side for side in (change.before, change.after) if side]
        if any(
            side.kind == e.SKIPPED or (side.private and not e.is_under(change.path, named)) for side in sides
        ):
            if not e.is_cache(change.path):
                left_out.append(change.path)
        elif any(side.kind != e.FOLDER for side in sides):
            shown.append(change)
    return shown, left_out


def show(view: View, given: str, path: str) -> Iterator[bytes]:
    entry = view.snapshots.get(checkpoint(view, given), path)
    if entry is None:
        raise TakebackError(
            f"{path} did not exist at {given}.", f"`takeback log {words.quoted(path)}` shows its history."
        )
    if entry.kind == e.SKIPPED:
        raise TakebackError(
            f"There is no copy of {path}: it was {words.WHY[entry.why]}.",
            "`takeback status` lists what is skipped.",
        )
    if entry.kind == e.FOLDER:
        raise TakebackError(
            f"{path or '.'} is a folder.", f"Name a file, or copy it all with `takeback fork {given} FOLDER`."
        )
    for _ in view.objects.chunks(entry.oid):  # damage must show before any byte is printed
        pass
    return view.objects.chunks(entry.oid)


def fork(
    view: View, given: str, folder: str, dry_run: bool = False
) -> tuple[list[Action], list[Change], dict[str, str]]:
    """A checkpoint as a new folder: what is written, what has no copy, and what failed."""
    source = checkpoint(view, given)
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise TakebackError(
            f"{folder} already exists and is not an empty folder.", "Name a new or empty folder."
        )
    if not source.inode:
        raise TakebackError(
            f"The project's folder was gone at {given}.", f"The state before that is `{given}^`."
        )
    found = list(view.snapshots.below(source.top()))
    actions = [Action(path, None, entry) for path, entry in found if entry.kind != e.SKIPPED]
    missing = [
        Change(path, entry, None) for path, entry in found if entry.kind == e.SKIPPED and not e.is_cache(path)
    ]
    restorer = Restorer(
        folder,
        actions if os.path.isdir(folder) else [Action("", None, source.top()), *actions],
        view.objects.chunks,
    )
    if not dry_run:
        try:
            restorer.stage()
            restorer.apply()
        finally:
            restorer.discard()
    return actions, missing, restorer.failed
