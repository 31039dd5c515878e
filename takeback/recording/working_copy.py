"""The project as it is now, as the checkpoint that would follow the newest one.

Half of all hooks take a plain step, which needs few of its parts. So each is imported when it is used.
"""

from __future__ import annotations

import os
import time

from ..basics import HOUR
from ..basics.lazy import cached_property
from ..basics.record import Record, replace
from ..model import entries as e
from ..model.entries import GIT, Change
from ..model.records import NOW, PROMPT, Checkpoint, next_id
from ..snapshot import Capture, Policy
from ..snapshot.covered import Files
from ..snapshot.gitinfo import Repo
from ..store import markers
from ..store.objects import short_hash
from ..store.writer import Preview
from ..system import files, host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from ..gitstate import Git
    from ..history.timeline import History
    from ..model.packages import PackageChange
    from ..model.records import Session
    from ..project import Project
    from ..snapshot.copier import Copier
    from ..snapshot.pool import Pool
    from ..snapshot.present import Present
    from ..snapshot.versions import Version

_HOOK_LIMIT = (5000, 500_000_000)


class Snapshot(Record):
    checkpoint: Checkpoint
    captures: tuple[Capture, ...]
    changed: bool  # since the tip
    is_plain: bool = False  # a read, or an edit of covered files: rescue copies have no part in it

    @property
    def fresh(self) -> list[Version]:
        """The private files that may have no copy yet."""
        return [version for capture in self.captures for version in capture.fresh]


