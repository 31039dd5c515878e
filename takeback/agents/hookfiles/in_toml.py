"""A TOML file with one `[[hooks]]` table for each hook, among the user's own settings."""

import json
import os
import re
import tomllib

from ...basics.errors import TakebackError
from ...basics.record import replace
from ..base import Json, command_of, is_ours, items, text
from .setup import Edit, Options, Setup


class TomlHooks(Setup):
    def parsed(self) -> Setup:
        config = tomllib.loads(self.text)
        hooks = config.get("hooks", [])
        if hooks != items(hooks):
            raise ValueError("each of its hooks should be a [[hooks]] table")
        ours = {text(hook, "event"): command_of(hook) for hook in hooks if is_ours(hook)}
        return replace(self, config=config, commands=ours)

    def edits(self, options: Options | None) -> list[Edit]:
        wanted = list(self.entries(options).values())
        if wanted == list(filter(is_ours, self.config.get("hooks", []))):
            return []
        changed = _with_hooks(self.text, wanted)
        if not _is_right(changed, self.config, wanted):
            hint = "Nothing in it was changed. Write each of its hooks as a plain [[hooks]] table."
            raise TakebackError(f"The hooks in {self.path} cannot be edited safely.", hint)
        # What is there without us, so that --remove leaves just that.
        before = {"file": os.path.lexists(self.path), "open_line": not self.text.endswith("\n")}
        receipt = self.receipt if self.commands else before
        if options:
            noted = Edit(self.receipt_path, json.dumps(receipt).encode())
            return [noted, Edit(self.path, self.bom + changed.encode())]
        if receipt.get("open_line"):
            changed = changed.removesuffix("\n").removesuffix("\r")
        stays = changed or receipt.get("file", True)
        return [
            Edit(self.path, self.bom + changed.encode() if stays else None),
            Edit(self.receipt_path, None),
        ]


def _with_hooks(old: str, wanted: list[Json]) -> str:
    import tomlkit  # too slow for the start of every command

    document = tomlkit.parse(old)
    hooks = document.get("hooks", [])
    if isinstance(hooks, tomlkit.items.Array):  # hooks = [{...}]
        for hook in list(filter(is_ours, hooks)):
            hooks.remove(hook)
        hooks.extend(wanted)
        return document.as_string()
    # Writing the whole document would gather scattered tables, and drop the comments that follow ours.
    newline = "\r\n" if "\r\n" in old else "\n"
    for hook in filter(is_ours, hooks):
        keys = re.sub(r"(?m)^(?:\s|#.*+)*+\Z", "", hook.as_string())
        old = re.sub(rf"(?m)^(\r?\n)?[ \t]*\[\[ *hooks *\]\].*\n{re.escape(keys)}", "", old)
    tables = "".join(f"\n[[hooks]]\n{tomlkit.dumps(hook)}" for hook in wanted)
    ending = newline if wanted and old and not old.endswith("\n") else ""
    return old + ending + tables.replace("\n", newline)


def _is_right(changed: str, before: Json, wanted: list[Json]) -> bool:
    theirs = [hook for hook in before.get("hooks", []) if not is_ours(hook)]
    try:
        return {"hooks": []} | tomllib.loads(changed) == before | {"hooks": theirs + wanted}
    except ValueError:
        return False
