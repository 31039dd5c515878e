"""Drives the real Claude Code or Codex screen in tmux, against the scripted model.

It runs inside `unshare -n`, reads one JSON request per line, and answers each with the screen's text.
"""

import json
import os
import shlex
import subprocess
import sys
import threading
import time
from pathlib import Path

import drive

drive.require_no_network()
agent, home, project = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
model = drive.MockModel([])
threading.Thread(target=model.serve_forever, args=(0.05,), daemon=True).start()
env = drive.base_env(home, model.url) | {"TERM": "xterm-256color"}


def tmux(*arguments):
    command = ["tmux", "-u", "-f", os.devnull, "-S", "tmux.socket", *arguments]
    return subprocess.run(command, env=env, cwd=home, capture_output=True, text=True, check=False).stdout


def start():
    if agent == "claude":
        env.update(drive.claude_env(model.url))
        known = {"hasCompletedOnboarding": True, "projects": {project: {"hasTrustDialogAccepted": True}}}
        known["customApiKeyResponses"] = {"approved": [env["ANTHROPIC_API_KEY"]], "rejected": []}
        (home / ".claude/.claude.json").write_text(json.dumps(known))
        command = ["claude", "--permission-mode", "acceptEdits", "--allowedTools=Bash,EnterWorktree"]
    else:
        trust = f'\n[projects."{project}"]\ntrust_level = "trusted"\n'
        (home / f".codex/{drive.CODEX_PROFILE}.config.toml").write_text(
            drive.codex_profile(model.url) + trust
        )
        command = ["codex", "--no-daemon", "--profile", drive.CODEX_PROFILE]
    tmux("new-session", "-d", "-x", "200", "-y", "60", "-c", project, shlex.join(command + sys.argv[4:]))


def screen_with(text, patience=60):
    deadline = time.monotonic() + patience
    while text not in (shown := tmux("capture-pane", "-p")) and time.monotonic() < deadline:
        time.sleep(0.1)
    return shown


def answer(request):
    if "steps" in request:
        calls = [
            drive.shell_call(agent, one) if isinstance(one, str) else drive.ToolCall(*one)
            for one in request["steps"]
        ]
        model.script = {f"call_{os.urandom(4).hex()}": call for call in calls}
    if text := request.get("type"):
        for piece in (text[0], text[1:]):  # `!` and `/` switch modes only when they are typed alone
            tmux("send-keys", "-l", piece)
            time.sleep(0.3)
        screen_with(text[1:])
        time.sleep(0.3)  # an Enter right after a paste would become part of it
        tmux("send-keys", "Enter")
    for key in request.get("keys", ()):
        tmux("send-keys", key)
        time.sleep(0.3)
    return {"screen": screen_with(request["until"]), "requests": len(model.requests)}


try:
    start()
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
finally:
    tmux("kill-server")
