"""Carries out an undo, redo or `to`: capture, plan, apply. A preview stops after the plan."""

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from ..basics.errors import DamagedStore, PartlyDone, StoreIsReadOnly, cause_of
from ..basics.record import Record, replace
from ..history.sessions import own_sessions
from ..model.entries import SKIPPED
from ..model.records import (
    BEFORE,
    BISECT,
    REDO,
    RESTORE,
    TO,
    Checkpoint,
    Notice,
    Request,
    RestoreRecord,
    Session,
)
from ..model.trouble import Trouble
from ..project import Project
from ..recording.locate import open_project
from ..recording.rescuing import Rescuing, after_commit
from ..recording.transaction import Transaction, require_tip
from ..recording.working_copy import Snapshot
from ..snapshot import Policy
from ..store import markers
from .apply.contents import Contents
from .apply.drafts import Drafts
from .apply.restorer import Restorer
from .plan import Outcome
from .planning import plan
from .together import as_one

if TYPE_CHECKING:
    from .apply.git import Restorer as GitRestorer


class Consent(Record):
    force: bool = False
    shown: str = ""  # the fingerprint of the plan that was agreed to
    careful: bool = False  # somebody is there to be asked, so it also stops for what only gives pause
    never_gives_up: bool = False  # on files that stay blocked, as forcing an unfinished restore does

    def covers(self, outcome: Outcome) -> bool:
        if self.shown:
            return self.shown == outcome.fingerprint
        return self.force or not (outcome.decisions or (self.careful and outcome.gives_pause))


_NONE = Consent()


class Planned(Record):
    """One work tree's share of a restore."""

    transaction: Transaction
    snapshot: Snapshot
    outcome: Outcome
    caller: str


class Staged(Record):
    files: Restorer
    git: "GitRestorer | None"

    def apply(self) -> None:
        """A git folder may be in a file's way, and needs the folder that holds it."""
        if self.git:
            self.git.clear()
        self.files.apply()
        if self.git:
            self.git.apply()

    @property
    def failed(self) -> dict[str, str]:
        return self.files.failed | (self.git.failed if self.git else {})


def restore(
    project: Project, request: Request, callers: Sequence[str] = (), consent: Consent = _NONE
) -> Outcome:
    """It is not applied if it needs a decision that the consent does not cover."""
    with ExitStack() as locks:
        lead = _capture_and_plan(project, request, callers, locks)
        others = {
            other_tree.root: _capture_and_plan(
                open_project(other_tree.root, project.memo), other_tree.request, callers, locks
            )
            for other_tree in lead.outcome.in_other_trees
        }
        planned = as_one(lead.outcome, {root: one.outcome for root, one in others.items()})
        if not consent.covers(planned):
            return planned
        # The lead comes last. If this is killed, it is then the one that knows what is left to do.
        with _noticing_damage(project):
            *done, last = _apply(
                _linked([*others.values(), lead]), consent.force and not consent.never_gives_up
            )
        return as_one(last, dict(zip(others, done, strict=True)))


def _capture_and_plan(
    project: Project, request: Request, callers: Sequence[str], locks: ExitStack
) -> Planned:
    if not project.store.exists():
        require_tip(project)
    require_writable(project)
    locks.enter_context(project.store.lock())
    with _noticing_damage(project):
        transaction = Transaction(project, require_tip(project), keep_free_space=False)
        copy = transaction.copy
        snapshot = copy.snapshot(copy.draft(), Policy())
        outcome = plan(copy, copy.history(snapshot.checkpoint), request, callers)
        return Planned(
            transaction, snapshot, outcome, "".join(own_sessions(snapshot.checkpoint, callers)[:1])
        )


@contextmanager
def _noticing_damage(project: Project) -> Iterator[None]:
    try:
        yield
    except DamagedStore as error:
        markers.place(project.store, markers.DAMAGED)
        error.hint = (
            "Your files were not touched. `takeback PATH` and `takeback show` may reach other files. "
            "At the next prompt or `takeback save`, this store is set aside and a new one starts."
        )
        raise


def _linked(shares: list[Planned]) -> list[Planned]:
    """Each record names the other work trees, so that a redo in any of them finds all."""
    if len(shares) == 1:
        return shares
    lead = shares[-1].outcome.record
    roots = {*lead.together, *(one.transaction.project.root for one in shares)}
    token, found = lead.token or os.urandom(6).hex(), []
    for share in shares:
        together = tuple(sorted(roots - {share.transaction.project.root}))
        record = replace(share.outcome.record, together=together, token=token)
        found.append(replace(share, outcome=replace(share.outcome, record=record)))
    return found


def require_writable(project: Project) -> None:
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


def _apply(shares: list[Planned], may_give_up: bool) -> list[Outcome]:
    """Everything is staged everywhere, and every intent recorded, before any file changes."""
    with ExitStack() as clean_up:
        staged = [_stage(share, clean_up) for share in shares]
        intents = [_begin(share) for share in shares]
        try:
            for work in staged:
                work.apply()
        except Exception as error:
            raise PartlyDone(cause_of(error)) from error
    each = zip(shares, intents, staged, strict=True)
    return [_finish(share, before, work.failed, may_give_up) for share, before, work in each]


