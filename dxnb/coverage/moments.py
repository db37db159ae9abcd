"""The sums and ends behind a profile, which add up over batches and over shards."""

import functools

import numpy as np

from dxnb.backends.base import Backend, backend_of, xp
from dxnb.backends.records import Structure
from dxnb.core.types import Array, Model, Tensor
from dxnb.coverage.collector import Variables, allocate
from dxnb.coverage.signals import Signals
from dxnb.coverage.surprise import features
from dxnb.model.activations import Activations
from dxnb.model.forward import FusedPass, kept_pass
from dxnb.model.layout import Layout

Moments = dict[str, Array]

_N_RETURNED = 4
_ENDS = {"low": np.minimum, "high": np.maximum}


def blank(backend: Backend, layout: Layout) -> Variables:
    sums = {name: np.zeros(layout.size, np.float64) for name in ("count", "sum", "sum_of_squares")}
    ends = {"low": np.full(layout.size, np.inf, np.float32), "high": np.full(layout.size, -np.inf, np.float32)}
    return allocate(
        backend, [{**sums, **ends, "n_inputs": np.zeros((), np.int64), "n_unsound": np.zeros((), np.int64)}]
    )


def summing_pass(model: Model, structure: Structure, layout: Layout) -> FusedPass:
    """It takes in a batch, and returns the values of its first few inputs, and the features of all."""
    return kept_pass(model, structure, layout, "profile", functools.partial(_update, layout))


def read(variables: Variables) -> Moments:
    return {name: xp.to_numpy(variable) for name, variable in variables[0].items()}


def joined(ours: Moments, theirs: Moments) -> Moments:
    return {name: _ENDS.get(name, np.add)(part, theirs[name]) for name, part in ours.items()}


def _update(layout: Layout, activations: Activations, variables: Variables) -> tuple[Tensor, Tensor]:
    state, signals = variables[0], Signals(activations, layout)
    # In float64, the plain sums give the variance to better than float32 can hold it.
    values = xp.astype(xp.where(signals.valid, activations.values, 0.0), "float64")
    added = {
        "count": xp.sum(xp.astype(signals.valid, "float64"), 0),
        "sum": xp.sum(values, 0),
        "sum_of_squares": xp.sum(xp.square(values), 0),
        "n_unsound": xp.count_nonzero(~signals.finite_inputs),
        "n_inputs": xp.length(signals.finite_inputs),
    }
    ends = {"low": xp.minimum(state["low"], signals.lowest), "high": xp.maximum(state["high"], signals.highest)}

    folded = features.folded(activations, layout.columns_of(features.scored_layers(layout)), features.WIDTH)

    def store() -> None:
        for name, amount in added.items():
            xp.assign_add(state[name], amount)
        for name, end in ends.items():
            xp.assign(state[name], end)

    # Whatever can run out of memory comes first, so that a batch that is tried again counts once.
    backend_of(values).in_order(lambda: [added, ends, folded], store)
    return values[: xp.minimum(_N_RETURNED, xp.shape(signals.finite_inputs)[0])], folded
