"""The names of a suite's columns and classes, for an inspection of its findings. Its arrays do not carry them."""

import ast
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from dxnb.core.types import Array
from dxnb.excitable.run import ExcitationRun
from dxnb.generate.suite import Suite
from dxnb.notebook import lines


def suite_behind(x: object, source: str, namespace: Mapping[str, Any]) -> Suite | None:
    """The suite whose seeds or findings `x` holds some of. `source` is how the magic's line spells `x`."""
    if not isinstance(x, np.ndarray) or not len(x):
        return None
    for suite in _candidates(x, source, namespace):
        rows = itertools.chain(suite.seeds, suite.inputs)
        if any(np.array_equal(row, x[0]) for row in rows):  # Not so if its columns were put in another order.
            return suite
    return None


def _candidates(x: Array, source: str, namespace: Mapping[str, Any]) -> Iterator[Suite]:
    """The one that the line names, as in `search.suite.seeds[:5]`, and those whose arrays have been given a name."""
    node = ast.parse(source, mode="eval").body
    while isinstance(node, ast.Subscript):
        node = node.value
    calls = any(isinstance(part, ast.Call) for part in ast.walk(node))  # A call must not be made a second time.
    if isinstance(node, ast.Attribute) and not calls:
        owner = lines.evaluate(ast.unparse(node.value), namespace)
        if isinstance(owner, Suite):
            yield owner
    for value in namespace.values():
        if isinstance(value, Suite) and any(np.may_share_memory(x, part) for part in (value.seeds, value.inputs)):
            yield value


def take_names(excitation_run: ExcitationRun, suite: Suite) -> None:
    """Only what the line leaves out, and only what changes how things are shown."""
    if excitation_run.domain is None and excitation_run.perturber is None:
        excitation_run.domain = suite.domain
    if not (excitation_run.domain and excitation_run.domain.names):
        excitation_run.columns = suite._data.space.feature_names
    is_same_output = excitation_run.runner.output == suite._data.settings.get("output")
    if (
        excitation_run.class_names is None
        and is_same_output
        and len(suite._data.class_names or ()) == excitation_run.task.width
    ):
        excitation_run.class_names = suite._data.class_names
