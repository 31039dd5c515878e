"""Erases every stored copy of a path."""

import os
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import cache
from itertools import pairwise

from ..basics import progress, words
from ..basics.errors import DamagedStore, TakebackError
from ..basics.record import Record, replace
from ..gitstate import forgetting
from ..gitstate.upkeep import Upkeep
from ..guard import audit
from ..history.authors import TAKEBACK
from ..model import entries as e
from ..model.entries import FOLDER
from ..model.packages import PACKAGES
from ..model.records import SAVE, Checkpoint
from ..project import Project, make_home
from ..recording import expiry
from ..recording.transaction import Transaction, sound_tip
from ..restore.files.twins import stored_spellings
from ..shell.naming import names_path
from ..snapshot import Policy, packages, watched
from ..snapshot.pool import WORKER_LOCK, Pool
from ..snapshot.trees import Trees, top_of
from ..store import codec, overflow
from ..store.check import Reachable
from ..store.objects import TREE_MODE, tree_rows
from ..store.repo import Store
from ..store.sweep import Sweep
from ..system import files, host
from .rewriting import Rewriter


class Forgotten(Record):
    path: str
    set_aside_stores: int
    audit_records: int
    versions: int = 0
    checkpoints: int = 0
    also_at: tuple[str, ...] = ()  # other paths that hold the same bytes
    git_files: int = 0  # object files that git has dropped, which may hold it
    in_git: bool = False  # git itself still has it
    repositories: tuple[str, ...] = ()  # whose record goes
    deleted_repositories: tuple[str, ...] = ()  # whose copy stays, and may hold it


def forget(project: Project, path: str) -> None:
    for spelt in stored_spellings(project, path):
        _forget(project, spelt)


def _forget(project: Project, path: str) -> None:
    make_home()
    project.follow_rename()
    store = project.store
    with store.lock("clean.lock", patience=600), store.lock(WORKER_LOCK, patience=600), store.lock():
        try:
            expiry.erase(store, [path])
            _erase(project, path)
        except DamagedStore:
            store.set_aside()
            _erase(project, path)
        for damaged in store.set_aside_stores():
            _erase_from_damaged(damaged, path)
        _drop_unlisted_copies(store)
        Upkeep(store).forget_dropped(list(store.walk(store.tip())))
        store.remember_packs()
    audit.erase(store, path)
    for other in expiry.all_projects():  # a call there may have mentioned it
        if other.root != project.root and files.listing(other.store.rescue):
            with suppress(DamagedStore), other.store.lock():
                expiry.erase(other.store, [other.name_of(project.full(path))])


def _drop_unlisted_copies(store: Store) -> None:
    """A killed hook or a damaged store may have left rescue copies whose paths nobody knows."""
    pool = Pool(store)
    listed = {pool.path_of(entry) for _, entry in expiry.every_version(store)}
    for copy in set(pool.all_files()) - listed:
        host.remove(copy)
    expiry.drop_unshared()


def survey(project: Project, path: str) -> Forgotten:
    if not path:
        hint = f"To drop its history: `takeback prune --keep 0d -C {words.quoted(project.root)}`."
        raise TakebackError("That is the whole project.", hint)
    store = project.store
    found = Forgotten(path, len(store.set_aside_stores()), audit.erase(store, path, dry_run=True))
    trees = Trees(store.read)
    try:
        history = list(store.walk(store.tip()))
        stored = [entry for one in history if (entry := trees.get(one, path)) and entry.kind != e.SKIPPED]
        entries = [*stored, *(entry for top in stored for _, entry in trees.below(top))]
        copies = {entry.oid for entry in entries if entry.kind == e.FILE and entry.content == "stored"}
        pool, rescued = Pool(store), expiry.every_version(store)
        kept = {one.oid for at, one in rescued if e.is_under(at, [path]) and pool.has(one)}
        also_at = sorted(set(_copies_elsewhere(trees, history, path, copies))) if copies else ()
        found = _with_git(found, store, history, copies) if history else found
    except DamagedStore:
        return replace(found, set_aside_stores=found.set_aside_stores + 1)
    return replace(found, versions=len(copies | kept), checkpoints=len(stored), also_at=tuple(also_at))


def _with_git(found: Forgotten, store: Store, history: list[Checkpoint], copies: set[bytes]) -> Forgotten:
    git, path = Upkeep(store), found.path
    places = {one.unit.at for one in git.repositories(history)}
    going = {at for at in places if e.overlap(at, path)}
    spared = [one for one in git.deleted(history) if one.unit.at not in going]
    around = {one.unit.at for one in spared if e.is_under(path, [one.unit.work_tree or ""])}
    return replace(
        found,
        in_git=forgetting.still_holds(store, history[0], path, copies),
        git_files=len(git.dropped_by_git(history[0], spared)),
        repositories=tuple(sorted(going)),
        deleted_repositories=tuple(sorted(around)),
    )


