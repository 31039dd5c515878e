"""One event from an agent's hook, in every work tree that it concerns. It is still one turn.

The turn's own project leads. The others note where it came from, and the lead notes where it went.
"""

from __future__ import annotations

import os

from ..basics.record import Record, replace
from ..model.events import CallEvent, Event, Prompt, Stop
from ..model.lists import is_cache
from ..model.records import END, POST, PROMPT, Session
from ..project import refusal
from ..system import files, spelling
from .locate import open_project, open_session
from .record import NO_RISK, Recorded, Risk, record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..guard.steps import Step
    from ..project import Project
    from ..snapshot import MentionedPath


class Result(Record):
    project: Project
    recorded: Recorded | None = None
    error: Exception | None = None


def record_everywhere(projects: Sequence[Project], event: Event, step: Step | None) -> list[Result]:
    own_folders = event.by.own_folders
    usable = [project for project in projects if _is_usable(project, event)]
    if not usable:
        return []
    lead, roots = usable[0], [project.root for project in usable[1:]]
    if step and not step.can_write:
        return [_record_in(lead, event, None, NO_RISK)] if _is_first_sign(lead, event) else []
    mentioned: list[MentionedPath] = []
    if step and isinstance(event, CallEvent):
        reached, mentioned = _look_ahead(lead, event, step, own_folders)
        roots = list(dict.fromkeys(roots + reached))
        event = replace(event, about=replace(step.about, elsewhere=tuple(roots)))
    risk = _risk_in(lead, roots, mentioned, step, own_folders)
    results = [_record_in(lead, replace(event, by=replace(event.by, other_trees=tuple(roots))), step, risk)]
    for root, its_event in _for_the_others(results[0], roots, event):
        if _is_usable(project := open_project(root, lead.memo), event):
            its_own = [mention for mention in mentioned if _holder(mention.full, [lead.root, *roots]) == root]
            results.append(_record_in(project, its_event, step, Risk(tuple(its_own))))
    return results


def _for_the_others(lead: Result, roots: list[str], event: Event) -> list[tuple[str, Event]]:
    if not (done := lead.recorded):
        return [(root, event) for root in roots]
    new = done.checkpoint
    if new.turn:
        label = new.sessions.get(event.by.session, Session()).label
        event = replace(event, by=replace(event.by, origin=f"{new.turn} {lead.project.root}", label=label))
        event = replace(event, label=label or event.label) if isinstance(event, Prompt) else event
    roots = (
        list(new.call.elsewhere) if new.call else roots
    )  # a call's second hook learns these from its first
    turn_is_over = event.kind == END or (event.kind == PROMPT and new.starts_turn)
    left_behind = [root for root in done.other_trees_before if turn_is_over and root not in roots]
    ending = replace(event, fingerprint="") if isinstance(event, Stop) else Stop(event.by)
    return [(root, event) for root in roots if done.is_new] + [(root, ending) for root in left_behind]


def _is_usable(project: Project, event: Event) -> bool:
    root = project.root
    is_home = event.by.rescue and project.settings.wants_copies() and root == spelling.home()
    exists = os.path.isdir(root) or project.store.exists()
    return exists and (is_home or not refusal(root)) and not project.settings.is_off(root)


def _is_first_sign(project: Project, event: Event) -> bool:
    """A call that only reads is recorded once: it shows that the session's call hooks work."""
    session = open_session(project, event)
    return bool(session and not session.stepped)


def _look_ahead(
    lead: Project, event: Event, step: Step, own_folders: Sequence[str]
) -> tuple[list[str], list[MentionedPath]]:
    if event.kind == POST or step.effects.only_reads or step.about.denied:
        return [], []
    from . import risks

    try:
        reached = [root for root in risks.work_trees(lead, step.effects) if not lead.settings.is_off(root)]
        is_wanted = lead.settings.rescue or (event.by.rescue and lead.settings.wants_copies())
        found = risks.mentioned(lead, step.effects, own_folders) if is_wanted else []
    except (OSError, ValueError):  # a path that the system refuses; the call will fail on it too
        return [], []
    return reached, found


def _holder(full: str, roots: Sequence[str]) -> str:
    return max([root for root in roots if files.contains(root, full)], key=len, default="")


def _risk_in(
    lead: Project,
    roots: list[str],
    mentioned: list[MentionedPath],
    step: Step | None,
    own_folders: Sequence[str],
) -> Risk:
    def is_ours(full: str) -> bool:
        return _holder(full, [lead.root, *roots]) in ("", lead.root)

    if not step:
        return NO_RISK
    beyond = [one for one in step.beyond if is_ours(one.path) and not _holder(one.path, own_folders)]
    beyond = [one for one in beyond if not is_cache(one.path.replace(os.sep, "/"))]
    return Risk(tuple([one for one in mentioned if is_ours(one.full)]), tuple(beyond), not step.is_settled)


def _record_in(project: Project, event: Event, step: Step | None, risk: Risk) -> Result:
    if isinstance(event, CallEvent) and event.about and step:
        about = replace(event.about, paths=tuple(map(project.name_of, step.edited)))
        if step.effects.mentions or step.effects.scope:
            from .risks import with_mentions

            about = with_mentions(about, project, step.effects)
        if event.by.origin:  # the lead answers for how far it reaches
            about = replace(about, elsewhere=(), reach="", reason="", compensate=())
        event = replace(event, about=about)
    try:
        return Result(project, record(project, event, True, risk))
    except Exception as error:
        return Result(project, error=error)
