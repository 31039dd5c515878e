"""The other work trees of a turn, and what is left of it there to take back."""

import os
from itertools import takewhile

from ..basics.errors import TakebackError
from ..basics.record import replace
from ..history.changes import counts, has_move, net
from ..history.timeline import History
from ..history.turns import Call, Turn
from ..model.gitchanges import GitChange, deletions
from ..model.records import REDO, RESTORE, Request, RestoreRecord
from ..project import Project
from ..recording.locate import open_project
from ..recording.working_copy import WorkingCopy
from ..snapshot import Policy
from ..store.writer import Preview
from .notes import RemovedLater
from .plan import OtherTreeRequest
from .which.choose import Selection

_SAME_HOOK = 120  # seconds that one hook may take to get from one project to the next


class OtherTrees:
    def __init__(self, project: Project, history: History, with_git: bool) -> None:
        self._project, self._with_git = project, with_git
        self._histories: dict[str, History | None] = {project.root: history}
        self.unreachable: list[str] = []

    def requests(self, who: Turn | Call) -> list[OtherTreeRequest]:
        found = []
        for root, history, twin in self._counterparts(who):
            request = (
                Request(turn=f"{twin.key}+") if isinstance(twin, Turn) else Request(step=f"{twin.start.id}+")
            )
            request = replace(request, with_git="along" if self._with_git else "no")
            git = Selection().git_of(history, history.spans_of(twin), twin)
            if _has_changes(history, twin) or deletions(git):
                found.append(OtherTreeRequest(root, request))
            elif git and self._with_git:
                found.append(OtherTreeRequest(root, request, only_git=True))
        return list({other_tree.root: other_tree for other_tree in found}.values())

    def git_left(self, who: Turn | Call) -> list[GitChange]:
        """What it did to git over there, that a plain undo leaves and this project has not seen itself."""
        found, own = [], self._histories[self._project.root]
        seen = (
            {change.key for span in own.spans_of(who) for change in own.git_changes(span)} if own else set()
        )
        for root, history, twin in self._counterparts(who):
            for change in Selection().git_of(history, history.spans_of(twin), twin):
                named = replace(
                    change, repo=self._project.name_of(os.path.normpath(os.path.join(root, change.repo)))
                )
                found += (
                    [named] if named.key not in seen and not (change.is_whole and not change.after) else []
                )
        return found

    def _counterparts(self, who: Turn | Call) -> list[tuple[str, History, Turn | Call]]:
        own = self._histories[self._project.root]
        turn = own.turn(who.turn) if own and isinstance(who, Call) else who
        found: list[tuple[str, History, Turn | Call]] = []
        for root, history, twin in self._twins(turn) if isinstance(turn, Turn) else ():
            same = (
                [twin]
                if isinstance(who, Turn)
                else [one for one in twin.calls if one.about.id == who.about.id]
            )
            found += [(root, history, one) for one in same if not _was_removed(history, one)]
        return found

    def removed_later(self, turn: Turn) -> list[RemovedLater]:
        return [
            RemovedLater(root, twin.start.id)
            for root, history, twin in self._twins(turn)
            if _was_removed(history, twin) and _has_changes(history, twin)
        ]

    def other_halves(self, restore: RestoreRecord) -> list[OtherTreeRequest]:
        """What reverses the same restore in its other work trees."""
        found = []
        for root in restore.together:
            history = self._history_of(root)
            restores = (span.restore for span in history.spans() if span.restore) if history else ()
            half = next((one for one in restores if one.about.token == restore.token), None)
            if history and half and history.is_standing(half):
                found.append(
                    OtherTreeRequest(
                        root, Request(turn=half.end.id) if half.end.kind == RESTORE else Request(REDO)
                    )
                )
        return found

    def _twins(self, turn: Turn) -> list[tuple[str, History, Turn]]:
        origin = turn.origin or f"{turn.key} {self._project.root}"
        key, _, home = origin.partition(" ")
        at_home = self._history_of(home) if turn.origin or turn.other_trees else None
        if not at_home or not (lead := at_home.turn(key)):
            return []
        found = [(home, at_home, lead)]
        for root in lead.other_trees:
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


def _was_removed(history: History, who: Turn | Call) -> bool:
    """Afterwards, and not by a call that this work tree saw."""
    own = {span.id for span in history.spans_of(who)}
    removals = [
        span for span in history.between(who.start, history.now) if span.before.inode and not span.after.inode
    ]
    return any(span.id not in own and history.in_effect(span.after) for span in removals)


def _has_changes(history: History, who: Turn | Call) -> bool:
    live = [change for span in history.spans_of(who) for change in Selection().live_of(history, span, who)]
    return has_move(live) or any(map(counts, net(live)))
