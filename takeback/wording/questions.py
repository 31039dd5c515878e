"""Decisions in words: what is at stake, what `--force` would do, and what else would settle it."""

from ..basics import words
from ..basics.errors import TakebackError
from ..basics.record import Record
from ..basics.words import it, listed
from ..history.deleted import NotDeleted
from ..history.turns import Turn
from ..model.entries import DEPENDENCY
from ..restore import decisions as d
from ..restore import notes as n
from . import git, packages
from .notes import after_the_end, branch_name, note, other_project, turn_title, turn_titles, why_beyond
from .place import Place


class Question(Record):
    message: str
    force: str
    other: str = ""  # a command, two spaces, and what it does


def question(one: d.Decision, place: Place, named: Turn | None = None) -> Question:
    """`named` is the turn that the headline has just named."""
    paths = listed(one.paths)
    match one:
        case d.Harm():
            subject = "It" if one.turn is named else f"The turn {turn_title(one.turn)}"
            message, other = _harm(one, place, subject)
            return Question(message, "passes over it", other)
        case d.Clash():
            before = "that checkpoint" if one.during == "since" else f"the {one.during}"
            force = f"puts {it(one.paths)} back as before {before}; your version stays in the history"
            if one.is_of_hunks:
                force = f"takes those hunks back and sets all later edits to {it(one.paths)} aside, for redo"
            at_risk = f" At stake there too: {turn_titles(one.later)}." if one.later else ""
            if one.copied_at:
                at_risk += (
                    f" To see it as it was: {place.command('show', one.copied_at, paths=one.paths[:1])}"
                )
            return Question(f"Later edits clash with this in {paths}.{at_risk}", force, _by_name(one, place))
        case d.InTheWay():
            why = f", being {words.WHY[one.why]}" if one.why else ""
            message = f"{paths} is in the way of {listed(one.blocked)}, and no checkpoint covers it{why}."
            other = "Or move it elsewhere yourself, then run this again"
            return Question(message, "restores the rest and leaves that alone", other)
        case d.LastOfDropped():
            gone = f"The old version of {listed(one.dropped)} went to fit max_store_size."
            force = f"takes {it(one.paths)} back all the same; the cap may then drop that content too"
            other = f"To be safe, copy {it(one.paths)} out of the project first"
            return Question(f"{gone} Some of its content may now be only in {paths}.", force, other)
        case d.Blocked():
            more = f" Nor can {listed(one.paths[1:])}." if one.paths[1:] else ""
            return Question(
                f"{listed(one.paths[:1])} cannot be restored: {one.why}.{more}", "restores the rest"
            )
        case d.OverThere():
            there = question(one.decision, Place(one.root, folder=one.root))
            return Question(f"In {one.root}: {there.message}", there.force)
        case d.Replaced():
            message = f"{one.root} was replaced outside any turn, and may be another project now."
            fork = place.command("fork", one.old_id, words.quoted(f"{one.root}-{one.old_id}"))
            return Question(
                message,
                "applies the old folder's history to it",
                f"{fork}  brings the old project back beside it",
            )
        case d.GitOperation():
            abort = f"{_git(place)} {one.operation} --abort  ends it with git instead"
            force = (
                "ends it, and puts git back as it was" if one.ends else "changes files in the middle of it"
            )
            return Question(f"A git {one.operation} is under way.", force, abort)
        case d.InGit():
            more = f" The like holds for {one.more:,} more." if one.more else ""
            message = git.why_not(one.stop) + more
            other = f"{git.get_out(one.stop.copy, place)}  gets it out first" if one.stop.copy else ""
            if one.rest:
                other = f"{place.only(one.rest[:8])}  takes back only {_some(one.rest, 'files of its own')}"
            return Question(message, git.what_force_does(one.stop), other)
        case d.OtherBranch():
            message = (
                f"That began on {branch_name(one.began)}, and {branch_name(one.now)} is checked out now."
            )
            switch = f"{_git(place)} switch {words.quoted(one.began.branch)}"
            other = f"{switch}  goes back to that branch first" if one.began.branch else ""
            return Question(message, "changes the files on this branch", other)
        case d.NotYourTurn():
            message = "This agent session has no turn of its own to take back."
            message += f" The newest one is {turn_title(one.turn)}."
            by_id = place.command("undo", "--turn", one.turn.name)
            return Question(message, "takes that one back", f"{by_id}  takes it back by its id")
        case d.Shared():
            message = f"{turn_title(one.turn)} ran at the same time as {turn_titles(one.others)}."
            return Question(
                f"{message} Either may have changed {paths}.", "takes back all of it", _by_name(one, place)
            )
        case d.Stale():
            return _stale(one, place)
    raise TypeError(f"no words for {one!r}")


def _git(place: Place) -> str:
    return f"git -C {words.quoted(place.root)}" if place.folder else "git"


def _by_name(one: d.Clash | d.Shared | d.Stale, place: Place) -> str:
    if not one.rest or place.selector[:1] == ("redo",):
        return ""
    return f"{place.only(one.rest[:8])}  takes back only {_some(one.rest, 'other files')}"


