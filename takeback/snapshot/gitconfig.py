"""The few git settings that decide what is ignored, from every place where git would look for them."""

from __future__ import annotations

import os

from ..store.objects import digest
from ..system import files
from . import ignore
from .gitformat import is_bare, is_true, refs_elsewhere

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..project.settings import Memo

    Setting = tuple[str, str]

_WORDS = ("excludesfile", "ignorecase", "precomposeunicode", "objectformat", "worktreeconfig", "include")
_MAX_DEPTH = 10  # of includes, as in git


def from_environment() -> list[Setting]:
    """What overrides the files. Settings that do not concern us are left out, as agents add some."""
    get, found = os.environ.get, []
    count = get("GIT_CONFIG_COUNT", "")
    for number in range(int(count) if count.isdecimal() and len(count) < 5 else 0):
        found.append((get(f"GIT_CONFIG_KEY_{number}", ""), get(f"GIT_CONFIG_VALUE_{number}", "")))
    if _concerns_us(given := get("GIT_CONFIG_PARAMETERS", "")):  # from `git -c`, under an alias or a hook
        import shlex

        try:
            pairs = [word.partition("=") for word in shlex.split(given)]
        except ValueError:
            pairs = []
        found += [(key, value if equals else "true") for key, equals, value in pairs]
    return [(_spelt(key), value) for key, value in found if _concerns_us(key)]


def outer_files() -> list[str]:
    """The system's and the user's, weakest first."""
    get = os.environ.get
    system = [] if is_true(get("GIT_CONFIG_NOSYSTEM", "")) else [get("GIT_CONFIG_SYSTEM", "/etc/gitconfig")]
    usual = [os.path.join(user_folder(), "config"), os.path.expanduser("~/.gitconfig")]
    return system + ([os.environ["GIT_CONFIG_GLOBAL"]] if "GIT_CONFIG_GLOBAL" in os.environ else usual)


def user_folder() -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")


def _concerns_us(text: str) -> bool:
    return any(word in text.lower() for word in _WORDS)


def _spelt(key: str) -> str:
    """Only a key's middle part tells upper from lower case."""
    section, *middle, name = key.split(".") if "." in key else (key, "")
    return ".".join([section.lower(), *middle, name.lower()])


def expand(path: str) -> str:
    return os.path.expanduser(path.replace("%(prefix)/", "/usr/", 1)).replace("\0", "")


