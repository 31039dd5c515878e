"""Loads a hook's modules from one file of compiled code, which saves a sixth of a short hook.

It lies in `__pycache__`. As with the files beside it, an entry counts only while its source is unchanged.
"""

from __future__ import annotations

import marshal
import os
import sys
import zlib
from _frozen_importlib import ModuleSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    Entry = tuple[str, tuple[int, int], bytes]  # the source's path in the package, its stamp, and its code

_PACKAGE = os.path.dirname(__file__)
_PATH = os.path.join(_PACKAGE, "__pycache__", f"hook.{sys.implementation.cache_tag}.bundle")


def _stamp(source: str) -> tuple[int, int]:
    try:
        info = os.stat(_PACKAGE + source)
    except OSError:
        return 0, 0
    return info.st_mtime_ns + info.st_ctime_ns, info.st_size


def _check(body: bytes | memoryview) -> bytes:
    """It is not synced, and another build of Python may not run its code."""
    return zlib.crc32(body, zlib.crc32(sys.version.encode())).to_bytes(4)


class Bundle:
    """A finder and loader, for `sys.meta_path`."""

    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}
        self._missed: list[str] = []
        try:
            with open(_PATH, "rb", buffering=0) as file:
                raw = memoryview(file.read())
        except OSError:
            return
        if raw[:4] == _check(raw[4:]):
            self._entries = marshal.loads(raw[4:])

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        entry = self._entries.get(name)
        if not entry or _stamp(entry[0]) != entry[1]:
            self._missed += [name] if name.startswith("takeback.") else []
            return None
        spec = ModuleSpec(name, self, origin=_PACKAGE + entry[0])  # type: ignore[arg-type]
        if entry[0].endswith("__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(_PACKAGE + entry[0])]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        pass

    def exec_module(self, module: ModuleType) -> None:
        source, _, code = self._entries[module.__name__]
        module.__file__ = _PACKAGE + source
        exec(marshal.loads(code), vars(module))

    def save(self) -> None:
        """Adds the modules that it lacked. Where the package cannot be written, hooks are only slower."""
        if not self._missed or not os.access(os.path.dirname(_PATH), os.W_OK):
            return
        for module in filter(None, map(sys.modules.get, self._missed)):
            source = str(module.__file__).removeprefix(_PACKAGE)
            stamp = _stamp(source)  # before it is read, so that a change meanwhile is noticed
            code = module.__loader__.get_code(module.__name__)  # type: ignore[union-attr]
            self._entries[module.__name__] = source, stamp, marshal.dumps(code)
        body, draft = marshal.dumps(self._entries), f"{_PATH}.{os.getpid()}"
        try:
            with open(draft, "wb") as file:
                file.write(_check(body) + body)
            os.replace(draft, _PATH)
        except OSError:
            if os.path.exists(draft):
                os.remove(draft)
