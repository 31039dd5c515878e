"""Erases every stored copy of a path. Commits are rewritten; their ids, being fields, survive."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from itertools import pairwise

from ..basics import fastjson, progress
from ..basics.errors import DamagedStore, TakebackError
from ..history import entries as e
from ..history.checkpoint import SAVE, Checkpoint
from ..history.entries import FOLDER, Entry
from ..parts.files import trees
from ..parts.files.trees import Snapshots
from ..project.project import Project
from ..store.check import Reachable
from ..store.objects import COMMIT, TREE
from ..store.repo import Store
from ..store.sweep import Sweep
from ..store.writer import Writer
from .record import Capture, make_home, sound_tip


@dataclass
class Forgotten:
    path: str
    versions: int = 0
    checkpoints: int = 0
    set_aside_stores: int = 0
    also_at: list[str] = field(default_factory=list)  # other paths that hold the same bytes


def survey(project: Project, path: str) -> Forgotten:
    if not path:
        raise TakebackError("That is the whole project.", "To drop its history: `takeback prune --keep 0d`.")
    store, result = project.store, Forgotten(path, set_aside_stores=len(project.store.set_aside_stores()))
    snapshots, copies = Snapshots(store.read), set[bytes]()
    try:
        history = list(store.walk(store.tip()))
        for checkpoint in history:
            entry = snapshots.get(checkpoint, path)
            if entry and entry.kind != e.SKIPPED:
                result.checkpoints += 1
                copies.update(
                    one.oid for _, one in [(path, entry), *snapshots.below(entry)] if one.kind == e.FILE
                )
        result.versions = len(copies)
        result.also_at = sorted(set(_same_bytes_elsewhere(snapshots, history, path, copies)))
    except DamagedStore:
        result.set_aside_stores += 1
    return result


def _same_bytes_elsewhere(
    snapshots: Snapshots, history: list[Checkpoint], path: str, copies: set[bytes]
) -> Iterator[str]:
    if not copies:
        return
    appearances = list(snapshots.below(history[-1].top()))
    for newer, older in pairwise(history):
        appearances += [
            (change.path, change.after) for change in snapshots.changes(older, newer) if change.after
        ]
    for other, entry in appearances:
        if (
            entry.oid in copies
            and not e.is_under(other, [path])
            and next(iter(snapshots.read(entry.oid)), None)
        ):
            yield other


def forget(project: Project, path: str) -> None:
    make_home()
    project.follow_rename()
    store = project.store
    with store.lock("clean.lock", patience=600), store.lock():
        tip, _ = sound_tip(store)
        try:
            _rewrite(project, tip, path)
        except DamagedStore:
            store.set_aside()
            _rewrite(project, sound_tip(store)[0], path)
        for damaged in store.set_aside_stores():
            _erase_from_damaged(damaged, path)
        store.remember_packs()


def cover_again(project: Project, path: str) -> None:
    with project.store.lock():
        tip, _ = sound_tip(project.store)
        if not tip or path not in tip.forgotten:
            raise TakebackError(f"{path} has not been forgotten.", "`takeback status` lists what is skipped.")
        _save_with(
            project, tip, [other for other in tip.forgotten if other != path], f"covering {path} again"
        )


def _save_with(project: Project, tip: Checkpoint | None, forgotten: list[str], label: str) -> Checkpoint:
    capture = Capture(project, Writer(project.store), tip)
    capture.scan.forgotten = capture.new.forgotten = forgotten
    capture.new.kind, capture.new.label = SAVE, label
    capture.take()
    return capture.commit()


def _rewrite(project: Project, tip: Checkpoint | None, path: str) -> None:
    store = project.store
    history = list(store.walk(tip or _save_with(project, None, [path], "first checkpoint")))[::-1]
    writer, parent = Writer(store), b""
    rewritten: dict[tuple[bytes, bytes, int], tuple[bytes, bytes]] = {}

    def without(folder: Entry, names: list[str]) -> tuple[bytes, bytes]:
        key = (folder.oid, folder.extra, len(names))
        if key not in rewritten:
            entries, rules = trees.read_folder(folder, store.read)
            entry = entries.get(names[0])
            if entry and len(names) == 1:
                entries[names[0]] = e.skipped(e.FORGOTTEN, FOLDER)
            elif entry and entry.kind == FOLDER:
                entry.oid, entry.extra = without(entry, names[1:])
            rewritten[key] = trees.write_folder(entries, rules, folder.private, writer.add)
        return rewritten[key]

    history[-1].forgotten = sorted({*history[-1].forgotten, path})
    for count, checkpoint in enumerate(history):
        progress.report("Rewriting checkpoints", count, len(history))
        checkpoint.files, checkpoint.extra = (oid.hex() for oid in without(checkpoint.top(), path.split("/")))
        if fastjson.dumps(path.rpartition("/")[2])[1:-1] in fastjson.dumps(checkpoint.call):
            # The command that wrote the file may spell out what is in it.
            checkpoint.call = checkpoint.call | {"label": "(forgotten)", "arguments": {}, "compensate": []}
        checkpoint.parent = parent
        if checkpoint is not history[-1]:
            parent = checkpoint.commit = writer.add(
                COMMIT, checkpoint.to_commit(writer.add(TREE, checkpoint.tree()))
            )
    writer.flush()
    store.append(history[-1])
    store.cut_at(None)
    store.drop_caches("progress")
    kept = Reachable(store)
    for checkpoint in history:
        kept.add(checkpoint)
    Sweep(store).run(kept, nullcontext, history[-1].commit)


def _erase_from_damaged(store: Store, path: str) -> None:
    """Keep only what can be shown to belong to other paths. The rest might be a copy."""
    sweep, kept = Sweep(store), Reachable(store, tolerant=True)

    def keep_all_but(tree: bytes, names: list[str]) -> None:
        with suppress(DamagedStore):
            for mode, name, oid in list(trees.rows(store.read(tree))):
                if name != names[0]:
                    kept.ids.update(list(kept.add_tree(oid)) if mode == trees.TREE_MODE else [oid])
                elif names[1:] and mode == trees.TREE_MODE:
                    keep_all_but(oid, names[1:])
            kept.ids.add(tree)

    for oid, size in sweep.sizes().items():
        with suppress(DamagedStore, ValueError):
            raw = store.read(oid) if size < 1_000_000 else b""
            if raw.startswith(b"tree ") and not (checkpoint := Checkpoint.from_commit(oid, raw)).call:
                kept.ids.update((oid, bytes.fromhex(raw[5:45].decode())))
                for tree in filter(None, (checkpoint.top().oid, checkpoint.top().extra)):
                    keep_all_but(tree, path.split("/"))
    sweep.run(kept, nullcontext)
