"""Lists what is installed in the project's Python environments and `node_modules`, without running anything.

An installer adds or removes names in a few folders, so most hooks only `stat` those.

The tree `packages/` has a JSON blob for each, named by a hash of its path: where it is `at`, and what is
`installed`, as name -> [version, source]. A link to a folder has the version `linked`. The source is empty
for a registry, or else `conda`, `npm:NAME` for an alias, the `file:` URL of an editable install, or
`elsewhere`. Without a blob, what was installed is unknown.
"""

from __future__ import annotations

import os
import time

from ..basics import fastjson
from ..basics.errors import DamagedStore
from ..model.entries import is_under
from ..model.packages import CONDA, ELSEWHERE, LINKED, PACKAGES, PackageChange, is_node, python_name
from ..store.objects import BLOB, TREE, digest, object_id, tree_of, tree_rows
from ..system import files
from . import Capture
from .statcache import is_racy, stamp, stamp_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ..model.records import Checkpoint
    from ..project import Project
    from ..store.writer import Preview
    from .trees import Read, Trees

    Installed = dict[str, tuple[str, str]]  # name -> version and source
    Cached = dict[str, tuple[bytes, dict[str, int]]]  # environment -> its blob, and the stamps that vouch

_NONE = object_id(TREE, b"").hex()
# yarn upgrades a package in place, which only its own record shows.
_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")


def capture(
    project: Project, objects: Preview, tip: Checkpoint | None, environments: Sequence[str] | None
) -> Capture:
    """`environments` is None if this checkpoint has not looked."""
    last = tip.parts.get(PACKAGES, "") if tip else ""
    if environments is None or (not environments and last == _NONE):
        return Capture({PACKAGES: last} if last else {}, False, lambda _: None)
    path = project.store.cache_path(PACKAGES)
    cached = files.load_cache(path) if environments and project.disk().has_folder_times else None
    known: Cached = cached[2] if cached and cached[:2] == (last, project.root) else {}
    found: Cached = {}
    for folder in environments:
        if folder in known and all(stamp_of(full) == then for full, then in known[folder][1].items()):
            found[folder] = known[folder]
        elif (installed := (listing := Listing(project.full(folder))).read()) is not None:
            blob = fastjson.dumps({"at": folder, "installed": dict(sorted(installed.items()))}).encode()
            oid = object_id(BLOB, blob)
            if folder not in known or oid != known[folder][0]:
                objects.add(BLOB, blob)
            found[folder] = oid, listing.stamps
    rows = tree_of([(b"100644", digest(os.fsencode(at)).hex().encode(), found[at][0]) for at in found])
    if (tree := object_id(TREE, rows).hex()) != last:
        objects.add(TREE, rows)

    def stored(_: Checkpoint) -> None:
        if found != known:
            files.save_cache(path, (tree, project.root, found))

    return Capture({PACKAGES: tree}, last not in ("", tree), stored)


