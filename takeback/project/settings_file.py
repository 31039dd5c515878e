"""Reads and checks one settings file. Hooks import this only when the file has changed."""

import difflib
import json
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..basics import DAY, HOUR, MB
from ..basics.errors import TakebackError

_SIZES = {"k": 1000, "m": MB, "g": 1000 * MB, "t": MB * MB}
_SIZES |= {f"{letter}i": 1024**power for power, letter in enumerate("kmgt", 1)}
_BYTES = {"b": 1} | _SIZES | {f"{prefix}b": size for prefix, size in _SIZES.items()}
# There is no "m": it may mean minutes or months.
_UNITS = {"s sec second": 1, "min minute": 60, "h hr hour": HOUR, "d day": DAY, "w week": 7 * DAY}
_SECONDS = {name: seconds for names, seconds in _UNITS.items() for name in names.split()}
_AMOUNT = re.compile(r"\s*(\d{1,15}(?:\.\d+)?)\s*([a-z]*)\s*")
_MAY_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_PROJECT_KEYS = ("skip", "include", "rule")


def _amount(value: object, wanted: str) -> tuple[float, str]:
    """The number, and its unit in lower case."""
    found = _AMOUNT.fullmatch(str(value).lower())
    if not found:
        raise ValueError(wanted)
    if _MAY_BE_THOUSANDS.fullmatch(found[1]):
        raise ValueError(f"{wanted}, with no separator for thousands and up to two decimals")
    return float(found[1]), found[2]


def size(value: object) -> int:
    wanted = 'a size with its unit, such as "500 kB", "100 MB" or "2 GB"'
    number, unit = _amount(value, wanted)
    if unit not in _BYTES or not number:
        raise ValueError(wanted)
    return int(number * _BYTES[unit])


def duration(value: object) -> float:
    """Seconds. A bare number counts days."""
    wanted = 'a time such as "90min", "12h", "30d" or "2w" (six months are "180d")'
    number, unit = _amount(value, wanted)
    seconds = _SECONDS.get(unit.removesuffix("s") if len(unit) > 2 else unit or "d")
    if not seconds:
        raise ValueError(wanted)
    return number * seconds


def _texts(value: object) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(item, str) and "\0" not in item for item in value):
        raise ValueError('a list of strings, such as ["data/", "*.mp4"]')
    return value


def _folders(value: object) -> list[str]:
    if not all(os.path.isabs(os.path.expanduser(folder)) for folder in _texts(value)):
        raise ValueError('a list of full paths, such as ["~/scratch"]')
    return _texts(value)


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false, without quotes")
    return value


def _git(value: object) -> str:
    if value not in ("ask", "always", "never"):
        raise ValueError('"ask", "always" or "never"')
    return str(value)


def _guard_mode(value: object) -> str:
    modes = ("enforce", "audit", "disabled")
    if not isinstance(value, dict) or set(value) - {"mode"} or value.get("mode", "enforce") not in modes:
        raise ValueError('a table with mode = "enforce", "audit" or "disabled"')
    return str(value.get("mode", "enforce"))


def _command(value: object) -> list[str]:
    import shlex

    try:
        return _texts(shlex.split(value, posix=os.sep == "/") if isinstance(value, str) else value)
    except ValueError:
        raise ValueError('a command, such as ["notify-send", "takeback"]') from None


def _rules(value: object) -> Any:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise ValueError("written as [[rule]] tables")
    return json.loads(json.dumps(value, default=str))  # TOML dates cannot be cached


_KEYS: dict[str, tuple[str, Callable[[object], object]]] = {
    "skip": ("skip", _texts),
    "include": ("include", _texts),
    "max_file_size": ("max_file_size", size),
    "keep": ("keep", duration),
    "max_store_size": ("max_store_size", size),
    "max_rescue_size": ("max_rescue_size", size),
    "max_standing_size": ("max_standing_size", size),
    "rescue": ("rescue", _flag),
    "protect": ("protect", _folders),
    "keep_ignored": ("keep_ignored", _flag),
    "record_prompts": ("record_prompts", _flag),
    "notices": ("notices", _flag),
    "git": ("git", _git),
    "off": ("off", _folders),
    "notify": ("notify", _command),
    "guard": ("guard_mode", _guard_mode),
    "rule": ("rules", _rules),
}


def _read(path: str) -> dict[str, Any]:
    if not os.path.isfile(path) or os.path.getsize(path) > MB:
        raise ValueError("it is not a text file of at most 1 MB")
    raw = Path(path).read_bytes()
    try:
        text = raw.decode(json.detect_encoding(raw))  # Windows PowerShell's `>` writes UTF-16
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8 text") from None
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", text))
    except tomllib.TOMLDecodeError as error:
        last_line = f"at line {len(text.splitlines())}, the end of the file"
        raise ValueError(str(error).replace("at end of document", last_line)) from None


def suggestion(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word, known, 1)
    return f"Did you mean `{close[0]}`?" if close else f"Known keys: {', '.join(known)}."


def parse(path: str, in_project: bool) -> tuple[dict[str, Any], list[str]]:
    """The good values, named as in `Settings`, and a message for each bad one."""
    try:
        table = _read(path)
    except (OSError, ValueError, RecursionError) as error:
        return {}, [f"{path} cannot be read: {getattr(error, 'strerror', None) or error}."]
    values, problems = {}, []
    if isinstance(guard := table.get("guard"), dict) and "notify" in guard:  # it is as likely to be put there
        table["notify"] = guard.pop("notify")
    for key, value in table.items():
        if key not in _KEYS:
            known = list(_PROJECT_KEYS if in_project else _KEYS)
            problems.append(f"{path}: unknown key `{key}`. {suggestion(key, known)}")
        elif in_project and key not in _PROJECT_KEYS:
            problems.append(f"{path}: a project's file cannot set `{key}`. It belongs in your config.toml.")
        else:
            name, check = _KEYS[key]
            try:
                values[f"project_{name}" if in_project else name] = check(value)
            except ValueError as error:
                problems.append(f"{path}: `{key}` must be {error}, not {str(value)[:60]!r}.")
    return values, problems


def with_flags(path: str, flags: Mapping[str, bool]) -> bytes:
    """The file's bytes with some top-level flags set, and everything else as the user wrote it."""
    import tomlkit

    if os.path.exists(path):
        try:
            _read(path)
        except (OSError, ValueError) as error:
            raise TakebackError(f"{path} cannot be read: {error}.", "Correct it, then try again.") from None
    raw = Path(path).read_bytes() if os.path.exists(path) else b""
    encoding = json.detect_encoding(raw)
    text = raw.decode(encoding)
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    new = {key: value for key, value in flags.items() if key not in document}
    document.update({key: value for key, value in flags.items() if key in document})
    edited = tomlkit.dumps(new) + document.as_string()  # lower, they would part a table and its comment
    return edited.replace("\n", "\r\n" if "\r\n" in text else "\n").encode(encoding)
