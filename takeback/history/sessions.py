"""Decides which turn an agent's event belongs to, from what its session did before."""

from __future__ import annotations

from ..basics import DAY
from ..basics.record import Record, replace
from .records import END, PRE, PROMPT, CallRecord, Gap, Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from .records import Checkpoint, Kind

    Placed = tuple[Session, Checkpoint]

_MAX_IDLE, _MAX_SESSIONS, _MAX_AT_WORK = 8, 40, 400
_MAX_RUNNING, _MAX_SUBAGENTS = 50, 30


class Event(Record):
    """Why a checkpoint is taken, in terms that are the same for every agent."""

    kind: Kind
    agent: str = ""
    session: str = ""
    label: str = ""
    turn_id: str = ""  # the client's own id for the turn
    transcript: str = ""
    cwd: str = ""
    started_in: str = ""
    also_in: tuple[str, ...] = ()  # the further roots of a workspace
    within: str = ""
    steps: bool | None = None
    no_call_hooks: bool = False  # none is installed, whatever this session has had before
    rescue: bool = False  # its hooks were installed with rescue copies
    client: str = ""
    origin: str = ""  # as in `Session`
    peers: tuple[str, ...] = ()
    background: bool = False  # a shell command goes on after this stop
    lists_tasks: bool = False  # this stop says what goes on, so silence means nothing does
    calls_outlive: bool = False  # a command that has not returned goes on after this stop
    all_returned: bool = False  # as in `Checkpoint`
    subagent: str = ""
    continues: bool = False  # an empty prompt that carries on, or a stop after a hook sent the model back
    reports: str = ""  # the background task that this prompt reports on
    running: tuple[str, ...] = ()  # the subagents that go on after this stop
    tool: str = ""
    arguments: Mapping[str, object] = {}
    shell: str = "bash"  # what a shell tool's command is written for, unless the tool's name says
    own_folders: tuple[str, ...] = ()  # where the agent keeps its plans and memory
    call_id: str = ""
    failed: bool = False  # the call, or the request that ends the turn
    left_running: bool = False  # the client has sent this call to the background
    task: str = ""  # this and `began` are as in `CallRecord`
    began: float = 0.0
    call: CallRecord | None = None  # what is stored about a tool call
    fingerprint: str = ""


def place(event: Event, new: Checkpoint) -> Checkpoint:
    """`new` with its turn, and with its session brought up to date."""
    session = new.sessions.get(event.session, Session())
    session = replace(session, client=event.client, stepped=session.stepped and not event.no_call_hooks)
    if event.kind == PROMPT:
        session, new = _prompt(event, session, new)
    elif event.kind == END:
        session, new = _end(event, session, new)
    else:
        session, new = _follow_call(*_call(event, replace(session, stepped=True), new))
    if event.subagent and new.turn:
        others = [one for one in session.subagents.items() if one[0] != event.subagent]
        session = replace(session, subagents=dict([*others[-_MAX_SUBAGENTS:], (event.subagent, new.turn)]))
    reached = (*event.peers, *(new.call.elsewhere if new.call else ()))
    session = replace(session, interrupted=False, peers=tuple(dict.fromkeys(session.peers + reached)))
    if event.transcript and not event.subagent:
        session = replace(session, transcript=event.transcript)
    heard = int(new.time) if session.waiting else 0
    sessions = {key: other for key, other in new.sessions.items() if key != event.session}
    sessions[event.session] = replace(session, agent=event.agent, last=event.fingerprint, heard=heard)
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
    steps = True if event.steps is None and session.stepped else event.steps
    session = replace(session, turn=new.id, open=True, turn_id=event.turn_id, label=label, all_ended=False)
    session = replace(
        session, queued="", lost=False, began=round(new.time, 3), origin=event.origin, peers=(), running=()
    )
    return session, replace(new, turn=new.id, label=label, since=since, within=event.within, steps=steps)


