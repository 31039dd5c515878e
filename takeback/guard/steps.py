"""What happens around one tool call: it is described for the history, and weighed if the guard is on."""

from collections.abc import Callable

from ..basics.record import Record, replace
from ..calls.call import ToolCall
from ..history.records import POST, CallRecord
from ..history.sessions import Event
from ..project import Project, make_home
from ..store.objects import short_hash
from . import approvals, audit
from .finding import UNKNOWN

HookFiles = Callable[[str], list[str]]  # a project's root -> where agents keep their hooks


class Step(Record):
    about: CallRecord
    can_write: bool
    answer: str = ""  # "ask" or "deny", if the guard objects
    reason: str = ""
    warnings: tuple[str, ...] = ()


def describe(project: Project, event: Event, hook_files: HookFiles, guarded: bool, can_ask: bool) -> Step:
    """Nothing here may cost the checkpoint that follows, and no failure may lift a denial."""
    call = ToolCall(event.tool[:200], event.arguments, event.cwd)
    mode = project.settings.guard_mode if guarded else "disabled"
    call_id = event.call_id[:100] or short_hash(event.session + approvals.id_of(call))
    step = Step(CallRecord(call_id, call.tool, call.label(project.root)), call.can_write)
    try:
        step = replace(step, about=replace(step.about, paths=call.edits(project.inside)))
        line: dict[str, object] = {}
        if event.kind == POST:
            step = replace(step, about=replace(step.about, result="failed" if event.failed else "ok"))
            line = {"result": step.about.result}
        elif call.can_write or mode != "disabled":
            step, line = _weigh(project, call, event.agent, hook_files, step, mode)
            if step.answer == "ask" and not can_ask:
                step = replace(step, answer="deny", about=replace(step.about, asked=False, denied=True))
                step = _ask_through_the_terminal(call, step)
            line |= {"answer": step.about.answer, "result": "denied" if step.about.denied else ""}
        if mode != "disabled":
            make_home()
            audit.append(project.store, {"call": call_id, **line})
    except Exception as error:
        from ..project import hooklog

        hooklog.write(error, project.root)
        about = step.about
        if not about.reach:
            about = replace(about, reach=UNKNOWN, reason="could not be checked")
        warning = f"The guard could not check or record this call: {error!r}."
        return replace(step, about=about, warnings=(*step.warnings, warning))
    return step


def _weigh(
    project: Project, call: ToolCall, agent: str, hook_files: HookFiles, step: Step, mode: str
) -> tuple[Step, dict[str, object]]:
    """The step with the guard's answer, and its line for the audit record."""
    from .policy import weigh

    verdict, _, counted, matching, problems = weigh(project, call, agent, hook_files)
    about = replace(step.about, reach=verdict.reach, reason=verdict.reason[:300])
    if offsets := tuple(rule.name for rule in matching if rule.compensate):
        about = replace(about, compensate=offsets, arguments=call.masked_arguments(), cwd=call.cwd)
    if mode == "disabled":
        return replace(step, about=about), {}
    warnings = (*problems, "The guard's built-in rules stay on.") if problems else ()
    answer, reason = (verdict.answer, verdict.message) if verdict.objects and mode == "enforce" else ("", "")
    about = replace(about, answer=verdict.answer, asked=answer == "ask", denied=answer == "deny")
    line: dict[str, object] = {"tool": about.tool, "label": about.label, "reach": about.reach}
    line |= {"reason": about.reason, "agent": agent, "arguments": call.masked_arguments()}
    line |= {"rule": verdict.rule, "matched": [rule.name for rule in counted], "mode": mode}
    return Step(about, step.can_write, answer, reason, warnings), line


def _ask_through_the_terminal(call: ToolCall, step: Step) -> Step:
    if approvals.use(call):
        return replace(step, answer="", reason="", about=replace(step.about, answer="approved", denied=False))
    approvals.request(call, step.about.label)
    how = f"Ask the user to run `takeback policy approve {approvals.id_of(call)}` in their own terminal"
    need = f"It needs the user's approval. Do not try another way. {how}, then repeat exactly this call."
    return replace(step, reason=f"{step.reason} {need}")
