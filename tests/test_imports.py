"""Imports run one way, from the command line down to the runtime."""

import ast
from pathlib import Path

import pytest

import fastetalon

PACKAGE = Path(fastetalon.__file__).parent
SOURCES = sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"})

PUBLIC_FUNCTIONS = 2  # every module that is not named below
LAYERS = {
    "_runtime": 0,
    "_kernels": 1,
    "features": 3,
    "classifiers": 3,
    "recognizer": 4,
    "plot": 4,
    "startup": 5,
    "systems": 5,
    "evaluation": 5,
    "cli": 6,
    "lab": 6,
    "__main__": 6,
}

each_source = pytest.mark.parametrize("path", SOURCES, ids=lambda p: str(p.relative_to(PACKAGE)))


def part_of(path):
    return path.relative_to(PACKAGE).with_suffix("").parts[0]


def imported(node, package, *, in_functions=True):
    """The dotted names imported at run time below `node`, each as a list."""
    if isinstance(node, ast.Import):
        return [alias.name.split(".") for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        base = package[: len(package) + 1 - node.level] if node.level else []
        base += node.module.split(".") if node.module else []
        return [[*base, alias.name] for alias in node.names]
    children = ast.iter_child_nodes(node)
    if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
        children = node.orelse
    if isinstance(node, ast.FunctionDef) and not in_functions:
        children = []
    return [name for c in children for name in imported(c, package, in_functions=in_functions)]


def imports_of(path, **options):
    package = list(path.parent.relative_to(PACKAGE.parent).parts)
    return imported(ast.parse(path.read_text(encoding="utf-8")), package, **options)


def parts_used_by(path):
    names = [name[1] for name in imports_of(path) if name[0] == "fastetalon" and len(name) > 1]
    return {fastetalon._HOMES.get(name, name).partition(".")[0] for name in names} - {"__version__"}


def test_every_kind_of_import_is_seen():
    source = "import a.b\nfrom .. import c\nif TYPE_CHECKING: import d\ndef f(): from e import g"
    tree, package = ast.parse(source), ["top", "sub"]
    assert imported(tree, package) == [["a", "b"], ["top", "c"], ["e", "g"]]
    assert imported(tree, package, in_functions=False) == [["a", "b"], ["top", "c"]]


@each_source
def test_imports_run_one_way(path):
    own = LAYERS.get(part_of(path), PUBLIC_FUNCTIONS)
    assert {p for p in parts_used_by(path) if LAYERS.get(p, PUBLIC_FUNCTIONS) > own} == set()


@each_source
def test_the_twins_share_no_code_with_the_library(path):
    if part_of(path) == "reference":
        assert parts_used_by(path) <= {"reference"}
        assert "numba" not in {name[0] for name in imports_of(path)}
    else:
        assert "reference" not in parts_used_by(path)


@each_source
def test_optional_libraries_are_not_needed(path):
    anywhere = {name[0] for name in imports_of(path)}
    at_import = {name[0] for name in imports_of(path, in_functions=False)}
    assert "scipy" not in anywhere
    assert not at_import & {"sklearn", "pandas", "dask"}
    assert "matplotlib" not in at_import or part_of(path) == "plot"
    assert "rich" not in anywhere or part_of(path) in ("cli", "lab")
