"""The project's own files, by a whole or a partial scan."""

from __future__ import annotations

import os

from ..basics.record import replace
from ..model.records import SCANNED
from ..store.objects import TREE
from . import Capture
from .coverage import Coverage
from .scan import Scan
from .trees import Trees

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..model.entries import Change
    from ..model.records import Checkpoint
    from ..project import Project
    from ..store.writer import Preview
    from . import Policy

_TREES = ("files", "extra")


class Files:
    def __init__(self, project: Project, objects: Preview) -> None:
        self.project = project
        self.objects = objects
        self.coverage = Coverage(project.root, project.settings, project.memo)
        self.trees = Trees(objects.read)

    def capture(self, tip: Checkpoint | None, draft: Checkpoint, policy: Policy) -> Capture:
        if draft.rescue_only:
            return Capture({"files": self.objects.add(TREE, b"").hex()}, False, lambda _: None)
        tip, policy = None if not tip or tip.rescue_only else tip, replace(policy, disk=self.project.disk())
        if tip and tip.inode and policy.only is not None and os.path.isdir(self.project.root):
            return self._partial_scan(tip, draft, policy)
        base, policy = tip and _as_last_scanned(tip), replace(policy, only=None)
        since_full_scan = self.compare(base, tip) if tip and base and tip.is_partial else []
        known = {one.path: one.after for one in since_full_scan if one.after and one.after.private}
        policy = replace(policy, known={**known, **policy.known})
        if policy.rules == "hold":  # what a partial scan took in stays covered
            new = [(one.path, one.after) for one in since_full_scan if not one.before]
            added = [path for path, entry in new if entry and entry.oid and not entry.private]
            policy = replace(policy, also_covered={*policy.also_covered, *added})
        return self._captured(Scan(self.coverage, self.objects, base, draft, policy), tip, {})

    def _partial_scan(self, tip: Checkpoint, draft: Checkpoint, policy: Policy) -> Capture:
        scanned = _as_last_scanned(tip).parts
        base = {f"{SCANNED}{name}": scanned[name] for name in _TREES if name in scanned}
        if not policy.only:
            return Capture(
                {name: tip.parts[name] for name in _TREES if name in tip.parts} | base, False, lambda _: None
            )
        from .partial import PartialScan

        return self._captured(PartialScan(self.coverage, self.objects, tip, draft, policy), tip, base)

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


def _as_last_scanned(tip: Checkpoint) -> Checkpoint:
    """The stat cache describes these trees, so a scan has to start from them."""
    if not tip.is_partial:
        return tip
    found = {name: tip.parts.get(f"{SCANNED}{name}") for name in _TREES}
    return replace(tip, parts={name: tree for name, tree in found.items() if tree})
