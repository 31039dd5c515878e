"""What a restore leaves for the user to do."""

from collections.abc import Iterator, Sequence

from ...basics.record import replace
from ...history.changes import is_loss
from ...model import entries as e
from ...model import lists
from ...model.entries import SKIPPED, Change, Entry, same
from ...snapshot.present import Present
from ..notes import During, LeftAlone, Remark
from ..plan import Action


def about_actions(actions: Sequence[Action]) -> Iterator[Remark]:
    if locks := tuple(action.path for action in actions if lists.is_lock_file(action.path)):
        yield Remark("lock files", locks)
    if databases := tuple(
        one.path for one in actions if one.is_database and one.want and _is_missing(one.now)
    ):
        yield Remark("databases", databases)


def about_left(present: Present, left: Sequence[Change], during: During) -> list[LeftAlone]:
    """One note for all the paths that have the same story."""
    groups: dict[LeftAlone, list[str]] = {}
    whole = {one.path for one in left if not (one.before and one.after)}
    for change in [one for one in left if whole.isdisjoint(e.parents(one.path))]:
        is_routine = lists.is_cache(change.path) or lists.is_of_output(change)
        if not is_routine and (story := _story(present, change, during)):
            groups.setdefault(story, []).append(change.path)
    return [replace(story, paths=tuple(paths)) for story, paths in groups.items()]


def _story(present: Present, change: Change, during: During) -> LeftAlone | None:
    before, after, now = change.before, change.after, present.get(change.path)
    if before is None:
        if not after or not now or after.why in (e.STORE, e.WORKTREE):
            return None
        if after.why == e.SETTING and lists.looks_like_output(change.path):
            return None
        return LeftAlone((), "skipped" if after.why else "uncovered", "added", during, after.why)
    note = LeftAlone((), "private", "deleted" if after is None else "changed", during)
    if before.content != "unknown":
        if now and now.kind == SKIPPED:
            return LeftAlone(
                (), "skipped now", note.happened if before.private else "covered", during, now.why
            )
        return note
    moved_back = after is None and now and same(now, before) and now.identity == before.identity != ""
    rebuilt = e.hides(after) and (lists.looks_like_output(change.path) or change.path == ".git")
    if not is_loss(change) or moved_back or rebuilt or present.holds(change.path, before):
        return None
    return replace(note, because="no copy", why=before.cause or before.why)


def _is_missing(database: Entry | None) -> bool:
    return database is None or (database.private and not e.size_and_time(database)[0])