def _prompt(event: Event, session: Session, new: Checkpoint) -> Placed:
    waiting = dict(session.waiting)
    reported = waiting.pop(event.reports, "")
    session, new = replace(session, waiting=waiting), replace(new, reports=event.reports)
    same_turn = bool(event.turn_id) and event.turn_id == session.turn_id
    if session.open and (same_turn or event.subagent or event.continues):
        repeated = event.fingerprint == session.opening  # the same hook, installed twice
        if event.label and not (event.subagent or event.reports or event.continues or repeated):
            session = replace(session, queued=event.label)
        was_last_report = reported not in ("", session.turn, *waiting.values())
        return session, replace(new, turn=session.turn, ends=(reported,) if was_last_report else ())
    if reported:
        return replace(session, turn=reported, open=True, turn_id=event.turn_id), replace(new, turn=reported)
    if event.subagent:
        return session, new
    return _start(event, replace(session, opening=event.fingerprint), new, event.label)


def _end(event: Event, session: Session, new: Checkpoint) -> Placed:
    other_turn = event.turn_id and session.turn_id and event.turn_id != session.turn_id
    if session.open and (not other_turn or session.queued):
        new = replace(new, turn=session.turn)
        session = replace(session, queued="") if other_turn else session
    elif session.queued:
        session, new = _start(event, session, new, session.queued, since=session.ended)
    elif event.continues and session.turn and not session.lost:
        new = replace(new, turn=session.turn)
    elif session.lost:
        gap = Gap(PROMPT, event.agent, new.time, "its prompt hook failed")
        session, new = replace(session, lost=False), replace(new, gaps=new.gaps or (gap,))
    waiting = {task: turn for task in event.running if (turn := session.waiting.get(task, new.turn))}
    ends = {new.turn, *session.waiting.values()} - {"", *waiting.values()}
    if event.lists_tasks and not event.running:  # a later turn may set one of them to work again
        session = replace(session, subagents={})
    if new.turn:
        new = replace(new, all_returned=event.all_returned and bool(session.running))
        unreturned = [call.id for call in session.running if call.writes == "anywhere" and not call.denied]
        outliving = tuple(unreturned) if event.calls_outlive else ()
        # A stop after an error lists nothing, and what was running goes on.
        goes_on = event.background or (event.failed and not event.lists_tasks and session.background)
        background = goes_on or bool(outliving)
        session = replace(session, outliving=session.outliving if goes_on else outliving)
        had_some = session.background or session.all_ended
        session = replace(session, all_ended=had_some and event.lists_tasks and not background)
        session = replace(session, open=False, ended=new.id, began=0, running=(), background=background)
        new = replace(new, steps=False) if event.no_call_hooks else new
    return replace(session, waiting=waiting), replace(new, ends=tuple(sorted(ends)))


def _call(event: Event, session: Session, new: Checkpoint) -> Placed:
    if event.origin and event.origin != session.origin:
        return _start(event, session, new, event.label)
    if event.subagent in session.waiting:
        return session, replace(new, turn=session.waiting[event.subagent])
    if (turn := _starter_of(event, new)) and not (session.open and turn == session.turn):
        # No hook tells when it is done, so each of its calls may be the turn's last.
        return session, replace(new, turn=turn, ends=() if event.kind == PRE else (turn,))
    if session.open or (session.turn and (event.subagent or event.kind != PRE)):
        if event.turn_id and not event.subagent:
            session = replace(session, turn_id=event.turn_id)
        return session, replace(new, turn=session.turn)
    return _start(event, session, new, session.queued)  # a queued prompt, or one whose hook never ran


def _starter_of(event: Event, new: Checkpoint) -> str:
    """The turn that started this subagent. After a `/clear`, that is in an earlier session."""
    for key in own_sessions(new, [event.session, event.client]) if event.subagent else ():
        session = new.sessions[key]
        if turn := session.waiting.get(event.subagent) or session.subagents.get(event.subagent):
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
    idle = [key for key, one in sessions.items() if not (one.open or one.notices or one.waiting)]
    wanted = [key for key in sessions if key not in idle[:-_MAX_IDLE]]
    at_work = [key for key in wanted if sessions[key].open and now - sessions[key].began < DAY]
    kept = {*wanted[-_MAX_SESSIONS:], *at_work[-_MAX_AT_WORK:]}
    return {key: one for key, one in sessions.items() if key in kept}
