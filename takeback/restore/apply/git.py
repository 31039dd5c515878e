"""Carries out a plan on the user's repositories.

Staging takes git's locks, checks that nothing has moved, and writes everything under temporary names.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from ...basics.errors import TakebackError, cause_of
from ...gitstate import rebuild
from ...gitstate.compare import Snapshots, summary_of
from ...gitstate.edits import Edit, Edits
from ...gitstate.folders import OnDisk
from ...gitstate.graph import Graph, needed_by, shallow_in
from ...gitstate.layout import is_derived
from ...gitstate.links import Links
from ...gitstate.locks import Locks, lock_names, make_folders, remove_file, temporary
from ...gitstate.objects import is_sound
from ...gitstate.refs import ref_edits
from ...gitstate.reftable import TABLES
from ...gitstate.state import STASH, State, Unreadable
from ...model.entries import is_under, join
from ...model.gitchanges import GitChange, GitPlan
from ...project import Project
from ...system import host
from . import safeguard
from .drafts import Drafts
from .restorer import folder_above, sync_folders_of
from .safeguard import CHANGED, Blocked, Stored

_AGAIN = "Nothing was changed. Run this again when git is done."


class Restorer:
    def __init__(
        self, project: Project, snapshots: Snapshots, plan: GitPlan, drafts: Drafts, verb: str
    ) -> None:
        self.failed: dict[str, str] = {}
        self._project, self._snapshots, self._plan, self._verb = project, snapshots, plan, verb
        self._links, self._locks = Links(project.store), Locks(project.store)
        self._wholes = sorted([one for one in plan.actions if one.is_whole], key=lambda one: one.repo)
        self._built: dict[str, str] = {}  # a git folder -> where it waits
        # A git folder -> each path, and its new file if it has one.
        self._edits: dict[str, list[tuple[str, str]]] = {}
        self._drafts = drafts
        self._temporary: list[str] = []  # inside git's folders
        self._items: dict[str, list[GitChange]] = {}
        for action in [one for one in plan.actions if not one.is_whole]:
            self._items.setdefault(action.repo, []).append(action)
        self._staged_from: dict[str, list[bytes]] = {}

    def stage(self) -> None:
        by_repo = self._items
        for action in self._wholes:
            self._stage_whole(action)
        for repo in by_repo.keys() - self._built.keys():
            self._lock_and_check(repo, by_repo[repo])
        for repo, actions in by_repo.items():
            self._stage_items(repo, actions)
        for repo in by_repo.keys() & self._built.keys():
            self._edit(repo)

    def _where(self, repo: str) -> str:
        return self._built.get(repo) or self._project.full(repo)

    def _on_disk(self, repo: str, like: bytes) -> State:
        return State(OnDisk(self._where(repo)), self._snapshots.get(like).unit.id_size)

    def _temporary_for(self, repo: str) -> str:
        """Where a scan finds it if we are killed, unless the project is gone or the folder lies outside."""
        root = self._project.root
        if os.path.isabs(repo):
            folder = folder_above(os.path.dirname(self._project.full(repo)))
        else:
            folder = root if os.path.isdir(root) else folder_above(root)
        return self._drafts.new_in(folder)

    def _stage_whole(self, action: GitChange) -> None:
        if action.before and not self._is_as_recorded(action):
            raise TakebackError(f"{action.repo} changed while takeback was working.", _AGAIN)
        if action.new:
            target = self._built[action.repo] = self._temporary_for(action.repo)
            rebuild.build(
                self._snapshots.get(action.new), self._plan.object_files[action.repo], self._links, target
            )

    def _is_as_recorded(self, action: GitChange) -> bool:
        now = self._on_disk(action.repo, action.old)
        return summary_of(self._snapshots.get(action.old).unit, now) == self._snapshots.summary(action.old)

    def _lock_and_check(self, repo: str, actions: list[GitChange]) -> None:
        planned, now = self._snapshots.state(actions[0].old), self._on_disk(repo, actions[0].old)
        if busy := self._locks.take(self._where(repo), lock_names(actions, planned.has_reftable)):
            raise TakebackError(f"Git has locked {self._project.name_of(busy)}.", _AGAIN)
        with suppress(Unreadable):
            values = {kind: now.values(kind) for kind in {action.kind for action in actions}}
            is_as_planned = all(values[one.kind].get(one.name, "") == one.before for one in actions)
            if is_as_planned and (now.head, now.operation) == (planned.head, planned.operation):
                return
        raise TakebackError(f"{repo} changed while takeback was working.", _AGAIN)

    def _stage_items(self, repo: str, actions: list[GitChange]) -> None:
        unit, git = self._snapshots.get(actions[0].old).unit, self._where(repo)
        if repo not in self._built and repo not in self._staged_from:
            rebuild.put_back(self._plan.object_files.get(repo, ()), self._links, git)
        home, shallow = self._project.full(unit.home), shallow_in(actions, self._snapshots)
        graph = Graph(home, unit.id_size, self._links, self._where(unit.home), shallow)
        for oid in graph.lacking(needed_by(actions, self._snapshots)).kept:
            if found := graph.kept.read(oid):
                graph.own.write(oid, found)
        self._put_back_large_files(git, actions)
        edits = Edits(self._on_disk(repo, actions[0].old), actions, self._snapshots, self._verb)
        found_edits = [*edits.beside_refs()]
        if back := [f"{oid}\n" for oid in graph.struck_off if graph.own.has(bytes.fromhex(oid))]:
            found_edits.insert(0, Edit("shallow", edits.now.folder.read("shallow") + "".join(back).encode()))
        found_edits += ref_edits(edits, self._on_disk(unit.home, actions[0].old), graph.folders)
        found_edits += edits.operation()
        self._edits[repo] = [(edit.path, self._write(git, edit)) for edit in found_edits]
        self._staged_from[repo] = self._shared_files(repo)

    def _shared_files(self, repo: str) -> list[bytes]:
        """Another work tree of the same restore may rewrite these before we do."""
        return list(map(OnDisk(self._where(repo)).read, (TABLES, "packed-refs", "config", f"logs/{STASH}")))

    def _put_back_large_files(self, git: str, actions: Sequence[GitChange]) -> None:
        """Those of Git LFS that have been pruned since."""
        trees = {action.new for action in actions if action.after}
        names = {name for tree in trees for name in self._snapshots.get(tree).object_files()}
        pruned = [name for name in names if name.startswith("lfs/") and not os.path.exists(f"{git}/{name}")]
        rebuild.put_back([one for one in pruned if is_sound(self._links.path_of(one), one)], self._links, git)

    def _write(self, git: str, edit: Edit) -> str:
        if edit.content is None:
            return ""
        draft, target = temporary(git), os.path.join(git, edit.path)
        self._temporary.append(draft)
        info = os.stat(target) if os.path.isfile(target) else None
        rebuild.write_new(draft, edit.content, edit.mode or (host.permissions(info) if info else None))
        if edit.mode and edit.path == "index":  # git trusts no entry that is newer than the index
            os.utime(draft, (1, 1))
        elif info and edit.path == "index":
            os.utime(draft, ns=(info.st_atime_ns, info.st_mtime_ns))
        return draft

    def clear(self) -> None:
        """A repository goes in one rename, and before the folder that holds it."""
        gone: list[str] = []
        for action in [one for one in self._wholes if one.old]:
            if not is_under(action.repo, gone):
                try:
                    self._remove_whole(action.repo)
                    gone.append(action.repo)
                except Blocked as error:
                    self.failed[action.repo] = str(error)
                except OSError as error:
                    self.failed[action.repo] = cause_of(error).lower()

    def _remove_whole(self, repo: str) -> None:
        stored: dict[str, Stored] = {}
        for action in [one for one in self._wholes if one.old and is_under(one.repo, [repo])]:
            inner, snapshot = action.repo[len(repo) + 1 :], self._snapshots.get(action.old)
            if pointer := snapshot.unit.pointer:
                stored[inner] = Stored(partial(iter, [os.fsencode(pointer)]))
            for path, item in snapshot.walk():
                stored[join(inner, path)] = Stored(partial(snapshot.pieces, item))
            for name in snapshot.object_files():
                stored[join(inner, name)] = safeguard.stored_at(self._links.path_of(name))
        folders = [one.repo[len(repo) + 1 :] for one in self._wholes if is_under(one.repo, [repo])]

        def needs_no_copy(path: str) -> bool:
            own = max((one for one in folders if is_under(path, [one])), key=len)
            return path not in stored and is_derived(path[len(own) :].lstrip("/"))

        safeguard.remove_whole(self._project.full(repo), self._temporary_for(repo), stored, needs_no_copy)

    def apply(self) -> None:
        for repo in sorted({*self._built, *self._edits}):
            try:
                if not is_under(repo, self.failed):
                    (self._move_in if repo in self._built else self._edit)(repo)
            except (OSError, Blocked) as error:
                self.failed[repo] = cause_of(error).lower()

    def _move_in(self, repo: str) -> None:
        target = self._project.full(repo)
        if not os.path.lexists(target):
            make_folders(os.path.dirname(target))
            safeguard.rename(self._built[repo], target)
            sync_folders_of([target])
        elif (
            self._snapshots.get(next(one.new for one in self._wholes if one.repo == repo)).unit.form
            != "worktree"
        ):
            self.failed[repo] = CHANGED  # a worktree's record has two owners

    def _edit(self, repo: str) -> None:
        if self._staged_from[repo] != self._shared_files(repo):
            self._stage_items(repo, self._items[repo])
        git, edits = self._where(repo), self._edits.pop(repo)
        for path, draft in edits:
            target = os.path.join(git, path)
            if not draft:
                remove_file(git, path)
                continue
            for folder, _, _ in os.walk(target, topdown=False):  # git leaves empty ones behind
                os.rmdir(folder)
            make_folders(os.path.dirname(target))
            host.replace(draft, os.path.realpath(target) if path == "config" else target)
        sync_folders_of(os.path.join(git, path) for path, _ in edits)

    def discard(self) -> None:
        for path in self._temporary:
            with suppress(OSError):
                host.remove(path)
        with suppress(OSError):
            self._locks.release()
