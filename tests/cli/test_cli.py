"""What the commands print, and `run`, `fork` and the Python API."""

import json
import os
import re
import signal
import subprocess

import pytest
from world import LINES, TAKEBACK, linux, posix, state

import takeback
from takeback.wording.commands import COMMANDS

NASTY = "\x1b[2J\x1b]0;title\x07\u202e"


def test_the_transcript_of_an_undo(w):
    w.turn(
        "clean up the build scripts",
        lambda: (w.edit("src/app.py", 3, "AGENT"), w.write({"docs": None, ".env": None, "tmp.sh": ""})),
    )
    w.edit("src/app.py", 30, "MINE")
    assert w.run().stdout == (
        '↩ Took back "clean up the build scripts" · claude · just now\n'
        "    restored  .env\n"
        "    restored  docs/guide.md\n"
        "    reverted  src/app.py  (your later edits kept)\n"
        "    removed   tmp.sh\n"
        "  Changed your mind? takeback redo\n"
    )


def test_a_redo_names_a_way_back_that_works(w):
    before = w.state()
    w.turn("edit", {"src": None})
    w.run()
    w.run(*w.run("redo").stdout.split("takeback")[-1].split())
    assert w.state() == before


def test_help_fits_one_screen_and_every_command_has_its_own(w):
    text = w.run("-h").stdout
    assert len(text.splitlines()) <= 23 and max(map(len, text.splitlines())) <= 80 and "hook " not in text
    assert w.run("-v").stdout == f"takeback {takeback.__version__}\n"
    for name in COMMANDS:
        assert name in text or name == "ls"
        assert "-C DIR" in w.run(*[name, "check"][: 1 + (name == "policy")], "-h").stdout


@pytest.mark.parametrize(
    ("arguments", "code", "hint"),
    [
        (["lgo"], 2, "takeback log"),
        (["stauts"], 2, "takeback status"),
        (["-n", "log"], 2, "-n"),
        (["save", "-n"], 2, "-n"),
        (["log", "0"], 2, "from 1 up"),
        (["to", "0000000"], 1, "takeback log"),
        (["to"], 2, "ID"),
        (["../elsewhere"], 1, "outside the project"),
        ([""], 1, "empty"),
        (["docs/guide.md"], 1, "No turn is left that changed docs/guide.md"),
        (["-C", "nowhere", "log"], 1, "takeback projects"),
        (["--step"], 1, "init --steps"),
        (["prune", "--keep", "soon"], 2, "30d"),
        (["watch", "--quiet-for", "nan"], 2, "seconds"),
        (["ui"], 1, "takeback log"),
        (["export", "out.pdf"], 2, ".html"),
        (["redo"], 1, "nothing to redo"),
    ],
)
def test_a_mistake_gets_a_next_step_and_changes_nothing(w, arguments, code, hint):
    after = w.turn("edit", {"a.txt": "a"})
    assert hint in w.run(*arguments, code=code).stderr and w.state() == after


def test_a_file_named_like_a_command_or_a_flag_can_be_undone(w):
    w.turn("edit", {"log": "x", "-n": "x", "a": "x"})
    w.run("./log")
    w.run("-C", w.root, "--", "-n", cwd=w.base)
    assert (w.read("log"), w.read("-n"), w.read("a")) == (None, None, "x")


def test_an_error_is_json_too(w):
    assert "no checkpoints" in w.json(code=1)["error"] and w.json("log") == []


@posix
def test_control_characters_never_reach_the_terminal(w):
    w.turn(f"prompt{NASTY}", {f"name{NASTY}": f"content{NASTY}"})
    turn = w.json("log")[0]["id"]
    for command in (
        ["log"],
        ["diff"],
        ["diff", "--stat"],
        ["show", turn, f"name{NASTY}"],
        [f"x{NASTY}"],
        ["-n"],
        [],
    ):
        screen = w.in_terminal(*command)[1]
        assert "\\x1b[2J" in screen or "\\033[2J" in screen
        assert not re.search("[\x07\u202e]|\x1b(?!\\[\\d+m|\\[K)", screen)


@posix
def test_a_terminal_gets_colour_and_a_question(w):
    before = w.state()
    w.turn("edit", {"docs/guide.md": "agent"})
    w.write({"docs/guide.md": "mine"})
    code, screen = w.in_terminal(keys=b"\n")
    assert code == 3 and "\x1b[33m" in screen and w.read("docs/guide.md") == "mine"
    w.env["NO_COLOR"] = "1"
    code, screen = w.in_terminal(keys=b"y\n")
    assert code == 0 and "\x1b[33m" not in screen and w.state() == before


@linux
def test_git_applies_the_patch_for_every_kind_of_change(w):
    w.write(
        {
            "crlf": "a\r\nb\r\n",
            "bin": b"\0\1",
            "binmode": b"\0",
            "latin": b"caf\xe9\n",
            "tolink": "x",
            "todir": "x",
            "empty": "",
            "a b": "x",
        }
    )
    before = w.state()

    def change():
        w.write(
            {
                "crlf": "a\r\nc",
                "bin": b"\0\2",
                "newbin": b"\0",
                "latin": b"th\xe9\n",
                "tolink": None,
                "todir": None,
                "todir/x": "y",
            }
        )
        w.write(
            {"empty": None, "new empty": "", "a b": "y", 'q"\n\udce9': "x", "说明": "x", "src/util.py": None}
        )
        (w.root / "tolink").symlink_to("crlf")
        (w.root / "binmode").chmod(0o755)

    after = w.turn("everything", change)
    with (w.base / "turn.patch").open("wb") as patch:
        subprocess.run([TAKEBACK, "diff"], cwd=w.root, env=w.env, stdout=patch, check=True)
    w.run()
    assert w.state() == before
    w.git("apply", w.base / "turn.patch")
    assert w.state() == after


