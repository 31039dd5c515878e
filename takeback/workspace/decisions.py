"""Finds the reasons for a restore to stop and ask."""

import time
from collections.abc import Iterator

from ..history import notes as n
from ..history.changes import counts, is_loss
from ..history.choose import Choice, Selection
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


def about_plan(plan: Plan, during: n.During) -> Iterator[Decision]:
    if plan.clashes:
        yield n.Clash(plan.clashes, during)
    if plan.in_the_way:
        yield n.InTheWay(tuple(sorted(set(plan.in_the_way.values()))), tuple(plan.in_the_way))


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
    yield from about_blockers(history, choice, selection)
    if turn := choice.turn:
        if choice.foreign:
            yield n.NotYourTurn((), turn)
        if not selection.paths:
            yield from _about_sharing(history, turn, choice)
        if turn.hooked and not turn.ended and not choice.call:
            yield from _about_open_turn(history, present, turn, selection)
        elif turn.hooked and not choice.call and not by_id:
            yield from _about_silence(history, turn, selection)


def about_blockers(history: History, choice: Choice, selection: Selection) -> Iterator[Decision]:
    for span in choice.blockers[:3]:
        live = selection.live(history, span)
        if gap := span.after.lost_prompt:
            changed = tuple(change.path for change in live if counts(change))
            yield n.GapAhead((), gap, span.after.name, changed, choice.turn)
        else:
            lost = tuple(change.path for change in live if is_loss(change))
            yield n.NoCopy(lost, span.turns[-1], choice.turn)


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
        since = [one for span in history.between(heard, history.now) for one in selection.live(history, span)]
        if changed := {change.path for change in since if counts(change)}:
            yield n.Stale(tuple(sorted(changed)), turn, heard.time, None)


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
