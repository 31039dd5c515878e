"""Plans and makes the edits that put our hooks and skills into an agent's own files, and take them out."""

import codecs
import json
import os
import re
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path

from ..basics.errors import TakebackError, cause_of
from ..basics.record import replace
from ..system import files, host, shells
from .base import Agent, table
from .hookfiles.in_json import JsonHooks
from .hookfiles.in_toml import TomlHooks
from .hookfiles.plugin import Plugin
from .hookfiles.setup import Edit as Edit
from .hookfiles.setup import Options as Options
from .hookfiles.setup import Setup as Setup
from .hookfiles.setup import bundled
from .hookfiles.setup import hook_arguments as hook_arguments
from .registry import all_agents

_KINDS = {".json": JsonHooks, ".toml": TomlHooks, ".js": Plugin, ".mjs": Plugin}
_OUR_SKILL = "Installed by `takeback init`"
_OUR_FOLDERS = ("skills", "hooks", "plugins", "extensions", ".agents")
_MAX_FILE = 5_000_000


def is_present(agent: Agent, project: str) -> bool:
    if project and os.path.exists(agent.hooks_path(project)):
        return True
    return os.path.isdir(os.path.expanduser(agent.home())) or shutil.which(agent.program) is not None


def read_setup(agent: Agent, project: str = "") -> Setup:
    setup = _KINDS[Path(agent.hook_file).suffix](agent, project, agent.hooks_path(project))
    with suppress(ValueError):
        setup = replace(setup, receipt=table(json.loads(files.read_optional(setup.receipt_path))))
    try:
        return _with_file(setup) if os.path.exists(setup.path) else setup
    except (OSError, ValueError, RecursionError) as error:
        cause = "it is not UTF-8 text" if isinstance(error, UnicodeError) else cause_of(error)
        hint = "Nothing in it was changed. Run `takeback init` once it is corrected."
        raise TakebackError(f"{setup.path} cannot be read: {cause}.", hint) from None


def _with_file(setup: Setup) -> Setup:
    if not os.path.isfile(setup.path) or os.path.getsize(setup.path) > _MAX_FILE:
        raise ValueError("it is not a text file of at most 5 MB")
    raw = Path(setup.path).read_bytes()
    bom = codecs.BOM_UTF8 if raw.startswith(codecs.BOM_UTF8) else b""
    return replace(setup, text=raw.decode("utf-8-sig"), bom=bom).parsed()


def plan_hooks(setup: Setup, options: Options | None) -> list[Edit]:
    """The edits that give the file these hooks, or with None, none of ours."""
    if options and not setup.path:
        hint = f"Run `takeback init {setup.agent.name}`, which covers all projects."
        raise TakebackError(f"{setup.agent.title} has no hooks for one project.", hint)
    return setup.edits(options) if options or setup.commands else []


def command_for_agents(agent: Agent) -> str:
    """How an agent starts takeback, whatever is on its PATH. A path without quotes suits every shell."""
    script = shutil.which("takeback", path=os.path.dirname(sys.executable))
    arguments = [script] if script else [sys.executable, "-I", "-m", "takeback"]
    for_bash = shells.line(arguments, "bash")
    needs_another = agent.shell() == shells.POWERSHELL and for_bash.startswith("'")
    return f"& {shells.line(arguments, shells.POWERSHELL)}" if needs_another else for_bash


def skills_folder(agent: Agent, project: str) -> Path:
    if agent.skills == "codex-skills":  # one copy, which Codex and all the others read
        return Path(project or os.path.expanduser("~"), ".agents", "skills")
    return Path(agent.hooks_path(project)).parent / "skills"


def plan_skills(agent: Agent, project: str, wanted: bool) -> list[Edit]:
    """A skill without our mark is the user's own, and is left alone."""
    folder, edits = skills_folder(agent, project), []
    there = folder.glob("takeback*/SKILL.md")
    ours = {path for path in there if _OUR_SKILL.encode() in files.read_optional(str(path))}
    command = command_for_agents(agent)
    for source in sorted(bundled(agent.skills).glob("*/SKILL.md")) if wanted else ():
        target = folder / source.parent.name / "SKILL.md"
        text = re.sub(r"(?<=[`(])takeback(?= \w)", lambda _: command, source.read_text(encoding="utf-8"))
        content = f"{text}\n<!-- {_OUR_SKILL}, which overwrites this file. -->\n".encode()
        if (target in ours or not target.exists()) and files.read_optional(str(target)) != content:
            edits.append(Edit(str(target), content))
            if project:  # it names a path on this machine
                edits.append(Edit(str(target.with_name(".gitignore")), b"*\n"))
        ours.discard(target)
    unwanted = [file for path in sorted(ours) for file in (path.with_name(".gitignore"), path)]
    return edits + [Edit(str(file), None) for file in unwanted if file.exists()]


def shares_skills_with(agent: Agent, project: str, leaving: list[Agent]) -> bool:
    for other in all_agents():
        with suppress(TakebackError):
            if other not in leaving and other.skills == agent.skills and read_setup(other, project).commands:
                return True
    return False


def apply(edit: Edit) -> None:
    path = os.path.realpath(edit.path)  # dotfile managers keep these files as links
    if edit.content is None:
        host.remove(path)
        folder = Path(path).parent
        with suppress(OSError):
            while folder.name in _OUR_FOLDERS or folder.name.startswith("takeback"):
                folder.rmdir()
                folder = folder.parent
        return
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise TakebackError(f"{path} is read-only.", "Make it writable, then run `takeback init` again.")
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    with files.NewFile(os.path.dirname(path)) as new:
        new.write(edit.content)
        if os.path.exists(path):
            files.set_mode(new.path, stat.S_IMODE(os.stat(path).st_mode))
            host.adopt_owner(new.path, path)
        new.publish(path)
