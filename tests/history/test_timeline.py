"""Where turns begin and end, and which of them are in effect."""

import pytest
from story import Story

YOURS = "edits outside a turn"


@pytest.fixture
def story():
    return Story()


def test_changes_between_turns_are_yours(story):
    story.turn("first", a="1")
    story.write(b="mine")
    story.turn("second", c="2")
    assert story.log() == [("second", ["c"]), (YOURS, ["b"]), ("first", ["a"])]


def test_a_turn_with_no_end_lasts_until_the_next_prompt_or_now(story):
    story.prompt("first")
    story.write(a="1")
    story.prompt("second")
    story.write(b="2")
    assert story.log() == [("second", ["b"]), ("first", ["a"])]


def test_a_save_ends_an_open_turn_and_names_the_changes_after_it(story):
    story.prompt("work")
    story.write(a="1")
    story.save("safe")
    story.write(b="2")
    assert story.log() == [("changes after a save", ["b"]), ("safe", []), ("work", ["a"])]


def test_changes_after_a_save_are_yours_if_a_prompt_comes_next(story):
    story.save("safe")
    story.write(a="mine")
    story.turn("question")
    assert story.log() == [(YOURS, ["a"]), ("safe", [])]


def test_overlapping_turns_share_what_changed_while_both_ran(story):
    story.prompt("outer", session="two")
    story.write(a="1")
    story.turn("inner", b="2")
    story.stop(session="two")
    assert story.log() == [("outer", ["a", "b"]), ("inner", ["b"])]


def test_with_steps_only_changes_during_a_call_are_the_turns(story):
    story.prompt("work", steps=True)
    story.write(a="mine")
    story.call("pre", "make")
    story.write(b="1")
    story.call("post", "make")
    story.stop()
    assert story.log() == [("work", ["b"]), (YOURS, ["a"])]


def test_a_call_with_no_result_lasts_until_the_turns_next_checkpoint(story):
    story.prompt("work", steps=True)
    story.call("pre", "refused")
    story.write(a="1")
    story.call("pre", "make")
    story.call("post", "make")
    story.write(b="mine")
    story.stop()
    assert story.log() == [("work", ["a"]), (YOURS, ["b"])]


def test_an_undone_turn_is_passed_over_until_it_is_redone(story):
    story.turn("first", a="1")
    second = story.turn("second", b="2")
    undo = story.restore("undo", {"a": "1"}, spans=(second.id,))
    assert (story.undone(), story.next_undo()) == (["second"], "first")
    story.restore("redo", {"a": "1", "b": "2"}, reverses=undo)
    assert (story.undone(), story.next_undo()) == ([], "second")


def test_an_undo_of_one_path_leaves_the_rest_in_effect(story):
    turn = story.turn("work", a="1", b="2")
    story.restore("undo", {"b": "2"}, spans=(turn.id,), paths=("a",))
    assert (story.undone(), story.next_undo()) == ([], "work")


def test_to_brings_back_the_turns_that_were_in_effect_at_its_target(story):
    story.turn("first", a="1")
    second = story.turn("second", b="2")
    story.restore("undo", {"a": "1"}, spans=(second.id,))
    story.turn("third", c="3")
    story.restore("to", {"a": "1", "b": "2"}, target=second.id)
    assert (story.undone(), story.next_undo()) == (["third"], "second")


def test_what_a_restore_changes_is_no_part_of_the_turn_that_ran_it(story):
    first = story.turn("first", a="1")
    story.prompt("go back")
    story.restore("undo", {}, spans=(first.id,))
    story.stop()
    assert story.next_undo() is None


def test_a_killed_restore_is_unfinished_until_a_turn_changes_files(story):
    turn = story.turn("work", a="1", b="2")
    story.restore("undo", {"b": "2"}, done=False, spans=(turn.id,))
    story.turn("question")
    assert story.history().unfinished() and story.undone() == []
    story.turn("more", c="3")
    assert story.history().unfinished() is None
