"""Decides which turn an agent's event belongs to, from what its session did before.

A prompt that is typed during a turn joins it, as a subagent's does. A stop with no prompt is no turn.
A background subagent keeps its turn open until its report is handled; a background command does not.
"""

from __future__ import annotations

from ..basics import DAY
from ..basics.record import replace
from ..model.events import Prompt, Stop
from ..model.records import PRE, PROMPT, CallRecord, Gap, Session, Timing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..model.events import Event
    from ..model.records import Checkpoint

    Placed = tuple[Session, Checkpoint]

_MAX_IDLE, _MAX_SESSIONS, _MAX_AT_WORK = 8, 40, 400
_MAX_RUNNING, _MAX_SUBAGENTS = 50, 30


def place(event: Event, new: Checkpoint) -> Checkpoint:
    """`new` with its turn, and with its session brought up to date."""
    session = new.sessions.get(event.by.session, Session())
    session = replace(session, client=event.by.client, stepped=session.stepped and not event.by.no_call_hooks)
    if isinstance(event, Prompt):
        session, new = _prompt(event, session, new)
    elif isinstance(event, Stop):
        session, new = _end(event, session, new)
    else:
        session, new = _follow_call(*_call(event, replace(session, stepped=True), new))
    if event.by.subagent and new.turn:
        others = [one for one in session.subagents.items() if one[0] != event.by.subagent]
        session = replace(session, subagents=dict([*others[-_MAX_SUBAGENTS:], (event.by.subagent, new.turn)]))
    reached = (*event.by.other_trees, *(new.call.elsewhere if new.call else ()))
    session = replace(
        session, interrupted=False, other_trees=tuple(dict.fromkeys(session.other_trees + reached))
    )
    if event.by.transcript and not event.by.subagent:
        session = replace(session, transcript=event.by.transcript)
    heard = int(new.time) if session.waiting else 0
    sessions = {key: other for key, other in new.sessions.items() if key != event.by.session}
    sessions[event.by.session] = replace(session, agent=event.by.agent, last=event.fingerprint, heard=heard)
    holds = sorted(set(session.waiting.values()) - {new.turn})
    return replace(new, holds=tuple(holds), sessions=_bounded(sessions, new.time))


def own_sessions(now: Checkpoint, callers: Sequence[str]) -> list[str]:
    """The session that a command comes from, then those that the same agent had before a `/clear`.

    `callers` are session ids and clients, from the environment. An agent that was never prompted here did
    not run the command: the user did, at the agent's prompt.
    """
    known = [key for key in reversed(list(now.sessions)) if key in callers][:1]
    clients = [now.sessions[key].client for key in known] or callers
    earlier = [key for key, one in now.sessions.items() if one.client and one.client in clients]
    return list(dict.fromkeys([*known, *reversed(earlier)]))


def _start(event: Event, session: Session, new: Checkpoint, label: str, since: str = "") -> Placed:
    steps = True if event.by.steps is None and session.stepped else event.by.steps
    session = replace(session, turn=new.id, open=True, turn_id=event.by.turn_id, label=label, all_ended=False)
    session = replace(
        session,
        queued="",
        lost=False,
        began=round(new.time, 3),
        origin=event.by.origin,
        other_trees=(),
        running=(),
    )
    return session, replace(new, turn=new.id, label=label, since=since, within=event.by.within, steps=steps)


def _prompt(event: Prompt, session: Session, new: Checkpoint) -> Placed:
    waiting = dict(session.waiting)
    reported = waiting.pop(event.reports, "")
    session, new = replace(session, waiting=waiting), replace(new, timing=Timing(reports=event.reports))
    same_turn = bool(event.by.turn_id) and event.by.turn_id == session.turn_id
    if session.open and (same_turn or event.by.subagent or event.continues):
        repeated = event.fingerprint == session.opening  # the same hook, installed twice
        if event.label and not (event.by.subagent or event.reports or event.continues or repeated):
            session = replace(session, queued=event.label)
        was_last_report = reported not in ("", session.turn, *waiting.values())
        return session, replace(new, turn=session.turn, ends=(reported,) if was_last_report else ())
    if reported:
        return replace(session, turn=reported, open=True, turn_id=event.by.turn_id), replace(
            new, turn=reported
        )
    if event.by.subagent:
        return session, new
    return _start(event, replace(session, opening=event.fingerprint), new, event.label)


