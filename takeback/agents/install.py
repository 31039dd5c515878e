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
from ..basics.record import Record, replace
from ..history.records import POST, PRE, PROMPT
from ..project.settings import takeback_home
from ..store.objects import short_hash
from ..system import files, host, process, shells
from .base import OUR_COMMAND, Agent, Json, command_of, is_ours, items, table
from .jsonedit import Document
from .registry import all_agents

_PROGRAM = re.compile(r"""(?:^|[&{] )'([^']+)' '?-I|^(?:\{ )?([^\s']+) -I|\["([^"\\]+)", "-I""")
_OUR_SKILL = "Installed by `takeback init`"
_OUR_FOLDERS = ("skills", "hooks", "plugins", ".agents")
_MAX_FILE = 5_000_000


class Options(Record):
    steps: bool = False
    guard: bool = False
    rescue: bool = False


class Edit(Record):
    path: str
    content: bytes | None  # None removes the file


class Setup(Record):
    """An agent's hook file, in the user's folder or a project's, as it is now."""

    agent: Agent
    project: str = ""
    path: str = ""
    text: str = ""
    bom: bytes = b""
    config: Json = {}
    commands: dict[str, str] = {}  # ours, by event
    receipt: Json = {}  # what init needs to remember about the file

    @property
    def options(self) -> Options:
        flags = re.findall(r"""['" ]--(\w+)""", " ".join(self.commands.values()))
        return Options(steps="steps" in flags, guard="guard" in flags, rescue="rescue" in flags)

    @property
    def receipt_path(self) -> str:
        return os.path.join(takeback_home(), "cache", f"receipt-{short_hash(self.path)}.json")

    def is_complete(self) -> bool:
        """Every event has its hook, and the Python that it starts is still there."""
        steps = self.options.steps
        needed = [event for event, kind in self.agent.events.items() if steps or kind not in (PRE, POST)]
        if not self.agent.template and not self.commands.keys() >= set(needed):
            return False
        programs = [_PROGRAM.search(command) for command in self.commands.values()]
        return all(os.path.exists(found[found.lastindex or 0]) for found in programs if found)

    def obstacle(self, root: str) -> str:
        """Why these hooks will not run in that project. With no `root`, why they will run in none."""
        return self.agent.switched_off(root) or self.agent.obstacle(self.path, self.config, self.receipt)

    def own_arguments(self, event: str) -> list[str]:
        """What an event's hook starts, if its text is one that `init` writes. No other is safe to run."""
        agent, command = self.agent, self.commands.get("plugin" if self.agent.template else event, "")
        arguments = hook_arguments(agent, self.options, PRE if agent.template else agent.events[event])
        # A project's file may have come with a clone, so there it has to name this very Python.
        found = _PROGRAM.search(command)
        arguments[0] = found[found.lastindex or 0] if found and not self.project else sys.executable
        if agent.template:
            return arguments if json.dumps(arguments).replace(', "--', " --") in command else []
        entry = agent.entry(event, arguments)
        return arguments if command == command_of(next(iter(items(entry.get("hooks"))), entry)) else []


def bundled(name: str) -> Path:
    package = Path(__file__).parent.parent
    return package / "bundled" / name if (package / "bundled").is_dir() else package.parent / name


def is_present(agent: Agent, project: str) -> bool:
    if project and os.path.exists(agent.hooks_path(project)):
        return True
    return os.path.isdir(os.path.expanduser(agent.home())) or shutil.which(agent.program) is not None


def _ours_in(entries: list[object]) -> list[tuple[list[str | int], Json]]:
    """Where our hooks lie in an event's list. A group that also holds the user's is not ours."""
    found: list[tuple[list[str | int], Json]] = []
    for number, entry in enumerate(map(table, entries)):
        handlers = list(map(table, entry["hooks"])) if isinstance(entry.get("hooks"), list) else []
        if is_ours(entry) or (len(handlers) == 1 and is_ours(handlers[0])):
            found.append(([number], entry))
        else:
            found += [([number, "hooks", place], one) for place, one in enumerate(handlers) if is_ours(one)]
    return found


