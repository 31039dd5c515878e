"""A scratch home and project. Commands run in child processes, in an environment built from nothing."""

import contextlib
import ctypes
import hashlib
import json
import os
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import warm

from takeback.agents.hook import respond
from takeback.model.records import Request
from takeback.recording.locate import open_project
from takeback.recording.rescuing import wait_for_copies
from takeback.restore.run import Consent, restore

DATA = Path(__file__).parent / "data"
REPO = Path(__file__).parent.parent
TAKEBACK = shutil.which("takeback", path=os.path.dirname(sys.executable))
LINES = "".join(f"line {number}\n" for number in range(1, 41))
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions, links or signals")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def without_privileges():
    """Root ignores permission bits only through these capabilities, so a child gives them up."""
    if os.geteuid() == 0:
        for capability in (1, 2, 3):  # DAC_OVERRIDE, DAC_READ_SEARCH, FOWNER
            assert ctypes.CDLL(None).prctl(24, capability, 0, 0, 0) == 0  # PR_CAPBSET_DROP


def state(root, with_git=False):
    found = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if with_git or name != ".git"]
        for path in (Path(folder, name) for name in folders + files):
            mode = path.lstat().st_mode
            if stat.S_ISLNK(mode):
                entry = ("link", os.readlink(path))
            elif stat.S_ISREG(mode):
                entry = ("file", stat.S_IMODE(mode), hashlib.sha1(path.read_bytes()).hexdigest())
            else:
                entry = ("folder" if stat.S_ISDIR(mode) else "special", stat.S_IMODE(mode))
            found[path.relative_to(root).as_posix()] = entry
    return found


def wipe(path):
    for folder, folders, files in os.walk(path):
        for name in folders + files:
            if not os.path.islink(os.path.join(folder, name)):
                os.chmod(os.path.join(folder, name), 0o700)
    shutil.rmtree(path)


def suggestions(message):
    """The commands that a message offers: in backticks, after `:` or `?`, or on a line of their own."""
    pattern = r"`((?:takeback|git)\b[^`]*)`|(?:^ +|[:?] )((?:takeback|git) (?!leaves|overwrites).*?)(?:  |$)"
    return [quoted or bare for quoted, bare in re.findall(pattern, message, re.MULTILINE)]


def approve_codex(w, file="config.toml"):
    events = ("user_prompt_submit", "stop", "interrupt", "pre_tool_use", "post_tool_use")
    tables = [f'[hooks.state."{w.home}/.codex/hooks.json:{one}:0:0"]\ntrusted_hash = "x"\n' for one in events]
    with open(w.home / ".codex" / file, "a") as config:
        config.write("\n".join(tables))


class Haystack:
    """Text to look in. pytest would take minutes to explain a failed `in` of a long string."""

    def __init__(self, text):
        self.text = text

    def __contains__(self, needle):
        return needle in self.text


