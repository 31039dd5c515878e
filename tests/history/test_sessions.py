"""Which turn each of an agent's events is placed in."""

import pytest
from story import Story


@pytest.fixture
def story():
    return Story()


def test_a_prompt_opens_a_turn_and_a_stop_ends_it(story):
    prompt, stop = story.prompt("work"), story.stop()
    assert (prompt.turn, prompt.label) == (prompt.id, "work")
    assert (stop.turn, list(stop.ends)) == (prompt.id, [prompt.id])


def test_a_stop_with_no_prompt_belongs_to_no_turn(story):
    story.turn("work")
    assert story.stop().turn == ""


def test_a_prompt_after_an_interrupt_opens_a_new_turn(story):
    story.prompt("interrupted", turn_id="1")
    second = story.prompt("next", turn_id="2")
    assert second.turn == second.id and not second.ends


@pytest.mark.parametrize("sign", [{"turn_id": "1"}, {"subagent": "helper"}, {"continues": True}])
def test_a_prompt_within_a_turn_joins_it(story, sign):
    first = story.prompt("work", turn_id="1")
    assert story.prompt("and this", **sign).turn == first.id


def test_a_queued_prompt_that_ran_afterwards_began_where_the_turn_ended(story):
    story.prompt("first", turn_id="1", fingerprint="a")
    story.prompt("queued", turn_id="1", fingerprint="b")
    first_end, second_end = story.stop(turn_id="1"), story.stop(turn_id="2")
    assert (second_end.turn, second_end.label, second_end.since) == (second_end.id, "queued", first_end.id)


def test_the_same_prompt_from_a_second_hook_is_not_queued(story):
    for _ in range(2):
        story.prompt("work", turn_id="1", fingerprint="a")
    story.stop(turn_id="1")
    assert story.stop(turn_id="2").turn == ""


def test_a_stop_after_a_hook_sent_the_model_back_extends_the_turn(story):
    prompt = story.prompt("work")
    story.stop()
    assert story.stop(continues=True).turn == prompt.id


def test_a_background_subagent_holds_its_turn_until_it_reports(story):
    first = story.prompt("delegate")
    assert not story.stop(running=("task",)).ends
    assert list(story.prompt("meanwhile").holds) == [first.id]
    assert story.call("pre", "make", subagent="task").turn == first.id
    story.stop(running=("task",))
    assert story.prompt("done", reports="task").turn == first.id
    assert list(story.stop().ends) == [first.id]


def test_a_call_with_no_prompt_opens_a_turn_but_a_late_result_does_not(story):
    prompt = story.prompt("work")
    story.stop()
    assert story.call("post", "slow").turn == prompt.id
    call = story.call("pre", "make")
    assert call.turn == call.id


def test_sessions_do_not_disturb_each_other(story):
    one, two = story.prompt("a", session="one"), story.prompt("b", session="two")
    assert [story.stop(session=name).turn for name in ("one", "two")] == [one.id, two.id]


def test_idle_sessions_are_dropped_and_open_ones_kept(story):
    story.prompt("long job", session="busy")
    for number in range(30):
        story.prompt("quick", session=str(number))
        tip = story.stop(session=str(number))
    assert list(tip.sessions) == ["busy", *map(str, range(22, 30))]
