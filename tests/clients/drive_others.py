"""Runs one real turn of an agent other than Claude Code and Codex against a scripted model.

Start it through offline.py, which has no network.
"""

import contextlib
import json
import os
import threading
from collections.abc import Iterator, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from drive import MockModel, ToolCall, run_client

Json = dict[str, Any]
Call = tuple[str, Json]  # tool name, arguments
RESUME = {"gemini": ["--resume", "latest"], "qwen": ["-c"], "copilot": ["--continue"], "opencode": ["-c"]}
RESUME |= {"opencode2": ["-c"], "grok": ["-c"], "pi": ["-c"], "kimi": ["-c"]}
SUBAGENT_TASK = "Remove the docs."  # a session with this prompt does that, and not the script
KEY = "not-a-real-key"
SHELL_TOOL = {
    "gemini": "run_shell_command",
    "qwen": "run_shell_command",
    "copilot": "bash",
    "opencode": "bash",
    "deepseek": "bash",
    "opencode2": "shell",
    "grok": "run_terminal_command",
    "pi": "bash",
    "kimi": "Bash",
}


class Mock(ThreadingHTTPServer):
    """Speaks enough of the Gemini and OpenAI chat APIs to play a fixed script."""

    def __init__(
        self, calls: Sequence[Call], text: str = "done", subagent_calls: Sequence[Call] = ()
    ) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.calls, self.text, self.subagent_calls = calls, text, subagent_calls
        self.requests: list[Json] = []

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"

    def next_call(self, request: Json, results_seen: int) -> Call | None:
        """Side requests (titles, summaries) offer no tools and just get text."""
        is_subagent = any(
            one["role"] == "user" and SUBAGENT_TASK in str(one["content"])
            for one in request.get("messages", [])
        )
        calls = self.subagent_calls if is_subagent else self.calls
        return calls[results_seen] if request.get("tools") and results_seen < len(calls) else None


class Handler(BaseHTTPRequestHandler):
    server: Mock

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"path": self.path, "body": request})
        if self.path.endswith("/chat/completions"):
            self.openai(request)
        elif "generatecontent" in self.path.lower():
            self.gemini(request)
        else:
            self.send_error(404)

    def gemini(self, request: Json) -> None:
        seen = sum("functionResponse" in p for c in request["contents"] for p in c["parts"])
        call = self.server.next_call(request, seen)
        part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "done"}
        reply = {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": 1,
                "candidatesTokenCount": 1,
                "totalTokenCount": 2,
            },
        }
        if ":streamGenerateContent" in self.path:
            self.stream([json.dumps(reply)])
        else:
            self.send("application/json", json.dumps(reply))

    def openai(self, request: Json) -> None:
        seen = sum(m["role"] == "tool" for m in request["messages"])
        call = self.server.next_call(request, seen)
        message: Json = {"role": "assistant", "content": None if call else self.server.text}
        if call:
            call_id = f"call_{os.urandom(4).hex()}"
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            message["tool_calls"] = [{"index": 0, "id": call_id, "type": "function", "function": function}]
        finish = "tool_calls" if call else "stop"

        def wrap(kind: str, **choice: Any) -> str:
            head = {"id": f"mock-{seen}", "object": kind, "created": 0, "model": request["model"]}
            usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
            return json.dumps({**head, "choices": [{"index": 0, **choice}], "usage": usage})

        if request.get("stream"):
            first = wrap("chat.completion.chunk", delta=message, finish_reason=None)
            last = wrap("chat.completion.chunk", delta={}, finish_reason=finish)
            self.stream([first, last, "[DONE]"])
        else:
            whole = wrap("chat.completion", message=message, finish_reason=finish)
            self.send("application/json", whole)

    def stream(self, events: Sequence[str]) -> None:
        self.send("text/event-stream", "".join(f"data: {event}\n\n" for event in events))

    def send(self, content_type: str, text: str) -> None:
        body = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextlib.contextmanager
def serve(mock: Mock | MockModel) -> Iterator[Mock | MockModel]:
    with mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        try:
            yield mock
        finally:
            mock.shutdown()