def read_setup(agent: Agent, project: str = "") -> Setup:
    setup = Setup(agent, project, agent.hooks_path(project))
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
    agent, raw = setup.agent, Path(setup.path).read_bytes()
    text = raw.decode("utf-8-sig")
    setup = replace(setup, text=text, bom=codecs.BOM_UTF8 if raw.startswith(codecs.BOM_UTF8) else b"")
    if agent.template:
        line = next((line for line in text.splitlines() if re.search(OUR_COMMAND, line)), "")
        return replace(setup, commands={"plugin": line.replace(', "--', " --")} if line else {})
    config = Document(text, agent.allows_comments).value() if text.strip() else {}
    hooks = config.get("hooks", {}) if isinstance(config, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(one, []), list) for one in agent.events):
        raise ValueError('it should be an object whose "hooks" maps each event to a list')
    ours = {event: entry for event in agent.events for _, entry in _ours_in(hooks.get(event, []))}
    commands = {event: command_of(next(iter(items(one.get("hooks"))), one)) for event, one in ours.items()}
    return replace(setup, config=config, commands=commands)


def hook_arguments(agent: Agent, options: Options, kind: str) -> list[str]:
    arguments = [*process.python_arguments("takeback.__main__"), "hook", agent.name]
    if options.steps and (kind in (PRE, POST) or (kind == PROMPT and agent.flags_on_prompt)):
        arguments.append("--steps")
    if options.guard and kind in (PRE, POST):
        arguments.append("--guard")
    if options.rescue and kind in (PRE, POST):
        arguments.append("--rescue")
    return arguments


def plan_hooks(setup: Setup, options: Options | None) -> list[Edit]:
    """The edits that give the file these hooks, or with None, none of ours."""
    agent, receipt = setup.agent, dict(setup.receipt)
    if options is None and not setup.commands:
        return []
    if agent.template:
        if setup.text and not setup.commands:
            hint = "Move it away, then run `takeback init` again."
            raise TakebackError(f"{setup.path} is somebody else's file.", hint)
        template = (bundled("hooks") / agent.template).read_text(encoding="utf-8")
        command = json.dumps(hook_arguments(agent, options or Options(), PRE))
        text = options and re.sub(r"(?m)^(const COMMAND = ).*", lambda found: found[1] + command, template)
        own = [] if text == setup.text else [Edit(setup.path, text.encode() if text else None)]
        others = [Edit(*one) for one in agent.other_edits(setup.path, wanted=bool(options))]
        return [*own, *others] if options else [*others, *own]  # nothing names a missing file
    if not setup.commands:  # note what is there without us, so that --remove leaves just that
        events = list(setup.config.get("hooks", {}))
        receipt = {"file": os.path.lexists(setup.path), "keys": list(setup.config), "events": events}
    document = Document(setup.text if setup.text.strip() else "{}\n", agent.allows_comments)
    needed: Json = agent.top_level | {"hooks": {}} if options else {}
    for key, value in needed.items():
        if key not in setup.config:
            document.append([], value, key)
    for event, kind in agent.events.items():
        wanted = options and (options.steps or kind not in (PRE, POST))
        entry = agent.entry(event, hook_arguments(agent, options, kind)) if options and wanted else None
        if _set_entry(document, event, entry, keep_list=event in receipt.get("events", ())):
            agent.before_change(setup.path, event, receipt)
    if options is None:
        return [*_without_our_keys(setup, document, receipt), Edit(setup.receipt_path, None)]
    if document.text == setup.text:
        return []
    content = setup.bom + document.text.encode()
    return [Edit(setup.receipt_path, json.dumps(receipt).encode()), Edit(setup.path, content)]


def _set_entry(document: Document, event: str, entry: Json | None, keep_list: bool) -> bool:
    """Ours is appended, or changed where it stands: Codex ties approval to positions. True if it is new."""
    before = document.value()["hooks"].get(event)
    ours = _ours_in(before or [])
    for place, _ in reversed(ours[1:] if entry else ours):
        document.remove(["hooks", event, *place])
    if entry is None:
        emptied = ours and not document.value()["hooks"][event]
        if emptied and not keep_list and not document.has_comments(["hooks", event]):
            document.remove(["hooks", event])
        return False
    if before is None:
        document.append(["hooks"], [entry], event)
    elif not ours:
        document.append(["hooks", event], entry)
    else:
        place, found = ours[0]
        entry = entry if len(place) == 1 else entry.get("hooks", [entry])[0]
        if found == entry:
            return False
        document.replace(["hooks", event, *place], entry)
    return True


def _without_our_keys(setup: Setup, document: Document, receipt: Json) -> list[Edit]:
    theirs = receipt.get("keys", ())
    if not document.value()["hooks"] and "hooks" not in theirs and not document.has_comments(["hooks"]):
        for key in ["hooks", *setup.agent.top_level]:
            if key not in theirs and key in document.value():
                document.remove([key])
    was_there = receipt.get("file", "takeback" not in os.path.basename(setup.path))
    gone = not was_there and not document.value() and not document.has_comments([])
    return [Edit(setup.path, None if gone else setup.bom + document.text.encode())]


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
