"""Takes one change back from a path that may have changed again since."""

from ...model.entries import FILE, FOLDER, SKIPPED, Change, Entry, is_a, same
from ...snapshot.present import Present
from ...store.objects import BLOB


class Clashes(Exception):
    """The change and the later edits cannot both be had."""


def take_back(change: Change, now: Entry | None, present: Present, resuming: bool = False) -> Entry | None:
    """What the path should become. `resuming` accepts what a killed restore leaves half done."""
    before, after = change.before, change.after
    if is_a(SKIPPED, before):
        raise Clashes
    untouched, back_already = same(now, after), same(now, before)
    if untouched or back_already:
        return before
    if now is None:
        return _deleted_since(before, after, resuming)
    made_this_folder = now.kind == FOLDER and is_a(FOLDER, after) and not is_a(FOLDER, before)
    if made_this_folder:  # the planner keeps it if anything stays in it
        return before
    if before is None or before.kind != now.kind:
        raise Clashes
    if after is None or after.kind != now.kind:
        return _made_again(before, now, resuming)
    return _edited_since(before, after, now, present, resuming)


def _deleted_since(before: Entry | None, after: Entry | None, resuming: bool) -> Entry | None:
    if is_a(FOLDER, before) and is_a(FOLDER, after):
        return None  # only its mode had changed
    if resuming and is_a(FOLDER, before) != is_a(FOLDER, after):
        return before  # killed between removing a folder and putting a file there, or the reverse
    raise Clashes


def _made_again(before: Entry, now: Entry, resuming: bool) -> Entry:
    if now.kind == FOLDER:
        return before if resuming else now
    if now.oid != before.oid:
        raise Clashes
    return before


def _edited_since(before: Entry, after: Entry, now: Entry, present: Present, resuming: bool) -> Entry:
    changed_bits = before.mode ^ after.mode
    mode = (before.mode & changed_bits) | (now.mode & ~changed_bits)
    if now.kind == FOLDER:
        return Entry(FOLDER, before.mode if resuming else mode)
    if now.oid == after.oid:
        oid = before.oid
    elif before.oid in (after.oid, now.oid):
        oid = now.oid
    else:
        oid = _merged_text(before, after, now, present)
    return Entry(now.kind, mode, oid)


def _merged_text(before: Entry, after: Entry, now: Entry, present: Present) -> bytes:
    from ...store.libgit import merge

    texts = [text for side in (after, now, before) if (text := present.text(side.oid)) is not None]
    merged = merge(*texts) if now.kind == FILE and len(texts) == 3 else None
    if merged is None:
        raise Clashes
    return present.objects.add(BLOB, merged)
