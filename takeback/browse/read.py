"""Looking at the history: log, diff, show, a preview, and copying a checkpoint out."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from ..basics import words
from ..basics.errors import TakebackError, UsageError
from ..basics.record import Record, replace
from ..history.rows import Row, rows
from ..model import entries as e
from ..model import lists
from ..model.entries import Change
from ..model.gitchanges import beyond_staging
from ..model.records import BEFORE, REDO, SAVE, Checkpoint, Hunk, Request
from ..project import Project
from ..recording.locate import open_project
from ..recording.transaction import require_tip
from ..recording.working_copy import WorkingCopy
from ..restore.finding import Finder, Query
from ..restore.plan import Action, Outcome
from ..restore.together import as_one
from ..restore.which import choose
from ..snapshot import Policy, statcache
from ..snapshot.present import MAX_BYTES
from ..snapshot.trees import top_of
from ..store import markers
from ..store.writer import Preview

if TYPE_CHECKING:
    from ..restore.files.hunks import Hunks
    from .patch import FilePatch

_USUAL_ROWS = Query()


class Forked(Record):
    copied: list[str]
    left_out: list[str]
    failed: dict[str, str]


class Reader:
    """The history up to the moment when it is made. It takes no lock and writes nothing to the store."""

    def __init__(self, project: Project, listing: bool = False) -> None:
        """For a `listing` of a very large tree, the files are looked at only if they may hold a turn."""
        tip = require_tip(project)
        self._copy = copy = WorkingCopy(project, Preview(project.store), tip)
        now = copy.draft()
        in_a_turn = any(session.open or session.waiting for session in tip.sessions.values())
        pending = in_a_turn or tip.kind in (SAVE, BEFORE) or now.gaps or now.watched
        is_large = statcache.size(project.store) > statcache.LARGE
        if not listing or pending or not is_large or not os.path.isdir(project.root):
            now = copy.snapshot(now, Policy()).checkpoint
        self.history = copy.history(now)
        self.present = copy.present(now)
        self.find = Finder(self.history, self.present)
        self._last_hunks: Hunks | None = None

    def plan(self, request: Request, callers: Sequence[str] = ()) -> Outcome:
        lead, memo = self._plan_here(request, callers), self._copy.project.memo
        readers = [
            (other_tree, Reader(open_project(other_tree.root, memo))) for other_tree in lead.in_other_trees
        ]
        return as_one(lead, {one.root: reader._plan_here(one.request, callers) for one, reader in readers})

    def _plan_here(self, request: Request, callers: Sequence[str]) -> Outcome:
        from ..restore.planning import plan

        return plan(self._copy, self.history, request, callers)

    def log(self, count: int, query: Query = _USUAL_ROWS) -> list[Row]:
        return list(islice(self.find.rows(query), count))

    def rows_between(self, start: str = "", end: str = "") -> Iterator[Row]:
        """Newest first. Both ends are included, unless `start` is the state before a turn."""
        history = self.history
        newest = history.age(choose.resolve(history, end)) if end else 0
        oldest = history.age(choose.resolve(history, start) if start else history.checkpoints()[-1])
        if oldest < newest:
            raise UsageError(f"{start} is newer than {end}.", "Give the older id first.")
        for row in rows(history, steps=True):
            if history.age(row.end) > (oldest - 1 if start.endswith("^") else oldest):
                return
            if history.age(row.end) >= newest:
                yield row

    def changes(self, start: str, end: str = "now") -> list[Change]:
        return self._copy.compare(choose.resolve(self.history, start), choose.resolve(self.history, end))

    def printable(
        self, changes: Sequence[Change], paths: Sequence[str] = ()
    ) -> tuple[list[Change], list[str]]:
        """The changes to files whose bytes may be shown, and the paths that have to be left out."""
        shown, left_out, named = [], [], set(paths)
        for change in changes:
            sides = [side for side in (change.before, change.after) if side]
            is_secret = change.is_private and change.path not in named
            if is_secret or not all(self._can_be_read(change.path, side) for side in sides):
                is_routine = lists.is_cache(change.path) or (is_secret and lists.is_of_output(change))
                if not is_routine and any(side.kind != e.FOLDER for side in sides):
                    left_out.append(change.path)
            elif any(side.kind != e.FOLDER for side in sides):
                shown.append(change)
        return shown, left_out

    def _can_be_read(self, path: str, entry: e.Entry) -> bool:
        is_in_hand = entry.content == "stored" or entry.kind == e.FOLDER
        return is_in_hand or (entry.kind != e.SKIPPED and self.present.source_of(path, entry) is not None)

    @property
    def has_dropped_versions(self) -> bool:
        return markers.is_placed(self.present.project.store, markers.THINNED)

    def patches(self, change: Change, with_binary: bool = False, limit: int = MAX_BYTES) -> "list[FilePatch]":
        """A binary file's bytes take long to encode, and only programs need them."""
        from .patch import patches, too_large

        before, after = change.before, change.after
        if before and after and (before.kind, before.oid) == (after.kind, after.oid):
            return list(patches(change, b"", b"", with_binary))  # only its mode has changed
        old, new = (self._content(change, side, limit) for side in (before, after))
        if old is None or new is None:
            is_binary = any(map(self.present.is_binary, (before, after)))
            return [too_large(change, is_binary)]
        return list(patches(change, old, new, with_binary))

    def hunk_patches(self, change: Change, hunk: Hunk) -> "list[FilePatch]":
        """As if the change had made no other hunk."""
        from .patch import patches

        hunks, same_mode = self._hunks_of(change), Change(change.path, change.after, change.after)
        return list(patches(same_mode, hunks.without([hunk]), hunks.without([]), with_binary=False))

    def _content(self, change: Change, side: e.Entry | None, limit: int) -> bytes | None:
        if not side or side.kind == e.FOLDER:
            return b""
        return self.present.bytes_of(change.path, side, limit)

    def _watched_version(self, checkpoint: Checkpoint, path: str) -> e.Entry | None:
        """The one that the next change to it found."""
        spans = self.history.between(checkpoint, self.history.now)
        first = next((one for span in spans for one in self.history.changes(span) if one.path == path), None)
        return first.before if first and first.part == e.RESCUE else None

    def hunks(self, change: Change) -> list[Hunk]:
        """Those that have not been taken back yet. A request may name any of them."""
        return self._hunks_of(change).standing() if not change.is_private else []

    def _hunks_of(self, change: Change) -> "Hunks":
        from ..restore.files.hunks import Hunks

        if not self._last_hunks or self._last_hunks.change is not change:
            self._last_hunks = Hunks(change, self.present)
        return self._last_hunks

    def clashes(self, change: Change, hunk: Hunk) -> bool:
        return self._hunks_of(change).fates[hunk] == "clash"

    def show(self, given: str, path: str) -> Iterator[bytes]:
        checkpoint = choose.resolve(self.history, given)
        entry = None if os.path.isabs(path) else self.present.trees.get(checkpoint, path)
        if entry is None or entry.kind == e.SKIPPED:
            entry = self._watched_version(checkpoint, path) or entry
        if entry is None and (os.path.isabs(path) or checkpoint.rescue_only):
            raise TakebackError(
                f"There is no copy of {path} from {given}.", "Only what a call destroyed is kept there."
            )
        if entry is None:
            name = words.quoted(path)
            hint = f"`takeback log {name}` shows its history, and `takeback recover` lists deleted files."
            raise TakebackError(f"{path} did not exist at {given}.", hint)
        if entry.kind == e.SKIPPED:
            hint = "`takeback status` lists what is skipped."
            raise TakebackError(f"There is no copy of {path}: it was {words.WHY[entry.why]}.", hint)
        if entry.kind == e.FOLDER:
            hint = f"Name a file, or copy it all with `takeback fork {given} FOLDER`."
            raise TakebackError(f"{path or '.'} is a folder.", hint)
        if (source := self.present.source_of(path, entry)) is None:
            hint = "Old versions of ignored, large and outside files last 7 days, as far as there is room."
            raise TakebackError(f"There is no copy of {path} from {given}.", hint)
        for _ in self.present.objects.chunks(entry.oid) if entry.content == "stored" else ():
            pass  # damage must show before any byte is printed
        return source

    def fork(self, given: str, folder: str, dry_run: bool = False) -> Forked:
        """A checkpoint as a new folder."""
        from ..restore.apply.contents import Contents
        from ..restore.apply.drafts import Drafts
        from ..restore.apply.restorer import Restorer

        source = choose.resolve(self.history, given)
        if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
            hint = "Name a new or empty folder."
            raise TakebackError(f"{folder} already exists and is not an empty folder.", hint)
        if not source.inode:
            hint = f"The state before that is `{given}^`."
            raise TakebackError(f"The project's folder was gone at {given}.", hint)
        found = list(self.present.trees.below(top_of(source)))
        pool = self.present.pool
        wanted = [(path, one) for path, one in found if not (one.why and lists.looks_like_output(path))]
        actions = [Action(path, None, one) for path, one in wanted if one.kind != e.SKIPPED and pool.has(one)]
        top = [] if os.path.isdir(folder) else [Action("", None, top_of(source))]
        drafts, taken = Drafts(folder), {one.path for one in actions}
        actions = [one for one in actions if taken.issuperset(e.parents(one.path))]
        restorer = Restorer(folder, top + actions, Contents(pool, self.present.objects.chunks), drafts)
        if not dry_run:
            try:
                restorer.stage()
                restorer.apply()
            finally:
                drafts.discard()
        copied = [one.path for one in actions if not one.is_folder and one.path not in restorer.failed]
        left_out = e.outermost([path for path, _ in found if path not in taken and not lists.is_cache(path)])
        return Forked(copied, left_out, restorer.failed)


def offer_with_git(project: Project, request: Request) -> Outcome | None:
    """The same restore with git taken back too, if that is a question to put to a person."""
    asking = {"ask": ("undo", "to"), "": ("to",)}.get(project.settings.git, ())
    if request.verb not in asking or request.with_git or request.is_partial:
        return None
    try:
        offer = Reader(project).plan(replace(request, with_git="along"))
    except TakebackError:
        return None  # the restore itself will say what is wrong
    more = [one for one in beyond_staging(offer.plan.git.actions) if one.before or not one.is_whole]
    is_a_choice = more and offer.record.verb != REDO and not offer.resumed
    return offer if is_a_choice and not offer.decisions else None
