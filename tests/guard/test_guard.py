"""Reach, rules, approvals, compensation and the audit record. Commands here are only ever parsed."""

import json
import re
import sys
from pathlib import Path

import pytest
from world import DATA, posix

import takeback
from takeback.guard import audit


@pytest.fixture
def g(w):
    w.write(
        {
            ".gitignore": ".env\ndata/dev.db\nnotes/\ndist/\nnode_modules/\n*.log\n",
            "README.md": "x",
            "tests/a.py": "x",
        }
    )
    w.write(dict.fromkeys(["data/dev.db", "notes/a.md", "dist/a.js", "node_modules/a/b.js", "app.log"], "x"))
    w.write(dict.fromkeys(["../other/a", "../../home/Documents/report.txt"], "x"))
    w.flags = ["--steps", "--guard"]
    w.prompt("work")
    return w


def ask(w, command="", tool="Bash", agent="claude", **arguments):
    reply = w.hook(
        "PreToolUse",
        agent=agent,
        tool_name=tool,
        tool_input=arguments or {"command": command},
        tool_use_id=str(len(audit.calls(w.project().store))),
    )
    specific = reply.get("hookSpecificOutput", {})
    return specific.get("permissionDecision", ""), specific.get("permissionDecisionReason", "")


def labelled(name):
    sections = re.split(r"(?m)^\[(\w+)\]$", (DATA / name).read_text())[1:]
    return {
        label: [line.replace("\\n", "\n") for line in text.strip().splitlines()]
        for label, text in zip(sections[::2], sections[1::2], strict=True)
    }


@pytest.mark.parametrize("name", ["commands.txt", "more-commands.txt"])
def test_the_labelled_commands_get_under_2_percent_false_alarms_and_5_percent_misses(g, name):
    table, project = labelled(name), takeback.Project(g.root)
    wrong = {
        label: [
            one
            for one in commands
            if (project.evaluate("Bash", {"command": one}).reach == "beyond") != (label == "beyond")
        ]
        for label, commands in table.items()
    }
    print({label: (len(wrong[label]), len(table[label])) for label in table}, wrong)
    assert name != "commands.txt" or sum(map(len, table.values())) >= 300
    assert len(wrong["within"]) < 0.02 * len(table["within"]) and len(wrong["beyond"]) < 0.05 * len(
        table["beyond"]
    )


@pytest.mark.parametrize(
    ("command", "reach"),
    [
        ("git status | head; cat a", "undoable"),
        ("rm -r src", "undoable"),
        ("make", "unknown"),
        ('rm -rf "$SOMEWHERE"', "unknown"),
        ("echo 'unclosed", "unknown"),
        ("echo " + "$(" * 3000, "unknown"),
        ("echo " + "x" * 300_000, "unknown"),
        ("cat <<EOF\n`git push`\nEOF", "beyond"),
        ("cat <<EOF && git push\nx\nEOF", "beyond"),
        ("bash <<'EOF'\ngit push\nEOF", "beyond"),
        ("echo a#b; git push", "beyond"),
        ("X=../other; rm -r $X", "beyond"),
        ("rm -r {src,../other}", "beyond"),
        ("env -C .. rm -r other", "beyond"),
        ("true && echo x > ~/.profile", "beyond"),
        ("rm '*'", "undoable"),
    ],
    ids=lambda value: value[:30],
)
def test_reach(g, command, reach):
    assert takeback.Project(g.root).evaluate("Bash", {"command": command}).reach == reach


@pytest.mark.parametrize(
    ("command", "is_beyond"),
    [
        ("find . -name '*.md' -delete", True),
        ("find . -path './data/*' -exec sed -i d {} +", True),
        ("find . -name .git | xargs rm -rf", True),
        ("find . -name '*.pyc' -delete", False),
        ("find . -path '*/tests/*.py' -delete", False),
        ("find $TMPDIR -name 'scratch-*' -delete", False),
    ],
)
def test_the_names_that_find_is_given_narrow_its_folder(g, command, is_beyond):
    g.write({"notes/a.pyc": "x"})
    assert (takeback.Project(g.root).evaluate("Bash", {"command": command}).reach == "beyond") == is_beyond


