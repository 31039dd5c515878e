"""A command that goes on after its turn has ended, and a turn that has only just begun."""

import re
from pathlib import Path

import pytest

from takeback.browse.read import Reader
from takeback.model.records import Request
from takeback.snapshot.pool import Pool


def began(w, agent, command, **arguments):
    """A good turn, and the start of one whose command has done nothing yet."""
    w.flags = ["--steps"]
    w.hook("UserPromptSubmit", agent=agent, prompt="good")
    w.step("make good", {"good.txt": "good"}, agent=agent)
    w.hook("Stop", agent=agent)
    w.hook("UserPromptSubmit", agent=agent, prompt="migrate")
    call = {"tool_name": "Bash", "tool_input": {"command": command, **arguments}, "tool_use_id": "slow"}
    w.hook("PreToolUse", agent=agent, **call)
    return call


def interrupted_in_codex(w, early):
    began(w, "codex", "./migrate")
    w.write(early)
    w.hook("Interrupt", agent="codex")


def yielded_in_codex(w, early):
    began(w, "codex", "./migrate")
    w.write(early)
    w.hook("Stop", agent="codex")


def in_claudes_background(w, early):
    call = began(w, "claude", "./migrate", run_in_background=True)
    w.write(early)
    w.hook("PostToolUse", **call)
    w.stop(background_tasks=[{"type": "shell", "id": "1"}])


every_way = pytest.mark.parametrize("leave", [interrupted_in_codex, yielded_in_codex, in_claudes_background])


@every_way
@pytest.mark.parametrize("prompted_since", [False, True])
def test_its_late_damage_stops_the_undo_of_the_good_turn_before_it(w, leave, prompted_since):
    leave(w, {})
    sound = w.state()
    w.write({"docs": None})
    if prompted_since:
        w.turn("<task-notification><summary>done</summary></task-notification>", {})
    assert [one["reason"] for one in w.json(code=3)["decisions"]] == ["background"]
    w.paste(w.says(code=3), "--turn")
    assert w.state() == sound


@every_way
def test_undoing_the_turn_names_what_came_late_and_the_command_for_it(w, leave):
    leave(w, {"early.txt": "early"})
    w.write({"docs": None})
    told = w.says()
    assert "docs/guide.md changed after this turn" in told and not w.read("early.txt")
    w.paste(told, "--turn")
    assert w.read("docs/guide.md") and w.read("good.txt")


def test_a_server_from_an_older_turn_does_not_put_later_edits_in_doubt(w):
    in_claudes_background(w, {})
    for change in ({"feature.py": "x"}, {}):
        w.prompt("more")
        w.step("make", change)
        w.stop(background_tasks=[{"type": "shell", "id": "1"}])
        w.write({"mine.txt": str(change)})
    assert "mine.txt" not in w.says() and not w.read("feature.py")


def test_a_call_that_claude_code_refused_has_left_nothing_running(w):
    began(w, "claude", "./migrate")
    w.stop()
    w.write({"mine.txt": "mine"})
    assert "mine.txt" not in w.says() and not w.read("good.txt")


def test_passing_over_a_turn_that_is_still_running_says_so(w):
    began(w, "claude", "rm -r docs")
    told = w.says("-n")
    assert "has changed no covered file so far" in told and "still be at work on that newer turn" in told
    assert Reader(w.project()).plan(Request()).gives_pause


@every_way
def test_damage_after_the_undo_of_its_turn_stops_the_next_undo(w, leave):
    leave(w, {"early.txt": "early"})
    w.run()
    sound = w.state()
    w.write({"docs": None})
    w.paste(w.says(code=3), "--turn")
    assert w.state() == sound
    w.run()
    assert not w.read("good.txt")


def test_late_changes_that_an_undo_has_named_do_not_stop_the_next(w):
    in_claudes_background(w, {"early.txt": "early"})
    w.write({"mine.txt": "mine"})
    assert "mine.txt changed after" in w.says()
    w.run()
    assert w.read("mine.txt") and not w.read("good.txt")


def test_the_printed_command_takes_only_the_files_that_it_names(w):
    in_claudes_background(w, {})
    w.write({"docs": None, "mine.txt": "mine"})
    w.paste(w.says("docs", code=1), "--turn")
    assert w.read("docs/guide.md") and w.read("mine.txt")


def test_the_printed_command_for_many_files_names_their_folder(w):
    in_claudes_background(w, {})
    sound = w.state()
    w.write({f"out/{number}.txt": "late" for number in range(30)})
    told = w.says(code=3)
    assert "+you out " in told
    w.paste(told, "--turn")
    assert w.state() == sound


