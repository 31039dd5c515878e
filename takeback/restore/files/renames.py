"""Finds the files that were renamed, so that their edits are merged under the right name."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from ...model.entries import FILE, Change, Entry, same
from ...snapshot.present import Present

Blobs = dict[str, bytes]  # path -> id
Spans = Callable[[], Iterable[Sequence[Change]]]
Stretches = Mapping[str, Sequence[Change]]


def by_the_turn(changes: Stretches, present: Present) -> dict[str, str]:
    """New name -> old name, for the files that these changes renamed and that were edited afterwards."""
    whole = [stretch[0] for stretch in changes.values() if len(stretch) == 1]
    added = _added(whole)
    edited = {
        one for one in added if _is_file(now := present.get(one)) and not same(now, changes[one][0].after)
    }
    if not edited:
        return {}
    deleted = {path: oid for path, oid in _deleted(whole).items() if present.get(path) is None}
    return {new: old for new, old in _pair(deleted, added, edited, present).items() if new in edited}


def since(changes: Stretches, spans: Spans, present: Present) -> dict[str, str]:
    """Old name -> present name, for the files that these changes edited and that were renamed afterwards."""
    edited = [path for path, one in changes.items() if _is_file(one[0].before) and _is_file(one[-1].after)]
    trails = {path: path for path in edited if present.get(path) is None}  # name so far -> old name
    for span in spans() if trails else ():
        deleted = _deleted(span)
        if not trails.keys().isdisjoint(deleted):
            added = _added(span)
            for new, old in _pair(deleted, added, added, present).items():
                if old in trails:
                    trails[new] = trails.pop(old)
    return {old: new for new, old in trails.items() if new not in changes and _is_file(present.get(new))}


def old_name(path: str, changes: Sequence[Change], present: Present) -> str:
    """Of a file that these changes added, by git's own measure. Empty if it is new."""
    from ...store.libgit import most_alike

    deleted, added = _deleted(changes), _added(changes)
    if path not in added or not deleted:
        return ""
    if old := _pair(deleted, added, [path], present).get(path):
        return old
    moved = set(added.values())
    olds = {old: present.text(oid) or b"" for old, oid in deleted.items() if oid not in moved}
    return most_alike(olds, {path: present.text(added[path]) or b""}, 50).get(path, "")


def _is_file(entry: Entry | None) -> bool:
    return entry is not None and entry.kind == FILE and not entry.private


def _added(changes: Sequence[Change]) -> Blobs:
    return {one.path: new.oid for one in changes if (new := one.after) and _is_file(new) and not one.before}


def _deleted(changes: Sequence[Change]) -> Blobs:
    return {one.path: old.oid for one in changes if (old := one.before) and _is_file(old) and not one.after}


def _pair(deleted: Blobs, added: Blobs, wanted: Collection[str], present: Present) -> dict[str, str]:
    """New -> old, where that is beyond doubt. Equal content goes first, and within that, equal names."""
    found: dict[str, str] = {}
    for match in (_equal, _alike):
        for depth in (3, 2, 1, 0):
            taken = set(found.values())
            olds = _by_ending({path: oid for path, oid in deleted.items() if path not in taken}, depth)
            left = [path for path in (added if match is _equal else sorted(wanted)) if path not in found]
            news = _by_ending({path: added[path] for path in left}, depth)
            for ending in olds.keys() & news.keys():
                found |= match(olds[ending], news[ending], present)
    return found


def _by_ending(blobs: Blobs, depth: int) -> dict[str, Blobs]:
    groups: dict[str, Blobs] = {}
    for path, oid in blobs.items():
        groups.setdefault("/".join(path.split("/")[::-1][:depth]), {})[path] = oid
    return groups


def _unique(blobs: Blobs) -> dict[bytes, str]:
    paths: dict[bytes, list[str]] = {}
    for path, oid in blobs.items():
        paths.setdefault(oid, []).append(path)
    return {oid: found[0] for oid, found in paths.items() if len(found) == 1}


def _equal(deleted: Blobs, added: Blobs, present: Present) -> dict[str, str]:
    """Any two empty files are equal, which says nothing about them."""
    olds, news = _unique(deleted), _unique(added)
    shared = olds.keys() & news.keys()
    return {news[oid]: olds[oid] for oid in shared if any(map(bytes.strip, present.objects.chunks(oid)))}


def _alike(deleted: Blobs, added: Blobs, present: Present) -> dict[str, str]:
    from ...store.libgit import most_alike

    def texts(blobs: Blobs) -> dict[str, bytes]:
        read = {path: present.text(oid) or b"" for path, oid in blobs.items()}
        return {path: text for path, text in read.items() if len(set(text.splitlines())) > 4}

    olds, news = texts(deleted), texts(added)
    one_way = most_alike(olds, news)
    if len(olds) == len(news) == 1:
        return one_way
    other_way = most_alike(dict(reversed(olds.items())), dict(reversed(news.items())))  # shows up ties
    return dict(one_way.items() & other_way.items())
