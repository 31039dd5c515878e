"""Rescue copies, as a part: what a call is about to destroy, and no checkpoint covers.

The bytes lie beside the git store, in the `Vault`. A checkpoint holds only the `Ledger`. Most hooks find
nothing to do here, and import no more than this file.
"""

from __future__ import annotations

from ...history.records import next_id
from ...model.entries import RESCUE
from ...snapshot import Capture

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ...history.plan import Action, Plan, Reversal
    from ...history.records import Checkpoint
    from ...model.entries import Change
    from ...restore.drafts import Drafts
    from ...snapshot import Applying, Policy
    from ...snapshot.covered import Files


class Rescue:
    name = RESCUE

    def __init__(self, files: Files) -> None:
        self._files = files
        self._captured = ""  # the ledger's tree, which a restore adds to

    def capture(self, tip: Checkpoint | None, draft: Checkpoint, policy: Policy) -> Capture:
        """`draft` has the files as they are now."""
        last = tip.parts.get(RESCUE, "") if tip else ""
        if not last and not policy.dangers:
            return Capture({}, False, lambda _: None)
        from .keeper import Keeper

        capture = Keeper(self._files, draft).capture(last, policy.dangers)
        self._captured = capture.trees.get(RESCUE, "")
        return capture

    def compare(self, before: Checkpoint, after: Checkpoint) -> list[Change]:
        """Each checkpoint lists what it noticed, so only neighbours can be compared."""
        tree = after.parts.get(RESCUE)
        if not tree or tree == before.parts.get(RESCUE) or after.id != next_id(before.id):
            return []
        from .ledger import read_changes
        from .vault import Vault

        return Vault(self._files.project.store).as_they_stand(read_changes(tree, self._files.objects))

    def plan(self, reversal: Reversal) -> Plan:
        from .planner import plan

        return plan(reversal, self._files.project)

    def apply(self, actions: Sequence[Action], drafts: Drafts) -> Applying:
        from .restorer import Restorer

        return Restorer(self._files.project, self._files.objects, actions, drafts, self._captured)
