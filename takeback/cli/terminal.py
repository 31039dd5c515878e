"""Writing to the terminal: colour, paging, progress and questions."""

import io
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from ..basics import words
from ..basics.errors import TakebackError, cause_of
from ..system import host

YES = ("y", "yes")
_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_started = time.monotonic()
_last_progress = 0.0
_own_process = os.getpid()
lost_output: list[OSError] = []


def set_up() -> None:
    # For a closed stream, which a file that we open later would otherwise become.
    sys.stdout = sys.stdout or io.TextIOWrapper(io.FileIO(os.devnull, "w"))
    sys.stderr = sys.stderr or io.TextIOWrapper(io.FileIO(os.devnull, "w"))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a pipe its old code page, in which most names would become question marks.
            is_old_default = host.WINDOWS and not os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(errors="replace", encoding="utf-8" if is_old_default else None)


def is_fancy(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def paint(text: str, colour: str, stream: TextIO | None = None) -> str:
    if not text or not colour or os.environ.get("NO_COLOR") or not is_fancy(stream or sys.stdout):
        return text
    return ansi(text, colour)


def ansi(text: str, colour: str) -> str:
    return f"\x1b[{_CODES[colour]}m{text}\x1b[0m"


def say(*lines: str, stream: TextIO | None = None) -> None:
    """The caller has escaped whatever came from the user."""
    clear_progress()
    try:
        for line in lines:
            print(line, file=stream or sys.stdout, flush=True)
    except OSError as error:  # it must not stop a change halfway, or decide its exit code
        lost_output.append(error)


@contextmanager
def after_changes(changed: bool = True) -> Iterator[None]:
    """Exit codes 1 to 3 promise that nothing changed, so an error in here exits with 4."""
    try:
        yield
    except (TakebackError, OSError) as error:
        if not changed:
            raise
        complain(cause_of(error), "The changes above were made.")
        raise SystemExit(4) from None


def _lines(text: str) -> list[str]:
    return [words.plain(line) for line in text.split("\n") if line]


def complain(message: str, hint: str = "") -> None:
    first, *more = _lines(message) or [""]
    rest = [f"  {line}" for line in more + _lines(hint)]
    say(f"{paint('takeback:', 'red', sys.stderr)} {first}", *rest, stream=sys.stderr)


def note(text: str, stream: TextIO | None = None) -> None:
    say(f"  {paint('!', 'yellow', stream)} {words.plain(text)}", stream=stream)


def warn(text: str) -> None:
    note(text, sys.stderr)


def emit(value: object) -> None:
    buffer = io.StringIO()  # `dumps` would first list millions of small pieces
    json.dump(value, buffer, indent=2)
    say(buffer.getvalue())


def page(lines: Iterable[str]) -> None:
    buffer = io.StringIO()  # a list of millions of lines would take several times their size
    buffer.writelines(f"{line}\n" for line in lines)
    text = buffer.getvalue()
    clear_progress()
    if is_fancy(sys.stdout) and can_ask() and text.count("\n") >= os.get_terminal_size().lines > 0:
        import shutil
        import signal
        import subprocess

        if pager := os.environ.get("PAGER", "less" if shutil.which("less") else ""):
            signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the pager
            environment = {"LESS": "FRX", **os.environ}
            done = subprocess.run(pager, shell=True, input=text.encode(errors="replace"), env=environment)
            if done.returncode != 127:
                return
    sys.stdout.write(text)


def can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()


def answer_to(question: str) -> str:
    """In lower case. The end of the input is a `q`."""
    clear_progress()
    with suppress(EOFError):
        return input(f"{question} ").strip().lower()
    return "q"


def confirm(question: str) -> bool:
    return answer_to(f"{question} [y/N]") in YES


def read_answer(question: str, stream: TextIO) -> str | None:
    """From a pipe as well as a terminal. None at the end of the input."""
    print(question, end="", file=stream, flush=True)
    line = sys.stdin.buffer.readline(1000).decode(errors="replace") if sys.stdin else ""
    if not (line and sys.stdin.isatty()):
        say(words.short(line, 10), stream=stream)
    return line.strip() if line else None


def show_progress(doing: str, done: int, total: int) -> None:
    global _last_progress
    now = time.monotonic()
    is_due = now - _started > 1 and now - _last_progress > 0.1
    if is_due and os.getpid() == _own_process and is_fancy(sys.stderr):
        _last_progress = now
        sys.stderr.write(f"\r\x1b[K{doing}… {f'{100 * done // total}%' if total else f'{done:,}'}")
        sys.stderr.flush()


def clear_progress() -> None:
    global _last_progress
    if _last_progress:
        _last_progress = 0
        sys.stderr.write("\r\x1b[K")
        sys.stderr.flush()


def sandbox_hint() -> str:
    """Codex leaves no sure sign of its sandbox, so this is asked only after a write has failed."""
    if "CODEX_SESSION_ID" in os.environ:
        agent, how = "Codex", '`sandbox_permissions: "require_escalated"` and a justification'
    elif "DSH_SESSION_ID" in os.environ:
        agent, how = "DeepSeek Harness", '`sandbox_permissions: "danger-full-access"` and a justification'
    elif "SANDBOX_RUNTIME" in os.environ or "CLAUDE_CODE_SESSION_ID" in os.environ:
        agent, how = "Claude Code", "`dangerouslyDisableSandbox: true`"
    else:
        ask = "In an agent's sandbox, ask for permission to run this one command outside it"
        return f"{ask}, or run it in your own terminal. Otherwise check that the store's folder is writable."
    again = f"Run the same command again with {how}, so that the user is asked for permission."
    return f"{agent}'s sandbox keeps the store read-only. {again} Or ask the user to run it in a terminal."
