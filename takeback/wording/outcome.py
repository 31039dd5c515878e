"""A restore in words. The commands and the picker show the same text."""

from collections.abc import Callable, Iterator

from ..basics import words
from ..history.entries import FOLDER, is_a, parents
from ..history.plan import Action
from ..history.timeline import REDO, TO
from ..workspace.planning import Outcome

Paint = Callable[[str, str], str]
_COLOURS = {"restored": "green", "reverted": "yellow", "removed": "red"}
_MOST = 40


def headline(outcome: Outcome) -> str:
    label, who = f'"{words.short(outcome.label)}"', f" · {outcome.agent}" if outcome.agent else ""
    if outcome.agent == "save":
        label, who = f"the changes since {label if outcome.label else 'the save'}", ""
    elif outcome.agent == "you" and not outcome.label:
        label, who = f"your edits up to {outcome.id}", ""
    done = outcome.applied
    if outcome.verb == TO:
        text = f"↩ {'Went' if done else 'Would go'} back to {outcome.id} · {words.age(outcome.time)}"
    elif outcome.verb == REDO and not outcome.agent:
        text = f"↪ {'Reversed' if done else 'Would reverse'} {label} · {words.age(outcome.time)}"
    elif outcome.verb == REDO:
        text = f"↪ {'Put' if done else 'Would put'} back {label}{who}"
    else:
        text = f"↩ {'Took' if done else 'Would take'} back {label}{who} · {words.age(outcome.time)}"
    return text + (" (carrying on an unfinished restore)" if outcome.resumed else "")


def _listed(outcome: Outcome) -> list[Action]:
    """A folder is named only when no file in it is."""
    actions = outcome.succeeding()
    implied = {folder for action in actions for folder in parents(action.path)}
    shown = [
        a
        for a in actions
        if not (a.path in implied and a.verb != "reverted") and (a.path or len(actions) == 1)
    ]
    return sorted(shown, key=lambda action: list(_COLOURS).index(action.verb))


def body(outcome: Outcome, paint: Paint) -> Iterator[str]:
    actions = _listed(outcome)
    cut_short = outcome.applied and len(actions) > _MOST + 5  # a preview lists everything
    most = _MOST if cut_short else len(actions)
    for action in actions[:most]:
        name = words.plain(action.path or ".") + "/" * action.is_folder
        remark = ""
        if action.path in outcome.plan.clashes:
            remark = "your later edits set aside" if outcome.applied else "clashes with your later edits"
        elif action.merged:
            remark = "your later edits kept"
        elif action.mode_only or (is_a(FOLDER, action.now) and is_a(FOLDER, action.want)):
            remark = "permissions"
        yield (
            f"    {paint(f'{action.verb:<8}', _COLOURS[action.verb])}  "
            f"{name}{paint(f'  ({remark})' if remark else '', 'dim')}"
        )
    if actions[most:]:
        yield f"    … and {len(actions) - most:,} more"
    if not outcome.plan.actions:
        yield "    No file needs to change."
    for path, why in outcome.not_restored().items():
        yield f"    {paint('NOT RESTORED', 'red')}  {words.plain(path or '.')}: {words.plain(why)}"
    for note in outcome.notes:
        yield f"  {paint('!', 'yellow')} {words.plain(note)}"


def decisions(outcome: Outcome, paint: Paint, again: str) -> Iterator[str]:
    """`again` is the command that was given."""
    for decision in outcome.decisions:
        yield f"  {paint('?', 'cyan')} {words.plain(decision.message)}"
        yield (
            f"      {again} --force  {words.plain(decision.force)}"
            if again
            else f"      Going ahead {words.plain(decision.force)}."
        )
        yield from (f"      {words.plain(other)}" for other in decision.other)


def as_json(outcome: Outcome) -> dict[str, object]:
    return {
        "action": outcome.verb,
        "id": outcome.id,
        "label": outcome.label,
        "agent": outcome.agent,
        "applied": outcome.applied,
        "files": [
            {"path": a.path, "change": a.verb, "folder": a.is_folder, "merged": a.merged}
            for a in outcome.succeeding()
        ],
        "not_restored": [{"path": path, "reason": why} for path, why in outcome.not_restored().items()],
        "decisions": [
            {"reason": d.reason, "message": d.message, "paths": d.paths} for d in outcome.decisions
        ],
        "notes": outcome.notes,
    }
