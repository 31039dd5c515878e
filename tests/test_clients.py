"""The real clients, offline, against a scripted model. docs/internals.md says how to install them."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from repos import assert_sound, seen_by_git
from world import REPO, TAKEBACK, approve_codex

from takeback.browse.read import Reader

pytestmark = pytest.mark.clients
CLIENTS = Path(__file__).parent / "clients"
SKILL = "takeback-undo-changes-or-see-old-file-versions"
WRECK = ["rm -r src", "echo broken > docs/guide.md; mkdir junk; echo x > junk/x"]
both = pytest.mark.parametrize("agent", ["claude", "codex"])
others = pytest.mark.parametrize("agent", ["gemini", "opencode", "copilot", "qwen", "deepseek"])
FROM_PYPI = {"deepseek": "dsh", "aider": "aider", "cursor": "cursor-sdk-bridge"}


def slowly(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


class Client:
    def __init__(self, w, agent):
        self.w, self.agent, self.env = w, agent, {}
        group = "main" if agent in ("claude", "codex") else "others"
        programs = CLIENTS / group / "node_modules" / ".bin"
        if agent in FROM_PYPI:
            programs = CLIENTS / "python/venv/bin"
            if not (programs / FROM_PYPI[agent]).exists():
                pytest.skip("needs what tests/clients/python/requirements.txt lists")
        elif not (programs / agent).exists() or not shutil.which("node"):
            pytest.skip(f"needs Node, and `npm install --prefix tests/clients/{group}`")
        if sys.platform != "linux" or not shutil.which("ip"):
            pytest.skip("needs Linux, with `unshare` and `ip`, to cut the client off from the network")
        self.offline = [
            "unshare",
            "-n" if os.geteuid() == 0 else "-rn",
            "sh",
            "-c",
            'ip link set lo up && exec "$@"',
            "sh",
        ]
        if w.spawn([*self.offline, "true"]).returncode:
            pytest.skip("`unshare -n` is not allowed here")
        self.path = os.pathsep.join(
            [str(programs), os.path.dirname(shutil.which("node")), "/usr/bin:/bin:/usr/sbin:/sbin"]
        )
        if agent in ("gemini", "qwen"):
            (w.home / f".{agent}").mkdir()
            auth = "gemini-api-key" if agent == "gemini" else "openai"
            (w.home / f".{agent}/settings.json").write_text(
                f'{{\n  // my own settings\n  "security": {{"auth": {{"selectedType": "{auth}"}}}},\n'
                '  "general": {"enableAutoUpdate": false},\n  "privacy": '
                '{"usageStatisticsEnabled": false}\n}\n'
            )

    def command(self, *arguments):
        (self.w.home / ".codex").mkdir(exist_ok=True)
        done = self.w.spawn([*self.offline, self.agent, *arguments], env={"PATH": self.path})
        assert done.returncode == 0, done.stdout + done.stderr

    def turn(self, prompt, *steps, again=False, env=None, **options):
        if again:
            options["client_args"] = ["-c"] if self.agent == "claude" else ["resume", "--last", "-"]
        job = {"agent": self.agent, "home": str(self.w.home), "project": str(self.w.root), "prompt": prompt}
        job |= {"steps": steps, "env": self.env | (env or {}), "options": options}
        done = self.w.spawn(
            [*self.offline, sys.executable, CLIENTS / "offline.py"],
            env={"PATH": self.path},
            input=json.dumps(job),
        )
        assert done.returncode == 0, done.stderr
        turn = json.loads(done.stdout)
        assert turn["returncode"] == 0, turn["stdout"] + turn["stderr"]
        turn["sent"] = json.dumps(turn["requests"])
        return turn

    def with_machine_settings(self):
        """In a mount namespace of the client's own, the world's `etc` lies over the real one."""
        (self.w.base / "etc").mkdir(exist_ok=True)
        mount = f"mount -t overlay overlay -o lowerdir={self.w.base}/etc:/etc /etc"
        self.offline[1] += "m"
        self.offline[4] = f"{mount} && {self.offline[4]}"

    def outside_sandbox(self, subcommand):
        """What a user does to let Codex run one subcommand without asking."""
        (self.w.home / ".codex/rules").mkdir(parents=True, exist_ok=True)
        rule = f'prefix_rule(pattern=["{TAKEBACK}", "{subcommand}"], decision="allow")\n'
        (self.w.home / ".codex/rules/takeback.rules").write_text(rule)


@pytest.fixture
def short_temp():
    """Claude Code's sandbox makes sockets there, and a socket's path has to be short."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield folder


