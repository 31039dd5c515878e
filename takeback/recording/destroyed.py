"""What a call or a turn has destroyed where nobody would notice: outside git's view, or in git itself."""

from __future__ import annotations

from ..basics import MB
from ..basics.record import replace
from ..model import entries as e
from ..model import lists
from ..model.records import POST, PRE, Destroyed
from ..store.objects import short_hash
from ..system import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..history.timeline import History
    from ..history.turns import Call, Turn
    from ..model.entries import Change
    from ..model.gitchanges import GitChange
    from ..model.records import Checkpoint, Session
    from .working_copy import WorkingCopy

_MOST_TOLD, _MOST_NAMES = 50, 5


def with_destroyed(
    copy: WorkingCopy, new: Checkpoint, turn_key: str, looks_anyway: bool
) -> tuple[Checkpoint, Destroyed | None]:
    """By the call or the turn that ends here. The session remembers which overwrites have been told."""
    session = new.sessions[new.session]
    has_news = looks_anyway or session.destroying == turn_key
    if not (turn_key and copy.tip) or not (has_news or _is_worth_a_look(copy, new)):
        return new, None
    if new.kind == PRE:  # a call that is still running did it, and its own hook will find nothing new
        return _with_session(new, replace(session, destroying=turn_key)), None
    history = copy.history(new)
    if not (turn := history.turn(turn_key)):
        return new, None
    call = next((one for one in turn.calls if one.end is new and new.kind == POST), None)
    changes = _in_files(history, turn, call)
    gone = [one for one in changes if not one.after]
    known = {None} if call else {None, turn.key}  # the window hears of it in the turn in which the model did
    untold = [one for one in changes if one.after and session.told.get(short_hash(one.path)) in known]
    untold = [one for one in untold if not _only_adds(copy, one)]
    in_git, has_removed_a_worktree = _in_git(copy, history, turn, call)
    closed = [one.path[:-5] for one in gone if has_removed_a_worktree and one.path.endswith("/.git")]
    gone = [one for one in gone if not e.is_under(one.path, closed) or _is_a_secret(one.path)]
    if not (gone or untold or in_git):
        return new, None
    told = [*session.told.items(), *[(short_hash(one.path), turn.key) for one in untold]]
    session = replace(session, told=dict(told[-_MOST_TOLD:]), destroying=turn.key)
    return _with_session(new, session), replace(_named(gone, untold, in_git), turn=turn.key)


def _with_session(new: Checkpoint, session: Session) -> Checkpoint:
    return replace(new, sessions={**new.sessions, new.session: session})


def _only_adds(copy: WorkingCopy, change: Change) -> bool:
    """As `>> .env` does."""
    assert change.before and change.after
    if not all(one.kind == e.FILE and e.size_and_time(one)[0] <= MB for one in (change.before, change.after)):
        return False
    old, new = (files.read_optional(copy.pool.path_of(one)) for one in (change.before, change.after))
    return bool(old) and new.startswith(old)


def _is_a_secret(path: str) -> bool:
    return path.rpartition("/")[2].startswith(".env")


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


def _in_git(copy: WorkingCopy, history: History, turn: Turn, call: Call | None) -> tuple[list[str], bool]:
    """What has been thrown away, and whether git itself has removed a linked worktree."""
    from ..model.gitchanges import git_net

    def net_of(who: Turn | Call) -> list[GitChange]:
        return git_net(one for span in history.spans_of(who) for one in history.git_owned(span, who))

    if not (changes := net_of(call or turn)):
        return [], False
    was_there = {one.key for one in net_of(turn) if one.before}
    older = [one for one in changes if one.key in was_there or one.kind != "ref"]
    closed = any(one.kind == "worktree" and not one.after for one in changes)
    return list(dict.fromkeys(one.subject for one in copy.git.discarded(older))), closed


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
