"""What a call or a turn has destroyed where nobody would notice: outside git's view, or in git itself."""

from __future__ import annotations

from ..basics.record import replace
from ..model import entries as e
from ..model import lists
from ..model.records import END, POST, Destroyed
from ..store.objects import short_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..history.timeline import History
    from ..history.turns import Call, Turn
    from ..model.entries import Change
    from ..model.records import Checkpoint
    from .working_copy import WorkingCopy

_MOST_TOLD, _MOST_NAMES = 50, 5


def with_destroyed(
    copy: WorkingCopy, new: Checkpoint, looks_anyway: bool
) -> tuple[Checkpoint, Destroyed | None]:
    """By the call or the turn that ends here. The session remembers which overwrites have been told."""
    session = new.sessions[new.session]
    is_an_end = new.kind == END or (new.kind == POST and new.call and new.call.writes == "anywhere")
    has_news = new.kind == END and (looks_anyway or session.destroying == new.turn)
    if not (is_an_end and new.turn and copy.tip) or not (has_news or _is_worth_a_look(copy, new)):
        return new, None
    history = copy.history(new)
    if not (turn := history.turn(new.turn)):
        return new, None
    call = next((one for one in turn.calls if one.end is new and new.kind == POST), None)
    changes = _in_files(history, turn, call)
    gone = [one for one in changes if not one.after]
    known = {None} if call else {None, turn.key}  # the window hears of it in the turn in which the model did
    untold = [one for one in changes if one.after and session.told.get(short_hash(one.path)) in known]
    in_git = _in_git(copy, history, call or turn)
    if not (gone or untold or in_git):
        return new, None
    told = [*session.told.items(), *[(short_hash(one.path), turn.key) for one in untold]]
    session = replace(session, told=dict(told[-_MOST_TOLD:]), destroying=turn.key)
    new = replace(new, sessions={**new.sessions, new.session: session})
    return new, _named(gone, untold, in_git)


def _is_worth_a_look(copy: WorkingCopy, new: Checkpoint) -> bool:
    """Most hooks end here, without reading the history."""
    assert copy.tip
    if any(map(_matters, copy.compare(copy.tip, new))):
        return True
    return any(one.before and one.kind != "head" for one in copy.git.compare(copy.tip, new, staging=False))


def _matters(change: Change) -> bool:
    before, after = change.before, change.after
    if not before or not (before.private or before.why in (e.IGNORED, e.TOO_LARGE, e.TOO_MUCH, e.KEY)):
        return False
    if lists.is_output(change.path, before) or lists.is_tool_owned(change.path):
        return False
    if after and after.kind == before.kind:
        return before.kind != e.FOLDER and (before.oid != after.oid or not before.private)
    return before.kind != e.FOLDER


def _in_git(copy: WorkingCopy, history: History, who: Turn | Call) -> list[str]:
    from ..model.gitchanges import git_net

    spans = history.spans_of(who)
    if not (changes := git_net(one for span in spans for one in history.git_owned(span, who))):
        return []
    written = {one.path: one.after.oid for span in spans for one in history.owned(span, who) if one.after}
    return list(dict.fromkeys(one.subject for one in copy.git.discarded(changes, written)))


def _in_files(history: History, turn: Turn, call: Call | None) -> list[Change]:
    """Of what was there when the turn began, and is neither moved nor back as it was."""
    from ..history.changes import net
    from ..history.owners import owner_of
    from ..model.losses import moved_away

    made, busy = list["Change"](), set[str]()
    by_commands: set[str] = set()
    for span in history.between(turn.start, history.now):
        for change in history.changes(span):
            owner = owner_of(change, span)
            if owner.includes(turn):
                made.append(change)
                is_an_edit = owner.calls and all(one.about.writes == "its paths" for one in owner.calls)
                by_commands |= {change.path} if owner.includes(call or turn) and not is_an_edit else set()
            elif change.before and change.after and _matters(change) and not span.restore:
                busy.add(change.path)
    busy = {e.sqlite_base(path) for path in busy} | ({path.rpartition("/")[0] for path in busy} - {""})
    moved, first = moved_away(made), {one.path: one for one in reversed(made)}
    wanted = [one for one in net(made) if one.path in by_commands and first[one.path].before]
    return [
        one for one in wanted if _matters(one) and one.path not in moved and not _is_busy(one, busy, turn)
    ]


def _is_busy(change: Change, busy: set[str], turn: Turn) -> bool:
    """Another program may be what overwrote it."""
    if not change.after or not change.before or any(call.mentions(change.path) for call in turn.calls):
        return False
    return e.is_under(e.sqlite_base(change.path), busy) or change.before.why == e.OUTSIDE


def _named(gone: Sequence[Change], overwritten: Sequence[Change], in_git: Sequence[str]) -> Destroyed:
    from ..model.losses import losses

    def first_few(paths: Sequence[str]) -> tuple[str, ...]:
        return tuple(sorted(dict.fromkeys(map(e.sqlite_base, paths)), key=lambda one: one.count("/")))[
            :_MOST_NAMES
        ]

    lost = [one.path for one in losses([*gone, *overwritten])]
    deleted, changed = first_few([one.path for one in gone]), first_few([one.path for one in overwritten])
    count = len({e.sqlite_base(one.path) for one in (*gone, *overwritten)}) + len(in_git)
    return Destroyed(deleted, changed, tuple(in_git[:_MOST_NAMES]), count, first_few(lost), len(lost))
