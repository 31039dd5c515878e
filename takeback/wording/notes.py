"""Notes and decisions in words."""

from typing import assert_never

from ..basics import words
from ..basics.errors import TakebackError
from ..basics.record import Record
from ..basics.words import it, listed
from ..history import notes as n
from ..history.records import GitState
from ..history.turns import Turn

_WHEN: dict[n.During, str] = {
    "turn": "in this turn",
    "step": "in this step",
    "restore": "by that restore",
    "since": "since then",
    "later turn": "in a later turn",
    "some turn": "in a turn",
}
_TROUBLE = {
    "not recorded": "The result could not be recorded ({}). Run `takeback` again to finish.",
    "first failed": "The first checkpoint failed ({}), so that turn was not covered.",
    "set aside": "The checkpoint store was damaged, and is set aside as {}. A new one has begun.",
    "older set aside": "Older checkpoints were damaged, and lie in {}.",
    "not saved": "No checkpoint could be saved: {}. Trying again.",
    "misread": "Git's {} cannot be understood, so takeback goes by what it last knew. "
    "A file that git tracks despite an ignore rule may have no copy. `git status` shows what is wrong.",
    "polling": "Polling from now on, because {}.",
}
_REMARKS = {
    "kept folders": "{} stays, for the ignored or skipped files in it.",
    "lock files": "{} changes, but installed packages do not. Reinstall them.",
    "databases": "{} is a SQLite database. Restart whatever has it open.",
    "yours": "Left as yours, because no tool call was running: {}.",
}
_BY_NAME = "takeback PATH...  takes back only the files that you name"


def note(one: n.Note) -> str:
    match one:
        case n.LeftAlone():
            was, it_is = ("was", "It is") if len(one.paths) == 1 else ("were", "They are")
            return f"{listed(one.paths)} {was} {one.happened} {_WHEN[one.during]}. {it_is} {_why_left(one)}"
        case n.Moved(certain=True):
            moved = f"{words.quoted(one.source)} was moved {_WHEN[one.during]}, and there is no copy of it."
            return f"{moved} More has changed than its name, so it stays at {listed(one.paths)}."
        case n.Moved():
            guess = f"{listed(one.paths)} may have come from {words.quoted(one.source)}"
            return f"{guess}, of which there is no copy, so takeback leaves {it(one.paths)} alone."
        case n.Remark():
            paths = [path + "/" for path in one.paths] if one.about == "kept folders" else one.paths
            return _REMARKS[one.about].format(listed(paths))
        case n.GitChanged(replaced=True):
            lost = "There is no copy of it, so commits and stashes that were never pushed do not come back."
            return f".git has been replaced; the old one was at {one.began.head[:7]}. {lost}"
        case n.GitChanged():
            was = f" from {one.began.head[:7]}" if one.began.head else ""
            moved = f"Git has moved{was} to {one.now.head[:7]}, on {_branch(one.now)}."
            return f"{moved} Commits stay as they are: only files change."
        case n.WentBeyond():
            return f"Not taken back: {words.short(one.call.label, 100)} ({words.plain(one.call.reason)})"
        case n.Trouble():
            return _TROUBLE[one.what].format(one.detail)
    assert_never(one)


def _why_left(one: n.LeftAlone) -> str:
    why = words.WHY.get(one.why, "")
    if one.because == "no copy":
        advice = " Next time: takeback init --keep-ignored" if one.copies_would_help else ""
        return f"{why}, so there is no copy.{' Fetch or clone it again.' if one.why == 'git' else advice}"
    if one.because == "private":
        path = words.quoted(one.paths[0]) if len(one.paths) == 1 else "PATH"
        return f"ignored, so takeback overwrites {it(one.paths)} only when asked: takeback {path}"
    states = {"skipped": why, "skipped now": f"{why} now", "uncovered": "not covered any more"}
    return f"{states.get(one.because, one.because)}, so takeback leaves {it(one.paths)} alone."


