"""Loads a hook's modules from one file of compiled code, which spares it some seventy opens.

It lies in `__pycache__`: the size of its index, the index, and each module's code. As with the files beside
it, an entry counts only while its source is unchanged.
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

    # The source in the package, its stamp, and its code's place and size.
    Entry = tuple[str, tuple[int, int], int, int]

_PACKAGE = os.path.dirname(__file__)
_PATH = os.path.join(_PACKAGE, "__pycache__", f"hook.{sys.implementation.cache_tag}.bundle")
_BUILD = zlib.crc32(sys.version.encode())


def _stamp(source: str) -> tuple[int, int]:
    try:
        info = os.stat(_PACKAGE + source)
    except OSError:
        return 0, 0
    return info.st_mtime_ns + info.st_ctime_ns, info.st_size


def _seal(body: bytes) -> bytes:
    """The file is not synced, and another build of Python may not run its code."""
    return zlib.crc32(body, _BUILD).to_bytes(4)


class Bundle:
    """A finder and loader, for `sys.meta_path`. It reads only the modules that are asked for."""

    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}
        self._missed: list[str] = []
        self._file = self._start = -1
        try:
            self._file = os.open(_PATH, os.O_RDONLY | getattr(os, "O_BINARY", 0))
            size = int.from_bytes(os.read(self._file, 3))
        except OSError:
            return
        self._start = 3 + size
        if index := self._read(3, size):
            self._entries = marshal.loads(index)

    def _read(self, place: int, size: int) -> bytes:
        """Empty if it is not sound."""
        os.lseek(self._file, place, os.SEEK_SET)
        raw = os.read(self._file, size)
        seal, body = raw[:4], raw[4:]
        return body if seal == _seal(body) else b""

    def _code_of(self, name: str) -> bytes:
        entry = self._entries.get(name)
        return self._read(self._start + entry[2], entry[3]) if entry and _stamp(entry[0]) == entry[1] else b""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not (code := self._code_of(name)):
            self._missed += [name] if name.startswith("takeback.") else []
            return None
        source = _PACKAGE + self._entries[name][0]
        spec = ModuleSpec(name, self, origin=source, loader_state=marshal.loads(code))  # type: ignore[arg-type]
        if source.endswith("__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(source)]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        pass

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        module.__file__ = module.__spec__.origin
        exec(module.__spec__.loader_state, vars(module))

    def save(self) -> None:
        """Adds the modules that it lacked. Where the package cannot be written, hooks are only slower."""
        if not self._missed or not os.access(os.path.dirname(_PATH), os.W_OK):
            return
        found = {name: (*entry[:2], self._code_of(name)) for name, entry in self._entries.items()}
        for module in filter(None, map(sys.modules.get, self._missed)):
            source = str(module.__file__).removeprefix(_PACKAGE)
            stamp = _stamp(source)  # before it is read, so that a change meanwhile is noticed
            code = module.__loader__.get_code(module.__name__)  # type: ignore[union-attr]
            found[module.__name__] = source, stamp, marshal.dumps(code)
        entries, body = {}, bytearray()
        for name, (source, stamp, code) in found.items():
            entries[name] = source, stamp, len(body), 4 + len(code)
            body += _seal(code) + code
        index, draft = marshal.dumps(entries), f"{_PATH}.{os.getpid()}"
        try:
            if self._file >= 0:  # Windows replaces no open file
                self._entries = {}
                os.close(self._file)
            with open(draft, "wb") as file:
                file.write((4 + len(index)).to_bytes(3) + _seal(index) + index + body)
            os.replace(draft, _PATH)
        except OSError:
            if os.path.exists(draft):
                os.remove(draft)
