"""Cursor's hook runner, Aider under `watch`, DeepSeek Harness's own tools, and a real MCP server."""

import json
import shutil
import signal
import subprocess
import sys
import tempfile

import pytest
from test_client_contracts import with_stand_in
from test_clients import CLIENTS, Client
from world import LINES, TAKEBACK, World

pytestmark = pytest.mark.slow


class Cursor:
    def __init__(self, w, on_stdin):
        self.w, self.on_stdin, self.client = w, on_stdin, Client(w, "cursor")
        (self.bridge,) = CLIENTS.glob("python/venv/lib/*/site-packages/cursor_sdk/_vendor/bridge")

    def fire(self, step, turn, **fields):
        payload = {"conversation_id": "chat", "generation_id": turn, "model": "none", **fields}
        job = {"sdk": str(self.bridge / "node_modules/@cursor/sdk"), "project": str(self.w.root)}
        job |= {"step": step, "payload": payload, "onStdin": self.on_stdin}
        command = [*self.client.offline, self.bridge / "bin/node", CLIENTS / "cursor_hooks.js"]
        done = self.w.spawn(command, env={"PATH": self.client.path}, input=json.dumps(job))
        assert done.returncode == 0, done.stderr[-2000:]
        return json.loads(done.stdout)

    def call(self, step, command, **fields):
        tool = {"tool_name": "Shell", "tool_input": {"command": command}, "tool_use_id": command}
        return self.fire(step, "one", cwd=str(self.w.root), **tool, **fields)


@pytest.mark.parametrize("on_stdin", [False, True], ids=["here-document", "stdin"])
def test_cursors_runner_records_a_turn_carries_a_denial_and_passes_the_notice_on(w, on_stdin):
    cursor, before = Cursor(w, on_stdin), w.state()
    w.run("init", "cursor", "--guard")
    cursor.fire("beforeSubmitPrompt", "one", prompt="tidy `up` $HOME", attachments=[])
    refusal = cursor.call("preToolUse", "git push --force")
    assert refusal["permission"] == "deny" and "approve" in refusal["user_message"]
    assert cursor.call("preToolUse", "rm -r src; false").get("permission") != "deny"
    w.write({"src": None})
    cursor.call("postToolUseFailure", "rm -r src; false", error_message="1", failure_type="error")
    w.write({"mine.txt": "between calls"})
    cursor.fire("stop", "one", status="completed", loop_count=0)
    assert ("cursor", "tidy `up` $HOME") in [(row["agent"], row["label"]) for row in w.json("log")]
    w.run()
    assert w.state() == before | {"mine.txt": w.state()["mine.txt"]}
    told = cursor.fire("beforeSubmitPrompt", "two", prompt="go on", attachments=[])
    assert "deliberately took back" in told["additional_context"]


def test_cursors_runner_passes_on_what_we_say_after_a_call(w):
    cursor = Cursor(w, on_stdin=True)
    with_stand_in(w, "cursor")
    assert "CONTEXT-POST" in cursor.call("postToolUse", "true", tool_output="")["additional_context"]
    failed = cursor.call("postToolUseFailure", "false", error_message="1", failure_type="error")
    assert "CONTEXT-POST" in failed["additional_context"]


def test_deepseeks_edit_is_a_step_and_its_ignored_file_is_rescued(w):
    client, before = Client(w, "deepseek"), w.state()
    w.run("init", "deepseek")
    client.turn("work", ["write", {"file_path": "new.py", "content": "x\n"}], "rm .env; exit 3")
    (row,) = w.json("log", "--steps")
    assert w.read(".env") is None and [step["files"] for step in row["steps"]][-1] == ["new.py"]
    assert "rotected" in w.says("status", env={"PATH": client.path})
    w.run()
    assert w.state() == before


@pytest.fixture
def outside_tmp():
    """DeepSeek's sandbox hides /tmp, and a scratch home there with it."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield World(folder)


def test_in_deepseeks_sandbox_a_preview_works_and_a_restore_says_how_to_ask(outside_tmp):
    w = outside_tmp
    client = Client(w, "deepseek")
    w.run("init", "deepseek")
    sent = client.turn("work", "rm -r src", f"{TAKEBACK} undo -n", f"{TAKEBACK} undo")["sent"]
    assert "Would take back" in sent and "DeepSeek Harness's sandbox keeps the store read-only" in sent
    assert w.read("src/app.py") is None


def test_aiders_edit_and_commit_go_back_under_watch(w):
    client, head = Client(w, "aider"), w.git("rev-parse", "HEAD")
    command = [TAKEBACK, "watch", "--quiet-for", "2"]
    with subprocess.Popen(command, cwd=w.root, env=w.env, stdout=subprocess.PIPE, text=True) as watch:
        try:
            assert "watching" in watch.stdout.readline()
            client.turn("why is it slow?", "#### Cause\nIt is cold.")
            client.turn("shorten src/app.py", "src/app.py\n```\nshort\n```\n")
            assert "src/app.py" in watch.stdout.readline()
        finally:
            watch.send_signal(signal.SIGINT)
    assert w.read("src/app.py") == "short\n" and w.git("rev-parse", "HEAD") != head
    assert [(row["agent"], row["label"]) for row in w.json("log")] == [("aider", "shorten src/app.py")]
    w.run("--git")
    assert w.read("src/app.py") == LINES and w.git("rev-parse", "HEAD") == head


def test_a_browser_may_read_a_page_and_has_to_ask_before_a_click(w):
    client, server = Client(w, "claude"), CLIENTS / "others/node_modules/@playwright/mcp/cli.js"
    if not (server.exists() and shutil.which("chromium")):
        pytest.skip("needs chromium, and `npm install --prefix tests/clients/others`")
    (w.base / "site").mkdir()
    (w.base / "site/index.html").write_text("<h1>Quince jam</h1><button>Order now</button>")
    # The page is served inside the client's own network, and goes with it.
    serve = f"timeout 120 {sys.executable} -m http.server -b 127.0.0.1 -d {w.base}/site 8000 >/dev/null 2>&1"
    client.offline[4] = f'ip link set lo up; {serve} & "$@"; code=$?; kill $!; exit $code'
    arguments = [str(server), "--headless", "--isolated", "--no-sandbox", "--output-dir", str(w.base / "out")]
    arguments += ["--executable-path", shutil.which("chromium")]
    servers = {
        "mcpServers": {"playwright": {"command": "node", "args": arguments, "env": {"TMPDIR": "/tmp"}}}
    }
    w.run("init", "claude", "--guard")
    turn = client.turn(
        "look",
        ["mcp__playwright__browser_navigate", {"url": "http://127.0.0.1:8000/"}],
        ["mcp__playwright__browser_snapshot", {}],
        ["mcp__playwright__browser_click", {"element": "Order now", "target": "e3"}],
        client_args=["--allowedTools", "mcp__playwright", "--mcp-config", json.dumps(servers)],
    )
    assert "Quince jam" in turn["tool_results"][1] and "takeback" in turn["tool_results"][2]
    assert [call["answer"] for call in w.json("audit")] == ["allow", "allow", "ask"]
