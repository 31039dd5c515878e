"""What a turn did, when nothing of it can come back. A turn of which this finds nothing is passed over."""

from collections.abc import Sequence
from typing import Protocol

from ...basics.record import replace
from ...history.changes import counts, counts_for, is_loss, net, without_folders
from ...history.timeline import History
from ...history.turns import Call, Span, Turn
from ...model import entries as e
from ...model import lists
from ...model.entries import Change, Entry, is_a, same
from ...model.gitchanges import GitChange, beyond_staging
from ...model.packages import PackageChange, Reinstall
from ...model.records import Gap
from .. import decisions as d
from ..decisions import Harm
from ..notes import OtherProject
from ..plan import OtherTreeRequest
from .choose import Selection
from .yours import afterwards, left_as_yours

_NO_WORK = ("", e.GIT, e.WORKTREE, e.DEPENDENCY, *e.NEVER_WORK)  # why a new path is left out


class Traces(Protocol):
    """What a turn may have done out of the checkpoints' sight."""

    def other_projects(self, turn: Turn) -> list[OtherProject]: ...
    def reinstalls(self, changes: Sequence[PackageChange]) -> list[Reinstall]: ...
    def in_other_trees(self, who: Turn | Call) -> list[OtherTreeRequest]: ...
    def git_elsewhere(self, who: Turn | Call) -> list[GitChange]: ...
    def destroys(self, change: GitChange) -> bool: ...


class Harms:
    def __init__(self, history: History, selection: Selection, traces: Traces) -> None:
        self._history, self._selection, self._traces = history, selection, traces

    def of_turn(self, turn: Turn, spans: Sequence[Span]) -> list[Harm]:
        found = self._only_git(turn, turn, spans)
        if turn.agent == "watch":
            return found
        standing = self._standing(spans)
        packages = [] if self._selection.paths else self._history.packages_in_effect(standing)
        if packages:
            found.append(d.OnlyPackages((), turn, tuple(self._traces.reinstalls(packages))))
        live, environments = self._live(turn, spans), {one.folder for one in packages}
        found += _uncopied(turn, [one for one in net(live) if one.path not in environments])
        found += self._own_work(turn, spans) + self._beyond(turn, standing)
        found += self._in_the_background(turn) if standing else []
        return found or (self._unseen(turn) if standing else [])

    def of_step(self, turn: Turn, call: Call) -> list[Harm]:
        spans = self._history.spans_of(call)
        return _uncopied(turn, self._live(call, spans)) + self._only_git(turn, call, spans)

    def of_gap(self, unseen: Turn, span: Span, gap: Gap) -> list[Harm]:
        """Even with no change to show: nobody knows what that turn did to files that are not covered."""
        history, selection = self._history, self._selection
        changed = tuple(change.path for change in selection.live(history, span) if counts(change))
        is_undone_by_paths = any(map(counts, history.changes(span))) and not Selection().live(history, span)
        if not changed and (selection.paths or is_undone_by_paths or not history.in_effect(span.after)):
            return []
        return [d.GapAhead(changed, unseen, gap, span.after.name)]

    def since_its_undo(self, turn: Turn) -> list[Harm]:
        """Its command may have gone on. That undo has named what came before it."""
        late = afterwards(self._history, turn, self._selection, since_undo=True)
        return [d.AfterItsEnd(one.paths, turn, one) for one in late]

    def in_git(self, who: Turn | Call, spans: Sequence[Span]) -> list[GitChange]:
        if self._selection.paths or not (standing := self._standing(spans)):
            return []
        return self._selection.git_of(self._history, standing, who) + self._traces.git_elsewhere(who)

    def _standing(self, spans: Sequence[Span]) -> list[Span]:
        return [span for span in spans if self._history.in_effect(span.after)]

    def _live(self, who: Turn | Call, spans: Sequence[Span]) -> list[Change]:
        return self._selection.live_in(self._history, spans, who)

    def _only_git(self, turn: Turn, who: Turn | Call, spans: Sequence[Span]) -> list[Harm]:
        """With git declined. Making commits loses nothing, so a turn that did only that is passed over."""
        changes = self.in_git(who, spans)
        if not any(map(self._traces.destroys, beyond_staging(changes) or changes)):
            return []
        return [d.OnlyGit((), turn, tuple(changes), who.name if isinstance(who, Call) else "")]

    def _own_work(self, turn: Turn, spans: Sequence[Span]) -> list[Harm]:
        """The turn as a whole changed nothing, so what one of its steps made, a later one took away."""
        made: set[str] = set()
        at_start: dict[str, Entry | None] = {}
        found: list[Harm] = []
        for span in spans if self._history.now.inode else ():
            calls = [call for call in span.calls if call.turn == turn.key]
            changes = list(filter(counts, self._live(turn, [span])))
            if lost := tuple(change.path for change in changes if change.path in made):
                found = [d.OwnWork(lost, turn, calls[-1].name if calls else "", span.before.id)]
            made.difference_update(lost)
            is_from_git = any(map(_checks_out, self._history.git_changes(span)))
            for change in changes:
                first = at_start.setdefault(change.path, change.before)
                if _leaves_content(change) and not same(change.after, first) and not is_from_git:
                    made.add(change.path)
        return found

    def _beyond(self, turn: Turn, standing: Sequence[Span]) -> list[Harm]:
        ends = {span.id for span in standing}
        calls = tuple(call.about for call in turn.calls if call.went_beyond and call.end.id in ends)
        return [d.OnlyBeyond((), turn, calls)] if calls and not self._selection.paths else []

    def _in_the_background(self, turn: Turn) -> list[Harm]:
        history, selection = self._history, self._selection
        during = left_as_yours(history, turn, selection) if turn.background else ()
        late: list[Harm] = [d.AfterItsEnd(it.paths, turn, it) for it in afterwards(history, turn, selection)]
        return [d.InBackground(during, turn), *late] if during else late

    def _unseen(self, turn: Turn) -> list[Harm]:
        if self._selection.paths or not turn.hooked:
            return []
        if others := self._traces.other_projects(turn):
            return [d.Elsewhere((), turn, one) for one in others]
        calls = tuple(call.about for call in turn.calls if _may_have_acted_unseen(call, turn))
        return [d.NoTrace((), turn, calls)] if calls and not _left_a_trace(self._history, turn) else []


