"""Decides which turn an agent's event belongs to, from what its session did before."""

from __future__ import annotations

from .checkpoint import END, PRE, PROMPT, Checkpoint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .checkpoint import Json

_MAX_IDLE, _MAX_SESSIONS = 8, 40


class Event:
    """Why a checkpoint is taken, in terms that are the same for every agent."""

    agent = ""
    session = ""
    label = ""
    turn_id = ""  # the client's own id for the turn
    transcript = ""
    cwd = ""
    started_in = ""
    also_in: list[str] = []  # the further roots of a workspace
    within = ""
    steps: bool | None = None
    subagent = ""
    continues = False  # an empty prompt that carries on, or a stop after a hook sent the model back to work
    reports = ""  # the background task that this prompt reports on
    running: list[str] = []  # the subagents that go on after this stop
    tool = ""
    arguments: Json = {}
    call_id = ""
    failed = False
    call: Json = {}  # what is stored about a tool call
    fingerprint = ""

    def __init__(self, kind: str, **fields: object) -> None:
        self.kind = kind
        vars(self).update(fields)


def place(event: Event, new: Checkpoint) -> None:
    """Give `new` its turn, and update `new.sessions`."""
    session = dict(new.sessions.get(event.session, {}))
    session["agent"] = event.agent
    session["waiting"] = dict(session.get("waiting", {}))  # background subagent -> its turn
    if event.transcript and not event.subagent:
        session["transcript"] = event.transcript
    if event.kind == PROMPT:
        _prompt(event, session, new)
    elif event.kind == END:
        _end(event, session, new)
    else:
        _call(event, session, new)
    new.holds = sorted(set(session["waiting"].values()) - {new.turn})
    session["last"] = event.fingerprint
    session["heard"] = bool(session["waiting"]) and int(new.time)
    others = {key: value for key, value in new.sessions.items() if key != event.session}
    new.sessions = _bounded(
        {**others, event.session: {key: value for key, value in session.items() if value}}
    )


def _start(event: Event, session: Json, new: Checkpoint, label: str, since: str = "") -> None:
    session.update(turn=new.id, open=True, turn_id=event.turn_id, label=label, queued="", lost=False)
    new.turn, new.label, new.since, new.within = new.id, label, since, event.within
    new.steps = True if event.steps is None and session.get("stepped") else event.steps


def _prompt(event: Event, session: Json, new: Checkpoint) -> None:
    running = session.get("open")
    same_turn = bool(event.turn_id) and event.turn_id == session.get("turn_id")
    reported = session["waiting"].pop(event.reports, None)
    if running and (same_turn or event.subagent or event.continues):
        new.turn = session["turn"]
        if reported and reported != new.turn and reported not in session["waiting"].values():
            new.ends = [reported]
        repeated = event.fingerprint == session.get("opening")  # the same hook, installed twice
        if event.label and not (event.subagent or event.reports or event.continues or repeated):
            session["queued"] = event.label
    elif reported:
        session.update(turn=reported, open=True, turn_id=event.turn_id)
        new.turn = reported
    elif not event.subagent:
        _start(event, session, new, event.label)
        session["opening"] = event.fingerprint


def _end(event: Event, session: Json, new: Checkpoint) -> None:
    other_turn = event.turn_id and session.get("turn_id") and event.turn_id != session["turn_id"]
    if session.get("open") and (not other_turn or session.get("queued")):
        new.turn = session["turn"]
        if other_turn:
            session["queued"] = ""
    elif session.get("queued"):
        _start(event, session, new, session["queued"], since=session.get("ended", ""))
    elif event.continues and session.get("turn") and not session.get("lost"):
        new.turn = session["turn"]
    elif session.pop("lost", False) and not new.gaps:
        new.gaps = [
            {"kind": PROMPT, "agent": event.agent, "time": new.time, "cause": "its prompt hook failed"}
        ]
    before = session["waiting"]
    session["waiting"] = {task: turn for task in event.running if (turn := before.get(task, new.turn))}
    new.ends = sorted({new.turn, *before.values()} - {"", *session["waiting"].values()})
    if new.turn:
        session.update(open=False, ended=new.id)


def _call(event: Event, session: Json, new: Checkpoint) -> None:
    session["stepped"] = True
    if event.subagent in session["waiting"]:
        new.turn = session["waiting"][event.subagent]
    elif session.get("open") or (session.get("turn") and (event.subagent or event.kind != PRE)):
        new.turn = session["turn"]
        if event.turn_id and not event.subagent:
            session["turn_id"] = event.turn_id
    else:  # a queued prompt's turn, or one whose prompt hook never ran
        _start(event, session, new, session.get("queued", ""))


def _bounded(sessions: dict[str, Json]) -> dict[str, Json]:
    """Every commit carries these, so the ones with nothing pending are soon dropped."""
    idle = [key for key, session in sessions.items() if not session.keys() & {"open", "notices", "waiting"}]
    kept = [item for item in sessions.items() if item[0] not in idle[:-_MAX_IDLE]]
    return dict(kept[-_MAX_SESSIONS:])


def update(new: Checkpoint, key: str, **fields: object) -> None:
    """Change one session without touching the checkpoint that it was copied from."""
    merged = {**new.sessions.get(key, {}), **fields}
    new.sessions = {**new.sessions, key: {name: value for name, value in merged.items() if value}}
