"""Runs one real Claude Code or Codex turn against a scripted model on 127.0.0.1.

The client is real, so its hooks, plugins, skills, permissions and sandbox are too. The model asks
for the given tool calls in order, then says "Done." Start it through offline.py, which has no network.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Literal

Client = Literal["claude", "codex"]
Json = dict[str, Any]

FINAL_TEXT = "Done."
CODEX_PROFILE = "scripted-model"


@dataclass(frozen=True)
class ToolCall:
    """Any function tool, e.g. ToolCall("Write", {"file_path": ..., "content": ...})."""

    name: str
    arguments: Json


@dataclass(frozen=True)
class Turn:
    """What happened in one turn."""

    returncode: int
    stdout: str
    stderr: str
    seconds: float
    requests: list[Json]  # {"path", "body"} for each model request, oldest first
    tool_results: list[str]  # what the model was told after each scripted call
    refused: list[str]  # every other request, e.g. "CONNECT example.com:443"


def require_no_network() -> None:
    if [name for _, name in socket.if_nameindex() if not name.startswith(("lo", "sit", "tunl", "gre", "ip"))]:
        raise SystemExit("run this inside `unshare -n`")


def shell_call(client: Client, command: str) -> ToolCall:
    if client == "claude":
        return ToolCall("Bash", {"command": command})
    return ToolCall("exec_command", {"cmd": command})


def messages_events(call: ToolCall | None, call_id: str, model: str) -> list[Json]:
    """One streamed Anthropic Messages reply: a tool call, or the final text."""
    block: Json = {"type": "text", "text": ""}
    delta: Json = {"type": "text_delta", "text": FINAL_TEXT}
    if call:
        block = {"type": "tool_use", "id": call_id, "name": call.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    message = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": {"output_tokens": 1},
        },
        {"type": "message_stop"},
    ]


def responses_events(call: ToolCall | None, call_id: str) -> list[Json]:
    """One streamed OpenAI Responses reply: a tool call, or the final text."""
    item: Json = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": FINAL_TEXT}],
    }
    if call:
        item = {
            "type": "function_call",
            "call_id": call_id,
            "name": call.name,
            "arguments": json.dumps(call.arguments),
        }
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def results_in(body: Json) -> dict[str, str]:
    """Map call id to result text, for a request in either wire format."""
    found: Json = {}
    for message in body.get("messages", []):
        if isinstance(message["content"], list):
            for block in message["content"]:
                if block["type"] == "tool_result":
                    found[block["tool_use_id"]] = block.get("content", "")
    for item in body.get("input", []):
        if item.get("type") == "function_call_output":
            found[item["call_id"]] = item["output"]
    return {k: v if isinstance(v, str) else json.dumps(v) for k, v in found.items()}


class MockModel(ThreadingHTTPServer):
    """Answers each request with the first scripted call that has no result yet."""

    def __init__(self, calls: Sequence[ToolCall]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        run = uuid.uuid4().hex[:8]  # keeps ids distinct when a session is resumed
        self.script = {f"call_{run}_{i}": call for i, call in enumerate(calls)}
        self.results: dict[str, str] = {}
        self.requests: list[Json] = []
        self.refused: list[str] = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def next_call(self, body: Json) -> tuple[str, ToolCall | None]:
        self.results.update(results_in(body))
        if body.get("tools"):  # side requests, such as titles, offer no tools
            for call_id, call in self.script.items():
                if call_id not in self.results:
                    return call_id, call
        return "", None


class Handler(BaseHTTPRequestHandler):
    server: MockModel

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        if path not in ("/v1/messages", "/v1/responses"):
            self.refuse()
            return
        body = json.loads(raw)
        self.server.requests.append({"path": path, "body": body})
        call_id, call = self.server.next_call(body)
        if path == "/v1/messages":
            events = messages_events(call, call_id, body["model"])
        else:
            events = responses_events(call, call_id)
        stream = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(stream.encode())

    def refuse(self) -> None:
        self.server.refused.append(f"{self.command} {self.path}")
        self.send_error(404)

    do_GET = do_HEAD = do_CONNECT = refuse

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the test output quiet."""


def base_env(home: Path, url: str) -> dict[str, str]:
    """A whole environment for either client. Only PATH comes from the caller."""
    for name in (".claude", ".codex", "tmp"):
        (home / name).mkdir(parents=True, exist_ok=True)
    return {
        "HOME": str(home),
        "PATH": os.environ.get("PATH", os.defpath),
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        "TMPDIR": str(home / "tmp"),  # Codex objects to a home inside the temp directory
        "CLAUDE_CONFIG_DIR": str(home / ".claude"),
        "CODEX_HOME": str(home / ".codex"),
        "HTTP_PROXY": url,
        "HTTPS_PROXY": url,
        "NO_PROXY": "127.0.0.1,localhost",
    }


def claude_env(url: str) -> dict[str, str]:
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "made-up-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_TELEMETRY": "1",
    }


def codex_profile(url: str) -> str:
    """Settings layered over config.toml, so that the file under test stays as it is."""
    return f"""\
model = "mock-model"
model_provider = "mock"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false

[sandbox_workspace_write]
exclude_slash_tmp = true  # or a scratch home under /tmp is writable, unlike a real one

[analytics]
enabled = false

[feedback]
enabled = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


def run_client(
    argv: Sequence[str], prompt: str, cwd: Path, env: Mapping[str, str], timeout: float
) -> tuple[int, str, str]:
    """Feed the prompt on stdin. On a timeout or Ctrl-C, end the client's process group."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        argv,
        cwd=cwd,
        env=env,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(prompt, timeout=timeout)
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    return process.returncode, stdout, stderr


def run_turn(
    client: Client,
    binary: str | Path,
    home: Path,
    project: Path,
    prompt: str,
    steps: Sequence[str | ToolCall] = (),
    *,
    client_args: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    require_hook_trust: bool = False,
    timeout: float = 120,
) -> Turn:
    """Run one turn in `project`. A step that is a string is a shell command.

    Codex skips hooks that the user has not approved. This runs them anyway, unless
    `require_hook_trust` is set. Raises subprocess.TimeoutExpired after `timeout`.
    """
    found = shutil.which(binary)
    if found is None:
        raise FileNotFoundError(f"no executable at {binary}")
    home = home.resolve()
    calls = [shell_call(client, s) if isinstance(s, str) else s for s in steps]

    with MockModel(calls) as mock:
        argv = [os.path.abspath(found)]
        full_env = base_env(home, mock.url)
        if client == "claude":
            full_env.update(claude_env(mock.url))
            argv += ["-p", "--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
        else:
            profile = home / ".codex" / f"{CODEX_PROFILE}.config.toml"
            profile.write_text(codex_profile(mock.url), encoding="utf-8")
            argv += ["exec", "--profile", CODEX_PROFILE, "--skip-git-repo-check"]
            if not require_hook_trust:
                argv.append("--dangerously-bypass-hook-trust")
        full_env.update(env or {})

        threading.Thread(target=mock.serve_forever, args=(0.05,), daemon=True).start()
        started = time.monotonic()
        try:
            returncode, stdout, stderr = run_client([*argv, *client_args], prompt, project, full_env, timeout)
        finally:
            mock.shutdown()

    return Turn(
        returncode=returncode,
        stdout=stdout,
        stderr=stderr,
        seconds=time.monotonic() - started,
        requests=mock.requests,
        tool_results=[mock.results[i] for i in mock.script if i in mock.results],
        refused=mock.refused,
    )
