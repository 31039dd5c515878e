"""Rescue copies of what a turn moves before it destroys it, within one call or across several."""

import time
from pathlib import Path

import pytest
from faults import with_fault
from world import World, posix, wipe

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
def test_a_folder_is_moved_back_with_what_was_rescued_in_it(r, calls):
    identity = (r.root / "data").stat().st_ino
    goes_back_and_forth(r, calls)
    assert (r.root / "data").stat().st_ino == identity


def test_the_preview_names_both_the_moved_folder_and_the_file_in_it(r):
    work(r, IN_A_MOVED_FOLDER[0])
    said = r.says("-n")
    assert "restored  data/  (moved from old.bak)" in said and "reverted  data/deep/b.csv" in said


def test_your_edits_in_such_a_folder_go_along_or_clash(r):
    work(r, IN_A_MOVED_FOLDER[0])
    r.write({"old.bak/a.csv": "mine", "old.bak/deep/b.csv": "mine too"})
    yours = r.state()
    said = r.says(code=3)
    assert "data/deep/b.csv  (clashes" in said and "deleted" not in said and r.state() == yours
    r.run("--force")
    assert (r.read("data/a.csv"), r.read("data/deep/b.csv")) == ("mine", "first data/deep/b.csv")
    r.run("redo")
    assert r.state() == yours


@pytest.mark.parametrize(
    "calls", ["echo x > data/a.csv\nmv data old.bak", "mv data old.bak\necho x > old.bak/a.csv"]
)
def test_a_clash_in_such_a_folder_can_be_skipped(r, calls):
    before = r.state()
    work(r, calls)
    r.write({"old.bak/a.csv": "mine"})
    assert "NOT RESTORED  data/a.csv" in r.says("--skip-clashes", code=4) and r.read("data/a.csv") == "mine"
    r.run("--force")
    assert r.state() == before


def test_a_change_in_such_a_folder_that_has_no_copy_is_told(r):
    work(r, IN_A_MOVED_FOLDER[0])
    assert "Other things" not in r.says("-n")
    r.write({"old.bak/a.csv": "unseen"})
    assert "Other things changed inside data/ too." in r.says()


def test_naming_one_file_in_such_a_folder_does_not_move_the_folder(r):
    before = r.state()
    work(r, "sed -i s/first/one/ data/a.csv\nmv data old.bak")
    r.run("data/a.csv")
    assert r.read("old.bak/a.csv") == "first data/a.csv" and not (r.root / "data").exists()
    r.run()
    assert r.state() == before


def test_a_file_of_another_folder_that_took_the_name_is_not_replaced_unasked(r):
    r.write({"backup/a.csv": "the only one"})
    after = work(r, "sed -i s/first/one/ data/a.csv\nmv data old.bak\nmv backup data")
    assert "data/a.csv  (clashes" in r.says(code=3) and r.state() == after


def test_undo_says_when_it_follows_a_folder_that_you_renamed(r):
    work(r, "sed -i s/first/one/ data/a.csv")
    (r.root / "data").rename(r.root / "old.bak")
    assert "old.bak/ had another name then" in r.says() and r.read("old.bak/a.csv") == "first data/a.csv"


def test_a_database_in_such_a_folder_is_named_where_it_will_be(r):
    r.write({"data/one.db": "one"})
    work(r, "rm data/one.db\nmv data old.bak")
    assert "! data/one.db is a SQLite database." in r.says()


def test_recover_puts_a_file_at_the_path_that_you_name(r):
    work(r, "rm data/a.csv\nmv data old.bak")
    r.run("recover", "data/a.csv")
    assert r.read("data/a.csv") == "first data/a.csv"


@pytest.mark.parametrize("the_move_first", [False, True])
def test_a_move_and_a_later_turn_in_that_folder_go_back_in_either_order(r, the_move_first):
    before = r.state()
    r.turn("move", lambda: r.shell("mv data old.bak"))
    work(r, "sed -i s/first/one/ old.bak/a.csv")
    r.run(*(["--turn", r.id_of("move")] if the_move_first else []))
    assert "stays" not in r.says() and r.state() == before


def test_an_expired_copy_in_such_a_folder_is_named_where_the_file_will_be(r):
    work(r, IN_A_MOVED_FOLDER[0])
    wipe(Path(r.project().store.rescue))
    assert "data/deep/b.csv was changed" in r.says() and r.read("data/a.csv") == "first data/a.csv"


