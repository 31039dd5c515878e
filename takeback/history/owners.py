"""Whose change it is. Undo and `log` both ask here.

A change is a call's only if it happened while the call was active, and the call can have made it.
"""

from collections.abc import Collection

from ..basics.record import Record
from ..model import lists
from ..model.entries import FILE, RESCUE, SKIPPED, Change, is_under, sqlite_base
from .turns import Activity, Call, Span, Turn

Who = Turn | Call | None  # None is you


class Owner(Record):
    """Several turns or calls mean that any of them may have made the change."""

    turns: tuple[Turn, ...] = ()
    calls: tuple[Call, ...] = ()
    is_a_restore: bool = False

    def includes(self, who: Who) -> bool:
        if who is None:
            return not (self.turns or self.is_a_restore)
        return any(who is one for one in (*self.turns, *self.calls))


def owner_of(change: Change, span: Span) -> Owner:
    if span.restore:
        return Owner(is_a_restore=True)
    active = [one for one in span.activities if _was_active(one, change, span)]
    stopped = _interrupted_before(change, span, active)
    calls = _likeliest(change, [one for one in active if one.call.turn not in stopped])
    calling = {call.turn for call in calls}
    at_work = [turn for turn in span.turns if turn.key not in stopped]
    turns = tuple(turn for turn in at_work if turn.key in calling or span.claims_all(turn))
    return Owner(turns, tuple(calls)) if turns else Owner()


def _was_active(activity: Activity, change: Change, span: Span) -> bool:
    call = activity.call
    if activity.state == "just ended":
        return change.path in activity.paths
    if activity.state == "in the background":
        return _is_removal(change) and _means(call, change)
    # A call's first hook comes before the wait for your permission.
    if span.after is call.end:
        return call.ran and not (call.about.began and change.path in span.after.timing.early)
    return call.ran and not 0 < span.after.timing.looked < call.about.began


def _interrupted_before(change: Change, span: Span, active: list[Activity]) -> set[str]:
    """The keys of those turns."""
    stopped = {key for key, later in span.after.timing.interrupted.items() if change.path in later}
    if stopped and change.after is None:  # a folder's time is weaker evidence than the call's own words
        calls = [one.call for one in active if one.state != "just ended"]
        stopped -= {call.turn for call in calls if change.part == RESCUE or _means(call, change)}
    return stopped


def _likeliest(change: Change, active: list[Activity]) -> list[Call]:
    """Of the calls that can have made it, one that names it comes first, and one that had ended last."""
    able = [one for one in active if _names(one.call, change) or _can_reach(one.call, change)]
    running = [one.call for one in able if one.state != "just ended"]
    if any(_names(call, change) for call in running):
        return [call for call in running if _means(call, change)]
    return running or [one.call for one in able]


def _can_reach(call: Call, change: Change) -> bool:
    scope, before, after = call.about.scope, change.before, change.after
    if call.about.writes != "anywhere" or not scope:
        return call.about.writes == "anywhere"
    if before and before.kind == FILE and not (before.oid or before.why):  # it stands for a change in git
        return scope.in_git or (scope.uncovered and not after)
    is_uncovered = change.is_private or bool(after and after.why)
    if scope.uncovered and (is_uncovered or _is_removal(change)):
        return True
    return _is_among(change, scope.paths) or (scope.manifests and lists.is_a_package_managers(change.path))


def _is_removal(change: Change) -> bool:
    before, after = change.before, change.after
    return before is not None and (after is None or after.kind not in (before.kind, SKIPPED))


def _is_among(change: Change, paths: Collection[str]) -> bool:
    """The path, a folder above it, something in it, or the database that it is a part of."""
    path = change.path
    if is_under(path, paths) or sqlite_base(path) in paths:
        return True
    return any(one.startswith(f"{path}/") for one in paths)


def _means(call: Call, change: Change) -> bool:
    return call.about.means_more or _names(call, change) or _is_among(change, call.about.mentions)


def _names(call: Call, change: Change) -> bool:
    """An edit that names a file also makes or removes the folders above it."""
    comes_or_goes = change.before is None or change.after is None
    is_above = comes_or_goes and any(is_under(path, [change.path]) for path in call.about.paths)
    return is_above or change.path in call.about.paths
