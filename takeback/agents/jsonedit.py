"""Adds and removes items in a JSON file, and leaves every other byte, comments included, as it was."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Path = Sequence[str | int]
_COMMENT = r"//[^\r\n]*|/\*.*?\*/"
_BLANK = re.compile(rf"(?:[ \t\r\n]++|{_COMMENT})*+", re.DOTALL)
_STRING_OR_COMMENT = re.compile(rf'("(?:[^"\\]|\\.)*")|{_COMMENT}|,(?={_BLANK.pattern}[\]}}])', re.DOTALL)


@dataclass
class _Node:
    start: int  # of its key, if it has one
    value_start: int
    end: int = 0
    key: str | int = ""
    comma: int = -1  # where the comma after it is
    children: list["_Node"] = field(default_factory=list)


class Document:
    def __init__(self, text: str, allows_comments: bool) -> None:
        """Raises ValueError."""
        self.text = text
        self._lenient = allows_comments
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'\n([ \t]+)"', text)
        self._indent = indented[1] if indented else "  "
        self.value()

    def value(self) -> Any:
        blanked = _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), self.text)
        try:
            return json.loads(blanked if self._lenient else self.text)
        except json.JSONDecodeError as error:
            if self._lenient or not self.text.startswith(("//", "/*", "#"), error.pos):
                raise
            cause = f"line {error.lineno} has a comment, and this file must be plain JSON"
            raise ValueError(f"{cause}. Remove the comment") from None

    def _skip(self, position: int) -> int:
        found = _BLANK.match(self.text, position)
        return found.end() if found else position

    def _parse(self, start: int, key: str | int, value_start: int) -> _Node:
        node, decoder = _Node(start, value_start, key=key), json.JSONDecoder()
        if self.text[value_start] not in "[{":
            node.end = decoder.raw_decode(self.text, value_start)[1]
            return node
        position = self._skip(value_start + 1)
        while self.text[position] not in "]}":
            name, at = len(node.children), position
            if self.text[value_start] == "{":
                name, at = decoder.raw_decode(self.text, position)
                at = self._skip(self._skip(at) + 1)
            child = self._parse(position, name, at)
            node.children.append(child)
            position = self._skip(child.end)
            if self.text[position] == ",":
                child.comma, position = position, self._skip(position + 1)
        node.end = position + 1
        return node

    def _find(self, path: Path) -> _Node:
        node = self._parse(0, "", self._skip(0))
        for key in path:
            matching = [child for child in node.children if child.key == key]
            node = matching[-1]  # of two equal keys, the last counts
        return node

    def _format(self, value: object, depth: int) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return text.replace("\n", self._newline + self._indent * depth)

    def append(self, path: Path, value: object, key: str = "") -> None:
        parent, text, depth = self._find(path), self.text, len(path) + 1
        name = f"{json.dumps(key)}: " if key else ""
        item = self._newline + self._indent * depth + name + self._format(value, depth)
        at = len(text[: parent.end - 1].rstrip())
        last = parent.children[-1] if parent.children else None
        if last is None:
            item += self._newline + self._indent * len(path) if at == parent.end - 1 else ""
            self.text = text[:at] + item + text[at:]
        elif last.comma >= 0:
            self.text = text[:at] + item + "," + text[at:]
        else:
            self.text = text[: last.end] + "," + text[last.end : at] + item + text[at:]

    def replace(self, path: Path, value: object) -> None:
        node = self._find(path)
        self.text = self.text[: node.value_start] + self._format(value, len(path)) + self.text[node.end :]

    def remove(self, path: Path) -> None:
        parent, node, text = self._find(path[:-1]), self._find(path), self.text
        head, tail = text[: node.start], text[node.end :]
        if node.comma >= 0:
            tail = text[node.end : node.comma] + text[node.comma + 1 :]
        elif len(parent.children) > 1:
            comma = parent.children[-2].comma
            head = head[:comma] + head[comma + 1 :]
        ends_a_comment = "//" in head.rstrip().rpartition("\n")[2] and not re.match(r"[ \t]*[\r\n]", tail)
        head = head if ends_a_comment and self._lenient else head.rstrip()
        if len(parent.children) == 1 and len(head) == parent.value_start + 1 and tail.lstrip()[:1] in "]}":
            tail = tail.lstrip()
        self.text = head + tail

    def has_comments(self, path: Path) -> bool:
        node = self._find(path)
        return any(one[0][0] == "/" for one in _STRING_OR_COMMENT.finditer(self.text, node.start, node.end))
