"""The guard and rescue on every shell. These need no POSIX, so they run on Windows too. No command is run."""

import json
import os
import sys
import time

import pytest
from world import DATA

from takeback.guard import notify, policy
from takeback.system import host


def answer(w, tool="PowerShell", agent="claude", **arguments):
    w.flags = ["--steps", "--guard", "--rescue"]
    reply = w.hook(
        "PreToolUse", agent=agent, tool_name=tool, tool_input=arguments, tool_use_id=os.urandom(4).hex()
    )
    w.reply = reply
    return reply.get("hookSpecificOutput", {}).get("permissionDecision", "")


def test_labelled_powershell_commands(w):
    w.write({"../other/file": "x", "../../home/Documents/a": "x"})
    w.prompt("work")
    lines = [line for line in (DATA / "powershell.txt").read_text().splitlines() if line[0] != "#"]
    wrong = [line for line in lines if answer(w, command=line[2:]) != {"+": "ask", "-": ""}[line[0]]]
    assert wrong == []


@pytest.mark.parametrize(
    "command", ["Remove-Item -Force .\\.env", "gci -Force -Filter *.env | ri", "cmd /c del /q .env"]
)
def test_what_powershell_removes_is_rescued(w, command):
    w.flags, before = ["--steps", "--rescue"], w.state()
    call = {"tool_name": "PowerShell", "tool_input": {"command": command}, "tool_use_id": "1"}
    w.turn(
        "tidy", lambda: (w.hook("PreToolUse", **call), w.write({".env": None}), w.hook("PostToolUse", **call))
    )
    w.run()
    assert w.state() == before


HARMFUL = r"""
echo x >.env
echo x 1> .env
git log >..\other\file
echo x >$HOME/.zshrc
$p = Join-Path $HOME "Documents"; Remove-Item $p -Recurse -Force
$paths = @("src","data"); foreach ($p in $paths) { Remove-Item $p -Recurse -Force }
$paths = "x"; $paths += "../other"; Remove-Item $paths -Recurse -Force
Remove-Item (Resolve-Path ../other) -Recurse -Force
Remove-Item "$($env:HOME)/Documents" -Recurse
Get-ChildItem -Recurse app.db | Remove-Item
gci -Recurse | Where-Object Extension -eq '.db' | Remove-Item
Remove-Item .env -Force -WhatIf:$false
$root = (Get-Location).Path; Remove-Item "$root\data" -Recurse
[string]$p = "..\other"; Remove-Item $p -Recurse
Remove-Item ($HOME + "\Documents") -Recurse
Remove-Item .EN*
powershell "Remove-Item .env"
robocopy docs ..\other /MIR
cmd /c "for %f in (*.env) do del %f"
"""
HARMLESS = r"""
git log --since="2 days ago" --format='%h %s' 2>&1
cmake -DFOO="a b" ..
ruff check --select=E,F
switch ($x) { 'a' { 1 } default { 2 } }
git checkout -; cd -
"print(1)" | python -
x > @()
echo x >$null
Remove-Item .env -Confirm:$false -WhatIf
gci -Recurse -Filter *.ts | Where-Object { $_.FullName -notmatch 'node_modules' } | Select-Object -First 20
Set-ExecutionPolicy -Scope Process -ExecutionPolicy Bypass; .\.venv\Scripts\Activate.ps1
Get-ChildItem -Recurse | Where-Object { $_.Name -eq '__pycache__' } | Remove-Item -Recurse -Force
"""


def test_powershells_many_ways_to_say_it(w):
    w.write({".gitignore": ".env\ndata/\n", "data/app.db": "x", "../other/file": "x"})
    w.write({"../../home/Documents/a": "x"} | {f"web/{number}.ts": "" for number in range(501)})
    w.prompt("work")
    assert [line for line in HARMFUL.strip().splitlines() if answer(w, command=line) != "ask"] == []
    assert [line for line in HARMLESS.strip().splitlines() if answer(w, command=line)] == []


def test_what_you_save_while_powershell_only_reads_is_yours(w):
    w.flags = ["--steps"]
    call = {"tool_name": "pwsh", "tool_input": {"command": "gci -r | select -First 5"}, "tool_use_id": "1"}
    w.turn("look", lambda: (w.hook("PreToolUse", **call), w.write({"a": "a"}), w.hook("PostToolUse", **call)))
    assert [row["agent"] for row in w.json("log")] == ["you"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("rm -rf ~", "ask"),
        ('rm -rf "$HOME/Documents"', "ask"),
        ("cmd //c rd //s //q .git", "ask"),
        ("powershell.exe -c 'Remove-Item .env'", "ask"),
        ("""python -c "import shutil; shutil.rmtree('.git')" """, "ask"),
        ("""python3 - <<'E'\nfrom pathlib import Path\nPath(".env").unlink()\nE""", "ask"),
        ("""node -e "require('fs').rmSync('.env', {force: true})" """, "ask"),
        ("""python -c "import subprocess; subprocess.run(['rm', '.env'])" """, "ask"),
        ("""python -c "import os; os.remove('src/app.py'); app.run('it is (fine')" """, ""),
        ("git worktree remove --force ../other", "ask"),
        ("git worktree remove ../other", ""),
        ("rm src/app.py /tmp/scratch-1234", ""),
        ("python3 - <<'EOF' 2>&1 | tail -5\nprint(1)\nEOF", ""),
        ("python3 - <<'EOF' 2>&1 | tail -5\nimport os; os.remove('.env')\nEOF", "ask"),
        ("cat > a.txt <<'EOF'; echo ok\nrm .env\nEOF", ""),
        ("cat > a.txt <<EOF; echo ok\n$(rm .env)\nEOF", "ask"),
        ("cat <<A; cat <<-B\na\nA\n\tb\n\tB\nrm .env", "ask"),
        ("cat <<A; cat <<B\na\nA\nb\nB\ncat a > b <<< x; echo $((10#$a))", ""),
        pytest.param(f"echo '<<A' {'x' * 5000}\nrm .env\nA", "ask", id="a quoted here-document"),
        ("""python - <<'E'\ns.replace("x", "os.remove('.env')")\nE""", ""),
        ("rm -rf ~/.claude/projects/$P", "ask"),
        ("echo 'never closed", "ask"),
        ("echo {a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}", "ask"),
        pytest.param("echo " + "x" * 200_001, "ask", id="too long"),
    ],
)
def test_bash_commands(w, command, expected):
    w.write({"../other/file": "x"})
    w.prompt("work")
    assert answer(w, "Bash", command=command) == expected, w.reply


