"""The paths that a call mentions. The commands are only text here, and the labels are a model's."""

import os

import pytest
from world import posix

from takeback.shell import named
from takeback.shell.call import ToolCall

FILES = "shop/.env shop/data/a.csv shop/data/b.csv shop/src/app.py x/one.txt x/sub/two.txt y/a home/.zshrc"


@pytest.fixture
def shop(tmp_path, monkeypatch):
    for name in FILES.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    return tmp_path.resolve() / "shop"


def effects(shop, tool="Bash", **arguments):
    return ToolCall(tool, arguments, str(shop)).effects(str(shop))


def said(shop, tool="Bash", **arguments):
    found = effects(shop, tool, **arguments).mentions
    return {f"{one.how} {os.path.relpath(one.full, shop).replace(os.sep, '/')}" for one in found}


def rows(table):
    pairs = [line.replace("\\n", "\n").split(" =>") for line in table.strip().splitlines()]
    return [(command, {one.strip() for one in wanted.split(",")} - {""}) for command, wanted in pairs]


BASH = r"""
rm -rf ../x missing => removes ../x, removes missing
rm data/*.csv => removes data/a.csv, removes data/b.csv
rm -r ../{x,y} => removes ../x, removes ../y
cd .. && rm -- y/* => removes ../y/a
for f in ../x ../y; do rm -r "$f"; done => removes ../x, removes ../y
d=../x; sh -c "rm -r $d" => removes ../x
sudo rm $HOME/.zshrc => removes ../home/.zshrc
git worktree remove ../x => removes ../x
shred -u .env => erases .env
echo x > .env; rm .env => writes .env, removes .env
mv ../x ../elsewhere => moves ../x, writes ../elsewhere
mv .env data ../y => moves .env, moves data, writes ../y/.env, writes ../y/data
git mv src lib => moves src, writes lib
mv data sets && cp .env sets/a.csv => moves data, writes sets, writes sets/a.csv
cp ../y/a ../x => writes ../x/a
cp -r data/. ../x/ => writes ../x
rsync -a --delete src/ ../x/ => writes ../x
sed -i s/a/z/ data/a.csv ~/.zshrc => writes data/a.csv, writes ../home/.zshrc
cat ../y/a | tee -a ../new >> ~/.zshrc => writes ../new, writes ../home/.zshrc
dd if=../y/a of=.env => writes .env
tar -xf - -C ../x => writes ../x
sqlite3 ../y/a 'create table t(x)' => writes ../y/a
git -C src clean -fdx ../data => writes data
git clean -fd => writes .
mkdir -p ../x ../new; touch ../y; chmod 700 ../x => writes ../new
chmod -R 700 ../x; chmod 600 .env; rmdir ../y => writes ../x, writes .env, writes ../y
find ../x ../y -name '*.txt' -delete => writes ../x, writes ../y
find ../x -type d -empty -delete => writes ../x
find ../x -type f -exec sed -i s/./X/ {} + => writes ../x
find ../x -name two.txt -exec sh -c 'rm "$1"' _ {} \; => writes ../x
find ../x -exec mv {} ../y \; => writes ../x, writes ../y
find ../x -print0 | xargs -0 rm => writes ../x
find ../x | while read f; do rm "$f"; done => writes ../x
ls ../x/*.txt | xargs rm => writes ../x/one.txt
ls ../x | grep txt | xargs -I{} rm ../x/{} => writes ../x
rm $(find ../x -name one.txt) => writes ../x
for f in $(find ../x -name '*.txt'); do rm $f; done => writes ../x
files=$(ls ../y/a); rm $files => writes ../y/a
while read f; do echo > "$f"; done < <(find ../x) => writes ../x
grep -rl 1 ../x | xargs sed -i s/1/X/ => writes ../x
cd ../x; rg -l 1 | xargs sed -i s/1/X/ => writes ../x
rm ../x/$NAME => writes ../x
cat ../y/a; rm "$SOMEWHERE" =>
cd ../x && cat one.txt ~/.zshrc | sort > /dev/null =>
find ../x -exec grep a {} + =>
diff ../y/a .env; tool ../x missing => unknown ../x
../y/a --in=../x -o../y --rc=~/.zshrc => unknown ../x, unknown ../y, unknown ../home/.zshrc
OUT=../x tool; env IN=../y tool => unknown ../x, unknown ../y
find ../x | xargs black => unknown ../x
black $(grep -l a ../y/a) => unknown ../y/a
python3 -c "import shutil; shutil.rmtree('../x'); print('no such')" => unknown ../x
python3 - <<'E'\n# don't\nold = "../y"\nglob("../x/*.txt")\nE => unknown ../y, unknown ../x
node -e 'fs.writeFileSync(`../y/a`, "")' => unknown ../y/a
cat ../x; echo 'never closed => unknown ../x
"""
POWERSHELL = r"""
Remove-Item ..\x -Recurse => removes ../x
Move-Item .env ..\y => moves .env, writes ../y/.env
Set-Content ~\.zshrc x => writes ../home/.zshrc
gci ..\x -Recurse -Filter *.txt | ri => writes ../x
foreach ($f in gci ..\x) { Remove-Item $f.FullName } => writes ../x
Get-Content ..\y\a | Select-Object -First 1 =>
tool.exe ../x => unknown ../x
cmd /c "rd /s /q ..\x & del .env" => removes ../x, removes .env
cmd /c "del /s ..\x\*.txt" => writes ../x
robocopy src ..\x /MIR => writes ../x
"""


