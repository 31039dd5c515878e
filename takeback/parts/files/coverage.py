"""Which paths a checkpoint covers, by git's rules and the user's settings."""

from __future__ import annotations

import os
import stat

from ...history.entries import CLUTTER, CLUTTER_NAMES, DEPENDENCY, DEPENDENCY_NAMES, IGNORED, SETTING, parents
from ...system import files
from . import ignore
from .gitinfo import Repo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...project.settings import Memo, Settings
    from .ignore import Chain

    Asked = dict[str, tuple[str, bool]]  # path -> its repository's folder, and whether it is tracked

_CLAUDE_PLACEHOLDERS = {
    *(".bashrc", ".bash_profile", ".profile", ".zshrc", ".zprofile", ".gitconfig", ".gitmodules"),
    *(".mcp.json", ".ripgreprc", ".idea", ".vscode"),
}
_AGENT_FOLDERS = {".agents", ".aws", ".codex", ".claude", ".git"}


class Scope:
    """The rules that reach into one folder."""

    __slots__ = ("fold_case", "held", "repo", "rules")

    def __init__(self, rules: Chain = (), held: Chain = (), repo: str = "", fold_case: bool = False) -> None:
        self.rules = rules  # as the ignore files read now
        self.held = held  # as they read when rules were last adopted
        self.repo = repo
        self.fold_case = fold_case


class Coverage:
    def __init__(self, root: str, settings: Settings, memo: Memo) -> None:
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

    def enter(
        self, folder: str, outer: Scope, has_git: bool, has_rules: bool, held: str | None, had_git: bool
    ) -> tuple[Scope, str, list[str]]:
        """The scope inside a folder, its own rules, and the outside files that they came from.

        `held` is the folder's rules as last adopted, or None to adopt the present ones.
        """
        text, inputs = "", list[str]()
        inner = Scope(outer.rules, outer.held, outer.repo, outer.fold_case)
        if has_git or not folder:  # a nested repository has its own rules only
            text, inner.fold_case, inputs = self.repo(folder).outer_rules(self._memo)
            inner.rules, inner.repo = (), folder
            if held is None or had_git:
                inner.held = ()
        if has_rules:
            text += ignore.text_of(files.read(os.path.join(self.full(folder), ".gitignore")))
        held = text if held is None else held
        inner.rules += ((folder, text),) if text else ()
        inner.held += ((folder, held),) if held else ()
        return inner, text, inputs

    def judge(
        self, path: str, is_folder: bool, scope: Scope, inherited: str, asked: Asked
    ) -> tuple[str, str]:
        """Why a path is skipped ("" if it is covered), and why a covered folder's other content is."""
        for chain in self._skip:
            if self._matcher.ignores(chain, path, is_folder):
                return SETTING, ""
        ignored = (
            inherited == IGNORED
            or self._matcher.ignores(scope.rules, path, is_folder, scope.fold_case)
            or (
                scope.held != scope.rules
                and self._matcher.ignores(scope.held, path, is_folder, scope.fold_case)
            )
        )
        why = self._built_in(path, is_folder) or inherited or (IGNORED if ignored else "")
        if not why:
            return "", ""
        include = self.settings.include
        if self.settings.keep_ignored or not (ignored or inherited):  # a stranger's file gives no consent
            include = include + self.settings.project_include
        if include:
            chain = _chain(include)
            if any(
                self._matcher.ignores(chain, top, is_folder or top != path) for top in (path, *parents(path))
            ):
                return "", ""
            if is_folder and any(line.lstrip("/").startswith(path + "/") for line in include):
                return "", why
        asked[path] = (scope.repo, self.tracked(scope.repo, path))
        return ("", why) if asked[path][1] else (why, "")

    def tracked(self, repo: str, path: str) -> bool:
        return self.repo(repo).tracks(path[len(repo) + 1 :] if repo else path)

    def _built_in(self, path: str, is_folder: bool) -> str:
        name = path.rpartition("/")[2]
        if name in CLUTTER_NAMES or name.startswith(".aider.tags.cache.v"):
            return CLUTTER
        if is_folder and (
            name in DEPENDENCY_NAMES
            or os.access(os.path.join(self.full(path), "pyvenv.cfg"), os.F_OK)
            or ("env" in name and os.access(os.path.join(self.full(path), "conda-meta"), os.F_OK))
        ):
            return DEPENDENCY
        return ""

    def why_skipped(self, path: str, is_folder: bool) -> str:
        """The verdict of the present rules on any one path, which need not exist."""
        scope, inherited, parts = Scope(), "", path.split("/")
        for depth in range(len(parts)):
            folder = "/".join(parts[:depth])
            has_git = os.path.lexists(os.path.join(self.full(folder), ".git"))
            scope, _, _ = self.enter(folder, scope, has_git, True, None, has_git)
            below = "/".join(parts[: depth + 1])
            why, inherited = self.judge(
                below, is_folder or below != path, scope, "" if has_git else inherited, {}
            )
            if why:
                return why
        return ""

    def is_placeholder(self, path: str, info: os.stat_result) -> bool:
        """What an agent's sandbox puts in the way of files that the agent must not create."""
        top = path.partition("/")[0]
        if top not in _CLAUDE_PLACEHOLDERS and top not in _AGENT_FOLDERS:
            return False
        if stat.S_ISDIR(info.st_mode):
            return path in (*_AGENT_FOLDERS, ".claude/.cc-writes") and self._holds_only_placeholders(path)
        return stat.S_ISCHR(info.st_mode) or (
            stat.S_ISREG(info.st_mode) and not info.st_size and not info.st_mode & 0o222
        )

    def _holds_only_placeholders(self, path: str) -> bool:
        try:
            names = [f"{path}/{name}" for name in os.listdir(self.full(path))]
            return all(self.is_placeholder(name, os.lstat(self.full(name))) for name in names)
        except OSError:
            return False


def _chain(lines: list[str]) -> Chain:
    return (("", ignore.text_of("\n".join(lines).encode("utf-8", "surrogateescape"))),)