class WorkingCopy:
    """With a `Preview` for its objects it writes nothing, and needs no lock."""

    def __init__(
        self, project: Project, objects: Preview, tip: Checkpoint | None, own_marker: str = ""
    ) -> None:
        self.project = project
        self.tip = tip
        self.files = Files(project, objects)
        self.objects = objects
        self.failed_hooks = markers.failed_hooks(project.store, own_marker)
        self._marker = own_marker

    @cached_property
    def git(self) -> Git:
        """It has changes of its own kind, which are not paths."""
        from ..gitstate import Git

        return Git(self.project, self.objects)

    @cached_property
    def copier(self) -> Copier:
        from ..snapshot.copier import Copier

        return Copier(self.project)

    @property
    def pool(self) -> Pool:
        return self.copier.pool

    def draft(self) -> Checkpoint:
        """The next checkpoint, as if no file had changed."""
        now = time.time()
        tip = self.tip or Checkpoint(os.urandom(4).hex(), NOW, born=now)
        known = {tip.marker, *[gap.marker for gap in tip.gaps]}
        gaps = tuple([gap for gap in self.failed_hooks if gap.marker not in known][-20:])
        lost, sessions = {gap.session for gap in gaps if gap.kind == PROMPT}, dict(tip.sessions)
        for key in sessions if lost else ():
            if short_hash(key) in lost:
                sessions[key] = replace(sessions[key], open=False, queued="", lost=True)
        is_watched = self.project.store.lock("watch.lock").is_held()
        new = Checkpoint(
            next_id(tip.id), NOW, now, self.project.root, tip.inode, tip.mode, tip.parts, tip.git
        )
        new = replace(new, watched=is_watched, gaps=gaps, marker=self._marker, parent=tip.commit)
        new = replace(new, sessions=sessions, forgotten=tip.forgotten, born=tip.born, written=tip.written)
        still_there = [path for path in tip.still_ignored if os.path.lexists(self.project.full(path))]
        return replace(
            new, still_ignored=tuple(still_there), rescue_only=tip.rescue_only, bisecting=tip.bisecting
        )

    def snapshot(self, draft: Checkpoint, policy: Policy) -> Snapshot:
        """`draft`, with the files, the watched paths, git and the packages as they are now."""
        plain = self._plain_step(draft, policy)
        captures = [plain] if plain else self._captures(draft, policy)
        trees = {name: tree for capture in captures for name, tree in capture.trees.items()}
        inode, mode, git = "", Checkpoint.mode, None
        if os.path.isdir(root := self.project.root) and host.is_folder(info := os.lstat(root)):
            inode = files.identity(root) if self.project.disk().keeps_inodes else files.NO_IDENTITY
            mode = host.permissions(info)
            git = Repo(root).state(with_branches=draft.starts_turn)
        alive: dict[str, float] = {}
        for key, session in self.tip.sessions.items() if self.tip else ():
            alive |= _signs_of_life(session, draft.time, draft.kind == PROMPT and key == draft.session)
        changed = inode != draft.inode or any(capture.changed for capture in captures)
        new = replace(draft, parts=trees, inode=inode, mode=mode, git=git, alive=alive)
        if self.tip and any(one.open or one.recent for one in self.tip.sessions.values()):
            from .evidence import with_evidence

            new = with_evidence(self.tip, new, self.compare, self._git_as_files, self.project.full)
        return Snapshot(new, tuple(captures), changed, bool(plain))

    def _plain_step(self, draft: Checkpoint, policy: Policy) -> Capture | None:
        tip, project = self.tip, self.project
        if policy.only is None or not (tip and tip.inode and draft.call and os.path.isdir(project.root)):
            return None
        if tip.rescue_only or draft.rescue_only or any(map(os.path.isabs, draft.call.paths)):
            return None
        if markers.any_placed(project.store, markers.BEHIND, markers.LINKED, markers.EXPIRE):
            return None
        return self.files.capture_edit(tip, policy.only)

    def _captures(self, draft: Checkpoint, policy: Policy) -> list[Capture]:
        from ..snapshot import packages

        scanned = self.files.capture(self.tip, draft, policy)
        found = [scanned, self._watch(replace(draft, parts=scanned.trees), policy)]
        found.append(self.git.capture(self.tip, draft, scanned.git_paths))
        if not draft.rescue_only:
            found.append(packages.capture(self.project, self.objects, self.tip, scanned.environments))
        return found

    def _watch(self, draft: Checkpoint, policy: Policy) -> Capture:
        from ..snapshot import watched
        from ..snapshot.versions import Versions

        versions = Versions(self.pool, self.project.disk().keeps_inodes)
        new = watched.watches_for(policy.mentioned, self.project, draft, self.files.trees)
        watching = watched.Watching(self.project, draft, versions, policy.spared)
        watched_files = watching.after(watched.read(self.tip, self.objects.read), new, policy.known)
        trees = watched.write(watched_files, self.objects)
        return Capture(trees, bool(watched_files.changes), lambda _: None, fresh=versions.fresh)

    def also_watching(
        self, now: Checkpoint, paths: Sequence[str], known: Mapping[str, e.Entry]
    ) -> Checkpoint:
        """So that the next checkpoint sees what a restore does to paths that no scan looks at."""
        from ..snapshot import watched
        from ..snapshot.versions import Versions

        read, versions = self.objects.read, Versions(self.pool, self.project.disk().keeps_inodes)
        watched_files = replace(watched.read(now, read), changes=watched.changes_in(now, read))
        new = [watched.Watch(path, e.MENTIONED) for path in e.outermost(paths)]
        watched_files = watched.Watching(self.project, now, versions, ()).adding(watched_files, new, known)
        return replace(now, parts={**now.parts, **watched.write(watched_files, self.objects)})

    def present(self, now: Checkpoint) -> Present:
        from ..snapshot.present import Present

        return Present(self.project, self.objects, self.files.trees, now)

    def compare(self, before: Checkpoint, after: Checkpoint) -> list[Change]:
        """Each says whether there is a copy of what it replaced."""
        at_watches: list[Change] = []
        if before.parts.get(e.RESCUE) != after.parts.get(e.RESCUE):
            from ..snapshot import watched

            at_watches = watched.changes(before, after, self.objects.read)
        paths = {change.path for change in at_watches}
        scanned = [change for change in self.files.compare(before, after) if change.path not in paths]
        return [self._with_cause(change, before, after) for change in (*scanned, *at_watches)]

    def package_changes(self, before: Checkpoint, after: Checkpoint) -> list[PackageChange]:
        from ..snapshot import packages

        return packages.changes(before, after, self.files.trees)

    def _with_cause(self, change: Change, before: Checkpoint, after: Checkpoint) -> Change:
        cause: e.Why = ""
        if not (old := change.before) or not old.why:
            return change
        if old.why == GIT and change.path in self.git.snapshots.at(before):
            cause = e.KEPT
        elif old.private and not self.pool.has(old):
            cause = self._why_no_copy(change.path, old, after)
        return Change(change.path, old.lacking(cause), change.after, change.part) if cause else change

    def _why_no_copy(self, path: str, old: e.Entry, after: Checkpoint) -> e.Why:
        from ..snapshot.pool import LIFETIME

        if after.call and path in after.call.erases:
            return e.FORGOTTEN
        if not self.copier.may_copy(path, old):
            return e.DECLINED
        return e.EXPIRED if time.time() - after.time > LIFETIME else e.UNCOPIED

    def _git_as_files(self, before: Checkpoint, after: Checkpoint) -> list[Change]:
        if before.parts.get(GIT) == after.parts.get(GIT):
            return []
        return list({one.key: one.as_file() for one in self.git.compare(before, after)}.values())

    def history(self, now: Checkpoint) -> History:
        from ..history.timeline import History

        older = self.project.store.walk(self.tip)
        return History(now, older, self.compare, self.git.compare, self.package_changes)


def refuse_if_big(project: Project) -> None:
    """Raises TooBig for a large folder that is no repository. Nothing in it is read."""
    from ..snapshot.scan import Scan

    part = Files(project, Preview(project.store))
    if not part.coverage.repo("").exists():
        Scan(part.coverage, part.objects, None, Checkpoint("", NOW), Policy(limit=_HOOK_LIMIT)).survey()


def _signs_of_life(session: Session, now: float, prompting: bool) -> dict[str, float]:
    """When each of a session's open turns was last known to be at work."""
    if not (session.open or session.waiting) or session.interrupted:
        return {}
    try:
        seen = os.stat(session.transcript).st_mtime
    except (OSError, ValueError):
        seen = 0.0
    # A background subagent writes elsewhere, and is given an hour to report.
    busy = now if now - max(seen, session.heard) < HOUR else seen
    found = dict.fromkeys(session.waiting.values(), busy)
    if session.open and not (prompting and seen > now - 2):  # else that was the new prompt
        found[session.turn] = seen
    return found
