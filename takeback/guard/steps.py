"""What happens around one tool call: it is described for the history, and weighed if the guard is on."""

from ..calls.call import UNKNOWN, ToolCall
from ..history.checkpoint import POST
from ..history.sessions import Event
from ..project.project import Project
from ..store.objects import short_hash
from ..workspace.record import make_home
from . import approvals, audit


class Step:
    def __init__(self, project: Project, event: Event, guarded: bool, can_ask: bool) -> None:
        """Fills in `event.call`. Nothing here may cost the checkpoint that follows."""
        self.call = call = ToolCall(event.tool[:200], event.arguments, event.cwd)
        self.answer = self.reason = ""
        self.warnings: list[str] = []
        self._project, self._event = project, event
        self._mode = project.settings.guard_mode if guarded else "disabled"
        call_id = event.call_id[:100] or short_hash(event.session + approvals.id_of(call))
        event.call = {"id": call_id, "tool": call.tool, "label": call.label(project.root)}
        try:
            if event.kind == POST:
                event.call["result"] = "failed" if event.failed else "ok"
                self._audit(result=event.call["result"])
            elif call.can_write or self._mode != "disabled":
                self._weigh(can_ask)
        except Exception as error:
            event.call = {"reach": UNKNOWN, "reason": "could not be checked"} | event.call
            self.warnings.append(f"The guard could not check or record this call: {error!r}.")

    def _weigh(self, can_ask: bool) -> None:
        from .policy import weigh

        project, call, about = self._project, self.call, self._event.call
        verdict, _, counted, matching, problems = weigh(project, call, self._event.agent)
        about |= {"reach": verdict.reach, "reason": verdict.reason[:300]}
        if offsets := [rule.name for rule in matching if rule.compensate]:
            about |= {"compensate": offsets, "arguments": call.masked_arguments(), "cwd": call.cwd}
        if self._mode == "disabled":
            return
        if problems:
            self.warnings += [*problems, "The guard's built-in rules stay on."]
        about["answer"] = verdict.answer
        if verdict.objects and self._mode == "enforce":
            self.answer, self.reason = verdict.answer, verdict.message
            if verdict.answer == "ask" and not can_ask:
                self._ask_through_the_terminal()
            about["denied" if self.answer == "deny" else "asked"] = bool(self.answer)
        self._audit(
            **{key: about[key] for key in ("tool", "label", "reach", "reason", "answer")},
            agent=self._event.agent,
            arguments=call.masked_arguments(),
            rule=verdict.rule,
            matched=[rule.name for rule in counted],
            mode=self._mode,
            result="denied" if about.get("denied") else "",
        )

    def _ask_through_the_terminal(self) -> None:
        self.answer = "deny"
        if approvals.use(self.call):
            self.answer, self.reason, self._event.call["answer"] = "", "", "approved"
            return
        self.reason += (
            " It needs the user's approval. Do not try another way. Ask the user to run "
            f"`takeback policy approve {approvals.id_of(self.call)}` in their own terminal, "
            "then repeat exactly this call."
        )
        approvals.request(self.call, self._event.call["label"])

    def _audit(self, **record: object) -> None:
        if self._mode != "disabled":
            make_home()
            audit.append(self._project.store, {"call": self._event.call["id"], **record})
