"""Takes a checkpoint for an event. This is the hook's path, so it imports nothing heavy."""

from __future__ import annotations

import os

from ..basics.errors import DamagedStore, TooBig
from ..basics.masking import mask
from ..basics.record import Record, replace
from ..history import sessions
from ..model.entries import is_under
from ..model.events import CallEvent, Event, Prompt, Save
from ..model.records import END, POST, PRE, PROMPT, SAVE, Session
from ..project import make_home, refusal, store_for
from ..project.settings import takeback_home
from ..snapshot import MentionedPath, Policy
from ..store import markers
from ..system import files
from .transaction import Transaction, clean_up_if_due, sound_tip
from .working_copy import refuse_if_big

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..guard.finding import Finding
    from ..model.records import CallRecord, Checkpoint, Destroyed, Notice
    from ..project import Project
    from ..store.overflow import Overflow
    from .working_copy import WorkingCopy

LABEL_LENGTH = 300


class Risk(Record):
    """What a call that is about to run may destroy."""

    mentioned: tuple[MentionedPath, ...] = ()
    beyond: tuple[Finding, ...] = ()
    may_ask: bool = False  # if a copy fails


NO_RISK = Risk()


class Recorded(Record):
    checkpoint: Checkpoint  # for an event that arrived twice, the one that stands for it
    is_new: bool = True
    set_aside: str = ""  # where a damaged store was moved to
    notices: tuple[Notice, ...] = ()
    destroyed: Destroyed | None = None
    unkept: tuple[str, ...] = ()  # what the call is about to remove, and has no copy
    misread: tuple[str, ...] = ()  # git's files that could not be understood
    other_trees_before: tuple[str, ...] = ()  # the other work trees of the turn that was open
    overflow: Overflow | None = None
    evicted: tuple[str, ...] = ()  # deleted files whose last copy has gone for want of room
    too_big: str = ""  # why it gets only rescue copies


def record(project: Project, event: Event, by_hook: bool = False, risk: Risk = NO_RISK) -> Recorded:
    if isinstance(event, Prompt | Save):
        label = mask(event.label.strip(), LABEL_LENGTH)
        is_unrecorded = label and event.kind == PROMPT and not project.settings.record_prompts
        event = replace(event, label="(prompt not recorded)" if is_unrecorded else label)
    if not by_hook:
        make_home()
        project.follow_rename()
        with project.store.lock():
            done = _record_anyhow(project, event, "", risk, bool(refusal(project.root)))
        if event.kind in (SAVE, PROMPT):
            from .rescuing import wait_for_copies

            wait_for_copies(project)
        return done
    attempt = markers.Attempt(store_for(project.root), event.kind, event.by.agent, event.by.session)
    try:
        make_home()
        rescue_only, too_big = _is_rescue_only(project, event)
        is_first = rescue_only and not project.store.exists()
        if is_first and not risk.mentioned:
            _hold_prompt(project, event)
            raise TooBig(too_big)
        project.follow_rename()
        # A restore may be suspended for hours. Once one hook has given up on it, the others hardly wait.
        with attempt, project.store.lock(patience=0.5 if markers.was_busy(project.store) else 120):
            if is_first:
                _record_held_prompt(project, event, attempt.name)
            return replace(_record_anyhow(project, event, attempt.name, risk, rescue_only), too_big=too_big)
    except Exception as error:
        if not isinstance(error, TooBig) or (event.kind == PROMPT and error.message):
            attempt.failed(error)
        raise


def _is_rescue_only(project: Project, event: Event) -> tuple[bool, str]:
    """And the message, if it is for its size. A folder that has shrunk is covered from the next prompt."""
    was = markers.is_placed(project.store, markers.RESCUE_ONLY)
    if project.store.exists() and not (was and event.kind == PROMPT):
        return was, ""
    if refusal(project.root):
        return True, ""
    try:
        refuse_if_big(project)
    except TooBig as error:
        return True, str(error)
    return False, ""


