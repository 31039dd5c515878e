"""Git's share of a restore: which changes it takes, and what it says of those that it leaves."""

from collections.abc import Collection, Iterator, Sequence

from ..basics.record import Record, replace
from ..history.owners import Who
from ..history.timeline import History
from ..history.turns import Restore, Span
from ..model.entries import GIT, is_under
from ..model.gitchanges import (
    SETTINGS_AND_REPAIRS,
    GitChange,
    GitPlan,
    GitReversal,
    GitStop,
    deletions,
    git_net,
)
from ..model.records import UNDO, Checkpoint, RestoreRecord
from ..model.trouble import Trouble
from ..recording.working_copy import WorkingCopy
from ..store.writer import Writer
from . import decisions as d
from . import notes as n
from .plan import Plan, Reversal
from .which.choose import Choice, Selection

_MOST_STOPS = 5


class GitShare(Record):
    taken: Sequence[GitChange] = ()  # oldest first
    left: Sequence[GitChange] = ()  # what they come to
    by_span: dict[str, list[str]] = {}  # the keys of those taken
    spans: Sequence[Span] = ()


def of_undo(history: History, selection: Selection, choice: Choice) -> GitShare:
    if not choice.later:
        return _of_one(history, selection, choice.spans, choice.call or choice.turn)
    shares = [_of_one(history, selection, history.spans_of(one), one) for one in choice.owners]
    return GitShare(
        list(dict.fromkeys(change for one in shares for change in one.taken)),
        git_net(change for one in shares for change in one.left),
        {span: keys for one in shares for span, keys in one.by_span.items()},
        choice.spans,
    )


def _of_one(history: History, selection: Selection, spans: Sequence[Span], who: Who) -> GitShare:
    made = {span.id: selection.git_in(history, span, who, selection.with_git) for span in spans}
    every = [change for changes in made.values() for change in changes]
    taken = every if selection.with_git else deletions(every)
    # Some of what is staged may go back now, and the rest later.
    keys = {
        change.key
        for change in taken
        if change.kind != "staged" or not (selection.paths or selection.excepted)
    }
    by_span = {span: sorted(keys.intersection(one.key for one in its)) for span, its in made.items()}
    left = [] if selection.with_git or selection.paths else selection.git_of(history, spans, who)
    left = [change for change in left if change.key not in keys]
    return GitShare(taken, left, {span: its for span, its in by_span.items() if its}, spans)


def of_redo(history: History, restore: Restore, spans: Sequence[Span]) -> GitShare:
    touched = set(restore.about.git_touched)
    changes = [one for span in spans for one in history.git_changes(span, True)] if touched else []
    return GitShare([change for change in changes if change.key in touched], spans=spans)


def of_to(copy: WorkingCopy, history: History, selection: Selection, target: Checkpoint) -> GitShare:
    # Staging is slow to compare. Unless it is to go back, it matters only if nothing else has changed.
    for staging in (selection.with_git, True):
        if since := [
            one
            for one in copy.git.compare(target, history.now, staging)
            if one.kind not in SETTINGS_AND_REPAIRS
        ]:
            break
    since = list(filter(selection.has_git, since))
    if selection.with_git:
        return GitShare(since)
    # A deleted repository comes back as it last was, so that no later commit is lost.
    needed = deletions(since)
    gone = {change.repo: change for change in needed if change.is_whole}
    for span in history.between(target, history.now) if gone else ():
        for one in [one for one in history.git_changes(span) if one.is_whole and one.repo in gone]:
            gone[one.repo] = replace(one, after="") if one.before == gone[one.repo].before else gone[one.repo]
    places = [change for change in needed if not change.is_whole]
    left = [change for change in git_net(since) if change.repo not in gone and change not in places]
    return GitShare([*gone.values(), *places], [] if selection.paths else left)


