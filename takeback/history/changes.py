"""What a change amounts to."""

from collections.abc import Iterable, Sequence

from ..model import entries as e
from ..model import lists, losses
from ..model.entries import FILE, FOLDER, SKIPPED, Change, is_a, same
from .turns import Call


def counts(change: Change) -> bool:
    """Whether this change is worth taking back, whoever made it."""
    before, after = change.before, change.after
    if before and before.content == "unknown":
        return False
    if before and before.private:
        is_gone = after is None or after.kind not in (before.kind, SKIPPED)
        return is_gone and before.kind != FOLDER and not lists.is_output(change.path, before)
    if after and (after.private or after.kind == SKIPPED):
        is_spoilt = before is not None and after.why in (e.TOO_LARGE, e.UNREADABLE, e.SPECIAL)
        return is_spoilt or after.why == e.THINNED
    # A folder that came or went with skipped content, like `.pytest_cache`, counts only by its files.
    only = None if before and after else before or after
    return not (only and only.kind == FOLDER and only.extra)


def counts_for(calls: Sequence[Call], change: Change) -> bool:
    """For a turn with these calls. Your own programs write ignored files all day, so only a turn's count."""
    before, after, path = change.before, change.after, change.path
    if counts(change):
        return True
    if not change.is_private:
        return False
    if not before:
        return any(path in call.about.paths for call in calls)
    if not before.private or losses.destroys(change) or (after and after.kind == SKIPPED):
        return False
    if not lists.is_output(path, before):
        return bool(after or not before.extra)  # a folder counts by its files
    if any(e.is_under(path, call.means) for call in calls if not call.about.is_check):
        return not has_grown(change)
    is_suspect = any(not call.about.is_check for call in calls if call.about.writes == "anywhere")
    is_routine = lists.is_routine(change) or has_grown(change) or before.kind == FOLDER
    return not is_routine and (is_suspect or not (after or calls or lists.is_log(path)))


def has_grown(change: Change) -> bool:
    """As a log does that is added to."""
    before, after = change.before, change.after
    if not (before and after and before.kind == after.kind == FILE and before.identity == after.identity):
        return False
    return lists.is_log(change.path) and e.size_and_time(after)[0] > e.size_and_time(before)[0]


def is_loss(change: Change) -> bool:
    """Of something that matters, or of installed packages, which are slow to make again."""
    has_lost_packages = change.before is not None and change.before.why == e.DEPENDENCY and not change.after
    return has_lost_packages or losses.loss_in(change) is not None


def has_move(changes: Sequence[Change]) -> bool:
    """Whether something with no copy got another name that checkpoints leave out too."""
    moved = losses.moved_away(changes)
    return any(change.path in moved for change in changes if is_loss(change))


def without_folders(changes: list[Change]) -> list[Change]:
    """A folder is worth naming only when no file is."""
    return [change for change in changes if not is_a(FOLDER, change.before or change.after)] or changes


def stretches(changes: Iterable[Change]) -> dict[str, list[Change]]:
    """Each path's changes, oldest first. Those with nobody else's edit between them become one."""
    found: dict[str, list[Change]] = {}
    for change in changes:
        earlier = found.setdefault(change.path, [])
        if earlier and same(earlier[-1].after, change.before):
            first = earlier.pop()
            change = Change(change.path, first.before, change.after, first.part)
        if not same(change.before, change.after):
            earlier.append(change)
    return {path: stretch for path, stretch in found.items() if stretch}


def net(changes: Iterable[Change]) -> list[Change]:
    return [change for _, stretch in sorted(stretches(changes).items()) for change in stretch]


def is_covered(change: Change) -> bool:
    sides = [side for side in (change.before, change.after) if side]
    return not any(side.private or side.kind == SKIPPED for side in sides)
