"""Times whole processes against their baselines, and prints Markdown. Needs Linux, git and pip.

    python tests/benchmark.py [--runs 9] [--work DIR] [SECTION...]

Contestants take turns within each round, so that a busy machine slows them all alike.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from functools import cache
from pathlib import Path

TAKEBACK = shutil.which("takeback", path=os.path.dirname(sys.executable))
LINUX = Path("/usr/src/linux-source-6.1.tar.xz")  # from Debian's linux-source-6.1
WHEELS = {"Pygments": "pygments==2.21.1", "Django": "django==5.2"}
RELEASE = "6051dc5"  # 0.1.0, as a baseline
PASS = [sys.executable, "-c", "pass"]


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def table(title, *columns):
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def ms(seconds):
    return f"{seconds * 1000:,.0f}"


def size_of(folder):
    """Without hard links to the project's own files."""
    infos = [path.lstat() for path in Path(folder).rglob("*") if path.is_file()]
    return sum(info.st_size for info in infos if info.st_nlink == 1)


@cache
def source(name):
    """The tree, committed to a git repository."""
    root = WORK / "trees" / name
    if (root / ".git/done").exists():
        return root
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir(parents=True)
    if name == "Linux":
        subprocess.run(["tar", "xf", LINUX, "-C", root, "--strip-components=1"], check=True)
        lines = (root / ".gitignore").read_text().splitlines(keepends=True)
        (root / ".gitignore").write_text("".join(lines[:-2]))  # Debian's two ignore everything
    else:
        subprocess.run(
            [sys.executable, "-m", "pip", "-q", "download", "--no-deps", "-d", root, WHEELS[name]],
            check=True,
            stderr=subprocess.DEVNULL,
        )
        (wheel,) = root.glob("*.whl")
        zipfile.ZipFile(wheel).extractall(root)
        wheel.unlink()
    Bench(root).run(["sh", "-c", "git init -q && git add -A && git commit -qm start && touch .git/done"])
    return root


@cache
def released():
    """Its `takeback`, in an environment of its own."""
    folder, repository = WORK / "released", Path(__file__).parent.parent
    if not (folder / "bin/takeback").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        archive = [
            "git",
            "-C",
            repository,
            "archive",
            "--prefix=takeback/",
            "-o",
            folder / "source.tar",
            RELEASE,
        ]
        subprocess.run(archive, check=True)
        subprocess.run([folder / "bin/pip", "-q", "install", folder / "source.tar"], check=True)
    return folder / "bin/takeback"