def of_recover(history: History, spans: Collection[Span], tops: Sequence[str]) -> GitShare:
    """`tops` are the git folders that come back."""
    made = {span.id: deletions(history.git_changes(span)) for span in spans if tops}
    own = {span: [one for one in its if is_under(one.repo, tops)] for span, its in made.items()}
    by_span = {span: [one.key for one in its] for span, its in own.items() if its}
    return GitShare([one for its in own.values() for one in its], by_span=by_span)


def plan(copy: WorkingCopy, share: GitShare, reversal: GitReversal, moved: Collection[str] = ()) -> GitPlan:
    if not share.taken:
        return GitPlan()
    spans = [(span.before, span.after) for span in share.spans]
    is_preview = not isinstance(copy.files.objects, Writer)
    return copy.git.plan(replace(reversal, is_preview=is_preview, spans=spans, moved=moved))


def not_to_be_moved(taken: Sequence[GitChange]) -> set[str]:
    """Moving a `.git` back is not enough if it has changed inside, or is a file that git has rewritten."""
    changed = {change.repo for change in taken if not change.is_whole}
    gone = [change for change in taken if change.is_deletion]
    return {
        one.repo for one in gone if one.repo in changed or (one.moved and one.before.startswith("gitdir:"))
    }


def recorded(record: RestoreRecord, share: GitShare, planned: GitPlan) -> RestoreRecord:
    held = set(planned.held)
    taken = {span: [key for key in keys if key not in held] for span, keys in share.by_span.items()}
    touched = tuple(sorted({action.key for action in planned.actions}))
    return replace(record, git_taken=taken, git_touched=touched, git_left=tuple(sorted(held)))


def decisions(planned: GitPlan) -> Iterator[d.Decision]:
    """One for each kind of trouble in a repository's staging area, and for a few of its refs."""
    alike: dict[tuple[str, str, str], list[GitStop]] = {}
    for stop in planned.stops:
        alike.setdefault((stop.why, stop.change.repo, stop.change.kind), []).append(stop)
    for (_, _, kind), stops in alike.items():
        shown = stops[: 1 if kind == "staged" else _MOST_STOPS]
        yield from (d.InGit((), stop) for stop in shown[:-1])
        yield d.InGit((), shown[-1], len(stops) - len(shown))


def about_brought_in(
    copy: WorkingCopy, history: History, share: GitShare, plan: Plan, reversal: Reversal
) -> Iterator[d.Decision]:
    """Reverting their files alone would look like your own change, and the next commit would publish it."""
    changes, files = [*share.taken, *share.left], [one.path for one in plan.actions if not one.is_folder]
    if not files or not any(map(_moves_a_commit, changes)):
        return
    spans = [(span.before, span.after) for span in share.spans]
    in_git = GitReversal(changes, reversal.start, reversal.now, UNDO, spans=spans)
    moving = [span for span in share.spans if any(map(_moves_a_commit, history.git_changes(span)))]
    maybe_theirs = {one.path for span in moving for one in history.changes(span)}
    for stop in copy.git.brought_in(in_git, plan.git):
        if any(is_under(path, [stop.change.work_tree or ""]) for path in files):
            yield d.InGit((), stop, rest=tuple(path for path in files if path not in maybe_theirs))


def _moves_a_commit(change: GitChange) -> bool:
    return change.kind in ("ref", "head")


def notes(share: GitShare, planned: GitPlan, reversal: Reversal, wanted: bool) -> Iterator[n.Note]:
    start, now, during = reversal.start, reversal.now, reversal.during
    if share.left:
        yield n.GitLeft(tuple(share.left), during)
    if planned.staying:
        held = set(planned.held)
        yield n.GitLeft(
            tuple(one for one in git_net(share.taken) if one.key in held), during, planned.staying
        )
        yield from (stop.copy for stop in planned.staying if stop.copy)
    yield from (
        n.Borrowed(*one) for one in planned.borrowed if any(it.repo == one[0] for it in planned.actions)
    )
    yield from map(n.WorktreeLeft, planned.worktrees)
    if wanted and (GIT not in start.parts or ".git" in now.forgotten):
        yield Trouble("git unknown", start.id)
