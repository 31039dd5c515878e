"""The picker, through Textual's pilot, and the replay page, in a real browser."""

import asyncio
import json
import shutil

import pytest
from world import LINES

from takeback.browse.read import Reader
from takeback.extras.picker import app as picker

MARKUP = '[bold red]<img src=x onerror="document.title=1"></pre><script>document.title=1</script>$x'


def drive(w, script):
    async def main():
        app = picker.Picker(w.project())
        async with app.run_test(size=(80, 24)) as pilot:

            async def press(*keys):
                await pilot.press(*keys)
                await pilot.pause()

            await press()
            await script(app, press)

    asyncio.run(main())


def listed(app):
    return [node.label.plain.strip().partition("  ")[0] for node in app.turns.root.children]


def test_the_picker_shows_the_plan_then_undoes_revisits_and_redoes(w):
    first = w.turn("first", {"a.txt": "one\n"})
    second = w.turn(MARKUP, {"src": None, "b.txt": MARKUP})

    async def script(app, press):
        assert f"+{MARKUP}" in app.details.content.plain and listed(app)[0].startswith("● [bold red]<img")
        await press("u")
        assert (
            app.screen.query_one("#plan").content.plain.splitlines() == w.run("-n").stdout.splitlines()[:-1]
        )
        await press("n")
        assert w.state() == second
        await press("u", "y")
        assert w.state() == first and listed(app)[0].startswith("├─○ undone")
        await press("t", "y")
        assert w.state() == second
        await press("r", "y")
        assert w.state() == first

    drive(w, script)


def test_the_picker_opens_a_turn_into_steps_and_files(w):
    w.flags = ["--steps"]
    w.prompt("work")
    w.step("make one", {"a.txt": "a", "b.txt": "b"})
    w.step("make two", {"c.txt": "c"})
    w.stop()

    async def script(app, press):
        await press("right", "down", "u", "y")
        assert (w.read("a.txt"), w.read("c.txt")) == ("a", None)
        await press("right", "down", "down", "down")
        assert "a.txt" in app.details.content.plain and "b.txt" not in app.details.content.plain
        await press("u", "y")
        assert (w.read("a.txt"), w.read("b.txt")) == (None, "b")

    drive(w, script)


def test_the_picker_loads_a_page_at_a_time_and_searches_everything(w):
    w.turn("needle", {"docs/guide.md": "x"})
    for number in range(2 * picker.PAGE + 10):
        w.turn(f"turn {number}", {"a.txt": str(number)})

    async def script(app, press):
        assert len(listed(app)) == picker.PAGE and not app.reader.history.complete
        await press("end")
        assert len(listed(app)) == 2 * picker.PAGE
        for words in ("needle", "guide"):
            await press("slash", *words, "enter")
            assert listed(app) == ["● needle"]
            await press("escape")

    drive(w, script)


def test_the_picker_shows_a_decision_before_it_overrides_an_edit(w):
    w.turn("edit", {"src/app.py": "agent"})
    w.write({"src/app.py": "mine"})

    async def script(app, press):
        await press("down", "u")
        assert "clash" in app.screen.query_one("#plan").content.plain
        await press("y")
        assert w.read("src/app.py") == LINES

    drive(w, script)


@pytest.mark.parametrize(("keys", "log"), [("y", "work\n"), ("fy", "work\nwork\n")])
def test_the_picker_takes_git_back_or_leaves_it(w, keys, log):
    w.turn("commit", lambda: (w.write({"a.txt": "a"}), w.commit()))

    async def script(app, press):
        assert "git: moved branch main" in app.details.content.plain
        await press("u")
        assert "branch main" in app.screen.query_one("#plan").content.plain
        for key in keys:
            await press(key)

    drive(w, script)
    assert (w.read("a.txt"), w.git("log", "--format=%s")) == (None, log)


def test_the_page_says_what_a_turn_did_to_git(w):
    w.turn("tag", lambda: w.git("tag", "<b>"))
    w.run("export", "../page.html")
    assert "git: created tag &lt;b&gt;" in w.read("../page.html")


@pytest.fixture
def replayed(w):
    w.settings("keep_ignored = true")
    w.flags = ["--steps", "--guard"]
    w.prompt(MARKUP)
    w.step("edit", {"page.html": MARKUP, ".env": None, "huge.txt": "line\n" * 5000})
    w.step("git push")
    w.stop()
    w.flags = []
    w.turn("second", {"docs": None}, session="two")
    w.run()
    return w


