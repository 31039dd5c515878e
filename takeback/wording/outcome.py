"""A restore in words. The commands and the picker show the same text."""

from collections.abc import Callable, Iterator

from ..basics import words
from ..history.entries import FOLDER, is_a, parents
from ..history.plan import Action, Outcome
from ..history.records import REDO, TO
from .notes import note, question

Paint = Callable[[str, str], str]
_COLOURS = {"restored": "green", "reverted": "yellow", "removed": "red"}
_MOST = 40
CHANGED_MEANWHILE = "Nothing was changed: things moved on while the question was open. The plan is now:"


def headline(outcome: Outcome) -> str:
    record, done, age = outcome.record, outcome.applied, words.age(outcome.time)
    what = f'"{words.short(record.label)}" · {record.agent}'
    if record.agent == "save":
        what = "the changes since " + (f'"{words.short(record.label)}"' if record.label else "the save")
    elif record.agent == "you" and not record.label:
        what = f"your edits up to {outcome.id}"
    if record.verb == TO:
        text = f"↩ {'Went' if done else 'Would go'} back to {outcome.id} · {age}"
    elif record.verb == REDO and not record.agent:
        text = f'↪ {"Reversed" if done else "Would reverse"} "{words.short(record.label)}" · {age}'
    elif record.verb == REDO:
        text = f"↪ {'Put' if done else 'Would put'} back {what}"
    else:
        text = f"↩ {'Took' if done else 'Would take'} back {what} · {age}"
    return f"{text} (carrying on an unfinished restore)" if outcome.resumed else text


def way_back(outcome: Outcome) -> str:
    assert outcome.way_back
    return f"  Changed your mind? takeback {outcome.way_back.verb} {outcome.way_back.target}".rstrip()


def not_restored(outcome: Outcome) -> dict[str, str]:
    blocked = {path: f"{obstacle} has no stored copy" for path, obstacle in outcome.plan.in_the_way.items()}
    return {**blocked, **outcome.failed}


def _listed(outcome: Outcome) -> list[Action]:
    """A folder is named only when no file in it is."""
    actions = outcome.succeeding()
    implied = {folder for action in actions for folder in parents(action.path)}
    shown = [one for one in actions if one.path not in implied or one.verb == "reverted"]
    shown = [one for one in shown if one.path or len(actions) == 1]
    return sorted(shown, key=lambda action: list(_COLOURS).index(action.verb))


def body(outcome: Outcome, paint: Paint) -> Iterator[str]:
    actions = _listed(outcome)
    cut_short = outcome.applied and len(actions) > _MOST + 5  # a preview lists everything
    most = _MOST if cut_short else len(actions)
    for action in actions[:most]:
        name = words.plain(action.path or ".") + ("/" if action.is_folder else "")
        remark = ""
        if action.path in outcome.plan.clashes:
            remark = "your later edits set aside" if outcome.applied else "clashes with your later edits"
        elif action.source:
            remark = f"moved from {words.plain(action.source)}"
        elif action.merged:
            remark = "your later edits kept"
        elif action.mode_only or (is_a(FOLDER, action.now) and is_a(FOLDER, action.want)):
            remark = "permissions"
        verb = paint(f"{action.verb:<8}", _COLOURS[action.verb])
        yield f"    {verb}  {name}{paint(f'  ({remark})', 'dim') if remark else ''}"
    if actions[most:]:
        yield f"    … and {len(actions) - most:,} more"
    if not outcome.plan.actions:
        yield "    No file needs to change."
    for path, why in not_restored(outcome).items():
        yield f"    {paint('NOT RESTORED', 'red')}  {words.plain(path or '.')}: {words.plain(why)}"
    for one in outcome.notes:
        yield f"  {paint('!', 'yellow')} {words.plain(note(one))}"


def decisions(outcome: Outcome, paint: Paint, again: str) -> Iterator[str]:
    """`again` is the command that was given."""
    for asked in map(question, outcome.decisions):
        force = words.plain(asked.force)
        yield f"  {paint('?', 'cyan')} {words.plain(asked.message)}"
        yield f"      {again} --force  {force}" if again else f"      Going ahead {force}."
        if asked.other:
            yield f"      {words.plain(asked.other)}"


def as_json(outcome: Outcome) -> dict[str, object]:
    return {
        "action": outcome.record.verb,
        "id": outcome.id,
        "label": outcome.record.label,
        "agent": outcome.record.agent,
        "applied": outcome.applied,
        "files": [
            {"path": one.path, "change": one.verb, "folder": one.is_folder, "merged": one.merged}
            for one in outcome.succeeding()
        ],
        "not_restored": [{"path": path, "reason": why} for path, why in not_restored(outcome).items()],
        "decisions": [
            {"reason": one.reason, "message": question(one).message, "paths": one.paths}
            for one in outcome.decisions
        ],
        "notes": [note(one) for one in outcome.notes],
    }
