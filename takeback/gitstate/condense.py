"""`git gc` writes all objects anew. Of a pack that it drops, only what the new one lacks is kept."""

import os
from collections.abc import Collection

from ..store.packfile import Pack
from ..system import files, host
from .links import REPLACEMENTS, Links
from .objects import DAMAGE, ObjectFolder, is_sound

_ALWAYS_FEW = 100


class Condenser:
    def __init__(self, links: Links, current: Collection[str], id_size: int) -> None:
        """`current` are the object files that the repository has now."""
        self._links, self._id_size = links, id_size
        self._current = {name for name in current if os.path.exists(links.path_of(name))}
        stems = [name[:-4] for name in sorted(self._current) if name.endswith(".idx")]
        self._packs = {stem: self._pack(stem) for stem in stems if f"{stem}.pack" in self._current}
        self._verified: dict[str, bool] = {}

    def _pack(self, stem: str) -> Pack:
        return Pack(self._links.path_of(f"{stem}.idx")[:-4], self._id_size)

    def _is_sound(self, name: str) -> bool:
        if name not in self._verified:
            self._verified[name] = is_sound(self._links.path_of(name), name)
        return self._verified[name]

    def name_replacements(self, stem: str) -> bool:
        """Writes the list of the files that can stand for a pack. False if they would take as much room."""
        pack = self._pack(stem)
        try:
            replacements, unique, total = self._share_out(pack)
            if len(unique) > max(_ALWAYS_FEW, total // 4) or not all(map(self._is_sound, replacements)):
                return False
            folder, room = ObjectFolder(self._links.objects(self._id_size), self._id_size), _half_of(pack)
            for oid in unique:
                if not self._is_sound(_loose_name(oid)):
                    if not (found := folder.read(oid)):
                        return False
                    host.remove(self._links.path_of(_loose_name(oid)))
                    room -= folder.write(oid, found)
                if room < 0:
                    return False
        except DAMAGE:
            return False
        listed = "".join(f"{name}\n" for name in sorted({*replacements, *map(_loose_name, unique)}))
        files.write_durably(pack.stem + REPLACEMENTS, listed.encode())
        return True

    def _share_out(self, pack: Pack) -> tuple[set[str], list[bytes], int]:
        """The current files that hold its objects, the objects that none holds, and how many it has."""
        replacements, unique, total = set(), [], 0
        for byte in range(256):
            left = pack.ids(byte)
            total += len(left)
            for stem, other in self._packs.items():
                if left and not left.isdisjoint(theirs := other.ids(byte)):
                    replacements |= {f"{stem}.pack", f"{stem}.idx"}
                    left -= theirs
            replacements |= self._current.intersection(map(_loose_name, left))
            unique += [oid for oid in left if _loose_name(oid) not in self._current]
        return replacements, unique, total


def _loose_name(oid: bytes) -> str:
    return f"objects/{oid.hex()[:2]}/{oid.hex()[2:]}"


def _half_of(pack: Pack) -> int:
    return os.path.getsize(pack.stem + ".pack") // 2
