"""status: am I protected here?"""

from collections.abc import Iterator
from typing import Annotated

import typer

from ..agents import checks, consent, install
from ..agents.checks import AgentState
from ..agents.registry import all_agents, calling_sessions
from ..basics import words
from ..basics.record import fields_of
from ..basics.words import tilde
from ..browse.health import Health, health_of
from ..model.entries import CLUTTER, GIT, IGNORED, TOO_LARGE
from ..project import Project
from ..recording.locate import project_at
from ..wording import health, hooks
from ..wording.copies import rescue_copies
from ..wording.losses import by_folder
from . import terminal
from .options import Folder, Json, place_of, working_folder
from .terminal import paint

_NO_PROGRAM = "its folder is there, but its program is not on the PATH"


def status(
    check: Annotated[bool, typer.Option("--check", help="Also read and verify the whole store.")] = False,
    as_json: Json = False,
    folder: Folder = None,
) -> None:
    """Am I protected here? Exits with 1 when something needs fixing."""
    where = working_folder(folder)
    project = project_at(where)
    project = project_at(where) if consent.note_an_earlier_no(project) else project
    found = health_of(project, where, check)
    here = [
        one for one in all_agents() if install.is_present(one, project.root) or one.name in found.last_ran
    ]
    problems = list(health.problems(project, found))
    verified = check and not problems
    if (
        found.read_only and not calling_sessions()
    ):  # an agent's sandbox holds back its commands, not its hooks
        problems.append(f"Hooks cannot write to {found.read_only}. Check its owner and permissions.")
    agents = [
        checks.state_of(one, project, where, found.last_ran.get(one.name), not problems) for one in here
    ]
    problems += [f"{one.title}: {one.problem}" for one in agents if one.problem]
    if any(one.guard for one in agents):
        from ..guard.rules import load_rules

        problems += load_rules(project.settings)[1]
    present = [one for one in agents if not one.missing]
    if not present and not found.watched:
        problems += [f"{one.title}: {_NO_PROGRAM}." for one in agents if one.installed]
        problems.append(
            "No agent is set up, and nothing is watching. Run `takeback init` or `takeback watch`."
        )
    problems = list(map(place_of(project, folder).adapt, problems))
    untried = [one.title for one in present if not one.last_ran or one.edited]
    protected = not problems and (found.watched or len(untried) < len(present))
    skip_rules = [*project.settings.skip, *project.settings.project_skip]
    if as_json:
        about: dict[str, object] = {"project": project.root, "store": project.store.repo, "ok": not problems}
        about |= {"protected": protected, "cut_by_size_cap": bool(found.capped_at)}
        about["overflow"] = found.overflow and fields_of(found.overflow)
        about |= {"agents": [fields_of(one) for one in agents], "skip_rules": skip_rules}
        about["git"] = [fields_of(one) for one in found.git]
        for key in (
            "newest",
            "size",
            "watched",
            "skipped",
            "private",
            "rescued",
            "without_copies",
            "set_aside",
            "log",
        ):
            about[key] = getattr(found, key)
        failure = found.last_failure and fields_of(found.last_failure)
        terminal.emit(about | {"last_failure": failure, "problems": problems})
    else:
        lines = list(_facts(project, found, agents, skip_rules, verified))
        widest = max(len(name) for name, _ in lines)
        terminal.say(*(f"{paint(key.ljust(widest), 'dim')}  {words.plain(text)}" for key, text in lines), "")
        verdict = [f"{paint('✗', 'red')} {words.plain(problem)}" for problem in problems]
        terminal.say(*verdict or [_good_news(protected, untried)])
    raise typer.Exit(bool(problems))


def _good_news(protected: bool, untried: list[str]) -> str:
    if not protected:
        return "Set up, but these hooks have not run here yet. Send your agent a prompt, then look again."
    others = f" For {words.listed(untried)} it is set up, but no hook has run here yet." if untried else ""
    return f"{paint('✓', 'green')} Protected.{others}"


def _facts(
    project: Project, found: Health, agents: list[AgentState], skip_rules: list[str], verified: bool
) -> Iterator[tuple[str, str]]:
    yield "Project", project.root
    newest = f"newest {words.age(found.newest)}, {words.size(found.size)} in {tilde(project.store.repo)}"
    none = "cannot be read" if found.error and project.store.exists() else "none yet"
    yield "Checkpoints", none if not found.newest else f"{newest}, verified" if verified else newest
    if found.capped_at:
        cap = words.size(project.settings.max_store_size)
        yield (
            "History",
            f"cut by max_store_size ({cap}): the oldest checkpoint is from {words.age(found.capped_at)}",
        )
    if found.overflow:
        yield "Size cap", hooks.overflow(found.overflow, project.settings.user_file)
    for one in agents:
        facts = ["hooks installed" if one.installed else "hooks not installed"]
        blocked = one.installed and not one.approved
        flags = {
            "not approved or switched off": blocked,
            "steps": one.steps,
            "guard": one.guard,
        }
        flags |= {
            "test passed": one.tested,
            "not the command that init writes now, so not tested": one.edited,
        }
        flags |= {_NO_PROGRAM: one.missing}
        facts += [name for name, holds in flags.items() if holds]
        facts.append(f"hook last ran {words.age(one.last_ran)}" if one.last_ran else "hook has not run here")
        yield one.title, ", ".join(facts)
    if slow := [one.title for one in agents if one.slow]:
        again = " Codex will then ask for approval again." if "Codex" in slow else ""
        yield "Speed", f"`takeback init` would make the hooks of {words.listed(slow)} faster.{again}"
    if found.watched:
        yield "Watch", "running"
    if failure := found.last_failure:
        yield "Last failure", f"{failure.agent}, {words.age(failure.time)}: {failure.cause}"
    if found.log:
        yield "Hook errors", f"newest {words.age(found.logged_at)}, in {tilde(found.log)}"
    folder, limit = tilde(project.store.rescue), found.standing_limit
    held = f"{words.size(found.rescued)} now. " if found.rescued else ""
    yield (
        "Rescue",
        held + rescue_copies(project.settings, folder, limit if limit and limit < 10**15 else None),
    )
    if found.without_copies:
        names = words.listed(list(by_folder(found.without_copies)))
        yield "No copy", f"{names} (past max_standing_size, so kept only when a call mentions them)"
    yield from (("Git", text) for text in health.git_coverage(found))
    disk = found.disk
    oddities = {"ignores case": disk.ignores_case, "has no permission bits": not disk.has_modes}
    oddities["has no lasting inodes, so moves of ignored files are not followed"] = not disk.keeps_inodes
    oddities["has no folder times, so each checkpoint lists every folder"] = not disk.has_folder_times
    if any(oddities.values()):
        yield "Disk", "; ".join(text for text, holds in oddities.items() if holds)
    if skip_rules:
        yield "Skip rules", words.listed(skip_rules, 30)
    for why, paths in found.skipped.items():
        if why != CLUTTER and (why != GIT or not found.git):
            has_copies = why in (IGNORED, TOO_LARGE) and project.settings.wants_copies(why == IGNORED)
            yield "Copies only" if has_copies else "Skipped", f"{words.listed(paths, 6)} ({words.WHY[why]})"
    yield from (("Set aside", tilde(path)) for path in found.set_aside)
