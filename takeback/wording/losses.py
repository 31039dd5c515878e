"""Losses in words and in JSON, the same for undo, its preview, `log` and the picker."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from ..basics import words
from ..model.entries import parents
from ..model.losses import Loss

_MANY = 10  # files in one folder, which then get one line
_MOST_LINES = 20


def by_folder(paths: Sequence[str], many: int = _MANY) -> dict[str, list[str]]:
    """Each path under its own name, or under that of the innermost folder which holds many of them."""
    inside = Counter(folder for path in paths for folder in parents(path))
    found: dict[str, list[str]] = {}
    for path in paths:
        crowded = [folder for folder in parents(path) if inside[folder] >= many]
        fullest = max(crowded, key=inside.__getitem__, default="")
        found.setdefault(f"{fullest}/" if fullest else path, []).append(path)
    return found


def lines(lost: Sequence[Loss], paint: Callable[[str, str], str]) -> Iterator[str]:
    found = []
    for why in dict.fromkeys(loss.why for loss in lost):
        for name, paths in by_folder([loss.path for loss in lost if loss.why == why]).items():
            how_many = "" if paths == [name] else f"{words.count(len(paths), 'file')}, "
            found.append(
                f"{words.plain(words.tilde(name))}  {paint(f'({how_many}no copy: {words.WHY[why]})', 'dim')}"
            )
    yield from (f"{paint('✗ lost', 'red')}      {text}" for text in found[:_MOST_LINES])
    if more := found[_MOST_LINES:]:
        yield f"{paint('✗ lost', 'red')}      {len(more):,} more, which --json lists"


def mark(lost: Sequence[Loss]) -> str:
    names = list(by_folder([loss.path for loss in lost]))
    return f"✗ lost {words.listed(list(map(words.tilde, names)), 2)}" if names else ""


def as_json(lost: Sequence[Loss]) -> list[dict[str, str]]:
    return [{"path": loss.path, "why": words.WHY[loss.why]} for loss in lost]