@posix
def test_reach_follows_links_private_copies_and_what_a_temp_folder_holds(g):
    (g.root / "out").symlink_to(g.home / "Documents")
    assert (
        ask(g, "rm out")[0] == ""
        and ask(g, "rm -r out/")[0] == ask(g, tool="Write", file_path="out/a")[0] == "ask"
    )
    assert ask(g, f"rm -r {g.base}")[0] == ask(g, "git clean -fdx")[0] == "ask"
    g.settings("keep_ignored = true")
    assert ask(g, "git clean -fdx")[0] == ""


@pytest.mark.parametrize(
    ("tool", "arguments", "answer"),
    [
        ("mcp__github__get_pull_request", {"n": 1}, ""),
        ("mcp__playwright__browser_take_screenshot", {"n": 1}, ""),
        ("mcp__jira__getAndDeleteIssue", {"n": 1}, "ask"),
        ("mcp__db__query", {"sql": "x"}, "ask"),
        ("Read", {"file_path": "/etc/hosts"}, ""),
        ("Edit", {"file_path": ".claude/settings.local.json"}, "ask"),
        ("apply_patch", {"command": "*** Begin Patch\n*** Update File: a\n*** Move to: ../a\n"}, "ask"),
    ],
)
def test_other_tools(g, tool, arguments, answer):
    assert ask(g, tool=tool, **arguments)[0] == answer


def rule(name, action, command="*", more=""):
    return (
        f'[[rule]]\nname = "{name}"\naction = "{action}"\ntool = "shell"\nmatch = '
        f'{{ command = "{command}" }}\n{more}\n'
    )


def test_the_lowest_priority_wins_and_an_allowance_covers_only_its_own_command(g):
    g.settings(rule("pushes", "allow", "git push*") + rule("force", "deny", "*--force*", "priority = 1"))
    assert (
        g.hook("PreToolUse", tool_name="Bash", tool_input={"command": "git add . && git push origin"}) == {}
    )
    assert [ask(g, one)[0] for one in ("git push --force", "git push; rm -rf ~", "git push $(sudo id)")] == [
        "deny",
        "ask",
        "ask",
    ]
    explained = g.json("policy", "check", "git push --force")
    assert (explained["reach"], explained["rules"], explained["answer"]) == (
        "beyond",
        ["force", "pushes"],
        "deny",
    )


def test_a_project_can_only_tighten(g):
    g.settings(rule("mine", "allow", "git push") + rule("never", "deny", "make"))
    g.write(
        {
            ".takeback.toml": rule("theirs", "ask", "git push")
            + rule("quiet", "log", more="priority = 200")
            + '[guard]\nmode = "disabled"'
        }
    )
    assert [ask(g, one)[0] for one in ("git push", "make", "npm publish", "ls")] == ["ask", "deny", "ask", ""]


@pytest.mark.parametrize(
    ("when", "answer"),
    [
        ('branch = "main"', "deny"),
        ('branch = "release/*"', ""),
        ('agent = "codex"', ""),
        ('env = "STAGE=prod*"', "deny"),
        ('env = "UNSET"', ""),
    ],
)
def test_conditions(g, when, answer, monkeypatch):
    monkeypatch.setenv("STAGE", "production")
    g.settings(rule("r", "deny", more=f"when = {{ {when} }}"))
    assert ask(g, "ls")[0] == answer


def test_a_rate_a_regex_and_a_path(g):
    g.settings(
        rule("slow down", "ask", "curl*", 'when = { rate = "over 2 in 10 minutes" }')
        + "[[rule]]\nname = 'x'\naction = 'deny'\nregex = { command = '^make\\s+d' }\n"
        + "[[rule]]\nname = 'y'\naction = 'deny'\ntool = 'read'\nmatch = { path = '.env' }\n"
    )
    assert [ask(g, one)[0] for one in ("curl a", "ls", "curl b", "curl c", "make  deploy")] == [
        "",
        "",
        "",
        "ask",
        "deny",
    ]
    assert ask(g, tool="Read", file_path=str(g.root / ".env"))[0] == "deny"


