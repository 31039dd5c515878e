"""Ctrl+Z for AI coding agents. The names in `__all__` are the public API; all else is private."""

__version__ = "0.2.0"
__all__ = [
    "BlameLine",
    "DecisionNeeded",
    "DeletedFile",
    "LogEntry",
    "Project",
    "Restored",
    "TakebackError",
    "Verdict",
]

TYPE_CHECKING = False  # importing typing would cost every hook several milliseconds
if TYPE_CHECKING:
    from .api import (
        BlameLine,
        DecisionNeeded,
        DeletedFile,
        LogEntry,
        Project,
        Restored,
        TakebackError,
        Verdict,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'takeback' has no attribute {name!r}")
        from . import api

        return getattr(api, name)
