"""Which paths a checkpoint covers, by git's rules and the user's settings."""

from __future__ import annotations

import os
import stat

from ..basics.record import Record
from ..model import lists
from ..model.entries import (
    CLUTTER,
    DEPENDENCY,
    IGNORED,
    SETTING,
    join,
    parents,
)
from ..system import files
from . import ignore
from .gitinfo import Repo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from ..model.entries import Why
    from ..project.settings import Memo, Settings
    from .ignore import Chain

_CLAUDE_PLACEHOLDERS = {
    *(".bashrc", ".bash_profile", ".profile", ".zshrc", ".zprofile", ".gitconfig", ".gitmodules"),
    *(".mcp.json", ".ripgreprc", ".idea", ".vscode"),
}
_AGENT_FOLDERS = {".agents", ".aws", ".codex", ".claude", ".git"}


class Scope(Record):
    """The rules that reach into one folder."""

    rules: Chain = ()  # as the ignore files read now
    held: Chain = ()  # as they read when rules were last adopted
    repo: str = ""
    fold_case: bool = False
    own: str = ""  # those of the rules that begin in this folder
    inputs: Sequence[str] = ()  # the outside files that they came from


class Adopted(Record):
    """One folder's rules when they were last adopted."""

    rules: str
    had_git: bool


class Verdict(Record):
    why: Why = ""  # why the path is skipped
    inside: Why = ""  # for a folder that is covered only for some files' sake: why the others are not
    asked: bool = False  # git's index had a say
    tracked: bool | None = None  # None if it could not be read


COVERED = Verdict()


