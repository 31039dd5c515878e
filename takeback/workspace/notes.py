"""What a restore could not do, or leaves for the user to do. Notes never change the exit code."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from .. import system
from ..basics import words
from ..history import entries as e
from ..history.choose import Choice
from ..history.entries import Change
from ..history.plan import Plan
from ..history.timeline import counts
from .view import View

_LOCK_FILES = {
    *("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"),
    *("uv.lock", "poetry.lock", "Pipfile.lock", "pdm.lock", "pylock.toml", "requirements.txt", "pixi.lock"),
    *("Cargo.lock", "go.sum", "Gemfile.lock", "composer.lock", "mix.lock", "Podfile.lock", "pubspec.lock"),
    *("deno.lock", "packages.lock.json", "Package.resolved", "gradle.lockfile"),
}


def about_plan(view: View, plan: Plan, when: str) -> Iterator[str]:
    yield from about_left(view, plan.left, when)
    for source, target in plan.moved.items():
        old, new = words.quoted(source), words.quoted(target)
        yield f"{old} was not covered and was moved {when}. It is still at {new}: move it back yourself."
    if plan.kept_folders:
        tops = [path for path in plan.kept_folders if not set(e.parents(path)) & set(plan.kept_folders)]
        yield f"{words.listed([path + '/' for path in tops])} stays, for the ignored or skipped files in it."
    if locks := [action.path for action in plan.actions if action.path.rpartition("/")[2] in _LOCK_FILES]:
        yield f"{words.listed(locks)} changes, but installed packages do not. Reinstall them."
    if plan.databases:
        yield f"{words.listed(plan.databases)} is a SQLite database. Restart whatever has it open."


def about_left(view: View, left: Sequence[Change], when: str) -> Iterator[str]:
    groups: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for change in left:
        if not e.is_cache(change.path) and (story := _story(view, change)):
            groups[story].append(change.path)
    for (happened, why, so), paths in groups.items():
        was, it_is = ("was", "It is") if len(paths) == 1 else ("were", "They are")
        so = so.format(it=words.it(paths), path=words.quoted(paths[0]) if len(paths) == 1 else "PATH")
        yield f"{words.listed(paths)} {was} {happened} {when}. {it_is} {why}, so {so}"


def _story(view: View, change: Change) -> tuple[str, str, str] | None:
    """What happened to a path that a restore leaves alone, what kind of path it is, and what follows."""
    before, after, now = change.before, change.after, view.get(change.path)
    stays = "takeback leaves {it} alone."
    if before is None:
        if after and after.kind == e.SKIPPED and after.why not in (e.IGNORED, e.SETTING, e.STORE):
            return "added", words.WHY[after.why], stays
        was_covered = after and after.kind != e.SKIPPED and not after.private
        return ("added", "not covered any more", stays) if was_covered and now else None
    happened = "deleted" if after is None else "changed"
    if before.kind != e.SKIPPED:
        if now and now.kind == e.SKIPPED:
            return happened if before.private else "covered", f"{words.WHY[now.why]} now", stays
        return happened, "ignored", "takeback overwrites {it} only when asked: takeback {path}"
    if before.why in (e.CLUTTER, e.STORE):
        return None
    if after and after.kind != e.SKIPPED and before.why in e.BY_RULE:
        return "not covered at first", "not new", stays
    advice = " Fetch or clone it again." * (before.why == e.GIT)
    if (
        before.why == e.IGNORED
        and not e.is_rebuildable(change.path)
        and not view.project.settings.keep_ignored
    ):
        advice = " Next time: takeback init --keep-ignored"
    return happened, words.WHY[before.why], f"there is no copy.{advice}"


def about_commits(view: View, start: int) -> Iterator[str]:
    began, now = view.at(start).git, view.now.git
    if (
        began
        and now
        and began["head"]
        and not system.same_folder(began.get("inode") or now["inode"], now["inode"])
    ):
        yield (
            f".git has been replaced; the old one was at {began['head'][:7]}. "
            "There is no copy of it, so commits and stashes that were never pushed do not come back."
        )
    elif began and now and began["head"] != now["head"] and now["head"]:
        was = f" from {began['head'][:7]}" if began["head"] else ""
        yield (
            f"Git has moved{was} to {now['head'][:7]}, on {words.branch(now)}. "
            "Commits stay as they are: only files change."
        )


def about_choice(view: View, choice: Choice, whole: bool) -> Iterator[str]:
    timeline, turn = view.timeline, choice.turn
    newer = [
        change for span in choice.passed for change in timeline.live(span) if not change.path.endswith(".log")
    ]
    yield from about_left(
        view,
        list({change.path: change for change in newer if change.before}.values()),
        "in a later turn" if turn else "in a turn",
    )
    own = [] if not turn or not whole else [choice.call] if choice.call else turn.calls
    for call in [*own, *choice.beyond[:10]]:
        if call.went_beyond:
            yield (
                f"Not taken back: {words.short(call.about['label'], 100)} "
                f"({words.plain(call.about['reason'])})"
            )
    if turn and whole and not choice.call:
        between = [span for span in range(turn.start + 1, turn.end + 1) if timeline.is_yours(span)]
        if yours := sorted(
            {change.path for span in between for change in timeline.live(span) if counts(change)}
        ):
            yield f"Left as yours, because no tool call was running: {words.listed(yours)}."
