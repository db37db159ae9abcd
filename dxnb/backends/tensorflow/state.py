"""Keep a model's state as it was, whatever inference does to it."""

import contextlib
from collections.abc import Iterator

import numpy as np

from dxnb.backends.tensorflow import internals
from dxnb.core.interrupts import DeferInterrupt
from dxnb.core.types import Model


@contextlib.contextmanager
def states_preserved(model: Model) -> Iterator[DeferInterrupt]:
    """Put back what even inference can move, such as the states of stateful RNNs. An interrupt waits for that."""
    moving = internals.moving_state(model)
    before = [variable.numpy() for variable in moving]
    with DeferInterrupt() as held:
        try:
            yield held
        finally:
            for variable, value in zip(moving, before, strict=True):
                if not np.array_equal(variable.numpy(), value):
                    variable.assign(value)


def is_stateful(model: Model) -> bool:
    return any(getattr(layer, "stateful", False) for layer in internals.all_layers(model))