def test_export_as_data_leaves_out_ignored_files_and_cuts_huge_diffs(replayed):
    w = replayed
    w.run("export", "../all.json", "--commands")
    text = (w.root / "../all.json").read_text()
    first, second = json.loads(text)["turns"]
    assert "local-only-value" not in text and first["files"] == ["huge.txt", "page.html"] and second["undone"]
    assert first["diff"][0]["lines"][-1].startswith("Cut: 4,601 more lines")
    assert first["steps"][1]["answer"] == "ask" and "git push" in first["cannot_be_undone"][0]
    w.run("export", "../all.json", second["id"], "--commands")
    assert json.loads((w.root / "../all.json").read_text())["turns"] == [second]
    w.run("export", "page.html", code=1)
    assert w.read("page.html") == MARKUP


def test_the_page_in_a_browser(replayed):
    browser_path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not browser_path:
        pytest.skip("needs Chromium on PATH")
    from playwright.sync_api import sync_playwright

    file = replayed.base / "replay.html"
    replayed.run("export", file, "--commands")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=browser_path, args=["--disable-background-networking"]
        )
        page, requests, errors = browser.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(file.as_uri())
        shown = page.locator("section:visible")
        assert MARKUP in shown.locator("h2").inner_text() and f"+{MARKUP}" in shown.inner_text()
        for key in ("ArrowRight", "j"):
            page.keyboard.press(key)
        assert "guard: ask" in shown.inner_text() and "Cannot be undone: git push" in shown.inner_text()
        page.keyboard.press("End")
        assert "second undone" in shown.inner_text()
        backgrounds = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(backgrounds) == 2 and page.locator("img").count() == 0 and page.title().startswith("shop")
        assert (requests, errors) == ([file.as_uri()], [])


def test_the_picker_takes_back_one_hunk_and_blames_a_line(w):
    w.turn("first", lambda: w.edit("src/app.py", 10, "FIRST"))
    w.turn("second", lambda: (w.edit("src/app.py", 2, "ONE"), w.edit("src/app.py", 30, "TWO")))

    async def script(app, press):
        await press("right", "down", "right", "down", "down")
        assert "+TWO" in app.details.content.plain and "+ONE" not in app.details.content.plain
        await press("u", "y")
        assert "ONE" in w.read("src/app.py") and "TWO" not in w.read("src/app.py")
        await press("b")
        assert app.screen.query_one("#about").content.plain.startswith("second")
        await press(*["down"] * 8)
        assert app.screen.query_one("#about").content.plain.startswith("first")
        await press("enter")
        assert app.details.content.plain.startswith("first")
        await press("slash", *"first", "enter")
        assert listed(app) == ["● first"]
        await press("escape", "slash", *"two", "enter")
        assert listed(app) == ["● partly second"]

    drive(w, script)


def test_the_picker_shows_new_turns_and_keeps_its_place_and_each_rows_age(w):
    w.turn("a long prompt " * 20, {"a.txt": "a", "b.txt": "b"})

    async def script(app, press):
        label = app.turns.root.children[0].label.plain
        assert label.endswith("just now") and len(label) + 2 <= app.turns.size.width
        await press("right", "down", "down")
        w.turn("arrives", {"c.txt": "c"})
        while listed(app)[0] != "● arrives":
            await asyncio.sleep(0.05)
        await press()
        await press()
        assert app.turns.cursor_node.data.path == "b.txt"

    drive(w, script)


def test_search_finds_a_word_in_a_line_that_was_changed_around_it(w):
    w.turn("add", {"a.py": "col_max = 30\nother = 1\n"})
    w.turn("narrow", {"a.py": "col_max = 3\nother = 1\n"})
    w.turn("unrelated", {"a.py": "col_max = 3\nother = 2\n"})
    assert [row.label for row in Reader(w.project()).find.search("COL_max")] == ["narrow", "add"]


def test_search_ignores_case_in_any_script_and_finds_a_change_of_case(w):
    w.turn("add", {"a.txt": "Über uns\n"})
    w.turn("shout", {"a.txt": "ÜBER UNS\n"})
    assert [row.label for row in Reader(w.project()).find.search("über")] == ["shout", "add"]


def test_a_narrow_picker_shows_whole_prompts_with_the_diff_below(w):
    prompt = "add a discount to the cart page and write tests for it"
    w.turn(prompt, {"a.txt": "one\n"})

    async def script(app, press):
        assert listed(app) == [f"● {prompt}"] and app.details.region.y >= app.turns.region.bottom

    drive(w, script)


def test_a_replay_opens_on_a_turn(w):
    w.run("save")
    w.turn("first", {"a.txt": "one\n"})
    w.run("export", w.base / "replay.html")
    assert 'data-opening="1"' in (w.base / "replay.html").read_text(encoding="utf-8")
