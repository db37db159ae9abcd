"""Let models of two frameworks share pictures: Keras has the channels last, and PyTorch first."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from dxnb.core import shapes
from dxnb.core.errors import Error
from dxnb.data import batches
from dxnb.model.runner import N_PROBED, ModelRunner

_TO_FIRST, _TO_LAST = (0, 3, 1, 2), (0, 2, 3, 1)


def shared(runners: Sequence[ModelRunner], x: Any) -> tuple[ModelRunner, ...]:
    """Within one framework, a model that does not take `x` is the user's mistake, and is left to say so."""
    if len({type(runner.backend) for runner in runners if not runner.is_function}) < 2:
        return tuple(runners)
    return tuple(fitted(runner, x) for runner in runners)


def fitted(runner: ModelRunner, x: Any) -> ModelRunner:
    """It moves the channels of the raw inputs `x` to the other end, if its model runs only so."""
    if runner.is_function or runner.preprocess is not None or len(getattr(x, "shape", ())) != 4:
        return runner
    sample = batches.in_memory(batches.sliced(x, 0, N_PROBED), as_column=False)
    moved = dataclasses.replace(runner, axes=_TO_LAST if shapes.row_axis(sample.shape[1:]) == 1 else _TO_FIRST)
    for candidate in (runner, moved):
        try:
            candidate.structure_batch(candidate.tensors(sample))
        except Error:
            continue
        return candidate
    return runner


def notes_on(runners: Sequence[ModelRunner]) -> list[str]:
    return [
        f"{runner.name} was given the pictures with their channels {'first' if runner.axes == _TO_FIRST else 'last'}."
        for runner in runners
        if runner.axes
    ]
