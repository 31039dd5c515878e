"""What a git folder's files amount to: HEAD, refs, the stash, the index, and what is under way."""

import os
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

from ..model.gitchanges import BRANCH, TAG, Kind
from ..snapshot import gitindex
from ..snapshot.gitinfo import OPERATIONS
from ..store.objects import digest
from . import reftable
from .folders import Folder
from .reftable import LogEntry

STASH = "refs/stash"
OPERATION_FILES = (
    *OPERATIONS,
    *("sequencer", "REBASE_HEAD", "MERGE_MSG", "MERGE_MODE", "MERGE_AUTOSTASH", "AUTO_MERGE"),
    *(f"BISECT_{name}" for name in ("START", "LOG", "TERMS", "NAMES", "EXPECTED_REV", "ANCESTORS_OK")),
    "refs/bisect",
)
PLACE = re.compile(rb"(?m)^[ \t]*worktree *=.*\n?")  # in the config of a submodule
OWN_FILES = ("hooks", "info/exclude", "info/attributes")  # which people write, and git only reads
FRAGILE = ("index", "packed-refs", "config")
SOUND, DAMAGED = "sound", "damaged"
SECTION = re.compile(rb"(?m)^[ \t]*(\[(?:[^]\"\n]|\"(?:[^\"\\\n]|\\.)*\")*\]).*\n?(?:(?![ \t]*\[).+\n?|\n)*")
# These say how the other files are laid out, so an older version may not fit them.
_FORMAT = re.compile(r"(?i)\[(core|extensions)\]")
_PACKED = re.compile(rb"(?:(?:#.*|\^[0-9a-f]{40,64}|[0-9a-f]{40,64} refs/.+)\n)*+")


class Unreadable(Exception):
    """One of git's files cannot be understood."""


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, IndexError, zlib.error):
        raise Unreadable(what) from None


class State:
    def __init__(self, folder: Folder, id_size: int) -> None:
        self.folder, self.id_size = folder, id_size

    @cached_property
    def has_reftable(self) -> bool:
        return bool(self.folder.below(reftable.TABLES))

    def _text(self, path: str) -> str:
        return os.fsdecode(self.folder.read(path))

    @cached_property
    def _in_tables(self) -> dict[str, str]:
        with _reading("reftable"):
            return reftable.refs(self.folder, self.id_size)

    @cached_property
    def _packed(self) -> dict[str, str]:
        lines = [line.partition(" ") for line in self._text("packed-refs").split("\n")]
        return {name: value for value, _, name in lines if name.startswith("refs/")}

    def refs(self, *prefixes: str) -> dict[str, str]:
        """Each value is an id, or `ref: NAME`."""
        known = self._in_tables if self.has_reftable else self._packed
        found = {name: value for name, value in known.items() if name.startswith(prefixes)}
        for prefix in () if self.has_reftable else prefixes:
            found |= {path: self._text(path).strip() for path in self.folder.below(prefix.rstrip("/"))}
        return {name: value for name, value in found.items() if self.is_value(value)}

    def is_value(self, text: str) -> bool:
        return self.is_id(text) or text.startswith("ref: ")

    def is_id(self, text: str) -> bool:
        return len(text) == 2 * self.id_size and not text.strip("0123456789abcdef")

    @property
    def head(self) -> str:
        return self._in_tables.get("HEAD", "") if self.has_reftable else self._text("HEAD").strip()

    def log(self, ref: str) -> list[LogEntry]:
        """Oldest first."""
        if self.has_reftable:
            with _reading("reftable"):
                return reftable.logs(self.folder, self.id_size).get(ref, [])
        found, width = [], 2 * self.id_size + 1
        for line in self._text(f"logs/{ref}").split("\n"):
            who, _, message = line[2 * width :].partition("\t")
            if self.is_id(new := line[width : 2 * width - 1]):
                found.append(LogEntry(new, who, message))
        return found

    @cached_property
    def stash(self) -> dict[str, str]:
        """Oldest first: `ID N MESSAGE` -> who made it and when. N tells equal entries apart."""
        found: dict[str, str] = {}
        for entry in self.log(STASH):
            number = sum(name.startswith(entry.new) for name in found)
            found[f"{entry.new} {number} {entry.message}"] = entry.who
        return found

    @cached_property
    def operation_files(self) -> dict[str, bytes]:
        """In a reftable, some of them are refs."""
        found = {path: self.folder.read(path) for top in OPERATION_FILES for path in self.folder.below(top)}
        as_refs = self._in_tables if self.has_reftable else {}
        return found | {name: as_refs[name].encode() for name in OPERATION_FILES if name in as_refs}

    @property
    def operation(self) -> str:
        """Its name, and a digest of how far it has got."""
        there = {*self.operation_files, *(path.partition("/")[0] for path in self.operation_files)}
        known = OPERATIONS | {"BISECT_START": "bisect"}
        name = next((word for path, word in known.items() if path in there), "")
        return name and f"{name} {digest(repr(sorted(self.operation_files.items())).encode()).hex()}"

    @cached_property
    def index(self) -> dict[str, list[bytes]]:
        """Each path's entries, without the name. One that is in conflict has several."""
        found: dict[str, list[bytes]] = {}
        with _reading("index"):
            entries = gitindex.entries(self.folder.read, self.id_size) if self.folder.below("index") else []
        for name, fields in entries:
            found.setdefault(os.fsdecode(name), []).append(fields)
        return found

    def staged(self, path: str) -> str:
        """Mode, id and flags. The rest of an entry is only git's cache of the file's times."""
        return " ".join([gitindex.meaning(fields, self.id_size).hex() for fields in self.index.get(path, ())])

    def sections(self, of_the_format: bool = False) -> dict[str, str]:
        """Of the config: each one's heading, and all its text."""
        found: dict[str, str] = {}
        for match in SECTION.finditer(PLACE.sub(b"", self.folder.read("config"))):
            if bool(_FORMAT.match(name := os.fsdecode(match[1]))) == of_the_format:
                found[name] = found.get(name, "") + os.fsdecode(match[0]).rstrip("\n") + "\n"
        return found

    def is_damaged(self, path: str) -> bool:
        if path == "config":
            return not self.sections(of_the_format=True)
        if path == "packed-refs":
            return not _PACKED.fullmatch(self.folder.read(path))
        try:
            self.index  # noqa: B018
        except Unreadable:
            return True
        return False

    def values(self, kind: Kind) -> Mapping[str, str]:
        """What a `GitChange` of that kind would have for each name."""
        if kind == "ref":
            return self.refs(BRANCH, TAG)
        if kind == "stash":
            return self.stash
        if kind == "staged":
            return {path: self.staged(path) for path in self.index}
        if kind == "config":
            return self.sections()
        if kind == "file":
            paths = [path for top in OWN_FILES for path in self.folder.below(top)]
            return {path: digest(self.folder.read(path)).hex() for path in paths}
        if kind == "damage":  # which objects are missing is found on the disk
            return {"objects": DAMAGED} | {one: DAMAGED if self.is_damaged(one) else SOUND for one in FRAGILE}
        if kind == "place":
            return {"": os.fsdecode(b"".join(PLACE.findall(self.folder.read("config"))))}
        return {"": self.head if kind == "head" else self.operation}

    def checked_out(self) -> set[str]:
        """Also the branch that a rebase has left for the moment."""
        rebased = [self._text(f"{folder}/head-name").strip() for folder in ("rebase-merge", "rebase-apply")]
        return {name for name in [self.head.removeprefix("ref: "), *rebased] if name.startswith(BRANCH)}
