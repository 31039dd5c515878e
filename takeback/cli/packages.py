"""Offers the commands that put a turn's packages back."""

import os
import shutil
import subprocess
from collections.abc import Sequence

from ..basics import words
from ..model.packages import Reinstall
from ..project import Project
from ..restore.packages import not_back, reinstalls
from ..restore.plan import Outcome
from ..wording import packages
from ..wording.packages import command_of, did
from ..wording.place import Place
from . import terminal

_OTHER_ENVIRONMENTS = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT")  # a sync would go there


def offer_for(
    project: Project, outcome: Outcome, place: Place, run_all: bool, ask: bool, as_json: bool
) -> list[dict[str, object]]:
    restored = {action.path for action in outcome.succeeding() if action.want}
    commands = reinstalls(project, outcome.packages, restored.__contains__)
    return offer(project, commands, place, run_all, ask, as_json, outcome.applied)


def offer(
    project: Project,
    commands: Sequence[Reinstall],
    place: Place,
    run_all: bool,
    ask: bool,
    as_json: bool,
    applied: bool,
) -> list[dict[str, object]]:
    """Nothing runs unless `applied`. Each result is `offered`, `done`, `failed` or `by hand`."""
    results: list[dict[str, object]] = []
    say = (lambda _: None) if as_json else terminal.note
    for one in commands:
        command = command_of(one, place.cwd or project.root, project.root)
        where = words.listed(sorted({change.folder for change in one.changes}), 3)
        what = f"In {where}, it {did(one.changes)}." if one.changes else "It deleted an environment."
        way_back = f"{what} To reverse that: `{command}`"
        result = "offered"
        if not one.command:
            result = "by hand"
            say(f"{what} Reverse that by hand.")
        elif applied and (run_all or (ask and terminal.confirm(f"  {words.plain(way_back)}. Run it?"))):
            problem = _run(project, one)
            result = "failed" if problem else "done"
            say(f"{what} Ran `{command}`" + (f", but {problem}." if problem else " to reverse that."))
        elif not (applied and ask):
            say(way_back)
        changes = list(map(packages.as_json, one.changes))
        results.append(
            {"folder": one.folder, "command": [*one.command], "changes": changes, "result": result}
        )
    return results


def _run(project: Project, reinstall: Reinstall) -> str:
    """Returns why it failed, or "". No shell is involved, and its output stays out of JSON's way."""
    folder, (name, *arguments) = project.full(reinstall.folder), reinstall.command
    if not (program := shutil.which(os.path.join(folder, name) if "/" in name else name)):
        return f"{name} was not found"
    environment = {key: value for key, value in os.environ.items() if key not in _OTHER_ENVIRONMENTS}
    try:
        code = subprocess.run([program, *arguments], cwd=folder, env=environment, stdout=2).returncode
    except OSError as error:
        return str(error.strerror)
    if code:
        return f"it exited with {code}"
    left = [f"{change.name} {change.before}" for change in not_back(project, reinstall.changes)]
    return f"that did not bring back {words.listed(left, 3)}" if left else ""
