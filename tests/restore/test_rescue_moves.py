"""Rescue copies of what a turn moves before it destroys it, within one call or across several."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from faults import with_fault
from world import World, posix, wipe

from takeback.browse.read import Reader

pytestmark = posix
IGNORED = (".env", ".env.local", "api/.env", "web/.env", "data/a.csv", "data/deep/b.csv")
TRACKED = (".env.example", "api/main.py", "web/index.js", "seed/a.csv")


def furnish(w):
    w.flags = ["--steps", "--rescue"]
    w.write({".gitignore": ".env\n.env.local\n*.bak\ndata/\nbackup/\n"})
    w.write({name: f"first {name}" for name in IGNORED + TRACKED})
    w.commit()
    time.sleep(0.02)  # files must be older than the turn, by the disk's coarser clock
    return w


@pytest.fixture
def r(w):
    return furnish(w)


def work(w, calls):
    """Each line is one shell call."""
    return w.turn("work", lambda: [w.shell(command) for command in calls.splitlines()])


def goes_back_and_forth(w, calls):
    before = w.state()
    after = work(w, calls)
    for verb, expected in (("undo", before), ("redo", after), ("undo", before)):
        outcome = w.restore(verb)
        assert outcome.finished and not outcome.decisions and w.state() == expected


@pytest.mark.parametrize(
    "command",
    [
        "mv api backend && mv .env backend/",
        "mv api backend && cd backend && cp ../.env .",
        "mkdir -p apps/all && mv api apps && cp .env.example apps/api/.env",
        "mkdir config && mv .env config/ && cp .env.example config/.env",
        "mkdir config && mv api/.env config && mv web/.env config",
        "mkdir one && mv one two && mv api/.env two && mv web/.env two",
        "mkdir one && mv one two && mv .env one && cp .env.example one",
        "cp -r seed config && mv api/.env config && mv web/.env config",
        "mkdir config && find api web -name .env -exec mv {} config/ \\;",
        "mv data sets && cp seed/a.csv sets/",
        "mv data sets && cp -r seed/. sets/",
        "mv data sets && mv sets/*.csv seed/",
        "mv .env .env.bak && cp -n .env.example .env",
        "mv .env .env.bak && touch .env",
        "mv -n .env out && cp .env.example out",
        "git mv api backend && cp .env.example backend/.env",
        "git mv api backend && rm -rf backend",
        "mkdir apps && git mv api web apps && rm -rf apps",
        "git mv api backend && rm backend/.e*",
        "git mv api backend && mv backend/.env .env",
        "git mv api backend && cp -r web/. backend/",
        "git -C api mv -f main.py .env",
        "mkdir tmp && mv api/.env tmp/ && mv tmp/.e* . && rmdir tmp",
        "mv .env out && echo more >> out",
        "mv data sets && mv sets/deep other",
    ],
)
@pytest.mark.long
def test_a_command_is_followed_through_what_it_has_made_and_moved(r, command):
    goes_back_and_forth(r, command)


@pytest.mark.parametrize(
    "calls",
    [
        "mv api backend\ncp .env.example backend/.env",
        "git mv api backend\nmv .env backend/",
        "mv .env one.bak\nmv one.bak two.bak\nrm two.bak",
        "mv .env .env.bak\ncp .env.example .env\nmv .env.bak .env\necho new > a.py",
        "mv .env .env.bak\ncp .env.example .env\nrm .env\nmv .env.bak .env\necho new > a.py",
        "mv .env .env.bak\ncp .env.example .env\nrm .env",
        "mv data data.bak\ncp -r seed data\nrm -r data\nmv data.bak data\necho new > a.py",
    ],
)
def test_a_file_is_followed_from_one_call_to_the_next(r, calls):
    goes_back_and_forth(r, calls)


IN_A_MOVED_FOLDER = [
    "cp .env data/deep/b.csv\nmv data old.bak",
    "sed -i s/first/one/ data/a.csv\nmv data old.bak\nsed -i s/one/two/ old.bak/a.csv",
    "rm data/a.csv\nmv data old.bak",
    "mv data old.bak\nrm -r old.bak/deep",
    "mv data/deep api && mv data api",
    "mv data one.bak\nsed -i s/first/one/ one.bak/a.csv\nmv one.bak data",
    "mv data one.bak\nsed -i s/first/one/ one.bak/a.csv\nmv one.bak two.bak",
    "mv .env data/new.csv\nmv data old.bak",
]


@pytest.mark.parametrize("calls", IN_A_MOVED_FOLDER)
def test_a_moved_folder_comes_back_with_what_was_changed_in_it(r, calls):
    goes_back_and_forth(r, calls)


def test_your_edits_in_such_a_folder_clash_and_are_kept_for_a_redo(r):
    before = r.state()
    work(r, IN_A_MOVED_FOLDER[0])
    r.write({"old.bak/a.csv": "mine", "old.bak/deep/b.csv": "mine too"})
    yours = r.state()
    assert "old.bak/a.csv  (clashes" in r.says(code=3) and r.state() == yours
    r.run("--force")
    assert r.state() == before
    r.run("redo")
    assert r.state() == yours


@pytest.mark.parametrize(
    "calls", ["echo x > data/a.csv\nmv data old.bak", "mv data old.bak\necho x > old.bak/a.csv"]
)
def test_a_clash_in_such_a_folder_can_be_skipped(r, calls):
    work(r, calls)
    r.write({"old.bak/a.csv": "mine"})
    assert "NOT RESTORED  old.bak/a.csv" in r.says("--skip-clashes", code=4)
    assert (r.read("old.bak/a.csv"), r.read("data/a.csv")) == ("mine", "first data/a.csv")


def test_naming_one_file_in_such_a_folder_does_not_move_the_folder(r):
    work(r, "sed -i s/first/one/ data/a.csv\nmv data old.bak")
    r.run("data/a.csv")
    assert r.read("data/a.csv") == "first data/a.csv" and r.read("old.bak/deep/b.csv")


def test_a_file_of_another_folder_that_took_the_name_goes_back_to_its_own(r):
    r.write({"backup/a.csv": "the only one"})
    before = r.state()
    work(r, "sed -i s/first/one/ data/a.csv\nmv data old.bak\nmv backup data")
    r.run()
    assert before.items() <= r.state().items()


def test_a_folder_that_you_renamed_since_is_a_clash(r):
    work(r, "sed -i s/first/one/ data/a.csv")
    (r.root / "data").rename(r.root / "old.bak")
    assert "data/a.csv  (clashes" in r.says(code=3)


def test_recover_puts_a_file_at_the_path_that_you_name(r):
    work(r, "rm data/a.csv\nmv data old.bak")
    r.run("recover", "data/a.csv")
    assert r.read("data/a.csv") == "first data/a.csv"


def test_a_move_and_a_later_turn_in_that_folder_go_back_one_by_one(r):
    before = r.state()
    r.turn("move", lambda: r.shell("mv data old.bak"))
    work(r, "sed -i s/first/one/ old.bak/a.csv")
    r.run("--turn", r.id_of("move"), code=3)
    r.run()
    assert "stays" not in r.says() and r.state() == before


def test_an_expired_copy_in_such_a_folder_is_named_where_the_file_will_be(r):
    work(r, IN_A_MOVED_FOLDER[0])
    wipe(Path(r.project().store.rescue))
    assert "lost      data/deep/b.csv" in r.says(code=4) and r.read("data/a.csv") == "first data/a.csv"


@pytest.mark.parametrize("fault", ["death", "full disk"])
@pytest.mark.sweep
def test_a_fault_between_the_move_and_the_rescued_file_loses_neither_version(tmp_path, fault):
    number, reached = 0, True
    while reached:
        r = furnish(World(tmp_path / str(number := number + 1)))
        before = r.state()
        after = work(r, "cp .env data/deep/b.csv; mv .env.local data/new\nmv data old.bak\nrm old.bak/a.csv")
        reached = with_fault(number, fault, r.restore)
        if Reader(r.project()).history.unfinished() or not r.read("data/a.csv"):
            assert r.restore().finished
        assert r.state() == before
        assert r.restore("redo").finished and r.state() == after
        wipe(r.base)
    assert number > 10


@pytest.mark.parametrize(
    "calls",
    [
        "mv api old.bak",
        "git mv api data/",
        "mv api old.bak\nsed -i s/first/edited/ old.bak/.env",
        "rm -r data\nmv api data",
        "perl -e 'rename q(api), q(backup)'",
    ],
)
def test_ignored_files_come_back_from_a_folder_that_was_moved_out_of_sight(r, calls):
    before = r.state()
    after = work(r, calls)
    assert "no copy" not in r.says() and before.items() <= r.state().items()
    r.run("redo")
    assert r.state() == after


def test_what_is_slow_to_copy_is_moved_back_out_of_that_folder(r):
    slow = {
        "api/node_modules/pad/index.js": "pad",
        "api/data/rows.csv": "rows",
        "api/big.bak": "x" * 2_000_000,
    }
    r.write(slow)
    time.sleep(0.02)
    work(r, "mv api old.bak")
    assert "!" not in r.says() and not (r.root / "old.bak").exists()
    assert {name: r.read(name) for name in slow} == slow


@pytest.mark.parametrize("part", [["--except", "api/.env"], ["--skip-clashes"]])
def test_a_moved_file_stays_if_its_old_name_is_left_out(r, part):
    work(r, "mv api old.bak")
    r.write({"api/.env": "mine"})
    r.run(*part, code=None)
    assert (r.read("old.bak/.env"), r.read("api/.env")) == ("first api/.env", "mine")


def test_they_come_back_under_their_old_names_when_that_folder_is_removed_too(r):
    before = r.state()
    work(r, "mv api old.bak\nrm -r old.bak")
    r.run()
    assert before.items() <= r.state().items()


def test_a_moved_file_that_cannot_have_its_old_name_keeps_its_new_one(r):
    work(r, "mv .env old.bak && cp -r data .env")
    assert "NOT RESTORED  .env" in r.says("--force", code=4)
    assert r.read("old.bak") == "first .env"


def test_a_folder_that_stays_for_other_files_is_named(r):
    work(r, "mv data one.bak && touch one.bak/new && python3 -c pass")
    assert "one.bak" in r.says().partition("!")[2]
    assert (r.read("data/a.csv"), r.read("one.bak/new")) == ("first data/a.csv", "")


def test_a_remark_on_several_files_is_in_the_plural(r):
    for name in ("data/one.db", "data/two.db"):
        with closing(sqlite3.connect(r.root / name)) as database:
            database.execute("create table t(x)")
    work(r, "rm data/*.db")
    assert "data/one.db and data/two.db are SQLite databases." in r.says()


def test_a_move_into_a_new_ignored_folder_goes_back(r):
    work(r, "mkdir -p backup && mv .env data backup/")
    r.run()
    assert (r.read(".env"), r.read("data/a.csv")) == ("first .env", "first data/a.csv")
    assert not (r.root / "backup").exists()


@pytest.mark.parametrize(
    "command",
    [
        "git mv api backend",
        "git mv api backend && git add -A",
        "git mv api backend && rm seed/a.csv && echo edited > backend/main.py",
        "git mv api backend && cp -r seed/. backend/",
        "mv api backend && mv backend/*.py web/",
    ],
)
def test_a_move_that_destroys_nothing_ignored_needs_no_copy(r, command):
    r.settings("rescue = false")
    before = r.state()
    work(r, command)
    assert not list(Path(r.project().store.rescue).glob("*/*"))
    assert "moved from backend/.env" in r.says() and r.state() == before


def test_git_mv_and_an_overwrite_go_back_together(r):
    r.write({"api/data/rows.csv": "rows"})
    time.sleep(0.02)
    before = r.state()
    work(r, "git mv api backend && cp .env.example backend/.env")
    assert "moved from backend/data" in r.says() and r.state() == before


@pytest.mark.parametrize(
    "calls",
    [
        "rm .env\ncp .env.example .env",
        "rm .env\ncp .env.example .env\necho more >> .env",
        "mv .env .env.bak\ncp .env.example .env\nrm .env.bak",
        "mv .env .env.bak\ncp .env.example .env\nmv .env.bak .env\necho more >> .env",
    ],
)
def test_a_file_that_was_made_anew_in_a_later_call_goes_back(r, calls):
    goes_back_and_forth(r, calls)


def test_your_edit_of_the_file_that_took_its_name_is_not_replaced_unasked(r, monkeypatch):
    monkeypatch.setattr("takeback.recording.formatters.FORMATTER", -1)
    r.prompt("reset the settings")
    r.shell("rm .env")
    r.shell("cp .env.example .env")
    r.write({".env": "mine"})
    r.shell("echo new > a.py")
    r.stop()
    assert "clash" in r.says(code=3) and r.read(".env") == "mine"


def test_another_original_that_took_its_name_goes_back_to_its_own(r):
    goes_back_and_forth(r, "rm .env\nmv .env.local .env")


def test_a_moved_and_extended_file_stays_once_its_copy_has_expired(r):
    work(r, "mv api backend\necho more >> backend/.env")
    wipe(Path(r.project().store.rescue))
    r.run(code=4)
    assert r.read("backend/.env") == "first api/.envmore\n"


@pytest.mark.parametrize("move", ["mv", "git mv"])
def test_a_file_that_one_command_moved_and_edited_stays_once_its_copy_has_expired(r, move):
    work(r, f"{move} api backend && perl -pi -e s/first/edited/ backend/.env")
    wipe(Path(r.project().store.rescue))
    r.run(code=4)
    assert (r.read("backend/.env"), r.read("api/main.py")) == ("edited api/.env", "first api/main.py")


def test_a_moved_file_that_a_script_overwrote_comes_back(r):
    goes_back_and_forth(r, "mv api backend\nawk 'BEGIN { print 1 > \"backend/.env\" }'")