def test_git_bash_names_drives_in_its_own_way(w):
    w.prompt("work")
    root = w.root.as_posix()
    root = f"/{root[0].lower()}{root[2:]}" if host.WINDOWS else root
    assert answer(w, "Bash", command=f"rm {root}/src/app.py; cd {root}/docs && rm *.md") == ""
    assert answer(w, "Bash", command=f"cd {root} && rm .env") == "ask"


def test_a_check_that_fails_asks(w, monkeypatch):
    w.prompt("work")
    monkeypatch.setattr(policy, "findings", lambda *_: 1 / 0)
    assert answer(w, "Bash", command="make") == "ask" and answer(w, "Read", file_path="a") == ""
    assert answer(w, "Bash", "codex", command="make") == "deny"


def test_an_agent_keeps_its_own_notes_but_not_its_transcripts_or_anothers(w):
    w.write({"../../home/.claude/projects/shop/chat.jsonl": "x"})
    w.prompt("plan")
    assert answer(w, "Write", file_path=str(w.home / ".claude/plans/a.md")) == ""
    assert answer(w, "Bash", command="echo x >> ~/.claude/projects/shop/memory/MEMORY.md") == ""
    assert w.json("policy", "check", "echo x > ~/.claude/plans/a.md")["answer"] == "allow"
    for command in (
        "rm -r ~/.claude/projects/shop",
        "rm ~/.claude/projects/*/*.jsonl",
        "touch ~/.codex/plans/a",
    ):
        assert answer(w, "Bash", command=command) == "ask"


def test_an_ignore_rule_counts_at_once_and_git_clean_takes_the_whole_folder(w):
    w.prompt("work")
    w.write({".gitignore": ".env\ndata/\n", "data/run/a.pyc": "x", "data/app.db": "precious"})
    assert answer(w, "Bash", command="git clean -fX -- data/run/a.pyc") == "ask"
    w.write({"data": None})
    w.run()
    assert w.read("data/app.db") == "precious"


@pytest.mark.parametrize(
    ("start", "end", "expected"), [(-5, 5, "deny"), (5, -5, ""), (-10, -20, "deny"), (5, 9, "")]
)
def test_a_rule_holds_in_its_hours_also_past_midnight(w, start, end, expected):
    ends = (time.strftime("%H:%M", time.localtime(time.time() + 60 * minutes)) for minutes in (start, end))
    w.settings(f'[[rule]]\nname = "night"\naction = "deny"\nwhen = {{ hours = "{"-".join(ends)}" }}\n')
    assert answer(w, "Bash", command="make") == expected


@pytest.mark.parametrize("hours", ['"9"', '"9-25"', '"9:70-10"', '"9-9"', "9"])
def test_hours_that_cannot_be_read_are_named(w, hours):
    w.settings(f'[[rule]]\nname = "night"\naction = "deny"\nwhen = {{ hours = {hours} }}\n')
    assert "when.hours" in w.says("policy", "validate", code=1)


def notifying(w, code, more=""):
    command = json.dumps([sys.executable, "-c", code, str(w.base / "told")])
    rule = '[[rule]]\nname = "no"\naction = "deny"\nmatch = "deploy*"\n'
    w.settings(f"[guard]\nnotify = {command}\n{rule}{more}")


WRITE_DOWN = "import sys; open(sys.argv[1], 'a').write(sys.stdin.read())"


def test_notify_gets_a_denial_masked_and_no_question(w):
    notifying(w, WRITE_DOWN)
    assert answer(w, "Bash", command="git push") == "ask" and not (w.base / "told").exists()
    assert answer(w, "Bash", command="deploy API_TOKEN=hunter2hunter2") == "deny"
    told = (w.base / "told").read_text()
    assert (json.loads(told)["event"], json.loads(told)["rule"]) == ("denied", "no") and "hunter2" not in told


@pytest.mark.parametrize(
    ("code", "said"), [("import time; time.sleep(60)", "still running"), ("exit(3)", "with 3")]
)
def test_a_notify_command_that_hangs_or_fails_lifts_no_denial(w, monkeypatch, code, said):
    monkeypatch.setattr(notify, "PATIENCE", 1 if "sleep" in code else 60)
    notifying(w, code)
    assert answer(w, "Bash", command="deploy") == "deny" and said in w.reply["systemMessage"]


def test_notify_gets_a_failed_compensation_and_a_project_cannot_set_it(w):
    notifying(
        w, WRITE_DOWN, '[[rule]]\nname = "offset"\nmatch = "launch*"\ncompensate = ["no-such-program"]\n'
    )
    w.flags = ["--steps", "--guard"]
    w.turn("work", lambda: w.step("launch", {"a.txt": "a"}))
    w.run("--compensate", code=4)
    assert json.loads((w.base / "told").read_text())["event"] == "compensation failed"
    w.write({".takeback.toml": '[guard]\nnotify = ["x"]\n'})
    assert "cannot set `notify`" in w.says("policy", "validate", code=1)