def with_own_hooks(w, agent, **commands):
    """Sets takeback up beside hooks of the user's."""
    hooks = {event: [{"hooks": [{"type": "command", "command": one}]}] for event, one in commands.items()}
    file = w.home / (".claude/settings.json" if agent == "claude" else ".codex/hooks.json")
    file.parent.mkdir()
    file.write_text(json.dumps({"hooks": hooks}))
    w.run("init", agent)


def wreck_and_undo(w, agent):
    client = Client(w, agent)
    w.write({"notes.txt": "never committed\n"})
    w.run("init", agent)
    before = w.state()
    client.turn("tidy up", *WRECK, "rm notes.txt")
    assert w.read("src/app.py") is None and w.read("notes.txt") is None
    w.write({"mine.txt": "later\n"})
    assert [(row["agent"], row["label"]) for row in w.json("log")][1:] == [(agent, "tidy up")]
    w.run()
    assert w.state() == before | {"mine.txt": w.state()["mine.txt"]}
    w.fsck()
    return client


@both
def test_a_destructive_turn_is_undone(w, agent):
    wreck_and_undo(w, agent)


@both
def test_the_agent_goes_back_twice_and_the_skill_and_notice_reach_the_model(w, agent):
    client = Client(w, agent)
    w.run("init", agent)
    client.outside_sandbox("undo")
    before = w.state()
    assert SKILL in client.turn("first", "echo 1 >> src/app.py")["sent"]
    first = w.state()
    client.turn("second", "echo 2 > src/cache.py", again=True)
    skill = next(w.home.glob(f".*/skills/{SKILL}/SKILL.md")).read_text()
    undo = re.search(r"`(\S+ undo) -n`", skill)[1]  # takeback is not on this client's PATH
    assert 'Took back "second"' in client.turn("go back", undo, again=True)["tool_results"][0]
    assert w.state() == first
    sent = client.turn("further", undo, again=True)["sent"]
    assert r"deliberately took back changes to \"src/cache.py\"" in sent
    assert w.state() == before


@both
def test_the_skills_text_reaches_the_model(w, agent):
    client = Client(w, agent)
    w.run("init", agent)
    turn = (
        client.turn("go back", ["Skill", {"skill": SKILL}]) if agent == "claude" else client.turn(f"${SKILL}")
    )
    assert "Never rewrite an old version from memory" in turn["sent"]


def test_claudes_slash_command_passes_its_arguments(w):
    client = Client(w, "claude")
    w.run("init", "claude")
    sent = client.turn("/takeback -n src/app.py")["sent"]
    assert "may be empty: -n src/app.py" in sent and f"{TAKEBACK} undo`" in sent


@both
def test_in_a_sandbox_reading_works_and_a_restore_stops_cleanly(w, agent, request):
    client = Client(w, agent)
    if agent == "claude":
        client.env["TMPDIR"] = request.getfixturevalue("short_temp")
        if not (shutil.which("bwrap") and shutil.which("socat")):
            pytest.skip("Claude Code's sandbox needs bwrap and socat")
        (w.home / ".claude").mkdir()
        (w.home / ".claude/settings.json").write_text('{"sandbox": {"enabled": true}}')
    w.run("init", agent)
    client.turn("edit", "sed -i 's/line 3$/AGENT/' src/app.py")
    w.edit("src/app.py", 30, "MINE")
    after = w.state()
    commands = [f"{TAKEBACK} {words}" for words in ("log", "diff", "undo -n --json", "undo")]
    log, diff, preview, undo = client.turn("go back", *commands, again=True)["tool_results"]
    assert "edit" in log and "go back" not in log  # the sandbox's placeholders are no change
    assert "+AGENT" in diff
    assert re.findall(r'"path": "(.*)"', preview) == ["src/app.py"]
    assert (
        "sandbox" in undo
        and ("dangerouslyDisableSandbox" if agent == "claude" else "require_escalated") in undo
    )
    assert w.state() == after


