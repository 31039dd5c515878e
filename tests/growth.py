"""Times each command at one and at ten times the input, with its peak memory. Prints Markdown.

python tests/growth.py [DIMENSION...]
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import benchmark
from benchmark import STEPS, TAKEBACK, Bench, ms, row, table

TEXT = "".join(f"line {number} of NAME\n" for number in range(30))


def project(files, *init_flags):
    root = Path(tempfile.mkdtemp(dir=benchmark.WORK / "homes")) / "tree"
    for number in range(files):
        (path := root / f"src/part{number // 50}/file{number}.py").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(TEXT.replace("NAME", path.name))
    bench = Bench(root, *init_flags)
    bench.run(["sh", "-c", "git init -q && git add -A && git commit -qm start"])
    return bench


def edited(files):
    """A turn has changed every file."""
    bench = project(files)
    bench.hook()
    for path in bench.files:
        path.write_text(path.read_text() + "the agent's\n")
    bench.hook("Stop")
    return bench


def measured(bench, command, stdin=b""):
    """Seconds and MB. The exit code is not 0 where a command has to ask."""
    measure = (
        "import resource as r, subprocess as s, sys, time; began = time.perf_counter(); "
        "code = s.run(sys.argv[1:], stdout=s.DEVNULL).returncode; "
        "print(code, time.perf_counter() - began, r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    )
    arguments = [sys.executable, "-c", measure, *command]
    done = subprocess.run(arguments, input=stdin, cwd=bench.root, env=bench.env, capture_output=True)
    code, seconds, peak = done.stdout.split()
    assert int(code) in (0, 3), (command[:4], done.stderr)
    return float(seconds), int(peak) * 1024 / 1e6


def each(bench, commands, suffix=""):
    for words in commands:
        yield f"`{words}`{suffix}", measured(bench, [TAKEBACK, *words.split()])


EVERY = [
    "-n",
    "diff",
    "log",
    "log -p",
    "log --steps",
    "log -S agent",
    "blame file7.py",
    "recover",
    "show now",
]
EVERY += ["status", "status --check", "export ../page.html", "undo", "redo", "save", "prune"]
EVERY += ["forget src/part0/file1.py --yes"]


def files(scale):
    """1,000 files, all changed by one turn."""
    bench = edited(1000 * scale)
    yield from each(bench, [*EVERY, "fork now ../copy", "undo -n --skip-clashes"])
    bench = edited(1000 * scale)
    (bench.root / "src").rename(bench.root / "lib")
    yield from each(bench, ["-n", "log", "recover"], ", after you renamed their folder")
    shutil.rmtree(bench.root / "lib")
    yield from each(bench, ["-n", "recover", "recover src"], ", after you deleted it")
    bench = edited(1000 * scale)
    for path in bench.files:
        path.write_text("yours\n" + path.read_text())
    yield from each(bench, ["-n"], ", after you edited them all")


def paths(scale):
    """300 paths named on the command line."""
    bench = edited(300 * scale)
    named = [str(path.relative_to(bench.root)) for path in bench.files]
    excepted = [word for path in named[1:] for word in ("--except", path)]
    yield "`-n --except PATH...`", measured(bench, [TAKEBACK, "-n", *excepted])
    for words in ("diff --", "-n", "undo"):
        yield f"`{words} PATH...`", measured(bench, [TAKEBACK, *words.split(), *named])
    yield from each(bench, ["log", "redo"], ", after that")
    shutil.rmtree(bench.root / "src")
    yield "`recover PATH...`", measured(bench, [TAKEBACK, "recover", *named])


def turns(scale):
    """60 turns of seven edits, which are 960 checkpoints."""
    bench = project(200)
    bench.run([sys.executable, "-c", STEPS, str(60 * scale)])
    yield from each(bench, ["log 100000", *EVERY])
    yield "a hook", measured(bench, bench.command("Stop"), bench.payload("Stop"))


def deleted(scale):
    """1,000 files, deleted by ten turns."""
    bench = project(1000 * scale)
    for turn in range(10):
        bench.hook()
        for path in bench.files[turn::10]:
            path.unlink()
        bench.hook("Stop")
    yield from each(bench, ["recover", "recover --json", "recover -n file7.py", "recover -n *.py", "log"])
    yield from each(bench, ["-n --since 1h", "recover src"])


def ignored(scale):
    """1,000 ignored files, which a turn deletes."""
    bench = project(1000 * scale)
    bench.run(["sh", "-c", "git rm -qr --cached src && echo src/ > .gitignore"])
    yield from each(bench, ["save", "status"])
    yield (
        "a prompt's hook",
        measured(bench, bench.command("UserPromptSubmit"), bench.payload("UserPromptSubmit")),
    )
    call = {"tool_input": {"command": "./clean"}, "tool_use_id": "1"}
    yield "before the call", measured(bench, bench.command("PreToolUse"), bench.payload("PreToolUse", **call))
    shutil.rmtree(bench.root / "src")
    yield "after it", measured(bench, bench.command("PostToolUse"), bench.payload("PostToolUse", **call))
    yield "the stop", measured(bench, bench.command("Stop"), bench.payload("Stop"))
    yield from each(bench, ["log", "recover", "-n", "undo", "redo", "prune"])


def packages(scale):
    """300 packages in `node_modules`, which a turn upgrades."""
    bench = project(10)

    def install(version):
        for number in range(300 * scale):
            shutil.rmtree(folder := bench.root / f"node_modules/lib{number}", ignore_errors=True)
            folder.mkdir(parents=True)
            (folder / "package.json").write_text(f'{{"name": "lib{number}", "version": "{version}.0.0"}}')
        (bench.root / "package.json").write_text(f'{{"version": "{version}.0.0"}}')

    for version, event in enumerate(("UserPromptSubmit", "Stop"), 1):
        install(version)
        yield f"{event}", measured(bench, bench.command(event), bench.payload(event))
    yield from each(bench, ["log", "-n", "undo"])


def commands(scale):
    """A shell command of about 19,000 characters, with the guard on."""
    bench, count = project(50, "--guard"), 1000 * scale
    bench.hook()
    cases = {
        "a here-document of variables": f"cat > a.txt <<END\n{'$some_long_variable' * count}\nEND",
        "a here-document of substitutions": f"cat > a.txt <<END\n{'$(date) some words ' * count}\nEND",
        "inline Python": f"python - <<'END'\n{'print(1, str(2))  # ' * (count - 100)}\nEND",
        "many commands": "echo some words a; " * count,
        "a long pipeline": "ls " + "| grep -v somethin " * count,
        "many paths": "rm -f " + " ".join(f"src/gone{number:07}.py" for number in range(count)),
        "a value that doubles": "a=x; " + "a=$a$a;            " * count,
        "one long word": "echo " + "key.secret-token_1x" * count,
        "PowerShell": "Get-Item some.txt; " * count,
        "PowerShell, a long pipeline": "ls " + "| Sort-Object Name " * count,
    }
    for title, command in cases.items():
        tool = "PowerShell" if title.startswith("PowerShell") else "Bash"
        payload = bench.payload("PreToolUse", tool_name=tool, tool_input={"command": command})
        yield title, measured(bench, bench.command("PreToolUse"), payload)


if __name__ == "__main__":
    dimensions = {one.__name__: one for one in (files, paths, turns, deleted, ignored, packages, commands)}
    with tempfile.TemporaryDirectory() as work:
        benchmark.WORK = Path(work).resolve()
        os.mkdir(benchmark.WORK / "homes")
        for name in sys.argv[1:] or dimensions:
            table(dimensions[name].__doc__, "", "ms", "Ten times as much", "Ratio", "Peak MB")
            small, large = list(dimensions[name](1)), dimensions[name](10)
            for (title, (one, _)), (_, (ten, peak)) in zip(small, large, strict=True):
                row(title, ms(one), ms(ten), f"{ten / one:.1f}", round(peak))
