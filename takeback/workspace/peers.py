"""The other work trees of a turn, and what is left of it there to take back."""

from itertools import takewhile

from ..basics.errors import TakebackError
from ..history.changes import counts, has_move, net
from ..history.choose import Selection
from ..history.notes import RemovedLater
from ..history.plan import Errand
from ..history.records import REDO, RESTORE, Request, RestoreRecord
from ..history.timeline import History
from ..history.turns import Call, Turn
from ..parts import Policy
from ..project import Project
from ..store.writer import Preview
from .locate import open_project
from .working_copy import WorkingCopy

_SAME_HOOK = 120  # seconds that one hook may take to get from one project to the next


class Peers:
    def __init__(self, project: Project, history: History) -> None:
        self._project = project
        self._histories: dict[str, History | None] = {project.root: history}
        self.unreachable: list[str] = []

    def errands(self, who: Turn | Call) -> list[Errand]:
        own = self._histories[self._project.root]
        turn = own.turn(who.turn) if own and isinstance(who, Call) else who
        found = []
        for root, history, twin in self._twins(turn) if isinstance(turn, Turn) else ():
            if isinstance(who, Turn):
                found += [Errand(root, Request(turn=f"{twin.key}+"))] if _has_work(history, twin) else []
                continue
            calls = [
                call for call in twin.calls if call.about.id == who.about.id and _has_work(history, call)
            ]
            found += [Errand(root, Request(step=f"{call.start.id}+")) for call in calls[-1:]]
        return found

    def removed_later(self, turn: Turn) -> list[RemovedLater]:
        return [
            RemovedLater(root, twin.start.id)
            for root, history, twin in self._twins(turn)
            if _was_removed(history, twin) and _has_changes(history, twin)
        ]

    def other_halves(self, restore: RestoreRecord) -> list[Errand]:
        """What reverses the same restore in its other work trees."""
        found = []
        for root in restore.together:
            history = self._history_of(root)
            restores = (span.restore for span in history.spans() if span.restore) if history else ()
            half = next((one for one in restores if one.about.token == restore.token), None)
            if history and half and history.is_standing(half):
                found.append(
                    Errand(root, Request(turn=half.end.id) if half.end.kind == RESTORE else Request(REDO))
                )
        return found

    def _twins(self, turn: Turn) -> list[tuple[str, History, Turn]]:
        origin = turn.origin or f"{turn.key} {self._project.root}"
        key, _, home = origin.partition(" ")
        at_home = self._history_of(home) if turn.origin or turn.peers else None
        if not at_home or not (lead := at_home.turn(key)):
            return []
        found = [(home, at_home, lead)]
        for root in lead.peers:
            if history := self._history_of(root):
                recent = takewhile(
                    lambda span: span.after.time > lead.start.time - _SAME_HOOK, history.spans()
                )
                turns = (one for span in recent for one in history.turns_ending_at(span.after))
                found += [(root, history, one) for one in turns if one.origin == origin][:1]
        return [
            (root, history, twin)
            for root, history, twin in found
            if root != self._project.root and twin.whole
        ]

    def _history_of(self, root: str) -> History | None:
        if root not in self._histories:
            self._histories[root] = None
            try:
                project = open_project(root, self._project.memo)
                if tip := project.store.tip():
                    copy = WorkingCopy(project, Preview(project.store), tip)
                    self._histories[root] = copy.history(copy.snapshot(copy.draft(), Policy()).checkpoint)
            except (TakebackError, OSError):
                self.unreachable.append(root)
        return self._histories[root]


def _has_work(history: History, who: Turn | Call) -> bool:
    return not _was_removed(history, who) and _has_changes(history, who)


def _was_removed(history: History, who: Turn | Call) -> bool:
    """Afterwards, and not by a call that this work tree saw."""
    own = {span.id for span in history.spans_of(who)}
    deletions = [
        span for span in history.between(who.start, history.now) if span.before.inode and not span.after.inode
    ]
    return any(span.id not in own and history.in_effect(span.after) for span in deletions)


def _has_changes(history: History, who: Turn | Call) -> bool:
    live = [change for span in history.spans_of(who) for change in Selection().live_of(history, span, who)]
    return has_move(live) or any(map(counts, net(live)))