def _stage(share: Planned, clean_up: ExitStack) -> Staged:
    copy, project, plan = share.transaction.copy, share.transaction.project, share.outcome.plan
    share.transaction.objects.flush()
    drafts, contents = Drafts(project.root), Contents(copy.pool, project.store.chunks)
    clean_up.callback(drafts.discard)
    files = Restorer(project.root, plan.actions, contents, drafts, project.disk().has_modes)
    files.stage()
    if not plan.git.actions:
        return Staged(files, None)
    from .apply.git import Restorer as GitRestorer

    git = GitRestorer(project, copy.git.snapshots, plan.git, drafts, share.outcome.record.verb)
    clean_up.callback(git.discard)
    git.stage()
    return Staged(files, git)


def _begin(share: Planned) -> Checkpoint:
    copy, now, outcome = share.transaction.copy, share.snapshot.checkpoint, share.outcome
    every = [it for one in outcome.plan.actions for it in (one, *one.logs)]
    paths = [path for one in every for path in (one.path, one.source) if path]
    present = copy.present(now).watching(
        [one.path for one in every if (side := one.now or one.want) and side.private]
    )
    if unscanned := list(filter(present.is_unscanned, paths)):
        now = copy.also_watching(now, unscanned, {one.path: one.now for one in every if one.now})
    # From here on, a kill may leave an ignore rule removed.
    still_ignored = tuple(sorted({*now.still_ignored, *outcome.plan.still_ignored}))
    intent = replace(
        now, kind=BEFORE, session=share.caller, restore=outcome.record, still_ignored=still_ignored
    )
    intent = replace(intent, bisecting=outcome.record.key) if outcome.record.verb == BISECT else intent
    if share.snapshot.fresh:
        markers.place(share.transaction.project.store, markers.BEHIND)
    return share.transaction.commit(share.snapshot, intent)


def _finish(share: Planned, before: Checkpoint, failed: dict[str, str], may_give_up: bool) -> Outcome:
    outcome = share.outcome
    finished = not failed or (outcome.resumed and may_give_up)
    # Whatever stood for the present is stored now, under an id that lasts.
    outcome = replace(outcome, id=outcome.end.id, way_back=Request(REDO), failed=failed, finished=finished)
    is_redo = outcome.record.verb == REDO
    try:
        after = _record_result(share.transaction.project, before, outcome)
    except Exception as error:
        notes = [*outcome.notes, Trouble("not recorded", cause_of(error))]
        way_back = Request(TO, target=before.id) if is_redo else outcome.way_back
        return replace(outcome, finished=False, notes=notes, way_back=way_back)
    return replace(outcome, way_back=Request(turn=after.id)) if is_redo else outcome


def _folders_written_in(outcome: Outcome) -> set[str] | None:
    """For a restore of plain files, which spares a second look at the whole project."""
    plan = outcome.plan
    is_plain = not any(one.unlocks or one.source for one in plan.actions)
    # A mode is set in place, so it also changes under the file's other hard links.
    sets_a_mode = any(one.now and one.want and one.now.oid == one.want.oid != b"" for one in plan.actions)
    if not is_plain or sets_a_mode or plan.git.actions or plan.respelt:
        return None
    return {path for one in plan.actions for path in (one.path, one.path.rpartition("/")[0])}


def _record_result(project: Project, before: Checkpoint, outcome: Outcome) -> Checkpoint:
    record, done = outcome.record, outcome.succeeding()
    wanted = {it.path: it.want for one in done for it in (one, *one.logs) if it.want}
    covered = {path for path, want in wanted.items() if not want.private and want.kind != SKIPPED}
    transaction = Transaction(project, before, keep_free_space=False)
    draft = transaction.copy.draft()
    draft = draft if outcome.failed else replace(draft, still_ignored=outcome.plan.still_ignored)
    known = {
        one.path: one.want for one in done if one.want and one.want.content == "copied" and not one.merged
    }
    policy = Policy(also_covered=covered, known=known, changed_folders=_folders_written_in(outcome))
    snapshot = transaction.copy.snapshot(draft, policy)
    sessions = dict(snapshot.checkpoint.sessions)
    paths = [action.path for action in done if not action.is_folder]
    in_git = tuple(dict.fromkeys(action.subject for action in outcome.succeeding_in_git()))[:10]
    for key in record.notify if paths or in_git else ():
        session = sessions.get(key, Session())
        untold = tuple(notice for notice in session.notices if notice.key != record.reverses)
        if untold == session.notices:  # else it has yet to hear of the restore that this one reverses
            untold += (Notice(record.key, record.verb, tuple(paths[:10]), len(paths), in_git),)
        sessions[key] = replace(session, notices=untold[-5:], untold=None)
    left = (*record.left, *outcome.failed)
    is_a_visit = record.verb == BISECT and bool(record.request.target)
    result = RestoreRecord(record.key, record.verb, done=outcome.finished and not is_a_visit, left=left)
    after = replace(snapshot.checkpoint, kind=RESTORE, session=before.session, restore=result)
    after = replace(after, bisecting="") if result.done else after
    Rescuing(transaction.copy, snapshot).run()
    stored = transaction.commit(snapshot, replace(after, sessions=sessions))
    after_commit(transaction.copy, stored)
    return stored
