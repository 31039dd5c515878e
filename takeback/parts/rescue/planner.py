"""Plans bringing rescued files back. They are never merged: one that has changed since is a clash."""

import os
from collections.abc import Collection

from ...basics.record import replace
from ...history.changes import stretches
from ...history.notes import LeftAlone, Note, Remark
from ...history.plan import Action, Plan, Reversal
from ...model.entries import (
    FILE,
    FOLDER,
    RESCUE,
    SKIPPED,
    SQLITE_NAMES,
    Entry,
    is_a,
    outermost,
    parents,
    same,
)
from ...project import Project
from .vault import Vault
from .versions import is_behind_a_link, look


def plan(reversal: Reversal, project: Project) -> Plan:
    actions, clashes, expired = list[Action](), list[str](), list[str]()
    for path, stretch in sorted(stretches(reversal.changes).items()):
        want, now = stretch[0].before, look(project.full(path))
        both_are_folders = is_a(FOLDER, want) and is_a(FOLDER, now)
        if is_a(SKIPPED, want):
            expired.append(path)
        elif both_are_folders:  # unless a killed restore made it, and had yet to set its mode
            actions += (
                [Action(path, now, want, part=RESCUE)] if reversal.resuming and not same(now, want) else []
            )
        elif not same(now, want):
            actions.append(Action(path, now, want, part=RESCUE))
            half_done = reversal.resuming and now is None
            if len(stretch) > 1 or not (_is_as_left(now, stretch[-1].after) or half_done):
                clashes.append(path)
    unwanted = {one.path for one in actions if one.want is None}
    actions = _without_used_folders(actions, project)
    used = unwanted - {action.path for action in actions}
    changing = {project.full(one.path) for one in actions} | {
        project.full(one.path) for one in reversal.beside
    }
    vault = Vault(project.store)
    blocked = {one.path: why for one in actions if (why := _obstacle(one, project, vault, changing))}
    homes = _only_homes(actions, blocked, reversal, project)
    staying = homes | {folder for path in homes for folder in parents(path)}
    actions = [one for one in actions if one.path not in blocked and (one.want or one.path not in staying)]
    planned = {action.path for action in actions}
    found = Plan(tuple(actions), tuple(path for path in clashes if path in planned), blocked=blocked)
    moved_there = (Remark("moved there", tuple(sorted(homes))),) if homes else ()
    return replace(found, left=tuple(homes), notes=moved_there + _notes(actions, expired, used, reversal))


def _only_homes(
    actions: list[Action], blocked: Collection[str], reversal: Reversal, project: Project
) -> set[str]:
    """A moved file that does not get its old name back must not lose its new one."""
    going = {one.path: one.now.oid for one in actions if one.now and one.now.kind == FILE and not one.want}
    returning = {one.before.oid for one in reversal.changes if one.before and one.path not in blocked}
    in_doubt, homeless = set(going.values()) - returning, set[bytes]()
    for span in reversal.rescued_since() if in_doubt else ():
        arrived = in_doubt & {one.after.oid for one in span if one.after and not one.before}
        for change in span:
            old = change.before
            if old and old.oid in arrived and not same(old, look(project.full(change.path))):
                homeless.add(old.oid)
    return {path for path, content in going.items() if content in homeless}


def _is_as_left(now: Entry | None, left: Entry | None) -> bool:
    return same(now, left) or (is_a(FOLDER, now) and is_a(FOLDER, left))


def _without_used_folders(actions: list[Action], project: Project) -> list[Action]:
    """A folder goes only with all that it holds."""
    going, kept = set[str](), []
    for action in reversed(actions):  # what a folder holds comes first
        full = project.full(action.path)
        if action.want is None and is_a(FOLDER, action.now) and not going.issuperset(_inside(full)):
            continue
        if action.want is None:
            going.add(full)
        kept.append(action)
    return kept[::-1]


def _inside(folder: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder)]
    except OSError:
        return [folder]  # it may hold anything


def _obstacle(action: Action, project: Project, vault: Vault, changing: set[str]) -> str:
    """`changing` are the paths that the restore itself replaces."""
    full = project.full(action.path)
    if action.want and not vault.holds(action.want):
        return "its rescue copy is gone or has changed"
    if is_a(SKIPPED, action.now):
        return "what is there now cannot be copied"
    if is_a(FILE, action.want) and is_a(FOLDER, action.now) and not changing.issuperset(_inside(full)):
        return "a folder is there now"
    above = os.path.dirname(full)
    while (
        not os.path.lexists(above)
        or is_behind_a_link(above)
        or (above in changing and (os.path.islink(above) or not os.path.isdir(above)))
    ):
        above = os.path.dirname(above)
    if os.path.realpath(above) != above:
        return f"{above} leads through a link now"
    if not os.path.isdir(above):
        return f"{above} is not a folder any more"
    return "" if os.access(above, os.W_OK | os.X_OK) or above in changing else f"{above} cannot be written"


def _notes(actions: list[Action], expired: list[str], used: set[str], reversal: Reversal) -> tuple[Note, ...]:
    found: list[Note] = []
    if expired:
        found.append(LeftAlone(tuple(expired), "no copy", "changed", reversal.during, "expired"))
    if tops := tuple(sorted(outermost(used))):
        found.append(Remark("used folders", tops))
    if databases := tuple(one.path for one in actions if one.want and one.path.endswith(SQLITE_NAMES)):
        found.append(Remark("databases", databases))
    return tuple(found)