@pytest.mark.parametrize("fault", ["death", "full disk"])
@pytest.mark.sweep
def test_a_fault_between_the_move_and_the_rescued_file_loses_neither_version(tmp_path, fault):
    number, reached = 0, True
    while reached:
        r = furnish(World(tmp_path / str(number := number + 1)))
        before = r.state()
        after = work(r, "cp .env data/deep/b.csv; mv .env.local data/new\nmv data old.bak\nrm old.bak/a.csv")
        reached = with_fault(number, fault, r.restore)
        if r.workspace().read().history.unfinished() or not r.read("data/a.csv"):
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
    assert [one.read_text() for one in Path(r.project().store.rescue).glob("*/*")] == ["first api/.env"]
    said = r.says()
    assert "old.bak/ is new and ignored, so only those files are taken out of it." in said
    assert "alone" not in said and "deleted" not in said
    assert {name: r.read(name) for name in slow} == slow


@pytest.mark.parametrize("part", [["--except", "api/.env"], ["old.bak"], ["--skip-clashes"]])
def test_a_moved_file_stays_if_its_old_name_is_left_out(r, part):
    work(r, "mv api old.bak")
    r.write({"api/.env": "mine"})
    assert "old.bak/.env stays: it was moved there" in r.says(*part, code=None)
    assert (r.read("old.bak/.env"), r.read("api/.env")) == ("first api/.env", "mine")


def test_they_come_back_under_their_old_names_when_that_folder_is_removed_too(r):
    before = r.state()
    work(r, "mv api old.bak\nrm -r old.bak")
    r.run()
    assert before.items() <= r.state().items()


def test_a_moved_file_that_cannot_have_its_old_name_keeps_its_new_one(r):
    work(r, "mv .env old.bak && cp -r data .env")
    assert "a folder is there now" in r.says("--force", code=None)
    assert r.read("old.bak") == "first .env"


def test_a_folder_that_stays_for_other_files_is_named(r):
    work(r, "mv data one.bak && touch one.bak/new && python3 -c pass")
    assert "one.bak/ stays, for the other files in it." in r.says()
    assert (r.read("data/a.csv"), r.read("one.bak/new")) == ("first data/a.csv", "")


def test_a_remark_on_several_files_is_in_the_plural(r):
    r.write({"data/one.db": "one", "data/two.db": "two"})
    work(r, "rm data/*.db")
    assert "data/one.db and data/two.db are SQLite databases." in r.says()


def test_a_move_into_a_new_ignored_folder_goes_back(r):
    work(r, "mkdir -p backup && mv .env data backup/")
    r.run()
    assert (r.read(".env"), r.read("data/a.csv")) == ("first .env", "first data/a.csv")
    assert not list((r.root / "backup").iterdir())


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
def test_a_move_that_destroys_nothing_ignored_takes_no_copy(r, command):
    before = r.state()
    work(r, command)
    assert not list(Path(r.project().store.rescue).glob("*/*"))
    assert "moved from backend/.env" in r.says() and r.state() == before


def test_git_mv_copies_only_what_is_then_destroyed(r):
    r.write({"api/data/rows.csv": "rows"})
    time.sleep(0.02)
    before = r.state()
    work(r, "git mv api backend && cp .env.example backend/.env")
    assert [one.read_text() for one in Path(r.project().store.rescue).glob("*/*")] == ["first api/.env"]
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
def test_a_file_that_was_made_anew_in_a_later_call_goes_back_when_you_say_so(r, calls):
    before = r.state()
    after = work(r, calls)
    assert "--force" in r.says(code=3) and r.state() == after
    r.run("--force")
    assert r.state() == before


def test_your_edit_of_the_file_that_took_its_name_is_not_replaced_unasked(r):
    r.prompt("reset the settings")
    r.shell("rm .env")
    r.shell("cp .env.example .env")
    r.write({".env": "mine"})
    r.shell("echo new > a.py")
    r.stop()
    assert "clash" in r.says(code=3) and r.read(".env") == "mine"


def test_another_original_that_took_its_name_is_not_replaced_unasked(r):
    after = work(r, "rm .env\nmv .env.local .env")
    assert "stays at" not in r.says(code=3) and r.state() == after
    r.run("--force")
    assert r.read(".env") == "first .env"
    r.run("redo")
    assert r.state() == after


def test_a_moved_and_extended_file_stays_once_its_copy_has_expired(r):
    work(r, "mv api backend\necho more >> backend/.env")
    wipe(Path(r.project().store.rescue))
    r.run()
    assert r.read("backend/.env") == "first api/.envmore\n"


@pytest.mark.parametrize("move", ["mv", "git mv"])
def test_a_file_that_one_command_moved_and_edited_stays_once_its_copy_has_expired(r, move):
    work(r, f"{move} api backend && perl -pi -e s/first/edited/ backend/.env")
    wipe(Path(r.project().store.rescue))
    r.run()
    assert (r.read("backend/.env"), r.read("api/main.py")) == ("edited api/.env", "first api/main.py")


def test_a_moved_file_that_a_script_overwrote_is_not_said_to_be_safe(r):
    work(r, "mv api backend\nawk 'BEGIN { print 1 > \"backend/.env\" }'")
    assert "may no longer hold what it did" in r.says()
