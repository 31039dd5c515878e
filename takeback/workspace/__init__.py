"""The one way in, for the commands, the picker, the API and the hook. It returns values and prints nothing.

Each method imports what it needs, so that a hook pays only for `record`.
"""

from __future__ import annotations

import os

from ..project.settings import Memo
from . import locate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..guard.policy import Weighing
    from ..guard.steps import Asking, HookFiles, Step
    from ..history.events import CallEvent, Event
    from ..history.plan import Outcome
    from ..history.records import Request
    from ..project import Project
    from ..shell.call import ToolCall
    from .bisect import Bisection
    from .forget import Forgotten
    from .health import Health
    from .hooked import Result
    from .read import Reader
    from .record import Recorded
    from .watch import Watcher


class Workspace:
    def __init__(self, project: Project) -> None:
        self.project = project

    @staticmethod
    def at(folder: str, anywhere: bool = False, for_rescue: bool = False) -> Workspace:
        """With `anywhere`, also where there can be no checkpoints: the guard works in the home folder too."""
        return Workspace.of(locate.root_for(folder, anywhere, for_rescue))

    @staticmethod
    def of(root: str) -> Workspace:
        return Workspace(locate.open_project(root, Memo()))

    @staticmethod
    def all_for(event: Event) -> list[Workspace]:
        """The first is where the agent's turn began."""
        from .hooked import lead_first

        memo = Memo()
        projects = [locate.open_project(root, memo) for root in locate.roots_of(event)]
        return [Workspace(project) for project in lead_first(projects, event)]

    @staticmethod
    def record_hook(everywhere: list[Workspace], event: Event, step: Step | None) -> list[Result]:
        """It raises nothing: each project's result has its error."""
        from .hooked import record_everywhere

        return record_everywhere([one.project for one in everywhere], event, step)

    def record(self, event: Event) -> Recorded:
        from .record import record

        return record(self.project, event, by_hook=False)

    def step(self, event: CallEvent, hook_files: HookFiles, asking: Asking | None = None) -> Step:
        from ..guard.steps import Asking, describe

        return describe(self.project, event, hook_files, asking or Asking())

    def weigh(self, call: ToolCall, agent: str, hook_files: HookFiles) -> Weighing:
        from ..guard.policy import weigh

        return weigh(self.project, call, agent, hook_files)

    def read(self, listing: bool = False) -> Reader:
        from .read import Reader

        return Reader(self.project, listing)

    def plan(self, request: Request, callers: Sequence[str] = ()) -> Outcome:
        """`callers` are the agent sessions that the request comes from, if any."""
        return self.read().plan(request, callers)

    def offer_with_git(self, request: Request) -> Outcome | None:
        """The same restore with git taken back too, if that is a question to put to a person."""
        asking = {"ask": ("undo", "to"), "": ("to",)}.get(self.project.settings.git, ())
        is_open = request.verb in asking and not (request.with_git or request.is_partial)
        return self.read().offer_with_git(request) if is_open else None

    def restore(
        self,
        request: Request,
        callers: Sequence[str] = (),
        force: bool = False,
        shown: str = "",
        careful: bool = False,
    ) -> Outcome:
        """It is not applied if it needs a decision, unless forced or `shown` is this plan's fingerprint.

        With `careful`, somebody is there to be asked, so it also stops for what only gives pause.
        """
        from .restore import Consent, restore

        return restore(self.project, request, callers, Consent(force, shown, careful))

    def bisection(self, callers: Sequence[str], folder: str) -> Bisection:
        from .bisect import Bisection

        return Bisection(self.project, callers, folder)

    def health(self, folder: str, check: bool = False) -> Health:
        from .health import health

        return health(self.project, folder, check)

    def watcher(self, quiet_for: float, poll: bool) -> Watcher:
        from .watch import Watcher

        return Watcher(self.project, quiet_for, poll)

    def spellings(self, path: str) -> list[str]:
        """On a disk that ignores case, all that a typed path has been stored as. Else just the path."""
        disk, store = self.project.disk(), self.project.store
        if not disk.folds:
            return [path]
        from ..restore.twins import spellings
        from ..snapshot.trees import Trees

        found = spellings(path, store.walk(store.readable_tip()), Trees(store.read), disk)
        return list(dict.fromkeys([path, *found])) if os.path.lexists(self.project.full(path)) else found

    def copies_of(self, path: str) -> Forgotten:
        from .forget import survey

        return survey(self.project, path)

    def forget(self, path: str) -> None:
        from .forget import forget

        for spelling in self.spellings(path):
            forget(self.project, spelling)

    def cover_again(self, path: str) -> None:
        from .forget import cover_again

        cover_again(self.project, path)
