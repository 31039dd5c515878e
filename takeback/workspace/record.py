"""Takes a checkpoint. This is the hook's path, so it imports nothing heavy."""

from __future__ import annotations

import os
import time

from .. import system
from ..basics.errors import DamagedStore
from ..basics.masking import mask
from ..history import sessions
from ..history.checkpoint import NOW, PROMPT, SAVE, Checkpoint, next_id
from ..history.entries import FOLDER, Entry
from ..history.sessions import Event
from ..parts.files import statcache
from ..parts.files.coverage import Coverage
from ..parts.files.scan import Scan
from ..project.settings import DAY, MB, takeback_home
from ..store import markers
from ..store.objects import TREE, short_hash
from ..store.writer import Preview, Writer
from ..system import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..history.checkpoint import Json
    from ..project.project import Project
    from ..store.repo import Store

LABEL_LENGTH = 300
_HOOK_LIMIT = (5000, 500 * MB)


class Capture:
    """The project as it is now, as the checkpoint that would follow `tip`."""

    def __init__(
        self, project: Project, writer: Preview, tip: Checkpoint | None, own_marker: str = ""
    ) -> None:
        self.project = project
        self.writer = writer
        self.tip = tip
        self.scan = Scan(Coverage(project.root, project.settings, project.memo), writer, tip)
        self.scan.store_home = takeback_home()
        self.scan.adopt_rules, self.scan.keep_covered = tip is None, True
        self.new = new = Checkpoint(kind=NOW, time=time.time(), root=project.root, marker=own_marker)
        new.id, new.born = (next_id(tip.id), tip.born) if tip else (os.urandom(4).hex(), new.time)
        if tip:
            new.parent, new.sessions, new.written = tip.commit, tip.sessions, tip.written
            self.scan.forgotten = new.forgotten = tip.forgotten
        new.watched = project.store.lock("watch.lock").is_held()
        self._failed = markers.failed_hooks(project.store, own_marker)
        known = {tip.marker, *[gap.get("marker") for gap in tip.gaps]} if tip else set()
        new.gaps = [gap for gap in self._failed if gap["marker"] not in known][-20:]
        for key in new.sessions:
            if any(gap["kind"] == PROMPT and gap["session"] == short_hash(key) for gap in new.gaps):
                sessions.update(new, key, open=False, queued="", lost=True)

    def adopt_rules(self) -> None:
        self.scan.adopt_rules, self.scan.keep_covered = True, False

    def take(self, prompting: str = "") -> Checkpoint:
        """`prompting` is the session whose prompt this is, if any."""
        new, top = self.new, self.scan.run()
        if top:
            new.inode = system.folder_identity(self.project.root)
            new.git = self.scan.coverage.repo("").state(with_branches=new.turn == new.id)
        top = top or Entry(FOLDER, Checkpoint.mode, self.writer.add(TREE, b""))
        new.files, new.extra, new.mode = top.oid.hex(), top.extra.hex(), top.mode
        new.alive = {}
        for key, session in self.tip.sessions.items() if self.tip else ():
            new.alive |= _signs_of_life(session, new.time, prompting=key == prompting)
        return new

    def assume_unchanged(self) -> Checkpoint:
        vars(self.new).update(
            {key: getattr(self.tip, key) for key in ("files", "extra", "mode", "inode", "git")}
        )
        return self.new

    def files_changed(self) -> bool:
        return not self.tip or (self.tip.files, self.tip.inode) != (self.new.files, self.new.inode)

    def commit(self) -> Checkpoint:
        """Data first, then the commit, then the pointer, and only then the caches."""
        assert isinstance(self.writer, Writer)
        store, new = self.project.store, self.new
        self.writer.flush()
        new.written += self.writer.written + 1000
        if self.files_changed() or new.restore:  # the same event again would now be a new one
            for key in new.sessions:
                if key != new.session or new.restore:
                    sessions.update(new, key, last="")
        store.append(new)
        for gap in self._failed:
            markers.clear(store, gap["marker"])
        if self.scan.visits or not new.inode:
            statcache.save(store, new, self.scan.records, self.scan.basis())
        self.project.memo.save()
        try:
            self.writer.forget_progress()
            for path in self.scan.leftovers:
                system.remove(path)
        except OSError:
            pass  # the checkpoint stands, and clean-up comes again
        return new


def _signs_of_life(session: Json, now: float, prompting: bool) -> dict[str, float]:
    """When each of a session's open turns was last known to be at work."""
    if not (session.get("open") or session.get("waiting")):
        return {}
    try:
        seen = os.stat(session.get("transcript", "")).st_mtime
    except (OSError, ValueError):
        seen = 0.0
    # A background subagent writes elsewhere, and is given an hour to report.
    busy = now if now - max(seen, session.get("heard", 0)) < 3600 else seen
    found = dict.fromkeys(session.get("waiting", {}).values(), busy)
    if session.get("open") and not (prompting and seen > now - 2):  # else that was the new prompt
        found[session["turn"]] = seen
    return found


