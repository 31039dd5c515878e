"""Whose change it is."""

from story import Story

from takeback.history.owners import owner_of


def owners(story):
    history, found = story.history(), {}
    for span in history.spans():
        for change in history.changes(span):
            owner = owner_of(change, span)
            who = [call.about.label for call in owner.calls] or [turn.label for turn in owner.turns]
            found[change.path] = ("a restore",) if owner.is_a_restore else tuple(who)
    return found


def test_without_calls_the_time_decides():
    story = Story()
    story.turn("work", a="1")
    story.write(b="mine")
    story.restore("undo", story.files | {"c": "back"})
    assert owners(story) == {"a": ("work",), "b": (), "c": ("a restore",)}


def test_an_edit_call_owns_what_it_names_and_a_shell_call_beside_it_the_rest():
    story = Story()
    story.prompt("work", steps=True)
    story.call("pre", "edit a", paths=("a",))
    story.call("pre", "edit b", paths=("b",))
    story.call("pre", "shell")
    story.write(a="1", b="2", c="3")
    for name in ("edit a", "edit b", "shell"):
        story.call("post", name)
    story.write(d="mine")
    story.stop()
    assert owners(story) == {
        "a": ("edit a",),
        "b": ("edit b",),
        "c": ("shell",),
        "d": (),
    }


def test_parallel_shell_calls_own_a_change_together():
    story = Story()
    story.prompt("work", steps=True)
    story.call("pre", "one")
    story.call("pre", "two")
    story.write(a="1")
    story.call("post", "one")
    story.call("post", "two")
    assert owners(story) == {"a": ("one", "two")}


def test_a_named_path_is_not_shared_with_another_sessions_turn():
    story = Story()
    story.prompt("no steps", session="other")
    story.stop(session="other")
    story.prompt("edits", steps=True)
    story.prompt("also edits", session="other", steps=True)
    story.call("pre", "edit a", paths=("a",))
    story.call("pre", "edit b", paths=("b",), session="other")
    story.write(a="1", b="2")
    story.call("post", "edit a")
    story.call("post", "edit b", session="other")
    story.stop()
    story.stop(session="other")
    assert story.log() == [("also edits", ["b"]), ("edits", ["a"])]


def test_another_session_shares_a_named_path_if_it_names_it_too_or_has_no_steps():
    for other_call in ("sed -i s/x/y/ a", None):
        story = Story()
        story.prompt("edits", steps=True)
        story.prompt("other", session="two", steps=bool(other_call))
        if other_call:
            story.call("pre", other_call, mentions=("a",), session="two")
        story.call("pre", "edit", paths=("a",))
        story.write(a="both")
        story.call("post", "edit")
        story.stop()
        story.stop(session="two")
        assert story.log() == [("other", ["a"]), ("edits", ["a"])]