@pytest.mark.parametrize(("command", "expected"), rows(BASH))
def test_bash(shop, command, expected):
    assert said(shop, command=command) == expected


@pytest.mark.parametrize(("command", "expected"), rows(POWERSHELL))
def test_powershell_and_cmd(shop, command, expected):
    assert said(shop, "PowerShell", command=command) == expected


@posix
def test_a_write_goes_through_a_link_and_a_removal_does_not(shop):
    (shop / "link").symlink_to("../y/a")
    (shop / "linked").symlink_to("../x")
    both = {"writes link", "writes ../y/a"}
    assert said(shop, command="echo > link") == said(shop, "Write", file_path="link") == both
    assert said(shop, command="rm link linked/one.txt") == {"removes link", "removes ../x/one.txt"}


@pytest.mark.parametrize("start", ["sh bin/tidy", "bin/tidy", "source bin/tidy"])
def test_a_shell_script_is_read_one_level_deep(shop, start):
    (shop / "bin").mkdir()
    (shop / "bin/tidy").write_text('#!/bin/sh\nsh deeper.sh\nrm "$1"\ncd "$(dirname "$0")/../.."\nrm -r x\n')
    (shop / "deeper.sh").write_text("rm -r ../y")
    found = said(shop, command=f"{start} .env") - {"unknown bin/tidy", "unknown .env"}
    assert found == {"removes ../x", "removes .env", "unknown deeper.sh"}


def test_a_powershell_script_is_read_and_a_python_one_is_not(shop):
    (shop / "tidy.ps1").write_text('Remove-Item "$PSScriptRoot/../x" -Recurse')
    (shop / "tidy.py").write_text("#!/usr/bin/env python3\nrm ../x")
    assert said(shop, "PowerShell", command=".\\tidy.ps1") == {"removes ../x"}
    assert "removes ../x" in said(shop, command="pwsh -ExecutionPolicy Bypass -File tidy.ps1")
    assert said(shop, command="./tidy.py") == set()


@posix
def test_a_script_that_is_a_pipe_is_not_opened(shop):
    os.mkfifo(shop / "pipe.sh")
    assert said(shop, command="sh pipe.sh") == {"unknown pipe.sh"}


def test_another_tool_mentions_the_paths_among_its_nested_arguments(shop):
    edits = [{"to": str(shop.parent / "x"), "text": "no such\0", "line": 3}, ["~/.zshrc", "~\ud800"]]
    assert said(shop, "mcp__files__edit", edits=edits) == {"unknown ../x", "unknown ../home/.zshrc"}
    assert said(shop, "Read", file_path=".env") == set()


def test_both_ends_of_a_command_that_is_too_long_count(shop):
    filler = " ".join(map(str, range(100_000)))
    assert said(shop, command=f"rm ../y; echo {filler}; rm -r ../x;") == {"unknown ../x", "unknown ../y"}


@pytest.mark.parametrize(("limit", "value", "count"), [("MAX_MENTIONS", 2, 2), ("PATIENCE", -1, 0)])
def test_past_a_limit_the_mentions_are_not_complete(shop, monkeypatch, limit, value, count):
    monkeypatch.setattr(named, limit, value)
    found = effects(shop, command="rm a b c")
    assert (len(found.mentions), found.is_complete) == (count, False)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        *((one, True) for one in ("rm a; mkdir -p src; cat a > b", "sed -i d a", "find . -name a -delete")),
        *(
            (one, False)
            for one in ("make", "rm $A", "gzip a", "sed -i.bak d a", "cp -b a b", "./install a b")
        ),
        ("chmod 700 src", False),
    ],
)
def test_complete_means_that_nothing_else_is_written(shop, command, expected):
    assert effects(shop, command=command).is_complete == expected
