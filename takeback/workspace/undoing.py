"""Plans an undo: which turn or step, how much of it, and what to say when there is nothing to take."""

import os
from collections.abc import Mapping, Sequence
from itertools import filterfalse

from ..basics import words
from ..basics.errors import DamagedStore, TakebackError
from ..basics.record import replace
from ..history import choose
from ..history.changes import counts, has_move, net
from ..history.choose import Choice, Selection
from ..history.conversations import conversation_of
from ..history.gitchanges import deletions, git_net
from ..history.notes import (
    Decision,
    GapAhead,
    GitLeft,
    NoCopy,
    Note,
    NothingToUndo,
    Shared,
    Trouble,
    UnknownPath,
    YouDeleted,
    YourEdits,
)
from ..history.owners import Who, owner_of
from ..history.passing import just_undone, newest_step, newest_turn
from ..history.plan import Errand, Outcome, Plan, Reversal
from ..history.records import SAVE, Checkpoint, Request, RestoreRecord
from ..history.timeline import History
from ..history.turns import GAP_LABEL, YOU, Call, Span
from ..model import entries as e
from ..model.entries import Change
from ..restore.notes import about_left
from . import decisions, gitplanning, notes, worktrees
from .finding import Finder
from .gitplanning import GitShare
from .reversing import Reversing
from .traces import DiskTraces
from .working_copy import WorkingCopy