def _end(event: Stop, session: Session, new: Checkpoint) -> Placed:
    other_turn = event.by.turn_id and session.turn_id and event.by.turn_id != session.turn_id
    if session.open and (not other_turn or session.queued):
        new = replace(new, turn=session.turn)
        session = replace(session, queued="") if other_turn else session
    elif session.queued:
        session, new = _start(event, session, new, session.queued, since=session.ended)
    elif event.continues and session.turn and not session.lost:
        new = replace(new, turn=session.turn)
    elif session.lost:
        gap = Gap(PROMPT, event.by.agent, new.time, "its prompt hook failed")
        session, new = replace(session, lost=False), replace(new, gaps=new.gaps or (gap,))
    waiting = {task: turn for task in event.running if (turn := session.waiting.get(task, new.turn))}
    ends = {new.turn, *session.waiting.values()} - {"", *waiting.values()}
    if event.lists_tasks and not event.running:  # a later turn may set one of them to work again
        session = replace(session, subagents={})
    if new.turn:
        new = replace(new, timing=Timing(all_returned=event.all_returned and bool(session.running)))
        unreturned = [call.id for call in session.running if call.writes == "anywhere" and not call.denied]
        outliving = tuple(unreturned) if event.calls_outlive else ()
        # A stop after an error lists nothing, and what was running goes on.
        goes_on = event.background or (event.failed and not event.lists_tasks and session.background)
        background = goes_on or bool(outliving)
        session = replace(session, outliving=session.outliving if goes_on else outliving)
        had_some = session.background or session.all_ended
        session = replace(session, all_ended=had_some and event.lists_tasks and not background)
        session = replace(session, open=False, ended=new.id, began=0, running=(), background=background)
        new = replace(new, steps=False) if event.by.no_call_hooks else new
    return replace(session, waiting=waiting), replace(new, ends=tuple(sorted(ends)))


def _call(event: Event, session: Session, new: Checkpoint) -> Placed:
    if event.by.origin and event.by.origin != session.origin:
        return _start(event, session, new, event.by.label)
    if event.by.subagent in session.waiting:
        return session, replace(new, turn=session.waiting[event.by.subagent])
    if (turn := _starter_of(event, new)) and not (session.open and turn == session.turn):
        # No hook tells when it is done, so each of its calls may be the turn's last.
        return session, replace(new, turn=turn, ends=() if event.kind == PRE else (turn,))
    if session.open or (session.turn and (event.by.subagent or event.kind != PRE)):
        if event.by.turn_id and not event.by.subagent:
            session = replace(session, turn_id=event.by.turn_id)
        return session, replace(new, turn=session.turn)
    return _start(event, session, new, session.queued)  # a queued prompt, or one whose hook never ran


def _starter_of(event: Event, new: Checkpoint) -> str:
    """The turn that started this subagent. After a `/clear`, that is in an earlier session."""
    for key in own_sessions(new, [event.by.session, event.by.client]) if event.by.subagent else ():
        session = new.sessions[key]
        if turn := session.waiting.get(event.by.subagent) or session.subagents.get(event.by.subagent):
            return turn
    return ""


def _follow_call(session: Session, new: Checkpoint) -> Placed:
    """Only a call's first hook reads its command. The second gets what that found."""
    if not (call := new.call):
        return session, new
    others = tuple([one for one in session.running if one.id != call.id])
    if new.kind == PRE:
        found = CallRecord(call.id, writes=call.writes, background=call.background, elsewhere=call.elsewhere)
        running = (*others[-_MAX_RUNNING:], replace(found, denied=call.denied, erases=call.erases))
        return replace(session, running=running, background=session.background or call.background), new
    for began in [one for one in session.running if one.id == call.id]:
        background = began.background or (call.background and began.writes != "nothing")
        call = replace(call, writes=began.writes, background=background, elsewhere=began.elsewhere)
        call = replace(call, erases=began.erases)
    if call.background:
        session = replace(session, outliving=(*session.outliving[-_MAX_RUNNING:], call.id), background=True)
    return replace(session, running=others), replace(new, call=call)


def _bounded(sessions: dict[str, Session], now: float) -> dict[str, Session]:
    """Every commit carries these, so the ones with nothing pending are soon dropped."""
    idle = [
        key for key, one in sessions.items() if not (one.open or one.notices or one.untold or one.waiting)
    ]
    wanted = [key for key in sessions if key not in idle[:-_MAX_IDLE]]
    at_work = [key for key in wanted if sessions[key].open and now - sessions[key].began < DAY]
    kept = {*wanted[-_MAX_SESSIONS:], *at_work[-_MAX_AT_WORK:]}
    return {key: one for key, one in sessions.items() if key in kept}
