"""What a change amounts to."""

from collections.abc import Iterable, Sequence

from ..model import entries as e
from ..model.entries import FILE, FILES, FOLDER, RESCUE, SKIPPED, Change, is_a, same
from .moved import under_first_names


def counts(change: Change) -> bool:
    """Whether this change is enough to make a turn worth undoing."""
    before, after = change.before, change.after
    if is_a(SKIPPED, before):
        return False
    if change.part == RESCUE and is_a(FILE, before):  # whatever has taken its name since
        return True
    if before and before.private:
        return after is None
    if after and (after.private or after.kind == SKIPPED):
        is_spoilt = before is not None and after.why in (e.TOO_LARGE, e.UNREADABLE, e.SPECIAL)
        return is_spoilt or after.why == e.THINNED
    # A folder that came or went with skipped content, like `.pytest_cache`, counts only by its files.
    only = None if before and after else before or after
    return not (only and only.kind == FOLDER and only.extra)


def is_loss(change: Change) -> bool:
    """Something with no copy was deleted or replaced, or a file too large to copy was cut down."""
    before, after = change.before, change.after
    if not before or before.kind != SKIPPED or before.why in (e.CLUTTER, e.SPECIAL) or before.cause == e.KEPT:
        return False
    cut_down = before.why == e.THINNED or (before.why == e.TOO_LARGE and not is_a(SKIPPED, after))
    replaced = e.hides(before) and e.hides(after) and not e.is_disposable(change.path)
    return (after is None or cut_down or replaced) and not e.is_cache(change.path)


def is_a_loss_that_matters(change: Change) -> bool:
    is_slow_to_remake = change.before is not None and change.before.why in (e.DEPENDENCY, e.THINNED)
    return is_loss(change) and (is_slow_to_remake or not e.is_disposable(change.path))


def is_overwritten(change: Change) -> bool:
    """An ignored or skipped file, which is worth something, has other content now."""
    before, after = change.before, change.after
    if not before or not after or e.changes_by_itself(change.path) or after.why in e.NEVER_WORK:
        return False
    if before.cause == e.KEPT:  # a replaced `.git`, which has a change of its own
        return False
    return before.kind == after.kind == SKIPPED or (before.private and (after.private or bool(after.cause)))


def has_move(changes: Sequence[Change]) -> bool:
    """Whether something with no copy got another name that is skipped too."""
    gone = [one.before for one in changes if is_a_loss_that_matters(one)]
    identities = {entry.identity for entry in gone if entry and entry.identity}
    return any(one.after and one.after.identity in identities for one in changes)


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
        elif earlier and change.part == RESCUE and _ends_uncopied(earlier[-1]):
            first = earlier.pop()  # the rescue copy is of a version in between, and the older one is wanted
            change = Change(change.path, first.before, change.after and first.after)
        if not same(change.before, change.after):
            earlier.append(change)
    return {path: stretch for path, stretch in found.items() if stretch}


def _ends_uncopied(change: Change) -> bool:
    return change.part == FILES and is_a(SKIPPED, change.after) and not is_a(SKIPPED, change.before)


def by_part(changes: Sequence[Change]) -> dict[str, list[Change]]:
    """Each path goes to one part. A rescue copy has the last word on a file that checkpoints also saw."""
    changes = under_first_names(changes)
    disputed = {change.path for change in changes if change.part == RESCUE}
    found: dict[str, list[Change]] = {}
    for change in changes:
        if change.path not in disputed:
            found.setdefault(change.part, []).append(change)
    for stretch in stretches(change for change in changes if change.path in disputed).values():
        copied = [change for change in stretch if change.part == RESCUE]
        found.setdefault(RESCUE if copied else FILES, []).extend(copied or stretch)
    return found


def net(changes: Iterable[Change]) -> list[Change]:
    return [change for _, stretch in sorted(stretches(changes).items()) for change in stretch]
