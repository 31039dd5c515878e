"""Turns a request for an undo, redo or `to` into a plan, with its notes and open decisions."""

import os
from collections.abc import Iterator, Mapping, Sequence

from ..basics import fastjson, words
from ..basics.errors import DamagedStore, TakebackError, UsageError
from ..basics.record import replace
from ..history import choose
from ..history import entries as e
from ..history.changes import by_part, counts, has_move, net
from ..history.choose import Choice, Selection
from ..history.entries import Change
from ..history.notes import Decision, During, GapAhead, Note, NothingToUndo, Trouble, UnknownPath, YourEdits
from ..history.passing import newest_step, newest_turn
from ..history.plan import Outcome, Plan, Reversal
from ..history.records import REDO, SAVE, TO, UNDO, Checkpoint, Request, RestoreRecord
from ..history.rows import restore_title
from ..history.sessions import own_sessions
from ..history.stakes import at_stake
from ..history.timeline import History
from ..history.turns import GAP_LABEL, YOU, Restore, Span
from ..store.objects import digest
from . import decisions, notes
from .traces import DiskTraces
from .working_copy import WorkingCopy


class Planning:
    def __init__(self, copy: WorkingCopy, history: History, request: Request, callers: Sequence[str]) -> None:
        self._copy, self._history = copy, history
        self._present = present = copy.files.present(history.now)
        self._traces = DiskTraces(present, history)
        self._sessions = own_sessions(history.now, callers)
        self.caller = next(iter(self._sessions), "")
        unfinished = history.unfinished()
        carries_on = unfinished and request in (unfinished.about.request, Request())
        self._earlier = unfinished.about if unfinished and carries_on else None
        self._request = request = self._earlier.request if self._earlier else request
        paths = [*request.paths, *sorted({hunk.path for hunk in request.hunks})]
        for path in request.paths:
            if path.endswith(e.SQLITE_NAMES) or present.is_database(present.get(path)):
                paths += [path + ending for ending in e.SQLITE_ENDINGS]
        self._selection = Selection(
            tuple(paths), present.not_covered_folders(paths), request.hunks, request.everything
        )
        key = self._earlier.key if self._earlier else history.now.id
        self._record = RestoreRecord(key, request.verb, request, paths=tuple(paths))
        if self._earlier:
            self._record = replace(self._record, together=self._earlier.together, token=self._earlier.token)

    def run(self) -> Outcome:
        verb, earlier = self._request.verb, self._earlier or self._record
        outcome = self._redo() if verb == REDO else self._to() if verb == TO else self._undo()
        plan, agreed = outcome.plan, earlier.agreed  # what was agreed to before is not asked again
        asked = [decisions.with_rest(one, plan) for one in outcome.decisions if not _was_agreed(one, agreed)]
        record = replace(
            outcome.record,
            agreed={**agreed, **{one.reason: one.paths for one in asked}},
            touched=plan.touched(),
            moves={**earlier.moves, **{one.source: one.path for one in plan.actions if one.source}},
            wiped={**earlier.wiped, **outcome.record.wiped},
            left=(*plan.in_the_way, *plan.blocked, *plan.left),
        )
        essence = [
            [verb, record.turn, record.target, record.reverses, record.label],
            [action.essence() for action in plan.actions],
            [(one.reason, one.paths) for one in asked],
            [call.start.id for call in outcome.calls],
        ]
        fingerprint = digest(fastjson.dumps(essence).encode()).hex()
        return replace(outcome, record=record, decisions=asked, fingerprint=fingerprint)

    def _reverse(self, record: RestoreRecord, reversal: Reversal, name: str, end: Checkpoint) -> Outcome:
        history, plan = self._history, self._plan(reversal)
        asked = [*decisions.about_folder(history, self._present, reversal.start)]
        if record.verb != TO:
            then = reversal.start if record.verb == REDO else end
            asked += decisions.about_git(self._present.project.root, reversal.start, then, history.now)
        later = [span for span in history.between(reversal.start, history.now) if span.id not in record.spans]
        stakes = at_stake(history, later if record.verb != TO else (), plan.clashes)
        record = replace(record, wiped=stakes.wiped)
        asked += decisions.about_plan(plan, self._present, reversal.during, stakes.turns)
        told = [*plan.notes, *(notes.about_git(reversal.start, history.now) if record.verb != REDO else ())]
        taken = net(reversal.changes)
        return Outcome(record, name, end, end.time, plan, taken, asked, told, resumed=reversal.resuming)

    def _plan(self, reversal: Reversal) -> Plan:
        """Rescue goes first: the folders that it empties can then go too."""
        changes, plans = by_part(reversal.changes), list[Plan]()
        for part in reversed(self._copy.parts):
            own = changes.get(part.name, [])
            if part.name == e.FILES:
                vacated = {one.path for plan in plans for one in plan.actions if one.want is None}
                beside = by_part(reversal.beside).get(e.FILES, [])
                plans.insert(0, part.plan(replace(reversal, changes=own, beside=beside, vacated=vacated)))
            elif own:
                plans.insert(0, part.plan(replace(reversal, changes=own, beside=changes.get(e.FILES, []))))
        return sum(plans, Plan())

    def _reversal(self, changes: Sequence[Change], start: Checkpoint, during: During) -> Reversal:
        history = self._history
        reversal = Reversal(changes, start, history.now, during, self._selection.named, bool(self._earlier))

        def since() -> Iterator[list[Change]]:
            for span in history.between(start, history.now):
                yield [change for change in history.changes(span) if change.part == e.FILES]

        return replace(reversal, since=since)

    def _choose(self) -> Choice:
        history, request, earlier = self._history, self._request, self._earlier
        if earlier:
            ends = filter(None, map(history.checkpoint, earlier.spans))
            spans = [span for end in ends if (span := history.span_before(end))]
            if len(spans) < len(earlier.spans):
                message = "The turn of the unfinished undo has been cleaned up."
                raise history.dead_end(message, "`takeback redo` reverses the part that was done.")
            taken = tuple(span for span in spans if span.id not in earlier.passed)
            return Choice(taken, history.turn(earlier.turn), forced_past=earlier.passed)
        if request.step:
            return choose.step_named(history, request.step)
        if request.step is not None:
            return newest_step(history, self._selection, self._sessions, self._traces)
        if request.turn:
            return choose.turn_named(history, request.turn, request.everything)
        return newest_turn(history, self._selection, self._sessions, self._traces)

    def _spared(self, choice: Choice) -> Mapping[str, Sequence[str]]:
        if self._earlier:
            return self._earlier.spared
        who, everything = choice.call or choice.turn, self._selection.everything
        spared = {span.id: self._history.spared(span, who, everything) for span in choice.spans}
        return {span: sorted(paths) for span, paths in spared.items() if paths}

    def _undo(self) -> Outcome:
        history, selection, request = self._history, self._selection, self._request
        if request.turn and (restore := choose.restore_named(history, request.turn)):
            if not history.is_standing(restore):
                raise NothingToUndo(f"{request.turn} has been reversed already.", "See `takeback log --all`.")
            return self._reverse_restore(restore)
        for path in () if self._earlier else request.paths:
            if not self._is_known(path):
                raise DamagedStore(history.damage) if history.damage else UnknownPath(path)
        choice = self._choose()
        turn, call, spared = choice.turn, choice.call, self._spared(choice)
        calls = [call] if call else turn.calls if turn else ()
        calls = [one for one in calls if selection.is_offset(history, one)]
        changes, beside, folders = self._select(choice.spans, spared)
        who, spans = call or turn, choice.spans
        errands = self._traces.errands(who) if who and not selection.paths else []
        if not changes and not calls and not errands:
            raise DamagedStore(history.damage) if history.damage else self._nothing_to_undo(choice)
        changes, partly = self._narrow(changes) if selection.hunks else (changes, ())
        label = "" if not turn else turn.label if turn.agent == SAVE else turn.title
        gap = None if turn else choice.spans[-1].after.lost_prompt
        sessions = {one.session for span in choice.spans for one in span.turns} - {""}
        record = replace(
            self._record,
            label=call.about.label if call else GAP_LABEL if gap else label,
            agent=turn.agent if turn else gap.agent if gap else YOU,
            turn=turn.key if turn else "",
            spans=tuple(span.id for span in choice.spans),
            passed=choice.forced_past,
            spared=spared,
            partly=partly,
            notify=tuple(sorted(sessions)),
        )
        start, end = (who.start, who.end) if who else (spans[0].before, spans[-1].after)
        reversal = replace(self._reversal(changes, start, "step" if call else "turn"), beside=beside)
        outcome = self._reverse(record, reversal, who.name if who else end.name, end)
        can_act = (
            calls or outcome.plan.actions or outcome.decisions or any(map(selection.worth_undoing, changes))
        )
        if not can_act and not errands and not self._earlier and not has_move(changes):
            message = f"Nothing of {outcome.id} can be brought back."
            raise NothingToUndo(message, "`takeback log` shows the history.", outcome.notes)
        asked = decisions.about_choice(history, self._present, choice, selection, bool(self._request.turn))
        if not self._earlier:
            outcome = replace(outcome, decisions=[*asked, *outcome.decisions])
        told = [
            *outcome.notes,
            *notes.about_choice(history, self._present, choice, self._traces, selection),
        ]
        if turn and not self._earlier and turn.session not in self._sessions:
            told += notes.about_work(history, turn)
        along = tuple(one.path for one in outcome.plan.actions if one.path in folders)
        record = replace(outcome.record, folders=along)
        time = turn.last.time if turn and not call else end.time
        return replace(outcome, record=record, time=time, notes=told, calls=calls, errands=errands)

    def _is_known(self, path: str) -> bool:
        """It exists, or did in a checkpoint, or may have in a skipped folder that is gone."""
        full = self._present.project.full(path)
        if os.path.lexists(full):
            return True
        for span in self._history.spans():
            entry = self._present.trees.get(span.before, path)
            if entry and not (e.hides(entry) and os.path.isdir(os.path.dirname(full))):
                return True
            if any(change.path == path for change in self._history.changes(span)):
                return True
        return False

    def _select(
        self, spans: Sequence[Span], spared: Mapping[str, Sequence[str]]
    ) -> tuple[list[Change], list[Change], set[str]]:
        """The changes to take back, the others, and the folders that go along for the named files."""
        history, selection = self._history, self._selection
        live, unlimited = [], replace(selection, paths=())
        for span in spans:
            theirs = set(spared.get(span.id, ()))
            live += [one for one in unlimited.live(history, span) if one.path not in theirs]
        above = {folder for one in live if selection.has(one.path) for folder in e.parents(one.path)}
        folders = {folder for folder in above if not selection.has(folder)}
        changes, beside = list[Change](), list[Change]()
        for one in live:
            goes_along = one.path in folders and not (one.before and one.after)
            (changes if selection.has(one.path) or goes_along else beside).append(one)
        return changes, beside, folders

    def _narrow(self, changes: list[Change]) -> tuple[list[Change], tuple[str, ...]]:
        """The changes, cut down to the selected hunks, and the paths that keep other hunks."""
        from ..parts.files.patch import hunks_of, narrowed

        wanted, found, partly = set(self._selection.hunks), [], []
        paths = {hunk.path for hunk in wanted}
        for change in net(changes):
            every = hunks_of(change, self._present) if change.path in paths else []
            chosen = wanted.intersection(every)
            wanted -= chosen
            if change.path in paths and (not chosen or len(chosen) < len(every)):
                partly.append(change.path)
                found += [narrowed(change, list(chosen), self._present)] if chosen else []
            else:
                found.append(change)
        if wanted:
            path = min(hunk.path for hunk in wanted)
            raise TakebackError(f"That is not a hunk of what the turn did to {path}.", "Look at it again.")
        return found, tuple(partly)

    def _nothing_to_undo(self, choice: Choice) -> NothingToUndo:
        history, request, selection = self._history, self._request, self._selection
        paths, hint = words.listed(request.paths), "`takeback log` shows the history."
        if given := request.turn or request.step:
            return NothingToUndo(f"Nothing of {given} is in effect{f' in {paths}' if paths else ''}.", hint)
        reasons: list[Note | Decision] = [*choice.harms]
        gaps = any(isinstance(one, GapAhead) for one in reasons)
        reasons += notes.about_choice(history, self._present, choice, self._traces, Selection())
        if gap := history.checkpoints()[-1].lost_prompt:
            reasons.append(Trouble("first failed", gap.cause))
        if history.now.rescue_only or history.checkpoints()[-1].rescue_only:
            reasons.append(Trouble("rescue only", self._present.project.root))
        if aside := self._copy.project.store.set_aside_stores():
            reasons.append(Trouble("older set aside", aside[-1].repo))
        for span in () if gaps else history.spans():
            if any(map(counts, selection.live_of(history, span, None))):
                reasons.append(YourEdits(span.after.name))
                break
        message = f"No turn is left that changed {paths}." if paths else "No turn is left to take back."
        return NothingToUndo(message, hint, reasons)

    def _redo(self) -> Outcome:
        history, restore = self._history, self._history.redoable()
        if restore is None:
            hint = "Redo reverses an undo or a `takeback to`. See `takeback log`."
            raise history.dead_end("There is nothing to redo.", hint)
        outcome = self._reverse_restore(restore)
        return replace(outcome, notes=[*notes.about_redo(history, restore), *outcome.notes])

    def _reverse_restore(self, restore: Restore) -> Outcome:
        history, about, touched = self._history, restore.about, set(restore.about.touched)
        if self._request.paths:
            message = "A restore can be reversed only as a whole."
            raise UsageError(message, f"`takeback undo --turn {restore.end.name}` does that.")
        spans = [span for span in history.between(restore.start, restore.end) if span.restore is restore]
        changes = [one for span in spans for one in history.changes(span)]
        changes = [one for one in changes if not touched.isdisjoint([one.path, *e.parents(one.path)])]
        agent = about.agent if about.verb == UNDO else ""
        record = replace(self._record, verb=REDO, reverses=about.key, notify=about.notify, agent=agent)
        record = replace(record, label=about.label if agent else restore_title(restore))
        reversal = replace(self._reversal(changes, restore.start, "restore"), named=[""], moves=about.moves)
        outcome = self._reverse(record, reversal, restore.end.name, restore.end)
        return replace(outcome, errands=self._traces.peers.other_halves(about))

    def _to(self) -> Outcome:
        history, request, present = self._history, self._request, self._present
        target = choose.resolve(history, self._earlier.target if self._earlier else request.target)
        spans = history.between(target, history.now)
        rescued = [change for span in spans for change in history.changes(span) if change.part == e.RESCUE]
        for path in [one for one in request.paths if not any(e.is_under(it.path, [one]) for it in rescued)]:
            if present.get(path) is None and present.trees.get(target, path) is None and not self._earlier:
                message = f"{path} exists neither now nor at {request.target}."
                raise TakebackError(message, "`takeback log PATH` shows a file's history.")
        every = [one for one in self._copy.compare(target, history.now) if one.part != e.RESCUE]
        uncopied = {change.path for change in rescued}
        every = [one for one in every if not (one.path in uncopied and e.is_a(e.SKIPPED, one.before))]
        covered = {change.path for change in every if change.path in uncopied}
        every += [change for change in rescued if change.path not in covered]
        changes = [one for one in every if self._selection.has(one.path)]
        beside = [one for one in every if not self._selection.has(one.path)]
        record = replace(self._record, target=target.id, notify=tuple(history.now.sessions))
        reversal = replace(self._reversal(changes, target, "since"), beside=beside)
        return self._reverse(record, reversal, target.name, target)


def _was_agreed(decision: Decision, agreed: Mapping[str, Sequence[str]]) -> bool:
    return decision.reason in agreed and set(decision.paths) <= set(agreed[decision.reason])
