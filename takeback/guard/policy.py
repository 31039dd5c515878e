"""The guard's answer to a call: the user's rules, then the built-in one, then the project's."""

import time
from collections.abc import Callable

from ..basics.record import Record
from ..project import Project
from ..shell.call import ToolCall
from ..shell.effects import Effects
from ..shell.tools import SHELL
from ..snapshot.gitinfo import Repo
from .finding import BEYOND, Finding, furthest
from .places import Places
from .reach import findings
from .rules import ACTIONS, ALLOW, ASK, DENY, LOG, Rule, load_rules


class Verdict(Record):
    """`answer` is allow, log, ask or deny. `reach` is undoable, unknown or beyond."""

    answer: str
    reach: str
    reason: str
    rule: str  # the name of the rule that decided, if one did
    message: str  # for the person who is asked, or the model that is refused

    @property
    def objects(self) -> bool:
        return self.answer in (ASK, DENY)


class Weighing(Record):
    verdict: Verdict
    findings: list[Finding]
    counted: list[Rule]  # those that match, whatever their rate
    matching: list[Rule]
    problems: list[str]


def weigh(
    project: Project,
    call: ToolCall,
    agent: str,
    hook_files: Callable[[str], list[str]],
    has_guard: bool = True,
    effects: Effects | None = None,
) -> Weighing:
    """Without the guard, only your own rules count, and what could never be undone."""
    places = Places(project, hook_files, call)
    found = findings(places, call)
    first = furthest(found)
    rules, problems = load_rules(project.settings)
    rules = [rule for rule in rules if has_guard or not (rule.in_project and rule.action)]
    git = Repo(project.root).state() if rules else None
    branch = git.branch if git else ""
    counted = [rule for rule in rules if rule.matches(call, found, project.root, agent, branch)]
    matching = [rule for rule in counted if not rule.rate or _recent_matches(project, rule) >= rule.rate[0]]
    mine = next((rule for rule in matching if rule.action and not rule.in_project), None)
    theirs = next((rule for rule in matching if rule.action and rule.in_project), None)
    fatal = _irreversible(call, effects, places.root)
    question = fatal or (_beyond(found) if has_guard else "")
    mine = None if fatal and mine and mine.action == LOG else mine
    answer, decider = mine.action if mine else ASK if question else ALLOW, mine
    if theirs and ACTIONS.index(theirs.action) > ACTIONS.index(answer):
        answer, decider = theirs.action, theirs
    message = question
    if decider:
        instead = f"Instead: {decider.instead}" if decider.instead else ""
        message = " ".join(filter(None, [f'takeback rule "{decider.name}".', decider.message, instead]))
    verdict = Verdict(answer, first.reach, first.reason, decider.name if decider else "", message)
    return Weighing(verdict, found, counted, matching, [*project.settings.problems, *problems])


def _irreversible(call: ToolCall, effects: Effects | None, root: str) -> str:
    if call.kind != SHELL or not call.command:
        return ""
    from .irreversible import what_it_wipes

    what = what_it_wipes(call.script(root), effects or call.effects(root), root)
    return what and f"takeback could never undo this: it removes {what}."


def _beyond(found: list[Finding]) -> str:
    if (first := furthest(found)).reach == BEYOND:
        return f"takeback could not undo this: it {first.reason}."
    unread = next((one.reason for one in found if one.unread), "")
    return unread and f"takeback cannot tell whether it could undo this: it {unread}."


def _recent_matches(project: Project, rule: Rule) -> int:
    from . import audit

    assert rule.rate
    since, count = time.time() - rule.rate[1], 0
    try:
        for record in audit.newest_first(project.store):
            if record.get("time", 0) < since or count >= rule.rate[0]:
                break
            count += rule.name in record.get("matched", ())
    except OSError:
        pass  # the other rules must still answer
    return count