def _copies_elsewhere(
    trees: Trees, history: list[Checkpoint], path: str, copies: set[bytes]
) -> Iterator[str]:
    appearances = list(trees.below(top_of(history[-1])))
    for newer, older in pairwise(history):
        appearances += [(one.path, one.after) for one in trees.changes(older, newer) if one.after]
    for other, entry in appearances:
        if entry.oid in copies and not e.is_under(other, [path]) and trees.read(entry.oid):
            yield other


def cover_again(project: Project, path: str) -> None:
    with project.store.lock():
        tip, _ = sound_tip(project.store)
        if not tip or path not in (*tip.forgotten, *tip.still_ignored):
            raise TakebackError(f"{path} has not been forgotten.", "`takeback status` lists what is skipped.")
        forgotten, still_ignored = (
            [one for one in paths if one != path] for paths in (tip.forgotten, tip.still_ignored)
        )
        tip = replace(tip, still_ignored=tuple(still_ignored))
        _save(project, tip, tuple(forgotten), f"covering {path} again")


def _save(project: Project, tip: Checkpoint | None, forgotten: tuple[str, ...], label: str) -> Checkpoint:
    transaction = Transaction(project, tip)
    draft = replace(transaction.copy.draft(), kind=SAVE, agent=TAKEBACK, label=label, forgotten=forgotten)
    in_a_turn = any(session.open for session in draft.sessions.values())
    snapshot = transaction.copy.snapshot(draft, Policy("hold" if in_a_turn else "adopt"))
    return transaction.commit(snapshot, snapshot.checkpoint)


def _rewrite(project: Project, tip: Checkpoint | None, path: str) -> None:
    store = project.store
    history = list(store.walk(tip or _save(project, None, (path,), "first checkpoint")))[::-1]
    rewriter, blanked = Rewriter(store, {path}, lambda *_: e.skipped(e.FORGOTTEN, FOLDER)), set[str]()

    @cache
    def git_without(tree: str) -> str:
        return forgetting.without(bytes.fromhex(tree), path, store.read, rewriter.objects.add).hex()

    @cache
    def packages_without(tree: str) -> str:
        return packages.without(tree, path, rewriter.objects)

    for number, old in enumerate(history):
        progress.report("Rewriting checkpoints", number, len(history))
        parts = dict(rewriter.with_files_changed(old).parts)
        if e.RESCUE in parts:
            parts[e.RESCUE] = watched.without(old, path, rewriter.objects)
        if e.GIT in parts:
            parts[e.GIT] = git_without(parts[e.GIT])
        if PACKAGES in parts:
            parts[PACKAGES] = packages_without(parts[PACKAGES])
        new = replace(old, parts=parts)
        if (call := old.call) and names_path([call.label, call.arguments, call.paths, call.mentions], path):
            # The command that wrote the file may spell out what is in it.
            blank = replace(call, label="(forgotten)", arguments={}, compensate=(), mentions=(), scope=None)
            new = replace(new, call=blank)
            blanked.add(call.label)
        if old.restore and old.restore.label in blanked:  # an undo of that call, or its redo
            new = replace(new, restore=replace(old.restore, label="(forgotten)"))
        if old is history[-1]:
            new = replace(new, forgotten=tuple(sorted({*old.forgotten, path})))
        rewriter.add(new)
    rewriter.publish()


def _erase(project: Project, path: str) -> None:
    store = project.store
    _rewrite(project, sound_tip(store)[0], path)
    for name in ("progress", "scan", PACKAGES, overflow.CACHE):
        store.drop_caches(name)
    kept = Reachable(store)
    for checkpoint in store.walk(store.tip()):
        kept.add(checkpoint)
    Sweep(store).run(kept, nullcontext, store.tip_id())


def _quotes_a_call(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.call or checkpoint.restore)


def _erase_from_damaged(store: Store, path: str) -> None:
    """Keep only what can be shown to belong to other paths. The rest might be a copy."""
    sweep, kept = Sweep(store), Reachable(store, tolerant=True)

    def keep_all_but(tree: bytes, names: list[str]) -> None:
        with suppress(DamagedStore):
            for mode, name, oid in tree_rows(store.read(tree)):
                if os.fsdecode(name) != names[0]:
                    kept.ids.update(list(kept.add_tree(oid)) if mode == TREE_MODE else [oid])
                elif names[1:] and mode == TREE_MODE:
                    keep_all_but(oid, names[1:])
            kept.ids.add(tree)

    for oid, size in sweep.sizes().items():
        with suppress(DamagedStore, ValueError):
            raw = store.read(oid) if size < 1_000_000 else b""
            if raw.startswith(b"tree ") and not _quotes_a_call(checkpoint := codec.from_commit(oid, raw)):
                kept.ids.update((oid, checkpoint.tree))
                for tree in [
                    tree for name, tree in checkpoint.parts.items() if name not in (e.GIT, PACKAGES)
                ]:
                    keep_all_but(bytes.fromhex(tree), path.split("/"))
    sweep.run(kept, nullcontext)
