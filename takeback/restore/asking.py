"""Finds the reasons for a restore to stop and ask."""

import time
from collections.abc import Iterator, Sequence

from ..basics import HOUR
from ..basics.record import replace
from ..history.changes import counts
from ..history.owners import owner_of
from ..history.timeline import History
from ..history.turns import Turn
from ..model.entries import FILE, THINNED, Entry, is_a, parents
from ..model.gitchanges import GitPlan
from ..model.records import END, REDO, TO, UNDO, Checkpoint, RestoreRecord
from ..recording.working_copy import WorkingCopy
from ..snapshot.gitinfo import Repo, branch_mark
from ..snapshot.present import Present
from ..snapshot.trees import top_of
from ..store.objects import short_hash
from ..system import files
from . import decisions as d
from . import gitplanning
from .decisions import Decision
from .files.moves import LARGE_PIECE
from .job import Job, Work
from .plan import Plan, Reversal
from .which.choose import Choice, Selection

_LAST_WRITE = 5  # seconds by which an agent's own write may trail its transcript


def about_restore(job: Job, work: Work, plan: Plan, later: Sequence[Turn]) -> Iterator[Decision]:
    """`later` are the turns whose changes would go with a forced clash."""
    verb, reversal = work.record.verb, work.files
    yield from _about_folder(job.history, job.present, reversal.start)
    yield from gitplanning.decisions(plan.git)
    if verb == UNDO and not job.selection.paths:
        yield from gitplanning.about_brought_in(job.copy, job.history, work.git, plan, reversal)
    if verb in (UNDO, REDO, TO):
        yield from _about_git(
            job.copy, reversal, reversal.start if verb == REDO else work.end, work.record, plan.git
        )
    yield from _about_plan(plan, job.present, reversal, later)
    if verb in (UNDO, REDO, TO):
        yield from _about_dropped(plan, job.present, reversal)


def _about_plan(
    plan: Plan, present: Present, reversal: Reversal, later: Sequence[Turn]
) -> Iterator[Decision]:
    if plan.clashes:
        from . import narrowing

        changes, clashes = reversal.changes, plan.clashes
        has_more = any(not one.is_folder and one.path not in clashes for one in plan.actions)
        can_skip = has_more or narrowing.has_free_hunks(changes, clashes, present)
        lines = narrowing.first_clashes(changes, clashes, present)
        first = next((one for one in changes if one.path == clashes[0]), None)
        is_rescued = first and first.is_private and is_a(FILE, first.before)
        clash = d.Clash(clashes, reversal.during, tuple(later), lines=lines, can_skip=can_skip)
        yield replace(clash, copied_at=reversal.start.id) if is_rescued else clash
    if plan.blocked:
        yield d.Blocked(tuple(plan.blocked), next(iter(plan.blocked.values())))
    if plan.in_the_way:
        obstacles = sorted(set(plan.in_the_way.values()))
        reasons = {entry.cause or entry.why for path in obstacles if (entry := present.get(path))}
        yield d.InTheWay(tuple(obstacles), tuple(plan.in_the_way), reasons.pop() if len(reasons) == 1 else "")


def _about_dropped(plan: Plan, present: Present, reversal: Reversal) -> Iterator[Decision]:
    """Names can only hint at where a dropped file's content went, so any large loss is asked about."""
    first: dict[str, Entry | None] = {}
    for change in (*reversal.changes, *reversal.beside):
        first.setdefault(change.path, change.before)
    if dropped := sorted(path for path, old in first.items() if old and old.why == THINNED):
        replaced = [one.path for one in plan.actions if is_a(FILE, one.now) and not one.mode_only]
        sizes = {path: present.size_on_disk(path) for path in replaced}
        if sum(sizes.values()) >= LARGE_PIECE:
            yield d.LastOfDropped(tuple(sorted(sizes, key=sizes.__getitem__, reverse=True)), tuple(dropped))


def with_rest(decision: Decision, work: Work, plan: Plan) -> Decision:
    """Adds the files that could be taken back by name, without this decision."""
    if not isinstance(decision, d.Clash | d.Shared | d.Stale) or work.record.verb not in (UNDO, REDO, TO):
        return decision
    if isinstance(decision, d.Clash) and work.record.partly:
        return replace(decision, is_of_hunks=True)
    in_doubt = {*decision.paths, *plan.clashes, *plan.in_the_way}
    files_of_plan = [action.path for action in plan.actions if not action.is_folder]
    rest = [path for path in files_of_plan if in_doubt.isdisjoint([path, *parents(path)])]
    return replace(decision, rest=tuple(rest))


def _about_folder(history: History, present: Present, start: Checkpoint) -> Iterator[Decision]:
    for span in history.between(start, history.now) if history.now.inode else ():
        if not (span.turns or span.restore) and _is_another_folder(present, span.before, span.after):
            old = span.before
            while not old.inode and (earlier := history.span_before(old)):
                old = earlier.before
            yield d.Replaced((), present.project.root, old.id)
            return


