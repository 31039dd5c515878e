"""A restore in words. The commands and the picker show the same text."""

from collections.abc import Callable, Iterator

from ..basics import words
from ..basics.record import fields_of, replace
from ..model.entries import DEPENDENCY, FOLDER, is_a, parents
from ..model.gitchanges import GitChange, InCommit
from ..model.losses import Loss
from ..model.records import BISECT, RECOVER, REDO, TO, UNDO
from ..restore.decisions import Clash, ClashingLines, Decision, GapAhead, Harm, NoCopy
from ..restore.notes import GitLeft, LeftAsYours, Note, OlderCopy, SetAside
from ..restore.plan import Action, Outcome
from . import git, losses
from .notes import note, turn_titles
from .place import Place
from .questions import question

Paint = Callable[[str, str], str]
_COLOURS = {"restored": "green", "reverted": "yellow", "removed": "red"}
_MOST, _SHORT_LIST, _MOST_HARMS, _MOST_LINES = 40, 20, 5, 3
CHANGED_MEANWHILE = "Nothing was changed: things moved on while the question was open. The plan is now:"


def _stops(outcome: Outcome) -> list[Harm]:
    """At a newer turn than the one that the plan is for."""
    return [] if outcome.applied else [one for one in outcome.decisions if isinstance(one, Harm)]


def headline(outcome: Outcome) -> str:
    """It names the newest turn that did anything."""
    if not (stops := _stops(outcome)):
        return _about_the_plan(outcome)
    if isinstance(stops[0], GapAhead):
        return "✗ Stopped at a turn whose checkpoint failed"
    turn = stops[0].turn
    return f'✗ Stopped at "{words.short(turn.title)}" · {turn.agent} · {words.age(turn.last.time)}'


def _about_the_plan(outcome: Outcome) -> str:
    record, done, age = outcome.record, outcome.applied, words.age(outcome.time)
    what = f'"{words.short(record.label)}" · {record.agent}'
    if record.agent == "save":
        what = "the changes since " + (f'"{words.short(record.label)}"' if record.label else "the save")
    elif record.agent == "you" and not record.label:
        what = "your edits" if record.verb == REDO else f"your edits up to {outcome.id}"
    what += f" · and {words.count(record.later, 'later turn')}" if record.later else ""
    if outcome.only_failed:
        return "✗ No file could be changed"
    if record.verb == UNDO and outcome.is_partial and not (outcome.plan.actions or outcome.plan.git.actions):
        return f"✗ {'Took' if done else 'Would take'} back nothing of {what} · {age}"
    if record.verb == BISECT:
        return f"↩ {'Put' if done else 'Would put'} the files back as they were before the bisect"
    if record.verb == RECOVER:
        by = "you" if record.agent == "you" else f'"{words.short(record.label)}" · {record.agent}'
        how = f"deleted by {by} · {age}" if record.agent else "its deletion was not seen"
        text = f"↩ {'Recovered' if done else 'Would recover'} · {how}"
    elif record.verb == TO:
        text = f"↩ {'Went' if done else 'Would go'} back to {outcome.id} · {age}"
    elif record.verb == REDO and not record.agent:
        text = f'↪ {"Reversed" if done else "Would reverse"} "{words.short(record.label)}" · {age}'
    elif record.verb == REDO:
        text = f"↪ {'Put' if done else 'Would put'} back {what}"
    else:
        text = f"↩ {'Took' if done else 'Would take'} back {what} · {age}"
    text += " · only partly" if outcome.is_partial else ""
    return f"{text} (carrying on an unfinished restore)" if outcome.resumed else text


def way_back(outcome: Outcome, place: Place) -> str:
    request = outcome.way_back
    assert request
    if outcome.record.verb == BISECT:
        return "  No turn was taken back."
    chosen = ["--turn", request.turn] if request.turn else [request.target] if request.target else []
    return f"  Changed your mind? {place.command(request.verb, *chosen)}"


def not_restored(outcome: Outcome) -> dict[str, str]:
    blocked = {path: f"{obstacle} has no stored copy" for path, obstacle in outcome.plan.in_the_way.items()}
    stops = [stop for stop in outcome.plan.git.stops if stop.why != "restaged"]
    held = {git.subject(stop.change): git.why_not(stop) for stop in stops}
    return {**blocked, **outcome.plan.blocked, **held, **outcome.failed}


