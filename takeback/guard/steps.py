"""What happens around one tool call: it is described for the history, and weighed.

Every edit's hook comes through here, so the guard itself is imported only when it has something to say.
"""

from __future__ import annotations

import os

from ..basics.record import Record, replace
from ..model.events import CallEnd, CallEvent
from ..model.records import CallRecord, Scope
from ..project import make_home, refusal
from ..shell.call import ToolCall
from ..shell.effects import Effects
from ..shell.tools import EDIT
from ..store.objects import short_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..project import Project
    from .finding import Finding

    HookFiles = Callable[[str], list[str]]  # a project's root -> where agents keep their hooks

_UNREAD = Effects(scope=None)


class Asking(Record):
    """What a hook may ask about, and how."""

    is_on: bool = False  # the API only records
    has_guard: bool = False  # without it: your own rules, and what could never be undone
    can_ask: bool = False  # else it denies, until you approve in a terminal


class Step(Record):
    about: CallRecord
    can_write: bool
    edited: tuple[str, ...] = ()  # the full paths that an edit call names
    effects: Effects = _UNREAD  # before the call only
    beyond: tuple[Finding, ...] = ()
    answer: str = ""  # "ask" or "deny", if the guard objects
    reason: str = ""
    is_settled: bool = True  # False while a copy that fails is still a reason to ask
    warnings: tuple[str, ...] = ()


def describe(project: Project, event: CallEvent, hook_files: HookFiles, asking: Asking) -> Step:
    """Nothing here may cost the checkpoint that follows, and no failure may lift a denial."""
    call, settings = _call_of(event), project.settings
    mode = settings.guard_mode if asking.is_on else "disabled"
    is_audited = mode != "disabled" and bool(asking.has_guard or settings.rules)
    call_id = event.call_id[:100] or short_hash(event.by.session + call.identity())
    about = CallRecord(call_id, call.tool, call.label(project.root), subagent=event.by.subagent[:100])
    step = Step(about, call.can_write)
    try:
        if edited := tuple(call.edited()):
            about = replace(about, writes="its paths", paths=tuple(map(project.name_of, edited)))
            step = replace(step, about=about, edited=edited)
        line: dict[str, object]
        if isinstance(event, CallEnd):
            about = replace(about, background=event.left_running, task=event.task, began=event.began)
            step = replace(step, about=replace(about, result="failed" if event.failed else "ok"))
            line = {"result": step.about.result}
        else:
            step = _with_effects(step, call.effects(project.root))
            if not is_audited and (reason := _plainly_undoable(project, call, step)):
                return replace(step, about=replace(step.about, reach="undoable", reason=reason))
            if not (is_audited or settings.project_rules) and _is_a_test_run(step.effects):
                about = replace(step.about, reach="unknown", reason="runs tests or other checks")
                return replace(step, about=about)
            step, line = _weigh(project, event, call, hook_files, step, mode, asking)
            line |= {"answer": step.about.answer, "result": "denied" if step.about.denied else ""}
            if step.about.denied and settings.notify:
                from . import notify

                problem = notify.send(project, "denied", {"id": call_id, "cwd": call.cwd, **line})
                step = replace(step, warnings=(*step.warnings, problem)) if problem else step
        if is_audited:
            from . import audit

            make_home()
            audit.append(project.store, {"call": call_id, **line})
    except Exception as error:
        from ..project import hooklog

        hooklog.write(error, project.root)
        if not step.about.reach:
            step = replace(step, about=replace(step.about, reach="unknown", reason="could not be checked"))
        warning = f"The guard could not check or record this call: {error!r}."
        step = replace(step, warnings=(*step.warnings, warning))
        is_open = call.can_write and not isinstance(event, CallEnd) and not step.about.answer
        if is_audited and mode == "enforce" and is_open:
            return ask(step, event, "takeback could not check this call.", asking)
    return step


