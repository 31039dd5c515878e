"""Why a checkpoint is taken, in terms that are the same for every agent."""

from __future__ import annotations

from ..basics.record import Record
from .records import END, POST, PRE, PROMPT, SAVE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import ClassVar

    from .records import CallRecord, Kind


class Sender(Record):
    """Who is at work, and where."""

    agent: str = ""
    session: str = ""
    subagent: str = ""
    turn_id: str = ""  # the client's own id for the turn
    transcript: str = ""
    client: str = ""  # this, `origin` and `other_trees` are as in `Session`
    within: str = ""  # the `takeback run` turn that started it

    cwd: str = ""
    started_in: str = ""
    also_in: tuple[str, ...] = ()  # the further roots of a workspace
    own_folders: tuple[str, ...] = ()  # where it keeps its plans and memory
    origin: str = ""
    label: str = ""  # of the turn at its origin
    other_trees: tuple[str, ...] = ()

    hears_late: bool = False  # only its prompt hook can speak
    steps: bool | None = None  # its hook says that it has call hooks
    no_call_hooks: bool = False  # none is installed, whatever this session has had before
    rescue: bool = False  # its hooks were installed with rescue copies


class Event(Record):
    if TYPE_CHECKING:
        kind: ClassVar[Kind]
    by: Sender = Sender()
    fingerprint: str = ""  # the same if a hook is installed twice


class Prompt(Event):
    kind = PROMPT
    label: str = ""
    continues: bool = False  # it is empty, and only carries on
    reports: str = ""  # the background task whose end it tells


class Stop(Event):
    kind = END
    failed: bool = False
    continues: bool = False  # a hook had sent the model back
    background: bool = False  # a shell command goes on
    running: tuple[str, ...] = ()  # the subagents that go on
    lists_tasks: bool = False  # it says what goes on, so silence means that nothing does
    calls_outlive: bool = False  # a command that has not returned goes on
    all_returned: bool = False  # as in `Timing`


class CallEvent(Event):
    tool: str = ""
    arguments: Mapping[str, object] = {}
    call_id: str = ""
    shell: str = "bash"  # what a shell tool's command is written for, unless the tool's name says
    about: CallRecord | None = None  # what is stored, once the call has been read


class CallStart(CallEvent):
    kind = PRE

    def ended(self) -> CallEnd:
        return CallEnd(**vars(self))


class CallEnd(CallEvent):
    kind = POST
    failed: bool = False
    left_running: bool = False  # the client has sent it to the background
    task: str = ""  # this and `began` are as in `CallRecord`
    began: float = 0.0


class Save(Event):
    kind = SAVE
    label: str = ""
