"""An agent's settings come from several files. These are read here, and never written."""

import os
import tomllib
from collections.abc import Iterable, Sequence

from ..basics.record import Record
from ..system import files
from .base import Json, table
from .jsonedit import Document


class Layer(Record):
    path: str
    values: Json
    problem: str = ""  # why it cannot be read

    def get(self, key: str) -> object:
        """A dotted key. None if it is not set."""
        found: object = self.values
        for name in key.split("."):
            found = table(found).get(name)
        return found


class Setting(Record):
    key: str
    value: object = None
    path: str = ""

    def switches_off(self) -> str:
        return f'Hooks are switched off by "{self.key}" in {self.path}.'


def read(paths: Iterable[str], allows_comments: bool = False) -> list[Layer]:
    layers = []
    for path in paths:
        try:
            text = files.read_optional(path).decode("utf-8-sig")
            if text.strip():
                parsed = (
                    tomllib.loads(text) if path.endswith(".toml") else Document(text, allows_comments).value()
                )
                layers.append(Layer(path, table(parsed)))
        except (ValueError, RecursionError) as error:
            layers.append(Layer(path, {}, problem=str(error)))
    return layers


def strongest(layers: Sequence[Layer], *keys: str) -> Setting:
    """The layers run from the weakest. Further keys are other names for the first."""
    for layer in reversed(layers):
        for key in keys:
            if (value := layer.get(key)) is not None:
                return Setting(key, value, layer.path)
    return Setting(keys[0])


def in_folder(folder: str, ending: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in files.listing(folder) if name.endswith(ending)]
    except OSError:
        return []


def by_slug(folder: str, root: str, below: str = "") -> list[str]:
    """The transcripts in a folder that is named after the project's path."""
    slug = "".join([char if char.isascii() and char.isalnum() else "-" for char in root])
    return in_folder(os.path.join(folder, slug, below), ".jsonl")
