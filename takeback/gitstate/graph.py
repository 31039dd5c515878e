"""Questions about one repository's commits, with the objects that git has dropped taken into account."""

import heapq
import os
import re
from collections.abc import Iterable, Sequence
from itertools import islice

from ..basics.record import Record
from ..model.gitchanges import IN_REFS, GitChange, staged_in
from ..store.packfile import Object
from ..system import files
from .compare import Snapshots
from .links import Links
from .objects import ObjectFolder, borrowed_folders

_TREE = b"40000"
_GITLINK = 0o160000  # names a commit of another repository


class Commit(Record):
    time: int
    parents: tuple[bytes, ...]


class Lacking(Record):
    kept: list[bytes]  # what an object needs comes before it
    lost: list[bytes]


class Graph:
    def __init__(
        self, git: str, id_size: int, links: Links, staged_at: str = "", once_shallow: Iterable[str] = ()
    ) -> None:
        """`staged_at` is where a git folder lies until it is moved to `git`."""
        self._id_size, self._where = id_size, staged_at or git
        self.own = ObjectFolder(os.path.join(self._where, "objects"), id_size)
        borrowed = borrowed_folders(os.path.join(git, "objects"), self.own.folder)
        self._live = [self.own, *(ObjectFolder(folder, id_size) for folder in borrowed)]
        self.folders = [one.folder for one in self._live]
        self.kept = ObjectFolder(links.objects(id_size), id_size)
        listed = files.read_optional(os.path.join(self._where, "shallow")).decode("latin-1").split()
        # `git gc` strikes a commit that it prunes off the list of those whose parents were never fetched.
        self.struck_off = [oid for oid in set(once_shallow) - set(listed) if self._lacks_parents(oid)]
        self._shallow = {*listed, *self.struck_off}
        self._commits: dict[bytes, Commit | None] = {}

    def _read(self, oid: bytes) -> Object | None:
        return next(filter(None, (folder.read(oid) for folder in (*self._live, self.kept))), None)

    def _lacks_parents(self, oid: str) -> bool:
        _, data = self._read(bytes.fromhex(oid)) or (b"", b"")
        return not all(map(self._read, _ids(rb"parent", data.partition(b"\n\n")[0])))

    def _commit(self, oid: bytes) -> Commit | None:
        """An annotated tag counts as a commit whose parent is what it points to."""
        if oid not in self._commits:
            kind, data = self._read(oid) or (b"", b"")
            head = data.partition(b"\n\n")[0]
            time = re.search(rb"(?m)^committer .*> (\d+)", head)
            parents = () if oid.hex() in self._shallow else _ids(rb"parent|object", head)
            found = Commit(int(time[1]) if time else 1 << 62, tuple(parents))
            self._commits[oid] = found if kind in (b"commit", b"tag") else None
        return self._commits[oid]

    def time_of(self, oid: str) -> int:
        commit = self._commit(bytes.fromhex(oid))
        return commit.time if commit else 0

    def only_in(self, tips: Iterable[str], others: Iterable[str]) -> list[str]:
        """The commits that `tips` reach and `others` do not, newest first."""
        queue: list[tuple[int, bytes]] = []
        is_shared: dict[bytes, bool] = {}
        pending: set[bytes] = set()  # queued, and not known to be shared

        def meet(oid: bytes, shared: bool) -> None:
            is_news = oid not in is_shared or (shared and not is_shared[oid])
            if is_news and (commit := self._commit(oid)):
                is_shared[oid] = shared
                (pending.discard if shared else pending.add)(oid)
                heapq.heappush(queue, (-commit.time, oid))

        for tip in _real(tips):
            meet(tip, False)
        for tip in _real(others) if pending else ():
            meet(tip, True)
        oldest = 1 << 62
        while queue and (pending or -queue[0][0] >= oldest):
            _, oid = heapq.heappop(queue)
            pending.discard(oid)
            if commit := self._commit(oid):
                oldest = oldest if is_shared[oid] else min(oldest, commit.time)
                for parent in commit.parents:
                    meet(parent, is_shared[oid])
        own = [oid.hex() for oid, shared in is_shared.items() if not shared]
        return sorted([oid for oid in own if self.time_of(oid) < 1 << 62], key=self.time_of, reverse=True)

    def has_path(self, tips: Iterable[str], path: str, most: int) -> bool:
        """Whether one of the commits nearest to `tips` has it. Only what git itself still holds counts."""
        queue, seen = _real(tips), set[tuple[bytes, int]]()
        for oid in islice(queue, most):
            if (oid, -1) in seen or not (found := self.own.read(oid)):
                continue
            seen.add((oid, -1))
            head = found[1].partition(b"\n\n")[0]
            queue += _ids(rb"parent|object", head)
            inner = _ids(rb"tree", head)
            for depth, name in enumerate(os.fsencode(path).split(b"/") if path else ()):
                tree = self.own.read(inner[0]) if inner and (inner[0], depth) not in seen else None
                seen.update((one, depth) for one in inner)
                inner = [row[2] for row in self._rows(tree[1]) if row[1] == name] if tree else []
            if inner:
                return True
        return False

    def parents(self, commit: str) -> list[str]:
        found = self._commit(bytes.fromhex(commit))
        return [one.hex() for one in found.parents] if found else []

    def content(self, oid: bytes) -> bytes:
        found = self._read(oid) if oid else None
        return found[1] if found else b""

    def _tree_of(self, commit: str) -> list[bytes]:
        return _ids(rb"tree", self.content(bytes.fromhex(commit)).partition(b"\n\n")[0]) if commit else []

    def changed(self, old: str, new: str) -> list[str]:
        """The files that differ between two commits. "" is the commit with none."""
        found, waiting = [], [("", self._tree_of(old), self._tree_of(new))]
        while waiting:
            folder, *trees = waiting.pop()
            rows = [{row for tree in side for row in self._rows(self.content(tree))} for side in trees]
            differing = rows[0] ^ rows[1]
            found += [folder + os.fsdecode(name) for mode, name, _ in differing if mode.startswith(b"100")]
            for name in {name for mode, name, _ in differing if mode == _TREE}:
                before, after = ([oid for *key, oid in side if key == [_TREE, name]] for side in rows)
                waiting.append((f"{folder}{os.fsdecode(name)}/", before, after))
        return sorted(set(found))

    def id_at(self, commit: str, path: str) -> bytes:
        """Of a file in a commit. Empty if there is none."""
        inner = self._tree_of(commit)
        for name in os.fsencode(path).split(b"/"):
            tree = self._read(inner[0]) if inner else None
            inner = [row[2] for row in self._rows(tree[1]) if row[1] == name] if tree else []
        return b"".join(inner)

    def _rows(self, tree: bytes) -> list[tuple[bytes, bytes, bytes]]:
        return re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % self._id_size, tree)

    def lacking(self, wanted: Iterable[bytes]) -> Lacking:
        """What the repository does not have of these, and of all that they need.

        Git never drops what an object that it keeps needs, so the search ends at each one that is there.
        """
        found, seen = Lacking([], []), set()
        waiting = [(oid, False) for oid in wanted]
        while waiting:
            oid, is_complete = waiting.pop()
            if is_complete:
                found.kept.append(oid)
            elif oid not in seen and not any(folder.has(oid) for folder in self._live):
                seen.add(oid)
                if kept := self.kept.read(oid):
                    waiting += [(oid, True), *((inner, False) for inner in self._needs(oid, *kept))]
                elif not self._may_lack(oid):
                    found.lost.append(oid)
        return found

    def _may_lack(self, oid: bytes) -> bool:
        """A partial clone fetches what it needs, and git knows the empty tree and blob by heart."""
        is_partial = any(name.endswith(".promisor") for name in files.listing(f"{self.own.folder}/pack"))
        return is_partial or oid.hex().startswith(
            ("4b825dc642cb", "e69de29bb2d1", "6ef19b41225c", "473a0f4c3be8")
        )

    def _needs(self, oid: bytes, kind: bytes, data: bytes) -> list[bytes]:
        if kind == b"tree":
            return [inner for mode, _, inner in self._rows(data) if int(mode, 8) != _GITLINK]
        words = rb"tree" if oid.hex() in self._shallow else rb"tree|parent|object"
        return [] if kind == b"blob" else _ids(words, data.partition(b"\n\n")[0])


