"""Looks after the object files that the store keeps: copies what could not be linked, and lets go."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, takewhile

from ..basics.record import Record
from ..model.records import Checkpoint
from ..store.repo import Store
from ..system import copying, files, host
from .compare import Snapshots, life_of
from .condense import Condenser
from .folders import Snapshot
from .links import REPLACEMENTS, Links
from .objects import is_sound
from .rebuild import lacks


class Cover(Record):
    """How far one repository could be rebuilt."""

    repository: str
    uncopied: int  # object files
    lacks: tuple[str, ...]


class Upkeep:
    def __init__(self, store: Store) -> None:
        self._store, self._links, self._snapshots = store, Links(store), Snapshots(store.read)

    def size(self) -> int:
        """Of what the store alone holds."""
        return files.size_below(self._links.folder, alone=True)

    def _folders(self, checkpoint: Checkpoint) -> list[tuple[str, Snapshot]]:
        units = self._snapshots.at(checkpoint).items()
        return [(os.path.join(checkpoint.root, at), one) for at, one in units if not one.unit.pointer]

    def _still_in_git(self, tip: Checkpoint) -> list[tuple[str, str]]:
        named = [(git, name) for git, snapshot in self._folders(tip) for name in snapshot.object_files()]
        return [(git, name) for git, name in named if os.path.exists(f"{git}/{name}")]

    def covers(self, tip: Checkpoint) -> list[Cover]:
        found = []
        for git, snapshot in self._folders(tip):
            missing = [
                name for name in snapshot.object_files() if not os.path.exists(self._links.path_of(name))
            ]
            uncopied = sum(os.path.exists(f"{git}/{name}") for name in missing)
            if snapshot.unit.form == "repository":
                found.append(Cover(snapshot.unit.at, uncopied, tuple(lacks(snapshot))))
        return found

    def catch_up(self, tip: Checkpoint, room: int) -> None:
        """A repository is copied whole or not at all. One that is not covered is then shown as such."""
        room -= sum(self._own_size(name) for _, name in self._still_in_git(tip))
        for git, snapshot in self._folders(tip):
            names = [name for name in snapshot.object_files() if os.path.exists(f"{git}/{name}")]
            with suppress(OSError):
                uncopied = self._links.link(git, names)
                if (size := sum(os.path.getsize(f"{git}/{name}") for name in uncopied)) <= room:
                    room -= size
                    for name in uncopied:
                        self._links.copy(git, name)
                for name in [one for one in names if one.endswith(".pack")]:
                    self._share_again(git, name)

    def _share_again(self, git: str, name: str) -> None:
        """A `git gc` that finds nothing new writes the same pack under the same name."""
        ours = self._links.path_of(name)
        if os.path.exists(ours) and os.lstat(ours).st_nlink == 1:
            draft = files.temporary_in(self._links.folder)
            if copying.link(f"{git}/{name}", draft):
                is_the_same = is_sound(draft, name) and os.path.getsize(draft) == os.path.getsize(ours)
                if is_the_same:
                    host.replace(draft, ours)
                host.remove(draft)

    def condense(self, checkpoints: Sequence[Checkpoint]) -> None:
        """`checkpoints` run from the newest."""
        tip, seen = checkpoints[0], set[bytes]()
        current = {name for _, name in self._still_in_git(tip)}
        for at, live in self._snapshots.at(tip).items():
            older = [one for checkpoint in checkpoints if (one := self._snapshots.at(checkpoint).get(at))]
            names = self._links.standing_for(self._new_names(older, seen)) - current
            condenser = Condenser(self._links, live.object_files(), live.unit.id_size)
            for name in sorted(name for name in names if name.endswith(".pack") and self._own_size(name)):
                if condenser.name_replacements(name[:-5]):
                    self._drop_pack(name)

    def _drop_pack(self, name: str) -> None:
        with self._store.lock():
            tip = self._store.tip()
            if tip and not any(name in one.object_files() for _, one in self._folders(tip)):
                self._remove([f"{name[:-5]}.idx", name])

    def _own_size(self, name: str) -> int:
        try:
            info = os.lstat(self._links.path_of(name))
        except OSError:
            return 0
        return info.st_size if info.st_nlink <= 1 else 0

    def _new_names(self, snapshots: Iterable[Snapshot], seen: set[bytes]) -> set[str]:
        """Most lists are shared by many checkpoints, and are read once."""
        lists = {oid for one in set(snapshots) for oid in one.object_lists()} - seen
        seen |= lists
        return {name for oid in lists for name in self._store.read(oid).decode().split()}

    def let_go(self, checkpoints: Sequence[Checkpoint], promised: int, room: int, dry_run: bool) -> int:
        """Keeps what these need, from the newest, while there is room. Returns the size of the rest.

        The first `promised` + 1 keep theirs in any case, as does the project's own last lost repository.
        """
        there, needed, seen = set(self._all_names()), set[str](), set[bytes]()
        protected = [*checkpoints[: promised + 1], *self._before_the_last_loss(checkpoints)]
        for number, checkpoint in enumerate([*protected, *checkpoints[promised + 1 :]]):
            names = self._new_names(self._snapshots.at(checkpoint).values(), seen)
            names = (self._with_replacements(names) | self._links.set_aside_since(checkpoint.time)) - needed
            room -= sum(map(self._own_size, names))
            if room < 0 and number >= len(protected):
                names = {name for name in names if not self._own_size(name)}  # these cost nothing
            needed |= names
        if dry_run:
            return sum(map(self._own_size, there - needed))
        with self._store.lock():
            newer = takewhile(lambda one: one.id != checkpoints[0].id, self._store.walk(self._store.tip()))
            snapshots = [one for checkpoint in newer for one in self._snapshots.at(checkpoint).values()]
            return self._remove(there - needed - self._with_replacements(self._new_names(snapshots, set())))

    def _with_replacements(self, names: set[str]) -> set[str]:
        found, waiting = set(), list(names)
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                if name.endswith(".pack") and (replacements := self._links.replacements_of(name)):
                    waiting += [name[:-5] + REPLACEMENTS, *replacements]
        return found

    def _before_the_last_loss(self, checkpoints: Sequence[Checkpoint]) -> list[Checkpoint]:
        lives = [life_of(self._snapshots.at(checkpoint).get(".git")) for checkpoint in checkpoints]
        losses = [number for number, (new, old) in enumerate(pairwise(lives), 1) if old and old != new]
        return [checkpoints[number] for number in losses[:1]]

    def _all_names(self) -> Iterator[str]:
        for folder, _, names in os.walk(self._links.folder):
            inner = folder[len(self._links.folder) + 1 :].replace(os.sep, "/").removeprefix("sha256/")
            yield from (f"{inner}/{name}".lstrip("/") for name in names)

    def _remove(self, names: Iterable[str]) -> int:
        freed = 0
        for name in names:
            freed += self._own_size(name)
            host.remove(self._links.path_of(name))
        return freed

    def repositories(self, checkpoints: Sequence[Checkpoint]) -> list[Snapshot]:
        """Each that there has been, as it last was. `checkpoints` run from the newest."""
        every = [one for checkpoint in checkpoints[::-1] for one in self._snapshots.at(checkpoint).values()]
        return list(
            {(one.unit.at, life_of(one)): one for one in every if one.unit.form == "repository"}.values()
        )

    def deleted(self, checkpoints: Sequence[Checkpoint]) -> list[Snapshot]:
        """The repositories of which the store has the only copy."""
        alive = {
            life_of(one) for checkpoint in checkpoints[:1] for one in self._snapshots.at(checkpoint).values()
        }
        return [
            one for one in self.repositories(checkpoints) if life_of(one) not in alive and one.object_files()
        ]

    def dropped_by_git(self, tip: Checkpoint | None, spared: Iterable[Snapshot]) -> set[str]:
        needed = self._with_replacements(self._new_names(spared, set()))
        return (
            set(self._all_names()) - needed - {name for _, name in (self._still_in_git(tip) if tip else ())}
        )

    def forget_dropped(self, checkpoints: Sequence[Checkpoint]) -> None:
        """With the store's lock held. A deleted repository goes only when it is itself forgotten."""
        self._remove(self.dropped_by_git(checkpoints[0], self.deleted(checkpoints)))
        self._store.drop_caches("git")
