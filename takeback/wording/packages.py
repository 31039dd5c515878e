"""Says what happened to installed packages, and spells the commands that put them back."""

import os
import re
from collections.abc import Sequence

from ..basics import words
from ..model.packages import LINKED, PackageChange, Reinstall

_VERBS = ("upgraded", "downgraded", "changed", "removed", "installed")


def did(changes: Sequence[PackageChange]) -> str:
    """It names up to three packages, or else one, and counts the rest. Empty for no changes."""
    ordered = sorted(changes, key=lambda change: _VERBS.index(_verb(change)))
    named = ordered if len(ordered) <= 3 else ordered[:1]
    verbs = [_verb(change) for change in ordered[len(named) :]]
    more = [f"{verb} {verbs.count(verb):,} more" for verb in _VERBS if verb in verbs]
    return words.listed([*map(_one, named), *more])


def _one(change: PackageChange) -> str:
    name, before, after = (words.short(text, 50) for text in (change.name, change.before, change.after))
    versions = f"from {before} to {after}" if before and after else (before or after).replace(LINKED, "")
    return f"{_verb(change)} {name} {versions}".rstrip()


def _verb(change: PackageChange) -> str:
    if not (change.before and change.after):
        return "removed" if change.before else "installed"
    old, new = _release(change.before), _release(change.after)
    return "changed" if not (old and new) or old == new else "upgraded" if old < new else "downgraded"


def _release(version: str) -> list[int]:
    found = re.match(r"\d{1,20}(\.\d{1,20})*", version)
    return [int(number) for number in found[0].split(".")] if found else []


def command_of(reinstall: Reinstall, cwd: str, root: str = "") -> str:
    """To paste in `cwd`: a full path if `root` is given, or else a folder in the project."""
    spelt = [word if re.fullmatch(r"-[\w=.-]+", word) else words.quoted(word) for word in reinstall.command]
    folder = os.path.join(root, reinstall.folder)
    try:
        way = os.path.relpath(folder or ".", cwd or root or ".").replace(os.sep, "/")
    except ValueError:  # on another drive
        way = folder.replace(os.sep, "/")
    return f"(cd {words.quoted(way)} && {' '.join(spelt)})" if spelt and way != "." else " ".join(spelt)


def as_json(change: PackageChange) -> dict[str, str]:
    return {"folder": change.folder, "name": change.name, "before": change.before, "after": change.after}
