"""Which deleted and added files are one file."""

from world import LINES


def text(number):
    return "".join(f"module {number} has line {line} of its own {number * line}\n" for line in range(30))


def test_any_number_of_renamed_and_edited_files_keep_your_edits(plain):
    w, numbers = plain, range(1, 131)
    w.write({f"old/a{number}.py": text(number) for number in numbers})
    w.turn("rename", {"old": None} | {f"new/b{number}.py": "AGENT\n" + text(number) for number in numbers})
    w.write({f"new/b{number}.py": f"AGENT\n{text(number)}MINE\n" for number in numbers})
    assert w.restore().applied and "new" not in w.state()
    assert all(w.read(f"old/a{number}.py") == text(number) + "MINE\n" for number in numbers)


def test_two_empty_files_are_no_rename(plain):
    plain.write({"old/__init__.py": ""})
    plain.turn("work", {"old/__init__.py": None, "notes.txt": ""})
    plain.write({"notes.txt": "my notes\n"})
    assert plain.restore().plan.clashes == ("notes.txt",) and plain.read("notes.txt") == "my notes\n"


def test_your_new_empty_file_is_not_what_you_deleted(plain):
    plain.turn("empty it", {"docs/guide.md": ""})
    plain.write({"docs/guide.md": None, "todo.txt": ""})
    assert plain.restore().plan.clashes == ("docs/guide.md",) and plain.read("todo.txt") == ""


def test_equal_files_are_told_apart_by_their_names(plain):
    plain.turn("move", {"src": None, "lib/app.py": LINES, "lib/util.py": LINES})
    plain.edit("lib/util.py", 30, "MINE")
    assert plain.restore().applied
    assert plain.read("src/app.py") == LINES and "MINE" in plain.read("src/util.py")


def test_a_tie_is_a_question_and_no_guess(plain):
    plain.turn("move", {"src": None, "one.py": LINES, "two.py": LINES})
    plain.edit("two.py", 30, "MINE")
    assert plain.restore().plan.clashes == ("two.py",)


def test_a_file_is_followed_through_several_later_renames(plain):
    plain.turn("edit", lambda: plain.edit("src/app.py", 3, "AGENT"))
    turn = plain.id_of("edit")
    for old, new in (("src/app.py", "b.py"), ("b.py", "c.py")):
        plain.turn("rename", {old: None, new: plain.read(old) + f"{new}\n"})
    assert plain.restore(turn=turn).applied and plain.read("c.py") == LINES + "b.py\nc.py\n"
