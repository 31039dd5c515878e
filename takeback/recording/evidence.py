"""Notes on a new checkpoint when its changes were made, where that says whose they are.

A file's change time tells only of its last writer, and only until the next, so it is read at once.
"""

from __future__ import annotations

import os
import time

from ..basics.record import replace
from ..model.entries import FOLDER, Paths, is_a, is_under
from ..model.records import POST, PRE, Session
from ..system import files
from . import formatters, transcripts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..model.entries import Change
    from ..model.records import CallRecord, Checkpoint

_DYING = 0.3  # seconds for which a command may still write after an interrupt
_TICK = 0.02  # seconds by which the clock of file times may lag


def with_evidence(
    tip: Checkpoint,
    new: Checkpoint,
    compare: Callable[[Checkpoint, Checkpoint], list[Change]],
    compare_git: Callable[[Checkpoint, Checkpoint], list[Change]],
    full: Callable[[str], str],
) -> Checkpoint:
    running = {key: session for key, session in tip.sessions.items() if session.open}
    new = _with_unreturned(new, running)
    stopped = _interrupts(running, new)
    recent = any(session.recent for session in tip.sessions.values())
    ended = new.call if new.kind == POST and new.call and new.call.writes != "nothing" else None
    if ended and ended.began > tip.time:
        new = replace(new, call=(ended := _as_started(ended, new.sessions[new.session])))
    began = ended.began if ended and ended.began > tip.time else 0.0
    changes = compare(tip, new) if stopped or recent or began or (ended and not ended.paths) else []
    changed = {change.path for change in changes}

    new = formatters.with_formatted(tip, new, changed.difference(ended.paths if ended else ()), full)
    changes += compare_git(tip, new) if stopped or began else []
    early = _changed_between(tip.time - _TICK, began, changes, full) if began else []
    later = {running[key].turn: _changed_after(at + _DYING, changes, full) for key, at in stopped.items()}

    written = (ended.paths or tuple(sorted(changed.difference(early)))) if ended else ()
    sessions = {}
    for key, session in new.sessions.items():
        before = tip.sessions.get(key, Session())
        session = formatters.with_recent(before, session, new, written if key == new.session else ())
        sessions[key] = (
            replace(session, interrupted=True) if key in stopped and key != new.session else session
        )
    unheard = [one for one in running.values() if not one.stepped and new.kind not in (PRE, POST)]
    only_read = tuple([one.turn for one in unheard if transcripts.has_only_read(one)])
    timing = replace(new.timing, interrupted=later, early=Paths(early), only_read=only_read)
    return replace(new, sessions=sessions, timing=timing)


def _as_started(call: CallRecord, session: Session) -> CallRecord:
    """A hook that was slow to start makes its call seem to have begun later than it did."""
    at = transcripts.started_at(session.transcript, call.id)
    return replace(call, began=min(call.began, at - _TICK)) if at else call


def _with_unreturned(new: Checkpoint, running: dict[str, Session]) -> Checkpoint:
    """What is known of the calls that have had only their first hook."""
    ending = new.call.id if new.call and new.kind == POST else ""
    for key, session in running.items():
        calls = [one.id for one in session.running if one.id != ending and one.writes != "nothing"]
        if not calls:
            continue
        new = replace(new, timing=replace(new.timing, looked=round(time.time(), 3)))
        for call in () if new.is_partial else calls:
            if transcripts.was_refused(session.transcript, call):
                new = _with_refused(new, key, call)
            elif new.timing.all_returned and key == new.session:
                has_run = transcripts.has_started(session.transcript, call)
                new = replace(new, timing=replace(new.timing, all_returned=not has_run))
    return new


def _with_refused(new: Checkpoint, key: str, call: str) -> Checkpoint:
    """A call that never ran is not waited for, and has left nothing running."""
    new = replace(new, timing=replace(new.timing, refused=(*new.timing.refused, call)))
    if not (session := new.sessions.get(key)):
        return new
    session = replace(session, running=tuple([one for one in session.running if one.id != call]))
    if call in session.outliving:
        outliving = tuple([one for one in session.outliving if one != call])
        session = replace(session, outliving=outliving, background=bool(outliving))
    return replace(new, sessions={**new.sessions, key: session})


def _interrupts(running: dict[str, Session], new: Checkpoint) -> dict[str, float]:
    """By session. One that is making a call has not been interrupted."""
    calling = new.session if new.kind in (PRE, POST) else None
    silent = {key: one for key, one in running.items() if key != calling and not new.is_partial}
    return {key: at for key, session in silent.items() if (at := transcripts.interrupted_at(session))}


def _changed_between(
    start: float, end: float, changes: list[Change], full: Callable[[str], str]
) -> list[str]:
    """A time from before `start` cannot be that of the change, so it proves nothing."""
    early = {one.path for one in changes if start <= _last_change(full(one.path), not one.after) < end}
    if any(is_a(FOLDER, one.before) and not one.after and one.path not in early for one in changes):
        # What lies in a moved folder keeps its times.
        arrived = {one.path for one in changes if is_a(FOLDER, one.after) and not one.before} - early
        early = {path for path in early if not is_under(path, arrived)}
    return sorted(early)


def _last_change(path: str, is_gone: bool) -> float:
    """At the latest, or 0. What is gone went no later than the last change to the folder above."""
    while is_gone and not os.path.lexists(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    try:
        info = os.lstat(path)
    except OSError:
        return 0.0
    at = max(info.st_mtime, info.st_ctime)
    return at if at % 1 else at + 2  # some disks round down that far


def _changed_after(moment: float, changes: list[Change], full: Callable[[str], str]) -> list[str]:
    """A deletion leaves only its folder's time, so it counts only if nothing else can have set that."""
    late = {one.path for one in changes if one.after and files.changed_at(full(one.path)) > moment}
    by_folder: dict[str, list[Change]] = {}
    for change in changes:
        if change.path in late or not change.after:
            by_folder.setdefault(os.path.dirname(full(change.path)), []).append(change)
    gone = [
        one.path
        for folder, (one, *more) in by_folder.items()
        if not more and not one.after and files.changed_at(folder) > moment
    ]
    inside = [one.path for one in changes if one.path.startswith(tuple([f"{path}/" for path in gone]))]
    early_folders = {os.path.dirname(one.path) for one in changes if one.after and one.path not in late}
    made_before = {one.path for one in changes if is_a(FOLDER, one.after) and one.path in early_folders}
    return sorted({*late, *gone, *inside} - made_before)
