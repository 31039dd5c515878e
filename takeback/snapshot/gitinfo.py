"""What we read from the user's own repositories. All of it is optional, and nothing is written."""

from __future__ import annotations

import os
import zlib

from ..model.records import GitState
from ..system import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..project.settings import Memo
    from .gitconfig import GitConfig

OPERATIONS = {"rebase-merge": "rebase", "rebase-apply/applying": "am", "rebase-apply": "rebase"}
OPERATIONS |= {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}


def branch_mark(branch: str) -> str:
    return f"{zlib.crc32(os.fsencode(branch)) & 0xFFFFFF:06x}"


class Repo:
    def __init__(self, work_tree: str) -> None:
        self.git = os.path.join(work_tree, ".git")
        if os.path.isfile(self.git):
            self.git = os.path.join(work_tree, files.first_line(self.git).removeprefix("gitdir:").strip())
        common = files.first_line(os.path.join(self.git, "commondir"))
        self.is_linked_worktree = bool(common)
        self.common = os.path.join(self.git, common) if common else self.git
        self.index = os.path.join(self.git, "index")
        self.has_broken_index = False
        self._work_tree = work_tree
        self._config: GitConfig | None = None
        self._tracked: list[bytes] | None = None

    def exists(self) -> bool:
        return os.path.isfile(os.path.join(self.git, "HEAD"))

    def config(self, memo: Memo) -> GitConfig:
        from .gitconfig import GitConfig

        self._config = self._config or GitConfig(self._work_tree, self.git, self.common, memo)
        return self._config

    def outer_rules(self, memo: Memo) -> tuple[str, list[str]]:
        """The rules from outside the work tree's own files, and all the files that had a say."""
        from . import ignore

        config = self.config(memo)
        sources = [config.excludes_file(), os.path.join(self.common, "info", "exclude")]
        text = "".join([ignore.text_of(files.read_optional(path)) for path in sources])
        return text, config.inputs + sources

    def tracks(self, path: str, memo: Memo) -> bool | None:
        """Whether git tracks this path, or anything below it. None if its index cannot be read."""
        from bisect import bisect_left

        from .gitindex import tracked_paths

        config, wanted = self.config(memo), os.fsencode(path)
        fold_case = config.is_on("core.ignorecase")
        if self._tracked is None and not self.has_broken_index:
            found = tracked_paths(self.index, config.id_size)
            self.has_broken_index = found is None
            self._tracked = sorted(map(bytes.lower, found or []) if fold_case else found or [])
        if self.has_broken_index or not self._tracked:
            return None if self.has_broken_index else False
        wanted = wanted.lower() if fold_case else wanted
        exact, below = bisect_left(self._tracked, wanted), bisect_left(self._tracked, wanted + b"/")
        first_below = b"".join(self._tracked[below : below + 1])
        return self._tracked[exact : exact + 1] == [wanted] or first_below.startswith(wanted + b"/")

    def broken_files(self) -> list[str]:
        """Of those that have been read so far."""
        return (self._config.broken if self._config else []) + ([self.index] if self.has_broken_index else [])

    def check(self, memo: Memo) -> list[str]:
        """Reads the config and the index, and returns the files that are broken."""
        self.tracks("", memo)
        return self.broken_files()

    def state(self, with_branches: bool = False) -> GitState | None:
        head, branch = files.first_line(os.path.join(self.git, "HEAD")), ""
        if not head or head.endswith("/.invalid"):  # none, or in a reftable, which we cannot read
            return None
        if head.startswith("ref: "):
            ref, branch = head[5:], head[5:].removeprefix("refs/heads/")
            head = files.first_line(os.path.join(self.common, ref)) or self._packed_branches().get(ref, "")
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
        found = [word for name, word in OPERATIONS.items() if os.path.exists(os.path.join(self.git, name))]
        return found[0] if found else ""
