"""What a restore could not do, or leaves for the user to do. Notes never change the exit code."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from .. import entries as e
from .. import words
from ..entries import Change
from ..history.choose import Choice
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
    if plan.kept_folders:
        tops = [path for path in plan.kept_folders if not set(e.parents(path)) & set(plan.kept_folders)]
        yield f"{words.listed([path + '/' for path in tops])} stays, for the ignored or skipped files in it."
    if locks := [action.path for action in plan.actions if action.path.rpartition("/")[2] in _LOCK_FILES]:
        yield f"{words.listed(locks)} changes, but installed packages do not. Reinstall them."
    if plan.databases:
        yield f"{words.listed(plan.databases)} is a SQLite database. Restart whatever has it open."


def about_left(view: View, left: Sequence[Change], when: str) -> Iterator[str]:
    groups: dict[str, list[str]] = defaultdict(list)
    for change in left:
        if not e.is_cache(change.path) and (template := _template(view, change)):
            groups[template].append(change.path)
    for template, paths in groups.items():
        one = len(paths) == 1
        fields = {
            "was": "was" if one else "were",
            "It is": "It is" if one else "They are",
            "it": words.it(paths),
        }
        command = f"takeback {words.quoted(paths[0])}" if one else "takeback PATH"
        yield template.format_map({**fields, "paths": words.listed(paths), "when": when, "command": command})


def _template(view: View, change: Change) -> str:
    before, after = change.before, change.after
    if before is None:
        if after and after.why in (
            e.TOO_LARGE,
            e.UNREADABLE,
            e.RESERVED,
            e.WORKTREE,
            e.GIT,
            e.DEPENDENCY,
            e.SPECIAL,
        ):
            return f"{{paths}} appeared {{when}}. {{It is}} {words.WHY[after.why]}, so takeback leaves {{it}} there."
        now = view.get(change.path)
        if after and after.kind != e.SKIPPED and not after.private and now:
            return "{paths} appeared {when}. {It is} not covered any more, so takeback leaves {it} there."
        return ""
    happened = "deleted" if after is None else "changed"
    if before.private and e.is_a(e.SKIPPED, view.get(change.path)):
        return "{paths} {was} changed {when}, and takeback could not copy {it} again. `takeback show` has the old bytes."
    if before.kind != e.SKIPPED:
        if after and after.kind == e.SKIPPED:
            return "{paths} stopped being covered {when}, so takeback leaves {it} alone."
        return f"{{paths}} {{was}} {happened} {{when}}. {{It is}} ignored, so takeback does not overwrite {{it}} unasked: {{command}}"
    if before.why == e.GIT:
        return (
            "{paths} {was} deleted {when}. takeback keeps no copy of git's own data: fetch or clone it again."
        )
    if before.why in (e.CLUTTER, e.STORE):
        return ""
    if after and after.kind != e.SKIPPED and before.why in e.BY_RULE:
        return "{paths} {was} not covered before, so takeback leaves {it} alone."
    advice = ""
    if (
        before.why == e.IGNORED
        and not e.is_rebuildable(change.path)
        and not view.project.settings.keep_ignored
    ):
        advice = " Next time: takeback init --keep-ignored"
    return f"{{paths}} {{was}} {happened} {{when}}. {{It is}} {words.WHY.get(before.why, 'skipped')}, so there is no copy.{advice}"


def about_commits(view: View, start: int) -> Iterator[str]:
    began, now = view.at(start).git, view.now.git
    if began and now and began["head"] != now["head"] and now["head"]:
        was = f" from {began['head'][:7]}" if began["head"] else ""
        yield f"Git has moved{was} to {now['head'][:7]}, on {words.branch(now)}. Commits stay as they are: only files change."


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
            yield f"Not taken back: {words.short(call.about['label'], 100)} ({words.plain(call.about['reason'])})"
    if turn and whole and not choice.call:
        between = [span for span in range(turn.start + 1, turn.end + 1) if timeline.is_yours(span)]
        if yours := sorted(
            {change.path for span in between for change in timeline.live(span) if counts(change)}
        ):
            yield f"Left as yours, because no tool call was running: {words.listed(yours)}."
