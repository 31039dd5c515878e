"""Turns a request for an undo, redo or `to` into a plan, with its notes and open decisions."""

from collections.abc import Mapping, Sequence

from ..basics import fastjson, words
from ..basics.errors import BisectIsRunning, TakebackError, UsageError
from ..basics.record import replace
from ..history import choose
from ..history.authors import restore_title
from ..history.bisection import is_covered
from ..history.choose import Selection
from ..history.deleted import with_their_folders
from ..history.notes import (
    Decision,
    Note,
    NothingToUndo,
    Outdated,
    Remark,
    SetAside,
)
from ..history.owners import owner_of
from ..history.plan import Action, Outcome
from ..history.records import BISECT, RECOVER, REDO, TO, UNDO, Request, RestoreRecord
from ..history.sessions import own_sessions
from ..history.timeline import History
from ..history.turns import YOU, Restore
from ..model import entries as e
from ..project import Project
from ..restore.notes import about_left
from ..restore.twins import spellings
from ..store.objects import digest
from ..store.repo import BISECT_LOCK
from . import decisions, gitplanning, notes
from .finding import Finder
from .gitplanning import GitShare
from .peers import Peers
from .reversing import Reversing
from .undoing import Undoing
from .working_copy import WorkingCopy


class Planning:
    def __init__(self, copy: WorkingCopy, history: History, request: Request, callers: Sequence[str]) -> None:
        self._copy, self._history = copy, history
        self._present = present = copy.present(history.now)
        self._find = Finder(history, present)
        self._sessions = own_sessions(history.now, callers)
        self.caller = next(iter(self._sessions), "")
        unfinished = history.unfinished()
        self._earlier = unfinished.about if unfinished and _carries_on(request, unfinished.about) else None
        request = self._earlier.request if self._earlier else _as_set(request, copy.project.settings.git)
        if away := history.bisecting():
            self._earlier, request = away.about, _during_a_bisect(request, copy.project)
        self._request = request
        paths = [*request.paths, *sorted({hunk.path for hunk in request.hunks})]
        disk = copy.project.disk()
        for path in request.paths if disk.folds else ():
            paths += [
                one for one in spellings(path, history.checkpoints(), present.trees, disk) if one != path
            ]
        for path in request.paths:
            if path.endswith(e.SQLITE_NAMES) or present.is_database(present.get(path)):
                paths += [path + ending for ending in e.SQLITE_ENDINGS]
        self._selection = Selection(
            e.Paths(paths),
            e.Paths(present.not_covered_folders(paths)),
            request.hunks,
            request.everything,
            request.takes_git,
            e.Paths(request.excepted),
        )
        self._reversing = Reversing(copy, history, self._selection, bool(self._earlier))
        key = self._earlier.key if self._earlier else history.now.id
        self._record = RestoreRecord(key, request.verb, request, paths=tuple(paths))
        if self._earlier:
            self._record = replace(self._record, together=self._earlier.together, token=self._earlier.token)

    def run(self) -> Outcome:
        verb, earlier = self._request.verb, self._earlier or self._record
        ways = {
            UNDO: self._undo,
            REDO: self._redo,
            TO: self._to,
            RECOVER: self._recover,
            BISECT: self._bisect,
        }
        outcome = ways[verb]()
        plan, agreed = outcome.plan, earlier.agreed  # what was agreed to before is not asked again
        asked = [one for one in outcome.decisions if not _was_agreed(one, agreed)]
        if verb in (UNDO, REDO, TO):
            asked = [decisions.with_rest(one, plan, outcome.record.partly) for one in asked]
        record = replace(
            outcome.record,
            agreed={**agreed, **{one.reason: one.paths for one in asked}},
            touched=plan.touched(),
            moves={**earlier.moves, **plan.moves()},
            wiped={**earlier.wiped, **outcome.record.wiped},
            left=(*plan.in_the_way, *plan.blocked, *plan.left),
        )
        essence = [
            [verb, record.turn, record.target, record.reverses, record.label],
            _digest_of(plan.actions),
            [(one.key, one.name, one.before, one.after) for one in plan.git.actions],
            [(stop.why, stop.change.key) for stop in plan.git.stops],
            [(one.reason, one.paths) for one in asked],
            [call.start.id for call in outcome.calls],
        ]
        fingerprint = digest(fastjson.dumps(essence).encode()).hex()
        return replace(outcome, record=record, decisions=asked, fingerprint=fingerprint)

    def _undo(self) -> Outcome:
        history, given = self._history, self._request.turn
        if given and (restore := choose.restore_named(history, given)):
            if not history.is_standing(restore):
                raise NothingToUndo(f"{given} has been reversed already.", "See `takeback log --all`.")
            return self._reverse_restore(restore)
        outcome = Undoing(
            self._copy, history, self._record, self._earlier, self._selection, self._sessions
        ).run()
        if self._request.with_git != "yes":
            return outcome
        insisting = [replace(one, request=replace(one.request, with_git="yes")) for one in outcome.errands]
        return replace(outcome, errands=insisting)

    def _redo(self) -> Outcome:
        history, restore = self._history, self._history.redoable()
        if restore is None:
            hint = "Redo reverses an undo or a `takeback to`. See `takeback log`."
            raise history.dead_end("There is nothing to redo.", hint)
        outcome = self._reverse_restore(restore)
        return replace(outcome, notes=[*notes.about_redo(history, restore), *outcome.notes])

    def _reverse_restore(self, restore: Restore) -> Outcome:
        history, about = self._history, restore.about
        if self._request.is_partial:
            message = "A restore can be reversed only as a whole."
            raise UsageError(message, f"`takeback undo --turn {restore.end.name}` does that.")
        spans = [span for span in history.between(restore.start, restore.end) if span.restore is restore]
        changes = history.made_by(restore)
        agent = about.agent if about.verb == UNDO else ""
        record = replace(self._record, verb=REDO, reverses=about.key, notify=about.notify, agent=agent)
        record = replace(record, label=about.label if agent else restore_title(restore))
        reversal = replace(
            self._reversing.reversal(changes, restore.start, "restore"), named=[""], moves=about.moves
        )
        outcome = self._reversing.outcome(
            record, reversal, gitplanning.of_redo(history, restore, spans), restore.end.name, restore.end
        )
        peers = Peers(self._copy.project, history, self._request.takes_git)
        return replace(outcome, errands=peers.other_halves(about))

    def _to(self) -> Outcome:
        history, request, present = self._history, self._request, self._present
        target = choose.resolve(history, self._earlier.target if self._earlier else request.target)
        spans = history.between(target, history.now)
        made = [(span, change) for span in spans for change in history.changes(span) if change.is_private]
        watched = [
            one
            for span, one in made
            if one.part == e.RESCUE and (span.restore or request.paths or owner_of(one, span).turns)
        ]
        for path in [one for one in request.paths if not any(e.is_under(it.path, [one]) for _, it in made)]:
            if present.get(path) is None and present.trees.get(target, path) is None and not self._earlier:
                message = f"{path} exists neither now nor at {request.target}."
                raise TakebackError(message, "`takeback log PATH` shows a file's history.")
        paths = {one.path for one in watched}
        every = [
            one
            for one in self._copy.compare(target, history.now)
            if one.part == e.FILES and one.path not in paths
        ]
        every += watched
        yours = {
            e.sqlite_base(one.path)
            for span, one in made
            if one.after and not span.restore and not owner_of(one, span).turns
        }
        changes = [one for one in every if self._selection.has(one.path)]
        beside = [one for one in every if not self._selection.has(one.path)]
        record = replace(self._record, target=target.id, notify=tuple(history.now.sessions))
        calls = list({id(call): call for span in spans for call in span.calls}.values())
        reversal = replace(
            self._reversing.reversal(changes, target, "since", calls), beside=beside, shared=yours
        )
        git = gitplanning.of_to(self._copy, history, self._selection, target)
        return self._reversing.outcome(record, reversal, git, target.name, target)

    def _recover(self) -> Outcome:
        history, request = self._history, self._request
        if self._earlier:
            planned = {path for paths in self._earlier.wiped.values() for path in paths}
            found = [one for one in self._find.deletions if one.path in planned]
        else:
            for path in request.paths if history.before_the_beginning() else ():
                self._point_to_a_named_checkpoint(path)
            each = zip(request.names, request.paths, strict=True)
            found = [one for word, path in each for one in self._find.deletions.meant_by(word, path)]
        if not found:  # a restore that was killed had brought them all back
            record = replace(self._record, label=self._earlier.label if self._earlier else "", agent=YOU)
            return self._reversing.outcome(
                record, self._reversing.reversal([], history.now, "since"), GitShare(), "", history.now
            )
        if all(one.why_no_copy for one in found):
            uncopied = about_left(self._present, [one.change for one in found], "earlier")
            raise NothingToUndo(f"{words.listed(request.names)} cannot be brought back.", "", uncopied)
        found = with_their_folders(found, history, self._find.exists)
        wiped: dict[str, list[str]] = {}
        for one in found:
            wiped.setdefault(one.span.id, []).append(one.path)
        newest, spans = found[-1], {one.span.id: one.span for one in found}.values()
        sessions = sorted({turn.session for span in spans for turn in span.turns} - {""})
        record = replace(self._record, label=newest.author.label, agent=newest.author.agent, wiped=wiped)
        reversal = self._reversing.reversal([one.change for one in found], found[0].span.before, "since")
        reversal = replace(reversal, named=e.Paths(one.path for one in found if one.change.is_private))
        tops = [one.path for one in found if one.change.before and one.change.before.why == e.GIT]
        git = gitplanning.of_recover(history, spans, tops)
        outcome = self._reversing.outcome(
            replace(record, notify=tuple(sessions)), reversal, git, newest.author.id, newest.span.after
        )
        if older := [one for one in found if one.copied]:
            note = Outdated(tuple(one.path for one in older), min(one.copied for one in older))
            return replace(outcome, notes=[*outcome.notes, note])
        return outcome

    def _point_to_a_named_checkpoint(self, path: str) -> None:
        if self._find.exists(path) or any(e.is_under(one.path, [path]) for one in self._find.deletions):
            return
        for named in self._history.before_the_beginning():
            if (entry := self._present.trees.get(named, path)) and entry.kind != e.SKIPPED:
                message = (
                    f'The deletion of {path} has been cleaned up, but "{words.short(named.label)}" has it.'
                )
                raise TakebackError(message, f"`takeback to {named.id} {words.quoted(path)}` brings it back.")

    def _bisect(self) -> Outcome:
        """Each visit is an attempt of one restore, so that the way back is to reverse them all."""
        history, away = self._history, self._history.bisecting()
        home, own = (away.start, history.made_by(away)) if away else (history.now, [])
        if self._request.target:
            target, compare = choose.resolve(history, self._request.target), self._copy.files.compare
            paths = {change.path for change in (*compare(target, home), *own)}
            paths -= {folder for path in self._request.excepted for folder in (path, *e.parents(path))}
            changes = [one for one in compare(target, history.now) if one.path in paths and is_covered(one)]
            return self._reversing.outcome(
                self._record, self._reversing.reversal(changes, target, "since"), GitShare(), "", target
            )
        reversal = replace(
            self._reversing.reversal(list(filter(is_covered, own)), home, "restore"), unburies=True
        )
        outcome = self._reversing.outcome(self._record, reversal, GitShare(), home.id, home)
        plan, at_first = outcome.plan, history.span_before(home)
        plan = replace(plan, withheld=at_first.before.withheld) if at_first else plan
        told: list[Note] = [
            one for one in plan.notes if isinstance(one, Remark) and one.about == "kept folders"
        ]
        told += [SetAside(plan.clashes, history.now.id)] if plan.clashes else []
        return replace(outcome, plan=plan, notes=told)


