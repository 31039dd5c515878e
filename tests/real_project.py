"""Tries blame and bisect on a real project, in a scratch home. Needs Linux, git and pip.

    python tests/real_project.py REPOSITORY [--commits 400]

REPOSITORY is a clone of a Python project whose tests need only pytest, such as pallets/click.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from world import TAKEBACK, World, wipe


def replayed(base, repository, count):
    """Its last commits as turns. The repository lies outside the project, so takeback sees only files."""
    w = World(base, git=False)
    wipe(w.root)
    w.root.mkdir()
    w.git("init", "-q", "--bare", w.base / "source")
    (w.base / "source/objects/info/alternates").write_text(f"{objects_of(w, repository)}\n")
    first, *commits = w.git("-C", repository, "rev-list", "--first-parent", f"-{count + 1}", "HEAD").split()[
        ::-1
    ]

    def check_out(commit):
        w.git("--git-dir", w.base / "source", "--work-tree", w.root, "read-tree", "-u", "--reset", commit)

    check_out(first)
    return w, first, commits, check_out


def objects_of(w, repository):
    return Path(w.git("-C", repository, "rev-parse", "--absolute-git-dir").strip(), "objects")


def blame(base, repository, count):
    w, first, commits, check_out = replayed(base, repository, count)
    for commit in commits:
        w.turn(commit, lambda commit=commit: check_out(commit))
    same = total = changed = changed_and_same = files = 0
    for path in w.git("-C", repository, "ls-tree", "-r", "--name-only", "HEAD").splitlines():
        done = w.run("blame", "--json", "--", path, code=None)
        if done.returncode:
            print("Left out:", done.stderr.splitlines()[0])
            continue
        ours = [row["label"] if row["agent"] else first for row in json.loads(done.stdout)]
        said = w.git(
            "-C", repository, "blame", "--first-parent", "-l", "-s", "--root", f"{first}..HEAD", "--", path
        )
        theirs = [first if line[0] == "^" else line[:40] for line in said.split("\n")[:-1]]
        for one, other in zip(ours, theirs, strict=True):
            total, same = total + 1, same + (one == other)
            changed, changed_and_same = changed + (other != first), changed_and_same + (one == other != first)
        files += 1
        if (differing := sum(map(str.__ne__, ours, theirs))) >= 20:
            print(f"{path}: {differing} of {len(ours)} lines differ")
    print(
        f"blame, after {len(commits)} commits: {same:,} of {total:,} lines in {files} files agree with git."
    )
    print(f"Of the {changed:,} lines that git gives to one of those commits, {changed_and_same:,} do.")


def bisect(base, repository):
    w, _, _, _ = replayed(base, repository, 0)
    python = w.base / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", w.base / "venv"], check=True)
    subprocess.run([python, "-m", "pip", "-q", "install", "pytest", "-e", w.root], check=True, env=OUTER)
    suite = [python, "-m", "pytest", "-q", "-x"]
    assert w.spawn(suite).returncode == 0, "its tests have to pass here"
    sources = sorted((w.root / "src").rglob("*.py"), key=lambda path: -path.stat().st_size)
    for number in range(30):
        path = sources[0 if number == 11 else number % len(sources)]
        text = path.read_text().replace("return True", "return None") if number == 11 else path.read_text()
        w.turn(f"turn {number}", {path: f"{text}# turn {number}\n"})
    files = covered(w)
    started, done = time.monotonic(), w.run("bisect", "--json", "--", *suite)
    runs = sum(line.startswith(("  fails", "  passes")) for line in done.stderr.splitlines())
    print(f"bisect: planted in turn 11, found in {json.loads(done.stdout)['label']},", end=" ")
    print(f"with {runs} runs in {time.monotonic() - started:.0f} s. Files as before: {covered(w) == files}")
    for number in (signal.SIGINT, signal.SIGKILL):
        child = subprocess.Popen(
            [TAKEBACK, "bisect", "--", *suite],
            cwd=w.root,
            env=w.env,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        while covered(w) == files:
            time.sleep(0.1)
        time.sleep(0.5)
        os.killpg(child.pid, number)
        assert child.wait() in (128 + number, -number), "it ran to its end: is that signal ignored here?"
        if number == signal.SIGKILL:
            w.run()
        print(f"After {number.name}, the files are as before: {covered(w) == files}")


def covered(w):
    return {path: entry for path, entry in w.state().items() if "cache" not in path}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repository", type=lambda text: Path(text).resolve())
    parser.add_argument("--commits", type=int, default=400)
    options, OUTER = parser.parse_args(), dict(os.environ)
    with tempfile.TemporaryDirectory() as scratch:
        blame(Path(scratch, "blame"), options.repository, options.commits)
        bisect(Path(scratch, "bisect"), options.repository)
