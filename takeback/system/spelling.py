"""Paths as the disk compares them.

A path is given the disk's own spelling where it comes in, so that the rest of takeback can compare text.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

# A folder -> its time, its names, and those by their folded form.
_LISTINGS: dict[str, tuple[int, set[str], dict[str, str]]] = {}
_REAL: dict[str, str] = {}


def folded(name: str, case: bool = True, form: bool = True) -> str:
    """What two names have in common where case, or Unicode form, is ignored."""
    if form and not name.isascii():
        import unicodedata

        name = unicodedata.normalize("NFD", name)
    return name.casefold() if case else name


def twin_among(name: str, others: Collection[str], case: bool, form: bool) -> str:
    """The name itself if it is there, or one that the disk takes for it, or ""."""
    if name in others or not (case or form):
        return name if name in others else ""
    wanted = folded(name, case, form)
    return next((other for other in others if folded(other, case, form) == wanted), "")


def other_case(name: str) -> str:
    if name.isascii():
        return name.swapcase()
    return "".join([char.swapcase() if len(char.swapcase()) == 1 else char for char in name])


def other_form(name: str) -> str:
    if name.isascii():
        return name
    import unicodedata

    composed = unicodedata.normalize("NFC", name)
    return unicodedata.normalize("NFD", name) if composed == name else composed


def is_also_called(folder: str, name: str, other: str) -> bool:
    if other == name:
        return False
    try:
        one, two = os.lstat(f"{folder}/{other}"), os.lstat(f"{folder}/{name}")
    except (OSError, ValueError):
        return False
    # Some disks give each spelling an inode number of its own.
    return (one.st_ctime_ns, one.st_size, one.st_mode) == (two.st_ctime_ns, two.st_size, two.st_mode)


def spelt(full: str) -> str:
    """As far as it exists, with each name as its folder lists it. Where case counts, nothing is listed."""
    drive, rest = os.path.splitdrive(full)
    found = drive
    for name in filter(None, rest.replace(os.sep, "/").split("/")):
        folder = found + os.sep
        others = {other_case(name), other_form(name)} - {name}
        if any(os.path.lexists(folder + one) for one in others) and os.path.lexists(folder + name):
            name = _as_listed(folder, name)
        found = folder + name
    return found if found != drive and os.path.isabs(full) else full


def _as_listed(folder: str, name: str) -> str:
    try:
        changed = os.stat(folder).st_mtime_ns
        if folder not in _LISTINGS or _LISTINGS[folder][0] != changed:
            names = os.listdir(folder)
            _LISTINGS[folder] = changed, set(names), {folded(one): one for one in names}
    except OSError:
        return name
    _, exact, by_folded = _LISTINGS[folder]
    return name if name in exact else by_folded.get(folded(name), name)


def real(path: str) -> str:
    """A full path with no links in it, as the disk spells it."""
    return spelt(os.path.realpath(path))


def real_once(path: str) -> str:
    """For the home, temp and store folders, which a hook asks about dozens of times."""
    if path not in _REAL:
        _REAL[path] = real(path)
    return _REAL[path]


def home() -> str:
    return real_once(os.path.expanduser("~"))


def respell(old: str, new: str) -> None:
    """Of a folder. Some disks ignore a rename of case alone."""
    os.rename(old, new)
    parent, name = os.path.split(new)
    if name not in os.listdir(parent):
        between = f"{new}.{os.urandom(2).hex()}"  # no temporary name: after a kill, that would be deleted
        os.rename(old, between)
        os.rename(between, new)
