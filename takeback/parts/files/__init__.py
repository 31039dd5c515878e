"""The project's own files, as a part. The hook needs only `capture`, so the rest is imported when used."""

from __future__ import annotations

from ...store.objects import TREE
from .. import Capture
from .coverage import Coverage
from .scan import Scan
from .trees import Trees

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ...history.entries import Change
    from ...history.plan import Action, Plan, Reversal
    from ...history.records import Checkpoint
    from ...project import Project
    from ...store.writer import Preview
    from .. import Applying, Policy
    from .present import Present


class Files:
    name = "files"

    def __init__(self, project: Project, objects: Preview) -> None:
        self.project = project
        self.objects = objects
        self.coverage = Coverage(project.root, project.settings, project.memo)
        self.trees = Trees(objects.read)

    def capture(self, tip: Checkpoint | None, draft: Checkpoint, policy: Policy) -> Capture:
        scan = Scan(self.coverage, self.objects, tip, draft, policy)
        top = scan.run()
        trees = {"files": (top.oid if top else self.objects.add(TREE, b"")).hex()}
        if top and top.extra:
            trees["extra"] = top.extra.hex()
        changed = not tip or tip.parts["files"] != trees["files"]
        return Capture(trees, changed, scan.finish, self.coverage.broken_files())

    def compare(self, before: Checkpoint, after: Checkpoint) -> list[Change]:
        return self.trees.changes(before, after)

    def present(self, now: Checkpoint) -> Present:
        from .present import Present

        return Present(self.project, self.objects, self.trees, now)

    def plan(self, reversal: Reversal) -> Plan:
        from .planner import Planner
        from .withheld import with_withheld

        present = self.present(reversal.now)
        return with_withheld(Planner(present, reversal).plan(), reversal, present)

    def apply(self, actions: Sequence[Action]) -> Applying:
        from .restorer import Restorer

        return Restorer(self.project.root, actions, self.project.store.chunks)