def ask(step: Step, event: CallEvent, question: str, asking: Asking) -> Step:
    if asking.can_ask:
        return replace(step, answer="ask", reason=question, about=replace(step.about, asked=True))
    from . import approvals

    if approvals.use(call := _call_of(event)):
        return replace(step, about=replace(step.about, answer="approved"))
    approvals.request(call, step.about.label)
    how = f"Ask the user to run `takeback policy approve {call.identity()}` in their own terminal"
    need = f"It needs the user's approval. Do not try another way. {how}, then repeat exactly this call."
    return replace(step, answer="deny", reason=f"{question} {need}", about=replace(step.about, denied=True))


def _call_of(event: CallEvent) -> ToolCall:
    return ToolCall(event.tool[:200], event.arguments, event.by.cwd, event.shell, event.by.own_folders)


def _with_effects(step: Step, effects: Effects) -> Step:
    about = replace(step.about, background=effects.background and not effects.only_reads)
    about = replace(about, tracked=about.background and effects.tracked, is_check=effects.is_check)
    return replace(
        step, effects=effects, about=replace(about, writes="nothing") if effects.only_reads else about
    )


def _is_a_test_run(effects: Effects) -> bool:
    return effects.is_check and effects.scope == Scope(uncovered=True)


def _plainly_undoable(project: Project, call: ToolCall, step: Step) -> str:
    """The reason, for a read or an edit of ordinary files that no rule can concern."""
    settings = project.settings
    if not call.can_write or (step.effects.only_reads and not settings.rules and not settings.project_rules):
        return "only reads"
    if call.kind != EDIT or not step.edited or settings.rules or settings.project_rules:
        return ""
    from ..snapshot.coverage import Coverage

    coverage = Coverage(project.root, settings, project.memo)
    for full, path in zip(step.edited, step.about.paths, strict=True):
        is_large = os.path.isfile(full) and os.path.getsize(full) > settings.max_file_size
        if is_large or os.path.isabs(path) or "/." in f"/{path}" or coverage.why_skipped(path, False):
            return ""
    return "" if refusal(project.root) else "writes covered files"


def _weigh(
    project: Project,
    event: CallEvent,
    call: ToolCall,
    hook_files: HookFiles,
    step: Step,
    mode: str,
    asking: Asking,
) -> tuple[Step, dict[str, object]]:
    """The step with the answer, and its line for the audit record."""
    from .policy import weigh

    agent = event.by.agent
    weighing = weigh(project, call, agent, hook_files, asking.has_guard, step.effects)
    verdict, problems = weighing.verdict, weighing.problems
    about = replace(step.about, reach=verdict.reach, reason=verdict.reason[:300])
    if compensations := tuple(rule.name for rule in weighing.matching if rule.compensate):
        about = replace(about, compensate=compensations, arguments=call.masked_arguments(), cwd=call.cwd)
    step = replace(step, about=about, beyond=tuple(one for one in weighing.findings if one.reach == "beyond"))
    if mode == "disabled":
        return step, {}
    has_a_say = asking.has_guard or verdict.rule or verdict.objects
    step = replace(step, about=replace(about, answer=verdict.answer if has_a_say else ""))
    if problems and (asking.has_guard or project.settings.rules):
        step = replace(step, warnings=(*problems, "The guard's built-in rules stay on."))
    line: dict[str, object] = {"tool": about.tool, "label": about.label, "reach": about.reach}
    line |= {"reason": about.reason, "agent": agent, "arguments": call.masked_arguments()}
    line |= {"rule": verdict.rule, "matched": [rule.name for rule in weighing.counted], "mode": mode}
    if mode != "enforce" or not verdict.objects:
        return replace(step, is_settled=mode != "enforce" or bool(verdict.rule)), line
    if verdict.answer == "ask":
        return ask(step, event, verdict.message, asking), line
    return replace(step, answer="deny", reason=verdict.message, about=replace(step.about, denied=True)), line