def launch(agent: str, home: Path, url: str, prompt: str) -> tuple[list[str], dict[str, str]]:
    if agent == "gemini":
        env = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        return ["gemini", "--yolo", "-m", "gemini-2.5-pro", "-p", prompt], env
    if agent == "qwen":
        env = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{url}/v1", "OPENAI_MODEL": "mock"}
        return ["qwen", "--yolo", "-p", prompt], env
    if agent == "copilot":
        env = {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false", "COPILOT_MODEL": "mock"}
        env |= {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_PROVIDER_API_KEY": KEY}
        return ["copilot", "--allow-all-tools", "--allow-all-paths", "-p", prompt], env
    if agent == "deepseek":
        return ["dsh", "headless", prompt], {"DEEPSEEK_API_KEY": KEY, "DEEPSEEK_BASE_URL": url}
    if agent == "aider":
        env = {"OPENAI_API_KEY": KEY, "OPENAI_API_BASE": f"{url}/v1", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        quiet = ["--no-check-update", "--no-analytics", "--no-show-model-warnings", "--no-show-release-notes"]
        model = ["--model", "openai/mock", "--edit-format", "whole", "--map-tokens", "0"]
        return ["aider", *quiet, *model, "--yes-always", "--no-gitignore", "--message", prompt], env
    if agent == "grok":
        env = {"GROK_MODELS_BASE_URL": f"{url}/v1", "XAI_API_KEY": KEY}
        env |= {"GROK_DISABLE_AUTOUPDATER": "1", "GROK_TELEMETRY_ENABLED": "0"}
        return ["grok", "--always-approve", "-p", prompt], env
    if agent == "pi":
        mock = {
            "baseUrl": f"{url}/v1",
            "api": "openai-completions",
            "apiKey": KEY,
            "models": [{"id": "mock"}],
        }
        (home / ".pi/agent").mkdir(parents=True, exist_ok=True)
        (home / ".pi/agent/models.json").write_text(json.dumps({"providers": {"mock": mock}}))
        return ["pi", "--model", "mock/mock", "-p", prompt], {"PI_OFFLINE": "1"}
    if agent == "kimi":
        env = {"KIMI_MODEL_NAME": "mock", "KIMI_MODEL_PROVIDER_TYPE": "openai", "KIMI_MODEL_API_KEY": KEY}
        env |= {"KIMI_MODEL_BASE_URL": f"{url}/v1", "KIMI_CODE_NO_AUTO_UPDATE": "1"}
        return ["kimi", "-p", prompt], env | {"KIMI_DISABLE_TELEMETRY": "1"}
    provider = {"npm": "@ai-sdk/openai-compatible", "models": {"mock": {"name": "mock"}}}
    provider["options"] = {"baseURL": f"{url}/v1", "apiKey": KEY}
    config = {"autoupdate": False, "share": "disabled", "enabled_providers": ["mock"], "model": "mock/mock"}
    switches = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in switches} | {"npm_config_offline": "true"}
    env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config | {"provider": {"mock": provider}})
    return ["opencode", "run", *["--standalone", "--auto"] * (agent == "opencode2"), prompt], env


def newest_deepseek_session(home: Path) -> str:
    return max(home.glob(".dsh/sessions/*/*"), key=os.path.getmtime).name


def model_for(agent: str, steps: Sequence[str | Call]) -> Mock | MockModel:
    """A step that is a string is a shell command. Aider has no tools: its step is the model's reply."""
    if agent == "aider":
        return Mock([], "".join(steps))
    remark = {} if agent in ("opencode2", "pi", "kimi") else {"description": "a scripted step"}
    shell = SHELL_TOOL[agent]
    calls = [(shell, {"command": step, **remark}) if isinstance(step, str) else step for step in steps]
    if agent == "deepseek":
        return MockModel([ToolCall(*call) for call in calls])
    return Mock(calls, subagent_calls=[(shell, {"command": "rm -r docs", **remark})])


def run_turn(
    agent: str, home: Path, project: Path, prompt: str, steps: Sequence[str], env: dict[str, str], again: bool
) -> Json:
    (home / "tmp").mkdir(exist_ok=True)
    with serve(model_for(agent, steps)) as mock:
        argv, needed = launch(agent, home, mock.url, prompt)
        base = {"HOME": str(home), "TMPDIR": str(home / "tmp"), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        base["PWD"] = str(project)
        base["DSH_HOME"] = str(home / ".dsh")  # the build from PyPI has no default
        if again and agent == "deepseek":
            argv += ["--session-id", newest_deepseek_session(home)]
        elif again:
            argv += RESUME[agent]
        returncode, stdout, stderr = run_client(argv, "", project, base | needed | env, timeout=180)
    return {"returncode": returncode, "stdout": stdout, "stderr": stderr, "requests": mock.requests}
