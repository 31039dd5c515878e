"""Setting agents up and taking the hooks out again, and the settings files."""

import json
import os
import re
from pathlib import Path

import pytest
from world import REPO, TAKEBACK, posix, state

from takeback import __version__
from takeback.agents.registry import all_agents, load
from takeback.cli.setup import is_temporary

THEIRS = '{"type": "command", "command": "say done"}'
FILES = [
    "{}",
    '{"model": "opus"}',
    '{\n\t"hooks": {},\n\t"név": "é \\u00e9 // not a comment"\n}\n',
    f'\ufeff{{\r\n    "hooks": {{\r\n        "Stop": [{{"hooks": [{THEIRS}]}}],\r\n'
    f'        "UserPromptSubmit": []\r\n    }},\r\n    "n": 1.50\r\n}}',
]
WITH_COMMENTS = [
    '// mine\n{\n  "a": 1 // why\n}\n',
    "{\n  /* none yet */\n}\n",
    '{\n  "hooks": {\n    "Stop": [\n      {"hooks": []}, // one\n    ],\n  },\n}\n',
]


def hook_file(w, agent, text=None):
    path = Path(load(agent).hooks_path())
    path.parent.mkdir(parents=True, exist_ok=True)
    if text is not None:
        path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    ("agent", "text"), [("claude", text) for text in FILES] + [("qwen", text) for text in WITH_COMMENTS]
)
def test_remove_leaves_the_file_as_it_was_to_the_byte(w, agent, text):
    path = hook_file(w, agent, text)
    w.run("init", agent, "--guard")
    installed = path.read_bytes().decode()
    assert len(re.findall(f"hook'? '?{agent}", installed)) == len(load(agent).events)
    assert all(comment in installed for comment in re.findall(r"//.*|/\*.*\*/", text))
    assert "\r\n" not in text or "\n" not in installed.replace("\r\n", "")
    w.run("init", agent, "--remove")
    assert path.read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("agent", "where"),
    [(one.name, []) for one in all_agents()]
    + [(one.name, ["--project"]) for one in all_agents() if one.project_file],
)
def test_each_agent_is_set_up_reported_and_removed(w, agent, where):
    def files():
        return {
            path for path, entry in state(w.base).items() if entry[0] == "file" and ".takeback" not in path
        }

    before = files()
    w.run("init", agent, "--steps", *where)
    assert all(path.startswith("work/" if where else "home/") for path in files() - before)
    assert [one["changed"] for one in w.json("init", agent, *where)["agents"]] == [False]
    (reported,) = [one for one in w.json("status", code=None)["agents"] if one["agent"] == agent]
    needs_the_user = agent == "codex" or (agent == "deepseek" and bool(where))
    assert reported["installed"] and reported["steps"] and bool(reported["problem"]) == needs_the_user
    w.run("init", "--remove", *where)
    assert files() == before


THEIR_TABLE = '[[hooks]]\nevent = "Stop" # mine\ncommand = "say done"\n'
TOML_FILES = [
    "",
    'model = "é"',
    '\ufeff# mine\r\n[models.a]\r\nname   = "x"\r\n\r\n# the end\r\n',
    f"{THEIR_TABLE}\n[models.a]\nx = 1\n\n{THEIR_TABLE}\n\n",
    "hooks = []\n[models.a]\n",
    'hooks = [{event = "Stop", command = "say done"}] # mine\n',
]


@pytest.mark.parametrize("text", TOML_FILES)
def test_a_toml_file_keeps_every_other_byte(w, text):
    path = hook_file(w, "kimi", text)
    w.run("init", "kimi", "--no-steps")
    w.run("init", "kimi", "--guard")
    installed = path.read_bytes().decode()
    assert installed.count("hook kimi") == len(load("kimi").events)
    assert installed.startswith(text) or text.startswith("hooks =")
    assert "\r\n" not in text or "\n" not in installed.replace("\r\n", "")
    w.run("init", "kimi", "--remove")
    assert path.read_bytes() == text.encode()


def test_what_you_add_after_our_toml_tables_stays(w):
    path, added = hook_file(w, "kimi", "a = 1\n"), "\n# about b\n[b]\nc = 2\n"
    w.run("init", "kimi")
    path.write_bytes(path.read_bytes() + added.encode())
    w.run("init", "kimi", "--guard")
    w.run("init", "kimi", "--remove")
    assert path.read_bytes().decode() == "a = 1\n" + added