def test_the_printed_command_spares_another_sessions_turn_with_the_same_id(w):
    w.flags = ["--steps"]
    w.prompt("other feature", "two")
    w.step("make", {"other.txt": "other"}, "two")
    in_claudes_background(w, {"early.txt": "early"})
    w.write({"docs": None})
    w.stop("two")
    w.paste(w.says("undo", "--turn", w.id_of("migrate")), "docs/guide.md")
    assert w.read("docs/guide.md") and w.read("other.txt")


@pytest.mark.parametrize(
    ("command", "arguments", "stop", "may_go_on"),
    [
        ("pytest", {"run_in_background": True}, {"background_tasks": []}, False),
        ("pytest", {"run_in_background": True}, {}, True),
        ("./serve &", {"run_in_background": True}, {"background_tasks": []}, True),
        ("./serve &", {}, {"background_tasks": []}, True),
        ("ruff check & mypy . & wait; echo done", {}, {}, False),
        ("(./serve &); wait", {}, {}, True),
        ("./serve & pytest & wait $!", {}, {}, True),
        ("./serve & disown; pytest & wait", {}, {}, True),
    ],
)
def test_a_command_that_is_known_to_have_ended_puts_no_edit_in_doubt(w, command, arguments, stop, may_go_on):
    w.hook("PostToolUse", **began(w, "claude", command, **arguments))
    w.stop(**stop)
    w.write({"mine.txt": "mine"})
    assert ("mine.txt" in w.says(code=3 if may_go_on else 0)) == may_go_on


def test_forcing_past_damage_after_an_undo_is_asked_once(w):
    w.turn("oldest", {"oldest.txt": "oldest"})
    in_claudes_background(w, {"early.txt": "early"})
    w.run()
    w.write({"mine.txt": "mine"})
    w.run(code=3)
    w.run("--force")
    w.run()
    assert w.read("mine.txt") and not any(map(w.read, ["early.txt", "good.txt", "oldest.txt"]))


def test_the_printed_folder_spares_another_sessions_work_in_it(w):
    w.flags = ["--steps"]
    w.prompt("other feature", "two")
    w.step("make", {"src/other.py": "other"}, "two")
    in_claudes_background(w, {"early.txt": "early"})
    sound = w.state()
    w.write({f"src/{number}.py": "late" for number in range(30)})
    w.stop("two")
    w.paste(w.says("undo", "-n", "--turn", w.id_of("migrate")), "+you src")
    assert w.state() == sound


@pytest.mark.parametrize("prompted_since", [False, True])
def test_the_printed_command_means_the_same_after_more_work(w, prompted_since):
    in_claudes_background(w, {})
    w.write({f"src/made/{number}.py": "late" for number in range(30)})
    told = w.says(code=3)
    mine = {"src/mine.py": "mine"}
    if prompted_since:
        w.turn("what happened?", {})
        mine["src/made/mine.py"] = "mine"
    w.write(mine)
    w.paste(told, "--turn")
    assert not w.read("src/made/0.py") and all(map(w.read, mine))


@pytest.mark.parametrize(("early", "code"), [({}, 3), ({"early.txt": "early"}, 0)])
def test_every_wave_of_late_damage_is_named(w, early, code):
    w.flags = ["--steps"]
    w.prompt("look around", "two")
    w.step("make", {}, "two")
    in_claudes_background(w, early)
    app = w.read("src/app.py")
    w.write({"docs": None})
    w.stop("two")
    w.write({"src/app.py": None})
    told = w.says(code=code)
    assert told.count("+you") == 1
    w.paste(told, "+you")
    assert w.read("docs/guide.md") and w.read("src/app.py") == app and w.read("good.txt")


def test_the_printed_id_means_your_changes_also_where_a_turn_begins_at_it(w):
    w.hook("PostToolUse", **began(w, "claude", "./migrate", run_in_background=True))
    w.prompt("next")
    w.write({"docs/guide.md": "late"})
    w.step("make", {"docs/next.md": "next"})
    w.stop()
    w.write({"later.txt": "mine"})
    w.prompt("last")
    name = f"{w.json('show', w.id_of('next'))['before']}+you"
    assert "+late" in w.says("diff", f"{name}^", name) and "+mine" in w.says("show", name)
    w.run("undo", "--turn", name, "docs")
    assert w.read("docs/guide.md") != "late" and w.read("docs/next.md") and w.read("later.txt")