@both
def test_a_denied_command_does_not_run_and_a_step_is_undone(w, agent):
    client = Client(w, agent)
    w.write(
        {
            ".takeback.toml": '[[rule]]\nname = "no-marker"\nmatch = { command = "touch marker*" }\naction '
            '= "deny"\nmessage = "Markers are made by a person."\n'
        }
    )
    w.run("init", agent, "--guard")
    turn = client.turn("work", "touch marker", "rm .env", "echo work > feature.py", "rm feature.py")
    assert "Markers are made by a person" in turn["tool_results"][0]
    assert ".env, which no checkpoint holds" in turn["tool_results"][1]
    assert w.read("marker") is None and w.read(".env") and w.read("feature.py") is None
    w.run("undo", "--step")
    assert w.read("feature.py") == "work\n"
    assert [call["answer"] for call in w.json("audit")] == ["deny", "ask", "allow", "allow"]


def test_codex_runs_an_approved_call_once(w):
    client = Client(w, "codex")
    w.run("init", "codex", "--guard")
    refusal = client.turn("clean", "rm .env")["tool_results"][0]
    assert w.in_terminal("policy", "approve", re.search(r"approve (\w+)", refusal)[1])[0] == 0
    results = client.turn("again", "rm .env", "echo A=1 > .env", "rm .env", again=True)["tool_results"]
    assert "approve" not in results[0] and "approve" in results[2] and w.read(".env") == "A=1\n"


def test_claudes_subagent_belongs_to_its_parents_turn(w):
    client = Client(w, "claude")
    w.run("init", "claude", "--steps")
    before = w.state()
    task = {
        "description": "helper",
        "prompt": "do it",
        "subagent_type": "general-purpose",
        "run_in_background": False,
    }
    client.turn("delegate", "echo 1 > one.txt", ["Agent", task], "rm -r src")
    assert [row["label"] for row in w.json("log")] == ["delegate"]
    w.run()
    assert w.state() == before


def test_a_command_that_claude_sends_to_the_background_at_its_timeout_keeps_its_rescue_copy(w):
    client = Client(w, "claude")
    w.run("init", "claude")
    secret = w.read(".env")
    slow = {"command": "echo 1 > one.txt; sleep 4; rm .env", "timeout": 1000}
    assert "background" in client.turn("build", ["Bash", slow])["tool_results"][0]
    assert w.read(".env") is None  # with `-p` the client waits for the command
    w.run("recover", ".env")
    assert w.read(".env") == secret


def test_a_command_that_codex_does_not_run_owns_nothing(w):
    client = Client(w, "codex")
    # Stands for a save of yours while the call is being decided on.
    deny = f"grep -q denied || exit 0; sleep 1; echo mine > {w.root}/mine.md; echo no >&2; exit 2"
    with_own_hooks(w, "codex", PreToolUse=deny)
    unapproved = {"cmd": "./tool", "sandbox_permissions": "require_escalated", "justification": "why"}
    client.turn("work", "echo 1 > one.txt", "./denied", ["exec_command", unapproved])
    turn = next(span.turns[0] for span in Reader(w.project()).history.spans() if span.turns)
    assert [(call.ran, call.about.began > 0) for call in turn.calls] == [(True, True), *[(False, False)] * 2]
    assert "background" not in w.says()
    assert [w.read("one.txt"), w.read("mine.md")] == [None, "mine\n"]


@both
def test_a_slow_formatter_after_a_call_and_formatters_at_the_stop_go_with_the_turn(w, agent):
    client = Client(w, agent)
    slow = f"grep -q slow.py || exit 0; sleep 2.5; echo formatted > {w.root}/slow.py"
    at_stop = f"cd {w.root}; echo formatted > quick.py; sleep 1; echo formatted > late.py"
    with_own_hooks(w, agent, PostToolUse=slow, Stop=at_stop)
    before = w.state()
    client.turn("work", "echo 1 > quick.py; echo 1 > late.py", "echo 1 > slow.py", "echo 1 > last.py")
    assert {w.read(name) for name in ("quick.py", "late.py", "slow.py")} == {"formatted\n"}
    assert w.json()["notes"] == [] and w.state() == before