class Coverage:
    def __init__(
        self, root: str, settings: Settings, memo: Memo, planned: Mapping[str, bytes] | None = None
    ) -> None:
        """`planned` has what some `.gitignore` files will hold after a restore."""
        self._planned = planned or {}
        self.root = root
        self.settings = settings
        self._memo = memo
        self._matcher = ignore.Matcher(memo)
        self._repos: dict[str, Repo] = {}
        self._skip = [_chain(lines) for lines in (settings.skip, settings.project_skip) if lines]

    def full(self, path: str) -> str:
        return self.root + os.sep + path if path else self.root

    def repo(self, folder: str) -> Repo:
        if folder not in self._repos:
            self._repos[folder] = Repo(self.full(folder))
        return self._repos[folder]

    def enter(self, folder: str, outer: Scope, has_git: bool, has_rules: bool, last: Adopted | None) -> Scope:
        """The scope inside a folder. With `last`, the rules as they were adopted go on holding."""
        if folder and not (has_git or has_rules or outer.own or outer.inputs or (last and last.rules)):
            return outer  # as for most folders
        rules, held, repo, fold_case = outer.rules, outer.held, outer.repo, outer.fold_case
        text, inputs = "", list[str]()
        if has_git or not folder:  # a nested repository has its own rules only
            text, inputs = self.repo(folder).outer_rules(self._memo)
            fold_case = self.repo(folder).config(self._memo).is_on("core.ignorecase")
            rules, repo = (), folder
            held = held if last and not last.had_git else ()
        if has_rules:
            raw = self._planned.get(path := join(folder, ".gitignore"))
            text += ignore.text_of(files.read_optional(self.full(path)) if raw is None else raw)
        adopted = last.rules if last else text
        rules += ((folder, text),) if text else ()
        held += ((folder, adopted),) if adopted else ()
        return Scope(rules, held, repo, fold_case, text, inputs)

    def is_skipped_by_choice(self, path: str, is_folder: bool = True) -> bool:
        return any(self._matcher.ignores(chain, path, is_folder) for chain in self._skip)

    def judge(self, path: str, is_folder: bool, scope: Scope, inherited: Why) -> Verdict:
        ignores = self._matcher.ignores
        if self.is_skipped_by_choice(path, is_folder):
            return Verdict(SETTING)
        ignored = inherited == IGNORED or self._ignores(scope.rules, scope, path, is_folder)
        if not ignored and scope.held != scope.rules:
            ignored = self._ignores(scope.held, scope, path, is_folder)
        why: Why = self.built_in(path, is_folder) or inherited or (IGNORED if ignored else "")
        if not why:
            return COVERED
        include = [*self.settings.include]
        if self.settings.keep_ignored or not (ignored or inherited):  # a stranger's file gives no consent
            include += self.settings.project_include
        if include:
            chain = _chain(include)
            if ignores(chain, path, is_folder) or any(ignores(chain, top, True) for top in parents(path)):
                return COVERED
            if is_folder and any(line.lstrip("/").startswith(path + "/") for line in include):
                return Verdict(inside=why)
        if tracked := self.tracked(scope.repo, path):
            return Verdict(inside=why, asked=True, tracked=True)
        return Verdict(why, asked=True, tracked=tracked)

    def _ignores(self, chain: Chain, scope: Scope, path: str, is_folder: bool) -> bool:
        if (spelt := self._as_git_spells(scope.repo, path)) != path:
            chain = tuple([(self._as_git_spells(scope.repo, folder), text) for folder, text in chain])
        return self._matcher.ignores(chain, spelt, is_folder, scope.fold_case)

    def tracked(self, repo: str, path: str) -> bool | None:
        inside = self._as_git_spells(repo, path[len(repo) + 1 :] if repo else path)
        return self.repo(repo).tracks(inside, self._memo)

    def is_tracked(self, path: str) -> bool:
        """By the nearest repository above it."""
        above = (folder for folder in parents(path) if os.path.lexists(self.full(f"{folder}/.git")))
        return bool(self.tracked(next(above, ""), path))

    def _as_git_spells(self, repo: str, path: str) -> str:
        if path.isascii() or not self.repo(repo).config(self._memo).is_on("core.precomposeunicode"):
            return path
        import unicodedata

        return unicodedata.normalize("NFC", path)

    def broken_files(self) -> list[str]:
        """Git's own, as far as they have been read."""
        return sorted({path for repo in self._repos.values() for path in repo.broken_files()})

    def built_in(self, path: str, is_folder: bool) -> Why:
        name = path.rpartition("/")[2]
        if name in lists.CLUTTER or name.startswith(".aider.tags.cache.v"):
            return CLUTTER
        if not is_folder:
            return ""
        signs = ("pyvenv.cfg", "conda-meta") if "env" in name else ("pyvenv.cfg",)
        is_environment = any(os.access(os.path.join(self.full(path), sign), os.F_OK) for sign in signs)
        return DEPENDENCY if is_environment or name in lists.DEPENDENCIES else ""

    def topmost_skipped(self, path: str) -> str:
        """The skipped folder that a path lies in, or else the path."""
        return next((folder for folder in parents(path)[::-1] if self.why_skipped(folder, True)), path)

    def why_skipped(self, path: str, is_folder: bool) -> Why:
        """The verdict of the present rules on any one path, which need not exist."""
        scope, verdict = Scope(), COVERED
        for below in [*reversed(parents(path)), path]:
            folder = below.rpartition("/")[0]
            has_git = os.path.lexists(os.path.join(self.full(folder), ".git"))
            scope = self.enter(folder, scope, has_git, True, None)
            verdict = self.judge(below, is_folder or below != path, scope, "" if has_git else verdict.inside)
            if verdict.why:
                break
        return verdict.why

    def is_placeholder(self, path: str, info: os.stat_result) -> bool:
        """What an agent's sandbox puts in the way of files that the agent must not create."""
        top = path.partition("/")[0]
        if top not in _CLAUDE_PLACEHOLDERS and top not in _AGENT_FOLDERS:
            return False
        if stat.S_ISDIR(info.st_mode):
            return path in (*_AGENT_FOLDERS, ".claude/.cc-writes") and self._holds_only_placeholders(path)
        empty_and_read_only = stat.S_ISREG(info.st_mode) and not info.st_size and not info.st_mode & 0o222
        return empty_and_read_only or stat.S_ISCHR(info.st_mode)

    def _holds_only_placeholders(self, path: str) -> bool:
        try:
            names = [f"{path}/{name}" for name in os.listdir(self.full(path))]
            return all(self.is_placeholder(name, os.lstat(self.full(name))) for name in names)
        except OSError:
            return False


def _chain(lines: Sequence[str]) -> Chain:
    return (("", ignore.text_of("\n".join(lines).encode("utf-8", "surrogateescape"))),)
