"""After an undo that left git as it was, `takeback --git` finishes that turn, and takes no older one."""

from ...history.changes import counts
from ...history.timeline import History
from ...model.records import UNDO, RestoreRecord
from .choose import Choice, Selection
from .harms import Traces


def just_undone(
    history: History, selection: Selection, traces: Traces, following: Choice | None
) -> Choice | None:
    """The turn that the newest undo took without its git changes, if nothing has happened since.

    A newer turn that has changed the same branch goes first. `following` is the one that is next otherwise.
    """
    found, finished = list[Choice](), set[tuple[str, ...]]()
    for span in history.spans():
        if span.turns and (any(map(counts, history.changes(span))) or history.git_changes(span)):
            break
        about = span.restore.about if span.restore and history.is_standing(span.restore) else None
        if about and about.verb == UNDO and not about.paths and about.spans not in finished:
            finished.add(about.spans)
            is_settled = about.request.with_git == "yes" or (about.request.takes_git and not about.git_left)
            found += [] if is_settled else [_taken_by(history, about)]
    keys = [(one, _git_keys(history, selection, traces, one)) for one in [*found, *filter(None, [following])]]
    keys = [(one, its_own) for one, its_own in keys if its_own]
    if not keys or keys[0][0] is following:
        return None
    alike = [one for one, its_own in keys if not its_own.isdisjoint(keys[0][1])]
    return min(alike, key=lambda one: history.age(one.spans[-1].after))


def _taken_by(history: History, undo: RestoreRecord) -> Choice:
    ends = filter(None, map(history.checkpoint, undo.spans))
    spans = tuple(span for end in ends if end.id not in undo.passed and (span := history.span_before(end)))
    turn = history.turn(undo.turn)
    calls = turn.calls if turn and undo.request.step is not None else ()
    return Choice(spans, turn, next((one for one in calls if tuple(history.spans_of(one)) == spans), None))


def _git_keys(history: History, selection: Selection, traces: Traces, choice: Choice) -> set[str]:
    who = choice.call or choice.turn
    changes = selection.git_of(history, choice.spans, who) + (traces.git_elsewhere(who) if who else [])
    return {change.key for change in changes} if choice.spans else set()
