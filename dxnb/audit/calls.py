"""Write the code that a problem offers, with the user's own names for their model and data."""

import ast
import contextlib
import string
from collections.abc import Mapping
from typing import Any

import numpy as np

from dxnb.conditions.conditions import Conditions
from dxnb.core import checks
from dxnb.core.domain import Domain
from dxnb.core.types import Array

MOST_LISTED = 20


class Calls:
    """In a template, `$model`, `$x_test`, `$y_test`, `$x_train`, `$y_train` and `$baseline` stand for those."""

    def __init__(self, arguments: Mapping[str, Any], names: Mapping[str, str]) -> None:
        self._arguments = arguments
        self._names = {name: names.get(name) or _written(name, value) for name, value in arguments.items()}

    def __getitem__(self, name: str) -> str:
        return self._names[name]

    def call(self, tool: str, template: str, *options: str) -> str:
        """`dxnb.tool(...)`, which passes on those of `options` that the user gave."""
        given = [f"{name}={self[name]}" for name in options if self._arguments[name] is not None]
        return f"dxnb.{tool}({', '.join([string.Template(template).safe_substitute(self._names), *given])})"

    def rows(self, name: str, places: Array) -> str:
        """An expression for the first few of these inputs or labels, such as `x_test[[3, 17]]`.

        A dataset cannot be indexed, and stands whole.
        """
        value, listed = self._arguments[name], np.asarray(places)[:MOST_LISTED].tolist()
        if isinstance(value, Mapping):
            return f"{{key: part{_index(next(iter(value.values())), listed)} for key, part in {self[name]}.items()}}"
        if isinstance(value, list | tuple) and len(getattr(value[0], "shape", ())):
            return f"[part{_index(value[0], listed)} for part in {self[name]}]"
        if isinstance(value, list | tuple):
            return f"[{self[name]}[at] for at in {listed}]"
        return self[name] + _index(value, listed) if hasattr(value, "shape") else self[name]


def _index(array: Any, listed: list[int]) -> str:
    """A TensorFlow tensor and an HDF5 dataset take no such list."""
    if hasattr(array, "iloc"):
        return f".iloc[{listed}]"
    with contextlib.suppress(Exception):
        if tuple(array[listed].shape) == (len(listed), *array.shape[1:]):
            return f"[{listed}]"
    return f"{'.numpy()' if hasattr(array, 'numpy') else '[:]'}[{listed}]"


def with_setup(code: str, setup: Mapping[str, str]) -> str:
    """After the lines that make the variables which it uses."""
    used = {it.id for it in ast.walk(ast.parse(code)) if isinstance(it, ast.Name)} if setup else set()
    lines = [line for name, lines in setup.items() if name in used for line in lines.splitlines()]
    return "\n".join([*dict.fromkeys(lines), code])


def _written(name: str, value: Any) -> str:
    """A plain value as it is, and anything else by the argument's name."""
    if value is None or type(value) in (str, int, float):
        return repr(value)
    if isinstance(value, Domain) and not value.names and "..." not in repr(value) and _is_exact(value):
        return f"dxnb.{value!r}"
    if isinstance(value, Conditions) and not value._own:
        return f"dxnb.{value!r}"
    if name == "class_names":
        return repr(list(checks.names(name, value, "class")))
    return name


def _is_exact(domain: Domain) -> bool:
    """Its text has six digits."""
    return all(float(f"{end:.6g}") == end for end in np.hstack([domain.low, domain.high]).tolist())
