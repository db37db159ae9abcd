"""The gradient of several models, with each run backward only on the rows that need it.

The margin objective moves one model and holds only those that are about to give way, and a seed that has just failed
needs no gradient at all. So most of a full backward pass multiplies zeros. Running a few rows twice costs less.
"""

from collections.abc import Sequence

import numpy as np

from dxnb.backends.base import backend_of, xp
from dxnb.core.types import Array, Tensor
from dxnb.generate.batch import SearchBatch, padded
from dxnb.generate.goals.base import Goal
from dxnb.model.group import ModelGroup

LEAST_ROWS = 32  # With fewer, the second call costs more than it saves.


def by_outputs(goal: Goal, seen: SearchBatch, lambda1: Tensor) -> Tensor:
    """The objective's gradient by the outputs: 0 for a seed that has ended."""

    def objective(outputs: Tensor) -> tuple[Tensor, None]:
        return xp.add_all(goal.terms(outputs, seen, lambda1)), None

    _, _, gradient = backend_of(lambda1).value_and_grad(objective, seen["outputs"])
    return xp.where(seen["goal_met"][:, None, None], 0.0, gradient)


def routes(cotangent: Array) -> list[tuple[Array, Array]]:
    """For each model: the rows that it must run, and each row's place among those, or one past their end."""
    found = []
    for is_needed in (cotangent != 0).any(2).T:
        at = padded(np.flatnonzero(is_needed)) if is_needed.any() else np.zeros(1, np.int64)
        found.append((at, np.where(is_needed, np.cumsum(is_needed) - 1, len(at))))
    return found


def by_inputs(model_group: ModelGroup, x: Tensor, cotangent: Tensor, routes: Sequence[tuple[Tensor, Tensor]]) -> Tensor:
    parts = []
    for model, (runner, (at, places)) in enumerate(zip(model_group.runners, routes, strict=True)):
        with (tape := runner.backend.tape()):
            tape.watch(some := xp.take(x, at))
            outputs = model_group.comparable(model, runner.head(runner.run(some)[0]))
        gradient = tape.gradient(outputs, some, xp.take(cotangent[:, model], at))
        parts.append(xp.take(xp.concat([gradient, xp.zeros_like(x[:1])], 0), places))
    return xp.add_all(parts)
