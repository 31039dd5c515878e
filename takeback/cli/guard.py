"""policy and audit, and offering a turn's compensations after an undo."""

import os
import shlex
import time
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Annotated

import typer

from ..agents.registry import all_agents, calling_sessions, hook_files
from ..basics import fastjson, words
from ..basics.errors import TakebackError, UsageError
from ..basics.record import fields_of
from ..guard import approvals, compensate
from ..guard import audit as record
from ..guard.policy import weigh
from ..guard.rules import load_rules
from ..project import Project
from ..recording.locate import project_at
from ..restore.plan import Outcome
from ..shell.call import ToolCall
from ..wording.place import Place
from . import terminal
from .options import Folder, Json, moment, working_folder
from .terminal import paint

_HELP = "The guard's rules."
policy = typer.Typer(
    name="policy", help=_HELP, add_completion=False, rich_markup_mode=None, no_args_is_help=True
)
_COLOURS = {"deny": "red", "ask": "yellow", "beyond": "red"}


def _project(folder: str | None) -> Project:
    return project_at(working_folder(folder), anywhere=True)


@policy.command()
def validate(as_json: Json = False, folder: Folder = None) -> None:
    """Check your settings file and the project's."""
    settings = _project(folder).settings
    rules, problems = load_rules(settings)
    problems, mode = [*settings.problems, *problems], settings.guard_mode
    if as_json:
        names = [rule.name for rule in rules]
        terminal.emit({"ok": not problems, "mode": mode, "rules": names, "problems": problems})
    elif problems:
        terminal.complain("\n".join(problems), "The built-in rules stay on meanwhile.")
    else:
        terminal.say(
            f"The settings are valid: {words.count(len(rules), 'rule')}; the guard's mode is {mode}."
        )
    raise typer.Exit(bool(problems))


@policy.command(context_settings={"ignore_unknown_options": True})
def check(
    command: Annotated[list[str], typer.Argument(metavar="COMMAND", help="In quotes. It is not run.")],
    agent: Annotated[str, typer.Option(help="The agent that would run it.")] = "claude",
    powershell: Annotated[bool, typer.Option("--powershell", help="Read it as PowerShell.")] = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Explain a command's reach, its rules and the answer."""
    project, text = _project(folder), command[0] if len(command) == 1 else shlex.join(command)
    own = [path for one in all_agents() if one.name == agent for path in one.own_folders()]
    tool = "PowerShell" if powershell else "Bash"
    call = ToolCall(tool, {"command": text}, working_folder(folder), own_folders=own)
    weighing = weigh(project, call, agent, hook_files)
    verdict, findings, matching, problems = (
        weighing.verdict,
        weighing.findings,
        weighing.matching,
        weighing.problems,
    )
    mode = project.settings.guard_mode
    if as_json:
        parts, names = [fields_of(finding) for finding in findings], [rule.name for rule in matching]
        more = {"mode": mode, "parts": parts, "rules": names, "problems": problems}
        terminal.emit(fields_of(verdict) | more)
        return
    for problem in problems:
        terminal.warn(problem)
    reach = paint(verdict.reach, _COLOURS.get(verdict.reach, "green"))
    terminal.say(f"Reach   {reach}: it {words.plain(verdict.reason)}")
    for one in dict.fromkeys(findings) if len({finding.part for finding in findings}) > 1 else ():
        reason = paint(f"({words.plain(one.reason)})", "dim")
        terminal.say(f"          {one.reach:<8}  {words.short(one.part)}  {reason}")
    rules = []
    for rule in matching:
        source = ", from the project" if rule.in_project else ""
        rules.append(f"{rule.name} ({rule.action or 'compensate'}, priority {rule.priority}{source})")
    terminal.say(f"Rules   {words.listed(rules, 20) or 'none of yours match'}")
    answer = "no objection"
    if verdict.objects:
        answer = f"{paint(verdict.answer, _COLOURS[verdict.answer])}: {words.plain(verdict.message)}"
    terminal.say(f"Answer  {answer}" + ("" if mode == "enforce" else f" (not enforced: the mode is {mode})"))


@policy.command()
def approve(
    call_id: Annotated[str, typer.Argument(metavar="ID", help="From the agent's message.")],
    folder: Folder = None,
) -> None:
    """Let one denied call through, once."""
    if not os.isatty(0) or calling_sessions():
        hint = "Run this in your own terminal, not through the agent."
        raise TakebackError("Only a person can approve a call.", hint)
    terminal.say(f"Approved once: {words.plain(approvals.approve(call_id))}")
    terminal.say("Tell the agent to repeat that call.")


def audit(
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="Only calls that hold this.")] = None,
    since: Annotated[str | None, typer.Option(metavar="WHEN", help="An age such as 2h, or a date.")] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN")] = None,
    tool: Annotated[str | None, typer.Option(metavar="NAME", help="shell, edit, read, or a glob.")] = None,
    answer: Annotated[
        str | None, typer.Option(metavar="WORD", help="allow, log, ask, deny, approved.")
    ] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Check that no line was edited or cut.")] = False,
    metrics: Annotated[bool, typer.Option("--metrics", help="Print counts as Prometheus text.")] = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """The tool calls that the guard has seen in this project, oldest first."""
    if answer not in (None, "allow", "log", "ask", "deny", "approved"):
        raise UsageError(f"--answer takes allow, log, ask, deny or approved, not {answer}.")
    store = _project(folder).store
    if verify:
        lines, problem = record.verify(store)
        if as_json:
            terminal.emit({"ok": not problem, "lines": lines, "problem": problem})
        elif problem:
            terminal.complain(f"The audit record in {store.folder} is not intact: {problem}.")
        else:
            terminal.say(f"The audit record is intact: {words.count(lines, 'line')}.")
        raise typer.Exit(bool(problem))
    start = moment(since, "--since") if since else 0
    end = moment(until, "--until") if until else float("inf")
    wanted = fastjson.dumps(text or "")[1:-1].lower()

    def is_wanted(call: record.Line) -> bool:
        name, said = str(call.get("tool")), [value for key, value in call.items() if key != "hash"]
        if tool and tool != ToolCall(name, {}, "").kind and not fnmatchcase(name, tool):
            return False
        in_time = start <= call["time"] <= end
        return in_time and answer in (None, call["answer"]) and wanted in fastjson.dumps(said).lower()

    calls = list(filter(is_wanted, record.calls(store)))
    if metrics:
        terminal.say(*_metrics(calls))
    elif as_json:
        terminal.emit(calls)
    elif calls:
        terminal.page(map(_audit_line, calls))
    else:
        terminal.say("No call matches. The guard records calls after `takeback init --guard`.")


