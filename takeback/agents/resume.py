"""Has an agent's own client make a new session that ends just before a turn. No transcript is written to."""

import json
import os
import shutil
import subprocess
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress

from ..basics import words
from ..basics.errors import TakebackError
from ..basics.record import Record
from ..restore.conversations import Conversation
from . import layers, registry
from .base import Json, filled, table, text

_PATIENCE = 60  # seconds
_UNCHANGED = "Nothing was changed."
# A client that sees these takes itself for a child of the session that we may have been started from.
_OF_A_SESSION = ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_PID", "CODEX_SESSION_ID", "CODEX_THREAD_ID")


class Fork(Record):
    session: str
    command: list[str]  # that opens it
    folder: str  # in which that has to run


def obstacle(conversation: Conversation) -> str:
    """Why it cannot be rewound, as far as that shows without asking the client."""
    agent = conversation.turn.agent
    if agent not in _FORKS:
        return f"Only the conversations of Claude Code and Codex can be rewound, and that turn is {agent}'s."
    if not conversation.turn_id or conversation.turn.session.startswith("-"):
        return "Where that turn began in the conversation was not recorded."
    if not os.path.isfile(conversation.transcript):
        return f"{agent} no longer has that conversation."
    return "" if shutil.which(agent) else f"`{agent}` is not on the PATH."


def fork(conversation: Conversation, root: str) -> Fork:
    if why := obstacle(conversation):
        raise TakebackError(why, _UNCHANGED)
    return _FORKS[conversation.turn.agent](conversation, root)


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _OF_A_SESSION}


def _refused(agent: str, said: str) -> TakebackError:
    return TakebackError(
        f"{agent} did not fork the session: {words.short(said, 300) or 'no reason given'}", _UNCHANGED
    )


def _rows(transcript: str, *marks: str) -> Iterator[Json]:
    """Parsing every row of a long session would take seconds."""
    with open(transcript, encoding="utf-8", errors="replace") as file:
        for line in file:
            with suppress(ValueError):
                yield table(json.loads(line)) if any(mark in line for mark in marks) else {}


def _claude(conversation: Conversation, root: str) -> Fork:
    turn, transcript, new = conversation.turn, conversation.transcript, str(uuid.uuid4())
    rows = _rows(transcript, conversation.turn_id)
    prompt = next((row for row in rows if row.get("promptId") == conversation.turn_id), None)
    if prompt is None:
        raise TakebackError("That turn is not in Claude Code's transcript.", _UNCHANGED)
    # It looks for a session under the folder that it is started in.
    folder = next(filter(None, (text(row, "cwd") for row in _rows(transcript, '"cwd"'))), root)
    if not os.path.isdir(folder):
        raise TakebackError(f"That session belongs to {folder}, which is gone.", _UNCHANGED)
    if not (last := text(prompt, "parentUuid")):
        return Fork(new, ["claude", "--session-id", new], folder)
    # Only headless does it obey the cut, and it writes the fork only for a prompt. This one needs no model.
    cut = ["-r", turn.session, "--fork-session", "--resume-session-at", last, "--session-id", new]
    command = [
        shutil.which("claude") or "claude",
        "-p",
        "--bare",
        *cut,
        f"/rename rewound to {turn.start.id}",
    ]
    # Under the name that a headless run gets by default, `claude -c` and its picker would leave it out.
    environment = _environment() | {"CLAUDE_CODE_ENTRYPOINT": "takeback"}
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, input=b"", capture_output=True, timeout=_PATIENCE
        )
    except subprocess.TimeoutExpired:
        raise _refused("Claude Code", "it did not answer") from None
    if done.returncode:
        raise _refused("Claude Code", os.fsdecode(done.stderr or done.stdout))
    return Fork(new, ["claude", "-r", new], folder)


def _codex(conversation: Conversation, root: str) -> Fork:
    hello = {"clientInfo": {"name": "takeback", "version": "0"}, "capabilities": {"experimentalApi": True}}
    cut = {"threadId": conversation.turn.session, "beforeTurnId": conversation.turn_id, "excludeTurns": True}
    provider, model = _codex_model(conversation)
    profile = _profile_defining(provider, model)
    # A fork would get the default provider, and resuming cannot change that.
    settings = filled(modelProvider=provider, model=model)
    if profile:  # the server takes no profile, and has only to know the name
        settings["config"] = {f"model_providers.{provider}": {"name": provider}}
    messages: list[Json] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "initialized"},
        {"id": 2, "method": "thread/fork", "params": cut | settings},
    ]
    answer = _ask_app_server(messages, root)
    if not (new := text(table(table(answer.get("result")).get("thread")), "id")):
        raise _refused("Codex", text(table(answer.get("error")), "message"))
    return Fork(new, ["codex", *(["--profile", profile] if profile else []), "resume", new], root)


def _codex_model(conversation: Conversation) -> tuple[str, str]:
    """The session's provider, and the model that it had in that turn."""
    provider = model = ""
    for row in _rows(conversation.transcript, '"session_meta"', '"turn_context"'):
        about = table(row.get("payload"))
        provider, model = provider or text(about, "model_provider"), text(about, "model") or model
        if model and about.get("turn_id") == conversation.turn_id:
            break
    return provider, model


def _profile_defining(provider: str, model: str) -> str:
    """Empty if that provider needs none. The transcript does not say which profile was chosen."""
    home, ending = registry.load("codex").home(), ".config.toml"
    configs = layers.read([os.path.join(home, "config.toml"), *layers.in_folder(home, ending)])
    defining = [one for one in configs if provider in table(one.get("model_providers"))]
    if not defining or not defining[0].path.endswith(ending):
        return ""
    best = max(defining, key=lambda one: one.get("model") == model)
    return os.path.basename(best.path).removesuffix(ending)


def _ask_app_server(messages: list[Json], folder: str) -> Json:
    """The answer to the last message, or the first error. The server stops when its input ends."""
    pipe, command = subprocess.PIPE, [shutil.which("codex") or "codex", "app-server"]
    with subprocess.Popen(
        command, cwd=folder, env=_environment(), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=0
    ) as server:
        assert server.stdin and server.stdout
        watchdog = threading.Timer(_PATIENCE, server.terminate)
        watchdog.daemon = True
        watchdog.start()
        with suppress(OSError):
            server.stdin.write("".join(f"{json.dumps(one)}\n" for one in messages).encode())
        for line in server.stdout:
            with suppress(ValueError):
                answer = table(json.loads(line))
                if "error" in answer or ("result" in answer and answer.get("id") == messages[-1]["id"]):
                    return answer
    return {}


_FORKS: dict[str, Callable[[Conversation, str], Fork]] = {"claude": _claude, "codex": _codex}
