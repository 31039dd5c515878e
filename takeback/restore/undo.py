"""What an undo takes back: it chooses the turn or step, and collects what that changed."""

import os
from collections.abc import Mapping, Sequence

from ..basics.errors import TakebackError
from ..basics.record import replace
from ..history.owners import Who, owner_of
from ..history.turns import GAP_LABEL, YOU
from ..model import entries as e
from ..model.entries import Change
from ..model.gitchanges import git_net
from ..model.records import SAVE, Checkpoint, Request, RestoreRecord
from . import asking, gitplanning, nothing, telling
from .conversations import conversation_of
from .job import Job, Work
from .plan import OtherTreeRequest
from .which import choose, worktrees
from .which.choose import Choice
from .which.leftover import just_undone
from .which.passing import Chooser


def choice_for(job: Job) -> Choice:
    """Which turns or step the request means."""
    history, request, selection = job.history, job.request, job.selection
    if job.earlier:  # an undo that was cut short is finished first
        return choose.carried_on(history, job.earlier)
    if request.since:
        return choose.turns_since(history, request.since)
    if request.step:
        return choose.step_named(history, request.step)
    if request.turn:
        return choose.turn_named(history, request.turn, request.everything, request.paths)
    chooser = Chooser(history, selection, job.traces)
    newest = None if request.step is not None else chooser.newest_turn(job.sessions)
    may_finish = request.with_git == "yes" and not selection.paths
    if may_finish and (undone := just_undone(history, selection, job.traces, newest)):
        return undone
    if not newest:  # `--step` with no id
        return chooser.newest_step(job.sessions)
    if job.sessions or selection.paths:
        return newest
    there = worktrees.newer_turn(job.copy.project, history, newest.first)
    return replace(newest, harms=(there, *newest.harms)) if there else newest


def collect(job: Job, choice: Choice) -> Work:
    history, selection, request = job.history, job.selection, job.request
    who, turn = choice.call or choice.turn, choice.turn
    in_other_trees = [] if selection.paths else _in_other_trees(job, choice)
    spared = job.earlier.spared if job.earlier else _spared(job, choice)
    changes, beside, folders = _changes(job, choice, spared, in_other_trees)
    git = gitplanning.of_undo(history, selection, choice)
    if who and not selection.paths and not selection.with_git:
        git = replace(git, left=[*git.left, *job.traces.git_elsewhere(who)])
    compensations = [call for call in choice.calls if selection.is_compensated(history, call)]
    packages = history.packages_in_effect(choice.spans) if who and not request.is_partial else []
    if not (changes or compensations or in_other_trees or git_net(git.taken) or (packages and request.turn)):
        raise nothing.nothing_to_undo(job, choice, git)

    start, end = (who.start, who.end) if who else (choice.spans[0].before, choice.spans[-1].after)
    end = min([end, *(one.end for one in choice.later)], key=history.age)
    files = job.reversal(changes, start, "step" if choice.call else "turn", choice.calls)
    is_whole = not (choice.call or request.is_partial)
    return Work(
        replace(_record(job, choice), spared=spared, folders=tuple(folders)),
        who.name if who else end.name,
        end,
        replace(files, beside=beside, shared=_shared(job, choice, start, end)),
        git,
        in_other_trees,
        notes=list(telling.about_undo(job, choice)),
        decisions=[] if job.earlier else list(asking.about_choice(job, choice)),
        choice=choice,
        compensations=compensations,
        packages=packages,
        conversation=conversation_of(history, turn) if turn and is_whole else None,
    )


def _record(job: Job, choice: Choice) -> RestoreRecord:
    turn, gap = choice.turn, choice.spans[-1].after.lost_prompt
    if turn:
        label, agent = turn.label if turn.agent == SAVE else turn.title, turn.agent
    else:
        label, agent = (GAP_LABEL, gap.agent) if gap else ("", YOU)
    return replace(
        job.record,
        label=choice.call.about.label if choice.call else label,
        agent=agent,
        turn=turn.key if turn else "",
        later=len(choice.later),
        spans=tuple(span.id for span in choice.spans),
        passed=choice.forced_past,
        notify=tuple(sorted({one.session for span in choice.spans for one in span.turns} - {""})),
    )


def _in_other_trees(job: Job, choice: Choice) -> list[OtherTreeRequest]:
    found = [other_tree for one in choice.owners for other_tree in job.traces.in_other_trees(one)]
    roots = [other_tree.root for other_tree in found]
    if twice := [root for root in roots if roots.count(root) > 1]:
        raise TakebackError(f"Several of those turns also changed {twice[0]}.", "Take them back one by one.")
    return [_asked_alike(other_tree, job.request) for other_tree in found]


def _asked_alike(other_tree: OtherTreeRequest, request: Request) -> OtherTreeRequest:
    top = other_tree.root.replace(os.sep, "/")
    excepted = [path[len(top) + 1 :] for path in request.excepted if e.is_under(path, [top])]
    there = replace(other_tree.request, excepted=tuple(excepted), skip_clashes=request.skip_clashes)
    return replace(other_tree, request=replace(there, with_git="yes") if request.with_git == "yes" else there)


def _spared(job: Job, choice: Choice) -> Mapping[str, Sequence[str]]:
    """For each span, the paths that stay: others' changes, and those that the request excepts."""
    history, selection = job.history, job.selection
    owners = list[Who](choice.owners) or [None]
    spared = {
        span.id: set.intersection(*(history.spared(span, who, selection.everything) for who in owners))
        for span in choice.spans
    }
    made = [(span, one) for span in choice.spans for one in history.changes(span)]
    excepted = {one.path for _, one in made if e.is_under(one.path, selection.excepted)}
    needed = {folder for path in excepted for folder in e.parents(path)}
    for span, change in made:
        if change.path in excepted or (change.path in needed and not change.before):
            spared[span.id].add(change.path)
    return {span: sorted(paths) for span, paths in spared.items() if paths}


def _changes(
    job: Job, choice: Choice, spared: Mapping[str, Sequence[str]], in_other_trees: Sequence[OtherTreeRequest]
) -> tuple[list[Change], list[Change], set[str]]:
    """Those to take back, the others, and the folders that go along for the named files."""
    selection, live = job.selection, list[Change]()
    for span in choice.spans:
        theirs = set(spared.get(span.id, ()))
        live += [it for it in replace(selection, paths=()).live(job.history, span) if it.path not in theirs]
    other_trees = [job.copy.project.name_of(one.root) for one in in_other_trees]  # these take back their own
    live = [one for one in live if not e.is_under(one.path, other_trees)]
    above = {folder for one in live if selection.has(one.path) for folder in e.parents(one.path)}
    folders = {folder for folder in above if not selection.has(folder)}
    changes, beside = list[Change](), list[Change]()
    for one in live:
        goes_along = one.path in folders and not (one.before and one.after)
        (changes if selection.has(one.path) or goes_along else beside).append(one)
    return changes, beside, folders


def _shared(job: Job, choice: Choice, start: Checkpoint, end: Checkpoint) -> set[str]:
    """The private files that somebody else overwrote meanwhile."""
    history, found = job.history, set[str]()
    for span in history.between(start, end) if choice.owners and not job.selection.everything else ():
        for one in [] if span.restore else history.changes(span):
            is_overwritten = one.is_private and one.before and one.after and one.before.oid != one.after.oid
            if is_overwritten and not any(map(owner_of(one, span).includes, choice.owners)):
                found.add(e.sqlite_base(one.path))
    return found
