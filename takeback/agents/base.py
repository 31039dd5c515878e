"""What we know about an agent. The defaults are Claude Code's contract, which most others copy."""

from __future__ import annotations

import os

from .. import system
from ..history.checkpoint import END, POST, PRE, PROMPT
from ..history.sessions import Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..history.checkpoint import Json


class Reply:
    context = ""  # for the model
    warning = ""  # for the user
    answer = ""  # "ask" or "deny"; never "allow", which would skip the user's own approval
    reason = ""


class Agent:
    name = ""
    title = ""
    program = ""
    folder = ""  # its settings folder, below the home folder
    folder_variable = ""
    hook_file = "settings.json"
    project_file = ""
    skills = "codex-skills"  # the bundled folder; these go to ~/.agents/skills
    session_variable = ""  # what holds its session id in the commands that it runs
    events = {"UserPromptSubmit": PROMPT, "Stop": END, "PreToolUse": PRE, "PostToolUse": POST}
    allows_comments = False
    can_ask = True
    powershell = False  # on Windows
    flags_on_prompt = True  # tell the prompt hook that steps are on
    nothing = "{}"  # how to say nothing
    top_level: Json = {}  # what its hook file needs beside "hooks"
    template = ""  # a bundled file to install instead of JSON hooks

    def home(self) -> str:
        return os.environ.get(self.folder_variable) or os.path.join(os.path.expanduser("~"), self.folder)

    def hooks_path(self, project: str = "") -> str:
        parts = (
            [project, *self.project_file.split("/")] if project else [self.home(), *self.hook_file.split("/")]
        )
        return os.path.abspath(os.path.expanduser(os.path.join(*parts)))

    def command(self, arguments: list[str]) -> str:
        return system.never_failing(arguments, self.powershell)

    def entry(self, event: str, arguments: list[str]) -> Json:
        """What is appended to the event's list in the hook file."""
        return {"hooks": [{"type": "command", "command": self.command(arguments), "timeout": 60}]}

    def obstacle(self, path: str, config: Json, receipt: Json) -> str:
        """Why installed hooks will not run, and what to do about it."""
        return (
            f'Hooks are switched off: remove "disableAllHooks" from {path}.'
            if config.get("disableAllHooks")
            else ""
        )

    def has_plugin(self) -> bool:
        """Whether takeback is installed as a plugin, which needs no hooks from `init`."""
        return False

    def before_change(self, path: str, event: str, receipt: Json) -> None:
        """Called before an event's hook is added or rewritten."""

    def real_caller(self, payload: Json) -> str:
        """Some agents run the hooks of others."""
        return self.name

    def parse(self, payload: Json, named_event: str = "") -> Event | None:
        kind = self.events.get(text(payload, "hook_event_name"))
        if not kind:
            return None
        event = Event(kind, agent=self.name, session=text(payload, "session_id"), cwd=text(payload, "cwd"))
        event.turn_id = text(payload, "prompt_id", "turn_id")
        event.transcript, event.subagent = text(payload, "transcript_path"), text(payload, "agent_id")
        if kind == PROMPT:
            read_prompt(event, text(payload, "prompt"))
        elif kind == END:
            tasks = [
                task
                for task in items(payload.get("background_tasks"))
                if task.get("type") in ("subagent", "agent")
            ]
            event.running = [
                text(task, "id") for task in tasks if task.get("status", "running") == "running"
            ][:50]
            event.continues = payload.get("stop_hook_active") is True
        else:
            event.tool, event.call_id = text(payload, "tool_name"), text(payload, "tool_use_id")
            event.arguments = table(payload.get("tool_input"))
            event.failed = text(payload, "hook_event_name").endswith("Failure")
        return event

    def render(self, payload: Json, event: Event, reply: Reply) -> Json:
        specific = {"additionalContext": reply.context, "permissionDecision": reply.answer}
        specific = filled(**specific, permissionDecisionReason=reply.reason)
        named = specific and {"hookEventName": text(payload, "hook_event_name", "hookEventName"), **specific}
        return filled(systemMessage=reply.warning, hookSpecificOutput=named)


def load(name: str) -> Agent:
    module = __import__(f"{__package__}.clients.{name}", fromlist=["AGENT"])
    agent: Agent = module.AGENT
    return agent


def all_agents() -> list[Agent]:
    names = os.listdir(os.path.join(os.path.dirname(__file__), "clients"))
    return [load(name[:-3]) for name in sorted(names) if name.endswith(".py") and name[0].isalpha()]


def calling_sessions() -> list[str]:
    """The agent sessions that this command was started from, going by the environment."""
    return [key for agent in all_agents() if (key := os.environ.get(agent.session_variable))]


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


def read_prompt(event: Event, prompt: str) -> None:
    """The label is the user's own words, without the context that a client puts in front."""
    prompt = prompt.strip()
    event.continues = not prompt
    if prompt.startswith("<task-notification>"):
        event.reports = _between(prompt, "task-id") or "unknown"
        event.label = _between(prompt, "summary") or "a background task finished"
        return
    if prompt.startswith(("# Context from my IDE", "# Files mentioned by the user")):
        prompt = prompt.partition("## My request")[2].partition(":")[2].strip() or prompt
    for _ in range(50):
        tag = (prompt[1:200].partition(">")[0].split() or [""])[0]
        rest = prompt.partition(f"</{tag}>")[2].strip()
        # Clients' tags have a - or _ in their names. A prompt may well start with <div>.
        if not (
            prompt.startswith("<")
            and rest
            and ("-" in tag or "_" in tag or tag in ("context", "attachments"))
        ):
            break
        prompt = rest
    event.label = prompt