def notes(outcome: Outcome, place: Place) -> list[str]:
    """Once it is done, also what `--force` agreed to: nobody may have seen the question."""
    current = [one for one in outcome.notes if outcome.applied or not isinstance(one, SetAside)]
    told, decided = [note(one, _for_notes(outcome, place)) for one in current], []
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
    if request.since:
        return place
    option = "--step" if request.step is not None else "--turn" if request.turn else ""
    return replace(place, selector=("undo", option, outcome.id, *place.limits(request))) if option else place


def _listed(outcome: Outcome) -> list[Action]:
    """A folder is named only when no file in it is."""
    actions = outcome.succeeding()
    implied = {folder for action in actions for folder in parents(action.path)}
    shown = [one for one in actions if one.path not in implied or one.verb == "reverted" or one.source]
    shown = [one for one in shown if one.path or len(actions) == 1]
    shown.sort(key=lambda action: list(_COLOURS).index(action.verb))
    if len(shown) > _SHORT_LIST:  # it may be cut, or not read to its end
        shown.sort(key=lambda action: not _remark(outcome, action) or action.mode_only)
    return shown


def _remark(outcome: Outcome, action: Action) -> str:
    if action.path in outcome.plan.clashes:
        return "your later edits set aside" if outcome.applied else "clashes with your later edits"
    if action.displaces:
        return "later changes set aside"
    if action.source:
        return f"moved from {words.plain(action.source)}"
    if action.path in outcome.record.partly:
        return "some of its hunks"
    if action.merged:
        return "your later edits kept"
    only_mode = action.mode_only or (is_a(FOLDER, action.now) and is_a(FOLDER, action.want))
    return "permissions" if only_mode else ""


def _file_lines(outcome: Outcome, paint: Paint, by_folder: bool) -> Iterator[str]:
    """With `by_folder`, many files in one folder are one line, unless there is more to say of one."""
    actions = _listed(outcome)
    groups: dict[str, tuple[str, list[str]]] = {}
    for verb in _COLOURS if by_folder else ():
        plain = [
            one.path for one in actions if one.verb == verb and (one.source or not _remark(outcome, one))
        ]
        groups |= {path: (name, paths) for name, paths in losses.by_folder(plain).items() for path in paths}
    for action in actions:
        name, paths = groups.get(action.path, (action.path, [action.path]))
        remark = _remark(outcome, action) if name == action.path else words.count(len(paths), "file")
        name += "/" if action.is_folder and name == action.path else ""
        if action.path == paths[0]:
            verb = paint(f"{action.verb:<8}", _COLOURS[action.verb])
            shown = words.plain(words.tilde(name)) if action.path else "./"
            yield f"    {verb}  {shown}{paint(f'  ({remark})', 'dim') if remark else ''}"


def body(outcome: Outcome, paint: Paint, place: Place, most: int = 0, brief: bool = False) -> Iterator[str]:
    """A preview lists every file, unless `most` says otherwise. The notes are never cut.

    With `brief`, the plan for the turn before a stop is left out, unless that has a question of its own.
    """
    if stops := _stops(outcome):
        yield from reasons(outcome, paint, place)
        if brief and len(stops) == len(outcome.decisions):
            copies = [one for one in outcome.notes if _concerns_a_newer_turn(one)]
            yield from (f"  {paint('!', 'yellow')} {words.plain(note(one, place))}" for one in copies)
            return
        yield f"  The turn before: {_about_the_plan(outcome)}"
    lines = list(_file_lines(outcome, paint, by_folder=outcome.applied or bool(most)))
    most = most or (_MOST if outcome.applied else 0)
    most_in_git = most or len(outcome.plan.git.actions)
    most = most if most and len(lines) > most + 5 else len(lines)
    yield from lines[:most]
    if lines[most:]:
        yield f"    … and {len(lines) - most:,} more{'' if outcome.applied else '; -n lists them all'}"
    in_git = git.steps(outcome.succeeding_in_git())
    for verb, what in in_git[:most_in_git]:
        yield f"    {paint(f'{verb:<8}', _COLOURS[verb])}  {what}"
    if in_git[most_in_git:]:
        yield f"    … and {len(in_git) - most_in_git:,} more in git"
    if not (outcome.plan.actions or in_git or outcome.is_partial or outcome.packages):
        yield "    No file needs to change."
    asked_below = set() if outcome.applied else {git.subject(one.change) for one in outcome.plan.git.stops}
    for path, why in [one for one in not_restored(outcome).items() if one[0] not in asked_below]:
        name = "" if why.casefold().startswith(f"{path} ".casefold()) else f"{path or '.'}: "
        yield f"    {paint('NOT RESTORED', 'red')}  {words.plain(name + why)}"
    yield from (f"  {line}" for line in losses.lines(outcome.plan.lost, paint))
    for text in notes(outcome, place):
        yield f"  {paint('!', 'yellow')} {words.plain(text)}"


