"""Runs one scripted turn, described by JSON on stdin. Refuses to start where there is a network."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import drive
import drive_others

drive.require_no_network()
job = json.load(sys.stdin)
agent, home, project = job["agent"], Path(job["home"]), Path(job["project"])
if agent in ("claude", "codex"):
    steps = [step if isinstance(step, str) else drive.ToolCall(*step) for step in job["steps"]]
    turn = asdict(
        drive.run_turn(agent, agent, home, project, job["prompt"], steps, env=job["env"], **job["options"])
    )
else:
    turn = drive_others.run_turn(
        agent, home, project, job["prompt"], job["steps"], job["env"], bool(job["options"])
    )
json.dump(turn, sys.stdout)
