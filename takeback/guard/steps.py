"""What happens around one tool call: it is described for the history, and weighed if the guard is on.

Every edit's hook comes through here, so the guard itself is imported only when it has something to say.
"""

from __future__ import annotations

import os

from ..basics.record import Record, replace
from ..history.events import CallEnd, CallEvent
from ..history.records import POST, CallRecord
from ..project import make_home, refusal
from ..shell.call import ToolCall
from ..shell.effects import Effects
from ..shell.tools import EDIT
from ..snapshot.coverage import Coverage
from ..store.objects import short_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..project import Project
    from .finding import Finding

    HookFiles = Callable[[str], list[str]]  # a project's root -> where agents keep their hooks

_UNREAD = Effects(scope=None)


class Step(Record):
    about: CallRecord
    can_write: bool
    edited: tuple[str, ...] = ()  # the full paths that an edit call names
    effects: Effects = _UNREAD  # before the call only
    beyond: tuple[Finding, ...] = ()
    answer: str = ""  # "ask" or "deny", if the guard objects
    reason: str = ""
    warnings: tuple[str, ...] = ()


def describe(project: Project, event: CallEvent, hook_files: HookFiles, guarded: bool, can_ask: bool) -> Step:
    """Nothing here may cost the checkpoint that follows, and no failure may lift a denial."""
    call = ToolCall(event.tool[:200], event.arguments, event.by.cwd, event.shell, event.by.own_folders)
    mode = project.settings.guard_mode if guarded else "disabled"
    call_id = event.call_id[:100] or short_hash(event.by.session + call.identity())
    about = CallRecord(call_id, call.tool, call.label(project.root), subagent=event.by.subagent[:100])
    step = Step(about, call.can_write)
    try:
        if edited := tuple(call.edited()):
            about = replace(step.about, writes="its paths", paths=tuple(map(project.name_of, edited)))
            step = replace(step, about=about, edited=edited)
        line: dict[str, object] = {}
        if isinstance(event, CallEnd):
            about = replace(step.about, background=event.left_running, task=event.task, began=event.began)
            step = replace(step, about=replace(about, result="failed" if event.failed else "ok"))
            line = {"result": step.about.result}
        else:
            step = _with_effects(step, call.effects(project.root))
            if mode == "disabled" and (reason := _plainly_undoable(project, call, step)):
                return replace(step, about=replace(step.about, reach="undoable", reason=reason))
            step, line = _weigh(project, call, event.by.agent, hook_files, step, mode)
            if step.answer == "ask" and not can_ask:
                step = replace(step, answer="deny", about=replace(step.about, asked=False, denied=True))
                step = _ask_through_the_terminal(call, step)
            line |= {"answer": step.about.answer, "result": "denied" if step.about.denied else ""}
            if step.about.denied and project.settings.notify:
                from . import notify

                problem = notify.send(project, "denied", {"id": call_id, "cwd": call.cwd, **line})
                step = replace(step, warnings=(*step.warnings, problem)) if problem else step
        if mode != "disabled":
            from . import audit

            make_home()
            audit.append(project.store, {"call": call_id, **line})
    except Exception as error:
        from ..project import hooklog

        hooklog.write(error, project.root)
        about = step.about
        if not about.reach:
            about = replace(about, reach="unknown", reason="could not be checked")
        warning = f"The guard could not check or record this call: {error!r}."
        step = replace(step, about=about, warnings=(*step.warnings, warning))
        if mode == "enforce" and event.kind != POST and call.can_write and not about.answer:
            step = replace(step, answer="ask", reason="takeback could not check this call.")
            return step if can_ask else _ask_through_the_terminal(call, replace(step, answer="deny"))
    return step


def _with_effects(step: Step, effects: Effects) -> Step:
    about = replace(step.about, background=effects.background and not effects.only_reads)
    about = replace(about, tracked=about.background and effects.tracked, is_check=effects.is_check)
    return replace(
        step, effects=effects, about=replace(about, writes="nothing") if effects.only_reads else about
    )


def _plainly_undoable(project: Project, call: ToolCall, step: Step) -> str:
    """The reason, for a read or an edit of ordinary files that no rule can concern."""
    settings = project.settings
    if not call.can_write or (step.effects.only_reads and not settings.rules and not settings.project_rules):
        return "only reads"
    if call.kind != EDIT or not step.edited or settings.rules or settings.project_rules:
        return ""
    coverage = Coverage(project.root, settings, project.memo)
    for full, path in zip(step.edited, step.about.paths, strict=True):
        is_large = os.path.isfile(full) and os.path.getsize(full) > settings.max_file_size
        if is_large or os.path.isabs(path) or "/." in f"/{path}" or coverage.why_skipped(path, False):
            return ""
    return "" if refusal(project.root) else "writes covered files"


def _weigh(
    project: Project, call: ToolCall, agent: str, hook_files: HookFiles, step: Step, mode: str
) -> tuple[Step, dict[str, object]]:
    """The step with the guard's answer, and its line for the audit record."""
    from .policy import weigh

    verdict, found, counted, matching, problems = weigh(project, call, agent, hook_files)
    about = replace(step.about, reach=verdict.reach, reason=verdict.reason[:300])
    if offsets := tuple(rule.name for rule in matching if rule.compensate):
        about = replace(about, compensate=offsets, arguments=call.masked_arguments(), cwd=call.cwd)
    beyond = tuple(one for one in found if one.reach == "beyond")
    step = replace(step, about=about, beyond=beyond)
    if mode == "disabled":
        return step, {}
    warnings = (*problems, "The guard's built-in rules stay on.") if problems else ()
    answer, reason = (verdict.answer, verdict.message) if verdict.objects and mode == "enforce" else ("", "")
    about = replace(about, answer=verdict.answer, asked=answer == "ask", denied=answer == "deny")
    line: dict[str, object] = {"tool": about.tool, "label": about.label, "reach": about.reach}
    line |= {"reason": about.reason, "agent": agent, "arguments": call.masked_arguments()}
    line |= {"rule": verdict.rule, "matched": [rule.name for rule in counted], "mode": mode}
    return replace(step, about=about, answer=answer, reason=reason, warnings=warnings), line


def _ask_through_the_terminal(call: ToolCall, step: Step) -> Step:
    from . import approvals

    if approvals.use(call):
        return replace(step, answer="", reason="", about=replace(step.about, answer="approved", denied=False))
    approvals.request(call, step.about.label)
    how = f"Ask the user to run `takeback policy approve {call.identity()}` in their own terminal"
    need = f"It needs the user's approval. Do not try another way. {how}, then repeat exactly this call."
    return replace(step, reason=f"{step.reason} {need}")
