"""Where in an agent's conversation a turn began."""

from ..basics.errors import TakebackError
from ..basics.record import Record
from ..history.timeline import History
from ..history.turns import Turn
from ..model.records import TO, UNDO, Session
from .which import choose


class Conversation(Record):
    turn: Turn
    turn_id: str  # the client's own; empty if its hook gave none
    transcript: str


def conversation_of(history: History, turn: Turn) -> Conversation:
    first = history.checkpoint(turn.key) if turn.hooked and turn.whole else None
    session = first.sessions.get(turn.session, Session()) if first else Session()
    return Conversation(turn, session.turn_id, session.transcript)


def turn_to_resume(history: History, given: str) -> Turn:
    if not given:
        return _last_taken_back(history)
    if turn := choose.turn_named(history, given).turn:
        return turn
    raise TakebackError(f"{given} is your own edits, and no turn of an agent.", "See `takeback log`.")


def _last_taken_back(history: History) -> Turn:
    for restore in (span.restore for span in history.spans() if span.restore):
        about = restore.about
        if history.is_standing(restore) and about.verb == UNDO and (turn := history.turn(about.turn)):
            return turn
        if history.is_standing(restore) and about.verb == TO and (target := history.checkpoint(about.target)):
            spans = history.between(target, restore.start)
            if turns := [turn for span in spans for turn in span.turns if turn.hooked]:
                return turns[0]
    hint = "Name a turn from `takeback log`, and the conversation ends just before it."
    raise history.dead_end("No turn has been taken back.", hint)


def later_turns(history: History, turn: Turn) -> list[Turn]:
    """Those of the same session, which a conversation that ends before this one lacks too."""
    ends = [span.after for span in history.between(turn.end, history.now)]
    return [one for end in ends for one in history.turns_ending_at(end) if one.session == turn.session]