class World:
    def __init__(self, base, git=True):
        self.base = Path(base).resolve()
        self.home, self.root = self.base / "home", self.base / "work" / "shop"
        self.home.mkdir(parents=True)
        kept = {
            name: os.environ[name]
            for name in ("PATH", "SYSTEMROOT", "PATHEXT", "COMSPEC")
            if name in os.environ
        }
        self.env = {
            **kept,
            "HOME": str(self.home),
            "USERPROFILE": str(self.home),
            "LANG": "C.UTF-8",
            "COLUMNS": "200",
            "TAKEBACK_ETC": str(self.base / "etc"),
        }
        self.env |= {"PYTHONUTF8": "1", "WIN_PD_OVERRIDE_LOCAL_APPDATA": str(self.home / "local")}
        self.env |= {
            f"GIT_{role}_{key}": "dev" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
        }
        self.enter()
        self.flags = []
        self.write({"src/app.py": LINES, "src/util.py": LINES, "docs/guide.md": "guide\n"})
        self.write({".gitignore": ".env\ndist/\n*.log\n", ".env": "TOKEN=local-only-value\n"})
        if git:
            self.git("init", "-q", "-b", "main")
            self.commit()

    def enter(self):
        """Hooks mostly run in this process, for speed, so it gets the same environment."""
        own = {name: value for name, value in os.environ.items() if name.startswith("PYTEST")}
        os.environ.clear()
        os.environ.update(self.env | own)

    def write(self, files):
        """None removes a file or folder."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                wipe(path) if path.is_dir() and not path.is_symlink() else path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def edit(self, name, number, text):
        lines = self.read(name).splitlines(keepends=True)
        lines[number - 1] = text + "\n"
        self.write({name: "".join(lines)})

    def read(self, name):
        path = self.root / name
        return path.read_bytes().decode() if path.is_file() else None

    def state(self, with_git=False):
        return state(self.root, with_git)

    def settings(self, text):
        path = Path(self.project().settings.user_file)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def project(self):
        return open_project(str(self.root))

    def restore(self, *verb, force=False, **request):
        """In this process, for speed."""
        return restore(self.project(), Request(*verb, **request), consent=Consent(force=force))

    def spawn(self, command, cwd=None, env=None, runner=subprocess.run, **options):
        cwd = cwd or (self.root if self.root.is_dir() else self.base)
        options = {
            "capture_output": True,
            "encoding": "utf-8",
            "errors": "surrogateescape",
            "input": "",
            "timeout": 200,
        } | options
        return runner([str(word) for word in command], cwd=cwd, env=self.env | (env or {}), **options)

    def git(self, *arguments, cwd=None):
        done = self.spawn(["git", *arguments], cwd)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def commit(self, cwd=None):
        self.git("add", "-A", cwd=cwd)
        self.git("commit", "-qm", "work", cwd=cwd)

    def run(self, *arguments, code=0, unprivileged=False, real=False, **options):
        """In a fork of a warm process. Hooks start a real one, as does any option but `cwd` and `input`."""
        if unprivileged:
            options["preexec_fn"] = without_privileges
        is_plain = options.keys() <= {"cwd", "input"} and arguments[:1] != ("hook",)
        runner = warm.run if is_plain and not real else subprocess.run
        done = self.spawn([TAKEBACK, *arguments], runner=runner, **options)
        assert "hit a bug" not in str(done.stderr) and "Traceback" not in str(done.stderr), done.stderr
        assert code in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def says(self, *arguments, **options):
        done = self.run(*arguments, **options)
        return done.stdout + done.stderr

    def paste(self, message, containing, cwd=None, code=0):
        """Run the suggested command that contains these words, in a real shell."""
        command = next(one for one in suggestions(message) or [message] if containing in one)
        path = os.pathsep.join([os.path.dirname(TAKEBACK), self.env["PATH"]])
        done = self.spawn(["bash", "-c", command], cwd, {"PATH": path})
        assert done.returncode == code, f"{command}\n{done.stdout}{done.stderr}"
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def id_of(self, label):
        rows = [one for row in self.json("log", "--steps", "--all") for one in (row, *row["steps"])]
        return next(row["id"] for row in rows if row["label"] == label)

    def payload(self, event, session="one", **fields):
        return {"hook_event_name": event, "session_id": session, "cwd": str(self.root), **fields}

    def send(self, payload, agent="claude", *arguments):
        """Codex's hook counts its own folder as a work tree, so that must never be the checkout."""
        is_exposed = agent == "codex" and Path.cwd() == REPO
        with (
            contextlib.chdir(self.root if self.root.is_dir() else self.home)
            if is_exposed
            else contextlib.nullcontext()
        ):
            return json.loads(respond([agent, *self.flags, *arguments], json.dumps(payload).encode()) or "{}")

    def hook(self, event, session="one", agent="claude", **fields):
        return self.send(self.payload(event, session, **fields), agent)

    def prompt(self, text, session="one", **fields):
        return self.hook("UserPromptSubmit", session, prompt=text, **fields)

    def stop(self, session="one", **fields):
        return self.hook("Stop", session, **fields)

    def turn(self, text, change, session="one"):
        """`change` is files to write, or a function."""
        assert "systemMessage" not in self.prompt(text, session)
        change() if callable(change) else self.write(change)
        said = self.stop(session).get("systemMessage", "takeback: This turn ")
        assert said.startswith("takeback: This turn ") and "checkpoint" not in said, said
        return self.state()

    def step(self, command, files=None, session="one", **fields):
        """The command is only described to the hooks. `files` is what it is taken to do."""
        call = {
            "tool_name": "Bash",
            "tool_input": {"command": command},
            "tool_use_id": os.urandom(4).hex(),
            **fields,
        }
        self.hook("PreToolUse", session, **call)
        self.write(files or {})
        self.hook("PostToolUse", session, **call)

    def shell(self, command, session="one", **fields):
        """A shell call whose command really runs."""
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": os.urandom(4).hex()}
        self.hook("PreToolUse", session, **call, **fields)
        done = self.spawn(["bash", "-c", command], fields.get("cwd"))
        assert done.returncode == 0, done.stderr
        self.hook("PostToolUse", session, **call, **fields)

    def edit_call(self, files, meanwhile=None, session="one"):
        """A call of the agent's Write tool for one file. `meanwhile` is what somebody else writes."""
        (name,) = files
        call = {"tool_name": "Write", "tool_input": {"file_path": os.path.normpath(self.root / name)}}
        call["tool_use_id"] = os.urandom(4).hex()
        self.hook("PreToolUse", session, **call)
        self.write(files | (meanwhile or {}))
        self.hook("PostToolUse", session, **call)

    def fsck(self):
        self.git("--git-dir", self.project().store.repo, "fsck", "--strict", "--no-dangling", cwd=self.base)

    def in_history(self):
        """Every object of every store."""
        repos = self.home.glob(".takeback/projects/*/*.git")
        dumps = [
            self.spawn(["git", "--git-dir", one, "cat-file", "--batch-all-objects", "--batch"])
            for one in repos
        ]
        return Haystack("".join(one.stdout for one in dumps))

    def stored_bytes(self):
        """Those, and every other file in takeback's folder."""
        self.wait_for_the_worker()
        others = [
            path.read_bytes().decode("latin-1")
            for path in (self.home / ".takeback").rglob("*")
            if path.is_file()
        ]
        return Haystack("".join([self.in_history().text, *others]))

    def wait_for_the_worker(self):
        if self.project().store.exists():
            wait_for_copies(self.project())

    def in_terminal(self, *arguments, keys=b""):
        """Run on a pseudo-terminal. Returns the exit code and what was on the screen."""
        import pty

        ours, theirs = pty.openpty()
        env = self.env | {"TERM": "xterm", "PAGER": ""}
        with subprocess.Popen(
            [TAKEBACK, *arguments], cwd=self.root, env=env, stdin=theirs, stdout=theirs, stderr=theirs
        ) as child:
            os.close(theirs)
            os.write(ours, keys)
            screen = b""
            try:
                while chunk := os.read(ours, 65536):
                    screen += chunk
            except OSError:  # Linux's way to say that the other end closed
                pass
        os.close(ours)
        return child.returncode, screen.decode()