@pytest.mark.parametrize("text", ["a = ", "[hooks]\nStop = 1\n", "hooks = 3\n"])
def test_a_toml_file_that_cannot_be_parsed_is_refused(w, text):
    path = hook_file(w, "kimi", text)
    assert str(path) in w.says("init", "kimi", code=1) and path.read_bytes() == text.encode()


def test_kimi_has_no_hooks_for_one_project_and_drops_all_for_one_unknown_key(w):
    assert "takeback init kimi" in w.says("init", "kimi", "--project", code=1)
    hook_file(w, "kimi", THEIR_TABLE + "retries = 2\n")
    assert '"retries"' in w.says("init", "kimi") and '"retries"' in w.says("status", code=1)


def test_status_reports_a_plugin_that_opencode_2_refuses(w):
    w.run("init", "opencode", "--guard")
    path = hook_file(w, "opencode")
    path.write_text(re.sub("export default .*", "export const Takeback = server", path.read_text()))
    assert "out of date" in w.says("status", code=1)
    assert w.json("init", "opencode")["agents"][0]["guard"] and w.json("status")["ok"]


def test_a_plain_rerun_keeps_choices_and_each_can_be_switched_off(w):
    def choices(*flags):
        (one,) = w.json("init", "claude", *flags)["agents"]
        return one["steps"], one["guard"], w.project().settings.keep_ignored

    config = w.settings('# my notes\r\nkeep = "7d"\r\n[guard]\r\nmode = "audit"\r\n')
    assert choices("--guard", "--keep-ignored") == choices() == (True, True, True)
    assert choices("--no-guard", "--no-keep-ignored") == (True, False, False)
    assert choices("--guard")[:2] == (True, True) and choices("--no-steps") == (False, False, False)
    assert (
        config.read_bytes()
        == b'keep_ignored = false\r\n# my notes\r\nkeep = "7d"\r\n[guard]\r\nmode = "audit"\r\n'
    )
    assert set(json.loads(hook_file(w, "claude").read_text())) == {"hooks"}  # no permissions


def test_an_outdated_hook_is_updated_where_it_stands(w):
    old = '{"type": "command", "command": "/gone/bin/takeback hook codex"}'
    path = hook_file(
        w, "codex", f'{{"hooks": {{"Stop": [{{"hooks": [{THEIRS}, {old}]}}, {{"hooks": [{THEIRS}]}}]}}}}'
    )
    w.run("init", "codex")
    first, second = (group["hooks"] for group in json.loads(path.read_text())["hooks"]["Stop"])
    assert "-I" in first[1]["command"] and first[:1] == second == [json.loads(THEIRS)]


@posix
def test_status_notices_a_hook_whose_python_is_gone(w):
    w.run("init", "claude")
    assert "Set up" in w.says("status")
    path = hook_file(w, "claude")
    path.write_text(path.read_text().replace(os.path.dirname(TAKEBACK), "/gone"))
    assert "a takeback that is gone" in w.says("status", code=1)


@posix
def test_init_writes_through_a_link_and_honours_the_folder_variables(w):
    real = w.base / "dotfiles.json"
    real.write_text("{}")
    real.chmod(0o640)
    for name in ("claude", "codex"):
        (w.base / name).mkdir()
    (w.base / "claude/settings.json").symlink_to(real)
    w.run(
        "init",
        env={"CLAUDE_CONFIG_DIR": str(w.base / "claude"), "CODEX_HOME": str(w.base / "codex"), "PATH": ""},
    )
    assert (w.base / "claude/settings.json").is_symlink() and "hook claude" in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o640 and (w.base / "codex/hooks.json").exists()
    assert not (w.home / ".claude").exists() and not (w.home / ".codex").exists()


