"""Turns a request for an undo, redo or `to` into a plan, with its notes and open decisions."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from ..basics import words
from ..basics.errors import TakebackError
from ..history import choose
from ..history import entries as e
from ..history.checkpoint import Json
from ..history.choose import Choice, Scope
from ..history.entries import Change
from ..history.plan import Action, Plan, Planner, stretches
from ..history.rows import restore_label, turn_label
from ..history.timeline import REDO, TO, UNDO, YOU, Call, counts
from . import decisions, notes
from .decisions import Decision
from .view import View


@dataclass
class Request:
    verb: str = UNDO
    paths: list[str] = field(default_factory=list)
    turn: str = ""
    step: str | None = None  # "" is the newest
    target: str = ""
    force: bool = False
    callers: list[str] = field(default_factory=list)  # agent session ids found in the environment

    def essence(self) -> Json:
        """What is asked for, apart from who asks and how firmly."""
        return {key: value for key, value in asdict(self).items() if key not in ("force", "callers")}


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

    def succeeding(self) -> list[Action]:
        return [action for action in self.plan.actions if action.path not in self.failed]

    def not_restored(self) -> dict[str, str]:
        blocked = {path: f"{obstacle} has no stored copy" for path, obstacle in self.plan.in_the_way.items()}
        return blocked | self.failed


class NothingToUndo(TakebackError):
    pass


def prepare(view: View, request: Request) -> Outcome:
    return view.ask(lambda _: _Planning(view, request).run())


class _Planning:
    def __init__(self, view: View, request: Request) -> None:
        self.view, self.timeline = view, view.timeline
        known = [key for key in reversed(view.now.sessions) if key in request.callers]
        self.caller = next(iter(known + request.callers), "")
        self.earlier: Json = {}  # the record of the unfinished restore that this carries on
        unfinished = self.timeline.unfinished()
        if unfinished and request.essence() in (unfinished.about["request"], Request().essence()):
            self.earlier, request = unfinished.about, Request(**unfinished.about["request"])
        self.request = request
        databases = [path for path in request.paths if self._is_database(path)]
        paths = request.paths + [path + ending for path in databases for ending in e.SQLITE_ENDINGS]
        self.scope = Scope(paths, view.not_covered_folders(paths))
        self.outcome = Outcome(request.verb, resumed=bool(self.earlier))

    def _is_database(self, path: str) -> bool:
        entry = self.view.get(path)
        return path.endswith(e.SQLITE_NAMES) or bool(
            entry and entry.kind == e.FILE and self.view.is_database(entry)
        )

    def run(self) -> Outcome:
        outcome = self.outcome
        {UNDO: self._undo, REDO: self._redo, TO: self._to}[self.request.verb]()
        agreed = self.earlier.get("agreed", {})  # what was agreed to before is not asked again
        outcome.decisions = [
            one
            for one in outcome.decisions
            if one.reason not in agreed or set(one.paths) - set(agreed[one.reason])
        ]
        copied = [
            change.path for change in outcome.plan.left if change.before and change.before.kind != e.SKIPPED
        ]
        outcome.record |= {
            "key": self.earlier.get("key", self.view.now.id),
            "verb": self.request.verb,
            "request": self.request.essence(),
            "caller": self.caller,
            "paths": list(self.scope.paths),
            "agreed": agreed | {one.reason: one.paths for one in outcome.decisions},
            "touched": outcome.plan.tops(),
            "left": [*outcome.plan.in_the_way, *copied],
        }
        return outcome

    def _reverse(
        self, spans: Iterable[Iterable[Change]], start: int, end: int | None, what: str, when: str
    ) -> None:
        """Plan to reverse these changes, which were made from checkpoint `start` to `end`."""
        view, outcome, verb = self.view, self.outcome, self.request.verb
        history = stretches(spans)
        named = [""] if verb == REDO else self.scope.named
        planner = Planner(view, lambda path: view.snapshots.get(view.at(start), path), named)
        planner.resuming, planner.may_delete_private, planner.exact = (
            outcome.resumed,
            verb == REDO,
            verb == TO,
        )
        outcome.plan = planner.reverse(history)
        outcome.changes = [change for changes in history.values() for change in changes]
        outcome.decisions += decisions.about_place(view, start, end)
        outcome.decisions += decisions.about_plan(outcome.plan, what)
        outcome.notes += notes.about_plan(view, outcome.plan, when)

    def _choose(self) -> Choice:
        timeline, request = self.timeline, self.request
        if self.earlier:
            if not timeline.index.keys() >= set(self.earlier["spans"]):
                message = "The turn of the unfinished undo has been cleaned up."
                raise choose.give_up(timeline, message, "`takeback redo` reverses the part that was done.")
            spans = [timeline.index[span] for span in self.earlier["spans"]]
            passed = [timeline.index[span] for span in self.earlier["passed"]]
            turn = timeline.turns.get(self.earlier["turn"])
            return Choice([span for span in spans if span not in passed], turn, blockers=passed)
        if request.step is not None:
            return choose.step(timeline, self.scope, request.step, self.caller)
        if request.turn:
            return choose.turn_named(timeline, request.turn.rstrip("^"))
        return choose.newest_turn(timeline, self.scope, self.caller)

    def _undo(self) -> None:
        view, timeline, scope, outcome = self.view, self.timeline, self.scope, self.outcome
        choice = self._choose()
        turn, call = choice.turn, choice.call
        live = [scope.live(timeline, span) for span in choice.spans]
        calls = [] if scope.paths or not turn else [call] if call else turn.calls
        outcome.calls = [one for one in calls if one.can_be_offset and timeline.in_effect(one.end, "")]
        if not any(live) and not outcome.calls:
            raise self._nothing_to_undo(choice)
        folders = self._add_folders_of_named_files(choice, live) if scope.paths else set()
        if not self.earlier:
            outcome.decisions += decisions.about_choice(view, choice, scope, bool(self.request.turn))
        chosen = call or turn
        start, end = (chosen.start, chosen.end) if chosen else (choice.spans[0] - 1, choice.spans[-1])
        unit = "step" if call else "turn"
        self._reverse(live, start, end, f"the {unit}", f"in this {unit}")
        outcome.notes += notes.about_choice(view, choice, whole=not scope.paths)
        outcome.notes += notes.about_commits(view, start)

        outcome.id, outcome.time, outcome.agent = (
            view.at(end).id,
            view.at(end).time,
            turn.agent if turn else YOU,
        )
        if call:
            outcome.label = call.about["label"]
        elif turn:
            outcome.label = turn.label if turn.agent == "save" else turn_label(turn)
            outcome.time = view.at(turn.last).time
        passed = [view.at(span).id for span in choice.blockers]
        outcome.record = {
            "spans": [view.at(span).id for span in choice.spans] + passed,
            "passed": passed,
            "turn": turn.key if turn else "",
            "folders": [action.path for action in outcome.plan.actions if action.path in folders],
            "notify": sorted({one.session for span in choice.spans for one in timeline.owners[span]} - {""}),
        }

    def _add_folders_of_named_files(self, choice: Choice, live: list[list[Change]]) -> set[str]:
        """A folder that came or went only for the named files goes back with them."""
        above = {folder for changes in live for change in changes for folder in e.parents(change.path)}
        folders = {folder for folder in above if not e.is_under(folder, self.scope.paths)}
        for span, changes in zip(choice.spans, live, strict=True):
            changes += [
                one
                for one in self.timeline.live(span)
                if one.path in folders and not (one.before and one.after)
            ]
        return folders

    def _nothing_to_undo(self, choice: Choice) -> TakebackError:
        view, timeline, request = self.view, self.timeline, self.request
        paths, hint = words.listed(request.paths), "`takeback log` shows the history."
        if given := request.turn or request.step:
            return NothingToUndo(f"Nothing of {given} is in effect{paths and f' in {paths}'}.", hint)
        lines = [f"No turn is left that changed {paths}." if paths else "No turn is left to take back."]
        for decision in decisions.about_blockers(view, choice.blockers, self.scope, ""):
            lines.append(decision.message)
            hint = "; ".join(decision.other) or hint
        lines += notes.about_choice(view, choice, whole=True)
        if gap := timeline.lost_prompt(0):
            lines.append(f"The first checkpoint failed ({gap['cause']}), so that turn was not covered.")
        if aside := view.project.store.set_aside_stores():
            lines.append(f"Older checkpoints were damaged, and lie in {aside[-1].repo}.")
        for span in range(timeline.now, 0, -1):
            if (
                timeline.is_yours(span)
                and span not in choice.blockers
                and any(map(counts, self.scope.live(timeline, span)))
            ):
                command = f"takeback undo --turn {view.at(span).id}"
                hint = f"Files changed outside a turn count as yours. To take those back: {command}"
                break
        return NothingToUndo("\n".join(lines), hint)

    def _redo(self) -> None:
        view, outcome, restore = self.view, self.outcome, self.timeline.redoable()
        if restore is None:
            hint = "Redo reverses an undo or a `takeback to`. See `takeback log`."
            raise choose.give_up(self.timeline, "There is nothing to redo.", hint)
        spans = [
            [
                one
                for one in self.timeline.changes(span)
                if not restore.touched.isdisjoint([one.path, *e.parents(one.path)])
            ]
            for span in restore.spans
        ]
        self._reverse(spans, restore.start, restore.start, "the restore", "by that restore")
        outcome.id, outcome.time = view.at(restore.end).id, view.at(restore.end).time
        outcome.agent = restore.about["agent"]
        outcome.label = restore.about["label"] if outcome.agent else restore_label(restore)
        outcome.way_back = f"takeback to {view.now.id}"
        outcome.record = {"reverses": restore.key, "notify": restore.about["notify"]}

    def _to(self) -> None:
        view, outcome, paths = self.view, self.outcome, self.scope.paths
        position = choose.position_of(self.timeline, self.earlier.get("target", self.request.target))
        target = view.at(position)
        for path in self.request.paths:
            if view.get(path) is None and view.snapshots.get(target, path) is None and not self.earlier:
                message = f"{path} exists neither now nor at {self.request.target}."
                raise TakebackError(message, "`takeback log PATH` shows a file's history.")
        changes = [
            one
            for one in view.snapshots.changes(target, view.now)
            if not paths or e.is_under(one.path, paths)
        ]
        self._reverse([changes], position, None, "that checkpoint", "since then")
        outcome.notes += notes.about_commits(view, position)
        outcome.id, outcome.time = target.id, target.time
        outcome.record = {"target": target.id, "notify": list(view.now.sessions)}
