"""A scan of a few paths, whose cost does not grow with the project. The rest is carried over from the tip."""

from __future__ import annotations

from ..model.entries import is_under
from .scan import Scan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from ..model.entries import Entry
    from ..model.records import Checkpoint
    from .judging import Infos


class PartialScan(Scan):
    """It has no stat cache, so each folder on the way to its paths is visited."""

    def finish(self, stored: Checkpoint) -> None:
        """The cache still vouches for the last whole scan."""

    def names_in(self, path: str) -> set[str]:
        start = len(path) + 1 if path else 0
        below = [one for one in self.policy.only or () if one != path and is_under(one, [path])]
        return {one[start:].partition("/")[0] for one in below}

    def carried_over(self, path: str, olds: Mapping[str, Entry]) -> dict[str, Entry]:
        wanted = self.names_in(path)
        return {name: one for name, one in olds.items() if name not in wanted}

    def _rule_names(self) -> tuple[str, ...]:
        return ".git", ".gitignore"

    def _to_look_at(self, path: str, infos: Infos) -> list[str]:
        return sorted(self.names_in(path) & infos.keys())