def _is_another_folder(present: Present, before: Checkpoint, after: Checkpoint) -> bool:
    is_unknown = before.inode and after.inode and files.NO_IDENTITY in (before.inode, after.inode)
    if not is_unknown and not files.same_identity(before.inode, after.inode):
        return bool(after.inode)
    if (not is_unknown and files.is_lasting(before.inode)) or top_of(before).oid == top_of(after).oid:
        return False
    # This disk cannot tell a reused inode from the old one, so the contents have to.
    old, new = (present.trees.children(top_of(side)).keys() - {".git"} for side in (before, after))
    return bool(new - old) and 2 * len(old & new) < len(old)


def _about_git(
    copy: WorkingCopy, reversal: Reversal, end: Checkpoint, record: RestoreRecord, planned: GitPlan
) -> Iterator[Decision]:
    sides = reversal.start, end, reversal.now
    at_start, at_end, now = (side.git or copy.git.in_reftable(side)[0] for side in sides)
    operation = Repo(copy.project.root).operation() or copy.git.in_reftable(reversal.now)[1]
    kinds = {action.kind for action in planned.actions if action.work_tree == ""}
    ends = bool(kinds & {"operation", "folder"})
    is_plain = record.verb == UNDO and record.request.with_git == "along"
    is_our_own = ends and (record.verb == REDO or reversal.resuming or is_plain)
    is_asked = any(stop.why == "under way" for stop in planned.stops)
    concerns_git = record.verb != TO or record.request.takes_git
    if operation and concerns_git and not (is_our_own or is_asked):
        yield d.GitOperation((), operation, ends)
    goes_back = record.verb == TO or bool(kinds & {"head", "folder"})
    if at_start and now and not (goes_back or operation == "rebase") and at_start.branch != now.branch:
        is_new = now.branch and branch_mark(now.branch) not in at_start.branches
        is_the_turns = at_end and at_end.branch == now.branch
        is_fresh = at_end and at_end.head == now.head and branch_mark(now.branch) not in at_end.branches
        if not (is_new and (is_the_turns or is_fresh)):
            yield d.OtherBranch((), at_start, now)


def about_choice(job: Job, choice: Choice) -> Iterator[Decision]:
    history, present, selection = job.history, job.present, job.selection
    by_id = job.request.turn or job.request.since
    yield from choice.harms
    if turn := choice.turn:
        if choice.foreign:
            yield d.NotYourTurn((), turn)
        if not selection.paths:
            yield from _about_sharing(history, turn, choice, selection.with_git)
        if turn.hooked and not turn.ended and not choice.call:
            yield from _about_open_turn(history, present, turn, selection)
        elif turn.hooked and not choice.call and not by_id and turn.key in turn.last.ends:
            yield from _about_silence(history, turn, selection)


def _about_sharing(history: History, turn: Turn, choice: Choice, with_git: bool) -> Iterator[Decision]:
    others: dict[str, Turn] = {}
    paths = set()
    for span in choice.spans:
        unheard = history.unheard_from(span) if turn.hooked and not turn.stepped else []
        unheard = [other for other in unheard if other.session != turn.session]
        if unheard or len(span.turns) > 1:
            changes = list(filter(counts, Selection().live_of(history, span, choice.call or turn)))
            in_git = Selection().git_in(history, span, choice.call or turn, True) if with_git else []
            for change in [*changes, *{one.key: one.as_file() for one in in_git}.values()]:
                if sharers := [one for one in (*owner_of(change, span).turns, *unheard) if one is not turn]:
                    others |= {other.key: other for other in sharers}
                    paths.add(change.path)
    # Turns that ran at the same time and go back together: whose a change is does not matter.
    if any(other not in choice.later for other in others.values()):
        yield d.Shared(tuple(sorted(paths)), turn, tuple(others.values()))


def _about_silence(history: History, turn: Turn, selection: Selection) -> Iterator[Decision]:
    """Changes long after the last hook are yours, or else the agent's hooks have stopped working."""
    ends = (span.after for span in history.spans())
    heard = next(one for one in ends if one.turn or one.restore or one is turn.end)
    if time.time() - heard.time > HOUR:
        spans = history.between(heard, history.now)
        since = {one.path: span for span in spans for one in selection.live(history, span) if counts(one)}
        if since:
            newest = min((span.after for span in since.values()), key=history.age)
            yield d.Stale(tuple(sorted(since)), turn, heard.time, None, newest.name)


def _about_open_turn(
    history: History, present: Present, turn: Turn, selection: Selection
) -> Iterator[Decision]:
    """With no end hook, changes after the agent's last sign of life would count as the turn's."""
    spans, session = history.between(turn.last, turn.end), short_hash(turn.session)
    gaps = [gap for span in spans for gap in span.after.gaps if gap.kind == END and gap.session == session]
    last_sign = gaps[0].time if gaps else history.last_alive(turn) or turn.last.time
    if gaps or time.time() - last_sign > HOUR:
        threshold = last_sign if gaps else last_sign + _LAST_WRITE
        live = [one for span in spans for one in selection.live_of(history, span, turn) if counts(one)]
        if changed := {change.path for change in live if present.last_touched(change.path) > threshold}:
            yield d.Stale(tuple(sorted(changed)), turn, last_sign, gaps[0] if gaps else None)
