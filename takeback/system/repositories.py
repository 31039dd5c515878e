"""Tells a version control system's own data by what is in it."""

import os

_NAMES = (".git", ".hg", ".jj", ".sl", ".svn", ".bzr", "_darcs", ".pijul", ".dolt")
_GIT = ("HEAD", "objects", "refs")
_OTHERS = (("format", "db/current", "db/revs"), ("Entries", "Repository", "Root"))  # Subversion, CVS


def _has(folder: str, names: tuple[str, ...]) -> bool:
    return all(os.access(f"{folder}/{name}", os.F_OK) for name in names)


def is_git_folder(folder: str) -> bool:
    """As git itself decides it, whatever the folder is called."""
    if not _has(folder, _GIT) or not os.path.isfile(f"{folder}/HEAD"):
        return False
    return os.path.isdir(f"{folder}/objects") and os.path.isdir(f"{folder}/refs")


def may_be_wrecked_git_folder(folder: str) -> bool:
    """Of one that was a git folder: whether nothing else has moved in since."""
    try:
        names = os.listdir(folder)
    except OSError:
        return True
    return not names or not set(names).isdisjoint(_GIT)


def is_repository(folder: str) -> bool:
    if os.path.basename(folder) in _NAMES:
        return os.path.isdir(folder)
    return is_git_folder(folder) or any(_has(folder, names) for names in _OTHERS)