def _hold_prompt(project: Project, event: Event) -> None:
    """Such a folder gets a store only when there is something to rescue. That turn then needs its prompt."""
    if isinstance(event, Prompt) and event.by.rescue:
        files.save_cache(
            project.store.cache_path("prompt"), (event.by.session, event.label, event.by.turn_id)
        )


def _record_held_prompt(project: Project, call: Event, marker: str) -> None:
    session, label, turn_id = files.load_cache(project.store.cache_path("prompt")) or ("", "", "")
    for gap in markers.failed_hooks(project.store, marker):
        markers.clear(project.store, gap.marker)
    if session == call.by.session and not project.store.exists():
        prompt = Prompt(replace(call.by, turn_id=turn_id, subagent=""), label=label)
        _record_anyhow(project, prompt, marker, NO_RISK, True)


def _record_anyhow(project: Project, event: Event, marker: str, risk: Risk, rescue_only: bool) -> Recorded:
    """Damage must not end the protection: the store is set aside and a new one begins."""
    if rescue_only:
        markers.place(project.store, markers.RESCUE_ONLY)
    if os.path.isdir(project.store.rescue) and files.free_space_if_low(project.store.folder) is not None:
        from .expiry import relieve_the_disk

        relieve_the_disk(project)
    tip, set_aside = sound_tip(project.store)
    try:
        result = _record(Transaction(project, tip, marker), event, risk, rescue_only)
    except DamagedStore:
        markers.place(project.store, markers.DAMAGED)
        tip, set_aside = sound_tip(project.store)
        result = _record(Transaction(project, tip, marker), event, risk, rescue_only)
    return replace(result, set_aside=set_aside)


def _record(transaction: Transaction, event: Event, risk: Risk, rescue_only: bool) -> Recorded:
    copy = transaction.copy
    call = event.about if isinstance(event, CallEvent) else None
    draft = replace(copy.draft(), kind=event.kind, agent=event.by.agent, session=event.by.session, call=call)
    earlier = draft.sessions.get(event.by.session, Session())
    repeated = event.fingerprint and earlier.last == event.fingerprint and not draft.gaps
    if copy.tip and repeated and event.kind in (PRE, POST):
        return Recorded(copy.tip, is_new=False)
    draft = replace(draft, label=event.label) if isinstance(event, Save) else sessions.place(event, draft)
    draft = replace(draft, rescue_only=rescue_only)
    begins = draft.starts_turn and (event.kind == PROMPT or bool(event.by.origin))
    between_turns = begins or (event.kind == SAVE and not earlier.open)
    policy = Policy("adopt" if between_turns else "hold", only=_paths_to_look_at(draft, copy.tip))
    policy = replace(policy, mentioned=risk.mentioned, spared=event.by.own_folders)
    snapshot = copy.snapshot(draft, policy)
    new = snapshot.checkpoint
    if copy.tip and repeated and not snapshot.changed:
        return Recorded(copy.tip, is_new=False)
    from_user = isinstance(event, Prompt) and not event.by.subagent and (event.label or new.starts_turn)
    notices = earlier.notices if from_user else ()
    if notices:
        told = replace(new.sessions[event.by.session], notices=())
        new = replace(new, sessions={**new.sessions, event.by.session: told})
    missed: list[str] = []
    if not snapshot.is_plain:
        from . import rescuing

        missed = rescuing.Rescuing(copy, snapshot).run(risk.mentioned)
    unkept = _removed_among(missed, risk, transaction.project) if risk.may_ask else ()
    if new.call and event.kind == PRE and risk is not NO_RISK:
        call = _as_rescued(new.call, risk, missed, transaction.project)
        new = replace(new, call=replace(call, asked=call.asked or bool(unkept)))
    new, destroyed = _with_destroyed(
        copy, event, new, earlier.turn if earlier.running and new.starts_turn else ""
    )
    stored = transaction.commit(snapshot, new)
    if not snapshot.is_plain:
        rescuing.after_commit(copy, stored)
    clean_up_if_due(transaction.project, stored)
    misread = tuple([path for capture in snapshot.captures for path in capture.misread])
    other_trees = earlier.other_trees if earlier.open else ()
    done = Recorded(
        stored,
        notices=notices,
        destroyed=destroyed,
        unkept=unkept,
        misread=misread,
        other_trees_before=other_trees,
    )
    return _with_news(done, transaction.project) if from_user and stored.marker else done


