"""What a restore could not do, or leaves for the user to do. Notes never change the exit code."""

from collections.abc import Iterator, Sequence

from ..basics.record import replace
from ..history.notes import During, LeftAlone, Remark
from ..history.plan import Action
from ..model import entries as e
from ..model.entries import SKIPPED, Change, same
from .present import Present

_LOCK_FILES = {
    *("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"),
    *("uv.lock", "poetry.lock", "Pipfile.lock", "pdm.lock", "pylock.toml", "requirements.txt", "pixi.lock"),
    *("Cargo.lock", "go.sum", "Gemfile.lock", "composer.lock", "mix.lock", "Podfile.lock", "pubspec.lock"),
    *("deno.lock", "packages.lock.json", "Package.resolved", "gradle.lockfile"),
}


def about_actions(actions: Sequence[Action], databases: Sequence[str]) -> Iterator[Remark]:
    if locks := tuple(action.path for action in actions if action.path.rpartition("/")[2] in _LOCK_FILES):
        yield Remark("lock files", locks)
    if databases:
        yield Remark("databases", tuple(databases))


def about_left(present: Present, left: Sequence[Change], during: During) -> list[LeftAlone]:
    """One note for all the paths that have the same story."""
    groups: dict[LeftAlone, list[str]] = {}
    for change in left:
        if not e.is_cache(change.path) and (story := _story(present, change, during)):
            groups.setdefault(story, []).append(change.path)
    return [replace(story, paths=tuple(paths)) for story, paths in groups.items()]


def _story(present: Present, change: Change, during: During) -> LeftAlone | None:
    before, after, now = change.before, change.after, present.get(change.path)
    if before is None:
        is_routine = after and after.why in (e.IGNORED, e.SETTING) and e.changes_by_itself(change.path)
        if (
            after
            and after.kind == SKIPPED
            and after.why not in (e.STORE, e.WORKTREE)
            and now
            and not is_routine
        ):
            return LeftAlone((), "skipped", "added", during, after.cause or after.why)
        was_covered = after and after.kind != SKIPPED and not after.private
        return LeftAlone((), "uncovered", "added", during) if was_covered and now else None
    note = LeftAlone((), "private", "deleted" if after is None else "changed", during)
    if before.kind != SKIPPED:
        if now and now.kind == SKIPPED:
            happened = note.happened if before.private else "covered"
            return LeftAlone((), "skipped now", happened, during, now.cause or now.why)
        return note
    moved_back = after is None and now and same(now, before) and now.identity == before.identity != ""
    rebuilt = e.hides(after) and (e.is_disposable(change.path) or change.path == ".git")  # see GitChanged
    if before.why in (e.CLUTTER, e.STORE) or before.cause == e.KEPT or moved_back or rebuilt:
        return None
    if after and after.kind != SKIPPED and before.why in e.BY_RULE:
        return replace(note, because="not new")
    precious = before.why == e.IGNORED and not e.is_rebuildable(change.path)
    helps = precious and not present.project.settings.keep_ignored
    return replace(note, because="no copy", why=before.cause or before.why, copies_would_help=helps)
