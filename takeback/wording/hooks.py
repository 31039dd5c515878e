"""What a hook tells the model and the user."""

from ..basics import fastjson
from ..basics.errors import TakebackError, cause_of
from ..history.notes import NotRescued, Trouble
from ..history.records import PROMPT, Notice
from ..history.sessions import Event
from ..workspace.record import Recorded
from .notes import note

_DID = {
    "undo": "took back changes to",
    "redo": "reversed a restore of",
    "to": "returned to an earlier version of",
}


def notice(one: Notice) -> str:
    names = ", ".join(path if path.isprintable() else fastjson.dumps(path) for path in one.paths)
    if one.count > len(one.paths):
        names += f" and {one.count - len(one.paths)} more"
    advice = "Read those files again before relying on them, and do not redo that work unless asked."
    return f"takeback: the user deliberately {_DID[one.verb]} {names}. {advice}"


def warnings(result: Recorded) -> list[str]:
    found = [note(Trouble("set aside", result.set_aside))] if result.set_aside else []
    found += [note(Trouble("misread", path)) for path in result.misread]
    if (call := result.checkpoint.call) and call.missed and result.is_new:
        found.append(f"{note(NotRescued(call))} If this call destroys that, undo cannot bring it back.")
    if gap := result.checkpoint.lost_prompt:
        which = "An earlier turn" if result.checkpoint.kind == PROMPT else "This turn"
        why = f"the checkpoint before it failed ({gap.cause})"
        found.append(f"{which} was not covered: {why}. Checkpoints work again now.")
    return found


def failure(error: Exception, event: Event) -> str:
    cause = error.message if isinstance(error, TakebackError) else f"{cause_of(error)}."
    effect = ", so this turn cannot be undone" if event.kind == PROMPT else ""
    return f"The checkpoint failed{effect}. {cause} Run `takeback status` for the next step."
