"""Whose change it is, and how we know. Undo and `log` both ask here. docs/turns.md has the table."""

from typing import Literal

from ..basics.record import Record
from ..model.entries import FILE, RESCUE, Change, is_a, is_under, overlap, parents, sqlite_base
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
    stopped = {key for key, later in span.after.interrupted.items() if change.path in later}
    if stopped and change.after is None:  # a folder's time is weaker evidence than the call's own words
        names = [change.path.rpartition("/")[2], *parents(change.path)]
        named = [call for call in span.calls if any(name in call.about.label for name in names)]
        stopped -= {call.turn for call in (span.calls if change.part == RESCUE else named)}
    evidence, calls = _writers(change, span, [call for call in span.calls if call.turn not in stopped])
    calling = {call.turn for call in calls}
    at_work = [turn for turn in span.turns if turn.key not in stopped]
    turns = tuple(turn for turn in at_work if turn.key in calling or span.claims_all(turn))
    return Owner(evidence if turns else "nothing ran", turns, tuple(calls) if turns else ())


def _writers(change: Change, span: Span, running: list[Call]) -> tuple[Evidence, list[Call]]:
    anywhere = [call for call in running if call.about.writes == "anywhere" and _may_reach(call, change)]
    if naming := [call for call in running if _names(call, change)]:
        mentioning = [call for call in anywhere if change.path.rpartition("/")[2] in call.about.label]
        return "a call named it", naming + mentioning
    if anywhere:
        return "a call ran", anywhere
    if earlier := span.trailing.get(change.path):
        return "a call had just run", [earlier]
    return "a turn ran", []


def _may_reach(call: Call, change: Change) -> bool:
    """Your own programs write private files all the time, so a fully known command answers for less."""
    is_rewritten = is_a(FILE, change.before) and is_a(FILE, change.after)  # in doubt, the rest is the call's
    if not (change.is_private and is_rewritten and call.about.is_complete):
        return True
    return any(overlap(path, sqlite_base(change.path)) or path == change.path for path in call.about.mentions)


def _names(call: Call, change: Change) -> bool:
    """A call that names a file also makes or removes the folders above it."""
    comes_or_goes = change.before is None or change.after is None
    is_above = comes_or_goes and any(is_under(path, [change.path]) for path in call.about.paths)
    return is_above or change.path in call.about.paths