@pytest.mark.parametrize("options", [[], ["--everything"]])
def test_the_printed_id_works_without_its_paths(w, options):
    in_claudes_background(w, {"early.txt": "early"})
    sound = w.state()
    w.write({"docs": None})
    name = re.search(r"\w+\+you", w.says("-n"))[0]
    assert "docs/guide.md" in w.says("show", name) and "docs/guide.md" in w.says("diff", f"{name}^", name)
    w.run("undo", "--turn", name, *options)
    assert w.state() == sound


def test_an_id_after_which_you_changed_nothing(w):
    w.turn("edit", {"a.txt": "a"})
    assert "You changed nothing between" in w.says("undo", "--turn", w.id_of("edit") + "+you", code=1)


@pytest.mark.parametrize("count", [1, 30])
def test_the_command_that_an_undo_printed_spares_what_you_do_after_that_undo(w, count):
    in_claudes_background(w, {"early.txt": "early"})
    w.write({"src/util.py": None} | {f"src/{number}.py": "late" for number in range(count)})
    told = w.says()
    mine = {"src/mine.py": "mine", "src/app.py": "mine too"}
    w.write(mine)
    w.paste(told, "+you")
    assert w.read("src/util.py") and not w.read("src/0.py") and {one: w.read(one) for one in mine} == mine


def test_late_changes_on_both_sides_of_a_restore_each_get_a_command(w):
    in_claudes_background(w, {"early.txt": "early", "other.txt": "early"})
    w.write({"first.txt": "late"})
    w.run("other.txt")
    w.write({"second.txt": "late"})
    told = w.says()
    for name in ("first.txt", "second.txt"):
        assert w.read(name)
        w.paste(told, f"+you {name}")
        assert not w.read(name)


def test_redo_does_not_name_your_edits_by_the_undos_id(w):
    in_claudes_background(w, {"early.txt": "early"})
    w.write({"docs": None})
    w.paste(w.says(), "+you")
    assert w.says("redo").splitlines()[0] == "↪ Put back your edits"


def has_a_copy_of(w, text):
    return any(Path(copy).read_text() == text for copy in Pool(w.project().store).all_files())


def leaving_a_removal(w, agent):
    """A good turn, and one that ends while its `rm` has yet to run."""
    w.write({"../notes/idea.md": "idea"})
    w.turn("good", {"good.txt": "good"})
    w.flags = ["--steps", "--rescue"]
    w.hook("UserPromptSubmit", "two", agent, prompt="tidy")
    arguments = {"command": "sleep 9; rm .env; rm -r ../notes", "run_in_background": agent == "claude"}
    call = {"tool_name": "Bash", "tool_input": arguments, "tool_use_id": "slow"}
    w.hook("PreToolUse", "two", agent, **call)
    if agent == "claude":
        w.hook("PostToolUse", "two", **call)
        w.stop("two", background_tasks=[{"type": "shell", "id": "1"}])
    else:
        w.hook("Interrupt", "two", agent)


@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.parametrize("prompted_since", [False, True])
def test_what_it_names_keeps_its_rescue_copy_while_it_goes_on(w, agent, prompted_since):
    secret = w.read(".env")
    leaving_a_removal(w, agent)
    w.write({".env": None, "../notes": None})
    if prompted_since:
        w.hook("UserPromptSubmit", "two", agent, prompt="done?")
        w.hook("Stop", "two", agent)
    w.paste(w.says(code=3), "+you")
    assert (w.read(".env"), w.read("../notes/idea.md"), w.read("good.txt")) == (secret, "idea", "good")


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_those_copies_go_at_the_next_stop_that_has_nothing_running(w, agent):
    leaving_a_removal(w, agent)
    assert has_a_copy_of(w, "idea")
    w.hook("UserPromptSubmit", "two", agent, prompt="done?")
    w.hook("Stop", "two", agent)
    assert not has_a_copy_of(w, "idea")


@every_way
def test_a_late_loss_with_no_copy_stops_the_undo_of_the_good_turn(w, leave):
    w.settings("rescue = false")
    leave(w, {})
    w.write({".env": None})
    told = w.says(code=3)
    assert ".env went after the turn" in told and "--turn" not in told and w.read("good.txt")
    w.run("--force")
    assert not w.read("good.txt")


@every_way
def test_undoing_the_turn_names_a_late_loss(w, leave):
    w.settings("rescue = false")
    leave(w, {"early.txt": "early"})
    w.write({".env": None})
    assert ".env went after this turn" in w.says()


SERVING = {"background_tasks": [{"type": "shell", "id": "1"}]}