@pytest.mark.parametrize(
    "text", ['{"a": ', "[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}', "{} // comment"]
)
def test_a_file_that_cannot_be_parsed_is_refused_and_the_others_are_set_up(w, text):
    path = hook_file(w, "claude", text)
    assert str(path) in w.says("init", "claude", "gemini", code=4)
    assert path.read_text() == text and hook_file(w, "gemini").exists()


def test_with_no_agent_init_changes_nothing_and_points_to_watch(w):
    assert "takeback watch" in w.says("init", code=1, env={"PATH": ""})
    assert "takeback watch" in w.says("init", "aider", code=2) and state(w.home) == {}


@posix
def test_it_says_what_is_copied_where_how_much_and_how_to_decline(w):
    said = w.in_terminal("init", "claude")[1]
    assert all(part in said for part in (".env", "~/.takeback", "2 GB", "--no-rescue"))
    assert w.project().settings.rescue is None


def test_temporary_environments_are_recognised():
    for prefix in (
        "/home/a/.cache/uv/archive-v0/x",
        "/Users/a/Library/Caches/pipx/x",
        r"C:\Users\a\AppData\Local\uv\cache\archive-v0\x",
    ):
        assert is_temporary(prefix)
    assert not is_temporary("/home/a/.local/share/uv/tools/takeback")


def test_skills_are_updated_shared_and_never_replace_the_users_own(w):
    mine = w.home / ".claude/skills/takeback-log/SKILL.md"
    mine.parent.mkdir(parents=True)
    mine.write_text("my own")
    w.run("init", "claude", "codex", "gemini")
    (shared,) = [*w.home.glob(".agents/skills/*/SKILL.md"), *w.home.glob(".codex/skills/*/SKILL.md")]
    fresh = shared.read_text()
    shared.write_text("old text\n" + fresh.splitlines()[-1])
    w.run("init", "codex")
    w.run("init", "gemini", "claude", "--remove")
    assert shared.read_text() == fresh and "`takeback undo" not in fresh
    assert list(w.home.glob(".claude/skills/*/*")) == [mine] and mine.read_text() == "my own"


def test_no_skill_or_page_suggests_a_rule_for_all_of_takeback():
    for path in [*REPO.glob("*-skills/*/SKILL.md"), *REPO.glob("docs/*.md"), REPO / "README.md"]:
        text = path.read_text(encoding="utf-8")
        assert set(re.findall(r'(?:Bash\(takeback|\["takeback",?) ?"?([\w*:]*)', text)) <= {
            "log",
            "diff",
            "show",
            "undo",
            "redo",
        }, path


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_plugin_has_the_same_events_and_version_as_init(agent):
    manifest = json.loads((REPO / f".{agent}-plugin/plugin.json").read_text())
    events = set(load(agent).events)
    assert (
        set(json.loads((REPO / manifest["hooks"]).read_text())["hooks"]) == events
        and manifest["version"] == __version__
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_read_the_same_however_they_were_saved(w, encoding):
    w.settings(
        (
            'skip = ["données/"]\r\nmax_file_size = "1.5 MiB"\r\nkeep = "2 weeks"\r\nmax_store_size = "5 kB"'
        ).encode(encoding)
    )
    found = w.project().settings
    assert (found.problems, found.skip, found.max_file_size, found.keep, found.max_store_size) == (
        [],
        ["données/"],
        1572864,
        14 * 86400,
        5000,
    )


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("\n\nskip = [", "line 3"),
        ("skpi = []", "Did you mean `skip`?"),
        ('skip = "data"', "`skip` must be a list"),
        ("keep_ignored = true", "cannot set `keep_ignored`"),
        (b"\n# caf\xe9", "line 2 is not UTF-8"),
        pytest.param("#" * 1_000_001, "at most 1 MB", id="huge"),
    ],
)
def test_a_bad_settings_file_is_named_and_never_ends_protection(w, text, complaint):
    w.write({".takeback.toml": 'skip = ["private.txt"]'})
    w.turn("good settings", {"private.txt": "hunter2"})
    w.write({".takeback.toml": text})
    before = w.state()
    for message in (w.says("save", code=1), w.says("status", code=1), w.prompt("delete")["systemMessage"]):
        assert ".takeback.toml" in message and complaint in message
    w.write({"src": None})
    w.stop()
    w.run()
    assert w.state() == before and "hunter2" not in w.stored_bytes() and "local-only" not in w.in_history()


@pytest.mark.parametrize("agent", ["claude", "codex", "cursor", "copilot"])
@pytest.mark.parametrize("comment", ["// mine", "/* mine\n */"])
def test_a_comment_in_plain_json_is_named_with_its_line(w, agent, comment):
    path, text = load(agent).hooks_path(), f'{{\n  "url": "https://example.org",\n  {comment}\n  "a": 1\n}}'
    w.write({path: text})
    for said in (w.says("init", agent, code=1), w.says("status", code=1)):
        assert f"{path} cannot be read: line 3 has a comment" in said
        assert "Remove the comment" in said and "takeback init" in said
    assert w.read(path) == text
