"""Whose change it is, and how we know. Undo and `log` both ask here. docs/turns.md has the table."""

from typing import Literal

from ..basics.record import Record
from ..model.entries import FILE, RESCUE, SKIPPED, Change, is_under, sqlite_base
from .turns import Call, Span, Turn

Who = Turn | Call | None  # None is you
Evidence = Literal[
    "a restore ran", "a call named it", "a call ran", "a call had just run", "a turn ran", "nothing ran"
]


class Owner(Record):
    """Several turns or calls mean that any of them may have made the change."""

    evidence: Evidence
    turns: tuple[Turn, ...] = ()
    calls: tuple[Call, ...] = ()

    def includes(self, who: Who) -> bool:
        if who is None:
            return self.evidence == "nothing ran"
        return any(who is one for one in (*self.turns, *self.calls))


def owner_of(change: Change, span: Span) -> Owner:
    if span.restore:
        return Owner("a restore ran")
    running = [call for call in span.calls if _had_begun(call, change, span)]
    if _is_removal(change):
        running += [call for call in span.background if _means(call, change)]
    stopped = {key for key, later in span.after.interrupted.items() if change.path in later}
    if change.after is None:  # a folder's time is weaker evidence than the call's own words
        stopped -= {call.turn for call in running if change.part == RESCUE or _means(call, change)}
    evidence, calls = _writers(change, span, [call for call in running if call.turn not in stopped])
    calling = {call.turn for call in calls}
    at_work = [turn for turn in span.turns if turn.key not in stopped]
    turns = tuple(turn for turn in at_work if turn.key in calling or span.claims_all(turn))
    return Owner(evidence if turns else "nothing ran", turns, tuple(calls) if turns else ())


def _had_begun(call: Call, change: Change, span: Span) -> bool:
    """Its first hook comes before the wait for your permission."""
    if span.after is call.end:
        return call.ran and not (call.about.began and change.path in span.after.early)
    return call.ran and not 0 < span.after.looked < call.about.began


def _writers(change: Change, span: Span, running: list[Call]) -> tuple[Evidence, list[Call]]:
    anywhere = [call for call in running if call.about.writes == "anywhere" and _may_reach(call, change)]
    if naming := [call for call in running if _names(call, change)]:
        return "a call named it", naming + [call for call in anywhere if _means(call, change)]
    if anywhere:
        return "a call ran", anywhere
    if (earlier := span.trailing.get(change.path)) and (
        _names(earlier, change) or _may_reach(earlier, change)
    ):
        return "a call had just run", [earlier]
    return "a turn ran", []


def _may_reach(call: Call, change: Change) -> bool:
    before, after, about = change.before, change.after, call.about
    if before and before.kind == FILE and not (before.oid or before.why):  # it stands for a change in git
        return not (about.is_test_run and after)
    if about.is_complete and about.mentions:  # `forget` may have blanked them
        return _means(call, change)
    is_covered = after is not None and not (after.why or change.is_private)
    return not (about.is_test_run and is_covered) or _is_removal(change)


def _is_removal(change: Change) -> bool:
    before, after = change.before, change.after
    return before is not None and (after is None or after.kind not in (before.kind, SKIPPED))


def _means(call: Call, change: Change) -> bool:
    """The path, a folder above it, something in it, or the database that it is a part of."""
    path, meant = change.path, call.about.mentions
    if call.about.means_more or is_under(path, meant) or sqlite_base(path) in meant:
        return True
    return _names(call, change) or any(one.startswith(f"{path}/") for one in meant)


def _names(call: Call, change: Change) -> bool:
    """A call that names a file also makes or removes the folders above it."""
    comes_or_goes = change.before is None or change.after is None
    is_above = comes_or_goes and any(is_under(path, [change.path]) for path in call.about.paths)
    return is_above or change.path in call.about.paths