class Bench:
    """A tree with a home of its own, in which `takeback init` has been run."""

    def __init__(self, root, *init_flags, takeback=TAKEBACK):
        self.root, self.count = root, 0
        self.home = Path(tempfile.mkdtemp(dir=WORK / "homes"))
        self.env = {
            "HOME": str(self.home),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "JJ_USER": "dev",
            "JJ_EMAIL": "dev",
        }
        (self.home / ".gitconfig").write_text(
            "[user]\nname = dev\nemail = dev\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
        )
        self.run([takeback, "init", "claude", *init_flags])
        self.hooks = json.loads((self.home / ".claude/settings.json").read_text())["hooks"]
        self.files = sorted(
            path for path in root.rglob("*.*") if path.suffix in (".py", ".c") and ".jj" not in path.parts
        )

    def copy(self, *init_flags, takeback=TAKEBACK):
        root = Path(tempfile.mkdtemp(dir=WORK / "homes")) / "tree"
        subprocess.run(["cp", "-a", self.root, root], check=True)
        return Bench(root, *init_flags, takeback=takeback)

    def run(self, command, stdin=b""):
        started = time.perf_counter()
        done = subprocess.run(command, input=stdin, cwd=self.root, env=self.env, capture_output=True)
        took = time.perf_counter() - started
        assert done.returncode == 0 and b"systemMessage" not in done.stdout, (
            command,
            done.stdout,
            done.stderr,
        )
        return took

    def payload(self, event, **more):
        self.count += 1
        fields = {"prompt": f"make change {self.count}", "tool_name": "Bash", "tool_use_id": str(self.count)}
        fields["tool_input"] = {"command": "cd django && pytest -q 2>&1 | tail -5 > ../out.txt"}
        return json.dumps(
            {"hook_event_name": event, "session_id": "s", "cwd": str(self.root), **fields, **more}
        ).encode()

    def command(self, event):
        return ["sh", "-c", self.hooks[event][0]["hooks"][0]["command"]]

    def hook(self, event="UserPromptSubmit"):
        return self.run(self.command(event), self.payload(event))

    def call(self, event, tool, arguments):
        if not re.search(self.hooks[event][0].get("matcher", ""), tool):
            return 0.0
        call_id = str(self.count if event == "PostToolUse" else self.count + 1)
        payload = self.payload(event, tool_name=tool, tool_input=arguments, tool_use_id=call_id)
        return self.run(self.command(event), payload)

    def git_once_more(self):
        """With a change of its own, which the next hook then has to save too."""
        return self.edit().git()

    def git(self):
        git = f"git --git-dir={self.home}/shadow --work-tree=."
        if not (self.home / "shadow").exists():
            self.run(["git", "init", "-q", "--bare", self.home / "shadow"])
        return self.run(["sh", "-c", f"{git} add -A && {git} commit -qm checkpoint"])

    def edit(self, files=1):
        """A turn takes other files each time, whose old content is still in the first checkpoint's packs."""
        for number in range(files):
            place = (2 * number + 1) * len(self.files) // (2 * files) + self.count * (files > 1)
            with self.files[place % len(self.files)].open("a") as file:
                file.write(f"# {time.time_ns()}\n")
        return self

    def add_file(self):
        self.files[len(self.files) // 2].with_stem(f"new_{time.time_ns()}").write_text("pass\n")
        return self

    def git_add(self):
        self.edit().run(["git", "add", "-A"])
        return self

    def turn(self, files=10):
        self.hook()
        self.edit(files).hook("Stop")
        return self

    def peak(self, command, stdin=b""):
        """In MB, of the largest process. A small parent starts it, as a child inherits its parent's peak."""
        measure = (
            "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=True); "
            "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
        )
        done = subprocess.run(
            [sys.executable, "-c", measure, *command],
            input=stdin,
            cwd=self.root,
            env=self.env,
            capture_output=True,
            check=True,
        )
        return round(int(done.stdout) * 1024 / 1e6)


def race(*contestants, runs=None, warm_up=2):
    def fairly(contestant):
        os.sync()  # or a hook's syncs would wait for what git, which makes none, has left to write
        return contestant()

    rounds = [[fairly(one) for one in contestants] for _ in range((runs or RUNS) + warm_up)][warm_up:]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def trees():
    return ["Pygments", "Django", *["Linux"] * LINUX.exists()]


def hooks():
    columns = "Tree", "Change", "Hook", "0.1.0", "python", "git", "jj", "× python", "× git"
    table("One checkpoint, in ms", *columns)
    for name in trees():
        bench, old, jj = Bench(source(name)), Bench(source(name), takeback=released()), None
        if shutil.which("jj") and name in WHEELS:
            jj = bench.copy()
            shutil.rmtree(jj.root / ".git")
            jj.run(["jj", "git", "init", "--no-colocate"])
        for title, change in (
            ("one file", Bench.edit),
            ("a new file", Bench.add_file),
            ("`git add`", Bench.git_add),
        ):
            contestants = [
                lambda b=bench, c=change: c(b).hook(),
                lambda b=old, c=change: c(b).hook(),
                lambda b=bench: b.run(PASS),
                lambda b=bench, c=change: c(b).git(),
            ]
            if jj and change is not Bench.git_add:
                contestants.append(lambda b=jj, c=change: c(b).run(["jj", "util", "snapshot"]))
            ours, before, python, git, *other = race(*contestants)
            times = [ms(one) for one in (ours, before, python, git)]
            row(name, title, *times, ms(other[0]) if other else "", ours / python, ours / git)


def calls():
    table("Around a call, in ms", "Tree", "Call", "Before", "After", "× python", "× git")
    for name in ("Django", *["Linux"] * LINUX.exists()):
        bench = Bench(source(name))
        bench.hook()
        edited = str(bench.files[len(bench.files) // 2])
        new = Path(edited).with_stem("new")

        def make_or_remove(_, new=new):
            new.unlink() if new.exists() else new.write_text("pass\n")

        kinds = [
            ("an edit", "Edit", {"file_path": edited}, Bench.edit),
            ("an edit that makes or removes a file", "Write", {"file_path": str(new)}, make_or_remove),
            ("only reads", "Bash", {"command": "grep -rn import . | head -20"}, lambda _: None),
            ("another command", "Bash", {"command": "rm -f out.txt; pytest -q 2>&1 | tail -5"}, Bench.edit),
        ]
        for title, tool, arguments, work in kinds:
            before, after, python, git = race(
                lambda b=bench, t=tool, a=arguments: b.call("PreToolUse", t, a),
                lambda b=bench, t=tool, a=arguments, w=work: (w(b), b.call("PostToolUse", t, a))[1],
                lambda b=bench: b.run(PASS),
                lambda b=bench: b.git_once_more(),
            )
            row(name, title, ms(before), ms(after), max(before, after) / python, max(before, after) / git)

    table("Before `rm` of a 5 GB file, on Django", "Hook", "Another command's", "Ratio", "Peak MB")
    bench = Bench(source("Django")).copy()
    with open(big := bench.root / "weights.bin", "wb") as file:
        os.posix_fallocate(file.fileno(), 0, 5_000_000_000)
    bench.hook()
    removal, other = {"command": "rm weights.bin"}, {"command": "pytest -q"}

    def around(arguments):
        took = bench.call("PreToolUse", "Bash", arguments)
        assert big.stat().st_nlink == 1 + (arguments is removal)
        bench.call("PostToolUse", "Bash", arguments)  # it is never really removed, so its link goes again
        return took

    ours, base = race(lambda: around(removal), lambda: around(other))
    peak = bench.peak(bench.command("PreToolUse"), bench.payload("PreToolUse", tool_input=removal))
    row(ms(ours), ms(base), ours / base, peak)


TURN = "Read Grep Read Edit Bash Read Edit Bash Glob Read Edit Bash Bash"
SHELL = ["pytest -q 2>&1 | tail -5", "ruff format . && ruff check .", "git diff --stat", "npm run build"]


def replay_turn(bench):
    """Only takeback's time is counted. Three of the four commands may write, and one does."""
    commands, took = iter(SHELL), bench.hook()
    for tool in TURN.split():
        path = bench.files[bench.count * 37 % len(bench.files)]
        arguments = {"command": next(commands)} if tool == "Bash" else {"file_path": str(path)}
        took += bench.call("PreToolUse", tool, arguments)
        if tool == "Edit" or arguments.get("command") == SHELL[1]:
            with path.open("a") as file:
                file.write(f"# {time.time_ns()}\n")
        took += bench.call("PostToolUse", tool, arguments)
    return took + bench.hook("Stop")


FLOOR = """
import gc, os, sys
gc.disable()
from takeback.bundle import Bundle
sys.meta_path.insert(0, Bundle())
from takeback.agents import hook
from takeback.recording import locate
from takeback.system import process
process.claim(for_parent=True)
project, (scans, command) = locate.open_project(os.getcwd()), sys.argv[1:]
if scans:
    from takeback.snapshot import scouting, statcache
    scouting.send_ahead(project.store, project.root)
from takeback.guard import steps
from takeback.recording import evidence, hooked
if command:
    steps.ToolCall("Bash", {"command": command}, project.root).effects(project.root)
if scans:
    cache = statcache.StatCache(project.store, project.store.tip(), project.root)
    assert cache.groups
    scouting.changed_folders(project.store, project.root, cache)
with open(os.path.expanduser("~/floor"), "ab", buffering=0) as file:
    file.write(b"one line")
    os.fsync(file.fileno())
process.leave(0)
"""


def floor(bench):
    """The turn's 16 hooks only load, read their command, `stat` each file if they must, and sync a line."""
    before_commands = [["" if one.startswith("git diff") else "scans", one] for one in SHELL]
    hooks = [*before_commands, *[["scans", ""]] * 5, *[["", ""]] * 7]
    return sum(bench.run([sys.executable, "-I", "-c", FLOOR, *arguments]) for arguments in hooks)


def turn():
    table("A turn of 13 calls, in ms", "Tree", "All its hooks", "0.1.0", "Ratio", "Floor", "Ratio")
    for name in ["Django", *["Linux"] * LINUX.exists()]:
        new, old = Bench(source(name)), Bench(source(name), takeback=released())
        contestants = [lambda b=bench: (b.hook("Stop"), replay_turn(b))[1] for bench in (new, old)]
        ours, before, least = race(*contestants, lambda b=new: floor(b))
        row(name, ms(ours), ms(before), ours / before, ms(least), least / before)


def first():
    table("First checkpoint", "Tree", "Hook, s", "git, s", "× git", "Store, MB", "git's, MB")
    for name in ["Django", *["Linux"] * LINUX.exists()]:
        bench = Bench(source(name))

        def afresh(folder, contestant, bench=bench):
            shutil.rmtree(bench.home / folder, ignore_errors=True)
            os.sync()
            return contestant()

        contestants = (lambda b=bench: afresh(".takeback", b.hook), lambda b=bench: afresh("shadow", b.git))
        ours, git = race(*contestants, runs=3 if name == "Linux" else None, warm_up=0)
        row(
            name,
            ours,
            git,
            ours / git,
            *(size_of(bench.home / folder) / 1e6 for folder in (".takeback", "shadow")),
        )


WITHOUT_GIT = """
import sys, types
from takeback.snapshot import Capture
stand_in = sys.modules["takeback.gitstate"] = types.ModuleType("git")
class Git:
    def __init__(self, *_): pass
    def capture(self, *_): return Capture({}, False, lambda _: None)
    def compare(self, *_, **__): return []
stand_in.Git = Git
"""


def git_state():
    """Against the same hook with the part that records git cut out, imports and all."""
    table("What git's state adds on Django, in ms", "Hook", "With", "Without", "Added, %")
    ours = Bench(source("Django")).copy()
    bare = ours.copy()
    main = "import gc; gc.disable()\n{}from takeback.__main__ import main; main()"

    def hook(bench):
        code = main.format(WITHOUT_GIT * (bench is bare))
        command = [sys.executable, "-I", "-c", code, "hook", "claude", "--steps", "--rescue"]
        return bench.run(command, bench.payload("UserPromptSubmit"))

    def afresh(bench):
        shutil.rmtree(bench.home / ".takeback", ignore_errors=True)
        os.sync()

    def commit(bench):
        bench.edit().run(["git", "commit", "-qam", "work"])

    for title, prepare, runs in (
        ("The first checkpoint", afresh, RUNS),
        ("One file changed", Bench.edit, 5 * RUNS),
        ("After `git commit`", commit, 5 * RUNS),
    ):
        contestants = [lambda b=bench, p=prepare: (p(b), hook(b))[1] for bench in (ours, bare)]
        with_git, without = race(*contestants, runs=runs)
        row(title, ms(with_git), ms(without), round(100 * (with_git / without - 1)))
    assert list(ours.home.glob(".takeback/*/*/git")) and not list(bare.home.glob(".takeback/*/*/git"))


def race_commands(title, bench, prepare=lambda: None):
    """The turn is put back after each undo, so all rounds take the same one."""

    def undo():
        took = bench.run([TAKEBACK])
        bench.run([TAKEBACK, "redo"])
        return took

    prepare()
    os.sync()
    looks = [lambda word=word: bench.run([TAKEBACK, word]) for word in ("-n", "diff", "log")]
    *ours, python = race(*looks, undo, lambda: bench.run(PASS))
    row(title, *(f"{ms(one)} ({one / python:.1f})" for one in ours))


def with_a_later_edit(bench):
    bench.hook()
    path = max(bench.files[:200], key=lambda one: one.stat().st_size)
    bench.edit(9)
    path.write_bytes(path.read_bytes() + b"# the agent's\n")
    bench.hook("Stop")
    path.write_bytes(b"# yours\n" + path.read_bytes())


def commands():
    table("After 20 turns of 10 files, in ms (× python)", "", "`-n`", "`diff`", "`log`", "undo")
    for name in ["Django", *["Linux"] * LINUX.exists()]:
        bench = Bench(source(name))
        for _ in range(20):
            bench.turn()
        race_commands(name, bench)
        race_commands("with a merge", bench, lambda b=bench: with_a_later_edit(b))
        race_commands("after a clean-up", bench, lambda b=bench: b.turn().run([TAKEBACK, "prune"]))
    bench = Bench(source("Django")).copy()
    bench.run([sys.executable, "-c", STEPS, "625"])
    race_commands("Django, 10,000 checkpoints", bench)
    race_commands("after a clean-up", bench, lambda: bench.run([TAKEBACK, "prune"]))


STEPS = """
import os, sys, json, pathlib, random
os.fsync = lambda descriptor: None  # only while the history is made up
from takeback.agents.hook import respond
choose, files = random.Random(1), sorted(pathlib.Path().rglob("*.py"))
def send(event, **more):
    payload = {"hook_event_name": event, "session_id": str(number // 10), "cwd": os.getcwd()}
    respond(["claude", "--steps"], json.dumps(payload | more).encode())
for number in range(int(sys.argv[1])):  # 16 checkpoints each, of which 14 are steps
    send("UserPromptSubmit", prompt=f"turn {number}")
    for step, path in enumerate(choose.sample(files, 7)):
        call = {"tool_name": "Edit", "tool_input": {"file_path": str(path.resolve())}}
        send("PreToolUse", **call, tool_use_id=f"{number} {step}")
        with path.open("a") as file:
            file.write(f"# turn {number}\\n")
        send("PostToolUse", **call, tool_use_id=f"{number} {step}")
    send("Stop")
"""


FILL = """
import os, sys, json
os.fsync = lambda descriptor: None  # only while the history is made up
from takeback.agents.hook import respond
for number in range(int(sys.argv[1]) // 2):
    for event in ("UserPromptSubmit", "Stop"):
        if event == "Stop":
            open(f"note{number % 50}.txt", "w").write(str(number))
        payload = {"hook_event_name": event, "session_id": str(number // 10), "cwd": os.getcwd()}
        respond(["claude"], json.dumps(payload | {"prompt": f"turn {number}"}).encode())
"""
OPEN_PICKER = """
from takeback.extras.picker.app import Picker
from takeback.recording.locate import project_at
async def leave(pilot):
    await pilot.pause()
    pilot.app.exit()
Picker(project_at(".")).run(headless=True, auto_pilot=leave)
"""


def history():
    table("A long history, on Pygments, in ms", "", "10,000 checkpoints", "10", "Ratio")
    long, short = Bench(source("Pygments")).copy(), Bench(source("Pygments")).copy()
    long.run([sys.executable, "-c", FILL, "10000"])
    short.run([sys.executable, "-c", FILL, "10"])
    os.sync()
    for title, action in (
        ("`log`", lambda bench: bench.run([TAKEBACK, "log"])),
        ("Opening the picker", lambda bench: bench.run([sys.executable, "-c", OPEN_PICKER])),
        ("`takeback -n`", lambda bench: bench.run([TAKEBACK, "-n"])),
        ("`takeback`", lambda bench: (bench.run([TAKEBACK]), bench.run([TAKEBACK, "redo"]))[0]),
        ("Hook", lambda bench: bench.edit().hook()),
    ):
        many, few = race(lambda a=action: a(long), lambda a=action: a(short))
        row(title, ms(many), ms(few), many / few)
    clean_up, times = subprocess.Popen([TAKEBACK, "prune"], env=long.env, stdout=subprocess.DEVNULL), []
    while clean_up.poll() is None:
        times.append(long.edit().hook())
    assert clean_up.returncode == 0
    print(f"\nSlowest of {len(times)} hooks while those 10,000 were being packed: {ms(max(times))} ms")


TURNS = """
import os, sys, json, pathlib, random
os.fsync = lambda descriptor: None  # only while the history is made up
from takeback.agents.hook import respond
choose, files = random.Random(1), sorted(pathlib.Path("django").rglob("*.py"))
for number in range(int(sys.argv[1])):
    for event in ("UserPromptSubmit", "Stop"):
        if event == "Stop":
            for path in [*choose.sample(files, 3), *[pathlib.Path(sys.argv[2])] * (number % 10 == 0)]:
                with path.open("a") as file:
                    file.write(f"# turn {number}\\n")
            if number == 0:
                os.remove("django/contrib/gis/geos/LICENSE")
        payload = {"hook_event_name": event, "session_id": str(number // 10), "cwd": os.getcwd()}
        respond(["claude"], json.dumps(payload | {"prompt": f"turn {number}"}).encode())
"""


def finding():
    """Each turn edits three files from anywhere in the tree. What is looked for lies in the oldest turn."""
    table("Finding on Django, in ms", "Command", "Store", "1,000 turns", "× python", "100 turns", "Ratio")
    long, short, hot = (
        Bench(source("Django")).copy(),
        Bench(source("Django")).copy(),
        "django/db/models/query.py",
    )
    long.run([sys.executable, "-c", TURNS, "1000", hot])
    short.run([sys.executable, "-c", TURNS, "100", hot])
    for store in ("as hooks left it", "after a clean-up"):
        for arguments in (
            ["recover"],
            ["recover", "-n", "LICENSE"],
            ["blame", hot],
            ["log", "-S", "# turn 0"],
        ):
            contestants = [lambda b=bench, a=arguments: b.run([TAKEBACK, *a]) for bench in (long, short)]
            many, few, python = race(*contestants, lambda: long.run(PASS))
            row(f"`{' '.join(arguments)}`", store, ms(many), many / python, ms(few), many / few)
        for bench in (long, short):
            bench.run([TAKEBACK, "prune"])


def extras():
    table("On Django, in ms", "Hook", "Time", "Plain hook", "Ratio")
    plain = Bench(source("Django")).copy()
    (plain.root / ".gitignore").write_text("media/\n")
    heavy, guarded = plain.copy(), plain.copy("--guard")
    for number in range(5000):
        path = heavy.root / "media" / str(number // 100) / str(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(number))
    heavy.run([TAKEBACK, "save"])
    os.sync()
    for title, contestant in (
        ("With 5,000 ignored files that have copies", lambda: heavy.edit().hook()),
        ("Before a shell call, with the guard", lambda: guarded.edit().hook("PreToolUse")),
    ):
        ours, base = race(contestant, lambda: plain.edit().hook())
        row(title, ms(ours), ms(base), ours / base)


def long_text():
    """Nearly the most that is compared, and a turn changes every line below the heading."""
    bench, title = Bench(source("Pygments")).copy(), "490,000 lines"
    text = "".join(f"line {number:06} of a long text file\n" for number in range(490_000))
    (path := bench.root / "long.txt").write_text("Heading\n\n" + text)
    bench.hook()
    path.write_text("Heading\n\n" + text.upper())
    bench.hook("Stop")
    for words in ("diff", "blame long.txt"):
        row(title, f"`{words}`", bench.peak([TAKEBACK, *words.split()]))
    path.write_text("Your heading\n\n" + text.upper())
    row(title, "`takeback`, which has to merge", bench.peak([TAKEBACK]))
    assert path.read_text() == "Your heading\n\n" + text


def memory():
    table("Peak memory", "Tree", "Command", "MB")
    bench = Bench(source("Pygments")).copy()
    (bench.root / "big.bin").write_bytes(os.urandom(95_000_000))
    row("A 95 MB file", "`save`", bench.peak([TAKEBACK, "save"]))
    (bench.root / "big.bin").unlink()
    row("A 95 MB file", "`takeback`", bench.peak([TAKEBACK]))
    long_text()
    if not LINUX.exists():
        return
    bench = Bench(source("Linux"))
    for title in ("first hook", "hook"):
        row(
            "Linux",
            title,
            bench.peak(bench.edit().command("UserPromptSubmit"), bench.payload("UserPromptSubmit")),
        )
    bench.turn()
    for words in ("log", "diff", "status --check", "undo", "redo", "prune --keep 0d", "forget README --yes"):
        row("Linux", f"`{words}`", bench.peak([TAKEBACK, *words.split()]))
    bench.hook()
    shutil.rmtree(bench.root / "drivers")
    row("Linux", "`takeback`, after `rm -r drivers`", bench.peak([TAKEBACK]))


if __name__ == "__main__":
    every = (hooks, calls, turn, first, git_state, commands, history, finding, extras, memory)
    sections = {section.__name__: section for section in every}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(sections))
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument(
        "--work",
        type=Path,
        default=Path(tempfile.gettempdir(), "takeback-benchmark"),
        help="the trees are kept here",
    )
    options = parser.parse_args()
    RUNS, WORK = options.runs, options.work.resolve()
    (WORK / "homes").mkdir(parents=True, exist_ok=True)
    for program in filter(shutil.which, (sys.executable, "git", "jj")):
        print(subprocess.run([program, "--version"], capture_output=True, text=True).stdout.strip())
    try:
        for wanted in options.sections or sections:
            sections[wanted]()
    finally:
        shutil.rmtree(WORK / "homes")
