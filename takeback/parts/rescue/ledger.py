"""What a checkpoint says about rescue copies: the paths that are being watched, and what happened to some.

An `Entry` here has a version for its `oid`, and the name of its copy in the vault for its `identity`.
"""

from __future__ import annotations

from ...basics import fastjson
from ...basics.errors import DamagedStore
from ...basics.record import Record, replace
from ...model.entries import RESCUE, Change, Entry, is_under
from ...store.objects import BLOB, TREE, tree_of, tree_rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ...store.writer import Preview


class Watched(Record):
    path: str  # in the project, or else a full path
    entry: Entry | None  # None if nothing is there yet
    stamp: int = 0
    has_changed: bool = False  # since the call began; for a folder, also its list of names


class Batch(Record):
    """What one call, or one restore, may change."""

    name: str  # of its folder in the vault
    watched: Sequence[Watched]
    session: str = ""
    turn: str = ""  # none for a restore
    call: str = ""
    is_left_over: bool = False  # its turn has ended, and its command may go on


class Ledger(Record):
    pending: Sequence[Batch] = ()
    changes: Sequence[Change] = ()  # since the checkpoint before


def write(ledger: Ledger, objects: Preview) -> dict[str, str]:
    """Its entry in the checkpoint's tree, if it needs one."""
    pending = [
        [
            one.name,
            one.session,
            one.turn,
            one.call,
            one.is_left_over,
            [[it.path, _row(it.entry), it.stamp, it.has_changed] for it in one.watched],
        ]
        for one in ledger.pending
    ]
    changes = [[one.path, _row(one.before), _row(one.after), one.late_for] for one in ledger.changes]
    lists = {b"pending": pending, b"changes": changes}
    rows = [
        (b"100644", name, objects.add(BLOB, fastjson.dumps(it).encode())) for name, it in lists.items() if it
    ]
    return {RESCUE: objects.add(TREE, tree_of(rows)).hex()} if rows else {}


def read_pending(tree: str, objects: Preview) -> list[Batch]:
    batches = []
    for name, session, turn, call, is_left_over, rows in _list(tree, b"pending", objects):
        watched = [Watched(path, _entry(row), stamp, has_changed) for path, row, stamp, has_changed in rows]
        batches.append(Batch(name, watched, session, turn, call, is_left_over))
    return batches


def read_changes(tree: str, objects: Preview) -> list[Change]:
    return [
        Change(path, _entry(old), _entry(new), RESCUE, late_for)
        for path, old, new, late_for in _list(tree, b"changes", objects)
    ]


def copies(tree: str, objects: Preview) -> list[tuple[str, Entry]]:
    """Each path that has a copy in the vault, and its entry."""
    found = [(one.path, one.entry) for batch in read_pending(tree, objects) for one in batch.watched]
    found += [(change.path, change.before) for change in read_changes(tree, objects)]
    return [(path, entry) for path, entry in found if entry and entry.identity]


def without(tree: str, path: str, objects: Preview) -> str:
    """The ledger with nothing at or below a path. "" if that leaves nothing."""
    pending = [
        replace(batch, watched=[one for one in batch.watched if not is_under(one.path, [path])])
        for batch in read_pending(tree, objects)
    ]
    changes = [change for change in read_changes(tree, objects) if not is_under(change.path, [path])]
    return write(Ledger(pending, changes), objects).get(RESCUE, "")


def _list(tree: str, wanted: bytes, objects: Preview) -> Any:
    rows = tree_rows(objects.read(bytes.fromhex(tree))) if tree else []
    try:
        return fastjson.loads(next((objects.read(oid) for _, name, oid in rows if name == wanted), b"[]"))
    except ValueError:
        raise DamagedStore("a list of rescue copies is malformed") from None


def _row(entry: Entry | None) -> object:
    return entry and [entry.kind, entry.mode, entry.oid.hex(), entry.identity]


def _entry(row: Any) -> Entry | None:
    return Entry(row[0], row[1], bytes.fromhex(row[2]), identity=row[3]) if row else None
