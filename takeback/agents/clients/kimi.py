import os

from ...basics.record import replace
from ...model.events import CallStart, Event, Prompt, Sender
from ...model.records import END, POST, PROMPT
from ...store.objects import short_hash
from ...system import files, host
from ..base import Agent, Json, Reply, as_prompt, filled, items, text


class Kimi(Agent):
    name, title, program = "kimi", "Kimi Code", "kimi"
    folder, folder_variable = ".kimi-code", "KIMI_CODE_HOME"
    hook_file = "config.toml"
    scratch = ("plans", "sessions")
    events = Agent.events | {"StopFailure": END, "Interrupt": END, "PostToolUseFailure": POST}
    events |= {"SubagentStart": END}  # it decides which stop is the turn's
    can_ask = False  # it ignores "ask", and runs the call
    hears_late = True
    nothing = ""  # it would show even {} to the user and the model

    def shell(self) -> str:
        return "" if host.WINDOWS else "sh"  # cmd.exe there, which `status` does without

    def command(self, event: str, arguments: list[str]) -> str:
        if not host.WINDOWS:
            return super().command(event, arguments)
        import subprocess

        otherwise = f"echo {self.gone()}" if self.events[event] == PROMPT else "exit 0"
        return f"{subprocess.list2cmdline(arguments)} 2>nul || {otherwise}"

    def entry(self, event: str, arguments: list[str]) -> Json:
        return {"event": event, "command": self.command(event, arguments), "timeout": 60}

    def obstacle(self, path: str, config: Json, receipt: Json) -> str:
        keys = {key for hook in items(config.get("hooks")) for key in hook}
        if strange := keys - {"event", "command", "matcher", "timeout"}:
            return f'It ignores all hooks in {path} because of the key "{min(strange)}" in one. Remove it.'
        return ""

    def parse(self, payload: Json, named_event: str = "") -> Event | None:
        """A subagent's stop looks like the turn's, so one stop is passed over for each that has started."""
        name, subagents = text(payload, "hook_event_name"), _Subagents(text(payload, "session_id"))
        if name == "SubagentStart":
            subagents.add_one()
            return None
        if name in ("Stop", "StopFailure") and subagents.take_one():
            return None
        if name == "UserPromptSubmit" and not payload.get("is_steer"):
            while subagents.take_one():  # those that were interrupted never stop
                pass
        return super().parse(payload)

    def prompt(self, by: Sender, payload: Json) -> Prompt:
        typed = "\n".join([text(part, "text") for part in items(payload.get("prompt"))])
        prompt = as_prompt(by, typed or text(payload, "prompt"))
        return replace(prompt, continues=payload.get("is_steer") is True)

    def call(self, by: Sender, payload: Json) -> CallStart:
        return replace(super().call(by, payload), call_id=text(payload, "tool_call_id"))

    def render(self, payload: Json, event: Event, reply: Reply) -> Json:
        if event.kind == PROMPT:  # both the user and the model get this
            return filled(message="\n".join(filter(None, [reply.context, reply.warning])))
        return super().render(payload, event, Reply(answer=reply.answer, reason=reply.reason))


class _Subagents:
    """A session's running subagents, as one empty file each: their hooks run side by side."""

    def __init__(self, session: str) -> None:
        from ...project.settings import takeback_home

        self.folder = os.path.join(takeback_home(), "cache", f"subagents-{short_hash(session)}")

    def add_one(self) -> None:
        from ...project import make_home

        make_home()
        os.makedirs(self.folder, exist_ok=True)
        open(os.path.join(self.folder, os.urandom(8).hex()), "x").close()

    def take_one(self) -> bool:
        for name in files.listing(self.folder):
            try:
                os.remove(os.path.join(self.folder, name))
            except FileNotFoundError:
                continue  # another stop was quicker
            return True
        return False


AGENT = Kimi()