def _digest_of(actions: Sequence[Action]) -> str:
    found = b""
    for action in actions:
        found = digest(found + fastjson.dumps(action.essence()).encode())
    return found.hex()


def _during_a_bisect(request: Request, project: Project) -> Request:
    """The files are those of some older moment, so nothing else may be restored until they are back."""
    if request.verb == BISECT:
        return request
    if project.store.lock(BISECT_LOCK).is_held():
        raise BisectIsRunning
    if replace(request, with_git="") != Request():
        message = "A bisect was cut short, so some files are older versions."
        raise TakebackError(message, "First run `takeback`, which puts them back.")
    return Request(BISECT)


def _carries_on(request: Request, unfinished: RestoreRecord) -> bool:
    return replace(request, with_git="") in (replace(unfinished.request, with_git=""), Request())


def _as_set(request: Request, setting: str) -> Request:
    """Whoever names files or hunks means only those."""
    along = {"always": (UNDO, TO), "": (UNDO,)}.get(setting, ())
    is_open = not (request.with_git or request.paths or request.hunks)
    return replace(request, with_git="along") if is_open and request.verb in along else request


def _was_agreed(decision: Decision, agreed: Mapping[str, Sequence[str]]) -> bool:
    return decision.reason in agreed and set(decision.paths) <= set(agreed[decision.reason])
