"""Read neuron values themselves, for the few uses that need more than what was hit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dxnb.backends.base import adapt, xp
from dxnb.backends.records import Structure
from dxnb.core.types import Array, Model, Nest, Tensor
from dxnb.coverage.criteria import NC
from dxnb.coverage.signals import Signals
from dxnb.data.batches import length_of, sliced
from dxnb.model.activations import Activations
from dxnb.model.batch_splitter import BatchSplitter
from dxnb.model.forward import kept_pass
from dxnb.model.layout import Layout


def value_reader(model: Model, structure: Structure, layout: Layout) -> Callable[[Nest], Array]:
    """From a batch to (inputs, neurons)."""
    run = kept_pass(model, structure, layout, "values", lambda activations, _: Signals(activations, layout).per_input)
    splitter = BatchSplitter(is_quiet=True)
    return lambda batch: np.concatenate(_in_parts(model, run, batch, splitter))


def flag_reader(model: Model, structure: Structure, layout: Layout, criterion: NC) -> Callable[[Nest], Array]:
    """From a batch to the neurons that it covers."""

    def read(activations: Activations, _: Any) -> Tensor:
        return xp.any(criterion._above(Signals(activations, layout)), 0)

    run = kept_pass(model, structure, layout, ("flags", criterion), read, with_extremes=criterion._needs_extremes)
    return lambda batch: np.asarray(np.any(_in_parts(model, run, batch, BatchSplitter(is_quiet=True)), 0))


def _in_parts(model: Model, run: Callable[[Nest, None], Tensor], batch: Nest, splitter: BatchSplitter) -> list[Array]:
    if adapt(model).is_stateful():  # Each row has a state of its own.
        return [np.asarray(run(batch, None))]
    return splitter.map(lambda start, size: np.asarray(run(sliced(batch, start, size), None)), length_of(batch))
