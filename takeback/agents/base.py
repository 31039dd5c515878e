"""What we know about an agent. The defaults are Claude Code's contract, which most others copy.

An adapter is a subclass in `clients/`. The names of its tools go in `shell/tools.py`.
"""

from __future__ import annotations

import os
import time

from ..basics import fastjson
from ..basics.record import Record, replace
from ..model.events import CallEnd, CallStart, Event, Prompt, Sender, Stop
from ..model.records import END, POST, PRE, PROMPT
from ..system import host, shells, spelling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..model.records import Kind

    Json = dict[str, Any]  # somebody else's, whose shape we cannot count on
    Events = dict[str, Kind]
else:
    Json = dict

OUR_COMMAND = r"""takeback(\.exe|\.__main__ import main; main\(\))?['"]?,? ['"]?hook\b"""
_SUBAGENTS = ("subagent", "agent", "workflow")
_MARGIN = 1.0  # seconds by which a call may have begun earlier than its duration implies


class Reply(Record):
    context: str = ""  # for the model
    warning: str = ""  # for the user
    answer: str = ""  # "ask" or "deny"; never "allow", which would skip the user's own approval
    reason: str = ""


class Agent:
    name = ""
    title = ""
    program = ""
    folder = ""  # its settings folder, below the home folder
    folder_variable = ""
    hook_file = "settings.json"
    project_file = ""  # empty if it has none
    skills = "codex-skills"  # the bundled folder; these go to ~/.agents/skills
    session_variable = ""  # what holds its session id in the commands that it runs
    process_variable = ""  # and what holds its process id, there and in its hooks
    events: Events = {"UserPromptSubmit": PROMPT, "Stop": END, "PreToolUse": PRE, "PostToolUse": POST}
    reply_mark = '"type": ?"assistant"'  # the model's lines in a transcript match this
    scratch: tuple[str, ...] = ()  # in its settings folder: its plans and memory, which are not rescued
    shares_folder = False  # other programs make its settings folder too
    allows_comments = False
    can_ask = True  # in every mode, "ask" makes it ask or refuse
    hears_late = False  # only its prompt hook can speak, to the model or to the user
    tool_shell_on_windows = "bash"  # what its shell tool runs there, unless it is named for PowerShell
    flags_on_prompt = True  # tell the prompt hook that steps are on
    nothing = "{}"  # how to say nothing
    top_level: Json = {}  # what its hook file needs beside "hooks"
    readers: tuple[str, ...] = ()  # tools that `matcher` spares a hook
    has_lookahead = False  # in matchers. Codex has none, nor has Grok Build, which reads Claude Code's.
    template = ""  # the plugin in hooks/, if its hook file is one

    def home(self) -> str:
        return os.environ.get(self.folder_variable) or os.path.join(os.path.expanduser("~"), self.folder)

    def hooks_path(self, project: str = "") -> str:
        if project and not self.project_file:
            return ""
        folder, name = (project, self.project_file) if project else (self.home(), self.hook_file)
        path = os.path.join(folder, name)
        return os.path.abspath(os.path.expanduser(path))

    def own_folders(self) -> list[str]:
        home = spelling.real(self.home())
        return [os.path.join(home, name) for name in self.scratch]

    def session(self) -> str:
        """The one that runs this command."""
        return os.environ.get(self.session_variable, "")

    def client(self) -> str:
        process = os.environ.get(self.process_variable, "")
        return f"{self.name} {process}" if process.isdecimal() else ""

    def shell(self) -> str:
        """What it runs a hook's command with."""
        return shells.POWERSHELL if host.WINDOWS else "bash"

    def command(self, event: str, arguments: list[str]) -> str:
        return shells.never_failing(arguments, self.shell(), self.if_gone(event))

    def if_gone(self, event: str) -> str:
        """What the shell prints in the hook's place if takeback does not start. Once a turn is enough."""
        if self.events[event] != PROMPT:
            return ""
        return fastjson.dumps(
            self.render(self.sample_prompt(event, ""), Prompt(), Reply(warning=self.gone()))
        )

    def gone(self) -> str:
        mend = "Install it again and run takeback init"
        remove = f"or delete its hooks from {self.hook_file} in the settings folder of {self.title}"
        return f"takeback does not start, so this turn cannot be undone. {mend}, {remove}."

    def entry(self, event: str, arguments: list[str]) -> Json:
        """What is appended to the event's list in the hook file."""
        return {"hooks": [{"type": "command", "command": self.command(event, arguments), "timeout": 60}]}

    def matcher(self) -> str:
        """A regular expression for every tool but the `readers`, so that an unknown one gets its hooks."""
        if not self.readers:
            return ""
        return f"^(?!({'|'.join(self.readers)})$)" if self.has_lookahead else f"^{_none_of(self.readers)}"

    def as_run(self, command: str, payload: str) -> str:
        """The text that it hands to the shell for a hook's command."""
        return command

    def other_edits(self, plugin: str, wanted: bool) -> list[tuple[str, bytes | None]]:
        """Further files that have to change for its hook file to be used: each one's new content."""
        return []

    def obstacle(self, path: str, config: Json, receipt: Json) -> str:
        """Why the hooks in this file will not run, and what to do about it."""
        return ""

    def switched_off(self, root: str, as_plugin: bool = False) -> str:
        """The setting, in any of its files, that stops all hooks there."""
        return ""

    def switch_in_doubt(self, last_ran: float) -> str:
        """A setting that only some releases obey, unless a hook has run since it was written."""
        return ""

    def has_plugin(self, root: str) -> bool:
        """Whether takeback is installed as a plugin, which needs no hooks from `init`."""
        return False

    def transcripts(self, root: str, since: float) -> list[str]:
        """Of its sessions in that folder. Those not written since then may be left out."""
        return []

    def sample_prompt(self, event: str, folder: str) -> Json:
        return {"hook_event_name": event, "session_id": "test", "cwd": folder, "prompt": "a test"}

    def before_change(self, path: str, event: str, receipt: Json) -> None:
        """Called before an event's hook is added or rewritten."""

    def real_caller(self, payload: Json) -> str:
        """Some agents run the hooks of others. Grok Build runs those of several."""
        return "grok" if "hookEventName" in payload and "workspaceRoot" in payload else self.name

    def parse(self, payload: Json, named_event: str = "") -> Event | None:
        kind, by = self.kind_of(payload), self.sender(payload)
        if kind == PROMPT:
            return self.prompt(by, payload)
        if kind == END:
            return self.stop(by, payload)
        if kind == PRE:
            return self.call(by, payload)
        return self.result(self.call(by, payload), payload) if kind == POST else None

    def kind_of(self, payload: Json) -> Kind | None:
        """None for an event that is of no interest."""
        return self.events.get(text(payload, "hook_event_name"))

    def sender(self, payload: Json) -> Sender:
        return Sender(
            self.name,
            text(payload, "session_id"),
            subagent=text(payload, "agent_id"),
            turn_id=text(payload, "prompt_id", "turn_id"),
            transcript=text(payload, "transcript_path"),
            cwd=text(payload, "cwd"),
        )

    def prompt(self, by: Sender, payload: Json) -> Prompt:
        return as_prompt(by, text(payload, "prompt"))

    def stop(self, by: Sender, payload: Json) -> Stop:
        tasks = items(payload.get("background_tasks"))
        subagents = [one for one in tasks if one.get("type") in _SUBAGENTS]
        running = [text(one, "id") for one in subagents if one.get("status", "running") == "running"]
        return Stop(
            by,
            failed=reports_failure(payload),
            continues=payload.get("stop_hook_active") is True,
            background=any(one.get("type") == "shell" for one in tasks),
            running=tuple(running[:50]),
            lists_tasks=isinstance(payload.get("background_tasks"), list),
        )

    def call(self, by: Sender, payload: Json) -> CallStart:
        tool, call_id = text(payload, "tool_name"), text(payload, "tool_use_id")
        return CallStart(by, tool=tool, call_id=call_id, arguments=table(payload.get("tool_input")))

    def result(self, call: CallStart, payload: Json) -> CallEnd:
        task = text(table(payload.get("tool_response")), "backgroundTaskId")  # after a timeout or Ctrl+B too
        took = payload.get("duration_ms")
        began = (
            earliest_start(time.time(), took / 1000) if isinstance(took, int | float) and took >= 0 else 0.0
        )
        failed = reports_failure(payload)
        return replace(call.ended(), failed=failed, left_running=bool(task), task=task[:100], began=began)

    def render(self, payload: Json, event: Event, reply: Reply) -> Json:
        context = "" if event.kind == END else reply.context  # there it would make the model carry on
        specific = {"additionalContext": context, "permissionDecision": reply.answer}
        specific = filled(**specific, permissionDecisionReason=reply.reason)
        named = specific and {"hookEventName": text(payload, "hook_event_name", "hookEventName"), **specific}
        return filled(systemMessage=reply.warning, hookSpecificOutput=named)


