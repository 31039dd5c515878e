"""What `status` says is wrong with a project or its store."""

import os
from collections.abc import Iterator

from ..basics import words
from ..basics.errors import DamagedStore
from ..browse.health import Health
from ..model.trouble import Trouble
from ..project import Project
from .notes import note


def problems(project: Project, found: Health) -> Iterator[str]:
    settings, error = project.settings, found.error
    yield from settings.problems
    if settings.is_off(project.root):
        yield f"Hooks do nothing here: this folder is listed under `off` in {settings.user_file}."
    if not os.path.isdir(project.root):
        yield f"The folder is gone. `takeback -C {words.quoted(project.root)}` brings it back."
    yield from (note(Trouble("misread", path)) for path in found.misread)
    if found.left_out_here:
        why = words.WHY[found.left_out_here]
        yield f"The folder that you are in is not covered, being {why}. `include` in the settings covers it."
    if found.bisect_was_killed:
        yield "A bisect was cut short, so some files are older versions. `takeback` puts them back."
    if found.unfinished:
        yield "A restore is unfinished. `takeback` finishes it, and `takeback redo` reverses it."
    if isinstance(error, DamagedStore):
        advice = "Get out what you need, then run `takeback prune`: it sets this store aside and starts anew."
        yield f"{error.message} {advice}"
    elif isinstance(error, OSError):
        yield f"{error.filename} cannot be read: {error.strerror}. Check its owner and permissions."
    elif error:
        yield str(error)
    if found.still_failing and (last := found.last_failure):
        advice = f"The error may be in {found.log}." if found.logged_at >= last.time - 1 else ""
        failed = f"A {last.agent} checkpoint failed {words.age(last.time)}: {last.cause}."
        yield f"{failed} `takeback save` tries again, and shows any error. {advice}".strip()
    elif found.logged_at > found.newest:
        yield f"A hook failed {words.age(found.logged_at)}. See {found.log}."
    if found.low_on_space is not None:
        free = words.size(found.low_on_space)
        yield f"The store's disk has only {free} free. Make room, for example with `takeback prune`."


def git_coverage(found: Health) -> Iterator[str]:
    whole = [words.tilde(one.repository) for one in found.git if not one.uncopied and not one.lacks]
    if whole:
        yield f"covered: {words.listed(whole, 6)}"
    for one in found.git:
        name = words.tilde(one.repository)
        if one.uncopied:
            files = words.count(one.uncopied, "object file")
            how = "They cannot be linked, so they are copied in the background if max_store_size has room"
            yield f"{name} is not covered: there is no copy of {files}. {how}"
        elif one.lacks:
            yield f"{name} is covered, but for {words.listed(one.lacks)}"
