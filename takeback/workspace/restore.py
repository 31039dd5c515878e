"""Carries out an undo, redo or `to`: capture, plan, apply. A preview stops after the plan."""

import errno
import os
from collections.abc import Sequence
from contextlib import ExitStack

from ..basics.errors import DamagedStore, PartlyDone, StoreIsReadOnly, cause_of
from ..basics.record import replace
from ..history.entries import SKIPPED
from ..history.notes import Trouble
from ..history.plan import Outcome
from ..history.records import BEFORE, REDO, RESTORE, TO, Checkpoint, Notice, Request, RestoreRecord, Session
from ..parts import Policy
from ..project import Project
from ..store import markers
from .planning import Planning
from .read import require_tip
from .transaction import Transaction
from .working_copy import Snapshot


def restore(project: Project, request: Request, callers: Sequence[str], force: bool, shown: str) -> Outcome:
    if not project.store.exists():
        require_tip(project)
    _require_writable(project)
    with project.store.lock():
        try:
            transaction = Transaction(project, require_tip(project), keep_free_space=False)
            copy = transaction.copy
            snapshot = copy.snapshot(copy.draft(), Policy())
            planning = Planning(copy, copy.history(snapshot.checkpoint), request, callers)
            outcome = planning.run()
            agreed = shown == outcome.fingerprint if shown else force or not outcome.decisions
            return _apply(transaction, snapshot, outcome, planning.caller, force) if agreed else outcome
        except DamagedStore as error:
            markers.place(project.store, markers.DAMAGED)
            error.hint = (
                "Your files were not touched. `takeback PATH` and `takeback show` may reach other files. "
                "At the next prompt or `takeback save`, this store is set aside and a new one starts."
            )
            raise


def _require_writable(project: Project) -> None:
    """In an agent's sandbox it is not, and that must show before any file is touched."""
    store = project.store
    try:
        if any(os.path.exists(one) and not os.access(one, os.W_OK) for one in (store.folder, store.objects)):
            raise OSError(errno.EROFS, "read-only")
        project.follow_rename()
        os.close(os.open(project.store.lock().path, os.O_RDWR | os.O_CREAT, 0o600))
    except OSError as error:
        if error.errno not in (errno.EROFS, errno.EACCES, errno.EPERM):
            raise
        message = f"takeback cannot write to its store, {store.folder}, so nothing was changed."
        raise StoreIsReadOnly(message) from None


def _apply(
    transaction: Transaction, snapshot: Snapshot, outcome: Outcome, caller: str, force: bool
) -> Outcome:
    transaction.objects.flush()
    actions, parts = outcome.plan.actions, transaction.copy.parts
    work = [part.apply([action for action in actions if action.part == part.name]) for part in parts]
    with ExitStack() as clean_up:
        for one in work:
            clean_up.callback(one.discard)
            one.stage()
        # From here on, a kill may leave an ignore rule removed.
        withheld = tuple(sorted({*snapshot.checkpoint.withheld, *outcome.plan.withheld}))
        intent = replace(snapshot.checkpoint, kind=BEFORE, session=caller, restore=outcome.record)
        before = transaction.commit(snapshot, replace(intent, withheld=withheld))
        try:
            for one in work:
                one.apply()
        except Exception as error:
            raise PartlyDone(cause_of(error)) from error
    failed = {path: why for one in work for path, why in one.failed.items()}
    finished = not failed or (outcome.resumed and force)  # forcing it again gives up on what stays blocked
    # Whatever stood for the present is stored now, under an id that lasts.
    outcome = replace(outcome, id=outcome.end.id, way_back=Request(REDO), failed=failed, finished=finished)
    is_redo = outcome.record.verb == REDO
    try:
        after = _record_result(transaction.project, before, outcome)
    except Exception as error:
        notes = [*outcome.notes, Trouble("not recorded", cause_of(error))]
        way_back = Request(TO, target=before.id) if is_redo else outcome.way_back
        return replace(outcome, finished=False, notes=notes, way_back=way_back)
    return replace(outcome, way_back=Request(turn=after.id)) if is_redo else outcome


def _record_result(project: Project, before: Checkpoint, outcome: Outcome) -> Checkpoint:
    record, done = outcome.record, outcome.succeeding()
    covered = {one.path for one in done if one.want and not one.want.private and one.want.kind != SKIPPED}
    transaction = Transaction(project, before, keep_free_space=False)
    draft = transaction.copy.draft()
    draft = draft if outcome.failed else replace(draft, withheld=outcome.plan.withheld)
    snapshot = transaction.copy.snapshot(draft, Policy(also_covered=covered))
    sessions = dict(snapshot.checkpoint.sessions)
    paths = [action.path for action in done if not action.is_folder]
    for key in record.notify if paths else ():
        session = sessions.get(key, Session())
        untold = tuple(notice for notice in session.notices if notice.key != record.reverses)
        if untold == session.notices:  # else it has yet to hear of the restore that this one reverses
            untold += (Notice(record.key, record.verb, tuple(paths[:10]), len(paths)),)
        sessions[key] = replace(session, notices=untold[-5:])
    left = (*record.left, *outcome.failed)
    result = RestoreRecord(record.key, record.verb, done=outcome.finished, left=left)
    after = replace(snapshot.checkpoint, kind=RESTORE, session=before.session, restore=result)
    return transaction.commit(snapshot, replace(after, sessions=sessions))
