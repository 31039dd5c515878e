"""The reasons for a restore to stop and ask. `--force` answers them all."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from .. import system
from ..basics import words
from ..history.checkpoint import END, Checkpoint
from ..history.choose import Choice, Scope
from ..history.plan import Plan
from ..history.rows import turn_label
from ..history.timeline import Turn, counts, is_loss
from ..parts.files.gitinfo import Repo, branch_mark
from ..store.objects import short_hash
from .view import View

_HOUR = 3600
_LAST_WRITE = 5  # seconds by which an agent's own write may trail its transcript


@dataclass
class Decision:
    reason: str  # one word for programs; docs/commands.md lists them
    message: str
    force: str  # what `--force` would do
    other: list[str] = field(default_factory=list)  # other commands that settle it
    paths: list[str] = field(default_factory=list)


def describe(view: View, turn: Turn) -> str:
    return f'"{words.short(turn_label(turn))}" ({turn.agent}, {view.at(turn.end).id})'


def about_plan(plan: Plan, before_what: str) -> Iterator[Decision]:
    if plan.clashes:
        yield Decision(
            "clash",
            f"Later edits clash with this in {words.listed(plan.clashes)}.",
            f"puts {words.it(plan.clashes)} back as before {before_what}; your version stays in the history",
            ["takeback PATH...  takes back only the files that you name"],
            plan.clashes,
        )
    if plan.in_the_way:
        obstacles = sorted(set(plan.in_the_way.values()))
        yield Decision(
            "in-the-way",
            f"{words.listed(obstacles)} has no stored copy, "
            f"and is in the way of {words.listed(list(plan.in_the_way))}.",
            "restores the rest and leaves that alone",
            ["Or move it elsewhere yourself, then run this again"],
            obstacles,
        )


def about_place(view: View, start: int, end: int | None) -> Iterator[Decision]:
    """Whether the folder and its branch are still the ones that `start` to `end` happened in."""
    timeline = view.timeline
    for span in range(start + 1, timeline.now + 1):
        if view.now.inode and timeline.is_yours(span) and _replaced(view, view.at(span - 1), view.at(span)):
            old = next(view.at(at) for at in range(span - 1, -1, -1) if view.at(at).inode or not at)
            yield Decision(
                "replaced",
                f"{view.project.root} was replaced outside any turn, and may be another project now.",
                "applies the old folder's history to it",
                [f"takeback fork {old.id} FOLDER  brings the old project back elsewhere"],
            )
            break
    if end is None:
        return
    if operation := Repo(view.project.root).operation():
        yield Decision(
            "git-operation", f"A git {operation} is under way.", "goes ahead", [f"git {operation} --abort"]
        )
    began, now = view.at(start).git, view.now.git
    if began and now and began["branch"] != now["branch"]:
        is_new = now["branch"] and branch_mark(now["branch"]) not in began.get("branches", "")
        if not (is_new and view.at(end).git.get("branch") == now["branch"]):
            yield Decision(
                "branch",
                f"That began on {words.branch(began)}, and {words.branch(now)} is checked out now.",
                "changes the files on this branch",
                [f"git switch {began['branch']}"] if began["branch"] else [],
            )


def _replaced(view: View, before: Checkpoint, after: Checkpoint) -> bool:
    if not system.same_folder(before.inode, after.inode):
        return bool(after.inode)
    if not before.inode.endswith(":") or before.files == after.files:
        return False
    # This disk cannot tell a reused inode from the old one, so the contents have to.
    old, new = (view.snapshots.children(side.top()).keys() - {".git"} for side in (before, after))
    return bool(new - old) and 2 * len(old & new) < len(old)


def about_choice(view: View, choice: Choice, scope: Scope, by_id: bool) -> Iterator[Decision]:
    turn = choice.turn
    yield from about_blockers(
        view, choice.blockers, scope, f"passes over it and takes back {describe(view, turn)}" if turn else ""
    )
    if not turn:
        return
    if choice.foreign:
        yield Decision(
            "not-your-turn",
            "This agent session has no turn of its own to take back. "
            f"The newest one is {describe(view, turn)}.",
            "takes that one back",
            [f"takeback undo --turn {view.at(turn.end).id}"],
        )
    if not scope.paths:
        yield from _about_sharing(view, turn, choice.spans)
    if turn.hooked and not choice.call:
        yield from _about_silence(view, turn, scope, by_id)


def about_blockers(view: View, spans: Sequence[int], scope: Scope, force: str) -> Iterator[Decision]:
    for span in spans[:3]:
        live, owners = scope.live(view.timeline, span), view.timeline.owners[span]
        if gap := view.timeline.lost_prompt(span):
            yield Decision(
                "gap",
                f"The checkpoint before a newer {gap['agent']} turn failed ({gap['cause']}), "
                "so its changes cannot be "
                f"told from yours: {words.listed([change.path for change in live if counts(change)])}.",
                force,
                [
                    f"takeback undo --turn {view.at(span).id}  takes back all of those "
                    "changes, whoever made them"
                ],
            )
        else:
            lost = [change.path for change in live if is_loss(change)]
            message = (
                f"The turn {describe(view, owners[-1])} only destroyed {words.listed(lost)}, "
                "of which there is no copy."
            )
            yield Decision("no-copy", message, force, paths=lost)


def _about_sharing(view: View, turn: Turn, spans: Sequence[int]) -> Iterator[Decision]:
    others: dict[str, None] = {}
    paths = set()
    for span in spans:
        sharers = view.timeline.sharers(turn, span)
        if sharers and (changed := {change.path for change in view.timeline.live(span) if counts(change)}):
            others.update({describe(view, other): None for other in sharers})
            paths |= changed
    if others:
        yield Decision(
            "shared",
            f"{describe(view, turn)} ran at the same time as {' and '.join(list(others)[:3])}. "
            f"Either may have changed {words.listed(sorted(paths))}.",
            "takes back all of it",
            ["takeback PATH...  takes back only the files that you name"],
            sorted(paths),
        )


def _about_silence(view: View, turn: Turn, scope: Scope, by_id: bool) -> Iterator[Decision]:
    """Changes long after the agent fell silent are yours, or else its hooks have stopped working."""
    timeline, failed_end = view.timeline, None
    if turn.ended:
        heard = max(
            position
            for position, checkpoint in enumerate(timeline.checkpoints)
            if checkpoint.turn or checkpoint.restore
        )
        last_sign = view.at(heard).time
        spans = [] if by_id else range(heard + 1, timeline.now + 1)
        changed = [change.path for span in spans for change in scope.live(timeline, span) if counts(change)]
    else:
        gaps = [gap for position in range(turn.last + 1, turn.end + 1) for gap in view.at(position).gaps]
        failed_end = next(
            (g for g in gaps if g["kind"] == END and g["session"] == short_hash(turn.session)), None
        )
        last_sign = failed_end["time"] if failed_end else turn.alive or view.at(turn.last).time
        threshold = last_sign + (0 if failed_end else _LAST_WRITE)
        changed = [
            change.path
            for span in turn.spans
            if span > turn.last
            for change in scope.live(timeline, span)
            if counts(change) and view.last_touched(change.path) > threshold
        ]
    if changed and (failed_end or time.time() - last_sign > _HOUR):
        silence = f"was last heard from {words.age(last_sign)}"
        if failed_end:
            silence = (
                f"ended its turn {words.age(last_sign)}, but that checkpoint failed ({failed_end['cause']})"
            )
        fate = "keeps those changes" if turn.ended else "counts those changes as part of it"
        yield Decision(
            "stale",
            f"{turn.agent} {silence}, and {words.listed(sorted(set(changed)))} changed since.",
            f"takes back {describe(view, turn)} and {fate}",
            [
                f"takeback undo --turn {view.now.id}  takes back the changes since"
                if turn.ended
                else "takeback PATH...  takes back only the files that you name"
            ],
            sorted(set(changed)),
        )
