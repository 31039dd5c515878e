"""What the agents' transcripts tell. One that cannot be understood tells nothing."""

from __future__ import annotations

import os

from ..basics import fastjson
from ..shell.tools import can_write
from ..system import host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, TypeVar

    from ..model.records import Session

    Found = TypeVar("Found")

_TAIL = 256_000  # bytes; Claude Code writes single rows of 60 kB
_LONG_TAIL = 8_000_000
_INTERRUPTS = (b"[Request interrupted by user", b'"turn_aborted"')
_STRANGE = (ValueError, KeyError, TypeError, AttributeError, IndexError)


def _tail_of(transcript: str, most: int = _TAIL) -> bytes:
    try:
        with open(os.open(transcript, host.READ), "rb") as file:
            size = os.fstat(file.fileno()).st_size
            file.seek(max(size - most, 0))
            return file.read(most) if size else b""
    except (OSError, ValueError):
        return b""


def _find(tail: bytes, mark: str, read: Callable[[Any], Found | None]) -> Iterator[Found]:
    """What `read` makes of the rows that hold the mark, newest first."""
    end = len(tail)
    while mark and (at := tail.rfind(mark.encode(errors="replace"), 0, end)) >= 0:
        start, stop = tail.rfind(b"\n", 0, at) + 1, tail.find(b"\n", at)
        end = start
        try:
            if found := read(fastjson.loads(tail[start : stop if stop >= 0 else None])):
                yield found
        except _STRANGE:
            continue


def _time_of(row: Any) -> float:
    from datetime import datetime

    return datetime.fromisoformat(row["timestamp"]).timestamp()


def started_at(transcript: str, call: str) -> float:
    """When Claude Code began to run a call, or 0."""

    def read(row: Any) -> float:
        return _time_of(row) if _is_start(row, call) else 0.0

    return next(_find(_tail_of(transcript), "call-started", read), 0.0)


def has_started(transcript: str, call: str) -> bool:
    return any(_find(_tail_of(transcript), "call-started", lambda row: _is_start(row, call)))


def _is_start(row: Any, call: str) -> bool:
    return bool(row["type"] == "call-started" and row["toolUseId"] == call)


def end_and_duration(transcript: str, call: str) -> tuple[float, float] | None:
    """Of a command of Codex's, in seconds. The row's `started_at_ms` includes the dialog."""

    def read(row: Any) -> tuple[float, float] | None:
        item, ended = row["payload"]["item"], row["payload"]["completed_at_ms"] / 1000
        seconds = item["duration"]["secs"] + item["duration"]["nanos"] / 1e9
        return (ended, seconds) if item["id"] == call else None

    return next(_find(_tail_of(transcript), call, read), None)


def was_refused(transcript: str, call: str) -> bool:
    """By you, by a hook or by the client, so that it never ran."""

    def read(row: Any) -> bool:
        if "payload" not in row:
            return row["toolDenialBeforeRun"] is True and _is_result(row, call)
        if _is_result(row, call):
            return bool(row["payload"]["output"].startswith("Command blocked by PreToolUse hook"))
        item = row["payload"]["item"]
        had_no_process = item["type"] == "CommandExecution" and not item.keys() & {"process_id", "exit_code"}
        return item["id"] == call and item["status"] in ("declined", "failed") and had_no_process

    return any(_find(_tail_of(transcript), call, read))


def _is_result(row: Any, call: str) -> bool:
    if "payload" in row:
        return bool(row["payload"]["type"].endswith("call_output") and row["payload"]["call_id"] == call)
    return any(one.get("tool_use_id") == call for one in row["message"]["content"])


def returned_at(transcript: str, call: str) -> float:
    """When a call's result went to the model, or 0. That waits for all hooks after the call."""

    def read(row: Any) -> float:
        return _time_of(row) if _is_result(row, call) else 0.0

    return next(_find(_tail_of(transcript), call, read), 0.0)


def replied_at(transcript: str) -> float:
    """When the model last spoke, or 0. After its last words the stop hooks begin."""

    def read(row: Any) -> float:
        return _time_of(row) if (row.get("payload") or row["message"])["role"] == "assistant" else 0.0

    return next(_find(_tail_of(transcript), '"assistant"', read), 0.0)


def has_only_read(session: Session) -> bool:
    """Whether the model has answered in this turn, and called no tool that may write."""
    model = "gemini" if session.agent == "gemini" else "assistant"

    def read(row: Any) -> list[str] | None:
        is_its_own = row["type"] == model and _time_of(row) >= session.began
        return (_tools_in(row) or [""]) if is_its_own else None  # a reply with no call counts too

    tail, mark = _tail_of(session.transcript), f'"{model}"'
    tail = tail if mark.encode() in tail else _tail_of(session.transcript, _LONG_TAIL)  # after a long read
    replies = list(_find(tail, mark, read))
    return bool(replies) and not any(tool and can_write(tool) for reply in replies for tool in reply)


def _tools_in(reply: Any) -> list[str]:
    if reply["type"] == "gemini":
        return [one["name"] for one in reply.get("toolCalls", ())]
    if "parts" in reply["message"]:  # Qwen Code
        return [one["functionCall"]["name"] for one in reply["message"]["parts"] if "functionCall" in one]
    return [one.get("name", "") for one in reply["message"]["content"]]


def stop_ended_at(session: Session, began: float) -> float:
    """When all hooks of the stop that was under way at `began` had ended, or 0."""

    def of_claude(row: Any) -> float:
        return _time_of(row) if row["subtype"] == "stop_hook_summary" else 0.0

    def of_codex(row: Any) -> float:
        is_its_end = (
            row["payload"]["type"] == "task_complete" and row["payload"]["turn_id"] == session.turn_id
        )
        return _time_of(row) if is_its_end else 0.0

    tail = _tail_of(session.transcript)
    ends = [*_find(tail, "stop_hook_summary", of_claude), *_find(tail, "task_complete", of_codex)]
    return min([at for at in ends if at >= began], default=0.0)


def task_of_workflow(transcript: str, run: str) -> str:
    """Claude Code names a workflow's folder by its run, but lists and reports it as a task."""

    def read(row: Any) -> str:
        return str(row["toolUseResult"]["taskId"]) if row["toolUseResult"]["runId"] == run else ""

    return next(_find(_tail_of(transcript, _LONG_TAIL), run, read), "")


def interrupted_at(session: Session) -> float:
    """When its turn was interrupted, or 0."""
    if session.interrupted:
        return 0.0  # an earlier checkpoint has noted it
    tail = _tail_of(session.transcript)
    for line in reversed(tail.splitlines()) if any(mark in tail for mark in _INTERRUPTS) else ():
        try:
            row = fastjson.loads(line)
            if row.get("type") == "assistant" and row["message"].get("model") != "<synthetic>":
                return 0.0  # it has gone on since
            if _is_interrupt(row):
                at = _time_of(row)
                turn_id = row.get("promptId") or row.get("payload", {}).get("turn_id")
                is_this_turn = (
                    turn_id == session.turn_id if turn_id and session.turn_id else at >= session.began
                )
                return at if is_this_turn else 0.0
        except _STRANGE:
            continue
    return 0.0


def _is_interrupt(row: Any) -> bool:
    """Not a tool's output that only quotes one."""
    if row["type"] == "event_msg":
        return bool(row["payload"]["type"] == "turn_aborted")
    content = row["message"]["content"]
    text = content if isinstance(content, str) else content[0]["text"]
    return row["type"] == "user" and not row.get("isSidechain") and text.startswith(_INTERRUPTS[0].decode())