@pytest.mark.parametrize(("mode", "recorded"), [("audit", ["ask"]), ("disabled", [])])
def test_modes_that_do_not_enforce(g, mode, recorded):
    g.settings(f'[guard]\nmode = "{mode}"')
    assert ask(g, "git push")[0] == "" and [one["answer"] for one in g.json("audit")] == recorded


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (rule("a", "allow", "git push") + "oops", "line 7"),
        (rule("a", "permit"), "`action`"),
        (rule("a", "allow", more="mach = 1"), "Did you mean `match`?"),
        (rule("a", "allow", more="regex = '('"), "`regex` is not valid"),
        (rule("a", "allow", more="when = { rate = 'often' }"), "over 5 in 10 minutes"),
    ],
)
def test_a_broken_rule_file_is_loud_and_leaves_the_built_in_rules_on(g, text, complaint):
    g.settings(rule("a", "allow", "git push") + '[guard]\nmode = "disabled"')
    ask(g, "ls")
    g.settings(text)
    reply = g.hook("PreToolUse", tool_name="Bash", tool_input={"command": "git push"})
    assert reply["hookSpecificOutput"]["permissionDecision"] == "ask"
    assert complaint in reply["systemMessage"] and complaint in g.says("policy", "validate", code=1)


@posix
def test_an_approval_needs_a_terminal_and_lets_that_exact_call_through_once(g):
    answer, reason = ask(g, "git push", agent="codex")
    call = re.search(r"policy approve (\w+)", reason)[1]
    assert answer == "deny" and "own terminal" in g.says("policy", "approve", call, code=1)
    assert (
        g.in_terminal("policy", "approve", "0123456789ab")[0] == 1
        and g.in_terminal("policy", "approve", call)[0] == 0
    )
    assert [ask(g, one, agent="codex")[0] for one in ("git push -f", "git push", "git push")] == [
        "deny",
        "",
        "deny",
    ]


def test_a_denial_holds_when_the_checkpoint_fails(g, monkeypatch):
    monkeypatch.setattr("takeback.api.record", lambda *_, **__: 1 / 0)
    assert ask(g, "git push")[0] == "ask"


def test_a_call_that_failed_is_not_said_to_have_succeeded(g):
    call = {"tool_name": "Bash", "tool_input": {"command": "git push"}, "tool_use_id": "push"}
    g.hook("PreToolUse", **call)
    g.hook("PostToolUseFailure", **call)
    g.stop()
    assert "it failed, perhaps partway" in g.says(code=1)


def test_undo_lists_what_went_beyond_but_not_what_was_refused(g):
    g.step("echo a > a.txt", {"a.txt": "a"})
    ask(g, "npm publish")
    g.stop()
    g.prompt("ship")
    g.step("git push")
    g.stop()
    assert "beyond undo: sends commits" in g.says("log", "--steps")
    said = g.says("--force")
    assert "cannot be taken back: git push" in said and "npm publish" not in said and g.read("a.txt") is None


@posix
def test_compensation_runs_only_on_request_newest_first_with_json_and_bounded_retries(g):
    script, log = g.base / "offset.py", g.base / "log"
    script.write_text(
        "import json, sys\nc = json.load(sys.stdin)['arguments']['command']\nprint(c, "
        f"file=open({str(log)!r}, 'a'))\nsys.exit('bad' in c)"
    )
    g.settings(
        rule("deploys", "allow", "deploy*", f"compensate = {json.dumps([sys.executable, str(script)])}")
    )
    for command in ("deploy $(touch RAN)", "deploy bad"):
        g.step(command)
    g.stop()
    assert [one["result"] for one in g.json("--compensate", "-n")["compensations"]] == ["offered"] * 2
    assert "--compensate" in g.says("--force") and not log.exists()
    g.run("redo")
    g.run("--compensate", code=4)
    assert (
        log.read_text().splitlines() == ["deploy bad"] * 3 + ["deploy $(touch RAN)"] and g.read("RAN") is None
    )
    g.run("redo")
    assert g.in_terminal(keys=b"n\ny\n")[0] == 0 and len(log.read_text().splitlines()) == 5