def _none_of(names: tuple[str, ...]) -> str:
    """Any other name ends sooner, goes on, or differs in a letter."""
    firsts = sorted({name[0] for name in names if name})
    ways = [*([] if "" in names else ["$"]), f"[^{''.join(firsts)}]" if firsts else "."]
    for letter in firsts:
        ways.append(letter + _none_of(tuple([name[1:] for name in names if name[:1] == letter])))
    return f"({'|'.join(ways)})"


def naming_the_shell(entry: Json, shell: str) -> Json:
    """For agents that would pick another one, or might later."""
    return (
        {"hooks": [one | {"shell": shell} for one in entry["hooks"]]} if shell == shells.POWERSHELL else entry
    )


def command_of(handler: Json) -> str:
    return text(handler, "command", "powershell", "bash")


def is_ours(handler: Json) -> bool:
    import re

    return bool(re.search(OUR_COMMAND, command_of(handler)))


def text(payload: Json, *keys: str) -> str:
    return next((value for key in keys if isinstance(value := payload.get(key), str) and value), "")


def table(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def filled(**fields: object) -> Json:
    return {key: value for key, value in fields.items() if value}


def _between(prompt: str, tag: str) -> str:
    return prompt.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]


def reports_failure(payload: Json) -> bool:
    return text(payload, "hook_event_name").endswith("Failure")


def earliest_start(ended: float, seconds: float) -> float:
    return round(max(ended - seconds - _MARGIN, 0.0), 3)


def as_prompt(by: Sender, prompt: str) -> Prompt:
    """The label is the user's own words, without the context that a client puts in front."""
    prompt = prompt.strip()
    if prompt.startswith("<task-notification>"):
        label = _between(prompt, "summary") or "a background task finished"
        return Prompt(by, label=label, reports=_between(prompt, "task-id") or "unknown")
    if prompt.startswith(("# Context from my IDE", "# Files mentioned by the user")):
        prompt = prompt.partition("## My request")[2].partition(":")[2].strip() or prompt
    for _ in range(50):
        tag = (prompt[1:200].partition(">")[0].split() or [""])[0]
        rest = prompt.partition(f"</{tag}>")[2].strip()
        # Clients' tags have a - or _ in their names. A prompt may well start with <div>.
        is_clients = "-" in tag or "_" in tag or tag in ("context", "attachments")
        if not (prompt.startswith("<") and rest and is_clients):
            break
        prompt = rest
    return Prompt(by, label=prompt, continues=not prompt)