def in_the_background(w, command, at_once=None):
    """A good turn, and one that ends while its command goes on."""
    w.flags = ["--steps", "--rescue"]
    w.prompt("good")
    w.step("make good", {"good.txt": "good"})
    w.stop()
    w.prompt("start it")
    w.step("", at_once, tool_input={"command": command, "run_in_background": True})
    w.stop(**SERVING)


def later_turn(w, meanwhile):
    w.prompt("feature")
    w.step("make", {"feature.py": "x"} | meanwhile)
    w.stop(**SERVING)


@pytest.mark.parametrize("before", [{}, {"../notes/idea.md": "idea"}])
@pytest.mark.parametrize("tool", ["Write", "Bash"])
def test_a_server_does_not_keep_a_refused_call_watching(w, tool, before):
    w.write(before)
    in_the_background(w, "./serve")
    w.prompt("note it")
    path = str(w.root.parent / "notes" / "idea.md")
    arguments = {"file_path": path} if tool == "Write" else {"command": "echo x > ../notes/idea.md"}
    w.hook("PreToolUse", tool_name=tool, tool_input=arguments, tool_use_id="refused")
    w.stop(**SERVING)
    assert not has_a_copy_of(w, "idea")
    later_turn(w, {"../notes/idea.md": "mine"})
    assert "idea.md" not in w.says() and w.read("../notes/idea.md") == "mine" and not w.read("feature.py")


@pytest.mark.parametrize("log", ["../dev.out", "data/dev.out"])
def test_a_servers_log_is_no_change_of_later_turns(w, log):
    w.write({".gitignore": "data/\n", log: "old"})
    in_the_background(w, f"./serve > {log}", {log: "started"})
    for line in ("started one", "started one two"):
        later_turn(w, {log: line})
        assert "dev.out" not in w.says() and not w.read("feature.py") and w.read(log) == line


@pytest.mark.parametrize("session", ["one", "two"])
def test_a_later_script_that_overwrites_a_watched_file_is_taken_back(w, session):
    secret = w.read(".env")
    in_the_background(w, "cp .env.example .env && ./serve")
    later_turn(w, {})
    w.prompt("rotate", session)
    w.step("./rotate", {".env": "broken"}, session)
    w.stop(session, **SERVING)
    w.run()
    assert w.read(".env") == secret and w.read("feature.py")


@pytest.mark.parametrize(("path", "late"), [(".env", "changeme"), ("../notes/idea.md", None)])
def test_an_edit_after_the_late_change_keeps_the_original(w, path, late):
    w.write({path: "original"})
    in_the_background(w, f"sleep 9; cp a {path}; rm {path}")
    w.prompt("edit")
    w.write({path: late})
    w.edit_call({path: "by the agent"})
    w.stop(**SERVING)
    w.run()
    assert w.read(path) == late
    w.paste(w.says(code=3), "+you")
    assert w.read(path) == "original" and w.read("good.txt")


@pytest.mark.parametrize("mine", ["data/mine.csv", "data/sub/mine.csv"])
def test_what_came_into_such_a_folder_later_comes_back_too(w, mine):
    w.write({".gitignore": "data/\n", "data/sub/rows.csv": "rows"})
    in_the_background(w, "sleep 99; rm -r data")
    w.write({mine: "mine"})
    later_turn(w, {"data": None})
    w.run()
    assert (w.read(mine), w.read("data/sub/rows.csv")) == ("mine", "rows")


def test_a_late_move_outside_goes_back(w):
    w.write({"../notes/idea.md": "idea"})
    in_the_background(w, "sleep 9; mv ../notes/idea.md ../notes/old.md")
    (w.root / "../notes/idea.md").rename(w.root / "../notes/old.md")
    w.paste(w.says(code=3), "+you")
    assert (w.read("../notes/idea.md"), w.read("../notes/old.md")) == ("idea", None)


def test_a_much_later_change_that_an_undo_has_named_does_not_stop_the_next(w):
    in_the_background(w, "touch early.txt; sleep 99; rm .env", {"early.txt": "early"})
    w.prompt("is it done?")
    w.stop(**SERVING)
    w.write({".env": "mine"})
    assert ".env changed after" in w.says()
    w.run()
    assert w.read(".env") == "mine" and not w.read("good.txt")


def test_a_late_removal_during_a_later_call_comes_back_with_that_turn(w):
    secret = w.read(".env")
    in_the_background(w, "sleep 9; rm .env")
    later_turn(w, {".env": None})
    w.run()
    assert w.read(".env") == secret and not w.read("feature.py")


def test_a_later_edit_call_has_its_change_to_itself(w):
    w.write({"../notes/idea.md": "idea"})
    in_the_background(w, "sleep 99; rm ../notes/idea.md")
    w.prompt("edit")
    w.edit_call({"../notes/idea.md": "by the agent"})
    w.stop(**SERVING)
    assert "yours" not in w.says() and w.read("../notes/idea.md") == "idea"


