"""Decisions in words: what is at stake, what `--force` would do, and what else would settle it."""

from ..basics import words
from ..basics.errors import TakebackError
from ..basics.record import Record
from ..basics.words import it, listed
from ..history import notes as n
from ..history.deleted import NotDeleted
from ..model.entries import DEPENDENCY
from . import git, packages
from .notes import after_the_end, branch_name, note, other_project, turn_title, turn_titles, why_beyond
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
            if isinstance(one, n.NoCopy) and one.newer is one.turn:
                return Question(message, "passes over those steps, and takes back an earlier one", other)
            return Question(
                message, f"passes over it and takes back {turn_title(one.turn)}" if one.turn else "", other
            )
        case n.Clash():
            before = "that checkpoint" if one.during == "since" else f"the {one.during}"
            force = f"puts {it(one.paths)} back as before {before}; your version stays in the history"
            if one.is_of_hunks:
                force = f"takes those hunks back and sets all later edits to {it(one.paths)} aside, for redo"
            stakes = f" At stake there too: {turn_titles(one.later)}." if one.later else ""
            if one.copied_at:
                stakes += f" To see it as it was: {place.command('show', one.copied_at, paths=one.paths[:1])}"
            return Question(f"Later edits clash with this in {paths}.{stakes}", force, _by_name(one, place))
        case n.InTheWay():
            why = f", being {words.WHY[one.why]}" if one.why else ""
            message = f"{paths} is in the way of {listed(one.blocked)}, and no checkpoint covers it{why}."
            other = "Or move it elsewhere yourself, then run this again"
            return Question(message, "restores the rest and leaves that alone", other)
        case n.LastOfDropped():
            gone = f"The old version of {listed(one.dropped)} went to fit max_store_size."
            force = f"takes {it(one.paths)} back all the same; the cap may then drop that content too"
            other = f"To be safe, copy {it(one.paths)} out of the project first"
            return Question(f"{gone} Some of its content may now be only in {paths}.", force, other)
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
            abort = f"{_git(place)} {one.operation} --abort  ends it with git instead"
            force = (
                "ends it, and puts git back as it was" if one.ends else "changes files in the middle of it"
            )
            return Question(f"A git {one.operation} is under way.", force, abort)
        case n.InGit():
            more = f" The like holds for {one.more:,} more." if one.more else ""
            message = git.why_not(one.stop) + more
            other = f"{git.get_out(one.stop.copy, place)}  gets it out first" if one.stop.copy else ""
            return Question(message, git.what_force_does(one.stop), other)
        case n.OtherBranch():
            message = (
                f"That began on {branch_name(one.began)}, and {branch_name(one.now)} is checked out now."
            )
            switch = f"{_git(place)} switch {words.quoted(one.began.branch)}"
            other = f"{switch}  goes back to that branch first" if one.began.branch else ""
            return Question(message, "changes the files on this branch", other)
        case n.NotYourTurn():
            message = "This agent session has no turn of its own to take back."
            message += f" The newest one is {turn_title(one.turn)}."
            by_id = place.command("undo", "--turn", one.turn.name)
            return Question(message, "takes that one back", f"{by_id}  takes it back by its id")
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
            end = "." if one.why == DEPENDENCY else ", so that is lost."
            return f"The turn {turn_title(one.newer)} {did} ({words.WHY[one.why]}){end}", ""
        case n.OnlyIgnored():
            did = f"added {paths} ({words.WHY[one.why]}), which takeback removes only if you name it"
            return f"The turn {turn_title(one.newer)} {did}.", ""
        case n.OwnWork():
            words_before = ("undo", "--step", one.step) if one.step else ("to", one.last_seen)
            command = place.command(*words_before, paths=() if one.step else one.paths[:8])
            return (
                f"The turn {turn_title(one.newer)} destroyed its own work on {paths}.",
                f"{command}  brings it back",
            )
        case n.OnlyBeyond():
            calls = listed([f"{words.short(call.label)} ({why_beyond(call)})" for call in one.calls], 3)
            did = f"changed no file here, and did what cannot be taken back: {calls}"
            return f"The turn {turn_title(one.newer)} {did}.", ""
        case n.NoTrace():
            calls = listed([words.short(call.label) for call in one.calls], 3)
            return f"The turn {turn_title(one.newer)} ran {calls}, and takeback cannot see what that did.", ""
        case n.OnlyPackages():
            did = packages.did([change for its in one.reinstalls for change in its.changes])
            commands = [
                packages.command_of(its, place.cwd or place.root, place.root) for its in one.reinstalls
            ]
            run_it = place.command("undo", one.newer.name, "--compensate")
            other = f"{run_it}  reverses that, by {' && '.join(commands)}" if all(commands) else ""
            return f"The turn {turn_title(one.newer)} changed no file, and {did}.", other
        case n.InWorktree():
            command = Place(folder=one.root).command()
            return (
                f"The turn {turn_title(one.newer)} ran in the worktree {words.tilde(one.root)}.",
                f"{command}  takes it back",
            )
        case n.OnlyGit():
            did = f"changed no file, and {listed(git.did(one.changes))}"
            chosen = ("--step", one.step) if one.step else ("--turn", one.newer.name)
            command = place.command("undo", *chosen, "--git")
            return f"The turn {turn_title(one.newer)} {did}.", f"{command}  takes that back"
        case n.InBackground():
            changed = f"{paths} changed during {turn_title(one.newer)}, maybe by its background command."
            command = place.command("undo", "--turn", f"{one.newer.key}+", "--everything")
            return changed, f"{command}  takes that back, whoever did it"
        case n.AfterItsEnd():
            command = place.command("undo", "--turn", one.late.id, paths=one.late.in_short)
            message = after_the_end(one.late, f"the turn {turn_title(one.late.turn)}")
            return message, "" if one.late.are_lost else f"{command}  takes that back, whoever did it"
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
    if isinstance(error, n.UnknownPath) and error.namesakes:
        commands = [f"`{place.command(*place.selector, paths=[one])}`" for one in error.namesakes[:3]]
        error.hint = f"Did you mean {' or '.join(commands)}?"
    if not isinstance(error, n.NothingToUndo):
        return error
    lines, hint = [error.message], error.hint
    for one in error.reasons:
        if isinstance(one, n.Decision):
            asked = question(one, place)
            lines += [asked.message, *([f"    {asked.other}"] if asked.other else [])]
        elif isinstance(one, n.YourEdits | n.YouDeleted):
            hint = note(one, place)
        else:
            lines.append(note(one, place))
    return n.NothingToUndo("\n".join(lines), hint)