def _audit_line(call: record.Line) -> str:
    keys = ("answer", "reach", "result", "rule", "label")
    answer, reach, result, rule, label = (words.plain(str(call.get(key, ""))) for key in keys)
    took = f" in {call['duration']:.1f} s" if call["duration"] is not None else ""
    unenforced = "not enforced" if call.get("mode") == "audit" and answer in _COLOURS else ""
    remarks = ", ".join(filter(None, [result + took, rule and f"rule {rule}", unenforced]))
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(call["time"]))
    verdict = f"{paint(f'{answer:<8}', _COLOURS.get(answer, 'green'))} {reach:<8}"
    return f"{paint(when, 'dim')}  {verdict}  {words.short(label, 80)}  {paint(remarks, 'dim')}".rstrip()


def _metrics(calls: list[record.Line]) -> Iterator[str]:
    """Gauges, because old lines are dropped and so the counts can fall."""

    def labels(call: record.Line, *keys: str) -> str:
        values = [words.plain(str(call.get(key, ""))) for key in keys]
        values = [value.replace("\\", "\\\\").replace('"', '\\"') for value in values]
        return ",".join(f'{key}="{value}"' for key, value in zip(keys, values, strict=True))

    seconds: dict[str, float] = {}
    for call in calls:
        seconds[labels(call, "tool")] = seconds.get(labels(call, "tool"), 0) + (call["duration"] or 0)
    counts = Counter(labels(call, "tool", "reach", "answer", "result") for call in calls)
    decided = Counter(labels(call, "rule") for call in calls if call.get("rule"))
    for name, about, values in (
        ("takeback_calls", "Tool calls in the audit record.", counts),
        ("takeback_rule_decisions", "Calls that a rule decided.", decided),
        ("takeback_call_seconds", "Time from each call's first hook to its second.", seconds),
    ):
        yield from (f"# HELP {name} {about}", f"# TYPE {name} gauge")
        yield from (f"{name}{{{key}}} {round(value, 3)}" for key, value in sorted(values.items()))


def offer_compensation(
    project: Project, outcome: Outcome, place: Place, agreed: bool, can_ask: bool, quiet: bool
) -> list[dict[str, object]]:
    results: list[dict[str, object]] = []
    say = (lambda _: None) if quiet else terminal.note
    for compensation in compensate.compensations(project, [call.about for call in outcome.calls]):
        what = f"`{shlex.join(compensation.command)}` offsets {words.short(compensation.call.label)}"
        result = "offered"
        if outcome.applied and (agreed or (can_ask and terminal.confirm(f"  {words.plain(what)}. Run it?"))):
            problem = compensate.run(project, compensation)
            result = "failed" if problem else "done"
            say(f"{what}, but {problem}. Do that by hand." if problem else f"Done: {what}.")
        elif not outcome.applied:
            say(f"{what}. It runs with --compensate.")
        elif not can_ask:
            say(f"{what}. To run it: `{place.command('redo')}`, then `{_compensating(outcome, place)}`")
        about = {"rule": compensation.rule, "command": compensation.command, "call": compensation.call.label}
        results.append({**about, "result": result})
    return results


def _compensating(outcome: Outcome, place: Place) -> str:
    """The same undo again. It names the turn or step, because a compensation cannot be taken back."""
    request = outcome.record.request
    chosen = ["--turn", f"{outcome.record.turn}+"]
    if request.step is not None:
        chosen = ["--step", f"{outcome.calls[0].start.id}+"]
    git = ["--git"] if request.takes_git else []
    return place.command("undo", *chosen, *place.limits(request), *git, "--compensate")
