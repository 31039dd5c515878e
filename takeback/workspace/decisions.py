"""Finds the reasons for a restore to stop and ask."""

import time
from collections.abc import Iterator, Sequence

from ..basics.record import replace
from ..history import notes as n
from ..history.changes import counts
from ..history.choose import Choice, Selection
from ..history.entries import parents
from ..history.notes import Decision
from ..history.owners import owner_of
from ..history.plan import Plan
from ..history.records import END, Checkpoint
from ..history.timeline import History
from ..history.turns import Turn
from ..parts.files.gitinfo import Repo, branch_mark
from ..parts.files.present import Present
from ..parts.files.trees import top_of
from ..store.objects import short_hash
from ..system import files

_HOUR = 3600
_LAST_WRITE = 5  # seconds by which an agent's own write may trail its transcript


def about_plan(plan: Plan, present: Present, during: n.During, later: Sequence[Turn]) -> Iterator[Decision]:
    if plan.clashes:
        yield n.Clash(plan.clashes, during, tuple(later))
    if plan.blocked:
        yield n.Blocked(tuple(plan.blocked), next(iter(plan.blocked.values())))
    if plan.in_the_way:
        obstacles = sorted(set(plan.in_the_way.values()))
        reasons = {entry.cause or entry.why for path in obstacles if (entry := present.get(path))}
        yield n.InTheWay(tuple(obstacles), tuple(plan.in_the_way), reasons.pop() if len(reasons) == 1 else "")


def with_rest(decision: Decision, plan: Plan) -> Decision:
    """Adds the files that could be taken back by name, without this decision."""
    if not isinstance(decision, n.Clash | n.Shared | n.Stale):
        return decision
    in_doubt = {*decision.paths, *plan.clashes, *plan.in_the_way}
    files_of_plan = [action.path for action in plan.actions if not action.is_folder]
    rest = [path for path in files_of_plan if in_doubt.isdisjoint([path, *parents(path)])]
    return replace(decision, rest=tuple(rest))


def about_folder(history: History, present: Present, start: Checkpoint) -> Iterator[Decision]:
    for span in history.between(start, history.now) if history.now.inode else ():
        if not (span.turns or span.restore) and _is_another_folder(present, span.before, span.after):
            old = span.before
            while not old.inode and (earlier := history.span_before(old)):
                old = earlier.before
            yield n.Replaced((), present.project.root, old.id)
            return


def _is_another_folder(present: Present, before: Checkpoint, after: Checkpoint) -> bool:
    if not files.same_identity(before.inode, after.inode):
        return bool(after.inode)
    if files.is_lasting(before.inode) or top_of(before).oid == top_of(after).oid:
        return False
    # This disk cannot tell a reused inode from the old one, so the contents have to.
    old, new = (present.trees.children(top_of(side)).keys() - {".git"} for side in (before, after))
    return bool(new - old) and 2 * len(old & new) < len(old)


def about_git(root: str, start: Checkpoint, end: Checkpoint, now: Checkpoint) -> Iterator[Decision]:
    if operation := Repo(root).operation():
        yield n.GitOperation((), operation)
    if start.git and now.git and start.git.branch != (branch := now.git.branch):
        is_new = branch and branch_mark(branch) not in start.git.branches
        if not (is_new and end.git and end.git.branch == branch):
            yield n.OtherBranch((), start.git, now.git)


def about_choice(
    history: History, present: Present, choice: Choice, selection: Selection, by_id: bool
) -> Iterator[Decision]:
    yield from choice.harms
    if turn := choice.turn:
        if choice.foreign:
            yield n.NotYourTurn((), turn)
        if not selection.paths:
            yield from _about_sharing(history, turn, choice)
        if turn.hooked and not turn.ended and not choice.call:
            yield from _about_open_turn(history, present, turn, selection)
        elif turn.hooked and not choice.call and not by_id and turn.key in turn.last.ends:
            yield from _about_silence(history, turn, selection)


def _about_sharing(history: History, turn: Turn, choice: Choice) -> Iterator[Decision]:
    others: dict[str, Turn] = {}
    paths = set()
    for span in choice.spans:
        unheard = history.unheard_from(span) if turn.hooked and not turn.stepped else []
        unheard = [other for other in unheard if other.session != turn.session]
        if unheard or len(span.turns) > 1:
            for change in filter(counts, Selection().live_of(history, span, choice.call or turn)):
                if sharers := [one for one in (*owner_of(change, span).turns, *unheard) if one is not turn]:
                    others |= {other.key: other for other in sharers}
                    paths.add(change.path)
    if others:
        yield n.Shared(tuple(sorted(paths)), turn, tuple(others.values()))


def _about_silence(history: History, turn: Turn, selection: Selection) -> Iterator[Decision]:
    """Changes long after the last hook are yours, or else the agent's hooks have stopped working."""
    ends = (span.after for span in history.spans())
    heard = next(one for one in ends if one.turn or one.restore or one is turn.end)
    if time.time() - heard.time > _HOUR:
        spans = history.between(heard, history.now)
        since = {one.path: span for span in spans for one in selection.live(history, span) if counts(one)}
        if since:
            newest = min((span.after for span in since.values()), key=history.age)
            yield n.Stale(tuple(sorted(since)), turn, heard.time, None, newest.name)


def _about_open_turn(
    history: History, present: Present, turn: Turn, selection: Selection
) -> Iterator[Decision]:
    """With no end hook, changes after the agent's last sign of life would count as the turn's."""
    spans, session = history.between(turn.last, turn.end), short_hash(turn.session)
    gaps = [gap for span in spans for gap in span.after.gaps if gap.kind == END and gap.session == session]
    last_sign = gaps[0].time if gaps else history.last_alive(turn) or turn.last.time
    if gaps or time.time() - last_sign > _HOUR:
        threshold = last_sign if gaps else last_sign + _LAST_WRITE
        live = [one for span in spans for one in selection.live_of(history, span, turn) if counts(one)]
        if changed := {change.path for change in live if present.last_touched(change.path) > threshold}:
            yield n.Stale(tuple(sorted(changed)), turn, last_sign, gaps[0] if gaps else None)
