"""Notes in words."""

from collections.abc import Sequence
from typing import assert_never

from ..basics import words
from ..basics.words import it, listed
from ..history.turns import Turn
from ..model.entries import DEPENDENCY
from ..model.gitchanges import InCommit
from ..model.records import CallRecord, GitState
from ..model.trouble import Trouble
from ..restore import notes as n
from . import git
from .place import AT_THE_ROOT, Place

_WHEN: dict[n.During, str] = {
    "turn": "in this turn",
    "step": "in this step",
    "restore": "by that restore",
    "since": "since then",
    "later turn": "in a later turn",
    "some turn": "in a turn",
    "earlier": "earlier",
}
_TROUBLE = {
    "not recorded": "The result could not be recorded ({}). Run `takeback` again to finish.",
    "first failed": "The first checkpoint failed ({}), so that turn was not covered.",
    "set aside": "The checkpoint store was damaged, and is set aside as {}. A new one has begun.",
    "older set aside": "Older checkpoints were damaged, and lie in {}.",
    "not saved": "No checkpoint could be saved: {}. Trying again.",
    "misread": "Git's {} cannot be understood, so takeback goes by what it last knew. "
    "A file that git tracks despite an ignore rule may have no copy. `git status` shows what is wrong.",
    "rescue only": "{} had no checkpoints of its files, only rescue copies of what calls named. "
    "Outside the home folder, `takeback save` starts them.",
    "unreachable": "This turn also reached {}, whose checkpoints cannot be read. That stays as it is.",
    "git unknown": "Checkpoint {} has no record of git, so git stays as it is.",
    "git config": "This also changed {}/config, which stays as it is.",
    "polling": "Polling from now on, because {}.",
}
_REMARKS = {
    "kept folders": "{} stays, for the ignored or skipped files in it.",
    "lock files": "{} changes, but installed packages do not. Reinstall them.",
    "databases": "{} is a SQLite database. Restart any program that had it open.",
    "dropped": "Older versions of {} went to fit max_store_size, so the states that were tried had "
    "the present one. If the command depends on that, the answer may be wrong.",
}
_PLURAL_REMARKS = {
    "kept folders": "{} stay, for the ignored or skipped files in them.",
    "lock files": "{} change, but installed packages do not. Reinstall them.",
    "databases": "{} are SQLite databases. Restart any program that had them open.",
}
_PASSED = {
    "running": "which has changed no covered file so far",
    "agreed": "as you agreed before",
    "another session": "which is another session's",
    "git": "which changed only git",
}