class Listing:
    """One environment as it is now."""

    def __init__(self, full: str) -> None:
        self.stamps: dict[str, int] = {}  # of the paths that an install would change
        self._full, self._started = full, time.time_ns()

    def read(self) -> Installed | None:
        """None if it cannot be read."""
        try:
            return self._node() if is_node(os.path.basename(self._full)) else self._python()
        except OSError:
            return None

    def _watch(self, full: str) -> None:
        try:
            info = os.stat(full)
        except (FileNotFoundError, NotADirectoryError):
            return  # the folder above tells when it comes
        self.stamps[full] = -1 if is_racy(info, self._started) else stamp(info)

    def _names(self, folder: str) -> list[str]:
        self._watch(folder)
        return files.listing(folder)

    def _python(self) -> Installed:
        found: Installed = {}
        top = self._names(self._full)
        for name in self._names(f"{self._full}/conda-meta"):
            if name.endswith(".json") and len(fields := name.rsplit("-", 2)) == 3:
                found[python_name(fields[0])] = fields[1], CONDA
        for lib in [f"{self._full}/{name}" for name in top if name in ("lib", "lib64", "Lib")]:
            for name in self._names(lib) if not os.path.islink(lib) else ():
                if name == "site-packages":
                    found |= self._site(f"{lib}/{name}", "conda-meta" in top)
                elif name.startswith(("python", "pypy")) and not os.path.islink(f"{lib}/{name}"):
                    self._watch(f"{lib}/{name}")
                    found |= self._site(f"{lib}/{name}/site-packages", "conda-meta" in top)
        return found

    def _site(self, site: str, has_conda: bool) -> Installed:
        found: Installed = {}
        for entry in self._names(site):
            stem, _, ending = entry.rpartition(".")
            if ending == "egg-link":
                found[python_name(stem)] = LINKED, ELSEWHERE
            elif ending in ("dist-info", "egg-info") and "-" in stem and entry[0] != "~":  # pip's leftovers
                name, version = stem.rsplit("-", 1) if ending == "dist-info" else stem.split("-")[:2]
                is_condas = has_conda and files.first_line(f"{site}/{entry}/INSTALLER") in ("", CONDA)
                if version and not is_condas:
                    found[python_name(name)] = version, _python_source(f"{site}/{entry}")
        return found

    def _node(self) -> Installed:
        names = []
        for name in self._names(self._full):
            if name in _RECORDS:
                self._watch(f"{self._full}/{name}")
            elif name[0] == "@":
                names += [f"{name}/{one}" for one in self._names(f"{self._full}/{name}") if one[0] != "."]
            elif name[0] != ".":
                names.append(name)
        by_npm = _object(_json(f"{self._full}/.package-lock.json").get("packages"))
        found = {name: self._module(name, _object(by_npm.get(f"node_modules/{name}"))) for name in names}
        return {name: one for name, one in found.items() if one[0]}

    def _module(self, name: str, by_npm: dict[str, Any]) -> tuple[str, str]:
        try:
            link = os.readlink(f"{self._full}/{name}")
        except (OSError, ValueError):
            link = ""
        if link and "node_modules" not in link:  # pnpm's links lead into its own folders of that name
            return LINKED, ELSEWHERE
        about = _json(f"{self._full}/{name}/package.json")
        version, real_name = str(about.get("version") or ""), about.get("name", name)
        if "/-/" not in str(by_npm.get("resolved", "/-/")):  # as a registry names its archives
            return version, ELSEWHERE
        return version, "" if real_name == name else f"npm:{real_name}"


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _json(full: str) -> dict[str, Any]:
    try:
        return _object(fastjson.loads(files.read_optional(full) or b"{}"))
    except ValueError:
        return {}


def _python_source(info: str) -> str:
    """No other URL is kept, as it may hold a token."""
    direct = _json(f"{info}/direct_url.json")
    url, is_editable = str(direct.get("url", "")), _object(direct.get("dir_info")).get("editable")
    return url if is_editable and url.startswith("file://") else ELSEWHERE if direct else ""


def _environment(oid: bytes, read: Read) -> tuple[str, Installed]:
    try:
        stored = fastjson.loads(read(oid))
        return stored["at"], {name: (one[0], one[1]) for name, one in stored["installed"].items()}
    except (LookupError, ValueError):
        raise DamagedStore("a list of packages is malformed") from None


def changes(before: Checkpoint, after: Checkpoint, trees: Trees) -> list[PackageChange]:
    """Where either has no list, nothing is known to have changed."""
    parts = [one.parts.get(PACKAGES, "") for one in (before, after)]
    if parts[0] == parts[1] or not all(parts):
        return []
    first, second = ({oid for _, _, oid in tree_rows(trees.read(bytes.fromhex(tree)))} for tree in parts)
    olds, news = (
        dict([_environment(oid, trees.read) for oid in own]) for own in (first - second, second - first)
    )
    found = []
    for folder in sorted(olds.keys() | news.keys()):
        if any(
            folder not in side and trees.get(one, folder) for side, one in ((olds, before), (news, after))
        ):
            continue  # it was there, and not listed: unreadable, or skipped by a setting
        old, new = olds.get(folder, {}), news.get(folder, {})
        for name in sorted(old.keys() | new.keys()):
            was, now = old.get(name, ("", "")), new.get(name, ("", ""))
            if was[0] != now[0]:
                found.append(PackageChange(folder, name, was[0], now[0], was[1] if was[0] else now[1]))
    return found


def without(tree: str, path: str, objects: Preview) -> str:
    """A checkpoint's part, less the environments at or below a path."""
    rows = tree_rows(objects.read(bytes.fromhex(tree)))
    kept = [row for row in rows if not is_under(_environment(row[2], objects.read)[0], [path])]
    return tree if kept == rows else objects.add(TREE, tree_of(kept)).hex()
