"""Tells a version control system's own data by what is in it."""

import os

_NAMES = (".git", ".hg", ".jj", ".sl", ".svn", ".bzr", "_darcs", ".pijul", ".dolt")
_GIT = ("HEAD", "objects", "refs")
_IN_GIT = {
    *("objects", "refs", "packed-refs", "reftable", "logs", "index", "sharedindex", "config", "description"),
    *("hooks", "info", "branches", "shallow", "modules", "worktrees", "lfs", "rr-cache", "gc", "sequencer"),
    *("rebase-merge", "rebase-apply", "git-daemon-export-ok", "HEAD", "COMMIT_EDITMSG"),
}
_OTHERS = (("format", "db/current", "db/revs"), ("Entries", "Repository", "Root"))  # Subversion, CVS


def _has(folder: str, names: tuple[str, ...]) -> bool:
    return all(os.access(f"{folder}/{name}", os.F_OK) for name in names)


def is_git_folder(folder: str) -> bool:
    """As git itself decides it, whatever the folder is called."""
    if not _has(folder, _GIT) or not os.path.isfile(f"{folder}/HEAD"):
        return False
    return os.path.isdir(f"{folder}/objects") and os.path.isdir(f"{folder}/refs")


def is_gits(name: str) -> bool:
    """Of a name in a git folder. `git init --bare` can be run among other files."""
    return (
        name.partition(".")[0] in _IN_GIT or name.endswith("_HEAD") or name.startswith(("MERGE_", "BISECT_"))
    )


def holds_only_gits(folder: str) -> bool:
    """Worktrees aside, which people keep in a bare clone."""
    names = os.listdir(folder) if os.access(folder, os.R_OK) else []
    return all(is_gits(name) or os.path.lexists(f"{folder}/{name}/.git") for name in names)


def is_in_one_by_name(path: str) -> bool:
    return not set(path.split("/")).isdisjoint(_NAMES)


def may_be_wrecked_git_folder(folder: str) -> bool:
    """Of one that was a git folder: whether nothing else has moved in since."""
    try:
        names = os.listdir(folder)
    except OSError:
        return True
    return not names or not set(names).isdisjoint(_GIT)


def belongs_to_one(full: str) -> bool:
    """Whether the folder that holds this path is a repository, and the path a part of it."""
    folder, name = os.path.split(full)
    if os.path.basename(folder) in _NAMES:
        return os.path.isdir(folder)
    return (is_gits(name) and is_git_folder(folder)) or any(_has(folder, names) for names in _OTHERS)