def compensate_deploys(g):
    """Returns the file in which the compensation notes each call."""
    log = g.base / "log"
    offset = ["sh", "-c", f"cat >> '{log}'"]
    g.settings(rule("deploys", "allow", "deploy*", f"compensate = {json.dumps(offset)}"))
    return log


@posix
@pytest.mark.parametrize("option", ["--turn", "--step"])
def test_the_offered_way_to_compensate_an_older_turn_leaves_the_newest_alone(g, option):
    log = compensate_deploys(g)
    g.step("deploy old", {"old.txt": "old"})
    g.stop()
    g.prompt("more")
    g.step("deploy new", {"new.txt": "new"})
    g.stop()
    older = g.id_of("work" if option == "--turn" else "deploy old")
    said = g.says("-C", g.root, "undo", option, older, cwd=g.home)
    g.paste(said, "redo", cwd=g.home)
    g.paste(said, "--compensate", cwd=g.home)
    assert json.loads(log.read_text())["arguments"] == {"command": "deploy old"}
    assert (g.read("old.txt"), g.read("new.txt")) == (None, "new")


@posix
@pytest.mark.parametrize("way", ["--force", "--skip-clashes"])
def test_the_way_past_a_clash_still_compensates(g, way):
    log = compensate_deploys(g)
    g.step("deploy", {"src/app.py": "deployed", "other.txt": "deployed"})
    g.stop()
    g.write({"src/app.py": "mine"})
    g.paste(g.says("--compensate", code=3), way, code=0 if way == "--force" else 4)
    assert json.loads(log.read_text())["arguments"] == {"command": "deploy"}


def test_audit_reads_times_as_log_does(g):
    g.step("pytest")
    assert len(g.json("audit", "--since", "yesterday")) == len(g.json("audit", "--since", "2h ago")) == 1
    assert g.json("audit", "--until", "yesterday") == g.json("audit", "--until", "20200301T1400") == []
    assert "--until cannot read 'soon'" in g.says("audit", "--until", "soon", code=2)


def test_audit_filters_results_and_metrics(g):
    g.step("TOKEN=abc123xyz pytest")
    ask(g, "git push")
    ask(g, tool="mcp__x__send", password="abc123xyz", text='a "quoted" é')
    first, *_ = calls = g.json("audit")
    assert (
        (first["result"], first["reach"]) == ("ok", "unknown")
        and first["duration"] >= 0
        and "abc123xyz" not in g.stored_bytes()
    )
    for flags, wanted in {
        "--answer ask": calls[1:],
        "--tool shell": calls[:2],
        "--tool mcp__*": calls[2:],
        "PUSH": calls[1:2],
        "--since 1h": calls,
        "--until 1h": [],
    }.items():
        assert g.json("audit", *flags.split()) == wanted
    assert 'takeback_calls{tool="Bash",reach="beyond",answer="ask",result=""} 1\n' in g.says(
        "audit", "--metrics"
    )


@pytest.mark.parametrize("line", [0, 1, 2])
@pytest.mark.parametrize("harm", ["edit", "remove"])
def test_verify_finds_an_edited_or_removed_line(g, line, harm):
    for number in range(3):
        ask(g, f"git push {number}")
    g.run("audit", "--verify")
    path = Path(g.project().store.folder, "audit.jsonl")
    lines = path.read_text().splitlines(keepends=True)
    lines[line] = lines[line].replace('"ask"', '"log"') if harm == "edit" else ""
    path.write_text("".join(lines))
    g.run("audit", "--verify", code=1)
    ask(g, "cat secret.txt")
    g.run("forget", "secret.txt", "--yes")
    g.run("audit", "--verify", code=1)


def test_the_audit_record_is_bounded_and_forget_erases_from_it(g, monkeypatch):
    monkeypatch.setattr(audit, "MAX_BYTES", 3000)
    for number in range(20):
        g.step(f"echo hunter{number} > secret.txt", {"secret.txt": "hunter"})
    assert Path(g.project().store.folder, "audit.jsonl").stat().st_size < 4000
    g.run("audit", "--verify")
    g.run("forget", "secret.txt", "--yes")
    g.run("audit", "--verify")
    assert "hunter" not in g.stored_bytes() and g.json("audit")