def note(one: n.Note, place: Place = AT_THE_ROOT) -> str:
    match one:
        case n.LeftAlone():
            was, it_is = ("was", "It is") if len(one.paths) == 1 else ("were", "They are")
            happened = f"{listed(one.paths)} {was} {one.happened} {_WHEN[one.during]}."
            return f"{happened} {it_is} {_why_left(one, place)}"
        case n.Moved(certain=True):
            moved = f"{words.quoted(one.source)} was moved {_WHEN[one.during]}, and there is no copy of it."
            return f"{moved} More has changed than its name, so it stays at {listed(one.paths)}."
        case n.Busy():
            stays = "stays as it is" if len(one.paths) == 1 else "stay as they are"
            names = listed([words.tilde(path) for path in one.paths])
            left = f"{names} {stays}: something else may have written there too."
            left += f" So {listed(one.deleted, 3)} has not come back." if one.deleted else ""
            return f"{left} To take {it(one.paths)} back as well: {place.only(one.paths[:8])}"
        case n.Moved():
            guess = f"{listed(one.paths)} may have come from {words.quoted(one.source)}"
            return f"{guess}, of which there is no copy, so takeback leaves {it(one.paths)} alone."
        case n.Remark():
            paths = [path + "/" for path in one.paths] if one.about == "kept folders" else one.paths
            remarks = _REMARKS | _PLURAL_REMARKS if len(paths) > 1 else _REMARKS
            return remarks[one.about].format(listed(paths))
        case n.StillIgnored():
            them, cover = it(one.paths), place.command("forget", "--cover-again", paths=one.paths[:1])
            lost = f"This ends the ignore rule for {listed(one.paths)}, so take care not to commit {them}."
            kept = f"takeback leaves {them} there, and still treats {them} as ignored."
            which = "" if len(one.paths) == 1 else f" for {listed(one.paths[:1])}"
            return f"{lost} {kept} To end that{which}: {cover}"
        case n.Unlocked():
            look = place.command("diff", one.start, "--", paths=one.paths[:8])
            only = f"{listed(one.paths)} could not be read, so only permissions come back."
            return f"{only} To see if more has changed: {look}"
        case n.PassedOver():
            more = f", and {words.count(one.more, 'more turn')}" if one.more else ""
            passed = f"Passed over {turn_title(one.turn)}, {_PASSED[one.because]}{more}."
            command = place.command("undo", "--turn", one.turn.name, "--git")
            return f"{passed} To take that back: {command}" if one.because == "git" else passed
        case n.Across():
            return f"There has been newer work since that restore, which stays: {turn_titles(one.turns)}."
        case n.OtherProject():
            return "This turn also {}. To bring it back: {}".format(*other_project(one))
        case n.LeftAsYours():
            during = f', which changed during "{words.short(one.turn.title)}"' if one.is_another else ""
            left = f"Left as yours: {listed(one.paths)}{during}."
            if one.turn.background:
                left += " A background command of the agent's may have been running then."
            turn = one.turn.name if one.turn.ended else f"{one.turn.key}+"
            command = place.command("undo", "--turn", turn, "--everything")
            return f"{left} To take {it(one.paths)} back too: {command}"
        case n.Afterwards(are_lost=True):
            return after_the_end(one, "this turn")
        case n.Afterwards():
            command = place.command("undo", "--turn", one.id, paths=one.in_short)
            return f"{after_the_end(one, 'this turn')} To take {it(one.paths)} back too: {command}"
        case n.OlderCopy():
            command = place.command("recover", paths=[one.path])
            return f"There is an older copy of {listed([one.path])}, from {words.age(one.time)}: {command}"
        case n.Outdated():
            uncopied = f"There was no copy of {listed(one.paths)} at the time of the deletion."
            return f"{uncopied} This is the newest version that has one, from {words.age(one.time)}."
        case n.NotRescued():
            return f"There was no room or time for a rescue copy of {listed(one.call.missed)}."
        case n.InProject():
            return f"In {one.root}: {note(one.note, Place(one.root, folder=one.root))}"
        case n.RemovedLater():
            command = Place(folder=one.root).command("to", one.start, "--force")
            stays = (
                f"What this turn changed in {one.root} is not taken back, as that folder was then removed."
            )
            return f"{stays} For its files as they were before: {command}"
        case n.AtWork():
            which = "that newer turn" if one.is_newer else "this turn"
            return f"{one.turn.agent} may still be at work on {which}."
        case n.YourEdits():
            command = place.command("undo", "--turn", one.id)
            return f"Files changed outside a turn count as yours. To take those back: {command}"
        case n.YouDeleted():
            command = place.command("recover", paths=one.paths[:8])
            return f"To get the last version of the deleted {listed(one.paths)}: {command}"
        case n.SetAside():
            edits = f"Edits made to {listed(one.paths)} during the bisect do not fit the files as they were."
            return f"{edits} They are kept: {place.command('show', one.id, paths=one.paths[:1])}"
        case n.GitChanged(replaced=True):
            lost = "There is no copy of it, so commits and stashes that were never pushed do not come back."
            return f".git has been replaced; the old one was at {one.began.head[:7]}. {lost}"
        case n.GitChanged():
            was = f" from {one.began.head[:7]}" if one.began.head else ""
            moved = f"Git has moved{was} to {one.now.head[:7]}, on {branch_name(one.now)}."
            return f"{moved} Commits stay as they are: only files change."
        case n.GitLeft() if one.stops:
            return git.stays(one.stops)
        case n.GitLeft():
            who = "Since then, somebody" if one.during == "since" else f"This {one.during}"
            stays = f"Git stays as it is. {who} {listed(git.did(one.changes))}."
            return f"{stays} To take that back too: {place.command(*place.selector, '--git')}"
        case InCommit():
            return f"Git has {one.path}, though. To get it out: {git.get_out(one, place)}"
        case n.WorktreeLeft():
            return git.worktree_left(one.change, place)
        case n.RepositoryLeft():
            stays = f"{listed([one.path])} is a repository, so what changed inside it stays."
            whole = place.command("to", one.start, paths=[one.path])
            return f"{stays} To put all of it back, without any later work: {whole}" if one.start else stays
        case n.Borrowed():
            return f"{one.repo} comes back without a copy of {one.what}."
        case n.WentBeyond():
            return f"Not taken back: {words.short(one.call.label, 100)} ({words.plain(why_beyond(one.call))})"
        case Trouble():
            return place.adapt(_TROUBLE[one.what]).format(one.detail)
    assert_never(one)


def why_beyond(call: CallRecord) -> str:
    return f"{call.reason}; it failed, perhaps partway" if call.result == "failed" else call.reason


def after_the_end(one: n.Afterwards, turn: str) -> str:
    when = f"after {turn}, whose command may have gone on in the background."
    if one.are_lost:
        return f"{listed(one.paths)} went {when} There is no copy of {it(one.paths)} from then."
    return f"{listed(one.paths)} changed {when}"


def _why_left(one: n.LeftAlone, place: Place) -> str:
    why = words.WHY.get(one.why, "")
    if one.because == "no copy":
        return f"{why}, so there is no copy." if one.why == DEPENDENCY else f"lost: there is no copy ({why})."
    if one.because == "private":
        command = place.only(one.paths[:8])
        return f"ignored, so takeback changes {it(one.paths)} only when asked: {command}"
    states = {"skipped": why, "skipped now": f"{why} now", "uncovered": "not covered any more"}
    return f"{states.get(one.because, one.because)}, so takeback leaves {it(one.paths)} alone."


def turn_title(turn: Turn) -> str:
    return f'"{words.short(turn.title)}" ({turn.agent}, {turn.name})'


def turn_titles(turns: Sequence[Turn]) -> str:
    return listed([turn_title(turn) for turn in turns], 5)


def branch_name(state: GitState) -> str:
    return f"branch {words.plain(state.branch)}" if state.branch else "a detached HEAD"


def other_project(one: n.OtherProject) -> tuple[str, str]:
    """What happened there, and the command that helps."""
    return f"may have deleted {one.root}, which has checkpoints of its own", Place(folder=one.root).command()
