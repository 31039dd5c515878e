"""Undo, redo and `to`: capture, plan, apply. A preview stops after the plan."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field

from .. import entries as e
from .. import words
from ..entries import Change
from ..errors import DamagedStore, TakebackError
from ..history import choose, sessions
from ..history.checkpoint import BEFORE, RESTORE, Checkpoint, Json
from ..history.choose import Choice, Scope
from ..history.plan import Plan, Planner, stretches
from ..history.rows import restore_label, turn_label
from ..history.timeline import REDO, TO, UNDO, Call, Restore, Timeline, counts
from ..project import Project
from ..store import markers
from ..store.writer import Writer
from ..worktree.apply import Restorer
from . import decisions, notes
from .decisions import Decision
from .record import Capture
from .view import View, no_checkpoints


@dataclass
class Request:
    verb: str = UNDO
    paths: list[str] = field(default_factory=list)
    turn: str = ""
    step: str | None = None  # "" is the newest
    target: str = ""
    force: bool = False
    callers: list[str] = field(default_factory=list)  # agent session ids found in the environment

    def asks_the_same_as(self, other: "Request") -> bool:
        return (self.verb, self.paths, self.turn, self.step, self.target) == (
            other.verb,
            other.paths,
            other.turn,
            other.step,
            other.target,
        )


@dataclass
class Outcome:
    """A restore as planned and, once `applied`, as carried out."""

    verb: str
    id: str = ""  # of the turn, the step, the target or the restore that is reversed
    label: str = ""
    agent: str = ""
    time: float = 0.0
    plan: Plan = field(default_factory=Plan)
    notes: list[str] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)  # what is taken back, as it was made
    calls: list[Call] = field(default_factory=list)  # those that a rule knows how to offset
    way_back: str = "takeback redo"
    resumed: bool = False
    applied: bool = False
    finished: bool = False
    failed: dict[str, str] = field(default_factory=dict)
    record: Json = field(default_factory=dict)  # what the history will say about it

    def not_restored(self) -> dict[str, str]:
        blocked = {path: f"{obstacle} has no stored copy" for path, obstacle in self.plan.in_the_way.items()}
        return blocked | self.failed


class StoreIsReadOnly(TakebackError):
    pass


def preview(project: Project, request: Request) -> Outcome:
    return prepare(View(project), request)


def restore(project: Project, request: Request, answered: list[Decision] | None = None) -> Outcome:
    """Carry it out, unless it needs a decision that is neither forced nor among those `answered`."""
    if not project.store.exists():
        raise no_checkpoints(project)
    with _writable(project), project.store.lock(), _noting_damage(project):
        project.store.check_format()
        view = View(project, Writer(project.store, keep_free_space=False))
        outcome = prepare(view, request)
        if outcome.decisions and not request.force and outcome.decisions != answered:
            return outcome
        _apply(view, outcome, give_up=outcome.resumed and request.force)
    return outcome


@contextmanager
def _writable(project: Project) -> Iterator[None]:
    store = project.store
    try:
        if not all(
            os.access(path, os.W_OK) for path in (store.folder, store.objects) if os.path.exists(path)
        ):
            raise OSError(errno.EROFS, "read-only")
        project.follow_rename()
        store = project.store
        os.close(os.open(store.lock().path, os.O_RDWR | os.O_CREAT, 0o600))
    except OSError as error:
        if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
            raise StoreIsReadOnly(
                f"takeback cannot write to its store, {store.folder}, so nothing was changed."
            ) from None
        raise
    yield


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


def prepare(view: View, request: Request) -> Outcome:
    known = view.now.sessions
    caller = next((key for key in reversed(known) if key in request.callers), next(iter(request.callers), ""))
    outcome = view.ask(lambda timeline: _prepare(view, timeline, request, caller))
    outcome.record |= {"caller": caller, "touched": outcome.plan.tops()}
    outcome.record["left"] = [
        *outcome.plan.in_the_way,
        *(c.path for c in outcome.plan.left if c.before and c.before.kind != e.SKIPPED),
    ]
    return outcome


def _prepare(view: View, timeline: Timeline, request: Request, caller: str) -> Outcome:
    unfinished = timeline.unfinished()
    earlier = Request(**unfinished.about["request"]) if unfinished else None
    if unfinished and earlier and (request.asks_the_same_as(earlier) or request.asks_the_same_as(Request())):
        request = earlier
    else:
        unfinished = None
    outcome = Outcome(request.verb, resumed=bool(unfinished))
    outcome.record = {
        "key": unfinished.key if unfinished else view.now.id,
        "verb": request.verb,
        "request": asdict(request) | {"force": False, "callers": []},
    }
    paths = request.paths + [
        path + ending for path in request.paths if _has_log(view, path) for ending in e.SQLITE_ENDINGS
    ]
    scope = Scope(paths, view.not_covered_folders(paths))
    if paths:
        outcome.record["paths"] = paths
    {UNDO: _plan_undo, REDO: _plan_redo, TO: _plan_to}[request.verb](
        view, request, scope, caller, unfinished, outcome
    )
    if unfinished:  # what was agreed to before is not asked again
        agreed = unfinished.about.get("agreed", {})
        outcome.record["agreed"] = agreed
        outcome.decisions = [
            d
            for d in outcome.decisions
            if d.reason not in agreed or not set(d.paths) <= set(agreed[d.reason])
        ]
    outcome.record["agreed"] = outcome.record.get("agreed", {}) | {
        d.reason: d.paths for d in outcome.decisions
    }
    return outcome


def _has_log(view: View, path: str) -> bool:
    entry = view.get(path)
    return path.endswith((".db", ".sqlite", ".sqlite3")) or bool(
        entry and entry.kind == e.FILE and view.is_database(entry)
    )


def _planner(view: View, start: int, scope: Scope, outcome: Outcome) -> Planner:
    planner = Planner(view, lambda path: view.snapshots.get(view.at(start), path), scope.named)
    planner.resuming = outcome.resumed
    return planner


def _choose(view: View, request: Request, scope: Scope, caller: str) -> Choice:
    if request.step is not None:
        return choose.step(view.timeline, scope, request.step, caller)
    if request.turn:
        return choose.turn_named(view.timeline, request.turn)
    return choose.newest_turn(view.timeline, scope, caller)


def _plan_undo(
    view: View, request: Request, scope: Scope, caller: str, unfinished: Restore | None, outcome: Outcome
) -> None:
    timeline = view.timeline
    if unfinished:
        if any(span not in timeline.index for span in unfinished.about["spans"]):
            raise choose.give_up(
                timeline,
                "The turn of the unfinished undo has been cleaned up.",
                "`takeback redo` reverses it.",
            )
        spans = [
            timeline.index[span]
            for span in unfinished.about["spans"]
            if span not in unfinished.about["passed"]
        ]
        choice = Choice(spans, timeline.turns.get(unfinished.about["turn"]))
    else:
        choice = _choose(view, request, scope, caller)
    live = [scope.live(timeline, span) for span in choice.spans]
    turn, call = choice.turn, choice.call
    calls = [] if scope.paths or not turn else [call] if call else turn.calls
    outcome.calls = [one for one in calls if one.can_be_offset and timeline.in_effect(one.end, "")]
    if not any(live) and not outcome.calls:
        raise _nothing_to_undo(view, request, scope, choice)
    what = call or turn
    start, end = (what.start, what.end) if what else (choice.spans[0] - 1, choice.spans[-1])
    # A folder that was made only for the named files goes with them.
    folders = (
        {parent for changes in live for change in changes for parent in e.parents(change.path)}
        if scope.paths
        else set()
    )
    for span, changes in zip(choice.spans, live, strict=True):
        changes += (
            [
                c
                for c in timeline.live(span)
                if c.path in folders and not e.is_under(c.path, scope.paths) and not (c.before and c.after)
            ]
            if folders
            else []
        )
    history = stretches(live)
    outcome.plan = _planner(view, start, scope, outcome).reverse(history)
    outcome.changes = [change for changes in history.values() for change in changes]
    outcome.id, outcome.time = (
        view.at(end).id,
        view.at(end if not turn or turn.ended or call else turn.last).time,
    )
    outcome.agent = turn.agent if turn else "you"
    outcome.label = (
        call.about["label"]
        if call
        else (turn.label if turn.agent == "save" else turn_label(turn))
        if turn
        else ""
    )
    passed = [view.at(span).id for span in choice.blockers]
    outcome.record |= {
        "spans": [view.at(span).id for span in choice.spans] + passed,
        "passed": passed,
        "turn": turn.key if turn else "",
        "folders": [action.path for action in outcome.plan.actions if action.path in folders],
        "notify": sorted({owner.session for span in choice.spans for owner in timeline.owners[span]} - {""}),
    }
    if unfinished:
        outcome.record |= {key: unfinished.about[key] for key in ("spans", "passed")}
    else:
        outcome.decisions += decisions.about_choice(view, choice, scope, bool(request.turn))
    outcome.decisions += decisions.about_place(view, start, end)
    outcome.decisions += decisions.about_plan(outcome.plan, "the step" if call else "the turn")
    outcome.notes += notes.about_plan(view, outcome.plan, "in this step" if call else "in this turn")
    outcome.notes += notes.about_choice(view, choice, whole=not scope.paths)
    outcome.notes += notes.about_commits(view, start)


def _nothing_to_undo(view: View, request: Request, scope: Scope, choice: Choice) -> TakebackError:
    timeline = view.timeline
    if request.turn or request.step:
        where = f" in {words.listed(request.paths)}" if request.paths else ""
        return TakebackError(
            f"Nothing of {request.turn or request.step} is in effect{where}.", "See `takeback log`."
        )
    lines = [
        f"No turn is left that changed {words.listed(request.paths)}."
        if request.paths
        else "No turn is left to take back."
    ]
    hint = "`takeback log` shows the history."
    for decision in decisions.about_blockers(view, choice.blockers, scope, ""):
        lines.append(decision.message)
        hint = "; ".join(decision.other) or hint
    lines += notes.about_choice(view, choice, whole=True)
    if first_gap := timeline.lost_prompt(0):
        lines.append(f"The first checkpoint failed ({first_gap['cause']}), so that turn was not covered.")
    if aside := view.project.store.set_aside_stores():
        lines.append(f"Older checkpoints were damaged, and lie in {aside[-1].repo}.")
    yours = (
        span for span in range(timeline.now, 0, -1) if timeline.is_yours(span) and span not in choice.blockers
    )
    if span := next((span for span in yours if any(map(counts, scope.live(timeline, span)))), 0):
        hint = f"Files changed outside a turn count as yours. To take those back: takeback undo --turn {view.at(span).id}"
    return TakebackError("\n".join(lines), hint)


def _plan_redo(
    view: View, request: Request, scope: Scope, caller: str, unfinished: Restore | None, outcome: Outcome
) -> None:
    timeline = view.timeline
    earlier = timeline.redoable()
    if earlier is None:
        raise choose.give_up(
            timeline,
            "There is nothing to redo.",
            "Redo reverses an undo or a `takeback to`. See `takeback log`.",
        )

    def touched(change: Change) -> bool:
        return change.path in earlier.touched or any(
            folder in earlier.touched for folder in e.parents(change.path)
        )

    history = stretches(filter(touched, timeline.changes(span)) for span in earlier.spans)
    planner = _planner(view, earlier.start, Scope(named=[""]), outcome)
    planner.may_delete_private = True
    outcome.plan = planner.reverse(history)
    outcome.id, outcome.time = view.at(earlier.end).id, view.at(earlier.end).time
    outcome.label = earlier.about.get("label") or restore_label(earlier)
    outcome.agent = earlier.about.get("agent", "")
    outcome.way_back = f"takeback to {view.now.id}"
    outcome.record |= {"reverses": earlier.key, "notify": earlier.about.get("notify", [])}
    outcome.decisions += decisions.about_place(view, earlier.start, earlier.start)
    outcome.decisions += decisions.about_plan(outcome.plan, "the restore")
    outcome.notes += notes.about_plan(view, outcome.plan, "by that restore")


def _plan_to(
    view: View, request: Request, scope: Scope, caller: str, unfinished: Restore | None, outcome: Outcome
) -> None:
    timeline = view.timeline
    position = choose.position_of(timeline, unfinished.about["target"] if unfinished else request.target)
    target = view.at(position)
    for path in request.paths:
        if view.get(path) is None and view.snapshots.get(target, path) is None:
            raise TakebackError(
                f"{path} exists neither now nor at {request.target}.",
                "`takeback log PATH` shows a file's history.",
            )
    changes = [
        c
        for c in view.snapshots.changes(target, view.now)
        if not scope.paths or e.is_under(c.path, scope.paths)
    ]
    planner = _planner(view, position, scope, outcome)
    planner.exact = True
    outcome.plan = planner.reverse(stretches([changes]))
    outcome.id, outcome.time = target.id, target.time
    later = {turn.session for turn in timeline.turns.values() if turn.end > position} | set(view.now.sessions)
    outcome.record |= {"target": target.id, "notify": sorted(later - {""})[:20]}
    outcome.decisions += decisions.about_place(view, position, None)
    outcome.decisions += decisions.about_plan(outcome.plan, "")
    outcome.notes += notes.about_plan(view, outcome.plan, "since then")
    outcome.notes += notes.about_commits(view, position)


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
            f"The result could not be recorded ({getattr(error, 'strerror', error)}). Run `takeback` again to finish."
        )


def _record_result(project: Project, before: Checkpoint, outcome: Outcome) -> None:
    done = [action for action in outcome.plan.actions if action.path not in outcome.failed]
    capture = Capture(project, Writer(project.store, keep_free_space=False), before)
    capture.scan.also_covered = {action.path for action in done if action.want and not action.want.private}
    after = capture.take()
    after.kind, after.session = RESTORE, before.session
    after.restore = {
        "key": outcome.record["key"],
        "done": outcome.finished,
        "left": [*outcome.record["left"], *outcome.failed],
    }
    paths = [action.path for action in done if not e.is_a(e.FOLDER, action.want or action.now)]
    notice = {"key": outcome.record["key"], "verb": outcome.verb, "paths": paths[:10], "count": len(paths)}
    for key in outcome.record["notify"] if paths else ():
        pending = after.sessions.get(key, {}).get("notices", [])
        untold = [other for other in pending if other["key"] != outcome.record.get("reverses")]
        sessions.update(after, key, notices=[*untold, notice][-5:] if untold == pending else untold)
    capture.commit()