def _ids(words: bytes, head: bytes) -> list[bytes]:
    return [
        bytes.fromhex(one.decode()) for one in re.findall(rb"(?m)^(?:%s) ([0-9a-f]{40,64})$" % words, head)
    ]


def _real(values: Iterable[str]) -> list[bytes]:
    return [bytes.fromhex(value) for value in values if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", value)]


def shallow_in(actions: Sequence[GitChange], snapshots: Snapshots) -> list[str]:
    lists = [snapshots.get(tree).read("shallow") for tree in {one.new for one in actions if one.new}]
    return [oid.hex() for oid in _real(b"\n".join(lists).decode("latin-1").split())]


def remote_refs(action: GitChange, snapshots: Snapshots) -> dict[str, str]:
    """The remote-tracking branches that come back along with a remote."""
    remote = re.fullmatch(r'\[remote "(.+)"\]', action.name) if action.after and not action.before else None
    return snapshots.state(action.new).refs(f"refs/remotes/{remote[1]}/") if remote else {}


def needed_by(actions: Sequence[GitChange], snapshots: Snapshots) -> list[bytes]:
    """The objects that these changes will name."""
    found = []
    for action in [one for one in actions if one.after]:
        if action.kind == "staged":
            found += [entry.oid for entry in staged_in(action.after) if entry.mode != _GITLINK]
        elif action.kind == "operation":
            texts = snapshots.state(action.new).operation_files.values()
            found += _real(line for text in texts for line in text.decode("latin-1").split("\n"))
        elif action.kind == "config":
            found += _real(remote_refs(action, snapshots).values())
        elif action.kind in IN_REFS:
            found += _real([action.commit_in(action.after)])
    return found
