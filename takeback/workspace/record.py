"""Takes a checkpoint for an event. This is the hook's path, so it imports nothing heavy."""

from __future__ import annotations

from ..basics.errors import DamagedStore, TooBig
from ..basics.masking import mask
from ..basics.record import Record, replace
from ..history import sessions
from ..history.records import PROMPT, SAVE, Session
from ..parts import Policy
from ..project import make_home, store_for
from ..store import markers
from .transaction import Transaction, clean_up_if_due, sound_tip
from .working_copy import refuse_if_big

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..history.records import Checkpoint, Notice
    from ..history.sessions import Event
    from ..project import Project

LABEL_LENGTH = 300
_HOOK_PATIENCE = 50  # seconds; the agents give us 60


class Recorded(Record):
    checkpoint: Checkpoint  # for an event that arrived twice, the one that stands for it
    is_new: bool = True
    set_aside: str = ""  # where a damaged store was moved to
    notices: tuple[Notice, ...] = ()
    misread: tuple[str, ...] = ()  # git's files that could not be understood


def record(project: Project, event: Event, by_hook: bool) -> Recorded:
    label = mask(event.label.strip(), LABEL_LENGTH)
    if label and event.kind != SAVE and not project.settings.record_prompts:
        label = "(prompt not recorded)"
    event = replace(event, label=label)
    if not by_hook:
        make_home()
        project.follow_rename()
        with project.store.lock():
            return _record_anyhow(project, event, "")
    attempt = markers.Attempt(store_for(project.root), event.kind, event.agent, event.session)
    try:
        make_home()
        if not project.store.exists():
            refuse_if_big(project)
        project.follow_rename()
        with attempt, project.store.lock(patience=_HOOK_PATIENCE):
            return _record_anyhow(project, event, attempt.name)
    except Exception as error:
        if event.kind == PROMPT or not isinstance(error, TooBig):
            attempt.failed(error)
        raise


def _record_anyhow(project: Project, event: Event, marker: str) -> Recorded:
    """Damage must not end the protection: the store is set aside and a new one begins."""
    tip, set_aside = sound_tip(project.store)
    try:
        result = _record(Transaction(project, tip, marker), event)
    except DamagedStore:
        markers.place(project.store, markers.DAMAGED)
        tip, set_aside = sound_tip(project.store)
        result = _record(Transaction(project, tip, marker), event)
    return replace(result, set_aside=set_aside)


def _record(transaction: Transaction, event: Event) -> Recorded:
    copy = transaction.copy
    draft = replace(copy.draft(), kind=event.kind, agent=event.agent, session=event.session, call=event.call)
    earlier = draft.sessions.get(event.session, Session())
    draft = replace(draft, label=event.label) if event.kind == SAVE else sessions.place(event, draft)
    between_turns = (event.kind == SAVE and not earlier.open) or (event.kind == PROMPT and draft.starts_turn)
    snapshot = copy.snapshot(draft, Policy("adopt" if between_turns else "hold"))
    new = snapshot.checkpoint
    repeated = event.fingerprint and earlier.last == event.fingerprint
    if copy.tip and repeated and not (snapshot.changed or new.gaps):
        return Recorded(copy.tip, is_new=False)
    from_user = event.kind == PROMPT and not event.subagent and (event.label or new.starts_turn)
    notices = earlier.notices if from_user else ()
    if notices:
        told = replace(new.sessions[event.session], notices=())
        new = replace(new, sessions={**new.sessions, event.session: told})
    stored = transaction.commit(snapshot, new)
    clean_up_if_due(transaction.project, stored)
    misread = [path for capture in snapshot.captures for path in capture.misread]
    return Recorded(stored, notices=notices, misread=tuple(misread))
