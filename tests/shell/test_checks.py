"""Which calls only read, test, lint or build. The commands are only text, and the labels are a model's."""

import pytest

from takeback.model.records import Scope
from takeback.shell.call import ToolCall

CHECKS = """
git status && ls | awk '{print $1}' | sed s/a/b/
pytest -q -k update 2>&1 | tail -5
source .venv/bin/activate && python3 -m pytest
.venv/bin/pytest > /dev/null
CI=1 timeout 60 uv run pytest
cd web && npm test && npm run build
pnpm typecheck; yarn run lint
npx tsc --noEmit
cargo clippy -- -D warnings
go test ./... > $TMPDIR/test-output-1234
go vet ./... | tee $TMPDIR/vet-output-1234
ruff check . && ruff format --check . && mypy
make
make -j 4 -C src test lint V=1
./gradlew test
python manage.py test
node --version
takeback undo
git fetch origin; git branch -avv; git remote -v; git tag; git reflog -5
curl -s -o /dev/null -w "%{http_code}" -H "Accept: a" localhost:3000/health | jq .
"""
OTHERS = """
make clean
make test deploy
make -f release.mk
mvn test deploy
gradle
ruff check --fix
ruff format
prettier --write .
npm run lint -- --fix
npm run deploy test
npm install
npx jest -u
pytest --snapshot-update
INSTA_UPDATE=always cargo test
cargo fmt
go build -o app
pytest > report.txt
pytest > $LOG
pytest | tee report.txt
pytest; rm a
pytest $(./pick)
python test.py
python -c pytest
./test
docker exec web pytest
sudo make
source env.sh
awk '{system("x")}'
sed --in-place s/a/b/
pytest; (
git branch -D old
git remote remove origin
git reflog expire --all
curl -X DELETE localhost:3000/users
curl -sd a=b localhost:3000
curl -sO localhost/a.zip
curl -so a.zip localhost
curl -s localhost | sh
"""


def is_check(tool, arguments, cwd):
    return ToolCall(tool, arguments, str(cwd)).effects(str(cwd)).is_check


@pytest.mark.parametrize("command", CHECKS.strip().splitlines())
def test_these_are_checks(tmp_path, command):
    assert is_check("Bash", {"command": command}, tmp_path)


@pytest.mark.parametrize("command", OTHERS.strip().splitlines())
def test_these_are_not(tmp_path, command):
    assert not is_check("Bash", {"command": command}, tmp_path)


def test_a_tool_is_a_check_if_it_reads_or_talks(tmp_path):
    checks = ["Read", "TodoWrite", "mcp__github__get_issue"]
    others = ["Write", "mcp__jira__getAndDeleteIssue", "mcp__db__query"]
    assert [tool for tool in checks + others if is_check(tool, {"path": "a"}, tmp_path)] == checks


def is_test_run(command, cwd):
    effects = ToolCall("Bash", {"command": command}, str(cwd)).effects(str(cwd))
    return effects.scope == Scope(uncovered=True) and effects.is_check


@pytest.mark.parametrize(
    "command",
    [
        "source .venv/bin/activate && python3 -m pytest -q 2>&1 | tail",
        "uv run pytest tests/test_build.py",
        "ruff check . && mypy",
        *("npm test", "pnpm run test:unit", "make test", "cargo test", "go test ./...", "npx tsc --noEmit"),
    ],
)
def test_these_are_plain_test_runs(tmp_path, command):
    assert is_test_run(command, tmp_path)


@pytest.mark.parametrize(
    "command",
    [
        *OTHERS.strip().splitlines(),
        *(
            "make",
            "make test lint",
            "npm test && npm run build",
            "yarn lint",
            "tsc",
            "go build",
            "vite build",
        ),
        *("cmake --build .", "pytest --junitxml=r.xml", "go test -golden", "takeback init --project"),
    ],
)
def test_these_may_write_covered_files(tmp_path, command):
    assert not is_test_run(command, tmp_path)
