"""The project's own files, by a whole or a partial scan."""

from __future__ import annotations

import os

from ..basics.lazy import cached_property
from ..basics.record import replace
from ..model.records import SCANNED
from ..store.objects import TREE
from . import Capture
from .trees import Trees, top_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from ..model.entries import Change, Entry
    from ..model.records import Checkpoint
    from ..project import Project
    from ..store.writer import Preview
    from . import Policy
    from .coverage import Coverage
    from .scan import Scan

_TREES = ("files", "extra")


class Files:
    def __init__(self, project: Project, objects: Preview) -> None:
        self.project = project
        self.objects = objects
        self.trees = Trees(objects.read)

    @cached_property
    def coverage(self) -> Coverage:
        from .coverage import Coverage

        return Coverage(self.project.root, self.project.settings, self.project.memo)

    def capture_edit(self, tip: Checkpoint, paths: Collection[str]) -> Capture | None:
        """All of the tip's trees, with the present content of these files. None if that takes a scan."""
        from .edited import with_edit

        top: Entry | None = top_of(tip)
        for path in paths:
            top = top and with_edit(top, path, self.project, self.objects)
        if not top:
            return None
        trees = {**tip.parts, **_last_whole_scan(tip), "files": top.oid.hex()}
        return Capture(trees, trees["files"] != tip.parts["files"], lambda _: None)

    def capture(self, tip: Checkpoint | None, draft: Checkpoint, policy: Policy) -> Capture:
        from .scan import Scan

        if draft.rescue_only:
            return Capture({"files": self.objects.add(TREE, b"").hex()}, False, lambda _: None)
        tip, policy = None if not tip or tip.rescue_only else tip, replace(policy, disk=self.project.disk())
        if tip and tip.inode and policy.only is not None and os.path.isdir(self.project.root):
            from .partial import PartialScan

            partial = PartialScan(self.coverage, self.objects, tip, draft, policy)
            return self._captured(partial, tip, _last_whole_scan(tip))
        base, policy = tip and _as_last_scanned(tip), replace(policy, only=None)
        since_full_scan = self.compare(base, tip) if tip and base and tip.is_partial else []
        now = [one.after for one in since_full_scan if one.after]
        self.objects.are_stored([one.oid for one in now if one.content == "stored"])
        known = {one.path: one.after for one in since_full_scan if one.after and one.after.private}
        policy = replace(policy, known={**known, **policy.known})
        if policy.rules == "hold":  # what a partial scan took in stays covered
            new = [(one.path, one.after) for one in since_full_scan if not one.before]
            added = [path for path, entry in new if entry and entry.oid and not entry.private]
            policy = replace(policy, also_covered={*policy.also_covered, *added})
        return self._captured(Scan(self.coverage, self.objects, base, draft, policy), tip, {})

    def _captured(self, scan: Scan, tip: Checkpoint | None, more: dict[str, str]) -> Capture:
        top = scan.run()
        trees = {"files": (top.oid if top else self.objects.add(TREE, b"")).hex()}
        if top and top.extra:
            trees["extra"] = top.extra.hex()
        changed = not tip or tip.parts["files"] != trees["files"]
        git_paths = None if more else scan.git_paths() if top else []
        environments = None if more else scan.environments() if top else []
        misread = self.coverage.broken_files()
        return Capture(
            trees | more, changed, scan.finish, misread, scan.versions.fresh, git_paths, environments
        )

    def compare(self, before: Checkpoint, after: Checkpoint) -> list[Change]:
        return self.trees.changes(before, after)


def _last_whole_scan(tip: Checkpoint) -> dict[str, str]:
    """Its trees, under the names by which a partial checkpoint carries them."""
    scanned = _as_last_scanned(tip).parts
    return {f"{SCANNED}{name}": scanned[name] for name in _TREES if name in scanned}


def _as_last_scanned(tip: Checkpoint) -> Checkpoint:
    """The stat cache describes these trees, so a scan has to start from them."""
    if not tip.is_partial:
        return tip
    found = {name: tip.parts.get(f"{SCANNED}{name}") for name in _TREES}
    return replace(tip, parts={name: tree for name, tree in found.items() if tree})
