"""Finds the row after which a test fails, by trying older states in the project itself."""

import time
from collections.abc import Callable, Sequence

from ...basics import HOUR, words
from ...basics.errors import BisectIsRunning, DecisionNeeded, FilesAreNotBack, TakebackError, cause_of
from ...basics.record import Record, replace
from ...browse.read import Reader
from ...history.authors import Author
from ...history.rows import Row, rows_ending_at
from ...history.sessions import own_sessions
from ...history.timeline import History
from ...model.entries import THINNED
from ...model.records import BISECT, NOW, Request
from ...project import Project
from ...recording.transaction import require_tip
from ...restore.apply import safeguard
from ...restore.notes import Remark
from ...restore.plan import Outcome
from ...restore.run import Consent, require_writable, restore
from ...restore.which import choose
from ...store.repo import BISECT_LOCK
from .search import Point, Result, Search, points

Test = Callable[[Point], Result]


class Bisected(Record):
    suspects: Sequence[Row]  # several if skips or shared work hide which; none if nothing passed
    oldest_failing: Point
    skipped: int  # states older than that


class Bisection:
    """Use it in a `with`, whose end puts the files back. `way_back` then tells how that went."""

    def __init__(self, project: Project, callers: Sequence[str], folder: str) -> None:
        """`folder` is the user's. It stays, or their shell would be left in one that was deleted."""
        self._project, self._callers = project, callers
        self._folder = project.inside(folder) or ""
        self._lock = project.store.lock(BISECT_LOCK)
        self._written = time.time()
        self._first_id = ""  # under which the files were stored before the first visit
        self._has_left = False
        self._dropped: set[str] = set()  # paths that some state could not have as they were
        self.way_back: Outcome | None = None

    def __enter__(self) -> "Bisection":
        require_tip(self._project)
        require_writable(self._project)
        if not self._lock.attempt():
            raise BisectIsRunning
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._has_left:
                self._come_back()
        finally:
            self._lock.release()

    def _come_back(self) -> None:
        again = "Correct that, and `takeback` puts them back."
        try:
            if not (tip := self._project.store.tip()) or not tip.bisecting:
                return
            back = self._without_litter(self._go(""))
        except Exception as error:
            raise FilesAreNotBack(cause_of(error), again) from error
        for path, why in back.failed.items():
            raise FilesAreNotBack(f"{path}: {why}", again)
        for path, obstacle in back.plan.in_the_way.items():
            command = f"takeback to {back.end.id} {words.quoted(path)}"
            raise FilesAreNotBack(f"{obstacle} has no stored copy", f"Move it away, and run `{command}`.")
        doubts = [Remark("dropped", tuple(sorted(self._dropped)))] if self._dropped else []
        self.way_back = replace(back, notes=[*back.notes, *doubts])

    def run(self, test: Test, good: str, force: bool) -> Bisected:
        reader = Reader(self._project)
        history = reader.history
        _check(history, self._callers, force)
        unbroken = history.checkpoints()[: history.age(history.beginning()) + 1]
        covered = [one for one in unbroken if one.inode and not one.rescue_only]
        if not history.now.inode or history.now.rescue_only:
            raise TakebackError(
                "There are no checkpoints of these files as they are.", "See `takeback status`."
            )
        start = choose.resolve(history, good) if good else covered[-1]
        every = points(history, min(start, history.beginning(), key=history.age))
        if len(every) < 2:
            since = f"since {good}" if good else "in all the checkpoints"
            raise TakebackError(f"The files have stayed the same {since}.", "See `takeback log`.")
        if (result := test(replace(every[-1], state=history.now))) != "fails":
            does = "passes" if result == "passes" else "cannot judge the files"
            raise TakebackError(f"The command {does} now, so there is no failure to look for.")
        search = Search(every, bad=len(every) - 1, starts_at_oldest=bool(good))
        while (number := search.next()) is not None:
            self._visit(every[number])
            differing = reader.changes(every[number].state.id)
            self._dropped.update(one.path for one in differing if one.before and one.before.why == THINNED)
            search = search.after(number, test(every[number]))
        if search.good < 0 and start in history.before_the_beginning():
            first = every[search.bad].state.id
            message = (
                f"It fails already at {first}, and the turns between {good} and that have been cleaned up."
            )
            raise TakebackError(message, f"`takeback diff {good} {first}` shows what they changed.")
        suspects = [self._row(history, one) for one in search.suspects()] if search.good >= 0 else []
        return Bisected(suspects, every[search.bad], sum(number < search.bad for number in search.skipped))

    def _visit(self, point: Point) -> None:
        self._has_left = True
        outcome = self._go(point.state.id)
        self._first_id = outcome.record.key
        for path, why in outcome.failed.items():
            raise TakebackError(f"{path} could not be changed: {why}.", "Correct that, and try again.")

    def _go(self, target: str) -> Outcome:
        # Python's bytecode and some build tools know a file by its size and its time in whole seconds.
        time.sleep(min(max(int(self._written) + 1.02 - time.time(), 0), 1.02))
        request = Request(BISECT, target=target, excepted=(self._folder,) if target and self._folder else ())
        outcome = restore(self._project, request, self._callers, Consent(force=True, never_gives_up=True))
        self._written = time.time()
        return outcome

    def _without_litter(self, outcome: Outcome) -> Outcome:
        """A folder of an older state stays for what the command has left in it. Caches need not."""
        kept = [path for one in outcome.notes if isinstance(one, Remark) for path in one.paths]
        staying = [path for path in kept if not safeguard.remove_if_only_caches(self._project.full(path))]
        others = [one for one in outcome.notes if not isinstance(one, Remark)]
        return replace(
            outcome, notes=[*others, Remark("kept folders", tuple(staying))] if staying else others
        )

    def _row(self, history: History, author: Author) -> Row:
        found = rows_ending_at(history, choose.resolve(history, author.id))
        row = next((one for one in found if (one.id, one.agent) == (author.id, author.agent)), found[0])
        return replace(row, id=self._first_id) if row.id == NOW else row


def _check(history: History, callers: Sequence[str], force: bool) -> None:
    now = history.now
    if now.bisecting or history.unfinished():
        what = "A bisect" if now.bisecting else "A restore"
        raise TakebackError(f"{what} was cut short.", "First run `takeback`, which puts that right.")
    own = own_sessions(now, callers)
    running = [
        one for key, one in now.sessions.items() if one.open and not one.interrupted and key not in own
    ]
    for turn in () if force else filter(None, (history.turn(session.turn) for session in running)):
        if time.time() - max(history.last_alive(turn), turn.last.time) < HOUR:
            message = f'{turn.agent} is at work on "{words.short(turn.title)}", and would meet old files.'
            raise DecisionNeeded(message, "Wait for it. If it has stopped, add --force.")
