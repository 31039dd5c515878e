"""A JavaScript file of our own from `hooks/`, which starts the hook for every event."""

import json
import re

from ...basics.errors import TakebackError
from ...basics.record import replace
from ...model.records import PRE
from ..base import OUR_COMMAND
from .setup import Edit, Options, Setup, bundled, hook_arguments

_FILLED_IN = re.compile(r"(?m)^const (COMMAND|GONE) = .*")


class Plugin(Setup):
    def parsed(self) -> Setup:
        line = next((line for line in self.text.splitlines() if re.search(OUR_COMMAND, line)), "")
        return replace(self, commands=dict.fromkeys(self.agent.events, line) if line else {})

    def edits(self, options: Options | None) -> list[Edit]:
        if self.text and not self.commands:
            hint = "Move it away, then run `takeback init` again."
            raise TakebackError(f"{self.path} is somebody else's file.", hint)
        others = [Edit(*one) for one in self.agent.other_edits(self.path, wanted=bool(options))]
        if options is None:
            return [*others, Edit(self.path, None)]  # in this order, so that nothing names a missing file
        values = {"COMMAND": hook_arguments(self.agent, options, PRE), "GONE": self.agent.gone()}
        text = _FILLED_IN.sub(lambda line: f"const {line[1]} = {json.dumps(values[line[1]])}", self._source())
        return others if text == self.text else [Edit(self.path, text.encode()), *others]

    def obstacle(self, root: str) -> str:
        """An agent may refuse an older plugin without a word, as OpenCode 2 does."""
        if _code_of(self.text) != _code_of(self._source()):
            cause = f"{self.path} is out of date or edited, and {self.agent.title} may refuse it."
            return f"{cause} Run `takeback init {self.agent.name}{' --project' * bool(self.project)}`."
        return super().obstacle(root)

    def own_arguments(self, event: str) -> list[str]:
        arguments = self.arguments_for(event, PRE)
        return arguments if json.dumps(arguments) in self.commands[event] else []

    def in_shell(self, event: str, payload: str) -> list[str]:
        return []

    def _source(self) -> str:
        return (bundled("hooks") / self.agent.template).read_text(encoding="utf-8")


def _code_of(text: str) -> list[str]:
    return _FILLED_IN.sub("", text).splitlines()
