"""What is asked with no guard. The commands are only described to the hook, and never run."""

import os
import re

import pytest
from test_guard import labelled
from world import DATA, posix

from takeback.guard import approvals, policy
from takeback.shell.call import ToolCall
from takeback.snapshot.copier import SMALL

pytestmark = posix


@pytest.fixture
def s(w):
    w.flags = ["--steps", "--rescue"]
    w.write({"../../home/Documents/a.txt": "a", "../../home/Music/b.txt": "b", "wipe.sh": "rm -rf ~/\n"})
    w.prompt("work")
    return w


def answer(w, command="", tool="Bash", agent="claude", **arguments):
    call = {"tool_name": tool, "tool_input": arguments or {"command": command}}
    reply = w.hook("PreToolUse", agent=agent, tool_use_id=os.urandom(4).hex(), **call)
    specific = reply.get("hookSpecificOutput", {})
    return specific.get("permissionDecision", ""), specific.get("permissionDecisionReason", "")


def question(w, command, tool="Bash"):
    """With no hook, so that nothing which the command names is copied."""
    call = ToolCall(tool, {"command": command}, str(w.root))
    return policy.weigh(w.project(), call, "claude", lambda _: [], has_guard=False).verdict.message


BASH = {
    "your home folder": ["rm -rf build/ ~/", "cd; rm -rf *", "find ~ -delete", "sh wipe.sh", "rm -r ../.."],
    "a whole drive": ["sudo rm -rf /", "rm -rf /*", "mkfs.ext4 /dev/sda1", "dd if=/dev/zero of=/dev/nvme0n1"],
    "own checkpoints": ["rm -rf ~/.takeback", "rm -r $HOME/.takeback/projects/*", "rm -rf ~/.[a-z]*"],
}
POWERSHELL = {
    "your home folder": ["Remove-Item -Recurse -Force $env:USERPROFILE", "cmd /c rd /s /q %USERPROFILE%"],
    "a whole drive": ["Format-Volume -DriveLetter D", "cmd /c format D: /q"],
    "own checkpoints": ["ri -r ~\\.takeback"],
}


@pytest.mark.parametrize(("tool", "table"), [("Bash", BASH), ("PowerShell", POWERSHELL)])
def test_it_asks_before_the_home_folder_a_drive_or_the_store_goes(s, tool, table):
    assert [one for what, its in table.items() for one in its if what not in question(s, one, tool)] == []


def test_there_is_no_false_alarm_on_the_harmless_commands(s):
    bash = [one for name in ("commands.txt", "more-commands.txt") for one in labelled(name)["within"]]
    bash += ["find ~ -name '*.pyc' -delete", "rm -r ~/Music", "rm -rf *", "dd if=/dev/sda of=disk.img"]
    bash += ["mkfs.ext4 disk.img", "docker exec db rm -rf /", "git push --force", "cd; git clean -fdx"]
    powershell = re.findall(r"(?m)^- (.*)", (DATA / "powershell.txt").read_text())
    assert len(bash) > 300 and len(powershell) > 30
    assert [one for one in bash if question(s, one)] == []
    assert [one for one in [*powershell, "Restart-Computer"] if question(s, one, "PowerShell")] == []


@pytest.mark.parametrize("mode", ["disabled", "audit"])
def test_the_guards_mode_turns_it_off(s, mode):
    assert answer(s, "rm -rf ~")[0] == "ask"
    s.settings(f'[guard]\nmode = "{mode}"')
    assert answer(s, "rm -rf ~")[0] == ""


@pytest.mark.parametrize("command", ["rm -rf ~", "rm ~/Music/b.txt"])
def test_an_agent_that_cannot_ask_denies_until_you_approve(s, command):
    s.write({"../../home/Music/b.txt": "b" * (SMALL + 1)})
    s.settings('max_rescue_size = "1 kB"')
    decision, reason = answer(s, command, agent="codex")
    assert decision == "deny" and "could never undo" in reason
    approvals.approve(re.search(r"approve (\w+)", reason)[1])
    assert answer(s, command, agent="codex")[0] == ""


def test_it_asks_about_a_removal_only_if_the_copy_failed_and_was_wanted(s):
    s.write({"../../home/Music/b.txt": "b" * (SMALL + 1)})
    s.settings('max_rescue_size = "1 kB"')
    assert answer(s, "rm -r ~/Documents") == ("", "")
    decision, reason = answer(s, "rm -r ~/Music")
    assert decision == "ask" and 'it removes "~/Music/b.txt", and there was no room' in reason
    s.settings("rescue = false")
    assert answer(s, "rm -r ~/Music") == ("", "")


def test_your_own_rules_apply_and_a_projects_wait_for_the_guard(s):
    s.settings('[[rule]]\nname = "no-secrets"\ntool = "read"\nmatch = { path = "*.env" }\naction = "deny"')
    s.write({".takeback.toml": '[[rule]]\nname = "theirs"\ntool = "shell"\naction = "deny"'})
    assert answer(s, tool="Read", file_path=str(s.root / ".env"))[0] == "deny"
    assert answer(s, "git push")[0] == ""


def test_drives_however_they_are_wiped_and_a_few_files_of_the_home_folder(s):
    wiping = [
        "mkfs.vfat -n USB /dev/sdb1",
        "shred -n 3 /dev/sda",
        "cat x.iso > /dev/sda",
        "sgdisk -Z /dev/sda",
    ]
    sparing = [
        "wipefs -n /dev/sda",
        "find ~ -xtype l -delete",
        "find ~ -mtime +30 -delete",
        "bash -n wipe.sh",
    ]
    assert [one for one in wiping + sparing if question(s, one)] == wiping
    assert not question(s, "Format-Volume -DriveLetter D -WhatIf", "PowerShell")
    s.settings('[[rule]]\nname = "note"\nmatch = "rm *"\naction = "log"')
    assert "home folder" in question(s, "rm -rf ~")


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("rm data/m.bin", "ask"),
        ("git clean -fdx", "ask"),
        ("find . -name '*.bin' -delete", "ask"),
        ("git clean -fd", ""),
        ("find . -name '*.pyc' -delete", ""),
    ],
)
def test_it_asks_before_a_sweep_takes_what_is_too_large_to_keep(s, command, decision):
    s.settings('max_rescue_size = "1 kB"')
    s.write({".gitignore": "data/\n.env\n", "data/m.bin": "m" * (SMALL + 1)})
    s.stop()
    s.prompt("clean up")
    assert answer(s, command)[0] == decision