class Undoing:
    def __init__(
        self,
        copy: WorkingCopy,
        history: History,
        record: RestoreRecord,
        earlier: RestoreRecord | None,
        selection: Selection,
        sessions: Sequence[str],
    ) -> None:
        """`earlier` is the unfinished attempt that this one carries on. `sessions` are the caller's."""
        self._copy, self._history, self._selection, self._sessions = copy, history, selection, sessions
        self._record, self._request, self._earlier = record, record.request, earlier
        self._present = copy.present(history.now)
        self._find = Finder(history, self._present)
        self._traces = DiskTraces(copy, self._present, history, record.request.takes_git)
        self._reversing = Reversing(copy, history, selection, bool(earlier))

    def run(self) -> Outcome:
        history, selection, request = self._history, self._selection, self._request
        for path in () if self._earlier else (*request.paths, *filterfalse(os.path.isabs, request.excepted)):
            if not self._is_known(path):
                raise DamagedStore(history.damage) if history.damage else self._unknown(path)
        choice = self._choose()
        turn, call, spared = choice.turn, choice.call, self._spared(choice)
        own_calls = [call] if call else [one for its in (turn, *choice.later) if its for one in its.calls]
        calls = [one for one in own_calls if selection.is_offset(history, one)]
        who, spans = call or turn, choice.spans
        errands = [] if selection.paths else self._errands(choice)
        packages = self._traces.packages(spans) if who and not request.is_partial else []
        changes, beside, folders = self._select(spans, spared, [one.root for one in errands])
        errands = [_limited_alike(errand, request) for errand in errands]
        git = self._in_git(choice)
        if who and not selection.paths and not selection.with_git:
            git = replace(git, left=[*git.left, *self._traces.git_elsewhere(who)])
        takes_git = bool(git_net(git.taken))
        if not (changes or calls or errands or takes_git or (packages and request.turn)):
            raise DamagedStore(history.damage) if history.damage else self._nothing_to_undo(choice, git)
        start, end = (who.start, who.end) if who else (spans[0].before, spans[-1].after)
        end = min([end, *(one.end for one in choice.later)], key=history.age)
        reversal = self._reversing.reversal(changes, start, "step" if call else "turn", own_calls)
        reversal = replace(reversal, beside=beside, shared=self._shared(choice, start, end))
        reversal, partly, clashing = self._narrowed(reversal, own_calls)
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
        outcome = self._reversing.outcome(record, reversal, git, who.name if who else end.name, end)
        outcome = replace(outcome, plan=outcome.plan + Plan(blocked=clashing))
        is_worth_it = any(selection.worth_undoing(one, own_calls) for one in changes)
        can_act = calls or packages or outcome.plan.actions or outcome.decisions or is_worth_it
        if not (can_act or takes_git or errands or self._earlier) and not has_move(changes):
            message = f"Nothing of {outcome.id} can be brought back."
            lost = {loss.path for loss in outcome.plan.lost}
            uncopied = about_left(
                self._present, [one for one in net(changes) if one.path in lost], reversal.during
            )
            reasons = [*uncopied, *outcome.notes, *self._other_copies(choice)]
            raise NothingToUndo(message, "`takeback log` shows the history.", reasons)
        by_id = bool(request.turn or request.since)
        asked = decisions.about_choice(history, self._present, choice, selection, by_id)
        # Turns that ran at the same time go back together, so whose a change is does not matter.
        asked = (
            one
            for one in asked
            if not (isinstance(one, Shared) and all(it in choice.later for it in one.others))
        )
        if gone := tuple(filter(self._can_be_recovered, outcome.plan.clashes)):
            outcome = replace(outcome, notes=[*outcome.notes, YouDeleted(gone)])
        if not self._earlier:
            outcome = replace(outcome, decisions=[*asked, *outcome.decisions])
        told = [
            *outcome.notes,
            *notes.about_choice(history, self._present, choice, self._traces, selection),
        ]
        told = notes.without_doubles(told, outcome.plan, {one.folder for one in packages})
        told += self._other_copies(choice, in_git=not selection.with_git)
        told += [Trouble("git config", repo) for repo in self._copy.git.reconfigured(spans) if who]
        if turn and not self._earlier and turn.session not in self._sessions:
            told += notes.about_work(history, turn)
        if choice.passed and choice.passed.because == "running" and not self._earlier:
            told += notes.about_work(history, choice.passed.turn, is_newer=True)
        along = tuple(one.path for one in outcome.plan.actions if one.path in folders)
        record = replace(outcome.record, folders=along)
        time = turn.last.time if turn and not call else end.time
        outcome = replace(outcome, packages=packages, later=len(choice.later))
        if turn and not call and not request.is_partial:
            outcome = replace(outcome, conversation=conversation_of(history, turn))
        return replace(outcome, record=record, time=time, notes=told, calls=calls, errands=errands)

    def _errands(self, choice: Choice) -> list[Errand]:
        found = [errand for one in choice.owners for errand in self._traces.errands(one)]
        roots = [errand.root for errand in found]
        if twice := [root for root in roots if roots.count(root) > 1]:
            raise TakebackError(
                f"Several of those turns also changed {twice[0]}.", "Take them back one by one."
            )
        return found

    def _in_git(self, choice: Choice) -> GitShare:
        history, selection = self._history, self._selection
        if not choice.later:
            return gitplanning.of_undo(history, selection, choice.spans, choice.call or choice.turn)
        shares = [
            gitplanning.of_undo(history, selection, history.spans_of(one), one) for one in choice.owners
        ]
        taken, left = [it for one in shares for it in one.taken], [it for one in shares for it in one.left]
        by_span = {span: keys for one in shares for span, keys in one.by_span.items()}
        return replace(
            shares[0],
            taken=list(dict.fromkeys(taken)),
            left=git_net(left),
            by_span=by_span,
            spans=choice.spans,
        )

    def _shared(self, choice: Choice, start: Checkpoint, end: Checkpoint) -> set[str]:
        """The private files that somebody else overwrote meanwhile."""
        history, found = self._history, set[str]()
        for span in history.between(start, end) if choice.owners and not self._selection.everything else ():
            for one in [] if span.restore else history.changes(span):
                is_overwritten = (
                    one.is_private and one.before and one.after and one.before.oid != one.after.oid
                )
                if is_overwritten and not any(map(owner_of(one, span).includes, choice.owners)):
                    found.add(e.sqlite_base(one.path))
        return found

    def _can_be_recovered(self, path: str) -> bool:
        if self._find.exists(path):
            return False
        file = self._find.deletions.file_at(path)
        return not (file and (file.why_no_copy or file.copied))  # an older copy has a note of its own

    def _choose(self) -> Choice:
        history, request, earlier = self._history, self._request, self._earlier
        if earlier:
            ends = filter(None, map(history.checkpoint, earlier.spans))
            spans = [span for end in ends if (span := history.span_before(end))]
            if len(spans) < len(earlier.spans):
                message = "The turn of the unfinished undo has been cleaned up."
                raise history.dead_end(message, "`takeback redo` reverses the part that was done.")
            taken = tuple(span for span in spans if span.id not in earlier.passed)
            if request.since and (first := history.turn(earlier.turn)):
                later = {one.key: one for span in taken for one in span.turns if one is not first}
                return Choice(taken, first, later=tuple(later.values()))
            return Choice(taken, history.turn(earlier.turn), forced_past=earlier.passed)
        if request.since:
            return choose.turns_since(history, request.since)
        if request.step:
            return choose.step_named(history, request.step)
        if request.turn:
            return choose.turn_named(history, request.turn, request.everything, request.paths)
        may_finish = request.with_git == "yes" and not self._selection.paths
        if request.step is not None:
            undone = just_undone(history, self._selection, self._traces, None) if may_finish else None
            return undone or newest_step(history, self._selection, self._sessions, self._traces)
        choice = newest_turn(history, self._selection, self._sessions, self._traces)
        if may_finish and (undone := just_undone(history, self._selection, self._traces, choice)):
            return undone
        if self._sessions or self._selection.paths:
            return choice
        newest = next((one.concerns for one in choice.harms if one.concerns), choice.turn)
        there = worktrees.newer_turn(self._present.project, history, newest)
        return replace(choice, harms=(replace(there, turn=choice.turn), *choice.harms)) if there else choice

    def _spared(self, choice: Choice) -> Mapping[str, Sequence[str]]:
        if self._earlier:
            return self._earlier.spared
        history, everything, owners = (
            self._history,
            self._selection.everything,
            list[Who](choice.owners) or [None],
        )
        spared = {
            span.id: set.intersection(*(history.spared(span, who, everything) for who in owners))
            for span in choice.spans
        }
        made = [(span, one) for span in choice.spans for one in self._history.changes(span)]
        excepted = {one.path for _, one in made if e.is_under(one.path, self._selection.excepted)}
        needed = {folder for path in excepted for folder in e.parents(path)}
        for span, change in made:
            if change.path in excepted or (change.path in needed and not change.before):
                spared[span.id].add(change.path)
        return {span: sorted(paths) for span, paths in spared.items() if paths}

    def _unknown(self, path: str) -> TakebackError:
        """`log` may have shown only its name."""
        if os.path.isabs(path):
            message = f"{path} is outside the project, and no turn is known to have changed it."
            return TakebackError(message, "For another project, use `takeback -C FOLDER`.")
        name = path.rpartition("/")[2]
        return UnknownPath(path, [one for one in self._find.changed_paths(name, path) if one != path])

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
        self, spans: Sequence[Span], spared: Mapping[str, Sequence[str]], elsewhere: Sequence[str]
    ) -> tuple[list[Change], list[Change], set[str]]:
        """The changes to take back, the others, and the folders that go along for the named files."""
        history, selection = self._history, self._selection
        live, unlimited = [], replace(selection, paths=())
        for span in spans:
            theirs = set(spared.get(span.id, ()))
            live += [one for one in unlimited.live(history, span) if one.path not in theirs]
        roots = [
            self._present.project.name_of(root) for root in elsewhere
        ]  # those work trees take back their own
        live = [one for one in live if not e.is_under(one.path, roots)]
        above = {folder for one in live if selection.has(one.path) for folder in e.parents(one.path)}
        folders = {folder for folder in above if not selection.has(folder)}
        changes, beside = list[Change](), list[Change]()
        for one in live:
            goes_along = one.path in folders and not (one.before and one.after)
            (changes if selection.has(one.path) or goes_along else beside).append(one)
        return changes, beside, folders

    def _narrowed(
        self, reversal: Reversal, calls: Sequence[Call]
    ) -> tuple[Reversal, tuple[str, ...], Mapping[str, str]]:
        """Cut down as the request asks; the paths that keep something; and why those that clash do."""
        if not (self._request.hunks or self._request.skip_clashes):
            return reversal, (), {}
        from . import narrowing

        part, left = narrowing.to_hunks(reversal.changes, self._request.hunks, self._present), set[str]()
        rounds = 3 if self._request.skip_clashes else 0  # leaving one change out can make another clash
        for _ in range(rounds):
            plan = self._reversing.plan_files(replace(reversal, changes=part.changes), Plan())
            if not (clashes := plan.clashes):
                break
            part, left = narrowing.without_clashes(part, clashes, self._present), left.union(clashes)
        is_worth_it = any(self._selection.worth_undoing(one, calls) for one in part.changes)
        if left and not is_worth_it and not has_move(part.changes):
            hint = "Without --skip-clashes it says more, and what --force would do."
            raise TakebackError(f"All that is left to take back clashes: {words.listed(sorted(left))}.", hint)
        why = narrowing.why_left(reversal.changes, sorted(left), self._present)
        return replace(reversal, changes=part.changes), part.partly, why

    def _other_copies(self, choice: Choice, in_git: bool = True) -> list[Note]:
        """A file with no copy may lie in a stash or commit of that turn, or have an older copy."""
        history, found = self._history, list[Note]()
        harmful = [one.newer for one in choice.harms if isinstance(one, NoCopy)]
        for turn in [*harmful, *filter(None, [choice.turn])]:
            spans = history.spans_of(turn)
            lost = self._reversing.lost([change for span in spans for change in history.owned(span, turn)])
            if lost and in_git:
                found += self._copy.git.copies_in(Selection().git_of(history, spans, turn), lost)
            found += self._find.older_copies(lost)
        return found

    def _nothing_to_undo(self, choice: Choice, git: GitShare) -> NothingToUndo:
        history, request, selection = self._history, self._request, self._selection
        paths, hint = words.listed(request.paths), "`takeback log` shows the history."
        if request.excepted and choice.spans:
            what = f'"{words.short(choice.turn.title)}"' if choice.turn else request.turn
            message = f"Apart from {words.listed(request.excepted)}, nothing of {what} is in effect."
            return NothingToUndo(message, "For an older turn, add --turn with its id from `takeback log`.")
        if request.since:
            return NothingToUndo("Nothing of the turns since then is in effect.", hint)
        if (given := request.turn or request.step) and git.left:
            left = GitLeft(tuple(git.left), "step" if choice.call else "turn")
            return NothingToUndo(f"No change of {given} to a file is in effect.", "", [left])
        if given:
            return NothingToUndo(f"Nothing of {given} is in effect{f' in {paths}' if paths else ''}.", hint)
        reasons: list[Note | Decision] = [*choice.harms, *self._other_copies(choice)]
        gaps = any(isinstance(one, GapAhead) for one in reasons)
        reasons += notes.about_choice(history, self._present, choice, self._traces, Selection())
        if gap := history.beginning().lost_prompt:
            reasons.append(Trouble("first failed", gap.cause))
        if history.now.rescue_only or history.beginning().rescue_only:
            reasons.append(Trouble("rescue only", self._present.project.root))
        if aside := self._copy.project.store.set_aside_stores():
            reasons.append(Trouble("older set aside", aside[-1].repo))
        for span in () if gaps else history.spans():
            lost_git = deletions(selection.git_in(history, span, None))
            if lost_git or any(map(counts, selection.live_of(history, span, None))):
                reasons.append(YourEdits(span.after.name))
                break
        reasons += self._deleted_by_you()
        message = f"No turn is left that changed {paths}." if paths else "No turn is left to take back."
        return NothingToUndo(message, hint, reasons)

    def _deleted_by_you(self) -> list[YouDeleted]:
        missing = list(filterfalse(self._find.exists, self._request.paths))
        every = self._find.deletions if missing else ()
        paths = tuple(one.path for one in every if one.path in missing and not one.why_no_copy)
        return [YouDeleted(paths)] if paths else []


def _limited_alike(errand: Errand, request: Request) -> Errand:
    top = errand.root.replace(os.sep, "/")
    excepted = [path[len(top) + 1 :] for path in request.excepted if e.is_under(path, [top])]
    there = replace(errand.request, excepted=tuple(excepted), skip_clashes=request.skip_clashes)
    return replace(errand, request=there)