def test_a_removal_after_further_prompts_still_stops_the_undo_of_the_good_turn(w):
    secret = w.read(".env")
    in_the_background(w, "sleep 99; rm .env")
    for _ in range(2):
        w.prompt("is it done?")
        w.stop(**SERVING)
    w.write({".env": None, "mine.txt": "mine"})
    told = w.says(code=3)
    assert "mine.txt" not in told
    w.paste(told, "+you")
    assert (w.read(".env"), w.read("mine.txt"), w.read("good.txt")) == (secret, "mine", "good")


@pytest.mark.parametrize("path", [".env", "../notes/idea.md"])
def test_recover_has_what_you_edited_before_the_removal(w, path):
    w.write({path: "first"})
    w.flags = ["--steps", "--rescue"]
    w.prompt("tidy")
    w.step("", tool_input={"command": f"sleep 9; rm {path}", "run_in_background": True})
    w.write({path: "second"})
    w.step("make", {})
    w.write({path: None})
    w.stop()
    w.run("recover", path)
    assert w.read(path) == "second"


def test_a_late_move_is_no_loss(w):
    in_the_background(w, "./serve")
    w.write({".gitignore": ".env*\n"})
    (w.root / ".env").rename(w.root / ".env.local")
    assert ".env went" not in w.says(code=None)


@pytest.mark.parametrize("prompted_since", [False, True])
@pytest.mark.parametrize("arrival", ["env.old", "docs/guide.md", "old.log"])
def test_a_late_move_of_an_ignored_file_goes_back(w, arrival, prompted_since):
    in_the_background(w, f"sleep 9; mv .env {arrival}")
    sound = w.state()
    (w.root / ".env").replace(w.root / arrival)
    if prompted_since:
        w.turn("is it done?", {})
    told = w.says(code=3)
    assert "no copy" not in told
    w.paste(told, "+you")
    assert w.state() == sound


@pytest.mark.parametrize("fails_in", ["its own turn", "a later turn"])
def test_an_api_error_does_not_end_the_command(w, fails_in):
    secret = w.read(".env")
    w.flags = ["--steps", "--rescue"]
    w.prompt("start it")
    w.step("", tool_input={"command": "sleep 9; rm .env", "run_in_background": True})
    if fails_in == "a later turn":
        w.stop(**SERVING)
        w.prompt("is it done?")
    w.hook("StopFailure", error="rate_limit")
    w.write({".env": None})
    w.paste(w.says(code=1), "+you")
    assert w.read(".env") == secret


def test_a_turn_after_an_api_error_does_not_answer_for_an_older_server(w):
    in_the_background(w, "./serve")
    w.prompt("is it done?")
    w.hook("StopFailure", error="rate_limit")
    later_turn(w, {})
    w.write({"mine.txt": "mine"})
    assert "mine.txt" not in w.says() and not w.read("feature.py")


def moved_to_the_background(w, command, earlier_stop=None):
    """As Claude Code does at a timeout, or for Ctrl+B."""
    w.flags = ["--steps", "--rescue"]
    w.prompt("good")
    w.step("make good", {"good.txt": "good"})
    w.stop(**earlier_stop or {})
    w.prompt("start it")
    w.step(command, tool_response={"backgroundTaskId": "b1"})


@pytest.mark.parametrize("earlier_stop", [{}, SERVING])
@pytest.mark.parametrize("late", [None, "changeme"])
def test_a_command_that_the_client_moved_to_the_background_keeps_its_copy(w, late, earlier_stop):
    secret = w.read(".env")
    moved_to_the_background(w, "sleep 999; cp a .env" if late else "sleep 999; rm .env", earlier_stop)
    w.stop(**SERVING)
    w.write({".env": late})
    w.paste(w.says(code=3), "+you")
    assert w.read(".env") == secret and w.read("good.txt")


def test_such_a_command_puts_no_edit_in_doubt_once_it_has_ended(w):
    moved_to_the_background(w, "sleep 999; rm .env")
    w.stop(background_tasks=[])
    w.write({"mine.txt": "mine"})
    assert "mine.txt" not in w.says() and not w.read("good.txt")


def test_a_search_that_was_moved_to_the_background_puts_no_edit_in_doubt(w):
    moved_to_the_background(w, "grep -r needle .")
    w.write({"mine.txt": "mine"})
    w.stop(background_tasks=[])
    assert "background" not in w.says() and not w.read("good.txt")