def test_diff_takes_ids_paths_and_stat(w):
    w.turn("first", {"a.txt": "1\n"})
    w.turn("second", {"a.txt": "2\n", "b.txt": "2\n"})
    w.write({"c.txt": "mine\n"})
    first, second = w.id_of("first"), w.id_of("second")

    def paths(*arguments):
        return [one["path"] for one in json.loads(w.run("diff", "--json", *arguments).stdout)["files"]]

    assert paths() == paths(first, second) == ["a.txt", "b.txt"]
    assert paths(first) == ["a.txt", "b.txt", "c.txt"] and paths(first, "--", "c.txt") == ["c.txt"]
    assert w.run("diff", "--stat").stdout.endswith("2 files changed, +2 -1\n")


def test_fork_copies_a_checkpoint_and_refuses_a_folder_with_files(w):
    first = w.turn("first", {"a.txt": "a"})
    w.turn("second", {"src": None})
    copy = w.base / "new" / "copy"
    w.run("fork", w.id_of("first"), copy, "-n")
    assert not copy.parent.exists()
    assert "no copy of .git" in w.says("fork", w.id_of("first"), copy)
    assert "not an empty folder" in w.says("fork", w.id_of("second"), copy, code=1) and state(copy) == first


@posix
def test_run_passes_input_output_exit_code_and_terminal_through(w):
    done = w.run("run", "sh", "-c", "cat; rm -r src; exit 7", input="typed", code=7)
    assert (done.stdout, done.stderr) == ("typed", "")
    assert w.in_terminal("run", "--", "sh", "-c", "test -t 0 -a -t 1")[0] == 0
    w.run("run", "--", "no-such-program", code=127)
    assert w.json()["agent"] == "run" and w.read("src/app.py") == LINES


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_run_passes_signals_on_and_still_ends_the_turn(w, name):
    command = [TAKEBACK, "run", "--", "sh", "-c", "rm -r src; echo ready; exec sleep 60"]
    options = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, cwd=w.root, env=w.env, stdout=subprocess.PIPE, **options) as child:
        child.stdout.readline()
        child.send_signal(getattr(signal, name))
    assert child.returncode == -getattr(signal, name)
    w.write({"mine.txt": "mine"})
    w.run()
    assert w.read("src/app.py") == LINES and w.read("mine.txt") == "mine"


@posix
def test_an_agent_started_by_run_keeps_its_own_turns(w):
    hook = f"echo '{json.dumps(w.payload('%s', prompt='%s'))}' | {TAKEBACK} hook claude"
    turns = [f"{hook % ('UserPromptSubmit', name)}; touch {name}; {hook % ('Stop', '')}" for name in "ab"]
    w.run("run", "--", "sh", "-c", "; ".join(turns))
    assert w.json()["label"] == "b" and w.read("a") == ""


@posix
def test_completion_offers_commands_flags_and_ids_in_bash(w):
    w.turn("$(touch RAN)", {"a": "a"})

    def complete(line):
        script = (
            'eval "$(takeback completion bash)"; COMP_WORDS=(takeback "$@"); COMP_CWORD=$#; '
            '_takeback_completion takeback; echo "${COMPREPLY[@]}"'
        )
        return w.spawn(
            ["bash", "-c", script, "bash", *line],
            env={"PATH": f"{os.path.dirname(TAKEBACK)}:{w.env['PATH']}"},
        ).stdout.split()

    assert complete(["red"]) == ["redo"] and complete(["undo", "--tu"]) == ["--turn"]
    assert complete(["to", ""]) == [w.json("log")[0]["id"]] and w.read("RAN") is None
    w.turn("tidy", {"b": "b"})
    assert complete(["undo", "--since", ""])[:3] == [w.json("log")[0]["id"], "#", "tidy"]


def test_the_demo_leaves_nothing_behind(w):
    (w.base / "tmp").mkdir()
    assert "your later edits kept" in w.run("demo", env={"TMPDIR": str(w.base / "tmp")}).stdout
    assert state(w.home) == state(w.base / "tmp") == {}


def test_the_api_shares_its_history_with_the_commands(w):
    project, before = takeback.Project(w.root / "src"), w.state()
    assert project.log() == [] and project.root == str(w.root)
    with pytest.raises(ZeroDivisionError), project.turn("build it"):
        with project.step("Write", {"file_path": "feature.py"}):
            w.write({"src/feature.py": "work"})
        w.write({"docs": None})
        with project.step("shell", {"command": "git clean -fd"}):
            w.write({"src/feature.py": None})
            raise ZeroDivisionError
    assert [one.label for one in project.log(steps=True)] == ["build it", "git clean -fd", "Write feature.py"]
    assert project.undo(step=True).files == ("src/feature.py",)
    w.write({"src/feature.py": "mine"})
    with pytest.raises(takeback.DecisionNeeded):
        project.undo()
    assert not project.undo(force=True, dry_run=True).applied
    project.undo(force=True)
    assert w.state() == before and w.json("log")[-1]["undone"]
    project.redo()
    assert w.run("show", project.save("named"), "src/feature.py").stdout == "mine"
    assert project.evaluate("Bash", {"command": "git push"})[:2] == ("ask", "beyond")
    assert not project.evaluate("Bash", {"command": "ls"}).objects
