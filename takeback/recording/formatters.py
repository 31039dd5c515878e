"""A formatter in the agent's own hooks rewrites what a call wrote, after that call or at the stop.

Such hooks run beside ours, so the change often shows only at the checkpoint that follows.
"""

from __future__ import annotations

from ..basics.record import replace
from ..model.records import END, PRE, Recent
from ..system import files
from . import transcripts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..model.records import Checkpoint, Session

FORMATTER = 2.0  # seconds that the hooks after a call are taken to last, unless a transcript shows more
_STARTING = 2.0  # seconds from the last words of the model to the start of our stop hook, at most
_MOST_PATHS, _MOST_CALLS = 200, 40


def with_formatted(
    tip: Checkpoint, new: Checkpoint, changed: set[str], full: Callable[[str], str]
) -> Checkpoint:
    """Notes which of the changed paths a formatter may have rewritten, and after which call."""
    trailing, ends = dict[str, str](), set(new.ends)
    for key, session in tip.sessions.items():
        is_calling = new.kind == PRE and new.session == key
        for call in session.recent:
            if not (paths := changed.intersection(call.paths)):
                continue
            returned = _end_of_hooks_after(call, session, is_calling) if session.open else 0.0
            stop_began, stop_ended = _stop_hooks(key, tip, new)
            for path in paths:
                at = files.changed_at(full(path))
                if 0 < at <= returned or stop_began < at <= stop_ended:
                    trailing[path] = call.end
                    ends |= set() if session.open else {session.turn}  # so it lasts until here
    return replace(new, timing=replace(new.timing, trailing=trailing), ends=tuple(sorted(ends)))


def _end_of_hooks_after(call: Recent, session: Session, is_calling: bool) -> float:
    returned = transcripts.returned_at(session.transcript, call.call_id)
    if is_calling and not returned and transcripts.has_started(session.transcript, call.call_id):
        return float("inf")  # just now: Claude Code begins the next call before it has written the result
    return max(call.time + FORMATTER, returned)


def _stop_hooks(key: str, tip: Checkpoint, new: Checkpoint) -> tuple[float, float]:
    """When they ran between these two checkpoints. Ours is one of them."""
    session = tip.sessions[key]
    if not session.open:
        return 0.0, transcripts.stop_ended_at(session, tip.time)
    if new.kind == END and new.session == key:
        replied = transcripts.replied_at(session.transcript)
        if replied >= new.time - _STARTING:  # older words were not followed by this stop
            return replied, float("inf")
    return 0.0, 0.0


def with_recent(before: Session, session: Session, new: Checkpoint, written: tuple[str, ...]) -> Session:
    """The last call to write each path is remembered until the checkpoint after the turn's stop."""
    earlier = session.recent if before.open and before.turn == session.turn else ()
    if not (written and new.call and session.open):
        return replace(session, recent=earlier)
    kept = [Recent(new.id, new.time, written[:_MOST_PATHS], new.call.id)]
    known = set(kept[0].paths)
    for call in reversed(earlier[-_MOST_CALLS:]):
        if paths := [path for path in call.paths if path not in known][: _MOST_PATHS - len(known)]:
            kept.append(replace(call, paths=tuple(paths)))
            known.update(paths)
    return replace(session, recent=tuple(reversed(kept)))
