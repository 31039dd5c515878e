"""A scan of a few paths, whose cost does not grow with the project. The rest is carried over from the tip."""

from __future__ import annotations

from ..model.entries import is_under
from .scan import Scan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..history.records import Checkpoint
    from .scan import Infos, Visit


class Glance(Scan):
    """It has no stat cache, so each folder on the way to its paths is visited."""

    def finish(self, stored: Checkpoint) -> None:
        """The cache still vouches for the last whole scan."""

    def _wanted_in(self, folder: str) -> set[str]:
        start = len(folder) + 1 if folder else 0
        below = [path for path in self._policy.only or () if path != folder and is_under(path, [folder])]
        return {path[start:].partition("/")[0] for path in below}

    def _names_in(self, path: str) -> list[str]:
        return list({".git", ".gitignore", *self._wanted_in(path)})  # the first two decide the rules

    def _to_look_at(self, visit: Visit, infos: Infos) -> list[str]:
        wanted = self._wanted_in(visit.path)
        visit.entries.update({name: one for name, one in visit.before.entries.items() if name not in wanted})
        return sorted(wanted & infos.keys())
