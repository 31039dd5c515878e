"""A project's history, addressed by id. It reads checkpoints only as far back as it is asked about."""

from collections.abc import Callable, Iterator, Sequence

from ..basics.errors import DamagedStore, TakebackError
from ..model.entries import FOLDER, Change, is_a, is_under, parents
from ..model.gitchanges import GitChange
from ..model.packages import PackageChange, net
from ..model.records import BISECT, BURST, PROMPT, REDO, SAVE, TO, Checkpoint, RestoreRecord, next_id
from .changes import counts
from .owners import Who, owner_of
from .turns import Call, Chapter, Restore, Span, Turn

Compare = Callable[[Checkpoint, Checkpoint], list[Change]]
CompareGit = Callable[[Checkpoint, Checkpoint, bool], list[GitChange]]  # the flag: also the staging area
ComparePackages = Callable[[Checkpoint, Checkpoint], list[PackageChange]]
_CHAPTER = 48  # checkpoints, at the least


class History:
    def __init__(
        self,
        now: Checkpoint,
        older: Iterator[Checkpoint],
        compare: Compare,
        compare_git: CompareGit = lambda *_: [],
        compare_packages: ComparePackages = lambda *_: [],
    ) -> None:
        self.now = now
        self.complete = False  # whether all of it has been read
        self.damage = ""  # why it ends early, if it does
        self._older = older
        self._apart: list[Checkpoint] = []
        self._compare, self._compare_git, self._compare_packages = compare, compare_git, compare_packages
        self._checkpoints = [now]  # these three lists run from the newest
        self._spans: list[Span] = []
        self._restores: list[Restore] = []
        self._ages = {now.id: 0}
        self._turns: dict[str, Turn] = {}
        self._ending: dict[str, list[Turn]] = {}
        self._alive = dict(now.alive)
        self._changes: dict[str, list[Change]] = {}
        self._git_changes: dict[tuple[str, bool], list[GitChange]] = {}
        self._standing: dict[str, list[Restore]] = {}
        self._read_on()

    def _read_on(self) -> bool:
        """Read one more chapter. False if there is none."""
        if self.complete:
            return False
        older = self._next_chapter()
        chapter = Chapter([*reversed(older), self._checkpoints[-1]])
        for checkpoint in [*older, *self._apart]:
            self._ages[checkpoint.id] = len(self._checkpoints)
            self._checkpoints.append(checkpoint)
            for key, seen in checkpoint.alive.items():
                self._alive.setdefault(key, seen)
        for turn in reversed(chapter.turns):
            if self._turns.setdefault(turn.key, turn) is turn:  # two chapters share a checkpoint
                self._ending.setdefault(turn.end.id, []).append(turn)
        self._spans += reversed(chapter.spans)
        self._restores += reversed(chapter.restores)
        self._standing.clear()
        return True

    def _next_chapter(self) -> list[Checkpoint]:
        found: list[Checkpoint] = []
        awaited = _refers_to(self._checkpoints[-1])
        try:
            for checkpoint in self._older:
                if next_id(checkpoint.id) != (found or self._checkpoints)[-1].id:
                    self._apart = [checkpoint, *self._older]
                    break
                found.append(checkpoint)
                awaited = (awaited | _refers_to(checkpoint)) - {checkpoint.id}
                if len(found) >= _CHAPTER and not awaited and _ends_all_before(checkpoint):
                    return found
        except DamagedStore as error:
            self.damage = error.detail
        self.complete = True
        return found

    def dead_end(self, message: str, hint: str) -> TakebackError:
        """Not finding something proves nothing if the history could not be read to its end."""
        return DamagedStore(self.damage) if self.damage else TakebackError(message, hint)

    def checkpoint(self, checkpoint_id: str) -> Checkpoint | None:
        while checkpoint_id not in self._ages:
            if not self._read_on():
                return None
        return self._checkpoints[self._ages[checkpoint_id]]

    def checkpoints(self) -> list[Checkpoint]:
        """All of them, newest first."""
        while self._read_on():
            pass
        return self._checkpoints

    def beginning(self) -> Checkpoint:
        """Where the spans begin."""
        return self.checkpoints()[len(self._spans)]

    def before_the_beginning(self) -> list[Checkpoint]:
        """Named checkpoints that have outlasted all around them, newest first. No span leads to one."""
        return self.checkpoints()[len(self._spans) + 1 :]

    def age(self, checkpoint: Checkpoint) -> int:
        """How many checkpoints are newer."""
        return self._ages[checkpoint.id]

    def turn(self, key: str) -> Turn | None:
        while key and key not in self._turns and self._read_on():
            pass
        return self._turns.get(key)

    def turns_ending_at(self, checkpoint: Checkpoint) -> list[Turn]:
        """The one that began last comes first."""
        self.span_before(checkpoint)
        return self._ending.get(checkpoint.id, [])

    def span_before(self, checkpoint: Checkpoint) -> Span | None:
        while self.age(checkpoint) >= len(self._spans):
            if not self._read_on():
                return None
        return self._spans[self.age(checkpoint)]

    def spans(self) -> Iterator[Span]:
        """Newest first."""
        span = self.span_before(self.now)
        while span:
            yield span
            span = self.span_before(span.before)

    def between(self, start: Checkpoint, end: Checkpoint) -> list[Span]:
        """Oldest first."""
        return self._spans[self.age(end) : self.age(start)][::-1]

    def spans_of(self, who: Turn | Call, everything: bool = False) -> list[Span]:
        """With `everything`, also those in which it ran no call."""
        turn = self._turns[who.turn] if isinstance(who, Call) else who
        spans = self.between(who.start, min(who.end, turn.end, key=self.age))
        if everything and who is turn:
            return [span for span in spans if not span.restore]
        return [span for span in spans if any(who is one for one in (*span.turns, *span.possible_writers))]

    def changes(self, span: Span) -> list[Change]:
        if span.id not in self._changes:
            self._changes[span.id] = self._compare(span.before, span.after)
        return self._changes[span.id]

    def owned(self, span: Span, who: Who) -> list[Change]:
        return [change for change in self.changes(span) if owner_of(change, span).includes(who)]

    def git_changes(self, span: Span, staging: bool = False) -> list[GitChange]:
        """Finding what was staged is slow, so it has to be asked for."""
        if (span.id, staging) not in self._git_changes:
            self._git_changes[span.id, staging] = self._compare_git(span.before, span.after, staging)
        return self._git_changes[span.id, staging]

    def git_owned(self, span: Span, who: Who, staging: bool = False) -> list[GitChange]:
        changes = self.git_changes(span, staging)
        owners = {
            one.key: owner_of(one.as_file(), span) for one in {one.key: one for one in changes}.values()
        }
        return [change for change in changes if owners[change.key].includes(who)]

    def package_changes(self, spans: Sequence[Span]) -> list[PackageChange]:
        """What the turns in these spans did to installed packages."""
        own = [span for span in spans if span.may_install]
        return net(one for span in own for one in self._compare_packages(span.before, span.after))

    def packages_in_effect(self, spans: Sequence[Span]) -> list[PackageChange]:
        """As far as nobody has changed them since."""
        if not (made := self.package_changes(spans)):
            return []
        last = [span for span in spans if span.may_install][-1]
        changed_again = {(one.folder, one.name) for one in self._compare_packages(last.after, self.now)}
        return [one for one in made if (one.folder, one.name) not in changed_again]

    def spared(self, span: Span, who: Who, everything: bool = False) -> set[str]:
        """The paths of a span that stay when `who` is taken back: others', and the folders that they need."""
        theirs = self._others(span, who, everything)
        made = {one.path for one in self.changes(span) if not one.before and is_a(FOLDER, one.after)}
        # An edit's checkpoint shows only its own file, so the others in its new folder show later.
        end = self._turns[who.turn].end if isinstance(who, Call) else who.end if who else span.after
        for one in [span, *self.between(span.after, end)] if made else ():
            staying = [path for path in self._others(one, who, everything) if self.in_effect(one.after, path)]
            theirs |= made.intersection(folder for path in staying for folder in parents(path))
        return theirs

    def _others(self, span: Span, who: Who, everything: bool) -> set[str]:
        taken = (who, None) if everything else (who,)
        changes = [] if span.restore and who else self.changes(span)
        return {one.path for one in changes if not any(map(owner_of(one, span).includes, taken))}

    def last_alive(self, turn: Turn) -> float:
        return self._alive.get(turn.key, 0.0)

    def unheard_from(self, span: Span) -> list[Turn]:
        """Turns that seemed to have ended before this span, though their transcripts went on."""
        turns = (self.turn(key) for key, seen in list(self._alive.items()) if seen > span.before.time)
        return [one for one in turns if one and not one.ended and self.age(one.end) > self.age(span.after)]

    def _standing_at(self, moment: Checkpoint) -> list[Restore]:
        """The restores up to then that had not been reversed, newest first."""
        if moment.id not in self._standing:
            standing, reversed_keys = [], set()
            for one in self._restores:
                if self.age(one.start) > self.age(moment) and one.about.key not in reversed_keys:
                    standing.append(one)
                    if one.about.done and self.age(one.end) >= self.age(moment):
                        reversed_keys.add(one.about.reverses)
            self._standing[moment.id] = standing
        return self._standing[moment.id]

    def is_standing(self, restore: Restore) -> bool:
        return any(one is restore for one in self._standing_at(self.now))

    def redoable(self) -> Restore | None:
        while True:
            standing = self._standing_at(self.now)
            found = next((one for one in standing if one.about.verb not in (REDO, BISECT)), None)
            if found or not self._read_on():
                return found

    def was_passed(self, span: Span, paths: Sequence[str]) -> bool:
        """Whether `--force` has gone past this span, for these paths or for all."""
        forced = [one.about for one in self._restores if one.about.done and span.id in one.about.passed]
        return any(all(_covers(about, path, False) for path in paths or [""]) for about in forced)

    def in_effect(self, end: Checkpoint, path: str = "", named: bool = False) -> bool:
        """Whether a change to `path`, in the span that has this end, has not been taken back."""
        restores = iter(self._standing_at(self.now))
        while (restore := next(restores, None)) and self.age(restore.start) <= self.age(end):
            about = restore.about
            if about.done and path in about.wiped.get(end.id, ()):
                return False
            if not about.done or not _covers(about, path, named) or end.id in about.passed:
                continue
            if about.verb == TO:
                if self._ages.get(about.target, len(self._ages)) > self.age(end):
                    return False
                restores = iter(self._standing_at(self._checkpoints[self._ages[about.target]]))
            elif end.id in about.spans and path not in about.spared.get(end.id, ()):
                return False
        return True

    def partly_undone(self, end: Checkpoint) -> list[str]:
        """The paths of that span of which only some hunks have been taken back."""
        undos = [one.about for one in self._standing_at(self.now) if one.about.partly and one.about.done]
        return [path for one in undos if end.id in one.spans for path in one.partly if path in one.touched]

    def git_in_effect(self, end: Checkpoint, key: str) -> bool:
        """The same for a change to git, which most restores leave alone."""
        restores = iter(self._standing_at(self.now))
        while (restore := next(restores, None)) and self.age(restore.start) <= self.age(end):
            about = restore.about
            takes_all = about.request.takes_git and not about.paths and key not in about.git_left
            if about.done and about.verb == TO and (takes_all or key in about.git_touched):
                if self._ages.get(about.target, len(self._ages)) > self.age(end):
                    return False
                restores = iter(self._standing_at(self._checkpoints[self._ages[about.target]]))
            elif about.done and key in about.git_taken.get(end.id, ()):
                return False
        return True

    def unfinished(self) -> Restore | None:
        """The restore that was killed or blocked, unless a turn has changed files since."""
        for span in self.spans():
            if span.restore and span.restore.about.verb != BISECT:
                return None if span.restore.about.done else span.restore
            if span.turns and any(map(counts, self.changes(span))):
                break
        return None

    def bisecting(self) -> Restore | None:
        """The bisect that is running or was killed, whatever has happened since."""
        restores = (span.restore for span in self.spans() if span.restore) if self.now.bisecting else ()
        return next((one for one in restores if one.about.key == self.now.bisecting), None)

    def made_by(self, restore: Restore) -> list[Change]:
        """Without what others changed while it ran."""
        touched, spans = set(restore.about.touched), self.between(restore.start, restore.end)
        changes = [one for span in spans if span.restore is restore for one in self.changes(span)]
        return [one for one in changes if not touched.isdisjoint([one.path, *parents(one.path)])]


def _covers(restore: RestoreRecord, path: str, named: bool) -> bool:
    # What an undo left alone is still there for somebody who names it.
    if path in restore.partly or (named and is_under(path, restore.left)):
        return False
    return not restore.paths or is_under(path, restore.paths) or path in restore.folders


def _refers_to(checkpoint: Checkpoint) -> set[str]:
    restore = checkpoint.restore.key if checkpoint.restore else ""
    turns = {checkpoint.turn, checkpoint.since, checkpoint.within, *checkpoint.ends, *checkpoint.holds}
    return (turns | {restore}) - {"", checkpoint.id}


def _ends_all_before(checkpoint: Checkpoint) -> bool:
    if checkpoint.kind == PROMPT:
        return checkpoint.starts_turn
    return checkpoint.kind in (SAVE, BURST) and not checkpoint.session and not checkpoint.alive
