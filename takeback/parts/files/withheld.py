"""A restore that removes an ignore rule must not get the ignored files copied: they may be secrets."""

from ...basics.record import replace
from ...history import entries as e
from ...history.notes import Withheld
from ...history.plan import Plan, Reversal
from .coverage import Coverage
from .present import Present
from .trees import top_of


def with_withheld(plan: Plan, reversal: Reversal, present: Present) -> Plan:
    project, already = present.project, reversal.now.withheld
    changed = [action for action in plan.actions if action.path.rpartition("/")[2] == ".gitignore"]
    if not changed or not reversal.now.inode:
        return replace(plan, withheld=already)
    rules = dict.fromkeys([action.path for action in changed], b"")
    for action in changed:
        if action.want and action.want.kind == e.FILE:
            rules[action.path] = present.objects.read(action.want.oid)
    coverage = Coverage(project.root, project.settings, project.memo, planned=rules)
    going = {action.path for action in plan.actions if action.want is None}
    going |= {action.source for action in plan.actions}
    found: list[str] = []
    for path, entry in present.trees.left_out(top_of(reversal.now)):
        is_ignored = entry.private or entry.why == e.IGNORED
        if not is_ignored or path in going or e.is_under(path, found[-1:]):
            continue
        then = present.trees.get(reversal.start, path)
        was_covered = then and not then.why and not then.private
        if not was_covered and not coverage.why_skipped(path, entry.kind == e.FOLDER or e.hides(entry)):
            found.append(path)
    new = tuple(path for path in found if path not in already)
    return replace(plan, withheld=tuple(found), notes=(*plan.notes, Withheld(new)) if new else plan.notes)