def _checks_out(change: GitChange) -> bool:
    """What this puts in a file comes from git, so it is no loss when it goes again."""
    return change.kind == "head" or (change.kind == "stash" and bool(change.after))


def _may_have_acted_unseen(call: Call, turn: Turn) -> bool:
    """All that an edit or a fully known command does is looked at."""
    about = call.about
    has_run = call.ran and bool(about.result or turn.still_running or turn.key in turn.end.timing.interrupted)
    return has_run and about.writes == "anywhere" and not (about.is_check or about.is_complete)


def _left_a_trace(history: History, turn: Turn) -> bool:
    """Which has been taken back since, or was left on purpose."""
    spans = history.spans_of(turn)
    in_files = any(counts_for(turn.calls, one) for span in spans for one in history.owned(span, turn))
    return in_files or bool(turn.other_trees) or any(history.git_owned(span, turn) for span in spans)


def _leaves_content(change: Change) -> bool:
    return is_a(e.FILE, change.after) or is_a(e.LINK, change.after)


def _uncopied(turn: Turn, changes: list[Change]) -> list[Harm]:
    found: list[Harm] = []
    for change in without_folders(changes):
        before, after = change.before, change.after
        if before and is_loss(change):
            found.append(d.NoCopy((change.path,), turn, after is None, before.cause or before.why))
        elif after and not before and after.why not in _NO_WORK and not lists.is_output(change.path, after):
            found.append(d.OnlyIgnored((change.path,), turn, after.why))
    return found


def each_story_once(harms: Sequence[Harm]) -> list[Harm]:
    """One reason for all the paths that have the same story."""
    stories: list[Harm] = []
    paths: dict[int, list[str]] = {}
    for harm in harms:
        story = replace(harm, paths=())
        stories += [] if story in stories else [story]
        paths.setdefault(stories.index(story), []).extend(harm.paths)
    return [replace(story, paths=tuple(dict.fromkeys(paths[at]))) for at, story in enumerate(stories)]
