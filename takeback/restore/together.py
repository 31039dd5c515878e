"""Shows a restore in several work trees as one outcome. The other trees' paths become full paths."""

import os
from collections.abc import Mapping

from ..basics.record import replace
from ..model.gitchanges import GitPlan
from ..store.objects import digest
from .decisions import OverThere
from .notes import AtWork, GitLeft, InProject
from .plan import Outcome, Plan


def as_one(lead: Outcome, others: Mapping[str, Outcome]) -> Outcome:
    """`others` are by their roots."""
    for root, other in others.items():
        lead = _with(lead, root, other)
    return lead


def _with(lead: Outcome, root: str, other: Outcome) -> Outcome:
    def full(path: str) -> str:
        return os.path.join(root, path).replace(os.sep, "/").rstrip("/")

    theirs = other.plan
    actions = tuple(
        replace(one, path=full(one.path), source=one.source and full(one.source)) for one in theirs.actions
    )
    in_the_way = {full(path): full(obstacle) for path, obstacle in theirs.in_the_way.items()}
    blocked = {full(path): why for path, why in theirs.blocked.items()}
    lost = tuple(replace(one, path=full(one.path)) for one in theirs.lost)
    shared = ("ref", "stash", "config", "file")
    known = {(one.kind, one.name, one.before) for one in lead.plan.git.actions if one.kind in shared}
    unknown = [one for one in theirs.git.actions if (one.kind, one.name, one.before) not in known]
    stops = tuple(
        replace(one, change=replace(one.change, repo=full(one.change.repo))) for one in theirs.git.stops
    )
    git = GitPlan(tuple(replace(one, repo=full(one.repo)) for one in unknown), stops)
    told = [one for one in other.notes if not isinstance(one, AtWork)]
    told = [one for one in told if not isinstance(one, GitLeft) or one.stops]  # else the lead has said it
    asked = [
        OverThere(tuple(map(full, one.paths)), one.cause, one.reason, root, one) for one in other.decisions
    ]
    return replace(
        lead,
        plan=lead.plan
        + Plan(actions, tuple(map(full, theirs.clashes)), in_the_way, blocked=blocked, git=git, lost=lost),
        decisions=[*lead.decisions, *asked],
        notes=[*lead.notes, *(InProject(root, one) for one in told)],
        failed={**lead.failed, **{full(path): why for path, why in other.failed.items()}},
        finished=lead.finished and other.finished,
        fingerprint=digest((lead.fingerprint + other.fingerprint).encode()).hex(),
    )
