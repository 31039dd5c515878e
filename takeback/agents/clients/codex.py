import os

from ...basics import fastjson
from ...basics.record import replace
from ...model.events import CallEnd, CallStart, Sender, Stop
from ...model.records import END
from ...system import host
from ..base import Agent, Json, earliest_start, is_ours, items, table


class Codex(Agent):
    name, title, program = "codex", "Codex", "codex"
    folder, folder_variable = ".codex", "CODEX_HOME"
    hook_file, project_file = "hooks.json", ".codex/hooks.json"
    session_variable = "CODEX_SESSION_ID"
    scratch = ("memories", "plans")
    events = Agent.events | {"Interrupt": END}
    can_ask = False  # it reads "ask" as a failed hook, and runs the call
    tool_shell_on_windows = "powershell"
    flags_on_prompt = False  # a changed command would lose its approval
    reply_mark = '"role": ?"assistant"'
    readers = ("view_image",)  # it reads text through the shell
    nothing = ""

    def entry(self, event: str, arguments: list[str]) -> Json:
        entry = super().entry(event, arguments)
        if event == "Interrupt":
            entry["hooks"][0]["timeout"] = 3  # the most that Codex allows here
        return entry

    def stop(self, by: Sender, payload: Json) -> Stop:
        return replace(super().stop(by, payload), calls_outlive=True)

    def call(self, by: Sender, payload: Json) -> CallStart:
        try:
            by = replace(by, started_in=os.getcwd())  # `cwd` is the call's own folder there
        except OSError:
            pass
        return super().call(by, payload)

    def result(self, call: CallStart, payload: Json) -> CallEnd:
        """Only the transcript tells how long a command ran."""
        from ...recording.transcripts import end_and_duration

        times = end_and_duration(call.by.transcript, call.call_id) if call.tool == "Bash" else None
        return replace(super().result(call, payload), began=earliest_start(*times) if times else 0.0)

    def shell(self) -> str:
        return super().shell() if host.WINDOWS else os.environ.get("SHELL", "sh")

    def _tables(self, key: str) -> list[tuple[str, Json]]:
        """From its config and every profile's: under `--profile`, that is where it notes an approval."""
        from .. import layers

        configs = layers.read(layers.in_folder(self.home(), "config.toml"))
        return [(name, table(value)) for one in configs for name, value in table(one.get(key)).items()]

    def has_plugin(self, root: str) -> bool:
        approved = any(key.startswith("takeback@") for key, _ in self._tables("hooks.state"))
        plugins = [one for name, one in self._tables("plugins") if name.startswith("takeback@")]
        return approved and any(one.get("enabled") is not False for one in plugins)

    def switched_off(self, root: str, as_plugin: bool = False) -> str:
        from .. import switches

        return switches.codex(self.home(), root)

    def transcripts(self, root: str, since: float) -> list[str]:
        """They lie by date, and each names its folder in its first line."""
        import glob

        found, named = [], b'"cwd":' + fastjson.dumps(root).encode()
        for path in glob.glob(os.path.join(glob.escape(self.home()), "sessions", "*", "*", "*", "*.jsonl")):
            try:
                if os.stat(path).st_mtime > since:
                    with open(path, "rb") as file:
                        found += [path] if named in file.readline(100_000) else []
            except OSError:
                continue
        return found

    def _approvals(self, path: str, event: str) -> list[tuple[str, Json]]:
        """Codex's records, each with its position in the event's list."""
        snake = "".join(f"_{char.lower()}" if char.isupper() else char for char in event).lstrip("_")
        found = []
        for key, state in self._tables("hooks.state"):
            source, _, position = key.rpartition(f":{snake}:")
            if source and os.path.realpath(source) == os.path.realpath(path):
                found.append((position, state))
        return found

    def before_change(self, path: str, event: str, receipt: Json) -> None:
        """Approval is of a hash of the hook, so any that is there now is of some other text."""
        hashes = [one.get("trusted_hash") for _, one in self._approvals(path, event)]
        receipt.setdefault("outdated", {})[event] = hashes

    def obstacle(self, path: str, config: Json, receipt: Json) -> str:
        if strange := config.keys() - {"hooks", "description"}:
            return f'Codex ignores all of {path} because of the key "{min(strange)}". Remove it.'
        for event, groups in table(config.get("hooks")).items():
            for number, group in enumerate(items(groups)):
                for place, handler in enumerate(items(group.get("hooks"))):
                    states = [one for at, one in self._approvals(path, event) if at == f"{number}:{place}"]
                    outdated = [None, *receipt.get("outdated", {}).get(event, [])]
                    current = [one for one in states if one.get("trusted_hash") not in outdated]
                    approved = any(one.get("enabled") is not False for one in current)
                    if is_ours(handler) and not approved:
                        how = 'start `codex` and choose "Trust all and continue", or type /hooks'
                        return f"The hooks do not run until you approve them: {how}."
        return ""


AGENT = Codex()
