import os

from ...basics.record import replace
from ...model.events import Sender, Stop
from ...model.records import END, POST
from ...system import host, shells
from ..base import Agent, Json, naming_the_shell, table


class Claude(Agent):
    name, title, program = "claude", "Claude Code", "claude"
    folder, folder_variable = ".claude", "CLAUDE_CONFIG_DIR"
    project_file = ".claude/settings.local.json"
    skills = "claude-skills"
    session_variable = "CLAUDE_CODE_SESSION_ID"
    process_variable = "CLAUDE_PID"
    scratch = ("plans", "projects", "todos", "tasks", "agent-memory")
    events = Agent.events | {"StopFailure": END, "PostToolUseFailure": POST}
    readers = ("Read", "Grep", "Glob")
    nothing = ""

    def real_caller(self, payload: Json) -> str:
        if "cursor_version" in payload:
            return "cursor"
        if os.environ.get("COPILOT_CLI") and "timestamp" in payload:  # its children inherit the variable
            return "copilot"
        return "deepseek" if payload.get("transcript_path") == "" else super().real_caller(payload)

    def shell(self) -> str:
        return shells.POWERSHELL if host.WINDOWS and not host.find_shell("bash") else "sh"

    def entry(self, event: str, arguments: list[str]) -> Json:
        return naming_the_shell(super().entry(event, arguments), self.shell())

    def obstacle(self, path: str, config: Json, receipt: Json) -> str:
        from ..switches import claude_fault

        key = claude_fault(config)
        return (
            key
            and f'It ignores all of {path}, because "{key}" there is not valid. `claude doctor` says more.'
        )

    def switched_off(self, root: str, as_plugin: bool = False) -> str:
        from .. import switches

        return switches.claude(self.hooks_path(), root, as_plugin)

    def has_plugin(self, root: str) -> bool:
        from ..switches import claude_layers

        enabled: Json = {}
        for layer in claude_layers(self.hooks_path(), root):
            enabled |= table(layer.get("enabledPlugins"))
        return any(on for name, on in enabled.items() if name.startswith("takeback@"))

    def transcripts(self, root: str, since: float) -> list[str]:
        from ..layers import by_slug

        return by_slug(os.path.join(self.home(), "projects"), root)

    def sender(self, payload: Json) -> Sender:
        by = super().sender(payload)
        subagent = by.subagent and (_workflow_of(by) or by.subagent)
        # `cwd` follows the agent's `cd`, in later turns too.
        return replace(by, subagent=subagent, started_in=os.environ.get("CLAUDE_PROJECT_DIR", ""))

    def stop(self, by: Sender, payload: Json) -> Stop:
        """No stop follows an interrupt. Other clients with these hooks add a timestamp, and promise less."""
        stop = super().stop(by, payload)
        return replace(stop, all_returned=not stop.failed and "timestamp" not in payload)


def _workflow_of(by: Sender) -> str:
    """A workflow's subagents count as one, by the name of its task: they may start in any later turn."""
    folder = os.path.join(by.transcript.removesuffix(".jsonl"), "subagents", "workflows")
    try:
        runs = os.listdir(folder) if by.transcript else []
    except (OSError, ValueError):
        return ""
    for run in runs:
        if os.path.exists(os.path.join(folder, run, f"agent-{by.subagent}.meta.json")):
            from ...recording.transcripts import task_of_workflow

            return task_of_workflow(by.transcript, run)
    return ""


AGENT = Claude()
