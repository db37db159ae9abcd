"""Imports point one way, also inside functions and under TYPE_CHECKING."""

import ast
from pathlib import Path

import pytest

import dxnb

PACKAGE = Path(dxnb.__file__).parent
LAYERS = [
    ["core"],
    ["store", "backends"],
    ["data"],
    ["model"],
    ["cluster"],
    ["coverage", "conditions"],
    ["generate"],
    ["excitable", "evaluate"],
    ["repair"],
    ["audit"],
    ["zoo", "registry"],
    ["plots"],
    ["notebook", "course"],
    ["cli"],
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}


def imported(source):
    """The dotted name of everything that a module imports."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "Write imports in full, so that they can be checked."
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def upward(package, source):
    """`import dxnb` offers everything, so it is for the layers that users' own code could be written in."""
    for name in imported(source):
        root, other, *_ = *name.split("."), None
        level = LEVELS.get(other, LEVELS["plots"])
        if root == "dxnb" and other != package and level >= LEVELS[package]:
            yield name


def modules(package):
    return sorted((PACKAGE / package).rglob("*.py")) or [PACKAGE / f"{package}.py"]


def test_every_package_has_a_layer():
    found = {path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")}
    assert found - {"__init__", "__main__"} == set(LEVELS)


@pytest.mark.parametrize("package", LEVELS)
def test_a_package_imports_only_from_lower_ones(package):
    assert [(path.name, name) for path in modules(package) for name in upward(package, path.read_text("utf-8"))] == []


def test_that_check_sees_every_kind_of_import():
    source = "import dxnb\nif TYPE_CHECKING:\n  from dxnb import store\ndef f():\n  import dxnb.cli, dxnb.core.text"
    assert sorted(upward("backends", source)) == ["dxnb", "dxnb.cli", "dxnb.store"]


def test_no_module_hides_a_public_function():
    """Importing `dxnb/cover.py` would put that module in the place of `dxnb.cover`."""
    assert set(LEVELS) & set(dxnb.__all__) == {"zoo"}
    assert not {path.stem for path in (PACKAGE / "zoo").iterdir()} & set(dxnb.zoo.__all__)


def test_private_modules_of_keras_and_tensorflow_are_imported_in_one_place():
    private = ("keras.src", "tf_keras.src", "tensorflow.python")
    imports = [(path.name, name) for path in PACKAGE.rglob("*.py") for name in imported(path.read_text("utf-8"))]
    assert {file for file, name in imports if name.startswith(private)} == {"internals.py"}


@pytest.mark.parametrize(
    ("backend", "packages"), [("tensorflow", ("keras", "tf_keras")), ("torch", ("timm", "transformers", "lightning"))]
)
def test_only_the_back_end_and_the_zoo_know_a_framework(backend, packages):
    frameworks = (backend, f"dxnb.backends.{backend}", *packages)
    knowing = {
        path.relative_to(PACKAGE).parts[:2]
        for path in PACKAGE.rglob("*.py")
        if any(name.startswith(frameworks) for name in imported(path.read_text("utf-8")))
    }
    assert {parts for parts in knowing if parts[0] != "zoo"} == {("backends", backend)}
