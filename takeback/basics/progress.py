"""Long work reports here. The CLI decides whether anybody sees it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

listeners: list[Callable[[str, int, int], None]] = []


def report(doing: str, done: int, total: int = 0) -> None:
    for listener in listeners:
        listener(doing, done, total)