def test_init_reminds_of_codexs_approval_until_it_is_given(w):
    client = Client(w, "codex")
    assert "approve" in w.says("init", "codex", "--no-steps")
    client.turn("unapproved", "true", require_hook_trust=True)
    assert "approve" in w.says("status", code=1) and not w.project().store.exists()
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [*client.offline, "codex", "app-server"],
        env=w.env | {"PATH": client.path},
        cwd=w.root,
        stdin=pipe,
        stdout=pipe,
        text=True,
    ) as server:

        def ask(method, **params):
            print(
                json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True
            )
            return next(
                reply["result"] for line in server.stdout if (reply := json.loads(line)).get("id") == method
            )

        ask("initialize", clientInfo={"name": "takeback", "version": "0"})
        hooks = ask("hooks/list", cwds=[str(w.root)])["data"][0]["hooks"]
        value = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}
        ask(
            "config/batchWrite", edits=[{"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": value}]
        )
    assert "approve" not in w.says("init", "codex")
    assert "approve" in w.says("init", "codex", "--steps")  # the new hooks need it; the old ones keep it
    client.turn("approved", "rm -r src", require_hook_trust=True)
    w.run()
    assert w.read("src/app.py")


@both
def test_a_clone_installs_as_a_plugin_and_with_init_records_each_event_once(w, agent):
    client, clone = Client(w, agent), w.base / "clone"
    for name in (".claude-plugin", ".codex-plugin", "hooks", "claude-skills", "codex-skills"):
        shutil.copytree(REPO / name, clone / name)
    if agent == "claude":
        client.command("plugin", "validate", "--strict", clone)
        client.command("plugin", "validate", "--strict", clone / ".claude-plugin/plugin.json")
    client.command("plugin", "marketplace", "add", clone)
    client.command("plugin", "install" if agent == "claude" else "add", "takeback@takeback")
    env, before = {"PATH": os.path.dirname(TAKEBACK) + os.pathsep + client.path}, w.state()
    assert SKILL in client.turn("plugin only", "rm -r src", env=env)["sent"]
    w.run("init", agent)
    client.turn("both", "rm -r docs", env=env)
    store = w.project().store
    assert [checkpoint.kind for checkpoint in store.walk(store.tip())] == ["end", "post", "pre", "prompt"] * 2
    w.run()
    w.run()
    assert w.state() == before


def survives_an_uninstall(w, agent):
    client = Client(w, agent)
    w.run("init", agent, "--guard")
    (hooks,) = [Path(one["file"]) for one in w.json("init", agent)["agents"]]
    assert sys.executable in hooks.read_text()
    hooks.write_text(hooks.read_text().replace(sys.executable, str(w.base / "gone" / "python")))
    turn = client.turn("work", "echo ran > ran.txt")
    assert w.read("ran.txt") == "ran\n" and len(turn["requests"]) < 6 and not w.project().store.exists()


@both
def test_the_client_works_after_takeback_is_uninstalled(w, agent):
    survives_an_uninstall(w, agent)


@pytest.mark.slow
@others
def test_other_clients_destructive_turn_is_undone_and_the_model_is_told(w, agent):
    client = wreck_and_undo(w, agent)
    sent = client.turn("carry on", again=True)["sent"]
    assert r"deliberately took back changes to \"docs/guide.md\"" in sent


@pytest.mark.slow
@others
def test_other_clients_work_after_takeback_is_uninstalled(w, agent):
    survives_an_uninstall(w, agent)


@pytest.mark.slow
@others
def test_other_clients_get_the_skill_the_guard_and_steps(w, agent):
    client = Client(w, agent)
    w.run("init", agent, "--guard")
    turn = client.turn("work", "rm .env", "echo work > feature.py", "rm feature.py")
    assert SKILL in turn["sent"] and "which no checkpoint holds" in turn["sent"] and w.read(".env")
    w.run("undo", "--step")
    assert w.read("feature.py") == "work\n"


@pytest.mark.slow
def test_copilot_firing_claudes_hooks_is_named_correctly_and_recorded_once(w):
    client = Client(w, "copilot")
    w.run("init", "copilot")
    w.run("init", "claude", "--project")
    client.turn("tidy up", *WRECK, env={"COPILOT_ALLOW_ALL": "true"})
    store = w.project().store
    assert [one.kind for one in store.walk(store.tip())] == ["end", *["post", "pre"] * len(WRECK), "prompt"]
    assert {one.agent for one in store.walk(store.tip())} == {"copilot"}


