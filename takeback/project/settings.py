"""The user's `config.toml` and the project's `.takeback.toml`."""

from __future__ import annotations

import os

from ..basics import DAY, MB
from ..basics.errors import TakebackError
from ..basics.record import Record
from ..system import files, spelling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

PROJECT_FILE = ".takeback.toml"
_READING = 4  # raise it when the same file would be read otherwise, so that no remembered value lives on


class Settings(Record):
    skip: Sequence[str] = ()
    include: Sequence[str] = ()
    max_file_size: int = 100 * MB
    keep: float = 30 * DAY
    max_store_size: int = 2000 * MB
    max_rescue_size: int = 10_000 * MB
    max_standing_size: int | None = None  # None goes by the free space
    rescue: bool | None = None  # this and the next are None until the user has said
    keep_ignored: bool | None = None
    protect: Sequence[str] = ()
    record_prompts: bool = True
    notices: bool = True
    git: str = ""  # "always", "ask" or "never". Unset, an undo takes git back too, and `to` asks.
    off: Sequence[str] = ()
    notify: Sequence[str] = ()  # a command
    guard_mode: str = "enforce"
    rules: Sequence[dict[str, Any]] = ()  # as written; the guard checks them
    project_skip: Sequence[str] = ()
    project_include: Sequence[str] = ()
    project_rules: Sequence[dict[str, Any]] = ()
    user_file: str = ""
    problems: Sequence[str] = ()

    def require_valid(self) -> None:
        if self.problems:
            raise TakebackError("\n".join(self.problems), "Correct that, then run the command again.")

    def wants_copies(self, of_ignored: bool = False) -> bool:
        """An answer about ignored files holds whatever was said about the rest."""
        if of_ignored and self.keep_ignored is not None:
            return self.keep_ignored
        return self.rescue is not False

    def is_off(self, folder: str) -> bool:
        return any(files.contains(spelling.real(os.path.expanduser(top)), folder) for top in self.off)


def takeback_home() -> str:
    # A hook runs in any folder, so a relative setting counts from the home folder.
    home = os.path.expanduser("~")
    given = os.path.expanduser(os.environ.get("TAKEBACK_HOME") or ".takeback")
    return spelling.real_once(os.path.join(home, given))


def earlier_no() -> str:
    """This file says that the installed hooks declined rescue copies, until `init` writes that down."""
    return os.path.join(takeback_home(), "declined")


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
    where = [os.environ.get(name) for name in ("HOME", "XDG_CONFIG_HOME", "LOCALAPPDATA", "USERPROFILE")]
    mine = memo.get("user file", where) or memo.put("user file", where, user_file())
    values, problems = _read(mine, memo, in_project=False)
    if root:
        more_values, more_problems = _read(os.path.join(root, PROJECT_FILE), memo, in_project=True)
        values, problems = values | more_values, problems + more_problems
    if "rescue" not in values and os.path.exists(earlier_no()):
        values = values | {"rescue": False}
    return Settings(**values, user_file=mine, problems=problems)


def _read(path: str, memo: Memo, in_project: bool) -> tuple[dict[str, Any], list[str]]:
    if not os.path.lexists(path):
        return {}, []
    raw = files.read_optional(path)  # if it cannot be read, `parse` says why
    key = f"settings {_READING} {path}"
    parsed = memo.get(key, raw) if raw else None
    if parsed is None:
        from .settings_file import parse

        values, problems = parse(path, in_project)
        last_good = _without_loosening((memo.last(key) or ({}, []))[0])
        parsed = memo.put(key, raw, (last_good | values if problems else values, problems))
    return parsed[0], parsed[1]


def _without_loosening(values: dict[str, Any]) -> dict[str, Any]:
    """A broken file never leaves the guard looser than its built-in rules."""
    rules = [rule for rule in values.get("rules", ()) if rule.get("action") in ("ask", "deny")]
    return {key: rules if key == "rules" else value for key, value in values.items() if key != "guard_mode"}


def user_file() -> str:
    import platformdirs

    return os.path.join(platformdirs.user_config_dir("takeback", appauthor=False), "config.toml")
