"""Before config.toml held the answer, declining rescue copies left call hooks without `--rescue`."""

from contextlib import suppress

from ..project import Project, make_home
from ..project.settings import earlier_no
from ..system import files
from . import registry


def said_no(root: str) -> bool:
    installed = b"".join([files.read_optional(path) for path in registry.hook_files(root)])
    return b"takeback" in installed and b"--steps" in installed and b"--rescue" not in installed


def note_an_earlier_no(project: Project) -> bool:
    """True if this has changed the settings, so that they have to be read again."""
    if project.settings.rescue is not None or not said_no(project.root):
        return False
    with suppress(OSError):
        make_home()
        files.write_durably(earlier_no(), b"")
    return True
