"""Finds the commands that put packages back. None of them writes a manifest or a lock file."""

import os
import re
from collections.abc import Callable, Sequence

from ..basics.record import Record
from ..model.entries import join, parents
from ..model.packages import CONDA, LINKED, PackageChange, Reinstall, is_node, python_name
from ..project import Project
from ..snapshot.packages import Listing
from ..system import files, host

# Names and versions come from the disk. Only these can be no option, path, URL or shell syntax.
_PYTHON_NAME = re.compile(r"[a-z0-9][a-z0-9-]*")
_PYTHON_VERSION = re.compile(r"(\d+!)?\d+(\.\d+)*(\.?(a|b|rc|post|dev)\d+)*(\+[a-z0-9.]+)?")
_NODE_NAME = re.compile(r"(@\w[\w.-]*/\w|[A-Za-z0-9])[\w.-]*", re.ASCII)
_NODE_VERSION = re.compile(r"\d+\.\d+\.\d+([+-][\w.+-]+)?", re.ASCII)
_ARCHIVES = (".whl", ".zip", ".tar", ".tgz", ".tbz", ".txz", ".tlz", ".gz", ".bz2", ".xz", ".lz", ".lzma")


class Lock(Record):
    name: str
    sync: tuple[str, ...]
    pins: str  # finds each name and version in it


_IN_TOML = r'(?m)^name = "(.+)"\nversion = "(.+)"'
_IN_JSON = r'node_modules/((?:@[^/"]+/)?[^/"]+)": \{\s*(?:"name": "[^"]*",\s*)?"version": "([^"]+)"'
_UV = Lock("uv.lock", ("uv", "sync", "--frozen"), _IN_TOML)
_POETRY = Lock("poetry.lock", ("poetry", "install", "--sync"), _IN_TOML)
_NODE_LOCKS = (
    Lock("pnpm-lock.yaml", ("pnpm", "install", "--frozen-lockfile"), r"(?m)^  '?/?(@?[^@\s]+)@([\w.+-]+)"),
    Lock(
        "yarn.lock",
        ("yarn", "install", "--frozen-lockfile"),
        r'(?m)^"?(@?[^@\s]+)@.*\n  version:? "?([^"\s]+)',
    ),
    Lock("npm-shrinkwrap.json", ("npm", "ci"), _IN_JSON),
    Lock("package-lock.json", ("npm", "ci"), _IN_JSON),
)
_OTHERS_LOCKS = ("bun.lock", "bun.lockb", "deno.lock")


def reinstalls(
    project: Project, changes: Sequence[PackageChange], is_restored: Callable[[str], bool]
) -> list[Reinstall]:
    """In the order to run them. `changes` are netted. `is_restored` says whether undo puts a file back."""
    found: list[Reinstall] = []
    synced: dict[tuple[str, Lock], list[PackageChange]] = {}  # a workspace's folders share one lock file
    for folder in sorted({change.folder for change in changes}):
        own = [change for change in changes if change.folder == folder]
        if not is_node(folder):
            found += _python(project, folder, own, is_restored)
        elif at := _node_lock(project, _above(folder)):
            synced.setdefault(at, []).extend(own)
        else:
            found += _npm(project, own)
    for (home, lock), own in synced.items():
        path = join(home, lock.name)
        if is_restored(path) or _describes(_pins(project, home, lock), own):
            found.append(Reinstall(home, lock.sync, tuple(own)))
        elif lock.sync[0] == "npm" and all(_above(change.folder) == home for change in own):
            found += _npm(project, own)
        else:  # pnpm and yarn install no version without writing it down
            found.append(Reinstall(home, (), tuple(own)))
    return found


def not_back(project: Project, changes: Sequence[PackageChange]) -> list[PackageChange]:
    """Those whose old version is not installed now."""
    now = {folder: Listing(project.full(folder)).read() or {} for folder in {one.folder for one in changes}}
    return [one for one in changes if one.before and now[one.folder].get(one.name, ("",))[0] != one.before]


def _above(path: str) -> str:
    return path.rpartition("/")[0]


def _text(project: Project, folder: str, name: str) -> str:
    return files.read_optional(project.full(join(folder, name))).decode(errors="replace").replace("\r", "")


def _pins(project: Project, home: str, lock: Lock) -> set[tuple[str, str]]:
    found = re.findall(lock.pins, _text(project, home, lock.name))
    return {(python_name(name) if lock in (_UV, _POETRY) else name, version) for name, version in found}


def _describes(pins: set[tuple[str, str]], changes: Sequence[PackageChange]) -> bool:
    """Whether a lock file has the old versions, and lacks what was added."""
    versioned = [one for one in changes if LINKED not in (one.before, one.after)]
    return all(
        (one.name, one.before) in pins if one.before else (one.name, one.after) not in pins
        for one in versioned
    )


def _step(home: str, command: Sequence[str], changes: Sequence[PackageChange]) -> list[Reinstall]:
    return [Reinstall(home, tuple(command), tuple(changes))] if changes else []


def _by_hand(home: str, changes: list[PackageChange], handled: set[PackageChange]) -> list[Reinstall]:
    return _step(home, (), [one for one in changes if one not in handled])


