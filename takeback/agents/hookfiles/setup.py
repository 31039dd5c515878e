"""What all kinds of hook file have in common."""

import os
import re
import sys
from pathlib import Path

from ...basics.record import Record
from ...model.records import POST, PRE, PROMPT
from ...project.settings import takeback_home
from ...store.objects import short_hash
from ...system import process, shells
from ..base import Agent, Json, command_of, filled, is_ours, items, table

_PROGRAM = re.compile(r"""(?:^|[&{] )'([^']+)' '?-I|^(?:\{ )?([^\s']+) -I|\["([^"\\]+)", "-I""")


class Options(Record):
    steps: bool = False
    guard: bool = False
    rescue: bool = False
    reads: bool = False  # hooks around tools that only read, too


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
        reads = "steps" in flags and not (self.agent.readers and self._has_matcher())
        return Options("steps" in flags, "guard" in flags, "rescue" in flags, reads)

    def _has_matcher(self) -> bool:
        before_a_call = next(event for event, kind in self.agent.events.items() if kind == PRE)
        groups = items(table(self.config.get("hooks")).get(before_a_call))
        return any(one.get("matcher") and any(map(is_ours, items(one.get("hooks")))) for one in groups)

    @property
    def receipt_path(self) -> str:
        return os.path.join(takeback_home(), "cache", f"receipt-{short_hash(self.path)}.json")

    def parsed(self) -> "Setup":
        """With `config` and `commands` read from `text`. Raises ValueError."""
        raise NotImplementedError

    def edits(self, options: Options | None) -> list[Edit]:
        """What gives the file these hooks, or with None, none of ours."""
        raise NotImplementedError

    def entries(self, options: Options | None) -> dict[str, Json]:
        """By event, the hooks that these options call for."""
        agent, found = self.agent, {}
        for event, kind in agent.events.items():
            is_a_call = kind in (PRE, POST)
            if options and (options.steps or not is_a_call):
                matcher = agent.matcher() if is_a_call and not options.reads else ""
                entry = agent.entry(event, hook_arguments(agent, options, kind))
                found[event] = filled(matcher=matcher) | entry
        return found

    def is_complete(self) -> bool:
        """Every event has its hook, and the Python that it starts is still there."""
        programs = filter(None, map(_program_in, self.commands.values()))
        return self.commands.keys() >= self.entries(self.options).keys() and all(
            map(os.path.exists, programs)
        )

    def obstacle(self, root: str) -> str:
        """Why these hooks will not run in that project. With no `root`, why they will run in none."""
        return self.agent.switched_off(root) or self.agent.obstacle(self.path, self.config, self.receipt)

    def arguments_for(self, event: str, kind: str) -> list[str]:
        # A project's file may have come with a clone, so there it has to name this very Python.
        program = "" if self.project else _program_in(self.commands.get(event, ""))
        return [program or sys.executable, *hook_arguments(self.agent, self.options, kind)[1:]]

    def own_arguments(self, event: str) -> list[str]:
        """What an event's hook starts, if its text is one that `init` writes. No other is safe to run."""
        arguments = self.arguments_for(event, self.agent.events[event])
        return arguments if self.commands.get(event) == command_in(self.agent.entry(event, arguments)) else []

    def in_shell(self, event: str, payload: str) -> list[str]:
        """How the agent starts that hook. Empty if it takes no shell, or that cannot be found."""
        shell = self.agent.shell()
        return shells.to_run(self.agent.as_run(self.commands[event], payload), shell) if shell else []


def command_in(entry: Json) -> str:
    """An entry is one hook, or a group of them."""
    return command_of(next(iter(items(entry.get("hooks"))), entry))


def _program_in(command: str) -> str:
    found = _PROGRAM.search(command)
    return found[found.lastindex or 0] if found else ""


def hook_arguments(agent: Agent, options: Options, kind: str) -> list[str]:
    arguments = [*process.python_arguments("takeback.__main__"), "hook", agent.name]
    if options.steps and (kind in (PRE, POST) or (kind == PROMPT and agent.flags_on_prompt)):
        arguments.append("--steps")
    if options.guard and kind in (PRE, POST):
        arguments.append("--guard")
    if options.rescue and kind in (PRE, POST):
        arguments.append("--rescue")
    return arguments


def bundled(name: str) -> Path:
    package = Path(__file__).parents[2]
    return package / "bundled" / name if (package / "bundled").is_dir() else package.parent / name
