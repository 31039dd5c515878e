"""A restore that ends an ignore rule must keep those files out of checkpoints: they may be secrets."""

import os
from itertools import islice

from ...basics.record import replace
from ...model import entries as e
from ...model.entries import Entry
from ...project.settings import PROJECT_FILE
from ...snapshot.coverage import Coverage
from ...snapshot.present import Present
from ...snapshot.trees import top_of
from ...store.writer import Preview
from ..notes import StillIgnored
from ..plan import Action, Plan, Reversal


def with_still_ignored(plan: Plan, reversal: Reversal, present: Present) -> Plan:
    if reversal.still_ignored is not None:
        return replace(plan, still_ignored=reversal.still_ignored)
    already = reversal.now.still_ignored
    changed = [
        one
        for one in plan.actions
        if one.path == PROJECT_FILE
        or (one.path.split("/")[-1] == ".gitignore" and not os.path.isabs(one.path) and not one.mode_only)
    ]
    if not changed or not reversal.now.inode:
        return replace(plan, still_ignored=already)
    coverage = _coverage_after(changed, present)
    going = {action.path for action in plan.actions if action.want is None}
    going |= {action.source for action in plan.actions}
    found: list[str] = []
    for path, entry in present.trees.left_out(top_of(reversal.now)):
        by_a_rule = entry.why in e.BY_RULE
        if not by_a_rule or path in going or e.is_under(path, found[-1:]):
            continue
        stays_skipped = coverage.why_skipped(path, entry.kind == e.FOLDER or e.hides(entry))
        if not stays_skipped and not _holds_nothing_new(
            path, present.trees.get(reversal.start, path), present
        ):
            found.append(path)
    new = tuple(path for path in found if path not in already)
    return replace(
        plan, still_ignored=tuple(found), notes=(*plan.notes, StillIgnored(new)) if new else plan.notes
    )


def _coverage_after(actions: list[Action], present: Present) -> Coverage:
    import tomllib

    project, settings = present.project, present.project.settings
    texts = dict.fromkeys([action.path for action in actions], b"")
    for action in actions:
        if action.want and action.want.kind == e.FILE and not action.source:
            texts[action.path] = action.text or b"".join(present.chunks(action.want))
    if PROJECT_FILE in texts:
        try:
            skip = [
                str(rule) for rule in tomllib.loads(texts[PROJECT_FILE].decode("utf-8-sig")).get("skip", [])
            ]
        except (ValueError, TypeError):
            skip = []
        settings = replace(settings, project_skip=skip)
    return Coverage(project.root, settings, project.memo, planned=texts)


def _holds_nothing_new(path: str, then: Entry | None, present: Present) -> bool:
    """It was covered before the rule came, and each file in it is still one that is stored."""
    if not then or then.why or then.private:
        return False
    stored = {then.oid, *(entry.oid for _, entry in present.trees.below(then))}
    full = present.project.full(path)
    inside = (os.path.join(folder, name) for folder, _, names in os.walk(full) for name in names)
    on_disk = list(islice(inside, len(stored) + 1000)) if os.path.isdir(full) else [full]
    found = Preview(present.project.store).add_files([(one, 0, 0) for one in on_disk])
    return len(on_disk) < len(stored) + 1000 and stored.issuperset(found.values())
