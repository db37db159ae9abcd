"""The inputs and labels that a notebook's variables hold, for the sidebar to start a scan on."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from dxnb.backends.base import dataset_of
from dxnb.core.text import plural
from dxnb.notebook.link.inventory import Named, variables
from dxnb.zoo.defects import Defect
from dxnb.zoo.sets import Data

_MOST_LISTED = 200
_ARRAY_PACKAGES = "numpy", "pandas", "scipy", "tensorflow", "torch"
_WORDS = {
    "inputs": {"x", "inputs", "images", "features", "sentences", "texts", "ds", "dataset", "loader"},
    "labels": {"y", "labels", "targets"},
    "test": {"test", "val", "valid", "validation"},
    "train": {"train"},
}


def offered(shell: Any, model: str) -> dict[str, Any]:
    """The candidates, and a guess from their names for each of the four that a scan takes."""
    found: list[dict[str, Any]] = []
    for named in variables(shell):
        with contextlib.suppress(Exception):  # A variable may hold anything, even an object that cannot be looked at.
            found += _entries(named)
    del found[_MOST_LISTED:]
    # The data of `defect.model` is likeliest to be `defect.data`. Otherwise the user's own go before the zoo's.
    owner = f"{model.partition('.')[0]}."
    near = sorted(found, key=lambda it: (not it["expression"].startswith(owner), bool(it["options"])))
    guesses: dict[str, Any] = {}
    for part in ("test", "train"):
        inputs = _guess(near, part, "inputs") or (_guess(near, None, "inputs") if part == "test" else None)
        alike = [it for it in near if inputs and it["length"] and it["length"] == inputs["length"]]
        labels = _guess(alike, part, "labels") or _guess(alike, None, "labels")
        guesses |= {f"x_{part}": inputs and inputs["expression"], f"y_{part}": labels and labels["expression"]}
    return {"model": model, "candidates": found, "guesses": guesses}


def _guess(entries: list[dict[str, Any]], part: str | None, role: str) -> dict[str, Any] | None:
    """`part` is None for a name that says neither test nor train."""
    for entry in entries:
        words = set(re.findall("[a-z]+", entry["expression"].rpartition(".")[2].lower()))
        if words & _WORDS[role] and next((it for it in ("train", "test") if words & _WORDS[it]), None) == part:
            return entry
    return None


def _entries(named: Named) -> Iterator[dict[str, Any]]:
    expression, value = named
    if type(value) is Defect:
        expression, value = f"{expression}.data", value.data
    if type(value) is Data:
        known = [name for name in ("domain", "class_names", "tolerance") if getattr(value, name) is not None]
        options = " ".join(f"--{name.replace('_', '-')} {expression}.{name}" for name in known)
        for name in ("x_test", "y_test", "x_train", "y_train"):
            yield _entry(f"{expression}.{name}", getattr(value, name).shape, options)
    elif type(value) is list and len(value) > 1 and type(value[0]) in (str, int, float):
        yield _entry(expression, (len(value),))
    elif issubclass(type(value), Iterator | list | tuple | dict):  # An iterator is used up by one scan.
        return
    elif dataset_of(value) is not None:
        yield {"expression": expression, "detail": "a dataset", "length": None, "options": ""}
    elif type(value).__module__.partition(".")[0] in _ARRAY_PACKAGES and len(shape := getattr(value, "shape", ())):
        yield _entry(expression, tuple(shape))


def _entry(expression: str, shape: tuple[int, ...], options: str = "") -> dict[str, Any]:
    each = f" of {' × '.join(map(str, shape[1:]))}" if shape[1:] else ""
    return {"expression": expression, "detail": plural(shape[0], "row") + each, "length": shape[0], "options": options}