def sound_tip(store: Store) -> tuple[Checkpoint | None, str]:
    """With the lock held: the newest checkpoint, and where a damaged store was moved to, if one was."""
    moved = ""
    try:
        tip = store.tip()
        if markers.is_placed(store, markers.DAMAGED) and store.exists():
            raise DamagedStore("an earlier command found it so")
        if tip and store.packs_were_touched():
            from ..store.check import first_damage

            if detail := first_damage(store):
                raise DamagedStore(detail)
            store.remember_packs()
    except DamagedStore:
        tip, moved = None, store.set_aside()
    markers.clear(store, markers.DAMAGED)
    if not store.exists():
        store.create()
    return tip, moved


class Recorded:
    checkpoint: Checkpoint | None = None  # None for a duplicate
    set_aside = ""
    notices: list[Json] = []
    gaps: list[Json] = []


def record(project: Project, event: Event, by_hook: bool = False, patience: float = 120) -> Recorded:
    """A checkpoint for an agent's event, `run`, the API, or a `save`."""
    if by_hook and not project.store.exists():
        refuse_if_big(project)
    make_home()
    project.follow_rename()
    store = project.store
    if not by_hook:
        with store.lock(patience=patience):
            return _record(project, event, "")
    with (
        markers.Attempt(store, event.kind, event.agent, event.session) as attempt,
        store.lock(patience=patience),
    ):
        return _record(project, event, attempt.name)


def _record(project: Project, event: Event, marker: str) -> Recorded:
    result = Recorded()
    tip, result.set_aside = sound_tip(project.store)
    try:
        return _record_on(project, event, marker, tip, result)
    except DamagedStore:
        markers.place(project.store, markers.DAMAGED)
        tip, result.set_aside = sound_tip(project.store)
        return _record_on(project, event, marker, tip, result)


def _record_on(
    project: Project, event: Event, marker: str, tip: Checkpoint | None, result: Recorded
) -> Recorded:
    capture = Capture(project, Writer(project.store), tip, marker)
    new = capture.new
    new.kind, new.agent, new.session, new.call = event.kind, event.agent, event.session, event.call
    earlier = new.sessions.get(event.session, {})
    event.label = mask(event.label.strip(), LABEL_LENGTH)
    if event.kind == SAVE:
        new.label = event.label
    else:
        if event.label and not project.settings.record_prompts:
            event.label = "(prompt not recorded)"
        sessions.place(event, new)
    if (event.kind == SAVE and not earlier.get("open")) or (event.kind == PROMPT and new.turn == new.id):
        capture.adopt_rules()
    capture.take(event.session if event.kind == PROMPT else "")
    if (
        event.fingerprint
        and earlier.get("last") == event.fingerprint
        and not (capture.files_changed() or new.gaps)
    ):
        return result
    from_user = event.kind == PROMPT and not event.subagent and (event.label or new.turn == new.id)
    if from_user and earlier.get("notices"):
        result.notices = earlier["notices"]
        sessions.update(new, event.session, notices=None)
    result.checkpoint, result.gaps = capture.commit(), new.gaps
    clean_up_if_due(project, new)
    return result


def make_home() -> None:
    home = takeback_home()
    files.make_private_folder(home)
    if (
        not system.WINDOWS
        and os.stat(home).st_mode & 0o077
        and set(os.listdir(home)) <= {"cache", "projects"}
    ):
        os.chmod(home, 0o700)  # not a folder with other uses, whose mode is its owner's choice


def refuse_if_big(project: Project) -> None:
    capture = Capture(project, Preview(project.store), None)
    if not capture.scan.coverage.repo("").exists():
        capture.scan.limit = _HOOK_LIMIT
        capture.scan.survey()


def clean_up_if_due(project: Project, tip: Checkpoint) -> None:
    if not project.settings.problems and clean_up_is_due(project.store, tip, project.settings.max_store_size):
        try:
            system.start_detached(system.python_arguments("takeback.workspace.prune"))
        except OSError:
            pass  # the next checkpoint tries again


def clean_up_is_due(store: Store, tip: Checkpoint, cap: int) -> bool:
    """Daily, and when the store may have passed its cap. The hook only estimates the size."""
    when, size, written = files.load_cache(store.cache_path("cleaned")) or (tip.born, 0, 0)
    grown = tip.written - written
    return bool(time.time() - when > DAY or (size + grown > cap and grown > cap // 20))
