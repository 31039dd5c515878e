"""Spells the commands that messages suggest, so that they work when pasted where the message is read."""

import os
import re
from collections.abc import Sequence

from ..basics.record import Record
from ..basics.words import quoted
from ..model.records import Request
from .commands import COMMANDS

_IN_A_PROJECT = "undo|redo|to|recover|blame|resume|log|diff|show|fork|status|save|watch|forget|audit|--force"


class Place(Record):
    root: str = ""
    cwd: str = ""  # what the reader's paths are relative to, if it is not the root
    folder: str = ""  # what they gave to -C
    selector: tuple[str, ...] = ()  # the words of their command that chose the turn
    deciding: tuple[str, ...] = ()  # its flags that a way past a question has to keep

    def command(self, *words: str, paths: Sequence[str] = ()) -> str:
        start = ["takeback", "-C", quoted(self.folder)] if self.folder else ["takeback"]
        typed = [self._typed(path, is_first=not words and not number) for number, path in enumerate(paths)]
        return " ".join([*start, *words, *typed])

    def only(self, paths: Sequence[str]) -> str:
        """The reader's own command, for these paths alone."""
        return self.command(*self.selector, paths=paths)

    def limits(self, request: Request) -> list[str]:
        """The flags that say how much of the turn is meant."""
        flags = ["--everything"] if request.everything else []
        for path in request.excepted:
            flags += ["--except", self._typed(path, False)]
        return [*flags, "--skip-clashes"] if request.skip_clashes else flags

    def _typed(self, path: str, is_first: bool) -> str:
        if self.cwd not in ("", self.root):
            path = os.path.relpath(os.path.join(self.root, path), self.cwd).replace(os.sep, "/")
        could_be_a_command = is_first and path in (*COMMANDS, "help", "hook")
        return quoted(f"./{path}" if could_be_a_command else path or ".")

    def adapt(self, advice: str) -> str:
        """Advice that was written for the working folder, with its `takeback ...` sent to the right one."""
        return re.sub(rf"`takeback(?=`| ({_IN_A_PROJECT})\b)", lambda _: f"`{self.command()}", advice)


AT_THE_ROOT = Place()
