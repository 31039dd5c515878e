"""The rules of docs/internals.md that a reader cannot check by eye."""

import ast
import graphlib
import re
import sys

import pytest
from world import REPO

PACKAGE = REPO / "takeback"
GUIDE = (REPO / "docs/internals.md").read_text(encoding="utf-8")


def name_of(path):
    return ".".join(path.relative_to(REPO).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(path): path for path in PACKAGE.rglob("*.py")}


def imported_by(module):
    """Also inside functions and under TYPE_CHECKING, where a cycle could hide."""
    path, found = MODULES[module], set()
    package = module.split(".") if path.name == "__init__.py" else module.split(".")[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            source = ".".join([*package[: len(package) - node.level + 1], *filter(None, [node.module])])
            for alias in node.names:
                found.add(f"{source}.{alias.name}" if f"{source}.{alias.name}" in MODULES else source)
    return found - {module, "takeback"}


def test_imports_point_down_the_table_in_the_guide():
    rows = re.findall(r"(?m)^\| (`.*?`) \|", GUIDE.partition("## The layers")[2].partition("\n## ")[0])
    order = [name for row in rows for name in re.findall(r"`(\w+)", row)]
    assert set(order) == {module.split(".")[1] for module in MODULES if "." in module}
    for module in MODULES.keys() - {"takeback"}:
        for other in imported_by(module):
            assert order.index(other.split(".")[1]) >= order.index(module.split(".")[1]), (module, other)


def test_no_module_imports_itself_by_any_route():
    graphlib.TopologicalSorter({module: imported_by(module) for module in MODULES}).prepare()


def test_only_the_cli_prints():
    printing = {name for name, path in MODULES.items() if re.search(r"\bprint\(", path.read_text("utf-8"))}
    assert printing == {"takeback.cli.terminal"}


def test_every_file_and_function_that_the_guide_names_exists():
    named = re.findall(r"`((?:\w+/)*\w+\.py)`(?:: `([\w.]+)`)?", GUIDE)
    assert len(named) > 20
    for file, names in named:
        path = next(top / file for top in (PACKAGE, REPO) if (top / file).exists())
        for name in filter(None, names.split(".")):
            assert re.search(rf"(def|class) {name}\b", path.read_text("utf-8")), (file, name)


def test_a_misspelt_field_or_kind_fails_mypy(w):
    pytest.importorskip("mypy")
    lines = [
        "from takeback.basics.record import replace",
        "from takeback.model.records import Checkpoint, Request",
        "from takeback.model.events import Prompt, Sender, Stop",
        "replace(Prompt(Sender(session='one')), label='sound')",
        "Checkpoint('1', 'promt')",
        "Stop(label='only a prompt has one')",
        "Sender(session=3)",
        "replace(Request(), trun='1234')",
        "Checkpoint('1', 'end').lable",
        "Request().verb = 'redo'",
    ]
    w.write({"typos.py": "\n".join(lines)})
    done = w.spawn([sys.executable, "-m", "mypy", "--strict", "typos.py"], env={"MYPYPATH": str(REPO)})
    assert re.findall(r"(?m)^typos.py:(\d+): error", done.stdout) == ["5", "6", "7", "8", "9", "10"]


def test_a_restore_destroys_files_only_through_the_safeguard():
    destroying = r"\b(?:os|host|files|shutil)\.(?:remove\w*|unlink|replace|rename|rmtree|move|truncate)\("
    restorers = [
        "restore/apply/restorer.py",
        "restore/apply/contents.py",
        "restore/run.py",
        "extras/bisect/run.py",
    ]
    for file in restorers:
        assert not re.findall(destroying, (PACKAGE / file).read_text("utf-8")), file


def test_the_rest_loads_without_the_extras(w):
    core = [name for name in MODULES if not name.startswith(("takeback.extras", "takeback.system."))]
    done = w.spawn([sys.executable, "-c", f"import sys, {', '.join(core)}; print(*sys.modules)"])
    assert "takeback.api" in done.stdout and "takeback.extras" not in done.stdout
