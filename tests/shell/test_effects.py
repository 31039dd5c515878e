"""What a command is taken to do. The commands are only text here."""

import pytest

from takeback.shell.call import ToolCall


def effects(command, cwd):
    return ToolCall("Bash", {"command": command}, str(cwd)).effects(str(cwd))


@pytest.mark.parametrize(
    "command",
    [
        "ls -la | head",
        "cd src && grep -rn x . 2>/dev/null",
        "git status && git -C .. diff --stat",
        "sed -n '1,20p' a.py",
        "find . -name '*.py' | xargs wc -l",
        "sleep 5; cat a | sort | uniq -c",
    ],
)
def test_these_only_read(tmp_path, command):
    assert effects(command, tmp_path).only_reads


@pytest.mark.parametrize(
    "command",
    [
        *(
            "ls > a",
            "sort -o a a",
            "uniq a b",
            "sed -n 'w out' a",
            "sed -i d a",
            "fd -x rm",
            "git diff --output=a",
        ),
        *(
            "awk '{print > \"a\"}' b",
            "find . -delete",
            "find . -exec ./x {} ;",
            "echo $(./script)",
            "git stash",
        ),
        *(
            "./ls",
            "$CMD",
            "cat a | sh",
            "uv run ls",
            "ls; (",
            "takeback undo",
            "git branch -D x",
            "tar xf a.tar",
        ),
    ],
)
def test_these_may_write(tmp_path, command):
    assert not effects(command, tmp_path).only_reads


@pytest.mark.parametrize(
    ("command", "expected"),
    [("npm run dev &", True), ("(sleep 9; rm a) & ls", True), ("make && rm a 2>&1", False)],
)
def test_it_knows_what_goes_on_in_the_background(tmp_path, command, expected):
    assert effects(command, tmp_path).background == expected


def test_a_glob_names_all_of_its_files(tmp_path):
    for number in range(2000):
        (tmp_path / f"{number}.csv").touch()
    assert len(effects("rm *.csv", tmp_path).mentions) == 2000