def _removed_among(missed: list[str], risk: Risk, project: Project) -> tuple[str, ...]:
    named = [(project.name_of(one.full), one) for one in risk.mentioned] if missed else []
    return tuple(
        [path for path in missed if any(is_under(path, [top]) and one.removes(path) for top, one in named)]
    )


def _with_destroyed(
    copy: WorkingCopy, event: Event, new: Checkpoint, cut_short: str
) -> tuple[Checkpoint, Destroyed | None]:
    """And what there is to tell now. `cut_short` is the turn before, if it ended in the middle of a call."""
    session = new.sessions.get(event.by.session)
    if not (session and new.marker and copy.project.settings.notices):
        return new, None
    if event.kind == PROMPT and session.untold:
        return _with_untold(new, None), session.untold
    if new.call and new.call.writes != "anywhere":  # an edit is no secret to the model
        return new, None
    is_beside_another = event.kind == PRE and len(session.running) > 1
    is_late = event.kind == PROMPT and bool(cut_short)
    if not (
        event.kind == END
        or is_late
        or (not event.by.hears_late and (event.kind == POST or is_beside_another))
    ):
        return new, None
    from .destroyed import with_destroyed

    try:
        new, destroyed = with_destroyed(copy, new, cut_short if is_late else new.turn, event.by.hears_late)
    except Exception as error:  # such as damage in older history; a notice must not cost the checkpoint
        from ..project import hooklog

        hooklog.write(error, copy.project.root)
        return new, None
    return (_with_untold(new, destroyed), None) if event.by.hears_late and not is_late else (new, destroyed)


def _with_untold(new: Checkpoint, untold: Destroyed | None) -> Checkpoint:
    session = replace(new.sessions[new.session], untold=untold)
    return replace(new, sessions={**new.sessions, new.session: session})


def _with_news(done: Recorded, project: Project) -> Recorded:
    """What clean-up has had to drop since the last prompt."""
    if markers.is_placed(project.store, markers.UNTOLD):
        from ..store.overflow import take_untold

        done = replace(done, overflow=take_untold(project.store))
    if markers.is_placed(project.store, markers.EVICTED):
        from .expiry import take_evicted

        done = replace(done, evicted=take_evicted(project.store))
    return done


def _paths_to_look_at(draft: Checkpoint, tip: Checkpoint | None) -> tuple[str, ...] | None:
    """None for all. Only a call that may write anywhere pays for a scan."""
    call, last = draft.call, tip.call if tip and tip.kind == PRE and tip.session == draft.session else None
    if draft.kind == PRE and last and last.writes == "anywhere":
        return None  # that call may have been refused. Then no second hook comes, and this scan ends it.
    if (
        draft.kind not in (PRE, POST)
        or draft.starts_turn
        or draft.gaps
        or (call and call.writes == "anywhere")
    ):
        return None
    return tuple([path for path in call.paths if not os.path.isabs(path)]) if call else ()


def _as_rescued(call: CallRecord, risk: Risk, missed: list[str], project: Project) -> CallRecord:
    """What a call does to a path that is looked at will come back, or be named as lost."""
    known = [
        one.full for one in risk.mentioned if one.is_known and not files.contains(takeback_home(), one.full)
    ]
    secured = {full for full in known if call.writes == "its paths" or os.path.lexists(full)}
    secured -= {full for full in secured for path in missed if files.contains(full, project.full(path))}
    left = [one for one in risk.beyond if one.path not in secured or one.in_git]
    left.sort(key=lambda one: one.in_git)
    call = replace(call, rescued=call.reach == "beyond" and not left, missed=tuple(missed[:8]))
    return replace(call, reason=left[0].reason[:300], only_in_git=left[0].in_git) if left else call
