"""Carries out an undo, redo or `to`: capture, plan, apply. A preview stops after the plan."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from ..basics.errors import DamagedStore, TakebackError
from ..history import entries as e
from ..history import sessions
from ..history.checkpoint import BEFORE, RESTORE, Checkpoint
from ..parts.files.restorer import Restorer
from ..project.project import Project
from ..store import markers
from ..store.writer import Writer
from .decisions import Decision
from .planning import Outcome, Request, prepare
from .record import Capture
from .view import View, no_checkpoints


class StoreIsReadOnly(TakebackError):
    pass


def preview(project: Project, request: Request) -> Outcome:
    return prepare(View(project), request)


def restore(project: Project, request: Request, answered: list[Decision] | None = None) -> Outcome:
    """Carry it out, unless it needs a decision that is neither forced nor among those `answered`."""
    if not project.store.exists():
        raise no_checkpoints(project)
    _require_writable(project)
    with project.store.lock(), _noting_damage(project):
        project.store.check_format()
        view = View(project, Writer(project.store, keep_free_space=False))
        outcome = prepare(view, request)
        if outcome.decisions and not request.force and outcome.decisions != answered:
            return outcome
        _apply(view, outcome, give_up=outcome.resumed and request.force)
    return outcome


def _require_writable(project: Project) -> None:
    """In an agent's sandbox it is not, and that must show before any file is touched."""
    store = project.store
    try:
        if not all(
            os.access(path, os.W_OK) for path in (store.folder, store.objects) if os.path.exists(path)
        ):
            raise OSError(errno.EROFS, "read-only")
        project.follow_rename()
        os.close(os.open(project.store.lock().path, os.O_RDWR | os.O_CREAT, 0o600))
    except OSError as error:
        if error.errno not in (errno.EROFS, errno.EACCES, errno.EPERM):
            raise
        message = f"takeback cannot write to its store, {store.folder}, so nothing was changed."
        raise StoreIsReadOnly(message) from None


@contextmanager
def _noting_damage(project: Project) -> Iterator[None]:
    try:
        yield
    except DamagedStore as error:
        markers.place(project.store, markers.DAMAGED)
        error.hint = (
            "Your files were not touched. `takeback PATH` and `takeback show` may still reach other files. "
            "At the next prompt or `takeback save`, this store is set aside and a new one starts."
        )
        raise


def _apply(view: View, outcome: Outcome, give_up: bool) -> None:
    project, actions = view.project, outcome.plan.actions
    assert isinstance(view.objects, Writer)
    view.objects.flush()
    for action in actions:  # what we overwrite must really be in the store
        if action.now and action.now.kind != e.FOLDER and not action.mode_only:
            project.store.verify(action.now.oid)
    restorer = Restorer(project.root, actions, project.store.chunks)
    try:
        restorer.stage()
        before = view.now
        before.kind, before.session = BEFORE, outcome.record.pop("caller")
        before.restore = outcome.record | {"label": outcome.label, "agent": outcome.agent}
        view.capture.commit()
        restorer.apply()
    finally:
        restorer.discard()
    outcome.applied, outcome.failed = True, restorer.failed
    outcome.finished = give_up or not restorer.failed
    try:
        _record_result(project, before, outcome)
    except (OSError, TakebackError) as error:
        outcome.finished = False
        outcome.notes.append(
            f"The result could not be recorded ({getattr(error, 'strerror', error)}). "
            "Run `takeback` again to finish."
        )


def _record_result(project: Project, before: Checkpoint, outcome: Outcome) -> None:
    done = outcome.succeeding()
    capture = Capture(project, Writer(project.store, keep_free_space=False), before)
    capture.scan.also_covered = {action.path for action in done if action.want and not action.want.private}
    after = capture.take()
    after.kind, after.session = RESTORE, before.session
    after.restore = {
        "key": outcome.record["key"],
        "done": outcome.finished,
        "left": [*outcome.record["left"], *outcome.failed],
    }
    paths = [action.path for action in done if not action.is_folder]
    notice = {"key": outcome.record["key"], "verb": outcome.verb, "paths": paths[:10], "count": len(paths)}
    for key in outcome.record["notify"] if paths else ():
        pending = after.sessions.get(key, {}).get("notices", [])
        untold = [other for other in pending if other["key"] != outcome.record.get("reverses")]
        sessions.update(after, key, notices=[*untold, notice][-5:] if untold == pending else untold)
    capture.commit()
