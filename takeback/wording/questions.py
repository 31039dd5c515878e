"""Decisions in words: what is at stake, what `--force` would do, and what else would settle it."""

from ..basics import words
from ..basics.errors import TakebackError
from ..basics.record import Record
from ..basics.words import it, listed
from ..history import notes as n
from .notes import branch_name, note, other_project, turn_title, turn_titles
from .place import Place


class Question(Record):
    message: str
    force: str
    other: str = ""  # a command, two spaces, and what it does


def question(one: n.Decision, place: Place) -> Question:
    paths = listed(one.paths)
    match one:
        case n.Harm():
            message, other = _harm(one, place)
            return Question(
                message, f"passes over it and takes back {turn_title(one.turn)}" if one.turn else "", other
            )
        case n.Clash():
            before = "that checkpoint" if one.during == "since" else f"the {one.during}"
            force = f"puts {it(one.paths)} back as before {before}; your version stays in the history"
            stakes = f" At stake there too: {turn_titles(one.later)}." if one.later else ""
            return Question(f"Later edits clash with this in {paths}.{stakes}", force, _by_name(one, place))
        case n.InTheWay():
            why = f", being {words.WHY[one.why]}" if one.why else ""
            message = f"{paths} is in the way of {listed(one.blocked)}, and no checkpoint covers it{why}."
            other = "Or move it elsewhere yourself, then run this again"
            return Question(message, "restores the rest and leaves that alone", other)
        case n.Blocked():
            more = f" Nor can {listed(one.paths[1:])}." if one.paths[1:] else ""
            return Question(
                f"{listed(one.paths[:1])} cannot be restored: {one.why}.{more}", "restores the rest"
            )
        case n.OverThere():
            there = question(one.decision, Place(one.root, folder=one.root))
            return Question(f"In {one.root}: {there.message}", there.force)
        case n.Replaced():
            message = f"{one.root} was replaced outside any turn, and may be another project now."
            fork = place.command("fork", one.old_id, words.quoted(f"{one.root}-{one.old_id}"))
            return Question(
                message,
                "applies the old folder's history to it",
                f"{fork}  brings the old project back beside it",
            )
        case n.GitOperation():
            abort = f"{_git(place)} {one.operation} --abort"
            return Question(
                f"A git {one.operation} is under way.", "changes files in the middle of it", abort
            )
        case n.OtherBranch():
            message = (
                f"That began on {branch_name(one.began)}, and {branch_name(one.now)} is checked out now."
            )
            other = f"{_git(place)} switch {words.quoted(one.began.branch)}" if one.began.branch else ""
            return Question(message, "changes the files on this branch", other)
        case n.NotYourTurn():
            message = "This agent session has no turn of its own to take back."
            message += f" The newest one is {turn_title(one.turn)}."
            return Question(message, "takes that one back", place.command("undo", "--turn", one.turn.name))
        case n.Shared():
            message = f"{turn_title(one.turn)} ran at the same time as {turn_titles(one.others)}."
            return Question(
                f"{message} Either may have changed {paths}.", "takes back all of it", _by_name(one, place)
            )
        case n.Stale():
            return _stale(one, place)
    raise TypeError(f"no words for {one!r}")


def _git(place: Place) -> str:
    return f"git -C {words.quoted(place.root)}" if place.folder else "git"


def _by_name(one: n.Clash | n.Shared | n.Stale, place: Place) -> str:
    if not one.rest or place.selector[:1] == ("redo",):
        return ""
    what = "the other files" if len(one.rest) <= 8 else f"8 of the {len(one.rest):,} other files"
    return f"{place.only(one.rest[:8])}  takes back only {what}"


def _harm(one: n.Harm, place: Place) -> tuple[str, str]:
    paths = listed(one.paths)
    if isinstance(one, n.GapAhead):
        message = f"The checkpoint before a newer {one.gap.agent} turn failed ({one.gap.cause}), so "
        if not one.changed:
            return f"{message}nothing is known of what it did to files that are not covered.", ""
        command = place.command("undo", "--turn", one.gap_id)
        other = f"{command}  takes back all of those changes, whoever made them"
        return f"{message}its changes cannot be told from yours: {listed(one.changed)}.", other
    match one:
        case n.NoCopy():
            did = f"{'destroyed' if one.deleted else 'changed'} {paths}, of which there is no copy"
            return f"The turn {turn_title(one.newer)} {did} ({words.WHY[one.why]}).", ""
        case n.OnlyIgnored(happened="overwrote"):
            did = f"overwrote {paths}, and takeback overwrites ignored files only when asked"
            other = f"{place.command(paths=one.paths[:8])}  brings {it(one.paths)} back"
            return f"The turn {turn_title(one.newer)} {did}.", other
        case n.OnlyIgnored(happened="added"):
            did = f"added {paths} ({words.WHY[one.why]}), which takeback does not remove"
            return f"The turn {turn_title(one.newer)} {did}.", ""
        case n.OnlyIgnored():
            changed = f"Something changed inside {paths} during the turn {turn_title(one.newer)}."
            return f"{changed} What is in there is ignored, so there is no copy.", ""
        case n.OwnWork():
            words_before = ("undo", "--step", one.step) if one.step else ("to", one.last_seen)
            command = place.command(*words_before, paths=() if one.step else one.paths[:8])
            return (
                f"The turn {turn_title(one.newer)} destroyed its own work on {paths}.",
                f"{command}  brings it back",
            )
        case n.OnlyBeyond():
            calls = listed([f"{words.short(call.label)} ({call.reason})" for call in one.calls], 3)
            did = f"changed no file here, and did what cannot be taken back: {calls}"
            return f"The turn {turn_title(one.newer)} {did}.", ""
        case n.InBackground():
            changed = (
                f"{paths} changed during the turn {turn_title(one.newer)}, while its background command ran."
            )
            command = place.command("undo", "--turn", f"{one.newer.key}+", "--everything")
            return changed, f"{command}  takes that back, whoever did it"
        case n.Elsewhere():
            did, command = other_project(one.project)
            return (
                f"The turn {turn_title(one.newer)} changed nothing here, and {did}.",
                f"{command}  brings it back",
            )
    raise TypeError(f"no words for {one!r}")


def _stale(one: n.Stale, place: Place) -> Question:
    silence = f"was last heard from {words.age(one.last_sign)}"
    if one.failed_end:
        failed = f"that checkpoint failed ({one.failed_end.cause})"
        silence = f"ended its turn {words.age(one.last_sign)}, but {failed}"
    message = f"{one.turn.agent} {silence}, and {listed(one.paths)} changed since."
    takes = f"takes back {turn_title(one.turn)}"
    if one.turn.ended:
        other = f"{place.command('undo', '--turn', one.since)}  takes back the changes since"
        return Question(message, f"{takes} and keeps those changes", other)
    return Question(message, f"{takes} and counts those changes as part of it", _by_name(one, place))


def explained(error: TakebackError, place: Place) -> TakebackError:
    """The error with its reasons spelt out, a line for each."""
    if not isinstance(error, n.NothingToUndo):
        return error
    lines, hint = [error.message], error.hint
    for one in error.reasons:
        if isinstance(one, n.Decision):
            asked = question(one, place)
            lines += [asked.message, *([f"    {asked.other}"] if asked.other else [])]
        elif isinstance(one, n.YourEdits):
            hint = note(one, place)
        else:
            lines.append(note(one, place))
    return n.NothingToUndo("\n".join(lines), hint)