def _concerns_a_newer_turn(one: Note) -> bool:
    return isinstance(one, OlderCopy | InCommit) or (isinstance(one, LeftAsYours) and one.is_another)


def reasons(outcome: Outcome, paint: Paint, place: Place) -> Iterator[str]:
    """For stopping at a newer turn."""
    stops = _stops(outcome)
    for asked in [question(one, place, stops[0].turn) for one in stops[:_MOST_HARMS]]:
        yield f"  {paint('?', 'cyan')} {words.plain(asked.message)}"
        yield from [f"      {words.plain(asked.other)}"] if asked.other else []
    if unshown := stops[_MOST_HARMS:]:
        more = words.count(len(unshown), "more reason")
        yield f"  {paint('?', 'cyan')} Older turns give {more} like those."


def decisions(outcome: Outcome, paint: Paint, place: Place, again: str = "") -> Iterator[str]:
    """`again` is the command that was given."""
    stops = _stops(outcome)
    if stops:
        kind = "turn" if outcome.record.request.step is None else "step"
        force = f'takes back the {kind} before, "{words.short(outcome.record.label)}"'
        yield f"      {again} --force  {force}" if again else f"      Going ahead {force}."
    for one in [one for one in outcome.decisions if one not in stops]:
        asked = question(one, place)
        force = words.plain(asked.force)
        yield f"  {paint('?', 'cyan')} {words.plain(asked.message)}"
        if isinstance(one, Clash):
            yield from (f"      {line}" for clash in one.lines for line in _side_by_side(clash, one, paint))
        yield f"      {again} --force  {force}" if again else f"      Going ahead {force}."
        if isinstance(one, Clash) and one.can_skip and outcome.record.verb == UNDO:
            yield from _skipping(outcome, place)
        if asked.other:
            yield f"      {words.plain(asked.other)}"


def _skipping(outcome: Outcome, place: Place) -> Iterator[str]:
    request, exact = outcome.record.request, _for_notes(outcome, place)
    if not (request.hunks or request.skip_clashes):
        flags = ["--git"] if request.with_git == "yes" else []
        flags += [*place.deciding, "--skip-clashes"]
        command = exact.command(*exact.selector, *flags, paths=request.paths)
        yield f"      {words.plain(command)}  takes back all that does not clash"


def _side_by_side(lines: ClashingLines, clash: Clash, paint: Paint) -> Iterator[str]:
    yield paint(f"{words.plain(lines.path)}:{lines.line}", "bold")
    sides = [
        ("before", lines.before, "green"),
        (clash.during, lines.written, "red"),
        ("now", lines.now, "cyan"),
    ]
    for name, texts, colour in sides:
        shown = [words.plain(text.expandtabs(4))[:200] for text in texts[:_MOST_LINES]]
        shown += [f"… and {len(texts) - _MOST_LINES:,} more"] if texts[_MOST_LINES:] else []
        for number, text in enumerate(shown or ["(nothing)"]):
            margin = name if number == 0 else ""
            yield f"  {paint(margin.rjust(7), 'dim')} │ {paint(text, colour)}"


def git_left(outcome: Outcome) -> list[GitChange]:
    return [change for one in outcome.notes if isinstance(one, GitLeft) for change in one.changes]


def _decision_json(one: Decision, place: Place) -> dict[str, object]:
    lines = {"lines": list(map(fields_of, one.lines))} if isinstance(one, Clash) else {}
    message = question(one, place).message
    return {"cause": one.cause, "reason": one.reason, "message": message, "paths": one.paths, **lines}


def _passed_losses(outcome: Outcome) -> list[Loss]:
    """Of the newer turns that it stops at."""
    harms = [one for one in outcome.decisions if isinstance(one, NoCopy) and one.why != DEPENDENCY]
    return [Loss(path, one.why) for one in harms for path in one.paths]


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
        "git": [git.as_json(one) for one in outcome.succeeding_in_git()],
        "git_left": [git.as_json(one) for one in git_left(outcome)],
        "not_restored": [{"path": path, "reason": why} for path, why in not_restored(outcome).items()],
        "lost": losses.as_json([*outcome.plan.lost, *_passed_losses(outcome)]),
        "decisions": [_decision_json(one, place) for one in outcome.decisions],
        "notes": notes(outcome, place),
    }
