"""Gives each span its owner, and knows which spans are in effect. docs/turns.md has the rules.

Span `i` is what changed between checkpoints `i - 1` and `i`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from . import entries as e
from .checkpoint import BEFORE, BURST, END, POST, PRE, PROMPT, RESTORE, SAVE, Checkpoint, Json
from .entries import FOLDER, SKIPPED, Change, is_a

UNDO, REDO, TO = "undo", "redo", "to"
YOU = "you"
NOT_HOOKED = ("run", "api")  # agents that are takeback itself


@dataclass(eq=False)
class Turn:
    key: str
    agent: str
    label: str
    start: int  # the checkpoint before it
    end: int  # the checkpoint after it
    session: str = ""
    within: str = ""
    hooked: bool = True  # False for a burst, and for the changes after a `save`
    whole: bool = True  # False once clean-up has removed its beginning
    ended: bool = False
    stepped: bool | None = None
    last: int = 0  # the newest checkpoint that names it
    alive: float = 0.0  # when its transcript was last written
    spans: list[int] = field(default_factory=list)
    calls: list["Call"] = field(default_factory=list)


@dataclass(eq=False)
class Call:
    turn: Turn
    about: Json
    start: int
    end: int = 0

    @property
    def went_beyond(self) -> bool:
        """It did, or may have done, something that no checkpoint holds."""
        refused = self.about.get("denied") or (self.about.get("asked") and "result" not in self.about)
        return self.about.get("reach") == "beyond" and not refused

    @property
    def can_be_offset(self) -> bool:
        return bool(self.about.get("compensate")) and self.about.get("result") == "ok"


@dataclass(eq=False)
class Restore:
    """One undo, redo or `to`. It has several attempts if it was killed or blocked."""

    key: str
    about: Json
    start: int
    end: int
    done: bool = False
    spans: list[int] = field(default_factory=list)
    touched: set[str] = field(default_factory=set)

    def covers(self, path: str, named: bool) -> bool:
        if named and path in self.about.get("left", ()):
            return False
        tops = self.about.get("paths")
        return not tops or e.is_under(path, tops) or path in self.about.get("folders", ())


def counts(change: Change) -> bool:
    """Whether this change is enough to make a turn worth undoing."""
    before, after = change.before, change.after
    if is_a(SKIPPED, before):
        return False
    if before and before.private:
        return after is None
    if after and (after.private or after.kind == SKIPPED):
        return before is not None and after.why in (e.TOO_LARGE, e.UNREADABLE, e.SPECIAL)
    # A folder that came or went with skipped content, like `.pytest_cache`, counts only by its files.
    only = None if before and after else before or after
    return not (only and only.kind == FOLDER and only.extra)


def is_loss(change: Change) -> bool:
    """Something with no copy was deleted, or a file too large to copy was cut down."""
    before, after = change.before, change.after
    if (
        not before
        or before.kind != SKIPPED
        or before.why in (e.CLUTTER, e.SPECIAL)
        or e.is_cache(change.path)
    ):
        return False
    return after is None or (before.why == e.TOO_LARGE and after.kind != SKIPPED)


def starts_turn(checkpoint: Checkpoint) -> bool:
    return checkpoint.turn == checkpoint.id


def window(newest_first: Iterator[Checkpoint], loaded: list[Checkpoint], size: int) -> bool:
    """Load at least `size` checkpoints, up to one that no turn reaches across. True if that was all."""
    missing: set[str] = set()
    position = 0
    while True:
        if position == len(loaded):
            if (older := next(newest_first, None)) is None:
                return True
            loaded.append(older)
        checkpoint = loaded[position]
        position += 1
        missing.update(checkpoint.ends, checkpoint.holds, (checkpoint.turn, checkpoint.since))
        missing.add(checkpoint.restore.get("key", ""))
        missing -= {"", checkpoint.id}
        opens = checkpoint.kind == PROMPT and starts_turn(checkpoint)
        opens |= checkpoint.kind in (SAVE, BURST) and not checkpoint.session and not checkpoint.alive
        if position >= max(size, len(loaded)) and opens and not missing:
            return not checkpoint.parent


class Timeline:
    def __init__(
        self,
        checkpoints: Sequence[Checkpoint],
        compare: Callable[[Checkpoint, Checkpoint], list[Change]],
        complete: bool,
    ) -> None:
        """`checkpoints` run from oldest to newest, and end with the files as they are now."""
        self.checkpoints = checkpoints
        self.complete = complete
        self.now = len(checkpoints) - 1
        self.index = {checkpoint.id: position for position, checkpoint in enumerate(checkpoints)}
        self.turns: dict[str, Turn] = {}
        self.restores: dict[str, Restore] = {}
        self.owners: list[list[Turn]] = [[] for _ in checkpoints]
        self._compare = compare
        self._changes: dict[int, list[Change]] = {}
        self._find_restores()
        self.restore_spans = {span for restore in self.restores.values() for span in restore.spans}
        self._find_turns()
        self._assign_spans()
        self._standing = self._standing_restores(self.now)

    def changes(self, span: int) -> list[Change]:
        if span not in self._changes:
            self._changes[span] = self._compare(self.checkpoints[span - 1], self.checkpoints[span])
        return self._changes[span]

    def _find_restores(self) -> None:
        for position, checkpoint in enumerate(self.checkpoints):
            key = checkpoint.restore.get("key", "")
            if checkpoint.kind == BEFORE and position < self.now:
                restore = self.restores.setdefault(key, Restore(key, {}, position, position))
                restore.about, restore.end = dict(checkpoint.restore), position + 1
                restore.spans.append(position + 1)
                restore.touched.update(checkpoint.restore.get("touched", ()))
            elif checkpoint.kind == RESTORE and key in self.restores:
                self.restores[key].about.update(checkpoint.restore)
                self.restores[key].done = checkpoint.restore.get("done", False)

    def _find_turns(self) -> None:
        for position, checkpoint in enumerate(self.checkpoints):
            if checkpoint.turn and checkpoint.turn not in self.turns:
                whole = starts_turn(checkpoint) and (not checkpoint.since or checkpoint.since in self.index)
                start = self.index.get(checkpoint.since, position)
                label = checkpoint.label or checkpoint.sessions.get(checkpoint.session, {}).get("label", "")
                turn = self.turns[checkpoint.turn] = Turn(
                    checkpoint.turn, checkpoint.agent, label, start, position
                )
                turn.session, turn.within, turn.whole = checkpoint.session, checkpoint.within, whole
                turn.stepped = checkpoint.steps
            for key in (checkpoint.turn, *checkpoint.holds, *checkpoint.ends):
                if key in self.turns:
                    self.turns[key].last, self.turns[key].ended = position, key in checkpoint.ends
            for key, seen in checkpoint.alive.items():
                if key in self.turns:
                    self.turns[key].alive = seen
            if checkpoint.kind in (PRE, POST) and checkpoint.turn:
                self._note_call(self.turns[checkpoint.turn], checkpoint, position)
        for turn in self.turns.values():
            turn.end = turn.last if turn.ended else self._implied_end(turn)
            for call in turn.calls:  # refused or interrupted calls get no second hook
                later = (
                    at for at in range(call.start + 1, turn.end) if self.checkpoints[at].turn == turn.key
                )
                call.end = call.end or next(later, turn.end)

    def _note_call(self, turn: Turn, checkpoint: Checkpoint, position: int) -> None:
        turn.stepped = turn.stepped is not False
        if checkpoint.kind == PRE:
            turn.calls.append(
                Call(turn, checkpoint.call, position, position if checkpoint.call.get("denied") else 0)
            )
            return
        for call in reversed(turn.calls):
            if not call.end and call.about.get("id") == checkpoint.call.get("id"):
                call.end, call.about = position, {**call.about, **checkpoint.call}
                return
        turn.calls.append(Call(turn, checkpoint.call, max(position - 1, turn.start), position))

    def _implied_end(self, turn: Turn) -> int:
        for position in range(turn.last + 1, self.now + 1):
            checkpoint = self.checkpoints[position]
            if self.lost_prompt(position):
                return position - 1
            if checkpoint.kind in (SAVE, BEFORE) and checkpoint.session != turn.session:
                return position
            if starts_turn(checkpoint) and checkpoint.within != turn.key:
                return position
        return self.now

    def lost_prompt(self, span: int) -> Json | None:
        """The failed prompt hook that should have cut this span in two."""
        return next((gap for gap in self.checkpoints[span].gaps if gap["kind"] == PROMPT), None)

    def _assign_spans(self) -> None:
        within_a_turn = set(self.restore_spans)
        for turn in self.turns.values():
            spans = range(turn.start + 1, turn.end + 1)
            within_a_turn.update(spans)
            in_calls = {span for call in turn.calls for span in range(call.start + 1, call.end + 1)}
            for span in spans:
                lost_call = any(gap["kind"] in (PRE, POST) for gap in self.checkpoints[span].gaps)
                if span not in self.restore_spans and (not turn.stepped or span in in_calls or lost_call):
                    # An agent started by `takeback run` has turns of its own, which `run` leaves to it.
                    self.owners[span] = [other for other in self.owners[span] if other.key != turn.within] + [
                        turn
                    ]
        for span in range(1, self.now + 1):
            free = span not in within_a_turn and not self.lost_prompt(span)
            if free and (unhooked := self._unhooked_turn(span)):
                self.turns[unhooked.key] = unhooked
                self.owners[span].append(unhooked)
            for turn in self.owners[span]:
                turn.spans.append(span)

    def _unhooked_turn(self, span: int) -> Turn | None:
        before, after = self.checkpoints[span - 1], self.checkpoints[span]
        by_hook = after.kind in (PROMPT, END, PRE, POST) and after.agent not in NOT_HOOKED
        if after.kind == BURST or after.watched:
            agent, label = (after.agent, after.label) if after.kind == BURST else ("watch", "")
        elif before.kind == SAVE and not by_hook:
            agent, label = "save", before.label
        elif before.inode and not after.inode:
            agent, label = YOU, "the project's folder was deleted"
        else:
            return None
        return Turn(f"span {after.id}", agent, label, span - 1, span, hooked=False, ended=True, last=span)

    def sharers(self, turn: Turn, span: int) -> list[Turn]:
        """The other turns that may have written in this span."""
        began = self.checkpoints[span - 1].time
        still_running = [
            other
            for other in self.turns.values()
            if not other.ended and other.end < span and other.alive > began
            if other.session != turn.session and not turn.stepped and turn.hooked
        ]
        return [other for other in self.owners[span] if other is not turn] + still_running

    def _standing_restores(self, at: int) -> list[Restore]:
        """The finished restores up to a checkpoint that no redo had reversed by then, newest first."""
        reversed_keys, standing = set(), []
        for restore in reversed(self.restores.values()):
            if restore.end <= at and restore.done and restore.about["verb"] == REDO:
                reversed_keys.add(restore.about["reverses"])
            elif restore.start < at and restore.about["verb"] != REDO and restore.key not in reversed_keys:
                standing.append(restore)
        return standing

    def redoable(self) -> Restore | None:
        return next(iter(self._standing), None)

    def in_effect(self, span: int, path: str, named: bool = False) -> bool:
        """A path that an undo left alone is still in effect for somebody who names it."""
        span_id, standing, position = self.checkpoints[span].id, self._standing, 0
        while position < len(standing) and (restore := standing[position]).start >= span:
            position += 1
            if not restore.done or not restore.covers(path, named):
                continue
            if restore.about["verb"] == TO:
                target = self.index.get(restore.about["target"], -1)
                if target < span:
                    return False
                standing, position = self._standing_restores(target), 0
            elif span_id in restore.about["spans"]:
                return False
        return True

    def live(self, span: int, paths: Sequence[str] = (), named: Sequence[str] = ()) -> list[Change]:
        """A span's changes that are still in effect, at or below `paths`."""
        return [
            change
            for change in self.changes(span)
            if not paths or e.is_under(change.path, paths)
            if self.in_effect(span, change.path, e.is_under(change.path, named))
        ]

    def is_yours(self, span: int) -> bool:
        return not self.owners[span] and span not in self.restore_spans

    def unfinished(self) -> Restore | None:
        """The restore that was killed or blocked, unless a turn has happened since."""
        restore = next(reversed(self.restores.values()), None)
        if not restore or restore.done:
            return None
        for span in range(restore.end + 1, self.now + 1):
            if self.owners[span] and any(map(counts, self.changes(span))):
                return None
        return restore
