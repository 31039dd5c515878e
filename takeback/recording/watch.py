"""Checkpoints for tools that have no hooks. File events are only a hint that it is time to look."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from ..basics.errors import DamagedStore, TakebackError
from ..basics.masking import mask
from ..basics.record import Record, replace
from ..history.changes import counts, without_folders
from ..model import entries as e
from ..model import lists
from ..model.entries import Entry
from ..model.records import BURST, WATCH, Checkpoint
from ..model.trouble import Trouble
from ..project import Project, make_home
from ..project.settings import Memo
from ..snapshot import Policy
from ..snapshot.trees import Trees, top_of
from ..store.writer import Preview
from ..system import files, host
from .record import LABEL_LENGTH
from .rescuing import Rescuing, after_commit
from .transaction import Transaction, clean_up_if_due, sound_tip
from .working_copy import Snapshot, WorkingCopy

AT_LEAST_EVERY = 30.0
LOOK_ANYWAY_EVERY = 20.0  # events can be lost without a word
_MAX_WATCHES = 150  # each one is a thread
_KINDS: list[type[events.FileSystemEvent]] = [  # not opening or closing, which our own reads would cause
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileDeletedEvent, events.FileMovedEvent),
    *(events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent),
    *(events.FileAttribEvent, events.DirAttribEvent, events.EventsLostEvent),
]


class Saved(Record):
    checkpoint: Checkpoint
    paths: tuple[str, ...]


_UNWATCHED = (*e.BY_RULE, e.GIT, e.WORKTREE, e.STORE, e.FORGOTTEN, e.OFF, e.MOUNTED)


class Layout:
    """Where to watch so that no skipped folder gets a watch, and which paths to pay no heed to."""

    def __init__(self, trees: Trees, top: Entry) -> None:
        self.skipped: set[str] = set()
        self._trees = trees
        self.watches = self._plan("", top, exact=True)
        if len(self.watches) > _MAX_WATCHES:  # `__pycache__` is everywhere, and small
            self.watches = self._plan("", top, exact=False)
        if host.WATCHES_WHOLE_TREES:  # and on Windows, a watch on a subfolder stops its parents being renamed
            self.watches = {"": True}

    def _plan(self, path: str, folder: Entry, exact: bool) -> dict[str, bool]:
        """Each folder to watch, and whether everything below it goes with it."""
        below: dict[str, bool] = {}
        whole = bool(path)  # `node_modules` is most likely to appear in the root
        for name, entry in self._trees.children(folder).items() if folder.extra or not path else ():
            child = e.join(path, name)
            is_noise = entry.private and (lists.is_output(child, entry) or e.is_named_as_a_database(child))
            if is_noise or (not entry.private and entry.why in _UNWATCHED):
                self.skipped.add(child)
                whole &= e.FOLDER not in (entry.kind, entry.mark) or (not exact and lists.is_cache(child))
            elif entry.kind == e.FOLDER:
                below |= self._plan(child, entry, exact)
                whole &= below[child]
        return {path: True} if whole else {path: False} | below


class Listener(events.FileSystemEventHandler, logging.Handler):
    def __init__(self, root: str) -> None:
        logging.Handler.__init__(self, logging.WARNING)
        self.root = root
        self.hint = threading.Event()
        self.failure = ""
        self._layout: Layout | None = None
        self._watching: object = None
        self._observer: BaseObserver | None = None

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        named = filter(None, (event.src_path, event.dest_path))
        paths = [os.fsdecode(path)[len(self.root) + 1 :].replace(os.sep, "/") for path in named]
        skipped = self._layout.skipped if self._layout else set()
        if not paths or any(skipped.isdisjoint([path, *e.parents(path)]) for path in paths):
            self.hint.set()

    def emit(self, record: logging.LogRecord) -> None:
        """watchdog only logs it when the watch limit is reached after the start."""
        if record.getMessage().startswith("Unable to watch") and "limit" in record.getMessage():
            self.failure = "the system's limit on file watches is reached"
            self.hint.set()

    def is_alive(self) -> bool:
        observer = self._observer
        return bool(observer and observer.is_alive() and all(one.is_alive() for one in observer.emitters))

    def follow(self, layout: Layout, inode: str) -> None:
        self._layout = layout
        if (layout.watches, inode) == self._watching and self.is_alive():
            return
        self.stop()
        if len(layout.watches) > _MAX_WATCHES:
            self.failure = "this project needs too many separate file watches"
        if self.failure or not inode:
            return
        self._watching, self._observer = (layout.watches, inode), Observer()
        logging.getLogger("watchdog").addHandler(self)
        try:
            self._observer.start()
            for path, recursive in layout.watches.items():
                with suppress(FileNotFoundError, NotADirectoryError):
                    folder = os.path.join(self.root, path) if path else self.root
                    self._observer.schedule(self, folder, recursive=recursive, event_filter=_KINDS)
        except OSError as error:
            self.failure = f"file watches are not available ({error.strerror})"
            self.stop()
        self.hint.set()  # for whatever happened while nothing was watching

    def stop(self) -> None:
        observer, self._observer = self._observer, None
        logging.getLogger("watchdog").removeHandler(self)
        if observer and observer.is_alive():
            observer.stop()
            observer.join()


class Watcher:
    def __init__(self, project: Project, quiet_for: float = 1.5, poll: bool = False) -> None:
        self.project = project
        self.quiet_for = quiet_for
        self.polling = poll
        self.stopping = False
        self.listener = Listener(project.root)
        self._inode = ""
        self._aider_seen = time.time_ns() - 600 * 10**9  # a prompt this recent may still be at work

    def run(self) -> Iterator[Saved | Trouble]:
        """Until `stopping` is set. What is pending then is saved."""
        make_home()
        self.project.follow_rename()
        lock = self.project.store.lock("watch.lock", patience=0.3)
        try:
            lock.__enter__()
        except TakebackError:
            hint = "Stop the other `takeback watch` first."
            raise TakebackError(f"{self.project.root} is being watched already.", hint) from None
        try:
            yield from self._save(starting=True)
            yield from self._loop()
            yield from self._save()
        finally:
            self.listener.stop()
            lock.release()

    def _loop(self) -> Iterator[Saved | Trouble]:
        state: object = None
        first = last = 0.0  # when the pending changes began, and when they last grew
        looked = cost = 0.0  # the last look
        problem = ""
        while not self.stopping:
            now = time.monotonic()
            due = min(last + self.quiet_for, first + AT_LEAST_EVERY - 1) if state else float("inf")
            blind = self.polling or not self.listener.is_alive()
            pause = min(max(0.5, 200 * cost), 5) if blind else max(LOOK_ANYWAY_EVERY, 300 * cost)
            if self.listener.hint.is_set() or (blind and state):
                pause = max(0.1, 3 * cost)
            elif not blind and self._root_changed():
                pause = 0
            if now < min(due, looked + pause):
                time.sleep(min(0.1, min(due, looked + pause) - now))
                continue
            self.listener.hint.clear()
            try:
                seen = self._look()
                cost, looked = time.monotonic() - now, time.monotonic()
                if seen != state:
                    first, last, state = first if state else now, now, seen
                if state and now >= min(last + self.quiet_for, first + AT_LEAST_EVERY - 1):
                    yield from self._save()
                    state, problem = None, ""
            except (OSError, TakebackError) as error:
                looked = first = last = time.monotonic()
                self.listener.hint.set()
                cost = 1.0
                if problem != str(error):
                    problem = str(error)
                    yield Trouble("not saved", problem)
            if self.listener.failure and not self.polling:
                self.polling = True
                self.listener.stop()
                yield Trouble("polling", self.listener.failure)

    def _root_changed(self) -> bool:
        return files.identity(self.project.root) != self._inode  # a rename raises no event

    def _look(self) -> object:
        """What differs from the newest checkpoint, as a value that changes when that does."""
        self.project.store.close()
        try:
            copy = WorkingCopy(self.project, Preview(self.project.store), self.project.store.tip())
            now = _snapshot(copy).checkpoint
            changes = copy.compare(copy.tip, now) if copy.tip else None
            in_git = copy.git.compare(copy.tip, now, staging=False) if copy.tip else []
        except DamagedStore:
            return "damaged"
        self._inode = now.inode
        if not self.polling:
            self.listener.follow(Layout(copy.files.trees, top_of(now)), self._inode)
        if changes is None:
            return "no checkpoint"
        states = {change.path: change.after for change in changes if counts(change)}
        found = {path: one and (one.mode, one.kind == e.FOLDER or one.oid) for path, one in states.items()}
        return {**found, **{change.key: change.after for change in in_git}}

    def _save(self, starting: bool = False) -> Iterator[Saved | Trouble]:
        self.project = Project(self.project.root, self.project.store, Memo())  # its settings may have changed
        self.project.store.close()
        with self.project.store.lock():
            tip, moved = sound_tip(self.project.store)
            transaction = Transaction(self.project, tip)
            snapshot = _snapshot(transaction.copy, starting)
            changes = (
                list(filter(_makes_a_burst, transaction.copy.compare(tip, snapshot.checkpoint)))
                if tip
                else []
            )
            in_git = transaction.copy.git.compare(tip, snapshot.checkpoint, staging=False) if tip else []
            if tip and not (changes or in_git or starting):  # an undo or a hook has recorded them already
                return
            agent, label = ("", "") if starting else self._author()
            new = replace(snapshot.checkpoint, agent=agent, label=label, watched=False)
            Rescuing(transaction.copy, snapshot).run()
            saved = transaction.commit(snapshot, replace(new, kind=WATCH if starting else BURST))
            after_commit(transaction.copy, saved)
        self._inode = saved.inode
        clean_up_if_due(self.project, saved)
        if moved:
            yield Trouble("set aside", moved)
        paths = [change.path for change in without_folders(changes)] or [one.subject for one in in_git]
        yield Saved(saved, tuple(dict.fromkeys(paths)))

    def _aider_history(self) -> tuple[int, str]:
        try:
            with open(self.project.full(".aider.chat.history.md"), "rb") as file:
                info = os.fstat(file.fileno())
                file.seek(max(info.st_size - 500_000, 0))
                return info.st_mtime_ns, file.read().decode("utf-8", "replace")
        except OSError:
            return 0, ""

    def _author(self) -> tuple[str, str]:
        written, text = self._aider_history()
        is_new, self._aider_seen = written > self._aider_seen, max(written, self._aider_seen)
        if not (prompt := _aiders_working_prompt(text) if is_new else ""):
            return "watch", ""
        return "aider", mask(prompt, LABEL_LENGTH) if self.project.settings.record_prompts else ""


def _makes_a_burst(change: e.Change) -> bool:
    """An app that writes its log or its database does not."""
    is_noise = lists.is_of_output(change) or e.is_named_as_a_database(change.path)
    return counts(change) or (change.is_private and not is_noise)


def _aiders_working_prompt(history: str) -> str:
    """Its last prompt, if the reply changed something. Only a prompt's `#### ` lines end in two spaces."""
    prompt: list[str] = []
    worked = False
    for line in reversed(history.splitlines()):
        if line.startswith("#### ") and line.endswith("  "):
            prompt.insert(0, line[5:].strip())
        elif prompt:
            break
        worked = worked or line.startswith(("> Applied edit to", "> Running ", "<<<<<<< SEARCH"))
    return " ".join(prompt) if worked else ""


def _snapshot(copy: WorkingCopy, starting: bool = False) -> Snapshot:
    in_a_turn = copy.tip and any(session.open for session in copy.tip.sessions.values())
    return copy.snapshot(
        replace(copy.draft(), rescue_only=False),
        Policy("adopt" if starting else "hold" if in_a_turn else "tighten"),
    )
