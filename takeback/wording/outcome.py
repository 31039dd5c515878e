"""A restore in words. The commands and the picker show the same text."""

from collections.abc import Callable, Iterator

from ..basics import words
from ..basics.record import replace
from ..history.entries import FOLDER, is_a, parents
from ..history.notes import Clash, Harm
from ..history.plan import Action, Outcome
from ..history.records import REDO, TO
from .notes import note, turn_titles
from .place import Place
from .questions import question

Paint = Callable[[str, str], str]
_COLOURS = {"restored": "green", "reverted": "yellow", "removed": "red"}
_MOST, _SHORT_LIST, _MOST_HARMS = 40, 20, 5
CHANGED_MEANWHILE = "Nothing was changed: things moved on while the question was open. The plan is now:"


def headline(outcome: Outcome) -> str:
    record, done, age = outcome.record, outcome.applied, words.age(outcome.time)
    what = f'"{words.short(record.label)}" · {record.agent}'
    if record.agent == "save":
        what = "the changes since " + (f'"{words.short(record.label)}"' if record.label else "the save")
    elif record.agent == "you" and not record.label:
        what = f"your edits up to {outcome.id}"
    if outcome.failed and not outcome.succeeding():
        return "✗ No file could be changed"
    if record.verb == TO:
        text = f"↩ {'Went' if done else 'Would go'} back to {outcome.id} · {age}"
    elif record.verb == REDO and not record.agent:
        text = f'↪ {"Reversed" if done else "Would reverse"} "{words.short(record.label)}" · {age}'
    elif record.verb == REDO:
        text = f"↪ {'Put' if done else 'Would put'} back {what}"
    else:
        text = f"↩ {'Took' if done else 'Would take'} back {what} · {age}"
    return f"{text} (carrying on an unfinished restore)" if outcome.resumed else text


def way_back(outcome: Outcome, place: Place) -> str:
    request = outcome.way_back
    assert request
    chosen = ["--turn", request.turn] if request.turn else [request.target] if request.target else []
    return f"  Changed your mind? {place.command(request.verb, *chosen)}"


def not_restored(outcome: Outcome) -> dict[str, str]:
    blocked = {path: f"{obstacle} has no stored copy" for path, obstacle in outcome.plan.in_the_way.items()}
    return {**blocked, **outcome.plan.blocked, **outcome.failed}


def notes(outcome: Outcome, place: Place) -> list[str]:
    """Once it is done, also what `--force` agreed to: nobody may have seen the question."""
    told, decided = [note(one, _for_notes(outcome, place)) for one in outcome.notes], []
    for one in outcome.decisions if outcome.applied else ():
        if isinstance(one, Harm):
            decided.append(f"Passed over: {question(one, place).message}")
        elif isinstance(one, Clash) and one.later:
            decided.append(f"In {words.listed(one.paths)}, this also took back {turn_titles(one.later)}.")
    return decided + told


def _for_notes(outcome: Outcome, place: Place) -> Place:
    """A note's command runs after the restore, when "the newest" may be another one."""
    request = outcome.record.request
    if request.verb == TO:
        return replace(place, selector=("to", outcome.id))
    option = "--step" if request.step is not None else "--turn" if request.turn else ""
    return replace(place, selector=("undo", option, outcome.id)) if option else place


def _listed(outcome: Outcome) -> list[Action]:
    """A folder is named only when no file in it is."""
    actions = outcome.succeeding()
    implied = {folder for action in actions for folder in parents(action.path)}
    shown = [one for one in actions if one.path not in implied or one.verb == "reverted"]
    shown = [one for one in shown if one.path or len(actions) == 1]
    shown.sort(key=lambda action: list(_COLOURS).index(action.verb))
    if len(shown) > _SHORT_LIST:  # it may be cut, or not read to its end
        shown.sort(key=lambda action: not _remark(outcome, action) or action.mode_only)
    return shown


def _remark(outcome: Outcome, action: Action) -> str:
    if action.path in outcome.plan.clashes:
        return "your later edits set aside" if outcome.applied else "clashes with your later edits"
    if action.source:
        return f"moved from {words.plain(action.source)}"
    if action.merged:
        return "your later edits kept"
    only_mode = action.mode_only or (is_a(FOLDER, action.now) and is_a(FOLDER, action.want))
    return "permissions" if only_mode else ""


def body(outcome: Outcome, paint: Paint, place: Place, most: int = 0) -> Iterator[str]:
    """A preview lists every file, unless `most` says otherwise. The notes are never cut."""
    actions, most = _listed(outcome), most or (_MOST if outcome.applied else 0)
    most = most if most and len(actions) > most + 5 else len(actions)
    for action in actions[:most]:
        name = words.plain(words.tilde(action.path) or ".") + ("/" if action.is_folder else "")
        remark = _remark(outcome, action)
        verb = paint(f"{action.verb:<8}", _COLOURS[action.verb])
        yield f"    {verb}  {name}{paint(f'  ({remark})', 'dim') if remark else ''}"
    if actions[most:]:
        yield f"    … and {len(actions) - most:,} more{'' if outcome.applied else '; -n lists them all'}"
    if not outcome.plan.actions:
        yield "    No file needs to change."
    for path, why in not_restored(outcome).items():
        yield f"    {paint('NOT RESTORED', 'red')}  {words.plain(path or '.')}: {words.plain(why)}"
    for text in notes(outcome, place):
        yield f"  {paint('!', 'yellow')} {words.plain(text)}"


def decisions(outcome: Outcome, paint: Paint, place: Place, again: str = "") -> Iterator[str]:
    """`again` is the command that was given."""
    harms = [one for one in outcome.decisions if isinstance(one, Harm)]
    if unshown := harms[_MOST_HARMS:]:
        more = words.count(len(unshown), "more reason")
        yield f"  {paint('?', 'cyan')} Older turns give {more} like those below."
    for asked in (question(one, place) for one in outcome.decisions if one not in unshown):
        force = words.plain(asked.force)
        yield f"  {paint('?', 'cyan')} {words.plain(asked.message)}"
        yield f"      {again} --force  {force}" if again else f"      Going ahead {force}."
        if asked.other:
            yield f"      {words.plain(asked.other)}"


def as_json(outcome: Outcome, place: Place) -> dict[str, object]:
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
            {"reason": one.reason, "message": question(one, place).message, "paths": one.paths}
            for one in outcome.decisions
        ],
        "notes": notes(outcome, place),
    }
