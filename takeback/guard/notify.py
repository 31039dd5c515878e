"""Runs the user's `notify` command, for a denial or a compensation that failed."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Mapping

from ..project import Project

PATIENCE = 5  # seconds; a hook waits for it


def send(project: Project, event: str, details: Mapping[str, object]) -> str:
    """Returns a warning if it failed. The details are masked already, and no shell is involved."""
    if not (command := [os.path.expanduser(word) for word in project.settings.notify]):
        return ""
    with tempfile.TemporaryFile() as stdin:  # a pipe would block on a command that does not read it
        stdin.write(
            json.dumps({"event": event, "time": time.time(), "project": project.root, **details}).encode()
        )
        stdin.seek(0)
        try:
            null, home = subprocess.DEVNULL, os.path.expanduser("~")
            code = subprocess.run(
                command, stdin=stdin, stdout=null, stderr=null, cwd=home, timeout=PATIENCE
            ).returncode
            problem = f"it exited with {code}" if code else ""
        except subprocess.TimeoutExpired:
            problem = f"it was still running after {PATIENCE} s"
        except OSError as error:
            problem = str(error.strerror)
    return problem and f"Your `notify` command failed: {problem}."
