"""Changes to git in words: what a turn did, what a restore does, and why it cannot."""

import os
import re
from collections.abc import Sequence
from typing import assert_never

from ..basics import words
from ..model.gitchanges import (
    BRANCH,
    SETTINGS_AND_REPAIRS,
    GitChange,
    GitStop,
    InCommit,
    beyond_staging,
    staged_in,
)
from .place import Place


def _value(value: str) -> str:
    return value.removeprefix("ref: ").removeprefix(BRANCH) if value.startswith("ref: ") else value[:7]


def _where(change: GitChange) -> str:
    """Nothing, for the project's own repository."""
    if (
        change.repo == ".git"
        or (change.work_tree == "" and not change.repo.endswith("/.git"))
        or change.is_whole
        or change.kind in SETTINGS_AND_REPAIRS
    ):
        return ""
    is_near = change.work_tree and not change.repo.endswith("/.git")
    return f" in {change.work_tree if is_near else words.tilde(change.repo.removesuffix('/.git'))}"


def subject(change: GitChange) -> str:
    return words.plain(words.tilde(change.subject) + _where(change))


def _stash(change: GitChange) -> str:
    return f'stash {change.name[:7]} "{words.short(change.message, 50)}"'


def _did(change: GitChange) -> str:
    before, after = _value(change.before), _value(change.after)
    match change.kind:
        case "place" | "config":
            return f"changed {change.subject}"
        case "file":
            return f"{'changed' if before and after else 'deleted' if before else 'created'} {change.subject}"
        case "damage":
            return f"{'deleted files in' if change.name == 'objects' else 'damaged'} {change.subject}"
        case "folder" if change.moved:
            return f"moved a repository {'to' if after else 'from'} {change.work_tree or '.'}"
        case "folder":
            return f"{'replaced' if before and after else 'deleted' if before else 'created'} {change.repo}"
        case "worktree":
            return f"{'removed' if before else 'added'} worktree {change.repo.rpartition('/')[2]}"
        case "ref" if before and after:
            return f"moved {change.subject} from {before} to {after}"
        case "ref":
            return f"{'deleted' if before else 'created'} {change.subject} ({before or after})"
        case "head":
            return f"switched from {before} to {after}"
        case "stash":
            return f"{'made' if after else 'dropped'} {_stash(change)}"
        case "operation":
            return (
                f"{'went on with' if before and after else 'ended' if before else 'began'} {change.subject}"
            )
        case "staged":
            return "changed the staging area"
    assert_never(change.kind)


def did(changes: Sequence[GitChange]) -> list[str]:
    """What may have cost work comes first. A folder stands for those inside it."""
    wholes = tuple(f"{change.repo}/" for change in changes if change.is_whole)
    shown = [one for one in beyond_staging(changes) or changes if not one.repo.startswith(wholes)]
    shown.sort(key=lambda change: bool(change.after))
    return list(dict.fromkeys(words.plain(_did(change) + _where(change)) for change in shown))


def steps(actions: Sequence[GitChange]) -> list[tuple[str, str]]:
    """A verb as for files, and what it is about."""
    staged: dict[str, list[GitChange]] = {}
    found = []
    for action in actions:
        verb = "reverted" if action.before and action.after else "removed" if action.before else "restored"
        verb = {"config": "reverted", "damage": "restored"}.get(action.kind, verb)
        if action.kind == "staged":
            staged.setdefault(action.repo, []).append(action)
        else:
            found.append((verb, words.plain(_step(action))))
    return list(dict.fromkeys(found)) + [
        ("reverted", f"{subject(its[0])} ({words.count(len(its), 'path')})") for its in staged.values()
    ]


def _step(action: GitChange) -> str:
    if action.kind == "stash":
        return _stash(action) + _where(action)
    if action.kind in ("ref", "head"):
        return f"{subject(action)} ({' → '.join(filter(None, map(_value, (action.before, action.after))))})"
    return subject(action) + (
        " (the whole repository)" if action.kind == "folder" and "/" not in action.repo else ""
    )


def as_json(change: GitChange) -> dict[str, object]:
    """Of a whole folder, only whether it is there. So too of the config, which may hold a token."""
    before, after = change.before, change.after
    if change.kind == "stash":
        before, after = change.commit_in(before), change.commit_in(after)
    elif change.kind == "staged":
        before, after = (" ".join(one.oid.hex() for one in staged_in(side)) for side in (before, after))
    elif change.kind == "operation":
        before, after = (side.partition(" ")[0] for side in (before, after))
    elif change.is_whole or change.kind == "config":
        before, after = (side and "present" for side in (before, after))
    name = change.message if change.kind == "stash" else "" if change.kind == "config" else change.name
    return {"repository": change.repo, "kind": change.kind, "name": name, "from": before, "to": after}


def why_not(stop: GitStop) -> str:
    text = _why_not(stop)
    return text[0].upper() + text[1:] if text.startswith(("branch ", "tag ", "the ")) else text


