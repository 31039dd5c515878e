"""DeepSeek Harness's list of patches, a YAML file of the user's own, has to name our plugin."""

import codecs
import io
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ..base import Json, items, table

_MARKS = ("# takeback: begin\n", "# takeback: end\n")  # 0.1.0 wrote these around its entry


def with_plugin(raw: bytes, plugin: str, wanted: bool) -> bytes:
    """A file that cannot be changed safely stays as it is, and `status` then says what to add."""
    entries = [{"insert": [{"id": "takeback", "name": plugin}]}] if wanted else []
    try:
        text = raw.decode("utf-8-sig").replace("\r\n", "\n")
        patches = YAML().load(text)
        if not isinstance(patches, list | None) or list(filter(_is_ours, patches or ())) == entries:
            return raw
        expected = len([one for one in patches or () if not _is_ours(one)]) + len(entries)
        text = _edited(text, patches, entries)
        if len(YAML().load(text) or ()) != expected:
            return raw
    except (UnicodeError, YAMLError):
        return raw
    if not expected and text.strip():  # comments alone are no list
        text += "[]\n"
    bom = codecs.BOM_UTF8 if raw.startswith(codecs.BOM_UTF8) else b""
    return bom + text.replace("\n", "\r\n" if b"\r\n" in raw else "\n").encode()


def _edited(text: str, patches: Any, entries: list[Json]) -> str:
    """Writing it all anew would change its indentation, so only a list in brackets is."""
    if patches and patches.fa.flow_style():
        if "#" in text:
            return text  # a comment inside it would be lost
        patches[:] = [*(one for one in patches if not _is_ours(one)), *entries]
        return _dumped(patches)
    lines = [f"{line}\n" for line in text.removesuffix("\n").split("\n") if text]
    for one in reversed(list(filter(_is_ours, patches or ()))):
        del lines[one.lc.line : max(place[2] for place in one["insert"][0].lc.data.values()) + 1]
    if patches == []:
        del lines[patches.lc.line]
    kept = "".join(line for line in lines if line not in _MARKS)
    return kept + (_dumped(entries) if entries else "")


def _dumped(value: object) -> str:
    yaml, out = YAML(), io.StringIO()
    yaml.width = 10_000
    yaml.dump(value, out)
    return out.getvalue()


def _is_ours(patch: object) -> bool:
    return [one.get("id") for one in items(table(patch).get("insert"))] == ["takeback"]
