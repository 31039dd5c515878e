"""The few removals that nothing on this machine could take back. These are asked about with no guard."""

import os
import re
from collections.abc import Iterator, Sequence

from ..project.settings import takeback_home
from ..shell.effects import CLEAN, MOVE, Effects, Touch
from ..shell.script import Run, Script
from ..system import files, spelling

_FORMATTERS = ("mkfs", "wipefs", "blkdiscard", "format", "dd", "shred")
_A_DRIVE = r"(of=)?/dev/r?(sd|hd|vd|xvd|nvme|mmcblk|disk|mapper/|md)\S*|[A-Za-z]:[\\/]?"
_SPARING = ("--no-act", "--help", "--version", "/?")


def what_it_wipes(script: Script, effects: Effects, root: str) -> str:
    """In words, or "". The mentions also cover a script that the command starts."""
    if any(map(_formats_a_drive, script.runs)):
        return "a whole drive"
    removed = {one.full for one in effects.mentions if one.how in ("removes", "erases")}
    removed |= {one.full for run in script.runs for one in run.touches if _takes_all_below(one)}
    home, store = spelling.home(), takeback_home()
    gone = [*removed, *(_emptied(removed) if script.has_globs else ())]
    if any(_is_a_drive(full, root) and full != home for full in gone):
        return "a whole drive"
    if any(files.contains(full, home) for full in gone):
        return "your home folder"
    if any(files.contains(full, store) or files.contains(store, full) for full in removed):
        return "takeback's own checkpoints"
    return ""


def _is_a_drive(full: str, root: str) -> bool:
    """In a container, the project or its `node_modules` is often mounted too."""
    is_ours = bool(root) and files.contains(root, full)
    return os.path.ismount(full) and not is_ours and full not in files.temp_folders()


def _takes_all_below(touch: Touch) -> bool:
    if touch.verb == CLEAN and not os.path.lexists(os.path.join(touch.full, ".git")):
        return False
    return touch.is_known and touch.removes and touch.verb != MOVE and not touch.is_narrowed


def _emptied(removed: set[str]) -> Iterator[str]:
    """The folders of which a `*` has named all that it matches."""
    for folder in {os.path.dirname(full) for full in removed}:
        shown = [os.path.join(folder, name) for name in files.listing(folder) if name[0] != "."]
        if os.path.join(folder, "*") in removed or (shown and removed.issuperset(shown)):
            yield folder


def _formats_a_drive(run: Run) -> bool:
    line = run.line
    if run.kind == "redirection":
        return any(one.given.startswith("/") and re.fullmatch(_A_DRIVE, one.given) for one in run.touches)
    if run.kind != "program" or line.has("n" if line.name == "wipefs" else "", *_SPARING):
        return False
    if line.name == "mkfs" and re.match(r"(?i)\s*(format-volume|clear-disk)", run.simple.text):
        return "-whatif" not in run.simple.text.lower()
    if line.name == "diskutil":
        return "".join(line.operands[:1]).lower().startswith(("erase", "zero", "reformat"))
    targets: Sequence[str] = [one for one in line.operands if line.name != "dd" or one.startswith("of=")]
    is_a_formatter = line.name in _FORMATTERS or (line.name == "sgdisk" and line.has("Zzo", "--zap-all"))
    return is_a_formatter and any(re.fullmatch(_A_DRIVE, one) for one in targets)
