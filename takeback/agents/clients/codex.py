import os

from ...basics.record import replace
from ...history.records import END, POST, PRE
from ...history.sessions import Event
from ...system import files
from ..base import Agent, Json, is_ours, items, table


class Codex(Agent):
    name, title, program = "codex", "Codex", "codex"
    folder, folder_variable = ".codex", "CODEX_HOME"
    hook_file, project_file = "hooks.json", ".codex/hooks.json"
    session_variable = "CODEX_SESSION_ID"
    events = Agent.events | {"Interrupt": END}
    can_ask = False  # it reads "ask" as a failed hook, and runs the call
    powershell = True
    flags_on_prompt = False  # a changed command would lose its approval
    nothing = ""

    def entry(self, event: str, arguments: list[str]) -> Json:
        entry = super().entry(event, arguments)
        if event == "Interrupt":
            entry["hooks"][0]["timeout"] = 3  # the most that Codex allows here
        return entry

    def parse(self, payload: Json, named_event: str = "") -> Event | None:
        event = super().parse(payload)
        if event and event.kind in (PRE, POST):  # `cwd` is the call's own folder there
            try:
                return replace(event, started_in=os.getcwd())
            except OSError:
                pass
        return event

    def _config(self) -> Json:
        import tomllib

        raw = files.read_optional(os.path.join(self.home(), "config.toml"))
        try:
            return tomllib.loads(raw.decode("utf-8-sig"))
        except ValueError:
            return {}

    def has_plugin(self) -> bool:
        config = self._config()
        approved = any(key.startswith("takeback@") for key in table(table(config.get("hooks")).get("state")))
        return approved and any(name.startswith("takeback@") for name in table(config.get("plugins")))

    def _approvals(self, path: str, event: str) -> dict[str, Json]:
        """Codex's record for each position in an event's list."""
        snake = "".join(f"_{char.lower()}" if char.isupper() else char for char in event).lstrip("_")
        found = {}
        for key, state in table(table(self._config().get("hooks")).get("state")).items():
            source, _, position = key.rpartition(f":{snake}:")
            if source and os.path.realpath(source) == os.path.realpath(path):
                found[position] = table(state)
        return found

    def before_change(self, path: str, event: str, receipt: Json) -> None:
        """Approval is of a hash of the hook, so any that is there now is of some other text."""
        hashes = [one.get("trusted_hash") for one in self._approvals(path, event).values()]
        receipt.setdefault("outdated", {})[event] = hashes

    def obstacle(self, path: str, config: Json, receipt: Json) -> str:
        if table(self._config().get("features")).get("hooks") is False:
            return "Hooks are switched off: remove `hooks = false` from Codex's config.toml."
        if strange := config.keys() - {"hooks", "description"}:
            return f'Codex ignores all of {path} because of the key "{min(strange)}". Remove it.'
        for event, groups in table(config.get("hooks")).items():
            for number, group in enumerate(items(groups)):
                for place, handler in enumerate(items(group.get("hooks"))):
                    state = self._approvals(path, event).get(f"{number}:{place}", {})
                    outdated = [None, *receipt.get("outdated", {}).get(event, [])]
                    approved = state.get("trusted_hash") not in outdated and state.get("enabled") is not False
                    if is_ours(handler) and not approved:
                        how = 'start `codex` and choose "Trust all and continue", or type /hooks'
                        return f"The hooks do not run until you approve them: {how}."
        return ""


AGENT = Codex()
