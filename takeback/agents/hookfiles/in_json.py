"""A JSON file whose "hooks" maps each event to a list. The user's own hooks and settings lie there too."""

import json
import os

from ...basics.record import replace
from ..base import Json, is_ours, table
from ..jsonedit import Document
from .setup import Edit, Options, Setup, command_in


class JsonHooks(Setup):
    def parsed(self) -> Setup:
        events = self.agent.events
        config = Document(self.text, self.agent.allows_comments).value() if self.text.strip() else {}
        hooks = config.get("hooks", {}) if isinstance(config, dict) else None
        if not isinstance(hooks, dict) or not all(isinstance(hooks.get(one, []), list) for one in events):
            raise ValueError('it should be an object whose "hooks" maps each event to a list')
        ours = {event: command_in(entry) for event in events for _, entry in _ours_in(hooks.get(event, []))}
        return replace(self, config=config, commands=ours)

    def edits(self, options: Options | None) -> list[Edit]:
        agent, receipt = self.agent, dict(self.receipt)
        if not self.commands:  # note what is there without us, so that --remove leaves just that
            events = list(self.config.get("hooks", {}))
            receipt = {"file": os.path.lexists(self.path), "keys": list(self.config), "events": events}
        document = Document(self.text if self.text.strip() else "{}\n", agent.allows_comments)
        needed: Json = agent.top_level | {"hooks": {}} if options else {}
        for key, value in needed.items():
            if key not in self.config:
                document.append([], value, key)
        entries = self.entries(options)
        for event in agent.events:
            if _set_entry(document, event, entries.get(event), keep_list=event in receipt.get("events", ())):
                agent.before_change(self.path, event, receipt)
        if options is None:
            return [*_without_our_keys(self, document, receipt), Edit(self.receipt_path, None)]
        if document.text == self.text:
            return []
        content = self.bom + document.text.encode()
        return [Edit(self.receipt_path, json.dumps(receipt).encode()), Edit(self.path, content)]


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
    elif _shares_another_matcher(before, ours[0][0], entry):
        document.remove(["hooks", event, *ours[0][0]])  # the group's matcher is the user's too
        document.append(["hooks", event], entry)
    else:
        place, found = ours[0]
        entry = entry if len(place) == 1 else entry.get("hooks", [entry])[0]
        if found == entry:
            return False
        document.replace(["hooks", event, *place], entry)
    return True


def _shares_another_matcher(groups: list[object], place: list[str | int], entry: Json) -> bool:
    is_shared, group = len(place) > 1, table(groups[int(place[0])])
    return is_shared and group.get("matcher", "") != entry.get("matcher", "")


def _without_our_keys(setup: Setup, document: Document, receipt: Json) -> list[Edit]:
    theirs = receipt.get("keys", ())
    if not document.value()["hooks"] and "hooks" not in theirs and not document.has_comments(["hooks"]):
        for key in ["hooks", *setup.agent.top_level]:
            if key not in theirs and key in document.value():
                document.remove([key])
    was_there = receipt.get("file", "takeback" not in os.path.basename(setup.path))
    gone = not was_there and not document.value() and not document.has_comments([])
    return [Edit(setup.path, None if gone else setup.bom + document.text.encode())]