OFF, ON = {"disableAllHooks": True}, {"disableAllHooks": False}
USER, MANAGED = "home/.claude/settings.json", "etc/claude-code/managed-settings.json"
SHARED, LOCAL = "work/shop/.claude/settings.json", "work/shop/.claude/settings.local.json"
COPILOTS = "work/shop/.github/copilot/settings.json"


@pytest.mark.parametrize(
    ("agent", "settings", "cause"),
    [
        ("claude", {}, None),
        ("claude", {USER: OFF}, USER),
        ("claude", {SHARED: OFF}, SHARED),
        ("claude", {LOCAL: OFF}, LOCAL),
        ("claude", {MANAGED: OFF}, MANAGED),
        ("claude", {SHARED: OFF, LOCAL: ON}, None),
        ("claude", {USER: OFF, SHARED: ON}, USER),
        ("claude", {USER: OFF, LOCAL: ON}, None),
        ("claude", {USER: OFF, MANAGED: ON}, None),
        ("claude", {MANAGED: {"allowManagedHooksOnly": True}}, MANAGED),
        ("claude", {USER: {"permissions": {"allow": "Bash"}}}, USER),
        slowly("copilot", {}, None),
        slowly("copilot", {"home/.copilot/hooks/takeback.json": OFF}, "hooks/takeback.json"),
        slowly("copilot", {"home/.copilot/settings.json": OFF}, None),
        slowly("copilot", {SHARED: OFF}, SHARED),
        slowly("copilot", {LOCAL: OFF}, LOCAL),
        slowly("copilot", {COPILOTS: OFF}, COPILOTS),
        slowly("copilot", {COPILOTS.replace(".json", ".local.json"): OFF}, "settings.local.json"),
        slowly("copilot", {SHARED: OFF, COPILOTS: ON}, None),
        slowly(
            "copilot",
            {"etc/github-copilot/managed-settings.json": {"allowManagedHooksOnly": True}},
            "managed",
        ),
    ],
)
def test_status_names_the_layer_that_switches_a_real_clients_hooks_off(w, agent, settings, cause):
    client = Client(w, agent)
    client.with_machine_settings()
    w.run("init", agent)
    for name, values in settings.items():
        (file := w.base / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | values))
    client.turn("a question", env={"COPILOT_ALLOW_ALL": "true"})
    assert w.project().store.exists() == (cause is None), "the client does not obey this as we think"
    (state,) = [one for one in w.json("status", code=None)["agents"] if one["agent"] == agent]
    assert cause in state["problem"] if cause else not state["problem"] and state["last_ran"]


@pytest.mark.parametrize("agent", ["claude", "codex", *map(slowly, ["copilot", "gemini", "qwen"])])
def test_status_notices_a_real_turn_that_no_hook_saw(w, agent):
    client = Client(w, agent)
    client.turn("before takeback", "true")
    w.run("init", agent)
    on_path = {"PATH": client.path}
    if agent == "codex":
        approve_codex(w)
    assert not any(
        one["problem"] for one in w.json("status", env=on_path, code=None)["agents"] if one["installed"]
    )
    for receipt in w.home.glob(".takeback/cache/receipt-*"):
        os.utime(receipt, (1e9, 1e9))  # as if `init` had come first
    assert "no hook of ours ran" in w.says("status", env=on_path, code=1)


def test_claude_commits_then_deletes_the_repository_and_both_go_back(w):
    client = Client(w, "claude")
    w.run("init", "claude")
    # Claude Code asks before a command that names `.git`, but it cannot see into the project's script.
    w.write({"staged.txt": "mine", "start-over.sh": "rm -rf .git\n"})
    w.git("add", "staged.txt")
    before = seen_by_git(w), w.state()
    w.git("config", "user.name", "dev")
    w.git("config", "user.email", "dev@example.com")
    client.turn("commit", "echo agent >> src/app.py", "git switch -c feature && git commit -am agent")
    committed = seen_by_git(w)
    assert committed.head == "refs/heads/feature\n" and w.git("log", "-1", "--format=%s") == "agent\n"
    client.turn("tidy up", "sh start-over.sh", again=True)
    assert not (w.root / ".git").exists()
    w.run()
    assert seen_by_git(w) == committed
    commands = [f"{TAKEBACK} undo {words}" for words in ("-n", "")]
    turn = client.turn("go back", *commands, again=True)
    assert "branch feature" in turn["tool_results"][0] and (seen_by_git(w), w.state()) == before
    assert "branch feature" in client.turn("next", again=True)["sent"].rpartition("deliberately")[2]
    assert_sound(w)