class Question(Record):
    message: str
    force: str  # what `--force` would do
    other: str = ""  # another way to settle it


def question(one: n.Decision) -> Question:
    paths = listed(one.paths)
    match one:
        case n.Clash():
            before = "that checkpoint" if one.during == "since" else f"the {one.during}"
            force = f"puts {it(one.paths)} back as before {before}; your version stays in the history"
            return Question(f"Later edits clash with this in {paths}.", force, _BY_NAME)
        case n.InTheWay():
            message = f"{paths} has no stored copy, and is in the way of {listed(one.blocked)}."
            other = "Or move it elsewhere yourself, then run this again"
            return Question(message, "restores the rest and leaves that alone", other)
        case n.Replaced():
            message = f"{one.root} was replaced outside any turn, and may be another project now."
            other = f"takeback fork {one.old_id} FOLDER  brings the old project back elsewhere"
            return Question(message, "applies the old folder's history to it", other)
        case n.GitOperation():
            abort = f"git {one.operation} --abort"
            return Question(
                f"A git {one.operation} is under way.", "changes files in the middle of it", abort
            )
        case n.OtherBranch():
            message = f"That began on {_branch(one.began)}, and {_branch(one.now)} is checked out now."
            other = f"git switch {one.began.branch}" if one.began.branch else ""
            return Question(message, "changes the files on this branch", other)
        case n.NotYourTurn():
            message = "This agent session has no turn of its own to take back."
            message += f" The newest one is {_turn(one.turn)}."
            return Question(message, "takes that one back", f"takeback undo --turn {one.turn.name}")
        case n.GapAhead():
            message = f"The checkpoint before a newer {one.gap.agent} turn failed ({one.gap.cause}), "
            message += f"so its changes cannot be told from yours: {listed(one.changed)}."
            other = f"takeback undo --turn {one.gap_id}  takes back all of those changes, whoever made them"
            return Question(message, _passing_over(one.turn), other)
        case n.NoCopy():
            message = f"The turn {_turn(one.destroyer)} only destroyed {paths}, of which there is no copy."
            return Question(message, _passing_over(one.turn))
        case n.Shared():
            message = f"{_turn(one.turn)} ran at the same time as {' and '.join(map(_turn, one.others[:3]))}."
            return Question(f"{message} Either may have changed {paths}.", "takes back all of it", _BY_NAME)
        case n.Stale():
            return _stale(one)
    raise TypeError(f"no words for {one!r}")


def _stale(one: n.Stale) -> Question:
    silence = f"was last heard from {words.age(one.last_sign)}"
    if one.failed_end:
        failed = f"that checkpoint failed ({one.failed_end.cause})"
        silence = f"ended its turn {words.age(one.last_sign)}, but {failed}"
    message = f"{one.turn.agent} {silence}, and {listed(one.paths)} changed since."
    if one.turn.ended:
        other = "takeback undo --turn now  takes back the changes since"
        return Question(message, f"takes back {_turn(one.turn)} and keeps those changes", other)
    return Question(message, f"takes back {_turn(one.turn)} and counts those changes as part of it", _BY_NAME)


def _turn(turn: Turn) -> str:
    return f'"{words.short(turn.title)}" ({turn.agent}, {turn.name})'


def _passing_over(turn: Turn | None) -> str:
    return f"passes over it and takes back {_turn(turn)}" if turn else ""


def _branch(git: GitState) -> str:
    return f"branch {words.plain(git.branch)}" if git.branch else "a detached HEAD"


def explained(error: TakebackError) -> TakebackError:
    """The error with its reasons spelt out, a line for each."""
    if not isinstance(error, n.NothingToUndo):
        return error
    lines = [question(one).message if isinstance(one, n.Decision) else note(one) for one in error.reasons]
    return TakebackError("\n".join([error.message, *lines]), error.hint)
