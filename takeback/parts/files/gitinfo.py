"""What we read from the user's own repositories. All of it is optional, and nothing is written."""

from __future__ import annotations

import os
import zlib

from ...history.records import GitState
from ...system import files
from . import ignore

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...project.settings import Memo

_OPERATIONS = {"rebase-merge": "rebase", "rebase-apply": "rebase", "MERGE_HEAD": "merge"}
_OPERATIONS |= {"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}


def _line(path: str) -> str:
    return os.fsdecode(files.read_optional(path)).partition("\n")[0].strip().replace("\0", "")


def branch_mark(branch: str) -> str:
    return f"{zlib.crc32(os.fsencode(branch)) & 0xFFFFFF:06x}"


class Repo:
    def __init__(self, work_tree: str) -> None:
        self.git = os.path.join(work_tree, ".git")
        if os.path.isfile(self.git):
            self.git = os.path.join(work_tree, _line(self.git).removeprefix("gitdir:").strip())
        common = _line(os.path.join(self.git, "commondir"))
        self.is_linked_worktree = bool(common)
        self.common = os.path.join(self.git, common) if common else self.git
        self.index = os.path.join(self.git, "index")
        self._tracked: list[bytes] | None = None

    def exists(self) -> bool:
        return os.path.isfile(os.path.join(self.git, "HEAD"))

    def outer_rules(self, memo: Memo) -> tuple[str, bool, list[str]]:
        """The rules from outside the work tree, whether they ignore case, and the files consulted."""
        home = os.path.expanduser("~")
        xdg = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.join(home, ".config"), "git")
        configs = ["/etc/gitconfig", os.path.join(xdg, "config"), os.path.join(home, ".gitconfig")]
        configs.append(os.path.join(self.common, "config"))
        values: dict[str, str] = {}
        for path in configs:
            raw = files.read_optional(path)
            if any(word in raw.lower() for word in (b"excludesfile", b"ignorecase", b"[include]")):
                known = memo.get(f"git {path}", raw)
                if known is None:
                    from ...store.libgit import config_values

                    known = config_values(path, ["core.excludesfile", "core.ignorecase"])
                    memo.put(f"git {path}", raw, known)
                values.update(known)
        sources = [os.path.expanduser(values.get("core.excludesfile", os.path.join(xdg, "ignore")))]
        sources.append(os.path.join(self.common, "info", "exclude"))
        text = "".join([ignore.text_of(files.read_optional(path)) for path in sources])
        fold_case = values.get("core.ignorecase", "").lower() in ("true", "yes", "on", "1")
        return text, fold_case, configs + sources

    def tracks(self, path: str) -> bool:
        """Whether git tracks this path, or anything below it."""
        from bisect import bisect_left

        if self._tracked is None:
            id_size = 32 if b"sha256" in files.read_optional(os.path.join(self.common, "config")) else 20
            raw = files.read_optional(self.index)
            names = files.listing(self.git) if os.access(self.git, os.R_OK) else []
            indexes = [name for name in names if name.startswith("sharedindex.")]
            self._tracked = _index_paths(raw, id_size)
            for name in indexes:
                if name.partition(".")[2] in raw[raw.rfind(b"link") :][:48].hex():
                    self._tracked += _index_paths(files.read_optional(os.path.join(self.git, name)), id_size)
            self._tracked.sort()
        wanted = os.fsencode(path)
        exact, below = bisect_left(self._tracked, wanted), bisect_left(self._tracked, wanted + b"/")
        first_below = b"".join(self._tracked[below : below + 1])
        return self._tracked[exact : exact + 1] == [wanted] or first_below.startswith(wanted + b"/")

    def state(self, with_branches: bool = False) -> GitState | None:
        head, branch = _line(os.path.join(self.git, "HEAD")), ""
        if not head or head.endswith("/.invalid"):  # none, or in a reftable, which we cannot read
            return None
        if head.startswith("ref: "):
            ref, branch = head[5:], head[5:].removeprefix("refs/heads/")
            head = _line(os.path.join(self.common, ref)) or self._packed_branches().get(ref, "")
        marks = sorted(map(branch_mark, self._branches()))[:1000] if with_branches else []
        return GitState(branch, head, files.identity(os.path.join(self.common, ".")), " ".join(marks))

    def _branches(self) -> set[str]:
        heads = os.path.join(self.common, "refs", "heads")
        names = {ref.removeprefix("refs/heads/") for ref in self._packed_branches()}
        for folder, _, found in os.walk(heads):
            names.update(os.path.join(folder, name)[len(heads) + 1 :].replace(os.sep, "/") for name in found)
        return names

    def _packed_branches(self) -> dict[str, str]:
        raw = files.read_optional(os.path.join(self.common, "packed-refs"))
        first, last = raw.find(b" refs/heads/"), raw.rfind(b" refs/heads/")
        lines = raw[raw.rfind(b"\n", 0, first) + 1 : raw.find(b"\n", last)] if first >= 0 else b""
        pairs = [line.partition(" ") for line in os.fsdecode(lines).split("\n") if line]
        return {ref: commit for commit, _, ref in pairs}

    def operation(self) -> str:
        """The merge, rebase or the like that is under way."""
        found = [word for name, word in _OPERATIONS.items() if os.path.exists(os.path.join(self.git, name))]
        return found[0] if found else ""


def _index_paths(raw: bytes, id_size: int) -> list[bytes]:
    """The paths in a git index. pygit2 cannot open split, sparse or SHA-256 ones, and `git status`
    rewrites the index so often that most hooks would pay for its import."""
    paths: list[bytes] = []
    if not raw.startswith(b"DIRC"):
        return paths
    position, name = 12, b""
    try:
        for _ in range(int.from_bytes(raw[8:12])):
            flags = position + 40 + id_size
            start = flags + (4 if raw[flags] & 0x40 else 2)
            if raw[7] == 4:  # each name is a change to the one before
                drop = raw[start] & 0x7F
                while raw[start] & 0x80:
                    start += 1
                    drop = (drop + 1) << 7 | raw[start] & 0x7F
                position = raw.index(0, start + 1) + 1
                name = name[: len(name) - drop] + raw[start + 1 : position - 1]
            else:
                end = raw.index(0, start)
                name = raw[start:end]
                position += (end - position + 8) & ~7
            paths.append(name)
    except (IndexError, ValueError):
        pass
    return paths