def _python(
    project: Project, folder: str, changes: list[PackageChange], is_restored: Callable[[str], bool]
) -> list[Reinstall]:
    home, _, name = folder.rpartition("/")
    is_there = os.path.isdir(project.full(folder))
    for lock in (_UV, _POETRY) if is_there else (_UV,):  # poetry would make a new one somewhere else
        if name == ".venv" and _can_sync(project, folder, lock, changes, is_restored(join(home, lock.name))):
            return _step(home, lock.sync, changes)
    if not is_there and any(change.source == CONDA for change in changes):
        return _step(home, (), changes)

    name = f"./{name}" if name.startswith("-") else name
    on_windows = "python.exe" if os.path.isdir(project.full(f"{folder}/conda-meta")) else "Scripts/python.exe"
    python = f"{name}/{on_windows if host.WINDOWS else 'bin/python'}"
    if "\nuv = " in _text(project, folder, "pyvenv.cfg") or _text(project, home, _UV.name):
        make = ["uv", "venv", name]
        install, remove = (["uv", "pip", verb, "--python", python] for verb in ("install", "uninstall"))
    else:
        make = ["python" if host.WINDOWS else "python3", "-m", "venv", name]
        install, remove = [python, "-m", "pip", "install"], [python, "-m", "pip", "uninstall", "--yes"]
    # A new environment comes with pip, and is of no use without it.
    changes = [one for one in changes if one.before or (is_there and one.name != "pip")]
    usable = [one for one in changes if _PYTHON_NAME.fullmatch(one.name) and one.source != CONDA]
    added = [one for one in usable if not one.before]
    older = [one for one in usable if _requirement(one)]
    wanted = [word for one in older for word in _requirement(one)]
    return [
        *([Reinstall(home, tuple(make), ())] if older and not is_there else []),
        *_step(home, [*remove, *(one.name for one in added)], added),
        *_step(home, [*install, *wanted, "--no-deps"], older),
        *_by_hand(home, changes, {*added, *older}),
    ]


def _requirement(change: PackageChange) -> list[str]:
    if change.before and change.source.startswith("file://") and change.source.isprintable():
        return ["-e", change.source]
    is_plain = _PYTHON_VERSION.fullmatch(change.before) and not change.before.endswith(_ARCHIVES)
    return [f"{change.name}=={change.before}"] if is_plain and not change.source else []


def _can_sync(
    project: Project, folder: str, lock: Lock, changes: list[PackageChange], is_restored: bool
) -> bool:
    """A sync also removes extras, further groups and what was installed by hand, so there must be none."""
    pins = _pins(project, _above(folder), lock)
    if not pins or not (is_restored or _describes(pins, changes)):
        return False
    installed = Listing(project.full(folder)).read() or {}
    sources = {name: source for name, (_, source) in installed.items()}
    sources |= {change.name: change.source for change in changes}
    others = {name for name, source in sources.items() if not source.startswith("file://")}
    others -= {"pip", *(name for name, _ in pins), *(one.name for one in changes if not one.before)}
    return not others and not _has_choices(_text(project, _above(folder), "pyproject.toml"))


def _has_choices(manifest: str) -> bool:
    import tomllib

    try:
        groups = set(tomllib.loads(manifest).get("dependency-groups", ()))
    except (ValueError, TypeError):
        return True
    return bool(
        groups - {"dev"} or re.search(r"optional-dependencies|optional *= *true|uv\.workspace", manifest)
    )


def _node_lock(project: Project, folder: str) -> tuple[str, Lock] | None:
    """The folder's own, or that of the workspace which it is a part of."""
    for home in dict.fromkeys([folder, *parents(folder), ""]):
        is_workspace = '"workspaces"' in _text(project, home, "package.json")
        if home == folder or is_workspace or _text(project, home, "pnpm-workspace.yaml"):
            for lock in _NODE_LOCKS:
                if os.path.isfile(project.full(join(home, lock.name))):
                    return home, lock
    return None


def _npm(project: Project, changes: list[PackageChange]) -> list[Reinstall]:
    folder, home = changes[0].folder, _above(changes[0].folder)
    signs = [f"{folder}/{name}" for name in (".pnpm", ".yarn-integrity", ".yarn-state.yml")]
    if any(
        os.path.exists(project.full(path)) for path in [*signs, *(join(home, one) for one in _OTHERS_LOCKS)]
    ):
        return _step(home, (), changes)
    if not os.path.isdir(project.full(folder)):
        changes = [one for one in changes if one.before]
    # Without a prefix, npm would work in the nearest folder above that looks like a package.
    flags = ["--prefix=.", "--no-save", "--no-package-lock"]
    added = [one for one in changes if not one.before and _NODE_NAME.fullmatch(one.name)]
    older = [one for one in changes if _specifier(one)]
    return [  # an uninstall may also remove what the manifest does not list, so it comes first
        *_step(home, ["npm", "uninstall", *flags, *(one.name for one in added)], added),
        *_step(home, ["npm", "install", *flags, *map(_specifier, older)], older),
        *_by_hand(home, changes, {*added, *older}),
    ]


def _specifier(change: PackageChange) -> str:
    is_alias = change.source.startswith("npm:") and _NODE_NAME.fullmatch(change.source[4:])
    is_plain = _NODE_VERSION.fullmatch(change.before) and not change.before.lower().endswith(_ARCHIVES)
    if not (is_plain and _NODE_NAME.fullmatch(change.name) and (is_alias or not change.source)):
        return ""
    return "@".join(filter(None, [change.name, change.source, change.before]))