def stays(stops: Sequence[GitStop]) -> str:
    """One line, however many there are."""
    first, *others = dict.fromkeys(subject(stop.change) for stop in stops)
    line = why_not(stops[0])
    if stops[0].why == "pushed":
        line = f"{first[0].upper()}{first[1:]} stays: it was pushed to {words.plain(stops[0].detail)}."
    elif stops[0].why != "in between":
        line += f" {first[0].upper()}{first[1:]} stays as it is."
    return line + (f" Also left: {words.listed(others, 3)}." if others else "")


def worktree_left(change: GitChange, place: Place) -> str:
    name = words.plain(change.repo.rpartition("/")[2])
    if not change.after:
        return f"The worktree {name} does not come back, as its folder is gone. Its branch is not affected."
    if not change.work_tree:
        return f"The worktree {name} was added, and has been removed since."
    git = _git_in(re.sub(r"(?:(?:^|/)\.git)?/worktrees/[^/]+$", "", change.repo), place)
    command = f"{git} worktree remove --force {words.quoted(change.work_tree)}"
    command += f" && {git} branch -D {words.quoted(change.name.removeprefix(BRANCH))}" if change.name else ""
    return f"The worktree {name} stays. To remove it, with all work in it: {command}"


def _why_not(stop: GitStop) -> str:
    change, detail, name = stop.change, words.plain(stop.detail.removeprefix(BRANCH)), subject(stop.change)
    match stop.why:
        case "later" if change.is_whole and not change.after:
            return f"Another {name} is there now. Move it away, and the old one can come back."
        case "later" if change.is_whole:
            return f"There has been later work in {name}, which would go with it."
        case "later" if change.kind in ("ref", "head") and change.before:
            left = f", and was left at {_value(change.after)}" if change.after else ""
            return f"{name} has moved on since: it is at {_value(change.before)}{left}."
        case "later":
            return f"{name} has changed since."
        case "in between":
            return f"{name} goes back only to {_value(change.after)}: it got there outside those turns."
        case "gone":
            return f"{name} cannot go back, as {(detail and f'branch {detail}') or change.repo} is gone."
        case "foreign commit":
            return f"Only {name} still holds commit {detail[:7]}, which the turn did not make."
        case "pushed":
            return f"The turn's commits on {name} have been pushed: {detail} holds them."
        case "only copy":
            holder = _stash(change) if change.kind == "stash" else name
            return f"The only copy of {words.plain(stop.copy.path if stop.copy else '')} is in {holder}."
        case "checked out":
            return f"{name} cannot go back while {detail} is checked out, here or in another worktree."
        case "restaged":
            return f"{words.plain(change.name)} has been staged again since{_where(change)}."
        case "switched":
            return f"{name} cannot go back, as another branch is checked out now."
        case "name taken":
            return f"{name} cannot go back, as {detail} is in its way."
        case "locked":
            return f"Git has locked {detail}. If no git command is running, remove that file."
        case "under way":
            return f"A git {detail} is under way. Finish or abort it first."
        case "no objects":
            return f"{name} needs objects that git has dropped, and of which there is no copy."
        case "incomplete":
            return f"The copy of {name} lacks {detail} of its object files. `git fsck` shows what that costs."
        case "not kept":
            return f"{name} cannot be removed, as there is no copy of all of {change.repo}/{detail}."
        case "no program":
            return f"{name} cannot go back without git {detail} or newer on the PATH."
        case "refs elsewhere":
            cause = f"extensions.refStorage puts them in {detail}"
            return f"The refs of {change.repo} are not recorded: {cause}. `git reflog` shows what they were."
        case "unreadable":
            return f"The {detail} of {change.repo} cannot be understood. `git status` shows what is wrong."
        case "brought in":
            stay = f"Commit {detail[:7]}{_where(change)}, which was brought in from elsewhere, would stay."
            return f"{stay} Its files would show as reverted by you."
    assert_never(stop.why)


def _git_in(work_tree: str, place: Place) -> str:
    folder = os.path.join(place.root, work_tree).rstrip("/")
    return "git" if folder in ("", place.cwd) and not place.folder else f"git -C {words.quoted(folder)}"


def get_out(copy: InCommit, place: Place) -> str:
    source = [f"--source={copy.commit[:12]}"] if copy.commit else []
    path = words.quoted(copy.path[len(copy.work_tree) :].lstrip("/"))
    return " ".join([_git_in(copy.work_tree, place), "restore", *source, "--", path])


def what_force_does(stop: GitStop) -> str:
    if stop.why == "restaged":
        return "puts the staging area back as before; redo brings yours back"
    if stop.why == "brought in":
        return "reverts them all the same; to take back only some files, name them instead"
    if stop.why == "incomplete":
        return "brings back the rest of it"
    about_all = ("locked", "under way", "no objects", "no program", "refs elsewhere", "unreadable")
    left = "git" if stop.why in about_all else subject(stop.change)
    return f"leaves {left} as it is, and does whatever else it can"