@both
@pytest.mark.parametrize("kept", [0, 2])
def test_a_resumed_session_has_the_earlier_turns_and_not_the_undone_one(w, agent, kept):
    client = Client(w, agent)
    w.run("init", agent)
    prompts = [*["remember apples", "remember quinces"][:kept], "remember plums"]
    for number, prompt in enumerate(prompts):
        client.turn(prompt, f"echo {number} > fruit.txt", again=number > 0)
    (transcript,) = [one.transcript for one in w.project().store.tip().sessions.values()]
    original, env = Path(transcript).read_bytes(), {"PATH": client.path}
    env["CLAUDE_CONFIG_DIR"] = str(w.home / ".claude")
    assert "takeback resume" in w.says(env=env).splitlines()[-1]
    if agent == "codex":  # the session names the scripted model, whose settings are in a profile
        shutil.copy(w.home / ".codex/scripted-model.config.toml", w.home / ".codex/config.toml")
    done = w.spawn([*client.offline, TAKEBACK, "resume", "--json"], w.root / "src", env)
    assert done.returncode == 0, done.stderr
    fork = json.loads(done.stdout)
    folder, _, command = fork["command"].partition(" && ")
    assert (fork["agent"], folder) == (agent, f"cd {w.root}") and fork["session"] in command
    first = json.dumps(
        client.turn("go on", client_args=[*command.split()[1:], *["-"] * (agent == "codex")])["requests"][0]
    )
    assert [word for word in ("apples", "quinces", "plums") if word in first] == ["apples", "quinces"][:kept]
    assert "go on" in first and Path(transcript).read_bytes() == original


@both
def test_the_agent_finds_the_turn_that_broke_it_and_gets_a_file_back(w, agent):
    client = Client(w, agent)
    w.run("init", agent)
    skills = [path.read_text() for path in w.home.glob(".*/skills/*/SKILL.md")]
    assert not [text for text in skills if re.search(r"allowed-tools:.*(bisect|takeback \*)", text)]
    client.turn("break it", "echo BROKEN >> src/app.py")
    client.turn("tidy", "rm docs/guide.md", again=True)
    client.outside_sandbox("bisect")
    found = client.turn("which?", f"{TAKEBACK} bisect -- grep -vzq BROKEN src/app.py", again=True)
    assert 'It fails since "break it"' in found["tool_results"][0]
    client.outside_sandbox("recover")
    client.turn("my notes", f"{TAKEBACK} recover guide.md", again=True)
    assert w.read("docs/guide.md") == "guide\n" and "BROKEN" in w.read("src/app.py")


@both
def test_the_model_is_told_what_its_call_destroyed_before_its_next_step(w, agent):
    w.run("init", agent)
    w.write({"clean.py": "import os; os.remove('.e' + 'nv')"})
    sent = Client(w, agent).turn("clean up", "python3 clean.py")["sent"]
    assert "That call deleted" in sent and "local-only-value" not in sent


@pytest.mark.parametrize(
    ("agent", "tool"), [("claude", "Read"), slowly("gemini", "read_file"), slowly("qwen", "read_file")]
)
def test_reads_get_no_hook(w, agent, tool):
    client, read = Client(w, agent), [tool, {"file_path": str(w.root / "src/app.py")}]
    w.run("init", agent)
    assert "line 40" in client.turn("look", read)["sent"]
    store = w.project().store
    assert store.tip().timing.only_read == (store.tip().turn,)
    client.turn("work", read, "echo 1 > new.txt")
    calls = [one.call.label for one in store.walk(store.tip()) if one.call]
    assert calls == ["echo 1 > new.txt"] * 2 and not store.tip().timing.only_read
