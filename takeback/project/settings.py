"""The user's `config.toml` and the project's `.takeback.toml`."""

from __future__ import annotations

import os

from ..basics.errors import TakebackError
from ..system import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PROJECT_FILE = ".takeback.toml"
MB = 1_000_000
DAY = 86_400


class Settings:
    skip: list[str] = []
    include: list[str] = []
    max_file_size = 100 * MB
    keep: float = 30 * DAY
    max_store_size = 2000 * MB
    keep_ignored = False
    record_prompts = True
    off: list[str] = []
    guard_mode = "enforce"
    rules: list[dict[str, Any]] = []
    project_skip: list[str] = []
    project_include: list[str] = []
    project_rules: list[dict[str, Any]] = []
    user_file = ""
    problems: list[str] = []

    def require_valid(self) -> None:
        if self.problems:
            raise TakebackError("\n".join(self.problems), "Correct that, then run the command again.")

    def is_off(self, folder: str) -> bool:
        return any(contains(os.path.realpath(os.path.expanduser(top)), folder) for top in self.off)


def contains(folder: str, path: str) -> bool:
    folder, path = os.path.normcase(folder), os.path.normcase(path)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def takeback_home() -> str:
    # A hook runs in any folder, so a relative setting counts from the home folder.
    home = os.path.expanduser("~")
    return os.path.realpath(
        os.path.join(home, os.path.expanduser(os.environ.get("TAKEBACK_HOME") or ".takeback"))
    )


class Memo:
    """Results that took a slow import to work out, kept for the next hook."""

    def __init__(self) -> None:
        self._path = os.path.join(takeback_home(), "cache", "memo")
        self._known: dict[str, tuple[Any, Any]] = files.load_cache(self._path) or {}
        self._changed = False

    def get(self, key: str, basis: object) -> Any:
        known = self._known.get(key)
        return known[1] if known and known[0] == basis else None

    def last(self, key: str) -> Any:
        return self._known.get(key, (None, None))[1]

    def put(self, key: str, basis: object, value: Any) -> Any:
        self._known.pop(key, None)
        self._known[key] = (basis, value)
        self._changed = True
        return value

    def save(self) -> None:
        if self._changed:
            files.save_cache(self._path, dict(list(self._known.items())[-1000:]))
            self._changed = False


def load(root: str, memo: Memo) -> Settings:
    """Never fails: what is wrong goes to `problems`, and the last good values stand in."""
    settings = Settings()
    where = [os.environ.get(name) for name in ("HOME", "XDG_CONFIG_HOME", "LOCALAPPDATA", "USERPROFILE")]
    settings.user_file = memo.get("user file", where) or memo.put("user file", where, user_file())
    sources = [(settings.user_file, False)] + ([(os.path.join(root, PROJECT_FILE), True)] if root else [])
    for path, in_project in sources:
        if not os.path.lexists(path):
            continue
        raw = files.read(path)
        parsed = memo.get(path, raw) if raw else None
        if parsed is None:
            from .settings_file import parse

            values, problems = parse(path, in_project)
            last_good = _without_loosening((memo.last(path) or ({}, []))[0])
            parsed = memo.put(path, raw, ({**last_good, **values} if problems else values, problems))
        vars(settings).update(parsed[0])
        settings.problems = settings.problems + parsed[1]
    return settings


def _without_loosening(values: dict[str, Any]) -> dict[str, Any]:
    """A broken file never leaves the guard looser than its built-in rules."""
    return {
        key: [rule for rule in value if rule.get("action") in ("ask", "deny")] if key == "rules" else value
        for key, value in values.items()
        if key != "guard_mode"
    }


def user_file() -> str:
    import platformdirs

    return os.path.join(platformdirs.user_config_dir("takeback", appauthor=False), "config.toml")
