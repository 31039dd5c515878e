"""What the planner makes of a path's three versions: before the turn, after it, and now."""

import pytest
from world import LINES

from takeback.browse.read import Reader
from takeback.model.records import Request
from takeback.restore.notes import Remark

AGENTS = LINES.replace("line 3\n", "AGENT\n")
BOTH = AGENTS.replace("line 30\n", "MINE\n")
SQLITE = "SQLite format 3\0"


def plan(w, before, turn, since):
    w.write(before)
    w.turn("work", turn)
    w.write(since)
    return Reader(w.project()).plan(Request()).plan


def verbs(planned):
    return {action.path: "merged" if action.merged else action.verb for action in planned.actions}


@pytest.mark.parametrize(
    ("before", "after", "now", "verb", "clashes"),
    [
        (LINES, AGENTS, AGENTS, "reverted", False),
        (LINES, AGENTS, BOTH, "merged", False),
        (LINES, AGENTS, LINES, None, False),
        (LINES, AGENTS, AGENTS.replace("AGENT", "MINE"), "reverted", True),
        (LINES, AGENTS, None, "restored", True),
        (LINES, None, None, "restored", False),
        (LINES, None, LINES, None, False),
        (LINES, None, "mine", "reverted", True),
        (None, AGENTS, AGENTS, "removed", False),
        (None, AGENTS, BOTH, "removed", True),
        (None, AGENTS, None, None, False),
        ("\0old", "\0agent", "\0mine", "reverted", True),
    ],
    ids=range(12),
)
def test_one_file(plain, before, after, now, verb, clashes):
    planned = plan(plain, {"f": before} if before else {}, {"f": after}, {"f": now} if now != after else {})
    assert (verbs(planned).get("f"), list(planned.clashes)) == (verb, ["f"] * clashes)


def test_only_the_permission_bits_that_the_turn_changed_go_back(plain):
    path = plain.root / "src/app.py"
    plain.turn("work", lambda: path.chmod(0o744))
    path.chmod(0o740)
    (action,) = Reader(plain.project()).plan(Request()).plan.actions
    assert action.want.mode == 0o640 and action.mode_only


def test_a_folder_that_was_removed_since_comes_back_for_its_file(plain):
    planned = plan(plain, {}, {"src/app.py": None}, {"src": None})
    assert verbs(planned) == {"src": "restored", "src/app.py": "restored"} and not planned.clashes


def test_a_new_folder_stays_for_an_ignored_file(plain):
    planned = plan(plain, {}, {"new/a.txt": "a", "new/run.log": "x"}, {})
    assert verbs(planned) == {"new/a.txt": "removed"} and planned.notes == (Remark("kept folders", ("new",)),)


def test_a_file_with_no_copy_is_never_planned_away(plain):
    planned = plan(plain, {"out": "a file"}, {"out": None, "out/run.log": "only here"}, {})
    assert verbs(planned) == {} and planned.in_the_way == {"out": "out/run.log"}
