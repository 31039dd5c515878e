"""What was installed or removed in a Python environment or a `node_modules`, and the way back."""

from __future__ import annotations

from ..basics.record import Record, replace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# These words are part of the store format.
PACKAGES = "packages"  # the entry in a checkpoint's tree
LINKED = "linked"  # in place of a version: a link to a folder, whose version changes without an install
CONDA = "conda"
ELSEWHERE = "elsewhere"  # a URL, a repository or an archive


class PackageChange(Record):
    folder: str  # the environment, in the project
    name: str
    before: str  # a version, or "" if it is absent
    after: str
    # Of `before`, or else of `after`: CONDA, ELSEWHERE, an editable install's `file:` URL, or an alias's
    # `npm:NAME`. Empty for a registry. The same name there may be a stranger's package.
    source: str = ""


class Reinstall(Record):
    folder: str  # to run in, in the project
    command: tuple[str, ...]  # empty if no command is known to reverse these
    changes: tuple[PackageChange, ...]  # none if it only makes the environment for the next command


def net(changes: Iterable[PackageChange]) -> list[PackageChange]:
    """What is left of changes that followed one another, oldest first."""
    found: dict[tuple[str, str], PackageChange] = {}
    for change in changes:
        first = found.get(key := (change.folder, change.name))
        found[key] = replace(first, after=change.after) if first else change
    return [found[key] for key in sorted(found) if found[key].before != found[key].after]


def is_node(folder: str) -> bool:
    return folder.rpartition("/")[2] == "node_modules"


def python_name(name: str) -> str:
    """The one spelling of a name that PyPI, `dist-info` folders and lock files each spell their own way."""
    return "-".join(filter(None, name.lower().replace("_", "-").replace(".", "-").split("-")))
