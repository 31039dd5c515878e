"""What `run` and `bisect` share in starting the user's command."""

import os
import shutil
import signal
from collections.abc import Callable

ENDING_SIGNALS = ("SIGINT", "SIGQUIT", "SIGBREAK", "SIGTERM", "SIGHUP")


def find_program(name: str, folder: str) -> str | None:
    """As a shell in that folder would."""
    return shutil.which(os.path.join(folder, name) if os.path.dirname(name) else name)


def catch_signals(names: tuple[str, ...], handler: Callable[[int, object], None]) -> None:
    """Those that this system has. One that is ignored, as under `nohup`, stays so."""
    for name in names:
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), handler)