def _some(paths: tuple[str, ...], what: str) -> str:
    return f"the {what}" if len(paths) <= 8 else f"8 of the {len(paths):,} {what}"


def _harm(one: d.Harm, place: Place, subject: str) -> tuple[str, str]:
    paths = listed(one.paths)
    if isinstance(one, d.GapAhead):
        message = f"The checkpoint before a newer {one.gap.agent} turn failed ({one.gap.cause}), so "
        if not one.paths:
            return f"{message}nothing is known of what it did to files that are not covered.", ""
        command = place.command("undo", "--turn", one.id)
        other = f"{command}  takes back all of those changes, whoever made them"
        return f"{message}its changes cannot be told from yours: {listed(one.paths)}.", other
    match one:
        case d.NoCopy():
            did = f"{'destroyed' if one.deleted else 'changed'} {paths}, of which there is no copy"
            end = "." if one.why == DEPENDENCY else ", so that is lost."
            return f"{subject} {did} ({words.WHY[one.why]}){end}", ""
        case d.OnlyIgnored():
            did = f"added {paths} ({words.WHY[one.why]}), which takeback removes only if you name it"
            return f"{subject} {did}.", ""
        case d.OwnWork():
            words_before = ("undo", "--step", one.step) if one.step else ("to", one.last_seen)
            command = place.command(*words_before, paths=() if one.step else one.paths[:8])
            return (
                f"{subject} destroyed its own work on {paths}.",
                f"{command}  brings it back",
            )
        case d.OnlyBeyond():
            calls = listed([f"{words.short(call.label)} ({why_beyond(call)})" for call in one.calls], 3)
            did = f"changed no file here, and did what cannot be taken back: {calls}"
            return f"{subject} {did}.", ""
        case d.NoTrace():
            calls = listed([words.short(call.label) for call in one.calls], 3)
            return f"{subject} ran {calls}, and takeback cannot see what that did.", ""
        case d.OnlyPackages():
            did = packages.did([change for its in one.reinstalls for change in its.changes])
            commands = [
                packages.command_of(its, place.cwd or place.root, place.root) for its in one.reinstalls
            ]
            run_it = place.command("undo", one.turn.name, "--compensate")
            other = f"{run_it}  reverses that, by {' && '.join(commands)}" if all(commands) else ""
            return f"{subject} changed no file, and {did}.", other
        case d.InWorktree():
            command = Place(folder=one.root).command()
            return (
                f"{subject} ran in the worktree {words.tilde(one.root)}.",
                f"{command}  takes it back",
            )
        case d.OnlyGit():
            did = f"changed no file, and {listed(git.did(one.changes))}"
            chosen = ("--step", one.step) if one.step else ("--turn", one.turn.name)
            command = place.command("undo", *chosen, "--git")
            return f"{subject} {did}.", f"{command}  takes that back"
        case d.InBackground():
            changed = f"{paths} changed during {turn_title(one.turn)}, maybe by its background command."
            command = place.command("undo", "--turn", f"{one.turn.key}+", "--everything")
            return changed, f"{command}  takes that back, whoever did it"
        case d.AfterItsEnd():
            command = place.command("undo", "--turn", one.late.id, paths=one.late.in_short)
            message = after_the_end(one.late, f"the turn {turn_title(one.late.turn)}")
            return message, "" if one.late.are_lost else f"{command}  takes that back, whoever did it"
        case d.Elsewhere():
            did, command = other_project(one.project)
            return (
                f"{subject} changed nothing here, and {did}.",
                f"{command}  brings it back",
            )
    raise TypeError(f"no words for {one!r}")


def _stale(one: d.Stale, place: Place) -> Question:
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


def _not_deleted(error: NotDeleted, place: Place) -> TakebackError:
    word, commands = error.word, [f"    {place.command('recover', paths=[one])}" for one in error.others[:10]]
    if error.exists:
        message = f"{word} is there, and nothing has been deleted at that path."
        hint = f"For older versions of it: {place.command('log', '-p', words.quoted(word))}"
    elif error.are_guesses:
        message, hint = f"No deleted file is called {word}.", f"`{place.command('recover')}` lists them."
    else:
        message, hint = f"{len(error.others):,} deleted paths are called {word}.", ""
    return TakebackError("\n".join([message, *(["Did you mean:", *commands] if commands else [])]), hint)


def explained(error: TakebackError, place: Place) -> TakebackError:
    """The error with its reasons spelt out, a line for each."""
    if isinstance(error, NotDeleted):
        return _not_deleted(error, place)
    if isinstance(error, d.UnknownPath) and error.namesakes:
        commands = [f"`{place.command(*place.selector, paths=[one])}`" for one in error.namesakes[:3]]
        error.hint = f"Did you mean {' or '.join(commands)}?"
    if not isinstance(error, d.NothingToUndo):
        return error
    lines, hint = [error.message], error.hint
    for one in error.reasons:
        if isinstance(one, d.Decision):
            asked = question(one, place)
            lines += [asked.message, *([f"    {asked.other}"] if asked.other else [])]
        elif isinstance(one, n.YourEdits | n.YouDeleted):
            hint = note(one, place)
        else:
            lines.append(note(one, place))
    return d.NothingToUndo("\n".join(lines), hint)