class GitConfig:
    def __init__(self, work_tree: str, git: str, common: str, memo: Memo) -> None:
        self._work_tree, self._git, self._common, self._memo = work_tree, git, common, memo
        self._files = [os.path.join(work_tree, path) for path in outer_files() if path]
        self.inputs: list[str] = []  # every file that had a say, or would have if it were there
        self.broken: list[str] = []  # their last good settings stand in
        local = os.path.join(common, "config")
        self._files.append(local)
        own = dict(self._own_settings(local))  # git takes a repository's format from no other file
        self.id_size = 32 if own.get("extensions.objectformat") == "sha256" else 20
        if is_true(own.get("extensions.worktreeconfig", "")):
            self._files.append(os.path.join(git, "config.worktree"))
        self._settings = [one for path in self._files for one in self._read(path, 0)]
        self._settings += self._with_includes(from_environment(), "", 0)

    def is_on(self, key: str) -> bool:
        return is_true(dict(self._settings).get(key, ""))

    def excludes_file(self) -> str:
        usual = os.path.join(user_folder(), "ignore")
        given = dict(self._settings).get("core.excludesfile", usual)
        path = given and os.path.join(self._work_tree, expand(given.removeprefix(":(optional)")))
        self.inputs.append(path)
        # For a missing optional file git takes the usual one, not the one that a weaker config names.
        return usual if given.startswith(":(optional)") and not os.path.exists(path) else path

    def _own_settings(self, path: str) -> list[Setting]:
        self.inputs.append(path)
        raw = files.read_optional(path)
        if not _concerns_us(raw.decode("latin-1")):
            return []
        known = self._memo.get(f"git config {path}", digest(raw))
        if known is None:
            from ..store.libgit import config_settings

            settings = config_settings(path, expand)
            if settings is None:
                last_good = self._memo.last(f"git config {path}")
                known = (last_good[0] if last_good else [], False)
            else:  # the rest may hold a password, and is not remembered
                known = ([one for one in settings if _concerns_us(one[0])], True)
            self._memo.put(f"git config {path}", digest(raw), known)
        if not known[1] and path not in self.broken:
            self.broken.append(path)
        return list(known[0])

    def _read(self, path: str, depth: int) -> list[Setting]:
        return self._with_includes(self._own_settings(path), os.path.dirname(path), depth)

    def _with_includes(self, settings: list[Setting], folder: str, depth: int) -> list[Setting]:
        found = []
        for key, value in settings:
            found.append((key, value))
            is_conditional = key.startswith("includeif.") and key.endswith(".path")
            wanted = key == "include.path" or (is_conditional and self._holds(key[10:-5], folder))
            if wanted and depth < _MAX_DEPTH:
                found += self._read(os.path.join(folder, expand(value)), depth + 1)
        return found

    def _holds(self, condition: str, folder: str) -> bool:
        kind, _, pattern = condition.partition(":")
        if kind == "hasconfig" and pattern.startswith("remote.*.url:"):
            return any(self._has_remote(path, pattern[13:]) for path in self._files)
        pattern += "**" if pattern.endswith("/") else ""
        if kind == "onbranch":
            branch = self._branch()
            return bool(branch) and self._matches(pattern, branch)
        if not os.path.exists(os.path.join(self._git, "HEAD")):
            return False
        if kind in ("gitdir", "gitdir/i"):
            places = [os.path.realpath(self._git), os.path.abspath(self._git)]
        elif kind in ("worktree", "worktree/i") and not self._is_bare():
            places = [os.path.realpath(self._work_tree)]
        else:
            return False
        if pattern.startswith(("./", "~/")):
            top = folder if pattern[0] == "." else os.path.expanduser("~")
            pattern = os.path.realpath(top).replace(os.sep, "/") + pattern[1:]
        pattern = expand(pattern) if os.path.isabs(expand(pattern)) else f"**/{pattern}"
        return any(self._matches(pattern, one.replace(os.sep, "/"), kind.endswith("/i")) for one in places)

    def _branch(self) -> str:
        place = refs_elsewhere(files.read_optional(os.path.join(self._common, "config")))
        head = os.path.join(self._common, place, os.path.relpath(self._git, self._common), "HEAD")
        self.inputs.append(head)
        branch = files.first_line(head).partition("ref: refs/heads/")[2]
        return "" if branch == ".invalid" else branch  # that stands in for the HEAD in a reftable

    def _is_bare(self) -> bool:
        """A bare repository's linked worktrees are not, and have no `config` of their own."""
        own = [files.read_optional(os.path.join(self._git, name)) for name in ("config", "config.worktree")]
        key, basis = f"git bare {self._git}", digest(b"".join(own))
        known = self._memo.get(key, basis)
        return bool(self._memo.put(key, basis, is_bare(*own)) if known is None else known)

    def _matches(self, pattern: str, text: str, fold_case: bool = False) -> bool:
        # As an ignore rule that is tied to its folder. Those cannot hold an empty name, as a URL does.
        pattern, text = (one.replace("//", "/:/").lstrip("/") for one in (pattern, text))
        chain = (("", ignore.as_bytes(f"/{pattern}\n")),)
        return ignore.Matcher(self._memo).ignores(chain, text, False, fold_case)

    def _has_remote(self, path: str, pattern: str) -> bool:
        raw, key = files.read_optional(path), f"git remote {path} {pattern}"
        known = self._memo.get(key, digest(raw)) if b"url" in raw.lower() else False
        if known is None:
            from ..store.libgit import config_settings

            remotes = [one for one in config_settings(path, expand) or [] if one[0].startswith("remote.")]
            known = any(name.endswith(".url") and self._matches(pattern, url) for name, url in remotes)
            self._memo.put(key, digest(raw), known)
        return bool(known)
