"""The state of a project's store, for `status` and `projects`."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from .. import system
from ..basics import words
from ..basics.errors import DamagedStore, TakebackError
from ..history import entries as e
from ..history.checkpoint import Json
from ..parts.files.trees import Snapshots
from ..project.project import Project, all_stores, readable_tip
from ..store import markers
from ..store.check import first_damage
from ..system import files
from .record import refuse_if_big
from .view import View

_LOOK_BACK = 2000


@dataclass
class Health:
    newest: float = 0.0
    size: int = 0
    watched: bool = False
    last_ran: dict[str, float] = field(default_factory=dict)
    last_failure: Json | None = None
    skipped: dict[str, list[str]] = field(default_factory=dict)  # by reason
    private: int = 0
    set_aside: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def health(project: Project, check: bool) -> Health:
    store = project.store
    found = Health(size=files.size_below(store.folder), watched=store.lock("watch.lock").is_held())
    found.set_aside = [aside.repo for aside in store.set_aside_stores()]
    found.problems += project.settings.problems
    if project.settings.is_off(project.root):
        found.problems.append(
            f"Hooks do nothing here: this folder is listed under `off` in {project.settings.user_file}."
        )
    if not os.path.isdir(project.root):
        found.problems.append(
            f"The folder is gone. `takeback -C {words.quoted(project.root)}` brings it back."
        )
    try:
        tip = store.tip()
        if tip:
            found.newest = tip.time
            _read_history(project, found)
        elif not store.exists():
            refuse_if_big(project)
        if (check or store.packs_were_touched() or markers.is_placed(store, markers.DAMAGED)) and (
            detail := first_damage(store)
        ):
            raise DamagedStore(detail)
    except DamagedStore as error:
        found.problems.append(
            f"{error.message} Get out what you need, then run `takeback prune`: "
            "it sets this store aside and starts a new one."
        )
    except TakebackError as error:
        found.problems.append(str(error))
    if failed := markers.failed_hooks(store):
        found.last_failure = last = max(failed, key=lambda gap: gap["time"])
        found.problems.append(
            f"A {last['agent']} checkpoint failed {words.age(last['time'])}: {last['cause']}. "
            "`takeback save` tries again, and shows any error."
        )
    if store.exists():
        free, total = system.disk_space(store.folder)
        if total and free < system.free_space_floor(total):
            found.problems.append(
                f"The store's disk has only {words.size(free)} free. Make room, "
                "for example with `takeback prune`."
            )
    return found


def _read_history(project: Project, found: Health) -> None:
    view = View(project)
    for checkpoint in islice(project.store.walk(view.tip), _LOOK_BACK):
        if checkpoint.marker:
            found.last_ran.setdefault(checkpoint.agent, checkpoint.time)
        found.last_failure = found.last_failure or next(reversed(checkpoint.gaps), None)
    _find_skipped(view.snapshots, view.now.top(), "", found)
    if view.timeline.unfinished():
        found.problems.append(
            "A restore is unfinished. `takeback` finishes it, and `takeback redo` reverses it."
        )


def left_out(project: Project) -> dict[str, list[str]]:
    """What the newest checkpoint skipped, by reason."""
    found, tip = Health(), project.store.tip()
    if tip:
        _find_skipped(Snapshots(project.store.read), tip.top(), "", found)
    return found.skipped


def _find_skipped(snapshots: Snapshots, folder: e.Entry, path: str, found: Health) -> None:
    for name, entry in sorted(snapshots.children(folder).items()) if folder.extra else ():
        if entry.kind == e.SKIPPED:
            found.skipped.setdefault(entry.why, []).append(e.join(path, name))
        found.private += entry.private and entry.kind != e.FOLDER
        _find_skipped(snapshots, entry, e.join(path, name), found)


def projects() -> list[Json]:
    found = []
    for store in all_stores():
        if store.exists() or store.set_aside_stores():
            tip = readable_tip(store)
            with suppress(OSError):
                exists = os.path.isdir(tip.root) if tip else None
                about = {"project": tip and tip.root, "exists": exists, "newest": tip and tip.time}
                found.append(about | {"size": files.size_below(store.folder), "store": store.repo})
    return sorted(found, key=lambda one: -(one["newest"] or 0))
