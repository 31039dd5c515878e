"""The `ui` command."""

from ...basics import progress
from ...basics.errors import TakebackError
from ...cli import terminal
from ...cli.options import Folder, place_of, project_for


def ui(folder: Folder = None) -> None:
    """Browse the turns and their diffs, and pick what to take back."""
    if not terminal.can_ask():
        raise TakebackError("The picker needs a terminal.", "`takeback log` lists the same turns.")
    from .app import Picker

    project = project_for(folder)
    picker = Picker(project, place_of(project, folder))
    progress.listeners.clear()
    picker.run()
    terminal.say(*picker.done)
    if picker.return_value:
        from ..resume import resume

        resume(picker.return_value, folder=folder)
