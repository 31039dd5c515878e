"""Small pieces of wording that every message shares."""

import os
import shlex
import time
import unicodedata
from collections.abc import Sequence

from . import DAY, HOUR

WHY = {
    "ignored": "ignored",
    "declined": "left out of rescue copies by your settings",
    "uncopied": "past the room or the time for rescue copies",
    "expired": "past the 7 days for which rescue copies are kept",
    "too much": "too much to copy before a call",
    "key": "a private key",
    "off": "in a folder that is `off` in the settings",
    "mounted": "on a disk that is mounted here",
    **dict.fromkeys(("mentioned", "protected", "outside"), "out of the checkpoints' sight"),
    **dict.fromkeys(("large", "no room", "output", "withheld"), "ignored"),
    "dependency": "installed dependencies",
    "clutter": "a cache",
    "setting": "matched by `skip` in the settings",
    "forgotten": "forgotten on request",
    "git": "git's own data",
    "worktree": "a linked worktree, and its own project",
    "store": "takeback's store",
    "too large": "over max_file_size",
    "thinned": "too old a version to fit in max_store_size",
    "too deep": "nested over 200 folders deep",
    "unreadable": "unreadable",
    "special": "a socket, pipe or device",
    "cloud": "only in the cloud, so that reading it would download it",
    "reserved": "named in a way that git cannot store",
}
_BIDI = {*range(0x202A, 0x202F), *range(0x2066, 0x206A)}


def plain(text: str) -> str:
    """Text that cannot move the cursor, recolour the terminal or reorder a line."""
    if text.isprintable():
        return text
    return "".join(_escaped(char) for char in text)


def _escaped(char: str) -> str:
    if 0xDC80 <= ord(char) <= 0xDCFF:  # a byte of a name that is not UTF-8
        return f"\\x{ord(char) - 0xDC00:02x}"
    harmful = unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") or ord(char) in _BIDI
    return char.encode("unicode_escape").decode() if harmful else char


def width(text: str) -> int:
    if text.isascii():  # a usual hook loads no rich
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def padded(text: str, columns: int) -> str:
    """As `str.ljust`, but some characters are two columns wide."""
    return text + " " * (columns - width(text))


def short(text: str, columns: int = 60) -> str:
    text = plain(" ".join(text.split()))
    if width(text) <= columns:
        return text
    text = text[:columns]
    while width(text) >= columns:
        text = text[:-1]
    return text + "…"


def quoted(path: str) -> str:
    """As one word of a command that can be printed, and pasted into a shell."""
    path = f"./{path}" if path.startswith("-") else path
    if plain(path) == path:
        return shlex.quote(path)
    raw = path.encode("utf-8", "surrogateescape")
    spelt = [chr(byte) if 32 <= byte < 127 and byte not in b"'\\" else f"\\{byte:03o}" for byte in raw]
    return f"$'{''.join(spelt)}'"


def tilde(path: str) -> str:
    home = os.path.expanduser("~")
    is_at_home = (
        len(home) > 1 and path.startswith(home) and path[len(home) : len(home) + 1] in ("", "/", os.sep)
    )
    return "~" + path[len(home) :] if is_at_home else path


def listed(paths: Sequence[str], most: int = 8) -> str:
    names = [plain(path or ".") for path in paths[:most]]
    if len(paths) > most:
        names.append(f"{len(paths) - most:,} more")
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def it(things: Sequence[object]) -> str:
    return "it" if len(things) == 1 else "them"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def age(moment: float) -> str:
    seconds = time.time() - moment
    for length, unit in ((DAY, "day"), (HOUR, "hour"), (60, "minute")):
        if seconds >= length:
            return f"{count(int(seconds // length), unit)} ago"
    return "just now"


def size(number: float) -> str:
    for length, unit in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if number >= length:
            return f"{number / length:.1f} {unit}"
    return f"{number:.0f} bytes"
